"""The lasso or the elastic net at many strengths, with one pass over X for several of them.

Each is solved on the columns that the trend of the gradient says may join. One product then gives
J's gradient at all of them, which proves them or shows the columns that were missed.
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

#: The strengths in one pass, unless all columns are held.
BATCH = 8
#: A column is held once its slope is foreseen, or seen, to reach this share of its penalty's.
FORESEEN, SEEN = 0.8, 0.9


def follow(weakest: Objective, multiples: Array, tol: float) -> Iterator[Array]:
    """One target's weights at these falling multiples of the penalty, while they can be proved."""
    S = for_path(weakest, len(multiples))
    timings, size = Timings(S), BATCH
    if timings.gram_is_cheap(EVALUATIONS + len(multiples) * (timings.P <= timings.N)):
        S.gram.include_all()
        size = most_points(S)
    start = S.at(np.zeros(S.shape))
    theta, pull, noise = start.theta[0], -start.gradient[0], gradient_noise(S, start) / 2
    slopes, missed = _Slopes(S, pull, multiples[0]), np.zeros(S.shape[1], bool)
    while len(multiples):
        batch, needed = multiples[:size], missed | S.penalty.movable(theta)
        while not S.gram.include(np.flatnonzero(needed | (slopes.foreseen(batch[-1]) >= FORESEEN))):
            if not len(batch := batch[: len(batch) // 2]):
                return  # there is no room for the columns of even one strength
        stack = PathBatch.of(S, batch, _solve(S, batch, theta, pull, noise))
        done = stack.n_converged(tol)
        yield from S.to_user(stack.thetas[:done])
        shares = np.abs(slopes.shares(stack.pulls[done:, 0], batch[done:, None]))
        missed = shares.max(axis=0, initial=0) >= SEEN
        if done:
            theta, pull = stack.thetas[done - 1, 0], stack.pulls[done - 1, 0]
            multiples = multiples[done:]
            slopes.move_to(pull, batch[done - 1])
        elif (S.gram.place[missed] >= 0).all():
            return  # no column was missing, so rounding is at fault


class _Slopes:
    """Each weight's pull as a share of what its penalty holds, and its trend along the path."""

    def __init__(self, S: Objective, pull_at_zero: Array, first: float) -> None:
        self.l1 = np.where(S.penalty.strength > 0, S.penalty.strength, np.inf)
        self.level = max(np.abs(self.shares(pull_at_zero, 1.0)).max(), first)
        # While no weight moves, a share grows as fast as the strength falls.
        self.share = self.trend = self.shares(pull_at_zero, self.level)

    def shares(self, pull: Array, multiple: Array | float) -> Array:
        return pull / self.l1 / multiple

    def foreseen(self, multiple: float) -> Array:
        return np.abs(self.share + self.trend * np.log(self.level / multiple))

    def move_to(self, pull: Array, multiple: float) -> None:
        share, fall = self.shares(pull, multiple), np.log(self.level / multiple)
        self.trend = (share - self.share) / fall if fall > 0 else self.trend
        self.share, self.level = share, multiple


def _solve(S: Objective, multiples: Array, theta: Array, pull: Array, noise: float) -> Array:
    """The minimum at each multiple over the columns held, going on from theta."""
    gram, found = S.gram, np.zeros((len(multiples), *S.shape))
    penalty, w = S.penalty.take(gram.held), theta[gram.held]
    g = penalty.l2 * w - pull[gram.held]
    found[:, 0, gram.held] = factor_of(gram).follow(gram.gram, g, w, penalty, multiples, noise)
    return found
