"""What a set of weights means on the data: a curve, regions, or predictions. Nothing here draws."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.preprocessing import KBinsDiscretizer, OneHotEncoder, OrdinalEncoder, TargetEncoder

from .._typing import Array
from ..estimators.tool_inputs import like
from ..objective.cost import Objective
from .inputs import columns, span
from .landscape import Landscape


@dataclass(frozen=True)
class View:
    J: Objective
    #: The axes' names, and their low and high corner.
    names: tuple[str, str]
    corners: Array
    #: The data, as points of the figure.
    points: Array


@dataclass(frozen=True)
class Curve(View):
    """The prediction along the one column of X."""

    x: Array
    #: The rows of the design matrix at x.
    design: Array

    def heights(self, theta: Array) -> Array:
        return self.J.loss.predict(self.design @ theta[0])


@dataclass(frozen=True)
class Regions(View):
    """The predicted class in the plane of X's two columns."""

    u: Array
    v: Array
    #: The rows of the design matrix on the grid, with v down the rows.
    design: Array
    classes: list[str]
    #: Each point's place among the classes.
    codes: Array

    def scores(self, theta: Array) -> Array:
        """On the grid, one for each class. The highest is the prediction."""
        z = self.design @ theta.T
        z = np.hstack([np.full_like(z, self.J.loss.boundary()), z]) if len(theta) == 1 else z
        return z.reshape(len(self.v), len(self.u), -1)


@dataclass(frozen=True)
class Predictions(View):
    """The predictions against the targets, or how well each row's own class is rated, in order."""

    x: Array
    #: "prediction", "probability" or "score".
    what: str

    def heights(self, theta: Array) -> Array:
        return _rated(self.J, self.what, theta)


def lead(scores: Array, k: int) -> Array:
    """By how much class k leads its best rival, which is 0 on its boundary."""
    return scores[..., k] - np.delete(scores, k, axis=-1).max(axis=-1)


def view_of(land: Landscape, X: Any, y: Any, side: int) -> Curve | Regions | Predictions:
    """The most direct picture that the data allows. A plane's grid has ``side`` points a side."""
    has_no_axes = _has_categories(land) or land.J.has_offset
    values, names = (np.empty(0), []) if has_no_axes else _few_columns(X)
    y_name = str(getattr(y, "name", None) or "y")
    if len(names) == 1 and land.J.shape[0] == 1:
        return _curve(land, X, values, (names[0], y_name))
    if len(names) == 2 and is_classifier(land.runs[0].estimator):
        return _regions(land, X, values, (names[0], names[1]), side)
    return _predictions(land, y_name)


def _has_categories(land: Landscape) -> bool:
    """Whether numbers in X are codes, with nothing between them to draw."""
    steps = land.runs[0].inner.steps
    inside = (each for step in steps for each in getattr(step, "get_params", dict)().values())
    encoders = OneHotEncoder | OrdinalEncoder | TargetEncoder
    binned = any(isinstance(step, KBinsDiscretizer) for step in steps)
    return not binned and any(isinstance(each, encoders) for each in (*steps, *inside))


def _few_columns(X: Any) -> tuple[Array, list[str]]:
    """X's columns, if it is a table of one or two columns of numbers."""
    try:
        shape = X.shape if hasattr(X, "shape") else np.shape(X[:1])
        return columns(X) if shape[1:] in ((1,), (2,)) else (np.empty(0), [])
    except TypeError, ValueError:  # text, categories or gaps, which a Pipeline deals with
        return np.empty(0), []


def _design(land: Landscape, X: Any, grid: Array) -> Array:
    features = columns(land.runs[0].inner.transform(like(X, grid)))[0]
    return np.hstack([features, np.ones((len(grid), int(land.J.intercept)))])


def _curve(land: Landscape, X: Any, x: Array, names: tuple[str, str]) -> Curve:
    estimator, y = land.runs[0].estimator, land.J.rows.y
    if is_classifier(estimator):
        what = "probability" if hasattr(estimator, "predict_proba") else "score"
        names = names[0], f"{what} of {estimator.classes_[1]}"
    grid, corners = np.linspace(x.min(), x.max(), 160), np.hstack([span(x), span(y, 0.2)])
    return Curve(land.J, names, corners, np.hstack([x, y]), grid, _design(land, X, grid[:, None]))


def _regions(land: Landscape, X: Any, values: Array, names: tuple[str, str], side: int) -> Regions:
    corners = span(values)
    u, v = np.linspace(corners[0], corners[1], side).T
    design = _design(land, X, np.stack(np.meshgrid(u, v), axis=-1).reshape(-1, 2))
    y, classes = land.J.rows.y, land.runs[0].estimator.classes_
    if y.shape[1] == 1:
        y = np.hstack([1 - y, y])
    else:
        classes = classes[land.problem.encoding.outputs]
    known = y.any(axis=1)
    labels, codes = [str(label) for label in classes], y[known].argmax(axis=1)
    return Regions(land.J, names, corners, values[known], u, v, design, labels, codes)


def _predictions(land: Landscape, y_name: str) -> Predictions:
    J, estimator, nothing = land.J, land.runs[0].estimator, np.empty((0, 2))
    if not is_classifier(estimator):
        y = J.rows.with_offset_restored().y.ravel()
        corners = span(np.column_stack([y, y]), 0.2)
        return Predictions(J, (y_name, "prediction"), corners, nothing, y, "prediction")
    what = "probability" if hasattr(estimator, "predict_proba") else "score"
    x = np.arange(len(J.rows.y))
    ends = [0, 1] if what == "probability" else [_rated(J, what, theta) for theta in land.ends]
    corners = np.column_stack([span(x, 0.03), span(np.ravel(ends), 0.03)])
    names = "rows, from the worst fitted to the best", f"{what} of the true class"
    return Predictions(J, names, corners, nothing, x, what)


def _rated(J: Objective, what: str, theta: Array) -> Array:
    """Return the predictions, or the sorted probabilities or scores of each row's true class."""
    rows = J.rows.with_offset_restored()
    z, y = rows.plus_offset(rows.X.times(theta)), rows.y
    if what == "prediction":
        return J.loss.predict(z).ravel()
    own = np.hstack([1 - y, y]) if y.shape[1] == 1 else y
    if what == "probability":
        return np.sort((np.exp(J.loss.log_probabilities(z)) * own).sum(axis=1))
    z = z - J.loss.boundary()
    return np.sort(((np.hstack([-z, z]) if y.shape[1] == 1 else z) * own).sum(axis=1))
