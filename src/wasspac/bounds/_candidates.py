"""One choice of features, K and λ, with the priors, posterior and certificates that it gives."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from wasspac.bounds import certificates
from wasspac.bounds._features import FeatureMap
from wasspac.bounds._posterior import train_on_bound
from wasspac.bounds._sample import Coded, Sample
from wasspac.bounds.lipschitz import lemma_8, margin_distance
from wasspac.bounds.margins import linear_margins
from wasspac.model.certificate import Budget, Certificate, recall_bounds

NEAR = (0.01, 0.03, 0.1, 0.3)
"""The thresholds t on learned features, whose priors share most rows and so lie close together."""


@dataclass(frozen=True)
class Candidate:
    """The K priors and the posterior for one choice of features, K and λ.

    Every certificate uses one row of each draw, which counts a common pattern as little as a rare
    one. So where wasspac inferred the draws, a certificate is the larger of that bound and the
    bound on all the rows.

    Attributes:
        views: The rows that the bounds are computed on, as the features of K blocks. The first view
            has one row of each draw. If the draws were inferred, a second view has all the rows.
    """

    features: FeatureMap
    penalty: float
    views: Sequence[Sequence[Coded]]
    priors: np.ndarray
    posterior: np.ndarray
    sample: Sample

    @property
    def k(self) -> int:
        return len(self.priors)

    @property
    def sizes(self) -> list[int]:
        """The number of draws in each block."""
        return [len(block.y) for block in self.views[0]]

    @property
    def grid(self) -> Sequence[float]:
        return NEAR if self.features.name == "learned" else certificates.GRID

    @cached_property
    def row_weights(self) -> list[float]:
        """How many independent rows one row of each view is worth."""
        return [1.0, self.sample.draws.row_weight][: len(self.views)]

    @cached_property
    def margins(self) -> list[list[np.ndarray]]:
        """The posterior's margins, for each view and block."""
        return [[linear_margins(self.posterior, b.x, b.y) for b in view] for view in self.views]

    @cached_property
    def prior_margins(self) -> list[list[np.ndarray]]:
        """The margins of prior i on block i, for each view."""
        return [
            [linear_margins(w, b.x, b.y) for w, b in zip(self.priors, view, strict=True)]
            for view in self.views
        ]

    @cached_property
    def distances(self) -> list[float]:
        return [margin_distance(self.posterior, prior) for prior in self.priors]

    def paper(self, budget: Budget) -> Certificate:
        return self._corollary_7(np.array(self.distances), budget, 1.0)

    def euclidean(self, budget: Budget) -> Certificate:
        distances = np.linalg.norm(self.priors - self.posterior, axis=(1, 2))
        return self._corollary_7(distances, budget, lemma_8())

    def transfer(self, budget: Budget) -> Certificate:
        return self._largest(
            [
                certificates.transfer(m, self.distances, budget, self.grid, weight)
                for m, weight in zip(self.prior_margins, self.row_weights, strict=True)
            ]
        )

    def holdout(self, budget: Budget) -> Certificate:
        """Return the hold-out certificate of the best prior, judged on its worse view."""
        budget, found = budget.split("priors", self.k), []
        for i in range(self.k):
            views = zip(self.prior_margins, self.row_weights, strict=True)
            both = self._largest([certificates.holdout([m[i]], budget, w) for m, w in views])
            found.append(replace(both, budget=budget, chosen=both.chosen | {"prior": i}))
        return min(found, key=lambda certificate: certificate.value)

    def recalls(self, budget: Budget, prior: int | None = None) -> np.ndarray:
        """Return lower bounds on each class's recall, for the posterior or for one prior.

        Each comes from the transfer or the hold-out bound, on the rows of that class alone.
        """
        budget, classes = budget.split("priors", self.k), self.sample.classes.tolist()
        if prior is None:
            budget = budget.split("thresholds", len(self.grid))
            thresholds = dict(enumerate(certificates.thresholds_for(self.distances, self.grid)))
        else:
            thresholds = {prior: 0.0}
        bounds = [
            [
                recall_bounds(view[i].labels, margins[i] <= t, classes, budget.level, weight)
                for i, t in thresholds.items()
            ]
            for view, margins, weight in zip(
                self.views, self.prior_margins, self.row_weights, strict=True
            )
        ]
        return np.max(bounds, axis=1).min(axis=0)

    def trained_on_bound(self, budget: Budget) -> "Candidate":
        """Train the posterior on the paper's bound, and keep the result if the bound is lower."""
        gamma = self.paper(budget).chosen["γ"]
        x, y, _ = map(np.concatenate, zip(*self.views[0], strict=True))
        w = train_on_bound(self.posterior, self.priors, self.sizes, x, y, gamma)
        return min(self, replace(self, posterior=w), key=lambda c: c.paper(budget).value)

    def _corollary_7(self, distances: np.ndarray, budget: Budget, lipschitz: float) -> Certificate:
        by_view = []
        for blocks in self.margins:
            margins, sizes = np.concatenate(blocks), [len(block) for block in blocks]
            by_view.append(certificates.paper(margins, sizes, distances, budget, lipschitz))
        return self._largest(by_view)

    def _largest(self, by_view: list[Certificate]) -> Certificate:
        by_view[0] = replace(by_view[0], grouped=self.sample.others is not None)
        return max(by_view, key=lambda certificate: certificate.value)
