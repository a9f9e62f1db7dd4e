"""What the package works out from a loss's value and derivative.

Nobody has to write these. A built-in loss overrides those that it knows in closed form. Scores and
targets are N x K, with a column for each output.
"""

from copy import copy
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from sklearn.metrics import r2_score

from .._typing import Array, Metric
from ..linalg.factor import EPS
from .facts import Baseline, Likelihood, LinearPieces, RowHessians

if TYPE_CHECKING:
    from .base import Loss

#: A loss that still falls at a score of this size is taken to have no least value.
LARGEST_SCORE = 1e150
#: A loss has stopped falling where its slope is this fraction of the slope at a score of 0.
LEVEL = 1e-14
#: A best score nearer to 0 than this is searched for, since rounding could change its sign.
NEARLY_ZERO = 1e-9


class Derived:
    """The general forms of the facts about a loss that solvers and convergence tests use."""

    value: Any
    derivative: Any
    curvature: Any
    predict: Any

    #: The least and the greatest second derivative at any score.
    curvature_bounds = 0.0, np.inf
    #: The greatest size of the derivative.
    largest_slope = np.inf
    likelihood: Likelihood | None = None
    #: Whether it is exactly (y - z)^2 / 2, so that a Gram matrix can replace the data.
    is_least_squares = False
    #: Whether it depends only on z - y, so that one number may be subtracted from both.
    is_of_residual = False
    #: Whether the score is the logarithm of the prediction.
    has_log_link = False
    #: Under a log link, the power of the mean that the variance of y is proportional to, if any.
    variance_power = 1.0
    #: Whether the curvature is above 0 at every score. With None, ``is_curved`` finds that out.
    strictly_convex: bool | None = None

    # How the loss couples a row's outputs

    def n_outputs(self, n_classes: int) -> int:
        """The scores that a classifier needs: one for two classes, or else one for each."""
        return 1 if n_classes == 2 else n_classes

    def for_classes(self, n_classes: int, multi_class: str) -> "Loss":
        """The loss that a classifier minimises."""
        return cast("Loss", self)

    def blocks(self, n_outputs: int) -> Array:
        """Group the outputs: each row of the result lists outputs that the loss couples."""
        return np.arange(n_outputs)[:, None]

    def null_directions(self, n_outputs: int) -> Array:
        """Orthonormal rows: the changes in a row's scores that never change its loss."""
        return np.empty((0, n_outputs))

    def hessian(self, z: Array, y: Array) -> RowHessians:
        """Return each row's K x K matrix of second derivatives with respect to its scores."""
        return RowHessians(self.curvature(z, y))

    #: A loss whose value and derivatives share an expensive term may make this a method of z and y
    #: that returns all three at once. ``hessian_from`` must turn the third into its Hessians.
    all_terms: Any = None

    def hessian_from(self, curvatures: Array) -> RowHessians:
        return RowHessians(curvatures)

    # Where the loss is least

    def best_scores(self, y: Array) -> Array:
        """For each target, the score nearest 0 at which the loss stops falling, to rounding."""
        with np.errstate(all="ignore"):  # under a log link, a score of y can overflow
            if not self.derivative(y, y).any():
                return y
        # y (1 - y) is 0 only at 0 and 1. Both must occur, since a gamma loss has no minimum at 0.
        holds_0_and_1 = y.any() and not y.all() and not (y * (1 - y)).any()
        if y.size > 2 and holds_0_and_1:  # a classifier's y needs no sorting
            return self.best_scores(np.array([[0.0], [1.0]]))[y.astype(int), 0]
        column = y.reshape(-1, 1)
        best, is_found = _try_logarithm(self, column)
        if not is_found.all():
            targets, places = np.unique(column[~is_found, 0], return_inverse=True)
            best[~is_found] = _descend_from_zero(self, targets[:, None])[places]
        return best.reshape(y.shape)

    def least(self, y: Array) -> Array:
        """Return the least loss that any score can reach, for each target."""
        return self.value(self.best_scores(y), y)

    def recession_direction(self, y: Array) -> Array:
        """Return 1 or -1 where the loss falls for ever as the score goes that way, and otherwise 0.

        For example, the logistic loss with y = 1 keeps falling as z grows, so it gives 1.
        """
        best = self.best_scores(y)
        return np.sign(best) * (best * self.derivative(1.05 * best, y) < 0)

    def flat_side(self, y: Array) -> Array:
        """Return 1 or -1 where the loss never rises as the score goes that way, and otherwise 0.

        Beside the directions of recession, this covers a loss that reaches 0 and stays there, as
        the hinge does.
        """
        best = self.best_scores(y)
        far = 1e3 * (1 + np.abs(best))
        with np.errstate(all="ignore"):
            above, below = self.derivative(best + far, y), self.derivative(best - far, y)
        return 1.0 * (above <= 0) - 1.0 * (below >= 0)

    def margins(self, z: Array, y: Array) -> Array:
        """Return how far each score lies along its direction of recession.

        If a row has no such direction, its loss rises both ways, and its margin is -|z|.
        """
        side = self.recession_direction(y)
        return np.where(side == 0, -np.abs(z), side * z)

    def baseline(self, y_mean: Array, y_variance: Array) -> Baseline | None:
        """Return the best constant fit, or None if y's mean and variance do not determine it."""
        return None

    # For solvers and the duality gap

    def is_curved(self, y: Array) -> bool:
        """Whether the curvature is above 0 at the scores that a fit to these targets may meet.

        Those lie between the targets' best scores, and a few units to either side. A wrong answer
        only costs time, because Newton's method falls back on safer steps.
        """
        best = self.best_scores(y) * (self.recession_direction(y) == 0)
        z = np.linspace(best.min() - 8, best.max() + 8, 41)
        return bool((self.curvature(z + 0 * y, y + 0 * z) > 0).all())

    def has_corner(self, y: Array) -> bool:
        """Whether the loss is non-smooth, which means that its derivative jumps somewhere.

        On each side of the best score, we bisect for the points where the slope passes 1%, 50% and
        99% of its size far away. If the slope still differs across a tiny bracket, it jumps there.
        """
        if self.curvature_bounds[1] < np.inf or self.strictly_convex:
            return False
        inner = self.best_scores(y) + np.zeros(6)
        outer, y = inner + np.repeat([-10, 10], 3) * (1 + np.ptp(inner)), y + np.zeros(6)
        steepest = np.abs(self.derivative(outer, y))
        level = steepest * np.tile([0.01, 0.5, 0.99], 2)
        for halving in range(90):  # close in on where the slope passes each level
            middle = (inner + outer) / 2
            passed = np.abs(self.derivative(middle, y)) > level
            inner, outer = np.where(passed, inner, middle), np.where(passed, middle, outer)
            if halving % 15 == 14:  # a smooth loss shows itself early
                before, after = self.derivative(inner, y), self.derivative(outer, y)
                if not (np.abs(after - before) > 1e-2 * np.maximum(steepest, np.abs(after))).any():
                    return False
        return True

    def linear_pieces(self, y: Array) -> LinearPieces | None:
        """Return the two lines that make up the loss, or None if it has any other shape.

        This general form finds only a sharp corner. A loss with a rounded one must say so itself.

        A convex function whose slope is the same at two scores is a line between them. So on each
        side of the best score, we compare the slope very near to it with the slope very far away.
        """
        corner = self.best_scores(y)
        near = 4 * EPS * np.abs(corner) + 1e-18
        with np.errstate(all="ignore"):
            low, high = (1.0 * self.derivative(corner + side * near, y) for side in (-1, 1))
            far = [self.derivative(corner + side * LARGEST_SCORE, y) for side in (-1, 1)]
        return LinearPieces(corner, low, high) if np.array_equal([low, high], far) else None

    def remembering_best_scores(self) -> "Loss":
        """Return a copy that searches for the best scores of each y only once."""
        if type(self).best_scores is not Derived.best_scores:  # it has a formula for them
            return cast("Loss", self)
        loss, known = copy(self), dict[tuple[Any, ...], Array]()

        def best_scores(y: Array) -> Array:
            if (key := (y.shape, y.tobytes())) not in known:
                known[key] = self.best_scores(y)
            return known[key]

        loss.__dict__["best_scores"] = best_scores
        return cast("Loss", loss)

    def smoothed(self, width: float) -> "Loss":
        """Return the Moreau envelope, which turns corners into parabolas of curvature 1 / width."""
        from .envelope import Envelope

        return Envelope(cast("Loss", self), width)

    def with_curvature_floor(self, fraction: float) -> "Loss":
        """Return the loss with a lower bound on its curvature. See ``CurvatureFloor``."""
        from .curvature_floor import CurvatureFloor

        return CurvatureFloor(cast("Loss", self), fraction)

    def tangent_gap(self, z: Array, y: Array, u: Array, change: Array) -> float:
        """Return a factor t that bounds each row's part of the duality gap, or else infinity.

        u is a step in the scores, and ``change`` is the change in slope that it is predicted to
        make. Take the tangent to the loss whose slope is loss'(z) + change. The claim is that, at
        z, this tangent lies at most t * u * change below the loss, in every row.

        If the slope gains that much between z and z + 2 u, the tangent touches the loss in that
        interval, and convexity gives t = 2.
        """
        slope = self.derivative(z, y)
        gain = np.sign(u) * (self.derivative(z + 2 * u, y) - slope)
        rounding = 8 * EPS * (np.abs(slope) + self.curvature(z, y) * (1 + np.abs(z)))
        return 2.0 if (gain + rounding >= np.abs(change)).all() else np.inf

    def tangent_gap_within(self, reach: float) -> float:
        """Return a ``tangent_gap`` that holds for all z and all |u| <= reach, or else infinity."""
        return np.inf

    def entropy(self, z: Array, y: Array) -> Array:
        """Return loss(z) - z loss'(z) for each row: the height at a score of 0 of the tangent at z.

        This is minus the convex conjugate of the loss, at the slope loss'(z). For the logistic loss
        it is the entropy of the predicted probabilities.
        """
        value, slope = self.value(z, y), self.derivative(z, y)
        return value.sum(axis=1) - (slope * z).sum(axis=1)

    def rounding(self, error: float) -> float:
        """Return about how much the loss rises if the best score is off by ``error``."""
        return error * error  # a power would raise OverflowError where this gives infinity

    def score_metric(self) -> Metric:
        """Return the metric of a regressor's ``score``. It gives the best constant a score of 0."""
        return r2_score

    # For classifiers

    def boundary(self) -> float:
        """Return the score that divides two classes.

        If the loss predicts probabilities, it is the score whose probability is 1/2. If the loss
        has a best score for each class, as the squared loss has 0 and 1, it is where the prediction
        is halfway between those two. Otherwise it is 0.
        """
        y = np.array([[0.0], [1.0]])
        with np.errstate(all="ignore"):
            if self.gives_probabilities():
                (low, high), middle = (-30.0, 30.0), 0.5
            elif (self.derivative(30 * (2 * y - 1), y) * (2 * y - 1) > 0).any():
                best = self.best_scores(y)
                (low, high), middle = best[:, 0], self.predict(best).mean()
            else:
                return 0.0
            # Bisect for the score whose prediction is ``middle``.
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


def _try_logarithm(loss: Derived, y: Array) -> tuple[Array, Array]:
    """Return log(y), and for each target whether that is its best score, as under a log link."""
    z = np.log(np.where(y > 0, y, 1.0))
    with np.errstate(all="ignore"):
        slope, slope_at_0 = np.abs(loss.derivative(z, y)), np.abs(loss.derivative(0 * z, y))
        curvature = loss.curvature(z, y)
        # For a y near 1 the slope at 0 is small too, so we also allow for its rounding error.
        rounding = 4 * EPS * curvature * (np.abs(z) > NEARLY_ZERO)
        is_level = (slope < LEVEL * slope_at_0 + rounding) & np.isfinite(slope_at_0)
        return z, (is_level & (curvature > 0))[:, 0]


def _descend_from_zero(loss: Derived, y: Array) -> Array:
    """For a column of targets, return the score nearest 0 at which the loss stops falling.

    We double the distance from 0 until the slope vanishes or changes sign, and then narrow that
    bracket. Each round tries several distances at once, because NumPy takes no longer over a few
    than over one.
    """
    first = loss.derivative(np.zeros_like(y), y)
    downhill, enough = -np.sign(first), LEVEL * np.abs(first)
    n_tries = int(np.clip(500 // len(y), 1, 255))

    def n_falling(distances: Array) -> Array:
        """At how many of each row's rising distances the loss still falls."""
        slope = loss.derivative(downhill * distances, y if n_tries == 1 else y + 0 * distances)
        falling = ~(-downhill * slope <= enough)  # NaN is no sign of an end
        if n_tries == 1:
            return falling
        return np.logical_and.accumulate(falling, axis=1).sum(axis=1, keepdims=True)

    outer, doublings = np.ones_like(y), 2.0 ** np.arange(min(n_tries, 8))
    with np.errstate(all="ignore"):
        while (count := n_falling(outer * doublings)).any():
            if outer.max() > LARGEST_SCORE:
                raise ValueError(
                    f"{type(loss).__name__}.value has no least value for y={y[count > 0][0]:g}: "
                    "it falls without end. Check the targets, and the derivative's sign."
                )
            outer = outer * 2.0**count
        inner, places = np.where(outer > 1, outer / 2, 0.0), np.arange(1, n_tries + 1)
        width = outer - inner
        for _ in range(int(np.ceil(64 / np.log2(n_tries + 1)))):
            width /= n_tries + 1
            inner += width * n_falling(inner + width * places)
        # The bracket may be narrower than float64 can show, so its far end can be the next number.
        outer = inner + width
        outer = np.where(n_falling(outer) > 0, np.nextafter(outer, np.inf), outer)
    return downhill * outer
