"""What an online estimator counts along its stream, for its certificate and its probabilities."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from wasspac.bounds.replays import Replays, stopped_after
from wasspac.bounds.streams import ErrorSums, LossSums
from wasspac.data.scaling import Matrix
from wasspac.files import Arrays
from wasspac.learn.driver import curves_of
from wasspac.learn.interface import OnlineTrace
from wasspac.migrations import older_tally
from wasspac.model.calibration import CALIBRATION_ROWS, SHARPNESS, margin_log_losses
from wasspac.model.certificate import Certificate

Sums = ErrorSums | LossSums
UNSCORED = "no row has come since those that fitted the preprocessing"
BATCH = 16
"""A call with fewer rows than this waits to be counted, together with the calls after it."""
MOST_WAITING = 256


class Learned(NamedTuple):
    """Some rows that have been learned. Every field has an entry for each row."""

    x: Matrix
    """The rows as they were given."""
    y: np.ndarray
    """The labels as the learner saw them."""
    trace: OnlineTrace
    extras: Arrays
    """A regression's `label`, with the `centre` and `scale` of its units, or else a classifier's
    output `scale`."""

    @classmethod
    def joined(cls, parts: list["Learned"]) -> "Learned":
        x, y, traces, extras = zip(*parts, strict=True)
        return cls(
            np.concatenate(x),
            np.concatenate(y),
            OnlineTrace.joined(traces),
            {name: np.concatenate([part[name] for part in extras]) for name in extras[0]},
        )


@dataclass
class Tally:
    warm_up: Sums
    """The sums over the first call's rows, which give only a diagnostic."""
    scored: Sums
    """The sums over the later rows."""
    doubt: str = ""
    """The reason why even `scored` gives no certificate, if there is one."""
    stopped: str = ""
    replays: Replays = field(default_factory=Replays)
    waiting: list[Learned] = field(default_factory=list)
    calibrated_rows: int = 0
    log_losses: np.ndarray = field(default_factory=lambda: np.zeros(len(SHARPNESS)))
    best_sharpness: float = 1.0

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(older_tally(state, Replays))

    def add_warm_up(self, rows: Learned) -> None:
        self.warm_up.add(self._curves(rows))
        self.replays.find(rows.x, rows.extras.get("label", rows.y))

    def add(self, rows: Learned) -> None:
        if len(rows.y) >= BATCH or not isinstance(rows.x, np.ndarray):
            self._catch_up()
            self._count(rows)
        else:
            self.waiting.append(rows._replace(x=rows.x.copy()))  # callers reuse their arrays
            if len(self.waiting) == MOST_WAITING:
                self._catch_up()

    def certificate(self, delta: float) -> Certificate:
        self._catch_up()
        if self.scored.m:
            return replace(self.scored.certificate(delta, self.doubt), stopped=self.stopped)
        return self.warm_up.certificate(delta, self.stopped or UNSCORED)

    def sharpness(self) -> float:
        self._catch_up()
        return self.best_sharpness

    def _catch_up(self) -> None:
        waiting, self.waiting = self.waiting, []
        if waiting:
            self._count(Learned.joined(waiting))

    def _count(self, rows: Learned) -> None:
        if self.stopped:
            return
        end = self.replays.find(rows.x, rows.extras.get("label", rows.y))
        curves = self._curves(rows, calibrates=end is None)
        if end != 0:
            self.scored.add({name: curve[:end] for name, curve in curves.items()})
        if end is not None:
            self.stopped = stopped_after(self.warm_up.m + self.scored.m)

    def _curves(self, rows: Learned, calibrates: bool = True) -> Arrays:
        """Return the rows' curves, and calibrate a classifier on them.

        A row's margin before it was learned is a held-out score, against its nearest rival.
        """
        curves = curves_of(rows.trace, rows.y) | rows.extras
        if calibrates and "margin" in curves:
            margins = (curves["scale"] * curves["margin_before"])[-CALIBRATION_ROWS:]
            self.log_losses = self.log_losses + margin_log_losses(margins, self.calibrated_rows)
            self.calibrated_rows += len(margins)
            self.best_sharpness = float(SHARPNESS[self.log_losses.argmin()])
        return curves
