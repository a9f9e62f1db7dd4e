"""Turn X, y and weights, as users hold them, into arrays, or say what is wrong with them.

NaN and infinity in X are found later, by the first pass that the fit makes anyway.
"""

from functools import lru_cache
from numbers import Real
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.utils.validation import check_array, column_or_1d, validate_data

from .._typing import Array
from ..data.rows import Rows, as_storage
from ..kernels.lines import check_structure
from .tables import PLAIN, as_numbers, holds_dates, plain_array, plain_names


def is_dask(X: Any) -> bool:
    """Whether X is one of Dask's own collections, without importing Dask to ask."""
    return _is_from_dask(X.__class__)


@lru_cache(maxsize=32)
def _is_from_dask(cls: type) -> bool:
    return any(kind.__module__.split(".")[0] == "dask" for kind in cls.__mro__)


def computed(*values: Any) -> list[Any]:
    """The values, with any Dask collections among them brought into memory."""
    return [value.compute() if is_dask(value) else value for value in values]


def read_features(model: Any, X: Any, reset: bool | None, **options: Any) -> Any:
    """Return X as an array or a CSR matrix.

    ``reset=True`` records the number and names of its columns in the model, False checks them
    against the model's, and None does neither.
    """
    if isinstance(X, np.ndarray) and np.ma.is_masked(X):
        raise ValueError("X has masked (missing) values. Drop those rows, or fill them.")
    if sp.issparse(X) and X.format in ("csr", "csc") and X.ndim == 2:
        check_structure(len(X.data), X.indices, X.indptr, X.shape[1 if X.format == "csr" else 0])
    # A memory map may be larger than memory, so it keeps its dtype, and is converted in blocks.
    mapped = isinstance(X, np.memmap) and X.dtype.kind in "biuf"
    options = {"ensure_all_finite": False, **options}
    array: Any = plain_array(X)
    is_ready = array is not None and 0 not in array.shape
    if not is_ready or options["ensure_all_finite"]:
        array = as_numbers(X)
        dtype = None if mapped else [np.float64, np.float32]
        array = check_array(
            array, accept_sparse="csr", dtype=dtype, input_name="X", estimator=model, **options
        )
    if reset and type(X) in PLAIN and not hasattr(model, "feature_names_in_"):
        model.n_features_in_ = array.shape[1]  # this saves a fifth of a small fit's time
    elif reset and is_ready and (names := plain_names(X)) is not None:
        model.n_features_in_, model.feature_names_in_ = len(names), names
    elif reset is not None:
        table = X if hasattr(X, "shape") else array
        validate_data(model, table, reset=reset, skip_check_array=True)
    return array


def _as_array(y: Any) -> Array:
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    if sp.issparse(y):
        raise TypeError("y is a sparse matrix. Pass it as a dense array, with y.toarray().")
    if np.ma.is_masked(y):
        raise ValueError("y has masked (missing) values. Drop those rows.")
    if hasattr(y, "isna") and np.asarray(y.isna()).any():
        raise ValueError("Input y contains NaN (a missing value). Drop those rows.")
    array = np.asarray(y)
    if array.ndim not in (1, 2) or array.shape[1:] == (0,):
        raise ValueError(
            f"y must have one value or row for each row of X, but has shape {array.shape}."
        )
    if array.dtype.kind == "c":
        raise ValueError("Complex data not supported: y must be real.")
    return array


def read_targets(y: Any) -> Array:
    """A regressor's y, as float64 of one or two dimensions."""
    array = _as_array(y)
    try:
        if holds_dates(array):
            raise TypeError("it holds dates or durations, which have no one unit")
        return np.asarray(array, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"y must hold numbers ({error}). For classes, use LogisticRegression."
        ) from error


def read_one_target(y: Any) -> Array:
    """The y of a regressor that takes one target, as float64 of one dimension."""
    array = read_targets(y)
    if array.ndim == 2 and array.shape[1] > 1:
        raise ValueError(
            f"y should be a 1d array, but has shape {array.shape}. For several targets, use "
            "GeneralizedRegressor."
        )
    return array if array.ndim == 1 else column_or_1d(array, warn=True)


def read_labels(y: Any) -> Array:
    """A classifier's y, as one label a row."""
    labels = _as_array(y)
    if labels.ndim == 2 and labels.shape[1] > 1:
        raise ValueError(
            f"y should be a 1d array of labels, but has shape {labels.shape}. If it is one-hot "
            "encoded, pass y.argmax(axis=1)."
        )
    if labels.ndim == 2:
        labels = column_or_1d(labels, warn=True)
    # NumPy turns the NaN in a list of strings into "nan", so such a list is looked at as given.
    if labels.dtype == object or (
        labels.dtype.kind == "U" and isinstance(y, list) and np.ndim(y[0]) == 0
    ):
        labels = _one_type(labels, labels if labels.dtype == object else y)
    if labels.dtype.kind in "mM" and np.isnat(labels).any():
        raise ValueError("Input y contains NaT (a missing label). Drop those rows.")
    if labels.dtype.kind == "f":
        if not np.isfinite(labels).all():
            raise ValueError(
                f"Input y contains {'NaN' if np.isnan(labels).any() else 'infinity'}. Drop "
                "those rows."
            )
        if (fractional := labels != np.round(labels)).any():
            raise ValueError(
                "Unknown label type: continuous. y holds values such as "
                f"{labels[fractional][0]:g}, "
                "but a classifier needs classes. To predict a quantity, use a regressor."
            )
    return labels


def _one_type(labels: Array, given: Any) -> Array:
    """Check that labels of dtype object are all strings or all numbers, and convert numbers."""
    types = set(map(type, list(given) if isinstance(given, list) else given.tolist()))
    if all(issubclass(kind, str) for kind in types):
        return labels
    if all(issubclass(kind, Real | np.bool_) for kind in types):
        return np.array(list(given))
    if any(value is None or (isinstance(value, float) and value != value) for value in given):
        raise ValueError("Input y contains NaN or None (a missing label). Drop those rows.")
    names = sorted(kind.__name__ for kind in types)
    raise ValueError(
        f"Unknown label type: y holds {names}. Labels must be all strings or all numbers."
    )


def read_weights(sample_weight: Any, n_rows: int) -> Array:
    if sample_weight is None:
        return np.ones(n_rows)
    try:
        if holds_dates(np.asarray(sample_weight)):
            raise TypeError("it holds dates or durations, which have no one unit")
        weight = np.asarray(sample_weight, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"sample_weight must hold numbers, with none missing ({error})."
        ) from error
    if weight.ndim == 0:
        weight = np.full(n_rows, weight)
    if weight.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weight.shape}, but X has {n_rows} rows.")
    if not np.isfinite(weight).all():
        raise ValueError("sample_weight contains NaN or infinity.")
    if (weight < 0).any():
        raise ValueError(f"sample_weight must not be negative, but holds {weight.min():g}.")
    return weight


def as_rows(X: Any, y: Array, sample_weight: Any) -> Rows:
    """Checked X and y as a block of rows, with labels and weights still as given."""
    if len(y) != X.shape[0]:
        raise ValueError(
            f"X and y have inconsistent numbers of samples: X has {X.shape[0]} rows and y has "
            f"{len(y)}."
        )
    return Rows(as_storage(X), y, read_weights(sample_weight, len(y)))
