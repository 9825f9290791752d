"""Open the certified models of version 1, which release 0.2 stored as a record and its arrays."""

from typing import Any

import numpy as np

from wasspac.data.own.cells import spelling
from wasspac.files import Arrays


def from_version_1(old: dict[str, Any], arrays: Arrays) -> tuple[dict[str, Any], Arrays]:
    """The record and the arrays that version 2 has for the same model.

    Version 1 kept its certificate as a sentence only, and did not look for dependent rows.
    """
    constants: list[Any] = [arrays[f"step_{place}"] for place in range(len(arrays) - 1)]
    if "features" in old:  # a classifier, whose steps were named after private functions
        features = [[name.removeprefix("_"), count] for name, count in old["features"][1]]
        steps = [["dense", 0], *features, ["to_sphere", 0], ["linear", 1]]
    else:
        steps, constants = [["into_ball", 2], ["linear", 1]], [old["radius"], True]
    constants.append(arrays["weights"])
    remark = (
        f"Release 0.2 certified this model: {old['certificate']} That holds only if the rows are "
        "independent, or were grouped by `groups`. Run `certify` again to have that checked."
    )
    record = {
        "version": 2,
        "encoder": old["encoder"],
        "width": 0,  # only the encoder of a user's file knows it
        "classes": [spelling(name) if old["schema"] else name for name in old["classes"]],
        "schema": old["schema"],
        "steps": steps,
        "certificate": None,
        "sharpness": 1.0,
        "about": {"name": "a certified model of release 0.2", "remark": remark},
    }
    return record, {f"step_{place}": np.asarray(value) for place, value in enumerate(constants)}
