"""Basis functions, alone or weighted into a fitted curve."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from sklearn.base import clone, is_classifier
from sklearn.utils.validation import check_is_fitted

from .._typing import Array
from ..basis import GaussianBasis, SigmoidBasis
from .inputs import columns, like
from .runs import fitted, numbered
from .style import axes, color, label_axes, legend


def plot_basis(model: Any, X: Any = None, *, column: int | str = 0, ax: Axes | None = None) -> Axes:
    """Draw the functions of a basis, or those of a fitted model times their weights, and their sum.

    Parameters
    ----------
    model : GaussianBasis, SigmoidBasis, or fitted Pipeline or search
        A Pipeline must have one input column and one output. Its steps may be any transformers.
    X : array-like, optional
        Gives the range to draw. A Pipeline needs it, and so does a basis that is not fitted yet.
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
        return _draw_fit(model, X, ax)
    basis = model if X is None or hasattr(model, "centers_") else clone(model).fit(X)
    check_is_fitted(basis, "centers_", msg="This %(name)s is not fitted yet. Fit it, or pass X.")
    names = list(getattr(basis, "feature_names_in_", numbered(basis.n_features_in_)))
    if column not in names and column not in range(len(names)):
        raise ValueError(f"column must be an index below {len(names)} or a name, not {column!r}.")
    j = names.index(column) if isinstance(column, str) else column
    centers, width = basis.centers_[:, j], basis.width_[j]
    ends = np.r_[centers - 2 * width, centers + 2 * width] if X is None else columns(X)[0][:, j]
    x, ax = _across(ends), axes(ax)
    for k, center in enumerate(centers):
        ax.plot(x, basis._function((x - center) / width), color=color(k))
    label_axes(ax, str(names[j]), "value of the basis function")
    return ax


def _across(values: Array) -> Array:
    return np.linspace(values.min(), values.max(), 400)


def _draw_fit(model: Any, X: Any, ax: Axes | None) -> Axes:
    inner = fitted(model)
    if X is None:
        raise ValueError("To draw a fitted model, plot_basis needs X, for the range of the axis.")
    (values, names), coef = columns(X), np.atleast_2d(inner.estimator.coef_)
    if len(names) > 1 or len(coef) > 1:
        raise ValueError(
            "A fitted curve needs one input column and one output. To draw the functions of one "
            "column, pass the basis itself, and column=."
        )
    x, ax = _across(values), axes(ax)
    terms = columns(inner.transform(like(X, x[:, None])))[0] * coef
    parts = ax.plot(x, terms, color=color(0), linewidth=1, label="basis function times its weight")
    total = terms.sum(axis=1) + inner.estimator.intercept_
    whole = ax.plot(x, total, color=color(1), linewidth=2.5, label="their sum, plus the intercept")
    label_axes(ax, names[0], "log-odds" if is_classifier(inner.estimator) else "prediction")
    legend(ax, parts[:1] + whole)
    return ax
