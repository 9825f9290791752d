"""Open a user's file, which may be compressed, and decode its bytes as text.

A text file is read in blocks, so that it is never held in memory beside its table.
"""

import io
import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Self

import chardet
from xopen import xopen

from wasspac.errors import UserError
from wasspac.wording import quote, warning

FORMATS = "CSV, TSV, LIBSVM, ARFF, JSON, Excel, OpenDocument, Parquet or npz"
BLOCK = 2**21
"""The number of bytes or characters that are read at once."""
LONGEST_LINE = 2**24
UNPACKED_BYTES, UNPACKED_RATIO = 2**28, 200
"""A compressed file may hold this many bytes or, if that is more, this multiple of its own size."""


@contextmanager
def reading(path: str, kind: str) -> Iterator[None]:
    """Pass on a library's reason for not opening a file, as a `UserError`."""
    try:
        yield
    except (UserError, MemoryError, KeyboardInterrupt, SystemExit, GeneratorExit):
        raise
    except BaseException as error:  # a panic in a Rust library is not an Exception
        reason = " ".join(str(error).split()).rstrip(".")[:300]
        raise UserError(
            f"{path} could not be read as {kind}: {reason}. Copy it again, or export it as CSV."
        ) from None


@dataclass(frozen=True)
class Content:
    """The bytes of a file, or of one `member` of a zip archive, after any decompression."""

    path: str
    member: str | None = None

    @property
    def file(self) -> Path:
        return Path(self.path).expanduser()

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        if not self.file.is_file():
            folder = self.file.resolve().parent
            cause = "is not a file" if self.file.exists() else f"is not in {folder}"
            raise UserError(f"{self.path} {cause}: give the path of a {FORMATS} file.")
        with ExitStack() as stack:
            stream: IO[bytes] = stack.enter_context(self.file.open("rb"))
            stack.enter_context(reading(self.path, "a compressed file"))
            if self.member is not None:
                archive = zipfile.ZipFile(stack.enter_context(Content(self.path).seekable()))
                stream = stack.enter_context(archive.open(self.member))
            # Given a name, xopen would believe its extension and not the content.
            yield stack.enter_context(xopen(_Nameless(stream), "rb", threads=0))

    def start(self) -> bytes:
        """Return the first bytes, which tell the format."""
        with self.open() as stream:
            return stream.read(8)

    def blocks(self) -> Iterator[bytes]:
        """Yield the bytes, in blocks that end with a line wherever the lines are short."""
        size = 0
        with self.open() as stream:
            while block := stream.read(BLOCK) + stream.readline(BLOCK):
                size += len(block)
                self.check_unpacked(size)
                yield block

    def seekable(self) -> IO[bytes]:
        """Open the bytes for a library that does not read them in order."""
        start, file = self.start(), self.file.open("rb")
        if self.member is None and file.read(len(start)) == start:
            file.seek(0)
            return file
        file.close()
        for _ in self.blocks():  # check the size before taking the memory
            pass
        with self.open() as stream:
            return io.BytesIO(stream.read())

    @property
    def unpacked_limit(self) -> int:
        return max(UNPACKED_BYTES, UNPACKED_RATIO * self.file.stat().st_size)

    def check_unpacked(self, size: int) -> None:
        if size > self.unpacked_limit:
            raise self.too_large("If it is a table, unpack it or save it as CSV")

    def too_large(self, fix: str) -> UserError:
        return UserError(
            f"{self.path} unpacks to more than {self.unpacked_limit // 10**6:,} MB, which is over "
            f"{UNPACKED_RATIO} times its size. {fix}."
        )


class _Nameless(io.BufferedReader):
    name = ""

    def __init__(self, stream: IO[bytes]) -> None:
        super().__init__(stream)  # type: ignore[arg-type]


@dataclass(frozen=True)
class TextFile:
    """A file of text.

    Attributes:
        size: The number of bytes.
        length: The number of lines.
        sample: The first block of bytes that is not ASCII, or else the first block.
    """

    content: Content
    encoding: str
    size: int
    length: int
    sample: bytes

    @classmethod
    def of(cls, content: Content, encoding: str | None, trained: str | None) -> Self:
        """Measure a file and, unless its `encoding` is given, have that guessed.

        A later file that is not Unicode is in the code page of the training file, `trained`.
        """
        size, length, sample, block = 0, 0, b"", b""
        for block in content.blocks():
            size += len(block)
            length += block.count(b"\n") or block.count(b"\r")
            if not sample or (sample.isascii() and not block.isascii()):
                sample = block
        length += not block.endswith((b"\n", b"\r"))
        if encoding is None:
            telling = _telling(sample)
            encoding = chardet.detect(
                telling,
                max_bytes=len(telling) + 1,
                encoding_era=chardet.EncodingEra.MODERN_WEB,
                compat_names=False,
            )["encoding"]
            if encoding is None:
                raise UserError(
                    f"{content.path} does not look like text: save it as {FORMATS}, or set "
                    "encoding."
                )
            if trained and not encoding.startswith("utf"):
                encoding = trained
        return cls(content, encoding, size, length, sample)

    @property
    def path(self) -> str:
        return self.content.path

    def blocks(self, size: int = 0, skip: int = 0, long_lines: bool = False) -> Iterator[str]:
        """Yield the text in blocks of complete lines, each of which ends in a plain newline.

        The first `skip` lines are left out, as are byte-order and end-of-file marks. With
        `long_lines`, a line longer than the limit is not refused, but continues in the next block.
        """
        size = size or BLOCK
        with self.content.open() as stream:
            text = io.TextIOWrapper(stream, self.encoding)
            while True:
                try:
                    block, rest = text.read(size), text.readline(LONGEST_LINE)
                except UnicodeError:
                    raise self._fault(
                        lambda line: "\ufffd" in line,
                        f"this is not {self.encoding} text. Correct the line, set encoding to the "
                        "file's, or save it as UTF-8",
                    ) from None
                if not block:
                    return
                if len(rest) == LONGEST_LINE and not long_lines:
                    raise self._fault(
                        lambda line: len(line) == LONGEST_LINE,
                        f"the line has over {LONGEST_LINE:,} characters. Give each row a line",
                    )
                block = (block + rest).replace("\ufeff", "")
                if skip:
                    *skipped, block = block.split("\n", skip)
                    skip -= len(skipped)
                if len(rest) < LONGEST_LINE and not block.endswith("\n"):  # the file's end
                    block = block.rstrip("\x1a\0")
                    block += "\n" if block and not block.endswith("\n") else ""
                if not skip:
                    yield block

    def lines(self) -> Iterator[str]:
        return (line for block in self.blocks(BLOCK // 16) for line in lines_of(block))

    def doubt(self) -> str:
        """Return a warning with a sample word, so that the user can check a guessed code page."""
        text = self.sample.decode(self.encoding, "ignore")
        letter = re.search(r"[^\0-\x7f]", text)
        near = text[max(0, letter.start() - 20) : letter.end() + 20] if letter else ""
        word = re.search(r"\w*[^\0-\x7f]\w*", near)
        sample = f", which gives {quote(word[0])}" if word else ""
        return warning(
            f"Guessed the encoding {self.encoding}{sample}. If that is misspelt, set encoding: "
            "cp1252 is usual in the West, and utf-8 finds the line of a stray byte."
        )

    def _fault(self, is_at_fault: Callable[[str], bool], cause: str) -> UserError:
        """Return an error that names the first line at fault."""
        with self.content.open() as stream:
            text = io.TextIOWrapper(stream, self.encoding, errors="replace")
            lines = enumerate(iter(partial(text.readline, LONGEST_LINE), ""), 1)
            with suppress(UnicodeError):  # UTF-16 without its byte-order mark
                for number, line in lines:
                    if is_at_fault(line):
                        return UserError(f"{self.path}, line {number}: {cause}.")
        return UserError(f"{self.path}: {cause}.")


def _telling(sample: bytes) -> bytes:
    """Return the distinct cells that are not plain ASCII. Digits and repeats mislead chardet."""
    if b"\0" in sample:  # UTF-16 cannot be cut at single bytes
        return sample
    if sample.isascii() and b"\x1b" not in sample:
        return b"ascii"
    cells = dict.fromkeys(re.split(rb'[,;\t\r\n"]', sample))
    return b" ".join(cell for cell in cells if not cell.isascii() or b"\x1b" in cell)


def lines_of(text: str) -> Iterator[str]:
    return (line[0] for line in re.finditer(r".*\n|.+", text))
