"""Decide whether a tiny difference between columns is float32 rounding or a real signal.

A column that was computed from others in float32 differs from their exact combination by about
1e-7. The data then has a direction with a tiny singular value, which we call faint. Fitting that
rounding error gives huge weights, so such a direction should count as null. The error is
several times larger if many columns form a sum, as ``linalg/sums.py`` explains.

But a faint direction can also be real, and we have two tests for that. First, it may be faint only
because the rows that show it have small weights, or because an outlier sets the scale. Once all
rows are weighted to count alike, it is no longer faint, whereas rounding error still is. Second, it
may predict y, which rounding errors cannot do.
"""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import fdtrc

from .._typing import Array
from ..linalg.factor import EPS, Factor, stack_roots, triangular_root
from ..linalg.sums import NEGLIGIBLE_COMPONENT, error_multiples
from ..linalg.svd import right_svd
from . import memory
from .design import Design
from .moments import Moments
from .outliers import Outliers
from .rows import Dataset, Rows

#: The most multiply-adds to spend on each test. On larger data the test is skipped.
WORK = 3e10
#: A faint direction predicts y if an F test gives a p-value below this.
SIGNIFICANCE = 1e-7
#: Sparse X with more columns is solved by conjugate gradients, without a factorisation.
MOST_SPARSE_COLUMNS = 3000
#: A singular value below this is float64 rounding, so its direction is null and not faint.
NULL_SINGULAR_VALUE = 1e-12
#: Row weights that differ by more than this factor can make a real direction look faint.
UNEVEN_WEIGHTS = 1e4
#: A row counts as light if its weight is below this fraction of the mean weight.
LIGHT_ROW = 0.01
#: A column counts as unpenalised if its L2 strength is below this fraction of its mean square.
#: Rounding in float32 gives a curvature of about 1e-14 of that.
NEGLIGIBLE_RIDGE = 1e-8


class Precision(NamedTuple):
    #: The relative rounding error to allow for in each column.
    eps: Array
    #: Whether the tests found a faint direction that is only rounding error.
    has_rounding_direction: bool = False


def precision_of(
    data: Dataset, m: Moments, outliers: Outliers | None, saturates: bool, ridge: Array
) -> Precision:
    """Decide how far the differences between float32 columns can be trusted.

    ``saturates`` says that the loss can become flat on some rows, as the logistic loss does. Such
    rows then count for little, just as if they had small weights. ``ridge`` is the curvature that
    the penalty gives each weight.
    """
    eps, D = m.eps.copy(), len(m.mean)
    (unpenalized,) = np.nonzero(ridge <= NEGLIGIBLE_RIDGE * (m.variance + m.mean**2))
    if _penalty_covers_faint_directions(data, m, outliers, unpenalized):
        return Precision(np.full(D, EPS))
    if 0 < len(unpenalized) < D and not outliers and not _can_be_factored(data, m):
        return _precision_of_unpenalized(data, m, saturates, unpenalized)
    if outliers:  # the ordinary rows have small entries, and so small rounding errors
        size = np.sqrt(m.variance + m.mean**2)[outliers.columns]
        eps[outliers.columns] *= (np.hypot(outliers.center, outliers.width) / size).clip(max=1)
    p_value = _signal_p_value(data, outliers, m) if _can_be_factored(data, m) else None
    if p_value is not None and p_value < SIGNIFICANCE:
        return Precision(np.full(D, EPS))
    uneven = saturates or outliers or m.max_weight > UNEVEN_WEIGHTS * m.min_weight
    has_faint_direction = p_value is not None
    if (uneven or has_faint_direction) and _is_affordable(data, D):
        # A column that is in no faint direction gets 0 here, and so float64's EPS below.
        eps *= _in_faint_direction(data.map(partial(_equally_weighted, outliers)), m.eps)
        has_faint_direction = bool(eps.any())
    return Precision(np.maximum(eps, EPS), has_faint_direction)


def _precision_of_unpenalized(
    data: Dataset, m: Moments, saturates: bool, columns: Array
) -> Precision:
    """Test only these unpenalised columns, because X is too wide to test as a whole."""
    own = replace(m, mean=m.mean[columns], variance=m.variance[columns], eps=m.eps[columns])
    part = data.map(partial(_on_columns, columns))
    found, eps = precision_of(part, own, None, saturates, 0 * own.mean), np.full(len(m.eps), EPS)
    eps[columns] = found.eps
    return found._replace(eps=eps)


def _penalty_covers_faint_directions(
    data: Dataset, m: Moments, outliers: Outliers | None, unpenalized: Array
) -> bool:
    """Whether some columns are penalised, and the ``unpenalized`` ones have no faint direction.

    The penalty then gives every faint direction far more curvature than rounding does, so the
    slower tests on all the columns are not needed.
    """
    if len(unpenalized) == len(m.mean) or not _is_affordable(data, len(unpenalized)):
        return False
    alike = data.map(partial(_equally_weighted, outliers))
    with_ones = np.append(unpenalized, len(m.mean))
    part = alike.map(partial(_on_columns, with_ones))
    return not _in_faint_direction(part, m.eps[unpenalized]).any()


def _is_affordable(data: Dataset, D: int) -> bool:
    return (data.n_rows + 10 * D) * D**2 <= WORK


def _on_columns(columns: Array, rows: Rows) -> Rows:
    return rows.replace(X=rows.X.take_columns(columns))


def _equally_weighted(outliers: Outliers | None, rows: Rows) -> Rows:
    """Reweight the rows to count alike: equal weights, but smaller ones for outlying rows."""
    weight = 1.0 * (rows.weight > 0)
    if outliers:
        weight *= (10 / outliers.distances(rows).clip(10)) ** 2
    return Rows(Design(rows.X.X, intercept=True), rows.y, weight)


def _in_faint_direction(data: Dataset, eps: Array) -> Array:
    """Return a mask of the columns that take part in some faint direction."""
    factor = gram_factor(data, np.zeros(len(eps) + 1))
    if factor.lower is not None:
        return np.zeros(len(eps), bool)
    is_not_null = factor.sigma > NULL_SINGULAR_VALUE
    sigma, Vt = factor.sigma[is_not_null], factor.basis[is_not_null]
    faint_directions = Vt[_is_faint(sigma, Vt, eps.max()), :-1]
    return np.abs(faint_directions).max(axis=0, initial=0.0) > NEGLIGIBLE_COMPONENT


def _is_faint(sigma: Array, Vt: Array, eps: float) -> Array:
    """Whether rounding could explain each singular value of a matrix with columns of length 1.

    ``Vt`` holds the right singular vectors, and the matrix's last column is the intercept's.

    Each entry is off by up to eps / 2 of its size, and along a direction v those errors can add up
    to eps |v|_1 / 2, or to more for the terms of a sum. ``Factor`` drops any direction below that.
    We allow twice as much, and at least 4 eps, so that no direction is dropped untested.
    """
    sizes = np.abs(Vt)
    # No sum has more terms than there are columns, which bounds its error.
    may_be_sum = sigma < eps * np.sqrt(Vt.shape[1]) * sizes.sum(axis=1)
    multiples = np.append(error_multiples(Vt[may_be_sum, :-1]), 1.0)
    return sigma < eps * (sizes @ multiples).clip(4)


def _can_be_factored(data: Dataset, m: Moments) -> bool:
    """Whether a fit may factor the Gram matrix, which is where a faint direction is dropped."""
    D = len(m.mean)
    if data.n_rows - m.n_absent <= D + 1:  # any y can then be fitted, so no test can show a signal
        return False
    is_dense = data.n_stored >= data.n_rows * D
    return memory.fits(8.0 * D**2) and (is_dense or D <= MOST_SPARSE_COLUMNS)


def _signal_p_value(data: Dataset, outliers: Outliers | None, m: Moments) -> float | None:
    """Return the p-value for whether the faint directions predict y, or None if none is faint.

    A direction that is faint on all rows is faint on a sample too, so a sample is tried first.
    """
    D, eps = len(m.mean), m.eps.max()
    if eps == EPS:
        return None
    sample = data.map(partial(_some_rows, _sample_size(D) / data.n_rows))
    sample = sample.map(partial(_equally_weighted, outliers))
    if gram_factor(sample, np.zeros(D + 1)).lower is not None:
        return None  # the columns are well conditioned
    p_value = _faint_p_value(sample, D + 1, eps)
    if p_value is None or p_value < SIGNIFICANCE or data.n_rows * D**2 > WORK:
        return p_value
    # Rows often have a tiny weight because their y is wild, and such a y would hide any signal. So
    # we test without those rows too.
    least = LIGHT_ROW * m.weight / data.n_rows
    subsets = [data]
    if m.min_weight < least:
        subsets.append(data.map(partial(_without_rows_below, least)))
    alike = (subset.map(partial(_equally_weighted, outliers)) for subset in subsets)
    p_values = (_faint_p_value(subset, D + 1, eps) for subset in alike)
    return min((p for p in p_values if p is not None), default=None)


def _without_rows_below(least_weight: float, rows: Rows) -> Rows:
    return rows.replace(weight=rows.weight * (rows.weight >= least_weight))


def _sample_size(n_columns: int) -> int:
    return 200 + 2 * n_columns


def _some_rows(fraction: float, rows: Rows) -> Rows:
    """Return about this fraction of the rows of positive weight, evenly spaced."""
    chosen = np.flatnonzero(rows.weight)[:: max(int(1 / fraction), 1)]
    return Rows(rows.X.take_rows(chosen), rows.y[chosen], rows.weight[chosen])


def _faint_p_value(data: Dataset, P: int, eps: float) -> float | None:
    """The least p-value, over the targets, of the F test that the faint directions explain nothing.

    It is None if there are no such directions. With R the triangular factor of [A, y] and
    U diag(sigma) V' the SVD of R's first P columns, U'R holds y's component along each one.
    """
    R, n_rows = data.reduce(_root_with_targets, stack_roots), data.reduce(_count)
    R_A, R_y = R[:, :P], R[:, P:]
    R_A = R_A / np.linalg.norm(R_A, axis=0).clip(1e-300)
    sigma, Ut = right_svd(R_A.T)
    sigma, Ut = sigma[sigma > NULL_SINGULAR_VALUE], Ut[sigma > NULL_SINGULAR_VALUE]
    Vt = Ut @ R_A / sigma[:, None]
    faint = _is_faint(sigma, Vt, eps)
    degrees_left = n_rows - len(sigma)
    if not faint.any():
        return None
    parts = Ut @ R_y
    explained = (parts[faint] ** 2).sum(axis=0)
    # A residual below float32's rounding of y counts as that large, so a perfect fit has no signal.
    left = np.maximum(((R_y - Ut.T @ parts) ** 2).sum(axis=0), 1e-13 * (R_y**2).sum(axis=0))
    if degrees_left < 1:
        return 1.0
    # F = (explained sum of squares per faint direction) / (residual one per degree of freedom)
    F = explained / faint.sum() / (left / degrees_left + 1e-300)
    return float(fdtrc(faint.sum(), degrees_left, F.max()))


def _count(rows: Rows) -> int:
    return int(np.count_nonzero(rows.weight))


def _root_with_targets(rows: Rows) -> Array:
    """Return the triangular factor R in the QR decomposition of diag(sqrt(weight)) [A, y]."""
    width = rows.n_columns + rows.n_targets
    blocks = (
        np.sqrt(rows.weight[part, None]) * np.hstack([A, rows.y[part]])
        for part, A in rows.X.blocks(min_rows=2 * width)
    )
    return triangular_root(blocks, width)


def gram_factor(data: Dataset, noise: Array) -> Factor:
    """Factor A' diag(weight) A, for columns with these relative rounding errors."""
    return Factor(data.reduce(_gram), partial(data.reduce, _root, stack_roots), noise)


def _gram(rows: Rows) -> Array:
    return rows.X.gram(rows.weight)


def _root(rows: Rows) -> Array:
    """Return the triangular factor R in the QR decomposition of diag(sqrt(weight)) A."""
    P = rows.n_columns
    blocks = rows.X.blocks(min_rows=2 * P)
    return triangular_root((np.sqrt(rows.weight[part, None]) * A for part, A in blocks), P)
