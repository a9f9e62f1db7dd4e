"""The data, a model's fitted curve, and the residuals between them."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from sklearn.base import is_classifier
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, TargetEncoder
from sklearn.utils import check_consistent_length, column_or_1d

from .._typing import Array
from ..estimators.row_labels import check_rows_match
from ..estimators.tool_inputs import like
from ..estimators.weights import coefficients
from ..estimators.wrapped import Unwrapped
from .inputs import columns
from .runs import fitted
from .style import axes, color, dots, frame, label_axes, legend

#: A column that goes through one of these holds categories, with no curve between them.
ENCODERS = OneHotEncoder, OrdinalEncoder, TargetEncoder


def plot_fit(model: Any, X: Any, y: Any, *, residuals: bool = True, ax: Axes | None = None) -> Axes:
    """Draw the data, the fitted curve, and each row's residual as a vertical line between them.

    If X has several columns, or one of categories, the horizontal axis is the prediction,
    and the curve is the diagonal on which y equals it. For a classifier of two classes, the curve
    is the probability of the second, whose rows are drawn at 1.

    Parameters
    ----------
    model : fitted estimator, Pipeline or search
        It must have one output.
    X, y
        The rows to draw. They need not be the training rows.
    residuals : bool, default=True
        Whether to draw the vertical lines.
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from sklearn_linear_edu import LinearRegression
    >>> X, y = [[0], [1], [2]], [1, 3, 4]
    >>> plot_fit(LinearRegression().fit(X, y), X, y, ax=Figure().subplots()).get_xlabel()
    'x0'
    """
    inner = fitted(model)
    check_rows_match(X=X, y=y)
    check_consistent_length(X, y)
    (observed, y_name), predicted = _observed(inner.estimator, y), _predict(inner, X)
    if (feature := _only_feature(inner, X)) is not None:
        x, x_name = feature
        across = np.union1d(np.linspace(x.min(), x.max(), 400), x[:1000])
        curve, label = _predict(inner, like(X, across[:, None])), "fitted curve"
    else:
        x, x_name, label = predicted, "prediction", "y equal to the prediction"
        across = curve = np.array([x.min(), x.max()])

    ax, style = axes(ax), dots(len(x))
    keys: list[Any] = [ax.scatter(x, observed, color="black", zorder=3, label="data", **style)]
    keys += ax.plot(across, curve, color=color(0), linewidth=2, label=label)
    if residuals:
        look = {"color": color(1), "linewidth": 0.8, "alpha": style["alpha"], "label": "residuals"}
        keys.append(ax.vlines(x, predicted, observed, **look))
    # An overfitted curve can swing far beyond the data, which must stay readable.
    low, high = min(observed.min(), predicted.min()), max(observed.max(), predicted.max())
    in_view = curve.clip(low - (high - low) / 2, high + (high - low) / 2)
    frame(ax, min(low, in_view.min()), max(high, in_view.max()))
    label_axes(ax, x_name, y_name)
    legend(ax, keys)
    return ax


def _observed(estimator: Any, y: Any) -> tuple[Array, str]:
    """Return y on the scale of the curve, and a name for that scale."""
    if len(np.atleast_2d(coefficients(estimator))) > 1:
        raise ValueError(
            "plot_fit draws one curve, but this model has several targets or classes. Fit one "
            "target at a time, or draw the classes with plot_decision_regions."
        )
    if not is_classifier(estimator):
        name = getattr(y, "name", None)
        return column_or_1d(y, dtype=np.float64), "y" if name in (None, "") else str(name)
    if not hasattr(estimator, "predict_proba"):
        raise ValueError(
            "plot_fit draws a classifier's probability, and this loss gives none. "
            "plot_decision_regions draws its classes."
        )
    labels, classes = column_or_1d(y), estimator.classes_
    if len(unknown := np.setdiff1d(labels, classes)):
        raise ValueError(
            f"y holds {unknown[0]}, which is not among the classes {classes.tolist()}."
        )
    return 1.0 * (labels == classes[1]), f"probability of {classes[1]}"


def _predict(inner: Unwrapped, X: Any) -> Array:
    estimator, features = inner.estimator, inner.transform(X)
    if is_classifier(estimator):
        return np.asarray(estimator.predict_proba(features))[:, 1]
    return np.ravel(estimator.predict(features))


def _only_feature(inner: Unwrapped, X: Any) -> tuple[Array, str] | None:
    """Return the values and the name of X's column, if it has just one and that is numeric."""
    parts = [*inner.steps, *(part for step in inner.steps for part in step.get_params().values())]
    if np.shape(X)[1:] != (1,) or any(isinstance(part, ENCODERS) for part in parts):
        return None
    try:
        values, names = columns(X)
    except TypeError, ValueError:  # categories or gaps, which a Pipeline's steps have handled
        return None
    return values[:, 0], names[0]
