"""Split J into the costs of its outputs, where those are separate problems.

Several targets, or the classes of one-vs-rest, add their costs. A tolerance on the sum says little
about an output whose cost is a small part of it, so each output must meet the tolerance by itself.
"""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .._typing import Array
from ..data.rows import Rows
from ..losses import Loss
from .baseline import baseline_of
from .certificate import Certificate, certify
from .cost import Objective


def has_separate_outputs(J: Objective) -> bool:
    """Whether J is a sum of costs that have no weights in common."""
    return len(J.blocks) > 1


def n_coupled_outputs(J: Objective) -> int:
    """The number of outputs that the penalty ties together. A group's norm spans them all."""
    return J.shape[0] if J.penalty.has_groups else 1


def of_output(J: Objective, k: int) -> Objective:
    """Return the cost of output k alone. J must be in the user's units."""
    data, m = J.data.map(partial(_one_target, k)), J.moments
    moments = replace(m, y_mean=m.y_mean[k : k + 1], y_variance=m.y_variance[k : k + 1])
    loss = J.loss.for_outputs(np.array([k]))
    return J.on(data, loss=loss, moments=moments, baseline=baseline_of(loss, data, moments))


def each_output(J: Objective) -> list[Objective]:
    return [of_output(J, k) for k in range(J.shape[0])]


def _one_target(k: int, rows: Rows) -> Rows:
    return rows.replace(y=np.ascontiguousarray(rows.y[:, k : k + 1]))


def costs_by_output(J: Objective, theta: Array) -> tuple[Array, Array]:
    """Return each output's cost at theta, and its cost without features."""
    at_theta, without_features = J.data.reduce(partial(_losses, J.loss, theta, J.baseline.scores))
    costs = np.maximum(at_theta, 0) + [J.penalty.value(row[None]) for row in theta]
    # A constant target costs 0 even without features, so we use the total J0 as its scale.
    return costs, np.where(without_features > 0, without_features, J.null_cost)


def certify_each(costs: Array, excesses: Any, null_costs: Array, tol: float) -> list[Certificate]:
    """Return each output's certificate of convergence.

    ``excesses`` bounds J - J*, the cost above its minimum. It holds one bound for each output, or
    one for them all.
    """
    outputs = zip(costs, np.broadcast_to(excesses, costs.shape), null_costs, strict=True)
    return [certify(cost, excess, null_cost, tol) for cost, excess, null_cost in outputs]


def _losses(loss: Loss, theta: Array, constants: Array, rows: Rows) -> Array:
    """Return each output's loss above its least value, at theta and at the constant scores."""
    least, scores = loss.least(rows.y), (rows.scores(theta), rows.constant_scores(constants))
    return np.array([rows.weight @ (loss.value(Z, rows.y) - least) for Z in scores])


def certify_worst(J: Objective, minimum: Array, theta: Array, tol: float) -> Certificate:
    """Compare theta with the weights ``minimum``, and return the worst output's certificate."""
    lowest, (costs, null_costs) = costs_by_output(J, minimum)[0], costs_by_output(J, theta)
    return max(certify_each(costs, costs - lowest, null_costs, tol))
