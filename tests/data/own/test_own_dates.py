"""Dates, times and durations give the same numbers in every format and spelling."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from support import ROOT
from wasspac.data.own import Encoder, Source, load, load_features
from wasspac.data.own_rows import OwnRows
from wasspac.errors import UserError

CASES = ROOT / "tests/fixtures/cases"
DAYS = pd.Series(pd.date_range("1999-11-25", periods=24, freq="37D", unit="us"))
WAITS = pd.Series(pd.to_timedelta(np.arange(24) * 127 + 1, "min").as_unit("us"))
MOMENTS = DAYS + WAITS


def table(cells, name="when"):
    return pd.DataFrame({name: cells, "kind": np.resize(["a", "b"], len(cells))})


def csv_of(cells, name="when"):
    return table(cells, name).to_csv(index=False)


def features(trained, path, **options):
    """Encode a later file, with an encoder and a schema that have been stored."""
    encoder, schema = json.loads(json.dumps([Encoder.fit(trained.frame).to_json(), trained.schema]))
    encoder = Encoder.from_json(encoder)
    return encoder.transform(load_features(str(path), encoder, schema, **options)[0])


@pytest.mark.parametrize(
    ("dates", "spelling"),
    [
        *(
            (DAYS, s)
            for s in ("%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y")
        ),
        *((DAYS, s) for s in ("%m-%d-%y", "%d %b %Y", "%d-%b-%y", "%B %d, %Y", "%a, %d %B %Y")),
        *((MOMENTS, s) for s in ("%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M:%S.%fZ", "%d.%m.%Y, %H:%M")),
        *((MOMENTS, s) for s in ("%m/%d/%Y %I:%M:%S %p", "%a %b %d %H:%M:%S %Y", "%Y%m%dT%H%M%S")),
        *((MOMENTS, s) for s in ("%d/%b/%Y:%H:%M:%S +0000", "%Y-%m-%d %H:%M:%S UTC")),
    ],
)
def test_a_date_is_read_in_any_usual_spelling(dates, spelling, write):
    frame = load(Source(write(csv_of(dates.dt.strftime(spelling))))).frame
    assert frame.when.tolist() == dates.tolist()


def test_offsets_and_mixed_spellings_give_the_same_instants(write):
    local = MOMENTS.dt.tz_localize("UTC").dt.tz_convert("America/New_York")
    mixed = MOMENTS.astype(str).where(MOMENTS.index % 2 == 0, MOMENTS.dt.strftime("%d %b %Y %H:%M"))
    for cells in (local.astype(str), local.dt.strftime("%d %b %Y %H:%M GMT%z"), mixed):
        assert load(Source(write(csv_of(cells)))).frame.when.tolist() == MOMENTS.tolist()


def test_counts_of_days_or_seconds_are_dates_only_under_such_a_name(write):
    seconds = (MOMENTS - pd.Timestamp("1970")).dt.total_seconds().astype(int)
    for counts in (seconds, 1000 * seconds, seconds / 86_400 + 25_569):
        assert load(Source(write(csv_of(counts, "date")))).frame.date.tolist() == MOMENTS.tolist()
        assert load(Source(write(csv_of(counts, "sales")))).frame.sales.tolist() == counts.tolist()


@pytest.mark.parametrize(
    ("cells", "minutes"),
    [
        ("3:42 43:17 0:05", [222, 2597, 5]),
        ("03:42:00 00:00:30 -1:00:00", [222, 0.5, -60]),
        ("3:42_AM 12:05_am 7:30:00_PM", [222, 5, 1170]),
        ("0_days_03:42:00 1_day,_19:17:00 2_days", [222, 2597, 2880]),
        ("3h_42m 1d_2h 90_mins 1.5_hours 30_seconds", [222, 1560, 90, 90, 0.5]),
        ("PT3H42M P1DT2H P0DT0H5M0S", [222, 1560, 5]),
    ],
)
def test_a_duration_is_read_in_any_usual_spelling(cells, minutes, write):
    frame = load(Source(write(csv_of([cell.replace("_", " ") for cell in cells.split()])))).frame
    assert (frame.when.dt.total_seconds() / 60).tolist() == minutes


@pytest.mark.parametrize("cells", [DAYS, MOMENTS, WAITS], ids=["days", "moments", "waits"])
def test_every_format_gives_the_same_features(cells, write, tmp_path):
    frame = table(cells.where(cells.index != 3))
    frame.to_parquet(tmp_path / "a.parquet")
    frame.to_json(tmp_path / "a.json", orient="records", date_format="iso")
    with pd.ExcelWriter(tmp_path / "a.xlsx") as writer:
        frame.to_excel(writer, index=False)
        for cell in writer.book.active["A"] if cells is WAITS else ():
            cell.number_format = "[h]:mm:ss"
    np.savez(tmp_path / "a.npz", when=frame.when.to_numpy(), y=frame.kind.to_numpy(str))
    paths = [write(frame.to_csv(index=False), "a.csv"), *tmp_path.glob("a.*")]
    expected = Encoder.fit(frame[["when"]]).transform(frame)
    assert expected[:, 0].std() == pytest.approx(1)
    for trained in (load(Source(path)) for path in paths):
        for path in paths:
            np.testing.assert_array_equal(features(trained, path), expected)
    as_text = frame[["when"]].astype("string")
    np.testing.assert_array_equal(Encoder.fit(as_text).transform(as_text), expected)


def test_parquets_dates_times_and_zones_are_read(tmp_path):
    zoned = MOMENTS.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")
    frame = table(zoned).assign(day=MOMENTS.dt.date, clock=MOMENTS.dt.time).shift(1)
    frame.fillna({"kind": "b"}).to_parquet(tmp_path / "a.parquet")
    found = load(Source(tmp_path / "a.parquet", "kind")).frame
    assert found.iloc[0].isna().all()
    assert found.when[1:].tolist() == (found.day + found.clock)[1:].tolist() == [*MOMENTS[:-1]]


def test_a_date_gives_a_trend_and_each_cycle_that_varies():
    def parts(cells):
        encoder = Encoder.fit(pd.DataFrame({"when": cells}), standardise=False)
        rows = encoder.transform(pd.DataFrame({"when": cells}))
        return [column["part"].partition(" ")[2] for column in encoder.to_json()["columns"]], rows

    names, rows = parts(
        pd.to_datetime(["2024-01-01 06:00", "2024-07-02 12:00", "2026-01-01 00:00"])
    )
    cycles = [f"{cycle} {wave}" for cycle in ("year", "week", "day") for wave in ("sine", "cosine")]
    tuesday = [np.sin(2 * np.pi / 7), np.cos(2 * np.pi / 7)]
    assert names == ["trend", *cycles] and rows[0, 0] == 1_704_088_800
    np.testing.assert_allclose(
        rows[:2, 1:], [[0, 1, 0, 1, 1, 0], [0, -1, *tuesday, 0, -1]], atol=1e-6
    )
    assert parts(pd.date_range("2024", periods=110, freq="7D"))[0] == ["trend", *cycles[:2]]
    assert parts(pd.date_range("2024", periods=13))[0] == ["trend"]  # less than two weeks
    encoder = Encoder.fit(pd.DataFrame({"when": pd.date_range("2024", periods=13)}))
    last, later = encoder.transform(
        pd.DataFrame({"when": pd.to_datetime(["2024-01-13", "2030-01-01"])})
    )
    assert last == later
    assert parts(pd.to_timedelta(["01:00:00", "23:00:00"]))[0] == ["trend", *cycles[4:]]
    assert parts(WAITS)[0] == ["trend"]


def test_the_season_is_learned_from_the_date():
    rows = OwnRows.read(Source(CASES / "seasons.csv"))
    x = Encoder.fit(rows.frame[:490]).transform(rows.frame)
    model = LogisticRegression().fit(x[:490], rows.labels[:490])
    assert model.score(x[490:], rows.labels[490:]) > 0.85 and not rows.draws.joins_rows


def test_the_days_of_a_parquet_file_are_known_in_a_csv_file():
    trained = load(Source(CASES / "days.parquet"))
    expected = Encoder.fit(trained.frame).transform(trained.frame)
    np.testing.assert_array_equal(features(trained, CASES / "days_new.csv"), expected)
    assert len(np.unique(expected[:, 0])) == 6


def test_a_sheets_durations_are_a_number():
    frame = load(Source(CASES / "durations.xlsx")).frame
    assert frame.downtime[1] == pd.Timedelta("43h17min") and Encoder.fit(frame).width == 2


def test_a_doubtful_order_is_asked_for_and_then_remembered(write):
    path = write(csv_of(["01/01/2024", "01/02/2024", "03/04/2024", "05/06/2024"]))
    with pytest.raises(UserError, match=r"line 3.*'01/02/2024'.*date_order=dmy or date_order=mdy"):
        load(Source(path))
    assert load(Source(path, date_order="mdy")).frame.when[1] == pd.Timestamp("2024-01-02")
    trained = load(Source(path, date_order="dmy"))
    expected = features(trained, write("when\n2024-02-13\n2024-03-02\n", "iso"))
    for cells in ("13/02/2024\n02/03/2024", "02/13/2024\n03/02/2024"):
        np.testing.assert_array_equal(features(trained, write(f"when\n{cells}\n", "new")), expected)
    alone = write("when\n02/03/2024\n", "new")
    np.testing.assert_array_equal(features(trained, alone), expected[1:])
    with pytest.raises(UserError, match="cannot be told apart"):
        features(load(Source(write(csv_of(DAYS)))), alone)


def test_the_order_comes_from_other_columns_or_a_declaration(write):
    frame = load(Source(write("from,to,k\n01/02/2024,25/02/2024,a\n03/04/2024,,b\n"))).frame
    assert frame["from"][0] == pd.Timestamp("2024-02-01")
    header = '@relation r\n@attribute d date "MM/dd/yyyy"\n@attribute k {a,b}\n@data\n'
    frame = load(Source(write(f"{header}01/02/2024,a\n03/04/2024,b\n"))).frame
    assert frame.d[0] == pd.Timestamp("2024-01-02")


def test_a_short_year_may_come_first(write):
    days = pd.Series(pd.date_range("2024-01-10", periods=20))
    path = write(csv_of(days.dt.strftime("%y/%m/%d")))
    with pytest.raises(UserError, match="date_order=dmy or date_order=ymd"):
        load(Source(path))
    assert load(Source(path, date_order="ymd")).frame.when.tolist() == days.tolist()


@pytest.mark.parametrize("cell", ["soon", "31/02/2001", "02/25/2001"])
def test_a_cell_that_is_no_date_is_named(cell, write):
    path = write(csv_of([*DAYS.dt.strftime("%d/%m/%Y"), cell]))
    with pytest.raises(UserError, match=f"line 26, column 'when': cannot read '{cell}'.*missing="):
        load(Source(path))
    assert load(Source(path, missing=cell)).frame.when.count() == 24


@pytest.mark.parametrize(
    "cells", ["1.2.10 1.10.12", "10-20 20-30", "May June", "1/2 3/4", "45-67-89 50-60-70", "3d 2x"]
)
def test_other_text_stays_a_category(cells, write):
    assert load(Source(write(csv_of(cells.split() * 3)))).frame.when.tolist() == cells.split() * 3


def test_categorical_keeps_dates_as_categories(write):
    frame = load(Source(write(csv_of(DAYS[:3].tolist() * 4)), categorical="when")).frame
    assert Encoder.fit(frame.iloc[:9]).transform(frame).sum(axis=0).tolist() == [4, 4, 4]
