"""Solve H x = g for a Hessian that may be ill-conditioned or singular."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import blas, eigh, lapack

from .._typing import Array
from .sums import error_multiples, unmixed
from .svd import right_svd_of_root
from .threads import one_thread

EPS = float(np.finfo(np.float64).eps)
#: A function that returns v'H v and H v for a vector v. It works from the data, so it is more
#: accurate than a product with the rounded matrix H.
Along = Callable[[Array], tuple[float, Array]]
#: From this many columns on, pivoted Cholesky finds dependent columns faster than an SVD does.
PIVOTED = 6
#: With a unit diagonal, H is well conditioned if its least eigenvalue is above the first of these,
#: and ill conditioned below the second.
WELL_CONDITIONED, ILL_CONDITIONED = 1e-4, 1e-10
#: Up to this many columns, LAPACK's threads cost more time than they save.
ONE_THREAD_UP_TO = 1500
#: Pivoted Cholesky counts a column as dependent once its remaining diagonal is below this.
PIVOT_TOLERANCE = 1e-9
#: The independent columns that it finds must have a least eigenvalue above this.
LEAST_BASIC_EIGENVALUE = 1e-7
#: What is added to the unit diagonal of H when only an approximate solution is wanted.
DAMPING = 1e-11
#: If rounding leaves a damped H indefinite, we try more damping, which is far faster than an SVD.
DAMPING_MULTIPLES = 1, 30, 1000


def triangular_root(blocks: Iterable[Array], n_columns: int) -> Array:
    """A triangular R with R'R = B'B, where B is the blocks stacked: QR, one block at a time."""
    R: Any = np.empty((0, n_columns))
    for block in blocks:
        if (B := np.hstack([R.T, block.T]).T).size:
            with one_thread() if B.size > 2000 and n_columns <= ONE_THREAD_UP_TO else nullcontext():
                # LAPACK's recursive QR is faster on a tall block than its usual one.
                R = np.triu(lapack.dgeqrt(min(16, *B.shape), B, overwrite_a=True)[0][:n_columns])
    return R


def stack_roots(a: Array, b: Array) -> Array:
    """Return a triangular R with R'R = a'a + b'b."""
    return triangular_root([np.vstack([a, b])], a.shape[1])


def principal(H: Array, indices: Array) -> Array:
    """Return the principal submatrix H[indices][:, indices]."""
    return H.take(indices, axis=0).take(indices, axis=1)


def threads_for(size: int) -> AbstractContextManager[None]:
    """Return a context that limits LAPACK to one thread, if that is faster at this matrix size.

    LAPACK already uses one thread for the smallest matrices.
    """
    return one_thread() if 100 <= size <= ONE_THREAD_UP_TO else nullcontext()


def cholesky(H: Array, overwrite: bool = False) -> Array | None:
    """The lower triangular L with L L' = H, or None if H is not positive definite."""
    with threads_for(len(H)):
        upper, failed = lapack.dpotrf(H.T, overwrite_a=overwrite)
    return None if failed else upper.T


def pivoted_root(H: Array) -> tuple[Array, Array]:
    """Return a B with B'B = H, which has as many rows as H has rank, and its pivots.

    H must be positive semidefinite, to rounding. B[:, pivots] is upper triangular and invertible.
    H is scaled to a unit diagonal first, so that a small column does not pass for rounding error.
    """
    scale = _unit_diagonal_scale(H.diagonal())
    with threads_for(len(H)):
        upper, order, rank, _ = lapack.dpstrf(_scaled(H, scale, 0.0).T, tol=EPS)
    return np.triu(upper[:rank])[:, np.argsort(order)] / scale, order[:rank] - 1


def cholesky_solve(L: Array, g: Array) -> Array:
    """(L L')^-1 g, for a vector or for each row of a matrix."""
    if not g.size:  # BLAS refuses an empty system
        return g.copy()
    if g.ndim == 1:
        return blas.dtrsv(L.T, blas.dtrsv(L.T, g, trans=1))
    if len(g) == 1:
        return cholesky_solve(L, g[0])[None]
    if len(g) > max(len(L) / 2, 50):  # products are then several times faster than substitution
        inverse = triangular_inverse(L)
        return g @ inverse.T @ inverse
    with one_thread() if len(L) <= ONE_THREAD_UP_TO and g.size >= 1000 else nullcontext():
        return lapack.dpotrs(L.T, g.T)[0].T


def triangular_solve(L: Array, B: Array) -> Array:
    """Return L^-1 B. We limit the threads, as LAPACK would start them even for a tiny system."""
    with one_thread() if len(L) <= ONE_THREAD_UP_TO and B.shape[1] > 1 else nullcontext():
        return lapack.dtrtrs(L.T, B, trans=1)[0]


def triangular_inverse(L: Array) -> Array:
    with threads_for(len(L)):
        return lapack.dtrtri(L.T)[0].T


def least_eigenvalue(lower: Array) -> float:
    """Estimate the least eigenvalue of L L', where L is ``lower``, as 1 / |(L L')^-1|_1."""
    return lapack.dpocon(lower.T, 1.0)[0]


class Dependence(NamedTuple):
    """A split of the columns into independent ones and exact linear combinations of those.

    The ``basic`` columns are well conditioned, and the ``rest`` depend on them. For example, the
    last column of a one-hot encoding is the intercept minus the other columns.
    """

    basic: Array
    rest: Array
    #: The Cholesky factor of H over the basic columns, and the least eigenvalue of that part of H.
    lower: Array
    weakest: float
    #: One null vector v for each dependent column: weights with H v = 0, which change no score.
    null: Array
    #: sqrt(v'H v) for a combination v of the null vectors. It would be 0 without rounding.
    error: float


def dependence(H: Array, along: Along, noise: float) -> Dependence | None:
    """Find the exactly dependent columns of an H with unit diagonal, by pivoted Cholesky.

    Return None if there are none, or if some column is only nearly dependent. Rounding in H hides
    that difference, so we test a combination of the null vectors on the data, through ``along``.
    """
    with threads_for(len(H)):
        upper, order, rank, _ = lapack.dpstrf(H.T, tol=PIVOT_TOLERANCE)
    basic, rest, lower = order[:rank] - 1, order[rank:] - 1, np.triu(upper[:rank, :rank]).T.copy()
    if not (rank and len(rest) and (weakest := least_eigenvalue(lower)) > LEAST_BASIC_EIGENVALUE):
        return None
    null = np.zeros((len(rest), len(H)))
    null[np.arange(len(rest)), rest] = 1.0
    null[:, basic] = -cholesky_solve(lower, H[rest][:, basic])
    # The coefficients of the combination are irregular, so that errors are unlikely to cancel.
    curvature, product = along((1 + np.sin(np.arange(1, len(rest) + 1)) / 2) @ null)
    # Some of this curvature comes from rounding in the null vectors. The basic columns can explain
    # that part, so we subtract it.
    left = curvature - product[basic] @ cholesky_solve(lower, product[basic])
    exact = left <= (null**2).sum() * (noise + 8 * EPS * len(H) ** 0.5) ** 2
    return Dependence(basic, rest, lower, weakest, null, abs(curvature) ** 0.5) if exact else None


def _root_of(H: Array) -> Array:
    """Return a B with B'B = H, from the eigendecomposition of H."""
    try:
        values, vectors = eigh(H, driver="evr")
    except np.linalg.LinAlgError:
        # LAPACK's fast methods can fail on nearly equal eigenvalues, where QR iteration succeeds.
        values, vectors = eigh(H, driver="ev")
    return np.sqrt(np.maximum(values, 0))[:, None] * vectors.T


def _unit_diagonal_scale(diagonal: Array) -> Array:
    return np.where(diagonal > 1e-290, diagonal, 1.0) ** -0.5


def _scaled(H: Array, scale: Array, damping: float) -> Array:
    """Return diag(scale) H diag(scale) + damping I, as a new array."""
    scaled = H * scale
    scaled *= scale[:, None]
    if damping:
        scaled.flat[:: len(H) + 1] += damping
    return scaled


def _least_safe_eigenvalue(noise: Array) -> float:
    """Return the least eigenvalue of H at which we trust Cholesky, and make no test of rank.

    Its root must be ten times any column's rounding error. It must also exceed sqrt(k) |noise|,
    the error of a sum of all k columns, unless H is too well conditioned to hold such a sum.
    """
    of_a_sum = min(len(noise) * float(noise @ noise), WELL_CONDITIONED)
    return max(ILL_CONDITIONED, 100 * noise.max() ** 2, of_a_sum)


class Factor:
    """A factorisation of H that can solve H x = g even if H is singular.

    H is first scaled to a unit diagonal, so that the columns' units do not decide its rank.
    (Without ``equilibrate``, all columns get the same scale.) Then we use the first of three
    methods that applies:

        1. Cholesky, unless H is ill conditioned. The factor is ``lower``.
        2. Pivoted Cholesky, if ``along`` shows that some columns depend exactly on the others.
        3. The SVD of ``root()``, which returns a B with B'B = H.

    The SVD needs B because forming H squares the singular values, and loses the small ones to
    rounding. A direction counts as null if its singular value is below ``noise``, the relative
    rounding error of its columns, or below a multiple of that if they form a sum.

    With no ``root``, we add ``damping`` to the diagonal instead, which is fast and accurate enough
    for a trial step. If H then has no Cholesky factor, we try the larger ``DAMPING_MULTIPLES``.
    """

    dependence: Dependence | None = None

    def __init__(
        self,
        H: Array,
        root: Callable[[], Array] | None,
        noise: Array,
        equilibrate: bool = True,
        along: Along | None = None,
        damping: float = DAMPING,
    ) -> None:
        diagonal = H.diagonal() if equilibrate else np.full(len(H), H.diagonal().max())
        self.scale = scale = _unit_diagonal_scale(diagonal)
        dampings = [0.0] if root else [damping * times for times in DAMPING_MULTIPLES]
        for added in dampings:
            self.lower = cholesky(_scaled(H, scale, added), overwrite=True)
            if self.lower is not None:
                break
        if self.lower is not None:
            self.weakest = least_eigenvalue(self.lower) if root else added
            if root is None or self.weakest > _least_safe_eigenvalue(noise):
                return
        self._scaled = scaled = _scaled(H, scale, dampings[0])
        self.lower, self._noise = None, noise
        self._root = (lambda: root() * scale) if root else partial(_root_of, scaled)
        if along and len(H) >= PIVOTED:

            def scaled_along(v: Array) -> tuple[float, Array]:
                curvature, product = along(v * scale)
                return curvature, product * scale

            self.dependence = dependence(scaled, scaled_along, float(np.median(noise)))
        #: An estimate of the least eigenvalue of the scaled H, leaving out the null directions.
        self.weakest = (
            self.dependence.weakest if self.dependence else self.sigma.min(initial=1.0) ** 2
        )

    @property
    def n_solves(self) -> int:
        """The number of solves for iterative refinement. A worse conditioned H needs more."""
        return 1 if self.weakest > WELL_CONDITIONED else 2 if self.weakest > ILL_CONDITIONED else 5

    @cached_property
    def _svd(self) -> tuple[Array, Array, Array]:
        """The singular values above the noise, their vectors, and the other singular vectors."""
        size = len(self.scale)
        with threads_for(size):
            sigma, Vt = right_svd_of_root(self._root(), self._scaled)
        # The columns' errors may all have the same sign, so we add up their sizes, and not their
        # squares. The SVD has an error of its own too.
        of_columns, of_svd = np.abs(Vt) @ self._noise, 8 * EPS * np.sqrt(size)
        kept = sigma > of_columns + of_svd
        # The terms of a sum have up to sqrt(size) times that error, as ``sums.py`` explains. A
        # direction below the SVD's own error is exactly null, and tells us nothing about rounding.
        may_be_sum = (of_svd < sigma) & (sigma <= np.sqrt(size) * of_columns + of_svd)
        if (kept & may_be_sum).any():
            multiples = error_multiples(Vt[may_be_sum])
            separate = unmixed(sigma[may_be_sum], Vt[may_be_sum], in_sum=multiples > 1)
            sigma[may_be_sum], Vt[may_be_sum] = separate
            kept = sigma > np.abs(Vt) @ (multiples * self._noise) + of_svd
        return sigma[kept], Vt[kept], Vt[~kept]

    @property
    def sigma(self) -> Array:
        """The singular values above the noise. Available only if ``lower`` is None."""
        return self._svd[0]

    @property
    def basis(self) -> Array:
        """The right singular vectors that belong to ``sigma``, as orthonormal rows."""
        return self._svd[1]

    @property
    def null_basis(self) -> Array:
        """The null directions, as orthonormal rows."""
        if len(self.basis) + len(dropped := self._svd[2]) == len(self.scale):
            return dropped.copy()
        # A root with fewer rows than columns has too few singular vectors.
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
    def _null_columns(self) -> Array:
        """The null vectors that pivoted Cholesky found, made into orthonormal columns."""
        assert self.dependence is not None
        with threads_for(len(self.scale)):
            return np.linalg.qr(self.dependence.null.T)[0]

    def _null_part(self, g: Array) -> Array:
        """Project g onto the null space of the scaled H."""
        return (
            g @ self._null_columns @ self._null_columns.T
            if self.dependence
            else g - g @ self.basis.T @ self.basis
        )

    def solve(self, g: Array, noise: float = 0.0) -> Array:
        """Solve H x = g, for a vector g or for each row of a matrix.

        If H is singular, x = H^+ g, where H^+ is the pseudoinverse in the scaled coordinates.
        Along nearly null directions, components of g below ``noise`` are dropped, because dividing
        by a tiny curvature would amplify what is only rounding error.
        """
        g = self.scale * g
        if self.lower is not None:
            return self.scale * cholesky_solve(self.lower, g)
        if known := self.dependence:
            x, g = np.zeros_like(g), g - self._null_part(g)
            x[..., known.basic] = cholesky_solve(known.lower, g[..., known.basic])
            return self.scale * (x - self._null_part(x))
        # H = V diag(sigma^2) V', so H^+ g = V diag(1 / sigma^2) V' g.
        components = g @ self.basis.T
        components[(np.abs(components) < noise) & (self.sigma < 1e-5)] = 0.0
        return self.scale * (components / self.sigma**2 @ self.basis)

    def unsolved(self, g: Array) -> Array:
        """g - H H^+ g: the part of g along which H has no curvature, or 0 if that is only rounding.

        A real part can be tiny beside the rest of g. For example, the slope of an L1 penalty is
        tiny for a column of huge scale. So we drop no more than rounding can explain, and never
        more than a billionth of g, however weak H's other directions are.
        """
        if not self.singular:
            return np.zeros_like(g)
        scaled = self.scale * g
        left = self._null_part(scaled)
        rounding = min(self._null_part_error(scaled), 1e-9 * np.abs(scaled).max())
        return left / self.scale * (np.abs(left).max() > rounding)

    def _null_part_error(self, g: Array) -> float:
        """Estimate the error in ``_null_part(g)`` that comes from inexact null vectors.

        Noise e in the columns tilts a null vector by e / sigma towards a direction whose singular
        value is sigma, or by e / sigma^2 if H itself was factored.
        """
        if known := self.dependence:
            amplified = cholesky_solve(known.lower, g[..., known.basic])
        else:
            amplified = g @ self.basis.T / self.sigma
        noise = self._noise.max() + 8 * EPS * np.sqrt(len(self.scale))
        return float(noise * (np.linalg.norm(amplified) + np.linalg.norm(g)))
