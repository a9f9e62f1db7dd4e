"""The mean loss at some scores, with the rows' derivatives if they come at little extra cost."""

from typing import NamedTuple

import numpy as np

from .._typing import Array
from ..data.rows import Rows
from ..linalg.threads import in_threads
from ..losses import Loss
from ..losses.facts import RowHessians
from .gradient import loss_gradient, mean_loss, pieces
from .point import LossAt

#: The loss of one score takes about as long as reading this many entries of X.
ENTRIES_PER_SCORE = 32


class RowTerms(NamedTuple):
    value: float
    scores: Array
    #: The rows' derivatives and their Hessians, if they were computed with the value.
    slopes: Array | None = None
    curvatures: RowHessians | None = None

    @classmethod
    def of(cls, loss: Loss, rows: Rows, Z: Array) -> RowTerms:
        """Evaluate the loss at the scores Z, and its derivatives too if it has ``all_terms``."""
        if loss.all_terms is None:
            return cls(mean_loss(loss, Z, rows.y, rows.weight), Z)
        slopes, curvatures = np.empty_like(Z), np.empty_like(Z)

        def fill(part: slice) -> float:
            """Store the derivatives of these rows, and return their weighted loss."""
            value = 0.0
            for r in pieces(Z, part):
                losses, slopes[r], curvatures[r] = loss.all_terms(Z[r], rows.y[r])
                value += sum((rows.weight[r] @ losses).tolist())
            return value

        value = sum(in_threads(fill, len(Z), ENTRIES_PER_SCORE * Z.size))
        return cls(value, Z, slopes, loss.hessian_from(curvatures))

    def with_gradient(self, loss: Loss, rows: Rows) -> LossAt:
        """Return the loss with its gradient in the weights, reusing the slopes if we have them."""
        if self.slopes is None:
            return LossAt(self.value, loss_gradient(loss, rows, self.scores), self.scores)
        gradient = rows.X.transposed_times(rows.weight[:, None] * self.slopes)
        return LossAt(self.value, gradient, self.scores, None, self.curvatures, self.slopes)
