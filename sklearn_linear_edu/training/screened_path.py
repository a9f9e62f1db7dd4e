"""Follow a path on only a few of the columns, if X is wide and most weights stay at 0.

A weight stays at 0 while the loss's slope along it is at most the penalty's strength (the KKT
condition). So we run ``newton_path.py`` on the columns in use and those whose slopes are nearest to
that threshold. One product with X then checks the other columns, for several points at once.
glmnet's strong rules work in a similar way (Tibshirani et al., 2012).

The condition must hold at the exact minimum over the kept columns, which we do not have. Our
point's cost is above that minimum by at most ``excess``, its duality gap. Let L be the loss's
largest curvature. The rows' derivatives at the two points then differ by at most sqrt(2 L excess),
in root mean square. By the Cauchy-Schwarz inequality, the slope along a column differs by at most
that times the column's own root mean square. If the condition holds with that much to spare, the
two problems have the same minimum, and so the point has converged on all columns. This is a variant
of the "gap safe" rule of Ndiaye et al. (2017).
"""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from .._typing import Array
from ..data.matrix import MOST_COPIED_ENTRIES
from ..objective.cost import Objective
from ..objective.timings import NEGLIGIBLE, Timings
from . import newton_path
from .newton_path import Minimum

#: One product with X checks up to this many points.
BATCH = 8
#: Their strengths stay above this fraction of the first one's. The kept columns are unlikely to
#: suffice for weaker ones, whose solves would then be wasted.
WEAKEST_IN_BATCH = 0.7
#: For each column in use we keep this many candidates, which may be used next. It is empirical.
CANDIDATES_PER_USED = 2
#: We keep at least this many candidates, since fewer would make the steps no faster.
FEWEST_CANDIDATES = 200
#: Screening saves time only while it keeps less than this fraction of the columns.
MOST_KEPT = 0.3


def follow(
    weakest: Objective, multiples: Array, start: Array, tol: float, may_polish: bool
) -> Iterator[Array]:
    """Yield the weights at these falling multiples of the penalty, for as long as they converge."""
    theta, done = start, 0
    if _is_worth_screening(weakest):
        for theta in _screened(weakest, multiples, start, tol):
            done += 1
            yield theta
    # The rest of the path runs on all the columns.
    for minimum in newton_path.follow(weakest, multiples[done:], theta, tol, may_polish):
        yield minimum.theta


def _is_worth_screening(J: Objective) -> bool:
    """Whether the rule applies to this cost, and X is wide and takes some time to read."""
    applies, t = J.loss.curvature_bounds[1] < np.inf and not J.penalty.smooth, Timings(J)
    return applies and t.N < t.P and t.evaluation > NEGLIGIBLE


def _screened(weakest: Objective, multiples: Array, theta: Array, tol: float) -> Iterator[Array]:
    """Yield the points of the path, until they need too many columns or one fails to converge.

    We accept points until one needs a column that was left out. Then we choose the columns again
    by that point's ratios, and solve it again from its present weights.
    """
    derivatives = weakest.loss.derivative(weakest.scores(theta), weakest.rows.y)
    (ratios,) = _ratio_bounds(weakest, multiples[:1], [Minimum(theta, derivatives, excess=0.0)])
    kept = _columns_to_keep(weakest, np.any(theta, axis=0), ratios)
    while _is_small_subset(weakest, kept):
        n_left, points = len(multiples), _on_kept_columns(weakest, kept, multiples, theta, tol)
        for theta, ratios in points:
            violates_kkt = ~kept & ~(ratios <= 1)  # a ratio of NaN proves nothing
            if violates_kkt.any():
                break
            multiples = multiples[1:]
            yield theta
        else:  # the points have run out, and none needed another column
            return
        needed = np.any(theta, axis=0) | violates_kkt
        if len(multiples) == n_left:  # no point has passed, so the set must only grow
            needed |= kept
        kept = _columns_to_keep(weakest, needed, ratios)


def _on_kept_columns(
    weakest: Objective, kept: Array, multiples: Array, start: Array, tol: float
) -> Iterator[tuple[Array, Array]]:
    """Yield each minimum over the kept columns, with the ``_ratio_bounds`` of all the columns."""
    part = weakest.take_columns(np.flatnonzero(kept))
    minima = newton_path.follow(part, multiples, start[:, kept], tol, may_polish=False)
    while len(multiples):
        size = int(np.count_nonzero(multiples[:BATCH] >= WEAKEST_IN_BATCH * multiples[0]))
        if not (batch := list(islice(minima, size))):
            return
        own, multiples = np.split(multiples, [len(batch)])
        for minimum, ratios in zip(batch, _ratio_bounds(weakest, own, batch), strict=True):
            theta = np.zeros(weakest.shape)
            theta[:, kept] = minimum.theta
            yield theta, ratios


def _ratio_bounds(weakest: Objective, multiples: Array, minima: list[Minimum]) -> Iterator[Array]:
    """For each point, bound each column's ratio of slope to strength at the exact minimum."""
    S, L = weakest.standardized, weakest.loss.curvature_bounds[1]
    assert S.coordinates is not None
    R = S.rows.weight[:, None] * np.hstack([minimum.derivatives for minimum in minima])
    gradients = np.split(S.rows.X.transposed_times(R), len(minima))
    for minimum, gradient, multiple in zip(minima, gradients, multiples, strict=True):
        # ratio = (|slope| + sqrt(2 L excess) rms(column)) / strength
        error = np.sqrt(2 * L * minimum.excess) * S.coordinates.rms
        yield S.penalty.gradient_ratios(gradient, error) / multiple


def _columns_to_keep(J: Objective, needed: Array, ratios: Array) -> Array:
    """Return a mask of the needed columns, and of the candidates with the largest ratios."""
    kept = needed | (J.penalty.strength == 0)  # such a column has no threshold
    n_candidates = max(CANDIDATES_PER_USED * int(np.count_nonzero(kept)), FEWEST_CANDIDATES)
    (others,) = np.nonzero(~kept)
    kept[others[np.argsort(-ratios[others])[:n_candidates]]] = True
    return J.penalty.whole_groups(kept)


def _is_small_subset(J: Objective, kept: Array) -> bool:
    """Whether these columns are a small part of X and, if it is dense, few enough to be copied."""
    n_entries = J.data.n_rows * int(np.count_nonzero(kept))
    is_small_part = float(kept.mean()) < MOST_KEPT
    return is_small_part and (J.is_sparse or n_entries <= MOST_COPIED_ENTRIES // 2)
