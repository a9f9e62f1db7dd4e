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
    values = X.rows[0]
    if not (len(values) and np.abs(values).max() < 1e100):
        return None
    (N, D), counts = X.shape, np.bincount(X.rows[1], minlength=X.shape[1])
    if not l1:
        kept, merged = np.flatnonzero(counts > 1), _merged(X, counts == 1)
    else:
        may_move = abs(X.array).T @ most_pull > l1 if most_pull.max() < np.inf else counts > 0
        kept, merged = np.flatnonzero(may_move), (sp.csr_array((N, 0)), sp.coo_array((D, 0)))
    if not 0 < len(kept) + merged[0].shape[1] <= (1 - WORTHWHILE) * D:
        return None
    picks = sp.coo_array((np.ones(len(kept)), (kept, np.arange(len(kept)))), shape=(D, len(kept)))
    narrow = sp.hstack([X.array[:, kept], merged[0]], format="csr")
    return Sparse(narrow, X.dtype), sp.hstack([picks, merged[1]], format="coo")


def _merged(X: Sparse, alone: Array) -> tuple[Any, Any]:
    """For each row that uses some of the columns in this mask, one column of X B and one of B."""
    (values, columns, starts), (N, D) = X.rows, X.shape
    entries = np.flatnonzero(alone[columns] & (np.abs(values) > 1e-100))
    rows, group = np.unique(np.searchsorted(starts, entries, side="right") - 1, return_inverse=True)
    lengths, new = np.sqrt(np.bincount(group, values[entries] ** 2)), np.arange(len(rows))
    directions = values[entries] / lengths[group], (columns[entries], group)
    return (
        sp.csr_array((lengths, (rows, new)), shape=(N, len(new))),
        sp.coo_array(directions, shape=(D, len(new))),
    )
