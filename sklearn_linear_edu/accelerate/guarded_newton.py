"""Newton's method with the guards that hard data needs, and with fewer steps on easy data."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from .._typing import Array
from ..matrices.rows import Rows
from ..objective.cost import Objective, Point
from ..objective.hessian import solve_by_products
from ..optimizers.base import Iterate, Steps
from ..optimizers.line_search import backtrack, lowest_along, promised_fall
from ..optimizers.newton import Newton, newton_step
from .good_guess import from_a_good_guess
from .head_start import head_start
from .preconditioned import PreconditionedLBFGS, leave_saturation
from .problem import gathering


class GuardedNewton(Newton):
    def prepare(self, J: Objective, steps: Steps) -> Objective:
        J = super().prepare(J, steps)
        return gathering(J) if self.exact else J

    def first_guess(self, J: Objective, theta: Array) -> Point:
        return J.at(theta) if J.data.in_memory else head_start(J, theta, PreconditionedLBFGS())

    def step(self, J: Objective, point: Point) -> Array:
        return newton_step(J, point, np.ones(J.shape, bool), from_a_good_guess)

    def iterate(self, J: Objective, point: Point, steps: Steps) -> Iterator[Iterate]:
        iterates = self._on_curves(J, point) if J.curves_everywhere else self._on_lines(J, point)
        return iterates if J.penalty.l1 is not None else _while_gaining(iterates)

    def _on_curves(self, J: Objective, point: Point) -> Iterator[Iterate]:
        """For a loss that curves everywhere, if ever less as its rows saturate."""
        previous = 0.0
        while True:
            step = self.step(J, point)
            promise, before = promised_fall(J, point, step), point
            new = self._advance(J, point, step)
            if new is None or _is_last(J, point, promise, previous):
                point = leave_saturation(J, self._along_flats(J, point, new or point))
                if point.cost >= (1 - 1e-6) * before.cost:
                    yield Iterate(point, remaining=0.0)
                    return
            else:
                point = _extend(J, point, new)
            yield Iterate(point, remaining=promise * min(1.0, 1e3 * promise / (point.cost or 1.0)))
            previous = promise

    def _advance(self, J: Objective, point: Point, step: Array) -> Point | None:
        """Take the step, unless it goes far beyond where the model holds.

        Saturated rows have a slope but almost no curvature, and send the step off to infinity.
        The better of the damped step and the shortened one is taken.
        """
        if J.is_least_squares or np.abs(step).max() <= 20:
            return backtrack(J, point, step)
        score, move = J.over_scores(partial(_largest_scores, step), point, np.maximum)
        if (excess := move / (100 + 3 * score)) <= 1:
            return backtrack(J, point, step)
        trials = step / excess, self._damped_step(J, point)
        found = [new for trial in trials if (new := backtrack(J, point, trial))]
        return min(found, key=lambda new: new.cost, default=None)

    def _damped_step(self, J: Objective, point: Point) -> Array:
        """The step with |g| / 100 added to the curvature, at most 100 long (Doikov, 2023)."""
        l2 = J.penalty.l2 + _steepness(J, point) / 100
        return self.step(replace(J, penalty=replace(J.penalty, l2=l2)), point)

    def _along_flats(self, J: Objective, before: Point, point: Point) -> Point:
        """Follow a slope that a step has left as it was, since H has no curvature that way."""
        left = _steepness(J, point)
        if J.is_least_squares or left <= max(
            _steepness(J, before) / 2, 1e3 * J.gradient_noise(point)
        ):
            return point
        return backtrack(J, point, self._damped_step(J, point)) or point

    def _on_lines(self, J: Objective, point: Point) -> Iterator[Iterate]:
        """For a loss that may have straight stretches, along which its Hessian sees no end."""
        caution, longest = 0.1, 1e40 if J.penalty.smooth else 1.0
        while True:
            step = self.step(replace(J, loss=J.loss.cautious(caution)), point)
            promise = promised_fall(J, point, step)
            if promise <= J.cost_noise(point):
                new, length = backtrack(J, point, step) or point, 1.0
            else:
                new, length = lowest_along(J, point, step, longest)
            stuck = not new.cost < point.cost - J.cost_noise(point)
            point = new if new.cost <= point.cost + J.cost_noise(point) else point
            yield Iterate(point, remaining=promise)
            if stuck and caution < 1e-9:
                return
            caution *= 1e-5 if stuck else 0.1 if length > 0.5 else 1.0 if length > 0.1 else 10.0
            caution = min(max(caution, 1e-12), 1.0)


class TruncatedNewton(GuardedNewton):
    """The step by conjugate gradients, where the Hessian is too large to form."""

    exact = False

    def step(self, J: Objective, point: Point) -> Array:
        return solve_by_products(J, point, -point.gradient, np.ones(J.shape, bool), 1e-8, 2000)[0]


def _while_gaining(iterates: Iterator[Iterate]) -> Iterator[Iterate]:
    """A model that ``multipliers.py`` cannot finish gives dear steps that only creep."""
    costs: list[float] = []
    for iterate in iterates:
        yield iterate
        costs.append(iterate.point.cost)
        for steps, gain in ((6, 1e-8), (30, 1e-3)):
            if len(costs) > steps and costs[-1] >= (1 - gain) * costs[-1 - steps]:
                return


def _is_last(J: Objective, point: Point, promise: float, previous: float) -> bool:
    """Whether only rounding is left after a step that promised this, following one of that."""
    # Near the minimum each step squares the error, so a tiny step after a small one is the last.
    squaring = promise <= 1e-10 * point.cost and promise <= 1e-4 * previous
    # While rows are still saturating, steps shrink by a steady factor, too little for J to show.
    creeping = not J.is_least_squares and 0.01 * previous < promise < 0.95 * previous
    return (promise <= J.cost_noise(point) and not creeping) or (squaring and J.penalty.smooth)


def _steepness(J: Objective, point: Point) -> float:
    return float(np.linalg.norm(J.penalty.smallest_subgradient(point.theta, point.gradient)))


def _largest_scores(step: Array, rows: Rows, Z: Array) -> Array:
    return np.array([np.abs(Z).max(), np.abs(rows.scores(step)).max()])


def _extend(J: Objective, point: Point, new: Point) -> Point:
    """Double a step while J still falls steeply at its end.

    A classifier's curvature fades as it grows confident, so early Newton steps fall well short.
    """
    if J.is_least_squares or J.may_be_separable or not J.penalty.smooth:
        return new
    step = new.theta - point.theta
    slope = np.vdot(point.gradient, step)
    for length in (2.0, 4.0, 8.0):
        if np.vdot(new.gradient, step) >= 0.15 * slope / length * 2:
            break
        further = J.at(point.theta + length * step)
        if not further.cost < new.cost:
            break
        new = further
    return new
