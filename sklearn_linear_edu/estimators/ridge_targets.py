"""Fit the targets of a ridge, each at its own alpha, from one eigendecomposition of X'X."""

from copy import copy
from typing import Any

import numpy as np
from sklearn.utils.extmath import row_norms

from .._typing import Array
from ..objective.certificate import certify
from ..objective.path_batch import PathBatch
from .callbacks import Callbacks
from .fitting import fit_problem, job_of
from .inputs import is_dask
from .problem import problem_of

#: With fewer distinct alphas than this, separate fits take no longer.
FEWEST_ALPHAS = 4

Parts = list[tuple[Array, Any]]


def fit_together(model: Any, parts: Parts, X: Any, y: Any, metadata: dict[str, Any]) -> bool:
    """Fit the parts and return True, or return False if they must be fitted one by one.

    ``parts`` holds the targets of each distinct alpha, weakest first, each with its own model.
    """
    is_watched = model.verbose or model.keep_path or getattr(model, "_skl_callbacks", None)
    if len(parts) < FEWEST_ALPHAS or is_watched or model.warm_start or is_dask(X):
        return False
    from ..training.path import allows_path_algorithms
    from ..training.ridge_path import EXACT, with_own_multiples

    weakest = copy(model)
    weakest.alpha = parts[0][1].alpha
    problem = problem_of(weakest, X, y, metadata["sample_weight"], reset=True)
    J, job = problem.J, job_of(weakest, problem.J)
    is_usual = job.tol == "auto" and problem.dtype == np.float64 and J.penalty.smooth
    if not (is_usual and allows_path_algorithms(J, job)):
        return False
    batch = with_own_multiples(J, np.asarray(model.alpha, float) / weakest.alpha)
    if batch is None:
        return False
    # An ordinary fit at the weakest alpha gives all the attributes that do not depend on alpha.
    if fit_problem(weakest, problem, job, Callbacks(weakest, "fit", X, y, **metadata)):
        return False
    theta, (costs, excesses) = batch.S.to_user(batch.thetas[:, 0]), batch.costs_and_gaps()
    # The best constant costs half the variance. For a constant target that is 0, so we measure its
    # gap against ``J.null_cost``, which is the sum over all the targets.
    m = J.moments
    null_costs = np.where(m.y_variance > 0, m.y_variance / 2, J.null_cost)
    at_start = (m.y_variance + (not J.intercept) * m.y_mean**2) / 2
    certificates = [certify(*each, EXACT) for each in zip(costs, excesses, null_costs, strict=True)]
    if not all(each.converged for each in certificates):
        return False
    first, last = _squared_gradient_norms(batch)
    for targets, part in parts:
        part.__dict__.update(vars(weakest), alpha=part.alpha)
        part.coef_, intercept = problem.unpack(problem.extend(theta[targets]), np.float64)
        part.intercept_ = intercept if model.fit_intercept else weakest.intercept_
        part.gap_, part.n_iter_ = max(certificates[k].gap for k in targets), 1
        part.optimizer_, cost = "closed_form", float(costs[targets].sum())
        part.history_ = {
            "iteration": np.arange(2),
            "cost": np.array([at_start[targets].sum(), cost]),
            "grad_norm": np.sqrt([first[targets].sum(), last[targets].sum()]),
            "time": weakest.history_["time"][[0, -1]] / len(parts),
        }
        part._resume = weakest._resume | {"theta": theta[targets], "cost": cost}
    return True


def _squared_gradient_norms(batch: PathBatch) -> Array:
    """Return each target's |gradient|^2 in the user's units, at the start and at the minimum."""
    S, rows = batch.S, batch.S.rows
    assert S.coordinates is not None
    # The standardised weights start at 0, where the gradient is -A' diag(s) y.
    first = -rows.X.transposed_times(rows.weight[:, None] * rows.y)
    decay = batch.multiples[:, None] * S.penalty.l2 * batch.thetas[:, 0]
    last = decay - batch.negative_gradients[:, 0]
    return np.array([row_norms(S.coordinates.gradient_to_user(g)) ** 2 for g in (first, last)])
