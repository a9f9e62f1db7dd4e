"""Detect when J has no minimum, because unpenalised features separate the classes.

A row's margin is how far its own class's score is above another class's. The classes are separable
exactly if some direction in the unpenalised weights raises a margin and lowers none (Albert and
Anderson, 1984). On such data, Newton's steps line up with that direction of recession.
"""

from functools import partial
from itertools import chain

import numpy as np

from .._typing import Array
from ..data import memory
from ..data.rows import Rows
from ..linalg.conjugate_gradients import conjugate_gradients
from ..linalg.factor import EPS
from ..linalg.svd import right_svd
from ..losses import Loss
from .certificate import MAX_HESSIAN_WORK
from .cost import Objective
from .hessian import GivenCurvature, hessian_work, independent_parts
from .point import Point
from .products import hessian_times
from .rounding import null_direction_noise

#: A row is saturated beyond this margin, where the other class's probability is below 1e-13.
SATURATED = 30.0
#: Up to this many unpenalised weights, a message may take the time for an SVD of their Hessian.
MOST_FACTORED = 100
#: The most steps of conjugate gradients in the search for a direction, which need not be exact.
MOST_PRODUCTS = 300


def _margin_changes(loss: Loss, step: Array, rows: Rows, Z: Array) -> Array:
    """Return each output's largest rise of a margin, and largest drop of an unsaturated one."""
    change, matters = (
        loss.margins(rows.score_changes(step), rows.y),
        loss.margins(Z, rows.y) < SATURATED,
    )
    return np.stack(
        [change.max(axis=0, initial=0), (-change).max(axis=0, initial=0, where=matters)]
    )


def separates(J: Objective, point: Point, step: Array) -> bool:
    """Whether the ``step`` that led to the point is a separating direction, up to rounding."""
    step = step * J.penalty.unpenalized
    changes = J.over_scores(partial(_margin_changes, J.loss, step), point, np.maximum)
    rise, drop = changes[:, J.loss.blocks(J.shape[0])].max(axis=2)
    # Some margin must clearly rise, and none may drop by more than rounding explains. That is an
    # empirical fraction of the rise, plus the scores' error, each with a limit for huge weights. In
    # the user's units, the step's size would say nothing about that error.
    size = max(np.abs(point.theta).sum(), np.abs(step).sum() if J.coordinates else 0.0)
    rounding = 1e-10 * np.minimum(rise, 1e3) + min(4 * EPS * size, 1e-3)
    return bool(np.any((rise >= 0.5) & (drop <= rounding)))


def one_column_separates(J: Objective) -> bool:
    """Try to show separation by a feature that is 0 outside one class, or 0 throughout one.

    A word that only spam contains is such a feature. If its values all have one sign, its weight
    alone is a separating direction. This is far quicker to find than a direction of Newton's. Only
    one unpenalised feature is tried, so False proves nothing.
    """
    user = J.original or J
    rows, D = user.rows, len(user.moments.mean)
    # For each output, the columns' sums of squares over the rows with y = 1, and over the others.
    inside, outside = (
        rows.X.squares_transposed_times(rows.weight[:, None] * y) for y in (rows.y, 1 - rows.y)
    )
    sums = rows.X.transposed_times(rows.weight[:, None] * (2 * rows.y - 1))
    is_allowed = user.penalty.unpenalized & ~(user.penalty.positive & (sums < 0))
    is_candidate = is_allowed & ((inside == 0) != (outside == 0))
    # Of the candidates we try the one with the largest mean, relative to its root mean square.
    size = is_candidate * sums**2 / (inside + outside).clip(1e-290)
    k, j = np.unravel_index(size[:, :D].argmax(), (len(size), D))
    if size[k, j] == 0:
        return False
    step = np.zeros(user.shape)
    step[k, j] = 1 / sums[k, j]
    return separates(user, Point.bare(0 * step), step)  # at scores of 0, every row matters


def saturated_and_flat(J: Objective, theta: Array) -> bool:
    """Whether some rows are saturated and the Hessian is nearly singular.

    A direction without curvature may then move only the saturated rows, and so separate them.
    Newton's steps would not reveal it, because J cannot fall any further. J is standardised.
    """
    unpenalized = np.broadcast_to(J.penalty.unpenalized, J.shape)
    if J.data.reduce(partial(_largest_margin, J.loss, theta), max) < SATURATED:
        return False
    # The factor scales H to a unit diagonal. That hides a column which only saturated rows use, so
    # we look at the diagonal too.
    return hessian_work(J, unpenalized) <= MAX_HESSIAN_WORK and any(
        H.factor.lower is None or H.matrix.diagonal().min() < np.exp(-SATURATED)
        for _, H in independent_parts(J, Point.bare(theta), unpenalized)
    )


def overshot(J: Objective, theta: Array) -> bool:
    """Whether theta is already so far along a separating direction that no step shows it.

    One Newton step does that to a lone row of a rare class. J is standardised.
    """
    if J.data.reduce(partial(_largest_margin, J.loss, theta), max) < SATURATED:
        return False
    origin, K = Point.bare(0 * theta), len(theta)  # at scores of 0, every row matters
    # Under softmax, one class's weights may separate it from all the rest. Moving them alone leaves
    # the other margins exactly as they are, which a projection does only up to rounding.
    # Row k of ``against_rest`` is class k's weights minus the mean of the other classes'.
    is_softmax = len(J.null_directions) > 0
    against_rest = theta - (theta.sum(axis=0) - theta) / max(K - 1, 1)
    one_class_moves = (only[:, None] * against_rest for only in np.eye(K))
    if is_softmax and any(separates(J, origin, move) for move in one_class_moves):
        return True
    directions = recession_directions(J, theta)
    if not len(directions):
        return False
    # theta's own component along those directions may point the wrong way, if it only cancels part
    # of what the other weights add to a separated row's score. So we try Newton's step from 0 too.
    candidates = _projected(theta, directions), _newton_step_within(J, origin, directions)
    # A long move magnifies the directions' rounding errors, so we also try it with those removed.
    refined = (_moving_only_separated_rows(J, theta, each) for each in candidates)
    return any(separates(J, origin, J.penalty.clip(each)) for each in chain(candidates, refined))


def _newton_step_within(J: Objective, point: Point, directions: Array) -> Array:
    """Return Newton's step from the point, among the combinations of orthonormal directions."""
    times, gradient = partial(hessian_times, J, point), J.at(point.theta).gradient
    project = partial(_projected, directions=directions)
    return conjugate_gradients(times, -gradient, project, 1e-5, MOST_PRODUCTS).x


def _largest_margin(loss: Loss, theta: Array, rows: Rows) -> float:
    return float(loss.margins(rows.scores(theta), rows.y)[rows.weight > 0].max(initial=0.0))


def recession_directions(J: Objective, theta: Array) -> Array:
    """An orthonormal stack of the directions in which the weights can grow for ever at no cost.

    theta is where Newton's method found J, which is standardised, to be separable. The separated
    rows' losses have vanished there, so the directions are those that move no other row. Those that
    move no row at all are collinearity, and are left out. Empty, too, if J is too large to tell.
    """
    unpenalized = np.broadcast_to(J.penalty.unpenalized, J.shape)
    if hessian_work(J, unpenalized) > MAX_HESSIAN_WORK or not memory.fits(
        3.0 * theta.size * unpenalized.sum()
    ):
        return np.empty((0, *J.shape))
    theta = _further_out(J, theta, unpenalized)
    unconstrained, collinear = (
        _moving_no_row(J, theta, unpenalized, fraction) for fraction in (_vanished(J), 0.0)
    )
    sigma, Vt = right_svd(unconstrained - unconstrained @ collinear.T @ collinear)
    return Vt[sigma > 0.5].reshape(-1, *J.shape)


def receding_part(J: Objective, theta: Array) -> Array:
    """Return theta's component along the directions of recession, or theta if we find none."""
    unpenalized = np.broadcast_to(J.penalty.unpenalized, J.shape)
    if unpenalized.sum() > MOST_FACTORED:
        return _moving_only_separated_rows(J, theta, theta)
    directions = recession_directions(J, theta)
    return _projected(theta, directions) if len(directions) else theta


def _moving_only_separated_rows(J: Objective, theta: Array, direction: Array) -> Array:
    """Return the part of a direction that moves none of the rows whose loss remains at theta.

    We subtract the vector of least norm that changes those rows' scores by the same amounts.
    Conjugate gradients find it without a Hessian.
    """
    masked, unpenalized = _on_remaining_rows(J, theta, _vanished(J)), J.penalty.unpenalized
    times = partial(hessian_times, masked, Point.bare(0 * theta))
    direction = direction * unpenalized
    product = times(direction)
    least = conjugate_gradients(times, product, lambda r: r * unpenalized, 1e-5, MOST_PRODUCTS)
    return direction - least.x


def _projected(theta: Array, directions: Array) -> Array:
    return np.tensordot(np.tensordot(directions, theta, 2), directions, 1)


def _vanished(J: Objective) -> float:
    """The fraction of J0 below which a row's loss counts as vanished."""
    return 1e-8 + 1e-4 / J.data.n_rows


def _on_remaining_rows(J: Objective, theta: Array, vanished: float) -> Objective:
    """A cost whose Hessian leaves out the margins with a loss below ``vanished`` * J0."""
    data = J.data.map(partial(_mark_remaining, J.loss, theta, vanished * J.null_cost))
    return J.on(data, loss=GivenCurvature(J.loss))


def _further_out(J: Objective, theta: Array, unpenalized: Array) -> Array:
    """Take more Newton steps. Each divides only the separated rows' losses by about e."""
    point = J.at(theta)
    for _ in range(8):
        step = np.zeros(J.shape)
        for part, H in independent_parts(J, point, unpenalized):
            step[part] = H.factor.solve(point.gradient[part], null_direction_noise(J, point))
        new = J.at(point.theta - step)
        if not new.cost < point.cost:
            break
        point = new
    return point.theta


def _moving_no_row(J: Objective, theta: Array, unpenalized: Array, vanished: float) -> Array:
    """Return an orthonormal basis of the directions that change no remaining margin.

    It is the Hessian's null space, once the margins whose loss is below ``vanished`` * J0 are left
    out.
    """
    found, masked = [np.empty((0, theta.size))], _on_remaining_rows(J, theta, vanished)
    for part, H in independent_parts(masked, Point.bare(theta), unpenalized):
        if H.factor.singular:
            flat = H.factor.null_basis
            directions = np.zeros((len(flat), *J.shape))
            directions[:, part[0], part[1]] = flat * H.factor.scale
            found.append(np.linalg.qr(directions.reshape(len(directions), -1).T)[0].T)
    return np.concatenate(found)


def _mark_remaining(loss: Loss, theta: Array, vanished: float, rows: Rows) -> Rows:
    """Return rows of equal weight, with y = 0 where a score's loss has vanished, else 1."""
    margins, weight = loss.margins(rows.scores(theta), rows.y), rows.weight[:, None]
    gone = (margins > 3) & (weight * np.exp(-margins.clip(0)) < vanished)
    return Rows(rows.X, 1.0 * ~gone, 1.0 * (rows.weight > 0))
