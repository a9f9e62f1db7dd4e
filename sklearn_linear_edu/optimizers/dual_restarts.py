"""Restart dual coordinate descent from the average of its latest iterates.

``piecewise_linear.py`` has the notation. Without an L2 term, nothing damps the weights. They react
to the slopes, and the slopes react to them, so the two circle the solution and approach it only
slowly. The average over a turn of such a spiral is near its centre. Restarting from there is what
lets first-order methods finish a linear program (Applegate, Hinder, Lu and Lubin, 2023).

We restart only if the average has the smaller duality gap, so the same code is safe under L2.
"""

from typing import NamedTuple

from .._typing import Array
from .piecewise_linear import PiecewiseProblem

#: An average spans at least this fraction of all the iterations so far, because the turns that
#: remain become longer and longer. It is empirical.
SPAN = 0.2


class SaddlePoint(NamedTuple):
    """Weights and slopes, with the residuals A w - corner and the gradient A'R."""

    w: Array
    r: Array
    R: Array
    gradient: Array


class Restarts:
    """Averages the iterates. r is linear in w, and the gradient in R, so that needs no products."""

    #: The mean of the latest ``n_averaged`` iterates.
    average: SaddlePoint

    def __init__(self, problem: PiecewiseProblem) -> None:
        self.problem, self.n_seen, self.n_averaged = problem, 0, 0

    def better_average(self, latest: SaddlePoint, gap: float) -> SaddlePoint | None:
        """Take in an iterate. Return the average, if it is complete and has a smaller gap."""
        self.n_seen, self.n_averaged = self.n_seen + 1, self.n_averaged + 1
        if self.n_averaged == 1:
            self.average = latest
        else:  # this form of the mean is exact for a slope that stays at an end of its interval
            pairs = zip(self.average, latest, strict=True)
            self.average = SaddlePoint(*(old + (new - old) / self.n_averaged for old, new in pairs))
        if self.n_averaged < SPAN * self.n_seen:
            return None
        is_better = self.n_averaged > 1 and self.problem.gap(*self.average) < gap
        self.n_averaged = 0
        return self.average if is_better else None
