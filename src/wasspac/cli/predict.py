"""`wasspac predict`: apply a trained model, with its preprocessing, to a new file."""

import csv
import shutil
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from wasspac.cli.find_model import CHOOSING, find_model
from wasspac.config.source import SOURCE_KEYS
from wasspac.data.own import is_labelled, unique_names
from wasspac.errors import UserError, unknown
from wasspac.files import atomic
from wasspac.model.trained import TrainedModel, load_model
from wasspac.render.escape import csv_guard
from wasspac.render.table import csv_text
from wasspac.report import points
from wasspac.report.reading import read_runs
from wasspac.wording import warning

TRAINING_ONLY = ("data", "test_data", "categorical", "ignore", "task", "sparse", "groups")
READING = tuple(key for key in SOURCE_KEYS if key not in (*TRAINING_ONLY, "independent", "time"))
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
    choosing = () if model else ("plugin", *CHOOSING, *points.KEYS)
    if not model and given.keys() - {*choosing, *READING} and (folder / "runs.csv").is_file():
        choosing += tuple(points.method_keys(read_runs(folder)))
    for key in given:
        if key not in choosing + READING:
            kind = "key beside --model" if model else "key"
            raise unknown(kind, key, choosing + READING)
    wanted = {key: value for key, value in given.items() if key in choosing}
    if out and out.exists() and any(p and p.exists() and out.samefile(p) for p in (file, model)):
        raise UserError(f"--out would overwrite {out}, which is an input: choose another name")
    chosen = load_model(model) if model else find_model(folder, wanted)
    if not chosen.encoding.encoder:
        raise UserError(f"{model} was trained on an array, not on named columns: use load_model")

    reading = {key: value for key, value in given.items() if key in READING}
    rows = chosen.encoding.read(file, copy, **reading)
    scores, notes, unfamiliar = chosen.apply(rows, file.name, first_row=1)
    classes = chosen.encoding.classes
    predicted = scores[:, 0] if chosen.is_regression else classes[scores.argmax(axis=1)]
    columns = [("row", np.arange(1, len(predicted) + 1)), ("prediction", predicted)]
    if (width := chosen.half_width) is not None:
        columns += [("low", predicted - width), ("high", predicted + width)]
    columns += rows.copied
    if probabilities:
        shares = chosen.probabilities(scores).round(6).T
        columns += zip([f"{PROBABILITY}{name}" for name in classes], shares, strict=True)
    names = [csv_guard(name) for name in unique_names([name for name, _ in columns])]
    result = pd.DataFrame({name: values for name, (_, values) in zip(names, columns, strict=True)})
    if out:
        _check_replaceable(out, names)
        _write(out, csv_text(result))
    else:
        sys.stdout.write(csv_text(result))
    print(*notes, *_remarks(chosen, predicted, rows.labels, unfamiliar), sep="\n", file=sys.stderr)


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
    model: TrainedModel, predicted: np.ndarray, labels: np.ndarray | None, unfamiliar: str
) -> Iterator[str]:
    summary, certificate = f"{len(predicted):,} rows, by {model.about['name']}.", model.certificate
    losses = np.zeros(0)
    if labels is not None:
        losses = abs(predicted - labels) if model.is_regression else predicted != labels
        losses, digits = losses[is_labelled(labels)], ".5g" if model.is_regression else ".4f"
        summary += f" Error on the labelled rows: {losses.mean():{digits}}"
    if unfamiliar:
        yield warning(unfamiliar)
    elif certificate and certificate.is_contradicted_by(losses):
        yield warning(
            "The model's certificate does not describe these rows: their errors contradict it. "
            "They may come from another source, or the training rows may depend on each other: "
            "name their subject in groups."
        )
    else:
        yield certificate.in_words() if certificate else model.about["remark"]
    yield summary
