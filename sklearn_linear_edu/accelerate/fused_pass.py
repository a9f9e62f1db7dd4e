"""The scores and the gradient in one reading of a large dense X. It waits on memory, so that is
twice as fast as two."""

import numpy as np

from .._typing import Array
from ..compiled.numpy_lines import fetch_row
from ..compiled.policy import CannotCompile, call_compiled
from ..compiled.threads import over_rows
from ..losses import Loss
from ..matrices.dense import LARGE, Dense
from ..matrices.design import Design
from ..matrices.matrix import read_only
from ..matrices.rows import Rows
from ..objective.cost import LossAt
from ..objective.gradient import mean_loss


def fused_pass(loss: Loss, theta: Array, rows: Rows) -> LossAt | None:
    """None unless there is one output, X is in row order, and a kernel pays."""
    A = rows.X
    if not (len(theta) == 1 and isinstance(A, Design) and isinstance(A.X, Dense)):
        return None
    if not (
        A.X.readable and A.X.array.flags.c_contiguous and A.X.compiles(("fused", type(loss)), LARGE)
    ):
        return None
    X, y, s = read_only(A.X.array), read_only(rows.y.ravel()), read_only(rows.weight)
    shift = np.zeros(X.shape[1]) if A.X.shift is None else A.X.shift
    w, z = np.append(*A.unfold(theta)), np.empty(len(X))

    def part(r: slice) -> Array:
        g = call_compiled(scores_and_gradient, loss, X[r], shift, y[r], s[r], w, z[r])
        return np.append(g, mean_loss(loss, z[r, None], y[r, None], s[r]))

    try:
        sums = np.sum(over_rows(part, len(X), X.size), axis=0)
    except CannotCompile:
        return None
    return LossAt(float(sums[-1]), A.fold(sums[None, :-2], sums[-2:-1]), z[:, None])


def scores_and_gradient(
    loss: Loss, X: Array, shift: Array, y: Array, weight: Array, w: Array, z: Array
) -> Array:
    """Fill z = A w, and return A' (weight * loss'(z, y)), for A = [X - shift, 1]."""
    N, D = X.shape
    g = np.zeros(D + 1)
    ahead = max(1, 512 // D)
    for n in range(N):
        fetch_row(X, min(n + ahead, N - 1))
        score = w[D]
        for j in range(D):
            score += (X[n, j] - shift[j]) * w[j]
        z[n] = score if weight[n] > 0 else 0.0
        r = weight[n] * loss.derivative(z[n], y[n])
        for j in range(D):
            g[j] += r * (X[n, j] - shift[j])
        g[D] += r
    return g
