import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from wasspac.cli import main
from wasspac.config.settings import Settings
from wasspac.errors import UserError
from wasspac.model.certificate import round_up
from wasspac.render.table import Table
from wasspac.runs.trainer import Trainer
from wasspac.studies import certify
from wasspac.studies.certify import error_tables

pytestmark = pytest.mark.slow

NAME = "=a$_{b|<i>"
SHORT = {"backend": "torch", "epochs": 2, "online_rows": 20, "width": 4, "priors": 2}


def settings_for(**config):
    return Settings.from_config(config)


def write_rows(path, rows, seed):
    rng = np.random.default_rng(seed)
    y = rng.integers(2, size=rows)
    frame = pd.DataFrame(rng.normal(size=(rows, 2)) + 3 * y[:, None], columns=["a", "b"])
    frame.assign(colour=rng.choice(["red", "blue"], rows), label=y).to_csv(path, index=False)
    return str(path)


def run(settings):
    done = [(task, task.result(Trainer(settings))) for task in certify.tasks(settings)]
    shown = certify.publish(done, settings.output)
    return pd.read_csv(settings.output / "certificates.csv"), shown


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    folder = tmp_path_factory.mktemp("certify")
    data = write_rows(folder / f"{NAME}.csv", 800, 0)
    config = {"seeds": 2, "epsilons": "1/m", "certify_features": "plain,whitened", **SHORT}
    settings = settings_for(data=data, results=folder / "out", **config)
    return settings, *run(settings)


def test_the_file_has_certificates_for_each_seed_and_diagnostics_for_the_first(done):
    _, frame, _ = done
    assert list(frame)[:8] == [
        "model",
        "dataset",
        "seed",
        "kind",
        "bound",
        "test_error",
        "delta",
        "valid",
    ]
    valid, others = frame[frame.valid], frame[~frame.valid]
    assert list(valid.kind) == ["paper", "transfer", "holdout"] * 2
    assert list(valid.seed) == [0, 0, 0, 1, 1, 1] and set(valid.m) == {510}
    assert (valid.test_error < valid.bound).all() and (valid.bound < 1).all()
    counts = others.groupby(["model", "method"]).size().to_dict()
    assert counts == {(m, k): n for m in ("linear", "nn") for k, n in [("batch", 3), ("online", 1)]}
    assert others.reason.str.contains("scale").all() and set(others.seed) == {0}
    terms = frame.empirical + frame.transport + frame.confidence
    assert frame.bound.to_numpy() == pytest.approx(terms, rel=1e-5, abs=3e-6)


def test_tables_round_up_show_the_split_and_keep_names_as_text(done):
    settings, frame, shown = done
    transfer = frame[frame.valid & (frame.kind == "transfer")]
    assert shown[0].rows[0][5] == round_up(transfer.bound.median())
    markdown = (settings.output / "tables/certificates.md").read_text()
    assert "0.05 / (2 feature maps × 3 K × 4 λ × 32 thresholds ×" in markdown
    assert "One-hot encoded 1 column" in markdown and "<i>" not in markdown
    assert r"\$\_\{b" in (settings.output / "tables/certificates.tex").read_text()
    assert set(frame.dataset) == {f"'{NAME}"}
    assert (settings.output / "figures/certificates.png").stat().st_size > 5000


def test_gathered_certificates_are_whole_and_stand_apart(done, tmp_path):
    settings, frame, _ = done
    config = {"methods": "erm", "certify_features": "plain", "certify_posterior": "mean"}
    other = settings_for(data=write_rows(tmp_path / "b.csv", 300, 0), results=tmp_path, **config)
    both = pd.concat([frame, run(other)[0]], ignore_index=True)
    folders = [str(settings.output), str(other.output / "certificates.csv"), str(settings.output)]
    main(["merge", *folders, "--out", str(tmp_path / "both")])
    assert "Hold-out" in (tmp_path / "both/report.html").read_text()
    gathered = pd.read_csv(tmp_path / "both/certificates.csv")
    pd.testing.assert_frame_equal(gathered, both, check_dtype=False)
    markdown = (tmp_path / "both/tables/certificates.md").read_text()
    assert "features=plain)" in markdown and "features=plain,whitened)" in markdown
    assert "+ whitened" in markdown


def test_test_rows_are_used_for_nothing(tmp_path):
    train = write_rows(tmp_path / "train.csv", 200, 0)
    frames = []
    for seed in (1, 2):
        test = write_rows(tmp_path / "test.csv", 150 + seed, seed)
        config = {"methods": "erm", "certify_features": "plain", "certify_posterior": "mean"}
        frames.append(run(settings_for(data=train, test_data=test, results=tmp_path, **config))[0])
    (first, second), measured = frames, ["test_error", "stored"]
    assert (first.test_error != second.test_error).all() and set(first.m) == {150}
    assert first.drop(columns=measured).equals(second.drop(columns=measured))


def test_a_diverged_run_is_listed_without_a_bound(done, tmp_path):
    settings = done[0]
    task, trainer = next(t for t in certify.tasks(settings) if t.cell), Trainer(settings)
    stored = trainer.store.run(task.cell.run().key)
    stored.save(stored.record() | {"status": "diverged"}, stored.arrays())
    (table,) = error_tables.write(task.perform(task, trainer)["certificates"], [], [], tmp_path)
    assert isinstance(table, Table) and "diverged" in table.note
    assert pd.read_csv(tmp_path / "certificates.csv").bound.isna().all()


@pytest.mark.parametrize(
    "change",
    [
        {"delta": 0.01},
        {"test_share": 0.3},
        {"certify_features": "plain"},
        {"certify_posterior": "mean"},
        {"datasets": "yeast"},
    ],
)
def test_a_changed_setting_is_a_new_task(change):
    assert certify.tasks(settings_for(**change))[0].key != certify.tasks(settings_for())[0].key


def test_a_misspelt_option_fails_before_any_job():
    with pytest.raises(UserError, match=r"certify_features.*did you mean 'nonlinear'"):
        certify.tasks(settings_for(certify_features="non-linear"))


def test_planning_imports_nothing_heavy():
    code = "import sys, wasspac.studies.certify; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "ot", "matplotlib", "sklearn"} & set(loaded)
