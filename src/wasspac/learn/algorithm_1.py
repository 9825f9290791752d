"""Algorithm 1 of the paper: batch learning, regularised towards K priors.

The workflow runs its two halves as the rules `priors` and `posterior`.
"""

from collections.abc import Iterable, Sequence

from wasspac.data.splits import blocks_of
from wasspac.learn.driver import TrainingSet, minimise
from wasspac.learn.interface import Objective
from wasspac.learn.models import Weights


def algorithm_1(S: TrainingSet, K: int, epsilon: float) -> tuple[Weights, list[Weights]]:
    """Train the priors and then the posterior. Return the posterior and the priors."""
    blocks = blocks_of(S.m, K, S.hyperparameters.full_blocks)
    priors = learn_priors(S, blocks)
    return learn_posterior(S, blocks, priors, epsilon), priors


def learn_priors(S: TrainingSet, blocks: Sequence[range]) -> list[Weights]:
    """Train each wᵢ on S \\ Sᵢ. For K = 1 no row is left, so the prior is the initial weights."""
    objectives = [Objective(leave_out=S_i) for S_i in blocks]
    size = S.backend.stack_size
    stacks = (objectives[first : first + size] for first in range(0, len(blocks), size))
    return [w_i for stack in stacks for w_i in minimise(S, *stack)]


def learn_posterior(
    S: TrainingSet, blocks: Sequence[range], priors: Iterable[Weights], epsilon: float
) -> Weights:
    """Find the w that minimises the loss on S, plus ε Σᵢ (|Sᵢ|/m) ‖w − wᵢ‖₂."""
    objective = Objective(
        anchors=(w_i.w for w_i in priors),
        coefficients=[epsilon * len(S_i) / S.m for S_i in blocks],
    )
    return minimise(S, objective)[0]
