"""Turn a stored run into a model that takes raw rows."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from wasspac.config.presets import RELEASED
from wasspac.data.dataset import Prepared
from wasspac.data.own import Encoder, spelling
from wasspac.data.scaling import as_dense
from wasspac.errors import UserError
from wasspac.files import sha256
from wasspac.learn.models import Model
from wasspac.learn.plugins import plugins_in
from wasspac.learn.trees import Trees
from wasspac.model.calibration import CALIBRATION_ROWS, best_sharpness
from wasspac.model.encoding import Encoding
from wasspac.model.steps import in_label_units, into_ball, network, through, trees
from wasspac.model.trained import TrainedModel
from wasspac.runs.store import Store


def model_of(store: Store, key: str, plugin: str | None = None) -> TrainedModel | None:
    """Return the model of a run on a user's file, or None if the method stores no weights.

    `plugin` says where the run's plugin is now, if it has a model of its own and has moved.
    """
    record, arrays = store.run(key).record(), store.run(key).arrays()
    if not arrays:
        return None
    about = store.data(record["data"]).record()
    steps = [partial(into_ball, about["radius"], about.get("projected", True))]
    if "roots" in arrays:
        steps += [partial(as_dense), partial(trees, *(arrays[name] for name in Trees._fields))]
    elif "module" in record:
        steps.append(partial(_module_of(record, store, plugin).outputs, arrays["w"]))
    else:
        slope = record["switches"].get("slope", RELEASED["slope"])
        steps.append(partial(network, record["sizes"], slope, arrays["w"]))
    if "w" in arrays and not about["classes"]:
        steps.append(partial(in_label_units, *record["units"]))
    encoder = Encoder.from_json(about["encoder"])
    classes = np.array([spelling(name) for name in about["classes"]])
    encoding = Encoding(encoder, encoder.width, classes, about["schema"])
    return TrainedModel(encoding, tuple(steps), about={"fingerprint": record["switches"]["data"]})


def _module_of(record: dict[str, Any], store: Store, given: str | None) -> Model:
    """Build a plugin's model again.

    A results folder may come from anyone. So code in it is run only if the user names it, and code
    elsewhere only if it is the very file that trained the model.
    """
    from wasspac.learn.backends.autograd import Module

    about, switches = record["module"], record["switches"]
    path = Path(given or about["plugin"])
    is_known = path.is_file() and sha256(path) == about["checksum"]
    if is_known and (given or not path.resolve().is_relative_to(store.root.parent.resolve())):
        plugin = plugins_in(str(path))[about["method"]]
        if plugin.fingerprint == switches["plugin"]:
            method = plugin.load().with_options(tuple(switches.get("keys", {}).items()))
            return Module(method.model, record["sizes"][0], record["sizes"][-1], about["seed"])
    raise UserError(
        f"{about['method']}'s model needs its plugin as it was in training, which {path} may not "
        "be: name that file with plugin=FILE, or run the workflow again"
    )


def calibrated(model: TrainedModel, store: Store, key: str, m: int, test_rows: int) -> TrainedModel:
    """Calibrate the model on the run's validation rows, or else on its m training rows."""
    if model.is_regression:
        return model
    x, y = Prepared.of(store.data(store.run(key).record()["data"]).arrays())
    rows = np.arange(m, len(y) - test_rows) if m + test_rows < len(y) else np.arange(m)
    rows = rows[-CALIBRATION_ROWS:]
    scores = through(model.steps[1:], x[rows])  # the rows are in the ball already
    return replace(model, sharpness=best_sharpness(scores, y[rows]))
