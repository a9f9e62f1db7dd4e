"""A Hessian-vector product for one output, in a single pass over sparse rows."""

from typing import Any

import numpy as np

from .._typing import Array
from ..compiled.numpy_lines import add, dot


def one_product(design: Any, h: Array, v: Array) -> Array:
    """A' diag(h) A v + l2 v, for A = [(X - offset) * scale, 1]."""
    (X, offset, scale, l2), D = design, len(design[1])
    W, out = np.empty((1, D)), np.zeros((1, len(v)))
    b = v[D] if len(v) > D else 0.0
    total = 0.0
    # Find the W and b with A v = X W' + b, so that X itself is never centred or scaled.
    for j in range(D):
        W[0, j] = v[j] * scale[j]
        b -= W[0, j] * offset[j]
    # With u = h * (A v), accumulate X'u in ``out`` and the sum of u in ``total``.
    for n in range(len(h)):
        u = h[n] * (dot(X, n, W, 0) + b)
        add(X, n, u, out, 0)
        total += u
    # A'u = [(X'u - total * offset) * scale, total]
    for j in range(D):
        out[0, j] = (out[0, j] - total * offset[j]) * scale[j] + l2[j] * v[j]
    for j in range(D, len(v)):
        out[0, j] = total + l2[j] * v[j]
    return out
