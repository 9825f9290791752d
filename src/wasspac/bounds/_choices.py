"""The recipe's options, apart from the recipe so that checking them imports nothing heavy."""

from collections.abc import Sequence

from wasspac.config.lists import items
from wasspac.errors import unknown

KINDS = ("paper", "transfer", "holdout")
NO_CERTIFICATE = "none"
"""The kind of a row that only says why its dataset has no certificate."""
FEATURES = ("plain", "whitened", "nonlinear", "discriminant", "learned")
LABEL_FREE = FEATURES[:3]
"""What `auto` tries. These maps read no label, so the blocks teach the model all it knows."""
REGRESSION_KINDS = {"paper": "Theorem 2", "cross-validated": "cross-validated"}
"""The models that a regression's certificates are for, and the bound that each is stored with."""
IMAGES = {"mnist": (28, 28), "fashionmnist": (28, 28)}
USUAL_TEST_ROWS = 10_000
"""Of those images. They are the last."""
POSTERIORS = ("mean", "bound")


def feature_names(features: str | Sequence[str]) -> tuple[str, ...]:
    """The maps asked for by a name, a list of names or `a,b`, each once and in a fixed order."""
    names = items(features) if isinstance(features, str) else features
    asked = {name.strip() for name in names} or {""}
    for name in sorted(asked - {"auto", *FEATURES}):
        raise unknown("certify_features value", name, ("auto", *FEATURES))
    return tuple(n for n in FEATURES if n in asked or ("auto" in asked and n in LABEL_FREE))


def posterior_name(posterior: str) -> str:
    if posterior not in ("auto", *POSTERIORS):
        raise unknown("certify_posterior value", posterior, ("auto", *POSTERIORS))
    return "bound" if posterior == "auto" else posterior
