"""One shuffle of one dataset: the recipe's certificates, and what each idea added, as records."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np

from wasspac.bounds.certificates import Certificate
from wasspac.bounds.choices import KINDS, LABEL_FREE
from wasspac.bounds.features import FeatureMap
from wasspac.bounds.margins import error_rate, linear_margins
from wasspac.bounds.recipe import BLOCKS, MORE_BLOCKS, Certified, Search

Row = dict[str, Any]


def describe(certificate: Certificate, test_error: float) -> Row:
    """The columns of certificates.csv that every certificate has."""
    threshold = certificate.chosen.get("t", np.inf)
    return {
        "kind": certificate.source,
        "bound": certificate.value,
        "test_error": test_error,
        "delta": certificate.budget.delta,
        "delta_split": str(certificate.budget),
        "gamma": certificate.chosen.get("γ"),
        "t": threshold if np.isfinite(threshold) else None,
        **certificate.terms,
    }


def maps_to_train(features: Sequence[str]) -> tuple[str, ...]:
    """Those asked for; the default's table of ideas shows the discriminant map as well."""
    return (*features, "discriminant") if tuple(features) == LABEL_FREE else tuple(features)


def records(
    search: Search, features: Sequence[str], posterior: str, delta: float, test_x: Any, test_y: Any
) -> dict[str, list[Row]]:
    """The certificates for `features` and `posterior`, and those of each step toward them.

    The test rows only measure models that are already chosen.
    """
    schema = search.sample.schema
    numbers, codes = schema.numbers(test_x), schema.codes(test_y)

    @cache
    def mapped(feature_map: FeatureMap) -> np.ndarray:
        return feature_map(numbers)

    def rows(result: Certified) -> Iterator[Row]:
        for kind in KINDS:
            model = getattr(result, kind)
            error = error_rate(linear_margins(model.weights, mapped(model.features), codes))
            yield describe(model.certificate, error) | {
                "valid": True,
                "m": len(search.sample.y),
                "features": model.features.name,
                "K": model.k,
                "lambda": model.penalty,
                "nearest_prior": model.nearest_prior,
                "bound_euclidean": result.euclidean.certificate.value if kind == "paper" else None,
            }

    asked = search.only(features)
    final = asked.certify(delta, posterior)
    steps = {
        f"+ {name}" if i else name: search.only(features[: i + 1], BLOCKS).certify(delta, "mean")
        for i, name in enumerate(features)
    }
    steps[f"+ K = {MORE_BLOCKS}"] = asked.certify(delta, "mean")
    if posterior == "bound":
        steps["+ trained posterior"] = final
    if len(asked.candidates) < len(search.candidates):
        steps["+ discriminant"] = search.certify(delta, posterior)
    ideas = [row | {"idea": idea} for idea, result in steps.items() for row in rows(result)]
    return {"certificates": list(rows(final)), "ideas": ideas}
