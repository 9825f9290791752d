"""Faults of the kinds that real tables have shown."""

import json
import subprocess
import sys
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support import ROOT
from wasspac.data.own import Encoder, Source, load, load_features
from wasspac.data.own_rows import OwnRows
from wasspac.errors import UserError

CASES = ROOT / "tests/fixtures/cases"


def case(name, **options):
    return load(Source(str(CASES / name), **options))


def column_of(cells, name="v"):
    rows = (f'"{cell}",{i % 7},{"ab"[i % 2]}\n' for i, cell in enumerate(cells))
    return f"{name},x,y\n" + "".join(rows)


def later(loaded, path):
    schema = json.loads(json.dumps(loaded.schema))
    return load_features(path, Encoder.fit(loaded.frame), schema)


@pytest.mark.parametrize("name", ["repeated_ticket.csv", "repeated_patient.csv"])
def test_a_text_identifier_with_repeats_is_the_subject(name):
    rows, first = OwnRows.read(Source(str(CASES / name))), pd.read_csv(CASES / name).iloc[:, 0]
    assert (rows.draws.column, rows.draws.count) == (first.name, first.nunique())
    assert first.name not in rows.frame


def test_a_cell_of_several_lines_may_hold_as_many_commas_as_a_row():
    expected = pd.read_csv(CASES / "multiline_cell.csv").amount
    assert case("multiline_cell.csv").frame.amount.tolist() == expected.tolist()


@pytest.mark.parametrize(
    ("name", "strays"), [("subject", ["207a"]), ("Code", ["A"]), ("family", ["136A", "136A"])]
)
def test_an_identifier_is_text_however_most_of_its_values_look(name, strays, write):
    cells = [*map(str, range(100, 160)), *strays]
    assert load(Source(write(column_of(cells, name)))).frame[name].tolist() == cells


@pytest.mark.parametrize("strays", [["12o"], ["45kg", "50kg"]])
def test_a_slip_among_measurements_is_still_refused(strays, write):
    with pytest.raises(UserError, match=f"cannot read '{strays[0]}'"):
        load(Source(write(column_of([*range(100, 160), *strays], "weight"))))


def test_minutes_and_seconds_are_read_so_in_a_later_file_too(write):
    loaded = case("lap_times.csv")
    assert loaded.frame.lap.dt.total_seconds()[[0, 7]].tolist() == [387, 33.1]
    frame, _, _ = later(loaded, write("lap,age\n8:13,40\n"))
    assert frame.lap.dt.total_seconds().tolist() == [493]


@pytest.mark.parametrize(
    ("cells", "seconds"),
    [(["56:35", "1:05:27"], [3395, 3927]), (["8:15", "9:15:30"], [29700, 33330])],
)
def test_two_numbers_beside_three(cells, seconds, write):
    assert (
        load(Source(write(column_of(cells * 3)))).frame.v.dt.total_seconds()[:2].tolist() == seconds
    )


def test_a_label_of_durations_is_in_seconds(tmp_path):
    loaded = case("finish_times.csv", task="regression")
    assert loaded.labels[:2].tolist() == [3927, 6522]
    loaded.frame.assign(t=pd.to_timedelta(loaded.labels, "s")).to_parquet(path := tmp_path / "a")
    assert load(Source(str(path), task="regression")).labels.tolist() == loaded.labels.tolist()


@pytest.mark.parametrize(
    "form", ["Ł{}", "{} kg", "{}kg", "USD {}", "R$ {}", "{} m2", "{}°C", "({}) x"]
)
def test_a_number_with_the_same_text_on_every_row_is_a_number(form, write):
    loaded = load(Source(write(column_of([form.format(n) for n in (12, 80, 7, 1200)] + ["NA"]))))
    np.testing.assert_array_equal(loaded.frame.v, [12, 80, 7, 1200, np.nan])
    assert later(loaded, write(column_of([form.format(3), 4])))[0].v.tolist() == [3, 4]
    with pytest.raises(UserError, match="cannot read '3 lb'"):
        later(loaded, write(column_of(["3 lb"])))


@pytest.mark.parametrize("form", ["P0{}", "TK-{}", "Ward {}", "#{}", "{}-19"])
def test_a_code_with_a_number_in_it_stays_text(form, write):
    cells = [form.format(n) for n in (12, 80, 7, 12)]
    assert load(Source(write(column_of(cells)))).frame.v.tolist() == cells


def test_code_pages_are_guessed_from_the_cells_that_show_them():
    assert case("pounds_cp1252.csv").frame.price[:2].tolist() == [829.99, 535.88]
    assert set(case("shift_jis.csv").labels) == {"女性", "男性"}


def test_parquet_keeps_far_dates_and_long_codes():
    assert case("int96.parquet").frame.until.max().year == 9999
    assert len(set(case("decimal_codes.parquet").labels)) == 3


@pytest.mark.parametrize("form", ["13/03/{}", "13 Mar {}", "13-Mar-{} 10:30"])
def test_two_digit_years_keep_their_order_in_a_later_file_too(form, write):
    loaded = load(Source(write(column_of([form.format(y) for y in (40, 68, 69, 99, "03")]))))
    assert loaded.frame.v.dt.year.tolist() == [1940, 1968, 1969, 1999, 2003]
    assert set(loaded.frame.v.dt.day) == {13}
    new = write(column_of([form.format(45), form.format(2045)]))
    assert later(loaded, new)[0].v.dt.year.tolist() == [1945, 2045]
    del loaded.schema["first_years"]  # as in a model of release 0.3
    assert later(loaded, new)[0].v.dt.year.tolist() == [2045, 2045]


def test_any_space_may_come_before_pm():
    assert case("narrow_space.csv").frame.when[0] == pd.Timestamp("2024-06-23 16:16")


def test_a_key_that_the_first_record_lacks_is_not_the_label():
    assert set(case("missing_key.json").labels) == {"ill", "well"}


def test_years_may_name_the_columns(write):
    years = [*range(1970, 1993), *range(1994, 2000)]
    rows = [["name", *years], *([f"c{i}", *np.arange(len(years)) * i % 3] for i in range(30))]
    path = write("".join(",".join(map(str, row)) + "\n" for row in rows))
    assert len(load(Source(path, "1971")).labels) == 30
    with pytest.raises(UserError, match="could be column names or data"):
        load(Source(path))


@pytest.mark.parametrize("delimiter", "\t;|")
@pytest.mark.parametrize("header", [True, False])
def test_long_cells_may_hold_commas(delimiter, header, write):
    texts = [f"word {i}, and more" * (900 + i) for i in range(40)]
    frame = pd.DataFrame({"x": np.arange(40) / 7, "text": texts, "y": ["a", "b"] * 20})
    loaded = load(Source(write(frame.to_csv(index=False, sep=delimiter, header=header))))
    assert loaded.frame.iloc[:, 1].tolist() == texts


def shared_string(path):
    book = openpyxl.Workbook()
    for _ in range(30_000):
        book.active.append(["short"] * 4)
    book.save(small := path.with_name("small.xlsx"))
    with zipfile.ZipFile(small) as old, zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as new:
        strings = f"<sst><si><t>{'x' * 32_000}</t></si></sst>"
        for name in {*old.namelist(), "xl/sharedStrings.xml"}:
            content = strings if "sharedStrings" in name else old.read(name).decode()
            new.writestr(name, content.replace('"inlineStr"><is><t>short</t></is>', '"s"><v>0</v>'))


def shared_prefixes(path):
    table = pa.table({"note": pa.array(["x" * 40_000]).take([0] * 10_000), "y": range(10_000)})
    pq.write_table(table, path, use_dictionary=False, column_encoding={"note": "DELTA_BYTE_ARRAY"})


def categories(path):
    notes = pa.DictionaryArray.from_arrays(np.zeros(200_000, int), ["x" * 40_000])
    pq.write_table(pa.table({"note": notes, "y": np.zeros(200_000)}), path)


def zeros(path):
    with path.open("wb") as file:
        np.savez_compressed(file, X=np.zeros((400_000, 100)), y=np.arange(400_000) % 2)


CAPPED = """
import resource, sys, psutil
from wasspac.data.own import Source, load
from wasspac.errors import plain_errors
limit = psutil.Process().memory_info().vms + 2 * 10**9
resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
with plain_errors():
    load(Source(sys.argv[1]))
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    "file",
    ["long_text.parquet", "stray_cell.xlsb", shared_string, shared_prefixes, categories, zeros],
)
def test_a_small_file_that_would_fill_memory_is_refused_under_a_cap(file, tmp_path):
    path = tmp_path / "file" if callable(file) else CASES / file
    if callable(file):
        file(path)
    done = subprocess.run([sys.executable, "-c", CAPPED, path], capture_output=True, text=True)
    assert done.stderr.startswith(f"wasspac: error: {path} unpacks to more than 268 MB")
    assert done.stderr.count("\n") == 1
