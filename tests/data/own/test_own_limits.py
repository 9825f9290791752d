"""A file of any length is read alike, and one past a limit is refused before it fills memory."""

import gzip
import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from xopen import xopen

from support import ROOT
from wasspac.data.own import Encoder, Source, _decoding, _delimited, _json, load, load_features
from wasspac.errors import UserError

CASES = ROOT / "tests/fixtures/cases"
RANDOM = np.random.default_rng(0)
LONG = pd.DataFrame(
    {
        "x": RANDOM.normal(size=1500).round(3),
        "code": RANDOM.integers(100, 200, 1500),
        "note": RANDOM.choice(["plain", 'a "b", c', "two\nlines"], 1500),
        "kind": RANDOM.choice(["a", "b"], 1500),
    }
).pipe(lambda frame: frame.assign(x=frame.x.mask(frame.index % 97 == 5)))
SHORT_ROWS = LONG.drop(columns="note").to_csv(index=False)


@pytest.fixture
def small_blocks(monkeypatch):
    for module in (_decoding, _json):
        monkeypatch.setattr(module, "BLOCK", 2_000)
    monkeypatch.setattr(_delimited, "BLOCK", 2_000)
    monkeypatch.setattr(_delimited, "_CHARACTERS_A_COLUMN", 1)


@pytest.mark.parametrize(
    "text",
    [
        LONG.to_csv(index=False),
        f"Title\n\n{LONG.to_csv(index=False, sep=';', decimal=',', na_rep='-')}Total;;;\n\nThe end",
        LONG[:900].to_csv(index=False) + "# more\n,,,\n" + LONG[900:].to_csv(index=False),
        LONG[:900].to_csv(index=False) + LONG[900:].assign(e="").to_csv(index=False, header=False),
        LONG.to_csv(index=False, sep=" ", na_rep="?", lineterminator="\r\n"),
        LONG.to_csv(index=False).encode("utf-16"),
        LONG.to_json(orient="records", lines=True),
        LONG.to_json(orient="records", indent=1),
    ],
    ids=["plain", "european", "joined", "ragged", "spaces", "utf-16", "json lines", "json"],
)
@pytest.mark.usefixtures("small_blocks")
def test_a_file_of_many_blocks_keeps_every_row_in_order(text, write):
    loaded = load(Source(write(text)))
    np.testing.assert_array_equal(loaded.frame[["x", "code"]], LONG[["x", "code"]])
    assert loaded.frame.note.tolist() == LONG.note.str.replace("\n", " ").tolist()
    assert loaded.labels.tolist() == LONG.kind.tolist()


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (b"1.5x,100,plain,a", "column 'x': cannot read '1.5x'"),
        (b"1.5,100,a", "3 cells"),
        (b'1.5,100,plain,"a', "a quotation mark"),
        (b"1.5,100,K\xf6ln,a", "this is not utf-8"),
    ],
)
@pytest.mark.usefixtures("small_blocks")
def test_a_late_fault_is_named_with_its_line(row, message, write):
    above = LONG.to_csv(index=False).encode()
    line = above.count(b"\n") + 1
    with pytest.raises(UserError, match=f"line {line}[:,] {message}"):
        load(Source(write(above + row + b"\n2.5,100,plain,b\n"), encoding="utf-8"))


@pytest.mark.usefixtures("small_blocks")
def test_a_late_cell_can_still_change_how_a_file_is_read(write):
    frame = load(Source(write(f'{SHORT_ROWS}"$1,300.50",0150,a\n'), categorical="code")).frame
    assert frame.x.iloc[-1] == 1300.5
    frame = load(Source(write(f"{SHORT_ROWS}1,0150,a\n"), categorical="code")).frame
    assert {"0150", "150"} <= set(frame.code)
    assert (
        load(Source(write(f"{SHORT_ROWS}1,150,Zürich\n".encode("cp1252")))).labels[-1] == "Zürich"
    )


def test_a_decimal_comma_in_any_column_makes_points_thousands_separators(write):
    rows = "".join(f'1.{100 + i},"{i % 3},5",{"ab"[i % 2]}\n' for i in range(50))
    assert load(Source(write(f"pay,share,kind\n{rows}"))).frame.iloc[1].tolist() == [1101, 1.5]


@given(st.lists(st.text('ab ,;"\n', max_size=6), min_size=4, max_size=8))
def test_any_quoted_text_comes_back(tmp_path_factory, cells):
    cells = [f"w{cell}z" for cell in cells]
    frame = pd.DataFrame(
        {"x": range(len(cells)), "text": cells, "y": np.resize([0, 1], len(cells))}
    )
    frame.to_csv(path := tmp_path_factory.getbasetemp() / "quoted.csv", index=False)
    found = load(Source(path, delimiter="comma")).frame.text
    assert found.tolist() == [" ".join(cell.split()) for cell in cells]


def test_a_file_that_unpacks_too_far_is_refused(write, tmp_path, monkeypatch):
    monkeypatch.setattr(_decoding, "UNPACKED_BYTES", 10**6)
    rows = b"1,a\n2,b\n" * 10**6
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("rows.csv", rows)
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("[Content_Types].xml", rows)
    packed = write(gzip.compress(rows), "a.gz"), write(gzip.compress(b"PAR1" + rows), "b.gz")
    for path in (*packed, tmp_path / "a.zip", tmp_path / "a.xlsx"):
        with pytest.raises(UserError, match="over 200 times its size"):
            load(Source(path))


@pytest.mark.parametrize("form", ["gz", "bz2", "xz", "zst"])
def test_a_corrupt_compressed_file_gets_the_librarys_reason(form, tmp_path):
    with xopen(path := tmp_path / f"a.{form}", "wb", threads=0) as file:
        file.write(SHORT_ROWS.encode())
    data = path.read_bytes()
    path.write_bytes(data[:12] + bytes(100) + data[112:])
    with pytest.raises(UserError, match=r"could not be read as a compressed file: \w"):
        load(Source(path))


REFUSED = {
    "deep arrays": (lambda: "[" * 5000 + "]" * 5000, "nested over 100 levels"),
    "deep objects": (lambda: '{"a":' * 5000 + "1" + "}" * 5000, "nested over 100 levels"),
    "deep records": (lambda: ('{"b":1,"a":' * 200 + "1" + "}" * 200 + "\n") * 2, "over 100 levels"),
    "new keys": (lambda: "".join(f'{{"k{i}": 1}}\n' for i in range(15_000)), "few in common"),
    "one word": (lambda: "a." * 500_000, "no rows"),
    "one row": (lambda: "1," * 500_000, "size limit"),
    "long line": (lambda: "a,b\n" + "c" * 20_000_000, "line 2: the line has over 16,777,216"),
}


@pytest.mark.parametrize("form", REFUSED)
def test_a_file_that_is_no_table_is_refused(form, write):
    text, message = REFUSED[form]
    with pytest.raises(UserError, match=message):
        load(Source(write(text())))


def test_one_long_json_document_is_measured_before_it_is_parsed(write):
    with pytest.raises(UserError, match="100 bytes a cell"):
        load(Source(write(json.dumps([["a" * 100] * 1000] * 200)), max_cells=1000))


def test_a_far_stray_cell_is_named(tmp_path):
    with pytest.raises(UserError, match="reach as far as Z1048576"):
        load(Source(CASES / "stray_cell.xlsx"))
    LONG[:5].to_excel(tmp_path / "a.ods", engine="odf", index=False)
    stray = (
        '<table:table-row table:number-rows-repeated="999993"><table:table-cell/></table:table-row>'
        '<table:table-row><table:table-cell table:number-columns-repeated="25"/>'
        '<table:table-cell office:value-type="float" office:value="1"/></table:table-row>'
    )
    with (
        zipfile.ZipFile(tmp_path / "a.ods") as old,
        zipfile.ZipFile(tmp_path / "b.ods", "w") as new,
    ):
        for name in old.namelist():
            end = "</table:table>"
            new.writestr(name, old.read(name).replace(end.encode(), (stray + end).encode()))
    with pytest.raises(UserError, match="reach as far as Z1000000"):
        load(Source(tmp_path / "b.ods"))


def test_a_far_libsvm_index_costs_one_column(write):
    loaded = load(Source(CASES / "far_index.libsvm", test=write("0 7:1 2000000000:1\n")))
    indices = [1, 2, 7, 1_900_000, 2_000_000_000]
    assert list(loaded.frame) == [f"feature {index}" for index in indices]
    assert loaded.test_frame.to_numpy().tolist() == [[0, 0, 1, 0, 1]]
    encoder = Encoder.fit(loaded.frame)
    frame, _, notes = load_features(write("1 2:5 3:1 1900000:4\n"), encoder, loaded.schema)
    assert frame.to_numpy().tolist() == [[0, 5, 4]] and "not trained on: 'feature 3'" in notes[-1]
    assert list(load(Source(CASES / "far_index.libsvm", ignore="1900000")).frame)[-1] == "feature 2"
