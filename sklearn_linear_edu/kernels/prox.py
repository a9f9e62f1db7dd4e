"""The proximal step of a single weight."""

from typing import Any


def prox_one(penalty: Any, terms: Any, j: int, w: Any, step: float) -> Any:
    """``Regularizer.prox`` for the weight of column j, in a loop that may be compiled."""
    strength, unit, positive = terms[0][j], terms[1][j], terms[2][j]
    if strength > 0:
        # The penalty applies to the weight in the user's units, which is unit * w.
        w = penalty.prox(unit * w, step * strength * unit**2) / unit
    return 0.0 if positive and w < 0 else w
