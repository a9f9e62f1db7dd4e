"""Surrogates for J in which outlying targets are clipped, for a loss with linear tails.

Under Huber's loss or the quantile loss, a huge y adds a huge constant to J, and a tolerance
relative to J then accepts a poor fit. But that row's derivative is the same as for a moderately
large y. So as long as its score stays short of the clipped value, clipping y (winsorising) changes
J only by a constant.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from .._typing import Array
from ..data.moments import Moments
from ..data.rows import Rows
from ..losses import Loss
from ..objective.baseline import baseline_of
from ..objective.cost import Objective

#: Targets are first clipped at this many typical deviations from the median. Each further attempt
#: clips 1,000 times further out.
REACH = 30.0


@dataclass(frozen=True, eq=False)
class Clip:
    """Clips each target to center +- reach, or to a ``fraction`` of that reach."""

    center: Array
    reach: Array

    def __call__(self, rows: Rows, fraction: float = 1.0) -> Rows:
        ends = self.center - fraction * self.reach, self.center + fraction * self.reach
        return rows.replace(y=rows.y.clip(*ends))

    def changes_slopes(self, J: Objective, theta: Array | None) -> bool:
        """Whether clipping changes, or nearly changes, the derivative of any row's loss.

        The scores are those of theta, or the median target if theta is None.
        """
        return J.data.reduce(partial(_changes_slopes, J.loss, self, theta), max)


def with_targets_clipped(J: Objective) -> Iterator[tuple[Objective, Clip]]:
    """Yield surrogates with ever wider clipping, while the clipped part would dominate J."""
    if J.strictly_convex or J.baseline.some_unattained:
        return
    center, deviation = J.data.reduce_targets(_bulk, partial(min, key=lambda bulk: bulk[1].max()))
    clip = Clip(center, REACH * deviation)
    while (J.data.reduce_targets(partial(_beyond, clip)) > clip.reach / REACH).any():
        if not clip.changes_slopes(J, None):
            data = J.data.map(clip)
            moments = replace(data.reduce(Moments.of), bulk=J.moments.bulk)
            omitted = J.baseline.omitted + J.data.reduce_targets(partial(_omitted, J.loss, clip))
            baseline = replace(baseline_of(J.loss, data, moments), omitted=omitted)
            yield J.on(data, moments=moments, baseline=baseline), clip
        clip = Clip(center, 1e3 * clip.reach)


def without_outlying_targets(J: Objective) -> Objective:
    """Return J with its outliers in y clipped if the loss has linear tails, or else J itself."""
    return next((clipped for clipped, _ in with_targets_clipped(J)), J)


def _bulk(rows: Rows) -> tuple[Array, Array]:
    """Return each target's median and typical deviation, which is 3 times the lower quartile."""
    y = rows.y[rows.weight > 0]
    if len(y) < 5:
        return np.zeros(y.shape[1]), np.full(y.shape[1], np.inf)
    y = np.sort(y[:: len(y) // 2000 + 1], axis=0)
    center = y[len(y) // 2]
    distances = (np.unique(each[each > 0]) for each in np.abs(y - center).T)  # these come sorted
    return center, np.array([3 * d[len(d) // 4] if len(d) else np.inf for d in distances])


def _beyond(clip: Clip, rows: Rows) -> Array:
    """Return the weighted sum of the amounts by which each target is clipped."""
    return rows.weight @ np.abs(rows.y - clip(rows).y)


def _omitted(loss: Loss, clip: Clip, rows: Rows) -> float:
    """Return the constant that clipping removes from J."""
    z = rows.constant_scores(clip.center)
    return float((rows.weight @ (loss.value(z, rows.y) - loss.value(z, clip(rows).y))).sum())


def _changes_slopes(loss: Loss, clip: Clip, theta: Array | None, rows: Rows) -> bool:
    """Compare the clipped rows' derivatives at their true y and at half of the reach."""
    z = rows.constant_scores(clip.center) if theta is None else rows.scores(theta)
    clipped = (clip(rows).y != rows.y) & (rows.weight[:, None] > 0)
    # The median target may overflow when it is used as a score, as for the Poisson loss.
    with np.errstate(all="ignore"):
        own, nearer = (loss.derivative(z, y)[clipped] for y in (rows.y, clip(rows, fraction=0.5).y))
        return not (np.abs(own - nearer) <= 1e-12 * np.abs(nearer)).all()
