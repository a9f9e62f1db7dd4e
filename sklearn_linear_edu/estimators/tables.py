"""Catch what a conversion of X to floats would get wrong without complaint.

NumPy turns a date into a count of whatever unit it is stored in, and a missing one into -9e18.
"""

from datetime import date, time, timedelta
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import scipy.sparse as sp
from narwhals.stable.v2.dependencies import is_into_dataframe, is_pandas_dataframe

from .._typing import Array

DATES = date, time, timedelta, np.datetime64, np.timedelta64
PLAIN = np.ndarray, sp.csr_matrix, sp.csr_array


def plain_array(X: Any) -> Any:
    """Return X as a float matrix if it is one, or is a numeric pandas table. Otherwise None."""
    if type(X) in PLAIN:
        return X if X.ndim == 2 and X.dtype in (np.float64, np.float32) else None
    if not is_pandas_dataframe(X):
        return None
    dtypes = set(X.dtypes.to_numpy())
    if not dtypes or not all(isinstance(each, np.dtype) and each.kind in "biuf" for each in dtypes):
        return None
    return X.to_numpy(np.float32 if np.result_type(*dtypes) == np.float32 else np.float64)


def plain_names(X: Any) -> Array | None:
    """The names of the columns, if they are strings and all differ: the usual case."""
    names = np.array(getattr(X, "columns", ()), object)
    usual = set(map(type, names)) == {str} and len(set(names)) == len(names)
    return names if usual else None


def as_numbers(X: Any) -> Any:
    """X in a form that scikit-learn's ``check_array`` reads rightly, or an error with the cause."""
    if sp.issparse(X):
        return X
    if is_pandas_dataframe(X):
        # Narwhals would not recognise a sparse column as numeric, and so would read all of it.
        _check_columns(nw.from_native(X.loc[:, [each.kind not in "biufc" for each in X.dtypes]]))
        return X.sparse.to_dense() if _has_nonzero_fill_value(X) else X
    if is_into_dataframe(X):  # a table of Polars, Arrow or the like
        _check_columns(nw.from_native(X))
    elif hasattr(X, "column_names"):  # Arrow's record batch, which Narwhals must convert
        _check_columns(nw.from_arrow(X, backend="pyarrow"))
    elif holds_dates(array := np.asarray(X)):
        columns = array.reshape(len(np.atleast_1d(array)), -1).T
        _refuse(range(len(columns)), [not holds_dates(column) for column in columns])
    elif type(X) is np.ndarray and not X.dtype.isnative:  # or float32 would pass for another type
        return X.astype(X.dtype.newbyteorder("="))
    return X


def holds_dates(array: Array) -> bool:
    if array.dtype.names:
        return any(holds_dates(array[name]) for name in array.dtype.names)
    if array.dtype == object:
        return any(issubclass(kind, DATES) for kind in set(map(type, array.flat)))
    return array.dtype.kind in "mM"


def _has_nonzero_fill_value(frame: Any) -> bool:
    """Whether a pandas table is sparse, but the value that it leaves out is not always 0."""
    left_out = [dtype.fill_value for dtype in frame.dtypes if hasattr(dtype, "fill_value")]
    return len(left_out) == frame.shape[1] and not set(left_out) <= {0}


def _check_columns(table: nw.DataFrame[Any]) -> None:
    _refuse(table.columns, [_is_numeric(column) for column in table.iter_columns()])


def _is_numeric(column: Any) -> bool:
    """Whether the column's type is numeric, or else all of its values can be read as numbers."""
    if column.dtype.is_numeric() or column.dtype == nw.Boolean:
        return True
    if column.implementation.is_polars():  # it has strict types, so text there is meant as text
        return False
    column = column.unique() if column.dtype == nw.Categorical else column
    values = np.array(column.drop_nulls().to_list(), object)
    try:
        values.astype(float)
    except TypeError, ValueError:
        return False
    return values.ndim == 1 and not (column.dtype.is_temporal() or holds_dates(values))


def _refuse(names: Any, numeric: list[bool]) -> None:
    """Raise an error that names the columns which are not numeric, if there are any."""
    if bad := [name for name, good in zip(names, numeric, strict=False) if not good]:
        raise ValueError(
            f"X has columns of text, dates or other values that are not numbers: {bad[:10]}. "
            "Encode them first, for example with OneHotEncoder in a ColumnTransformer. Turn dates "
            "into counts of one unit, such as days since the first."
        )
