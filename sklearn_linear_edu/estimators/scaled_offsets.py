"""Recognise an offset that an earlier step of a Pipeline has scaled.

An estimator cannot see the steps before it. But a scaler leaves a telltale statistic in the columns
that it was fitted to, such as a standard deviation of exactly 1, so we look for those.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .._typing import Array
from ..data.rows import Dataset, Rows

#: A statistic that is within this of its telltale value has it, but for float32's rounding.
EXACT = 1e-6


def column_values(column: int, rows: Rows) -> Array:
    return np.array(rows.X.take_columns(np.array([column])).to_array(), np.float64)


@np.errstate(all="ignore")  # values that are not finite are reported elsewhere
def sign_of_scaling(data: Dataset, column: int, is_logarithm: bool) -> str | None:
    """Describe the statistic which shows that this column was scaled, or return None.

    A real offset can have such a statistic by chance: 1, 2 and 3 have a standard deviation of 1,
    and a fraction may well run from 0 to 1. Then we ask the features to confirm it.
    ``is_logarithm`` says that the offset is a log exposure or a log-odds, where chance is unlikely.
    """
    if _is_standardized(data, column):
        is_whole = data.reduce(partial(_holds_whole_numbers, column), min)
        if not is_whole or _is_shared(data, _is_standardized, column):
            return "a standard deviation of exactly 1"
    if not isinstance(data, Rows):
        return None
    for sign, (is_scaled, may_be_scaled) in OTHER_SCALERS.items():
        if not is_scaled(data, column):
            continue
        if _is_shared(data, is_scaled, column):
            return sign
        # A 0/1 column looks the same before and after scaling, so it proves little. It counts only
        # if every feature could be the scaler's output.
        features = (column_values(j, data) for j in range(data.n_columns) if j != column)
        counts = is_logarithm and data.n_columns > 1 and not _holds_whole_numbers(column, data)
        if counts and all(map(may_be_scaled, features)):
            return sign
    return None


def _is_shared(data: Dataset, is_scaled: Callable[[Any, int], bool], column: int) -> bool:
    """Whether another column has the statistic too, and not just by holding whole numbers."""
    others = (j for j in range(data.n_columns) if j != column)
    return isinstance(data, Rows) and any(
        is_scaled(data, j) and not _holds_whole_numbers(j, data) for j in others
    )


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


def _has_largest_size_one(rows: Rows, column: int) -> bool:
    """MinMaxScaler, MaxAbsScaler and QuantileTransformer leave this."""
    return bool(abs(np.abs(column_values(column, rows)).max() - 1) < EXACT)


def _has_quartiles_one_apart(rows: Rows, column: int) -> bool:
    """RobustScaler leaves this."""
    lower, median, upper = np.quantile(column_values(column, rows), [0.25, 0.5, 0.75])
    return bool(abs(median) + abs(upper - lower - 1) < EXACT)


#: Each statistic, with a test for it, and a test of whether an indicator could have been scaled so.
OTHER_SCALERS: dict[str, tuple[Callable[[Rows, int], bool], Callable[[Array], bool]]] = {
    "a largest absolute value of exactly 1, like other columns": (
        _has_largest_size_one,
        lambda x: np.abs(x).max() in (0, 1),
    ),
    "a median of 0 and quartiles exactly 1 apart, like other columns": (
        _has_quartiles_one_apart,
        lambda x: np.median(x) == 0,
    ),
}
