"""Estimate the scale of the residuals together with the weights, for ``Huber(delta="auto")``.

The scale depends on the fit, and the fit depends on the scale. So we alternate between the two
until the scale stops changing, as robust regression usually does (Holland and Welsch, 1977).
"""

import numpy as np

from .._typing import Array
from ..losses import Loss
from ..objective.baseline import baseline_of
from ..objective.cost import Objective
from ..objective.units import residuals_at, robust_scale, weighted_median
from .job import Job
from .train import train

#: The scale has settled once a round changes it by less than this fraction.
SETTLED = 1e-6
#: Ordinary data needs about ten rounds.
MOST_ROUNDS = 50
#: The least scale, as a fraction of the scale of y. The scale falls towards 0 if most rows can be
#: fitted exactly, and at 0 Huber's loss would vanish.
LEAST = 1e-7
#: Even the default penalty leaves residuals of about this fraction where y has no noise at all.
EXACT_UNDER_A_PENALTY = 1e-3


def with_scale(J: Objective, loss: Loss, scale: Array) -> Objective:
    """J under this loss, whose constant is set from the scale."""
    loss = loss.with_scale(scale)
    return J.on(J.data, loss=loss, baseline=baseline_of(loss, J.data, J.moments))


def scale_without_features(J: Objective) -> Array:
    """The scale of y about its median, or about 0 if there is no intercept. It is above 0."""
    y, weight = residuals_at(J, np.zeros(J.shape))
    deviations = y - weighted_median(y, weight) * J.intercept
    scale = robust_scale(deviations, weight)
    for k in np.flatnonzero(scale == 0):  # most rows have the same y, so we measure the others
        others = deviations[:, k] != 0
        if others.any():
            scale[k] = robust_scale(deviations[others], weight[others])[k]
        else:
            scale[k] = abs(y[0, k]) or 1.0
    return scale


def fitted_scale(J: Objective, loss: Loss) -> Array:
    """The scale for which J's minimum has residuals of that scale. ``loss`` needs a scale."""
    scale = first = scale_without_features(J)
    exact = LEAST if J.penalty.unpenalized.all() else EXACT_UNDER_A_PENALTY
    theta, damping, last_change = None, np.ones(len(scale)), np.zeros(len(scale))
    for _ in range(MOST_ROUNDS):
        theta = train(with_scale(J, loss, scale), Job(start=theta)).theta
        residuals, weight = residuals_at(J, theta)
        found = np.maximum(robust_scale(residuals, weight), LEAST * first)
        # If every row is fitted exactly, all scales give the same fit, so the present one stays.
        change = np.log(found / scale) * (np.abs(residuals).max(axis=0) > exact * first)
        if np.abs(change).max() <= SETTLED:
            break
        # A median can jump back and forth between two rows. Shorter moves end such a cycle.
        overshot = change * last_change < -0.5 * last_change**2
        damping, last_change = np.where(overshot, damping / 2, damping), change
        scale = scale * np.exp(damping * change)
    return np.where(_collapsed_on_a_constant(J, scale / first), first, scale)


def _collapsed_on_a_constant(J: Objective, shrinkage: Array) -> Array:
    """The targets whose scale went to 0 only because most of their rows hold one value.

    Insurance claims, which are mostly 0, do that. A constant fits those rows exactly, which says
    nothing about the noise, so the scale of the other rows is the better one.
    """
    y, weight = residuals_at(J, np.zeros(J.shape))
    mostly_equal = robust_scale(y - weighted_median(y, weight), weight) == 0
    return mostly_equal & (shrinkage < 1e-2)
