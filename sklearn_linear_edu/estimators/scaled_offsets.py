"""Recognise an offset that an earlier step of a Pipeline has scaled.

An estimator cannot see the steps before it. But a scaler leaves a telltale statistic in the columns
that it was fitted to, such as a standard deviation of exactly 1, so we look for those.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from .._typing import Array
from ..data.rows import Dataset, Rows

#: A statistic that is within this of its telltale value has it, but for float32's rounding.
EXACT = 1e-6


def column_values(column: int, rows: Rows) -> Array:
    return np.array(rows.X.take_columns(np.array([column])).to_array(), np.float64)


@np.errstate(all="ignore")  # values that are not finite are reported elsewhere
def sign_of_scaling(data: Dataset, column: int) -> str | None:
    """Describe the statistic which shows that this column was scaled, or return None."""
    if data.reduce(partial(_holds_whole_numbers, column), min):
        return None  # such as 1, 2 and 3, which have a standard deviation of 1 by chance
    if _is_standardized(data, column):
        return "a standard deviation of exactly 1"
    if not isinstance(data, Rows):
        return None
    if _shared(data, column, _has_largest_size_one, lambda x: np.abs(x).max() in (0, 1)):
        return "a largest absolute value of exactly 1, like other columns"
    if _shared(data, column, _has_quartiles_one_apart, lambda x: np.median(x) == 0):
        return "a median of 0 and quartiles exactly 1 apart, like other columns"
    return None


def _holds_whole_numbers(column: int, rows: Rows) -> bool:
    values = column_values(column, rows)
    return bool((values == np.rint(values)).all())


def _is_standardized(data: Dataset, column: int) -> bool:
    sums, is_single = data.reduce(partial(_power_sums, column)), data.reduce(_is_float32, max)
    total, first, second = sums.T
    plain, weighted = second / total - (first / total) ** 2
    # pandas divides by N - 1 where scikit-learn divides by N, and a scaler may use the weights.
    variances = [plain, plain * total[0] / (total[0] - 1), weighted]
    return bool(np.isclose(variances, 1, rtol=0, atol=EXACT if is_single else 1e-10).any())


def _power_sums(column: int, rows: Rows) -> Array:
    """The sums of 1, x and x^2 over the column: without the rows' weights, and with them."""
    powers = column_values(column, rows) ** np.arange(3)
    return np.array([np.ones(rows.n_rows), rows.weight]) @ powers


def _is_float32(rows: Rows) -> bool:
    return rows.X.dtype == np.float32


def _has_largest_size_one(x: Array) -> bool:
    """MinMaxScaler, MaxAbsScaler and QuantileTransformer leave this."""
    return bool(abs(np.abs(x).max() - 1) < EXACT)


def _has_quartiles_one_apart(x: Array) -> bool:
    """RobustScaler leaves this."""
    lower, median, upper = np.quantile(x, [0.25, 0.5, 0.75])
    return bool(abs(median) + abs(upper - lower - 1) < EXACT)


def _shared(
    rows: Rows, column: int, is_scaled: Callable[[Array], bool], may_be: Callable[[Array], bool]
) -> bool:
    """Whether the column shows a scaler's statistic, and the features confirm it.

    A real offset may well run from 0 to 1, so its own statistic is not enough. One feature that
    also shows it will do. Indicators show it whether they were scaled or not, so if the features
    are all whole numbers, we ask that every one of them ``may_be`` scaled.
    """
    if not is_scaled(column_values(column, rows)):
        return False
    all_may_be = rows.n_columns > 1
    for other in set(range(rows.n_columns)) - {column}:
        values = column_values(other, rows)
        if not _holds_whole_numbers(other, rows) and is_scaled(values):
            return True
        all_may_be = all_may_be and (may_be(values) or is_scaled(values))
    return all_may_be
