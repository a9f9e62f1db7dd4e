"""Solve H x = g for a Hessian that may be ill-conditioned or singular."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from scipy.linalg import blas, lapack, svd

from .._typing import Array
from ..compiled.numpy_lines import submatrix
from ..compiled.policy import call

EPS = float(np.finfo(np.float64).eps)


def triangular_root(blocks: Iterable[Array], n_columns: int) -> Array:
    """A triangular R with R'R = B'B, where B is the blocks stacked: QR, one block at a time."""
    R: Any = np.empty((0, n_columns))
    for block in blocks:
        R = np.linalg.qr(np.vstack([R, block]), mode="r")
    return R


def stack_roots(a: Array, b: Array) -> Array:
    return triangular_root([np.vstack([a, b])], a.shape[1])


def principal(H: Array, indices: Array) -> Array:
    """H[indices][:, indices]"""
    part = np.empty((len(indices), len(indices)))
    call(_fill, H, indices, part, seconds=6e-9 * part.size)
    return part


def _fill(H: Array, indices: Array, part: Array) -> None:
    submatrix(H, indices, part)


def cholesky(H: Array) -> Array | None:
    """The lower triangular L with L L' = H, or None if H is not positive definite."""
    if len(H) <= 64:  # a third of the overhead; on larger ones SciPy's threads would fight NumPy's
        upper, failed = lapack.dpotrf(H.T)
        return None if failed else upper.T
    try:
        return np.linalg.cholesky(H)
    except np.linalg.LinAlgError:
        return None


def cholesky_solve(L: Array, g: Array) -> Array:
    """(L L')^-1 g."""
    return blas.dtrsv(L.T, blas.dtrsv(L.T, g, trans=1))


def _is_accurate(lower: Array, noise: Array) -> bool:
    weakest = lapack.dpocon(lower.T, 1.0)[0]  # estimates the least eigenvalue
    return weakest > max(1e-10, 100 * noise.max() ** 2)


def _root_of(H: Array) -> Array:
    values, vectors = np.linalg.eigh(H)
    return np.sqrt(np.maximum(values, 0))[:, None] * vectors.T


class Factor:
    """H, factored after scaling its diagonal to 1, so that units do not decide the rank.

    Cholesky serves a well-conditioned H. Otherwise H = B'B has lost the small singular values
    of B to rounding, and they are taken from ``root()``, which returns B or its triangular
    factor. A direction counts as null if it is no stronger than the ``noise`` of its columns.
    With no ``root``, H is damped a little instead: quick, and good enough for a trial step.
    """

    def __init__(
        self, H: Array, root: Callable[[], Array] | None, noise: Array, equilibrate: bool = True
    ) -> None:
        diagonal = H.diagonal() if equilibrate else np.full(len(H), H.diagonal().max())
        self.scale = 1 / np.sqrt(np.where(diagonal > 1e-290, diagonal, 1.0))
        scaled = H * self.scale
        scaled *= self.scale[:, None]
        if root is None:
            scaled.flat[:: len(H) + 1] += 1e-11
        self.lower = cholesky(scaled)
        if self.lower is not None and (root is None or _is_accurate(self.lower, noise)):
            return
        self.lower = None
        B = root() * self.scale if root else _root_of(scaled)
        _, sigma, Vt = svd(
            B, full_matrices=False, lapack_driver="gesvd" if len(H) < 300 else "gesdd"
        )
        kept = sigma > np.linalg.norm(Vt * (noise + 8 * EPS * np.sqrt(len(H))), axis=1)
        #: The singular values that count, and an orthonormal basis of their directions.
        self.sigma, self.basis = sigma[kept], Vt[kept]

    @property
    def singular(self) -> bool:
        return self.lower is None and len(self.sigma) < len(self.scale)

    def solve(self, g: Array, noise: float = 0.0) -> Array:
        """H^+ g. Components of g below ``noise`` are left out, not amplified."""
        if self.lower is not None:
            return self.scale * cholesky_solve(self.lower, self.scale * g)
        along = self.basis @ (self.scale * g)
        along[(np.abs(along) < noise) & (self.sigma < 1e-5)] = 0.0
        return self.scale * (along / self.sigma**2 @ self.basis)

    def unsolved(self, g: Array) -> Array:
        """g - H H^+ g: the part of g along which H has no curvature."""
        if not self.singular:
            return np.zeros_like(g)
        scaled = self.scale * g
        left = scaled - (self.basis @ scaled) @ self.basis
        return left / self.scale * (np.abs(left).max() > 1e-9 * np.abs(scaled).max())
