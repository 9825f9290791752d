"""Metrical task systems: see the task c_t, move to s_t, and pay d(s_{t−1}, s_t) + c_t(s_t).

A policy maps a `System` and its tasks, of shape (rounds, states), to a `Plan`. Costs are exact
expectations: nothing is sampled unless `Plan.sample` is called.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from wasspac.power import _checks
from wasspac.power.forecaster import draw
from wasspac.power.transport import Transport


class System:
    """A set of states with a metric d, and the state to start from."""

    def __init__(self, metric: ArrayLike, start: int = 0) -> None:
        self.d = _checks.metric("metric", metric)
        self.n = len(self.d)
        self.start = _checks.index("start", start, self.n)

    def check(self, tasks: ArrayLike) -> np.ndarray:
        return _checks.nonnegative("tasks", tasks, "rounds", self.n)

    def advance(self, work: np.ndarray, task: np.ndarray) -> np.ndarray:
        """Return the next work function, w_t(s) = min_x w_{t−1}(x) + c_t(x) + d(x, s)."""
        return np.min((work + task)[:, None] + self.d, axis=0)

    def work(self, tasks: ArrayLike) -> np.ndarray:
        """Return w_0, …, w_T, where w_t(s) is the least cost of serving t tasks and ending in s."""
        rows = [self.d[self.start]]
        for task in self.check(tasks):
            rows.append(self.advance(rows[-1], task))
        return np.array(rows)

    def optimum(self, tasks: ArrayLike) -> float:
        """Return the offline optimum, OPT = min_s w_T(s)."""
        return float(self.work(tasks)[-1].min())

    def follow(self, path: Sequence[int] | np.ndarray) -> "Plan":
        """Return the plan that is in state path[t] in round t."""
        target = np.eye(self.n)[[_checks.index("a state of the path", s, self.n) for s in path]]
        return Plan(self, np.broadcast_to(target[:, :, None], (len(path), self.n, self.n)))


@dataclass(frozen=True)
class Plan:
    """A Markov chain on the states."""

    system: System
    kernels: np.ndarray
    """kernels[t, i, j] is the probability of moving to i from j in round t."""

    @cached_property
    def flows(self) -> np.ndarray:
        """flows[t, i, j] is the probability of being in j before round t, and in i during it."""
        rho, flows = np.eye(self.system.n)[self.system.start], []
        for kernel in self.kernels:
            flows.append(kernel * rho)
            rho = kernel @ rho
        return np.array(flows)

    @property
    def occupancy(self) -> np.ndarray:
        """Row t is the distribution of the state that serves task t."""
        return self.flows.sum(axis=2)

    @property
    def switches(self) -> float:
        return float(np.sum(self.flows * (1 - np.eye(self.system.n))))

    def cost(self, tasks: ArrayLike) -> float:
        """Return the expected cost of serving and moving, Σ ⟨ρ_t, c_t⟩ + ⟨d, Λ_t⟩."""
        table = _checks.nonnegative("tasks", tasks, len(self.kernels), self.system.n)
        return float(np.sum(self.occupancy * table) + np.sum(self.flows * self.system.d))

    def ratio(self, tasks: ArrayLike) -> float | None:
        """Return the competitive ratio cost/OPT, or None when OPT is zero."""
        optimum = self.system.optimum(tasks)
        return self.cost(tasks) / optimum if optimum else None

    def sample(self, seed: _checks.Seed = None) -> np.ndarray:
        """Draw one path s_1, …, s_T."""
        successors = draw(self.kernels.transpose(0, 2, 1), np.random.default_rng(seed))
        path = [self.system.start]
        for successor in successors:
            path.append(successor[path[-1]])
        return np.array(path[1:])


Policy = Callable[[System, np.ndarray], Plan]


def offline(system: System, tasks: ArrayLike) -> Plan:
    """Find a cheapest path, knowing every task, by backtracking through the work function."""
    served = system.work(tasks)[:-1] + system.check(tasks)
    path = [int(served[-1].argmin())]
    for cost in served[-2::-1]:
        path.append(int(np.argmin(cost + system.d[path[-1]])))
    return system.follow(path[::-1])


def best_fixed(system: System, tasks: ArrayLike) -> Plan:
    """Stay in the single state that is cheapest in hindsight, counting the move to it."""
    table = system.check(tasks)
    return system.follow([int(np.argmin(table.sum(axis=0) + system.d[system.start]))] * len(table))


def stay(system: System, tasks: ArrayLike) -> Plan:
    return system.follow([system.start] * len(system.check(tasks)))


def greedy(system: System, tasks: ArrayLike) -> Plan:
    """Move to argmin c_t, whatever the move costs. Ties go to the nearest state."""
    table = system.check(tasks)
    best = table == table.min(axis=1, keepdims=True)
    successor = np.where(best[:, :, None], system.d, np.inf).argmin(axis=1)
    return Plan(system, np.eye(system.n)[successor].transpose(0, 2, 1))


class WorkFunction:
    """The work-function algorithm, one task at a time. It pays at most (2n−1)OPT + (2n−2) max d."""

    def __init__(self, system: System) -> None:
        self.system, self.state, self.work = system, system.start, system.d[system.start]

    def serve(self, task: ArrayLike) -> int:
        """Move to argmin_s w_{t−1}(s) + c_t(s) + d(s_{t−1}, s); ties go to the lowest index."""
        cost = _checks.nonnegative("task", task, self.system.n)
        self.state = int(np.argmin(self.work + cost + self.system.d[self.state]))
        self.work = self.system.advance(self.work, cost)
        return self.state


def work_function(system: System, tasks: ArrayLike) -> Plan:
    player = WorkFunction(system)
    return system.follow([player.serve(task) for task in system.check(tasks)])


def marking(system: System, tasks: ArrayLike) -> Plan:
    """Play Borodin, Linial and Saks's randomised algorithm, for n states at a common distance D.

    Its expected cost is at most 2H(OPT + D), where H = 1 + 1/2 + … + 1/n. On another metric, D is
    the greatest distance, and OPT is multiplied by the greatest over the least.

    Subtract each task's least cost, and let the rest flow in evenly over its round. A state is
    marked once it has cost D in this phase, the player is uniform on the unmarked states, and a
    phase ends when none is left. In a phase OPT pays D, by moving or by staying. The j-th last
    state to be marked has mass at most 1/j, and so costs the player at most D/j to serve in and D/j
    to leave, including the spreading out that starts the next phase. Each round plays the mean of
    the distributions over that round, which serves at the same cost and, by convexity, moves no
    more.
    """
    table, D = system.check(tasks), system.d.max()
    if not D:
        return greedy(system, table)
    left, rho, kernels = np.full(system.n, D), np.eye(system.n)[system.start], []
    for rates in table - table.min(axis=1, keepdims=True):
        time, mean = 1.0, np.zeros(system.n)
        while time > 0:
            unmarked = left > 0
            with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
                waits = np.where(unmarked, left / rates, np.inf)
            span = min(time, waits.min())
            mean += span * unmarked / unmarked.sum()
            left, time = np.where(waits > span, left - span * rates, 0), time - span
            if not (left > 0).any():
                left = np.full(system.n, D)
        kernels.append(_least_moving(rho, mean))
        rho = mean
    return Plan(system, np.array(kernels))


def _least_moving(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Return the kernel that takes `before` to `after` and moves as little mass as possible."""
    gain = np.maximum(after - before, 0)
    leaves = np.divide(before - after, before, out=np.zeros_like(before), where=before > after)
    if not gain.any():
        return np.eye(len(before))
    return np.diag(1 - leaves) + np.outer(gain / gain.sum(), leaves)


def transport(system: System, tasks: ArrayLike, alpha: float = 0.01, lam: float = 3.0) -> Plan:
    """Run the transport learner with C = d and ℓ = c_t. It has no competitive guarantee."""
    return Plan(system, Transport(system.d, alpha, lam).gibbs(system.check(tasks)))


def transport_on_work(
    system: System, tasks: ArrayLike, alpha: float = 0.01, lam: float = 1.0
) -> Plan:
    """Run the transport learner on ℓ = w_{t−1} + c_t. With λ = 1, α → 0 gives `work_function`."""
    return transport(system, system.work(tasks)[:-1] + system.check(tasks), alpha, lam)


def delayed(tasks: ArrayLike) -> np.ndarray:
    """Return 0, c_1, …, c_{T−1}: the tasks as seen by a player who learns each a round late."""
    table = _checks.nonnegative("tasks", tasks, "rounds", "states")
    return np.vstack([np.zeros_like(table[0]), table[:-1]])
