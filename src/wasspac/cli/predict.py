"""`wasspac predict`: apply a trained model, with its preprocessing, to a new file."""

import csv
import shutil
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from wasspac.cli.choose_model import CERTIFIED, CHOOSING, choose_model
from wasspac.config.source import SOURCE_KEYS
from wasspac.data.own._labels import is_labelled
from wasspac.data.own._raw_table import unique_names
from wasspac.errors import UserError, unknown
from wasspac.files import atomic
from wasspac.model.archive import load_model
from wasspac.model.certificate import IMPLAUSIBLE
from wasspac.model.trained import TrainedModel
from wasspac.render.escape import csv_guard
from wasspac.render.table import csv_text
from wasspac.report import points
from wasspac.report.reading import read_runs
from wasspac.wording import warning

TRAINING_ONLY = ("data", "test_data", "categorical", "ignore", "task", "sparse", "groups")
READING = tuple(key for key in SOURCE_KEYS if key not in (*TRAINING_ONLY, "independent"))
PROBABILITY = "probability_"


def main(
    file: Path,
    settings: list[str],
    folder: Path,
    out: Path | None,
    model: Path | None,
    probabilities: bool,
    copy: list[str],
) -> None:
    given = {key: value for key, _, value in (word.partition("=") for word in settings)}
    choosing: tuple[str, ...]
    if model:
        choosing = ()
    elif "certificate" in given:
        choosing = CERTIFIED
    else:
        choosing = ("certificate", "plugin", *CHOOSING, *points.KEYS)
        if given.keys() - {*choosing, *READING} and (folder / "runs.csv").is_file():
            choosing += tuple(points.method_keys(read_runs(folder)))
    for key in given:
        if key not in choosing + READING:
            kind = "key beside --model" if model else "key"
            raise unknown(kind, key, choosing + READING)
    wanted = {key: value for key, value in given.items() if key in choosing}
    if out and out.exists() and any(p and p.exists() and out.samefile(p) for p in (file, model)):
        raise UserError(f"--out would overwrite {out}, which is an input: choose another name")
    chosen = load_model(model) if model else choose_model(folder, wanted, probabilities)
    if not chosen.encoding.schema:
        raise UserError(f"{model} was trained on built-in data: `predict` needs data of your own")

    reading = {key: value for key, value in given.items() if key in READING}
    rows = chosen.encoding.read(file, copy, **reading)
    scores, projected = chosen.scores_and_note(rows, file.name, first_row=1)
    classes = chosen.encoding.classes
    predicted = scores[:, 0] if chosen.is_regression else classes[scores.argmax(axis=1)]
    columns = [("row", np.arange(1, len(predicted) + 1)), ("prediction", predicted), *rows.copied]
    if probabilities:
        shares = chosen.probabilities(scores).round(6).T
        columns += zip([PROBABILITY + name for name in classes], shares, strict=True)
    names = [csv_guard(name) for name in unique_names([name for name, _ in columns])]
    result = pd.DataFrame({name: values for name, (_, values) in zip(names, columns, strict=True)})
    if out:
        _check_replaceable(out, names)
        _write(out, csv_text(result))
    else:
        sys.stdout.write(csv_text(result))
    notes = [*rows.notes, warning(projected)] if projected else rows.notes
    print(*notes, *_remarks(chosen, predicted, rows.labels), sep="\n", file=sys.stderr)


def _write(out: Path, text: str) -> None:
    """Write through any link. A file is replaced completely or not at all, and keeps its mode."""
    if _is_pipe_or_device(out):
        out.write_text(text, encoding="utf-8")
        return
    with atomic(out.resolve()) as part:
        part.touch()
        if out.exists():
            shutil.copymode(out, part)
        part.write_text(text, encoding="utf-8")


def _is_pipe_or_device(path: Path) -> bool:
    return path.exists() and not (path.is_file() or path.is_dir())


def _check_replaceable(out: Path, names: Sequence[str]) -> None:
    """Refuse to replace a file, unless it is empty or holds predictions with no added column."""
    if not out.exists() or _is_pipe_or_device(out):
        return
    if out.is_file():
        with out.open(encoding="utf-8", errors="replace", newline="") as file:
            header = next(csv.reader([file.readline(100_000).rstrip("\r\n")]), [])
        is_ours = all(name in names or name.startswith(PROBABILITY) for name in header)
        if not out.stat().st_size or (header[:2] == ["row", "prediction"] and is_ours):
            return
    raise UserError(
        f"--out would overwrite {out}, which does not hold earlier predictions in these columns: "
        "choose another name, or remove it"
    )


def _remarks(
    model: TrainedModel, predicted: np.ndarray, labels: np.ndarray | None
) -> Iterator[str]:
    summary, contradicted = f"{len(predicted):,} rows, by {model.about['name']}.", False
    if labels is not None:
        wrong = abs(predicted - labels) if model.is_regression else predicted != labels
        wrong, digits = wrong[is_labelled(labels)], ".5g" if model.is_regression else ".4f"
        summary += f" Error on the labelled rows: {wrong.mean():{digits}}"
        if model.certificate:
            contradicted = model.certificate.is_contradicted_by(int(wrong.sum()), len(wrong))
    if contradicted:
        yield (
            "The model's certificate does not describe these rows: their errors contradict it at "
            f"the {IMPLAUSIBLE:.1%} level. They may come from another source, or the training rows "
            "may depend on each other: name their subject in groups. The certificate says: "
            f"{model.certificate}"
        )
    elif model.certificate:
        yield f"It is certified: {model.certificate}"
    else:
        yield model.about["remark"]
    yield summary
