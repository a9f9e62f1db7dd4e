"""Other libraries' solvers. Each takes a task and a tolerance, and returns weights."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import sklearn.linear_model as lm
from sklearn.neural_network import MLPClassifier

from .workloads import Task, Weights

Peer = Callable[[Task, float], Weights]
MANY = 100_000


def _fit(model: Any, task: Task) -> Weights:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        model.fit(task.X, task.y)
    if isinstance(model, MLPClassifier):
        return model.coefs_[0].T, model.intercepts_[0]
    return model.coef_, model.intercept_


def sklearn_logistic(solver: str, task: Task, tol: float) -> Weights:
    # liblinear penalises the intercept, unless its column is made large.
    options = {
        "l1_ratio": float(task.kind == "l1_logistic"),
        "intercept_scaling": 1e3 if solver == "liblinear" else 1,
    }
    return _fit(
        lm.LogisticRegression(solver=solver, tol=tol, max_iter=MANY, random_state=0, **options),
        task,
    )


def sklearn_ridge(solver: str, task: Task, tol: float) -> Weights:
    return _fit(lm.Ridge(0.0, solver=solver, tol=tol), task)


def sklearn_least_squares(task: Task, tol: float) -> Weights:
    return _fit(lm.LinearRegression(), task)


def _centered_path(function: Any, task: Task, **options: Any) -> Weights:
    mean = task.X.mean(axis=0)
    X, y = np.subtract(task.X, mean, order="F"), task.y - task.y.mean()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        W = function(X, y, alphas=task.alpha, **options)[1].T
    return W, task.y.mean() - W @ mean


def sklearn_lasso(precompute: bool, task: Task, tol: float) -> Weights:
    if task.kind == "path":
        return _centered_path(lm.lasso_path, task, tol=tol, max_iter=MANY)
    return _fit(lm.Lasso(task.alpha, precompute=precompute, tol=tol, max_iter=MANY), task)


def sklearn_sgd(task: Task, tol: float) -> Weights:
    steps = {"eta0": task.steps["learning_rate"], "max_iter": task.steps["max_iter"], "tol": None}
    return _fit(
        lm.SGDClassifier(
            "log_loss", alpha=task.alpha, learning_rate="constant", random_state=0, **steps
        ),
        task,
    )


def sklearn_adam(task: Task, tol: float) -> Weights:
    steps = {"learning_rate_init": task.steps["learning_rate"], "max_iter": task.steps["max_iter"]}
    return _fit(MLPClassifier((), alpha=0.0, batch_size=32, random_state=0, **steps), task)


def skglm(task: Task, tol: float) -> Weights:
    from skglm import Lasso, SparseLogisticRegression

    if task.kind == "path":
        model = Lasso(tol=tol, max_iter=1000)
        W = model.path(np.asfortranarray(task.X), task.y, task.alpha)[1].T
        return W[:, :-1], W[:, -1]
    estimator = Lasso if task.kind == "lasso" else SparseLogisticRegression
    return _fit(estimator(task.alpha, tol=tol, max_iter=1000), task)


def celer(task: Task, tol: float) -> Weights:
    from celer import Lasso, celer_path

    if task.kind == "path":
        return _centered_path(celer_path, task, pb="lasso", tol=tol, max_iter=1000, prune=True)
    return _fit(Lasso(task.alpha, tol=tol, max_iter=1000), task)


def glum(task: Task, tol: float) -> Weights:
    from glum import GeneralizedLinearRegressor

    model = GeneralizedLinearRegressor(
        family="binomial" if "logistic" in task.kind else "normal",
        alpha=task.alpha,
        l1_ratio=float(task.kind in ("lasso", "l1_logistic")),
        gradient_tol=tol,
        max_iter=1000,
    )
    return _fit(model, task)


def candidates(task: Task) -> dict[str, Peer]:
    """Every solver that minimises the task's cost. adelie is apart, in its own environment."""

    def solvers(function: Any, *names: str) -> dict[str, Peer]:
        return {f"scikit-learn {name}": partial(function, name) for name in names}

    if task.kind == "logistic":
        if len(np.unique(task.y)) > 2:  # newton-cholesky's Hessian is too large here
            return solvers(sklearn_logistic, "sag", "saga", "newton-cg", "lbfgs")
        names = "newton-cholesky", "newton-cg", "lbfgs", "liblinear", "sag"
        return {**solvers(sklearn_logistic, *names), "glum": glum}
    lassos = {"skglm": skglm, "celer": celer, "scikit-learn cd": partial(sklearn_lasso, False)}
    gram = {"scikit-learn precompute": partial(sklearn_lasso, True), "glum": glum}
    ridges = solvers(sklearn_ridge, "cholesky", "lsqr", "sparse_cg")
    return {
        "l1_logistic": {**solvers(sklearn_logistic, "liblinear", "saga"), "skglm": skglm},
        "least_squares": {**ridges, "scikit-learn lstsq": sklearn_least_squares, "glum": glum},
        "lasso": {**gram, **lassos} if task.X.shape[0] > task.X.shape[1] else lassos,
        "path": lassos,
        "sgd": {"SGDClassifier": sklearn_sgd},
        "adam": {"MLPClassifier": sklearn_adam},
    }[task.kind]
