"""Turn the attributes of an estimator that 0.1 or 0.2 pickled into those of this release."""

from typing import Any

import numpy as np

from wasspac.bounds.streams import ErrorSums
from wasspac.data.running_scale import RunningScale, RunningUnits, Scaling
from wasspac.estimators._tally import UNSCORED, Tally


def upgraded(estimator: Any, old: dict[str, Any]) -> dict[str, Any]:
    """Return the attributes, with the defaults of all that was added since they were stored."""
    state = vars(type(estimator)()) | old
    if "radius_" not in state:
        return state
    state["scaler_"] = _running_scale(state["scaler_"], state.pop("radius_"))
    if "classes_" in state:
        state.setdefault("sharpness_", 1.0)
    if "state_" in state:
        state["tally_"] = _tally(state)
        if "units_" in state:  # two labels that have these units stand for the first call's
            centre, scale = units = state["units_"]
            labels = centre + scale * np.tile([-1.0, 1.0], 16)
            state["_running_units"] = RunningUnits(units, labels, 1, len(labels))
    return state


def _running_scale(scaler: Any, radius: float) -> RunningScale:
    """Carry on from scikit-learn's `StandardScaler`, and the radius that followed it."""
    n, d = int(np.max(scaler.n_samples_seen_)), scaler.n_features_in_
    centred, scaled = np.full(d, scaler.with_mean), np.full(d, scaler.with_std)
    mean = scaler.mean_ if scaler.with_std else np.zeros(d)
    variance = scaler.var_ if scaler.with_std else np.full(d, radius**2 / d)
    scaling = Scaling(mean * centred, 1 / scaler.scale_ if scaler.with_std else np.ones(d), radius)
    apart = mean - scaling.centre
    sums = n * np.array([apart, variance + apart**2])
    reach = radius / (np.sqrt(scaling.factors**2 @ sums[1] / n) or radius)
    return RunningScale(centred, scaled, scaling.centre, sums, n, reach, scaling, n + 1)


def _tally(state: dict[str, Any]) -> Tally:
    """Gather what were separate attributes. Release 0.1 had no sums, and no calibration."""
    doubt, sums = state.pop("_doubt", UNSCORED), state.pop("sums_", ErrorSums(False))
    is_linear = len(getattr(state["model_"], "sizes", ())) == 2
    later = state.pop("_next_sums", ErrorSums(is_linear))
    tally = Tally(sums, later) if doubt == UNSCORED else Tally(sums, sums, doubt)
    tally.best_sharpness = state.pop("sharpness_", 1.0)
    tally.calibrated_rows, tally.log_losses = state.pop("_calibration", (0, tally.log_losses))
    state.pop("_carried", None)
    return tally
