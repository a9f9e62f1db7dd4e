"""Find the minimum-norm least-squares solution without factoring a large matrix.

Of all the minima, it is the one that lies in the span of the rows, in the user's units. So we
project a known minimum onto that span, by conjugate gradients. With one unknown for each column,
most preconditioners would lead them out of the span. With one unknown for each row, none can.
"""

from collections.abc import Iterator
from functools import partial
from itertools import count

import numpy as np

from .._typing import Array
from ..linalg.conjugate_gradients import Linear, conjugate_gradients
from ..linalg.factor import cholesky, triangular_inverse
from ..objective.cost import Objective
from ..objective.point import Point
from ..objective.products import products_at

#: The most steps of conjugate gradients in the first, cheap search.
FIRST_STEPS = 50
#: The most steps on a system that should be well conditioned.
WELL_CONDITIONED_STEPS = 2000
#: The most steps on any other system.
MOST_STEPS = 5000
#: The most columns on which the rows' preconditioner is exact.
MOST_HEAVY = 1000
#: The fraction of the weights' norm that may lie outside the span.
SLIGHT = 0.01


def least_norm_weights(
    user: Objective, weights: Array, allowed: float
) -> tuple[Array, float, bool]:
    """Return weights of least norm, their extra cost, and whether the search succeeded.

    The extra cost over ``weights`` is at most ``allowed``. Each search adds a vector that
    reproduces the scores which the earlier ones have left unexplained. If none gets close enough,
    ``weights`` are returned, since they are a minimum too.
    """
    J = user.standardized
    point = J.at(J.from_user(weights))
    span, size = Span(user, point, allowed), _sizes(J, point)
    target = point.theta * span.moves / size
    found, left = np.zeros(J.shape), np.inf
    for search in [*span.searches(), span.shortcut]:
        step = search(target - found) * span.moves
        new = found + step
        if (rise := span.rise(target - new)) < left:
            found, left = new, rise
            last = J.at(point.theta - size * span.with_intercept(target - found))
            if (more := max(last.cost - point.cost, 0.0)) <= allowed and left <= allowed:
                least = search != span.shortcut or span.is_slight(step, found)
                return J.to_user(last.theta), more, least
    return weights, 0.0, False


def _sizes(J: Objective, point: Point) -> Array:
    """Return the size of each target's residuals, relative to the largest.

    Dividing by it gives every target the same relative accuracy.
    """
    squares = J.rows.weight @ (J.scores(point.theta) - J.rows.y) ** 2
    squares = np.maximum(squares, 1e-10 * (J.rows.weight @ J.rows.y**2) + 1e-300)
    return np.sqrt(squares / squares.max())[:, None]


class Span:
    """The span of the rows in the user's units: the vectors diag(variance) A'a, for any a.

    A is the standardised design, X is the data in the user's units, and s holds the row weights.
    Leaving the centring aside, A = X / sd, where sd holds the columns' standard deviations. The
    same scores then need the standardised weights theta = sd * w. The user's weights w lie in the
    span of the rows if w = X'a = sd * A'a, that is, if theta = sd^2 * A'a.
    """

    def __init__(self, user: Objective, point: Point, allowed: float) -> None:
        self.J = J = user.standardized
        assert J.coordinates is not None
        self.X, self.A, self.s = user.rows.X.X, J.rows.X, J.rows.weight
        self.allowed = allowed
        self.H = products_at(J, point, np.float64)
        scale = J.coordinates.scale
        #: The inverse of H plus a tiny L2 term in the user's units, if the fit made one. As a
        #: preconditioner it keeps the steps within the span.
        self.inverse = J.workspace.inverse if user.penalty.unpenalized.all() else None
        #: Each column's variance, or 0 for the intercept and penalised weights, which stay fixed.
        self.variance = np.zeros(J.shape[1])
        self.variance[: len(scale)] = np.divide(1, scale, out=0 * scale, where=scale > 0) ** 2
        self.variance *= J.penalty.unpenalized
        self.moves = self.variance > 0
        #: The columns' means after centring, which are rounding errors. The intercept must cancel
        #: them. Otherwise, in a perfect fit, they would fix the weight of a column whose mean was
        #: huge.
        self.means = self.A.transposed_times(self.s[:, None])[0] * J.intercept

    def searches(self) -> Iterator[Linear]:
        """Yield the searches, cheapest first.

        Each maps a vector of weights to one in the span that has about the same scores.
        """
        plain = self.inverse or partial(np.multiply, self.variance)
        yield partial(self._by_columns, plain, FIRST_STEPS)
        if self.inverse:
            yield partial(self._by_columns, plain, MOST_STEPS)
        elif np.count_nonzero(self.moves) > self.J.n_weighted:
            yield self._by_rows
            yield partial(self._by_columns, plain, MOST_STEPS)
        else:
            yield partial(
                self._by_columns, partial(np.multiply, self._equalized_variance()), MOST_STEPS
            )

    def shortcut(self, target: Array) -> Array:
        """Search with a better preconditioner, whose result may lie outside the span."""
        return self._by_columns(partial(np.multiply, self.moves), WELL_CONDITIONED_STEPS, target)

    def is_slight(self, step: Array, whole: Array) -> bool:
        """Whether the step is negligible beside each target's weights, in the user's units."""
        squares = [
            each[:, self.moves] ** 2 @ (1 / self.variance[self.moves]) for each in (step, whole)
        ]
        return bool((squares[0] <= SLIGHT**2 * squares[1]).all())

    def with_intercept(self, step: Array) -> Array:
        """The step, with the change of the intercepts that keeps the mean scores."""
        whole = step.copy()
        whole[:, -1] -= step @ self.means
        return whole

    def rise(self, step: Array) -> float:
        """By how much this step from the minimum raises J."""
        return float(np.vdot(step, self._times(step))) / 2

    def _times(self, step: Array) -> Array:
        """Return H times the step, with the intercepts adjusted to keep the mean scores."""
        product = self.H.times(step)
        return product - product[:, -1:] * self.means

    def _by_columns(self, inverse: Linear, most: int, target: Array) -> Array:
        """Solve H x = H target by up to ``most`` CG steps, preconditioned by ``inverse``."""
        steps = count()

        def near(x: Array, residual: Array) -> bool:
            # The residual would tell this with no product, but its rounding may be too large.
            due = (step := next(steps)) < 10 or step % 10 == 0
            return due and self.rise(target - x) <= self.allowed / 2

        return conjugate_gradients(self._times, self._times(target), inverse, 0.0, most, near).x

    def _equalized_variance(self) -> Array:
        """Return a better-conditioned ``variance`` that gives the same span.

        A column that is in no linear dependence may have any value, so all of those get the same
        one. We find them by solving H x = H v for a random v: they are the columns where x recovers
        v.
        """
        probe = np.random.default_rng(0).normal(size=self.J.shape) * self.moves
        standard = partial(np.multiply, self.moves)
        found = conjugate_gradients(
            self._times, self._times(probe), standard, 1e-11, WELL_CONDITIONED_STEPS
        )
        involved = (np.abs(found.x - probe) > 1e-7).any(axis=0)
        usual = np.median(self.variance[involved]) if involved.any() else 1.0
        return np.where(involved, self.variance, usual * self.moves)

    def _by_rows(self, target: Array) -> Array:
        """Solve A x = A target for x = diag(variance) A'a, with one unknown a_n for each row."""

        def scores(x: Array) -> Array:
            return self.A.times(x) - x @ self.means

        def weights(a: Array) -> Array:
            return self.variance * (self.A.transposed_times(a) - np.outer(a.sum(0), self.means))

        def near(a: Array, residual: Array) -> bool:
            return bool((self.s @ residual**2).sum() <= self.allowed)

        system = lambda a: scores(weights(a)), scores(target), self._row_preconditioner()
        return weights(conjugate_gradients(*system, 0.0, WELL_CONDITIONED_STEPS, near).x)

    def _row_preconditioner(self) -> Linear:
        """Return a preconditioner for A diag(variance) A', approximated as diag(d) + U U'.

        U holds the columns of largest variance, and d accounts for the rest. By Woodbury's
        identity,

            (d + U U')^-1 = 1/d - U/d (I + U'U/d)^-1 U'/d
        """
        X, A, s = self.X, self.A, self.s
        squares = self.variance * A.squares_transposed_times(s[:, None])[0]
        # A product with a factor of this size costs about as much as those with A.
        k = int(min(2 * A.n_stored**0.5, np.count_nonzero(squares) // 4 + 1, MOST_HEAVY))
        heavy, light = np.split(np.argsort(-squares[: X.shape[1]]), [k])
        heavy.sort()
        # d need only be roughly right, so X's rows give its shape, with a floor for empty ones.
        norms = (X.squared_row_norms() - X.take_columns(heavy).squared_row_norms()).clip(1e-300)
        over_d = (s > 0) / ((norms / (s @ norms)).clip(0.01) * squares[light].sum())
        U, size = A.take_columns(heavy), np.sqrt(self.variance[heavy])
        middle = size[:, None] * U.gram(over_d) * size
        # The factor 1 + 1e-10 keeps the matrix positive definite despite rounding.
        middle.flat[:: k + 1] = middle.diagonal() * (1 + 1e-10) + 1
        if (lower := cholesky(middle)) is None:
            return partial(np.multiply, s[:, None])
        half = triangular_inverse(lower) * size
        C = half.T @ half

        def inverse(r: Array) -> Array:
            v = over_d[:, None] * r
            return v - over_d[:, None] * U.times(U.transposed_times(v) @ C)

        return inverse
