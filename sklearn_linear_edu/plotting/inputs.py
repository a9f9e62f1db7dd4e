"""Read the columns of X for an axis, and find the range that it must cover."""

from typing import Any

import numpy as np
from sklearn.utils import check_array

from .._typing import Array
from ..estimators.labels import column_labels
from ..estimators.tables import as_numbers
from .runs import numbered


def columns(X: Any) -> tuple[Array, list[str]]:
    """X as a dense array of numbers, and a name for each column."""
    values = check_array(as_numbers(X), accept_sparse=True, dtype=np.float64, input_name="X")
    values = values if isinstance(values, np.ndarray) else values.toarray()
    names = column_labels(X)
    return values, [str(name) for name in (numbered(values.shape[1]) if names is None else names)]


def span(values: Array, margin: float = 0.08) -> Array:
    """The low and the high corner of a box around the rows."""
    low, high = values.min(axis=0), values.max(axis=0)
    pad = margin * np.where(high > low, high - low, np.maximum(np.abs(high), 1.0))
    return np.array([low - pad, high + pad])
