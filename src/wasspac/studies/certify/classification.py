"""The study's tasks on classification. Each returns rows of `certificates.csv`, as JSON values."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from wasspac.bounds.choices import IMAGES, KINDS, LABEL_FREE, NO_CERTIFICATE
from wasspac.bounds.margins import linear_margins
from wasspac.bounds.recipe import BLOCKS, MORE_BLOCKS, Certified, CertifiedModel, Search, search_all
from wasspac.data import own
from wasspac.data.catalogue import DATASETS
from wasspac.data.dataset import Data
from wasspac.data.scaling import as_dense, take
from wasspac.data.splits import TooFewDrawsError
from wasspac.errors import UserError
from wasspac.learn.models import errors
from wasspac.model.certificate import Certificate
from wasspac.runs.run import Run
from wasspac.runs.trainer import Trainer
from wasspac.studies.certify import diagnostics, stored_models
from wasspac.studies.certify.raw_rows import shuffled_rows
from wasspac.studies.task import Task

Row = dict[str, Any]


def of_recipe(data: Data, task: Task, trainer: Trainer) -> dict[str, list[Row]]:
    """Return the recipe's certificates on one shuffle, and the bounds after each of its ideas."""
    options, raw = task.options, shuffled_rows(data, task.options, trainer)
    name, seed, features = options["data"], options["seed"], tuple(options["features"])
    # By default the discriminant map is trained for the table of ideas alone.
    maps = (*features, "discriminant") if features == LABEL_FREE else features
    x, y, draws = take(raw.x, raw.train), raw.y[raw.train], raw.draws.of_rows(raw.train)
    how: Row = {"aside": options.get("aside"), "draws": draws, "image_shape": IMAGES.get(name)}
    if data.source:
        how |= {"image_shape": None, "encoder": _Encoding(data.source.max_cells, len(raw.y))}
    try:
        found = search_all(x, y, seed, maps, **how)
    except TooFewDrawsError:
        raise
    except UserError as error:
        raise UserError(f"cannot certify {name}: {error}") from None
    final, steps = _steps(found, features, options["posterior"], options["delta"])
    tested: dict[int, np.ndarray] = {}

    def row(model: CertifiedModel, result: Certified) -> Row:
        if id(model.features) not in tested:
            tested[id(model.features)] = model.features(
                as_dense(model.encoding.numbers(take(raw.x, raw.test)))
            )
        assert result.euclidean
        codes, euclidean = model.encoding.codes(raw.y[raw.test]), result.euclidean.certificate.value
        wrong = ~(linear_margins(model.weights, tested[id(model.features)], codes) > 0)
        return _describe(model.certificate, float(np.average(wrong, weights=raw.test_weights))) | {
            "model": "linear",
            "dataset": name,
            "seed": seed,
            "method": "recipe",
            "valid": True,
            "m": model.m,
            "aside": model.aside,
            "grouped": model.certificate.grouped,
            "covers": model.certificate.covers,
            "features": model.features.name,
            "K": model.k,
            "lambda": model.penalty,
            "nearest_prior": model.nearest_prior,
            "bound_euclidean": euclidean if model is result.paper else None,
        }

    certificates = []
    for kind in KINDS:
        model = getattr(final, kind)
        stored_models.save(model, data, raw.schema, trainer.store.certified(task.name_of(kind)))
        certificates.append(row(model, final) | {"stored": task.name_of(kind)})
        if data.source:
            certificates[-1]["recalls"] = model.certificate.describe_recalls()
    encoder = found.sample.encoding.encoder
    notes = [*encoder.notes, *encoder.warnings] if isinstance(encoder, own.Encoder) else []
    return {
        "certificates": certificates,
        "ideas": [
            row(getattr(result, kind), result) | {"idea": idea}
            for idea, result in steps.items()
            for kind in KINDS
        ],
        "notes": [{"dataset": name, "seed": seed, "note": note} for note in notes],
    }


def refusal(data: Data, task: Task, trainer: Trainer, reason: str) -> dict[str, list[Row]]:
    """Return the rows for a dataset with too few draws to certify, so that the run can go on."""
    about = {"model": "linear", "dataset": data.name, "seed": data.seed, "method": "recipe"}
    about |= {"kind": NO_CERTIFICATE, "delta": task.options["delta"], "valid": False}
    for kind in task.keeps:
        stored_models.save_refusal(reason, trainer.store.certified(task.name_of(kind)))
    kept = [{"stored": task.name_of(kind), "stored_as": kind} for kind in task.keeps]
    return {"certificates": [about | {"reason": reason} | entry for entry in kept or [{}]]}


@dataclass(frozen=True)
class _Encoding:
    """Fits the pipeline's encoder, and checks that the encoded file will fit in memory.

    The recipe holds all the file's `rows` as a dense array.
    """

    max_cells: int
    rows: int

    def fit(self, aside: Any) -> own.Encoder:
        encoder = own.Encoder.fit(aside, self.max_cells, dense=False)
        encoder.check_size(self.rows)
        return encoder


def _steps(
    found: Search, features: Sequence[str], posterior: str, delta: float
) -> tuple[Certified, dict[str, Certified]]:
    """Return the certificates asked for, and the certificates from adding one idea at a time.

    Each result holds at its own δ.
    """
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
    """Return the diagnostic bounds for a trained run of Algorithm 1 or 2."""
    about = {
        "model": run.model,
        "dataset": run.data.name,
        "seed": run.data.seed,
        "method": run.method,
        "K": run.K,
        "epsilon": run.epsilon,
        "valid": False,
        "reason": "; ".join(_broken_conditions(run)),
    }
    (trained,) = trainer.train([run])
    records = [one.record() for one in (trained, *trainer.priors(run))]
    if any(record["status"] != "ok" for record in records):
        lost = {"kind": "paper", "delta": delta, "reason": "a run that diverged has no bound"}
        return {"certificates": [about | lost]}
    network, test_error = run.network(records[0]["sizes"][0]), records[0]["test"]

    if run.is_online:
        curves = trained.arrays()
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
    prior_error = errors(
        network.outputs(best_prior, x[test]), y[test], run.hyperparameters.ties
    ).mean()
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
    if run.data.draws:
        yield "rows of one draw are counted as if they were independent"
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
