"""Files that invite a silent misreading, each with the right value."""

import json
import re

import numpy as np
import pandas as pd
import pytest

from support import ROOT, compute, grid_of
from wasspac.bounds.recipe import certify
from wasspac.data import dataset
from wasspac.data.own import Encoder, Source, load, load_features
from wasspac.data.own_rows import OwnRows
from wasspac.errors import UserError
from wasspac.runs.trainer import Trainer
from wasspac.studies import certify as study

CASES = ROOT / "tests/fixtures/cases"


def case(name, **options):
    return load(Source(CASES / name, **options))


def warnings(notes):
    return " ".join(note for note in notes if "warning" in note)


def later(loaded, path, **options):
    encoder = Encoder.fit(loaded.frame)
    return load_features(str(path), encoder, json.loads(json.dumps(loaded.schema)), **options)


@pytest.mark.parametrize("name", ["", "rownames", "Unnamed: 0", "obs"])
@pytest.mark.parametrize("file", ["noise_with_index.csv", "filtered_index.csv"])
def test_row_numbers_are_left_out_of_any_choice_of_rows(file, name, write):
    frame = load(Source(write(name + (CASES / file).read_text()))).frame
    encoder = Encoder.fit(frame.iloc[np.random.default_rng(0).permutation(len(frame))[:30]])
    assert encoder.columns == ["a", "b"] and "identifiers" in encoder.warnings[0]


def test_a_shuffled_index_is_left_out_too(write):
    shuffled = pd.read_csv(CASES / "filtered_index.csv", index_col=0).sample(frac=1, random_state=0)
    assert Encoder.fit(load(Source(write(shuffled.to_csv()))).frame).columns == ["a", "b"]


def test_noise_with_an_index_is_neither_learned_nor_certified(tmp_path, capsys):
    config = {"data": CASES / "filtered_index.csv", "models": "linear", "cocob_alpha": 100}
    runs, _ = compute(tmp_path, methods="erm", epochs=50, **config)
    assert 0.35 < runs.test.item() < 0.65
    config |= {"data": CASES / "noise_with_index.csv", "certify_features": "plain"}
    grid = grid_of(results=tmp_path, **config)
    result = study.tasks(grid.settings)[0].result(Trainer(grid.settings))
    assert min(row["bound"] for row in result["certificates"]) > 0.45
    frame = pd.read_csv(CASES / "noise_with_index.csv").rename(columns={"Unnamed: 0": "n"})
    found = certify(frame.drop(columns="kind"), frame.kind, features="plain", posterior="mean")
    assert found.holdout.certificate.value > 0.45 and not frame.attrs
    assert "identifiers or free text: 'n'" in capsys.readouterr().err


def test_a_column_that_echoes_the_label_gets_a_warning(write):
    random = np.random.default_rng(0)
    y = np.repeat([0, 1, 2], 40)
    frame = pd.DataFrame({"noise": random.normal(size=120), "useful": y + random.normal(size=120)})
    frame = frame.assign(clock=np.cumsum(random.random(120)), word=np.array([*"uvu"])[y])
    frame = frame.assign(code=np.array([*"pqr"])[y], coin=random.integers(2, size=120), label=y)
    notes = OwnRows.read(Source(write(frame.to_csv(index=False)))).reading_notes
    assert "determines the label: 'clock', 'code'." in warnings(notes)


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("1.1 1.10 1.2", "1.1 1.10 1.2"),
        ("01 001 1", "01 001 1"),
        ("9007199254740992 9007199254740993", "9007199254740992 9007199254740993"),
        ("1 1.0 +1 2", "1 1 1 2"),
        ("01 02 0.50", "1 2 0.5"),
        ("é e\u0301 f", "é é f"),
    ],
)
def test_classes_stay_apart_or_together(written, read, write):
    def rows(labels):
        return "x,label\n" + "".join(f"{i}.5,{label}\n" for i, label in enumerate(labels * 4))

    loaded = load(Source(write(rows(written.split()))))
    assert loaded.labels.tolist() == read.split() * 4
    _, labels, _ = later(loaded, write(rows(written.split()[1:2]), "new.csv"))
    assert set(labels) == {read.split()[1]}


def test_large_integers_in_binary_files_stay_apart(tmp_path):
    x, y = np.arange(6.0), np.array([2**53, 2**53 + 1] * 3)
    np.savez(tmp_path / "a.npz", X=x, y=y)
    pd.DataFrame({"x": x, "label": y}).to_parquet(tmp_path / "a.parquet")
    for name in ("a.npz", "a.parquet"):
        assert load(Source(tmp_path / name)).labels.tolist() == [*map(str, y)]
    assert len(set(case("versions.csv").labels)) == 3


def test_a_row_of_data_is_no_footer(write):
    assert len(case("last_rows.csv").labels) == 40
    rows = "op,cost,kind\nmean,1.5,0\nmax,2,1\nmin,3,1\nmode,2.5,0\n"
    for last, count in (("sum,2.1,1", 5), ("Total,9,2", 4), ("Total,9,", 4), ("Sum,,", 4)):
        assert len(load(Source(write(f"{rows}{last}\n"))).labels) == count


def test_a_word_that_looks_like_a_gap_can_be_kept():
    assert "keep" not in warnings(case("na_region.csv", label="kind").notes)
    kept = case("na_region.csv", keep="NA")
    assert set(kept.frame.region) == {"AS", "EU", "NA"} and "keep" not in warnings(kept.notes)
    assert "NA" in case("na_region.csv", label="region", keep="NA").labels
    assert "NA" in set(later(kept, CASES / "na_region.csv")[0].region)


def test_missing_is_for_features_and_unlabelled_for_labels():
    loaded = case("missing_label.csv", missing="-1")
    assert set(loaded.labels) == {"-1", "0", "1"} and np.isnan(loaded.frame.a[0])
    assert "unlabelled=-1" in warnings(loaded.notes)
    assert set(case("missing_label.csv", missing="-1", unlabelled="-1").labels) == {"0", "1"}


def test_a_time_of_day_is_no_libsvm_pair(write):
    assert case("stamp_first.csv").frame.shape == (60, 2)
    for row in ("{kind},2024-01-0{i} 08:1{i}", "{kind},1{i}:30", "1{i}:30,{kind}"):
        text = "".join(row.format(kind="ab"[i % 2], i=i) + "\n" for i in range(1, 9))
        label = "-1" if row.endswith("{kind}") else "1"
        assert set(load(Source(write(text), label, header="no")).labels) == {"a", "b"}


def test_predict_decodes_as_training_did_unless_the_file_is_unicode(write):
    loaded = case("pl_cp1250.csv", encoding="cp1250")
    for new in (CASES / "pl_cp1250.csv", write("city,x\nŁódź,1\n".encode("cp1250"))):
        frame, _, notes = later(loaded, new)
        assert frame.city[0] == "Łódź" and not warnings(notes)
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        assert later(loaded, write("city,x\nŁódź,1\n".encode(encoding)))[0].city[0] == "Łódź"
    frame, _, notes = later(loaded, CASES / "pl_new_upper.csv")
    assert f"'city' has categories not seen in training in {len(frame)} rows" in warnings(notes)


def test_a_guessed_code_page_is_shown_and_a_bad_byte_is_found(write):
    text = "size,city,kind\n" + "1.5,Москва,a\n2,Казань,b\n" * 10
    for encoding in ("cp1251", "koi8-r"):
        loaded = load(Source(write(text.encode(encoding))))
        assert loaded.frame.city[0] == "Москва" and "'Москва'" in warnings(loaded.notes)
    path = write(text.encode() + b"3,K\xf6ln,a\n")
    assert "utf-8 finds the line" in warnings(load(Source(path)).notes)
    with pytest.raises(UserError, match="line 22: this is not utf-8"):
        load(Source(path, encoding="utf-8"))


def test_an_unseen_libsvm_index_is_reported(write):
    loaded = load(Source(write("1 1:1 3:2\n2 1:3\n")))
    notes = later(loaded, write("1 1:1 2:1 9:1\n2 9:4\n", "new"))[2]
    assert "3 values at indices not trained on: 'feature 2', 'feature 9'" in warnings(notes)


def test_predict_keeps_an_empty_row(write):
    loaded = load(Source(write("a,b,kind\n1.5,u,x\n2.5,v,y\n3.5,u,y\n")))
    frame, _, _ = later(loaded, write("a,b\n,\n1,u\n\n,\n2,v\n,\n\n", "new"))
    np.testing.assert_array_equal(frame.a, [np.nan, 1, np.nan, 2, np.nan])
    single = load(Source(write("a,kind\n1.5,x\n2.5,y\n")))
    np.testing.assert_array_equal(later(single, write("a\n1\n\n2\n\n", "new"))[0].a, [1, np.nan, 2])


def test_quotes_and_headers_of_openml_and_r(write):
    loaded = case("openml_quotes.csv")
    assert list(loaded.frame) == ["len", "job"] and len(loaded.labels) == 40
    assert loaded.frame.job[1] == "field, senior"
    late = "n,job,k\n" + "1.5,x,a\n2,y,b\n" * 600 + "3,'z, w',a\n"
    assert load(Source(write(late))).frame.job.iloc[-1] == "z, w"
    for header in (None, "yes", "1"):
        loaded = case("r_write_table.txt", header=header)
        assert Encoder.fit(loaded.frame).columns == ["len", "wid"] and len(loaded.labels) == 40


def test_runs_of_tabs_name_their_fix():
    with pytest.raises(UserError, match="delimiter=space"):
        case("tabs.txt")
    assert case("tabs.txt", delimiter="space").frame.shape == (40, 2)


def test_a_named_index_in_parquet_is_not_the_label(tmp_path):
    frame = pd.DataFrame({"row": [3, 9, 4, 20], "x": [0.5, 1, 2, 3], "kind": [*"abab"]})
    frame.set_index("row").to_parquet(tmp_path / "a.parquet")
    loaded = load(Source(tmp_path / "a.parquet"))
    assert loaded.labels.tolist() == [*"abab"] and Encoder.fit(loaded.frame).columns == ["x"]


def test_one_can_insist_on_many_classes(write):
    path = write("x,label\n" + "".join(f"{i / 7},{i % 1001}\n" for i in range(20_020)))
    with pytest.raises(UserError, match="task=classification"):
        load(Source(path))
    assert len(set(load(Source(path, task="classification")).labels)) == 1001


@pytest.mark.parametrize("row", ["{i}.5,c{j},{k}\n", "{k} 1:{i} {j}:1\n"])
def test_a_refusal_gives_the_true_size_and_a_limit_that_works(row, write, tmp_path):
    def rows(n):
        return "".join(row.format(i=i, j=2 + i % 50, k=i % 2) for i in range(n))

    config = {"data": write(rows(6_000)), "test_data": write(rows(7_000), "test")}
    config |= {"results": tmp_path, "header": "no", "independent": True}
    with pytest.raises(UserError, match="7,000 rows") as refusal:
        grid_of(max_cells=1_000, **config)
    grid = grid_of(max_cells=re.search(r"max_cells=(\d+) or more", str(refusal.value))[1], **config)
    assert Trainer(grid.settings).rows(grid.datasets[0]).x.shape[0] == 13_000


def test_a_new_way_of_reading_gives_only_users_data_new_keys(monkeypatch):
    def keys():
        grid = grid_of(data=CASES / "versions.csv", datasets="yeast")
        return [data.key for data in grid.datasets]

    before = keys()
    monkeypatch.setattr(dataset, "READING_VERSION", dataset.READING_VERSION + 1)
    assert [old == new for old, new in zip(before, keys(), strict=True)] == [True, False]


def test_a_frequent_label_na_is_not_dropped_without_asking():
    path = str(CASES / "na_class.csv")
    with pytest.raises(UserError, match=r"keep=NA.*unlabelled=NA"):
        load(Source(path))
    kept, dropped = (load(Source(path, **{key: "NA"})).labels for key in ("keep", "unlabelled"))
    assert "NA" in kept and len(kept) == 1.5 * len(dropped)
