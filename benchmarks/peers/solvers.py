"""Other libraries' solvers. Each takes a task and a tolerance, and returns weights."""

import warnings
from collections.abc import Callable
from copy import copy
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp
import sklearn.linear_model as lm
from sklearn.neural_network import MLPClassifier

from ..cases.workloads import Task, Weights

Peer = Callable[[Task, float], Weights]
MANY = 100_000
#: The most weights for a solver that forms their Hessian.
SQUARE = 5000


def _fit(model: Any, task: Task) -> Weights:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return task.fit(model)


def sklearn_logistic(
    solver: str, task: Task, tol: float, scaling: float = 1000, dual: bool = False
) -> Weights:
    # liblinear penalises the intercept, unless its column is made large.
    options = {"l1_ratio": task.l1_ratio, "intercept_scaling": scaling, "C": 1 / task.summed_alpha}
    return _fit(
        lm.LogisticRegression(
            solver=solver, tol=tol, max_iter=MANY, random_state=0, dual=dual, **options
        ),
        task,
    )


def sklearn_ridge(solver: str, task: Task, tol: float) -> Weights:
    return _fit(lm.Ridge(task.summed_alpha, solver=solver, tol=tol), task)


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
    options = {"l1_ratio": task.l1_ratio, "precompute": precompute, "max_iter": MANY}
    return _fit(lm.ElasticNet(task.alpha, tol=tol, **options), task)


def sklearn_lars(task: Task, tol: float) -> Weights:
    return _fit(lm.LassoLars(task.alpha, max_iter=MANY, fit_path=False), task)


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
    from skglm import ElasticNet, Lasso, SparseLogisticRegression

    if task.kind == "path":
        model = Lasso(tol=tol, max_iter=1000)
        W = model.path(np.asfortranarray(task.X), task.y, task.alpha)[1].T
        return W[:, :-1], W[:, -1]
    estimator = {"lasso": Lasso, "elastic_net": ElasticNet}.get(task.kind, SparseLogisticRegression)
    return _fit(estimator(task.alpha, tol=tol, max_iter=1000), task)


def celer(task: Task, tol: float) -> Weights:
    from celer import ElasticNet, celer_path

    if task.kind == "path":
        return _centered_path(celer_path, task, pb="lasso", tol=tol, max_iter=1000, prune=True)
    return _fit(ElasticNet(task.alpha, task.l1_ratio, tol=tol, max_iter=1000), task)


def glum(task: Task, tol: float) -> Weights:
    from glum import GeneralizedLinearRegressor

    model = GeneralizedLinearRegressor(
        family="binomial" if "logistic" in task.kind else "normal",
        alpha=task.alpha,
        l1_ratio=task.l1_ratio,
        gradient_tol=tol,
        max_iter=1000,
    )
    return _fit(model, _with(task, y=task.labels) if task.classifies else task)


def _with(task: Task, **changes: Any) -> Task:
    changed = copy(task)
    vars(changed).update(changes)
    return changed


def _in_float64(peer: Peer, task: Task, tol: float) -> Weights:
    return peer(_with(task, X=task.X.astype(np.float64)), tol)


def _solvers(function: Any, *names: str) -> dict[str, Peer]:
    return {f"scikit-learn {name}": partial(function, name) for name in names}


def _for_classes(task: Task) -> dict[str, Peer]:
    K, D = int(task.labels.max()) + 1, task.X.shape[1]
    names = ["saga"] if task.l1_ratio else ["lbfgs", "newton-cg", "sag"]
    names += ["newton-cholesky"] * (not task.l1_ratio and D * (K if K > 2 else 1) <= SQUARE)
    if K > 2:
        return _solvers(sklearn_logistic, *names)
    peers = _solvers(sklearn_logistic, "liblinear", *names)
    peers["scikit-learn liblinear, scaling 10"] = partial(sklearn_logistic, "liblinear", scaling=10)
    if len(task.y) < D and not task.l1_ratio:
        dual = partial(sklearn_logistic, "liblinear", scaling=10, dual=True)
        peers["scikit-learn liblinear, dual"] = dual
    return (
        peers
        | ({"skglm": skglm} if task.l1_ratio else {})
        | ({"glum": glum} if D <= SQUARE else {})
    )


def _for_numbers(task: Task) -> dict[str, Peer]:
    (N, D), dense = task.X.shape, not sp.issparse(task.X)
    peers: dict[str, Peer] = {}
    if task.l1_ratio:
        if dense and N > D:
            peers["scikit-learn precompute"] = partial(sklearn_lasso, True)
        peers |= {"scikit-learn cd": partial(sklearn_lasso, False), "skglm": skglm, "celer": celer}
        if dense and task.kind == "lasso":
            peers["scikit-learn lars"] = sklearn_lars
    else:
        peers = _solvers(sklearn_ridge, *["cholesky"] * dense, "lsqr", "sparse_cg")
        if not task.alpha:
            peers["scikit-learn lstsq"] = sklearn_least_squares
    return peers | ({"glum": glum} if min(N, SQUARE) >= D and task.y.ndim == 1 else {})


def candidates(task: Task) -> dict[str, Peer]:
    """Every solver that minimises the task's cost. adelie is apart, in its own environment."""
    if task.steps:
        return (
            {"SGDClassifier": sklearn_sgd}
            if task.kind == "sgd"
            else {"MLPClassifier": sklearn_adam}
        )
    peers = _for_classes(task) if task.classifies else _for_numbers(task)
    if getattr(task.X, "dtype", None) == np.float32:  # in which some cannot reach the gap
        peers |= {f"{name}, float64": partial(_in_float64, peer) for name, peer in peers.items()}
    return peers
