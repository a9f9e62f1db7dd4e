"""Find J*, the minimum of a fitted estimator's cost J, to show how close each fit came."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..estimators.problem import Problem, problem_of
from ..estimators.wrapped import Unwrapped
from ..training.job import Job
from ..training.train import train

#: A lower bound within this relative distance of J* can be drawn as J* in a figure.
NEAR = 1e-6
_COST_PARAMETERS = (
    *("alpha", "C", "l1_ratio", "alpha_scale", "penalty_factor", "positive"),
    *("fit_intercept", "class_weight", "multi_class", "loss", "penalty"),
)


def by_cost(estimators: Sequence[Any]) -> list[list[int]]:
    """Group the estimators' indices by the cost that they minimise and the data they saw."""
    groups: list[list[int]] = []
    keys = [_cost_key(estimator) for estimator in estimators]
    for i, estimator in enumerate(estimators):
        alike = (g for g in groups if keys[g[0]] == keys[i])
        group = next((g for g in alike if _same_data(estimators[g[0]], estimator)), None)
        if group is None:
            groups.append(group := [])
        group.append(i)
    return groups


def _cost_key(estimator: Any) -> Any:
    """Return the class and the parameters that define the cost, in a form that == compares."""
    return type(estimator), [
        (name, type(value) if hasattr(value, "get_params") else np.asarray(value).tolist())
        for name, value in estimator.get_params().items()
        if name.split("__")[0] in _COST_PARAMETERS
    ]


def _same_data(a: Any, b: Any) -> bool:
    marks = [each._resume.get("data", np.nan) for each in (a, b)]
    return np.shape(marks[0]) == np.shape(marks[1]) and np.allclose(
        marks[0], marks[1], rtol=1e-9, atol=0
    )


def final_cost(estimator: Any) -> float:
    """Return the cost of the weights that a fit kept.

    That is the last cost in the history, unless an update rule reached the minimum and moved away
    again. Such a fit keeps its best weights.
    """
    last = estimator.history_["cost"][-1].item()
    left_again = estimator.converged_ and "rule" in estimator._resume
    return estimator._resume.get("cost", last) if left_again else last


def known_minima(estimators: Sequence[Any]) -> list[float]:
    """Return for each estimator the best lower bound on J* from any fit of its cost, or NaN."""
    minima = np.full(len(estimators), np.nan)
    for group in by_cost(estimators):
        minima[group] = np.fmax.reduce([_lower_bound(estimators[i]) for i in group])
    return minima.tolist()


def _lower_bound(estimator: Any) -> float:
    """Return the lower bound on J* that a fit's ``gap_`` gives, or NaN if it may be loose.

    With costs measured above the loss's least value, (J - J*) / J* <= gap_, so J* >= J / (1 +
    gap_). Near a perfect fit ``gap_`` has another denominator, and we take J* as 0.
    """
    if "minimum" in estimator._resume:
        return estimator._resume["minimum"]
    if estimator.stop_reason_ != "converged" and not estimator.gap_ <= NEAR:
        return np.nan  # a fit that was cut short may have a bound, but a loose one
    floor = estimator._resume.get("floor", 0.0)
    bound = (final_cost(estimator) - floor) / (1 + estimator.gap_)
    return floor + (0.0 if bound <= 1e-10 * (estimator.history_["cost"][0] - floor) else bound)


def note_minima(runs: Sequence[Unwrapped], X: Any, y: Any, sample_weight: Any) -> None:
    """Store J* in each run's estimator, solving once for each cost that no run has minimised."""
    estimators = [run.estimator for run in runs]
    for group in by_cost(estimators):
        bounds = [_lower_bound(estimators[i]) for i in group if estimators[i].gap_ <= NEAR]
        minimum = max(bounds) if bounds else solve(runs[group[0]], X, y, sample_weight)
        for i in group:
            estimators[i]._resume["minimum"] = minimum


def solve(run: Unwrapped, X: Any, y: Any, sample_weight: Any) -> float:
    """Minimise the run's cost accurately, and return a lower bound on J*.

    Returns NaN if there is no minimum, as on separable data, or if no tight bound can be found, as
    for a loss that is not convex.
    """
    if run.estimator.stop_reason_ == "separable":
        return np.nan
    J = descended(run, X, y, sample_weight).J
    if J.baseline.why_not_convex:
        return np.nan
    result = train(J, Job() if J.is_nonsmooth else Job(tol=1e-10))
    return J.baseline.to_user_cost(result.lowest) if result.gap <= NEAR else np.nan


def descended(run: Unwrapped, X: Any, y: Any, sample_weight: Any) -> Problem:
    """Rebuild the problem that the run minimised.

    X goes through the pipeline's earlier steps, and rows held out for early stopping are left out.
    """
    seed = run.estimator._resume.get("split_seed")
    X = run.transform_beside(X, y, sample_weight)
    return problem_of(run.estimator, X, y, sample_weight, to_minimize=True, split_seed=seed)
