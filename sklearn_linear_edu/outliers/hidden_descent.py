"""Tell when outliers may hide a way down from a proof. J is in the user's units, and has some."""

from collections import Counter
from functools import partial

import numpy as np

from .._typing import Array
from ..data import memory
from ..data.outliers import FAR, HARMLESS, Outliers
from ..data.rows import Rows
from ..linalg.factor import EPS, stack_roots, triangular_root
from ..losses import Loss
from ..objective.cost import Objective
from ..objective.hessian import hessian_work, independent_parts
from ..objective.point import Point
from .rescaling import SaturatedRows, lightened, rivals

#: Beyond this many, float64 cannot both balance a row between two classes and move their weights.
BEYOND_ROUNDING = 1e12
#: The multiply-adds to spend on finding a rank.
RANK_WORK = 3e10


def hides_descent(J: Objective, theta: Array) -> bool:
    """Whether J could be lower than a proof at theta, on centred and scaled columns, allows."""
    if J.baseline.all_unattained:
        settled = outlying_rows(J, J.outliers, theta, HARMLESS)["settled"]
        if settled and let_go(J, J.standardized, theta):
            return True  # the other rows' pull on such a column is too faint to see
    elif J.is_least_squares:
        cost = J.at(theta).cost
        # With outliers in y too, J0 is no measure of a small cost.
        if cost < 1e-10 * J.null_cost or outlier_rounding(J, theta) > 1e-8 * cost:
            return True
    elif outlying_rows(J, J.outliers, theta, HARMLESS).total():
        return True  # for other losses, no stand-in can show that such a row hides nothing
    return loses_rank(J)


def let_go(J: Objective, S: Objective, theta: Array) -> Outliers | None:
    """The columns in which the outliers have settled, and no longer hold the weights.

    S is J or its stand-in. Where it scales a column by its outliers, that leaves next to no
    curvature, and so a large entry in the Hessian's inverse.
    """
    outliers = J.outliers
    mask = np.tile(
        np.append(J.survey.weakly_penalized, np.ones(int(J.intercept), bool)), (len(theta), 1)
    )
    if outliers is None or hessian_work(S, mask) > RANK_WORK:
        return outliers
    loose = np.zeros(J.shape[1], bool)
    for (_, columns), H in independent_parts(S, Point.bare(S.from_user(theta)), mask):
        scale = 1 / np.sqrt(H.matrix.diagonal().clip(1))
        values, vectors = np.linalg.eigh(scale * H.matrix * scale[:, None])
        loose[columns[vectors**2 @ (1 / values.clip(1e-15)) > 1e6]] = True
    return outliers.among(loose[outliers.columns])


def stands_in(J: Objective, saturated: SaturatedRows, stand_in: Objective, theta: Array) -> bool:
    """Whether what was proved of ``pulled_in(J, walls)`` at theta holds for J too."""
    if J.outliers is None or saturated.theta is None:
        return True
    others = np.setdiff1d(
        J.outliers.columns, saturated.outliers.columns if saturated.outliers else []
    )
    now = let_go(J, stand_in, theta) if len(others) else None
    if now and np.isin(now.columns[now.excess > HARMLESS], others).any():
        return False
    left = outlying_rows(J, saturated.outliers, saturated.theta, BEYOND_ROUNDING)
    return not (left["unsettled"] and ((len(J.null_directions) and left["both"]) or loses_rank(J)))


def rescaling_entropy(J: Objective, saturated: SaturatedRows, theta: Array) -> float:
    """What the stand-in's lower bound loses as its dual point is carried over to J."""
    return J.data.reduce(partial(_entropy, saturated, theta)) if J.outliers else 0.0


def _entropy(saturated: SaturatedRows, theta: Array, rows: Rows) -> float:
    c = saturated.shrinkage(rows)
    entropy = saturated.loss.entropy(c[:, None] * rows.scores(theta), rows.y)
    return float(rows.weight @ (entropy * (c < 1)))


def outlying_rows(
    J: Objective, outliers: Outliers | None, theta: Array, distance: float
) -> Counter[str]:
    """How many rows beyond this distance have a settled rival, an unsettled one, and both."""
    if outliers is None:
        return Counter()
    counts = J.data.reduce(partial(_count_far, J.loss, outliers, theta, distance))
    return Counter(dict(zip(("settled", "unsettled", "both"), counts, strict=True)))


def _count_far(loss: Loss, outliers: Outliers, theta: Array, distance: float, rows: Rows) -> Array:
    settled, unsettled = rivals(loss, theta, rows)
    far = outliers.distances(rows) > distance
    return (far & [settled, unsettled, settled & unsettled]).sum(axis=1)


def outlier_rounding(J: Objective, theta: Array) -> float:
    """By how much rounding in the far rows' scores may raise J, as their terms cancel."""
    return J.data.reduce(partial(_rounding, J.loss, J.outliers, theta)) if J.outliers else 0.0


def _rounding(loss: Loss, outliers: Outliers, theta: Array, rows: Rows) -> float:
    far = np.flatnonzero(outliers.distances(rows) > HARMLESS)
    Z, y, error = rows.scores(theta)[far], rows.y[far], np.zeros((len(far), len(theta)))
    for part, A in rows.X.take_rows(far).blocks():
        error[part] = EPS * np.abs(A) @ np.abs(theta).T
    worst = np.maximum(*(loss.value(Z + way * error * (1 - 2 * (y > 0)), y) for way in (1, -1)))
    return float((rows.weight[far] @ (worst - loss.value(Z, y))).sum())


def loses_rank(J: Objective) -> bool:
    """Whether the outliers of some columns cancel, and leave only what looks like rounding."""
    assert J.outliers is not None
    columns, excess = np.flatnonzero(J.survey.weakly_penalized), J.outliers.excess.max()
    if len(columns) < 2 or excess < 100 * FAR:
        return False
    if len(columns) ** 2 * J.data.n_rows > RANK_WORK or not memory.fits(4 * len(columns) ** 2):
        return excess > HARMLESS
    light = lightened(J, reach=10)[0]
    # If most rows are far, too few are left to show every column. So the outliers' count apart.
    return any(_rank(J, part) < _rank(light, part) for part in (columns, J.outliers.columns))


def _rank(J: Objective, columns: Array) -> int:
    R = J.standardized.data.reduce(partial(_root, columns), stack_roots)
    return int(np.linalg.matrix_rank(R / np.linalg.norm(R, axis=0).clip(1e-300), 1e-11))


def _root(columns: Array, rows: Rows) -> Array:
    blocks = rows.X.take_columns(columns).blocks(min_rows=2 * len(columns))
    return triangular_root((np.sqrt(rows.weight[r, None]) * B for r, B in blocks), len(columns))
