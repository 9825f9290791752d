"""Algorithm 2 of the paper: online learning, in which each model is the prior of the next."""

from wasspac.learn.driver import Stream
from wasspac.learn.interface import Learner, Proximal


def algorithm_2(stream: Stream) -> Learner:
    """For each row zᵢ in turn, wᵢ comes from `inner_steps` steps of COCOB on

        loss(w, zᵢ) + D + B(D − r),  where D = ‖w − wᵢ₋₁‖₂ and B is the log barrier.

    The paper has the radius r = 1. Returns the learner at the last wᵢ.
    """
    hyperparameters = stream.S.hyperparameters
    w = stream.S.backend.online_learner(Proximal.of(hyperparameters))
    for rows in stream.rows_for(w):
        stream.learn(w, rows, steps=hyperparameters.inner_steps)
    return w
