"""Fit sparse data on fewer columns, with the same cost. Text has many that one row or none uses.

Under L2 alone the weights lie in the span of the rows. So the columns that only one row uses move
together, and one column as long as all of them can stand for them. Under L1 a column that is too
faint to outpull the penalty, whatever the residuals, keeps the weight 0.
"""

from typing import Any

import numpy as np
import scipy.sparse as sp

from .._typing import Array
from ..matrices.sparse import Sparse

#: The share of the columns that must go, for the new matrix to be worth making.
WORTHWHILE = 0.3


def narrowed(X: Sparse, most_pull: Array, l1: float) -> tuple[Sparse, Any] | None:
    """X B, and the sparse B of orthonormal columns that gives X's weights from those of X B.

    ``most_pull`` is the largest size that each row's weighted derivative can have.
    """
    (values, columns, _), D = X.rows, X.shape[1]
    if not (len(values) and max(values.max(), -values.min()) < 1e100):
        return None
    if l1 and most_pull.max() < np.inf:
        kept = X.with_data(np.abs(values)).T @ most_pull > l1
        alone = np.zeros(D, bool)
    else:
        counts = np.bincount(columns, minlength=D)
        alone = (counts == 1) & (not l1)
        kept = (counts > 0) & ~alone
    if np.count_nonzero(kept) > (1 - WORTHWHILE) * D:
        return None
    # Column j of X goes into the column ``leader[j]``, with the share ``shares[j]``.
    leader, shares = np.arange(D), 1.0 * kept
    array = _merged(X, alone, leader, shares) if alone.any() else X.array
    (used,) = np.nonzero(shares)
    leaders = used[leader[used] == used]
    if not 0 < len(leaders) <= (1 - WORTHWHILE) * D:
        return None
    places = used, np.searchsorted(leaders, leader[used])
    basis = sp.coo_array((shares[used], places), shape=(D, len(leaders)))
    return Sparse(array[:, leaders], X.dtype), basis


def _merged(X: Sparse, alone: Array, leader: Array, shares: Array) -> Any:
    """X, where a row's first column in this mask has the length of all of them.

    It also fills in those columns' ``leader`` and ``shares``.
    """
    values, columns, starts = X.rows
    entries = np.flatnonzero(alone[columns] & (np.abs(values) > 1e-100))
    is_first = np.diff(np.searchsorted(starts, entries, side="right"), prepend=0) > 0
    firsts, group = entries[is_first], np.cumsum(is_first) - 1
    lengths, merged = np.sqrt(np.bincount(group, values[entries] ** 2)), values.copy()
    merged[firsts], own = lengths, columns[entries]
    leader[own], shares[own] = columns[firsts][group], values[entries] / lengths[group]
    return X.with_data(merged)
