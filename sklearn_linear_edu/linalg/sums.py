"""Find the columns that add up to a constant or to another column, up to rounding.

Proportions are an example, since they are parts divided by their total. The total was found by k
additions, each with a rounding error of its own. So the proportions miss 1 by up to about sqrt(k)
times the rounding error of a single entry, and a test of rank must allow for that.

We start from the nearly null directions of a matrix B. Such a direction is a vector v for which
B v is nearly 0, and so it says which columns depend on each other.
"""

import numpy as np
from scipy.sparse.csgraph import connected_components

from .._typing import Array
from .svd import right_svd

#: A column takes no part in a direction of length 1 if its component is below this. Rounding in
#: float32 gives an unrelated column about 1e-7, and each of k proportions has about 1 / k or more.
NEGLIGIBLE_COMPONENT = 1e-5
#: A cosine below this counts as 0. Rounding leaves unrelated columns with far smaller ones.
NEGLIGIBLE_COSINE = 0.01


def error_multiples(directions: Array) -> Array:
    """Return the factor by which sums magnify each column's rounding error, or 1 outside any sum.

    ``directions`` has a nearly null direction in each row. We split the columns into groups that
    depend only on each other. If a group of k columns forms r sums, its factor is sqrt(k / r).
    """
    multiples = np.ones(directions.shape[1])
    (columns,) = np.nonzero(np.linalg.norm(directions, axis=0) > NEGLIGIBLE_COMPONENT)
    # Q Q' projects onto the span of the directions, however an SVD has mixed them. Scaled to a unit
    # diagonal, it holds the cosines between the rows of Q. Those are 1 for two terms of the same
    # sum, and 0 for two columns that share no dependence.
    Q = np.linalg.qr(directions[:, columns].T)[0]
    lengths = np.linalg.norm(Q, axis=1)
    cosines = Q @ Q.T / np.outer(lengths, lengths)
    n_groups, labels = connected_components(np.abs(cosines) > NEGLIGIBLE_COSINE, directed=False)
    for group in (labels == label for label in range(n_groups)):
        n_sums = round((lengths[group] ** 2).sum())  # the trace of a projection is its rank
        if n_sums and _are_mostly_positive(cosines[np.ix_(group, group)]):
            multiples[columns[group]] = np.sqrt(group.sum() / n_sums)
    return multiples


def _are_mostly_positive(cosines: Array) -> bool:
    """Whether a group's cosines are those of sums, whose terms all have the same sign.

    Columns that are collinear in another way have both signs about equally often. We cube the
    cosines so that the small ones count for little, such as those between a softmax's classes.
    """
    cubes = cosines**3
    return bool(cubes.sum() > np.abs(cubes).sum() / 2)


def unmixed(sigma: Array, Vt: Array, in_sum: Array) -> tuple[Array, Array]:
    """Rotate nearly null directions, so that none mixes a sum with other columns.

    ``sigma`` and ``Vt`` hold B's singular values and vectors for those directions, and ``in_sum``
    is a mask of the columns that form sums. An SVD mixes directions whose singular values are
    similar. A real direction would then get a sum's allowance for rounding, and could be dropped
    with it. We return |B v| for each new direction v, and the directions as orthonormal rows.
    """
    # Each eigenvector u gives a direction u'Vt. Its eigenvalue is the fraction of that direction's
    # squared length that lies in the mask. That is near 0 or 1, since the mask holds whole groups.
    fraction, U = np.linalg.eigh(Vt[:, in_sum] @ Vt[:, in_sum].T)
    lengths, directions = [], []
    for part in (U[:, fraction < 0.5], U[:, fraction >= 0.5]):
        # |B Vt'u| = |sigma * u|, so a small SVD gives B's singular vectors within this part.
        values, rotation = right_svd(sigma[:, None] * part)
        lengths.append(values)
        directions.append(rotation @ part.T @ Vt)
    return np.concatenate(lengths), np.vstack(directions)
