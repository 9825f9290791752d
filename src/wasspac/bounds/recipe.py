"""Train linear models that stay near their priors, and certify them.

`certify` runs the recipe in two steps: `search` trains K priors for every choice of features, K and
λ, and `Search.certify` divides δ among those choices and keeps the least bounds.
"""

import math
import warnings
from collections.abc import Iterator, Sequence
from copy import deepcopy
from typing import Any

import numpy as np

from wasspac.bounds import _any_model
from wasspac.bounds._candidates import Candidate
from wasspac.bounds._features import FeatureMap, centring, fit_features
from wasspac.bounds._priors import fit_priors
from wasspac.bounds._sample import Coded, Fittable, Sample, checked, sample_of
from wasspac.bounds._selection import Certified, CertifiedModel, Search
from wasspac.bounds.choices import feature_names, posterior_name
from wasspac.data.draws import Draws
from wasspac.data.draws.find import find_draws
from wasspac.data.scaling import take, without_column
from wasspac.data.splits import ASIDE_SHARE, TooFewDrawsError, blocks_of, divide
from wasspac.errors import UserError
from wasspac.model.certificate import check_delta
from wasspac.model.trained import TrainedModel

__all__ = ["Candidate", "Certified", "CertifiedModel", "Search", "certify", "search"]

PENALTIES = (1e-1, 1e-2, 1e-3, 1e-4)
BLOCKS = (4, 16)
MORE_BLOCKS = 32
NARROW = 256
"""`MORE_BLOCKS` is also tried as K with at most this many features, where it is cheap."""
LEARNED_BLOCKS, LEARNED_PENALTIES = (2,), (3e-2,)
"""Learned features leave the head little to choose, and every choice would cost δ."""
ASIDE = 0.6
"""The share of the rows that a network or a user's model learns from, by default."""


HeldOut = Certified  # the name in the pickles of earlier releases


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
    independent: bool = False,
    time: str | None = None,
) -> Certified:
    """Train classifiers on raw rows `x` with labels `y`, and bound their error rates.

    Rows that share a subject or a cluster, are copies, or form a run count as one draw, and each
    certificate says what it covers. Nothing may have been fitted on the rows: do not scale, select
    or encode columns first. Trying several seeds or options and keeping the best is a choice too,
    so divide `delta` by their number.

    delta        the probability, over the sample, that a certificate is wrong
    seed         the seed of the shuffle, the random features and the training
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
                 it is 0.6 if a model is trained on them, and 0.05 if they only fit preprocessing.
                 With 0, or a frozen `model`, that model is certified as it is, on all the rows
    groups       a group for each row, or the name of a column of them, in place of the subject
                 column and the runs that are otherwise looked for
    independent  whether to take every row as its own draw
    time         "none" if the rows' dates do not matter. Otherwise dated rows are refused, since no
                 sample bounds the error on later ones
    """
    check_delta(delta)
    posterior, (x, y) = posterior_name(posterior), checked(x, y)
    if model is not None and extractor is not None:
        raise UserError("give model or extractor, not both: a pipeline can join them as one model")
    if independent and groups is not None:
        raise UserError(
            "groups joins rows, and independent=True keeps them apart: give one of the two"
        )
    draws = Draws.separate(len(y)) if independent else find_draws(x, y, groups, time=time)
    if draws.doubt:
        raise TooFewDrawsError(f"no certificate: {draws.doubt}")
    if draws.note:
        warnings.warn(draws.note, stacklevel=2)
    if not any(_any_model.names_column(e, draws.column or "") for e in (model, extractor, encoder)):
        x = without_column(x, draws.column)
    if model is not None:
        return Certified(_hold_out(model, x, y, seed, encoder, aside, draws, delta))
    if extractor is None:
        found = search_all(
            x, y, seed, features, blocks, penalties, image_shape, encoder, aside, draws
        )
    else:
        sample, feature_map = _extract(extractor, x, y, seed, encoder, aside, draws)
        _check(sample, blocks, penalties)
        found = Search(sample, tuple(_train(sample, feature_map, blocks or (2, 4), penalties)))
    return found.certify(delta, posterior)


def _hold_out(
    model: Any,
    x: Any,
    y: np.ndarray,
    seed: int,
    encoder: Any,
    aside: float | None,
    draws: Draws,
    delta: float,
) -> TrainedModel:
    subject = draws.column_absent_from(x)
    share, rows = ASIDE if aside is None else aside, np.arange(len(y))
    if aside == 0 or (_any_model.is_frozen(model) and encoder is None):
        if encoder is not None:
            raise UserError("aside=0 leaves no row to fit the encoder: make it part of the model")
        if _any_model.is_module(model):
            trained = _any_model.of_trained_module(model, x, y, subject)
        else:  # Keep a copy, so that training the user's model further cannot alter this one.
            trained = _any_model.of_estimator(deepcopy(model), y, subject)
    elif _any_model.is_module(model):
        sample = sample_of(x, y, seed, encoder, share, draws)
        trained = _any_model.of_module(model, sample, _shape(x, sample), seed)
        rows = sample.division.held_out
    else:
        estimator = _any_model.unfitted(model, encoder, "predict", seed)
        parts = divide(draws.codes, seed, share, y)
        fitted = estimator.fit(take(x, parts.aside), y[parts.aside])
        trained, rows = _any_model.of_estimator(fitted, y, subject), parts.held_out
    return _any_model.certified(trained, x, y, rows, draws, delta)


def _extract(
    extractor: Any, x: Any, y: Any, seed: int, encoder: Any, aside: float | None, draws: Draws
) -> tuple[Sample, FeatureMap]:
    if aside is None:
        aside = ASIDE_SHARE if _any_model.is_frozen(extractor) else ASIDE
    if _any_model.is_module(extractor):
        sample = sample_of(x, y, seed, encoder, aside, draws)
        return sample, _any_model.extracted(extractor, sample, _shape(x, sample), seed)
    transformer = _any_model.unfitted(extractor, encoder, "transform", seed)
    sample = sample_of(x, y, seed, transformer, aside, draws, supervised=True)
    return sample, FeatureMap("extractor", (centring(sample.aside.x),))


def _shape(x: Any, sample: Sample) -> tuple[int, ...]:
    """Return the shape of one row, as a torch module takes it."""
    return (sample.encoding.width,) if sample.encoding.encoder else tuple(x.shape[1:])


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
    draws: Draws | None = None,
) -> Search:
    """Run `search` on raw rows. By default, more rows are set aside for learned features."""
    by_share: dict[float | None, list[str]] = {}
    for name in feature_names(features):
        share = ASIDE if aside is None and name == "learned" else aside
        by_share.setdefault(share, []).append(name)
    found = [
        search(
            sample_of(x, y, seed, encoder, share, draws),
            seed,
            names,
            blocks,
            penalties,
            image_shape,
        )
        for share, names in by_share.items()
    ]
    candidates = tuple(candidate for one in found for candidate in one.candidates)
    return Search(found[0].sample, candidates)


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
    width = sample.encoding.width
    if image_shape is not None and (len(image_shape) != 2 or math.prod(image_shape) != width):
        raise UserError(f"image_shape is {image_shape}: give (height, width) of {width} pixels")
    maps = [
        fit_features(name, sample.aside.x, sample.aside.y, image_shape, seed)
        for name in feature_names(features)
    ]
    return Search(sample, tuple(c for f in maps for c in _train(sample, f, blocks, penalties)))


def _check(sample: Sample, blocks: Sequence[int] | None, penalties: Sequence[float] | None) -> None:
    m = len(sample.S.y)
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
    rows, aside = sample.S._replace(x=features(sample.S.x)), features(sample.aside.x)
    m, learned = len(rows.y), features.name == "learned"
    if blocks is None:
        if learned:
            blocks = LEARNED_BLOCKS
        elif rows.x.shape[1] <= NARROW:
            blocks = (*BLOCKS, MORE_BLOCKS)
        else:
            blocks = BLOCKS
        blocks = [k for k in blocks if k <= m]
    if penalties is None:
        penalties = LEARNED_PENALTIES if learned else PENALTIES
    penalties = sorted(set(penalties), reverse=True)
    labels = sample.aside.y if sample.priors_use_aside else None
    others = sample.others and sample.others._replace(x=features(sample.others.x))
    for k in sorted(set(map(int, blocks))):
        ranges = blocks_of(m, k)
        one_each = all_rows = [Coded(*(part[b.start : b.stop] for part in rows)) for b in ranges]
        if others:
            leaders = sample.division.leaders
            all_rows = [
                _joined(block, others, (b.start <= leaders) & (leaders < b.stop))
                for block, b in zip(one_each, ranges, strict=True)
            ]
        views = [one_each, all_rows] if others and sample.draws.inferred else [one_each]
        parts = [(block.x, block.y) for block in all_rows]
        path = fit_priors(parts, len(sample.encoding.classes), penalties, aside, labels)
        for penalty, priors in zip(penalties, path, strict=True):
            yield Candidate(features, penalty, views, priors, priors.mean(axis=0), sample)


def _joined(block: Coded, others: Coded, chosen: np.ndarray) -> Coded:
    return Coded(*(np.concatenate([a, b[chosen]]) for a, b in zip(block, others, strict=True)))
