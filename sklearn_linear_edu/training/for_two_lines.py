"""What ``optimizer="auto"`` tries besides Newton's method, for a loss made of two lines."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from .. import optimizers
from .._typing import Array
from ..objective.cost import Objective
from ..objective.outputs import n_coupled_outputs
from ..objective.timings import Timings
from .job import Attempt

#: A step that factors a matrix is slow if it takes this many evaluations of J. It is empirical.
SLOW_STEP = 8
#: The seconds of an interior-point step beside which recording and testing it takes little time.
STEP_WORTH_RECORDING = 2.5e-3
#: The usual steps of the interior-point method, and of Newton's on a smoothed loss.
INTERIOR_POINT_STEPS, SMOOTHED_NEWTON_STEPS = 20, 80
#: The fewest and the most steps that Newton's method gets before the interior-point method.
FEWEST_NEWTON_STEPS, MOST_NEWTON_STEPS = 15, 100
#: An inexact Newton step, or an iteration of dual coordinate descent, takes about this many
#: evaluations of J.
EVALUATIONS_PER_ITERATION = 10
#: Dual coordinate descent usually converges within this many iterations, so it gets at least these.
USUAL_ITERATIONS = 25
#: It gets at least this many before a far slower attempt, such as Newton's on a smoothed loss.
BEFORE_A_SLOW_ATTEMPT = 100
#: The most iterations that it gets.
MOST_ITERATIONS = 5000
#: Dual coordinate descent goes before Newton's method if ``_weakness`` exceeds one of these. The
#: first is for L2 alone. The second is for a penalty that makes zeros, where working sets keep
#: Newton's method fast for longer. Both are where the two took equally long on random problems.
WEAK_L2, WEAK_WITH_ZEROS = 5.0, 65.0
#: Under an L1 or group penalty, the interior-point method goes first if ``_weakness`` exceeds this.
VERY_WEAK = 3000.0
#: With more rows than this, its factorisations take longer than Newton's many steps.
MOST_ROWS_TO_SKIP_NEWTON = 6000
#: The number of columns of largest variance that ``_weakness`` leaves out. It allows for
#: a small table of numbers beside the text.
N_LARGEST_IGNORED = 30


def with_a_corner(J: Objective) -> Iterator[Attempt]:
    """For the hinge and quantile losses, yield the solvers that need no smoothing."""
    t, seconds, interior_point = Timings(J), _step_seconds(J), _interior_point(J)
    is_slow = (t.N < t.P and not _shares_row_gram(J)) or seconds > SLOW_STEP * t.evaluation
    # Under L1 alone, or no penalty, the cost is a linear program, which takes many sweeps. The
    # interior-point method then goes first, and runs the sweeps itself where they are faster.
    if (is_slow and _is_mostly_curved(J)) or not interior_point:
        # The sweeps may take about as long as the next attempt would.
        n_steps = INTERIOR_POINT_STEPS if interior_point else SMOOTHED_NEWTON_STEPS
        # With positive=True, a group penalty needs about twice as many sweeps as without, and the
        # interior-point method is slower too.
        has_positive_groups = J.penalty.has_groups and J.penalty.positive.any()
        is_next_slow = has_positive_groups or not interior_point
        fewest = BEFORE_A_SLOW_ATTEMPT if is_next_slow else USUAL_ITERATIONS
        yield Attempt(optimizers.DualCoordinateDescent(), max(_iterations_in(n_steps, J), fewest))
    if interior_point:
        yield interior_point


def with_a_rounded_corner(J: Objective, newton: Attempt, is_warm: bool) -> Iterator[Attempt]:
    """For Huber's loss and the squared hinge, yield what goes before ``newton`` is run in full.

    Newton's Hessian includes only the rows that are on the curved part of such a loss. It usually
    needs fewer than ten steps. But under a weak penalty, or with a small delta, many rows end very
    near that part's edge, and it can take hundreds of steps to find out which of them to include.
    The interior-point method usually needs about twenty, so it takes over from a slow fit.

    On wide X, we can tell from the penalty's strength that Newton's method will be slow.
    """
    t = Timings(J)
    is_wide = t.N < t.P and t.hessian(t.P) > SLOW_STEP * t.evaluation
    weakness = _weakness(J) if is_wide and not is_warm else 0.0
    is_weak = weakness > (WEAK_L2 if J.penalty.smooth else WEAK_WITH_ZEROS)
    # On dense X, correlated rows slow dual coordinate descent down.
    suits_dual = is_weak and t.sparse and _is_mostly_curved(J)
    if suits_dual:
        yield Attempt(optimizers.DualCoordinateDescent(), USUAL_ITERATIONS)
    # With unpenalised features, the set of minimisers may be unbounded. The interior-point method
    # heads for its centre, and would return huge weights.
    if J.has_unpenalized_features:
        return
    is_very_weak = weakness > VERY_WEAK and not J.penalty.smooth
    if suits_dual or not is_very_weak or t.N > MOST_ROWS_TO_SKIP_NEWTON:
        # Newton's method may take about as long as the interior-point method would.
        n_steps = _iterations_in(INTERIOR_POINT_STEPS, J)
        if n_steps >= newton.optimizer.default_max_iter:
            return  # the interior-point method would take longer than all of Newton's steps
        limit = min(max(n_steps, FEWEST_NEWTON_STEPS), MOST_NEWTON_STEPS)
        yield Attempt(newton.optimizer, limit, test_may_form_hessian=t.sparse or not is_wide)
    if interior_point := _interior_point(J):
        yield interior_point


def _interior_point(J: Objective) -> Attempt | None:
    """The interior-point method, unless its matrix is too large."""
    optimizer, seconds = optimizers.InteriorPoint(), _step_seconds(J)
    optimizer.yields_each_step = seconds > STEP_WORTH_RECORDING
    return Attempt(optimizer) if seconds < np.inf else None


def _step_seconds(J: Objective) -> float:
    """Estimate the time of a step that factors a matrix, by columns or by rows, for all outputs."""
    t, coupled = Timings(J), n_coupled_outputs(J)
    by_columns = t.gram(t.P) + t.factor(coupled * t.P) / coupled
    row_gram = t.row_gram / (INTERIOR_POINT_STEPS if _shares_row_gram(J) else 1)
    return t.K * min(by_columns, row_gram + t.factor(coupled * t.N) / coupled)


def _iterations_in(n_steps: int, J: Objective) -> int:
    """Return how many iterations that factor no matrix take as long as so many steps that do."""
    iteration_seconds = EVALUATIONS_PER_ITERATION * Timings(J).evaluation
    return int(min(n_steps * _step_seconds(J) / iteration_seconds, MOST_ITERATIONS))


def _shares_row_gram(J: Objective) -> bool:
    """Whether all steps can use the same XX', as they can on dense X under L2."""
    return J.penalty.smooth and not J.is_sparse


def _is_mostly_curved(J: Objective) -> bool:
    """Whether most columns have an L2 term, or belong to a group of more than one weight."""
    return n_coupled_outputs(J) > 1 or bool(J.penalty.curved.mean() >= 1 / 2)


def _weakness(J: Objective) -> float:
    """Measure how weak the penalty is, by a number that is in proportion to 1 / alpha.

    ``as_ridge`` replaces an L1 or group term by an L2 term whose strength is in proportion to
    alpha^2. The square root makes the result for that term go as 1 / alpha too. If the penalty has
    both kinds of term, we return the smaller result.
    """
    l2 = J.penalty.l2
    without_l2 = replace(J.penalty, l2=0 * l2).as_ridge(J.null_cost)
    return min(_loss_over_ridge(J, l2), _loss_over_ridge(J, without_l2) ** 0.5)


def _loss_over_ridge(J: Objective, ridge: Array) -> float:
    """Return the loss's curvature along a typical row, as a multiple of this L2 term's.

    A few columns of large scale, such as ages beside tf-idf, do not slow Newton's method down.
    So we leave out the largest terms.
    """
    (columns,) = np.nonzero(ridge[: len(J.moments.variance)])
    if not len(columns):
        return np.inf
    ratios = np.sort(J.moments.variance[columns] / ridge[columns])
    return float(J.max_curvature * ratios[:-N_LARGEST_IGNORED].sum() / J.data.n_rows)
