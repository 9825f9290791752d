"""Train linear models that stay near their priors, and certify them.

`certify` is the whole recipe. It has two halves: `search` trains K priors for every choice of
features, K and λ, and `Search.certify` divides δ among those choices and keeps the least bounds.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from wasspac.bounds import certificates
from wasspac.bounds.certificates import Budget, Certificate
from wasspac.bounds.choices import feature_names, posterior_name
from wasspac.bounds.features import FeatureMap, fit_features
from wasspac.bounds.lipschitz import lemma_8, margin_distance
from wasspac.bounds.margins import error_rate, linear_margins, linear_scores
from wasspac.bounds.posterior import train_on_bound
from wasspac.bounds.priors import fit_priors, split
from wasspac.bounds.sample import Fittable, Sample, Schema, draw
from wasspac.bounds.theorems import check_delta
from wasspac.errors import UserError

PENALTIES = (1e-1, 1e-2, 1e-3, 1e-4)
BLOCKS = (4, 16)
MORE_BLOCKS = 32
NARROW = 256
"""Up to this many features, where it is cheap, `MORE_BLOCKS` is tried too."""


@dataclass(frozen=True)
class Candidate:
    """One choice of features, K and λ: its priors, and a posterior."""

    features: FeatureMap
    penalty: float
    x: np.ndarray
    y: np.ndarray
    priors: np.ndarray
    posterior: np.ndarray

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
        return certificates.transfer(self.prior_margins, self.distances, budget)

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

    def only(self, features: Sequence[str], blocks: Sequence[int] | None = None) -> "Search":
        """What a narrower search would have trained. Narrowing it by its results voids δ."""
        kept = [
            c
            for c in self.candidates
            if c.features.name in features and (blocks is None or c.k in blocks)
        ]
        return Search(self.sample, tuple(kept))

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
            certificate = getattr(candidate, kind)(budget)
            weights, nearest = candidate.posterior, min(candidate.distances)
            if kind == "holdout":
                weights, nearest = candidate.priors[certificate.chosen["prior"]], 0.0
            choices = candidate.k, candidate.penalty, nearest
            return CertifiedModel(
                certificate, self.sample.schema, candidate.features, weights, *choices
            )

        # Trained on the transfer bound, a posterior would become a prior: it stays the mean.
        models = {kind: model(kind, *least(kind)) for kind in ("transfer", "holdout", "euclidean")}
        candidate, budget = least("paper")
        if posterior_name(posterior) == "bound":
            candidate = candidate.trained_on_bound(budget)
        return Certified(paper=model("paper", candidate, budget), **models)


def certify(
    x: Any,
    y: Any,
    *,
    delta: float = 0.05,
    seed: int = 0,
    features: str | Sequence[str] = "auto",
    posterior: str = "auto",
    blocks: Sequence[int] | None = None,
    penalties: Sequence[float] = PENALTIES,
    encoder: Fittable | None = None,
    image_shape: tuple[int, int] | None = None,
) -> Certified:
    """Train classifiers on raw rows `x` with labels `y`, and bound their error rates.

    The rows must be independent draws from one distribution, and nothing may have been fitted on
    them: do not scale, select or encode columns first. Trying several seeds or options and keeping
    the best is a choice too, so divide `delta` by their number.

    delta        the probability, over the sample, that a certificate is wrong
    seed         of the shuffle and the random features
    features     `auto`, or maps to choose among: plain, whitened, nonlinear, discriminant
    posterior    for the paper's bound: `mean` of the priors, or trained on the `bound` (`auto`)
    blocks       the values of K to choose among; by default 4, 16 and, where it is cheap, 32
    penalties    the values of λ to choose among
    encoder      an unfitted transformer of raw columns; it is fitted on the rows set aside.
                 By default a data frame gets `wasspac.data.own.Encoder`, and an array none
    image_shape  (height, width), if each row is a grey image
    """
    check_delta(delta)
    posterior = posterior_name(posterior)
    sample = draw(x, y, seed, encoder)
    return search(sample, seed, features, blocks, penalties, image_shape).certify(delta, posterior)


def search(
    sample: Sample,
    seed: int = 0,
    features: str | Sequence[str] = "auto",
    blocks: Sequence[int] | None = None,
    penalties: Sequence[float] = PENALTIES,
    image_shape: tuple[int, int] | None = None,
) -> Search:
    """Train every candidate. The arguments are those of `certify`."""
    m, width = sample.x.shape
    if blocks is not None and not (len(blocks) and all(k in range(2, m + 1) for k in blocks)):
        raise UserError(f"blocks is {blocks}: with {m} rows, give whole numbers from 2 to {m}")
    if not (len(penalties) and all(0 < penalty < math.inf for penalty in penalties)):
        raise UserError(f"penalties is {penalties}: give numbers above 0, such as {PENALTIES}")
    if image_shape is not None and (len(image_shape) != 2 or math.prod(image_shape) != width):
        raise UserError(f"image_shape is {image_shape}: give (height, width) of {width} pixels")
    maps = [
        fit_features(name, sample.aside_x, sample.aside_y, image_shape, seed)
        for name in feature_names(features)
    ]
    penalties = sorted(set(penalties), reverse=True)
    return Search(sample, tuple(c for f in maps for c in _train(sample, f, blocks, penalties)))


def _train(
    sample: Sample, features: FeatureMap, blocks: Sequence[int] | None, penalties: Sequence[float]
) -> Iterator[Candidate]:
    x, y, aside = features(sample.x), sample.y, features(sample.aside_x)
    if blocks is None:
        affordable = x.shape[1] <= NARROW and len(y) >= MORE_BLOCKS
        blocks = (*BLOCKS, MORE_BLOCKS) if affordable else BLOCKS
    for k in sorted(set(map(int, blocks))):
        parts = [(x[block], y[block]) for block in split(len(y), k)]
        path = fit_priors(parts, len(sample.schema.classes), penalties, aside)
        for penalty, priors in zip(penalties, path, strict=True):
            yield Candidate(features, penalty, x, y, priors, priors.mean(axis=0))
