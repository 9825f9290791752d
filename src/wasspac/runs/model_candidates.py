"""The cells from which the default run chooses its model. They are known before any training."""

from collections.abc import Sequence
from pathlib import Path

from wasspac.learn.methods import OUTSIDE
from wasspac.runs.cells import Cell, in_path


def candidates(cells: Sequence[Cell], dataset: str) -> list[Cell]:
    """Return Algorithm 1's cells, or else Algorithm 2's, or else all cells that store weights."""
    # A model's file holds no code, and so cannot hold a plugin's module.
    usable = [
        cell
        for cell in _on_one_split(cells, dataset)
        if cell.run().has_weights and not cell.run().has_own_model
    ]
    for method in ("batch", "online"):
        if preferred := [cell for cell in usable if cell.method == method]:
            return preferred
    return usable


def baselines(cells: Sequence[Cell], dataset: str) -> list[Cell]:
    """Return one cell for each batch method from scikit-learn."""
    outside = (cell for cell in _on_one_split(cells, dataset) if cell.kind in OUTSIDE)
    return list({cell.kind: cell for cell in outside if not cell.run().is_online}.values())


def model_files(cells: Sequence[Cell]) -> dict[str, Path]:
    """Map each of the user's datasets that gets a model to its file in the output folder."""
    own = dict.fromkeys(cell.dataset for cell in cells if cell.variant.file)
    paths = {
        name: Path("models", f"{in_path(name)}.npz") for name in own if candidates(cells, name)
    }
    return dict.fromkeys(paths, Path("model.npz")) if len(own) == 1 else paths


def _on_one_split(cells: Sequence[Cell], dataset: str) -> list[Cell]:
    """Return the dataset's cells that use its first split.

    A sweep of a data key gives several splits, and the validation rows of one split may be test
    rows of another.
    """
    own = [cell for cell in cells if cell.dataset == dataset and not cell.run().data.is_stream]
    return [cell for cell in own if cell.run().data.key == own[0].run().data.key]
