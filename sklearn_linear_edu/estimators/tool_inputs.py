"""Look after the caller's data in the tools that use it more than once, or change its form."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any

import numpy as np

from .._typing import Array
from .inputs import is_dask
from .labels import column_labels
from .row_labels import is_pandas


def disposable(values: Any) -> Any:
    """The values in a form that other code may overwrite without harm, which is usually a copy.

    A step such as ``StandardScaler(copy=False)`` writes its output over its input. If a tool passed
    the same array through it twice, the second result would be scaled twice.
    """
    read_only = isinstance(values, np.ndarray) and not values.flags.writeable
    if read_only or is_dask(values) or isinstance(values, Iterator):
        return values  # These cannot be overwritten, and they may be too large to copy.
    return deepcopy(values)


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
