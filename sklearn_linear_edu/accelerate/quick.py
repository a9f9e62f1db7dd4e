"""The loop of the solvers that "auto" tries first: Newton's steps, each only as exact as need be.

They have no guard against hard data. They end where they think that they have arrived, or make no
headway, and the judge then decides whether a surer solver must go on.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .._typing import Array
from ..objective.certificate import gap_estimate
from ..objective.cost import Objective, Point
from ..optimizers.base import Iterate, Optimizer, Steps
from ..optimizers.line_search import backtrack, promised_fall
from .prices import Prices
from .row_terms import RowTerms

#: The range of a step's relative error: loose far from the minimum, and no finer than float32's.
LOOSE, FINE = 0.3, 1e-4
#: About that of a step from a Hessian in float32.
ROUGH = 1e-3
#: The relative gap that a small fit goes on to, since that takes only a step or two more.
POLISHED = 1e-14
#: A step that promises more than this share of J is an early one, whose model is poor.
EARLY = 0.01
#: The solver gives up after so many late steps that do not cut the promise to a third.
PATIENCE = 5
#: The least share of a step that is tried from the scores alone.
SHORTEST = 1e-3


class Quick(Optimizer):
    default_max_iter = 50
    #: The fall that the latest step promised, as a share of J.
    share = np.inf

    def __init__(self, tol: float, polish: bool) -> None:
        self.tol, self.polish = tol, polish

    def first_guess(self, J: Objective, theta: Array) -> Point:
        # A sparse product reads each column's K weights together, and gives them back that way.
        return J.at(np.asfortranarray(theta) if Prices(J).sparse else theta)

    def step(self, J: Objective, point: Point, accuracy: float) -> tuple[Array, float]:
        """The step to the minimum of J's quadratic model, and about its relative error.

        An error of 0 says that the model took in all the weights, and was solved to rounding.
        """
        raise NotImplementedError

    def iterate(self, J: Objective, point: Point, steps: Steps) -> Iterator[Iterate]:
        accuracy, shares, chances = FINE if J.is_least_squares else LOOSE, [], 2
        while True:
            step, error = self.step(J, point, accuracy)
            promise = promised_fall(J, point, step)
            self.share = max(promise, 0.0) / gap_scale(J, point)
            early = self.share > EARLY and not J.is_least_squares
            new = _best_along(J, point, step, promise) if early else _whole(J, point, step)
            if new is None:
                return
            point = new
            # Newton's method leaves about the square of the share that it has just gained.
            of_model = 0.0 if J.is_least_squares else min(10 * self.share, 1.0)
            too_far = self._too_far(J, point, self.share * max(error**2, of_model), error)
            # The cheap proof may just fail. Another step then costs less than the dear one.
            ask = too_far <= 1 and error and chances and not (self.polish or J.has_free_features)
            yield Iterate(
                point, remaining=too_far * self.tol / 2 * gap_scale(J, point) if ask else np.inf
            )
            shares.append(self.share)
            if ask:
                too_far, chances = 100.0, chances - 1
            if too_far <= 1 or creeps(shares) or promise <= J.cost_noise(point):
                return
            # The next step need be no better than its model, nor than it takes to arrive.
            to_arrive = (0.1 / too_far) ** 0.5 if J.penalty.smooth else 0.0
            accuracy = min(max((self.share * of_model) ** 0.25, to_arrive, FINE), LOOSE)

    def _too_far(self, J: Objective, point: Point, left: float, error: float) -> float:
        """The gap over the one aimed at: by the guess ``left``, and once that passes by a bound."""
        if J.has_free_features:  # no cheap bound covers those, and the judge's is dear to repeat
            return left / (POLISHED if self.polish else self.tol / 100 or 1e-300)
        aim = POLISHED if self.polish else self.tol
        if left > aim or error == 0:
            return left / (aim or 1e-300)
        return gap_estimate(J, point) / (self.tol / 2 * gap_scale(J, point) or 1e-300)


def gap_scale(J: Objective, point: Point) -> float:
    """What the judge measures a gap against."""
    return max(point.cost, 1e-10 * J.null_cost, 1e-300)


def creeps(shares: list[float]) -> bool:
    before, since = shares[:-PATIENCE], shares[-PATIENCE:]
    return len(before) > 1 and before[-1] / 3 < min(since) and since[-1] < EARLY


def _whole(J: Objective, point: Point, step: Array) -> Point | None:
    new = J.at(J.penalty.clip(point.theta + step))
    return new if new.cost < point.cost else backtrack(J, point, step)


class _Trial(NamedTuple):
    cost: float
    theta: Array
    terms: RowTerms


def _best_along(J: Objective, point: Point, step: Array, promise: float) -> Point | None:
    """The scores are linear along the step, so trials are cheap."""
    rows, Z, U = J.rows, point.scores, J.scores(step)

    def trial(length: float) -> _Trial:
        theta, terms = point.theta + length * step, RowTerms.of(J.loss, rows, Z + length * U)
        return _Trial(terms.value - J.baseline.floor + J.penalty.value(theta), theta, terms)

    if not (best := best_length(trial, point.cost, promise, extend=J.penalty.smooth)):
        return backtrack(J, point, SHORTEST * step)
    loss = best.terms.with_gradient(J.loss, rows)
    # A copy has no stamp, which is right, since J did not find these scores itself.
    return replace(J.with_penalty(best.theta, loss))


def best_length(trial: Callable[[float], Any], cost: float, promise: float, extend: bool) -> Any:
    """The trial near the lowest ``cost`` on a step's line, or None if that is hardly a move.

    Early steps overshoot on a rare class, and fall short as a classifier grows confident.
    """
    # Where J is a parabola, the whole step gains half of its promise.
    length, best = 1.0, trial(1.0)
    while not best.cost <= cost - 0.3 * length * promise:
        if (length := length / 2.5) < SHORTEST:
            return None
        best = trial(length)
    if length == 1 and extend and best.cost < cost - 0.56 * promise:
        for further in map(trial, 1.7 ** np.arange(1, 5)):
            gain, best = best.cost - further.cost, further if further.cost < best.cost else best
            if not gain > 0.1 * promise:
                break
    return best
