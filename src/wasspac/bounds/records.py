"""Carry out the study's tasks. Each result holds rows of `certificates.csv`, as JSON values."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from wasspac.bounds import diagnostics
from wasspac.bounds.certificates import Certificate
from wasspac.bounds.choices import KINDS, LABEL_FREE
from wasspac.bounds.features import FeatureMap
from wasspac.bounds.margins import error_rate, linear_margins
from wasspac.bounds.recipe import BLOCKS, MORE_BLOCKS, Certified, Search, search
from wasspac.bounds.sample import Sample, draw, take
from wasspac.config.preparation import Preparation
from wasspac.data import own, readers
from wasspac.data.catalogue import DATASETS
from wasspac.data.dataset import Data
from wasspac.data.prepare import as_dense, split
from wasspac.errors import UserError
from wasspac.learn.models import errors
from wasspac.runs.run import Run
from wasspac.runs.trainer import Trainer

Row = dict[str, Any]

IMAGES = {"mnist": (28, 28), "fashionmnist": (28, 28)}


def of_recipe(data: Data, options: Mapping[str, Any], trainer: Trainer) -> dict[str, list[Row]]:
    """The recipe's certificates on one shuffle, and those of each step that leads to them."""
    name, seed, features = options["data"], options["seed"], tuple(options["features"])
    try:
        sample, test_x, test_y = _rows(data, options, trainer)
    except UserError as error:
        raise UserError(f"cannot certify {name}: {error}") from None
    # By default the discriminant map is trained for the table of ideas alone.
    maps = (*features, "discriminant") if features == LABEL_FREE else features
    shape = None if sample.schema.encoder else IMAGES.get(name)
    found = search(sample, seed, maps, image_shape=shape)
    final, steps = _steps(found, features, options["posterior"], options["delta"])

    @cache
    def test_features(feature_map: FeatureMap) -> np.ndarray:
        return feature_map(test_x)

    def rows(result: Certified) -> Iterator[Row]:
        for kind in KINDS:
            model = getattr(result, kind)
            margins = linear_margins(model.weights, test_features(model.features), test_y)
            yield _describe(model.certificate, error_rate(margins)) | {
                **{"model": "linear", "dataset": name, "seed": seed, "method": "recipe"},
                "valid": True,
                "m": len(sample.y),
                "features": model.features.name,
                "K": model.k,
                "lambda": model.penalty,
                "nearest_prior": model.nearest_prior,
                "bound_euclidean": result.euclidean.certificate.value if kind == "paper" else None,
            }

    encoder = sample.schema.encoder
    notes = [*encoder.notes, *encoder.warnings] if isinstance(encoder, own.Encoder) else []
    return {
        "certificates": list(rows(final)),
        "ideas": [row | {"idea": idea} for idea, result in steps.items() for row in rows(result)],
        "notes": [{"dataset": name, "seed": seed, "note": note} for note in notes],
    }


@dataclass(frozen=True)
class _Encoding:
    """Fits the pipeline's encoder. A certificate holds all the file's `rows`, with their zeros."""

    max_cells: int
    rows: int

    def fit(self, aside: Any) -> own.Encoder:
        encoder = own.Encoder.fit(aside, self.max_cells, dense=False)
        encoder.check_size(self.rows)
        return encoder


def _rows(
    data: Data, options: Mapping[str, Any], trainer: Trainer
) -> tuple[Sample, np.ndarray, np.ndarray]:
    """The sample, and the test rows as numbers and codes. Every dataset is shuffled first."""
    name, seed, source = data.name, data.seed, data.source
    x: Any
    encoder, test_rows = None, 0
    if source:
        data.check_unchanged()
        loaded = own.load(source)
        x, y = loaded.all_rows()
        test_rows = len(y) - len(loaded.labels)
        encoder = _Encoding(source.max_cells, len(y))
    else:
        x, y = readers.read(name, trainer.raw(name), nursery_label="class", yeast_names=False)
    how = Preparation(test_share=options["test_share"])
    train, _, test = split(len(y) - test_rows, how, seed, True, False, test_rows)
    sample = draw(take(x, train), y[train], seed, encoder)
    return sample, sample.schema.numbers(take(x, test)), sample.schema.codes(y[test])


def _steps(
    found: Search, features: Sequence[str], posterior: str, delta: float
) -> tuple[Certified, dict[str, Certified]]:
    """What was asked for, and the results of adding one idea at a time, each at its own δ."""
    asked = found.only(features)
    final = asked.certify(delta, posterior)
    steps = {
        f"+ {name}" if i else name: found.only(features[: i + 1], BLOCKS).certify(delta, "mean")
        for i, name in enumerate(features)
    }
    steps[f"+ K = {MORE_BLOCKS}"] = asked.certify(delta, "mean")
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
        "gamma": certificate.chosen.get("γ"),
        "t": threshold if np.isfinite(threshold) else None,
        **certificate.terms,
    }
