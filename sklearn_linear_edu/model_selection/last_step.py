"""Reach the last step of a Pipeline, and learn what the steps before it hand on."""

from collections.abc import Callable
from copy import copy
from typing import Any

from sklearn.base import clone
from sklearn.pipeline import Pipeline

from ..estimators.base import LinearModel


def nesting(model: Any) -> list[Any]:
    """The model, its last step if it is a Pipeline, and so on."""
    return [model, *(nesting(model.steps[-1][1]) if isinstance(model, Pipeline) else [])]


def last_step(model: Any) -> Any:
    return nesting(model)[-1]


def prefix(model: Any) -> str:
    """What the names of the last step's parameters start with."""
    return "".join(f"{pipeline.steps[-1][0]}__" for pipeline in nesting(model)[:-1])


def with_last_step(model: Any, last: Any) -> Any:
    """Return a copy of the model that ends in ``last``, and shares the fitted earlier steps."""
    if not isinstance(model, Pipeline):
        return last
    new, (name, step) = copy(model), model.steps[-1]
    new.steps = [*model.steps[:-1], (name, with_last_step(step, last))]
    return new


def configured(estimator: Any, params: dict[str, Any]) -> Any:
    """Return an unfitted copy of the estimator, with these parameters set."""
    return clone(estimator).set_params(**clone(params, safe=False))


def fits_our_way(last: Any) -> bool:
    """Whether it is one of this package's estimators, with no ``fit`` of its own."""
    return getattr(type(last), "fit", None) is LinearModel.fit


def arguments(last: Any, method: str, call: Callable[[], Any]) -> dict[str, Any] | None:
    """Run ``call``, and return the arguments that it passes to this method of the last step.

    The method is replaced by a recorder for the moment, so it does not run. The Pipeline still does
    all its own work, including metadata routing and caching. We return None if ``call`` changes the
    method's return value, since the last step alone would then give another answer.
    """
    seen: dict[str, Any] = {}

    def record(X: Any, y: Any = None, sample_weight: Any = None, **more: Any) -> Any:
        seen.update(X=X, y=y, sample_weight=sample_weight, **more)
        return seen

    setattr(last, method, record)
    try:
        answer = call()
    finally:
        delattr(last, method)
    return seen if answer is seen or method == "fit" else None
