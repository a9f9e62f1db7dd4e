"""The size of each weight's step in dual coordinate descent, in the notation of ``dual_cd.py``.

Longer steps for the weights make the rows of B longer, and so the slopes' steps shorter. Any choice
leads to the same solution, but the method is fastest when the two move about equally far.
"""

import numpy as np

from .._typing import Array
from .piecewise_linear import PiecewiseProblem

#: The unpenalised columns get at least this fraction of a typical row's squared length in B,
#: however many other columns there are. It is empirical.
UNPENALIZED_FRACTION = 0.03
#: At the start, a slope that crosses its whole interval changes its row's residual by about this
#: many times the residual's size. It is empirical.
FIRST_REACH = 3.0
#: Under L2 alone, a column starts with the step 1 / l2 unless its mean square over l2 is this many
#: times the median column's. It is empirical.
TEXTBOOK_MARGIN = 4.0
#: The most that one iteration changes the steps by. It is empirical.
LARGEST_CHANGE = 3.0
#: New steps need a new copy of the rows, so we wait until they would differ by this factor.
SMALLEST_CHANGE = 1.5
#: After this many iterations the changes fade, as steps that keep changing can prevent convergence.
ITERATIONS_BEFORE_FADING = 16


class WeightSteps:
    """A column's step is ``base_step`` over its mean square, or 1 / l2 if that is shorter."""

    def __init__(self, problem: PiecewiseProblem) -> None:
        self.problem, self.n_iterations, N = problem, 0, len(problem.corner)
        squares = problem.A.squares_transposed_times(np.full((N, 1), 1 / N))[0]
        # A column of zeros could take any step, and must not shorten that of its group.
        self.squares = squares.clip(1e-30)
        #: It is 0 until the first columns are known.
        self.base_step = 0.0
        #: The factor that ``balance`` has asked for, but has not yet applied.
        self.pending = 1.0

    def for_columns(self, columns: Array) -> Array:
        """Return the steps for an iteration that reads only these columns."""
        self.base_step = self.base_step or self._first_base_step(len(columns))
        l2 = self.problem.penalty.l2[columns]
        return self._adjusted(1 / np.maximum(self.squares[columns] / self.base_step, l2), columns)

    def textbook_steps(self) -> Array:
        """Return steps of 1 / l2 wherever there is an L2 term, as the textbook's method has."""
        l2, P = self.problem.penalty.l2, len(self.squares)
        step = 1 / np.where(l2 > 0, l2, self.squares / self._first_base_step(P))
        return self._adjusted(step, np.arange(P))

    def balance(self, weights_moved: float, slopes_moved: float) -> bool:
        """Make these squared distances more alike, and return whether that changed the steps.

        The first is |change in u|^2, which a longer step makes smaller, and the second is the sum
        of (|b_n| change in R_n)^2, which it makes larger. So multiplying the steps by the root of
        their ratio would make them equal. As in Applegate et al. (2021), we go half of the way.
        """
        self.n_iterations += 1
        if weights_moved > 0 and slopes_moved > 0:
            power = min(1, ITERATIONS_BEFORE_FADING / self.n_iterations) / 4
            change = (weights_moved / slopes_moved) ** power
            self.pending *= min(max(change, 1 / LARGEST_CHANGE), LARGEST_CHANGE)
        if 1 / SMALLEST_CHANGE < self.pending < SMALLEST_CHANGE:
            return False
        self.base_step, self.pending = self.base_step * self.pending, 1.0
        return True

    def _first_base_step(self, n_columns: int) -> float:
        problem, l2 = self.problem, self.problem.penalty.l2
        residual, pieces = float(np.abs(problem.corner).mean()) or 1.0, problem.pieces
        interval = (pieces.slopes_at(residual) - pieces.slopes_at(-residual)).mean()
        # A slope that crosses this interval changes its residual by |b_n|^2 interval, and |b_n|^2
        # is about n_columns * base_step.
        base_step = FIRST_REACH * residual / (interval * n_columns)
        if problem.penalty.smooth and l2.any():
            # Under L2 alone the textbook's step, 1 / l2, is the best on wide data.
            textbook = np.median(self.squares[l2 > 0] / l2[l2 > 0])
            base_step = max(base_step, TEXTBOOK_MARGIN * textbook)
        return float(base_step)

    def _adjusted(self, step: Array, columns: Array) -> Array:
        """Lengthen the unpenalised weights' steps if need be, and give each group a single step."""
        penalty, squares = self.problem.penalty.take(columns), self.squares[columns]
        unpenalized = penalty.unpenalized
        squared_length = (squares * step)[~unpenalized].sum()
        least_square = UNPENALIZED_FRACTION * squared_length / max(unpenalized.sum(), 1)
        return penalty.feasible_steps(np.maximum(step, unpenalized * least_square / squares))
