"""The bounds of Viallard, Haddouche, Şimşekli and Guedj (NeurIPS 2023), numbered as there.

Each holds with probability at least 1 − δ over the sample S of m rows, for all posteriors ρ at
once, so ρ may be chosen after seeing S. W is the 1-Wasserstein distance for a metric on models
(see `transport`), and the loss ℓ is L-Lipschitz for that metric (see `lipschitz`).

Batch bounds are on the gap E_ρ[R − R̂_S] between the true and the empirical risk. S is i.i.d. and
split into blocks S₁…S_K; the prior πᵢ must not depend on Sᵢ. They share the transport term

    T = Σᵢ 2 L (|Sᵢ|/m) W(ρ, πᵢ).

Online bounds hold for any stream z₁…z_m; πᵢ depends on the rows before i only. The gap of row i is
E_ρᵢ[ E(ℓ(h, zᵢ) | past) − ℓ(h, zᵢ) ].
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from wasspac.errors import UserError
from wasspac.learn.kl_bound import kl_inverse, pac_bayes_budget
from wasspac.model.certificate import Bound, check_delta


def theorem_1(
    *,
    lipschitz: float,
    sizes: ArrayLike,
    distances: ArrayLike,
    lambdas: ArrayLike,
    empirical_variances: ArrayLike,
    variances: ArrayLike,
    delta: float,
) -> Bound:
    """Bound the batch gap, for any loss with a variance, by

        T + (1/m) Σᵢ [ ln(K/δ)/λᵢ + (λᵢ/2) E_πᵢ(V̂ᵢ + Vᵢ) ].

    Every array has an entry for each block: `sizes` |Sᵢ|, `distances` W(ρ, πᵢ), `lambdas` λᵢ > 0
    (fixed before seeing S), `empirical_variances` E_πᵢ V̂ᵢ with V̂ᵢ = Σ_{z∈Sᵢ} (ℓ − R)², and
    `variances` E_πᵢ Vᵢ with Vᵢ the expectation of V̂ᵢ. The last two are sums over the block, and
    involve the true risk: give upper bounds where they are not known.
    """
    n, transport = _blocks(lipschitz, sizes, distances)
    k, m = len(n), n.sum()
    lam = _numbers("lambdas", lambdas, k, positive=True)
    v_hat = _numbers("empirical_variances", empirical_variances, k)
    v = v_hat + _numbers("variances", variances, k)
    terms = {
        "transport": transport,
        "confidence": float(np.sum(_log(k, delta) / lam) / m),
        "variance": float(np.sum(lam / 2 * v) / m),
    }
    return Bound("Theorem 1", terms)


def theorem_2(
    *,
    lipschitz: float,
    sizes: ArrayLike,
    distances: ArrayLike,
    delta: float,
    second_moment: ArrayLike = 1.0,
) -> Bound:
    """Bound the batch gap, for a possibly unbounded loss ℓ ≥ 0 with E_πᵢ E ℓ² ≤ vᵢ, by

        T + Σᵢ √(2 |Sᵢ| vᵢ ln(K/δ)) / m.

    `sizes` holds |Sᵢ| and `distances` W(ρ, πᵢ). `second_moment` is one v for all the priors, or
    one for each; it may depend on its prior. The paper has v = 1.

    >>> bound = theorem_2(lipschitz=1, sizes=[800], distances=[0.1], delta=math.exp(-4))
    >>> {name: round(term, 3) for name, term in bound.terms.items()}
    {'transport': 0.2, 'confidence': 0.1}
    """
    n, transport = _blocks(lipschitz, sizes, distances)
    v = np.full(len(n), second_moment) if np.ndim(second_moment) == 0 else second_moment
    v = _numbers("second_moment", v, len(n))
    confidence = np.sum(np.sqrt(2 * n * v * _log(len(n), delta))) / n.sum()
    return Bound("Theorem 2", {"transport": transport, "confidence": float(confidence)})


def theorem_3(
    *,
    lipschitz: float,
    distances: ArrayLike,
    lambda_: float,
    empirical_variances: ArrayLike,
    variances: ArrayLike,
    delta: float,
) -> Bound:
    """Bound the SUM of the online gaps by

        2L Σᵢ W(ρᵢ, πᵢ) + (λ/2) Σᵢ E_πᵢ(V̂ᵢ + Vᵢ) + ln(1/δ)/λ.

    `lambda_` is λ > 0, fixed before seeing the stream. Every array has an entry for each row:
    `distances` W(ρᵢ, πᵢ), `empirical_variances` the mean under πᵢ of the loss's squared deviation
    from its conditional mean, and `variances` the mean under πᵢ of its conditional variance.
    """
    w = _numbers("distances", distances)
    m = len(w)
    lam = _number("lambda_", lambda_, positive=True)
    v_hat = _numbers("empirical_variances", empirical_variances, m)
    v = v_hat + _numbers("variances", variances, m)
    terms = {
        "transport": 2 * _number("lipschitz", lipschitz) * float(w.sum()),
        "confidence": _log(1, delta) / lam,
        "variance": lam / 2 * float(v.sum()),
    }
    return Bound("Theorem 3", terms)


def theorem_4(
    *, lipschitz: float, path_length: float, m: int, delta: float, second_moment: float = 1.0
) -> Bound:
    """Bound the MEAN of the online gaps by

        (2L/m) Σᵢ W(ρᵢ, πᵢ) + √(2 v ln(1/δ)/m).

    It needs ℓ ≥ 0 with a conditional E ℓ² ≤ v under πᵢ: that is `second_moment`, fixed beforehand,
    and 1 in the paper. `path_length` is Σᵢ W(ρᵢ, πᵢ): for Dirac masses with πᵢ = ρᵢ₋₁, the length
    of the path that the weights travel.
    """
    rows = _number("m", m, positive=True)
    length = _number("path_length", path_length)
    terms = {
        "transport": 2 * _number("lipschitz", lipschitz) * length / rows,
        "confidence": math.sqrt(
            2 * _number("second_moment", second_moment) * _log(1, delta) / rows
        ),
    }
    return Bound("Theorem 4", terms)


def corollary_5(
    *, lipschitz: float, distance: float, hypotheses: int, m: int, delta: float
) -> Bound:
    """Bound the batch gap, for a finite class H and a loss in [0, 1], by

        L √(2 ln(4|H|²/δ)/m) W(ρ, π) + 2 √(ln(2/δ)/m).

    `hypotheses` is |H|, and `distance` is W(ρ, π) for one prior π that depends on no row.
    """
    if not hypotheses >= 1:
        raise UserError(f"hypotheses is {hypotheses}: give the size of the class, 1 or more")
    rows = _number("m", m, positive=True)
    rate = math.sqrt(2 * _log(4 * hypotheses**2, delta) / rows)
    terms = {
        "transport": _number("lipschitz", lipschitz) * rate * _number("distance", distance),
        "confidence": 2 * math.sqrt(_log(2, delta) / rows),
    }
    return Bound("Corollary 5", terms)


def theorem_6(*, lipschitz: float, sizes: ArrayLike, distances: ArrayLike, delta: float) -> Bound:
    """Bound the batch gap, for a loss in [0, 1], by

        T + Σᵢ √(|Sᵢ| ln(K/δ) / 2) / m.

    `sizes` holds |Sᵢ| and `distances` W(ρ, πᵢ).
    """
    n, transport = _blocks(lipschitz, sizes, distances)
    confidence = np.sum(np.sqrt(n * _log(len(n), delta) / 2)) / n.sum()
    return Bound("Theorem 6", {"transport": transport, "confidence": float(confidence)})


def corollary_7(*, lipschitz: float, sizes: ArrayLike, distances: ArrayLike, delta: float) -> Bound:
    """Apply Theorem 6 to one model w and prior models wᵢ. `distances` holds d(w, wᵢ)."""
    bound = theorem_6(lipschitz=lipschitz, sizes=sizes, distances=distances, delta=delta)
    return Bound("Corollary 7", bound.terms)


def _log(count: int, delta: float) -> float:
    """Return ln(count/δ), without overflow for a count of any size."""
    check_delta(delta)
    return math.log(count) - math.log(delta)


def _blocks(lipschitz: float, sizes: ArrayLike, distances: ArrayLike) -> tuple[np.ndarray, float]:
    """Return the blocks' sizes and the transport term T."""
    n = _numbers("sizes", sizes, positive=True)
    w = _numbers("distances", distances, len(n))
    return n, 2 * _number("lipschitz", lipschitz) * float(n @ w / n.sum())


def _number(name: str, value: float, positive: bool = False) -> float:
    return float(_numbers(name, [value], 1, positive)[0])


def _numbers(
    name: str, values: ArrayLike, count: int | None = None, positive: bool = False
) -> np.ndarray:
    array = np.asarray(values, dtype=float)
    if array.ndim != 1 or array.size == 0 or count not in (None, array.size):
        wanted = "at least one number" if count is None else f"{count} numbers"
        raise UserError(f"{name} has shape {array.shape}: give a list of {wanted}")
    wrong = ~np.isfinite(array) | (array <= 0 if positive else array < 0)
    if wrong.any():
        least = "above 0" if positive else "0 or more"
        raise UserError(f"{name} holds {array[wrong][0]}: it must be finite and {least}")
    return array


def pac_bayes_kl(*, empirical: float, kl: float, m: int, delta: float) -> Bound:
    """The classical PAC-Bayes-kl bound (Seeger, 2002; Maurer, 2004), the paper's rival.

    For a loss in [0, 1] and a prior that has not seen the m rows, with probability 1 − δ,

        kl(empirical risk ‖ risk) ≤ (KL(ρ, π) + ln(2√m/δ)) / m

    for every posterior ρ at once. Both risks are means over ρ. The inverse is rounded up.

    >>> math.ceil(1e4 * pac_bayes_kl(empirical=0.1, kl=5, m=300, delta=0.05).value) / 1e4
    0.2029
    """
    check_delta(delta)
    if not (0 <= empirical <= 1 and kl >= 0 and m >= 1):
        raise UserError("give an empirical risk from 0 to 1, kl of at least 0, and m of at least 1")
    bound = kl_inverse(empirical, pac_bayes_budget(kl, m, delta))
    gap = math.nextafter(bound - empirical, math.inf) if bound < 1 else bound - empirical
    return Bound("PAC-Bayes-kl", {"empirical": float(empirical), "confidence": gap})
