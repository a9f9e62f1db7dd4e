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
#: The most that one iteration changes the steps by.
LARGEST_CHANGE = 3.0


class WeightSteps:
    """A column's step is ``size`` over its mean square, or 1 / l2 if that is shorter."""

    def __init__(self, problem: PiecewiseProblem) -> None:
        self.problem, self.n_changes, N = problem, 0, len(problem.corner)
        squares = problem.A.squares_transposed_times(np.full((N, 1), 1 / N))[0]
        # A column of zeros could take any step, and must not shorten that of its group.
        self.squares = squares.clip(1e-30)
        #: It is 0 until the first columns are known.
        self.size = 0.0

    def on(self, columns: Array) -> Array:
        """Return the steps for an iteration that reads only these columns."""
        self.size = self.size or self._first_size(len(columns))
        l2 = self.problem.penalty.l2[columns]
        return self._completed(1 / np.maximum(self.squares[columns] / self.size, l2), columns)

    def of_textbook(self) -> Array:
        """Return steps of 1 / l2 wherever there is an L2 term, as the textbook's method has."""
        l2, P = self.problem.penalty.l2, len(self.squares)
        step = 1 / np.where(l2 > 0, l2, self.squares / self._first_size(P))
        return self._completed(step, np.arange(P))

    def balance(self, weights_moved: float, slopes_moved: float) -> None:
        """Change the steps so that these squared distances become more alike.

        This is the update of the primal weight in Applegate et al. (2021). The changes fade with
        time, because steps that keep changing can prevent convergence.
        """
        self.n_changes += 1
        if weights_moved > 0 and slopes_moved > 0:
            change = (weights_moved / slopes_moved) ** min(1 / 4, 4 / self.n_changes)
            self.size *= float(np.clip(change, 1 / LARGEST_CHANGE, LARGEST_CHANGE))

    def _first_size(self, n_columns: int) -> float:
        problem, l2 = self.problem, self.problem.penalty.l2
        residual, width = np.abs(problem.corner).mean() or 1.0, (problem.high - problem.low).mean()
        size = FIRST_REACH * residual / (width * n_columns)
        if problem.penalty.smooth and l2.any():
            # Under L2 alone most columns start with the textbook's step, which suits wide data.
            size = max(size, 4 * np.median(self.squares[l2 > 0] / l2[l2 > 0]))
        return float(size)

    def _completed(self, step: Array, columns: Array) -> Array:
        """Lengthen the unpenalised weights' steps if need be, and give each group a single step."""
        penalty, squares = self.problem.penalty.take(columns), self.squares[columns]
        free = penalty.unpenalized
        each = UNPENALIZED_FRACTION * (squares * step)[~free].sum() / max(free.sum(), 1)
        return penalty.feasible_steps(np.maximum(step, free * each / squares))
