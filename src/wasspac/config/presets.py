"""Presets choose cells; protocols choose how they are trained. Both only set keys."""

from typing import Any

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
