"""The cells that a configuration asks for."""

import dataclasses
from collections.abc import Iterator
from itertools import islice, product
from typing import Any

from wasspac.config.presets import CONTROLLED, PROTOCOLS
from wasspac.config.settings import KEYS, METHOD_KEYS, Settings, unknown_key
from wasspac.config.source import Source
from wasspac.config.validation import check
from wasspac.data.catalogue import DATASETS, PAPER_DATASETS
from wasspac.data.dataset import Data
from wasspac.data.survey import own_data
from wasspac.errors import UserError, unknown
from wasspac.learn.declaration import Options
from wasspac.learn.methods import BUILT_IN, DEFINITIONS
from wasspac.learn.plugins import plugins_in
from wasspac.runs.cells import Cell, Variant
from wasspac.runs.records import COLUMNS

MOST_CELLS = 20_000
MOST_RUNS = 1_000_000
"""Each prior counts as a run. The full paper has 442 cells and 7,780 runs."""


class Grid:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.notes: dict[str, list[str]] = {}
        """How each of the user's files was read."""
        self.datasets = self._datasets()
        self.plugins = plugins_in(settings.plugin) if settings.plugin else {}
        self.methods = self._methods()
        self._check_baseline()
        self._check_method_keys()
        self.cells = self._cells_of(self.methods)
        self._check_size()
        if settings.sweep or settings.sets:
            self.cells = _distinct(self.cells)
        self.baselines = _distinct(self._cells_of(self._rivals()))
        """The cells that are not trained, since an experiment's committed records have them."""
        self.variants = {variant.name: variant for variant in map(Variant.plain, PROTOCOLS)}
        for variant in {cell.variant for cell in self.cells}:
            for one in (variant, variant.for_priors, variant.for_data):
                self.variants |= {one.name: one, one.first_run.name: one.first_run}

    def _cells_of(self, methods: list[str]) -> list[Cell]:
        points = (point for part in self.settings.parts for point in part.points() if methods)
        cells = (cell for point in points for cell in self._cells(point, methods))
        return list(islice(cells, MOST_CELLS + 1))

    @property
    def _declared(self) -> list[str]:
        """The methods of the experiment, if the settings name one."""
        return list(dict.fromkeys(name for part in self.settings.sets for name in part.methods))

    def _base(self, method: str) -> str:
        return self.plugins[method].base if method in self.plugins else method

    def _is_online(self, method: str) -> bool:
        return "online" in DEFINITIONS[self._base(method)].tags

    def _rivals(self) -> list[str]:
        """Return the experiment's other methods of a new method's kind, batch or online."""
        kinds = {self._is_online(name) for name in self.methods if name not in self._declared}
        others = (name for name in self._declared if name not in self.methods)
        has_runs = self.settings.target in ("all", "compare")
        return [name for name in others if has_runs and self._is_online(name) in kinds]

    def _datasets(self) -> list[Data]:
        """Return the built-in datasets and the user's files, each under seed 0."""
        names = _built_in(self.settings)
        found = [Data.built_in(_known(name), self.settings.preparation) for name in names]
        for source in self.settings.data:
            if source.name in (data.name for data in found):
                raise UserError(f"two datasets are named {source.name!r}: rename one of the files")
            found.append(self._survey(source))
        return found

    def _survey(self, source: Source) -> Data:
        data, notes = own_data(source, self.settings.preparation)
        if (data.shape.test_rows or source.groups) and data.is_stream:
            raise UserError(f"{source.name}: a stream has neither test rows of its own nor groups")
        self.notes[data.name] = notes
        return data

    def _methods(self) -> list[str]:
        methods = list(self.settings.methods)
        for name in methods:
            if name not in BUILT_IN | self.plugins:
                raise unknown("method", name, BUILT_IN | self.plugins)
        if "methods" in self.settings.given:
            for name in methods:
                if not any(self._suits(name, data) for data in self.datasets):
                    raise UserError(
                        f"the method {name} does not suit this data: a stream needs online ones, "
                        "logistic needs classes, and ridge and the like need task=regression"
                    )
            return methods
        methods = [name for name in methods if any(self._suits(name, d) for d in self.datasets)]
        if self.settings.protocol in CONTROLLED:
            methods += [control for name in methods if (control := BUILT_IN[name].control)]
        if any(data.is_regression and not data.is_stream for data in self.datasets):
            methods += ["least_squares", "ridge", "huber"]
        plugins = [
            name for name in self.plugins if any(self._suits(name, d) for d in self.datasets)
        ]
        return list(dict.fromkeys(methods + plugins))

    def _suits(self, method: str, data: Data) -> bool:
        algorithm = DEFINITIONS[self._base(method)]
        task = "regression" if data.is_regression else "classification"
        if method == "boosting" and data.shape.sparse and "methods" not in self.settings.given:
            return False  # it would need all the zeros in memory
        return algorithm.task in (None, task) and ("online" in algorithm.tags or not data.is_stream)

    def _check_baseline(self) -> None:
        for name in self.settings.baseline or ():
            if name not in (*self.methods, *self._rivals()):
                raise UserError(
                    f"baseline={name} is not among the methods ({','.join(self.methods)}): "
                    "add it to methods, or name a listed method"
                )

    def _keys_of(self, method: str) -> dict[str, Any]:
        """Return the keys that the method declares, with their defaults."""
        plugin = self.plugins.get(method)
        return dict(plugin.keys if plugin else BUILT_IN[method].method.keys)

    def _check_method_keys(self) -> None:
        declared = {key: name for name in BUILT_IN | self.plugins for key in self._keys_of(name)}
        if clashes := [key for key in declared if key in (*KEYS, *COLUMNS)]:
            raise UserError(
                f"method {declared[clashes[0]]} declares the key {clashes[0]!r}, a name that "
                "wasspac uses already: choose another"
            )
        for key, _ in self.settings.method_keys:
            if key not in declared:
                raise unknown_key(key, declared)
            if not any(key in self._keys_of(name) for name in self.methods):
                raise UserError(f"{key} is a key of the method {declared[key]}: add it to methods")

    def _options(self, method: str, point: Settings) -> Options:
        """Return the values of the method's own keys, each of the type of its default."""
        options = self._keys_of(method)
        for key, text in point.method_keys:
            if key in options:
                limits = {} if method in self.plugins else METHOD_KEYS[key]
                options[key] = check(key, text, type(options[key]), **limits)
        return tuple(sorted(options.items()))

    def _methods_at(self, point: Settings, methods: list[str]) -> list[str]:
        """Return the methods to run on one of an experiment's sets of keys.

        A method that the experiment lacks gets the keys of the method that it varies or, failing
        that, those of the first method of its kind, batch or online.
        """
        if not self.settings.sets:
            return methods

        def model_for(method: str) -> str:
            alike = [
                name for name in self._declared if self._is_online(name) == self._is_online(method)
            ]
            return (
                self._base(method) if self._base(method) in alike else (alike or self._declared)[0]
            )

        return [method for method in methods if model_for(method) in point.methods]

    def _cells(self, point: Settings, methods: list[str]) -> Iterator[Cell]:
        datasets = [d for d in self.datasets if d.source or d.name in _built_in(point)]
        datasets = [dataclasses.replace(d, preparation=point.preparation) for d in datasets]
        datasets = [d if d.source else Data.built_in(d.name, d.preparation) for d in datasets]
        if point.preparation.class_weight and any(data.is_regression for data in datasets):
            raise UserError("class_weight needs classes: leave it out of a regression")
        for data, model, method in product(
            datasets, point.models, self._methods_at(point, methods)
        ):
            if not self._suits(method, data):
                continue
            if data.is_stream and point.hyperparameters.stream_length(data.m) <= data.fitted.stop:
                raise UserError(f"online_rows ends before {data.name}'s first scored row: raise it")
            plugin = self.plugins.get(method)
            variant = Variant.of(point, model, data if data.source else None)
            variant = dataclasses.replace(
                variant, plugin=plugin, options=self._options(method, point)
            )
            if (
                model == "linear"
                and not (plugin and plugin.has_model)
                and "backend" not in point.given
            ):
                variant = dataclasses.replace(variant, backend="fused", device="cpu")  # as fast
            kind = plugin.base if plugin else method
            tags = DEFINITIONS[kind].tags
            levels = self._levels(data, point) if "blocks" in tags else [(None, None)]
            epsilons = point.epsilons if "epsilon" in tags else [None]
            for (alpha, K), epsilon in product(levels, epsilons):
                yield Cell(variant, data.name, model, kind, K, epsilon, alpha=alpha)

    def _levels(self, data: Data, point: Settings) -> list[tuple[float | None, int]]:
        """Return each pair (α, K). α is None if the user gave the values of K directly."""
        chosen: list[tuple[float | None, int]] = [(None, K) for K in point.priors or ()]
        levels = chosen or [(a, data.number_of_priors(a)) for a in point.alphas]
        data.check_priors(max(K for _, K in levels), "priors" if chosen else "alphas")
        return levels

    def _check_size(self) -> None:
        priors = {(c.variant, c.dataset, c.model, c.K): c for c in self.cells if c.K}.values()

        def repeats(cell: Cell) -> int:
            return cell.variant.seeds * (1 + cell.variant.replicas)

        runs = sum(map(repeats, self.cells)) + sum(repeats(c) * (c.K or 0) for c in priors)
        if len(self.cells) > MOST_CELLS or runs > MOST_RUNS:
            size = (
                f"over {MOST_CELLS:,} cells" if len(self.cells) > MOST_CELLS else f"{runs:,} runs"
            )
            raise UserError(
                f"these settings ask for {size}; the limits are {MOST_CELLS:,} cells and "
                f"{MOST_RUNS:,} runs, priors included. Lower replicas or seeds, list fewer "
                "values, or split the grid over several commands and merge their records"
            )

    def variant(self, name: str) -> Variant:
        if name not in self.variants:
            raise unknown("variant under this configuration", name, self.variants)
        return self.variants[name]


def _distinct(cells: list[Cell]) -> list[Cell]:
    """Drop repeats: a method that a swept key does not affect needs only one cell."""
    first: dict[object, Cell] = {}
    for cell in cells:
        first.setdefault((cell.dataset, cell.model, cell.alpha, cell.run().key), cell)
    return list(first.values())


def _built_in(settings: Settings) -> list[str]:
    asked = [PAPER_DATASETS if name == "all" else [name] for name in settings.datasets]
    return list(dict.fromkeys(name for group in asked for name in group))


def _known(dataset: str) -> str:
    if dataset not in DATASETS:
        raise unknown("dataset", dataset, DATASETS)
    return dataset
