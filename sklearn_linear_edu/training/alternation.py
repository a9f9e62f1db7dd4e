"""Estimate a constant of the loss together with the weights, such as ``Huber(delta="auto")``.

The constant depends on the fit, and the fit depends on the constant. So we alternate between the
two until the constant stops changing. The loss says how to estimate it from a fit's scores.
"""

from functools import partial

import numpy as np

from .._typing import Array
from ..data.rows import Rows
from ..losses import Loss
from ..losses.constants import ConstantEstimator, Sample
from ..objective.baseline import baseline_of
from ..objective.cost import Objective
from .job import Job
from .train import train

#: The constant has settled once a round changes it by less than this fraction.
SETTLED = 1e-6
#: Ordinary data needs about ten rounds.
MOST_ROUNDS = 50
#: The most rows whose scores a block of Dask data sends back.
MOST_SAMPLED = 100_000


def with_constant(J: Objective, loss: Loss, constant: Array) -> Objective:
    """J under this loss, with this constant."""
    loss = loss.with_constant(constant)
    return J.on(J.data, loss=loss, baseline=baseline_of(loss, J.data, J.moments))


def estimator_for(J: Objective, loss: Loss) -> ConstantEstimator:
    is_penalized = not J.penalty.unpenalized.all()
    return loss.constant_estimator(sample_at(J, np.zeros(J.shape)), J.intercept, is_penalized)


def fitted_constant(J: Objective, loss: Loss) -> Array:
    """The constant that suits the scores at J's minimum under that same constant."""
    estimator = estimator_for(J, loss)
    constant, theta = estimator.first, None
    damping, last_change = np.ones(len(constant)), np.zeros(len(constant))
    for _ in range(MOST_ROUNDS):
        fit = train(with_constant(J, loss, constant), Job(start=theta))
        theta = fit.theta
        change = np.log(estimator.at(sample_at(J, theta), constant) / constant)
        # A relative cost gap g leaves relative errors of about sqrt(g) in the residuals. A change
        # that small, which has stopped shrinking, comes from those errors and would never end.
        size, error = np.abs(change).max(), np.sqrt(min(fit.gap, fit.tol))
        if size <= SETTLED or 0 < np.abs(last_change).max() <= size <= error:
            break
        # A median can jump back and forth between two rows. Shorter moves end such a cycle.
        overshot = change * last_change < -0.5 * last_change**2
        damping, last_change = np.where(overshot, damping / 2, damping), change
        constant = constant * np.exp(damping * change)
    return estimator.final(constant)


def sample_at(J: Objective, theta: Array) -> Sample:
    """The rows' scores at theta, in memory. Huge Dask blocks give a random part of theirs."""
    most = J.data.n_rows if J.data.in_memory else MOST_SAMPLED
    blocks = J.data.reduce(partial(_sample, theta, most))
    return Sample(*map(np.concatenate, zip(*blocks, strict=True)))


def _sample(theta: Array, most: int, rows: Rows) -> list[Sample]:
    chosen, weight = np.flatnonzero(rows.weight), rows.weight
    if len(chosen) > most:
        weight = weight * (len(chosen) / most)
        chosen = np.random.default_rng(0).choice(chosen, most, replace=False)
    return [Sample(rows.scores(theta)[chosen], rows.y[chosen], weight[chosen])]
