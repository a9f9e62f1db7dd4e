"""Dual coordinate descent, the method of liblinear's support vector machine.

``piecewise_linear.py`` has the notation. Take an L2 penalty first. With B = A / sqrt(l2), the
weights u = sqrt(l2) w have the penalty |u|^2 / 2. For given slopes R, the best weights are then
u = -B'R, and what is left is the dual problem:

    max over low <= R <= high of   -|B'R|^2 / 2 - corner'R

Along one slope R_n this is a parabola, whose derivative is the residual r_n and whose curvature
is -|b_n|^2. So its maximum has a formula, and finding it reads only the row b_n.

A weight with no L2 term, such as the intercept, has no best value for given slopes, and a weak L2
term makes the sweeps slow. So each weight gets a step of at most 1 / l2, and B = A sqrt(step). A
proximal term (1 / step - l2) (w - w_old)^2 / 2 makes up the difference. It keeps w near its last
value, and is 0 at convergence. After each sweep, the weights take a proximal gradient step, which
also applies any L1 or group penalty:

    w = prox(w_old - step (A'R + l2 w_old), step)

The next sweep starts from an extrapolation of the last two w. This is the alternating direction
method of multipliers (Boyd et al., 2011), with one sweep in place of an exact solve. With L2 alone
and step = 1 / l2, it gives w = -A'R / l2, and so is the plain method from above.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .._typing import Array
from ..kernels.choice import kernel_or
from ..kernels.lines import Lines, count_stored, line, squared_lengths
from ..objective.regularizer import Regularizer
from .base import Steps
from .dual_steps import WeightSteps
from .piecewise_linear import PiecewiseLinearSolver, PiecewiseProblem, Solution

#: An iteration sweeps until it has read this many times as many entries as A has ...
READINGS = 6
#: ... but at most this many times.
MOST_SWEEPS = 40
#: An iteration reads the columns in use, and at least this many others.
FEWEST_OTHERS = 100
#: A gradient ratio above this counts as near 1. It is empirical.
NEAR_ONE = 0.95


class DualCoordinateDescent(PiecewiseLinearSolver):
    """Maximise the dual of the cost along one row's slope at a time (Hsieh et al., 2008).

    It takes the hinge or the quantile loss, under any built-in penalty. It forms no matrix, and so
    suits text and other wide data. Under L1 alone, or with no penalty, it soon gets near the
    minimum but is slow to reach it.

    With ``tol=None`` an iteration is one sweep over the rows. A weak L2 penalty then needs very
    many. Otherwise an iteration is several sweeps, which skip the rows whose slopes are unlikely to
    change, and the columns whose weights are likely to stay 0. Every fit starts from slopes of 0,
    so a warm start saves nothing.

    Examples
    --------
    >>> from sklearn_linear_edu import GeneralizedClassifier
    >>> svm = GeneralizedClassifier(0.01, loss="hinge", optimizer=DualCoordinateDescent())
    >>> svm.fit([[0], [1], [5], [6]], [0, 0, 1, 1]).coef_.round(3)
    array([[0.5]])
    """

    name = "dual_cd"

    def solve(self, problem: PiecewiseProblem, steps: Steps) -> Iterator[Solution]:
        rng = np.random.default_rng(steps.seed) if steps.shuffle else None
        method = _one_sweep_at_a_time if steps.textbook else with_shrinking
        return method(problem, rng)


class Dual(NamedTuple):
    """The parts of the dual problem that stay fixed while its columns and their steps do."""

    problem: PiecewiseProblem
    #: The penalty on the columns that the sweeps read.
    penalty: Regularizer
    #: Each weight's step. B is A with each column multiplied by the root of that.
    step: Array
    #: The rows of B, and 1 / |b_n|^2 for each.
    rows: Lines
    inverse_lengths: Array
    #: A has centred columns, but sparse ones keep their means in B. These are those means.
    offset: Array

    @classmethod
    def of(cls, problem: PiecewiseProblem, columns: Array, step: Array) -> "Dual":
        rows, offset = problem.A.scaled_rows(columns, np.sqrt(step))
        inverse_lengths = 1 / np.maximum(squared_lengths(rows), 1e-290)
        return cls(problem, problem.penalty.take(columns), step, rows, inverse_lengths, offset)


class LastTwo(NamedTuple):
    """The weights before the latest sweep, and after it."""

    previous: Array
    w: Array


def dual_sweep(dual: Dual, order: Array, R: Array, u: Array) -> None:
    """Update the slopes of the rows in ``order``, and keep u in step with them."""
    _, corner, low, high, _ = dual.problem
    for n in order.tolist():
        columns, b = line(dual.rows, n)
        r = b @ u[columns] - corner[n]
        # R_n = clip(R_n + r_n / |b_n|^2, low_n, high_n)
        new = min(max(R[n] + r * dual.inverse_lengths[n], low[n]), high[n])
        u[columns] -= (new - R[n]) * b
        R[n] = new


def _sweeps(dual: Dual, orders: list[Array], R: Array, gradient: Array, start: LastTwo) -> LastTwo:
    """Sweep in each of these orders, and step the weights after each sweep. R changes in place.

    ``gradient`` is A'R at the start.
    """
    penalty, step, scale = dual.penalty, dual.step, np.sqrt(dual.step)
    sweep, prox = kernel_or(dual_sweep, is_slow=True), penalty.prox_at(step)
    proximal_fraction = 1 - step * penalty.l2
    previous, w = (_centered(each, -dual.offset) for each in start)
    gradient = gradient + dual.offset * R.sum()
    for order in orders:
        u = (w + proximal_fraction * (w - previous)) / scale
        u_before = u.copy()
        sweep(dual, order, R, u)
        # The sweep changed u by -B'(change in R), so this updates A'R without another product.
        gradient += (u_before - u) / scale
        previous, w = w, prox(proximal_fraction * w - step * gradient)
    return LastTwo(_centered(previous, dual.offset), _centered(w, dual.offset))


def _centered(w: Array, mean: Array) -> Array:
    """Return the weights on X - mean that give the same scores as w does on X.

    X w + b = (X - mean) w + (b + mean'w), so only the intercept b changes.
    """
    return np.append(w[:-1], w[-1] + mean @ w)


def _one_sweep_at_a_time(
    problem: PiecewiseProblem, rng: np.random.Generator | None
) -> Iterator[Solution]:
    N, P = problem.A.shape
    dual = Dual.of(problem, np.arange(P), WeightSteps(problem).textbook_steps())
    R, gradient, last_two = np.zeros(N), np.zeros(P), LastTwo(np.zeros(P), np.zeros(P))
    while True:
        last_two = _sweeps(dual, _orders(np.arange(N), 1, rng), R, gradient, last_two)
        w, gradient = last_two.w, problem.gradient(R)
        yield Solution(w, R, problem.gap(w, problem.residuals(w), R, gradient))


def with_shrinking(
    problem: PiecewiseProblem, rng: np.random.Generator | None
) -> Iterator[Solution]:
    """Yield a solution after each round of sweeps over the rows and columns that may change."""
    (N, P), weight_steps = problem.A.shape, WeightSteps(problem)
    R, gradient, previous, w = np.zeros(N), np.zeros(P), np.zeros(P), np.zeros(P)
    r, rows, dual = -problem.corner, np.arange(N), None
    columns = _active_columns(problem, w, problem.gradient(problem.slopes_at(r)), np.empty(0, int))
    while True:
        step = weight_steps.for_columns(columns)
        if dual is None or len(columns) < P or not np.array_equal(step, dual.step):
            dual = Dual.of(problem, columns, step)
        fraction_read = max(count_stored(dual.rows, rows).sum(), 1) / max(problem.A.n_stored, 1)
        orders = _orders(rows, int(np.clip(READINGS / fraction_read, 1, MOST_SWEEPS)), rng)
        old_R, old_r, start = R.copy(), r, LastTwo(previous[columns], w[columns])
        previous, w = np.zeros(P), np.zeros(P)
        previous[columns], w[columns] = _sweeps(dual, orders, R, gradient[columns], start)
        r, gradient = problem.residuals(w), problem.gradient(R)
        if not np.isfinite(R).all():  # on very badly scaled columns, the steps can grow without end
            return
        yield Solution(w, R, problem.gap(w, r, R, gradient))
        weight_steps.balance(
            weights_moved=float(((w[columns] - start.w) ** 2 / step).sum()),
            slopes_moved=float(((R - old_R) ** 2 / dual.inverse_lengths).sum()),
        )
        rows = _active_rows(problem, R, r, old_r)
        columns = _active_columns(problem, w, gradient, columns)


def _orders(rows: Array, n_sweeps: int, rng: np.random.Generator | None) -> list[Array]:
    return [rng.permutation(rows) if rng else rows for _ in range(n_sweeps)]


def _active_rows(problem: PiecewiseProblem, R: Array, r: Array, old_r: Array) -> Array:
    """Return the rows whose slopes may still move. Leaving out the others is called shrinking.

    A row is settled if its slope is the loss's own at r. We skip a settled row if its |r| exceeds
    that of every row that is not settled, and also the largest change in r in the last iteration.
    """
    largest_miss = np.abs(r).max(initial=0.0, where=problem.slopes_at(r) != R)
    is_active = np.abs(r) <= max(largest_miss, np.abs(r - old_r).max())
    return np.flatnonzero(is_active) if is_active.any() else np.arange(len(r))


def _active_columns(problem: PiecewiseProblem, w: Array, gradient: Array, previous: Array) -> Array:
    """Return the columns that are in use, and the others with the largest gradient ratios.

    A column is in use if its weight is not 0, or if it was among the ``previous`` active ones and
    its ratio is still near 1. Such a column constrains the slopes, although its weight is 0. With a
    rare class there are many of them, and if we dropped them, the slopes would swing to and fro.
    """
    penalty = problem.penalty
    if not penalty.strength.any():
        return np.arange(len(w))
    kept = penalty.whole_groups(w != 0) | (penalty.strength == 0)
    ratios = problem.gradient_ratios(gradient)
    kept[previous] |= ratios[previous] > NEAR_ONE
    ratios *= ~kept
    # We add as many others as there are non-zero weights. If more than that have ratios above 1,
    # we add those, up to a doubling of the set.
    n_violating = min(int(np.count_nonzero(ratios > 1)), int(np.count_nonzero(kept)))
    n_others = min(max(FEWEST_OTHERS, int(np.count_nonzero(w)), n_violating), len(w))
    kept[np.argpartition(-ratios, n_others - 1)[:n_others]] = True
    return np.flatnonzero(penalty.whole_groups(kept))
