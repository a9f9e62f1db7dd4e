"""What ``optimizer="auto"`` runs."""

import numpy as np

from ..objective.certificate import MAX_HESSIAN_WORK
from ..objective.cost import Objective
from ..objective.curvature import largest_row_curvature
from ..objective.hessian import hessian_work
from .base import Optimizer
from .cd import CoordinateDescent
from .closed_form import ClosedForm
from .lbfgs import LBFGS
from .least_norm import is_wide
from .newton import Newton, SmallNewton, TruncatedNewton
from .saga import SAGA

#: Optimizers to run in turn, each for at most so many iterations, until one proves convergence.
Plan = list[tuple[Optimizer, int]]


def choose(J: Objective) -> Plan:
    """The route that is usually fastest, then one that bad conditioning does not slow down."""
    (K, P), work = J.shape, hessian_work(J, np.ones(J.shape, bool))
    has_formula = J.loss.quadratic and J.penalty.smooth
    newton = (Newton() if work <= MAX_HESSIAN_WORK else TruncatedNewton(), 200)
    if not J.data.in_memory and K * P <= 400 and not has_formula:
        return [newton]  # it makes the fewest passes
    if not J.penalty.smooth:
        return [(CoordinateDescent(), 1000)] + [newton] * (work <= MAX_HESSIAN_WORK)
    if has_formula and _suits_closed_form(J, work):
        return [(ClosedForm(), 1), newton]
    if work <= 5e7:
        return [(SmallNewton(), 50)] * _suits_small_newton(J) + [newton]
    if _suits_saga(J):
        return [(SAGA(warmup=8), 50), (LBFGS(), 300), newton]
    return [(LBFGS(), 50 if work <= 1e9 or J.may_be_separable else 500), newton]


def _suits_closed_form(J: Objective, work: float) -> bool:
    """A direct solve is worth a few thousand passes, and more where it gives the least norm."""
    work = J.data.n_rows**2 * J.shape[1] / 2 if is_wide(J) else work
    worth = max(3e10 if J.has_free_features else 1e9, 3e3 * J.data.n_stored)
    return work <= min(worth, MAX_HESSIAN_WORK)


def _suits_small_newton(J: Objective) -> bool:
    (K, P), data = J.shape, J.data
    small_and_full = data.in_memory and data.n_rows * P <= data.n_stored <= 2**17
    return small_and_full and K == 1 and not J.has_free_features


def _suits_saga(J: Objective) -> bool:
    """Sparse rows, several outputs, and a condition number of about N: a dozen epochs then do."""
    (N, P), l2 = (J.data.n_rows, J.shape[1]), J.penalty.l2[: len(J.moments.mean)]
    sparse = J.data.in_memory and J.data.n_stored < 0.02 * N * P
    return sparse and J.shape[0] > 2 and largest_row_curvature(J) <= 3 * J.n_weighted * l2.min()
