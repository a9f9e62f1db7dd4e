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

#: Each stage's penalty is this fraction of the last one's. It is empirical.
SHRINK = 0.2
#: The relative gap at which a stage ends. Its weights only have to be a good start for the next.
STAGE_GAP = 1e-2
#: The most Newton steps in a stage.
MOST_STEPS = 10


def multiple_for_zero(J: Objective) -> float:
    """Return the multiple of J's penalty from which on all the penalised weights are 0."""
    S = J.standardized
    return float(S.penalty.gradient_ratios(S.at(S.from_user(J.intercept_only())).gradient).max())


class Continuation(Optimizer):
    """Runs ``newton`` at falling multiples of the penalty, from below ``top`` to just above 1.

    It does not reach J's own minimum, so another optimizer must go on from its weights.
    """

    def __init__(self, newton: Newton, top: float) -> None:
        self.newton, self.name, self.top = newton, newton.name, top

    def prepare(self, J: Objective, steps: Steps) -> Objective:
        return self.newton.prepare(J, steps)

    def iterate(self, J: Objective, point: Point, steps: Steps) -> Iterator[Iterate]:
        n_stages, best = int(np.ceil(np.log(self.top) / -np.log(SHRINK))), point
        for multiple in np.geomspace(self.top, 1, n_stages + 1)[1:-1]:
            stronger = replace(J, penalty=J.penalty.times(multiple))
            for found in islice(
                self.newton.iterate(stronger, _on(stronger, point), steps), MOST_STEPS
            ):
                point = found.point
                best = min(best, _on(J, point), key=lambda each: each.cost)
                yield Iterate(best, remaining=np.inf)  # this tells the training loop not to test
                if found.remaining != np.inf:  # the steps ask for a test once they have arrived
                    break


def _on(J: Objective, point: Point) -> Point:
    """Return the point with J's penalty in place of its own. That takes no pass over the data."""
    assert point.loss is not None
    return J.with_penalty(point.theta, point.loss)
