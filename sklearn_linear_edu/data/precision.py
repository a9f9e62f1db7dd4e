"""Tell float32's rounding from a signal that is as faint.

A column that was computed from others in float32 differs from them by 1e-7, and fitting that gives
huge weights. But what only the lightest rows show, or only the rows beside an outlier, is as faint
and is real. Once all rows are made alike, the first kind is still faint and the second is not.
A faint direction is also real if it predicts y, because rounding errors know nothing about y.
"""

from functools import partial

import numpy as np
from scipy.special import fdtrc

from .._typing import Array
from ..linalg.factor import EPS, Factor, right_svd, stack_roots, triangular_root
from . import memory
from .design import Design
from .moments import Moments
from .outliers import Outliers
from .rows import Dataset, Rows

#: The multiply-adds to spend on it.
WORK = 3e10
#: A faint direction predicts y if an F test gives a p-value below this.
SIGNIFICANCE = 1e-7
#: Sparse X with more columns is solved by conjugate gradients, without a factorisation.
MOST_SPARSE_COLUMNS = 3000


def entry_errors(data: Dataset, m: Moments, outliers: Outliers | None, saturates: bool) -> Array:
    """The relative rounding error to allow for in each column.

    A row whose loss ``saturates`` becomes a light one, whatever its weight.
    """
    eps, D = m.eps.copy(), len(m.mean)
    if outliers:  # the usual rows' errors are as small as their entries
        size = np.sqrt(m.variance + m.mean**2)[outliers.columns]
        eps[outliers.columns] *= (np.hypot(outliers.center, outliers.width) / size).clip(max=1)
    if _can_be_factored(data, D) and _faint_signal(data, outliers, m):
        return np.full(D, EPS)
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


def _can_be_factored(data: Dataset, D: int) -> bool:
    """Whether a fit may factor the Gram matrix, which is where a faint direction is dropped."""
    if data.n_rows <= D + 1:  # any y can then be fitted, so no test could show a signal
        return False
    is_dense = data.n_stored >= data.n_rows * D
    return memory.fits(8.0 * D**2) and (is_dense or D <= MOST_SPARSE_COLUMNS)


def _faint_signal(data: Dataset, outliers: Outliers | None, m: Moments) -> bool:
    """Whether some direction that is as faint as float32's rounding predicts y.

    A direction that is faint on all rows is faint on a sample too, so a sample is tried first.
    """
    D, eps = len(m.mean), m.eps.max()
    if eps == EPS:
        return False
    sample = data.map(partial(_some_rows, _sample_size(D) / data.n_rows))
    sample = sample.map(partial(_alike, outliers))
    root = partial(sample.reduce, _root, stack_roots)
    if Factor(sample.reduce(_gram), root, np.zeros(D + 1)).lower is not None:
        return False  # the columns are well conditioned
    p_value = _faint_p_value(sample, D + 1, eps)
    if p_value is not None and p_value >= SIGNIFICANCE and data.n_rows * D**2 <= WORK:
        p_value = _faint_p_value(data.map(partial(_alike, outliers)), D + 1, eps)
    return p_value is not None and p_value < SIGNIFICANCE


def _sample_size(n_columns: int) -> int:
    return 200 + 2 * n_columns


def _some_rows(fraction: float, rows: Rows) -> Rows:
    chosen = np.flatnonzero(rows.weight)[:: max(int(1 / fraction), 1)]
    return Rows(rows.X.take_rows(chosen), rows.y[chosen], rows.weight[chosen])


def _faint_p_value(data: Dataset, P: int, eps: float) -> float | None:
    """The least p-value, over the targets, of the F test that the faint directions explain nothing.

    It is None if there are no such directions. With R the triangular factor of [A, y] and
    U diag(sigma) V' the SVD of R's first P columns, U'R has y's part along each direction.
    """
    R, n_rows = data.reduce(_root_with_targets, stack_roots), data.reduce(_count)
    R_A, R_y = R[:, :P], R[:, P:]
    R_A = R_A / np.linalg.norm(R_A, axis=0).clip(1e-300)
    sigma, Ut = right_svd(R_A.T)
    sigma, Ut = sigma[sigma > 1e-12], Ut[sigma > 1e-12]
    faint, degrees_left = sigma < 4 * eps, n_rows - len(sigma)
    if not faint.any():
        return None
    parts = Ut @ R_y
    explained = (parts[faint] ** 2).sum(axis=0)
    # A residual below float32's rounding of y counts as that large, so a perfect fit has no signal.
    left = np.maximum(((R_y - Ut.T @ parts) ** 2).sum(axis=0), 1e-13 * (R_y**2).sum(axis=0))
    if degrees_left < 1:
        return 1.0
    F = explained / faint.sum() / (left / degrees_left + 1e-300)
    return float(fdtrc(faint.sum(), degrees_left, F.max()))


def _count(rows: Rows) -> int:
    return int(np.count_nonzero(rows.weight))


def _root_with_targets(rows: Rows) -> Array:
    width = rows.n_columns + rows.n_targets
    blocks = (
        np.sqrt(rows.weight[part, None]) * np.hstack([A, rows.y[part]])
        for part, A in rows.X.blocks(min_rows=2 * width)
    )
    return triangular_root(blocks, width)


def _gram(rows: Rows) -> Array:
    return rows.X.gram(rows.weight)


def _root(rows: Rows) -> Array:
    P = rows.n_columns
    blocks = rows.X.blocks(min_rows=2 * P)
    return triangular_root((np.sqrt(rows.weight[part, None]) * A for part, A in blocks), P)
