"""The one function that chooses a backend, for the workflow and for the estimators."""

from collections.abc import Set

from wasspac.errors import UserError

FUSED_AND_TORCH = "fused+torch"
"""The name of the fused backend where torch does a part of the work, and so may move the bits."""


def choose_backend(
    asked: str,
    device: str,
    own: Set[str] = frozenset(),
    is_online: bool = False,
    has_priors: bool = False,
) -> str:
    """Return the backend that does the work. `auto` and `fused` give way to torch where needed.

    `own` names the parts that the user supplies: loss, distance, model, optimiser or train.
    """
    if asked == "fused" and device != "cpu":
        raise UserError(f"backend=fused runs on CPUs: use backend=torch or stacked with {device}")
    if "optimiser" in own:  # a stack would share the optimiser's state among its members
        return "torch"
    if asked not in ("auto", "fused"):
        return asked
    if device != "cpu":
        return "stacked"
    if not own:
        return "fused"
    if own <= {"distance", "train"} and not is_online:
        return FUSED_AND_TORCH
    return "stacked" if "loss" in own and "model" not in own and has_priors else "torch"
