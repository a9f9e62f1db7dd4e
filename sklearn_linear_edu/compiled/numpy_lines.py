"""NumPy's forms of some functions in ``lines.py``. In a kernel, those take their place."""

from typing import Any

import numpy as np
from scipy.linalg import blas, lapack, qr_delete

from .._typing import Array


def _line(X: Any, n: int) -> tuple[Any, Array]:
    if isinstance(X, np.ndarray):
        return slice(X.shape[1]), X[n].astype(np.float64)
    stored = slice(X[2][n], X[2][n + 1])
    return X[1][stored], X[0][stored]


def length(X: Any, n: int) -> int:
    return len(_line(X, n)[1])


def dot(X: Any, n: int, W: Array, k: int) -> float:
    j, x = _line(X, n)
    return float(x @ W[k, j])


def dot_product(X: Any, n: int, W: Array, k: int, V: Array) -> float:
    j, x = _line(X, n)
    return float(x @ (W[k, j] * V[0, j]))


def dot_squares(X: Any, n: int, W: Array, k: int) -> float:
    j, x = _line(X, n)
    return float(x**2 @ W[k, j])


def add(X: Any, n: int, factor: float, W: Array, k: int) -> None:
    j, x = _line(X, n)
    W[k, j] += factor * x


def add_to(total: Array, factor: float, v: Array) -> None:
    total += factor * v


def inner(a: Array, b: Array) -> float:
    return float(a @ b)


def multiply(a: Array, b: Array, out: Array) -> None:
    np.multiply(a, b, out)


def times_matrix(v: Array, G: Array, out: Array) -> None:
    """out = v G, for a square G. Both v and out hold their rows end to end."""
    np.matmul(v.reshape(-1, len(G)), G, out=out.reshape(-1, len(G)))


def add_product(X: Any, n: int, factor: float, W: Array, k: int, V: Array, i: int) -> None:
    j, x = _line(X, n)
    V[i, j] += factor * x * W[k, j]


def submatrix(A: Array, indices: Array, out: Array) -> None:
    A.take(indices, axis=0).take(indices, axis=1, out=out, mode="clip")


def factorize(H: Array, R: Array) -> bool:
    """Fill the upper triangle of R so that R'R = H. False if H is not positive definite."""
    R[:], failed = lapack.dpotrf(H.T)
    return not failed


def solve_transposed(R: Array, k: int, b: Array) -> None:
    """b[:k] = R[:k, :k]'^-1 b[:k], for an upper triangular R."""
    if k:
        b[:k] = blas.dtrsv(R[:k, :k].T, b[:k], lower=1)


def solve_upper(R: Array, k: int, b: Array) -> None:
    b[:k] = blas.dtrsv(R[:k, :k].T, b[:k], lower=1, trans=1)


def delete_column(R: Array, k: int, gone: int) -> None:
    """Make R[:k - 1, :k - 1] the triangular factor of R[:k, :k] without one column."""
    if gone < k - 1:
        R[:k, : k - 1] = qr_delete(
            np.eye(k), np.triu(R[:k, :k]), gone, which="col", check_finite=False
        )[1]
