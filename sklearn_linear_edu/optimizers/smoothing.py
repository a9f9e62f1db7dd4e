"""Minimise a non-smooth loss by continuation: solve a sequence of ever less smoothed problems."""

from collections.abc import Iterator

import numpy as np

from ..objective.cost import Objective
from ..objective.point import Point
from ..objective.rounding import cost_noise
from .base import Iterate, Optimizer, Steps

#: The factor by which the smoothing width falls from one stage to the next.
SHRINK = 0.1
#: A stage runs this many iterations before it may be stopped for lack of progress.
MIN_STAGE_ITERATIONS = 50
#: The number of widths. The last is 1e-16 of the first, which is the limit of float64.
N_STAGES = 17
#: The least progress that keeps the first stage going, as a fraction of the change that smoothing
#: makes to the cost. It is empirical.
LEAST_PROGRESS = 0.003


class Smoothing(Optimizer):
    """Minimise the loss with its corner rounded off, over a width that falls tenfold each stage.

    Once the same rows stay within the width, the minimum moves along a line as the width falls
    (Madsen and Nielsen, 1993). So we extrapolate from the last two minima, both to start the next
    stage and to estimate the minimum at a width of 0.
    """

    def __init__(self, solver: Optimizer) -> None:
        self.solver, self.name, self.has_rate = solver, solver.name, solver.has_rate
        self.certifiable = solver.certifiable and not solver.has_rate
        self.default_max_iter = max(solver.default_max_iter, 2000)

    def prepare(self, J: Objective, steps: Steps) -> Objective:
        return self.solver.prepare(J, steps)

    def iterate(self, J: Objective, point: Point, steps: Steps) -> Iterator[Iterate]:
        theta, before = point.theta, None
        for width in SHRINK ** np.arange(N_STAGES) / J.baseline.steepness:
            S = J.smoothed(width)
            # Smoothing changes the cost by about width * slope^2, where slope is the loss's typical
            # derivative. Stage k, from 0, is solved to a fraction of that. The fraction shrinks by
            # width * steepness = SHRINK^k, since the extrapolation needs ever more accurate minima.
            enough = LEAST_PROGRESS * width**2 * J.baseline.steepness * J.baseline.slope**2
            for found in self._stage(S, S.at(theta), steps, enough):
                theta, point = found.theta, min(point, J.at(found.theta), key=lambda p: p.cost)
                yield Iterate(point, remaining=np.inf)
            # Extrapolate the change in the minimum from this width to 0. Weights at 0 stay there.
            trend = 0 * theta if before is None else (theta - before) * SHRINK / (1 - SHRINK)
            trend = trend * J.penalty.movable(theta)
            vanishes = J.penalty.nonsmooth & (np.abs(theta + trend) <= 1e-6 * np.abs(theta))
            limit = J.at(J.penalty.clip(np.where(vanishes, 0.0, theta + trend)))
            point = limit if limit.cost <= point.cost + cost_noise(J, point) else point
            yield Iterate(point, smoothed_minimum=(width, theta))
            theta, before = J.penalty.clip(theta + (1 - SHRINK) * trend), theta

    def _stage(self, S: Objective, start: Point, steps: Steps, enough: float) -> Iterator[Point]:
        """Yield the solver's points on the smoothed cost S.

        Stop early once the later half of the iterations has lowered the cost by no more than
        ``enough``.
        """
        costs = [start.cost]
        for iterate in self.solver.iterate(S, start, steps):
            yield iterate.point
            costs.append(iterate.point.cost)
            if len(costs) > MIN_STAGE_ITERATIONS and costs[len(costs) // 2] - costs[-1] <= enough:
                return


def smoothed_if_needed(J: Objective, optimizer: Optimizer) -> Optimizer:
    return Smoothing(optimizer) if J.is_nonsmooth and optimizer.needs_smoothing else optimizer
