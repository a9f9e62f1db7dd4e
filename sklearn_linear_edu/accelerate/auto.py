"""What ``optimizer="auto"`` runs: optimizers to try in turn, each with a limit on iterations."""

from collections.abc import Iterator
from typing import cast

import numpy as np

from ..compiled.policy import can_compile
from ..matrices.matrix import COPIED
from ..objective.certificate import MAX_HESSIAN_WORK
from ..objective.cost import Objective
from ..objective.curvature import largest_row_curvature
from ..objective.hessian import hessian_work
from ..optimizers import ClosedForm, Newton
from ..optimizers.base import Optimizer, Steps
from .column_newton import ColumnNewton, suits_columns
from .dual_newton import DualNewton, suits_dual
from .guarded_newton import GuardedNewton, TruncatedNewton
from .lazy_saga import VERY_SPARSE, FastSAGA
from .preconditioned import PreconditionedLBFGS
from .prices import PENALISED, UNNOTICED, UNPENALISED, WHOLE_HESSIAN, Prices
from .problem import GATHERED, FastObjective
from .quick_newton import QuickNewton
from .quick_sets import QuickSets
from .restarts import RestartedFISTA
from .row_space import RowSpaceNewton, suits_row_space
from .small_newton import SmallNewton
from .wide_least_squares import WideClosedForm, is_wide
from .working_sets import WorkingSets

Stage = tuple[Optimizer, int | None]
#: The most weights for Newton's method under a penalty that ties them, as it calls ``prox`` for
#: each, and the most for which it goes first.
TIED, FEW_TIED = 1500, 200
#: The range of the iterations that a first-order method gets.
FEW_STEPS, MOST_STEPS = 50, 500
#: Up to so many columns, a ridge costs too little for the space of the rows to save anything.
FEW_COLUMNS = 100
#: The highest price of a closed form that only finds the least norm. A singular X costs far more.
LAST_RESORT = 2.0


class OnGram(ClosedForm):
    """``partial_fit`` never goes on from "auto", so a summary is made only where it pays."""

    def prepare(self, J: Objective, steps: Steps) -> Objective:
        in_one_pass = not J.data.in_memory
        return super().prepare(J, steps) if in_one_pass else cast(FastObjective, J).for_gram()


def choose(J: Objective, tol: float | str | None) -> Iterator[Stage]:
    """The route that is usually fastest, then one that bad conditioning does not slow down."""
    if not isinstance(J, FastObjective):
        yield Newton(), None
    elif J.penalty.ties and J.shape[0] * J.shape[1] > TIED:
        yield RestartedFISTA(certifiable=True), None
    elif tol is not None and J.baseline.all_escape and J.outliers:
        # Unless it converges, this only shows which far rows settle. The audit takes over.
        first = (fastest(J, tol) or (surest(J), None))[0]
        yield (_unproved(surest(J)), 0) if J.survey.has_far_rows else (first, 30)
    else:
        quick = fastest(J, tol)
        by_rows = quick is not None and tol is not None and suits_row_space(J)
        if quick:
            # On dense data the Hessian of a proof would cost more than all of the next stage.
            spared = by_rows and not Prices(J).sparse
            yield _unproved(quick[0]) if spared else quick[0], quick[1]
        if by_rows:
            yield RowSpaceNewton(), None
        last = surest(J)
        if not quick or type(last) is not type(quick[0]):
            yield last, None


def _unproved(optimizer: Optimizer) -> Optimizer:
    """The optimizer, for whose result the judge is to try only the cheap proof."""
    optimizer.worth_a_hessian = False
    return optimizer


def surest(J: Objective, most_work: float = MAX_HESSIAN_WORK) -> GuardedNewton:
    """The form of Newton's method that J's size allows."""
    work = hessian_work(J, np.ones(J.shape, bool))
    if J.penalty.smooth:
        return GuardedNewton() if work <= most_work else TruncatedNewton()
    whole = work <= min(most_work, WHOLE_HESSIAN) or J.penalty.ties
    return GuardedNewton() if whole else WorkingSets()


def fastest(J: Objective, tol: float | str | None) -> Stage | None:
    """What to try before Newton's method."""
    prices, size = Prices(J), J.shape[0] * J.shape[1]
    if J.is_least_squares and J.penalty.smooth:
        wide = J.coordinates is None and (
            is_wide(J) if J.has_free_features else is_wide(J, least=FEW_COLUMNS)
        )
        if _suits_closed_form(J, prices.closed_form(by_rows=wide), prices):
            return WideClosedForm() if wide else OnGram(), 1
    if J.has_kinks and J.penalty.smooth:
        return None
    if not J.data.in_memory and size <= GATHERED:
        return None  # Newton's method makes the fewest passes
    if J.penalty.ties:
        many = size > FEW_TIED and not J.has_kinks
        return (RestartedFISTA(certifiable=True), MOST_STEPS) if many else None
    plain = is_plain(J)
    if plain and _suits_small_newton(J, prices):
        # Where no row looks, only the penalty curves J. float32 cannot see a weak one.
        if not (prices.N < prices.P and J.survey.loosely_held.any()):
            return SmallNewton(*_aim(J, tol, prices)), None
        if J.penalty.smooth and prices.K == 1:  # guarded steps are then cheap, and the fewest
            return None
    if plain and suits_dual(J, prices):
        return DualNewton(*_aim(J, tol, prices)), None
    if not J.penalty.smooth:
        return _under_l1(J, prices)(*_aim(J, tol, prices)) if plain else WorkingSets(), None
    if plain and _suits_saga(J, prices):
        return FastSAGA(warmup=8), FEW_STEPS
    if plain and (prices.sparse or prices.stored <= COPIED):
        return QuickNewton(*_aim(J, tol, prices)), None
    # L-BFGS may spend what ten of Newton's steps would. But only those can show separation.
    steps = 10 * prices.hessian(size) / prices.evaluation
    if steps <= FEW_STEPS and prices.stored <= COPIED:
        return None
    most = FEW_STEPS if J.may_be_separable else MOST_STEPS
    return PreconditionedLBFGS(), int(np.clip(steps, FEW_STEPS, most))


def affordable_closed_form(J: Objective) -> ClosedForm | None:
    """For least squares with free features, once the cheaper routes have failed."""
    wide = J.coordinates is None and is_wide(J)
    if Prices(J).closed_form(by_rows=wide) > LAST_RESORT:
        return None
    return WideClosedForm() if wide else OnGram()


def is_plain(J: Objective) -> bool:
    """Whether the quick solvers can take J: a smooth loss, L1 and L2, and no outliers."""
    fast = isinstance(J, FastObjective) and J.data.in_memory
    return fast and J.curves_everywhere and J.penalty.l1 is not None and not J.outliers


def quick_solver(J: Objective, tol: float | str) -> Optimizer:
    """For a plain J, and a start near its minimum."""
    return (QuickNewton if J.penalty.smooth else QuickSets)(*_aim(J, tol, Prices(J)))


def _under_l1(J: Objective, prices: Prices) -> type[QuickSets]:
    return ColumnNewton if suits_columns(J, prices) else QuickSets


def _aim(J: Objective, tol: float | str | None, prices: Prices) -> tuple[float, bool]:
    """The tolerance, and whether to go beyond it. Unpenalised weights are read more closely."""
    if tol != "auto":
        return float(tol or 0.0), False
    limit = UNNOTICED * (10 if J.has_free_features else 1)
    return Optimizer.default_tol, prices.evaluation <= limit


def _suits_closed_form(J: Objective, price: float, prices: Prices) -> bool:
    if J.has_free_features and not prices.sparse:  # the proof would need the Gram matrix anyway
        return price < np.inf
    products = UNPENALISED if J.has_free_features or not J.data.in_memory else PENALISED
    return price <= products * prices.product * (1 if prices.sparse else 2)  # dense X is copied


def _suits_small_newton(J: Objective, prices: Prices) -> bool:
    """Dense data that may be copied, and a Hessian that is tiny or costs about a gradient.

    Other routes need more passes under L1, and for several classes.
    """
    if prices.sparse or prices.stored > COPIED // 2 or J.is_least_squares:
        return False
    passes = 0.8 if J.penalty.smooth and not prices.coupled else 2.0
    return prices.small_hessian <= max(passes * prices.evaluation, 2 * UNNOTICED)


def _suits_saga(J: Objective, prices: Prices) -> bool:
    """Sparse rows, several outputs, and a condition number of about N: a dozen epochs then do."""
    if not (prices.K > 2 and prices.stored < VERY_SPARSE * prices.N * prices.P):
        return False
    l2 = J.penalty.l2[: len(J.moments.mean)].min()
    return largest_row_curvature(J) <= 3 * J.n_weighted * l2 and can_compile()
