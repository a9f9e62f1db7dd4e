"""The inner problem of proximal Newton: a quadratic model of the loss, plus the penalty as it is.

    minimise  g'(w - start) + (w - start)' H (w - start) / 2 + penalty(w)

Sweeps of coordinate descent get near its minimum. Where columns are alike they then crawl, and a
method that solves linear systems finishes.
"""

from typing import cast

import numpy as np

from .._typing import Array
from ..objective.elastic_net import ElasticNet
from ..objective.hessian import Hessian
from ..objective.regularizer import Regularizer
from .active_set import solve_with_signs
from .cd import sweeps
from .multipliers import by_multipliers


def model_minimum(H: Hessian, g: Array, start: Array, penalty: Regularizer, noise: float) -> Array:
    if penalty.l1 is not None:  # a line on each side of 0
        return by_active_sets(H, g, start, start, cast(ElasticNet, penalty), noise)
    w, slope = start.copy(), g.copy()
    sweeps(penalty, H.matrix, slope, w, times=5)
    return by_multipliers(H.matrix, g, start, w, penalty)


def by_active_sets(
    H: Hessian, g: Array, start: Array, guess: Array, penalty: ElasticNet, noise: float
) -> Array:
    """Sweeps find which weights are non-zero, and their signs. With those, L1 is linear."""
    w, slope = guess.copy(), g + H.matrix @ (guess - start)
    first = (penalty.smallest_subgradient(start, g) ** 2).sum()
    for _ in range(50):
        signs = np.sign(w)
        sweeps(penalty, H.matrix, slope, w, times=10 + len(w) // 50, enough=1e-7 * first)
        w = solve_with_signs(H, g, start, w, penalty, noise)
        slope = g + H.times(w - start)
        held = (w == 0) & penalty.kinked
        released = np.abs(penalty.smallest_subgradient(w, slope))[held] > noise
        if not released.any() or np.array_equal(signs, np.sign(w)):
            break
    return w
