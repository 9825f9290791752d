"""Choosing a file's reader by its content."""

import re
import zipfile
from dataclasses import replace
from itertools import islice

from wasspac.config.source import Source
from wasspac.data.own._arff import read_arff
from wasspac.data.own._binary import read_npz, read_parquet
from wasspac.data.own._decoding import BLOCK, FORMATS, Content, TextFile, lines_of, reading
from wasspac.data.own._delimited import read_delimited
from wasspac.data.own._json import is_json, read_json
from wasspac.data.own._libsvm import is_libsvm, read_libsvm
from wasspac.data.own._raw_table import RawTable, choose_sheet, no_rows
from wasspac.data.own._schema import FileSchema
from wasspac.data.own._sheets import read_workbook
from wasspac.errors import UserError
from wasspac.wording import listing, quote

_ZIP, _XLS = (b"PK\x03\x04", b"PK\x05\x06"), b"\xd0\xcf\x11\xe0"
_CLUTTER = re.compile(
    r"(^|/)(\.|__MACOSX/|readme|licen[cs]e|index$)|(/|\.(names|info|md|pdf|html?|docx?))$", re.I
)
_ARFF = re.compile(r"(?:\s*+%.*\n)*+\s*@relation\s", re.I)
_ALWAYS_READ, _BYTES_A_CELL = 2**24, 100
_MARKUP = re.compile(r"\s*<(\?xml|!doc|html)", re.I)


def read_table(path: str, source: Source, like: FileSchema | None = None) -> RawTable:
    """Read a training file or, given its layout as `like`, a later file."""
    content, notes = Content(path), []
    if like and source.sheet is None:
        source = replace(source, sheet=like.sheet)
    members = _members(content)
    if members and not _is_npz(members) and not _is_workbook(members):
        content = Content(path, _the_table(path, members, source, like))
        members, notes = _members(content), [f"Read {quote(content.member)} from the archive."]
    start = content.start()
    if start.startswith(b"PAR1"):
        table = read_parquet(content, source)
    elif start.startswith(_XLS) or _is_workbook(members):
        table = read_workbook(content, source, like)
    elif start.startswith(_ZIP):
        table = read_npz(content, source, "test" if like else "train")
    else:
        table = _read_text(content, source, like)
    if not table.rows:
        raise no_rows(path)
    table.notes[:0] = notes
    return table


def _members(content: Content) -> list[str]:
    if not content.start().startswith(_ZIP):
        return []
    with reading(content.path, "a zip archive"), content.seekable() as file:
        members = zipfile.ZipFile(file).infolist()
    names = [member.filename for member in members]
    if _is_workbook(names) or _is_npz(names):  # other members are measured as they are read
        content.check_unpacked(sum(member.file_size for member in members))
    return names


def _is_npz(members: list[str]) -> bool:
    return all(name.endswith(".npy") for name in members)


def _is_workbook(members: list[str]) -> bool:
    return "[Content_Types].xml" in members or "mimetype" in members


def _the_table(path: str, members: list[str], source: Source, like: FileSchema | None) -> str:
    tables = [name for name in members if not _CLUTTER.search(name)]
    if chosen := choose_sheet(path, tables, source.sheet, like is not None):
        return chosen
    tables = [name for name in tables if not name.lower().endswith(".txt")] or tables
    if len(tables) != 1:
        raise UserError(
            f"{path} holds {listing(tables or members)}, and one table is needed: "
            "set sheet to its name, or unpack it."
        )
    return tables[0]


def _read_text(content: Content, source: Source, like: FileSchema | None) -> RawTable:
    trained = like.code_page if like else None
    text = TextFile.of(content, source.encoding, trained)
    start = next(text.blocks(BLOCK // 4, long_lines=True), "")
    head = list(islice(lines_of(start), 200))
    if _MARKUP.match(start):
        raise UserError(f"{text.path} looks like a web page: save its data as {FORMATS}.")
    if _ARFF.match(start):
        _check_bytes(text, source)
        table = read_arff(text, source)
    elif source.delimiter is None and is_json(head):
        _check_bytes(text, source)
        table = read_json(text, source, like)
    elif source.delimiter is None and is_libsvm(head, like is not None and like.base is not None):
        _check_bytes(text, source)
        table = read_libsvm(text, source)
    else:
        table = read_delimited(text, source, like)
    if not text.encoding.lower().startswith(("ascii", "utf")):
        table.code_page = text.encoding
        if text.encoding not in (source.encoding, trained):
            table.notes.append(text.doubt())
    return table


def _check_bytes(text: TextFile, source: Source) -> None:
    """Refuse a file whose size alone puts it past the limit, where its lines cannot tell that."""
    if text.size > max(_ALWAYS_READ, _BYTES_A_CELL * source.max_cells):
        raise UserError(
            f"{text.path}: its {text.size // 10**6:,} MB are past the size limit of "
            f"{_BYTES_A_CELL} bytes a cell (max_cells={source.max_cells}). Use fewer rows, or "
            "raise max_cells if you have the memory."
        )
