"""Fit the intercept-only model, which reads only y and any offset.

Its cost, slopes and curvature give the scale against which tolerances are measured.
"""

from functools import partial

import numpy as np

from .._typing import Array
from ..data.dense import Dense
from ..data.moments import Moments
from ..data.rows import Dataset, Rows, add_each
from ..losses import Loss
from ..losses.checks import check_loss
from ..losses.facts import Baseline, LinearPieces

#: About this many targets stand for all of them in a test of the loss's shape.
SAMPLE = 1000


def baseline_of(loss: Loss, data: Dataset, m: Moments) -> Baseline:
    """Return the intercept-only model, from the loss's own formula if it has one."""
    with np.errstate(all="ignore"):
        # With an offset in the scores, y's mean and variance no longer decide the best intercept.
        offset_in_scores = m.has_offset and not loss.is_of_residual
        by_formula = None if offset_in_scores else loss.baseline(m.y_mean, m.y_variance)
        return by_formula or _by_passes(loss, data)


def exact_intercepts(loss: Loss, data: Dataset, b: Array) -> Array:
    """Finish the search for a smooth loss's best intercepts, from those of its ``Baseline``."""
    for _ in range(5):  # they are so near already that each Newton step doubles their digits
        _, slope, curvature, _ = data.reduce_targets(partial(_at_constant, loss, b), add_each)
        b = b - slope / curvature
    return b


def check(loss: Loss, rows: Rows) -> str:
    """Raise an error if the targets or the loss are invalid. Say why it is not convex, or ""."""
    loss.check_targets(rows.y)
    return check_loss(loss.for_outputs(np.arange(1)), rows.y)


def _by_passes(loss: Loss, data: Dataset) -> Baseline:
    """Find the intercept-only model and the loss's properties numerically, by passes over y."""
    if isinstance(data, Rows):
        data, loss = _merge_equal_counts(data), loss.remembering_best_scores()
    curved = loss.strictly_convex
    curved = data.reduce_targets(partial(_is_curved, loss), min) if curved is None else curved
    sums, ends = data.reduce_targets(partial(_survey, loss), _add_surveys)
    floor, floor_size, at_zero, unattained, attained, total, squares = sums
    mean, square = (each / attained.clip(1e-300) for each in (total, squares))
    deviation = float(np.sqrt((square - mean**2).clip(0).mean())) or 1.0
    nonsmooth = data.reduce_targets(partial(_has_corner, loss), max)
    start, low, high = mean, -ends[0], ends[1]
    model = loss if curved else loss.with_curvature_floor(1.0)
    if nonsmooth and isinstance(data, Rows) and (pieces := loss.linear_pieces(data.y)):
        # This leaves nothing to search for, and so no step that would need a curvature floor.
        start = low = high = _best_corner(pieces, data)
        model = loss
    scores, cost, slope_square = _best_constant(model, data, start, low, high, floor)
    cost_at_zero = float((at_zero - floor).sum())
    # For a constant y the cost is only rounding error, so we take the cost at 0 as the scale.
    cost = cost if cost > 1e-13 * (cost_at_zero * (not attained.any()) + floor_size.sum()) else 0.0
    cost = cost or cost_at_zero or 1.0
    curvature = loss.curvature_bounds[1]
    if curvature == np.inf:
        curvature = (
            data.reduce_targets(partial(_largest_curvature, loss, deviation / 10), max) or 1.0
        )
    size = max(float(np.sqrt(square.mean())), float(unattained.any())) or 1.0
    steepness = slope_square / cost or curvature
    return Baseline(
        *(scores, cost, cost_at_zero, size, curvature),
        some_unattained=bool(unattained.any()),
        all_unattained=not attained.any(),
        is_nonsmooth=nonsmooth,
        strictly_convex=curved and not nonsmooth,
        floor=float(floor.sum()),
        floor_size=float(floor_size.sum()),
        slope=slope_square**0.5,
        steepness=steepness,
    )


def _survey(loss: Loss, rows: Rows) -> tuple[Array, Array]:
    """Return weighted sums over the rows for each output, and the range of the best scores.

    A row's best score minimises its loss. The minimum is "attained" if that score is finite, which
    under the logistic loss it is not. The range is stored as (-lowest, highest), so that one
    maximum merges two blocks.
    """
    y, at_zero, least = rows.y, rows.constant_scores(0.0), loss.least(rows.y)
    best = loss.best_scores(y) - at_zero  # an offset supplies that much of the best score
    is_attained = loss.recession_direction(y) == 0
    terms = least, abs(least), loss.value(at_zero, y), ~is_attained, is_attained, best * is_attained
    sums = np.array([rows.weight @ term for term in (*terms, best**2 * is_attained)])
    return sums, np.array([-best.min(axis=0), best.max(axis=0)])


def _has_corner(loss: Loss, rows: Rows) -> bool:
    """Test on a few targets whether the loss has a point without a derivative."""
    return loss.has_corner(_some_targets(rows))


def _is_curved(loss: Loss, rows: Rows) -> bool:
    """Test on a few targets, including the extremes, whether the loss is strictly convex."""
    return loss.is_curved(np.union1d(_some_targets(rows), [rows.y.min(), rows.y.max()])[:, None])


def _some_targets(rows: Rows) -> Array:
    """A column of about ten distinct values of y."""
    distinct = np.unique(rows.y[:: len(rows.y) // SAMPLE + 1])
    return distinct[:: len(distinct) // 10 + 1, None]


def _merge_equal_counts(rows: Rows) -> Rows:
    """Merge the rows with the same 0/1 label or small count, which gives the same sums sooner."""
    y = rows.y[:, 0]
    if rows.y.shape[1] > 1 or rows.offset is not None or not 0 <= y.min() < y.max() < len(y):
        return rows
    counts = y.astype(np.intp)
    if (counts != y).any():
        return rows
    present, weight = np.flatnonzero(np.bincount(counts)), np.bincount(counts, rows.weight)
    return Rows(Dense(np.empty((len(present), 0))), 1.0 * present[:, None], weight[present])


def _add_surveys(a: tuple[Array, Array], b: tuple[Array, Array]) -> tuple[Array, Array]:
    """Combine the results of ``_survey`` for two blocks of rows."""
    return a[0] + b[0], np.maximum(a[1], b[1])


def _best_constant(
    loss: Loss, data: Dataset, b: Array, low: Array, high: Array, floor: Array
) -> tuple[Array, float, float]:
    """Find each output's best constant score b, by Newton's method with bisection.

    A step that leaves the bracket [low, high] is replaced by its midpoint. Returns b, the cost
    there, and the mean square of the loss's derivative.
    """
    model = partial(_at_constant, loss)
    for remaining in reversed(range(60)):
        value, slope, curvature, square = data.reduce_targets(partial(model, b), add_each)
        low, high = np.where(slope > 0, [low, b], [b, high])
        # The slope never vanishes at a corner, but there the bracket limits what is left to gain.
        gain = np.fmin(slope**2 / curvature, np.abs(slope) * (high - low))
        if not remaining or (gain <= 1e-4 * (value - floor).clip(0)).all():
            break
        b = b - slope / curvature
        b = np.where((low <= b) & (b <= high), b, (low + high) / 2)
    return b, float((value - floor).sum()), float(square.sum())


def _best_corner(pieces: LinearPieces, rows: Rows) -> Array:
    """Return each output's best constant score, for a loss made of two lines.

    Below all the corners, the cost's slope is the weighted sum of ``low``. At each corner it rises
    by that row's weight times ``high - low``. The minimum is at the corner where it reaches 0.
    """
    corners = pieces.corner - rows.constant_scores(0.0)
    order, rises = corners.argsort(axis=0), rows.weight[:, None] * (pieces.high - pieces.low)
    slopes = rows.weight @ pieces.low + np.take_along_axis(rises, order, 0).cumsum(axis=0)
    outputs, n_falling = np.arange(corners.shape[1]), (slopes[:-1] < 0).sum(axis=0)
    return corners[order[n_falling, outputs], outputs]


def _at_constant(loss: Loss, b: Array, rows: Rows) -> tuple[Array, ...]:
    """Return the means of the loss, loss', loss'' and loss'^2 when every score is b."""
    z = rows.constant_scores(b)
    if loss.all_terms:
        value, slope, stored = loss.all_terms(z, rows.y)
        curvature = loss.hessian_from(stored).diagonal
    else:
        value, slope, curvature = (
            method(z, rows.y) for method in (loss.value, loss.derivative, loss.curvature)
        )
    return tuple(rows.weight @ term for term in (value, slope, curvature, slope**2))


def _largest_curvature(loss: Loss, width: float, rows: Rows) -> float:
    """Estimate the largest curvature, at scores of 0 and at the best scores.

    It is the finite difference (loss'(z + width) - loss'(z - width)) / (2 width), which stays
    finite even where the loss is not smooth.
    """
    chosen = np.flatnonzero(rows.weight)
    if rows.offset is None and len(chosen) > SAMPLE:
        # The curvature then depends on y alone, so a sample with y's extremes will do.
        y = rows.y[chosen]
        chosen = chosen[np.r_[: len(y) : len(y) // SAMPLE, y.argmin(axis=0), y.argmax(axis=0)]]
    y = rows.y[chosen]
    places = rows.constant_scores(0.0)[chosen], loss.best_scores(y)
    gains = (loss.derivative(z + width, y) - loss.derivative(z - width, y) for z in places)
    return max(float(gain.max(initial=0.0)) for gain in gains) / (2 * width)
