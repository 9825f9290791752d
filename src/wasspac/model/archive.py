"""A model's file: one `.npz` archive of arrays and a JSON record, with no pickle."""

import itertools
import json
from collections.abc import Iterator
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from wasspac import __version__
from wasspac.data.own import Encoder, Familiar
from wasspac.errors import UserError
from wasspac.files import Arrays, DamagedError, read_arrays, read_json, write_arrays
from wasspac.migrations import from_version_1
from wasspac.model.certificate import Certificate
from wasspac.model.encoding import Encoding
from wasspac.model.steps import STORED, Step

MODEL_VERSION = 3
"""The version of the file format. Earlier versions must stay readable: see `wasspac.migrations`."""


def read(path: Path) -> dict[str, Any]:
    """Return the fields of the `TrainedModel` that a file holds."""
    if not path.is_file():
        raise UserError(f"{path} is not a file: name a model, such as results/own/model.npz")
    try:
        arrays = read_arrays(path)
    except DamagedError:
        raise UserError(
            f"{path} is damaged, or is not a wasspac model: copy it again, or rerun the workflow"
        ) from None
    try:
        if "record" in arrays:
            record = json.loads(arrays.pop("record").tobytes())
        else:
            record, arrays = from_version_1(read_json(path.with_suffix(".json")), arrays)
        if record["version"] <= MODEL_VERSION:
            return _restored(record, arrays)
        problem = f"is from wasspac {record['wasspac']}: upgrade to read it"
    except (LookupError, TypeError, ValueError, AttributeError, FileNotFoundError):
        problem = "is not a complete wasspac model: name one, such as results/own/model.npz"
    raise UserError(f"{path} {problem}")


def write(model: Any, path: Path) -> None:
    """Write a `TrainedModel`. A file that is not a model is never replaced."""
    arrays = as_arrays(model)
    if path.exists():
        try:
            read(path)
        except UserError:
            raise UserError(
                f"{path} is not a wasspac model, and would be replaced: move it"
            ) from None
    write_arrays(path, arrays)


def as_arrays(model: Any) -> Arrays:
    """Return the arrays that the file of a `TrainedModel` holds."""
    encoding, constants = model.encoding, list[np.ndarray]()
    if model.model is not None or not isinstance(encoding.encoder, Encoder | None):
        raise _not_ours()
    record = {
        "version": MODEL_VERSION,
        "wasspac": __version__,
        "encoder": encoding.encoder and encoding.encoder.to_json(),
        "width": encoding.width,
        "classes": encoding.classes.tolist(),
        "schema": encoding.schema,
        "subject": encoding.subject,
        "familiar": encoding.familiar and asdict(encoding.familiar),
        "steps": _named(model.steps, constants),
        "certificate": model.certificate and model.certificate.to_json(),
        "sharpness": model.sharpness,
        "half_width": model.half_width,
        "about": model.about,
    }
    arrays = {f"step_{place}": constant for place, constant in enumerate(constants)}
    return arrays | {"record": np.frombuffer(json.dumps(record).encode(), np.uint8)}


def _not_ours() -> UserError:
    return UserError(
        "a model's file holds no code, and this model has an estimator, a module or an encoder of "
        "yours: store it with pickle"
    )


def _named(steps: Any, constants: list[np.ndarray]) -> list[Any]:
    """Return each step's name and number of constants, and append those to `constants`.

    A step whose keyword `members` holds lists of steps has those too, named in the same way.
    """
    names, found = {function: name for name, function in STORED.items()}, []
    for step in steps:
        if getattr(step, "func", None) not in names:
            raise _not_ours()
        constants += map(np.asarray, step.args)
        members = [_named(member, constants) for member in step.keywords.get("members", ())]
        found.append([names[step.func], len(step.args), *members])
    return found


def _steps(named: list[Any], constants: Iterator[np.ndarray]) -> tuple[Step, ...]:
    steps = []
    for name, count, *members in named:
        step = partial(STORED[name], *[next(constants) for _ in range(count)])
        steps.append(
            partial(step, members=[_steps(m, constants) for m in members]) if members else step
        )
    return tuple(steps)


def _restored(record: dict[str, Any], arrays: Arrays) -> dict[str, Any]:
    encoder = record["encoder"] and Encoder.from_json(record["encoder"])
    familiar = Familiar(**record["familiar"]) if record.get("familiar") else None
    width, classes = encoder.width if encoder else record["width"], np.array(record["classes"])
    return {
        "encoding": Encoding(
            encoder, width, classes, record["schema"], record.get("subject"), familiar
        ),
        "steps": _steps(record["steps"], (arrays[f"step_{n}"] for n in itertools.count())),
        "certificate": record["certificate"] and Certificate.from_json(record["certificate"]),
        "sharpness": record["sharpness"],
        "half_width": record.get("half_width"),
        "about": record["about"],
    }
