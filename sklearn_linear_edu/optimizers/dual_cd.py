"""Dual coordinate descent, the method of liblinear's support vector machine.

``piecewise_linear.py`` has the notation. We scale the columns of A to a matrix B whose weights u
have the penalty |u|^2 / 2. For given slopes R, the best weights are then u = -B'R, and what is
left is the dual problem:

    max over low <= R <= high of   -|B'R|^2 / 2 - corner'R

Along one slope R_n this is a parabola, whose derivative is the residual r_n and whose curvature
is -|b_n|^2. So its maximum has a formula, and finding it reads only the row b_n.

With an L1 term as well, u is the soft threshold of v = -B'R. The same update then falls short of
the maximum, but still rises towards it (Shalev-Shwartz and Zhang, 2014).

An unpenalised intercept c adds the constraint sum(R) = 0, which changing one slope alone would
break. So each sweep adds a penalty on (c - c_old)^2, where c_old is the intercept after the sweep
before. At convergence c = c_old, so the solution is unchanged. This is the method of multipliers.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .._typing import Array
from ..kernels.choice import kernel_or
from ..kernels.lines import Lines, line, squared_lengths
from ..objective.cost import Objective
from .base import Steps
from .piecewise_linear import PiecewiseLinearSolver, PiecewiseProblem, Solution

#: The intercept's squared entry in B, as a fraction of a typical row's squared length. A larger
#: entry lets the intercept move faster, and the slopes more slowly. It is empirical.
INTERCEPT_FRACTION = 0.03
#: An iteration sweeps over the active rows until it has visited this many times all the rows ...
VISITS_PER_ROW = 6
#: ... but at most this many times.
MOST_SWEEPS = 100


class DualCoordinateDescent(PiecewiseLinearSolver):
    """Maximise the dual of the cost along one row's slope at a time (Hsieh et al., 2008).

    It takes the hinge or the quantile loss under L2 or the elastic net. It forms no matrix, and so
    suits text and other wide data. It is slow where the penalty is weak and rows far outnumber
    columns.

    With ``tol=None`` an iteration is one sweep over the rows. Otherwise it is several, which pass
    over the rows whose slopes are likely to stay where they are. Every fit starts from slopes of 0,
    so a warm start saves nothing.

    Examples
    --------
    >>> from sklearn_linear_edu import GeneralizedClassifier
    >>> svm = GeneralizedClassifier(0.01, loss="hinge", optimizer=DualCoordinateDescent())
    >>> svm.fit([[0], [1], [5], [6]], [0, 0, 1, 1]).coef_.round(3)
    array([[0.5]])
    """

    name = "dual_cd"

    def obstacle(self, J: Objective) -> str | None:
        has_l2 = J.penalty.l1 is not None and J.penalty.l2[: J.shape[1] - J.intercept].all()
        return super().obstacle(J) or (None if has_l2 else "needs an L2 term on every feature")

    def solve(self, problem: PiecewiseProblem, steps: Steps) -> Iterator[Solution]:
        dual, rng = _dual_of(problem), np.random.default_rng(steps.seed)
        R, v = np.zeros(len(problem.low)), np.zeros(len(dual.scale))
        sweep = kernel_or(dual_sweep, is_slow=True)
        active, n_sweeps = np.arange(len(R)), 1
        while True:
            for _ in range(n_sweeps):
                sweep(dual, rng.permutation(active) if steps.shuffle else active, R, v)
                # The multiplier's update: the intercept's penalty is centred on its new value.
                v[-1] -= dual.intercept_entry * R.sum()
            w = dual.scale * dual.weights(v)
            w[-1] += dual.offset @ w
            r = problem.residuals(w)
            yield Solution(w, R, float((problem.losses(r) - R * r).sum()))
            if not steps.textbook:
                active = _active_rows(problem, R, r)
                n_sweeps = min(VISITS_PER_ROW * len(R) // len(active), MOST_SWEEPS)


class Dual(NamedTuple):
    """The parts of the dual problem that stay fixed."""

    #: The rows of B, and 1 / |b_n|^2 for each.
    rows: Lines
    step_sizes: Array
    corner: Array
    low: Array
    high: Array
    #: The weights on A are scale * u. Sparse columns of B keep their means, which are ``offset``.
    scale: Array
    offset: Array
    #: The value in the intercept's column of B, or 0 if there is no intercept.
    intercept_entry: float
    #: A weight is 0 while its v lies between these two rows. They are empty under L2 alone.
    thresholds: Array

    def weights(self, v: Array, columns: Array | slice = slice(None)) -> Array:
        """Return u, on these columns."""
        own = v[columns]
        return own - own.clip(*self.thresholds[:, columns]) if self.thresholds.size else own


def dual_sweep(dual: Dual, order: Array, R: Array, v: Array) -> None:
    """Update the slopes of the rows in ``order``, and keep v in step with them."""
    for n in order.tolist():
        columns, b = line(dual.rows, n)
        r = b @ dual.weights(v, columns) - dual.corner[n]
        # R_n = clip(R_n + r_n / |b_n|^2, low_n, high_n)
        new = min(max(R[n] + r * dual.step_sizes[n], dual.low[n]), dual.high[n])
        v[columns] -= (new - R[n]) * b
        R[n] = new


def _dual_of(problem: PiecewiseProblem) -> Dual:
    A, l2 = problem.A, problem.penalty.l2
    scale = 1 / np.sqrt(np.where(l2 > 0, l2, np.inf))
    if has_intercept := l2[-1] == 0:
        mean_square = A.squares_transposed_times(np.full((A.shape[0], 1), 1 / A.shape[0]))[0]
        scale[-1] = np.sqrt(INTERCEPT_FRACTION * (mean_square @ scale**2 or 1.0))
    rows, offset = A.scaled_rows(scale)
    step_sizes = 1 / squared_lengths(rows).clip(1e-290)
    pieces = problem.corner, problem.low, problem.high
    l1 = problem.penalty.strength * scale
    ends = [] if problem.penalty.smooth else [np.where(problem.penalty.positive, -np.inf, -l1), l1]
    thresholds = np.reshape(ends, (-1, len(scale)))
    return Dual(rows, step_sizes, *pieces, scale, offset, scale[-1] * has_intercept, thresholds)


def _active_rows(problem: PiecewiseProblem, R: Array, r: Array) -> Array:
    """Return the rows whose slopes may still move. Leaving out the others is called shrinking.

    A row is settled if r > 0 and R = high, or r <= 0 and R = low. We skip a settled row if its |r|
    exceeds that of every row that is not settled.
    """
    is_settled = np.where(r > 0, problem.high == R, problem.low == R)
    largest_miss = np.abs(r).max(initial=0.0, where=~is_settled)
    is_active = np.abs(r) <= largest_miss
    return np.flatnonzero(is_active) if is_active.any() else np.arange(len(r))
