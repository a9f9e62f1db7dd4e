"""Dual coordinate descent, the method of liblinear's support vector machine.

``piecewise_linear.py`` has the notation. Take an L2 penalty first. With B = A / sqrt(l2), the
weights u = sqrt(l2) w have the penalty |u|^2 / 2. For given slopes R, the best weights are then
u = -B'R, and what is left is the dual problem:

    max over low <= R <= high of   -|B'R|^2 / 2 - corner'R

Along one slope R_n this is a parabola, whose derivative is the residual r_n and whose curvature
is -|b_n|^2. So its maximum has a formula, and finding it reads only the row b_n. With a rounded
corner, the derivative is r_n - width_n R_n, and the curvature is -(|b_n|^2 + width_n).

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

from collections.abc import Iterable, Iterator
from itertools import chain, repeat
from typing import NamedTuple

import numpy as np

from .._typing import Array
from ..data.block_diagonal import diagonal_blocks
from ..kernels.choice import kernel_or
from ..kernels.lines import Lines, count_stored, line, squared_lengths
from ..objective.regularizer import Regularizer
from .base import Steps
from .dual_restarts import Restarts, SaddlePoint
from .dual_shrinking import ActiveColumns, active_rows
from .dual_steps import WeightSteps
from .piecewise_linear import PiecewiseLinearSolver, PiecewiseProblem, Solution

#: The first iteration sweeps until it has read this many times as many entries as A has. Each later
#: one reads A once more, up to the second number, because its rows and columns change less.
FIRST_READINGS, MOST_READINGS = 3, 16
#: Under L2 alone the columns never change, so this larger number replaces ``FIRST_READINGS``.
FIRST_READINGS_UNDER_L2 = 5
#: The most sweeps in an iteration.
MOST_SWEEPS = 40
#: A sweep over many rows shuffles runs of up to this many neighbours, which share cache lines.
LONGEST_RUN = 8
#: It has at least this many runs, so that their order is still random enough.
FEWEST_RUNS = 100


class DualCoordinateDescent(PiecewiseLinearSolver):
    """Maximise the dual of the cost along one row's slope at a time (Hsieh et al., 2008).

    It takes the hinge, squared hinge, quantile or Huber loss, under any built-in penalty. It forms
    no matrix, and so suits text and other wide data. Under L1 alone, or with no penalty, it soon
    gets near the minimum, but can take hundreds of iterations to reach it.

    With ``tol=None`` an iteration is one sweep over the rows. A weak L2 penalty then needs very
    many. Otherwise an iteration is several sweeps, which skip the rows whose slopes are unlikely to
    change, and the columns whose weights are likely to stay 0. Now and then it restarts from an
    average of its iterates. Along a path, a fit can start from the slopes of the one before. A
    fitted model does not keep its slopes, so ``warm_start`` saves nothing.

    Examples
    --------
    >>> from sklearn_linear_edu import GeneralizedClassifier
    >>> svm = GeneralizedClassifier(0.01, loss="hinge", optimizer=DualCoordinateDescent())
    >>> svm.fit([[0], [1], [5], [6]], [0, 0, 1, 1]).coef_.round(3)
    array([[0.5]])
    """

    name = "dual_cd"

    def solve(
        self, problem: PiecewiseProblem, steps: Steps, guess: Solution | None
    ) -> Iterator[Solution]:
        rng = np.random.default_rng(steps.seed) if steps.shuffle else None
        if steps.textbook:
            return _one_sweep_at_a_time(problem, rng)
        return with_shrinking(problem, rng, guess)


class Dual(NamedTuple):
    """The parts of the dual problem that stay fixed while its columns and their steps do."""

    problem: PiecewiseProblem
    #: The penalty on u, for the columns that the sweeps read.
    penalty: Regularizer
    #: Each weight's step. B is A with each column multiplied by the root of that.
    step: Array
    #: The rows of B, and |b_n|^2 + width_n for each. With several outputs, these are of its first
    #: block, since the others are the same.
    rows: Lines
    curvatures: Array
    #: A has centred columns, but sparse ones keep their means in B. These are those means.
    offset: Array

    @classmethod
    def of(cls, problem: PiecewiseProblem, columns: Array, step: Array) -> Dual:
        A, n_own = diagonal_blocks(problem.A)[0], len(columns) // problem.n_outputs
        rows, offset = A.scaled_rows(columns[:n_own], np.sqrt(step[:n_own]))
        curvatures = np.maximum(squared_lengths(rows) + problem.width[: A.shape[0]], 1e-290)
        penalty = problem.penalty.take(columns).rescaled(np.sqrt(step))
        return cls(problem, penalty, step, rows, curvatures, offset)


class LastTwo(NamedTuple):
    """The weights before the latest sweep, and after it."""

    previous: Array
    w: Array


def dual_sweep(dual: Dual, order: Array, R: Array, u: Array) -> None:
    """Update the slopes in ``order``, and keep u in step with them. u has a row per output."""
    _, corner, low, high, width, _ = dual.problem
    for n in order.tolist():
        k, row = divmod(n, len(dual.curvatures))
        columns, b = line(dual.rows, row)
        r = b @ u[k, columns] - corner[n]
        # R_n = clip(R_n + (r_n - width_n R_n) / (|b_n|^2 + width_n), low_n, high_n)
        new = min(max(R[n] + (r - width[n] * R[n]) / dual.curvatures[row], low[n]), high[n])
        u[k, columns] -= (new - R[n]) * b
        R[n] = new


def _sweeps(
    dual: Dual, orders: Iterable[Array], R: Array, gradient: Array, start: LastTwo
) -> LastTwo:
    """Sweep in each of these orders, and step the weights after each sweep. R changes in place.

    ``gradient`` is A'R at the start.
    """
    K, scale = dual.problem.n_outputs, np.sqrt(dual.step)
    # We work on u = w / sqrt(step), whose steps are all 1, and whose gradient is B'R.
    previous, u = (_centered(each, -dual.offset) / scale for each in start)
    u_gradient = scale * (gradient + np.outer(R.reshape(K, -1).sum(axis=1), dual.offset).ravel())
    sweep, prox = kernel_or(dual_sweep, is_slow=True), dual.penalty.prox_at(1.0)
    proximal_fraction = 1 - dual.penalty.l2
    for order in orders:
        extrapolated = u + proximal_fraction * (u - previous)
        swept = extrapolated.copy()
        sweep(dual, order, R, swept.reshape(K, -1))
        # The sweep changed u by -B'(change in R), so this updates B'R without another product.
        u_gradient += extrapolated - swept
        previous, u = u, prox(proximal_fraction * u - u_gradient)
    return LastTwo(*(_centered(each * scale, dual.offset) for each in (previous, u)))


def _centered(w: Array, mean: Array) -> Array:
    """Return the weights on X - mean that give the same scores as w does on X.

    X w + b = (X - mean) w + (b + mean'w), so only the intercept b changes.
    """
    W = w.reshape(-1, len(mean)).copy()
    W[:, -1] += W @ mean
    return W.ravel()


def _one_sweep_at_a_time(
    problem: PiecewiseProblem, rng: np.random.Generator | None
) -> Iterator[Solution]:
    N, P = problem.A.shape
    dual = Dual.of(problem, np.arange(P), WeightSteps(problem).textbook_steps())
    R, gradient, last_two = np.zeros(N), np.zeros(P), LastTwo(np.zeros(P), np.zeros(P))
    while True:
        last_two = _sweeps(
            dual, [rng.permutation(N) if rng else np.arange(N)], R, gradient, last_two
        )
        w, gradient = last_two.w, problem.gradient(R)
        yield Solution(w, R, problem.gap(w, problem.residuals(w), R, gradient))


def with_shrinking(
    problem: PiecewiseProblem, rng: np.random.Generator | None, guess: Solution | None = None
) -> Iterator[Solution]:
    """Yield a solution after each round of sweeps over the rows and columns that may change."""
    (N, P), K, weight_steps = problem.A.shape, problem.n_outputs, WeightSteps(problem)
    active, restarts = ActiveColumns(problem), Restarts(problem)
    if guess:
        w, R = guess.w, guess.R
        r, gradient = problem.residuals(w), problem.gradient(R)
        columns = active.update(w, gradient)
    else:
        w, R, r, gradient = np.zeros(P), np.zeros(N), -problem.corner, np.zeros(P)
        columns = active.first()
    previous, rows = w, np.arange(N)
    dual = Dual.of(problem, columns, weight_steps.for_columns(columns))
    first_readings = FIRST_READINGS_UNDER_L2 if problem.penalty.smooth else FIRST_READINGS
    for readings in chain(range(first_readings, MOST_READINGS), repeat(MOST_READINGS)):
        orders = _orders(rows, _n_sweeps(dual, rows, readings), rng)
        old_R, old_r, start = R, r, LastTwo(previous[columns], w[columns])
        R = R.copy()  # the sweeps change R in place, and ``restarts`` may still hold the old one
        previous, w = np.zeros(P), np.zeros(P)
        previous[columns], w[columns] = _sweeps(dual, orders, R, gradient[columns], start)
        r, gradient = problem.residuals(w), problem.gradient(R)
        if not np.isfinite(R).all():  # on very badly scaled columns, the steps can grow without end
            return
        yield Solution(w, R, gap := problem.gap(w, r, R, gradient))
        has_new_steps = weight_steps.balance(
            weights_moved=float(((w[columns] - start.w) ** 2 / dual.step).sum()),
            slopes_moved=float(((R - old_R).reshape(K, -1) ** 2 * dual.curvatures).sum()),
        )
        if average := restarts.better_average(SaddlePoint(w, r, R, gradient), gap):
            w, r, R, gradient = average
            previous = w  # so that the next sweep does not extrapolate from before the restart
        rows, old_columns = active_rows(problem, R, r, old_r), columns
        columns = active.update(w, gradient)
        if has_new_steps or not np.array_equal(columns, old_columns):
            dual = Dual.of(problem, columns, weight_steps.for_columns(columns))


def _n_sweeps(dual: Dual, rows: Array, readings: int) -> int:
    """Return how many sweeps over these rows read as much as so many passes over all of A."""
    n_read = count_stored(dual.rows, rows % len(dual.curvatures)).sum()
    return min(max(readings * dual.problem.A.n_stored // max(int(n_read), 1), 1), MOST_SWEEPS)


def _orders(rows: Array, n_sweeps: int, rng: np.random.Generator | None) -> Iterator[Array]:
    """Yield a random order for each sweep, in which short runs of rows stay together."""
    length = min(max(len(rows) // FEWEST_RUNS, 1), LONGEST_RUN)
    # ``resize`` fills the last run with the first rows, which do no harm by being visited twice.
    runs = np.resize(rows, (-(-len(rows) // length), length))
    for _ in range(n_sweeps):
        yield runs.take(rng.permutation(len(runs)), axis=0).ravel() if rng else rows
