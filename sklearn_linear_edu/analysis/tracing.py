"""Show every number in the first updates of a rule, to compare with a calculation by hand."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

from .._arguments import count
from .._typing import Array
from ..estimators.fitted import theta_of
from ..estimators.fitting import job_of
from ..estimators.problem import Problem, problem_of
from ..estimators.wrapped import Unwrapped, unwrap
from ..optimizers.base import Steps
from ..optimizers.epoch import update
from ..optimizers.schedules import Pace
from ..optimizers.update_rule import UpdateRule
from .updates import Trace, Update


def trace(
    model: Any,
    X: Any,
    y: Any,
    n_updates: int = 5,
    *,
    sample_weight: Any = None,
    coef_init: Any = None,
    intercept_init: Any = None,
) -> Trace:
    """Record the first updates of a fresh fit: the batch, gradient, state and weights.

    ``max_iter``, ``tol`` and ``warm_start`` play no part, so there are always ``n_updates`` of
    them. To know the batches in advance, give the model ``shuffle=False``. Under an automatic rate,
    ``fit`` ends by shifting a softmax's intercepts so that they add up to 0. A trace does not.

    Parameters
    ----------
    model : estimator, Pipeline or fitted search
        Its optimizer must be an update rule, such as "gd", "sgd" or "adam". It need not be fitted,
        and is not changed.
    X, y
        As for ``fit``. They must be in memory.
    n_updates : int, default=5
    sample_weight, coef_init, intercept_init : array-like, optional
        As for ``fit``. By default the weights start at 0.

    Returns
    -------
    Trace
        A sequence of ``Update``. ``print`` and a notebook show it as a table.

    Examples
    --------
    >>> from sklearn_linear_edu import LinearRegression
    >>> model = LinearRegression(optimizer="momentum", learning_rate=0.5, batch_size=None)
    >>> trace(model, [[1], [3]], [2, 4], n_updates=2)
    update  rows  rate     weight  gradient       M    step  new value
         1   0 1   0.5         x0        -7    -0.7    0.35       0.35
                        intercept        -3    -0.3    0.15       0.15
         2   0 1   0.5         x0     -4.95  -1.125  0.5625     0.9125
                        intercept     -2.15  -0.485  0.2425     0.3925
    """
    count().check("n_updates", n_updates)
    inner = unwrap(model).cloned()
    estimator, X = inner.estimator, inner.fit_steps(X, y, sample_weight)
    problem = problem_of(estimator, X, y, sample_weight, reset=True, to_minimize=True)
    job = job_of(estimator, problem.J)
    if not isinstance(job.optimizer, UpdateRule):
        raise ValueError(
            f"trace follows an update rule, but the optimizer is {estimator.optimizer!r}. Name a "
            'rule such as "gd", "sgd" or "adam". For a solver, keep_path="epoch" keeps its weights.'
        )
    if estimator.early_stopping or not problem.J.data.in_memory:
        raise ValueError(
            "trace names the rows of each batch by their position in X. So X must be in memory, "
            "and early_stopping, which holds some rows out, must be False."
        )
    start = theta_of(estimator, problem, coef_init, intercept_init, fitted=False, suffix="_init")
    with np.errstate(all="ignore"):  # a run that diverges shows inf or nan in its table
        updates = list(islice(_updates(problem, job.optimizer, job.steps, start), n_updates))
    return Trace(updates, _names(inner, problem))


def _updates(problem: Problem, rule: UpdateRule, steps: Steps, theta: Array) -> Iterator[Update]:
    """Yield a record of each update.

    A rule reports only whole epochs. We let it choose each epoch's batches and rates, as in a fit,
    and then redo the updates one at a time to record them.
    """
    J = problem.J
    theta, state = J.penalty.clip(theta), tuple(rule.initial_state(J, steps).values())

    def shown(array: Array) -> Array:
        array = np.array(np.broadcast_to(array, J.shape))
        return array[0] if len(array) == 1 else array

    for epoch in rule.iterate(J, J.at(theta), steps):
        assert epoch.batches is not None and epoch.state is not None
        order, size, rates, first = epoch.batches
        order = order if len(order) else np.flatnonzero(J.rows.weight)  # a full batch has none
        factors = Pace(**epoch.state["pace"]).target_factors
        for i, a in enumerate(rates):
            rows, rate = order[i * size : (i + 1) * size], a if factors is None else a * factors
            g, before = J.batch_gradient(theta, rows), theta
            by_output: Any = rate if factors is None else rate[:, None]
            theta, state = update(rule, J, theta, g.copy(), state, by_output, first + i)
            weights = problem.with_offset_weight(theta)
            named = {name: shown(array) for name, array in zip(rule.state, state, strict=True)}
            step = shown(theta - before)
            yield Update(first + i, rows, rate, shown(g), named, step, shown(weights))


def _names(inner: Unwrapped, problem: Problem) -> list[str]:
    """Name each weight by its column, and by its class or target if there are several."""
    J, given = problem.J, inner.feature_names()
    numbered = [f"x{j}" for j in range(J.shape[1] - J.intercept)]
    names = (numbered if given is None else list(map(str, given))) + ["intercept"] * J.intercept
    if J.shape[0] == 1:
        return names
    classes, kept = problem.encoding.classes, problem.encoding.kept
    if classes is None:
        outputs = [f"target {k}" for k in range(J.shape[0])]
    else:
        outputs = [f"class {label}" for label in (classes if kept is None else classes[kept])]
    return [f"{output}: {name}" for output in outputs for name in names]
