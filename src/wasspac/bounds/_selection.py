"""Divide δ among the trained candidates, and turn the best candidates into certified models."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from wasspac.bounds._candidates import Candidate
from wasspac.bounds._features import FeatureMap
from wasspac.bounds._sample import Sample
from wasspac.bounds.choices import posterior_name
from wasspac.data.scaling import as_dense
from wasspac.model.calibration import best_sharpness
from wasspac.model.certificate import Budget, Certificate
from wasspac.model.encoding import UNSEEN
from wasspac.model.steps import Step, linear, to_sphere
from wasspac.model.trained import TrainedModel

CALIBRATION_ROWS = 1000


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CertifiedModel(TrainedModel):
    """A model of the recipe, with the choices that led to it."""

    certificate: Certificate
    features: FeatureMap
    weights: np.ndarray
    """The matrix [W b], with a row for each of `classes`."""
    k: int
    penalty: float
    nearest_prior: float
    """The margin distance from the nearest prior: 0 for the hold-out model, itself a prior."""
    m: int
    """The number of draws in the blocks."""
    aside: int
    """The number of rows set aside."""


@dataclass(frozen=True, repr=False)
class Certified:
    """Each certificate holds at its own δ, for its own model. A user's model has only `holdout`."""

    holdout: TrainedModel
    """The hold-out bound, for one prior."""
    paper: CertifiedModel | None = None
    """Corollary 7 in the margin metric, for a posterior."""
    transfer: CertifiedModel | None = None
    """The transfer bound, for the mean of the priors."""
    euclidean: CertifiedModel | None = None
    """Corollary 7 in the Euclidean metric. It rests on the same event as `paper`."""

    def __repr__(self) -> str:
        models = {kind: getattr(self, kind) for kind in ("holdout", "transfer", "paper")}
        lines = (f".{kind}: {one.certificate.in_words()}" for kind, one in models.items() if one)
        return "\n".join(["Certified models, each with predict, score and certificate", *lines])


@dataclass(frozen=True)
class Search:
    sample: Sample
    candidates: tuple[Candidate, ...]

    def only(self, features: Sequence[str], blocks: Sequence[int] | None = None) -> "Search":
        """Return the candidates that a narrower search would have trained.

        Choose `features` and `blocks` before looking at any bound, or the guarantee at δ is lost.
        """
        kept = [
            c
            for c in self.candidates
            if c.features.name in features and (blocks is None or c.k in blocks)
        ]
        return replace(self, candidates=tuple(kept))

    def budget(self, candidate: Candidate, delta: float) -> Budget:
        """Return the candidate's share of δ. The shares of all candidates sum to δ."""
        same_features = [c for c in self.candidates if c.features is candidate.features]
        return (
            Budget(delta)
            .split("feature maps", len({c.features.name for c in self.candidates}))
            .split("K", len({c.k for c in same_features}))
            .split("λ", sum(c.k == candidate.k for c in same_features))
        )

    def certify(self, delta: float = 0.05, posterior: str = "auto") -> Certified:
        pool = [(c, self.budget(c, delta)) for c in self.candidates]

        def least(kind: str) -> tuple[Candidate, Budget]:
            return min(pool, key=lambda pair: getattr(pair[0], kind)(pair[1]).value)

        # Training on the transfer bound would turn the posterior into a prior, so keep the mean.
        models = {kind: _model(kind, *least(kind)) for kind in ("transfer", "holdout", "euclidean")}
        candidate, budget = least("paper")
        if posterior_name(posterior) == "bound":
            candidate = candidate.trained_on_bound(budget)
        return Certified(paper=_model("paper", candidate, budget), **models)


def _model(kind: str, candidate: Candidate, budget: Budget) -> CertifiedModel:
    certificate, sample = getattr(candidate, kind)(budget), candidate.sample
    prior = int(certificate.chosen["prior"]) if kind == "holdout" else None
    weights = candidate.posterior if prior is None else candidate.priors[prior]
    answers = {
        c for b in candidate.views[-1] for c in np.unique(linear(weights, b.x).argmax(axis=1))
    }
    predicted, classes = sample.encoding.classes[list(answers)].tolist(), sample.classes.tolist()
    certificate = replace(
        certificate,
        covers=sample.draws.covers,
        recalls=dict(zip(classes, candidate.recalls(budget, prior).tolist(), strict=True)),
        never_predicted=tuple(name for name in classes if name not in predicted),
    )
    return CertifiedModel(
        sample.encoding,
        steps_of(candidate.features, weights),
        sharpness=_sharpness(candidate),
        about={"name": f"the {kind} model"},
        certificate=certificate,
        features=candidate.features,
        weights=weights,
        k=candidate.k,
        penalty=candidate.penalty,
        nearest_prior=min(candidate.distances) if prior is None else 0.0,
        m=len(sample.S.y),
        aside=len(sample.aside.y),
    )


def steps_of(features: FeatureMap, weights: np.ndarray) -> tuple[Step, ...]:
    return (partial(as_dense), *features.steps, partial(to_sphere), partial(linear, weights))


def _sharpness(candidate: Candidate) -> float:
    """Return the factor on the scores that best calibrates each prior on its held-out block."""
    rows, blocks = CALIBRATION_ROWS // candidate.k + 1, candidate.views[0]
    pairs = zip(candidate.priors, blocks, strict=True)
    scores = np.concatenate([linear(prior, block.x[:rows]) for prior, block in pairs])
    y = np.concatenate([block.y[:rows] for block in blocks])
    return best_sharpness(scores[y != UNSEEN], y[y != UNSEEN])
