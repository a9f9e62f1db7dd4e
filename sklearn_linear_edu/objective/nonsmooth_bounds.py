"""Lower bounds on the minimum J* for a non-smooth loss, in the notation of ``certificate.py``.

At the minimum some rows lie exactly on the loss's corner, where it has a whole interval of slopes.
The weights alone do not tell which of those slopes make a good dual point. So the solver supplies
either the slopes themselves, or the minimum of a smoothed loss. The bound from slopes also holds
for two lines whose corner is rounded off.

R holds the rows' slopes. The code's ``dual`` is v = -A'R, with each row weighted.
"""

from functools import partial

import numpy as np

from .._typing import Array
from ..data.rows import Rows
from ..losses import Loss
from ..losses.facts import LinearPieces
from .certificate import MAX_HESSIAN_WORK, duality_gap, noise_by_column
from .cost import Objective
from .hessian import GivenCurvature, hessian_work, independent_parts
from .point import Point
from .rounding import gradient_noise, null_direction_noise


def lower_bound_at_slopes(J: Objective, point: Point, R: Array) -> float:
    """Return a lower bound on J* for a loss of two lines, from any guess R at the rows' slopes.

    Any slope between low and high gives a tangent to the loss. Each row adds the distance between
    its loss and that tangent to the duality gap.
    """
    pieces, rows = J.linear_pieces, J.rows
    assert pieces is not None
    R = _balanced(J, point, R.clip(pieces.low, pieces.high), pieces).clip(pieces.low, pieces.high)
    dual = -rows.X.transposed_times(rows.weight[:, None] * R)
    # The rounding error in v shrinks with the slopes, which are tiny if the fit is nearly perfect.
    # Allowing any more would hide the slope of a weak penalty.
    relative_size = np.sqrt((rows.weight @ R**2).sum()) / (J.baseline.slope or 1.0)
    noise = noise_by_column(J, point) * min(relative_size, 1.0)
    # An unpenalised weight needs v = 0, or v <= 0 if it is held positive.
    violation = np.where(J.penalty.positive, dual, np.abs(dual)) - noise
    if J.intercept:  # its v is a sum of many equal slopes, whose rounding errors do not cancel
        violation[:, -1] -= np.ravel(noise)[-1] * len(R) ** 0.5
    if not (violation[:, J.penalty.unpenalized] <= 0).all():
        return 0.0
    c, penalty_gap = J.penalty.dual_gap(point.theta, dual, noise)
    # What rounding has left of v there could still matter, if those weights are very large.
    penalty_gap = max(penalty_gap, 0.0) + np.abs(dual * point.theta)[:, J.penalty.unpenalized].sum()
    r = point.scores - pieces.corner
    row_gaps = pieces.losses(r) - pieces.tangents(r, c * R)
    return point.cost - float((rows.weight @ row_gaps).sum() + penalty_gap)


def _balanced(J: Objective, point: Point, R: Array, pieces: LinearPieces) -> Array:
    """Change the slopes a little, so that v is 0 on the unpenalised weights.

    This is a Newton step d on those weights, in which a row's "curvature" is the room that its
    slope has to move: R += room * A d. A slope at an end of its interval so stays where it is.
    """
    rows, room = J.rows, np.minimum(R - pieces.low, pieces.high - R)
    if J.has_column_of_ones and not J.has_unpenalized_features:
        total_room = (rows.weight @ room).clip(1e-290)
        return R - room * (rows.weight @ R) / total_room * J.intercept
    gradient, step = rows.X.transposed_times(rows.weight[:, None] * R), np.zeros(J.shape)
    is_held = J.penalty.positive & (point.theta == 0) & (gradient > gradient_noise(J, point))
    if hessian_work(J, moved := J.penalty.unpenalized & ~is_held) > MAX_HESSIAN_WORK:
        return R
    by_room = J.on(Rows(rows.X, room, rows.weight), loss=GivenCurvature(J.loss))
    for part, H in independent_parts(by_room, Point.bare(step), moved):
        step[part] = -H.factor.solve(gradient[part], null_direction_noise(J, point))
    return R + room * rows.score_changes(step)


def lower_bound_by_smoothing(J: Objective, width: float, theta: Array) -> float:
    """Return a lower bound on J* for a non-smooth loss.

    theta should be near the minimum of the smoothed cost, whose duality gap gives a first bound.
    The smoothed loss's tangent of slope R lies width * R^2 / 2 below that of the loss itself. So at
    the dual point c R of that first bound, with |.| the root mean square over the rows,

        J* >= (smoothed cost - gap) + (c sqrt(width) |R|)^2 / 2

    We do not have c and R here, but the gap bounds both. It includes (1 - c) loss, so
    c >= 1 - gap / loss. It also includes the step's d' H_loss d, and no curvature exceeds
    1 / width. So sqrt(width) R is within sqrt(gap) of sqrt(width) times the derivatives at theta.
    """
    S = J.smoothed(width)
    point = S.at(theta)
    affordable = hessian_work(S, S.penalty.movable(theta)) <= MAX_HESSIAN_WORK
    ways = (False, True) if affordable and S.coordinates is not None else (False,)
    gap = min(point.cost, *(duality_gap(S, point, tight) for tight in ways))
    loss = point.cost - S.penalty.value(theta)
    squares = S.over_scores(partial(_squares, S.loss), point)
    least_c = max(1 - gap / loss, 0.0) if loss > 0 else 0.0
    least_norm = max((width * squares) ** 0.5 - gap**0.5, 0.0)  # of sqrt(width) R
    return point.cost - gap + (least_c * least_norm) ** 2 / 2


def _squares(loss: Loss, rows: Rows, Z: Array) -> float:
    """Return the weighted sum of the squared derivatives of the rows' losses."""
    return float((rows.weight @ loss.derivative(Z, rows.y) ** 2).sum())
