"""What ``optimizer="auto"`` tries before Newton's method, for a loss made of two lines."""

from collections.abc import Iterator

import numpy as np

from .. import optimizers
from ..objective.cost import Objective
from ..objective.timings import Timings
from .job import Attempt

#: A step that factors a matrix is slow if it takes this many evaluations of J. It is empirical.
SLOW_STEP = 8
#: The seconds of an interior-point step beside which recording and testing it takes little time.
STEP_WORTH_RECORDING = 2.5e-3
#: The usual steps of the interior-point method, and of Newton's on a smoothed loss.
INTERIOR_POINT_STEPS, SMOOTHED_NEWTON_STEPS = 20, 80
#: An iteration of dual coordinate descent takes about this many evaluations of J.
DUAL_ITERATION = 10
#: It usually converges within this many iterations, so we allow it at least this many.
USUAL_ITERATIONS = 25
#: It gets at least this many if only the far slower Newton steps on a smoothed loss could follow.
BEFORE_SMOOTHING = 100
#: The most iterations that it gets.
MOST_ITERATIONS = 5000
#: A penalty is weak if ``_loss_over_penalty`` exceeds one of these. The first is for L2 alone. The
#: second is for a penalty that makes zeros, where working sets keep Newton's method fast for
#: longer. Both are where the two methods took equally long on random problems.
WEAK_L2, WEAK_WITH_ZEROS = 5.0, 4000.0
#: The number of columns of largest variance that ``_loss_over_penalty`` leaves out. It allows for
#: a small table of numbers beside the text.
N_LARGEST_IGNORED = 30


def with_a_corner(J: Objective) -> Iterator[Attempt]:
    """For the hinge and quantile losses, yield the solvers that need no smoothing."""
    from ..optimizers.piecewise_linear import n_coupled_outputs

    t, coupled, interior_point = Timings(J), n_coupled_outputs(J), optimizers.InteriorPoint()
    # The seconds for one step that factors a matrix, as the attempt after the sweeps would.
    by_columns = t.K * (t.gram(t.P) + t.factor(coupled * t.P) / coupled)
    shares_row_gram = J.penalty.smooth and not t.sparse  # under L2, all steps use the same XX'
    row_gram = t.row_gram / (INTERIOR_POINT_STEPS if shares_row_gram else 1)
    seconds = min(by_columns, t.K * (row_gram + t.factor(coupled * t.N) / coupled))
    can_use_interior_point = seconds < np.inf and not interior_point.obstacle(J)
    is_slow = (t.N < t.P and not shares_row_gram) or seconds > SLOW_STEP * t.evaluation
    # Under L1 alone, or no penalty, the cost is a linear program, which takes many sweeps. The
    # interior-point method then goes first, and runs the sweeps itself where they are faster.
    if (is_slow and _is_mostly_curved(J)) or not can_use_interior_point:
        # The sweeps may take about as long as the next attempt would.
        n_steps = INTERIOR_POINT_STEPS if can_use_interior_point else SMOOTHED_NEWTON_STEPS
        iterations = n_steps * seconds / (DUAL_ITERATION * t.evaluation)
        fewest = USUAL_ITERATIONS if can_use_interior_point else BEFORE_SMOOTHING
        limit = np.clip(iterations, fewest, MOST_ITERATIONS)
        yield Attempt(optimizers.DualCoordinateDescent(), int(limit))
    if can_use_interior_point:
        interior_point.yields_each_step = seconds > STEP_WORTH_RECORDING
        yield Attempt(interior_point)


def with_a_rounded_corner(J: Objective) -> Iterator[Attempt]:
    """For Huber's loss and the squared hinge, yield dual coordinate descent if it is the faster.

    Newton's Hessian includes only the rows that are on the curved part of such a loss. On wide data
    under a weak penalty, most rows end very near that part's edge or are fitted almost exactly. It
    then takes many ill-conditioned steps to find out which rows to include. On dense X we still
    use Newton's method, because correlated rows slow coordinate descent down.
    """
    t = Timings(J)
    is_wide = t.N < t.P and t.hessian(t.P) > SLOW_STEP * t.evaluation
    if not (t.sparse and is_wide and _is_mostly_curved(J)):
        return
    is_weak = _loss_over_penalty(J) > (WEAK_L2 if J.penalty.smooth else WEAK_WITH_ZEROS)
    if is_weak and J.linear_pieces:
        yield Attempt(optimizers.DualCoordinateDescent(), USUAL_ITERATIONS)


def _is_mostly_curved(J: Objective) -> bool:
    """Whether most columns have an L2 term, or belong to a group of more than one weight."""
    return bool((J.penalty.has_groups and J.shape[0] > 1) or J.penalty.curved.mean() >= 1 / 2)


def _loss_over_penalty(J: Objective) -> float:
    """Return the loss's curvature along a typical row, as a multiple of the penalty's.

    A few columns of large scale, such as ages beside tf-idf, do not slow Newton's method down.
    So we leave out the largest terms.
    """
    variance, ridge = J.moments.variance, J.survey.ridge
    squared_length = np.sort(variance[ridge > 0] / ridge[ridge > 0])[:-N_LARGEST_IGNORED].sum()
    return float(J.max_curvature * squared_length / J.data.n_rows)
