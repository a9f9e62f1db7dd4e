"""J*, the minimum of the cost that a fitted estimator descended."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..estimators.problem import Problem, problem_of
from ..estimators.wrapped import Unwrapped
from ..training.job import Job
from ..training.train import train

#: A bound this near to the minimum, relative to it, can stand for it in a figure.
NEAR = 1e-6
_COST_PARAMETERS = (
    *("alpha", "C", "l1_ratio", "alpha_scale", "penalty_factor", "positive"),
    *("fit_intercept", "class_weight", "multi_class", "loss", "penalty"),
)


def by_cost(estimators: Sequence[Any]) -> list[list[int]]:
    """The places of the fitted estimators, in groups that minimise one cost on the same data."""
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
    """The cost at which a fit ended. A rule that left the minimum again ends at its best weights."""
    last = estimator.history_["cost"][-1].item()
    left_again = estimator.converged_ and "rule" in estimator._resume
    return estimator._resume.get("cost", last) if left_again else last


def known_minima(estimators: Sequence[Any]) -> list[float]:
    """For each, the best lower bound on J* that a fit of its cost has proved, or else NaN."""
    minima = np.full(len(estimators), np.nan)
    for group in by_cost(estimators):
        minima[group] = np.fmax.reduce([_proved(estimators[i]) for i in group])
    return minima.tolist()


def _proved(estimator: Any) -> float:
    """From gap_ = (J - J*) / J*. Near a perfect fit gap_ has another denominator, and J* is 0."""
    if "minimum" in estimator._resume:
        return estimator._resume["minimum"]
    if estimator.stop_reason_ != "converged" and not estimator.gap_ <= NEAR:
        return np.nan  # a fit that was cut short may have a bound, but a loose one
    floor = estimator._resume.get("floor", 0.0)
    bound = (final_cost(estimator) - floor) / (1 + estimator.gap_)
    return floor + (0.0 if bound <= 1e-10 * (estimator.history_["cost"][0] - floor) else bound)


def note_minima(runs: Sequence[Unwrapped], X: Any, y: Any, sample_weight: Any) -> None:
    """Leave J* with the runs, by one solve for each cost that none of them has minimised."""
    estimators = [run.estimator for run in runs]
    for group in by_cost(estimators):
        arrived = [_proved(estimators[i]) for i in group if estimators[i].gap_ <= NEAR]
        minimum = max(arrived) if arrived else solve(runs[group[0]], X, y, sample_weight)
        for i in group:
            estimators[i]._resume["minimum"] = minimum


def solve(run: Unwrapped, X: Any, y: Any, sample_weight: Any) -> float:
    """J* from below. It is NaN where there is none, as on separable data, or none was proved."""
    if run.estimator.stop_reason_ == "separable":
        return np.nan
    J = descended(run, X, y, sample_weight).J
    result = train(J, Job() if J.is_nonsmooth else Job(tol=1e-10))
    return J.baseline.to_user_cost(result.lowest) if result.gap <= NEAR else np.nan


def descended(run: Unwrapped, X: Any, y: Any, sample_weight: Any) -> Problem:
    """The run's own cost: through its steps, and without the rows that early stopping held out."""
    seed = run.estimator._resume.get("split_seed")
    X = run.transform_beside(X, y, sample_weight)
    return problem_of(run.estimator, X, y, sample_weight, to_minimize=True, split_seed=seed)
