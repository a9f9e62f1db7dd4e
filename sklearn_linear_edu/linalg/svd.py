"""The singular values of a matrix B, and its right singular vectors."""

from contextlib import suppress

import numpy as np
from scipy.linalg import eigh, lapack, svd

from .._typing import Array

#: An eigenvalue of B'B is small if it is below this fraction of the largest. Rounding leaves the
#: others about ten correct digits.
SMALL_EIGENVALUE = 1e-6
#: From this many columns on, LAPACK's divide-and-conquer routines (gesdd, syevd) save time.
MANY_COLUMNS = 300


def right_svd(B: Array, divide_and_conquer: bool = True) -> tuple[Array, Array]:
    """The singular values of B, and its right singular vectors as rows.

    With ``divide_and_conquer`` we first try that method, which is faster but occasionally fails.
    """
    if not B.size:
        return np.empty(0), B[:0]
    if divide_and_conquer:
        with suppress(np.linalg.LinAlgError):
            return svd(B, full_matrices=False)[1:]
    return svd(B, full_matrices=False, lapack_driver="gesvd")[1:]


def right_svd_of_root(B: Array, H: Array) -> tuple[Array, Array]:
    """Return ``right_svd(B)``, given H = B'B. It is faster if few singular values are small."""
    is_large = len(H) >= MANY_COLUMNS
    if is_large and len(B) >= len(H) and _rank_without_small_pivots(H) > len(H) / 2:
        with suppress(np.linalg.LinAlgError):
            return _by_eigendecomposition(B, H)
    return right_svd(B, divide_and_conquer=is_large)


def _rank_without_small_pivots(H: Array) -> int:
    """Estimate how many eigenvalues are not small, by pivoted Cholesky, which takes little time."""
    largest = np.abs(H).sum(axis=1).max()  # no eigenvalue is larger (Gershgorin)
    return int(lapack.dpstrf(H.T, tol=SMALL_EIGENVALUE * largest)[2])


def _by_eigendecomposition(B: Array, H: Array) -> tuple[Array, Array]:
    """Take the large singular values from H, and only the small ones from B.

    The eigenvectors of H are B's right singular vectors, and its eigenvalues are the squares of the
    singular values. They take under half the time of an SVD, but rounding spoils the small ones. So
    we find those by an SVD of B on just their subspace (the Rayleigh-Ritz method).
    """
    values, vectors = eigh(H, driver="evd")
    values, V = values[::-1], vectors.T[::-1]
    is_small = values < SMALL_EIGENVALUE * values[0]
    large, small, values = V[~is_small], V[is_small], values[~is_small]
    # Rounding has mixed a little of each large vector u into each small vector v. The amount is
    # v'B'B u divided by u's eigenvalue. We subtract that much of u from v, and add as much of v to
    # u, so that the two stay orthogonal.
    mixed = small @ B.T @ B @ large.T / values
    large, small = large + mixed.T @ small, small - mixed @ large
    sigma, rotation = right_svd(B @ small.T)
    return np.append(np.sqrt(values), sigma), np.vstack([large, rotation @ small])
