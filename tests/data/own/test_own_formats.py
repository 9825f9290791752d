"""Every format gives the result of the same table as CSV."""

import gzip
import json
import re
import zipfile

import numpy as np
import pandas as pd
import pytest
from xopen import xopen

from support import ROOT
from wasspac.data.own import Encoder, Source, load, load_features
from wasspac.errors import UserError

TABLE = pd.DataFrame(
    {
        "size": [1.234, -2.25, None, 1300.5, 0.1 + 0.2, 0],
        "count": [3, 0, 3, 1, 0, 1],
        "home town": ["Zürich", "Oslo, N", None, "Zürich", "Oslo, N", "Zürich"],
        "open": [True, False, True, True, False, False],
        "kind": [*"ababab"],
    }
).round(9)
DECLARED = """% A comment, with commas
@RELATION\t'two words'
@attribute size real [-3, 1400]
@attribute\tcount\tINTEGER
@attribute 'home town' {Zürich, 'Oslo, N'}
@attribute open{false,true}
@attribute kind {a,b}
@data
"""
DENSE = """1.234,3,Zürich,true,a
-2.25,0,'Oslo, N',false,b
% another
?,3,?,true,a
1300.5,1,Zürich,true,b
0.3,0,"Oslo, N",false,a
0,1,Zürich,false,b
"""
SPARSE = """{0 1.234, 1 3, 3 true}
{0 -2.25, 2 'Oslo, N', 4 b}
{0 ?, 1 3, 2 ?, 3 true}
{0 1300.5, 1 1, 3 true, 4 b}
{0 0.3, 2 'Oslo, N'}
{1 1, 4 b}
"""


def zipped(path, **members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def zstd(path, text):
    with xopen(path, "wb", format="zst", threads=0) as file:
        file.write(text.encode())


def workbook(path, engine, **sheets):
    with path.open("wb") as file, pd.ExcelWriter(file, engine=engine) as writer:
        for name, frame in sheets.items():
            frame.to_excel(writer, sheet_name=name, index=False, startrow=2, startcol=1)


CSV = TABLE.to_csv(index=False)
CLUTTER = {"README.txt": "a", "t.names": "b", "Index": "c", "__MACOSX/._t.data": "d", "n.txt": "e"}
WRITERS = {
    "xlsx": lambda path: workbook(path, "openpyxl", empty=pd.DataFrame(), rows=TABLE),
    "ods": lambda path: workbook(path, "odf", rows=TABLE, empty=pd.DataFrame()),
    "arff": lambda path: path.write_text(DECLARED + DENSE),
    "sparse arff": lambda path: path.write_text(DECLARED + SPARSE),
    "zip": lambda path: zipped(path, **CLUTTER, **{"d/t.data": CSV}),
    "zip of gzip": lambda path: zipped(path, t=gzip.compress(CSV.encode())),
    "zip of parquet": lambda path: zipped(path, t=TABLE.to_parquet()),
    "json lines": lambda path: TABLE.to_json(path, orient="records", lines=True),
    "json records": lambda path: TABLE.to_json(path, orient="records", indent=1),
    "json columns": lambda path: TABLE.to_json(path),
    "json rows by key": lambda path: TABLE.to_json(path, orient="index"),
    "json rows by name": lambda path: TABLE.set_axis([*"pqrstu"]).to_json(path, orient="index"),
    "json columns by name": lambda path: TABLE.set_axis([*"pqrstu"]).to_json(path),
    "json lists": lambda path: path.write_text(json.dumps(TABLE.to_dict("list"))),
    "json wrapped": lambda path: path.write_text(f'{{"reply": {TABLE.to_json(orient="split")}}}'),
    "json with comments": lambda path: path.write_text(
        f"// exported\n/* on\nMonday */\n{TABLE.to_json(orient='records', lines=True)}# end"
    ),
    "arff with tabs": lambda path: path.write_text(DECLARED + re.sub(",(?! )", "\t", DENSE)),
    "arff with remarks": lambda path: path.write_text(
        DECLARED + DENSE.replace("a\n", "a % it's\n")
    ),
    "arff with commas": lambda path: path.write_text(DECLARED + DENSE.replace("\n", ",\n")),
    "arff with weights": lambda path: path.write_text(DECLARED + DENSE.replace("b\n", "b, {2}\n")),
    "zstd": lambda path: zstd(path, CSV),
    "json split": lambda path: TABLE.to_json(path, orient="split"),
    "json table": lambda path: TABLE.to_json(path, orient="table", index=False),
}


@pytest.mark.parametrize("form", WRITERS)
def test_a_format_reads_as_csv_does(form, tmp_path, write):
    WRITERS[form](path := tmp_path / "table")
    expected, found = load(Source(write(CSV))), load(Source(path))
    pd.testing.assert_frame_equal(found.frame, expected.frame)
    assert found.labels.tolist() == expected.labels.tolist()
    assert not any("warning" in note for note in found.notes)
    encoder = Encoder.fit(expected.frame)
    frame, _, _ = load_features(str(path), encoder, expected.schema)
    np.testing.assert_array_equal(encoder.transform(frame), encoder.transform(expected.frame))


def test_arff_is_read_by_its_declarations(write):
    tiny = load(Source(ROOT / "tests/fixtures/cases/tiny.arff"))
    assert list(tiny.frame) == ["len", "grp"] and set(tiny.labels) == {"hi", "lo"}
    assert list(load(Source(ROOT / "tests/fixtures/cases/commented.arff")).frame) == [
        "colour",
        "size",
    ]
    header = (
        "@relation r\n@attribute zip {1,2}\n@attribute day date 'yyyy-MM-dd'\n@attribute c {a,b}"
    )
    frame = load(Source(write(f"{header}\n@data\n1,2024-01-01,a\n2,2024-01-02,b\n"))).frame
    assert frame.to_dict("list") == {"zip": ["1", "2"], "day": [*pd.date_range("2024", periods=2)]}


def test_sheet_chooses_a_sheet_or_a_file(tmp_path):
    book, archive = tmp_path / "a.xlsx", tmp_path / "a.zip"
    workbook(book, "openpyxl", First=TABLE[:4], Second=TABLE)
    zipped(archive, **{"a.csv": TABLE[:4].to_csv(index=False), "b.csv": CSV})
    first = load(Source(book))
    assert len(first.labels) == 4 and "'Second' were not read" in " ".join(first.notes)
    for path, sheet in ((book, "second"), (book, "2"), (archive, "b.csv")):
        loaded = load(Source(path, sheet=sheet))
        assert len(load_features(str(path), Encoder.fit(loaded.frame), loaded.schema)[0]) == 6
    with pytest.raises(UserError, match="has 'First', 'Second'"):
        load(Source(book, sheet="Third"))
    with pytest.raises(UserError, match=r"holds 'a\.csv', 'b\.csv'.*set sheet"):
        load(Source(archive))


def test_an_empty_declaration_and_a_broken_escape_are_read(write):
    header = "@relation r\n@attribute x real\n@attribute e {}\n@attribute k {a,b}\n@data\n"
    assert load(Source(write(header + "{0 1}\n{0 2, 2 b}\n"))).frame.e.isna().all()
    rows = [{"x\ud800": i, "kind": "ab"[i]} for i in range(2)]
    assert list(load(Source(write(json.dumps(rows)))).frame) == ["x?"]


def test_nested_json_is_flattened(write):
    rows = [{"p": {"x": i / 2}, "tags": [i], "label": "ab"[i % 2]} for i in range(4)]
    loaded = load(Source(write(json.dumps({"name": "t", "rows": rows}))))
    assert loaded.frame.to_dict("list") == {"p.x": [0, 0.5, 1, 1.5]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (DECLARED + DENSE + "1,1,Rome,true,a\n", "line 16, column 'home town': 'Rome'"),
        (DECLARED + DENSE + "1,1\n", "line 16"),
        (DECLARED + DENSE + "x,1,Zürich,true,a\n", "line 16"),
        (DECLARED, "no rows"),
        ("@relation r\n@attribute a blob\n@data\n", "line 2"),
        ('{"a": 1}\n{"a": }\n', "line 2: this is not JSON"),
        ('[{"a": 1}, 3]', "mixes records"),
        ("[]", "no rows"),
        (b"PK\x03\x04 and no more", "could not be read as a zip archive: File is not"),
        (b"PAR1 and no more", "could not be read as Parquet: Parquet magic"),
        (b"\xd0\xcf\x11\xe0 and no more", "could not be read as a spreadsheet"),
        (bytes(range(256)), "does not look like text"),
    ],
)
def test_a_bad_file_is_named_with_its_line(content, message, write):
    with pytest.raises(UserError, match=message):
        load(Source(write(content)))


def test_an_error_on_a_sheet_of_notes_names_the_other_sheets(tmp_path):
    notes = pd.DataFrame({"About": ["Collected in May", "See the next sheet", "Version 2"]})
    workbook(book := tmp_path / "a.xlsx", "openpyxl", Notes=notes, Rows=TABLE)
    with pytest.raises(UserError, match="'Rows' were not read: set sheet"):
        load(Source(book))


def test_a_class_with_one_row_is_pointed_out(write):
    rows = "".join(f"{i % 7},{['low', 'high'][i % 2]}\n" for i in range(50))
    assert "misspelt" not in " ".join(load(Source(write(f"x,label\n{rows}"))).notes)
    assert "misspelt: 'high.'" in " ".join(load(Source(write(f"x,label\n{rows}3,high.\n"))).notes)
