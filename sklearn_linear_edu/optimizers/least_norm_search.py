"""Of the many minima of least squares, find the one with the least weights, with no large factor.

That one lies in the span of the rows, in the user's units. Conjugate gradients that solve for the
weights leave that span under most preconditioners. With one unknown a row, any will do.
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

#: The most steps of the first search, of a well conditioned solve, and of any other.
FIRST, WELL_CONDITIONED, MOST = 50, 2000, 5000
#: The most columns on which the rows' preconditioner is exact.
MOST_HEAVY = 1000
#: The share of the weights that may lie outside the span.
SLIGHT = 0.01


def shortened(user: Objective, weights: Array, allowed: float) -> tuple[Array, float, bool]:
    """Weights that cost at most ``allowed`` more, how much more, and whether they are the least.

    Each search adds a vector that stands in for what those before it have left of ``weights``. If
    none gets there, ``weights`` are returned: they are a minimum too.
    """
    J = user.standardized
    point = J.at(J.from_user(weights))
    span, size = Span(user, point, allowed), _sizes(J, point)
    target = point.theta * span.moves / size
    found, left = np.zeros(J.shape), np.inf
    for search in [*span.searches(), span.shortcut]:
        new = found + (step := search(target - found) * span.moves)
        if (rise := span.rise(target - new)) < left:
            found, left = new, rise
            last = J.at(point.theta - size * span.with_intercept(target - found))
            if (more := max(last.cost - point.cost, 0.0)) <= allowed and left <= allowed:
                least = search != span.shortcut or span.is_slight(step, found)
                return J.to_user(last.theta), more, least
    return weights, 0.0, False


def _sizes(J: Objective, point: Point) -> Array:
    """Of each target's residuals, as a share of the largest. Each is held to its own."""
    squares = J.rows.weight @ (J.scores(point.theta) - J.rows.y) ** 2
    squares = np.maximum(squares, 1e-10 * (J.rows.weight @ J.rows.y**2) + 1e-300)
    return np.sqrt(squares / squares.max())[:, None]


class Span:
    """The vectors diag(variance) A'a. A is standardised, and X holds it in the user's units."""

    def __init__(self, user: Objective, point: Point, allowed: float) -> None:
        self.J = J = user.standardized
        assert J.coordinates is not None
        self.X, self.A, self.s, self.allowed = user.rows.X.X, J.rows.X, J.rows.weight, allowed
        self.H, scale = products_at(J, point, np.float64), J.coordinates.scale
        #: That of H plus a faint ridge in the user's units, if the fit made one. It keeps the span.
        self.inverse = J.workspace.inverse if user.penalty.unpenalized.all() else None
        #: It is 0 for the weights that are held: the intercept, and any with a penalty.
        self.variance = np.zeros(J.shape[1])
        self.variance[: len(scale)] = np.divide(1, scale, out=0 * scale, where=scale > 0) ** 2
        self.variance *= J.penalty.unpenalized
        self.moves = self.variance > 0
        #: What rounding has left of the columns' means. The intercept must make up for that, or a
        #: perfect fit would hold the weight of a column whose mean was huge.
        self.means = self.A.transposed_times(self.s[:, None])[0] * J.intercept

    def searches(self) -> Iterator[Linear]:
        """From the cheapest on. Each gives a vector with about the same scores as the one given."""
        plain = self.inverse or partial(np.multiply, self.variance)
        yield partial(self._by_columns, plain, FIRST)
        if self.inverse:
            yield partial(self._by_columns, plain, MOST)
        elif np.count_nonzero(self.moves) > self.J.n_weighted:
            yield self._by_rows
            yield partial(self._by_columns, plain, MOST)
        else:
            yield partial(self._by_columns, partial(np.multiply, self._evened()), MOST)

    def shortcut(self, target: Array) -> Array:
        """A search that arrives sooner, but leaves the span by as much as it adds."""
        return self._by_columns(partial(np.multiply, self.moves), WELL_CONDITIONED, target)

    def is_slight(self, step: Array, whole: Array) -> bool:
        """Whether, in the user's units, the step is a slight part of each target's weights."""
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
        product = self.H.times(step)
        return product - product[:, -1:] * self.means

    def _by_columns(self, inverse: Linear, most: int, target: Array) -> Array:
        """H x = H target."""
        steps = count()

        def near(x: Array, residual: Array) -> bool:
            # The residual would tell this with no product, but its rounding may be too large.
            due = (step := next(steps)) < 10 or step % 10 == 0
            return due and self.rise(target - x) <= self.allowed / 2

        return conjugate_gradients(self._times, self._times(target), inverse, 0.0, most, near).x

    def _evened(self) -> Array:
        """The variances, with one value for all the columns that no dependence involves.

        The span is the same then. Those are the columns in which a random vector can be recovered.
        """
        probe = np.random.default_rng(0).normal(size=self.J.shape) * self.moves
        standard = partial(np.multiply, self.moves)
        found = conjugate_gradients(
            self._times, self._times(probe), standard, 1e-11, WELL_CONDITIONED
        )
        involved = (np.abs(found.x - probe) > 1e-7).any(axis=0)
        usual = np.median(self.variance[involved]) if involved.any() else 1.0
        return np.where(involved, self.variance, usual * self.moves)

    def _by_rows(self, target: Array) -> Array:
        """A x = A target for x = diag(variance) A'a."""

        def scores(x: Array) -> Array:
            return self.A.times(x) - x @ self.means

        def weights(a: Array) -> Array:
            return self.variance * (self.A.transposed_times(a) - np.outer(a.sum(0), self.means))

        def near(a: Array, residual: Array) -> bool:
            return bool((self.s @ residual**2).sum() <= self.allowed)

        system = lambda a: scores(weights(a)), scores(target), self._rough_row_inverse()
        return weights(conjugate_gradients(*system, 0.0, WELL_CONDITIONED, near).x)

    def _rough_row_inverse(self) -> Linear:
        """Take A diag(variance) A' as U U' for its heaviest columns, and a diagonal d for the rest.

        By Woodbury's identity, (d + U U')^-1 = 1/d - U/d (I + U'U/d)^-1 U'/d.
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
        middle.flat[:: k + 1] = middle.diagonal() * (1 + 1e-10) + 1  # the share covers rounding
        if (lower := cholesky(middle)) is None:
            return partial(np.multiply, s[:, None])
        half = triangular_inverse(lower) * size
        C = half.T @ half

        def inverse(r: Array) -> Array:
            v = over_d[:, None] * r
            return v - over_d[:, None] * U.times(U.transposed_times(v) @ C)

        return inverse
