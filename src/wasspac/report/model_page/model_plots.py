"""The plots of a model on its test rows."""

from typing import Any

import numpy as np
from sklearn.calibration import calibration_curve
from sklearn.inspection import permutation_importance
from sklearn.metrics import auc, roc_curve

from wasspac.data.own import Encoder
from wasspac.learn.models import answers
from wasspac.render.style import COLOURS, GREY, Plot, panels
from wasspac.report.model_page.losses import losses
from wasspac.runs.final_model import Tested

MOST_COLUMNS, SHOWN_COLUMNS = 200, 12
PERMUTED_CELLS = 40_000
"""The test rows times the columns times the repeats, which sets the time that permuting takes."""
MOST_POINTS = 3000


def importance(tested: Tested, by_class: bool) -> Plot | None:
    """Plot how much the loss rises when each column is shuffled, unless there are too many."""
    model, encoder = tested.model, tested.model.encoding.encoder
    assert isinstance(encoder, Encoder)
    names, owners = encoder.columns, encoder.owners
    if len(names) > MOST_COLUMNS or not isinstance(tested.x, np.ndarray):
        return None
    rows = np.random.default_rng(0).permutation(len(tested.y))[
        : max(300, PERMUTED_CELLS // len(names))
    ]
    x, y = tested.x[rows], tested.y[rows]

    # scikit-learn shuffles a table of row numbers, so that a category's columns move together.
    def score(_: Any, numbers: np.ndarray, y: np.ndarray) -> float:
        outputs = model.steps[1](np.take_along_axis(x, numbers[:, owners], axis=0))
        return -float(losses(answers(outputs), y, model.is_regression, by_class).mean())

    numbers = np.arange(len(y))[:, None].repeat(len(names), axis=1)
    repeats = int(np.clip(PERMUTED_CELLS // numbers.size, 1, 3))
    found = permutation_importance(
        model, numbers, y, scoring=score, n_repeats=repeats, random_state=0
    )
    top = np.argsort(-found.importances_mean, kind="stable")[:SHOWN_COLUMNS]
    figure, (ax,) = panels(1, size=(6.4, 0.8 + 0.22 * len(top)))
    ax.barh(range(len(top)), found.importances_mean[top], color=COLOURS[0])
    ax.set_yticks(range(len(top)), [names[i][:40] for i in top], parse_math=False)
    ax.set(
        xlabel="fall in mean recall" if by_class else "rise in error", ylim=(len(top) - 0.5, -0.5)
    )
    caption = (
        "Which columns matter: what is lost when one column is shuffled among the test rows. "
        "Columns that repeat each other's information each seem to matter less."
    )
    return Plot("importance", caption, figure)


def two_classes(tested: Tested, by_class: bool) -> Plot | None:
    """Plot the ROC curve and the calibration, for the rarer class."""
    if tested.outputs.shape[1] != 2 or len(set(tested.y)) < 2:
        return None
    rare = 1 - int(tested.constant)
    truth, chances = tested.y == rare, tested.model.probabilities(tested.outputs)[:, rare]
    figure, (left, right) = panels(2, size=(3.2, 3.0))
    false, true, _ = roc_curve(truth, chances)
    left.plot(false, true)
    left.set(title=f"ROC curve: area {auc(false, true):.3f}")
    left.set(xlabel="share of the others that are flagged", ylabel="share that is found")
    bins = int(np.clip(len(truth) // 30, 3, 10))
    observed, predicted = calibration_curve(truth, chances, n_bins=bins, strategy="quantile")
    right.plot(predicted, observed, "o-")
    right.set(title="Calibration", xlabel="predicted probability", ylabel="observed share")
    for ax in (left, right):
        ax.plot([0, 1], [0, 1], "--", color=GREY, lw=1)
    caption = (
        f"For the class {tested.model.encoding.classes.tolist()[rare]!r}. Guessing gives the "
        "dashed ROC curve, with an area of 0.5. Reliable probabilities lie on the dashed line."
    )
    if by_class:
        caption += " With class_weight=balanced they are too high for a rare class, by design."
    return Plot("two_classes", caption, figure)


def against_labels(tested: Tested, half_width: float) -> Plot:
    rows = np.random.default_rng(0).permutation(len(tested.y))[:MOST_POINTS]
    predicted, (figure, (ax,)) = tested.outputs[rows, 0], panels(1, size=(5.0, 3.8))
    ends = np.array([predicted.min(), predicted.max()])
    ax.fill_between(ends, ends - half_width, ends + half_width, alpha=0.2, lw=0)
    ax.plot(ends, ends, "--", color=GREY, lw=1)
    ax.plot(predicted, tested.y[rows], ".", color=COLOURS[0], alpha=0.5, ms=4)
    ax.set(xlabel="prediction", ylabel="true value")
    return Plot("against_labels", "The test rows. The band is the model's interval.", figure)


def along_time(tested: Tested, ours: np.ndarray) -> Plot:
    """Plot the mean loss in up to ten stretches of the test period. No date is cut in two."""
    assert tested.times is not None
    count = int(np.clip(len(ours) // 30, 2, 10))
    stretches = np.searchsorted(tested.times, tested.times) * count // len(ours)
    parts = [np.flatnonzero(stretches == stretch) for stretch in np.unique(stretches)]
    figure, (ax,) = panels(1, size=(6.4, 2.6))
    ax.plot(
        [tested.times[part[len(part) // 2]] for part in parts],
        [ours[part].mean() for part in parts],
        "o-",
    )
    ax.set(ylabel="test error", ylim=(0, None))
    ax.tick_params(axis="x", labelrotation=30)
    caption = "The error along the test period. If it rises, expect later rows to be worse still."
    return Plot("along_time", caption, figure)
