"""Bring each of several targets, or each one-vs-rest class, within the tolerance by itself."""

from dataclasses import replace

import numpy as np

from ..objective.certificate import gap_scale
from ..objective.cost import Objective
from ..objective.outputs import certify_each, costs_by_output, of_output
from ..optimizers.base import Iterate
from .history import History
from .job import Job, Result
from .script_tolerance import ROUNDING, Train

#: About the relative rounding error in a bound on the sum of the outputs' costs.
BOUND_ERROR = 1e-14


def with_each_output_converged(
    J: Objective, job: Job, joint: Result, history: History, train: Train
) -> Result:
    """Go on with each output that the bound on the sum of the costs does not show to be converged.

    A gradient method needs none of this, because it is compared with the minimum of each output.
    """
    if joint.reason not in ("converged", "stalled") or job.tol is None or job.patience:
        return joint
    if not joint.optimizer.certifiable or (joint.optimizer.direct and joint.reason == "converged"):
        return joint
    (costs, null_costs), size = costs_by_output(J, joint.theta), gap_scale(joint.cost, J.null_cost)
    # All of the joint gap may lie in one output. For a tiny one, so may the bound's rounding error.
    is_tiny = BOUND_ERROR * size > ROUNDING * costs
    excesses, tol = (joint.gap + BOUND_ERROR * is_tiny) * size, max(joint.tol, ROUNDING / 10)
    certificates = certify_each(costs, excesses, null_costs, tol)
    gaps = np.array([each.gap for each in certificates])
    # After a stall we refit every output. Even a cost of 0 may be wrong, because rounding can put a
    # huge row on the correct side of its margin.
    is_stalled = joint.reason == "stalled"
    pending = [k for k, each in enumerate(certificates) if is_stalled or not each.converged]
    if not pending:
        return replace(joint, gap=float(np.clip(gaps.max(), joint.gap, joint.tol)))
    left = None if job.max_iter is None else max(job.max_iter - len(history) + 1, 0)
    theta, reasons, steps = joint.theta.copy(), [], replace(job.steps, start_slopes=None)
    for k in pending:
        result = train(of_output(J, k), Job(job.optimizer, steps, theta[[k]], left, job.tol))
        theta[k], costs[k], gaps[k] = result.theta[0], result.cost, result.gap
        reasons.append(result.reason)
    reason = min(reasons, key=lambda each: each == "converged")  # any other reason comes first
    lowest = max(joint.lowest, float((costs / (1 + np.nan_to_num(gaps, nan=np.inf))).sum()))
    cost, gap = float(costs.sum()), float(gaps.max())
    result = replace(joint, theta=theta, cost=cost, reason=reason, gap=gap, lowest=lowest)
    if left == 0:
        return result
    history.add(J, Iterate(J.at(theta)))
    return replace(result, record=history.record())
