"""Dates, clusters, copies and unfamiliar rows: a model claims only what its test rows show."""

import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from support import ROOT, default_model, grid_of
from wasspac import UserError, certify, load_model
from wasspac.data.draws import Draws
from wasspac.data.own import Familiar

CASES = ROOT / "tests/fixtures/cases"


def case(name):
    frame = pd.read_csv(CASES / f"{name}.csv")
    return frame.iloc[:, :-1], frame.iloc[:, -1]


@pytest.mark.filterwarnings("ignore:These rows are unlike")
@pytest.mark.parametrize("name", ["drift", "one_month", "panel_by_date"])
def test_a_dated_table_is_tested_on_its_latest_rows(name, tmp_path):
    path, said, page = default_model(tmp_path, CASES / f"{name}.csv")
    model, (x, y) = load_model(path), case(name)
    assert model.certificate is None and "time=none" in said and "Sampling alone" in said
    assert f"to {x.date.max()}" in said and "along the test period" in page
    assert model.about["rows"] == len(y)
    if name == "one_month":  # its date is irrelevant, and must not spoil later predictions
        assert model.error(*case("one_month_later")) < 0.17
    with pytest.raises(UserError, match="time=none"):
        certify(x, y)


def test_every_seed_has_the_same_latest_rows_and_other_keys_take_precedence(tmp_path):
    def rows(**keys):
        (data,) = grid_of(preset="own", data=str(CASES / "panel_by_date.csv"), **keys).datasets
        return data.own_rows(), data.preparation

    own, how = rows()
    train, validation, test = (own.frame.date[part] for part in own.split(how, seed=0))
    assert train.max() < validation.min() and validation.max() < test.min()
    assert set(own.split(how, seed=3).test) == set(test.index)
    for keys in ({"time": "none"}, {"independent": True}, {"groups": "ticker"}):
        assert not rows(**keys)[0].draws.time


def test_a_stream_is_learned_in_order_of_time():
    (data,) = grid_of(preset="stream", data=str(CASES / "newest_first.csv")).datasets
    assert data.own_rows().frame.date.is_monotonic_increasing


def test_the_certificate_names_the_known_clusters_and_is_withheld_from_new_ones(tmp_path, predict):
    path, said, _ = default_model(tmp_path, CASES / "school.csv")
    assert "one of these 30 values of 'school'" in said
    assert "It is certified" in predict(CASES / "school.csv", "--model", path)[1]
    said = predict(CASES / "school_new.csv", "--model", path)[1]
    assert "'school' is missing or new in 100%" in said and "It is certified" not in said


def test_clusters_that_are_numbers_are_remembered_too(tmp_path):
    x, y = case("school")
    x["school"] = 2 * x.school.str[1:].astype(int)
    x.assign(label=y).to_csv(tmp_path / "t.csv", index=False)
    model = load_model(default_model(tmp_path, tmp_path / "t.csv")[0])
    with pytest.warns(UserWarning, match="'school' is missing or new"):
        model.predict({"school": 7, "x": 0, "z": 0})


def test_oversampled_copies_are_joined(tmp_path):
    recalls = load_model(default_model(tmp_path, CASES / "oversampled.csv")[0]).certificate.recalls
    assert min(recalls.values()) < 0.3


def test_unseen_categories_give_a_warning_in_python(tmp_path):
    model = load_model(default_model(tmp_path, CASES / "flag.csv")[0])
    with pytest.warns(UserWarning, match="'paid'") as caught:
        model.predict(case("flag_as_01")[0])
    assert ["not seen in training" in str(caught[0].message), len(caught)] == [True, 2]


def test_a_time_that_loses_its_offset_is_unfamiliar(tmp_path, predict):
    path = default_model(tmp_path, CASES / "with_offset.csv", time="none")[0]
    assert "It is certified" in predict(CASES / "with_offset.csv", "--model", path)[1]
    said = predict(CASES / "with_offset_new.csv", "--model", path)[1]
    assert "'placed' has lost its offset" in said and "It is certified" not in said
    with warnings.catch_warnings(action="error"):
        load_model(path).predict(pd.read_csv(CASES / "with_offset.csv", parse_dates=["placed"]))


def test_a_file_and_its_data_frame_agree_on_none(tmp_path, predict):
    path = default_model(tmp_path, CASES / "none_category.csv")[0]
    written, _ = predict(CASES / "none_category.csv", "--model", path, "--probabilities")
    shares = load_model(path).predict_proba(case("none_category")[0])
    assert shares == pytest.approx(written.iloc[:, 2:], abs=1e-6)


def test_certify_notices_a_change_of_unit():
    x = np.random.default_rng(0).normal(size=(600, 3))
    for options in ({"model": LogisticRegression()}, {"features": "plain"}):
        model = certify(x[:500], x[:500, 0] > 0, **options).holdout
        with warnings.catch_warnings(action="error"):
            model.predict(x[500:])
        with pytest.warns(UserWarning, match="'1' is missing or outside the training range"):
            model.predict(x[500:] * [1, 100, 1])


def mixed_rows(random, n):
    numbers = pd.DataFrame(random.standard_t(2, size=(n, 8))).add_prefix("x")
    gaps = numbers.x0.mask(random.random(n) < 0.1)
    return numbers.assign(x0=gaps, town=random.zipf(1.7, n).astype(str))


def false_alarms(table_rows, new_rows, trials):
    random, alarms = np.random.default_rng(0), 0
    for _ in range(trials):
        held_out, training = np.split(np.arange(table_rows), [int(0.3 * table_rows)])
        x = mixed_rows(random, table_rows)
        familiar = Familiar.of(x, training, held_out, Draws.separate(table_rows))
        alarms += sum(bool(familiar.doubts(mixed_rows(random, new_rows))) for _ in range(4))
    return alarms / (4 * trials)


@pytest.mark.slow
@pytest.mark.parametrize(("table_rows", "new_rows"), [(20_000, 1), (100, 20), (100, 3000)])
def test_false_alarms_are_rare(table_rows, new_rows):
    assert false_alarms(table_rows, new_rows, trials=75) <= 0.01


def test_a_class_that_first_occurs_among_the_latest_rows(tmp_path):
    x, _ = case("drift")
    x.assign(y=(np.arange(len(x)) > 0.9 * len(x)) * 1).to_csv(tmp_path / "t.csv", index=False)
    path, said, _ = default_model(tmp_path, tmp_path / "t.csv")
    assert "no better than always" in said and load_model(path).predict(x[-1:]).tolist() == [1]


if __name__ == "__main__":
    for table_rows in (100, 1000, 20_000):
        print(table_rows, *(f"{false_alarms(table_rows, n, 250):.1%}" for n in (1, 20, 3000)))
