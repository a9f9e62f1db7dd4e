"""What the package works out from a loss's value and derivative.

Nobody has to write these. A built-in loss overrides those that it knows in closed form. Scores and
targets are N x K, with a column for each output.
"""

from typing import TYPE_CHECKING, Any, cast

import numpy as np
from sklearn.metrics import r2_score

from .._typing import Array
from ..linalg.factor import EPS
from .facts import Baseline, Likelihood, RowHessians

if TYPE_CHECKING:
    from .base import Loss


class Derived:
    value: Any
    derivative: Any
    curvature: Any
    predict: Any

    #: The least and the greatest second derivative at any score.
    curvature_bounds = 0.0, np.inf
    #: The greatest size of the derivative.
    largest_slope = np.inf
    likelihood: Likelihood | None = None
    #: Whether it is exactly (y - z)^2 / 2, so that a Gram matrix can stand for the data.
    is_least_squares = False
    #: Whether the curvature is above 0 at every score. With None, ``is_curved`` finds that out.
    strictly_convex: bool | None = None

    # How the outputs hang together

    def n_outputs(self, n_classes: int) -> int:
        """The scores that a classifier needs: one for two classes, or else one for each."""
        return 1 if n_classes == 2 else n_classes

    def for_classes(self, n_classes: int, multi_class: str) -> "Loss":
        """The loss that a classifier minimises."""
        return cast("Loss", self)

    def blocks(self, n_outputs: int) -> Array:
        """The outputs, with those that share a term of the loss in one row."""
        return np.arange(n_outputs)[:, None]

    def null_directions(self, n_outputs: int) -> Array:
        """Orthonormal rows: the changes in a row's scores that never change its loss."""
        return np.empty((0, n_outputs))

    def hessian(self, z: Array, y: Array) -> RowHessians:
        return RowHessians(self.curvature(z, y))

    def hessian_from(self, D: Array) -> RowHessians:
        """The same from what ``row_terms`` has found."""
        return RowHessians(D)

    def row_derivative(self, z: Array, y: Array, n: int) -> None:
        """Replace row n's scores by its derivatives. For kernels."""
        for k in range(len(z)):
            z[k] = self.derivative(z[k], y[n, k])

    def row_terms(self, Z: Array, Y: Array, s: Array, start: int, R: Array, D: Array) -> float:
        """The loss of the rows from ``start`` on, under their weights s. For kernels.

        Each array has a line for each output. Z holds these rows' scores, and R gets their weighted
        derivatives. D, like Y, spans all the rows, and gets the curvatures, or else the coupling.
        R has ``SPARE_LINES`` more lines, for a loss that needs room to work.
        """
        total = 0.0
        for k in range(len(Y)):
            y, d = Y[k, start:], D[k, start:]
            for n in range(len(s)):
                z = Z[k, n]
                value, slope = self.value(z, y[n]), self.derivative(z, y[n])
                d[n], R[k, n] = self.curvature(z, y[n]), s[n] * slope
                total += s[n] * value
        return total

    # Where the loss is least

    def best_scores(self, y: Array) -> Array:
        """For each target, the score nearest 0 at which the loss stops falling, to rounding."""
        if not self.derivative(y, y).any():
            return y
        if y.size > 2 and not (y * (1 - y)).any():  # a classifier's y needs no sorting
            return self.best_scores(np.array([[0.0], [1.0]]))[y.astype(int), 0]
        targets, places = np.unique(y, return_inverse=True)
        return _descend_from_zero(self, targets[:, None])[places.reshape(y.shape), 0]

    def least(self, y: Array) -> Array:
        return self.value(self.best_scores(y), y)

    def recession_direction(self, y: Array) -> Array:
        """1 or -1 where the loss falls for ever as the score goes that way, and otherwise 0."""
        best = self.best_scores(y)
        return np.sign(best) * (best * self.derivative(1.05 * best, y) < 0)

    def margins(self, z: Array, y: Array) -> Array:
        """How far each score has gone towards its escape. With none, any move counts against it."""
        side = self.recession_direction(y)
        return np.where(side == 0, -np.abs(z), side * z)

    def baseline(self, y_mean: Array, y_variance: Array) -> Baseline | None:
        """The best constant fit, if these two moments determine it."""
        return None

    def offset(self, y_mean: Array) -> Array:
        """What may be taken from both z and y with no change in the loss."""
        return np.zeros(len(y_mean))

    # For solvers and their proofs

    def is_curved(self, y: Array) -> bool:
        """Whether the curvature is above 0 at the scores that a fit to these targets may meet.

        Those lie between the targets' best scores, and a few units to either side. A wrong answer
        only costs time, because Newton's method falls back on safer steps.
        """
        best = self.best_scores(y) * (self.recession_direction(y) == 0)
        z = np.linspace(best.min() - 8, best.max() + 8, 41)
        return bool((self.curvature(z + 0 * y, y + 0 * z) > 0).all())

    def has_corner(self, y: Array) -> bool:
        """Whether the slope jumps on its way up from the least value, to either side."""
        if self.curvature_bounds[1] < np.inf or self.strictly_convex:
            return False
        near = self.best_scores(y) + np.zeros(6)
        far, y = near + np.repeat([-10, 10], 3) * (1 + np.ptp(near)), y + np.zeros(6)
        steepest = np.abs(self.derivative(far, y))
        level = steepest * np.tile([0.01, 0.5, 0.99], 2)
        for _ in range(90):  # close in on where the slope passes each level
            passed = np.abs(self.derivative(middle := (near + far) / 2, y)) > level
            near, far = np.where(passed, near, middle), np.where(passed, middle, far)
        before, after = self.derivative(near, y), self.derivative(far, y)
        return bool((np.abs(after - before) > 1e-2 * np.maximum(steepest, np.abs(after))).any())

    def smoothed(self, width: float) -> "Loss":
        """The loss with its kinks rounded off by parabolas of curvature 1 / width."""
        from .envelope import Envelope

        return Envelope(cast("Loss", self), width)

    def with_curvature_floor(self, share: float) -> "Loss":
        """The loss for Newton's method to model, where straight stretches would mislead it."""
        from .curvature_floor import CurvatureFloor

        return CurvatureFloor(cast("Loss", self), share)

    def tangent_gap(self, z: Array, y: Array, u: Array, change: Array) -> float:
        """A factor c, or infinity. The tangent whose slope is ``change`` more than that at z lies
        at most c * u * change below the loss at z, in every row.

        If the slope gains that much within 2 u, the tangent touches there, and c = 2 will do.
        """
        slope = self.derivative(z, y)
        gain = np.sign(u) * (self.derivative(z + 2 * u, y) - slope)
        rounding = 8 * EPS * (np.abs(slope) + self.curvature(z, y) * (1 + np.abs(z)))
        return 2.0 if (gain + rounding >= np.abs(change)).all() else np.inf

    def tangent_gap_within(self, reach: float) -> float:
        """Such a factor for every z and every u up to this size, or infinity."""
        return np.inf

    def entropy(self, z: Array, y: Array) -> Array:
        """The height at a score of 0 of the tangent at z."""
        value, slope = self.value(z, y), self.derivative(z, y)
        return value.sum(axis=1) - (slope * z).sum(axis=1)

    def rounding(self, error: float) -> float:
        """What so large an error in a perfect score costs."""
        return error**2

    def goodness_of_fit(self, y: Array, predicted: Array, weight: Array | None) -> float:
        """What a regressor's ``score`` gives: 1 for a perfect fit, and 0 for the best constant."""
        return r2_score(y, predicted, sample_weight=weight)

    def is_scored_by_r2(self) -> bool:
        return type(self).goodness_of_fit is Derived.goodness_of_fit

    # For classifiers

    def boundary(self) -> float:
        """The score that divides two classes: that of a probability of 1/2, or else 0.

        But the squared loss aims at 0 and 1. The boundary is then halfway between those two.
        """
        y = np.array([[0.0], [1.0]])
        with np.errstate(all="ignore"):
            if self.gives_probabilities():
                (low, high), middle = (-30.0, 30.0), 0.5
            elif (self.derivative(30 * (2 * y - 1), y) * (2 * y - 1) > 0).any():
                aims = self.best_scores(y)
                (low, high), middle = aims[:, 0], self.predict(aims).mean()
            else:
                return 0.0
            for _ in range(60):
                z = (low + high) / 2
                if (p := self.predict(np.full((1, 1), z))[0, 0]) == middle:
                    break
                low, high = (z, high) if p < middle else (low, z)
        return float(z)

    def gives_probabilities(self) -> bool:
        """Whether ``predict`` stays within 0 and 1."""
        with np.errstate(all="ignore"):
            p = self.predict(np.array([[-30.0, -2.0, 0.0, 2.0, 30.0]]))
        return bool(((p >= 0) & (p <= 1)).all())

    def log_probabilities(self, z: Array) -> Array:
        """The log of each class's probability, if ``predict`` gives probabilities."""
        p = self.predict(z)
        p = np.hstack([1 - p, p]) if z.shape[1] == 1 else p.clip(1e-300)
        with np.errstate(divide="ignore"):
            return np.log(p / p.sum(axis=1, keepdims=True))


def _descend_from_zero(loss: Derived, y: Array) -> Array:
    """For a column of targets, the distance from 0 at which the loss stops falling.

    We lengthen the distance until the slope is used up, and then narrow that bracket. Each round
    tries several distances at once, because NumPy takes no longer over a few than over one.
    """
    first = loss.derivative(np.zeros_like(y), y)
    n_tries = int(np.clip(500 // len(y), 1, 255))

    def n_falling(distances: Array) -> Array:
        """At how many of each row's rising distances the loss still falls."""
        slope = loss.derivative(-np.sign(first) * distances, y + 0 * distances) * np.sign(first)
        falling = ~(slope <= 1e-14 * abs(first))  # NaN is no sign of an end
        return np.logical_and.accumulate(falling, axis=1).sum(axis=1, keepdims=True)

    far, doublings = np.ones_like(y), 2.0 ** np.arange(min(n_tries, 8))
    with np.errstate(all="ignore"):
        while (count := n_falling(far * doublings)).any():
            if far.max() > 1e150:
                raise ValueError(
                    f"{type(loss).__name__}.value has no least value for y={y[count > 0][0]:g}: "
                    "it falls without end. Check the targets, and the derivative's sign."
                )
            far = far * 2.0**count
        near, places = np.where(far > 1, far / 2, 0.0), np.arange(1, n_tries + 1)
        for _ in range(int(np.ceil(64 / np.log2(n_tries + 1)))):
            width = (far - near) / (n_tries + 1)
            count = n_falling(near + width * places)
            near, far = (
                near + width * count,
                np.where(count < n_tries, near + width * (count + 1), far),
            )
    return -np.sign(first) * far
