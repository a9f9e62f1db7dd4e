"""Evaluate many points of a regularisation path, and their duality gaps, in one batch.

The loss must not couple its outputs. S is always the standardised cost.
"""

from dataclasses import dataclass

import numpy as np

from .._typing import Array
from .certificate import certify
from .cost import Objective
from .point import Point
from .rounding import gradient_noise

#: The most numbers in the scores or the weights of one batch, which limits its memory.
MAX_BATCH_ENTRIES = 2**17


def most_points(S: Objective) -> int:
    """Return how many points of a path one batch may hold."""
    return max(MAX_BATCH_ENTRIES // (S.shape[0] * max(S.data.n_rows, S.shape[1])), 8)


@dataclass(frozen=True)
class PathBatch:
    """Weights for several multiples of the penalty of S. Each array has an entry for each."""

    S: Objective
    multiples: Array
    thetas: Array
    #: The loss at each point, and its negative gradient.
    losses: Array
    negative_gradients: Array

    @classmethod
    def of(cls, S: Objective, multiples: Array, thetas: Array) -> PathBatch:
        """Evaluate all the points in one pass, as if they were the outputs of a single model.

        The intercepts in ``thetas`` are corrected in place.
        """
        rows, (A, K, P), y = S.rows, thetas.shape, S.rows.y.T
        Z = S.scores(thetas.reshape(A * K, P)).T.reshape(A, K, -1)
        R = S.loss.derivative(Z, y) * -rows.weight
        # The duality gap needs the intercepts' gradient to be 0, so Newton steps remove what is
        # left.
        ones = rows.X.take_columns(np.arange(P - S.intercept, P)).to_array().sum(axis=1)
        for _ in range(2):
            on_intercepts = R @ ones
            if (np.abs(on_intercepts) > _noise(S, S.null_cost)).any():
                step = on_intercepts / (S.loss.curvature(Z, y) @ (rows.weight * ones**2))
                thetas[:, :, -1] += step
                Z += step[:, :, None] * ones
                R = S.loss.derivative(Z, y) * -rows.weight
        losses = (S.loss.value(Z, y) @ rows.weight).sum(axis=1) - S.baseline.floor
        negative_gradients = rows.X.transposed_times(R.reshape(A * K, -1).T).reshape(A, K, P)
        return cls(S, multiples, thetas, losses, negative_gradients)

    def costs_and_gaps(self) -> tuple[Array, Array]:
        """Return J at each point, and the duality gap there.

        The gap of m * penalty at the negative gradient v is m times the gap of the penalty at v /
        m. So one call of ``dual_gap`` serves all the multiples m.
        """
        S, m = self.S, self.multiples
        duals = self.negative_gradients / self.multiples[:, None, None]
        assert S.coordinates is not None
        # A column adds nothing to any gap if its weights are 0 and |v / m| < l1 at every point.
        largest = np.maximum(duals.max(axis=(0, 1)), -duals.min(axis=(0, 1)))
        (used,) = np.nonzero(~(largest < S.penalty.strength) | self.thetas.any(axis=(0, 1)))
        penalty, thetas = S.penalty.take(used), self.thetas[:, :, used]
        noise = _noise(S, max(self.losses.min(), 0.0)) * S.coordinates.rms[used] / m[:, None, None]
        c, own = penalty.dual_gap(thetas, duals[:, :, used], noise)
        gaps = np.maximum(m * own + (1 - c) * self.losses, 0)
        unbalanced = np.abs(self.negative_gradients[:, :, S.penalty.unpenalized]) > 10 * _noise(
            S, S.null_cost
        )
        gaps[unbalanced.any(axis=(1, 2))] = np.inf
        values = (np.abs(thetas) @ penalty.strength + thetas**2 @ penalty.l2 / 2).sum(axis=1)
        return self.losses + m * values, gaps

    def n_converged(self, tol: float) -> int:
        """Return how many points in a row, from the first, are within the tolerance."""
        points = zip(*(each.tolist() for each in self.costs_and_gaps()), strict=True)
        converged = [certify(cost, gap, self.S.null_cost, tol).converged for cost, gap in points]
        return [*converged, False].index(False)


def _noise(S: Objective, cost: float) -> float:
    """Return the rounding error in a gradient at a point with this cost."""
    return gradient_noise(S, Point(np.empty(0), cost, np.empty(0)))
