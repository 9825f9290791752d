"""Find the variant and the cell that a path under `<results>/cells/` stands for."""

import json
import re
from pathlib import Path

from wasspac.config.hyperparameters import PAPER_EPSILONS, Hyperparameters, parse_epsilon
from wasspac.config.keys import keys_of
from wasspac.config.preparation import Preparation
from wasspac.config.presets import RELEASED
from wasspac.config.settings import PAPER_METHODS, Settings
from wasspac.data.catalogue import DATASETS
from wasspac.data.survey import own_data
from wasspac.errors import UserError, unknown
from wasspac.learn.methods import BUILT_IN, DEFINITIONS
from wasspac.learn.plugins import plugins_in
from wasspac.runs.cells import Cell, Variant, in_path
from wasspac.runs.records import IncompleteError

SETTINGS_FILE, DATA_FILE = "settings.json", "data.json"
_LEVELS = r"(K[1-9]\d*/)?(eps_[^/]+/)?"
_OTHER_STEMS = [method.stem for name, method in BUILT_IN.items() if name not in PAPER_METHODS]
OTHER_CELL = rf"plugin/{_LEVELS}\w+|{_LEVELS}({'|'.join(_OTHER_STEMS)})"
"""Matches the end of a cell's path if the cell's method is not one of the paper's."""
_CELL = re.compile(
    r"(?P<dataset>[^/]+)/(?P<model>linear|nn)/(?P<plugin>plugin/)?(K(?P<K>\d+)/)?"
    r"(eps_(?P<epsilon>[^/]+)/)?(?P<stem>\w+)(\.(?P<shard>\d+))?\.csv"
)


def read_variant(folder: Path, settings: Settings) -> Variant:
    """Return the variant that a folder's `settings.json` describes.

    A job reads that file, and so need not plan the whole grid. `settings` say where the user's
    data and plugin are.
    """
    try:
        saved = RELEASED | json.loads((folder / SETTINGS_FILE).read_bytes())
        hyperparameters = Hyperparameters(
            **{f.name: saved[f.name] for f in keys_of(Hyperparameters)}
        )
        preparation = Preparation(**{f.name: saved[f.name] for f in keys_of(Preparation)})
        protocol = saved["protocol"]
    except (ValueError, TypeError, KeyError):
        raise IncompleteError(folder / SETTINGS_FILE) from None
    file = plugin = None
    if "data" in saved:
        (source,) = (source for source in settings.data if source.name == saved["data"])
        file = own_data(source, preparation, saved["data_fingerprint"])[0]
    if "method" in saved:
        plugin = plugins_in(settings.plugin or "").get(saved["method"])
    device = "cpu" if saved["device"] == "cpu" else settings.device
    variant = Variant(
        protocol,
        hyperparameters,
        preparation,
        seeds=saved["seeds"],
        replicas=saved["replicas"],
        backend=saved["backend"],
        device=device,
        file=file,
        plugin=plugin,
        options=tuple(sorted(saved.get("keys", {}).items())),
    )
    if variant.name != folder.name:
        raise UserError(
            "the data, the plugin or wasspac's code changed during the run, or "
            f"{folder / SETTINGS_FILE} was edited: repeat the command, and delete that file if "
            "this happens again"
        )
    return variant


def dataset_at(variant: Variant, folder: str) -> str:
    """Return the name of the dataset whose cells are in this folder."""
    names = [variant.file.name] if variant.file else DATASETS
    by_folder = {in_path(name): name for name in names}
    if folder not in by_folder:
        raise unknown("dataset", folder, by_folder)
    return by_folder[folder]


def cell_at(variant: Variant, path: Path) -> Cell:
    """Return the cell with this path in the variant's folder. The cell need not be in the grid."""
    absent = UserError(f"{variant.name} has no cell {path}: `-n` lists a configuration's cells")
    if not (parts := _CELL.fullmatch(path.as_posix())):
        raise absent
    kinds = {definition.stem: kind for kind, definition in DEFINITIONS.items()}
    kind = variant.plugin.base if variant.plugin and parts["plugin"] else kinds.get(parts["stem"])
    if kind is None:
        raise absent
    K, shard = (int(parts[name]) if parts[name] else None for name in ("K", "shard"))
    spellings = {in_path(name): name for name in PAPER_EPSILONS}
    epsilon = parts["epsilon"] and parse_epsilon(spellings.get(parts["epsilon"], parts["epsilon"]))
    dataset = dataset_at(variant, parts["dataset"])
    cell = Cell(variant, dataset, parts["model"], kind, K, epsilon, shard)
    tags = DEFINITIONS[kind].tags
    cell.run().data.check_priors(K or 1, "K")
    has_levels = ("blocks" in tags, "epsilon" in tags) == (K is not None, epsilon is not None)
    is_known_shard = shard is None or cell in cell.priors()
    if not (has_levels and is_known_shard and cell.path == variant.name / path):
        raise absent
    return cell


def read_cell(output: Path, settings: Settings) -> Cell:
    """Return the cell that a job must write to `output`."""
    folder = settings.cells / output.relative_to(settings.cells).parts[0]
    return cell_at(read_variant(folder, settings), output.relative_to(folder))
