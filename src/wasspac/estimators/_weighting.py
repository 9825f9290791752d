"""Read `sample_weight` and `class_weight` into one weight for each row."""

from typing import Any

import numpy as np
from sklearn.utils import check_array
from sklearn.utils.class_weight import compute_class_weight

from wasspac.errors import UserError


def weights_of(y: np.ndarray, sample_weight: Any, class_weight: Any = None) -> np.ndarray:
    weights = np.ones(len(y))
    if sample_weight is not None:
        weights = check_array(sample_weight, ensure_2d=False, dtype=float, input_name="weights")
        if weights.shape != y.shape or (weights < 0).any():
            raise UserError(
                f"sample_weight must be {len(y)} numbers, one per row, and none negative"
            )
    if class_weight is not None:
        classes, codes = np.unique(y, return_inverse=True)
        if isinstance(class_weight, dict):  # a batch may lack some of its classes
            class_weight = {name: class_weight.get(name, 1) for name in classes}
        with np.errstate(divide="ignore"):
            factors = compute_class_weight(
                class_weight, classes=classes, y=y, sample_weight=weights
            )
        if (factors < 0).any():
            raise UserError("class_weight must have no negative weight")
        weights = weights * np.nan_to_num(factors, posinf=0)[codes]
    return weights


def rows_to_fit(weights: np.ndarray, order: np.ndarray, is_certified: bool = False) -> np.ndarray:
    """Return the rows of `order` that a fit uses.

    A row with no weight is left out, and so has no effect on the preprocessing either. But a
    certificate is about the error on all rows, so a certified fit keeps them all.
    """
    if not weights.any():
        raise UserError("every sample weight is zero: give some rows a weight")
    return order if is_certified else order[weights[order] > 0]
