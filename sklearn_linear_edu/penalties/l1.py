"""The L1 penalty."""

from typing import Any

import numpy as np

from .._typing import Array
from .base import Penalty


class L1(Penalty):
    """penalty = |w|, the lasso's. Its corner at 0 sets weights to exactly zero.

    Examples
    --------
    >>> L1().prox(np.array([-3.0, 0.5, 2.0]), 1.0)
    array([-2.,  0.,  1.])
    """

    def value(self, w: Array) -> Array:
        return np.abs(w)

    def prox(self, w: Array, step: Any) -> Array:
        # The soft threshold, sign(w) max(|w| - step, 0): move towards 0 by step, and stop there.
        return w - np.minimum(np.maximum(w, -step), step)

    piecewise_linear = True
