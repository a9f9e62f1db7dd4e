"""Take the offset out of X, and refuse one that cannot be what the user meant.

An offset is a known term of each row's score, such as the logarithm of its exposure. It comes as a
column of X, so that pipelines and scorers hand it on like any other. J holds zeros in the place of
that column, and the fitted model gives it the weight 1.
"""

from functools import partial
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from .._arguments import NONE, Rule
from .._typing import Array
from ..data.rows import Dataset, Rows
from ..losses import Loss
from ..training.diagnosis import column_name
from .labels import by_column

OFFSET = NONE | Rule(
    lambda v: isinstance(v, str | Integral) and not isinstance(v, bool),
    "the name or the position of a column of X (add the offset's values to X as a column)",
)
#: Under a log link, an offset beyond this size stands for a factor of over 1e20.
LARGEST_LOGARITHM = 46.0
PASS_THROUGH = (
    "An offset must keep its values, because its weight is fixed at 1. Pass it through with a "
    'ColumnTransformer, as in ColumnTransformer([("scale", StandardScaler(), other_columns)], '
    'remainder="passthrough", verbose_feature_names_out=False).set_output(transform="pandas").'
)


def offset_column(model: Any, n_features: int) -> int | None:
    """The position of the model's offset among the columns of X, or None if it has none."""
    offset = getattr(model, "offset", None)
    if offset is None:
        return None
    if isinstance(offset, str):
        if not hasattr(model, "feature_names_in_"):
            raise ValueError(
                f"offset={offset!r} names a column, but X has no column names that are strings. "
                'Pass X as a DataFrame. In a Pipeline, set_output(transform="pandas") keeps the '
                "names. Or give the column's position, such as offset=-1 for the last."
            )
        return by_column(model, "offset", {offset: True}, False).index(True)
    if not -n_features <= offset < n_features:
        raise ValueError(f"offset={offset} is no position among the {n_features} columns of X.")
    return int(offset) % n_features


def with_offset_split_off(model: Any, data: Dataset, loss: Loss, column: int) -> Dataset:
    """Check the offset, and return the data with that column moved out of X."""
    data, the_offset = data.always_reading_x(), _described(model, column)
    if (found := data.reduce(partial(_Range.of, column), _Range.joined)).is_missing:
        raise ValueError(f"{the_offset} contains NaN. Drop those rows.")
    if found.least == -np.inf:
        raise ValueError(
            f"{the_offset} contains minus infinity, which is the logarithm of "
            "an exposure of 0. Such a row says nothing about the rate, so drop it."
        )
    if found.greatest == np.inf:
        raise ValueError(f"{the_offset} contains infinity. Drop those rows.")
    extreme = max(found.least, found.greatest, key=abs)
    if loss.has_log_link and abs(extreme) > LARGEST_LOGARITHM:
        raise ValueError(
            f"{the_offset} holds {extreme:g}, which would multiply a prediction "
            f"by e^{extreme:g}. An offset is added to the score, so it must be the logarithm of "
            "the exposure, not the exposure itself."
        )
    return data.map(partial(_split_off, column))


def _described(model: Any, column: int) -> str:
    name = column_name(getattr(model, "feature_names_in_", None), column)
    return f"The offset, column {name} of X,"


def _values(column: int, rows: Rows) -> Array:
    return np.array(rows.X.take_columns(np.array([column])).to_array(), np.float64)


def _split_off(column: int, rows: Rows) -> Rows:
    return rows.replace(X=rows.X.with_zeros_in(np.array([column])), offset=_values(column, rows))


class _Range(NamedTuple):
    """The ends of the offset's values, and whether any is NaN."""

    least: float
    greatest: float
    is_missing: bool

    @classmethod
    def of(cls, column: int, rows: Rows) -> "_Range":
        values = _values(column, rows)
        return cls(values.min(), values.max(), bool(np.isnan(values).any()))

    def joined(self, other: "_Range") -> "_Range":
        least, greatest = min(self.least, other.least), max(self.greatest, other.greatest)
        return _Range(least, greatest, self.is_missing or other.is_missing)


def refuse_scaled_offset(model: Any, data: Dataset) -> None:
    """Raise ``ValueError`` if the offset's values show that a scaler has been fitted to them.

    The estimator cannot see the earlier steps of a Pipeline, so it goes by the marks that they
    leave, which are too exact to arise by chance.
    """
    if (column := offset_column(model, data.n_columns)) is None:
        return
    with np.errstate(all="ignore"):  # values that are not finite are reported later
        mark = _mark_of_standardizing(data, column) or _mark_of_other_scalers(data, column)
    if mark:
        raise ValueError(
            f"{_described(model, column)} has {mark}, so an earlier step has standardised or "
            f"scaled it. {PASS_THROUGH}"
        )


def _mark_of_standardizing(data: Dataset, column: int) -> str | None:
    sums, is_single = data.reduce(partial(_power_sums, column)), data.reduce(_is_float32, max)
    total, first, second = sums.T
    plain, weighted = second / total - (first / total) ** 2
    # pandas divides by N - 1 where scikit-learn divides by N, and a scaler may use the weights.
    variances = [plain, plain * total[0] / (total[0] - 1), weighted]
    is_one = np.isclose(variances, 1, rtol=0, atol=1e-6 if is_single else 1e-10)
    return "a standard deviation of exactly 1" if is_one.any() else None


def _power_sums(column: int, rows: Rows) -> Array:
    """The sums of 1, x and x^2 over the column: without the rows' weights, and with them."""
    return np.array([np.ones(rows.n_rows), rows.weight]) @ _values(column, rows) ** np.arange(3)


def _is_float32(rows: Rows) -> bool:
    return rows.X.dtype == np.float32


def _mark_of_other_scalers(data: Dataset, column: int) -> str | None:
    """A real offset may well run from 0 to 1, so this counts only if a feature has it too."""
    if not isinstance(data, Rows):
        return None
    own = _marks(_values(column, data))
    for other in range(data.n_columns if own else 0):
        if other != column and (shared := own & _marks(_values(other, data))):
            return f"{min(shared)}, as another column has"
    return None


def _marks(values: Array) -> set[str]:
    """The marks of MinMaxScaler, MaxAbsScaler and RobustScaler. Whole numbers have them anyway."""
    if (values == np.rint(values)).all():
        return set()
    least, lower, median, upper, greatest = np.quantile(values, [0, 0.25, 0.5, 0.75, 1])
    misses = {
        "a largest absolute value of exactly 1": max(-least, greatest) - 1,
        "a median of 0 and quartiles exactly 1 apart": abs(median) + abs(upper - lower - 1),
    }
    return {mark for mark, miss in misses.items() if abs(miss) < 1e-6}
