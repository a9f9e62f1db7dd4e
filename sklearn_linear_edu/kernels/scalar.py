"""The loss derivatives and the soft threshold, for one row or one weight at a time."""

import math

import numpy as np

from .._typing import Array
from .jit import inlined

SQUARED, LOGISTIC, SOFTMAX = range(3)
LOSSES = {"squared": SQUARED, "logistic": LOGISTIC, "softmax": SOFTMAX}


@inlined
def to_derivative(loss: int, z: Array, y: Array, n: int) -> None:
    """Replace the scores z of row n by d loss / dz = p - y."""
    if loss == SOFTMAX:
        top, total = -math.inf, 0.0
        for k in range(len(z)):
            top = max(top, z[k])
        for k in range(len(z)):
            z[k] = math.exp(z[k] - top)
            total += z[k]
        share = 1 / total
        for k in range(len(z)):
            z[k] = z[k] * share - y[n, k]
    else:
        for k in range(len(z)):
            p = 1 / (1 + np.exp(-z[k])) if loss == LOGISTIC else z[k]
            z[k] = p - y[n, k]


@inlined
def shrink(w: float, threshold: float, positive: bool) -> float:
    """Move w towards 0 by ``threshold``, and keep it at 0 or more if ``positive``."""
    return 0.0 if positive and w < 0 else w - min(max(w, -threshold), threshold)
