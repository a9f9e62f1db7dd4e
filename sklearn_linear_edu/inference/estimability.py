"""Tell which predictions the data determine when they do not determine all the weights.

With collinear columns and no penalty, the weights can move along a null direction v without
changing any score on the training rows. The score a'w of a new row a is still estimable if a'v = 0
for every such v, which holds whenever the row obeys the same linear relations as the training rows.
For example, B-splines sum to 1 on every row, and so do the indicators of a category's levels.
"""

from dataclasses import dataclass

import numpy as np

from .._typing import Array
from .covariance import Block, constant_directions, to_weights, undetermined
from .fit import Fit
from .units import listed


@dataclass(frozen=True)
class NullSpace:
    """The directions along which neither the data nor a prior determine the weights."""

    #: One direction a row, in the estimator's units.
    directions: Array
    #: The same with no cancellation between their parts, to measure rounding errors against.
    magnitudes: Array
    #: The relative error in the directions.
    tolerance: float
    #: For each reported term, whether some direction changes it, and the names of those terms.
    terms: Array
    names: list[str]

    @classmethod
    def of(cls, fit: Fit, blocks: list[Block]) -> NullSpace | None:
        """The null space of the fit, or None if all its weights are determined."""
        unpenalised = fit.problem.J.penalty.unpenalized
        terms = np.any([undetermined(fit, block, unpenalised) for block in blocks], axis=0)
        if not terms.any():
            return None
        parts = [constant_directions(fit, unpenalised), *(block.flat for block in blocks)]
        flat = np.concatenate([part.reshape(-1, len(unpenalised)) for part in parts])
        return cls(
            directions=to_weights(fit, flat),
            magnitudes=to_weights(fit, np.abs(flat), absolute=True),
            tolerance=max(block.tolerance for block in blocks),
            terms=terms,
            names=np.array(fit.units.names)[terms].tolist(),
        )

    def check_estimable(self, A: Array, first_row: int, eps: float) -> None:
        """Refuse rows of the design whose score is undetermined. ``eps`` is their precision."""
        change = np.linalg.norm(A @ self.directions.T, axis=1)
        size = np.linalg.norm(np.abs(A) @ self.magnitudes.T, axis=1)
        if (refused := change > max(self.tolerance, 4 * eps) * size).any():
            raise ValueError(
                f"The prediction for row {first_row + refused.argmax()} of X (counting from 0) is "
                f"not estimable. The terms {listed(self.names)} are collinear or constant in the "
                "training data, and this row breaks that pattern, as a category that was never "
                "seen does. The data therefore say nothing about its prediction. Leave the row "
                "out, or fit with an L2 penalty, whose prior determines every weight."
            )
