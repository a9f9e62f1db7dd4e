"""The rates of a confusion matrix that scikit-learn lacks."""

import warnings
from typing import Any

import numpy as np
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.metrics import confusion_matrix
from sklearn.utils.multiclass import unique_labels

from ._typing import Array
from .estimators.inputs import read_labels, read_weights
from .estimators.row_labels import check_rows_match

__all__ = ["confusion_rates"]

TP, FN, FP, TN = range(4)
#: Each rate is a / (a + b), for two of the four counts. The text says when that is 0 / 0.
_RATES = {
    "miss_rate": (FN, TP, "no row is in"),
    "fallout": (FP, TN, "every row is in"),
    "specificity": (TN, FP, "every row is in"),
    "false_discovery_rate": (FP, TP, "no row is predicted as"),
    "false_omission_rate": (FN, TN, "every row is predicted as"),
    "negative_predictive_value": (TN, FN, "every row is predicted as"),
}
_AVERAGES = ("auto", "binary", None, "macro", "micro", "weighted")


class Rates(dict[str, Any]):
    """A dict that ``make_scorer`` can multiply by its sign."""

    def __rmul__(self, sign: float) -> dict[str, Any]:
        return {name: sign * value for name, value in self.items()}


def confusion_rates(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Any = None,
    pos_label: Any = None,
    average: str | None = "auto",
    sample_weight: Any = None,
    zero_division: float | str = "warn",
) -> dict[str, Any]:
    """Six rates of a classifier's errors, for one class against the rest.

    =========================  ==============
    miss_rate                  FN / (TP + FN)
    fallout                    FP / (TN + FP)
    specificity                TN / (TN + FP)
    false_discovery_rate       FP / (TP + FP)
    false_omission_rate        FN / (TN + FN)
    negative_predictive_value  TN / (TN + FN)
    =========================  ==============

    For all six in ``cross_validate``, pass ``scoring=make_scorer(confusion_rates)``, with an
    ``average`` or a ``pos_label`` if there are three classes or more.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_samples,)
        The true and the predicted labels.
    labels : array-like, optional
        The classes to report, in order. By default all that occur, sorted. Rows of other classes
        still count, as negatives.
    pos_label : label, optional
        The positive class. By default the later of two in sorted order, as in ``classes_[1]``.
    average : {"auto", "binary", None, "macro", "micro", "weighted"}, default="auto"
        "binary" reports the positive class, and None each class. "macro" is the classes' mean,
        "weighted" their mean by size, and "micro" the rates of their summed counts. "auto" is
        "binary" for two classes or with a ``pos_label``, and otherwise None.
    sample_weight : array-like of shape (n_samples,), optional
        A weight of 2 counts as a repeated row, and 0 as an absent one.
    zero_division : "warn", 0, 1 or NaN, default="warn"
        The value of a rate that is 0 / 0. "warn" gives NaN and a warning.

    Returns
    -------
    dict
        Each rate by name: a float, or an array with a value for each class.

    Examples
    --------
    >>> rates = confusion_rates([0, 0, 0, 0, 1, 1], [0, 0, 0, 1, 1, 0])
    >>> rates["miss_rate"], rates["specificity"]
    (0.5, 0.75)
    >>> confusion_rates(["a", "b", "c", "c"], ["a", "b", "c", "b"])["miss_rate"]
    array([0. , 0. , 0.5])
    """
    if average not in _AVERAGES:
        raise ValueError(f"average must be one of {list(_AVERAGES)}, not {average!r}.")
    if not (zero_division in ("warn", 0, 1) or zero_division != zero_division):
        raise ValueError(f'zero_division must be "warn", 0, 1 or NaN, not {zero_division!r}.')
    seen, matrix = _confusion(y_true, y_pred, sample_weight)
    classes = seen if labels is None else _checked(labels, seen)
    if average == "auto":
        average = "binary" if pos_label is not None or len({*classes, *seen}) <= 2 else None
    if average == "binary":
        classes = [_positive(pos_label, sorted({*classes, *seen}))]
    elif pos_label is not None:
        raise ValueError(f'pos_label is for average="binary", not average={average!r}.')
    counts = np.array([_counts(matrix, np.array([c == label for c in seen])) for label in classes])
    if average == "micro":
        counts = counts.sum(axis=0, keepdims=True)
    elif average == "weighted":  # a class with no rows has no say, even if its rate is undefined
        has_rows = counts[:, TP] + counts[:, FN] > 0
        if has_rows.any():
            classes, counts = np.array(classes, dtype=object)[has_rows].tolist(), counts[has_rows]
    size = counts[:, TP] + counts[:, FN]
    weights = size if average == "weighted" and size.any() else None
    rates = _rates(counts, classes, zero_division)
    if average is None:
        return Rates(rates)
    return Rates({name: float(np.average(rate, weights=weights)) for name, rate in rates.items()})


def _confusion(y_true: Any, y_pred: Any, sample_weight: Any) -> tuple[list[Any], Array]:
    """The labels of the rows that have any weight, and their confusion matrix."""
    check_rows_match(y_true=y_true, y_pred=y_pred, sample_weight=sample_weight)
    true, predicted = read_labels(y_true), read_labels(y_pred)
    if len(true) != len(predicted):
        raise ValueError(f"y_true has {len(true)} rows, but y_pred has {len(predicted)}.")
    weight = read_weights(sample_weight, len(true))
    if not weight.any():
        raise ValueError("There is nothing to count: y_true is empty, or all weights are zero.")
    true, predicted, weight = (a[weight > 0] for a in (true, predicted, weight))
    seen = unique_labels(true, predicted)
    if len(seen) == 1:
        return seen.tolist(), weight.sum().reshape(1, 1)
    return seen.tolist(), confusion_matrix(true, predicted, sample_weight=weight)


def _checked(labels: Any, seen: list[Any]) -> list[Any]:
    classes = read_labels(labels).tolist()
    if len(set(classes)) < len(classes) or not set(classes) & set(seen):
        raise ValueError(f"labels must be distinct, and include one of {seen}, not {classes}.")
    return classes


def _positive(pos_label: Any, classes: list[Any]) -> Any:
    if pos_label is not None:
        alike = isinstance(pos_label, str) == isinstance(classes[0], str)
        if pos_label in classes or (len(classes) == 1 and alike):
            return pos_label
        raise ValueError(f"pos_label={pos_label!r} is not among the labels {classes}.")
    if len(classes) == 2:
        return classes[1]
    if classes in ([-1], [0], [1]):
        return 1
    raise ValueError(
        f"The labels are {classes}, so it is not clear which is positive. Pass pos_label, or "
        "average=None for the rates of each class."
    )


def _counts(matrix: Array, positive: Array) -> list[float]:
    """TP, FN, FP and TN. Each is a sum, never a difference, so that a count of 0 is exactly 0."""
    sides = positive, ~positive
    return [matrix[np.ix_(true, predicted)].sum() for true in sides for predicted in sides]


def _rates(counts: Array, classes: list[Any], zero_division: float | str) -> dict[str, Array]:
    rates, undefined = {}, []
    for name, (a, b, cause) in _RATES.items():
        total = counts[:, a] + counts[:, b]
        fill = np.full(len(counts), np.nan if zero_division == "warn" else float(zero_division))
        rates[name] = np.divide(counts[:, a], total, out=fill, where=total > 0)
        undefined += [
            f"{name}, as {cause} class {classes[k]!r}" for k in np.flatnonzero(total == 0)
        ]
    if undefined and zero_division == "warn":
        text = f"These rates are 0 / 0, and so NaN: {'; '.join(undefined)}. See zero_division."
        warnings.warn(text, UndefinedMetricWarning, stacklevel=3)
    return rates
