"""Coordinate descent on the quadratic model, reading the columns of X instead of a Hessian.

These are the "naive updates" of Friedman, Hastie and Tibshirani (2010).
"""

from typing import Any, NamedTuple

import numpy as np

from ..._typing import Array
from ...compiled.policy import call
from ...kernels.column_sweeps import sweep_columns
from ...objective.cost import Objective
from ...objective.hessian import Part
from ...objective.point import Point

#: The most sweeps to spend on one quadratic model.
MOST_SWEEPS = 2000


class Swept(NamedTuple):
    """The step that the sweeps took, their work, and whether they reached the tolerance."""

    step: Array
    #: The work done, in units of one sweep over all the weights.
    work: float
    arrived: bool


class ColumnSweeps:
    """Sweeps over the weights in ``part``, in order, on J's quadratic model at a point."""

    def __init__(self, J: Objective, point: Point, part: Part, dtype: Any) -> None:
        rows, H, self.part = J.rows, J.row_hessians(point), part
        self.columns, self.j = np.unique(part[1], return_inverse=True)
        # Sparse columns stay uncentred, to keep them sparse. ``run`` corrects the intercept for
        # that.
        lines, places, self.offset = rows.X.by_columns(self.columns, dtype)
        self.lines = lines, places[self.j], part[0].copy()
        self.penalty = J.penalty.take(part[1])
        h = np.ascontiguousarray(rows.weight * H.diagonal.T)
        q = h[:0] if H.coupling is None else np.ascontiguousarray(H.coupling.T)
        self.curvatures = self.penalty.l2, rows.weight * q if len(q) else h, q, h

    def run(self, start: Point, times: int, tol: float = 0.0) -> Swept:
        """Sweep up to ``times`` times, from the weights and the model's gradient in ``start``."""
        part, offset = self.part, self.offset
        g = start.gradient[part] + start.gradient[part[0], -1] * offset[self.j]
        w = start.theta[part]
        model = g, w.copy(), *self.curvatures
        aim = start.cost or 1.0, tol
        arguments = *self.penalty.for_one_weight, self.lines, model, w, aim, times
        work, arrived = call(sweep_columns, *arguments, seconds=2e-5 * min(times, 100) * len(w))
        step = np.zeros_like(start.theta)
        step[part] = w - model[1]
        step[:, -1] += (step[:, self.columns] * offset).sum(axis=1)
        return Swept(step, work, arrived)
