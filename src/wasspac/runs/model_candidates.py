"""The cells from which the default run makes its model. They are known before any training."""

from collections.abc import Sequence, Set
from pathlib import Path

from wasspac.runs.cells import Cell, in_path

BASELINES = ("logistic", "ridge", "boosting")
MEMBERS = ("batch", *BASELINES)
"""The methods whose models are averaged."""


def members(cells: Sequence[Cell], dataset: str, given: Set[str] = frozenset()) -> list[list[Cell]]:
    """Return the cells among which each member of the model is chosen.

    Algorithm 1 gives a member for each model, at its first α and ε unless the user gave those keys.
    With no such method, the only member is Algorithm 2's best model, or else the best of any.
    """
    # A model's file holds no code, and so cannot hold a plugin's module.
    usable = [
        cell
        for cell in _on_one_split(cells, dataset)
        if cell.run().has_weights and not cell.run().has_own_model
    ]
    groups: dict[tuple[str, str], dict[str, Cell]] = {}
    for cell in (cell for cell in usable if cell.method in MEMBERS):
        group = groups.setdefault((cell.method, cell.run().architecture), {})
        first = next(iter(group.values()), cell)
        if (cell.K == first.K or given & {"alphas", "priors"}) and (
            cell.epsilon == first.epsilon or "epsilons" in given
        ):
            group.setdefault(cell.run().key, cell)
    if groups or not usable:
        return [list(groups[name].values()) for name in sorted(groups)]
    return [[cell for cell in usable if cell.method == "online"] or usable]


def model_files(cells: Sequence[Cell]) -> dict[str, Path]:
    """Map each of the user's datasets that gets a model to its file in the output folder."""
    own = dict.fromkeys(cell.dataset for cell in cells if cell.variant.file)
    paths = {name: Path("models", f"{in_path(name)}.npz") for name in own if members(cells, name)}
    return dict.fromkeys(paths, Path("model.npz")) if len(own) == 1 else paths


def _on_one_split(cells: Sequence[Cell], dataset: str) -> list[Cell]:
    """Return the dataset's cells that use its first split.

    A sweep of a data key gives several splits, and the validation rows of one split may be test
    rows of another.
    """
    own = [cell for cell in cells if cell.dataset == dataset and not cell.run().data.is_stream]
    return [cell for cell in own if cell.run().data.key == own[0].run().data.key]
