"""The choice of algorithm, and of the inner solver for Newton's method.

``optimizer="auto"`` takes the first of these that applies:

    problem                                                          algorithm
    hinge or quantile, with L2 or groups, if a factorisation is slow dual coordinate descent
    those losses otherwise, under a built-in penalty, in memory      the interior-point method
    those losses in memory, where its matrix is too large            dual coordinate descent
    Huber or squared hinge, on wide, sparse X under a weak penalty   dual coordinate descent
    those losses on wide X, under a very weak L1 or group penalty    the interior-point method
    least squares or ridge, if X'X or XX' is quick to factor         the closed form
    a user's non-separable penalty on many weights                   FISTA
    a regression on wide X, under a very weak group lasso            continuation, then Newton steps
    a smooth loss under a built-in penalty, in memory, no outliers   inexact Newton steps
    any other smooth cost whose Hessian is slow to form              L-BFGS
    anything else                                                    exact Newton steps

Inexact steps use the inner solver whose estimated time is lowest. They do not apply to a dense X
under L2 that is too large to copy, which so goes to L-BFGS. Exact steps form all of the Hessian
unless that is too much work.

If the first choice ends without a certificate of convergence, exact Newton steps go on from there.
``plan`` has the exceptions to that. For the hinge, quantile, squared hinge and Huber losses,
``for_two_lines.py`` has the details. With outliers in X, the last two use neither dual
coordinate descent nor the interior-point method.
"""

from collections.abc import Callable, Iterator

import numpy as np

from .. import optimizers
from .._typing import Array
from ..data.matrix import MOST_COPIED_ENTRIES
from ..objective.certificate import MAX_HESSIAN_WORK
from ..objective.cost import Objective
from ..objective.hessian import hessian_work
from ..objective.row_space import in_row_space, suits_row_space
from ..objective.timings import (
    NEGLIGIBLE,
    PRODUCTS_IF_PENALIZED,
    PRODUCTS_IF_UNPENALIZED,
    WHOLE_HESSIAN,
    Timings,
)
from ..optimizers import Newton
from ..optimizers.base import Optimizer, Steps
from ..optimizers.inexact import Inexact
from ..optimizers.inner.base import InnerSolver
from ..optimizers.inner.cholesky import Cholesky
from ..optimizers.inner.conjugate_gradients import ConjugateGradients
from ..optimizers.inner.gram_descent import GramDescent
from ..optimizers.inner.group_descent import GroupDescent
from ..optimizers.inner.row_space import RowSpace
from ..optimizers.inner.working_sets import WorkingSets
from ..optimizers.safeguards import MOST_GATHERED, Safeguarded
from . import for_two_lines
from .job import Attempt

INNER_SOLVERS = Cholesky, ConjugateGradients, RowSpace, GramDescent, WorkingSets, GroupDescent
#: Under a user's non-separable penalty, Newton's method calls ``prox`` once for each weight. So
#: FISTA goes first from the first of these numbers of weights, and runs alone from the second.
MANY_WEIGHTS, TOO_MANY_WEIGHTS = 200, 1500
#: The least and the most iterations that L-BFGS or FISTA gets before Newton's method takes over.
FEW_STEPS, MOST_STEPS = 50, 500
#: With outliers, this many steps show which outlying rows a classifier gets right.
STEPS_WITH_OUTLIERS = 30
#: The most seconds for a closed form that only finds the least norm. A singular X takes far longer.
LEAST_NORM_SECONDS = 2.0
#: Along a path, a Hessian that is kept serves about this many times as many steps.
PATH_REUSE = 4
#: A path's points are solved more accurately than ``tol`` asks only with at most this many weights.
#: With more, that makes a path two to four times as slow, which adds up to seconds in a search.
MOST_WEIGHTS_TO_POLISH = 1000
#: A group lasso is very weak if it must be this many times as strong to make all the weights 0.
#: Continuation and a start from 0 take about equally long there.
VERY_WEAK_GROUPS = 3000.0
#: Beyond this many times, the penalty is lost in rounding, and any exact fit has converged.
NEGLIGIBLE_GROUPS = 1e20
#: The relative gap for a stage of continuation, whose weights only have to start the next one.
STAGE_GAP = 1e-2


def plan(
    J: Objective, tol: float | str | None, is_warm: bool = False, has_ample_iterations: bool = True
) -> Iterator[Attempt]:
    """What "auto" runs. Each attempt goes on from the last, until one of them converges.

    Dual coordinate descent and the interior-point method gain nothing from weights alone. So a
    smooth cost begins with Newton's method after a warm start, and stays with it if ``max_iter`` is
    small.
    """
    if _is_opaque(J) and J.shape[0] * J.shape[1] > TOO_MANY_WEIGHTS:
        yield Attempt(_fista())  # Newton's method would take too long even as a second attempt
    elif tol is not None and J.baseline.all_unattained and J.outliers:
        yield _before_second_solve(J, tol)
    elif tol is not None and _goes_to_row_space(J) and (first := _first_choice(J, tol, alone=True)):
        # Wide X under L2 gets its exact steps in the space of the rows first, which is smaller.
        yield first._replace(test_may_form_hessian=J.is_sparse)
        yield Attempt(newton_in_row_space(), in_row_space=True)
        yield Attempt(exact_newton(J))
    elif tol is not None and J.is_nonsmooth and not optimizers.DualCoordinateDescent().obstacle(J):
        yield from for_two_lines.with_a_corner(J)
        yield Attempt(exact_newton(J))
    else:
        first = _first_choice(J, tol, alone=tol is None)
        if tol is not None and has_ample_iterations and allows_inexact_steps(J) and J.linear_pieces:
            newton = first or Attempt(exact_newton(J))
            yield from for_two_lines.with_a_rounded_corner(J, newton, is_warm)
        if tol is not None and has_ample_iterations and not is_warm:
            yield from _through_stronger_penalties(J)
        if first:
            yield first
        if not (first and isinstance(first.optimizer, Newton)):
            yield Attempt(exact_newton(J))


def _through_stronger_penalties(J: Objective) -> Iterator[Attempt]:
    """Yield the attempt of ``continuation.py``, for a regression on wide X with very weak groups.

    Continuation is faster only if finite weights can fit every row exactly. No finite score fits a
    class label or a count of 0, and there the weights grow a little in each Newton step anyway, as
    they would along a path. Huber's loss goes to the interior-point method instead.
    """
    fits_exactly = J.strictly_convex and not J.baseline.some_unattained
    is_wide = J.data.n_rows < J.shape[1] and not J.has_unpenalized_features
    if J.penalty.has_groups and fits_exactly and is_wide and allows_inexact_steps(J):
        from ..optimizers.continuation import Continuation, multiple_for_zero

        if VERY_WEAK_GROUPS < (top := multiple_for_zero(J)) < NEGLIGIBLE_GROUPS:
            control = Inexact(GroupDescent(), STAGE_GAP, polish=False, offers_dual_point=False)
            newton = Newton().with_controls(control, name="cd" if J.is_least_squares else None)
            yield Attempt(Continuation(newton, top), test_may_form_hessian=False)


def _goes_to_row_space(J: Objective) -> bool:
    """Whether exact steps in the space of the rows are the best way to finish a hard fit.

    For Huber's loss and the squared hinge, ``for_two_lines.py`` has faster methods, which do not
    accept unpenalised features.
    """
    return (J.strictly_convex or J.has_unpenalized_features) and suits_row_space(J)


def _first_choice(J: Objective, tol: float | str | None, alone: bool) -> Attempt | None:
    """The table in this file's docstring. None stands for exact Newton steps from the start.

    Newton's method goes on from inexact steps to exact ones, unless those are to run ``alone``.
    """
    t, n_weights = Timings(J), J.shape[0] * J.shape[1]
    if J.is_least_squares and J.penalty.smooth and _closed_form_is_fastest(J, t):
        return Attempt(closed_form(), limit=1)
    if _is_opaque(J):
        many = n_weights > MANY_WEIGHTS and not J.is_nonsmooth
        return Attempt(_fista(), MOST_STEPS) if many else None
    aim = Optimizer.default_tol if tol == "auto" else float(tol or 0.0)
    if allows_inexact_steps(J) and (inexact := inexact_steps(J, aim, may_polish=tol == "auto")):
        controls = [inexact] if alone else [inexact, Safeguarded(_exact_solver(J))]
        # For least squares the quadratic model is J itself, so all the work is coordinate descent.
        name = "cd" if J.is_least_squares and not J.penalty.smooth else None
        return Attempt(Newton().with_controls(*controls, name=name))
    if not J.data.in_memory and n_weights <= MOST_GATHERED:  # Newton makes the fewest passes
        return None
    if not J.penalty.smooth:
        solvers = [_on_working_sets(J)] if alone else [_on_working_sets(J), _exact_solver(J)]
        distinct = {type(solver): solver for solver in solvers}.values()
        return Attempt(Newton().with_controls(*map(Safeguarded, distinct)))
    if J.is_nonsmooth:
        return None
    # L-BFGS may take as long as ten exact Newton steps would. Only those can show separation.
    n_steps = 10 * t.hessian(n_weights) / t.evaluation
    if n_steps <= FEW_STEPS and t.stored <= MOST_COPIED_ENTRIES:
        return None
    most = FEW_STEPS if J.may_be_separable else MOST_STEPS
    return Attempt(optimizers.LBFGS(), int(np.clip(n_steps, FEW_STEPS, most)))


def _before_second_solve(J: Objective, tol: float | str) -> Attempt:
    """For a classifier with outliers, where ``second_solve.py`` does most of the work."""
    if J.survey.has_outlying_rows:  # they would blind any solver, so we only record the start
        return Attempt(exact_newton(J), limit=0, test_may_form_hessian=False)
    first = _first_choice(J, tol, alone=True)
    return Attempt(first.optimizer if first else exact_newton(J), STEPS_WITH_OUTLIERS)


# Newton's method


def allows_inexact_steps(J: Objective) -> bool:
    """Whether J is in memory, with a smooth loss, a built-in penalty, and no outliers."""
    return J.data.in_memory and not J.is_nonsmooth and J.penalty.has_formulas and not J.outliers


def inexact_steps(
    J: Objective, tol: float, may_polish: bool, on_path: bool = False
) -> Inexact | None:
    """Inexact steps by the fastest inner solver, or None if none of them suits J."""
    t = Timings(J)

    def seconds(solver: type[InnerSolver]) -> float:
        reuse = PATH_REUSE if on_path and solver.forms_hessian else 1
        return solver.estimated_seconds(J, t) / reuse

    if seconds(fastest := min(INNER_SOLVERS, key=seconds)) == np.inf:
        return None
    # A fit may go beyond its tolerance if nobody would notice the time. Users read unpenalised
    # weights more closely, so those get ten times as long.
    is_brief = t.evaluation <= NEGLIGIBLE * (10 if J.has_unpenalized_features else 1)
    polish = may_polish and is_brief and not (on_path and t.K * t.P > MOST_WEIGHTS_TO_POLISH)
    if polish and on_path and not J.penalty.l2.any():
        # Without an L2 term, the plain duality gap already needs weights that are accurate to tol.
        return Inexact(fastest(), tol, polish=False, offers_dual_point=False)
    return Inexact(fastest(), tol, polish, offers_dual_point=not polish)


def exact_newton(J: Objective) -> Newton:
    """Newton's method with exact, safeguarded steps, which bad conditioning does not slow down."""
    return Newton().with_controls(Safeguarded(_exact_solver(J)))


def newton_for_outliers(J: Objective) -> Newton:
    """The same with an exact line search, and with a Hessian only if that is quick to form."""
    control = Safeguarded(_exact_solver(J, most_work=3e8), for_outliers=True)
    newton = Newton().with_controls(control)
    newton.shows_separation = False  # an exact search can go any distance in one step
    return newton


class _OnRowSpaceCost(Safeguarded):
    def prepare(self, J: Objective) -> Objective:
        return in_row_space(J)


def newton_in_row_space(for_outliers: bool = False) -> Newton:
    """Exact steps on J with one weight for each row, for wide X whose columns differ hugely."""
    newton = Newton().with_controls(_OnRowSpaceCost(Cholesky(), for_outliers))
    newton.shows_separation = not for_outliers
    return newton


def _exact_solver(J: Objective, most_work: float = MAX_HESSIAN_WORK) -> InnerSolver:
    """One that forms all of the Hessian, if that takes at most ``most_work`` multiply-adds."""
    work = hessian_work(J, np.ones(J.shape, bool))
    if J.penalty.smooth:
        return Cholesky() if work <= most_work else ConjugateGradients()
    is_small = work <= min(most_work, WHOLE_HESSIAN)
    if J.penalty.non_separable:
        return GramDescent() if _is_opaque(J) else GroupDescent()
    return GramDescent() if is_small else WorkingSets()


def _on_working_sets(J: Objective) -> InnerSolver:
    return GroupDescent() if J.penalty.has_groups else WorkingSets()


def _is_opaque(J: Objective) -> bool:
    """Whether the penalty is non-separable, and we know no more of it than its value and prox."""
    return J.penalty.non_separable and not J.penalty.has_groups


def as_named(J: Objective, optimizer: Optimizer, steps: Steps) -> Optimizer:
    """What runs for an optimizer that the user named.

    With a tolerance, "cd" is proximal Newton whose inner solver is coordinate descent.
    """
    if type(optimizer) is optimizers.CoordinateDescent and not steps.textbook:
        return Newton().with_controls(Safeguarded(_on_working_sets(J)), name=optimizer.name)
    return optimizer


# The other algorithms


def least_squares_path(J: Objective) -> Callable[[Objective, Array, float], Iterator[Array]] | None:
    """The algorithm for a whole path of ridge or lasso fits. Other paths go by Newton's method."""
    from . import lasso_path, ridge_path

    if J.is_least_squares and J.penalty.smooth:
        return ridge_path.follow
    is_lasso = J.is_least_squares and J.shape[0] == 1 and J.penalty.l1 is not None
    return lasso_path.follow if is_lasso else None


def closed_form() -> optimizers.ClosedForm:
    optimizer = optimizers.ClosedForm()
    optimizer.only_for_speed = True
    return optimizer


def _closed_form_seconds(J: Objective, t: Timings) -> float:
    return t.closed_form(by_rows=J.coordinates is None and closed_form().is_by_rows(J))


def _closed_form_is_fastest(J: Objective, t: Timings) -> bool:
    """Whether it takes less time than the products that conjugate gradients usually need."""
    seconds = _closed_form_seconds(J, t)
    if J.has_unpenalized_features and not t.sparse:  # the certificate needs X'X anyway
        return seconds < np.inf
    n_products = (
        PRODUCTS_IF_UNPENALIZED
        if J.has_unpenalized_features or not J.data.in_memory
        else PRODUCTS_IF_PENALIZED
    )
    return seconds <= n_products * t.product * (1 if t.sparse else 2)  # dense X is copied too


def closed_form_is_affordable(J: Objective) -> bool:
    """Whether the closed form is fast enough to run only to find the least norm."""
    return _closed_form_seconds(J, Timings(J)) <= LEAST_NORM_SECONDS


def _fista() -> Optimizer:
    fista = optimizers.FISTA()
    # It finds its own rate, and there is no faster solve to compare it with.
    fista.has_rate, fista.certifiable = False, True
    return fista
