"""Look after the caller's data in the tools that use it more than once, or change its form."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.stable.v2.dependencies import is_into_dataframe

from .._typing import Array
from .inputs import is_dask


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
    if not is_into_dataframe(X):
        return values
    table = nw.from_native(X)
    columns = dict(zip(table.columns, values.T, strict=True))
    return nw.from_dict(columns, backend=table.implementation).to_native()
