"""Stand-ins for J in which outlying rows are pulled in, so that float64 can see the others.

Multiply a row by c < 1, its intercept's entry and a regressor's y too. That multiplies its residual
or its margins by c. If the row is still far out, the minimum must still fit it almost exactly, or
keep it on its own side of the boundary, and that is all that it asked of the weights before.

J is always in the user's units here.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from .._typing import Array
from ..data.moments import Moments
from ..data.outliers import Outliers
from ..data.rows import Rows
from ..data.scaled_rows import ScaledRows
from ..linalg.factor import EPS
from ..losses import Logistic, Loss
from ..objective.baseline import baseline_of
from ..objective.coordinates import Coordinates
from ..objective.cost import Objective
from ..objective.elastic_net import ElasticNet

#: How many widths out a classifier's rows are left. Its minimum moves by about 20 / that.
CLASS_REACH = 1e10
#: The margin beyond which a rival class hardly pulls on the weights: its probability is 1e-3.
SETTLED = 7.0


def lightened(J: Objective, reach: float) -> tuple[Objective, float]:
    """Under the squared loss, c is a weight of c^2, and moves the minimum by about 1 / reach^2.

    Returns the stand-in and the share of the weight that is left. Their product is never above J.
    """
    assert J.outliers is not None
    data = J.data.map(partial(_lighten, J.outliers, reach))
    moments = data.reduce(partial(Moments.of, with_bulk=not data.in_memory))
    left, moments = moments.weight, replace(moments, weight=1.0)
    baseline = J.loss.baseline(moments.y_mean, moments.y_variance) or J.baseline
    data, penalty = data.map(partial(_share, left)), J.penalty.times(1 / left)
    return J.on(data, penalty=penalty, moments=moments, baseline=baseline), left


def _lighten(outliers: Outliers, reach: float, rows: Rows) -> Rows:
    pull = np.sqrt(rows.weight) * outliers.distances(rows)
    return Rows(rows.X, rows.y, rows.weight * (reach / pull.clip(reach)) ** 2)


def _share(total: float, rows: Rows) -> Rows:
    return Rows(rows.X, rows.y, rows.weight / total)


def rivals(loss: Loss, theta: Array, rows: Rows) -> tuple[Array, Array]:
    """For each row of a classifier, whether some rival is settled, and whether some is not."""
    margins = loss.margins(rows.scores(theta), rows.y)
    is_rival = (
        rows.y == 0 if len(loss.null_directions(len(theta))) else True
    )  # a class is no rival to itself
    settled = margins > SETTLED
    return np.any(settled & is_rival, axis=1), np.any(~settled & is_rival, axis=1)


@dataclass(frozen=True)
class SaturatedRows:
    """A guess at which of a classifier's rows ask only to be on their own side of the boundary.

    They are the far rows of these ``outliers``. Rows that contradict each other cannot all be on
    their own side. They show by not settling at ``theta``, if that is given, and stay as they are.
    """

    loss: Loss
    outliers: Outliers | None
    theta: Array | None = None

    def shrinkage(self, rows: Rows) -> Array:
        """c for each row."""
        if self.outliers is None:
            return np.ones(rows.n_rows)
        # A very light row must stay further out to hold the boundary back.
        pull = np.minimum(1e7 * rows.weight, 1) * self.outliers.distances(rows)
        c = CLASS_REACH / pull.clip(CLASS_REACH)
        return c if self.theta is None else np.where(rivals(self.loss, self.theta, rows)[1], 1.0, c)


def rescaled(J: Objective, saturated: SaturatedRows) -> Objective:
    """A classifier's stand-in, on columns that are centred and scaled by their bulk."""
    mean, variance = J.moments.mean.copy(), J.moments.variance.copy()
    if outliers := saturated.outliers:
        mean[outliers.columns], variance[outliers.columns] = outliers.center, outliers.width**2
    moments = replace(J.moments, mean=mean, variance=variance, eps=np.full(len(mean), EPS))
    c = J.coordinates_for(moments)
    # However small a step is, it may move a far row a long way. So none is put down to rounding.
    c = replace(c, rms=0 * c.rms)
    data = J.data.map(partial(_scale_rows, saturated.shrinkage, c, variance))
    return J.on(data, penalty=J.penalty.rescaled(c.scale), moments=moments, coordinates=c)


def _scale_rows(
    factors: Callable[[Rows], Array],
    c: Coordinates,
    variance: Array,
    rows: Rows,
    columns: Array | None = None,
) -> Rows:
    A = rows.X if columns is None else rows.X.take_columns(columns)
    A = A.standardized(c.mean, variance, c.scale)
    return Rows(ScaledRows(A, factors(rows)), rows.y, rows.weight)


def evened(J: Objective, outliers: Outliers | None) -> Objective:
    """A problem that is separable if a classifier's is, but whose rows are alike.

    Neither a row's weight nor its length changes the sign of a margin, and penalised columns play
    no part. So all rows get one weight, and those with these outliers a usual length.
    """
    free, factors = np.flatnonzero(J.penalty.unpenalized), partial(_to_usual_length, outliers)
    # Only the side on which each row escapes matters, and the logistic loss shows that best.
    loss = J.loss if J.strictly_convex else Logistic()
    data = J.data if J.strictly_convex else J.data.map(partial(_sides, J.loss))
    data = data.map(_equally_weighted)
    data = data.map(partial(_share, data.reduce(_total)))
    usual = data.map(partial(_weigh_down, factors, free)).reduce(Moments.of)
    shares = data.reduce(_class_shares)
    eps = np.full(len(usual.mean), EPS)  # a shortened row's entry may be faint, but it is real
    moments = replace(usual, y_mean=shares, eps=eps)
    variance = shares * (1 - shares) * J.baseline.all_unattained
    baseline = baseline_of(loss, data, replace(moments, y_variance=variance))
    penalty = ElasticNet.none(len(free))
    even = J.on(data, loss=loss, penalty=penalty, moments=moments, baseline=baseline)
    c = even.coordinates_for(moments)
    data = data.map(partial(_scale_rows, factors, c, usual.variance, columns=free))
    return even.on(data, penalty=even.penalty.rescaled(c.scale), coordinates=c)


def _to_usual_length(outliers: Outliers | None, rows: Rows) -> Array:
    return 100 / outliers.distances(rows).clip(100) if outliers else np.ones(rows.n_rows)


def _sides(loss: Loss, rows: Rows) -> Rows:
    return Rows(rows.X, (1 + loss.recession_direction(rows.y)) / 2, rows.weight)


def _equally_weighted(rows: Rows) -> Rows:
    return Rows(rows.X, rows.y, 1.0 * (rows.weight > 0))


def _total(rows: Rows) -> float:
    return float(rows.weight.sum())


def _class_shares(rows: Rows) -> Array:
    return rows.weight @ rows.y


def _weigh_down(factors: Callable[[Rows], Array], columns: Array, rows: Rows) -> Rows:
    return Rows(rows.X.take_columns(columns), rows.y, rows.weight * factors(rows) ** 2)
