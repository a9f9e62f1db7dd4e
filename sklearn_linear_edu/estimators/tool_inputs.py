"""Look after the caller's data in the tools that use it more than once, or change its form."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any

import numpy as np

from .._typing import Array
from .inputs import is_dask
from .row_labels import check_row_order, is_pandas


def disposable(values: Any) -> Any:
    """The values in a form that other code may overwrite without harm, which is usually a copy.

    A step such as ``StandardScaler(copy=False)`` writes its output over its input. If a tool passed
    the same array through it twice, the second result would be scaled twice.
    """
    read_only = isinstance(values, np.ndarray) and not values.flags.writeable
    if read_only or is_dask(values) or isinstance(values, Iterator):
        return values  # These cannot be overwritten, and they may be too large to copy.
    return deepcopy(values)


def check_rows_match(**arguments: Any) -> None:
    """Refuse arguments, in memory or in Dask, whose rows may be in different orders.

    A tool must call this while the arguments still have their row labels, since a Pipeline's steps
    and a conversion to an array drop them.
    """
    given = {name: values for name, values in arguments.items() if values is not None}
    if any(map(is_dask, given.values())):
        from .dask_order import check_dask_order

        check_dask_order(given)
    else:
        check_row_order(**given)


def column_labels(X: Any) -> list[Any] | None:
    """The labels of a table's columns, of any type, or None if X is not a table."""
    labels = getattr(X, "column_names", getattr(X, "columns", None))  # Arrow has the first.
    return None if labels is None else list(labels)


def like(X: Any, values: Array) -> Any:
    """The values, in a table with X's column labels if X is a table."""
    labels = column_labels(X)
    if labels is None:
        return values
    if is_pandas(X):
        from pandas import DataFrame

        return DataFrame(values, columns=X.columns)
    build = getattr(type(X), "from_pydict", type(X))  # Arrow's tables have no constructor.
    return build(dict(zip(labels, values.T, strict=True)))


def in_column_order(name: str, values: Any, labels: list[Any] | None) -> Any:
    """The entries of a Series, or the columns of a DataFrame, in the order of these labels.

    Values without labels of their own are returned as they are, to be read by position. So are
    those with pandas' default labels 0, 1, 2, ..., unless the columns have those numbers too.
    """
    own = list(values.axes[-1]) if is_pandas(values) else column_labels(values)
    if own is None or own == labels:
        return values
    if labels is not None and len(own) == len(set(own)) == len(labels) and set(own) == set(labels):
        return np.asarray(values)[..., [own.index(label) for label in labels]]
    if own == list(range(len(own))):
        return values
    columns = "have no labels" if labels is None else f"are labelled {labels[:10]}"
    raise ValueError(
        f"{name} is labelled {own[:10]}, but the columns that it is for {columns}. Give both the "
        "same labels, or use an array to pair them by position."
    )
