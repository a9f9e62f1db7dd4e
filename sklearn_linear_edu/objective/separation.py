"""Tell when J has no minimum, because unpenalised features separate the classes.

That is so exactly if some direction in the unpenalised weights raises a margin and lowers none
(Albert and Anderson, 1984). On such data, Newton's steps line up with that direction.
"""

from functools import partial

import numpy as np

from .._typing import Array
from ..matrices.rows import Rows
from .coordinates import EPS
from .cost import Objective
from .losses import Loss

SATURATED = 30.0  # a margin beyond which the rival's probability is below 1e-13


def _margin_changes(loss: Loss, theta: Array, step: Array, rows: Rows) -> Array:
    """For each output, the largest rise of a margin, and the largest drop of one that matters."""
    present = rows.weight[:, None] > 0
    change = loss.margins(rows.X.times(step), rows.y)
    matters = present & (loss.margins(rows.scores(theta), rows.y) < SATURATED)
    rise = np.max(change, axis=0, initial=0.0, where=present)
    return np.stack([rise, np.max(-change, axis=0, initial=0.0, where=matters)])


def separates(J: Objective, theta: Array, step: Array) -> bool:
    """Whether the ``step`` that led to theta is such a direction, to rounding."""
    changes = J.data.reduce(
        partial(_margin_changes, J.loss, theta, step * J.penalty.free), np.maximum
    )
    rise, drop = changes.max(axis=1) if J.loss.coupled else changes
    rounding = 1e-10 * np.minimum(rise, 1e3) + min(4 * EPS * np.abs(theta).sum(), 1e-3)
    return bool(np.any((rise >= 0.5) & (drop <= rounding)))
