"""Read one "line", a row or a column, so that one kernel serves dense and sparse matrices.

``X`` is a C-ordered array, or a compressed matrix as ``(data, indices, indptr)``. Each function
below is resolved when a kernel is compiled, so the choice costs nothing at run time.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload

from .._typing import Array
from .adoption import INLINE, inlined


def by_storage(dense: Callable[..., Any], sparse: Callable[..., Any]) -> Callable[..., Any]:
    """A function of ``(X, n, p)`` that kernels can call on either storage."""

    def choose(X, n, p):  # type: ignore[no-untyped-def]  # Numba compares the signatures
        return dense if isinstance(X, types.Array) else sparse

    def either(X: Any, n: int, p: int) -> Any:
        """Only kernels call this."""

    overload(either, jit_options=INLINE)(choose)
    return either


@intrinsic
def _prefetch(context: Any, array: Any, position: Any) -> Any:
    """Ask the processor to start loading ``array.flat[position]``."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, args[0]).data
        address = builder.bitcast(builder.gep(data, [args[1]]), cgutils.voidptr_t)
        int32 = cgutils.int32_t
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, int32, int32, int32])
        call = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(call, [address, int32(0), int32(2), int32(1)])  # read, to L2, data

    return types.void(array, position), emit


prefetch: Any = _prefetch

# Positions are unsigned, which spares the test for a negative index.
_extent = by_storage(
    lambda X, n, p: (np.uint64(0), np.uint64(X.shape[1])),
    lambda X, n, p: (np.uint64(X[2][n]), np.uint64(X[2][n + 1])),
)
#: The index and the value at position p of line n.
entry = by_storage(lambda X, n, p: (p, X[n, p]), lambda X, n, p: (np.uint64(X[1][p]), X[0][p]))
_fetch_entry = by_storage(
    lambda X, n, p: prefetch(X, n * X.shape[1] + np.int64(p)),
    lambda X, n, p: (prefetch(X[0], p), prefetch(X[1], p))[0],
)
_fetch_extent = by_storage(lambda X, n, p: None, lambda X, n, p: prefetch(X[2], n))


def _plus(X, total, term):  # type: ignore[no-untyped-def]
    """A sum over a sparse line keeps its order. Vectorised, it would gather: half the speed."""


overload(_plus, jit_options=INLINE)(
    lambda X, total, term: (
        (lambda X, total, term: total + term) if isinstance(X, types.Array) else None
    )
)
overload(_plus, jit_options={**INLINE, "fastmath": False})(
    lambda X, total, term: (
        None if isinstance(X, types.Array) else (lambda X, total, term: total + term)
    )
)


@inlined
def positions(X: Any, n: int) -> range:
    """The positions that line n stores."""
    start, stop = _extent(X, n, 0)
    return range(start, stop)


@inlined
def dot(X: Any, n: int, W: Array, k: int) -> float:
    """X[n] @ W[k]"""
    total = 0.0
    for p in positions(X, n):
        j, x = entry(X, n, p)
        total = _plus(X, total, x * W[k, j])
    return total


@inlined
def add(X: Any, n: int, factor: float, W: Array, k: int) -> None:
    """W[k] += factor * X[n]"""
    for p in positions(X, n):
        j, x = entry(X, n, p)
        W[k, j] += factor * x


@inlined
def add_to(total: Array, factor: float, v: Array) -> None:
    for j in range(len(v)):
        total[j] += factor * v[j]


@inlined
def inner(a: Array, b: Array) -> float:
    total = 0.0
    for j in range(len(a)):
        total += a[j] * b[j]
    return total


@inlined
def multiply(a: Array, b: Array, out: Array) -> None:
    for j in range(len(a)):
        out[j] = a[j] * b[j]


@inlined
def times_matrix(v: Array, G: Array, out: Array) -> None:
    N = len(G)
    out[:] = 0.0
    for i in range(0, N - 3, 4):  # four rows of G at once share each reading of ``out``
        a, b, c, d = G[i], G[i + 1], G[i + 2], G[i + 3]
        for start in range(0, len(v), N):
            line, a0, b0, c0, d0 = (
                out[start:],
                v[start + i],
                v[start + i + 1],
                v[start + i + 2],
                v[start + i + 3],
            )
            for j in range(N):
                line[j] += a0 * a[j] + b0 * b[j] + c0 * c[j] + d0 * d[j]
    for i in range(N - N % 4, N):
        for start in range(0, len(v), N):
            add_to(out[start:], v[start + i], G[i])


@inlined
def submatrix(A: Array, indices: Array, out: Array) -> None:
    for i in range(len(indices)):
        for j in range(len(indices)):
            out[i, j] = A[np.uint64(indices[i]), np.uint64(indices[j])]


@inlined
def look_ahead(X: Any, y: Array, weight: Array, order: Array, i: int) -> None:
    """Start loading the rows that follow ``order[i]``: shuffled rows otherwise wait on memory."""
    if i + 16 < len(order):
        _fetch_extent(X, order[i + 16], 0)
        n = order[i + 8]
        start, stop = _extent(X, n, 0)
        for p in range(start, min(stop, start + np.uint64(128)), np.uint64(8)):
            _fetch_entry(X, n, p)
        _fetch_entry(X, n, max(stop, np.uint64(1)) - np.uint64(1))
        prefetch(y, n * y.shape[1])
        prefetch(weight, n)


@inlined
def length(X: Any, n: int) -> int:
    return len(positions(X, n))


@inlined
def dot_product(X: Any, n: int, W: Array, k: int, V: Array) -> float:
    """X[n] @ (W[k] * V[0])"""
    total = 0.0
    for p in positions(X, n):
        j, x = entry(X, n, p)
        total = _plus(X, total, x * W[k, j] * V[0, j])
    return total


@inlined
def dot_squares(X: Any, n: int, W: Array, k: int) -> float:
    """X[n]^2 @ W[k]"""
    total = 0.0
    for p in positions(X, n):
        j, x = entry(X, n, p)
        total = _plus(X, total, W[k, j] * x * x)
    return total


@inlined
def add_product(X: Any, n: int, factor: float, W: Array, k: int, V: Array, i: int) -> None:
    """V[i] += factor * X[n] * W[k]"""
    for p in positions(X, n):
        j, x = entry(X, n, p)
        V[i, j] += factor * x * W[k, j]


def is_dense(X: Any) -> bool:
    return isinstance(X, np.ndarray)


@overload(is_dense, jit_options=INLINE)
def _is_dense(X):  # type: ignore[no-untyped-def]
    return (lambda X: True) if isinstance(X, types.Array) else (lambda X: False)


@inlined
def factorize(H: Array, R: Array) -> bool:
    n = len(H)
    for i in range(n):
        row = R[i, i:]
        for j in range(len(row)):
            row[j] = H[i, i + j]
        for k in range(0, i - 3, 4):  # four earlier rows at once share each reading of this one
            a, b, c, d = R[k, i:], R[k + 1, i:], R[k + 2, i:], R[k + 3, i:]
            a0, b0, c0, d0 = a[0], b[0], c[0], d[0]
            for j in range(len(row)):
                row[j] -= a0 * a[j] + b0 * b[j] + c0 * c[j] + d0 * d[j]
        for k in range(i - i % 4, i):
            add_to(row, -R[k, i], R[k, i:])
        if not 0 < row[0] < np.inf:
            return False
        root = np.sqrt(row[0])
        for j in range(len(row)):
            row[j] /= root
    return True


@inlined
def solve_transposed(R: Array, k: int, b: Array) -> None:
    for i in range(k):
        b[i] /= R[i, i]
        add_to(b[i + 1 : k], -b[i], R[i, i + 1 : k])


@inlined
def solve_upper(R: Array, k: int, b: Array) -> None:
    for i in range(k - 1, -1, -1):
        left = b[i]
        for j in range(np.uint64(i + 1), np.uint64(k)):
            left -= R[i, j] * b[j]
        b[i] = left / R[i, i]


@inlined
def delete_column(R: Array, k: int, gone: int) -> None:
    one, end = np.uint64(1), np.uint64(k - 1)
    for i in range(k):
        row = R[i]
        for j in range(np.uint64(max(gone, i - 1)), end):
            row[j] = row[j + one]
    for i in range(gone, k - 1):  # Givens rotations clear what is now below the diagonal
        upper, lower = R[i], R[i + 1]
        size = np.sqrt(upper[i] ** 2 + lower[i] ** 2)
        c, s = upper[i] / size, lower[i] / size
        for j in range(np.uint64(i), end):
            upper[j], lower[j] = c * upper[j] + s * lower[j], c * lower[j] - s * upper[j]
