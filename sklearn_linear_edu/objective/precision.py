"""Tell float32's rounding from a signal that is as faint.

A column that was computed from others in float32 differs from them by 1e-7, and fitting that gives
huge weights. But what only the lightest rows show, or only the rows beside an outlier, is as faint
and is real. Once all rows are made alike, the first kind is still faint and the second is not.
"""

from functools import partial

import numpy as np

from .._typing import Array
from ..linalg.factor import EPS, Factor, stack_roots, triangular_root
from ..matrices.design import Design
from ..matrices.rows import Dataset, Rows
from .moments import Moments
from .outliers import Outliers

#: The multiply-adds to spend on it.
WORK = 3e10


def entry_errors(data: Dataset, m: Moments, outliers: Outliers | None, saturates: bool) -> Array:
    """The relative rounding error to allow for in each column.

    A row whose loss ``saturates`` becomes a light one, whatever its weight.
    """
    eps, D = m.eps.copy(), len(m.mean)
    if outliers:  # the usual rows' errors are as small as their entries
        size = np.sqrt(m.variance + m.mean**2)[outliers.columns]
        eps[outliers.columns] *= (np.hypot(outliers.center, outliers.width) / size).clip(max=1)
    uneven = saturates or outliers or m.heaviest > 1e4 * m.lightest
    if uneven and (data.n_rows + 10 * D) * D**2 <= WORK:
        eps *= _derived(data.map(partial(_alike, outliers)), m.eps)
    return np.maximum(eps, EPS)


def _alike(outliers: Outliers | None, rows: Rows) -> Rows:
    weight = 1.0 * (rows.weight > 0)
    if outliers:
        weight *= (10 / outliers.distances(rows).clip(10)) ** 2
    return Rows(Design(rows.X.X, intercept=True), rows.y, weight)


def _derived(data: Dataset, eps: Array) -> Array:
    """A mask of the columns that the others give to within their rounding, but not exactly."""
    root = partial(data.reduce, _root, stack_roots)
    factor = Factor(data.reduce(_gram), root, np.zeros(len(eps) + 1))
    if factor.lower is not None:
        return np.zeros(len(eps), bool)
    faint = (factor.sigma > 1e-12) & (factor.sigma < 4 * eps.max())
    return np.linalg.norm(factor.basis[faint, :-1], axis=0) > 1e-4


def _gram(rows: Rows) -> Array:
    return rows.X.gram(rows.weight)


def _root(rows: Rows) -> Array:
    P = rows.n_columns
    blocks = rows.X.blocks(min_rows=2 * P)
    return triangular_root((np.sqrt(rows.weight[part, None]) * A for part, A in blocks), P)
