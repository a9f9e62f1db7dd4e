"""Call a gradient function that a user has written, in any of the forms that courses use."""

from collections.abc import Callable
from inspect import Parameter
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import check_array

from .._arguments import signature_parameters
from .._typing import Array
from ..estimators.labels import column_labels, in_column_order
from ..estimators.problem import Problem
from ..estimators.tables import as_numbers
from ..estimators.weights import unpack


class Reading(NamedTuple):
    """What the function returned, as a matrix like theta, and how it was called, in words."""

    gradient: Array
    call: str = ""


def readings(
    gradient: Callable[..., Any], estimator: Any, problem: Problem, X: Any, theta: Array
) -> list[Reading]:
    """Return the function's result at the weights theta, for each way to call it that works."""
    theta, n_arguments = problem.with_offset_weight(theta), _n_required_arguments(gradient)
    if n_arguments > 3:
        raise TypeError(
            f"gradient must take (X, y, w) or (coef, intercept), but it needs {n_arguments} "
            "arguments. Fix the others, as in gradient=lambda X, y, w: function(X, y, w, 0.1)."
        )
    if n_arguments == 3:
        return _of_data_and_weights(gradient, problem, X, theta)
    weights = estimator._shaped(*unpack(theta, problem.J.intercept), problem.flat)
    return [Reading(_joined(problem, gradient(*weights), np.shape(weights[0]), column_labels(X)))]


def _n_required_arguments(function: Callable[..., Any]) -> int:
    kinds = Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD
    parameters = signature_parameters(function)
    return sum(each.kind in kinds and each.default is Parameter.empty for each in parameters)


def _joined(problem: Problem, returned: Any, shape: tuple[int, ...], labels: Any) -> Array:
    """Check what ``gradient(coef, intercept)`` returned, and join it into one matrix."""
    if not (isinstance(returned, tuple | list) and len(returned) == 2):
        raise ValueError("gradient must return the pair (d_coef, d_intercept).")
    J = problem.J
    (K, _), D = J.shape, len(J.moments.mean)
    d_coef = np.asarray(in_column_order("d_coef", returned[0], labels), dtype=np.float64)
    if d_coef.shape not in [(K, D), *[(D,)] * (K == 1)]:
        raise ValueError(f"d_coef has shape {d_coef.shape}, but coef has shape {shape}.")
    if not J.intercept:
        return d_coef.reshape(K, D)
    if returned[1] is None or np.size(returned[1]) != K:
        raise ValueError(f"d_intercept must hold {K} number(s), not {returned[1]!r}.")
    return np.column_stack([d_coef.reshape(K, D), np.asarray(returned[1], np.float64).ravel()])


def _of_data_and_weights(
    gradient: Callable[..., Any], problem: Problem, X: Any, theta: Array
) -> list[Reading]:
    """Call ``gradient(X, y, w)``, where w holds the intercept too.

    Courses differ in whether the intercept comes first or last, and in whether X already has the
    column of ones. We try each convention, and leave out those whose shapes the function refuses.
    """
    J = problem.J
    X = check_array(as_numbers(X), accept_sparse=True, dtype=np.float64)
    X = X if isinstance(X, np.ndarray) else X.toarray()
    y = J.rows.y if J.rows.subtracted is None else J.rows.y + J.rows.subtracted
    A = np.column_stack([X, np.ones(len(X))])
    # Each convention has its X, and the number of places by which w's entries move to the right.
    conventions = {
        "a column of ones at the end of X, and the intercept last in w": (A, 0),
        "a column of ones at the start of X, and the intercept first in w": (np.roll(A, 1, 1), 1),
        "X as given, and the intercept last in w": (X, 0),
        "X as given, and the intercept first in w": (X, 1),
    }
    found, errors = [], []
    for call, (design, shift) in (conventions if J.intercept else {"": (X, 0)}).items():
        w = np.roll(theta, shift, axis=1)
        w, targets = (w[0], y[:, 0]) if len(theta) == 1 else (w, y)
        try:
            returned = np.asarray(gradient(design.copy(), targets.copy(), w), dtype=np.float64)
            _check_shape(returned, w)
        except (ValueError, IndexError) as error:
            error.add_note(
                f"check_gradient called gradient(X, y, w) with the shapes {design.shape}, "
                f"{targets.shape} and {w.shape}. {call and f'That is {call}.'}"
            )
            errors.append(error)
        else:
            found.append(Reading(np.roll(np.atleast_2d(returned), -shift, axis=1), call))
    if not found:
        raise errors[0]
    return found


def _check_shape(returned: Array, w: Array) -> None:
    if returned.shape != w.shape:
        hint = " It is transposed." * (returned.shape == w.shape[::-1])
        raise ValueError(
            f"gradient returned the shape {returned.shape}, but w has the shape {w.shape}.{hint}"
        )
