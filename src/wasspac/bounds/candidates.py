"""Trained priors and posteriors, and the choice among them that divides δ."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from wasspac.bounds import certificates
from wasspac.bounds.certificates import Budget, Certificate
from wasspac.bounds.choices import posterior_name
from wasspac.bounds.features import FeatureMap
from wasspac.bounds.lipschitz import lemma_8, margin_distance
from wasspac.bounds.margins import error_rate, linear_margins, linear_scores
from wasspac.bounds.posterior import train_on_bound
from wasspac.bounds.priors import split
from wasspac.bounds.sample import Sample, Schema
from wasspac.errors import UserError

NEAR = (0.01, 0.03, 0.1, 0.3)
"""The thresholds t on learned features, whose priors share most rows and so lie close together."""


@dataclass(frozen=True)
class Candidate:
    """One choice of features, K and λ: its priors, and a posterior."""

    features: FeatureMap
    penalty: float
    x: np.ndarray
    y: np.ndarray
    priors: np.ndarray
    posterior: np.ndarray
    sample: Sample

    @property
    def k(self) -> int:
        return len(self.priors)

    @property
    def sizes(self) -> list[int]:
        return [block.stop - block.start for block in split(len(self.y), self.k)]

    @cached_property
    def margins(self) -> np.ndarray:
        return linear_margins(self.posterior, self.x, self.y)

    @cached_property
    def prior_margins(self) -> list[np.ndarray]:
        """Those of prior i, on block i."""
        pairs = zip(self.priors, split(len(self.y), self.k), strict=True)
        return [linear_margins(prior, self.x[block], self.y[block]) for prior, block in pairs]

    @cached_property
    def distances(self) -> list[float]:
        return [margin_distance(self.posterior, prior) for prior in self.priors]

    def paper(self, budget: Budget) -> Certificate:
        return certificates.paper(self.margins, self.sizes, self.distances, budget)

    def euclidean(self, budget: Budget) -> Certificate:
        distances = np.linalg.norm(self.priors - self.posterior, axis=(1, 2))
        return certificates.paper(self.margins, self.sizes, distances, budget, lemma_8())

    def transfer(self, budget: Budget) -> Certificate:
        grid = NEAR if self.features.name == "learned" else certificates.GRID
        return certificates.transfer(self.prior_margins, self.distances, budget, grid)

    def holdout(self, budget: Budget) -> Certificate:
        return certificates.holdout(self.prior_margins, budget)

    def trained_on_bound(self, budget: Budget) -> "Candidate":
        """With the posterior trained on the paper's bound, if that lowers it."""
        gamma = self.paper(budget).chosen["γ"]
        w = train_on_bound(self.posterior, self.priors, self.sizes, self.x, self.y, gamma)
        return min(self, replace(self, posterior=w), key=lambda c: c.paper(budget).value)


@dataclass(frozen=True)
class CertifiedModel:
    """A classifier of raw rows, and the bound on its error rate."""

    certificate: Certificate
    schema: Schema
    features: FeatureMap
    weights: np.ndarray
    """The matrix [W b], with a row for each of `schema.classes`."""
    k: int
    penalty: float
    nearest_prior: float
    """The margin distance from the nearest prior: 0 for the hold-out model, which is one."""
    m: int = 0
    aside: int = 0
    """The numbers of draws in the blocks, and of rows set aside."""

    def predict(self, x: Any) -> np.ndarray:
        scores = linear_scores(self.weights, self.features(self.schema.numbers(x)))
        return self.schema.classes[scores.argmax(axis=1)]

    def error(self, x: Any, y: Any) -> float:
        """The certified quantity, on given rows. Ties and unseen labels count as errors."""
        features, codes = self.features(self.schema.numbers(x)), self.schema.codes(y)
        if len(features) != len(codes):
            raise UserError(f"x has {len(features)} rows and y {len(codes)}: give one label a row")
        return error_rate(linear_margins(self.weights, features, codes))


@dataclass(frozen=True)
class Certified:
    """Each certificate holds at its own δ, for its own model."""

    paper: CertifiedModel
    """Corollary 7 in the margin metric, for a posterior."""
    transfer: CertifiedModel
    """The transfer bound, for the mean of the priors."""
    holdout: CertifiedModel
    """The hold-out bound, for one prior."""
    euclidean: CertifiedModel
    """Corollary 7 in the Euclidean metric. It rests on the same event as `paper`."""


@dataclass(frozen=True)
class Search:
    sample: Sample
    candidates: tuple[Candidate, ...]
    grouped: bool = False

    def only(self, features: Sequence[str], blocks: Sequence[int] | None = None) -> "Search":
        """What a narrower search would have trained. Narrowing it by its results voids δ."""
        kept = [
            c
            for c in self.candidates
            if c.features.name in features and (blocks is None or c.k in blocks)
        ]
        return replace(self, candidates=tuple(kept))

    def budget(self, candidate: Candidate, delta: float) -> Budget:
        """The candidate's share of δ. The shares of all candidates sum to δ."""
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

        def model(kind: str, candidate: Candidate, budget: Budget) -> CertifiedModel:
            certificate = replace(getattr(candidate, kind)(budget), grouped=self.grouped)
            weights, nearest = candidate.posterior, min(candidate.distances)
            if kind == "holdout":
                weights, nearest = candidate.priors[certificate.chosen["prior"]], 0.0
            sample = candidate.sample
            choices = candidate.k, candidate.penalty, nearest, len(sample.y), len(sample.aside_y)
            return CertifiedModel(certificate, sample.schema, candidate.features, weights, *choices)

        # Trained on the transfer bound, a posterior would become a prior: it stays the mean.
        models = {kind: model(kind, *least(kind)) for kind in ("transfer", "holdout", "euclidean")}
        candidate, budget = least("paper")
        if posterior_name(posterior) == "bound":
            candidate = candidate.trained_on_bound(budget)
        return Certified(paper=model("paper", candidate, budget), **models)
