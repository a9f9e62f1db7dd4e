"""The settings that fitted runs really used, where they differ although the sweep did not say so.

"auto" means something different to each optimizer. For example, gradient descent takes all rows in
each step and momentum takes 32, so a race between the two is also a race between batch sizes.
"""

from typing import Any

import numpy as np

from .._arguments import is_one_of
from ..estimators.parameters import optimizer_of
from ..optimizers import SAGA, UpdateRule
from ..optimizers.base import Optimizer, Steps
from ..training.script_tolerance import tightened

#: The settings that "auto" can resolve differently between runs, in the order that labels list
#: them.
SETTINGS = (
    *("optimizer", "batch_size", "final_batch_size"),
    *("learning_rate", "schedule", "tol", "max_iter", "alpha"),
)


def settings_used(estimator: Any) -> dict[str, Any]:
    """The values that a fit used. A setting that played no part in it is left out."""
    optimizer, n_rows = optimizer_of(estimator), estimator._resume["n_rows"]
    used = {"optimizer": estimator.optimizer_, "tol": _tolerance(estimator, optimizer)}
    if isinstance(optimizer, UpdateRule):
        used |= _of_update_rule(estimator, optimizer, n_rows)
    else:
        used["batch_size"] = 1 if isinstance(optimizer, SAGA) else n_rows
        if optimizer is not None and optimizer.has_rate:
            used["learning_rate"] = estimator.learning_rate
    if is_one_of(getattr(estimator, "alpha", None), "auto") and estimator.alpha_:
        used["alpha"] = estimator.alpha_
    if estimator.max_iter is None and estimator.stop_reason_ == "max_iter":
        used["max_iter"] = int(estimator.history_["iteration"][-1])
    return used


def _tolerance(estimator: Any, optimizer: Optimizer | None) -> float | None:
    tol = estimator._tolerance()
    if is_one_of(tol, "auto"):
        return (optimizer or Optimizer).default_tol
    if tol is not None and optimizer is None and estimator._tol_only_tightens:
        return tightened(tol)
    return tol


def _of_update_rule(estimator: Any, rule: UpdateRule, n_rows: int) -> dict[str, Any]:
    history = estimator.history_
    if len(history["iteration"]) < 2:  # The first row is the start, so no epoch has run.
        return {}
    first, last = (int(size) for size in history["batch_size"][[1, -1]])
    rate, schedule = estimator.learning_rate, estimator.schedule
    if is_one_of(schedule, "auto"):
        steady = first >= n_rows and estimator._loss().curvature_bounds[1] < np.inf
        schedule = "adaptive" if rule.adapts(Steps(learning_rate=rate), steady) else "constant"
    if is_one_of(rate, "auto"):
        # The history has the rate after the schedule, so it serves only if the state was not kept.
        state = estimator._resume.get("rule")
        rate = float(state["pace"]["rate"] if state else history["learning_rate"][1])
    used = {"batch_size": first, "learning_rate": rate, "schedule": schedule}
    return used | ({"final_batch_size": last} if last != first else {})


def differing(used: list[dict[str, str]]) -> list[str]:
    """The names of the settings that are not the same in all the runs that use them."""
    names = []
    for name in SETTINGS:
        # A batch that grew in only some of the runs is a difference too.
        values = {run.get(name) for run in used if name in run or name == "final_batch_size"}
        if len(values) > 1:
            names.append(name)
    return names
