"""Newton's method on a small dense problem, with nothing between the steps and NumPy."""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import lapack

from ..objective.cost import Objective, Point
from ..objective.gradient import loss_gradient
from ..optimizers.base import Iterate, Optimizer, Steps


class SmallNewton(Optimizer):
    """For one output and an L2 penalty. A grid search fits such problems by the hundred, and
    otherwise most of their time is overhead."""

    name = "newton"
    exact = True

    def iterate(self, J: Objective, point: Point, steps: Steps) -> Iterator[Iterate]:
        rows, loss, l2 = J.rows, J.loss, J.penalty.l2
        A, y, s, ridge = rows.X.to_array(), rows.y, rows.weight, np.diag(l2)
        w, cost, g, Z = point.theta[0], point.cost, point.gradient[0], J.scores(point.theta)
        for _ in range(50):
            B = A * np.sqrt(s[:, None] * loss.curvature(Z, y))
            _, step, failed = lapack.dposv(B.T @ B + ridge, g)
            promise = float(g @ step)
            # Far from the minimum, steps fall short: try twice the length first.
            length = 2.0 if promise > 0.1 * cost else 1.0
            while not failed and length > 1e-3:
                new = w - length * step
                Z = (A @ new)[:, None]
                found = float(s @ loss.value(Z, y)[:, 0] + l2 @ new**2 / 2) - J.baseline.floor
                if found <= cost * (1 + 1e-14) - 0.1 * length * promise:
                    break
                length /= 2
            else:
                return
            w, cost, g = new, found, loss_gradient(loss, rows, Z)[0] + l2 * new
            yield Iterate(Point(w[None], cost, g[None]), remaining=np.inf)
            if promise <= 1e-14 * cost:
                return
