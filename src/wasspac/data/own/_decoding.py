"""Read and decompress a user's file, and decode its bytes as text."""

import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import chardet
import pyarrow as pa
from python_calamine import CalamineError
from xopen import xopen

from wasspac.errors import UserError
from wasspac.wording import quote, warning

FORMATS = "CSV, TSV, LIBSVM, ARFF, JSON, Excel, OpenDocument, Parquet or npz"
UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-16-le", "utf-32")
_DAMAGE = (OSError, EOFError, ValueError, RuntimeError, zlib.error, lzma.LZMAError)


@contextmanager
def reading(path: str, kind: str) -> Iterator[None]:
    """Turn a library's exception about a damaged file into a `UserError`."""
    try:
        yield
    except UserError:
        raise
    except (*_DAMAGE, zipfile.BadZipFile, pa.ArrowException, CalamineError) as error:
        raise UserError(
            f"{path} is not a readable {kind} file ({' '.join(str(error).split())}). "
            "It may be damaged or cut short: save or copy it again."
        ) from None


def read_bytes(path: str) -> bytes:
    file = Path(path).expanduser()
    if not file.is_file():
        cause = "is not a file" if file.exists() else f"is not in {file.resolve().parent}"
        raise UserError(f"{path} {cause}: give the path of a {FORMATS} file.")
    return file.read_bytes()


def decompress(path: str, data: bytes) -> bytes:
    with reading(path, "compressed"), xopen(io.BytesIO(data), "rb", threads=0) as stream:
        return stream.read()


def guess_encoding(path: str, data: bytes, trained: str | None) -> str:
    """Guess a file's encoding.

    A later file that is not clearly Unicode gets `trained`, the training file's code page.
    """
    encoding = chardet.detect(
        data,
        max_bytes=len(data) + 1,
        encoding_era=chardet.EncodingEra.ALL if trained else chardet.EncodingEra.MODERN_WEB,
        include_encodings=UNICODE if trained else None,
        no_match_encoding="ascii" if trained else "cp1252",
        compat_names=False,
    )["encoding"]
    if encoding is None:
        raise UserError(f"{path} does not look like text: save it as {FORMATS}, or set encoding.")
    return trained if trained and encoding == "ascii" else encoding


def decode(path: str, data: bytes, encoding: str) -> str:
    """Return the text with plain line ends, and without byte-order and end-of-file marks."""
    try:
        text = io.TextIOWrapper(io.BytesIO(data), encoding).read()
    except UnicodeError as error:
        line = data[: getattr(error, "start", 0)].decode(encoding, "ignore").count("\n") + 1
        raise UserError(
            f"{path}, line {line}: this is not {encoding} text. Correct the line, set encoding "
            "to the file's, or save it as UTF-8."
        ) from None
    return text.replace("\ufeff", "").rstrip("\x1a\0")


def doubt(text: str, encoding: str) -> str:
    """Return a warning with a sample word, so that the user can check a guessed code page."""
    word = re.search(r"\w{0,20}[^\0-\x7f]\w{0,20}", text)
    sample = f", which gives {quote(word[0])}" if word else ""
    return warning(
        f"Guessed the encoding {encoding}{sample}. If that is misspelt, set encoding: "
        "cp1252 is usual in the West, and utf-8 finds the line of a stray byte."
    )


def lines_of(text: str) -> Iterator[str]:
    return (line[0] for line in re.finditer(r".*\n|.+", text))
