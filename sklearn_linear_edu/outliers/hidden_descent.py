"""Detect when outliers may make a duality gap claim convergence too early.

Centring and scaling a column by its outliers can push the other rows' gradient below the rounding
error. J may then still decrease in a direction that the solver cannot see. In this module J is in
the user's units and has outliers.

A "surrogate" is a version of J in which the outlying rows are scaled down (``rescaling.py``) or
moved in (``winsorizing.py``). The first of those files also defines a classifier's "rival" classes,
and when they are "settled".
"""

from collections import Counter
from functools import partial
from typing import Any

import numpy as np

from .._typing import Array
from ..data import memory
from ..data.outliers import OUTLIER_RATIO, SAFE_DISTANCE, Outliers
from ..data.rows import Rows
from ..linalg.factor import EPS, stack_roots, triangular_root
from ..losses import Loss
from ..objective.cost import Objective
from ..objective.hessian import hessian_work, independent_parts
from ..objective.point import Point
from ..objective.rounding import gradient_noise
from .rescaling import SaturatedRows, rivals, with_outliers_downweighted

#: The distance of a row, in typical widths of a column, beyond which float64 cannot keep the row
#: balanced between two classes while their weights move.
BEYOND_ROUNDING = 1e12
#: The most multiply-adds to spend on finding a rank.
RANK_WORK = 3e10
#: A weight counts as unconstrained if its diagonal entry in the inverse Hessian is above this.
MAX_INVERSE_CURVATURE = 1e6
#: We solve again if rounding could hide more than this fraction of J. The estimate is pessimistic,
#: so the default tolerance is small enough.
MOST_HIDDEN = 1e-6
#: For columns of unit length, singular values below this count as 0.
RANK_TOLERANCE = 1e-11


def hides_descent(J: Objective, theta: Array) -> bool:
    """Whether J* could be lower than a duality gap at theta, on standardised columns, says."""
    if J.baseline.all_unattained and not J.is_nonsmooth:
        # If a column's outlying rows are saturated, the other rows' gradient is lost in rounding.
        settled = outlying_rows(J, J.outliers, theta, SAFE_DISTANCE)["settled"]
        is_doubtful = bool(settled and saturated_outliers(J, J.standardized, theta))
    else:
        is_doubtful = _rounding_may_hide_descent(J, theta)
    return is_doubtful or loses_rank(J)


def _rounding_may_hide_descent(J: Objective, theta: Array) -> bool:
    """The test for a loss that has a corner, or that some rows can minimise at a finite score."""
    cost = J.at(theta).cost
    if J.is_nonsmooth and _centering_error(J, theta) > MOST_HIDDEN * cost:
        return True
    if not J.is_least_squares and J.data.reduce(partial(_has_flat_outlier, J.loss, J.outliers)):
        # If an outlying row's loss is flat on one side, we can only check how far out the row lies.
        return bool(outlying_rows(J, J.outliers, theta, SAFE_DISTANCE).total())
    # Each outlying row's loss rises on both sides, so no weight can move far along it. With
    # outliers in y too, J0 is no measure of a small cost.
    return (
        cost < 1e-10 * J.null_cost
        or outlier_rounding(J, theta) > 1e-8 * cost
        or rounding_hides_penalty(J, theta)
    )


def _centering_error(J: Objective, theta: Array) -> float:
    """Return how much the cost may change by rounding, when the columns' means are subtracted.

    An outlier makes its column's mean huge. Every row's score then has a rounding error of about
    EPS |mean|'|w|, and a row on the corner of its loss passes all of that error on to the cost.
    """
    means = np.abs(J.moments.mean)
    error = EPS * float((np.abs(theta[:, : len(means)]) @ means).sum())
    return J.loss.rounding(error)


def _has_flat_outlier(loss: Loss, outliers: Any, rows: Rows) -> bool:
    """Whether the loss of some outlying row is flat on one side."""
    y = rows.y[outliers.distances(rows) > OUTLIER_RATIO]
    return len(y) > 0 and bool(loss.flat_side(y).any())


def rounding_hides_penalty(J: Objective, theta: Array) -> bool:
    """Whether rounding could hide a miss from the duality gap of a non-smooth penalty.

    That gap treats a gradient below its rounding error e as 0, so it can be too small by
    e sum_j |w_j|. An outlier inflates its column's standard deviation, and with it the standardised
    weight w_j, so this error can exceed the tolerance.
    """
    if J.penalty.smooth:
        return False
    S = J.standardized
    point = S.at(S.from_user(theta))
    return gradient_noise(S, point) * point.size > MOST_HIDDEN * point.cost


def saturated_outliers(J: Objective, S: Objective, theta: Array) -> Outliers | None:
    """Return the outliers of the columns whose outlying rows no longer constrain the weights.

    S is the standardised J or its surrogate. If S scales a column by outliers whose rows are
    saturated, almost no curvature is left along that column. We detect this by a large diagonal
    entry in the inverse of the Hessian.
    """
    outliers = J.outliers
    mask = np.tile(
        np.append(J.survey.weakly_penalized, np.ones(int(J.intercept), bool)), (len(theta), 1)
    )
    if outliers is None or hessian_work(S, mask) > RANK_WORK:
        return outliers
    unconstrained = np.zeros(J.shape[1], bool)
    for (_, columns), H in independent_parts(S, Point.bare(S.from_user(theta)), mask):
        scale = 1 / np.sqrt(H.matrix.diagonal().clip(1))
        values, vectors = np.linalg.eigh(scale * H.matrix * scale[:, None])
        unconstrained[columns[vectors**2 @ (1 / values.clip(1e-15)) > MAX_INVERSE_CURVATURE]] = True
    return outliers.among(unconstrained[outliers.columns])


def bound_carries_over(
    J: Objective, saturated: SaturatedRows, surrogate: Objective, theta: Array
) -> bool:
    """Whether a lower bound found for ``rescaled(J, saturated)`` at theta holds for J too.

    It does not if outliers that the surrogate left alone hide a descent, or if extremely distant
    rows still lie on the decision boundary in a way that float64 cannot resolve.
    """
    if J.outliers is None or saturated.theta is None:
        return True
    others = np.setdiff1d(
        J.outliers.columns, saturated.outliers.columns if saturated.outliers else []
    )
    now = saturated_outliers(J, surrogate, theta) if len(others) else None
    if now and np.isin(now.columns[now.excess > SAFE_DISTANCE], others).any():
        return False
    left = outlying_rows(J, saturated.outliers, saturated.theta, BEYOND_ROUNDING)
    return not (left["unsettled"] and ((len(J.null_directions) and left["both"]) or loses_rank(J)))


def rescaling_entropy(J: Objective, saturated: SaturatedRows, theta: Array) -> float:
    """Return how much the surrogate's lower bound falls when its dual point is used for J.

    A classifier's dual objective includes the entropy of each row's probabilities. The rescaled
    rows' entropy does not carry over to J.
    """
    return J.data.reduce(partial(_entropy, saturated, theta)) if J.outliers else 0.0


def _entropy(saturated: SaturatedRows, theta: Array, rows: Rows) -> float:
    """Return the weighted entropy of the predictions for the rows that were scaled down."""
    c = saturated.shrinkage(rows)
    entropy = saturated.loss.entropy(c[:, None] * rows.scores(theta), rows.y)
    return float(rows.weight @ (entropy * (c < 1)))


def outlying_rows(
    J: Objective, outliers: Outliers | None, theta: Array, distance: float
) -> Counter[str]:
    """Count the rows beyond this distance with a settled rival, an unsettled one, and both."""
    if outliers is None:
        return Counter()
    counts = J.data.reduce(partial(_count_outlying, J.loss, outliers, theta, distance))
    return Counter(dict(zip(("settled", "unsettled", "both"), counts, strict=True)))


def _count_outlying(
    loss: Loss, outliers: Outliers, theta: Array, distance: float, rows: Rows
) -> Array:
    """Return the three counts of ``outlying_rows`` for one block of rows."""
    settled, unsettled = rivals(loss, theta, rows)
    outlying = outliers.distances(rows) > distance
    return (outlying & [settled, unsettled, settled & unsettled]).sum(axis=1)


def outlier_rounding(J: Objective, theta: Array) -> float:
    """Return how much rounding in the outlying rows' scores may raise J."""
    return J.data.reduce(partial(_rounding, J.loss, J.outliers, theta)) if J.outliers else 0.0


def _rounding(loss: Loss, outliers: Outliers, theta: Array, rows: Rows) -> float:
    """Return the worst rise in the outlying rows' loss if each score is off by EPS |a|'|w|."""
    outlying = np.flatnonzero(outliers.distances(rows) > SAFE_DISTANCE)
    Z, y, error = (
        rows.scores(theta)[outlying],
        rows.y[outlying],
        np.zeros((len(outlying), len(theta))),
    )
    for part, A in rows.X.take_rows(outlying).blocks():
        error[part] = EPS * np.abs(A) @ np.abs(theta).T
    worst = np.maximum(*(loss.value(Z + sign * error * (1 - 2 * (y > 0)), y) for sign in (1, -1)))
    return float((rows.weight[outlying] @ (worst - loss.value(Z, y))).sum())


def loses_rank(J: Objective) -> bool:
    """Whether outliers make independent columns look linearly dependent.

    If one row is huge in two columns, those are equal up to rounding once they are standardised. We
    compare the numerical rank with the rank after the outlying rows' weights have been reduced.
    """
    assert J.outliers is not None
    columns, excess = np.flatnonzero(J.survey.weakly_penalized), J.outliers.excess.max()
    if len(columns) < 2 or excess < 100 * OUTLIER_RATIO:
        return False
    if len(columns) ** 2 * J.data.n_rows > RANK_WORK or not memory.fits(4 * len(columns) ** 2):
        return excess > SAFE_DISTANCE
    downweighted = with_outliers_downweighted(J, reach=10)[0]
    # If most rows are outlying, the rest cannot give every column full rank. So the columns with
    # outliers are also tested on their own.
    return any(_rank(J, part) < _rank(downweighted, part) for part in (columns, J.outliers.columns))


def _rank(J: Objective, columns: Array) -> int:
    """Return the numerical rank of these standardised columns."""
    R = J.standardized.data.reduce(partial(_root, columns), stack_roots)
    return int(np.linalg.matrix_rank(R / np.linalg.norm(R, axis=0).clip(1e-300), RANK_TOLERANCE))


def _root(columns: Array, rows: Rows) -> Array:
    """Return the R of a QR factorisation of these columns, with the rows weighted."""
    blocks = rows.X.take_columns(columns).blocks(min_rows=2 * len(columns))
    return triangular_root((np.sqrt(rows.weight[r, None]) * B for r, B in blocks), len(columns))
