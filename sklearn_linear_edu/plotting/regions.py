"""A classifier's regions in the plane of two features."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.patches import Patch
from scipy.special import softmax
from sklearn.base import BaseEstimator, RegressorMixin, is_classifier
from sklearn.inspection import DecisionBoundaryDisplay
from sklearn.pipeline import Pipeline
from sklearn.utils import check_consistent_length, column_or_1d
from sklearn.utils.validation import check_is_fitted

from .._typing import Array
from ..estimators.classifier import Classifier
from ..estimators.wrapped import inside
from .inputs import columns, like, span
from .style import MARKERS, axes, color, label_axes, legend

#: The probabilities at which a class's colour deepens.
LEVELS = (0.0, 0.5, 0.6, 0.7, 0.8, 0.9, 1.001)


class _Field(RegressorMixin, BaseEstimator):
    """A function of two features, as the fitted regressor that scikit-learn's display takes."""

    def __init__(self, function: Callable[[Array], Array]) -> None:
        self.function = function

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def fit(self, X: Array, y: Any = None) -> "_Field":
        return self

    def predict(self, X: Array) -> Array:
        return self.function(X)


def plot_decision_regions(
    model: Any, X: Any, y: Any = None, *, resolution: int = 300, ax: Axes | None = None
) -> Axes:
    """Colour the plane by the predicted class, more deeply where its probability is higher.

    The colour deepens at 0.5, 0.6, 0.7, 0.8 and 0.9. For ``multi_class="ovr"``, hatching marks
    where no class's own model gives a probability above one half, and where several do.

    Parameters
    ----------
    model : fitted classifier, Pipeline or search
        Any scikit-learn classifier will do. One with no probabilities gets flat colours.
    X : array-like of shape (n_samples, 2)
        Gives the range and the names of the axes.
    y : array-like of shape (n_samples,), optional
        With it the rows are drawn too.
    resolution : int, default=300
        Grid points along each axis.
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from sklearn_linear_edu import LogisticRegression
    >>> X, y = [[0, 0], [1, 1]], ["no", "yes"]
    >>> ax = plot_decision_regions(LogisticRegression().fit(X, y), X, y, ax=Figure().subplots())
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['no', 'yes']
    """
    likely = hasattr(model, "predict_proba")
    if not (is_classifier(model) and (likely or hasattr(model, "decision_function"))):
        raise TypeError(
            "plot_decision_regions needs a classifier with predict_proba or decision_function."
        )
    check_is_fitted(model)
    values, names = columns(X)
    if len(names) != 2:
        raise ValueError(f"Decision regions need X with 2 columns, but it has {len(names)}.")
    labels, ax = _labels(y, values, model.classes_), axes(ax)

    responses: dict[str, Array] = {}

    def respond(method: str, grid: Array) -> Array:
        if method not in responses:  # every layer has the same grid
            responses[method] = getattr(model, method)(like(X, grid))
        return responses[method]

    def shares(grid: Array) -> Array:
        if likely:
            return respond("predict_proba", grid)
        z = respond("decision_function", grid)
        return softmax(np.column_stack([0 * z, z]) if z.ndim == 1 else z, axis=1)

    def draw(
        source: Callable[[Array], Array], field: Callable[[Array], Array], **style: Any
    ) -> None:
        DecisionBoundaryDisplay.from_estimator(
            _Field(lambda grid: field(source(grid))),
            span(values),
            eps=0,
            grid_resolution=resolution,
            response_method="predict",
            ax=ax,
            **style,
        )

    keys: list[Any] = []
    for k, label in enumerate(model.classes_):
        depths = np.linspace(*((0.08, 0.5) if likely else (0.25, 0.25)), len(LEVELS) - 1)
        shades = [to_rgba(color(k), alpha) for alpha in depths]
        draw(shares, partial(_where_first, k=k), levels=LEVELS, colors=shades)
        edge = {"plot_method": "contour", "levels": [0], "colors": "0.15", "linewidths": 1.2}
        draw(shares, partial(_lead, k=k), **edge)
        style: dict[str, Any] = {"color": color(k), "edgecolor": "black", "linewidth": 0.5}
        rows = values[:0] if labels is None else values[labels == label]
        keys.append(
            ax.scatter(rows[:, 0], rows[:, 1], s=26, marker=MARKERS[k % 10], zorder=3, **style)
        )
        keys[-1].set_label(str(label))
    if _is_one_vs_rest(model):
        for label, hatch, field in [
            ("claimed by no class", "..", lambda z: -z.max(axis=1)),
            ("claimed by several", "///", lambda z: np.sort(z, axis=1)[:, -2]),
        ]:
            draw(
                partial(respond, "decision_function"),
                field,
                levels=[0, 1e300],
                colors="none",
                hatches=[hatch],
            )
            ax.collections[-1].set_label(label)
            keys.append(Patch(facecolor="none", edgecolor="black", hatch=hatch, label=label))
    label_axes(ax, *names)
    legend(ax, keys, loc="center left", bbox_to_anchor=(1, 0.5))
    return ax


def _where_first(p: Array, k: int) -> Array:
    """Class k's probability where it is the predicted class, and NaN elsewhere."""
    return np.where(p.argmax(axis=1) == k, p[:, k], np.nan)


def _lead(p: Array, k: int) -> Array:
    """By how much class k leads its best rival, which is 0 on its boundary."""
    return p[:, k] - np.delete(p, k, axis=1).max(axis=1)


def _labels(y: Any, values: Array, classes: Array) -> Array | None:
    if y is None:
        return None
    labels = column_or_1d(y)
    check_consistent_length(values, labels)
    if unknown := set(labels.tolist()) - set(classes.tolist()):
        raise ValueError(f"y has labels that the model does not know: {sorted(unknown, key=str)}.")
    return labels


def _is_one_vs_rest(model: Any) -> bool:
    while (inner := model[-1] if isinstance(model, Pipeline) else inside(model)) is not None:
        model = inner
    if isinstance(model, Classifier):
        return len(model._fitted_loss().blocks(len(model.classes_))) > 2
    return getattr(model, "multi_class", None) == "ovr" and len(model.classes_) > 2
