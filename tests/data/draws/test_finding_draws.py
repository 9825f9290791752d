"""Which rows are joined into one draw, and that every split keeps draws whole."""

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from scipy.sparse import random as sparse_random
from sklearn import datasets

from support import ROOT, grid_of
from wasspac.config.preparation import Preparation
from wasspac.data.draws.find import find_draws
from wasspac.data.own import Source
from wasspac.data.own_rows import OwnRows
from wasspac.data.splits import divide, split_table
from wasspac.errors import UserError
from wasspac.runs.trainer import Trainer

CASES = ROOT / "tests/fixtures/cases"


def noise(rows, width=6, seed=0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(rows, width))).add_prefix("x")
    return frame, random.integers(2, size=rows)


@pytest.mark.parametrize(
    ("name", "draws", "covers"),
    [
        ("visits", 50, "a row of a new patient"),
        ("panel", 59, "a row of a new run of similar rows"),  # two of its 60 subjects are joined
        ("copies", 120, "a new row"),
        ("few_kinds", 1500, "a new row"),
        ("rare", 1200, "a new row"),
    ],
)
def test_the_draws_of_the_small_cases(name, draws, covers):
    rows = OwnRows.read(Source(str(CASES / f"{name}.csv")))
    assert (rows.draws.count, rows.covers) == (draws, covers)
    assert "patient_id" not in rows.frame and "warning" not in "".join(rows.reading_notes)


@pytest.mark.parametrize(
    ("name", "values", "is_subject"),
    [
        ("patient_id", 50, True),
        ("PatientID", 50, True),
        ("Subject", 5, True),
        ("speaker name", 8, True),
        ("id", 100, True),
        ("device_id", 100, True),
        ("store_id", 10, False),
        ("student", 2, False),
        ("family", 8, False),
        ("patient_age", 50, False),
        ("user_rating", 5, False),
        ("uv_index", 40, False),
        ("covid", 40, False),
    ],
)
def test_a_subject_column_is_known_by_its_name(name, values, is_subject):
    x, y = noise(1000)
    x[name] = np.random.default_rng(0).permutation(1000) % values
    draws = find_draws(x, y)
    assert (draws.column, draws.count) == ((name, values) if is_subject else (None, 1000))


def test_a_store_with_hundreds_of_rows_stays_a_feature():
    x, y = noise(10_000)
    assert not find_draws(x.assign(store_id=np.arange(10_000) % 25), y).joins_rows


def test_a_person_is_preferred_to_their_sessions_and_a_patient_to_their_hospital():
    x, y = noise(1000)
    who = np.random.default_rng(0).permutation(1000)
    x = x.assign(session_id=who % 200, patient=who % 100, hospital_id=who % 20)
    assert find_draws(x, y).column == "patient"


def clustered(values, rows=1000, seed=1):
    """Rows in no order, of clusters of unequal size. Each cluster has a label of its own."""
    (x, y), who = noise(values), np.random.default_rng(seed).integers(values, size=rows)
    return (x.iloc[who] + 0.2 * noise(rows, seed=2)[0].to_numpy()).assign(nr=who), y[who]


def test_many_clusters_with_an_unhelpful_name_are_held_out_whole():
    x, y = clustered(150)
    draws = find_draws(x, y)
    assert (draws.count, draws.covers) == (x.nr.nunique(), "a row of a new value of 'nr'")
    assert draws.column is None  # so it stays a feature


def test_few_clusters_are_named_in_what_is_covered():
    draws = find_draws(*clustered(30))
    assert not draws.joins_rows and draws.covers == "a row of one of these 30 values of 'nr'"
    assert draws.cluster == "nr" and "groups=nr" in draws.note


def test_a_person_stays_the_subject_unless_each_lies_in_one_cluster():
    x, y = clustered(120, rows=2000)
    half = np.arange(2000) % 2
    assert find_draws(x.assign(pupil=2 * x.nr + half), y).count == 120
    across = find_draws(x.assign(pupil=np.arange(2000) // 4), y)
    assert (across.count, across.covers) == (500, "a row of a new pupil")


def test_a_smooth_effect_of_whole_numbers_marks_no_clusters():
    x, _ = noise(2000)
    age = np.sort(np.random.default_rng(0).integers(18, 80, 2000))
    assert find_draws(x.assign(age=age), (age + 5 * x.x0 > 50).to_numpy()).covers == "a new row"


def test_the_time_column():
    x, y = noise(300)
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(300), "D")
    mixed = np.random.default_rng(0).permutation(days)
    assert find_draws(x.assign(paid=mixed, sent=days[::-1]), y).time == "sent"
    assert find_draws(x.assign(sent=days.where(np.arange(300) != 9)), y).time == "sent"
    assert find_draws(x, y, ignored=pd.DataFrame({"sent": days.astype(str)})).time == "sent"
    gappy = pd.Series(mixed).where(np.arange(300) > 0)
    dated = x.assign(date_of_birth=days, left=gappy, paid=mixed, year=np.arange(300) // 30)
    assert find_draws(dated, y).time == "paid" and find_draws(dated, y, time="year").count == 10
    assert find_draws(dated, y, time="none").time is None
    assert find_draws(dated.assign(patient=np.arange(300) // 3), y).time is None
    with pytest.raises(UserError, match="time=left: 1 of its cells"):
        find_draws(dated, y, time="left")


def test_dates_and_placeholders_are_not_subjects():
    x, y = noise(1000)
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(1000) * 2 // 3, "D")
    for spelling in ("%Y-%m-%d", "%d/%m/%y %H:%M", "%b %d, %Y"):
        draws = find_draws(x.assign(when=days.strftime(spelling)), y)
        assert (draws.column, draws.time) == (None, "when")
    names = np.where(np.arange(1000) % 4, [f"n{i}" for i in range(1000)], "unknown")
    assert not find_draws(x.assign(surname=names), y).joins_rows


@pytest.mark.parametrize("name", ["wine", "iris", "breast_cancer", "digits", "diabetes"])
def test_sorted_rows_stay_independent(name):
    x, y = getattr(datasets, f"load_{name}")(return_X_y=True, as_frame=True)
    for key in (np.arange(len(y)), y, *(x[column] for column in x.columns[:8])):
        order = np.argsort(np.asarray(key), kind="stable")
        draws = find_draws(x.iloc[order], y.to_numpy()[order], is_regression=name == "diabetes")
        assert not draws.joins_rows


def test_many_tight_classes_in_order_and_rows_sorted_by_every_column_stay_independent():
    x, y = datasets.make_blobs(2000, 8, centers=20, shuffle=False, random_state=0)
    assert not find_draws(x, y).joins_rows
    codes = np.random.default_rng(0).integers(3, size=(3000, 9))
    in_own_order = np.array([0.0, 1.0, 0.5])[codes[np.lexsort(codes.T)]]
    assert not find_draws(in_own_order, noise(3000)[1]).joins_rows


def test_subjects_are_found_in_a_file_that_is_sorted_by_its_label():
    (x, y), who = noise(100), np.arange(100).repeat(5)
    x = x.iloc[who] + 0.1 * noise(500, seed=1)[0].to_numpy()
    order = np.argsort(y[who], kind="stable")
    assert 90 <= find_draws(x.iloc[order], y[who][order]).count <= 100


def test_copies_are_found_in_sparse_rows_and_beside_a_row_number():
    rows, (x, y) = np.random.default_rng(0).permutation(600) % 200, noise(200)
    matrix = csr_array(sparse_random(200, 2000, 0.01, random_state=0))
    assert find_draws(matrix[rows], y[rows]).count == 200
    assert find_draws(x.iloc[rows].assign(id=np.arange(600)), y[rows]).count == 200


def test_shared_values_do_not_chain_every_subject_into_one():
    random = np.random.default_rng(0)
    level = random.integers(300, size=3000)
    x = pd.DataFrame({"a": level, "b": level // 2, "user": random.integers(300, size=3000)})
    assert find_draws(x, level % 2).count == 300


def test_a_smooth_recording_is_cut_into_stretches():
    x, y = noise(2000)
    draws = find_draws(x.cumsum(), y)
    assert "recording" in draws.doubt and draws.codes.tolist() == (np.arange(2000) // 100).tolist()


@pytest.mark.parametrize("draws", [2, 3, 7, 200])
def test_every_split_deals_whole_draws(draws):
    codes = np.append(np.arange(draws), np.random.default_rng(0).integers(draws, size=900))
    how = Preparation(test_share=0.3, validation=0.2, shuffle=True)
    parts = [split_table(codes, codes[:0], how, seed=1)]
    assert len(parts[0].train) and len(parts[0].test)
    if draws > 4:
        division = divide(codes, 1, 0.4)
        parts.append((division.aside, division.held_out))
        assert len(set(codes[division.rows])) == len(division.rows) == len(division.sizes)
    for rows in parts:
        assert sorted(np.concatenate(rows)) == list(range(len(codes)))
        assert sum(len(set(codes[part])) for part in rows) == draws


def test_the_plan_the_prepared_rows_and_the_blocks_agree(tmp_path):
    """The features follow from the patient's number, so the prepared rows show whose they are."""
    who = np.random.default_rng(0).integers(40, size=500)
    frame = pd.DataFrame({"x": np.cos(who), "z": np.sin(who), "patient": who, "y": who % 2})
    frame.to_csv(tmp_path / "t.csv", index=False)
    grid = grid_of(preset="own", data=tmp_path / "t.csv", results=tmp_path, alphas=9, seeds=2)
    for run in grid.cells[0].runs():
        x, parts = Trainer(grid.settings).rows(run.data).x[:, 0], run.data.parts
        pieces = [*(x[block] for block in run.blocks), x[parts["validation"]], x[parts["test"]]]
        assert [len(set(piece)) for piece in pieces] == [1] * 22 + [6, 12]
        assert sum(map(len, pieces)) == len(x) == 500


def test_independent_keeps_the_rows_apart_and_the_column_a_feature():
    rows = OwnRows.read(Source(str(CASES / "visits.csv"), independent="true"))
    assert rows.summary() is None and "patient_id" in rows.frame
    with pytest.raises(UserError, match="set one"):
        Source("a.csv", groups="a", independent="true")


def test_a_test_files_copies_and_known_subjects_do_not_test(tmp_path):
    x, y = noise(300)
    frame = x.assign(patient=np.arange(300) // 2, y=y)
    frame[:200].to_csv(tmp_path / "train.csv", index=False)
    known, copied = frame[200:230].assign(patient=0), frame[:40:2].assign(patient=range(500, 520))
    pd.concat([known, copied, frame[230:]]).to_csv(tmp_path / "test.csv", index=False)
    for keys in ({}, {"groups": "patient"}, {"ignore": "patient"}):
        source = Source(str(tmp_path / "train.csv"), test=str(tmp_path / "test.csv"), **keys)
        rows = OwnRows.read(source)
        assert rows.test_file.tolist() == list(range(250, 320))
        assert "50 of the 120 test rows" in rows.notes()[1]


def test_two_files_that_each_count_their_rows_share_no_subject(tmp_path):
    for name, seed in (("train", 0), ("test", 1)):
        x, y = noise(100, seed=seed)
        x.assign(id=range(100), y=y).to_csv(tmp_path / name, index=False)
    rows = OwnRows.read(Source(str(tmp_path / "train"), test=str(tmp_path / "test")))
    assert rows.summary() is None
