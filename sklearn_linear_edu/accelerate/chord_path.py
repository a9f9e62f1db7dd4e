"""One output at many strengths by the chord method: Newton's steps, on a Hessian that is kept.

Along a path the Hessian changes slowly, so it is formed again only when the steps stop shrinking
fast. A step then costs two products with X, and the proofs are made for several points at once.
"""

from collections.abc import Iterator

import numpy as np

from .._typing import Array
from ..linalg.factor import cholesky, cholesky_solve
from ..objective.cost import Objective
from ..objective.regularizer import Regularizer
from .active_factor import ActiveFactor
from .inverses import DAMPING
from .newton_path import ahead
from .prices import Prices
from .problem import PASSES
from .quick import EARLY
from .stacks import Stack, most_points

#: A step that is over this share of the one before calls for a new Hessian.
SLOW = 0.1
MOST_STEPS = 40
#: The change in a slope, over the error allowed in it, from which float32's rounding would show.
BEYOND_FLOAT32 = 3e6
#: A Hessian made at a penalty this many times stronger is not worth a try.
FAR = 1.9


def suits(J: Objective) -> bool:
    prices = Prices(J)
    hessian = prices.gram(prices.P) + prices.factor(prices.P) * bool(J.penalty.l2.any())
    return prices.K == 1 and hessian <= PASSES * prices.evaluation


def follow(weakest: Objective, multiples: Array, start: Array, tol: float) -> Iterator[Array]:
    """The weights at these falling multiples of the penalty, while they can be proved."""
    S = weakest.standardized
    chord, theta, size = _Chord(S, tol), S.from_user(start), most_points(S)
    past: list[tuple[float, Array]] = []
    for batch in np.split(multiples, range(size, len(multiples), size)):
        found = []
        for multiple in batch:
            guess = ahead(S.penalty, past, multiple) if len(past) > 1 else theta
            if (new := chord.minimum(multiple, guess)) is None:
                break
            found.append(theta := new)
            past = [*(each for each in past[-1:] if each[0] > multiple), (multiple, theta)]
        if not found:
            return
        stack = Stack.of(S, batch[: len(found)], np.array(found))
        yield from S.to_user(stack.thetas[: (done := stack.n_proved(tol))])
        if done < len(batch):
            return


class _Chord:
    """X in float32 gives the changes in the scores and the gradient, which are small."""

    def __init__(self, S: Objective, tol: float) -> None:
        self.S, self.tol, self.y, self.weight = S, tol, S.rows.y, S.rows.weight[:, None]
        self.rough = S.rough or S.rows.X
        self.dtype: type = np.float32 if S.rough else np.float64
        self.H, self.made_at, self.stale, self.factor = np.empty((0, 0)), 0.0, True, ActiveFactor()
        self.lower: Array | None = None

    def minimum(self, multiple: float, theta: Array) -> Array | None:
        """None if the steps do not arrive."""
        S, penalty = self.S, self.S.penalty.times(multiple)
        (z, R, g), before = self._exactly_at(theta), np.inf
        cost = self._cost(penalty, theta, z)
        allowed, self.lower = self._allowed(penalty, cost), None
        self.factor.size *= not penalty.l2[penalty.kinked].any()
        self.stale |= multiple < self.made_at / FAR
        for _ in range(MOST_STEPS):
            if fresh := self.stale:
                self._renew(z, multiple)
            step = self._step(penalty, theta, g + penalty.l2 * theta)
            change = step @ self.H + penalty.l2 * step  # in the gradient
            size, promise = (np.abs(change) / allowed).max(), np.vdot(change, step)
            rate = size / before if before < np.inf else 1.0
            if not size * min(2 * rate, 1.0) > 1:
                return theta + step if size < np.inf else None
            if early := promise > EARLY * cost:
                step *= self._length(penalty, theta, z, step)
            if size > BEYOND_FLOAT32:
                z, R, g = self._exactly_at(theta := theta + step)
            else:
                theta, z, old = theta + step, z + self.rough.times(step.astype(self.dtype)), R
                R = self.weight * S.loss.derivative(z, self.y)
                g += self.rough.transposed_times((R - old).astype(self.dtype))
            slow = before < np.inf and rate > SLOW and size * rate**2 > 1
            self.stale, before = early or (slow and not fresh), size
        return None

    def _exactly_at(self, theta: Array) -> tuple[Array, Array, Array]:
        z = self.S.rows.scores(theta)
        R = self.weight * self.S.loss.derivative(z, self.y)
        return z, R, self.S.rows.X.transposed_times(R)

    def _cost(self, penalty: Regularizer, theta: Array, z: Array) -> float:
        loss = np.vdot(self.weight, self.S.loss.value(z, self.y)) - self.S.baseline.floor
        return float(loss) + penalty.value(theta)

    def _allowed(self, penalty: Regularizer, cost: float) -> Array:
        """The error in each slope at which the duality gap is well within the tolerance."""
        by_l2 = np.sqrt(self.tol * cost * penalty.l2 / len(penalty.l2)) / 100
        each = np.maximum(self.tol / 10 * penalty.strength, by_l2)
        return np.where(penalty.free, each[~penalty.free].min(), each)

    def _renew(self, z: Array, multiple: float) -> None:
        mass = (self.weight * self.S.loss.curvature(z, self.y))[:, 0]
        self.H = np.ascontiguousarray(self.rough.gram(mass))
        self.H.flat[:: len(self.H) + 1] *= 1 + DAMPING
        self.lower, self.factor.size, self.made_at = None, 0, multiple

    def _step(self, penalty: Regularizer, theta: Array, g: Array) -> Array:
        if not penalty.smooth:
            new = theta.copy()
            self.factor.minimize(self.H, g[0], new[0], penalty, 1e-16 * self.S.baseline.slope)
            return new - theta
        if self.lower is None:
            self.lower = cholesky(self.H + np.diag(penalty.l2))
        return np.nan * g if self.lower is None else -cholesky_solve(self.lower, g[0])[None]

    def _length(self, penalty: Regularizer, theta: Array, z: Array, step: Array) -> float:
        cost, along, length = self._cost(penalty, theta, z), self.S.rows.scores(step), 1.0
        while (
            length > 1e-3
            and not self._cost(penalty, theta + length * step, z + length * along) < cost
        ):
            length /= 3
        return length
