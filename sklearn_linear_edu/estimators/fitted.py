"""Write a result into an estimator's fitted attributes, and read its weights back."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._typing import Array
from ..training.job import Result
from . import resume
from .labels import by_column
from .problem import Problem
from .weights import coefficients, pack, survives_float32, unpack


def keep(model: Any, problem: Problem, result: Result) -> None:
    """Store a fit's result on the model, with what a later fit needs to continue from it."""
    if problem.dtype == np.float32 and not survives_float32(problem.J, result.theta):
        problem = replace(problem, dtype=np.float64)
    theta = problem.extend(result.theta)
    model.__dict__.update(_attributes(model, problem, theta))
    model.optimizer_, model.stop_reason_ = result.optimizer.name, result.reason
    model.converged_, model.gap_ = result.reason == "converged", float(result.gap)
    model.history_ = result.record.columns
    count = int(model.history_["iteration"][-1])
    model.n_iter_ = np.array([count], np.int32) if hasattr(model, "classes_") else count
    for name in ("coef_path_", "intercept_path_"):
        model.__dict__.pop(name, None)
    if (path := result.record.path) is not None:
        coefs, intercepts = problem.unpack(problem.extend(path), np.float64)
        model.coef_path_ = coefs.reshape(-1, *model.coef_.shape)
        model.intercept_path_ = (
            intercepts[:, 0] if problem.flat and model.coef_.ndim == 1 else intercepts
        )
    model._resume = {
        "format": resume.FORMAT,
        "theta": theta.copy(),
        "level": result.level,
        "cost": float(problem.J.baseline.to_user_cost(result.cost)),
        "data": resume.marks_of(problem.J),
    }
    if floor := problem.J.baseline.floor:
        model._resume["floor"] = floor
    if result.state is not None:
        model._resume["rule"] = result.state


def weight_attributes(model: Any, problem: Problem, theta: Array) -> dict[str, Any]:
    """Return ``coef_``, ``intercept_`` and any ``classes_`` for the weights theta of J."""
    return _attributes(model, problem, problem.extend(theta))


def _attributes(model: Any, problem: Problem, theta: Array) -> dict[str, Any]:
    coef, intercept = model._shaped(*problem.unpack(theta, problem.dtype), problem.flat)
    classes = {} if problem.encoding.classes is None else {"classes_": problem.encoding.classes}
    return {"coef_": coef, "intercept_": intercept, **classes}


def theta_of(
    model: Any,
    problem: Problem,
    coef: Any = None,
    intercept: Any = None,
    fitted: bool = True,
    suffix: str = "",
) -> Array:
    """Pack ``coef`` and ``intercept`` into theta, the array of weights that the cost J takes.

    One that is None is taken from the model if ``fitted`` and the model has it, and is otherwise 0.
    """
    J, shape = problem.J, problem.shape
    coef = by_column(model, "coef" + suffix, coef)
    if fitted and hasattr(model, "coef_"):
        if coef is None and (K := len(np.atleast_2d(coefficients(model)))) != shape[0]:
            raise ValueError(f"y has {shape[0]} targets, but the model was fitted on {K}.")
        if coef is None and intercept is None and _kept_exactly(model, problem):
            return problem.restrict(model._resume["theta"]).copy()
        coef = coefficients(model) if coef is None else coef
        intercept = model.intercept_ if intercept is None and J.intercept else intercept
    return problem.restrict(pack(shape, J.intercept, coef, intercept, suffix))


def _kept_exactly(model: Any, problem: Problem) -> bool:
    """Whether the saved float64 weights still match ``coef_`` and ``intercept_``.

    If so they can replace those attributes, which may be rounded to float32. They do not match if
    the user has set the attributes since the fit.
    """
    J, exact = problem.J, getattr(model, "_resume", {}).get("theta")
    if exact is None or exact.shape != problem.shape:
        return False
    near = not J.intercept or np.allclose(model.intercept_, exact[:, -1], rtol=1e-4, atol=0)
    rounded = unpack(exact, J.intercept, model.coef_.dtype)[0]
    return near and np.array_equal(rounded, np.atleast_2d(coefficients(model)))


def check_same_classes(model: Any, classes: Array | None) -> None:
    """Raise ``ValueError`` if the model was fitted on other classes than these."""
    known = getattr(model, "classes_", None)
    if classes is not None and known is not None and not np.array_equal(classes, known):
        raise ValueError(
            f"The classes {classes.tolist()} differ from {known.tolist()}, which the model was "
            "fitted on. To start afresh, call fit with warm_start=False."
        )
