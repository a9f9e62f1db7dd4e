"""Stand-ins for J in which outlying targets are pulled in, for a loss that is straight far out.

Under Huber's loss or the quantile's, a huge y adds a huge constant to J, and a tolerance that is a
share of J then passes a poor fit. But the row pulls no harder than one that is only well out. So
while the scores stay short of it, moving it there changes nothing but the constant.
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

#: How many usual deviations from the median a target is left. Each further try is 1,000 times that.
REACH = 30.0


@dataclass(frozen=True)
class Clip:
    center: Array
    reach: Array

    def __call__(self, rows: Rows, share: float = 1.0) -> Rows:
        ends = self.center - share * self.reach, self.center + share * self.reach
        return Rows(rows.X, rows.y.clip(*ends), rows.weight)

    def changes_slopes(self, J: Objective, theta: Array | None) -> bool:
        """Whether some row's slope differs, or nearly, at these weights or else at the median."""
        return J.data.reduce(partial(_changes_slopes, J.loss, self, theta), max)


def with_targets_clipped(J: Objective) -> Iterator[tuple[Objective, Clip]]:
    """Ever wider stand-ins, for as long as the targets beyond them would swamp the rest."""
    if J.strictly_convex or J.baseline.some_unattained:
        return
    center, spread = J.data.reduce_targets(_bulk, partial(min, key=lambda bulk: bulk[1].max()))
    clip = Clip(center, REACH * spread)
    while (J.data.reduce_targets(partial(_beyond, clip)) > clip.reach / REACH).any():
        if not clip.changes_slopes(J, None):
            data = J.data.map(clip)
            moments = replace(data.reduce(Moments.of), bulk=J.moments.bulk)
            omitted = J.baseline.omitted + J.data.reduce_targets(partial(_omitted, J.loss, clip))
            baseline = replace(baseline_of(J.loss, data, moments), omitted=omitted)
            yield J.on(data, moments=moments, baseline=baseline), clip
        clip = Clip(center, 1e3 * clip.reach)


def without_outlying_targets(J: Objective) -> Objective:
    """J with its outliers in y clipped, if the loss is straight out there. Otherwise J itself."""
    return next((clipped for clipped, _ in with_targets_clipped(J)), J)


def _bulk(rows: Rows) -> tuple[Array, Array]:
    """Each target's median, and the lower quartile's estimate of how far others usually are."""
    y = rows.y[rows.weight > 0]
    if len(y) < 5:
        return np.zeros(y.shape[1]), np.full(y.shape[1], np.inf)
    y = y[:: len(y) // 2000 + 1]
    center = np.median(y, axis=0)
    distances = (np.unique(each[each > 0]) for each in np.abs(y - center).T)
    return center, np.array([3 * np.quantile(d, 0.25) if len(d) else np.inf for d in distances])


def _beyond(clip: Clip, rows: Rows) -> Array:
    return rows.weight @ np.abs(rows.y - clip(rows).y)


def _omitted(loss: Loss, clip: Clip, rows: Rows) -> float:
    z = clip.center + 0 * rows.y
    return float((rows.weight @ (loss.value(z, rows.y) - loss.value(z, clip(rows).y))).sum())


def _changes_slopes(loss: Loss, clip: Clip, theta: Array | None, rows: Rows) -> bool:
    z = clip.center + 0 * rows.y if theta is None else rows.scores(theta)
    far = (clip(rows).y != rows.y) & (rows.weight[:, None] > 0)
    with np.errstate(all="ignore"):  # where a score is no target, as for counts, it may overflow
        own, nearer = (loss.derivative(z, y)[far] for y in (rows.y, clip(rows, share=0.5).y))
        return not (np.abs(own - nearer) <= 1e-12 * np.abs(nearer)).all()
