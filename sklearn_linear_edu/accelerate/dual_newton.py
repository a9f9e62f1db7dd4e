"""Newton's method under L2 with one unknown for each row, where there are fewer rows than columns.

At the minimum the weights are a mix of the rows, w = a X / l2. With G = X X' / l2, the scores are
then Z = a G + b and the penalty is a G a' / 2, so that after G no step reads X. J is least where
e = a + r is 0, with r the rows' weighted slopes. Each K x N array here has a column for each row.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from .._typing import Array
from ..objective.cost import Objective, Point, inner
from ..optimizers.base import Iterate, Steps
from .deferred import Deferred
from .dual_step import dual_step
from .prices import PENALISED, Prices
from .quick import EARLY, FINE, LOOSE, POLISHED, best_length, creeps, gap_scale
from .quick_newton import QuickNewton
from .row_terms import RowTerms


def suits_dual(J: Objective, prices: Prices) -> bool:
    """For a plain J, in the user's units."""
    if prices.sparse or prices.N >= prices.P or J.is_least_squares or J.has_free_features:
        return False
    alike = J.penalty.smooth and not np.ptp(J.penalty.l2[: len(J.moments.mean)])
    return alike and prices.row_gram <= PENALISED * prices.product


class _Mix(NamedTuple):
    cost: float
    a: Array
    b: Array
    terms: RowTerms


class DualNewton(QuickNewton):
    """From a start that uses features, or once it is slow, it takes ``QuickNewton``'s steps."""

    def iterate(self, J: Objective, point: Point, steps: Steps) -> Iterator[Iterate]:
        if not np.count_nonzero(point.theta[:, : J.shape[1] - J.intercept]):
            dual, shares, accuracy = _Dual(J), [], LOOSE
            now = dual.at(
                np.zeros(J.rows.y.T.shape), point.theta[:, -1:] * J.intercept, point.scores
            )
            e, aim = dual.excess(now), POLISHED if self.polish else self.tol / 10
            while found := dual.step(now, e, accuracy):
                now, promise = found
                e = dual.excess(now)
                point, square = Deferred(now.cost, partial(dual.weights, now)), inner(e @ dual.G, e)
                scale = gap_scale(J, point)
                share = promise / scale
                shares.append(share)
                # Once the intercepts are right, half of that square is the duality gap.
                left = max(square / 2 / scale, 10 * share**2)
                if left <= aim or share <= POLISHED:
                    yield Iterate(J.at(point.theta), remaining=np.inf)
                    return
                yield Iterate(point, np.inf, gradient_norm=dual.gradient_norm(e, square))
                if creeps(shares):
                    break
                accuracy = min(max((10 * share**2) ** 0.25, (0.1 * aim / left) ** 0.5, FINE), LOOSE)
            point = J.at(point.theta)
        yield from super().iterate(J, point, steps)


class _Dual:
    """J as a function of a and b."""

    def __init__(self, J: Objective) -> None:
        assert J.coordinates is not None and J.original is not None
        self.J, self.rows, c = J, J.rows, J.coordinates
        self.inverse_l2 = np.append(1 / J.penalty.l2[: len(c.mean)], [0.0] * J.intercept)
        self.G = self.rows.X.row_gram(self.inverse_l2)
        # What the columns' means add to the gradient in the user's units.
        along = np.zeros((1, J.shape[1]))
        np.divide(c.mean, c.scale, out=along[0, : len(c.mean)], where=c.scale > 0)
        self.along_mean, self.mean_square = J.scores(along)[:, 0], c.mean @ c.mean
        self.users_l2 = J.original.penalty.l2[0]

    def at(self, a: Array, b: Array, Z: Array) -> _Mix:
        terms = RowTerms.of(self.J.loss, self.rows, Z).completed(self.J.loss, self.rows)
        return _Mix(terms.value - self.J.baseline.floor + inner(a, Z.T - b) / 2, a, b, terms)

    def excess(self, mix: _Mix) -> Array:
        return mix.a + mix.terms.slopes.T

    def weights(self, mix: _Mix) -> Array:
        theta = self.rows.X.transposed_times(mix.a.T) * self.inverse_l2
        theta[:, -1:] += mix.b
        return theta

    def gradient_norm(self, e: Array, square: float) -> float:
        """In the user's units, given the square e G e'."""
        pull = e.sum(axis=1) * self.J.intercept
        of_means = float(pull @ (2 * e @ self.along_mean + (self.mean_square + 1) * pull))
        return max(self.users_l2 * square + of_means, 0.0) ** 0.5

    def step(self, now: _Mix, e: Array, accuracy: float) -> tuple[_Mix, float] | None:
        """Where Newton's step leads, and the fall that it promised."""
        H, Z = now.terms.curvatures, now.terms.scores
        h = (H.diagonal if H.coupling is None else H.coupling).T * self.rows.weight
        solved = dual_step(self.G, h, e, H.coupling is not None, self.J.intercept, accuracy)
        if solved is None:
            return None
        (da, db, U), present = solved, self.rows.weight > 0
        U *= present  # so that no loss can overflow on a row of weight 0
        promise = -inner(e, U)

        def trial(length: float) -> _Mix:
            return self.at(now.a + length * da, now.b + length * db, Z + length * U.T)

        found = best_length(trial, now.cost * (1 + POLISHED), promise, promise > EARLY * now.cost)
        return found and (found, promise)
