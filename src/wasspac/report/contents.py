"""Which cells each table prints, and which figures there are. Known before anything is trained."""

from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple

from wasspac.config.hyperparameters import PAPER_ALPHAS, PAPER_EPSILONS
from wasspac.config.presets import RELEASED
from wasspac.config.settings import PAPER_METHODS
from wasspac.runs.cells import Cell

MODEL_NAMES = {"linear": "linear model", "nn": "neural network"}


class Numbered(NamedTuple):
    """One of the numbered tables. An entry in `TABLES` is all that a new one needs.

    Its layout is one of these:

        overview   every method that has no table of its own, in a batch and an online panel for
                   each model
        by_level   Algorithm 1 on one `model`, in a panel for each K, and then ERM
        by_model   one `method`, in a panel for each model
    """

    layout: Literal["overview", "by_level", "by_model"]
    subject: str = ""
    model: str = ""
    method: str = ""


TABLES = {
    1: Numbered("overview"),
    2: Numbered("by_level", "Algorithm 1 by number of priors: neural network", model="nn"),
    3: Numbered("by_level", "Algorithm 1 by number of priors: linear model", model="linear"),
    4: Numbered("by_model", "weight decay", method="l2"),
}
SHOWN_APART = {table.method for table in TABLES.values() if table.layout == "by_model"}

Level = tuple[str, float]
"""("alpha", α), or ("K", K) where K was given directly."""
FIRST: Level = ("alpha", 0.2)
PANELS: list[Level] = [("alpha", a) for a in PAPER_ALPHAS if a != FIRST[1]]


def levels(found: Collection[Level], off_paper: bool) -> tuple[Level, list[Level]]:
    """Return Table 1's level, and the levels of Tables 2 and 3. Table 1 prefers α = 0.2."""
    others = sorted(set(found) - {FIRST, *PANELS})
    spare = others
    if not others and off_paper:
        spare = sorted(found, key=lambda level: (level[1] == 0, level))
    first = spare[0] if spare and FIRST not in found else FIRST
    return first, PANELS + [level for level in others if level != first]


def _level(cell: Cell) -> Level:
    return ("K", cell.K or 0) if cell.alpha is None else ("alpha", cell.alpha)


def cells_of_table(number: int, cells: Sequence[Cell]) -> list[Cell]:
    table, with_priors = TABLES[number], [cell for cell in cells if cell.K]
    off_paper = any(cell.run().switches for cell in with_priors)
    first, panels = levels({_level(cell) for cell in with_priors}, off_paper)

    def is_printed(cell: Cell) -> bool:
        if table.layout == "by_model" or cell.method in SHOWN_APART:
            return cell.method == table.method
        if table.layout == "overview":
            competes = cell.method == "batch" and cell.variant.preparation.validation > 0
            return not cell.K or _level(cell) == first or competes
        in_a_panel = cell.method == "erm" or (cell.method == "batch" and _level(cell) in panels)
        return in_a_panel and cell.model == table.model

    return list(filter(is_printed, cells))


def _is_the_papers(cell: Cell) -> bool:
    level = cell.alpha in PAPER_ALPHAS or not cell.K
    epsilon = cell.epsilon in (None, *PAPER_EPSILONS)
    return cell.method in PAPER_METHODS and level and epsilon and not cell.run().switches


def compared_keys(cells: Sequence[Cell]) -> list[str]:
    """Return the keys in which two cells of one dataset, model and method differ."""
    found: dict[tuple[str, ...], set[object]] = {}
    for cell in cells:
        values = RELEASED | cell.run().switches | dict(cell.variant.options)
        values |= {"epsilon": cell.epsilon, "keys": None} | dict([_level(cell)])
        for key, value in values.items():
            found.setdefault((key, cell.dataset, cell.model, cell.method), set()).add(value)
    return list(dict.fromkeys(key for (key, *_), values in found.items() if len(values) > 1))


def figures_of(cells: Sequence[Cell], against_alpha: bool) -> list[str]:
    names = ["paper_against_ours"] if any(map(_is_the_papers, cells)) else []
    for model in MODEL_NAMES:
        ours = [cell for cell in cells if cell.model == model]
        if against_alpha and len({cell.alpha for cell in ours if cell.method == "batch"}) > 1:
            names.append(f"risk_against_alpha_{model}")
        if any(cell.run().is_online for cell in ours):
            names.append(f"online_error_{model}")
    return names
