"""Check a gradient against central differences of the cost."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import check_random_state

from .._arguments import NONE, count
from .._typing import Array
from ..estimators.problem import Problem, problem_of
from ..estimators.wrapped import unwrap
from ..objective.cost import Objective
from .given_gradient import Reading, readings

#: The finite-difference step, relative to each weight's natural size. At this value, the rounding
#: error and the truncation error are each about 1e-10 of J.
STEP = 1e-5
TOLERANCE = 1e-6


@dataclass(frozen=True, repr=False)
class GradientCheck:
    """What ``check_gradient`` returns. It prints as a report, and is true if the check passed.

    Attributes
    ----------
    passed : bool
        Whether ``max_error`` is at most 1e-6.
    max_error : float
        The largest relative error of an entry.
    worst : str
        The name of that entry.
    given, numerical : float
        Its value in the gradient under test, and by central differences.
    n_checked, n_entries : int
        How many entries were checked, out of how many.
    hint : str
        The mistake that would explain a failure, or "".
    call : str
        For a function of (X, y, w), where the intercept was put, or "".

    Examples
    --------
    >>> from sklearn_linear_edu import Ridge
    >>> result = check_gradient(Ridge(), [[1], [2]], [1, 3])
    >>> bool(result), result.n_checked
    (True, 2)
    """

    passed: bool
    max_error: float
    worst: str
    given: float
    numerical: float
    n_checked: int
    n_entries: int
    hint: str
    call: str = ""

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return (
            f"Gradient check {'passed' if self.passed else 'FAILED'}: the largest relative error "
            f"is {self.max_error:.2g}, over {self.n_checked} of {self.n_entries} entries.\n"
            f"The worst is {self.worst}: the gradient gives {self.given:.8g}, and central "
            f"differences give {self.numerical:.8g}."
            + (self.call and f"\nThe function was given {self.call}.")
            + (self.hint and f"\nHint: {self.hint}")
        )


def check_gradient(
    model: Any,
    X: Any,
    y: Any,
    *,
    gradient: Callable[..., Any] | None = None,
    sample_weight: Any = None,
    max_entries: int | None = 5000,
    random_state: Any = 0,
) -> GradientCheck:
    """Compare a gradient with ``(J(w + h) - J(w - h)) / 2h``, one weight at a time.

    The check is at random weights that suit the data's units, none of them 0. The fitted ones would
    not do: the gradient is 0 there, and so is any multiple of it.

    Parameters
    ----------
    model : estimator, Pipeline or fitted search
        Defines the cost J. It need not be fitted, and is not changed.
    X, y, sample_weight
        As for ``fit``.
    gradient : callable, optional
        Your function, in one of two forms. By default the model's own gradient is checked.

        ``gradient(X, y, w)`` returns an array like w. It gets NumPy arrays. If the model has an
        intercept, that is the last entry of w, and X ends in a column of ones. A function that
        wants the intercept first, or adds the ones itself, is recognised too. A classifier's y is
        0 or 1. With several classes or targets, y has a column for each, and w a row for each.

        ``gradient(coef, intercept)`` returns the pair (d_coef, d_intercept), in the shapes of
        ``coef_`` and ``intercept_``.
    max_entries : int or None, default=5000
        Each entry takes two passes over the data. Of more weights than this, a random sample is
        checked, with the intercepts. None checks all.
    random_state : int, RandomState or None, default=0
        Seeds the weights.

    Returns
    -------
    GradientCheck

    Examples
    --------
    >>> from sklearn_linear_edu import LinearRegression
    >>> X, y = np.array([[1.0], [2.0], [4.0]]), np.array([1.0, 3.0, 4.0])
    >>> def downhill(X, y, w):
    ...     return X.T @ (y - X @ w) / len(y)
    >>> check_gradient(LinearRegression(), X, y, gradient=downhill).hint
    "The loss's gradient has the wrong sign: it is X'(p - y) / N, prediction minus target."
    """
    if callable(model) and not hasattr(model, "fit"):
        raise TypeError(
            "The first argument is the model whose cost the gradient belongs to. Pass your "
            "function by name, as in check_gradient(LinearRegression(), X, y, gradient=function)."
        )
    if gradient is not None and not callable(gradient):
        raise TypeError("gradient must be a function of (X, y, w) or (coef, intercept), or None.")
    (NONE | count()).check("max_entries", max_entries)
    inner, rng = unwrap(model), check_random_state(random_state)
    fitted = hasattr(inner.estimator, "coef_")
    through_steps = inner.transform_beside if fitted else inner.cloned().fit_steps
    X = through_steps(X, y, sample_weight)
    estimator = clone(inner.estimator)
    problem = problem_of(estimator, X, y, sample_weight, reset=True)
    J, unit = problem.J, _units(problem.J)
    theta = _random_weights(J, unit, rng)
    checked = _chosen(J, max_entries, rng)
    if problem.excluded is not None:  # these weights are fixed, so they have no gradient
        theta[:, problem.excluded], checked[:, problem.excluded] = 0.0, False
    point = J.at(theta)
    if gradient is None:
        found = [Reading(J.user_gradient(point))]
    else:
        found = readings(gradient, estimator, problem, X, theta)
    numerical = _central_differences(J, theta, STEP * unit, checked)
    # An entry near 0 is measured against a thousandth of the slope that a typical one has.
    size = np.abs(numerical) + 1e-3 * point.cost / unit

    def errors(a: Array, b: Array) -> Array:
        return np.where(checked, np.nan_to_num(np.abs(a - b) / size, nan=np.inf, posinf=np.inf), 0)

    def verdict(reading: Reading) -> tuple[bool, str]:
        if errors(reading.gradient, numerical).max() <= TOLERANCE:
            return True, ""
        return False, _hint(problem, theta, reading.gradient, errors)

    # Of the ways to call the function, we take one that passes, or else one whose mistake we know.
    verdicts = [verdict(reading) for reading in found]
    best = max(range(len(found)), key=lambda i: (verdicts[i][0], bool(verdicts[i][1])))
    (given, call), (passed, hint) = found[best], verdicts[best]
    error = errors(given, numerical)
    k, j = np.unravel_index(np.where(checked, error, -1).argmax(), J.shape)
    return GradientCheck(
        passed=passed,
        max_error=float(error[k, j]),
        worst=_entry_name(estimator, J, int(k), int(j)),
        given=float(given[k, j]),
        numerical=float(numerical[k, j]),
        n_checked=int(checked.sum()),
        n_entries=theta.size,
        hint=hint,
        call=call,
    )


def _random_weights(J: Objective, unit: Array, rng: np.random.RandomState) -> Array:
    """Return weights that suit the columns' units, and that the penalty allows."""
    sign = np.where(J.penalty.positive, 1, rng.choice([-1, 1], J.shape))
    theta = sign * rng.uniform(0.5, 1.5, J.shape) * unit / np.sqrt(J.shape[1])
    if J.penalty.nonsmooth_value(theta) == np.inf:  # a constraint: go well inside it
        theta = J.penalty.clip(theta) / 2
    return theta


def _central_differences(J: Objective, theta: Array, h: Array, checked: Array) -> Array:
    slopes = np.zeros(J.shape)
    for k, j in np.argwhere(checked):
        step = np.zeros(J.shape)
        step[k, j] = h[j]
        # A non-smooth point within the step spoils the finite difference, so we shrink the step.
        for length in (1.0,) if J.strictly_convex else (1.0, 0.1, 0.01):
            ahead, behind = (J.at(theta + way * length * step) for way in (1, -1))
            slopes[k, j] = (ahead.cost - behind.cost) / (2 * length * h[j])
            if (
                not J.is_nonsmooth
                or ahead.gradient[k, j] - behind.gradient[k, j] <= 3 * J.penalty.l2[j] * h[j]
            ):
                break
    return slopes


def _units(J: Objective) -> Array:
    """Return each weight's natural size: the change in it that moves J by about J itself."""
    m = J.moments
    score, square = J.baseline.score_size, np.append(m.variance + m.mean**2, [1.0] * J.intercept)
    if J.loss.curvature_bounds[1] == np.inf:  # it may grow exponentially
        score = min(score, J.baseline.slope / J.baseline.steepness or 1.0)
    steepness = np.sqrt(square + J.penalty.l2) + J.penalty.strength / score
    return score / np.where(steepness > 0, steepness, 1.0)


def _chosen(J: Objective, limit: int | None, rng: np.random.RandomState) -> Array:
    """Return a mask of the entries to check: up to ``limit`` at random, and the intercepts."""
    rank = rng.permutation(J.shape[0] * J.shape[1]).reshape(J.shape)
    checked = rank < (limit or rank.size)
    checked[:, -1] |= J.intercept
    return checked


def _entry_name(estimator: Any, J: Objective, k: int, j: int) -> str:
    several = J.shape[0] > 1
    if j == len(J.moments.mean):
        return f"intercept[{k}]" if several else "intercept"
    names = getattr(estimator, "feature_names_in_", None)
    column = "" if names is None else f" (column {str(names[j])!r})"
    return (f"coef[{k}, {j}]" if several else f"coef[{j}]") + column


def _usual_mistakes(N: float) -> Iterator[tuple[tuple[float, ...], list[str]]]:
    """Yield each combination of mistakes as four factors, with the sentences that describe it.

    The factors are the loss's sign, and multiples of the loss's gradient, of the penalty's, and of
    a penalty on the intercept. N is the total weight of the rows.
    """
    sign = "The loss's gradient has the wrong sign: it is X'(p - y) / N, prediction minus target."
    loss_mistakes = {
        1.0: "",
        N: f"The loss's gradient is N = {N:g} times too large: J has the mean loss, not the sum.",
        1 / N: f"The loss's gradient is N = {N:g} times too small: divide by N only once.",
        2.0: "The loss's gradient is a factor 2 too large: the squared loss is (y - z)^2 / 2.",
        0.5: "The loss's gradient is a factor 2 too small: the square's 2 cancels the half.",
    }
    penalty_mistakes = {
        1.0: "",
        0.0: "The penalty's gradient is missing.",
        N: f"The penalty's gradient is N = {N:g} times too large: see alpha_scale.",
        1 / N: f"The penalty's gradient is N = {N:g} times too small: see alpha_scale.",
        2.0: "The penalty's gradient is a factor 2 too large: the L2 term is lambda w^2 / 2.",
        -1.0: "The penalty's gradient has the wrong sign.",
        -N: f"The penalty's gradient has the wrong sign, and is N = {N:g} times too large.",
    }
    intercept_mistakes = {0.0: "", 1.0: "The intercept is penalised, and it should not be."}
    for s, a, b, c in product((1, -1), loss_mistakes, penalty_mistakes, intercept_mistakes):
        texts = sign * (s < 0), loss_mistakes[a], penalty_mistakes[b], intercept_mistakes[c]
        yield (s, a, b, c), [text for text in texts if text]


def _hint(
    problem: Problem, theta: Array, given: Array, errors: Callable[[Array, Array], Array]
) -> str:
    """Apply the usual mistakes to the true gradient, and name the fewest that give ``given``."""
    if not np.isfinite(given).all():
        return "The gradient holds NaN or infinity. Look for an overflow in exp, or a log of 0."
    J, N, D = problem.J, problem.encoding.total, len(problem.J.moments.mean)
    point, l1, l2 = J.at(theta), J.penalty.strength, J.penalty.l2
    loss = point.gradient - l2 * theta
    penalty = J.user_gradient(point) - loss
    on_intercept = (l2.max() * theta + l1.max() * np.sign(theta)) * (np.arange(len(l1)) == D)
    matches = [
        texts
        for (s, a, b, c), texts in _usual_mistakes(N)
        if errors(given / a, s * loss + b / a * (penalty + c * on_intercept)).max() <= TOLERANCE
    ]
    if matches:
        fewest = min(matches, key=len)
        return " ".join(fewest)
    if errors(given, loss + penalty)[:, :D].max() <= TOLERANCE:
        return "Only the intercept is wrong. Its gradient is the mean of p - y, with no penalty."
    if J.moments.max_weight > J.moments.min_weight:
        return (
            "J has sample or class weights, which the function is not given. Each row's term must "
            "be multiplied by its weight, and their sum divided by the sum of the weights."
        )
    return ""
