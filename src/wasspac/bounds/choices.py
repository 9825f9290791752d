"""The recipe's options. They have their own module so that checking them imports nothing heavy."""

from collections.abc import Sequence

from wasspac.config.lists import items
from wasspac.errors import unknown

KINDS = ("paper", "transfer", "holdout")
NO_CERTIFICATE = "none"
"""The kind of a row that only says why its dataset has no certificate."""
FEATURES = ("plain", "whitened", "nonlinear", "discriminant", "learned")
LABEL_FREE = FEATURES[:3]
"""The maps that `auto` tries. They read no label, so the model learns from the blocks alone."""
REGRESSION_KINDS = {"paper": "Theorem 2", "cross-validated": "cross-validated"}
"""The models that a regression's certificates are for, and the bound that each is stored with."""
IMAGES = {"mnist": (28, 28), "fashionmnist": (28, 28)}
USUAL_TEST_ROWS = 10_000
"""The size of the usual test set of the datasets in `IMAGES`. Its rows come last."""
POSTERIORS = ("mean", "bound")


def feature_names(features: str | Sequence[str]) -> tuple[str, ...]:
    """Return the feature maps that a name, a list or `a,b` asks for, once each and in order."""
    names = items(features) if isinstance(features, str) else features
    asked = {name.strip() for name in names} or {""}
    if wrong := sorted(asked - {"auto", *FEATURES}):
        raise unknown("certify_features value", wrong[0], ("auto", *FEATURES))
    return tuple(n for n in FEATURES if n in asked or ("auto" in asked and n in LABEL_FREE))


def posterior_name(posterior: str) -> str:
    if posterior not in ("auto", *POSTERIORS):
        raise unknown("certify_posterior value", posterior, ("auto", *POSTERIORS))
    return "bound" if posterior == "auto" else posterior
