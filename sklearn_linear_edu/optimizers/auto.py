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
    (N, P), work = (J.data.n_rows, J.shape[1]), hessian_work(J, np.ones(J.shape, bool))
    newton = (Newton() if work <= MAX_HESSIAN_WORK else TruncatedNewton(), 200)
    if (
        not J.data.in_memory
        and J.shape[0] * P <= 400
        and not (J.loss.quadratic and J.penalty.smooth)
    ):
        return [newton]  # it makes the fewest passes
    if not J.penalty.smooth:
        return [(CoordinateDescent(), 1000)] + [newton] * (work <= MAX_HESSIAN_WORK)
    if J.loss.quadratic:
        direct = N * N * P / 2 if is_wide(J) else work
        # A direct solve is worth a few thousand passes, and more if only it can give the least norm.
        if direct <= min(
            MAX_HESSIAN_WORK, max(3e10 if J.has_free_features else 1e9, 3e3 * J.data.n_stored)
        ):
            return [(ClosedForm(), 1), newton]
    elif work <= 5e7:
        tiny = J.shape[0] == 1 and N * P <= J.data.n_stored <= 2**17 and J.data.in_memory
        return [(SmallNewton(), 50)] * (tiny and not J.has_free_features) + [newton]
    if _suits_saga(J):
        return [(SAGA(warmup=8), 50), (LBFGS(), 300), newton]
    return [(LBFGS(), 50 if work <= 1e9 or J.may_be_separable else 500), newton]


def _suits_saga(J: Objective) -> bool:
    """Sparse rows, several outputs, and a condition number of about N or less: then a few dozen epochs do."""
    (N, P), l2 = (J.data.n_rows, J.shape[1]), J.penalty.l2[: len(J.moments.mean)]
    sparse = J.data.in_memory and J.data.n_stored < 0.02 * N * P
    return sparse and J.shape[0] > 2 and largest_row_curvature(J) <= 3 * J.n_weighted * l2.min()
