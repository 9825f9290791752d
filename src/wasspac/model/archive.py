"""A model's file: one `.npz` archive of arrays and a JSON record, with no pickle."""

import itertools
import json
import os
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from wasspac import __version__
from wasspac.data.own._encoder import Encoder
from wasspac.errors import UserError
from wasspac.files import Arrays, DamagedError, read_arrays, read_json
from wasspac.migrations import from_version_1
from wasspac.model.certificate import Certificate
from wasspac.model.encoding import Encoding
from wasspac.model.steps import STORED
from wasspac.model.trained import TrainedModel

MODEL_VERSION = 2
"""The version of the file format. Earlier versions must stay readable: see `wasspac.migrations`."""


def load_model(path: str | os.PathLike[str]) -> TrainedModel:
    """Open a model's file, such as `results/own/model.npz`. It needs no other file.

    The model has `predict`, `predict_proba` and `certificate`, and takes a data frame with the
    training file's columns, in any order.
    """
    path = Path(path)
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


def as_arrays(model: TrainedModel) -> Arrays:
    """Return the arrays that the model's file holds."""
    encoding, names = model.encoding, {function: name for name, function in STORED.items()}
    steps: Any = model.steps
    record = {
        "version": MODEL_VERSION,
        "wasspac": __version__,
        "encoder": encoding.encoder.to_json() if isinstance(encoding.encoder, Encoder) else None,
        "width": encoding.width,
        "classes": encoding.classes.tolist(),
        "schema": encoding.schema,
        "steps": [[names[step.func], len(step.args)] for step in steps],
        "certificate": model.certificate and model.certificate.to_json(),
        "sharpness": model.sharpness,
        "about": model.about,
    }
    constants = (np.asarray(constant) for step in steps for constant in step.args)
    arrays = {f"step_{place}": constant for place, constant in enumerate(constants)}
    return arrays | {"record": np.frombuffer(json.dumps(record).encode(), np.uint8)}


def _restored(record: dict[str, Any], arrays: Arrays) -> TrainedModel:
    constants = (arrays[f"step_{place}"] for place in itertools.count())
    steps = tuple(
        partial(STORED[name], *[next(constants) for _ in range(count)])
        for name, count in record["steps"]
    )
    encoder = record["encoder"] and Encoder.from_json(record["encoder"])
    width = encoder.width if encoder else record["width"]
    encoding = Encoding(encoder, width, np.array(record["classes"]), record["schema"])
    certificate = record["certificate"] and Certificate.from_json(record["certificate"])
    return TrainedModel(encoding, steps, certificate, record["sharpness"], record["about"])
