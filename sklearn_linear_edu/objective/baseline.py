"""Fit the model that uses no feature. It reads only y, and shows the sizes of a loss's numbers."""

from functools import partial

import numpy as np

from .._typing import Array
from ..data.dense import Dense
from ..data.moments import Moments
from ..data.rows import Dataset, Rows, add_each
from ..losses import Loss
from ..losses.checks import check_loss
from ..losses.facts import Baseline


def baseline_of(loss: Loss, data: Dataset, m: Moments) -> Baseline:
    with np.errstate(all="ignore"):
        return loss.baseline(m.y_mean, m.y_variance) or _by_passes(loss, data)


def check(loss: Loss, rows: Rows) -> int:
    loss.check_targets(rows.y)
    check_loss(loss.for_outputs(np.arange(1)), rows.y)
    return 0


def _by_passes(loss: Loss, data: Dataset) -> Baseline:
    data = _merge_equal_labels(data) if isinstance(data, Rows) else data
    curved = loss.strictly_convex
    curved = data.reduce_targets(partial(_is_curved, loss), min) if curved is None else curved
    sums, ends = data.reduce_targets(partial(_survey, loss), _add_surveys)
    floor, floor_size, at_zero, escaping, settling, total, squares = sums
    mean, square = (each / settling.clip(1e-300) for each in (total, squares))
    spread = float(np.sqrt((square - mean**2).clip(0).mean())) or 1.0
    model = loss if loss.strictly_convex else loss.with_curvature_floor(1.0)
    scores, cost, slope_square = _best_constant(model, data, mean, -ends[0], ends[1], floor)
    cost_at_zero = float((at_zero - floor).sum())
    cost = cost if cost > 1e-13 * (cost_at_zero * (not settling.any()) + floor_size.sum()) else 0.0
    cost = cost or cost_at_zero or 1.0
    curvature = loss.curvature_bounds[1]
    if curvature == np.inf:
        curvature = data.reduce_targets(partial(_steepest, loss, spread / 10), max) or 1.0
    size = max(float(np.sqrt(square.mean())), float(escaping.any())) or 1.0
    steepness = slope_square / cost or curvature
    return Baseline(
        *(scores, cost, cost_at_zero, size, curvature),
        some_unattained=bool(escaping.any()),
        all_unattained=not settling.any(),
        is_nonsmooth=(nonsmooth := data.reduce_targets(partial(_has_corner, loss), max)),
        strictly_convex=curved and not nonsmooth,
        floor=float(floor.sum()),
        floor_size=float(floor_size.sum()),
        slope=slope_square**0.5,
        steepness=steepness,
    )


def _survey(loss: Loss, rows: Rows) -> tuple[Array, Array]:
    """For each output, sums over the rows, and minus the least and the greatest best score."""
    y, best, least = rows.y, loss.best_scores(rows.y), loss.least(rows.y)
    settles = loss.recession_direction(y) == 0
    terms = least, abs(least), loss.value(0 * y, y), ~settles, settles, best * settles
    sums = np.array([rows.weight @ term for term in (*terms, best**2 * settles)])
    return sums, np.array([-best.min(axis=0), best.max(axis=0)])


def _has_corner(loss: Loss, rows: Rows) -> bool:
    return loss.has_corner(_some_targets(rows))


def _is_curved(loss: Loss, rows: Rows) -> bool:
    return loss.is_curved(np.vstack([_some_targets(rows), [[rows.y.min()], [rows.y.max()]]]))


def _some_targets(rows: Rows) -> Array:
    """A column of about ten distinct values of y."""
    distinct = np.unique(rows.y[:: len(rows.y) // 1000 + 1])
    return distinct[:: len(distinct) // 10 + 1, None]


def _merge_equal_labels(rows: Rows) -> Rows:
    """For one column of zeros and ones, two rows with the same total weight for each value."""
    y = rows.y
    if y.shape[1] > 1 or y.min() == y.max() or (y * (1 - y)).any():
        return rows
    weight = np.array([rows.weight @ (1 - y[:, 0]), rows.weight @ y[:, 0]])
    return Rows(Dense(np.empty((2, 0))), np.array([[0.0], [1.0]]), weight)


def _add_surveys(a: tuple[Array, Array], b: tuple[Array, Array]) -> tuple[Array, Array]:
    return a[0] + b[0], np.maximum(a[1], b[1])


def _best_constant(
    loss: Loss, data: Dataset, b: Array, low: Array, high: Array, floor: Array
) -> tuple[Array, float, float]:
    """Newton's steps inside a bracket. Also gives the cost and the derivative's mean square."""
    model = partial(_at_constant, loss)
    for remaining in reversed(range(60)):
        value, slope, curvature, square = data.reduce_targets(partial(model, b), add_each)
        if not remaining or (slope**2 <= 1e-4 * curvature * (value - floor).clip(0)).all():
            break
        low, high = np.where(slope > 0, [low, b], [b, high])
        b = b - slope / curvature
        b = np.where((low <= b) & (b <= high), b, (low + high) / 2)
    return b, float((value - floor).sum()), float(square.sum())


def _at_constant(loss: Loss, b: Array, rows: Rows) -> tuple[Array, ...]:
    z = b + 0 * rows.y
    slope = loss.derivative(z, rows.y)
    terms = loss.value(z, rows.y), slope, loss.curvature(z, rows.y), slope**2
    return tuple(rows.weight @ term for term in terms)


def _steepest(loss: Loss, width: float, rows: Rows) -> float:
    """The most that the slope gains over a width, at 0 or at a best score. That evens out kinks."""
    y = rows.y[rows.weight > 0]
    places = 0 * y, loss.best_scores(y)
    gains = (loss.derivative(z + width, y) - loss.derivative(z - width, y) for z in places)
    return max(float(gain.max(initial=0.0)) for gain in gains) / (2 * width)
