"""Choosing a file's reader by its content."""

from collections.abc import Sequence
from itertools import chain, islice

from wasspac.config.source import Source
from wasspac.data.own.binary import read_npz, read_parquet
from wasspac.data.own.delimited import read_delimited
from wasspac.data.own.libsvm import is_libsvm, read_libsvm
from wasspac.data.own.streams import FORMATS, detect_encoding, open_bytes, open_lines
from wasspac.data.own.table import RawTable
from wasspac.errors import UserError


def read_table(
    path: str, source: Source, known: Sequence[str] | None = None, sparse: bool = False
) -> RawTable:
    """Read a training file or, given the training header as `known`, a later file.

    `sparse` says that the training file was LIBSVM, so a line may be a label alone.
    """
    with open_bytes(path) as stream:
        magic = stream.read(4)
        stream.seek(0)
        if magic == b"PAR1":
            table = read_parquet(path, stream, source)
        elif magic in (b"PK\x03\x04", b"PK\x05\x06"):
            table = read_npz(path, stream, source, "train" if known is None else "test")
        else:
            table = _read_text(path, source, known, sparse)
    if not table.rows:
        raise UserError(f"{path} has no rows: give a file with data in it.")
    return table


def _read_text(path: str, source: Source, known: Sequence[str] | None, sparse: bool) -> RawTable:
    encoding = source.encoding or detect_encoding(path)
    with open_lines(path, encoding) as lines:
        head = list(islice(lines, 1_000))
        if (
            "".join(head[:5])
            .lstrip()
            .lower()
            .startswith(("{", "[{", "[\n", "<?xml", "<!doc", "<html"))
        ):
            raise UserError(f"{path} looks like JSON or a web page: save its data as {FORMATS}.")
        labels_only = sparse and all(len(line.replace(",", " ").split()) < 2 for line in head)
        if source.delimiter is None and (labels_only or is_libsvm(head)):
            table = read_libsvm(path, chain(head, lines), source)
        else:
            table = read_delimited(path, head, lines, source, known)
    if encoding != "utf-8":
        table.notes.append(f"Decoded the text as {encoding}.")
    return table
