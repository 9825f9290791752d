"""Train linear models that stay near their priors, and certify them.

`certify` is the whole recipe. It has two halves: `search` trains K priors for every choice of
features, K and λ, and `Search.certify` divides δ among those choices and keeps the least bounds.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from wasspac.bounds import any_model
from wasspac.bounds.any_model import HeldOutModel
from wasspac.bounds.candidates import Candidate, Certified, CertifiedModel, Search
from wasspac.bounds.choices import feature_names, posterior_name
from wasspac.bounds.features import FeatureMap, centring, fit_features
from wasspac.bounds.priors import fit_priors, split
from wasspac.bounds.risk import ASIDE_SHARE
from wasspac.bounds.sample import Fittable, Sample, checked, copies_among, divide, draw
from wasspac.bounds.theorems import check_delta
from wasspac.errors import UserError, unknown, warn

__all__ = ["Candidate", "Certified", "CertifiedModel", "Search", "certify", "search"]

PENALTIES = (1e-1, 1e-2, 1e-3, 1e-4)
BLOCKS = (4, 16)
MORE_BLOCKS = 32
NARROW = 256
"""Up to this many features, where it is cheap, `MORE_BLOCKS` is tried too."""
LEARNED_BLOCKS, LEARNED_PENALTIES = (2,), (3e-2,)
"""Learned features leave the head little to choose, and every choice would cost δ."""
ASIDE = 0.6
"""The share of the rows that a network or a user's model learns from, by default."""


@dataclass(frozen=True)
class HeldOut:
    """What `certify` gives for a model of your own, which has no priors to be near."""

    holdout: HeldOutModel
    paper = transfer = euclidean = None


def certify(
    x: Any,
    y: Any,
    *,
    delta: float = 0.05,
    seed: int = 0,
    features: str | Sequence[str] = "auto",
    posterior: str = "auto",
    blocks: Sequence[int] | None = None,
    penalties: Sequence[float] | None = None,
    encoder: Fittable | None = None,
    image_shape: tuple[int, int] | None = None,
    model: Any = None,
    extractor: Any = None,
    aside: float | None = None,
    groups: Any = None,
) -> Certified | HeldOut:
    """Train classifiers on raw rows `x` with labels `y`, and bound their error rates.

    The rows must be independent draws from one distribution, and nothing may have been fitted on
    them: do not scale, select or encode columns first. Trying several seeds or options and keeping
    the best is a choice too, so divide `delta` by their number.

    delta        the probability, over the sample, that a certificate is wrong
    seed         of the shuffle, the random features and the training
    features     `auto`, or maps to choose among: plain, whitened, nonlinear, discriminant, learned
    posterior    for the paper's bound: `mean` of the priors, or trained on the `bound` (`auto`)
    blocks       the values of K to choose among; by default 4, 16 and, where it is cheap, 32
    penalties    the values of λ to choose among
    encoder      an unfitted transformer of raw columns; it is fitted on the rows set aside.
                 By default a data frame gets `wasspac.data.own.Encoder`, and an array none
    image_shape  (height, width), if each row is a grey image
    model        a scikit-learn classifier, or a torch module with a score for each class in sorted
                 order. A copy learns from the rows set aside, and gets the hold-out certificate
    extractor    a scikit-learn transformer or a torch module, in place of `features`. A copy learns
                 from the rows set aside, unless it is frozen, and a linear head is certified on it
    aside        the share of the rows set aside, from which the priors then learn too. By default
                 it is 0.6 for whatever learns there, and otherwise 0.05 for preprocessing alone
    groups       a group for each row, or the name of a column of them. Groups are then the
                 independent draws, and a bound is on a random row of a new group
    """
    check_delta(delta)
    posterior, (x, y) = posterior_name(posterior), checked(x, y)
    if model is not None and extractor is not None:
        raise UserError("give model or extractor, not both: a pipeline can join them as one model")
    if isinstance(groups, str):
        if groups not in (names := [*map(str, getattr(x, "columns", ["a column of x"]))]):
            raise unknown("column of groups", groups, names)
        x, groups = x.drop(columns=groups), x[groups]
    if groups is None and (copies := copies_among(x, y)):
        warn(copies)
    if model is not None:
        held = _hold_out(
            model, x, y, seed, encoder, ASIDE if aside is None else aside, groups, delta
        )
        certificate = replace(held.certificate, grouped=groups is not None)
        return HeldOut(replace(held, certificate=certificate))
    if extractor is None:
        found = search_all(
            x, y, seed, features, blocks, penalties, image_shape, encoder, aside, groups
        )
    else:
        sample, feature_map = _extract(extractor, x, y, seed, encoder, aside, groups)
        _check(sample, blocks, penalties)
        trained = _train(sample, feature_map, blocks or (2, 4), penalties)
        found = Search(sample, tuple(trained), groups is not None)
    return found.certify(delta, posterior)


def _hold_out(
    model: Any, x: Any, y: Any, seed: int, encoder: Any, aside: float, groups: Any, delta: float
) -> HeldOutModel:
    if any_model.is_module(model):
        sample = draw(x, y, seed, encoder, aside, groups)
        return any_model.of_module(model, sample, _shape(x, sample), seed, delta)
    estimator = any_model.unfitted(model, encoder, "predict", seed)
    return any_model.of_estimator(estimator, x, y, divide(y, seed, aside, groups), delta)


def _extract(
    extractor: Any, x: Any, y: Any, seed: int, encoder: Any, aside: float | None, groups: Any
) -> tuple[Sample, FeatureMap]:
    if aside is None:
        aside = ASIDE_SHARE if any_model.is_frozen(extractor) else ASIDE
    if any_model.is_module(extractor):
        sample = draw(x, y, seed, encoder, aside, groups)
        return sample, any_model.extracted(extractor, sample, _shape(x, sample), seed)
    transformer = any_model.unfitted(extractor, encoder, "transform", seed)
    sample = draw(x, y, seed, transformer, aside, groups, supervised=True)
    return sample, FeatureMap("extractor", (centring(sample.aside_x),))


def _shape(x: Any, sample: Sample) -> tuple[int, ...]:
    """Of one row, as a module takes it."""
    return (sample.schema.width,) if sample.schema.encoder else tuple(x.shape[1:])


def search_all(
    x: Any,
    y: Any,
    seed: int,
    features: str | Sequence[str],
    blocks: Sequence[int] | None = None,
    penalties: Sequence[float] | None = None,
    image_shape: tuple[int, int] | None = None,
    encoder: Fittable | None = None,
    aside: float | None = None,
    groups: Any = None,
) -> Search:
    """`search`, from raw rows. By default, learned features set more rows aside than others do."""
    by_share: dict[float | None, list[str]] = {}
    for name in feature_names(features):
        by_share.setdefault(ASIDE if aside is None and name == "learned" else aside, []).append(
            name
        )
    found = [
        search(
            draw(x, y, seed, encoder, share, groups), seed, names, blocks, penalties, image_shape
        )
        for share, names in by_share.items()
    ]
    candidates = tuple(candidate for one in found for candidate in one.candidates)
    return Search(found[0].sample, candidates, groups is not None)


def search(
    sample: Sample,
    seed: int = 0,
    features: str | Sequence[str] = "auto",
    blocks: Sequence[int] | None = None,
    penalties: Sequence[float] | None = None,
    image_shape: tuple[int, int] | None = None,
) -> Search:
    """Train every candidate. The arguments are those of `certify`."""
    _check(sample, blocks, penalties)
    width = sample.schema.width
    if image_shape is not None and (len(image_shape) != 2 or math.prod(image_shape) != width):
        raise UserError(f"image_shape is {image_shape}: give (height, width) of {width} pixels")
    maps = [
        fit_features(name, sample.aside_x, sample.aside_y, image_shape, seed)
        for name in feature_names(features)
    ]
    return Search(sample, tuple(c for f in maps for c in _train(sample, f, blocks, penalties)))


def _check(sample: Sample, blocks: Sequence[int] | None, penalties: Sequence[float] | None) -> None:
    m = len(sample.y)
    if blocks is not None and not (len(blocks) and all(k in range(2, m + 1) for k in blocks)):
        raise UserError(f"blocks is {blocks}: with {m} rows, give whole numbers from 2 to {m}")
    if penalties is not None and not (len(penalties) and all(0 < p < math.inf for p in penalties)):
        raise UserError(f"penalties is {penalties}: give numbers above 0, such as {PENALTIES}")


def _train(
    sample: Sample,
    features: FeatureMap,
    blocks: Sequence[int] | None,
    penalties: Sequence[float] | None,
) -> Iterator[Candidate]:
    x, y, aside = features(sample.x), sample.y, features(sample.aside_x)
    affordable, learned = x.shape[1] <= NARROW and len(y) >= MORE_BLOCKS, features.name == "learned"
    if blocks is None:
        blocks = LEARNED_BLOCKS if learned else (*BLOCKS, MORE_BLOCKS) if affordable else BLOCKS
    if penalties is None:
        penalties = LEARNED_PENALTIES if learned else PENALTIES
    penalties, labels = (
        sorted(set(penalties), reverse=True),
        sample.aside_y if sample.teaches else None,
    )
    all_x, all_y, places = x, y, np.arange(len(y))
    if sample.others:
        more = features(sample.others[0]), *sample.others[1:]
        all_x, all_y, places = map(np.concatenate, zip((x, y, places), more, strict=True))
    for k in sorted(set(map(int, blocks))):
        members = [(block.start <= places) & (places < block.stop) for block in split(len(y), k)]
        parts = [(all_x[rows], all_y[rows]) for rows in members]
        path = fit_priors(parts, len(sample.schema.classes), penalties, aside, labels)
        for penalty, priors in zip(penalties, path, strict=True):
            yield Candidate(features, penalty, x, y, priors, priors.mean(axis=0), sample)
