"""The loss, its slopes and its curvatures in one loop over the scores, with no arrays between."""

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from .._typing import Array
from ..compiled.policy import CannotCompile, call_compiled, pays
from ..losses import Loss
from ..losses.derived import SPARE
from ..matrices.matrix import for_kernel
from ..matrices.rows import Rows
from ..objective.cost import LossAt
from ..objective.gradient import loss_gradient, mean_loss

#: The rows that a kernel takes at a time, which stay in the processor's cache.
PIECE = 480


class RowTerms(NamedTuple):
    """The mean loss at some scores, and what a kernel has found on the way."""

    value: float
    scores: Array
    slopes: Any = None
    curvatures: Any = None

    @classmethod
    def of(cls, loss: Loss, rows: Rows, Z: Array) -> "RowTerms":
        saved = 2e-5 + 3e-8 * Z.size
        if pays((_all_terms, type(loss)), saved, foreseen=10 * saved):
            given = for_kernel(Z.T, rows.y.T, rows.weight)
            R, D = np.empty(Z.shape[::-1]), np.empty(Z.shape[::-1])
            with suppress(CannotCompile):
                value = call_compiled(_all_terms, loss, *given, R, D)
                return cls(value, Z, R.T, loss.hessian_from(D.T))
        return cls(mean_loss(loss, Z, rows.y, rows.weight), Z)

    def completed(self, loss: Loss, rows: Rows) -> "RowTerms":
        if self.slopes is not None:
            return self
        slopes = rows.weight[:, None] * loss.derivative(self.scores, rows.y)
        return RowTerms(self.value, self.scores, slopes, loss.hessian(self.scores, rows.y))

    def with_gradient(self, loss: Loss, rows: Rows) -> LossAt:
        if self.slopes is None:
            return LossAt(self.value, loss_gradient(loss, rows, self.scores), self.scores)
        gradient = rows.X.transposed_times(self.slopes)
        return LossAt(self.value, gradient, self.scores, curvatures=self.curvatures)


def _all_terms(loss: Any, Z: Array, Y: Array, weight: Array, R: Array, D: Array) -> float:
    z, r, total = np.empty((len(Z), PIECE)), np.empty((len(Z) + SPARE, PIECE)), 0.0
    for start in range(0, len(weight), PIECE):
        stop = start + PIECE
        for k in range(len(Z)):
            copy(Z[k, start:stop], z[k], len(weight[start:stop]))
        total += loss.row_terms(z, Y, weight[start:stop], start, r, D)
        for k in range(len(Z)):
            copy(r[k], R[k, start:stop], len(weight[start:stop]))
    return total


def copy(a: Array, out: Array, count: int) -> None:
    for n in range(count):
        out[n] = a[n]
