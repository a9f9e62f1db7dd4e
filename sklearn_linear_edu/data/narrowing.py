"""Remove columns from sparse data without changing the minimum of the cost.

Text data has many columns that only one row uses, or none. Under an L2 penalty alone, the best
weights are a combination of the rows (the representer theorem). So the columns that only one row
uses have weights in proportion to their entries, and we can merge them into one column whose entry
is their Euclidean norm.

Under an L1 penalty, a weight stays 0 if the size of its gradient can never exceed the penalty's
strength. Such a column can be dropped, which is known as safe screening.
"""

from typing import NamedTuple

import numpy as np

from .._typing import Array
from .sparse import Sparse

#: The fraction of the columns that must be removed for the new matrix to be worth building.
WORTHWHILE = 0.3


class Basis(NamedTuple):
    """A matrix B with orthonormal columns and at most one non-zero entry in each row.

    The narrowed data is X B. Weights w on X B give the same scores as the weights B w on X.
    """

    #: The number of columns of X B.
    width: int
    #: For each column of X, the column of X B that it goes into, and its coefficient there.
    places: Array
    coefficients: Array

    def widen(self, theta: Array) -> Array:
        """Return B theta along the last axis of theta. An intercept at its end is kept as it is."""
        # Adding 0.0 turns -0.0 into 0.0.
        own = theta.take(self.places, axis=-1) * self.coefficients + 0.0
        return np.concatenate([own, theta[..., self.width :]], axis=-1)


def narrowed(X: Sparse, max_derivative: Array, l1: float) -> tuple[Sparse, Basis] | None:
    """Return X B and B, or None if too few columns would be removed.

    ``max_derivative`` bounds the absolute value of each row's weighted derivative of the loss.
    """
    values, columns, D = X.rows.values, X.rows.indices, X.shape[1]
    if not (len(values) and max(values.max(), -values.min()) < 1e100):
        return None
    if l1 and max_derivative.max() < np.inf:
        # |gradient_j| <= sum_n |x_nj| max_derivative_n, which must exceed l1 for w_j to leave 0.
        kept = X.with_values(np.abs(values)).transposed_times(max_derivative[:, None])[0] > l1
        alone = np.zeros(D, bool)
    else:
        counts = np.bincount(columns, minlength=D)
        alone = (counts == 1) & (not l1)
        kept = (counts > 0) & ~alone
    if np.count_nonzero(kept) > (1 - WORTHWHILE) * D:
        return None
    # Column j of X goes into the column ``leader[j]``, with the factor ``coefficients[j]``.
    leader, coefficients = np.arange(D), 1.0 * kept
    X = _merged(X, alone, leader, coefficients) if alone.any() else X
    leads = (leader == np.arange(D)) & (coefficients != 0)
    (leaders,) = np.nonzero(leads)
    if not 0 < len(leaders) <= (1 - WORTHWHILE) * D:
        return None
    return X.take_columns(leaders), Basis(len(leaders), leads.cumsum()[leader] - 1, coefficients)


def _merged(X: Sparse, alone: Array, leader: Array, coefficients: Array) -> Sparse:
    """Merge, within each row, the columns in the mask ``alone``, which only that row uses.

    The first such entry of each row is replaced by the Euclidean norm of them all. ``leader`` and
    ``coefficients`` are filled in for those columns.
    """
    values, columns, starts = X.rows.values, X.rows.indices, X.rows.starts
    entries = np.flatnonzero(alone.take(columns))
    entries = entries[np.abs(values[entries]) > 1e-100]
    is_first = np.diff(np.searchsorted(starts, entries, side="right"), prepend=0) > 0
    firsts, group = entries[is_first], np.cumsum(is_first) - 1
    lengths, merged = np.sqrt(np.bincount(group, values[entries] ** 2)), values.copy()
    merged[firsts], own = lengths, columns[entries]
    leader[own], coefficients[own] = columns[firsts][group], values[entries] / lengths[group]
    return X.with_values(merged)
