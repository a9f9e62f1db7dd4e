"""A Hessian-vector product for several outputs, in a single pass over sparse rows."""

from typing import Any

import numpy as np

from .._typing import Array
from ..compiled.lines import entry, positions
from ..compiled.vectors import add_multiple


def sparse_product(design: Any, hessians: Any, V: Array, W: Array, out: Array, lanes: Any) -> None:
    """out = A' H A V + l2 V, for A = [(X - offset) * scale, 1]. Row n's H is diag(d) - d q'."""
    (X, offset, scale, l2), (d, q), D = design, hessians, len(design[1])
    u, b, total = 0, 1, 2  # rows of ``few``: a row's scores, the intercepts, and their gradient
    few = np.zeros((3, len(lanes)), V.dtype)
    # Find the W and b with A V = X W + b, so that X itself is never centred or scaled.
    if len(V) > D:
        add_multiple(few, b, 1.0, V, D, lanes)
    for j in range(D):
        for k in range(len(lanes)):
            W[j, k], out[j, k] = 0.0, 0.0
        add_multiple(W, j, scale[j], V, j, lanes)
        add_multiple(few, b, -offset[j], W, j, lanes)
    # For each row x, find its scores u, replace them by H u = d * (u - q'u), and add x u' to out.
    for n in range(len(d)):
        for k in range(len(lanes)):
            few[u, k] = few[b, k]
        for p in positions(X, n):
            j, x = entry(X, n, p)
            add_multiple(few, u, x, W, j, lanes)
        mixed = few.dtype.type(0)
        if len(q):
            for k in range(len(lanes)):
                mixed += q[n, k] * few[u, k]
        for k in range(len(lanes)):
            few[u, k] = d[n, k] * (few[u, k] - mixed)
        add_multiple(few, total, 1.0, few, u, lanes)
        for p in positions(X, n):
            j, x = entry(X, n, p)
            add_multiple(out, j, x, few, u, lanes)
    # Turn the product with X' into one with A', and add the L2 term.
    for j in range(D):
        add_multiple(out, j, -offset[j], few, total, lanes)
        for k in range(len(lanes)):
            out[j, k] *= few.dtype.type(scale[j])
        add_multiple(out, j, l2[j], V, j, lanes)
    for j in range(D, len(V)):
        for k in range(len(lanes)):
            out[j, k] = few[total, k] + l2[j] * V[j, k]
