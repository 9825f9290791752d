"""The points of a sweep in a table of runs. Each swept key is a column, read from `settings`."""

import json
from collections.abc import Collection
from functools import cache
from typing import Any

import pandas as pd

from wasspac.config.hyperparameters import Hyperparameters
from wasspac.config.keys import keys_of
from wasspac.config.preparation import Preparation
from wasspac.config.presets import RELEASED
from wasspac.config.settings import show
from wasspac.config.validation import build

METHOD = ["dataset", "model", "method"]


def column_of(key: str) -> str:
    """Return a key's column. The key `validation` is renamed, since that column holds a risk."""
    return "validation_share" if key == "validation" else key


KEYS = {column_of(key): key for key in RELEASED}
"""The training and data keys, by the names of their columns."""
DATA_COLUMNS = [column_of(field.name) for field in keys_of(Preparation)]


@cache
def settings_of(text: str) -> dict[str, Any]:
    return json.loads(text) if text else {}


def method_keys(runs: pd.DataFrame) -> list[str]:
    """Return the names of the keys that the runs' methods declare for themselves."""
    texts = runs.settings.dropna().unique() if "settings" in runs else ()
    return sorted({key for text in texts for key in settings_of(text).get("keys", ())})


def swept(runs: pd.DataFrame) -> list[str]:
    return [column for column in (*KEYS, *method_keys(runs)) if column in runs]


def spelling(column: str, text: str) -> str:
    """Return a value that a user wrote, spelled as it is in its column."""
    if column not in KEYS:
        return show(rank(text)[0]) if not rank(text)[1] else text.lower()
    holder: Any = Preparation if column in DATA_COLUMNS else Hyperparameters
    return show(getattr(build(holder, {KEYS[column]: text}), KEYS[column]))


def _values(runs: pd.DataFrame, column: str) -> pd.Series:
    """Return each run's value of the column's key.

    The value is empty for a method that always has the key's released value, or lacks the key.
    """
    texts = runs.reindex(columns=["settings"], fill_value="").settings.fillna("")
    if column not in KEYS:
        return texts.map(lambda text: show(settings_of(text).get("keys", {}).get(column, "")))
    key = KEYS[column]
    changed = texts.map(lambda text: key in settings_of(text))
    values = texts.map(lambda text: show(settings_of(text).get(key, RELEASED[key])))
    return values.where(changed.groupby([runs[name] for name in METHOD]).transform("any"), "")


def varying(runs: pd.DataFrame) -> list[str]:
    """Return the columns of the keys in which two runs of one dataset, model and method differ."""
    texts = runs.reindex(columns=[*METHOD, "settings"]).astype(object).fillna("").drop_duplicates()
    several = texts[texts.duplicated(METHOD, keep=False)]
    found = {key for text in several.settings for key in settings_of(text)}
    columns = [column for column, key in KEYS.items() if key in found] + method_keys(several)
    return [c for c in columns if _differs(several.assign(value=_values(several, c)), "value")]


def with_columns(runs: pd.DataFrame, columns: Collection[str]) -> pd.DataFrame:
    names = [column for column in (*KEYS, *method_keys(runs)) if column in columns]
    return runs.assign(**{column: _values(runs, column) for column in names})


def _differs(runs: pd.DataFrame, column: str) -> bool:
    return bool((runs.groupby(METHOD)[column].nunique() > 1).any())


def varied(runs: pd.DataFrame) -> list[str]:
    """Return the keys in which a method's points differ, among the swept keys, ε, and α or K."""
    levels = ["epsilon", "alpha" if runs.alpha.notna().any() else "K"]
    return [KEYS.get(name, name) for name in [*swept(runs), *levels] if _differs(runs, name)]


def rank(value: object) -> tuple[float, str]:
    """Return a sort key that puts numbers first, by size, and then words, alphabetically."""
    try:
        return float(str(value)), ""
    except ValueError:
        return float("inf"), str(value)


def at_one_point(runs: pd.DataFrame, columns: Collection[str] | None = None) -> pd.DataFrame:
    """Keep the runs at one value of each swept key: the paper's value, or else the least.

    The paper's layout has room for only one value of a key.
    """
    for column in (name for name in swept(runs) if columns is None or name in columns):
        paper = show(RELEASED[KEYS[column]]) if column in KEYS else None
        order = sorted(set(runs[column]), key=lambda value: (value != paper, rank(value)))
        places = runs[column].map(order.index)
        runs = runs[places == places.groupby([runs[name] for name in METHOD]).transform("min")]
    return runs
