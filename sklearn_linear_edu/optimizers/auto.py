"""What ``optimizer="auto"`` runs."""

import numpy as np

from ..kernels import compiles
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


def choose(J: Objective, judged: bool) -> Plan:
    """The route that is usually fastest, then one that bad conditioning does not slow down."""
    plan, last = _fastest(J, hessian_work(J, np.ones(J.shape, bool))), surest(J)
    if not any(type(optimizer) is type(last) for optimizer, _ in plan):
        plan.append((last, 200))
    if judged and J.outliers and not J.loss.quadratic:
        # Unless it converges, this only shows which far rows settle. The audit takes over.
        return [(last, 0)] if J.has_far_rows else [(plan[0][0], min(plan[0][1], 30))]
    return plan


def surest(J: Objective, most_work: float = MAX_HESSIAN_WORK) -> Newton:
    """The form of Newton's method that J's size allows."""
    work = hessian_work(J, np.ones(J.shape, bool))
    if J.penalty.smooth:
        return Newton() if work <= most_work else TruncatedNewton()
    return Newton() if work <= 1e9 else CoordinateDescent()


def _fastest(J: Objective, work: float) -> Plan:
    """What to try before Newton's method."""
    (K, P), has_formula = J.shape, J.loss.quadratic and J.penalty.smooth
    if not J.data.in_memory and K * P <= 400 and not has_formula:
        return []  # Newton's method makes the fewest passes
    if not J.penalty.smooth:
        return [(CoordinateDescent(), 1000)]
    if has_formula and _suits_closed_form(J, work):
        return [(ClosedForm(), 1)]
    if work <= 5e7:
        return [(SmallNewton(), 50)] if _suits_small_newton(J) else []
    if _suits_saga(J):
        return [(SAGA(warmup=8), 50), (LBFGS(), 300)]
    return [(LBFGS(), 50 if work <= 1e9 or J.may_be_separable else 500)]


def _suits_closed_form(J: Objective, work: float) -> bool:
    """A direct solve is worth a few thousand passes, and more where it gives the least norm."""
    work = J.data.n_rows**2 * J.shape[1] / 2 if is_wide(J) else work
    worth = max(3e10 if J.has_free_features else 1e9, 3e3 * J.data.n_stored)
    return work <= min(worth, MAX_HESSIAN_WORK)


def _suits_small_newton(J: Objective) -> bool:
    (K, P), data = J.shape, J.data
    small_and_full = data.in_memory and data.n_rows * P <= data.n_stored <= 2**17
    return small_and_full and K == 1 and not (J.has_free_features or J.outliers) and compiles()


def _suits_saga(J: Objective) -> bool:
    """Sparse rows, several outputs, and a condition number of about N: a dozen epochs then do."""
    (N, P), l2 = (J.data.n_rows, J.shape[1]), J.penalty.l2[: len(J.moments.mean)]
    sparse = J.data.in_memory and J.data.n_stored < 0.02 * N * P
    suits = sparse and J.shape[0] > 2 and largest_row_curvature(J) <= 3 * J.n_weighted * l2.min()
    return suits and compiles()
