"""The lasso or elastic net path, by warm starts and screening of the columns.

A weight stays at 0 while the loss's slope along it is smaller than its L1 strength (the KKT
condition). So we solve a batch of strengths on only those columns whose slopes are predicted to
come near that threshold. One product with X then gives the full gradient at every point of the
batch. That either certifies the points by their duality gaps, or shows which columns were missed.

Screening followed by a KKT check is the scheme of the strong rules (Tibshirani et al., 2012,
"Strong rules for discarding predictors in lasso-type problems"). Our prediction differs from
theirs: it extrapolates each slope's trend along the path.
"""

from collections.abc import Iterator

import numpy as np

from .._typing import Array
from ..objective.cost import Objective
from ..objective.path_batch import PathBatch, most_points
from ..objective.rounding import gradient_noise
from ..objective.summary import for_path
from ..objective.timings import EVALUATIONS, Timings
from ..optimizers.inner.active_factor import factor_of

#: How many strengths one pass over X checks, unless the Gram matrix holds all the columns.
BATCH = 8
#: A column joins the working set once its slope is predicted to reach the first of these fractions
#: of its L1 strength, or is observed to reach the second.
PREDICTED_RATIO, OBSERVED_RATIO = 0.8, 0.9
#: An elastic net goes to ``newton_path.py`` once a factorisation takes as long as this many
#: evaluations of J. That is where the two took equally long on text, one-hot and dense data.
SLOW_FACTOR = 40


def follow(weakest: Objective, multiples: Array, tol: float) -> Iterator[Array]:
    """Yield one target's weights at these decreasing multiples of the penalty.

    We stop early if a point cannot be brought within ``tol``, or if the remaining points are faster
    by ``newton_path.py``. The caller fits the rest.
    """
    S = for_path(weakest, len(multiples))
    timings, size = Timings(S), BATCH
    if timings.gram_is_cheap(EVALUATIONS + len(multiples) * (timings.P <= timings.N)):
        S.gram.include_all()
        size = most_points(S)
    start = S.at(np.zeros(S.shape))
    theta, negative_gradient = start.theta[0], -start.gradient[0]
    noise = gradient_noise(S, start) / 2
    slopes, missed = _SlopeRatios(S, negative_gradient, multiples[0]), np.zeros(S.shape[1], bool)
    while len(multiples) and not _newton_path_is_faster(S, timings, theta):
        batch, needed = multiples[:size], missed | S.penalty.movable(theta)
        # Add the working set to the Gram matrix. If it is too large, halve the batch.
        while not S.gram.include(
            np.flatnonzero(needed | (slopes.predicted(batch[-1]) >= PREDICTED_RATIO))
        ):
            if not len(batch := batch[: len(batch) // 2]):
                return  # there is no room for the columns of even one strength
        points = PathBatch.of(S, batch, _solve(S, batch, theta, negative_gradient, noise))
        done = points.n_converged(tol)
        yield from S.to_user(points.thetas[:done])
        # The points that did not converge show which columns the working set should have had.
        ratios = np.abs(slopes.ratios(points.negative_gradients[done:, 0], batch[done:, None]))
        missed = ratios.max(axis=0, initial=0) >= OBSERVED_RATIO
        if done:
            theta, negative_gradient = (
                points.thetas[done - 1, 0],
                points.negative_gradients[done - 1, 0],
            )
            multiples = multiples[done:]
            slopes.move_to(negative_gradient, batch[done - 1])
        elif (S.gram.place[missed] >= 0).all():
            return  # no column was missing, so rounding is at fault


def _newton_path_is_faster(S: Objective, t: Timings, theta: Array) -> bool:
    """Whether ``newton_path.py`` would now take less time than the active-set method.

    The lasso keeps one Cholesky factor along its whole path. The elastic net's L2 term changes at
    each point, so it needs a new one every few points, which takes O(k^3) for k weights in use.
    Newton's method has inner solvers that need no such factor, such as sweeps over the columns.
    """
    k = int(np.count_nonzero(theta))
    return S.penalty.has_l2_on_nonsmooth and t.factor(k) > SLOW_FACTOR * t.evaluation


class _SlopeRatios:
    """Predicts each weight's ratio of negative gradient to L1 strength along the path.

    A weight leaves 0 when the size of its ratio reaches 1. We keep the ratios at the last multiple
    solved, ``level``, and extrapolate them linearly in log(level / multiple).
    """

    def __init__(self, S: Objective, negative_gradient_at_zero: Array, first: float) -> None:
        self.l1 = np.where(S.penalty.strength > 0, S.penalty.strength, np.inf)
        self.level = max(np.abs(self.ratios(negative_gradient_at_zero, 1.0)).max(), first)
        # While all weights are 0 the gradient is constant, so a ratio is proportional to 1 /
        # multiple. Its derivative in log(level / multiple) is then the ratio itself.
        self.ratio = self.trend = self.ratios(negative_gradient_at_zero, self.level)

    def ratios(self, negative_gradient: Array, multiple: Array | float) -> Array:
        return negative_gradient / self.l1 / multiple

    def predicted(self, multiple: float) -> Array:
        return np.abs(self.ratio + self.trend * np.log(self.level / multiple))

    def move_to(self, negative_gradient: Array, multiple: float) -> None:
        """Record a newly solved point, and estimate the trend from the last two points."""
        ratio, log_step = self.ratios(negative_gradient, multiple), np.log(self.level / multiple)
        self.trend = (ratio - self.ratio) / log_step if log_step > 0 else self.trend
        self.ratio, self.level = ratio, multiple


def _solve(
    S: Objective, multiples: Array, theta: Array, negative_gradient: Array, noise: float
) -> Array:
    """Return the minimum over the working set at each multiple, warm-started from theta."""
    gram, found = S.gram, np.zeros((len(multiples), *S.shape))
    penalty, w = S.penalty.take(gram.held), theta[gram.held]
    g = penalty.l2 * w - negative_gradient[gram.held]
    found[:, 0, gram.held] = factor_of(gram).follow(gram.gram, g, w, penalty, multiples, noise)
    return found
