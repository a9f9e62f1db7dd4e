"""Surrogates for J, in which outlying rows are scaled down so that float64 can see the others.

Multiply a row by c < 1, including its intercept's entry and a regressor's y. That multiplies its
residual or its margins by c. If the row is still a distant outlier, the minimum must still fit it
almost exactly, or keep it on its own side of the decision boundary. The row imposed just that
constraint before, so the minimum hardly moves.

Distances are measured in widths of a column's bulk, which is its values without the outliers. J is
always in the user's units here.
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

#: The distance to which a row is scaled down if its loss falls for ever, as a classifier's does.
#: The relative change in the minimum is about 20 / CLASS_REACH.
CLASS_REACH = 1e10
#: When shrinking, such a row stays further out still if its weight is below this. It is empirical.
LIGHT_ROW = 1e-3
#: The margin beyond which another class hardly affects the gradient: its probability is 1e-3.
SETTLED = 7.0
#: The distance to which rows are scaled down in the test for separation.
USUAL_DISTANCE = 100
#: A row of weight s at the distance d has a slope of about s d along the weights, or a curvature of
#: s d^2. It acts as a constraint once s d and sqrt(s) d are above these two numbers.
LINEAR_REACH, QUADRATIC_REACH = 1e2, 1e5


def with_outliers_downweighted(J: Objective, reach: float) -> tuple[Objective, float]:
    """Return a surrogate for least squares, and the fraction of the rows' weight that is left.

    Under the squared loss, multiplying a row by c is the same as multiplying its weight by c^2.
    Rows are brought in to the distance ``reach``, which moves the minimum by about 1 / reach^2.
    Weights only fall, so the surrogate times the fraction is a lower bound on J.
    """
    assert J.outliers is not None
    data = J.data.map(partial(_downweight, J.outliers, reach))
    moments = data.reduce(partial(Moments.of, with_bulk=not data.in_memory))
    left, moments = moments.weight, replace(moments, weight=1.0)
    baseline = J.loss.baseline(moments.y_mean, moments.y_variance) or J.baseline
    data, penalty = data.map(partial(_normalize_weights, left)), J.penalty.times(1 / left)
    return J.on(data, penalty=penalty, moments=moments, baseline=baseline), left


def _downweight(outliers: Outliers, reach: float, rows: Rows) -> Rows:
    """Reduce the rows' weights so that sqrt(weight) * distance is at most ``reach``."""
    distance = np.sqrt(rows.weight) * outliers.distances(rows)
    return rows.replace(weight=rows.weight * (reach / distance.clip(reach)) ** 2)


def _normalize_weights(total: float, rows: Rows) -> Rows:
    """Divide the rows' weights by their total."""
    return rows.replace(weight=rows.weight / total)


def rivals(loss: Loss, theta: Array, rows: Rows) -> tuple[Array, Array]:
    """For each row of a classifier, say whether some rival is settled, and whether some is not.

    A row's rivals are the classes other than its own. A rival is settled if the row's margin over
    it is above ``SETTLED``.
    """
    margins = loss.margins(rows.scores(theta), rows.y)
    # Under softmax, one of the outputs is the row's own class, which is no rival.
    is_rival = rows.y == 0 if len(loss.null_directions(len(theta))) else True
    settled = margins > SETTLED
    return np.any(settled & is_rival, axis=1), np.any(~settled & is_rival, axis=1)


@dataclass(frozen=True)
class SaturatedRows:
    """A guess at which of a classifier's rows only need to be on their side of the boundary.

    They are the rows that hold these ``outliers``. Rows that contradict each other cannot all be on
    their own side. If ``theta`` is given, we recognise those by an unsettled rival there, and do
    not rescale them.
    """

    loss: Loss
    outliers: Outliers | None
    theta: Array | None = None

    def shrinkage(self, rows: Rows) -> Array:
        """Return the factor c <= 1 by which each row is multiplied."""
        if self.outliers is None:
            return np.ones(rows.n_rows)
        # A row of very small weight must stay further out to constrain the boundary as before.
        distance = np.minimum(1e7 * rows.weight, 1) * self.outliers.distances(rows)
        c = CLASS_REACH / distance.clip(CLASS_REACH)
        return c if self.theta is None else np.where(rivals(self.loss, self.theta, rows)[1], 1.0, c)


def rescaled(J: Objective, saturated: SaturatedRows) -> Objective:
    """Return a classifier's surrogate, on columns that are centred and scaled by their bulk."""
    moments = _of_bulk(J.moments, saturated.outliers)
    c = J.coordinates_for(moments)
    # Even a tiny step can change an outlying row's score greatly. Setting rms to 0 keeps the solver
    # from dismissing any slope as rounding error.
    c = replace(c, rms=0 * c.rms)
    data = J.data.map(partial(_scale_rows, saturated.shrinkage, c, moments.variance))
    return J.on(data, penalty=J.penalty.rescaled(c.scale), moments=moments, coordinates=c)


def _of_bulk(moments: Moments, outliers: Outliers | None) -> Moments:
    """Return the moments that these columns would have without their outliers."""
    mean, variance = moments.mean.copy(), moments.variance.copy()
    if outliers:
        mean[outliers.columns], variance[outliers.columns] = outliers.center, outliers.width**2
    return replace(moments, mean=mean, variance=variance, eps=np.full(len(mean), EPS))


def shrunk_towards_best_scores(J: Objective) -> Objective:
    """Return a surrogate whose cost is never above J, for a convex loss with a best score z*.

    An outlying row's score z becomes z* + c (z - z*). The loss is no higher there, since that
    lies between z and z*. So a lower bound on this surrogate's minimum holds for J.

    A count of 0 has no best score, because its loss keeps falling as z falls. We use a very
    negative z*, and leave the row so far out that a tiny change in the weights takes it past z*.
    The bound is then very nearly exact.
    """
    assert J.outliers is not None
    moments = _of_bulk(J.moments, J.outliers)
    c = J.coordinates_for(replace(moments, y_mean=0 * moments.y_mean))
    if J.baseline.some_unattained:
        # Setting rms to 0 keeps the solver from dismissing a small slope as rounding error.
        c = replace(c, rms=0 * c.rms)
    factors = partial(_to_constraint_length, J.loss, J.outliers, J.is_nonsmooth)
    data = J.data.map(partial(_shrink_rows, J.loss, factors, c, moments.variance))
    return J.on(data, penalty=J.penalty.rescaled(c.scale), moments=moments, coordinates=c)


def _to_constraint_length(loss: Loss, outliers: Outliers, has_corner: bool, rows: Rows) -> Array:
    """Return the factors that leave each row just far enough out to outweigh all the others."""
    weight = rows.weight.clip(1e-100)
    reach = np.maximum(LINEAR_REACH / weight, 0 if has_corner else QUADRATIC_REACH / weight**0.5)
    # Shrinking towards z* relaxes a row's constraint by about |z*| / reach. If the loss falls for
    # ever, |z*| is large, and so the row has to stay much further out.
    falls_for_ever = loss.recession_direction(rows.y).any(axis=1)
    reach = np.where(falls_for_ever, CLASS_REACH / np.minimum(weight / LIGHT_ROW, 1), reach)
    return reach / outliers.distances(rows).clip(reach)


def _shrink_rows(
    loss: Loss, factors: Callable[[Rows], Array], c: Coordinates, variance: Array, rows: Rows
) -> Rows:
    # z* + c (z - z*) = c z + (1 - c) z*
    factor = factors(rows)
    scaled = _scale_rows(lambda _: factor, c, variance, rows)
    shift = (1 - factor)[:, None] * loss.best_scores(rows.y)
    return scaled.replace(offset=scaled.plus_offset(shift))


def _scale_rows(
    factors: Callable[[Rows], Array],
    c: Coordinates,
    variance: Array,
    rows: Rows,
    columns: Array | None = None,
) -> Rows:
    """Standardise the columns (or those given), and multiply each row by its factor."""
    A = rows.X if columns is None else rows.X.take_columns(columns)
    A = A.standardized(c.mean, variance, c.scale)
    factor = factors(rows)
    offset = None if rows.offset is None else factor[:, None] * rows.offset
    return rows.replace(X=ScaledRows(A, factor), offset=offset)


def with_equalized_rows(J: Objective, outliers: Outliers | None) -> Objective:
    """Return a problem that is separable if the classifier's is, but whose rows are alike.

    Neither a row's weight nor its length changes the sign of a margin, and penalised columns play
    no part. So all rows get one weight, and those with these outliers a usual length.
    """
    unpenalized, factors = (
        np.flatnonzero(J.penalty.unpenalized),
        partial(_to_usual_length, outliers),
    )
    # Only the direction in which each row's loss keeps falling matters. If the loss is not strictly
    # convex, the logistic loss with those directions as labels shows separation more clearly.
    loss = J.loss if J.strictly_convex else Logistic()
    data = J.data if J.strictly_convex else J.data.map(partial(_sides, J.loss))
    data = data.map(_equally_weighted)
    data = data.map(partial(_normalize_weights, data.reduce(_total)))
    usual = data.map(partial(_weigh_down, factors, unpenalized)).reduce(Moments.of)
    fractions = data.reduce(_class_fractions)
    # A scaled-down row's entries may be tiny, but they are not rounding error.
    eps = np.full(len(usual.mean), EPS)
    moments = replace(usual, y_mean=fractions, eps=eps)
    variance = fractions * (1 - fractions) * J.baseline.all_unattained
    baseline = baseline_of(loss, data, replace(moments, y_variance=variance))
    penalty = replace(ElasticNet.none(len(unpenalized)), positive=J.penalty.positive[unpenalized])
    even = J.on(data, loss=loss, penalty=penalty, moments=moments, baseline=baseline)
    c = even.coordinates_for(moments)
    data = data.map(partial(_scale_rows, factors, c, usual.variance, columns=unpenalized))
    return even.on(data, penalty=even.penalty.rescaled(c.scale), coordinates=c)


def _to_usual_length(outliers: Outliers | None, rows: Rows) -> Array:
    """Return the factors that bring all rows to within ``USUAL_DISTANCE``."""
    if not outliers:
        return np.ones(rows.n_rows)
    return USUAL_DISTANCE / outliers.distances(rows).clip(USUAL_DISTANCE)


def _sides(loss: Loss, rows: Rows) -> Rows:
    """Replace y by the label 1, 0 or 1/2, if the best score is +infinity, -infinity or finite."""
    return Rows(rows.X, (1 + loss.recession_direction(rows.y)) / 2, rows.weight)


def _equally_weighted(rows: Rows) -> Rows:
    """Give all rows one weight, and drop any offset. Neither changes whether they are separable."""
    return Rows(rows.X, rows.y, 1.0 * (rows.weight > 0))


def _total(rows: Rows) -> float:
    return float(rows.weight.sum())


def _class_fractions(rows: Rows) -> Array:
    """Return the weighted fraction of the rows in each class."""
    return rows.weight @ rows.y


def _weigh_down(factors: Callable[[Rows], Array], columns: Array, rows: Rows) -> Rows:
    """Take these columns, and multiply each row's weight by the square of its factor."""
    return Rows(rows.X.take_columns(columns), rows.y, rows.weight * factors(rows) ** 2)
