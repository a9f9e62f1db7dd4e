"""The loop of ``objective/row_terms.py``."""

from typing import Any

import numpy as np

from .._typing import Array

#: The rows that a kernel takes at a time, which stay in the processor's cache.
PIECE = 480
#: The rows of scratch space that a loss's ``row_terms`` may use for its own sums.
SCRATCH_ROWS = 5


def all_terms(loss: Any, Z: Array, Y: Array, weight: Array, R: Array, D: Array) -> float:
    """Return the weighted loss, and fill R with weighted derivatives and D with curvatures.

    The scores Z and the targets Y are K x N. The data is processed ``PIECE`` rows at a time.
    """
    z, r, total = np.empty((len(Z), PIECE)), np.empty((len(Z) + SCRATCH_ROWS, PIECE)), 0.0
    for start in range(0, len(weight), PIECE):
        stop = start + PIECE
        for k in range(len(Z)):
            copy(Z[k, start:stop], z[k], len(weight[start:stop]))
        total += loss.row_terms(z, Y, weight[start:stop], start, r, D)
        for k in range(len(Z)):
            copy(r[k], R[k, start:stop], len(weight[start:stop]))
    return total


def copy(a: Array, out: Array, count: int) -> None:
    """Set out[:count] = a[:count]."""
    for n in range(count):
        out[n] = a[n]
