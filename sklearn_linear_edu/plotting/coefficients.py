"""The weights by name: of one fit, and along a regularization path."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from .._arguments import NONE, count
from .._typing import Array
from ..analysis.path import RegularizationPath
from ..estimators.offsets import offset_column
from ..estimators.weights import coefficients
from . import runs
from .style import PLAIN, axes, color, label_axes, legend, line_style

#: With more outputs than this, bars side by side cannot be read.
MOST_BARS = 4


def plot_coefficients(
    model: Any,
    *,
    top: int | None = 20,
    target: Any = None,
    feature_names: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the weights of largest size as bars, by feature or word.

    More than four classes or targets get a table of colours, with a column for each. The sizes can
    be compared only if the features are on one scale.

    Parameters
    ----------
    model : fitted estimator, Pipeline or search
    top : int or None, default=20
        How many features to show. None is all.
    target : class label or int, optional
        Which class, or which column of y, to show. By default each has a bar.
    feature_names : sequence of str, optional
        By default they come from the data, through a Pipeline's steps.
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from sklearn.feature_extraction.text import CountVectorizer
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklearn_linear_edu import LogisticRegression
    >>> model = make_pipeline(CountVectorizer(), LogisticRegression())
    >>> model = model.fit(["good good film", "dull film"], ["like", "dislike"])
    >>> ax = plot_coefficients(model, top=2, ax=Figure().subplots())
    >>> [label.get_text() for label in ax.get_yticklabels()]
    ['dull', 'good']
    """
    inner = runs.fitted(model)
    classes = getattr(inner.estimator, "classes_", None)
    coef, outputs = _outputs(np.atleast_2d(coefficients(inner.estimator)), classes, target)
    names = _names(runs.feature_names(inner) if feature_names is None else feature_names, coef)
    if (offset := offset_column(inner.estimator, len(names))) is not None:  # it was not fitted
        coef, names = np.delete(coef, offset, axis=1), np.delete(names, offset)
    shown = _largest(np.abs(coef).max(axis=0), top)
    if len(coef) > MOST_BARS:
        kind = "target" if classes is None else "class"
        return _draw_table(axes(ax), coef[:, shown].T, names[shown], outputs, kind)
    shown = shown[np.argsort(coef[0, shown], kind="stable")] if len(coef) == 1 else shown[::-1]
    ax, places, height = axes(ax), np.arange(len(shown)), 0.8 / len(coef)
    bars = []
    for k, weights in enumerate(coef[:, shown]):
        colors = color(k) if len(coef) > 1 else [color(int(w < 0)) for w in weights]
        bars.append(ax.barh(places + 0.4 - (k + 0.5) * height, weights, height, color=colors))
        bars[-1].set_label(outputs[k])
    ax.set_yticks(places, names[shown], **PLAIN)
    ax.axvline(0, color="black", linewidth=0.8)
    label_axes(ax, _weight_label(outputs), "feature")
    if len(coef) > 1:
        legend(ax, bars)
    return ax


def _draw_table(ax: Axes, weights: Array, names: Array, outputs: list[str], kind: str) -> Axes:
    size = np.abs(weights).max() or 1.0
    image = ax.imshow(weights, cmap="RdBu", vmin=-size, vmax=size, aspect="auto")
    ax.figure.colorbar(image, ax=ax, label="weight")
    long = sum(map(len, outputs)) > 40
    ax.set_xticks(range(len(outputs)), outputs, rotation=90 * long, **PLAIN)
    ax.set_yticks(range(len(names)), names, **PLAIN)
    label_axes(ax, kind, "feature")
    return ax


def plot_regularization_path(
    path: RegularizationPath,
    *,
    top: int | None = 10,
    target: Any = None,
    feature_names: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw each weight against ``alpha``, on a log axis unless the path reaches 0.

    Parameters
    ----------
    path : RegularizationPath
        The result of ``analysis.regularization_path``.
    top : int or None, default=10
        How many of the largest weights get a colour and a name. The rest are grey. None is all.
    target : class label or int, optional
        Which class, or which column of y, to show. By default all are.
    feature_names : sequence of str, optional
        By default they are the path's.
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from sklearn_linear_edu import Lasso
    >>> from sklearn_linear_edu.analysis import regularization_path
    >>> path = regularization_path(Lasso(), [[-1], [1]], [1, 5], alphas=[0.5, 1, 2])
    >>> plot_regularization_path(path, ax=Figure().subplots()).lines[0].get_ydata()
    array([0. , 1. , 1.5])
    """
    if not isinstance(path, RegularizationPath):
        raise TypeError("path must be the result of analysis.regularization_path(model, X, y).")
    coefs = path.coefs.reshape(len(path.alphas), -1, path.coefs.shape[-1]).transpose(1, 0, 2)
    coefs, outputs = _outputs(coefs, path.classes, target)
    names = path.feature_names if feature_names is None else feature_names
    names = _names(runs.numbered(coefs.shape[-1]) if names is None else names, coefs)
    labels = [f"{n} ({output})" if len(outputs) > 1 else n for output in outputs for n in names]
    curves = np.hstack(list(coefs))
    size, ax = np.abs(curves).max(axis=0), axes(ax)
    named = _largest(size, top)
    rank = {j: i for i, j in enumerate(sorted(named))}  # so that two paths colour a name alike
    grey = {"color": "0.75", "linewidth": 0.8, "zorder": 1}
    lines = {
        j: ax.plot(
            path.alphas, curves[:, j], label=label, **(line_style(rank[j]) if j in rank else grey)
        )[0]
        for j, label in enumerate(labels)
        if j in rank or size[j] > 0
    }
    ax.set_xscale("log" if path.alphas.min() > 0 else "linear")
    ax.grid(alpha=0.25)
    label_axes(ax, "alpha", _weight_label(outputs))
    legend(ax, [lines[j] for j in named], beside=True)
    return ax


def _outputs(coef: Array, classes: Array | None, target: Any) -> tuple[Array, list[str]]:
    """The rows of weights to show, and the class or target that each is for."""
    keys = list(range(len(coef))) if classes is None else classes.tolist()
    names = [f"target {k}" if classes is None else str(k) for k in keys]
    if target is not None and target not in keys:
        raise ValueError(f"target must be one of {keys}, not {target!r}.")
    if len(keys) > len(coef):  # two classes share a row, which is for the second
        coef, target = np.concatenate([-coef, coef]), keys[1] if target is None else target
    if target is None:
        return coef, names if len(coef) > 1 else [""]
    k = keys.index(target)
    return coef[k : k + 1], names[k : k + 1]


def _weight_label(outputs: list[str]) -> str:
    return f"weight for {outputs[0]}" if len(outputs) == 1 and outputs[0] else "weight"


def _names(given: Any, coef: Array) -> Array:
    names = np.array([str(name) for name in given], dtype=object)
    if len(names) != coef.shape[-1]:
        raise ValueError(f"There are {len(names)} feature names for {coef.shape[-1]} features.")
    return names


def _largest(size: Array, top: int | None) -> Array:
    (NONE | count()).check("top", top)
    return np.argsort(-size, kind="stable")[:top]
