"""The rows and columns that an iteration of dual coordinate descent reads.

``piecewise_linear.py`` has the notation.
"""

import numpy as np

from .._typing import Array
from .piecewise_linear import PiecewiseProblem

#: An iteration reads the columns in use, and at least this many others.
FEWEST_OTHERS = 100
#: A gradient ratio above this counts as near 1. It is empirical.
NEAR_ONE = 0.95
#: A column that has joined this many times with a ratio above 1 is never left out again.
MOST_JOINS = 2


def active_rows(problem: PiecewiseProblem, R: Array, r: Array, old_r: Array) -> Array:
    """Return the rows whose slopes may still move. Leaving out the others is called shrinking.

    A row is settled if its slope is the loss's own at r. The dual's derivative along that slope
    is r - width R. We skip a settled row if the size of this exceeds that of every row that is not
    settled, and also the largest change in r in the last iteration.
    """
    size = np.abs(r - problem.width * R)
    largest_miss = size.max(initial=0.0, where=problem.pieces.slopes_at(r) != R)
    is_active = size <= max(largest_miss, np.abs(r - old_r).max())
    return np.flatnonzero(is_active) if is_active.any() else np.arange(len(r))


class ActiveColumns:
    """The columns that are in use, and the others with the largest gradient ratios.

    A column is in use if its weight is not 0, or if it was active and its ratio is still near 1.
    Such a column constrains the slopes, although its weight is 0. With a rare class there are many
    of them, and each time that we dropped one, the slopes would swing back and violate it again.
    So a column that keeps coming back stays for good.
    """

    def __init__(self, problem: PiecewiseProblem) -> None:
        self.problem, P = problem, problem.A.shape[1]
        self.is_active, self.n_joins = np.zeros(P, bool), np.zeros(P, int)

    def first(self) -> Array:
        """Return the indices of the columns for the first iteration, which starts at w = 0."""
        problem, P = self.problem, len(self.is_active)
        if not problem.penalty.strength.any():
            return np.arange(P)
        return self.update(np.zeros(P), problem.gradient(problem.pieces.slopes_at(-problem.corner)))

    def update(self, w: Array, gradient: Array) -> Array:
        """Return the indices of the columns for the next iteration."""
        penalty = self.problem.penalty
        if not penalty.strength.any():
            return np.arange(len(w))
        ratios = self.problem.gradient_ratios(gradient)
        kept = penalty.whole_groups(w != 0) | (penalty.strength == 0)
        kept |= (self.is_active & (ratios > NEAR_ONE)) | (self.n_joins >= MOST_JOINS)
        ratios *= ~kept
        # We add as many others as there are non-zero weights. If more than that have ratios above
        # 1, we add those, up to a doubling of the set.
        n_violating = min(int(np.count_nonzero(ratios > 1)), int(np.count_nonzero(kept)))
        n_others = min(max(FEWEST_OTHERS, int(np.count_nonzero(w)), n_violating), len(w))
        kept[np.argpartition(-ratios, n_others - 1)[:n_others]] = True
        self.is_active = penalty.whole_groups(kept)
        self.n_joins += self.is_active & (ratios > 1)
        return np.flatnonzero(self.is_active)
