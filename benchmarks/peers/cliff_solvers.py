"""The other libraries' solvers for each cell of ``cliff_cases.py``."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from sklearn import linear_model, svm
from sklearn.utils import check_X_y

from ..cases.cliff_cases import DELTA, GROUP, POWER, QUANTILE, THETA, Cell
from ..cases.workloads import Task, Weights, Workload
from .solvers import MANY, SQUARE
from .sweep import Timed, timed, timed_peers


class Peer(NamedTuple):
    run: Timed
    #: If so, its gap is measured on its own cost, which has a column of ones among the features.
    penalizes_intercept: bool = False


def peers_of(cell: Cell) -> dict[str, Peer]:
    if cell.loss in ("squared", "logistic", "softmax") and cell.penalty != "group":
        return {name: Peer(run) for name, run in _usual_peers(cell).items()}
    return {
        name: Peer(timed(partial(fit, cell)), name.startswith(("LinearSVC", "ReHLine")))
        for name, fit in _other_peers(cell).items()
    }


def _usual_peers(cell: Cell) -> dict[str, Timed]:
    kinds = {"l2": "ridge", "l1": "lasso", "elasticnet": "elastic_net"}
    kind = kinds[cell.penalty] if cell.loss == "squared" else "logistic"
    task = Task(Workload(cell.title, lambda _: (cell.X, cell.y), kind, 0, cell.alpha), 1)
    task.l1_ratio = cell.l1_ratio
    unable = ("skglm", "scikit-learn liblinear") if task.classifies and task.l1_ratio == 0.5 else ()
    return {name: run for name, run in timed_peers(task).items() if not name.startswith(unable)}


def _other_peers(cell: Cell) -> dict[str, Callable[[Cell, float], Weights]]:
    is_dense, is_narrow = not sp.issparse(cell.X), cell.n_columns <= SQUARE
    rehline = {"ReHLine": _rehline} if is_dense else {}
    glum = {"glum": _glum} if is_narrow else {}
    match cell.loss, cell.penalty:
        case "squared", "group":
            return {"celer": _celer} | ({"skglm": _skglm} if is_dense else {})
        case "logistic", "group":
            return {"skglm": _skglm} if is_dense else {}
        case "multi-task", _:
            return {"MultiTaskLasso": _multi_task} if is_dense else {}
        case _, "group":
            return {}
        case "huber", _:
            return {"skglm": _skglm}
        case (("poisson" | "gamma" | "tweedie"), "l2"):
            solvers = ["lbfgs"] + ["newton-cholesky"] * is_narrow
            return {f"scikit-learn {s}": partial(_glm, s) for s in solvers} | glum
        case (("poisson" | "gamma"), _):
            return {"skglm": _skglm} | glum
        case (("tweedie" | "negative_binomial"), _):
            return glum
        case "quantile", "none":
            return {"pyqreg2": _pyqreg, "QuantileRegressor": _linear_program}
        case "quantile", "l1":
            return {"QuantileRegressor": _linear_program}
        case "hinge", "l2":
            return {"LinearSVC": partial(_liblinear, True), "SVC": _libsvm} | rehline
        case (("hinge" | "quantile"), ("l2" | "elasticnet")):
            return rehline
        case "squared_hinge", ("l2" | "l1"):
            dual = {"LinearSVC, dual": partial(_liblinear, True)} if cell.penalty == "l2" else {}
            return {"LinearSVC": partial(_liblinear, False)} | dual
    return {}


def _weights(model: Any, cell: Cell) -> Weights:
    coef = model.fit(cell.X, cell.y).coef_
    return coef.toarray() if sp.issparse(coef) else coef, model.intercept_


def _liblinear(dual: bool, cell: Cell, tol: float) -> Weights:
    C = 1 / (cell.n_rows * cell.alpha)
    options = {"dual": dual, "tol": tol, "C": C, "max_iter": MANY, "random_state": 0}
    return _weights(svm.LinearSVC(cell.penalty, cell.loss, **options), cell)


def _libsvm(cell: Cell, tol: float) -> Weights:
    return _weights(svm.SVC(kernel="linear", C=1 / (cell.n_rows * cell.alpha), tol=tol), cell)


def _glm(solver: str, cell: Cell, tol: float) -> Weights:
    options = {"alpha": cell.alpha, "solver": solver, "tol": tol, "max_iter": MANY}
    options |= {"power": POWER} if cell.loss == "tweedie" else {}
    return _weights(getattr(linear_model, f"{cell.loss.title()}Regressor")(**options), cell)


def _linear_program(cell: Cell, tol: float) -> Weights:
    return _weights(linear_model.QuantileRegressor(quantile=QUANTILE, alpha=cell.alpha), cell)


def _multi_task(cell: Cell, tol: float) -> Weights:
    return _weights(linear_model.MultiTaskLasso(cell.alpha, tol=tol, max_iter=MANY), cell)


def _glum(cell: Cell, tol: float) -> Weights:
    from glum import GeneralizedLinearRegressor

    options = {"alpha": cell.alpha, "l1_ratio": cell.l1_ratio, "gradient_tol": tol}
    named = {"tweedie": f"tweedie({POWER})", "negative_binomial": f"negative.binomial({1 / THETA})"}
    options |= {"family": named.get(cell.loss, cell.loss), "link": "log", "max_iter": 1000}
    return _weights(GeneralizedLinearRegressor(**options), cell)


def _celer(cell: Cell, tol: float) -> Weights:
    from celer import GroupLasso

    return _weights(GroupLasso(GROUP, cell.alpha * GROUP**0.5, tol=tol, max_iter=1000), cell)


def _skglm(cell: Cell, tol: float) -> Weights:
    from skglm import datafits, penalties, solvers
    from skglm.utils.data import grp_converter

    options = {"tol": tol, "fit_intercept": True, "max_iter": 1000}
    X, y = check_X_y(cell.X, cell.y, "csc", order="F")  # as its estimators do
    if cell.penalty == "group":
        indices, starts = grp_converter(GROUP, cell.n_columns)
        sizes = np.full(len(starts) - 1, GROUP**0.5)
        penalty = penalties.WeightedGroupL2(cell.alpha, sizes, starts, indices)
        loss, solver = datafits.QuadraticGroup(starts, indices), solvers.GroupBCD(**options)
        if cell.loss == "logistic":
            loss, y = datafits.LogisticGroup(starts, indices), 2.0 * y - 1
    else:
        penalty = penalties.L1_plus_L2(cell.alpha, cell.l1_ratio)
        loss, solver = datafits.Huber(DELTA), solvers.AndersonCD(**options)
        if cell.loss in ("poisson", "gamma"):
            loss, solver = getattr(datafits, cell.loss.title())(), solvers.ProxNewton(**options)
    w = solver.solve(X, y, loss, penalty)[0]
    return w[:-1], w[-1]


def _rehline(cell: Cell, tol: float) -> Weights:
    from rehline import plqERM_ElasticNet, plqERM_Ridge

    is_hinge = cell.loss == "hinge"
    loss = {"name": "svm"} if is_hinge else {"name": "QR", "qt": QUANTILE}
    options = {"C": 1 / (cell.n_rows * cell.alpha), "tol": tol, "max_iter": MANY}
    if cell.l1_ratio:
        model = plqERM_ElasticNet(loss, l1_ratio=cell.l1_ratio, **options)
    else:
        model = plqERM_Ridge(loss, **options)
    model.fit(cell.X_with_ones, 2.0 * cell.y - 1 if is_hinge else cell.y)
    return model.coef_[:-1], model.coef_[-1]


def _pyqreg(cell: Cell, tol: float) -> Weights:
    from pyqreg import QuantReg

    model = QuantReg(cell.y, cell.X_with_ones)
    if cell.shape == "tall":
        w = model.fit_preproc_ipm(QUANTILE, np.random.default_rng(0), eps=tol)
    else:
        w = model.fit_ipm(QUANTILE, eps=tol)
    return w[:-1], w[-1]
