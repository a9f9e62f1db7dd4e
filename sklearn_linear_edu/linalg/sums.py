"""Find the columns that add up to a constant or to another column, up to rounding.

Proportions are an example, since they are parts divided by their total. The total was found by k
additions, each with a rounding error of its own. So the proportions miss 1 by up to about sqrt(k)
times the rounding error of a single entry, and a test of rank must allow for that.
"""

import numpy as np

from .._typing import Array

#: A column takes no part in a direction of length 1 if its component is below this. Rounding in
#: float32 gives an unrelated column about 1e-7, and each of k proportions has about 1 / k or more.
NEGLIGIBLE_COMPONENT = 1e-5
#: Two vectors count as parallel if their cosine is above this.
PARALLEL = 0.9


def error_multiples(directions: Array) -> Array:
    """Return sqrt(k) for each column that is one of the k terms of a sum, and 1 for the others.

    Each row of ``directions`` holds weights that give nearly constant scores. Adding the same
    amount to the weights of all the terms of a sum is such a direction. An SVD may return any
    mixture of several sums' directions. But in every mixture the terms of one sum keep their
    ratios, so they have parallel columns in ``directions``.
    """
    multiples = np.ones(directions.shape[1])
    takes_part = np.linalg.norm(directions, axis=0) > NEGLIGIBLE_COMPONENT
    # Q has a row for each column that takes part. Its own columns are orthonormal, so that the
    # cosines do not depend on the mixture.
    Q = np.linalg.qr(directions[:, takes_part].T)[0]
    Q /= np.linalg.norm(Q, axis=1, keepdims=True)
    cosines = Q @ Q.T
    n_same, n_opposite = (cosines > PARALLEL).sum(axis=1), (cosines < -PARALLEL).sum(axis=1)
    # Columns that are collinear in some other way have weights of both signs about equally often.
    # Counting the opposite ones twice leaves those columns with no allowance.
    multiples[takes_part] = np.sqrt((n_same - 2 * n_opposite).clip(1))
    return multiples


def unmixed(sigma: Array, Vt: Array, is_term: Array) -> tuple[Array, Array]:
    """Rotate some singular vectors of a matrix B, so that none mixes a sum with other columns.

    An SVD mixes directions whose singular values are similar. A real direction would then share
    the sum's allowance for rounding, and could be dropped with it. We return |B v| for each new
    direction v, and the directions as orthonormal rows.
    """
    # Each eigenvector u gives a direction u'Vt. Its eigenvalue is the share of that direction's
    # squared length that lies on the terms, which is near either 0 or 1.
    share, U = np.linalg.eigh(Vt[:, is_term] @ Vt[:, is_term].T)
    lengths, directions = [], []
    for part in (U[:, share < 0.5], U[:, share >= 0.5]):
        # |B Vt'u| = |sigma * u|, so a small SVD gives B's singular vectors within this part.
        _, values, rotation = np.linalg.svd(sigma[:, None] * part, full_matrices=False)
        lengths.append(values)
        directions.append(rotation @ part.T @ Vt)
    return np.concatenate(lengths), np.vstack(directions)
