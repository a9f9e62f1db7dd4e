"""The points of a path, evaluated and proved together. The loss must not couple its outputs."""

from dataclasses import dataclass

import numpy as np

from .._typing import Array
from .certificate import certify
from .cost import Objective
from .point import Point
from .rounding import gradient_noise

#: The most numbers in the scores or the weights of one stack.
ROOM = 2**17


def most_points(S: Objective) -> int:
    return max(ROOM // (S.shape[0] * max(S.data.n_rows, S.shape[1])), 8)


@dataclass(frozen=True)
class PathBatch:
    """Weights for several multiples of the penalty of S. Each array has an entry for each."""

    S: Objective
    multiples: Array
    thetas: Array
    #: The loss, and minus its gradient.
    losses: Array
    pulls: Array

    @classmethod
    def of(cls, S: Objective, multiples: Array, thetas: Array) -> "PathBatch":
        """The points go through the data as if they were the outputs of one model."""
        rows, (A, K, P), y = S.rows, thetas.shape, S.rows.y.T
        Z = S.scores(thetas.reshape(A * K, P)).T.reshape(A, K, -1)
        R = S.loss.derivative(Z, y) * -rows.weight
        # No penalty can hold a pull on an intercept, so Newton's steps take what is left of it.
        ones = rows.X.take_columns(np.arange(P - S.intercept, P)).to_array().sum(axis=1)
        for _ in range(2):
            if (np.abs(pulls := R @ ones) > _noise(S, S.null_cost)).any():
                step = pulls / (S.loss.curvature(Z, y) @ (rows.weight * ones**2))
                thetas[:, :, -1] += step
                Z += step[:, :, None] * ones
                R = S.loss.derivative(Z, y) * -rows.weight
        losses = (S.loss.value(Z, y) @ rows.weight).sum(axis=1) - S.baseline.floor
        pulls = rows.X.transposed_times(R.reshape(A * K, -1).T).reshape(A, K, P)
        return cls(S, multiples, thetas, losses, pulls)

    def costs_and_gaps(self) -> tuple[Array, Array]:
        """J at each point, and the duality gap there.

        m times a penalty holds the pull v just as the penalty itself holds v / m.
        """
        S, m, shares = self.S, self.multiples, self.pulls / self.multiples[:, None, None]
        assert S.coordinates is not None
        # A column whose weights are 0, and whose kink holds every pull, adds nothing.
        largest = np.maximum(shares.max(axis=(0, 1)), -shares.min(axis=(0, 1)))
        (used,) = np.nonzero(~(largest < S.penalty.strength) | self.thetas.any(axis=(0, 1)))
        penalty, thetas = S.penalty.take(used), self.thetas[:, :, used]
        noise = _noise(S, max(self.losses.min(), 0.0)) * S.coordinates.rms[used] / m[:, None, None]
        c, own = penalty.dual_gap(thetas, shares[:, :, used], noise)
        gaps = np.maximum(m * own + (1 - c) * self.losses, 0)
        unbalanced = np.abs(self.pulls[:, :, S.penalty.unpenalized]) > 10 * _noise(S, S.null_cost)
        gaps[unbalanced.any(axis=(1, 2))] = np.inf
        values = (np.abs(thetas) @ penalty.strength + thetas**2 @ penalty.l2 / 2).sum(axis=1)
        return self.losses + m * values, gaps

    def n_converged(self, tol: float) -> int:
        """How many are within the tolerance, counting from the first."""
        points = zip(*(each.tolist() for each in self.costs_and_gaps()), strict=True)
        converged = [certify(cost, gap, self.S.null_cost, tol).converged for cost, gap in points]
        return [*converged, False].index(False)


def _noise(S: Objective, cost: float) -> float:
    return gradient_noise(S, Point(np.empty(0), cost, np.empty(0)))
