"""Take the offset out of X, and refuse one that cannot be what the user meant.

An offset is a known term of each row's score, such as the logarithm of its exposure. It comes as a
column of X, so that pipelines and scorers hand it on like any other. For the fit, we replace that
column by zeros and add its values to the scores. Afterwards ``coef_`` gets a 1 there.
"""

from functools import partial
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import assert_all_finite

from .._arguments import NONE, Rule
from .._typing import Array
from ..data.rows import Dataset, Rows, as_storage
from ..losses import Loss
from ..training.diagnosis import column_name
from .inputs import read_features
from .labels import by_column, column_labels
from .scaled_offsets import column_values, sign_of_scaling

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
    data = data.always_reading_x()
    _check_range(model, loss, column, data.reduce(partial(_Range.of, column), _Range.joined))
    return data.map(partial(_split_off, column))


def _check_range(model: Any, loss: Loss, column: int, found: _Range) -> None:
    the_offset = _described(model, column)
    if np.isnan(found.least):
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


def _described(model: Any, column: int) -> str:
    name = column_name(getattr(model, "feature_names_in_", None), column)
    return f"The offset, column {name} of X,"


def _split_off(column: int, rows: Rows) -> Rows:
    offset = column_values(column, rows)
    return rows.replace(X=rows.X.with_zeros_in(np.array([column])), offset=offset)


class _Range(NamedTuple):
    """The ends of the offset's values. Both are NaN if any value is."""

    least: float
    greatest: float

    @classmethod
    def of(cls, column: int, rows: Rows) -> _Range:
        return cls.of_values(column_values(column, rows))

    @classmethod
    def of_values(cls, values: Array) -> _Range:
        return cls(values.min(), values.max())

    def joined(self, other: _Range) -> _Range:
        least = np.minimum(self.least, other.least)
        return _Range(least, np.maximum(self.greatest, other.greatest))


def check_training_offset(model: Any, X: Any, data: Dataset) -> None:
    """Raise ``ValueError`` if it is unclear which column is the offset, or if it was scaled."""
    if (column := offset_column(model, data.n_columns)) is None:
        return
    labels = column_labels(X) or []
    if model.offset in labels and labels.index(model.offset) != column:
        raise ValueError(
            f"offset={model.offset} could mean the column at that position, or the one with that "
            "label. Give the columns of X names that are strings, and pass the offset's name."
        )
    if sign := sign_of_scaling(data, column, is_logarithm=not model._loss().is_of_residual):
        raise ValueError(
            f"{_described(model, column)} has {sign}, so an earlier step has standardised or "
            f"scaled it. {PASS_THROUGH}"
        )


def read_new_rows(model: Any, X: Any) -> Any:
    """Check the X that a fitted model is to predict for, and return it as an array or a matrix."""
    if model.offset is None:
        return read_features(model, X, reset=False, ensure_all_finite=True)
    X, column = read_features(model, X, reset=False), offset_column(model, model.n_features_in_)
    assert column is not None
    values = as_storage(X).take_columns(np.array([column])).to_array()
    _check_range(model, model._loss(), column, _Range.of_values(values))
    assert_all_finite(X, input_name="X")
    return X
