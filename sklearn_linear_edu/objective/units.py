"""The units that y gives to the cost, so that a default need not depend on them.

If prices go from thousands of dollars to dollars, the weights grow a thousandfold. So does the
quantile loss, but the squared loss and an L2 penalty grow a millionfold. A fixed alpha would then
be a different penalty. We measure the loss's own sizes on the model that uses no feature.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from .._typing import Array
from ..data.rows import Rows, add_each
from ..losses import Loss
from .cost import Objective


@dataclass(frozen=True)
class Units:
    """A parabola with the loss's typical slope and height, for each target.

    Under the squared loss, the slope is the standard deviation of y and the curvature is 1. An L1
    strength has the units of a slope, and an L2 strength has those of a curvature.
    """

    slope: Array
    curvature: Array


def units_of(J: Objective, theta: Array | None = None) -> Units:
    """The units at the weights theta, by default those of the model without features.

    A target that these weights fit exactly shows no units, and has NaN.
    """
    if theta is None:
        sums = J.data.reduce_targets(partial(_at_constant, J.loss, _constant_scores(J)), add_each)
    else:
        sums = J.data.reduce(partial(_at_weights, J.loss, theta), add_each)
    square, height = np.where((sums[0] > 0) & (sums[1] > 0), sums, np.nan)
    # A parabola of curvature c that stands h above its minimum has the slope sqrt(2 c h).
    return Units(np.sqrt(square), square / (2 * height))


def _constant_scores(J: Objective) -> Array:
    return J.baseline.scores * J.intercept


def _at_constant(loss: Loss, scores: Array, rows: Rows) -> tuple[Array, Array]:
    return _slope_square_and_height(loss, rows.constant_scores(scores), rows)


def _at_weights(loss: Loss, theta: Array, rows: Rows) -> tuple[Array, Array]:
    return _slope_square_and_height(loss, rows.scores(theta), rows)


def _slope_square_and_height(loss: Loss, Z: Array, rows: Rows) -> tuple[Array, Array]:
    """Return the means of loss'^2 and of the loss above its least value."""
    height = loss.value(Z, rows.y) - loss.least(rows.y)
    return rows.weight @ loss.derivative(Z, rows.y) ** 2, rows.weight @ height
