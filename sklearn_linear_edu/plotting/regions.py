"""A classifier's regions in the plane of two features, or its probabilities along one."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from scipy.special import softmax
from sklearn.base import BaseEstimator, RegressorMixin, is_classifier
from sklearn.inspection import DecisionBoundaryDisplay
from sklearn.pipeline import Pipeline
from sklearn.utils import check_consistent_length, column_or_1d
from sklearn.utils.validation import check_is_fitted

from .._typing import Array
from ..estimators.classifier import Classifier
from ..estimators.row_labels import check_rows_match
from ..estimators.tool_inputs import disposable, like
from ..estimators.wrapped import inside
from .inputs import columns, span
from .style import MARKERS, axes, color, dots, label_axes, legend
from .views import lead

#: The probabilities at which a class's colour deepens.
LEVELS = (0.0, 0.5, 0.6, 0.7, 0.8, 0.9, 1.001)
#: Gives a number, or one for each class, at each row of a grid.
Field = Callable[[Array], Array]


class _Field(RegressorMixin, BaseEstimator):
    """A function of two features, as the fitted regressor that scikit-learn's display takes."""

    def __init__(self, function: Field) -> None:
        self.function = function

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def fit(self, X: Array, y: Any = None) -> _Field:
        return self

    def predict(self, X: Array) -> Array:
        return self.function(X)


class _Responses:
    """A classifier's answers on a figure's grid. Every layer has the same grid."""

    def __init__(self, model: Any, X: Any) -> None:
        self.model, self.X, self.has_probabilities = model, X, hasattr(model, "predict_proba")
        self.known: dict[str, Array] = {}

    def _ask(self, method: str, grid: Array) -> Array:
        if method not in self.known:
            self.known[method] = getattr(self.model, method)(like(self.X, disposable(grid)))
        return self.known[method]

    def scores(self, grid: Array) -> Array:
        z = self._ask("decision_function", grid)
        return np.column_stack([0 * z, z]) if z.ndim == 1 else z

    def probabilities(self, grid: Array) -> Array:
        """The probabilities, or else numbers in the same order as the scores."""
        return (
            self._ask("predict_proba", grid)
            if self.has_probabilities
            else softmax(self.scores(grid), 1)
        )


def plot_decision_regions(
    model: Any, X: Any, y: Any = None, *, resolution: int = 300, ax: Axes | None = None
) -> Axes:
    """Colour the plane by the predicted class, more deeply where its probability is higher.

    The colour deepens at 0.5, 0.6, 0.7, 0.8 and 0.9. For ``multi_class="ovr"``, each class's own
    model has a dashed line where its probability is one half. Hatching marks where no class is
    above that, and where several are.

    With one feature, the figure is the sigmoid over it, or a curve for each of several classes.

    Parameters
    ----------
    model : fitted classifier, Pipeline or search
        Any scikit-learn classifier will do. One with no probabilities gets flat colours.
    X : array-like of shape (n_samples, 2) or (n_samples, 1)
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
    answers = hasattr(model, "predict_proba") or hasattr(model, "decision_function")
    if not (is_classifier(model) and answers):
        raise TypeError(
            "plot_decision_regions needs a classifier with predict_proba or decision_function."
        )
    check_is_fitted(model)
    check_rows_match(X=X, y=y)
    values, names = columns(X)
    if len(names) > 2:
        raise ValueError(f"Decision regions need X with 1 or 2 columns, but it has {len(names)}.")
    labels, responses, ax = _labels(y, values, model.classes_), _Responses(model, X), axes(ax)
    rows = [values[:0] if labels is None else values[labels == c] for c in model.classes_]
    if len(names) == 1:
        low, high = span(values)
        keys = _draw_along(ax, responses, np.linspace(low, high, resolution), rows, names[0])
    else:
        layer = partial(_draw_layer, ax, span(values), resolution)
        keys = _draw_plane(ax, layer, responses, rows)
        if _is_one_vs_rest(model):
            keys += _draw_claims(ax, layer, responses)
        label_axes(ax, *names)
    legend(ax, keys, beside=True)
    return ax


def _draw_layer(
    ax: Axes, corners: Array, resolution: int, source: Field, field: Field, **style: Any
) -> None:
    DecisionBoundaryDisplay.from_estimator(
        _Field(lambda grid: field(source(grid))),
        corners,
        eps=0,
        grid_resolution=resolution,
        response_method="predict",
        ax=ax,
        **style,
    )


def _draw_plane(ax: Axes, layer: Any, responses: _Responses, rows: list[Array]) -> list[Any]:
    keys, count = [], sum(map(len, rows))
    deepest = 0.5 if count < 1000 else 0.25  # small dots need a paler ground
    depths = np.linspace(
        *((0.06, deepest) if responses.has_probabilities else (0.2, 0.2)), len(LEVELS) - 1
    )
    for k, label in enumerate(responses.model.classes_):
        shades = [to_rgba(color(k), alpha) for alpha in depths]
        layer(responses.probabilities, partial(_where_first, k=k), levels=LEVELS, colors=shades)
        edge = {"plot_method": "contour", "levels": [0], "colors": "0.15", "linewidths": 1.2}
        layer(responses.probabilities, partial(lead, k=k), zorder=4, **edge)
        keys.append(_scatter(ax, rows[k], k, label, count))
    return keys


def _scatter(ax: Axes, points: Array, k: int, label: Any, count: int) -> Any:
    style = {"color": color(k), "edgecolor": "black", "marker": MARKERS[k % 10], **dots(count)}
    return ax.scatter(points[:, 0], points[:, 1], zorder=3, label=str(label), **style)


def _draw_claims(ax: Axes, layer: Any, responses: _Responses) -> list[Any]:
    """Draw each one-vs-rest boundary, and hatch where no model or several predict their class."""
    for k in range(len(responses.model.classes_)):
        line = {"plot_method": "contour", "levels": [0], "linestyles": "--", "linewidths": 2}
        layer(responses.scores, partial(np.take, indices=k, axis=1), colors=color(k), **line)
    keys: list[Any] = [Line2D([], [], color="0.3", linestyle="--", label="one against the rest")]
    for label, hatch, field in [
        ("claimed by no class", "..", lambda z: -z.max(axis=1)),
        ("claimed by several", "//", lambda z: np.sort(z, axis=1)[:, -2]),
    ]:
        layer(responses.scores, field, levels=[0, 1e300], colors="none", hatches=[hatch])
        ax.collections[-1].set_label(label)
        keys.append(Patch(facecolor="none", edgecolor="black", hatch=hatch, label=label))
    return keys


def _draw_along(
    ax: Axes, responses: _Responses, grid: Array, rows: list[Array], name: str
) -> list[Any]:
    """Draw each class's curve over a single feature, and shade by the predicted class."""
    classes, x = responses.model.classes_, grid[:, 0]
    curves = (
        responses.probabilities(grid) if responses.has_probabilities else responses.scores(grid)
    )
    two, first, count = len(classes) == 2, curves.argmax(axis=1), sum(map(len, rows))
    low, high = (0.0, 1.0) if responses.has_probabilities else (curves.min(), curves.max())
    # Two classes' rows stand at 0 and 1. Several have a line each, below the curves.
    heights = [low, high] if two else low - 0.06 * (high - low) * np.arange(1, len(classes) + 1)
    keys, starts = [], np.flatnonzero(np.diff(first, prepend=-1))
    edges = np.r_[x[0], (x[starts[1:]] + x[starts[1:] - 1]) / 2, x[-1]]
    for k, left, right in zip(first[starts], edges[:-1], edges[1:], strict=True):
        ax.axvspan(left, right, color=color(k), alpha=0.1, linewidth=0)
    for k, label in enumerate(classes):
        if k or not two:
            ax.plot(x, curves[:, k], color="black" if two else color(k), linewidth=2, zorder=4)
        points = np.column_stack([rows[k], np.full(len(rows[k]), heights[k])])
        keys.append(_scatter(ax, points, k, label, count))
    if two:
        ax.axhline(0.5 * responses.has_probabilities, color="0.4", linestyle=":", linewidth=1)
    ax.set_xlim(x[0], x[-1])
    what = "probability" if responses.has_probabilities else "score"
    label_axes(ax, name, f"{what} of {classes[1]}" if two else what)
    return keys


def _where_first(p: Array, k: int) -> Array:
    """Class k's probability where it is the predicted class, and NaN elsewhere."""
    return np.where(p.argmax(axis=1) == k, p[:, k], np.nan)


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
