"""Basis functions, alone or weighted into a fitted curve."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from sklearn.base import clone, is_classifier
from sklearn.utils import check_consistent_length, column_or_1d
from sklearn.utils.validation import check_is_fitted

from .._typing import Array
from ..basis import GaussianBasis, SigmoidBasis
from ..estimators.labels import in_column_order
from ..estimators.row_labels import check_rows_match
from ..estimators.tool_inputs import like
from ..estimators.weights import coefficients
from .inputs import columns
from .runs import fitted, numbered
from .style import PLAIN, axes, color, dots, frame, label_axes, legend


def plot_basis(
    model: Any, X: Any = None, y: Any = None, *, column: int | str = 0, ax: Axes | None = None
) -> Axes:
    """Draw the functions of a basis, or those of a fitted model times their weights, and their sum.

    Parameters
    ----------
    model : GaussianBasis, SigmoidBasis, or fitted Pipeline or search
        A Pipeline must have one input column and one output. Its steps may be any transformers.
    X : array-like, optional
        Gives the range to draw. A Pipeline needs it, and so does a basis that is not fitted yet.
    y : array-like, optional
        With it, a Pipeline's figure shows the data too, and keeps its scale.
    column : int or str, default=0
        For a basis of several input columns, the one to draw.
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> len(plot_basis(GaussianBasis(5), [[0], [1]], ax=Figure().subplots()).lines)
    5
    """
    if not isinstance(model, GaussianBasis | SigmoidBasis):
        return _draw_fit(model, X, y, ax)
    basis = model if X is None or hasattr(model, "centers_") else clone(model).fit(X)
    check_is_fitted(basis, "centers_", msg="This %(name)s is not fitted yet. Fit it, or pass X.")
    names = list(getattr(basis, "feature_names_in_", numbered(basis.n_features_in_)))
    if column not in names and column not in range(len(names)):
        raise ValueError(f"column must be an index below {len(names)} or a name, not {column!r}.")
    j = names.index(column) if isinstance(column, str) else column
    centers, width = basis.centers_[:, j], basis.width_[j]
    if X is not None and hasattr(basis, "feature_names_in_"):
        X = in_column_order("X", X, names)
    ends = np.r_[centers - 2 * width, centers + 2 * width] if X is None else columns(X)[0][:, j]
    x, ax = _across(ends), axes(ax)
    for k, center in enumerate(centers):
        ax.plot(x, basis._function((x - center) / width), color=color(k))
    label_axes(ax, str(names[j]), "value of the basis function")
    return ax


def _across(values: Array) -> Array:
    return np.linspace(values.min(), values.max(), 400)


def _draw_fit(model: Any, X: Any, y: Any, ax: Axes | None) -> Axes:
    inner = fitted(model)
    if X is None:
        raise ValueError("To draw a fitted model, plot_basis needs X, for the range of the axis.")
    check_rows_match(X=X, y=y)
    (values, names), coef = columns(X), np.atleast_2d(coefficients(inner.estimator))
    if len(names) > 1 or len(coef) > 1:
        raise ValueError(
            "A fitted curve needs one input column and one output. To draw the functions of one "
            "column, pass the basis itself, and column=."
        )
    x, ax = _across(values), axes(ax)
    terms = columns(inner.transform(like(X, x[:, None])))[0] * coef
    total = terms.sum(axis=1) + inner.estimator.intercept_
    on_scores = is_classifier(inner.estimator) or _has_link(inner.estimator)
    score = "log-odds" if hasattr(inner.estimator, "predict_proba") else "score"
    low, high = _limits(total, terms, None if y is None or on_scores else column_or_1d(y))
    label, largest = "basis function times its weight", np.abs(terms).max()
    label += f" (up to {largest:.2g})" * bool(terms.min() < low or terms.max() > high)
    faint: dict[str, Any] = {"linewidth": 1, "alpha": 0.8 if terms.shape[1] < 10 else 0.3}
    keys: list[Any] = ax.plot(x, terms, color=color(0), label=label, **faint)[:1]
    keys += ax.plot(x, total, color=color(1), linewidth=2.5, label="their sum, plus the intercept")
    frame(ax, low, high)
    label_axes(ax, names[0], score if on_scores else "prediction")
    if y is not None:
        check_consistent_length(values, y)
        keys.append(_draw_data(ax, values[:, 0], column_or_1d(y), on_scores))
    legend(ax, keys)
    return ax


def _has_link(regressor: Any) -> bool:
    scores = np.array([-1.0, 2.0])
    return not np.array_equal(regressor._loss().predict(scores), scores)


def _limits(total: Array, terms: Array, data: Array | None) -> tuple[float, float]:
    """The data and the fit set the scale. An overfitted model's terms are huge, and cancel."""
    low, high = (total.min(), total.max()) if data is None else (data.min(), data.max())
    height = high - low or np.abs(terms).max() or 1.0
    shown = [np.array([low, high]), total.clip(low - height / 2, high + height / 2)]
    if low - height <= terms.min() and terms.max() <= high + height:
        shown.append(terms.ravel())
    return np.concatenate(shown).min(), np.concatenate(shown).max()


def _draw_data(ax: Axes, x: Array, y: Array, own_axis: bool) -> Any:
    """Labels and counts are not on the scores' scale, so they get an axis of their own."""
    if own_axis:
        ax = ax.twinx()
        ax.set_ylabel("data")
    if y.dtype.kind not in "iuf":
        labels, y = np.unique(y, return_inverse=True)
        ax.set_yticks(range(len(labels)), [str(label) for label in labels], **PLAIN)
    return ax.scatter(x, y, color="black", zorder=3, label="data", **dots(2 * len(x)))
