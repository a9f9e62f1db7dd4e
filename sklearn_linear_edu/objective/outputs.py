"""Split J into the costs of its outputs, where those are separate problems.

Several targets, or the classes of one-vs-rest, add their costs. A tolerance on the sum says little
about an output whose cost is a small part of it, so each output must meet the tolerance by itself.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from .._typing import Array
from ..losses import Loss
from ..matrices.rows import Rows
from .baseline import baseline_of
from .cost import Objective


def has_separate_outputs(J: Objective) -> bool:
    return len(J.blocks) > 1


def of_output(J: Objective, k: int) -> Objective:
    """The cost of output k alone. J is in the user's units."""
    data, m = J.data.map(partial(_one_target, k)), J.moments
    moments = replace(m, y_mean=m.y_mean[k : k + 1], y_variance=m.y_variance[k : k + 1])
    loss = J.loss.for_outputs(np.array([k]))
    return J.on(data, loss=loss, moments=moments, baseline=baseline_of(loss, data, moments))


def _one_target(k: int, rows: Rows) -> Rows:
    return Rows(rows.X, np.ascontiguousarray(rows.y[:, k : k + 1]), rows.weight)


def costs_and_scales(J: Objective, theta: Array) -> tuple[Array, Array]:
    """Each output's cost at theta, and the size that its gap is measured against."""
    at_theta, without_features = J.data.reduce(partial(_losses, J.loss, theta, J.baseline.scores))
    costs = np.maximum(at_theta, 0) + [J.penalty.value(row[None]) for row in theta]
    # A constant target has no cost even without features, and takes the scale of all together.
    floors = 1e-10 * np.where(without_features > 0, without_features, J.null_cost)
    return costs, np.maximum(costs, floors)


def _losses(loss: Loss, theta: Array, constants: Array, rows: Rows) -> Array:
    """The outputs' losses above their least values, at theta and at constant scores."""
    least, scores = loss.least(rows.y), (rows.scores(theta), constants + 0 * rows.y)
    return np.array([rows.weight @ (loss.value(Z, rows.y) - least) for Z in scores])


def largest_gap(J: Objective, minimum: Array, theta: Array) -> float:
    """The largest relative gap of any output at theta, given the weights at the minimum."""
    lowest, scales = costs_and_scales(J, minimum)
    return float(((costs_and_scales(J, theta)[0] - lowest) / scales).max())
