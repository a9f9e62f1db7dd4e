"""Proximal Newton under L1 for one output, with each whole step in one kernel.

On sparse or wide data ``QuickSets`` spends most of a step outside its sweeps. It still runs alone
until a kernel pays, and takes over where sweeps crawl.
"""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from ..compiled.policy import CannotCompile, call_compiled, pays
from ..matrices.matrix import COPIED, for_kernel
from ..objective.cost import Objective, Point
from ..optimizers.base import Iterate, Steps
from .column_step import PerRow, newton_step
from .prices import UNNOTICED, Prices
from .quick import EARLY, POLISHED, creeps, gap_scale
from .quick_sets import FIRST_SPARSE, QuickSets, gram_is_cheap

#: The most sweeps for one step.
MOST_SWEEPS = 100
#: About the share of its promise that a late step leaves to gain.
LEFT = 1e-4
#: In an early step a row counts as curved by this share of its slope. One that is far on the wrong
#: side has next to no curvature, and would send the weights of its rare columns off to infinity.
LENT = 0.1
#: The zeros that a working set on dense data may take in at first. It should stay well short
#: of the rows, or a weak penalty would leave all its weights in use.
FIRST_DENSE = 100
#: With fewer entries in a row than this, all their pairs cost only a few sweeps.
SHORT_ROW = 8


def suits_columns(J: Objective, prices: Prices) -> bool:
    """For a plain J. Least squares does better with a Gram matrix where that is cheap."""
    if prices.K > 1 or J.has_free_features:
        return False
    if not prices.sparse:
        return prices.stored <= COPIED // 2 and not J.is_least_squares
    long_and_thin = prices.stored < SHORT_ROW * prices.N and prices.evaluation > 3 * UNNOTICED
    return not (J.is_least_squares and (long_and_thin or gram_is_cheap(prices)))


class ColumnNewton(QuickSets):
    def iterate(self, J: Objective, point: Point, steps: Steps) -> Iterator[Iterate]:
        if pays((newton_step, type(J.loss)), 10 * (UNNOTICED + Prices(J).evaluation)):
            with suppress(CannotCompile):
                latest = point
                for latest, norm, arrived in self._steps(J, point):
                    if arrived:
                        yield Iterate(J.at(latest.theta), remaining=np.inf)
                        return
                    yield Iterate(latest, np.inf, gradient_norm=norm)
                point, self.swept = J.at(latest.theta), MOST_SWEEPS
        yield from super().iterate(J, point, steps)

    def _steps(self, J: Objective, point: Point) -> Iterator[tuple[Point, float, bool]]:
        """Each point, the length of its ``user_gradient``, and whether it is the last."""
        assert J.coordinates is not None and J.original is not None
        rows, c, shares = J.rows, J.coordinates, list[float]()
        lines, _, offset = rows.X.by_columns(np.arange(J.shape[1]), np.float64)
        data = lines, offset, *for_kernel(rows.y.T, rows.weight)
        columns = c.mean, c.scale, c.spread[: len(c.mean)], J.original.penalty.terms
        per_row = PerRow.of(point.scores, J.row_hessians(point).diagonal)
        first = FIRST_SPARSE if Prices(J).sparse else min(FIRST_DENSE, rows.n_rows // 4 + 1)
        aim = 0.0 if self.polish else self.tol / 100
        while True:
            w, g = point.theta[0].copy(), point.gradient[0].copy()
            lent = LENT if shares and shares[-1] > EARLY and not J.is_least_squares else 0.0
            scales = point.cost, J.baseline.floor, J.gradient_noise(point), aim, lent
            given = data, columns, J.penalty.terms, (w, g, per_row), scales, (first, MOST_SWEEPS)
            cost, promise, norm, gap, solved = call_compiled(newton_step, J.loss, *given)
            if cost == np.inf:
                return
            point = Point(w[None], cost, g[None])
            shares.append(share := promise / gap_scale(J, point))
            settled = share <= (POLISHED / LEFT if self.polish else self.tol)
            yield point, norm, settled and gap <= self.tol / 3 * gap_scale(J, point)
            if not solved or creeps(shares) or share < 1e-20:  # the last is below rounding
                return
