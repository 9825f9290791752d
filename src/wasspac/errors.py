"""Errors that are the user's to fix, and how they are shown."""

import difflib
import errno
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TextIO


class UserError(ValueError):
    """Bad input. The message names the cause and the fix, and is shown without a traceback."""


def unknown(kind: str, name: str, choices: Iterable[str]) -> UserError:
    """Return the error for a misspelt name. It suggests a valid choice, if one is close."""
    valid = list(choices)
    close = difflib.get_close_matches(name.lower(), valid, n=1)
    suggestion = f": did you mean {close[0]!r}?" if close else "."
    listing = f" Choices: {', '.join(valid)}." if len(valid) <= 16 else ""
    return UserError(f"unknown {kind} {name!r}{suggestion}{listing}")


def describe(error: Exception) -> str:
    if isinstance(error, UserError):
        return str(error)
    if isinstance(error, OSError):
        full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        fix = "Free some disk space" if full else "Check the path and its permissions"
        return f"{error}. {fix}, then repeat the command."
    if isinstance(error, MemoryError):
        return "out of memory. Use fewer cores, a smaller model or fewer priors."
    return f"{type(error).__name__}: {error}"


@contextmanager
def plain_errors() -> Iterator[None]:
    """Turn bad input and refusals by the operating system into one line and an exit status."""
    try:
        try:
            yield
        finally:  # argparse raises SystemExit while its help is still in the buffer
            print(end="", flush=True)
    except BrokenPipeError:  # a reader such as `head` has closed the pipe
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes it at exit
        raise SystemExit(141) from None
    except (UserError, OSError, MemoryError) as error:
        write_line(f"wasspac: error: {describe(error)}", sys.stderr)
        raise SystemExit(2) from None
    except KeyboardInterrupt:
        raise SystemExit(130) from None


def warn(message: str) -> None:
    write_line(f"wasspac: warning: {message}", sys.stderr)


def write_line(text: str, stream: TextIO) -> None:
    """Write the text and its newline in one call.

    `print` makes two calls, and Snakemake's logging thread can write between them.
    """
    stream.write(f"{text}\n")
    stream.flush()
