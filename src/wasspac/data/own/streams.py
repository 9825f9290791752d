"""Opening a user's file, whatever its compression and text encoding."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, TextIO

from wasspac.errors import UserError

_OPENERS: dict[bytes, Any] = {
    b"\x1f\x8b": gzip.open,
    rb"BZh\d1AY": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
# UTF-32's little-endian mark begins with UTF-16's, so it comes first.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
FORMATS = "CSV, TSV, LIBSVM, Parquet or npz"


@contextmanager
def open_bytes(path: str) -> Iterator[BinaryIO]:
    """The file's bytes, decompressed. The content, not the name, says whether that is needed."""
    file = Path(path).expanduser()
    if not file.is_file():
        cause = (
            "is not a file"
            if file.exists()
            else f"does not exist (looked in {file.resolve().parent})"
        )
        raise UserError(f"{path} {cause}: give the path of a {FORMATS} file.")
    with file.open("rb") as raw:
        start = raw.peek(8)
        opener = next((use for magic, use in _OPENERS.items() if re.match(magic, start)), None)
        if opener is None:
            yield raw
            return
        try:
            with opener(raw) as stream:
                yield stream
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            raise UserError(f"{path} is damaged or cut short ({error}): copy it again.") from None


def detect_encoding(path: str) -> str:
    """The encoding shown by a byte-order mark or zero bytes; else UTF-8 if valid; else cp1252."""
    with open_bytes(path) as stream:
        block = stream.read(1 << 16)
        for mark, encoding in _MARKS.items():
            if block.startswith(mark):
                return encoding
        even, odd = block[::2].count(0), block[1::2].count(0)
        if abs(even - odd) > len(block) / 4:
            return "utf-16-be" if even > odd else "utf-16-le"
        if block.rstrip(b"\0").count(0) > len(block) / 500 + 1:
            raise UserError(f"{path} is a binary file of an unknown kind: save it as {FORMATS}.")
        decoder = codecs.getincrementaldecoder("utf-8")()
        try:
            while block:
                decoder.decode(block)
                block = stream.read(1 << 20)
            decoder.decode(b"", final=True)
        except UnicodeDecodeError:
            return "cp1252"
    return "utf-8"


@contextmanager
def open_lines(path: str, encoding: str) -> Iterator[Iterator[str]]:
    """The file's lines, with any line ending, less byte-order and end-of-file marks."""
    with open_bytes(path) as stream:
        text: TextIO = io.TextIOWrapper(stream, encoding=encoding)
        try:
            yield (line.strip("\ufeff\x1a\0") for line in text)
        except UnicodeError as error:
            raise UserError(
                f"{path} is not {encoding} text ({error}): set encoding to its encoding, "
                "or save it as UTF-8."
            ) from None
