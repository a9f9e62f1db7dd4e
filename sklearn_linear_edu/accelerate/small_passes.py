"""The passes of ``small_newton.py`` over the data: each in NumPy, and as the kernel does it.

NumPy's forms take the rows, and their copy in float32. The kernel's take the transposes of A and y
with the weights, and work on a few hundred rows at a time, which stay in the processor's cache.
"""

from typing import Any, NamedTuple

import numpy as np

from .._typing import Array
from ..compiled.numpy_lines import add_to, inner
from ..compiled.policy import in_kernels
from ..losses.derived import SPARE
from ..objective.cost import loss_and_gradient
from ..objective.hessian import loss_hessian
from .row_terms import PIECE, copy

#: The columns of a piece's copy are padded to a multiple of this.
TILE = 4


class Work(NamedTuple):
    #: What a ``loss_pass`` leaves for the Hessian: the scores, or in a kernel the curvatures.
    per_row: Array
    #: A piece's scores and slopes, two copies of its columns in float32, and H's blocks.
    pieces: Array
    copies: Array
    blocks: Array
    coupled: bool

    @classmethod
    def of(cls, N: int, K: int, P: int, coupled: bool) -> "Work":
        width = -(-P // TILE) * TILE
        pieces, copies = (
            np.empty((2, K + SPARE, PIECE)),
            np.zeros((2, width + 1, PIECE), np.float32),
        )
        return cls(np.empty((K, N)), pieces, copies, np.empty((K * K, width, width)), coupled)


def _loss_by_pieces(loss: Any, data: Any, work: Any, w: Array, g: Array) -> float:
    (A, Y, weight), Z, R, total = data, work.pieces[0], work.pieces[1], 0.0
    K, P = len(Y), len(A)
    g[:] = 0.0
    for start in range(0, len(weight), PIECE):
        stop = min(start + PIECE, len(weight))
        s = weight[start:stop]
        for k in range(K):
            z = Z[k, : stop - start]
            z[:] = 0.0
            for j in range(P):
                if w[k * P + j] != 0:
                    add_to(z, w[k * P + j], A[j, start:stop])
            for n in range(len(s)):  # so that no loss can overflow on a row of weight 0
                z[n] = z[n] if s[n] > 0 else 0.0
        total += loss.row_terms(Z, Y, s, start, R, work.per_row)
        for k in range(K):
            for j in range(P):
                g[k * P + j] += inner(A[j, start:stop], R[k])
    return total


@in_kernels(_loss_by_pieces)
def loss_pass(loss: Any, data: Any, work: Any, w: Array, g: Array) -> float:
    """The mean loss at the flat weights w. Its gradient goes into g."""
    rows, Z = data[0], work.per_row.T
    Z[:] = rows.scores(w.reshape(Z.shape[1], -1))
    value, gradient = loss_and_gradient(loss, rows, Z)
    g[:] = gradient.ravel()
    return value


def _hessian_by_pieces(loss: Any, data: Any, work: Any, H: Array) -> None:
    (A, Y, weight), (D, pieces, copies, sums, coupled) = data, work
    K, P, N = len(Y), len(A), len(weight)
    B, C, d = copies[0], copies[1], pieces[0, 0]
    sums[:], unit = 0.0, 1e-290  # float32 can hold the curvatures as shares of their mean
    for k in range(K):
        unit += inner(weight, D[k]) / N
    for start in range(0, N, PIECE):
        stop = min(start + PIECE, N)
        s = weight[start:stop]
        for j in range(P):
            copy(A[j, start:stop], B[j], len(s))
        for a in range(K):
            for b in range(0 if coupled else a, a + 1):
                own, other = D[a, start:stop], D[b, start:stop]
                for n in range(len(s)):
                    d[n] = s[n] / unit * own[n] * ((a == b) - other[n] if coupled else 1.0)
                _add_gram(B, C, d[: len(s)], sums[a * K + b])
    for a in range(K):
        for b in range(K):
            block = sums[max(a, b) * K + min(a, b)]
            for i in range(P):
                for j in range(P):
                    H[a * P + i, b * P + j] = block[max(i, j), min(i, j)] * unit


def _add_gram(B: Array, C: Array, d: Array, G: Array) -> None:
    """G += B diag(d) B', in the lower triangle. Eight sums at once share their readings.

    C is room to work: for a tile of B's lines times d, and then for d in float32.
    """
    count, zero = -(-len(d) // 32) * 32, np.float32(0)
    scale = C[TILE]
    for n in range(count):  # numbers too small for float32 would be very slow
        scale[n] = d[n] if n < len(d) and abs(d[n]) > 1e-20 else 0.0
    for i in range(0, len(G), TILE):
        for r in range(TILE):
            for n in range(count):
                C[r, n] = scale[n] * B[i + r, n]
        c0, c1, c2, c3 = C[0], C[1], C[2], C[3]
        for j in range(0, i + TILE, 2):
            u, v = B[j], B[j + 1]
            u0 = u1 = u2 = u3 = v0 = v1 = v2 = v3 = zero
            for n in range(count):
                u0, v0 = u0 + c0[n] * u[n], v0 + c0[n] * v[n]
                u1, v1 = u1 + c1[n] * u[n], v1 + c1[n] * v[n]
                u2, v2 = u2 + c2[n] * u[n], v2 + c2[n] * v[n]
                u3, v3 = u3 + c3[n] * u[n], v3 + c3[n] * v[n]
            for r, (with_u, with_v) in enumerate(((u0, v0), (u1, v1), (u2, v2), (u3, v3))):
                G[i + r, j] += with_u
                G[i + r, j + 1] += with_v


@in_kernels(_hessian_by_pieces)
def hessian_pass(loss: Any, data: Any, work: Any, H: Array) -> None:
    """The mean loss's Hessian where the latest ``loss_pass`` was, to the accuracy of float32."""
    rough, Z = data[1], work.per_row.T
    K = Z.shape[1]
    H[:] = loss_hessian(loss, np.arange(K), np.ones((K, len(H) // K), bool), rough, Z)
