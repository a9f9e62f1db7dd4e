"""Solve H x = g for a Hessian that may be ill-conditioned or singular."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import blas, lapack, svd

from .._lazy import cached_property
from .._typing import Array
from ..compiled.numpy_lines import submatrix
from ..compiled.policy import call
from ..compiled.threads import one_thread

EPS = float(np.finfo(np.float64).eps)
#: For a vector v, v'H v and H v, found without forming H.
Along = Callable[[Array], tuple[float, Array]]
#: The order from which an SVD costs more than looking for dependent columns.
PIVOTED = 6
#: With a unit diagonal, H is well conditioned if its least eigenvalue is above the first of these,
#: and ill conditioned below the second.
WELL, ILL = 1e-4, 1e-10


def triangular_root(blocks: Iterable[Array], n_columns: int) -> Array:
    """A triangular R with R'R = B'B, where B is the blocks stacked: QR, one block at a time."""
    R: Any = np.empty((0, n_columns))
    for block in blocks:
        if (B := np.hstack([R.T, block.T]).T).size:
            with one_thread() if B.size > 2000 and n_columns <= 1500 else nullcontext():
                # LAPACK's recursive QR is faster on a tall block than its usual one.
                R = np.triu(lapack.dgeqrt(min(16, *B.shape), B, overwrite_a=True)[0][:n_columns])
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


def threads_for(size: int) -> AbstractContextManager[None]:
    """For LAPACK on a matrix of this order. It keeps small ones to one thread by itself."""
    return one_thread() if 100 <= size <= 1500 else nullcontext()


def cholesky(H: Array) -> Array | None:
    """The lower triangular L with L L' = H, or None if H is not positive definite."""
    with threads_for(len(H)):
        upper, failed = lapack.dpotrf(H.T)
    return None if failed else upper.T


def cholesky_solve(L: Array, g: Array) -> Array:
    """(L L')^-1 g, for a vector or for each row of a matrix."""
    if g.ndim == 1:
        return blas.dtrsv(L.T, blas.dtrsv(L.T, g, trans=1))
    if len(g) == 1:
        return cholesky_solve(L, g[0])[None]
    if len(g) > max(len(L) / 2, 50):  # products are then several times faster than substitution
        inverse = triangular_inverse(L)
        return g @ inverse.T @ inverse
    with one_thread() if len(L) <= 1500 and g.size >= 1000 else nullcontext():
        return lapack.dpotrs(L.T, g.T)[0].T


def triangular_solve(L: Array, B: Array) -> Array:
    """L^-1 B. LAPACK would wake its threads for the smallest such system."""
    with one_thread() if len(L) <= 1500 and B.shape[1] > 1 else nullcontext():
        return lapack.dtrtrs(L.T, B, trans=1)[0]


def triangular_inverse(L: Array) -> Array:
    with threads_for(len(L)):
        return lapack.dtrtri(L.T)[0].T


def least_eigenvalue(lower: Array) -> float:
    """An estimate of that of L L'."""
    return lapack.dpocon(lower.T, 1.0)[0]


def right_svd(B: Array, quick: bool = True) -> tuple[Array, Array]:
    """The singular values of B, and its right singular vectors as rows.

    Divide and conquer is ``quick``, but fails on a few matrices. The QR iteration is sure.
    """
    if not B.size:
        return np.empty(0), B[:0]
    if quick:
        with suppress(np.linalg.LinAlgError):
            return svd(B, full_matrices=False)[1:]
    return svd(B, full_matrices=False, lapack_driver="gesvd")[1:]


class Dependence(NamedTuple):
    """The ``basic`` columns are well conditioned, and give the ``rest`` exactly, as one-hot do."""

    basic: Array
    rest: Array
    #: The factor for the basic columns, and its least eigenvalue.
    lower: Array
    weakest: float
    #: For each of the rest, the weights on all columns that predict nothing.
    null: Array


def dependence(H: Array, along: Along, noise: float) -> Dependence | None:
    """For an H of unit diagonal, by pivoted Cholesky. None if some column is only nearly dependent.

    H cannot tell which it is, so an uneven mixture of the null vectors is tried on the data.
    """
    with threads_for(len(H)):
        upper, order, rank, _ = lapack.dpstrf(H.T, tol=1e-9)
    basic, rest, lower = order[:rank] - 1, order[rank:] - 1, np.triu(upper[:rank, :rank]).T.copy()
    if not (rank and len(rest) and (weakest := least_eigenvalue(lower)) > 1e-7):
        return None
    null = np.zeros((len(rest), len(H)))
    null[np.arange(len(rest)), rest], null[:, basic] = (
        1.0,
        -cholesky_solve(lower, H[rest][:, basic]),
    )
    curvature, product = along((1 + np.sin(np.arange(1, len(rest) + 1)) / 2) @ null)
    # Part of that is only the error in the null vectors, which the basic columns can explain.
    left = curvature - product[basic] @ cholesky_solve(lower, product[basic])
    exact = left <= (null**2).sum() * (noise + 8 * EPS * len(H) ** 0.5) ** 2
    return Dependence(basic, rest, lower, weakest, null) if exact else None


def _root_of(H: Array) -> Array:
    values, vectors = np.linalg.eigh(H)
    return np.sqrt(np.maximum(values, 0))[:, None] * vectors.T


class Factor:
    """H, factored after scaling its diagonal to 1, so that units do not decide the rank.

    Cholesky serves a well-conditioned H, and one whose weak directions ``along`` shows to be null.
    Otherwise H = B'B has lost the small singular values of B to rounding, and they are taken from
    ``root()``, which returns B or its triangular factor. A direction counts as null if it is no
    stronger than the ``noise`` of its columns. With no ``root``, H is damped a little instead:
    quick, and good enough for a trial step.
    """

    dependence: Dependence | None = None

    def __init__(
        self,
        H: Array,
        root: Callable[[], Array] | None,
        noise: Array,
        equilibrate: bool = True,
        along: Along | None = None,
    ) -> None:
        diagonal = H.diagonal() if equilibrate else np.full(len(H), H.diagonal().max())
        self.scale = scale = np.where(diagonal > 1e-290, diagonal, 1.0) ** -0.5
        scaled = H * scale
        scaled *= scale[:, None]
        if root is None:
            scaled.flat[:: len(H) + 1] += 1e-11
        self.lower = cholesky(scaled)
        if self.lower is not None:
            self.weakest = least_eigenvalue(self.lower) if root else 1e-11
            if root is None or self.weakest > max(1e-10, 100 * noise.max() ** 2):
                return
        self.lower, self._noise = None, noise
        self._root = (lambda: root() * scale) if root else partial(_root_of, scaled)
        if along and len(H) >= PIVOTED:

            def scaled_along(v: Array) -> tuple[float, Array]:
                curvature, product = along(v * scale)
                return curvature, product * scale

            self.dependence = dependence(scaled, scaled_along, float(np.median(noise)))
        #: About the least eigenvalue that counts.
        self.weakest = (
            self.dependence.weakest if self.dependence else self.sigma.min(initial=1.0) ** 2
        )

    @property
    def n_solves(self) -> int:
        """How often to solve. Each later solve removes rounding errors, which grow as H weakens."""
        return 1 if self.weakest > WELL else 2 if self.weakest > ILL else 5

    @cached_property
    def _svd(self) -> tuple[Array, Array]:
        size = len(self.scale)
        with threads_for(size):
            sigma, Vt = right_svd(self._root(), quick=size >= 300)
        kept = sigma > np.linalg.norm(Vt * (self._noise + 8 * EPS * np.sqrt(size)), axis=1)
        return sigma[kept], Vt[kept]

    @property
    def sigma(self) -> Array:
        """The singular values that count, where there is no ``lower``."""
        return self._svd[0]

    @property
    def basis(self) -> Array:
        """Their directions, as orthonormal rows."""
        return self._svd[1]

    @property
    def null_basis(self) -> Array:
        """The directions that do not count, as orthonormal rows."""
        return np.linalg.qr(self.basis.T, mode="complete")[0].T[len(self.basis) :]

    @property
    def singular(self) -> bool:
        return self.lower is None and (bool(self.dependence) or len(self.sigma) < len(self.scale))

    @property
    def dependent(self) -> Array:
        """A mask of the columns that take part in some null direction."""
        if not self.singular:
            return np.zeros(len(self.scale), bool)
        if self.dependence:
            return np.abs(self.dependence.null).max(axis=0) > 1e-7
        return (self.basis**2).sum(axis=0) < 1 - 1e-14

    @cached_property
    def _flat(self) -> Array:
        assert self.dependence is not None
        with threads_for(len(self.scale)):
            return np.linalg.qr(self.dependence.null.T)[0]

    def _flat_part(self, g: Array) -> Array:
        return (
            g @ self._flat @ self._flat.T if self.dependence else g - g @ self.basis.T @ self.basis
        )

    def solve(self, g: Array, noise: float = 0.0) -> Array:
        """H^+ g, or that of each row. Components below ``noise`` are left out, not amplified."""
        g = self.scale * g
        if self.lower is not None:
            return self.scale * cholesky_solve(self.lower, g)
        if known := self.dependence:
            x, g = np.zeros_like(g), g - self._flat_part(g)
            x[..., known.basic] = cholesky_solve(known.lower, g[..., known.basic])
            return self.scale * (x - self._flat_part(x))
        along = g @ self.basis.T
        along[(np.abs(along) < noise) & (self.sigma < 1e-5)] = 0.0
        return self.scale * (along / self.sigma**2 @ self.basis)

    def unsolved(self, g: Array) -> Array:
        """g - H H^+ g: the part of g along which H has no curvature."""
        if not self.singular:
            return np.zeros_like(g)
        left = self._flat_part(scaled := self.scale * g)
        return left / self.scale * (np.abs(left).max() > 1e-9 * np.abs(scaled).max())
