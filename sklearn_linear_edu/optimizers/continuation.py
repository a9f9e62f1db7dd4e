"""Approach a very weak penalty through a few stronger ones, each from the last one's minimum.

On wide data, very many sets of weights fit the rows exactly. From a start at 0, sweeps find one
such set at once, and only the penalty then draws them towards the best. The weaker it is, the less
each sweep moves. Under a stronger penalty they settle quickly, and the next minimum is near
(Friedman, Hastie and Tibshirani, 2010; Wright, Nowak and Figueiredo, 2009).
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from ..objective.cost import Objective
from ..objective.point import Point
from .base import Iterate, Optimizer, Steps
from .newton import Newton

#: Each stage's penalty is about this fraction of the last one's. It is empirical.
SHRINK = 0.2
#: The most Newton steps in a stage.
MOST_STEPS = 10


def multiple_for_zero(J: Objective) -> float:
    """Return the smallest multiple of J's penalty at which all the penalised weights are 0."""
    S = J.standardized
    return float(S.penalty.gradient_ratios(S.at(S.from_user(J.intercept_only())).gradient).max())


class Continuation(Optimizer):
    """Runs ``newton``, to its own loose tolerance, under a penalty that is weaker in each stage.

    ``top`` is the ``multiple_for_zero``, and each stage divides it further. The last stage's
    penalty is still several times J's own, so another optimizer must go on from its weights.
    """

    def __init__(self, newton: Newton, top: float) -> None:
        self.newton, self.name, self.top = newton, newton.name, top

    def prepare(self, J: Objective, steps: Steps) -> Objective:
        return self.newton.prepare(J, steps)

    def iterate(self, J: Objective, point: Point, steps: Steps) -> Iterator[Iterate]:
        n_intervals, best = int(np.ceil(np.log(self.top) / -np.log(SHRINK))), point
        for multiple in np.geomspace(self.top, 1, n_intervals + 1)[1:-1]:
            stronger = replace(J, penalty=J.penalty.times(multiple))
            stage = self.newton.iterate(stronger, _with_penalty_of(stronger, point), steps)
            for found in islice(stage, MOST_STEPS):
                point = found.point
                best = min(best, _with_penalty_of(J, point), key=lambda each: each.cost)
                yield Iterate(best, remaining=np.inf)  # this tells the training loop not to test
                # This estimate is finite once the stage has reached its tolerance.
                if found.remaining != np.inf:
                    break


def _with_penalty_of(J: Objective, point: Point) -> Point:
    """Return the point with J's penalty in place of its own. That takes no pass over the data."""
    assert point.loss is not None
    return J.with_penalty(point.theta, point.loss)
