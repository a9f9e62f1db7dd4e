"""Read the columns of X for an axis, and build new rows in the form that a model was given."""

from typing import Any

import numpy as np
from sklearn.utils import check_array

from .._typing import Array
from .runs import numbered


def columns(X: Any) -> tuple[Array, list[str]]:
    """X as a dense array of numbers, and a name for each column."""
    values = check_array(X, accept_sparse=True, dtype=np.float64, input_name="X")
    values = values if isinstance(values, np.ndarray) else values.toarray()
    return values, [str(name) for name in getattr(X, "columns", numbered(values.shape[1]))]


def like(X: Any, values: Array) -> Any:
    """The values, in a data frame with X's columns if X is one."""
    if not hasattr(X, "columns"):
        return values
    return type(X)(dict(zip(X.columns, values.T, strict=True)))


def span(values: Array, margin: float = 0.08) -> Array:
    """The low and the high corner of a box around the rows."""
    low, high = values.min(axis=0), values.max(axis=0)
    pad = margin * np.where(high > low, high - low, np.maximum(np.abs(high), 1.0))
    return np.array([low - pad, high + pad])
