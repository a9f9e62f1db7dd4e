"""The weights as a function of the penalty's strength."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .. import _arguments
from .._typing import Array
from ..data import memory
from ..estimators.constants import loss_to_estimate
from ..estimators.fitted import weight_attributes
from ..estimators.fitting import job_of
from ..estimators.problem import problem_of
from ..estimators.wrapped import unwrap
from ..losses import Loss
from ..objective.cost import Objective
from ..optimizers.lars import LARS, knots
from ..training.job import Job
from ..training.path import at_alpha, train_path
from ..training.progress import ProgressBar
from .grid import alpha_grid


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
        The values, or how many to space evenly in log. Under a penalty that sets weights to 0,
        those run from the least alpha that zeroes them all down to a thousandth of it. If the loss
        is non-smooth, the start may be higher. For a lasso with ``optimizer="lars"``, a count gives
        the exact knots instead, down to 0, between which the path is linear.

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
    weight = inner.own_weight(sample_weight)
    problem = problem_of(unit, X, y, weight, reset=True, to_minimize=True, for_path=True)
    J, job, names = problem.J, job_of(unit, problem.J), inner.feature_names()
    count = _arguments.count().allows(alphas)
    memory.require(
        3.0 * (alphas if count else np.size(alphas)) * problem.shape[0] * problem.shape[1],
        f"A path of {problem.shape[0] * problem.shape[1]:,} weights",
        "Use fewer alphas.",
    )
    if (
        count
        and isinstance(job.optimizer, LARS)
        and J.penalty.strength.any()
        and not J.penalty.l2.any()
    ):
        alphas, thetas = _knots(J, job)
        if J.outliers:  # the knots are exact only to rounding, which may then hide the other rows
            thetas = _warm_fits(J, job, alphas, names)
    else:
        to_estimate = loss_to_estimate(unit)
        alphas = alpha_grid(J, alphas, to_estimate=to_estimate) if count else _checked(alphas)
        thetas = _warm_fits(J, job, alphas, names, to_estimate)
    fits = [weight_attributes(unit, problem, theta) for theta in thetas]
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


def _warm_fits(
    J: Objective, job: Job, alphas: Array, names: Any, to_estimate: Loss | None = None
) -> list[Array]:
    with ProgressBar("regularization_path", len(alphas)) as bar:
        fits = list(bar.counting(train_path(J, job, alphas, names, to_estimate)))
    problems = [
        (alpha, warning) for alpha, (_, warning) in zip(alphas, fits, strict=True) if warning
    ]
    for kind in dict.fromkeys(type(warning) for _, warning in problems):
        alike = [(alpha, warning) for alpha, warning in problems if type(warning) is kind]
        where = f"At {len(alike)} of {len(alphas)} alphas, first at alpha={alike[0][0]:.3g}"
        warnings.warn(kind(f"{where}: {alike[0][1]}"), stacklevel=3)
    return [theta for theta, _ in fits]


def _knots(user: Objective, job: Job) -> tuple[Array, list[Array]]:
    J = LARS().prepare(at_alpha(user, 0.0), job.steps)
    assert J.coordinates is not None
    J = replace(J, penalty=user.penalty.rescaled(J.coordinates.scale))
    found = {level: J.to_user(point.theta) for level, point in knots(J, end=0.0)}
    return np.array(list(found)), list(found.values())
