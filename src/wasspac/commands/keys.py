"""`wasspac keys`: every configuration key, as the Markdown that the docs hold."""

from tabulate import tabulate

from wasspac.data.prepare import Preparation
from wasspac.learn.recipe import Recipe
from wasspac.options import options
from wasspac.settings import SOURCE_KEYS, Settings

GROUPS = {"What runs, and where": Settings, "Training": Recipe, "Data": Preparation}


def _show(value: object) -> str:
    if isinstance(value, tuple):
        return ",".join(map(_show, value)) if len(value) < 10 else "all"
    return f"{value:g}" if isinstance(value, float) else str(value).lower()


def reference() -> str:
    parts = []
    for title, holder in GROUPS.items():
        rows = [[f"`{f.name}`", _show(f.default), f.metadata["meaning"]] for f in options(holder)]
        table = tabulate(rows, ["Key", "Default", "Meaning"], "github", disable_numparse=True)
        parts.append(f"### {title}\n\n{table}\n")
    names = ", ".join(f"`{key}`" for key in SOURCE_KEYS)
    return "\n".join([*parts, f"### Your own files\n\n{names}\n"])


def main() -> None:
    print(reference())
