"""Turn ``alpha="auto"``, and a loss's "auto" constant, into numbers that suit y and its units.

The numbers are kept in ``alpha_``, ``l1_ratio_`` and ``loss_``. They are found before the fit, so
every optimizer minimises the same cost.
"""

from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from .._arguments import is_one_of
from .._typing import Array
from ..data.rows import Dataset
from ..losses import Loss
from ..losses.families import are_counts
from ..losses.robust_scale import geometric_mean, log_sums
from ..objective.cost import Objective
from ..objective.units import Units, units_of
from ..outliers.targets import without_outlying_targets
from ..penalties.base import total
from ..training.alternation import estimator_for, fitted_constant, sample_at, with_constant
from .loss_names import loss_named
from .parameters import UNIT_ALPHA, penalty_of
from .problem import build, build_narrow
from .targets import Encoding

#: A chunk of a stream fixes the constants for good if it has at least this many rows, and at least
#: two rows for each weight.
ENOUGH_ROWS = 20


def set_unitless(model: Any) -> None:
    """Set the numbers that the user gave, and for "auto" those that suit a y without units."""
    loss = deepcopy(loss_named(model.loss))
    model.loss_ = loss.with_constant(np.ones(1)) if loss.needs_constant() else loss
    model.alpha_, model.l1_ratio_ = model._given_alpha_and_l1_ratio()
    model._constants_for = _settings(model)


def _settings(model: Any) -> dict[str, str]:
    """Describe the kinds of loss and penalty that ``loss_`` and ``alpha_`` are estimated for."""
    loss, l1_ratio = loss_named(model.loss), model._given_alpha_and_l1_ratio()[1]
    of_loss = f"{type(loss).__name__}, auto={loss.needs_constant()}"
    of_penalty = f"{type(model.penalty).__name__}, auto={is_one_of(model.alpha, 'auto')}"
    return {"loss_": of_loss, "alpha_": f"{of_loss}, {of_penalty}, l1_ratio={l1_ratio}"}


def is_current(model: Any, name: str) -> bool:
    """Whether the model has this estimate, and ``set_params`` has not made it out of date."""
    if not hasattr(model, name):
        return False
    settings = _settings(model)
    return getattr(model, "_constants_for", settings)[name] == settings[name]


def depend_on_y(model: Any) -> bool:
    """Whether the model has a constant to estimate. Labels and proportions have no units."""
    loss, (alpha, l1_ratio) = loss_named(model.loss), model._given_alpha_and_l1_ratio()
    if is_classifier(model) or loss.gives_probabilities():
        return False
    # The squared loss and an L2 penalty change alike with the units of y.
    is_ridge = loss.is_least_squares and l1_ratio == 0
    return loss.needs_constant() or (is_one_of(model.alpha, "auto") and alpha > 0 and not is_ridge)


def loss_to_estimate(model: Any) -> Loss | None:
    """The model's loss, if each fit estimates a constant of it, so that each alpha has its own."""
    if not (hasattr(model, "loss") and depend_on_y(model)):
        return None
    loss = loss_named(model.loss)
    return loss if loss.needs_constant() else None


def estimate(model: Any, data: Dataset, encoding: Encoding, with_features: bool = True) -> None:
    """Set the constants from the data. Unless ``with_features``, the loss's needs no fit."""
    J, loss = build(model, data, replace(encoding, loss=model.loss_)).J, loss_named(model.loss)
    if loss.needs_constant():
        if loss.has_log_link:
            _refuse_rates(J, encoding.total)
        J = with_constant(J, loss, estimator_for(J, loss).first)
        model.loss_ = J.loss
    if is_one_of(model.alpha, "auto"):
        # One huge y hardly changes a robust fit, so it must not weaken that fit's penalty either.
        _set_alpha(model, J, units_of(without_outlying_targets(J)))
    if loss.needs_constant() and with_features:
        shape = J.shape[0], len(J.moments.mean)
        # The constant depends only on the scores, so the fits may leave columns out.
        narrow = build_narrow(model, data, replace(encoding, loss=model.loss_))
        J = narrow.J if narrow else replace(J, penalty=penalty_of(model, shape, encoding.total))
        model.loss_ = loss.with_constant(fitted_constant(J, loss))


def _refuse_rates(J: Objective, total_weight: float) -> None:
    """The variance of counts cannot be estimated from rates, which vary far less."""
    _, y, weight = sample_at(J, np.zeros(J.shape))
    if not are_counts(y).all() and are_counts(y * total_weight * weight[:, None]).all():
        raise ValueError(
            f"{type(J.loss).__name__} estimates its constant from counts, but y holds rates, with "
            "their exposures as sample weights. Pass the counts as y, add log(exposure) to X as a "
            "column, and name it with offset=."
        )


def estimate_from_chunk(
    model: Any, J: Objective, theta: Array, running: dict[str, Any]
) -> dict[str, Any]:
    """Update the constants from a chunk that is too small to settle them, and return the averages.

    Such a chunk cannot be fitted by itself, so it is measured at the weights so far, theta. Each
    size is the geometric mean of what the chunks have shown, which one outlier hardly moves.
    """
    loss, running = loss_named(model.loss), dict(running)

    def averaged(name: str, sizes: Array) -> Array:
        running[name] = running.get(name, 0.0) + log_sums(sizes, J.n_weighted)
        return geometric_mean(running[name])

    if loss.needs_constant():
        estimator = loss.constant_estimator
        running["scale"] = estimator.sums(running.get("scale", 0.0), sample_at(J, theta))
        J = with_constant(J, loss, estimator.from_sums(running["scale"]))
        model.loss_ = J.loss
    if is_one_of(model.alpha, "auto"):
        own = units_of(J, theta)
        units = Units(averaged("slope", own.slope), averaged("curvature", own.curvature))
        _set_alpha(model, J, units)
    return running


def _set_alpha(model: Any, J: Objective, units: Units) -> None:
    """Give the penalty the strength that ``UNIT_ALPHA`` would have on a standardised y.

    With several targets we take the weakest of their penalties, so that none is shrunk too much.
    """
    alpha, l1_ratio = model._given_alpha_and_l1_ratio()
    known = ~np.isnan(units.slope)
    if alpha == 0 or not known.any():
        return
    slope, curvature = units.slope[known], units.curvature[known]
    # This is the typical size of a score, and so of a weight on a standardised column.
    sizes = slope / curvature
    growth = np.array([_growth(J, size) for size in sizes]) if l1_ratio else sizes
    l1 = l1_ratio * (slope * sizes / growth).min()
    l2 = (1 - l1_ratio) * curvature.min()
    model.alpha_, model.l1_ratio_ = float(UNIT_ALPHA * (l1 + l2)), float(l1 / (l1 + l2))


def _growth(J: Objective, size: float) -> float:
    """How many times the penalty is larger on weights of this size than on weights of 1.

    That is the size itself for L1 and the group lasso, and its square for a user's own L2. A
    penalty that is 0 or infinite at either place, such as a constraint, is treated like L1.
    """
    ones = np.ones((J.shape[0], len(J.moments.mean)))
    with np.errstate(all="ignore"):
        growth = np.float64(total(J.penalty.penalty, size * ones)) / total(J.penalty.penalty, ones)
    return float(growth) if 0 < growth < np.inf else size
