"""Choosing a file's reader by its content."""

import io
import re
import zipfile
from itertools import islice

from wasspac.config.source import Source
from wasspac.data.own import _decoding
from wasspac.data.own._arff import read_arff
from wasspac.data.own._binary import read_npz, read_parquet
from wasspac.data.own._delimited import read_delimited
from wasspac.data.own._documents import choose_sheet, read_json, read_workbook
from wasspac.data.own._libsvm import is_libsvm, read_libsvm
from wasspac.data.own._raw_table import RawTable
from wasspac.data.own._schema import FileSchema
from wasspac.errors import UserError
from wasspac.wording import listing, quote

_ZIP, _XLS = (b"PK\x03\x04", b"PK\x05\x06"), b"\xd0\xcf\x11\xe0"
_CLUTTER = re.compile(
    r"(^|/)(\.|__MACOSX/|readme|licen[cs]e|index$)|(/|\.(names|info|md|pdf|html?|docx?))$", re.I
)
_ARFF = re.compile(r"(?:\s*%.*\n)*+\s*@relation\s", re.I)
_JSON = re.compile(r'\s*(\[\s*[\[{\]]|\{\s*["}])')
_MARKUP = re.compile(r"\s*<(\?xml|!doc|html)", re.I)


def read_table(path: str, source: Source, like: FileSchema | None = None) -> RawTable:
    """Read a training file or, given its layout as `like`, a later file."""
    data, notes = _decoding.decompress(path, _decoding.read_bytes(path)), []
    members = _members(path, data)
    if members and not _is_npz(members) and not _is_workbook(members):
        name = _the_table(path, members, source, like)
        with _decoding.reading(path, "zip"), zipfile.ZipFile(io.BytesIO(data)) as archive:
            data = _decoding.decompress(path, archive.read(name))
        members, notes = _members(path, data), [f"Read {quote(name)} from the archive."]
    if data.startswith(b"PAR1"):
        table = read_parquet(path, data, source)
    elif data.startswith(_XLS) or _is_workbook(members):
        table = read_workbook(path, data, source, like)
    elif data.startswith(_ZIP):
        table = read_npz(path, data, source, "test" if like else "train")
    else:
        table = _read_text(path, data, source, like)
    if not table.rows:
        raise UserError(f"{path} has no rows: give a file with data in it.")
    table.notes[:0] = notes
    return table


def _members(path: str, data: bytes) -> list[str]:
    with _decoding.reading(path, "zip"):
        return zipfile.ZipFile(io.BytesIO(data)).namelist() if data.startswith(_ZIP) else []


def _is_npz(members: list[str]) -> bool:
    return all(name.endswith(".npy") for name in members)


def _is_workbook(members: list[str]) -> bool:
    return "[Content_Types].xml" in members or "mimetype" in members


def _the_table(path: str, members: list[str], source: Source, like: FileSchema | None) -> str:
    tables = [name for name in members if not _CLUTTER.search(name)]
    if chosen := choose_sheet(path, tables, source, like):
        return chosen
    tables = [name for name in tables if not name.lower().endswith(".txt")] or tables
    if len(tables) != 1:
        raise UserError(
            f"{path} holds {listing(tables or members)}, and one table is needed: "
            "set sheet to its name, or unpack it."
        )
    return tables[0]


def _read_text(path: str, data: bytes, source: Source, like: FileSchema | None) -> RawTable:
    trained = like.code_page if like else None
    encoding = source.encoding or _decoding.guess_encoding(path, data, trained)
    text = _decoding.decode(path, data, encoding)
    head = list(islice(_decoding.lines_of(text), 200))
    if _MARKUP.match(text):
        raise UserError(f"{path} looks like a web page: save its data as {_decoding.FORMATS}.")
    if _ARFF.match(text):
        table = read_arff(path, text, source)
    elif _JSON.match(text):
        table = read_json(path, text, source, like)
    elif source.delimiter is None and is_libsvm(head, like is not None and like.base is not None):
        table = read_libsvm(path, text, source)
    else:
        table = read_delimited(path, text, source, like)
    if not encoding.lower().startswith(("ascii", "utf")):
        table.code_page = encoding
        if encoding not in (source.encoding, trained):
            table.notes.append(_decoding.doubt(text, encoding))
    return table
