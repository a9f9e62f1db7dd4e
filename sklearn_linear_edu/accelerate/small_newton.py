"""Newton's method on a small dense problem, with nothing between the steps and NumPy."""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import lapack

from ..objective.cost import Objective, Point
from ..optimizers.base import Iterate, Optimizer, Steps


class SmallNewton(Optimizer):
    """For one output and an L2 penalty. A grid search fits such problems by the hundred, and
    otherwise most of their time is overhead."""

    name = "newton"
    exact = True

    def iterate(self, J: Objective, point: Point, steps: Steps) -> Iterator[Iterate]:
        loss, l2, A, y, s = J.loss, J.penalty.l2, J.rows.X.to_array(), J.rows.y[:, 0], J.rows.weight
        rough, ridge, floor = A.astype(np.float32), np.diag(l2), J.baseline.floor
        w, cost, g, promise = point.theta[0], point.cost, point.gradient[0], np.inf
        z, shares = point.scores[:, 0], s.astype(np.float32)
        while True:
            if promise > 1e-9 * cost:  # The Hessian only steers, so an old one or float32 will do.
                H = (rough.T * (shares * loss.curvature(z.astype(np.float32), y))) @ rough
                factor, failed = lapack.dpotrf((H + ridge).T, clean=False)
            step = lapack.dpotrs(factor, g)[0]
            promise = float(g @ step)
            if promise <= 1e-14 * cost and not failed:
                yield Iterate(J.at((w - step)[None]), remaining=np.inf)
                return
            # Far from the minimum, steps fall short: try twice the length first.
            length = 2.0 if promise > 0.1 * cost else 1.0
            while not failed and length > 1e-3:
                new = w - length * step
                z, decay = A @ new, l2 * new
                found = float(s @ loss.value(z, y) + decay @ new / 2) - floor
                if found <= cost * (1 + 1e-14) - 0.1 * length * promise:
                    break
                length /= 2
            else:
                return
            w, cost, g = new, found, (s * loss.derivative(z, y)) @ A + decay
            yield Iterate(Point(w[None], cost, g[None]), remaining=np.inf)
