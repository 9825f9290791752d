"""Every constant of training. The defaults are those of the published runs."""

import math
from dataclasses import dataclass
from typing import Literal

from wasspac.config.keys import key
from wasspac.errors import UserError, unknown

PAPER_ALPHAS = (0.0, 0.2, 0.4, 0.6, 0.8, 1.0)
PAPER_EPSILONS = ("1/m", "1/sqrt(m)")


@dataclass(frozen=True)
class Hyperparameters:
    depth: int = key(2, "Number of hidden layers", "nn", ge=1, le=100)
    width: int = key(600, "Number of units in each hidden layer", "nn", ge=1, le=100_000)
    slope: float = key(0.01, "Slope of the leaky ReLU below zero", "nn", ge=0, le=1)
    init_std: float = key(0.04, "Standard deviation of the starting weights", "nn", gt=0)
    init_clip: float = key(0.08, "Starting weights are clipped to ± this value", "nn", gt=0)
    init_bias: float = key(0.1, "Starting value of hidden biases", "nn", ge=-1e6, le=1e6)
    biased_layers: Literal["first", "hidden"] = key(
        "first",
        "Layers whose biases start at `init_bias`: first, or hidden for all hidden layers",
        "nn",
    )
    output_scale: bool = key(True, "Learn the output scale exp(s)")
    eta: float = key(1.0, "The margin's η; in a regression, a factor on the loss", gt=0)
    ties: Literal["argmax", "error"] = key(
        "argmax", "How a tie for the top score counts: argmax (the first class wins) or error"
    )
    cocob_alpha: float = key(1e5, "The α of the COCOB optimiser", gt=0)
    tf32: bool = key(False, "Let a GPU multiply in TF32, with 10 bits in place of 23", "gpu")

    steps: int = key(20_000, "Steps of a batch run, rounded up to full epochs", "batch", ge=1)
    epochs: int | None = key(None, "Epochs of a batch run, in place of `steps`", "batch", ge=1)
    batch_size: int = key(100, "Rows in a batch", "batch", ge=1)
    shuffle_batches: bool = key(False, "Shuffle the rows every epoch", "batch")
    full_blocks: bool = key(
        False, "Put every training row in one of Algorithm 1's blocks", "blocks"
    )

    online_rows: int | None = key(None, "Stop an online run after this many rows", "online", ge=1)
    inner_steps: int = key(10, "Steps on each row, in Algorithm 2", "inner_steps", ge=1)
    barrier_t: float = key(100.0, "The log barrier's t", "barrier", gt=0)
    radius: float = key(
        1.0, "Algorithm 2's r: the distance that the barrier limits", "barrier", gt=0
    )
    online_distance: bool = key(
        True, "Add the distance, as well as the barrier, to Algorithm 2's objective", "barrier"
    )

    def epochs_on(self, m: int) -> int:
        return self.epochs or -(-self.steps * min(self.batch_size, m) // m)

    def batches_in(self, m: int) -> int:
        return -(-m // self.batch_size)

    def stream_length(self, m: int) -> int:
        """Return the number of rows that an online run learns from."""
        return min(m, self.online_rows or m)


def number_of_priors(alpha: float, m: int) -> int:
    """Return K = max(1, ⌊α√m⌋)."""
    return max(1, math.floor(alpha * math.sqrt(m) + 1e-9))  # 0.6 · √25 must not round down to 2


def parse_epsilon(value: object) -> str:
    """Return the canonical spelling of ε: `1/m`, `1/sqrt(m)` or a number.

    >>> parse_epsilon("1 / √m"), parse_epsilon("0.50")
    ('1/sqrt(m)', '0.5')
    """
    name = str(value).lower().replace(" ", "").replace("√m", "sqrt(m)").replace("sqrtm", "sqrt(m)")
    if name in PAPER_EPSILONS:
        return name
    try:
        number = float(name)
    except ValueError:
        raise unknown("epsilon", name, (*PAPER_EPSILONS, "a number")) from None
    if not 0 <= number <= 1e30:
        raise UserError(f"epsilon={value} is out of range: give a number that is at least 0")
    return f"{number:.12g}"


def epsilon_value(name: str, m: int) -> float:
    named = {"1/m": 1 / m, "1/sqrt(m)": 1 / math.sqrt(m)}
    return named[name] if name in named else float(name)
