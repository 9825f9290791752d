"""Users' files give the clean file's result, or an error that names the cause."""

import bz2
import gzip
import json
import lzma

import numpy as np
import pandas as pd
import pytest

from wasspac.data.own import Encoder, Source, load, load_features
from wasspac.errors import UserError

HEADER = "size,city,kind\n"
ROWS = "1.5,Zürich,a\n-2.25,Oslo,b\n,Oslo,a\n1300.5,Zürich,b\n4.5,Oslo,a\n"
CLEAN = HEADER + ROWS
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def assert_clean(frame, labels):
    np.testing.assert_array_equal(frame.iloc[:, 0], [1.5, -2.25, np.nan, 1300.5, 4.5])
    assert frame.iloc[:, 1].tolist() == ["Zürich", "Oslo", "Oslo", "Zürich", "Oslo"]
    assert frame.shape == (5, 2)
    assert labels.tolist() == list("ababa")


ORDINARY = {
    "clean": CLEAN,
    "decimal commas": EUROPEAN,
    "thousands": EUROPEAN.replace("1300", "1.300"),
    "currency": CLEAN.replace("1300.5", '"$1,300.50"'),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace("\n,", "\n?,").replace(",", "   "),
    "padded": CLEAN.replace(",", " , ").replace("Oslo ", '"Oslo" '),
    "NA": CLEAN.replace("\n,", "\nNA,"),
    "no header": ROWS,
    "title": "Survey of 2024,,\n\n" + CLEAN,
    "broken name": CLEAN.replace("size,", '"size\n",'),
    "blank rows": CLEAN.replace("b\n", "b\n\n,,\n"),
    "total": CLEAN + "Total,,\n",
    "trailing delimiter": CLEAN.replace("\n", ",\n"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "decomposed": CLEAN.replace("ü", "u\u0308", 1),
    "single quotes": CLEAN.replace("Oslo", "'Oslo'"),
    "remark": CLEAN + "Total,,\nExported on Monday\n",
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-be", "cp1252")},
}


@pytest.mark.parametrize("form", ORDINARY)
def test_ordinary_files_give_the_clean_result(write, form):
    path = write(ORDINARY[form])
    loaded = load(Source(path))
    assert_clean(loaded.frame, loaded.labels)
    loaded = load(Source(write(CLEAN, "clean.csv"), label="KIND", test=path))
    assert_clean(loaded.test_frame, loaded.test_labels)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (CLEAN.replace("4.5", "4.5x"), {}, r"line 6, column 'size'.*'4.5x'.*missing="),
        (CLEAN.replace("4.5", "inf"), {}, "line 6.*infinite"),
        (CLEAN + "1,Oslo\n", {}, "line 7: 2 cells"),
        (CLEAN + '1,Oslo,"a\n2,Oslo,b\n', {}, "line 7: a quotation mark"),
        (CLEAN.replace(",b", ",a"), {}, "only one class"),
        (CLEAN, {"label": "size"}, "continuous"),
        (CLEAN, {"label": "0"}, "no such column"),
        (CLEAN, {"max_cells": "9"}, "size limit"),
        (CLEAN, {"decimal": "coma"}, "did you mean 'comma'"),
        ("n;kind\n1.234;a\n2.500;b\n", {}, "line 2.*'1.234'.*decimal=comma"),
        ("a,b\nc,d\ne,f\n", {}, "line 1.*header=yes"),
        ("1 1:1\n-1 2:1 2:3\n", {}, "line 2: index 2 appears twice"),
        ("1 1:1\n-1 2:x\n", {}, "line 2: '2:x'"),
        (ORDINARY["gzip"][:-12], {}, "compressed file: Compressed file ended"),
        ("", {}, "no rows"),
        (HEADER, {}, "no rows"),
    ],
)
def test_errors_name_the_cause(write, content, options, message):
    with pytest.raises(UserError, match=message):
        load(Source(write(content), **options))


def test_options_settle_doubtful_cells(write):
    path = write("n;zip;note;kind\n1.234;10;x;a\n-999;20;y;b\n")
    frame = load(
        Source(path, decimal="comma", missing="-999", categorical="2", ignore="note")
    ).frame
    np.testing.assert_array_equal(frame["n"], [1234, np.nan])
    assert frame.drop(columns="n").to_dict("list") == {"zip": ["10", "20"]}


def test_formatted_numbers(write):
    loaded = load(Source(write('n,kind\n−1.5,a\n(2),b\n50%,a\n"1,000.5",b\n3-,a\n')))
    assert loaded.frame["n"].tolist() == [-1.5, -2, 0.5, 1000.5, -3]


def test_rows_without_a_label_are_dropped_and_reported(write):
    loaded = load(Source(write(CLEAN + "7.5,Oslo,?\n")))
    assert_clean(loaded.frame, loaded.labels)
    assert "Dropped 1 row without a label, the first at line 7" in loaded.notes[-1]


def test_a_footer_is_reported_with_its_line(write):
    notes = load(Source(write(f"Title\n{CLEAN}\nTotal,,\n\n"))).notes
    assert "train.csv: Skipped the footer from line 9: 'Total,,'." in notes


def test_labels_seen_only_in_the_test_file_are_listed(write):
    with pytest.raises(UserError, match=r"only in the test file: 'b\.'"):
        load(Source(write(CLEAN), test=write(CLEAN.replace("b\n", "b.\n"), "test.csv")))


@pytest.mark.parametrize(
    ("test", "rows"),
    [
        ("1 1:1\n", [[1, 0, 1], [0, 1, 0], [1, 0, 0]]),
        ("+1 0:1\n", [[0, 1, 0, 1], [0, 0, 1, 0], [1, 0, 0, 0]]),
    ],
)
def test_libsvm_files_share_base_and_width(write, test, rows):
    loaded = load(Source(write("1 1:1 3:1\n-1 2:1\n"), test=write(test, "test")))
    assert pd.concat([loaded.frame, loaded.test_frame]).to_numpy().tolist() == rows


def test_every_format_reads_the_same_numbers_alike(write, tmp_path):
    x, y = np.array([[0.5, 0], [0, 2], [3, 4]]), np.array([1.0, -1, 1])
    np.savez(tmp_path / "a.npz", y=y, X=x)
    pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "c": y}).to_parquet(tmp_path / "a.parquet")
    texts = write("0.5,0,1.0\n0,2,-1\n3,4,1\n"), write("+1 1:.5\n-1 2:2\n1 2:4 1:3\n", "a.svm")
    for path in (*texts, tmp_path / "a.npz", tmp_path / "a.parquet"):
        loaded = load(Source(path, test=texts[0]))
        np.testing.assert_array_equal(loaded.frame, x)
        np.testing.assert_array_equal(loaded.test_frame, x)
        assert loaded.labels.tolist() == ["1", "-1", "1"]


def test_npz_gives_both_splits_and_never_unpickles(tmp_path):
    path, x = tmp_path / "a.npz", np.arange(12).reshape(3, 2, 2)
    np.savez(path, x_train=x, y_train=[0, 1, 0], x_test=x[2:], y_test=[1])
    assert load(Source(path)).test_frame.to_numpy().tolist() == [[8, 9, 10, 11]]
    np.savez(path, X=x, y=np.array([0, 1, 0], dtype=object))
    with pytest.raises(UserError, match="pickle"):
        load(Source(path))


@pytest.mark.parametrize(
    ("train", "new", "row", "labels"),
    [
        (CLEAN, "City,size\nOslo,2\n", [2, 1, 0], None),
        (CLEAN, "kind,city,size\nz,Rome,2\n", [2, 0, 0], ["z"]),
        ("x,u,a\nx,v,b\nx,v,a\nx,u,b\n", "x,v\n", [0, 1], None),
        (ROWS, "2,Oslo\n", [2, 1, 0], None),
        ("1 0:1\n2 1:1\n", "1:5 9:1\n", [0, 5], None),
    ],
)
def test_a_new_file_follows_the_training_layout(write, train, new, row, labels):
    loaded = load(Source(write(train)))
    encoder = Encoder.fit(loaded.frame, standardise=False)
    schema = json.loads(json.dumps(loaded.schema))
    frame, found, _ = load_features(write(new, "new"), encoder, schema)
    assert encoder.transform(frame).tolist() == [row]
    assert (found if found is None else found.tolist()) == labels


def test_a_dataset_is_named_after_its_file():
    assert Source("some/wine-1.5.csv.gz").name == "wine-1.5"


def test_a_header_one_name_short_in_real_files(mirror):
    train, test = (mirror / "segmentation" / f"segmentation.{end}" for end in ("data", "test"))
    loaded = load(Source(train, label="1", test=test))
    assert (loaded.frame.shape, loaded.test_frame.shape) == ((210, 19), (2100, 19))
    assert loaded.frame["REGION-CENTROID-COL"][0] == 140
