"""What ``optimizer="auto"`` runs: optimizers to try in turn, each with a limit on iterations."""

from collections.abc import Iterator

import numpy as np

from ..compiled.policy import can_compile
from ..objective.certificate import MAX_HESSIAN_WORK
from ..objective.cost import Objective
from ..objective.curvature import largest_row_curvature
from ..objective.hessian import hessian_work
from ..optimizers import ClosedForm, Newton
from ..optimizers.base import Optimizer
from .guarded_newton import GuardedNewton, TruncatedNewton
from .lazy_saga import FastSAGA
from .preconditioned import PreconditionedLBFGS
from .problem import GATHERED, FastObjective
from .restarts import RestartedFISTA
from .small_newton import SmallNewton
from .wide_least_squares import is_wide
from .working_sets import WorkingSets

Stage = tuple[Optimizer, int | None]
#: The most weights for Newton's method under a penalty that ties them. It calls ``prox`` for each.
TIED = 1500
#: The multiply-adds of a Hessian that is no dearer than a few gradients and their overhead.
CHEAP = 5e7


def choose(J: Objective, judged: bool) -> Iterator[Stage]:
    """The route that is usually fastest, then one that bad conditioning does not slow down."""
    if not isinstance(J, FastObjective):
        yield Newton(), None
    elif J.penalty.ties and J.shape[0] * J.shape[1] > TIED:
        yield RestartedFISTA(certifiable=True), None
    elif judged and J.baseline.all_escape and J.outliers:
        # Unless it converges, this only shows which far rows settle. The audit takes over.
        first = next((optimizer for optimizer, _ in _fastest(J)), surest(J))
        yield (surest(J), 0) if J.survey.has_far_rows else (first, 30)
    else:
        yield from (plan := _fastest(J))
        if type(last := surest(J)) not in [type(optimizer) for optimizer, _ in plan]:
            yield last, None


def surest(J: Objective, most_work: float = MAX_HESSIAN_WORK) -> GuardedNewton:
    """The form of Newton's method that J's size allows."""
    work = hessian_work(J, np.ones(J.shape, bool))
    if J.penalty.smooth:
        return GuardedNewton() if work <= most_work else TruncatedNewton()
    return GuardedNewton() if work <= 1e9 or J.penalty.ties else WorkingSets()


def _fastest(J: Objective) -> list[Stage]:
    """What to try before Newton's method."""
    size, has_formula = J.shape[0] * J.shape[1], not ClosedForm().obstacle(J)
    if J.has_kinks and J.penalty.smooth:
        return []
    if not J.data.in_memory and size <= GATHERED and not has_formula:
        return []  # Newton's method makes the fewest passes
    if J.penalty.ties:
        return [(RestartedFISTA(certifiable=True), 500)] if size > 200 and not J.has_kinks else []
    if not J.penalty.smooth:
        return [(WorkingSets(), None)]
    work = hessian_work(J, np.ones(J.shape, bool))
    if has_formula and _suits_closed_form(J, work):
        return [(ClosedForm(), 1)]
    if work <= CHEAP:
        return [(SmallNewton(), 50)] if _suits_small_newton(J) else []
    if _suits_saga(J):
        return [(FastSAGA(warmup=8), 50), (PreconditionedLBFGS(), 300)]
    return [(PreconditionedLBFGS(), 50 if work <= 1e9 or J.may_be_separable else 500)]


def _suits_closed_form(J: Objective, work: float) -> bool:
    N, P = J.data.n_rows, J.shape[1]
    if is_wide(J):
        work = N * N * (P + N / 3) / 2 if N <= 10_000 else np.inf
    return work <= (MAX_HESSIAN_WORK if J.has_free_features else max(1e10, 1000 * J.data.n_stored))


def _suits_small_newton(J: Objective) -> bool:
    (K, P), data = J.shape, J.data
    small_and_full = data.in_memory and data.n_rows * P <= data.n_stored <= 2**17
    plain = J.curves_everywhere and not (J.has_free_features or J.outliers)
    return small_and_full and K == 1 and plain


def _suits_saga(J: Objective) -> bool:
    """Sparse rows, several outputs, and a condition number of about N: a dozen epochs then do."""
    (N, P), l2 = (J.data.n_rows, J.shape[1]), J.penalty.l2[: len(J.moments.mean)]
    sparse = J.data.in_memory and J.data.n_stored < 0.02 * N * P
    suits = sparse and J.shape[0] > 2 and largest_row_curvature(J) <= 3 * J.n_weighted * l2.min()
    return suits and can_compile()
