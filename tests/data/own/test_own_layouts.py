"""No row, class or column is lost to the way a file is laid out."""

import json

import numpy as np
import openpyxl
import pandas as pd
import pytest

from support import ROOT
from wasspac.data.own import Encoder, Source, load, load_features
from wasspac.errors import UserError

CASES = ROOT / "tests/fixtures/cases"
HEADER = "variety,soil,height,grade\n"
ROWS = "".join(f"{'cgf'[i % 3]}ox,{'sc'[i % 2]}and,{i / 4},{'AB'[i // 6]}\n" for i in range(12))


def case(name, **options):
    return load(Source(CASES / name, **options))


def label_of(loaded):
    return loaded.schema["names"][loaded.schema["label"]]


def later(loaded, path):
    return load_features(str(path), Encoder.fit(loaded.frame), loaded.schema)[0]


@pytest.mark.parametrize(
    ("name", "options", "shape", "label"),
    [
        ("arrays_x_y.json", {}, (80, 4), "y"),
        ("rows_by_key.json", {"task": "regression"}, (60, 24), "protein"),
        ("comment.jsonl", {}, (40, 5), "label"),
        ("hash_tokens.csv", {}, (6, 4), "other"),
        ("notes_above.xlsx", {}, (50, 3), "grade"),
        ("sorted_income.csv", {}, (80, 2), "owns"),
        ("genotypes.arff", {}, (60, 2), "class"),
        ("trailing_comma.arff", {}, (50, 2), "class"),
    ],
)
def test_every_row_and_column_is_kept(name, options, shape, label):
    loaded = case(name, **options)
    assert (loaded.frame.shape, label_of(loaded)) == (shape, label)
    assert later(loaded, CASES / name).shape == shape


def test_json_arrays_lie_side_by_side(write):
    x, y = [[1, 2.5], [3, 4], [5, 6], [7, 8]], [*"abab"]
    named = {"target": y, "data": x, "feature_names": ["u", "v"], "target_names": ["a", "b"]}
    for document in (
        {"y": y, "X": x},
        {"images": [[row] for row in x], "kinds": y},
        {"rows": [{"u": u, "v": v} for u, v in x], "label": y},
        {"x_train": x, "y_train": y, "x_test": x[:1], "y_test": y[:1]},
        named,
    ):
        loaded = load(Source(write(json.dumps(document))))
        assert loaded.frame.to_numpy().tolist() == x and loaded.labels.tolist() == y
        assert (loaded.test_frame is not None) == ("x_test" in document)
    assert list(loaded.frame) == ["u", "v"]


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ({"X": [[1, 2], [3, 4], [5, 6]], "y": [0, 1]}, "'X' has 3 rows and 'y' has 2"),
        ({"X": [[1, 2], [3]], "y": [0, 1]}, "row 2 of 'X'"),
        ({"old": [{"a": 1}], "new": [{"a": 2}]}, "'old', 'new'.*set sheet"),
        ({"ann": {"u": 1, "v": 0}, "bob": {"u": 2, "v": 1}}, "rows or its columns. Set label"),
    ],
)
def test_a_doubtful_json_layout_is_refused(document, message, write):
    with pytest.raises(UserError, match=message):
        load(Source(write(json.dumps(document))))


@pytest.mark.parametrize("orient", ["index", "columns"])
def test_json_keys_are_told_apart_by_the_label_or_by_their_pattern(orient, write):
    frame = pd.DataFrame({"u": [1.5, 2, 3, 4], "v": [0, 1, 0, 1]})
    for index, label in ((["ann", "bob", "cy", "di"], "v"), (["p1", "p2", "p3", "p40"], None)):
        loaded = load(Source(write(frame.set_axis(index).to_json(orient=orient)), label))
        assert loaded.frame.u.tolist() == [1.5, 2, 3, 4] and loaded.labels.tolist() == [*"0101"]


def test_json_lines_keep_their_spelling_and_their_gaps(write):
    lines = '{"x": 1, "y": 1.1}\n{"y": 1.10, "z": "u"}\n{"x": "3", "y": 1.1, "z": true}\n' * 2
    loaded = load(Source(write(lines), "y"))
    assert loaded.labels[:2].tolist() == ["1.1", "1.10"]
    assert loaded.frame[:3].fillna({"x": 0, "z": ""}).to_dict("list") == {
        "x": [1, 0, 3],
        "z": ["", "u", "true"],
    }
    with pytest.raises(UserError, match="line 1: this is not JSON"):
        load(Source(write(f"Exported, on Monday\n{lines}")))


def test_a_full_row_that_begins_with_a_hash_is_data(write):
    rows = "##ing,1.5,a\n# of,2,b\nrun,3,a\n# a remark\n## another,,\n#tag,4,b\nrun,5,b\n"
    for text, header in ((f"word,x,kind\n{rows}", None), (rows, "no")):
        frame = load(Source(write(text), header=header)).frame
        assert frame.iloc[:, 0].tolist() == ["##ing", "# of", "run", "#tag", "run"]
    assert load(Source(write("x,kind\n1,a\n# 2,b\n3,b\n4,a\n"))).frame.x.tolist() == [1, 3, 4]


def test_a_last_row_with_gaps_is_kept(write):
    trained = load(Source(write(HEADER + ROWS)))
    assert len(later(trained, write(f"{HEADER}{ROWS}pippin,,,\n", "new"))) == 13
    dated = load(Source(write("day,x,k\n2024-01-01,1,a\n2024-01-02,2,b\n")))
    assert len(later(dated, write("day,x\n2024-01-03,1\n2024-01-04,\nThe end\n", "new"))) == 2
    assert len(load(Source(write("op,u,v,k\nmax,1,2,0\nmin,2,3,1\nsum,,2,1\n"))).labels) == 3


@pytest.mark.parametrize(
    "above",
    [
        "Done by,the team,in,spring\n\n",
        "Survey,,,\nDone by,the team,in,spring\nChecked,,,twice\n",
        "Trees,12,Version,2\nMade,2024-01-05,by,Ann\n,,,\n",
        "tree,tree,measured,measured\n",
    ],
)
def test_notes_as_wide_as_the_table_are_not_its_header(above, write):
    loaded = load(Source(write(above + HEADER + ROWS)))
    assert (list(loaded.frame), len(loaded.labels)) == (["variety", "soil", "height"], 12)


def test_a_note_directly_above_the_header_needs_the_label_or_the_line(write):
    path = write(f"Done by,the team,in,spring\n{HEADER}{ROWS}")
    with pytest.raises(UserError, match=r"lines 1 and 2.*header=2"):
        load(Source(path))
    for options in ({"label": "grade"}, {"header": "2"}):
        assert load(Source(path, **options)).frame.shape == (12, 3)


@pytest.mark.parametrize(("name", "engine"), [("a.xlsx", "openpyxl"), ("a.ods", "odf")])
def test_merged_cells_hold_their_value(name, engine, tmp_path):
    frame = pd.DataFrame({"site": np.repeat([*"nes"], 4), "plot": [*"uuvv"] * 3, "x": range(12)})
    frame = frame.assign(kind=[*"ab"] * 6).set_index(["site", "plot", "x"])
    frame.to_excel(tmp_path / name, engine=engine, startrow=1, startcol=1)
    found = load(Source(tmp_path / name)).frame
    assert found.to_numpy().tolist() == [list(row) for row in frame.index]
    assert case("merged_site.xlsx").frame.site.value_counts().tolist() == [20, 20, 20]


def test_only_values_are_spread_across_merged_columns(tmp_path):
    sheet = (book := openpyxl.Workbook()).active
    for row in (["Survey"], ["u", "v", "kind"], [1.234, 2, "a"], [3, None, "b"], ["Made by Ann"]):
        sheet.append(row)
    for cells in ("A1:C1", "A4:B4", "A5:C5"):
        sheet.merge_cells(cells)
    sheet["Z300"] = "stray"
    book.save(tmp_path / "a.xlsx")
    loaded = load(Source(tmp_path / "a.xlsx", decimal="comma"))
    assert loaded.frame.to_dict("list") == {"u": [1.234, 3], "v": [2, 3]}
    assert "beside the table: 'Z300'" in " ".join(loaded.notes)


def test_declared_categories_are_categories(tmp_path, write):
    assert Encoder.fit(case("ward_category.parquet").frame).width == 5
    frame = pd.DataFrame({"ward": [1, 2, 3] * 2, "kind": ["NA", "EU"] * 3}).astype("category")
    frame.to_parquet(tmp_path / "a.parquet")
    header = "@relation r\n@attribute ward {1,2,3}\n@attribute kind {NA,EU}\n@data\n"
    for path in (tmp_path / "a.parquet", write(header + frame.to_csv(index=False, header=False))):
        loaded = load(Source(path))
        assert Encoder.fit(loaded.frame).width == 3 and loaded.labels.tolist() == [*frame.kind]


def test_classes_that_differ_in_case_are_kept_if_declared_or_insisted_on(write):
    assert set(case("genotypes.arff").labels) == {"AA", "Aa", "aa"}
    path = write("x,kind\n" + "1,AA\n2,Aa\n3,aa\n" * 3)
    with pytest.raises(UserError, match=r"letter case.*task=classification"):
        load(Source(path))
    assert set(load(Source(path, task="classification")).labels) == {"AA", "Aa", "aa"}


def test_a_rare_label_na_is_asked_about_if_it_is_like_a_class(write):
    def path(labels):
        return write("x,kind\n" + "".join(f"{i / 3},{label}\n" for i, label in enumerate(labels)))

    for labels in (["EU", "SA"] * 20 + ["NA"], ["low"] * 40 + ["high", "null"] * 3):
        with pytest.raises(UserError, match="may be a class or a missing value"):
            load(Source(path(labels)))
    assert len(load(Source(path(["yes", "no"] * 20 + ["NA"]))).labels) == 40


@pytest.mark.parametrize(
    ("name", "values", "is_kept"),
    [
        ("pay", np.arange(60) ** 2 + 18_000, True),
        ("visitors", np.arange(60) ** 2, True),
        ("year", np.arange(1960, 2020), True),
        ("dose (mg)", np.arange(1, 61), True),
        ("obs", np.arange(1, 61), False),
        ("obs", np.arange(1, 300, 5), False),
        ("order_no", np.arange(60) ** 2 + 18_000, False),
    ],
)
def test_a_sorted_measurement_is_no_row_number(name, values, is_kept):
    frame = pd.DataFrame({name: values, "x": np.arange(60) % 7})
    assert (name in Encoder.fit(frame).columns) == is_kept
