"""The sweeps of ``optimizers/cd.py`` without the Hessian: they read the columns instead."""

from typing import Any, NamedTuple

import numpy as np

from ..._typing import Array
from ...compiled.policy import call
from ...kernels.column_sweeps import sweep_columns
from ...objective.cost import Objective
from ...objective.hessian import Part
from ...objective.point import Point

#: The most to spend on one model.
MOST_SWEEPS = 2000


class Swept(NamedTuple):
    step: Array
    #: In full sweeps.
    work: float
    arrived: bool


class ColumnSweeps:
    """Over some weights in their order, on the model that has J's curvature at a point."""

    def __init__(self, J: Objective, point: Point, part: Part, dtype: Any) -> None:
        rows, H, self.part = J.rows, J.row_hessians(point), part
        self.columns, self.j = np.unique(part[1], return_inverse=True)
        # Sparse columns stay uncentred. The intercept, the last column, makes up for it.
        lines, places, self.offset = rows.X.by_columns(self.columns, dtype)
        self.lines, self.penalty = (lines, places[self.j], part[0].copy()), J.penalty.take(part[1])
        h = np.ascontiguousarray(rows.weight * H.diagonal.T)
        q = h[:0] if H.coupling is None else np.ascontiguousarray(H.coupling.T)
        self.curvatures = self.penalty.l2, rows.weight * q if len(q) else h, q, h

    def run(self, start: Point, times: int, tol: float = 0.0) -> Swept:
        """Towards the minimum, from some weights and the model's slopes there."""
        part, offset = self.part, self.offset
        g, w = (
            start.gradient[part] + start.gradient[part[0], -1] * offset[self.j],
            start.theta[part],
        )
        model, aim = (g, w.copy(), *self.curvatures), (start.cost or 1.0, tol)
        arguments = *self.penalty.for_one_weight, self.lines, model, w, aim, times
        work, arrived = call(sweep_columns, *arguments, seconds=2e-5 * min(times, 100) * len(w))
        step = np.zeros_like(start.theta)
        step[part] = w - model[1]
        step[:, -1] += (step[:, self.columns] * offset).sum(axis=1)
        return Swept(step, work, arrived)
