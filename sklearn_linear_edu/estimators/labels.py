"""Arguments whose labels name the columns of X, the targets or the classes.

Labels are never ignored. An argument that names columns is put into the order of X. Where labels
and positions disagree and we cannot tell which the user means, the argument is refused.
``row_labels.py`` does the same for the rows.
"""

from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any

import numpy as np

from .._typing import Array
from .row_labels import is_pandas


def column_labels(X: Any) -> list[Any] | None:
    """The labels of a table's columns, of any type, or None if X is not a table."""
    labels = getattr(X, "column_names", getattr(X, "columns", None))  # Arrow has the first.
    return None if labels is None else list(labels)


def names_columns(given: Any) -> bool:
    """Whether this is a dict, or a pandas object whose labels for the columns are strings."""
    if isinstance(given, Mapping):
        return True
    return is_pandas(given) and all(isinstance(key, str) for key in given.axes[-1])


def by_column(model: Any, argument: str, given: Any, default: Any = None) -> Any:
    """The values in the order of X's columns. A column that is not named gets the ``default``.

    Without a default every column must be named. An argument without names is returned as it is.
    """
    if not names_columns(given):
        return given
    names = getattr(model, "feature_names_in_", None)
    if names is None:
        raise ValueError(
            f"{argument} names columns, but X has no column names that are strings. Pass X as a "
            'DataFrame. In a Pipeline, set_output(transform="pandas") keeps the names. Or, if the '
            f"values are in the order of the columns, pass {argument} as a list or an array."
        )
    known, values = set(names), dict(given.items())
    if len(values) < len(given.keys()):
        raise ValueError(f"{argument} names a column more than once.")
    if unknown := [key for key in values if key not in known]:
        ends = [name for name in names if name.endswith(f"__{unknown[0]}")]
        alike = ends or get_close_matches(str(unknown[0]), names) or names[:10].tolist()
        raise ValueError(f"{argument} names {unknown}, which X lacks. It has columns like {alike}.")
    if default is None and (missing := [name for name in names if name not in values]):
        raise ValueError(f"{argument} goes by column name, but has no value for {missing[:10]}.")
    return given[names] if np.ndim(given) == 2 else [values.get(name, default) for name in names]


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


def check_numbered_columns(X: Any, **arguments: Any) -> None:
    """Refuse a pandas argument that holds X's column numbers in another order.

    scikit-learn takes only strings for column names, so such labels cannot be aligned later.
    """
    for argument, given in arguments.items():
        if is_pandas(given) and not names_columns(given):
            own = given.axes[-1]
            _check_order(argument, own, getattr(X, "columns", range(len(own))), "the columns of X")


def target_labels(y: Any, known: Array | None) -> Array | None:
    """Return the labels of y's columns, or ``known`` if it has none. Refuse a reordered y."""
    if (columns := column_labels(y)) is None:
        return known
    labels = np.array([str(label) for label in columns])
    if known is not None:
        _check_order("y", labels, known, "the targets that the model was fitted on")
    return labels


def check_outputs(model: Any, targets: Array | None, **arguments: Any) -> None:
    """Refuse a pandas argument with a row for each class or target, if its labels are reordered."""
    outputs = getattr(model, "classes_", targets)
    for argument, given in arguments.items():
        by_output = is_pandas(given) and (given.ndim == 2 or not argument.startswith("coef"))
        if by_output and outputs is not None:
            _check_order(argument, given.index, outputs, "the model's classes or targets")


def _check_order(argument: str, labels: Any, expected: Any, what: str) -> None:
    labels, expected = ([str(label) for label in each] for each in (labels, expected))
    if labels != expected and sorted(labels) == sorted(expected):
        raise ValueError(
            f"{argument} has the labels of {what} in another order: {labels[:10]}, where "
            f"{expected[:10]} is expected. Reorder it, or pass it as an array to go by position."
        )
