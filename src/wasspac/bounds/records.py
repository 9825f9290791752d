"""Carry out the study's tasks. Each result holds rows of `certificates.csv`, as JSON values."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from wasspac.bounds import diagnostics
from wasspac.bounds.certificates import Certificate
from wasspac.bounds.choices import IMAGES, KINDS, LABEL_FREE
from wasspac.bounds.margins import linear_margins
from wasspac.bounds.recipe import BLOCKS, MORE_BLOCKS, Certified, CertifiedModel, Search, search_all
from wasspac.bounds.sample import copies_among, take
from wasspac.config.preparation import Preparation
from wasspac.data import own, readers
from wasspac.data.catalogue import DATASETS
from wasspac.data.dataset import Data
from wasspac.data.prepare import as_dense, split
from wasspac.errors import UserError
from wasspac.learn.models import errors
from wasspac.runs.run import Run
from wasspac.runs.store import Stored
from wasspac.runs.tasks import Task
from wasspac.runs.trainer import Trainer

Row = dict[str, Any]


def of_recipe(data: Data, task: Task, trainer: Trainer) -> dict[str, list[Row]]:
    """The recipe's certificates on one shuffle, and those of each step that leads to them."""
    options, raw = task.options, shuffled_rows(data, task.options, trainer)
    name, seed, features = options["data"], options["seed"], tuple(options["features"])
    # By default the discriminant map is trained for the table of ideas alone.
    maps = (*features, "discriminant") if features == LABEL_FREE else features
    x, y, groups = take(raw.x, raw.train), raw.y[raw.train], raw.groups
    how: Row = {"aside": options.get("aside"), "groups": groups, "image_shape": IMAGES.get(name)}
    if data.source:
        how |= {"image_shape": None, "encoder": _Encoding(data.source.max_cells, len(raw.y))}
    try:
        found = search_all(x, y, seed, maps, **how)
    except UserError as error:
        raise UserError(f"cannot certify {name}: {error}") from None
    final, steps = _steps(found, features, options["posterior"], options["delta"])
    tested: dict[int, np.ndarray] = {}

    def row(model: CertifiedModel, result: Certified) -> Row:
        if id(model.features) not in tested:
            tested[id(model.features)] = model.features(model.schema.numbers(take(raw.x, raw.test)))
        codes, euclidean = model.schema.codes(raw.y[raw.test]), result.euclidean.certificate.value
        wrong = ~(linear_margins(model.weights, tested[id(model.features)], codes) > 0)
        return _describe(model.certificate, float(np.average(wrong, weights=raw.weights))) | {
            **{"model": "linear", "dataset": name, "seed": seed, "method": "recipe"},
            **{"valid": True, "m": model.m, "aside": model.aside, "grouped": groups is not None},
            **{"features": model.features.name, "K": model.k, "lambda": model.penalty},
            "nearest_prior": model.nearest_prior,
            "bound_euclidean": euclidean if model is result.paper else None,
        }

    copies = copies_among(x, y) if groups is None else ""
    for kind in KINDS:
        _store(
            getattr(final, kind), raw.schema, copies, trainer.store.certified(task.name_of(kind))
        )
    encoder = found.sample.schema.encoder
    notes = [*encoder.notes, *encoder.warnings] if isinstance(encoder, own.Encoder) else []
    return {
        "certificates": [
            row(getattr(final, kind), final) | {"stored": task.name_of(kind), "warning": copies}
            for kind in KINDS
        ],
        "ideas": [
            row(getattr(result, kind), result) | {"idea": idea}
            for idea, result in steps.items()
            for kind in KINDS
        ],
        "notes": [{"dataset": name, "seed": seed, "note": note} for note in notes],
    }


def _store(model: CertifiedModel, schema: Row | None, warning: str, stored: Stored) -> None:
    features, arrays = model.features.saved()
    encoder = model.schema.encoder
    record = {
        "certificate": f"{model.certificate}. {warning}".strip(),
        "encoder": encoder.to_json() if isinstance(encoder, own.Encoder) else None,
        **{"schema": schema, "classes": model.schema.classes.tolist(), "features": features},
    }
    stored.save(record, arrays | {"weights": model.weights})


@dataclass(frozen=True)
class _Encoding:
    """Fits the pipeline's encoder. A certificate holds all the file's `rows`, with their zeros."""

    max_cells: int
    rows: int

    def fit(self, aside: Any) -> own.Encoder:
        encoder = own.Encoder.fit(aside, self.max_cells, dense=False)
        encoder.check_size(self.rows)
        return encoder


class RawRows(NamedTuple):
    x: Any
    y: np.ndarray
    train: np.ndarray
    test: np.ndarray
    schema: Row | None
    groups: np.ndarray | None
    """Of the training rows."""
    weights: np.ndarray | None
    """Of the test rows, so that each group counts once."""


def shuffled_rows(data: Data, options: Mapping[str, Any], trainer: Trainer) -> RawRows:
    """Every dataset is shuffled before it is split, by groups if it has them."""
    x: Any
    schema, groups, test_rows = None, None, options.get("test_rows", 0)
    if data.source:
        data.check_unchanged()
        loaded = own.load(data.source)
        (x, y), schema, groups = loaded.all_rows(), loaded.schema, loaded.groups
        test_rows = len(y) - len(loaded.labels)
    else:
        x, y = readers.read(data.name, trainer.raw(data.name), "class", yeast_names=False)
    how = Preparation(test_share=options["test_share"])
    if groups is None or test_rows:
        train, _, test = split(len(y) - test_rows, how, data.seed, True, False, test_rows)
        return RawRows(x, y, train, test, schema, None if groups is None else groups[train], None)
    tests = np.isin(groups, split(groups.max() + 1, how, data.seed, True, False).test)
    train, test = np.flatnonzero(~tests), np.flatnonzero(tests)
    return RawRows(x, y, train, test, schema, groups[train], 1 / np.bincount(groups)[groups[test]])


def _steps(
    found: Search, features: Sequence[str], posterior: str, delta: float
) -> tuple[Certified, dict[str, Certified]]:
    """What was asked for, and the results of adding one idea at a time, each at its own δ."""
    asked = found.only(features)
    final = asked.certify(delta, posterior)
    fixed = [name for name in features if name != "learned"]
    steps = {
        f"+ {name}" if i else name: found.only(fixed[: i + 1], BLOCKS).certify(delta, "mean")
        for i, name in enumerate(fixed)
    }
    if fixed:
        steps[f"+ K = {MORE_BLOCKS}"] = found.only(fixed).certify(delta, "mean")
    if "learned" in features:
        steps["+ learned" if fixed else "learned"] = asked.certify(delta, "mean")
    if posterior == "bound":
        steps["+ trained posterior"] = final
    if len(asked.candidates) < len(found.candidates):
        steps["+ discriminant"] = found.certify(delta, posterior)
    return final, steps


def of_run(run: Run, trainer: Trainer, delta: float) -> dict[str, list[Row]]:
    """Diagnostics for a trained run of Algorithm 1 or 2."""
    about = {
        **{"model": run.model, "dataset": run.data.name, "seed": run.data.seed},
        **{"method": run.method, "K": run.K, "epsilon": run.epsilon},
        **{"valid": False, "reason": "; ".join(_broken_conditions(run))},
    }
    (stored,) = trainer.train([run])
    records = [one.record() for one in (stored, *trainer.priors(run))]
    if any(record["status"] != "ok" for record in records):
        lost = {"kind": "paper", "delta": delta, "reason": "a run that diverged has no bound"}
        return {"certificates": [about | lost]}
    network, test_error = run.network(records[0]["sizes"][0]), records[0]["test"]

    if run.is_online:
        curves = stored.arrays()
        path_length = float(curves["step"].sum(dtype=float))
        bound = diagnostics.online(network, curves["margin"], path_length, delta)
        extra = {"m": len(curves["margin"]), "bound_euclidean": bound.value}
        return {"certificates": [about | _describe(bound, test_error) | extra]}

    (x, y), test, priors = trainer.rows(run.data), run.data.parts["test"], run.priors()
    weights = (trainer.weights(prior).w for prior in priors)
    found = diagnostics.batch(
        network, trainer.weights(run).w, weights, run.blocks, as_dense(x), y, delta
    )
    best_prior = trainer.weights(priors[int(found["holdout"].chosen["prior"])]).w
    prior_error = errors(network.outputs(best_prior, x[test]), y[test], run.recipe.ties).mean()
    about["m"] = sum(map(len, run.blocks))
    rows = [
        _describe(found["paper"], test_error) | {"bound_euclidean": found["euclidean"].value},
        _describe(found["transfer"], test_error),
        _describe(found["holdout"], float(prior_error)),
    ]
    return {"certificates": [about | row for row in rows]}


def _broken_conditions(run: Run) -> Iterator[str]:
    how = run.data.preparation
    if run.is_online:
        yield "online models see a scale fitted on later rows"
    else:
        yield "each prior sees a scale fitted on its own block"
        shuffled = how.shuffle or (not run.data.source and DATASETS[run.data.name].shuffled)
        if not shuffled:
            yield "rows left in file order are not independent draws"
    if how.scale_on == "all":
        yield "the scale is fitted on test rows too"


def _describe(certificate: Certificate, test_error: float) -> Row:
    threshold = certificate.chosen.get("t", np.inf)
    return {
        "kind": certificate.source,
        "bound": certificate.value,
        "test_error": test_error,
        "delta": certificate.budget.delta,
        "delta_split": str(certificate.budget),
        "rows": certificate.rows,
        "gamma": certificate.chosen.get("γ"),
        "t": threshold if np.isfinite(threshold) else None,
        **certificate.terms,
    }
