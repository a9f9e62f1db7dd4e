"""The weights as a function of the penalty's strength."""

import warnings
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np

from .._typing import Array
from ..estimators.wrapped import unwrap
from ..matrices import memory
from ..objective.cost import Objective
from ..objective.summary import summarize
from ..optimizers.lars import LARS, knots
from ..training.diagnosis import diagnose
from ..training.job import Job
from ..training.loop import train


@dataclass(frozen=True)
class RegularizationPath:
    """What ``regularization_path`` returns.

    Attributes
    ----------
    alphas : ndarray of shape (n_alphas,)
        In descending order, on the model's own scale.
    coefs, intercepts : ndarray
        The ``coef_`` and ``intercept_`` at each alpha, along the first axis.
    feature_names : ndarray or None
        The names of the estimator's columns, if they had any.
    classes : ndarray or None
        A classifier's labels.
    """

    alphas: Array
    coefs: Array
    intercepts: Array
    feature_names: Array | None = None
    classes: Array | None = None


def regularization_path(
    model: Any, X: Any, y: Any, *, alphas: Any = 100, sample_weight: Any = None
) -> RegularizationPath:
    """Fit the model at many values of ``alpha``, each fit starting from the one before.

    Parameters
    ----------
    model : estimator, Pipeline or fitted search
        Gives every setting but ``alpha`` and ``C``. It is not changed.
    X, y, sample_weight
        As for ``fit``.
    alphas : int or sequence, default=100
        The values, or how many to space evenly in log. With L1 those run from the least alpha that
        zeroes every weight down to a thousandth of it. For a lasso with ``optimizer="lars"``, a
        count gives the exact knots instead, down to 0, between which the path is linear.

    Returns
    -------
    RegularizationPath

    Examples
    --------
    >>> from sklearn_linear_edu import Lasso
    >>> path = regularization_path(Lasso(), [[-1], [1]], [1, 5], alphas=[0.5, 1, 2])
    >>> path.alphas, path.coefs.ravel()
    (array([2. , 1. , 0.5]), array([0. , 1. , 1.5]))
    """
    inner = unwrap(model)
    if not hasattr(inner.estimator, "alpha"):
        raise TypeError("LinearRegression has no penalty, and so no path. Use Ridge or Lasso.")
    inner = inner.cloned()
    X = inner.fit_steps(X, y, sample_weight)
    unit = inner.estimator.set_params(alpha=1.0, early_stopping=False, keep_path=None)
    if hasattr(unit, "C"):
        unit.set_params(C=None)
    problem = unit._problem(X, y, inner.own_weight(sample_weight), reset=True, to_minimize=True)
    J, job, names = problem.J, unit._job(problem.J), inner.feature_names()
    count = isinstance(alphas, Integral) and not isinstance(alphas, bool) and int(alphas) >= 1
    memory.require(
        3.0 * (alphas if count else np.size(alphas)) * problem.shape[0] * problem.shape[1],
        f"A path of {problem.shape[0] * problem.shape[1]:,} weights",
        "Use fewer alphas.",
    )
    if count and isinstance(job.optimizer, LARS) and J.penalty.l1.any() and not J.penalty.l2.any():
        alphas, thetas = _knots(J, job)
        if J.outliers:  # the knots are exact only to rounding, which may then hide the other rows
            thetas = _warm_fits(J, job, alphas, names)
    else:
        alphas = _grid(J, alphas) if count else _checked(alphas)
        thetas = _warm_fits(J, job, alphas, names)
    fits = [unit._weight_attributes(problem, theta) for theta in thetas]
    coefs, intercepts = (np.array([fit[key] for fit in fits]) for key in ("coef_", "intercept_"))
    return RegularizationPath(alphas, coefs, intercepts, names, problem.encoding.classes)


def _checked(alphas: Any) -> Array:
    values = np.asarray(alphas)
    numbers = values.ndim == 1 and values.size and values.dtype.kind in "iuf"
    if not (numbers and np.isfinite(values).all() and values.min() >= 0):
        raise ValueError(
            "alphas must be a count of 1 or more, or a sequence of finite numbers of 0 or more, "
            f"not {alphas!r}."
        )
    return np.sort(values.astype(np.float64))[::-1].copy()


def _at(J: Objective, alpha: float) -> Objective:
    """J at this alpha, given J at alpha = 1."""
    return replace(J, penalty=replace(J.penalty, l1=alpha * J.penalty.l1, l2=alpha * J.penalty.l2))


def _grid(J: Objective, count: int) -> Array:
    D, m, l1 = len(J.moments.mean), J.moments, J.penalty.l1
    variance, penalized = m.variance + (not J.intercept) * m.mean**2, ~J.penalty.free[:D]
    if not (penalized & (variance > 0)).any():
        raise ValueError("No feature that varies is penalised, so alpha changes nothing.")
    if not l1.any():  # from where L2 swamps the widest column to where it spares the narrowest
        even = (J.loss.max_curvature * variance)[penalized] / J.penalty.l2[:D][penalized]
        return np.geomspace(1e3 * even.max(), 1e-3 * even[even > 0].min(), count)
    # A weight stays 0 while its L1 term exceeds the loss's slope, which is less than this bound.
    bound = np.sqrt(variance * (4 + 4 * (m.y_variance + m.y_mean**2).sum()))[penalized]
    theta = train(_at(J, (bound / l1[:D][penalized]).max()), Job()).theta
    S = J.standardized
    slope = S.at(S.from_user(theta)).gradient[:, S.penalty.l1 > 0]
    pull = -slope if J.penalty.positive.any() else np.abs(slope)
    largest = max((pull / S.penalty.l1[S.penalty.l1 > 0]).max(), 0.0) * (1 + 1e-10) or 1.0
    return np.geomspace(largest, largest / 1000, count)


def _warm_fits(J: Objective, job: Job, alphas: Array, names: Any) -> list[Array]:
    thetas, problems = [], []
    for alpha in alphas:
        cost = _at(J, alpha)
        result = train(cost, job)
        if "summary" in J.derived:  # one summary, good enough for the weakest penalty, serves all
            summarize(_at(J, alphas[-1]))
        if warning := diagnose(cost, job, result, names):
            problems.append((alpha, warning))
        thetas.append(result.theta)
        job = replace(job, start=result.theta)
    for kind in dict.fromkeys(type(warning) for _, warning in problems):
        alike = [(alpha, warning) for alpha, warning in problems if type(warning) is kind]
        where = f"At {len(alike)} of {len(alphas)} alphas, first at alpha={alike[0][0]:.3g}"
        warnings.warn(kind(f"{where}: {alike[0][1]}"), stacklevel=3)
    return thetas


def _knots(user: Objective, job: Job) -> tuple[Array, list[Array]]:
    J = LARS().prepare(_at(user, 0.0), job.steps)
    assert J.coordinates is not None
    J = replace(J, penalty=J.coordinates.rescale(user.penalty))
    found = {level: J.to_user(point.theta) for level, point in knots(J, end=0.0)}
    return np.array(list(found)), list(found.values())
