"""The values of alpha that are worth trying on a data set."""

from dataclasses import replace
from functools import partial

import numpy as np

from .._typing import Array
from ..data.rows import Rows
from ..losses import Loss
from ..objective.cost import Objective
from ..objective.elastic_net import ElasticNet
from ..objective.outputs import costs_by_output
from ..objective.point import Point
from ..objective.rounding import gradient_noise
from ..objective.units import units_of
from ..outliers.targets import without_outlying_targets
from ..training.alternation import fitted_constant, with_constant
from ..training.job import Job
from ..training.path import at_alpha
from ..training.train import train

#: The grid for separable data ends where the training loss is a fraction of that without features.
#: The first is for the logistic and softmax losses, and is glmnet's. The second is for margins and
#: counts, whose loss goes to 0 faster. It is empirical.
LOGISTIC_LOSS_LEFT, OTHER_LOSS_LEFT = 1e-3, 1e-5


def alpha_grid(
    J: Objective, count: int, further: float = 1.0, to_estimate: Loss | None = None
) -> Array:
    """Return ``count`` decreasing alphas, evenly spaced in log. J is the cost at alpha = 1.

    A search passes ``further`` > 1 to reach weaker penalties. If the penalty sets no weight to 0,
    the last alpha is divided by ``further``. Under L1, the grid goes on until it reaches the
    columns of small scale, and until any L2 part is weak too. ``to_estimate`` is a loss whose
    constant is estimated anew at each alpha.
    """
    D, m = len(J.moments.mean), J.moments
    variance, penalized = m.variance + (not J.intercept) * m.mean**2, ~J.penalty.unpenalized[:D]
    if not (penalized := penalized & (variance > 0)).any():
        raise ValueError("No feature that varies is penalised, so alpha changes nothing.")
    if to_estimate and J.penalty.strength.any():
        # The first fit will have its penalised weights at 0, and so the constant of such a fit.
        J = with_constant(J, to_estimate, fitted_constant(_held_at_zero(J), to_estimate))
    J = without_outlying_targets(J)
    # An L2 strength that equals the loss's curvature along a column about halves its weight.
    least, most = _curvature_range(J)
    negative_gradient = _negative_gradient_at_zero(J) if J.penalty.strength.any() else None
    if negative_gradient is not None and (largest := _zeroing_alpha(J, negative_gradient)):
        weakest = largest / 1000
        if further > 1:
            weakest = min(weakest, _alpha_for_small_columns(J, negative_gradient, variance))
        if further > 1 and J.penalty.l2.any():  # L1 and L2 do not change alike with y's units
            halving = least * variance[penalized] / J.penalty.l2[:D][penalized]
            weakest = min(weakest, halving.min() / 20)  # that shrinks a weight by 5%
        return np.geomspace(largest, _weakest_that_matters(J, largest, weakest), count)
    # The grid runs from an alpha that shrinks even the column of largest variance to nearly 0, down
    # to one that hardly affects the column of smallest variance.
    per_column = variance[penalized] / (J.penalty.l2 + J.penalty.strength)[:D][penalized]
    largest, weakest = 1e3 * most * per_column.max(), 1e-3 * least * per_column.min() / further
    return np.geomspace(largest, _weakest_that_matters(J, largest, weakest), count)


def _weakest_that_matters(J: Objective, largest: float, weakest: float) -> float:
    """Return the alpha at which the training loss of separable data is almost 0, or ``weakest``.

    Beyond it, a weaker penalty at most scales up weights that already separate the classes, or the
    counts of 0 from the others. Such fits are also the slowest. Random labels are usually separable
    with under two rows for each column (Cover, 1965), so only then do we look, by one fit for each
    tenfold step. Other regressions keep the whole grid, since their noise can be of any size.
    """
    if J.n_weighted >= 2 * J.shape[1]:
        return weakest
    if is_logistic := J.baseline.all_unattained:
        enough = LOGISTIC_LOSS_LEFT * J.null_cost
    elif not J.data.reduce_targets(partial(_has_flat_side, J.loss)):
        return weakest
    else:
        # The noise in counts costs about 1 / 2 a row, however large they are. So neither large
        # counts nor another output may raise the limit.
        enough = OTHER_LOSS_LEFT * min(1.0, costs_by_output(J, J.intercept_only())[1].min())
    alpha, start = largest, None
    while (alpha := alpha / 10) > weakest:
        start = train(at_alpha(J, alpha), Job(start=start, tol=1e-2)).theta
        if (loss := J.loss_part(J.at(start))) < enough:
            if alpha == largest / 10:  # unpenalised columns fit the rows at any alpha
                break
            # On separable classes, the logistic loss falls about in proportion to alpha.
            return alpha * min(enough / max(loss, 1e-300), 10) if is_logistic else alpha
    return weakest


def _has_flat_side(loss: Loss, rows: Rows) -> bool:
    """Whether some row's loss never rises as its score goes to one side."""
    return bool(loss.flat_side(rows.y).any())


def _curvature_range(J: Objective) -> tuple[float, float]:
    """The least and the greatest of the targets' typical curvatures, which may have y's units."""
    if not (J.is_least_squares or J.baseline.all_unattained):
        curvature = units_of(J).curvature
        if not np.isnan(curvature).all():
            return np.nanmin(curvature), np.nanmax(curvature)
    return J.max_curvature, J.max_curvature


def _alpha_for_small_columns(J: Objective, negative_gradient: Array, variance: Array) -> float:
    """An alpha that hardly shrinks any column which predicts y well, however small its scale.

    By itself, a column leaves 0 at the alpha that equals its slope over its strength. We take a
    hundredth of that, among the columns with at least a fifth of the best one's correlation.
    """
    (used,) = np.nonzero((J.penalty.strength[: len(variance)] > 0) & (variance > 0))
    slope = np.abs(negative_gradient[:, used]).max(axis=0)
    correlation = slope / np.sqrt(variance[used])  # up to a common factor
    predicts = correlation > correlation.max(initial=0.0) / 5
    return float((slope / J.penalty.strength[used])[predicts].min(initial=np.inf)) / 100


def _zeroing_alpha(J: Objective, negative_gradient: Array) -> float | None:
    """The least alpha at which the penalty holds all its weights at 0, if there is one."""

    def keeps_all_zero(alpha: float) -> bool:
        # 0 is the minimum if a proximal gradient step from there goes nowhere.
        step = J.penalty.feasible_steps(1.0)
        return not J.penalty.times(alpha).prox(step * negative_gradient, step).any()

    if J.penalty.has_formulas:
        return float(J.penalty.gradient_ratios(-negative_gradient).max()) * (1 + 1e-10) or 1.0
    # For a user's penalty we bisect.
    usual = np.abs(negative_gradient).max() / J.penalty.strength.max() or 1.0
    low, high = 1e-9 * usual, 1e9 * usual
    if not keeps_all_zero(high):
        return None
    while high > low * (1 + 1e-10):
        middle = np.sqrt(low * high)
        low, high = (low, middle) if keeps_all_zero(middle) else (middle, high)
    return high * (1 + 1e-10)


def _negative_gradient_at_zero(J: Objective) -> Array:
    """Minus the loss's gradient, with the penalised weights at 0 and the others at their best."""
    if not (J.has_unpenalized_features or J.is_nonsmooth):
        S = J.standardized
        point = S.at(S.from_user(J.intercept_only()))
        if (
            np.abs(point.gradient[:, S.penalty.unpenalized]) <= 100 * gradient_noise(S, point)
        ).all():
            return _negative_gradient(S, point)
    constrained = _held_at_zero(J)
    # A non-smooth loss has many subgradients. Smoothing picks one whose intercept entry is 0.
    if J.is_nonsmooth:
        constrained = constrained.smoothed(1e-6 / J.baseline.steepness)
    theta, S = train(constrained, Job()).theta, constrained.standardized
    return _negative_gradient(S, S.at(S.from_user(theta)))


def _held_at_zero(J: Objective) -> Objective:
    """J with its penalised weights held at 0, by an L1 term that exceeds any slope of the loss."""
    held, m = J.penalty.strength > 0, J.moments
    slope = 1e3 * np.sqrt(
        J.baseline.steepness * J.baseline.cost_at_zero + J.baseline.slope**2 + 1e-200
    )
    huge_l1 = (
        held * slope * np.append(np.sqrt(m.variance + m.mean**2).clip(1e-100), [0.0] * J.intercept)
    )
    penalty = replace(ElasticNet.none(len(held)), strength=huge_l1, positive=J.penalty.positive)
    return replace(J, penalty=penalty)


def _negative_gradient(S: Objective, point: Point) -> Array:
    """Return the negative gradient along the penalised weights, in the user's units."""
    assert S.coordinates is not None
    return -S.coordinates.gradient_to_user(point.gradient * (S.penalty.strength > 0))
