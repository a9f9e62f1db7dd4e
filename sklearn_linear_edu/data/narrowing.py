"""Fit sparse data on fewer columns, with the same cost. Text has many that one row or none uses.

Under L2 alone the weights lie in the span of the rows. So the columns that only one row uses move
together, and one column as long as all of them can stand for them. Under L1 a column that is too
faint to outpull the penalty, whatever the residuals, keeps the weight 0.
"""

from typing import NamedTuple

import numpy as np

from .._typing import Array
from .sparse import Sparse

#: The share of the columns that must go, for the new matrix to be worth making.
WORTHWHILE = 0.3


class Basis(NamedTuple):
    """Orthonormal columns B, with at most one entry a row. X B has the weights w if X has B w."""

    width: int
    #: For each column of X, that of X B which it goes into, and with what share.
    places: Array
    shares: Array

    def widen(self, theta: Array) -> Array:
        """Along the last axis. An intercept there stays last."""
        own = theta.take(self.places, axis=-1) * self.shares + 0.0  # which makes -0 into 0
        return np.concatenate([own, theta[..., self.width :]], axis=-1)


def narrowed(X: Sparse, most_pull: Array, l1: float) -> tuple[Sparse, Basis] | None:
    """X B and B. ``most_pull`` is the largest size that a row's weighted derivative can have."""
    (values, columns, _), D = X.rows, X.shape[1]
    if not (len(values) and max(values.max(), -values.min()) < 1e100):
        return None
    if l1 and most_pull.max() < np.inf:
        kept = X.with_values(np.abs(values)).transposed_times(most_pull[:, None])[0] > l1
        alone = np.zeros(D, bool)
    else:
        counts = np.bincount(columns, minlength=D)
        alone = (counts == 1) & (not l1)
        kept = (counts > 0) & ~alone
    if np.count_nonzero(kept) > (1 - WORTHWHILE) * D:
        return None
    # Column j of X goes into the column ``leader[j]``, with the share ``shares[j]``.
    leader, shares = np.arange(D), 1.0 * kept
    X = _merged(X, alone, leader, shares) if alone.any() else X
    leads = (leader == np.arange(D)) & (shares != 0)
    (leaders,) = np.nonzero(leads)
    if not 0 < len(leaders) <= (1 - WORTHWHILE) * D:
        return None
    return X.take_columns(leaders), Basis(len(leaders), leads.cumsum()[leader] - 1, shares)


def _merged(X: Sparse, alone: Array, leader: Array, shares: Array) -> Sparse:
    """X, where a row's first column in this mask has the length of all of them.

    It also fills in those columns' ``leader`` and ``shares``.
    """
    values, columns, starts = X.rows
    entries = np.flatnonzero(alone.take(columns))
    entries = entries[np.abs(values[entries]) > 1e-100]
    is_first = np.diff(np.searchsorted(starts, entries, side="right"), prepend=0) > 0
    firsts, group = entries[is_first], np.cumsum(is_first) - 1
    lengths, merged = np.sqrt(np.bincount(group, values[entries] ** 2)), values.copy()
    merged[firsts], own = lengths, columns[entries]
    leader[own], shares[own] = columns[firsts][group], values[entries] / lengths[group]
    return X.with_values(merged)
