"""Presets choose cells; protocols choose how they are trained. Both only set keys."""

from typing import Any

from wasspac.config.hyperparameters import Hyperparameters
from wasspac.config.keys import values_of
from wasspac.config.preparation import Preparation

RELEASED = values_of(Hyperparameters()) | values_of(Preparation())
"""The default of each training or data key, which is the paper's value.

The names of stored work leave these values out, so a default must never change. A new key's default
is the value that behaves as the code did without it. Presets and protocols give other values.
"""
_TABLE_1 = {"alphas": (0.2,), "methods": ("batch", "erm", "online", "ogd")}
PRESETS: dict[str, dict[str, Any]] = {
    "demo": {
        "datasets": ("tictactoe",),
        "models": ("linear",),
        "width": 64,
        "nn_steps": 8000,
    },
    "linear": {"models": ("linear",)},
    "table1": _TABLE_1,
    "paper": {},
    "own": {
        "protocol": "practical",
        "methods": ("batch", "erm", "online", "ogd", "logistic", "boosting"),
        "alphas": (0.2, 0.4),
        "test_share": 0.3,
        "standardise": True,
    },
    "stream": {
        "protocol": "practical",
        "models": ("linear",),
        "methods": ("online", "ogd10", "sgd"),
        "warm_up": 0.05,
    },
}
_CORRECTED = {
    "nursery_label": "class",
    "yeast_names": False,
    "shuffle": True,
    "drop_first": False,
    "shuffle_batches": True,
    "scale_on": "train",
    "full_blocks": True,
    "validation": 0.2,
}
_PRACTICAL = {"output_scale": False, "eta": 100.0, "cocob_alpha": 1e3, "steps": 5000, "width": 64}
PROTOCOLS: dict[str, dict[str, Any]] = {
    "published": {},
    "text": {
        "cocob_alpha": 1e4,
        "output_scale": False,
        "init_clip": 0.04,
        "biased_layers": "hidden",
        "train_half": "first",
        "online_distance": False,
        "ties": "error",
    },
    "corrected": _CORRECTED,
    "practical": _CORRECTED | _PRACTICAL,
}
CONTROLLED = ("corrected", "practical")
"""The protocols that add a control to each algorithm, and print the error before an update."""
