"""The cells that a configuration asks for, and the run behind each."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from wasspac.data.dataset import Data, Shape, fingerprint_of, survey
from wasspac.data.own.source import Source
from wasspac.errors import UserError
from wasspac.learn.recipe import number_of_priors
from wasspac.methods import TAGS, load_plugin
from wasspac.runs import Run
from wasspac.settings import Settings
from wasspac.storage import read_json, write_json
from wasspac.store import Store, is_readable


class Cell(NamedTuple):
    """A line of `runs.csv`. Two values of α that give the same K share a run."""

    run: Run
    alpha: float | None = None


def surveyed(source: Source, store: Store) -> tuple[str, Shape, list[str]]:
    """A user's files' fingerprint, shape and notes. Each version of the files is read once."""
    fingerprint = fingerprint_of(source)
    path = store.root / "data" / f"survey-{fingerprint}.json"
    if not is_readable(path, read_json):
        write_json(path, survey(source))
    shape, notes = read_json(path)
    return fingerprint, Shape(*shape), notes


def datasets(settings: Settings) -> list[Data]:
    how, seeds = settings.preparation, range(settings.seeds)
    found = [Data.built_in(name, how, seed) for name in settings.datasets for seed in seeds]
    for source in settings.data:
        fingerprint, shape, _ = surveyed(source, Store.under(settings.results))
        found += [Data(source.name, shape, fingerprint, how, seed, source) for seed in seeds]
    return found


def _levels(settings: Settings, data: Data) -> Iterator[tuple[float | None, int]]:
    """Each (α, K)."""
    chosen: list[tuple[float | None, int]] = [(None, K) for K in settings.priors or ()]
    for alpha, K in chosen or [(a, number_of_priors(a, data.m)) for a in settings.alphas]:
        if data.m < K:
            key = "priors" if chosen else "alphas"
            raise UserError(
                f"{data.name} has {data.m} training rows, too few for K={K} priors: lower {key}"
            )
        yield alpha, K


def cells(settings: Settings) -> list[Cell]:
    plugin = load_plugin(settings.plugin) if settings.plugin else None
    found = []
    for data, model, method in product(datasets(settings), settings.models, settings.methods):
        custom = plugin.methods.get(method) if plugin else None
        kind = custom.base if custom else method
        levels = _levels(settings, data) if "blocks" in TAGS[kind] else [(None, None)]
        epsilons = settings.epsilons if "epsilon" in TAGS[kind] else [None]
        replicas, recipe = range(1 + settings.replicas_for(model)), settings.recipe_for(model)
        for (alpha, K), epsilon, replica in product(levels, epsilons, replicas):
            run = Run(
                data,
                model,
                kind,
                recipe,
                K=K,
                epsilon=epsilon,
                replica=replica,
                backend=settings.backend,
                device=settings.device,
                custom=custom,
                plugin=plugin.fingerprint if plugin and custom else None,
            )
            found.append(Cell(run, alpha))
    return found
