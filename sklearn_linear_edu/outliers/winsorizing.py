"""A surrogate for J under any loss and penalty, in which outlying entries are moved inwards.

Moving extreme values towards the centre is called winsorising. A row at the distance d from the
others lets the weights along it move only by about 1 / d before its loss explodes, on one side or
on both. So it acts as a constraint on the weights, and it is nearly the same constraint for any
large d. We bring each such row in to a distance at which float64 can still see the other rows.

That holds for rows that are moved in by the same factor. Two rows at very different distances in
one column are two separate constraints, which moving both to one distance would merge. The
surrogate then still suggests weights, but its minimum says nothing about J's.

Distances are measured in widths of a column's bulk, and J is in the user's units.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from .._typing import Array
from ..data.design import Design
from ..data.matrix import BLOCK
from ..data.moments import Moments
from ..data.outliers import OUTLIER_RATIO, Outliers
from ..data.rows import Rows
from ..linalg.factor import EPS
from ..objective.cost import Objective

#: A row of weight s is moved to the distance REACH / sqrt(s), where it adds REACH widths to its
#: column's standard deviation. The minimum of J then changes by about 1 / REACH, and the other
#: rows' gradient stays well above the rounding error.
REACH = 2e7
#: Rows up to this many times as distant as the nearest outlying one are moved by the same factor.
SIMILAR = 30
#: Each correction of a score gains about 16 digits, and no entry is above 1e140, so 10 suffice.
MOST_CORRECTIONS = 10
#: A score is safe from rounding at this many times its estimated error. It is empirical.
ROUNDING_MARGIN = 16


@dataclass(frozen=True)
class Winsorizer:
    """Moves the rows that hold these outliers in to the distance ``reach``."""

    outliers: Outliers
    reach: float
    #: The distance of the nearest row that is beyond ``reach``.
    nearest: float

    @classmethod
    def of(cls, J: Objective, times_closer: float = 1.0) -> Winsorizer:
        assert J.outliers is not None
        # Light rows must stay further out to constrain the weights as before.
        heaviest = J.data.reduce(partial(_heaviest_beyond_reach, J.outliers), max)
        reach = REACH / np.sqrt(heaviest or 1.0) / times_closer
        return cls(J.outliers, reach, J.data.reduce(partial(_nearest, J.outliers, reach), min))

    @property
    def moves_rows(self) -> bool:
        return self.nearest < np.inf

    def keeps_minimum(self, J: Objective) -> bool:
        """Whether the outlying entries of each column are all moved by the same factor."""
        negated_least, greatest = J.data.reduce(self._range_of_factors, np.maximum)
        return bool((greatest <= -negated_least).all())

    def _range_of_factors(self, rows: Rows) -> Array:
        """Return minus the least, and the greatest, factor of each column's outlying entries."""
        ends, factors = np.full((2, len(self.outliers.columns)), -np.inf), self._shrinkage(rows)
        chosen = np.flatnonzero(self.outliers.distances(rows) > OUTLIER_RATIO)
        for part, X in rows.X.X.take_rows(chosen).take_columns(self.outliers.columns).blocks():
            signed = np.multiply.outer([-1, 1], factors[chosen[part]])[:, :, None]
            ends = np.maximum(ends, np.where(self._is_outlying(X), signed, -np.inf).max(axis=1))
        return ends

    def _is_outlying(self, entries: Array) -> Array:
        return np.abs(entries - self.outliers.center) > OUTLIER_RATIO * self.outliers.width

    def surrogate(self, J: Objective) -> Objective:
        data = J.data.map(self._winsorize)
        moments = data.reduce(partial(Moments.of, with_bulk=not data.in_memory))
        moments = replace(moments, eps=J.moments.eps, single=J.moments.single)
        # If the outlying rows have outlying targets too, J0 is so large that any fit would look
        # perfect. So we shrink it by the ratio of y's variance without them to that with them.
        variance = J.data.map(self._without_moved_rows).reduce(Moments.of).y_variance.sum()
        ratio = variance / max(variance, J.moments.y_variance.sum()) if variance else 1.0
        null_cost = ratio * J.null_cost
        return J.on(data, moments=moments, baseline=replace(J.baseline, cost=null_cost))

    def _without_moved_rows(self, rows: Rows) -> Rows:
        return rows.replace(weight=rows.weight * (self._shrinkage(rows) == 1))

    def _shrinkage(self, rows: Rows) -> Array:
        """Return the factor, at most 1, that brings each row within reach."""
        distances = self.outliers.distances(rows).clip(self.reach)
        is_similar = (self.reach < distances) & (distances < SIMILAR * self.nearest)
        return self.reach / np.where(is_similar, self.nearest, distances)

    def _moved_in(self, factors: Array, X: Array) -> Array:
        """Return dense rows, with each outlying entry's distance multiplied by its row's factor."""
        columns, center = self.outliers.columns, self.outliers.center
        X, entries = X.copy(), X[:, columns]
        moved = center + factors[:, None] * (entries - center)
        X[:, columns] = np.where(self._is_outlying(entries), moved, entries)
        return X

    def _winsorize(self, rows: Rows) -> Rows:
        """Return the rows with the outlying ones moved in. Those come last."""
        if not rows.n_columns:  # a pass over y alone has left X out
            return rows
        X, factors = rows.X.X, self._shrinkage(rows)
        near, far = np.flatnonzero(factors == 1), np.flatnonzero(factors < 1)
        blocks = (self._moved_in(factors[far][r], B) for r, B in X.take_rows(far).blocks())
        order = np.append(near, far)
        design = Design(X.take_rows(near).followed_by(blocks), rows.X.intercept)
        return rows.take(order, X=design)

    def carried_back(
        self, J: Objective, theta: Array, to_best_scores: bool = False, may_leave_zero: bool = False
    ) -> Array:
        """Adjust the surrogate's weights theta, so that they cost about as little on J itself.

        The outlying rows are further out in J, which magnifies their scores. Where that raises a
        row's loss, we make the smallest change in the weights that restores the surrogate's score.
        With ``to_best_scores``, each of those rows aims at the score where its loss is least.
        With ``may_leave_zero``, an outlying column's weight may move even if L1 has set it to 0.
        """
        blocks = zip(*J.data.reduce(self._furthest_rows), strict=True)
        A, moved_in, y, offset = map(np.concatenate, blocks)
        wanted = J.loss.best_scores(y).copy() if to_best_scores else moved_in @ theta.T + offset
        theta = theta.copy()
        if len(y) and not len(J.null_directions):
            # Rounding blurs these rows' scores. If the loss is flat on one side, we aim there.
            wanted += J.loss.flat_side(y) * ROUNDING_MARGIN * EPS * (np.abs(A) @ np.abs(theta).T)
        lengths, must_match = np.linalg.norm(A, axis=1), np.zeros(wanted.shape, bool)
        directions = A / lengths[:, None]
        for _ in range(MOST_CORRECTIONS):
            Z = A @ theta.T + offset
            must_match |= ~(J.loss.value(Z, y) <= J.loss.value(wanted, y))
            # For each output, solve A d = wanted - Z on those rows, for the d of least norm.
            for k, errors in enumerate((wanted - Z).T / lengths):
                matched, movable = must_match[:, k], J.penalty.movable(theta[k]).copy()
                movable[self.outliers.columns] |= may_leave_zero
                system = directions[matched][:, movable]
                theta[k, movable] += np.linalg.lstsq(system, errors[matched])[0]
        return J.penalty.clip(theta)

    def _furthest_rows(self, rows: Rows) -> list[tuple[Array, ...]]:
        """Return the design's furthest rows as they are and moved in, and their y and offsets."""
        factors = self._shrinkage(rows)
        furthest = np.argsort(factors)[: max(BLOCK // rows.n_columns, 1)]
        far = furthest[factors[furthest] < 1]
        rows = rows.take(far)
        A = rows.X.to_array()
        return [(A, self._moved_in(factors[far], A), rows.y, rows.constant_scores(0.0))]


def _heaviest_beyond_reach(outliers: Outliers, rows: Rows) -> float:
    return float(rows.weight.max(initial=0.0, where=outliers.distances(rows) > REACH))


def _nearest(outliers: Outliers, beyond: float, rows: Rows) -> float:
    distances = outliers.distances(rows)
    return float(distances.min(initial=np.inf, where=distances > beyond))


def with_outlying_rows_fitted(J: Objective, theta: Array, may_leave_zero: bool = False) -> Array:
    """Return the nearest weights at which the outlying rows cost as little as they can."""
    assert J.outliers is not None
    all_outlying_rows = Winsorizer(J.outliers, reach=OUTLIER_RATIO, nearest=OUTLIER_RATIO)
    return all_outlying_rows.carried_back(
        J, theta, to_best_scores=True, may_leave_zero=may_leave_zero
    )
