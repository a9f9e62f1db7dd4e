"""Compute the loss and its first two derivatives in one compiled loop over the rows.

NumPy would make a temporary array for each step of the formulas, which one loop avoids.
"""

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from .._typing import Array
from ..compiled.policy import CannotCompile, call_compiled, worth_compiling
from ..data.matrix import for_kernel
from ..data.rows import Rows
from ..kernels.row_terms import all_terms
from ..losses import Loss
from .gradient import loss_gradient, mean_loss
from .point import LossAt


class RowTerms(NamedTuple):
    """The mean loss at some scores, with its derivatives if the compiled loop computed them."""

    value: float
    scores: Array
    slopes: Any = None
    curvatures: Any = None

    @classmethod
    def of(cls, loss: Loss, rows: Rows, Z: Array) -> "RowTerms":
        """Evaluate the loss at the scores Z, by the compiled loop if that is faster."""
        seconds = 2e-5 + 3e-8 * Z.size
        if worth_compiling((all_terms, type(loss)), seconds, foreseen=10 * seconds):
            given = for_kernel(Z.T, rows.y.T, rows.weight)
            R, D = np.empty(Z.shape[::-1]), np.empty(Z.shape[::-1])
            with suppress(CannotCompile):
                value = call_compiled(all_terms, loss, *given, R, D)
                return cls(value, Z, R.T, loss.hessian_from(D.T))
        return cls(mean_loss(loss, Z, rows.y, rows.weight), Z)

    def with_gradient(self, loss: Loss, rows: Rows) -> LossAt:
        """Return the loss with its gradient in the weights, reusing the slopes if we have them."""
        if self.slopes is None:
            return LossAt(self.value, loss_gradient(loss, rows, self.scores), self.scores)
        gradient = rows.X.transposed_times(self.slopes)
        return LossAt(self.value, gradient, self.scores, curvatures=self.curvatures)
