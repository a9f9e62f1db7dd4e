"""Proximal Newton under L1 for one output, with each whole step in one kernel.

It suits many columns of which few are in use, where ``QuickSets`` spends most of a step outside its
sweeps. That one takes over where sweeps crawl, and runs alone until a kernel pays.
"""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from ..compiled.policy import CannotCompile, call_compiled, pays
from ..losses.derived import SPARE
from ..matrices.matrix import COPIED, for_kernel
from ..objective.cost import Objective, Point
from ..optimizers.base import Iterate, Steps
from .column_step import newton_step
from .prices import UNNOTICED, Prices
from .quick import POLISHED, creeps, gap_scale
from .quick_sets import FIRST_SPARSE, QuickSets, gram_is_cheap

#: The most sweeps for one step.
MOST_SWEEPS = 100
#: With fewer entries in a row than this, all their pairs cost only a few sweeps.
SHORT_ROW = 8


def suits_columns(J: Objective, prices: Prices) -> bool:
    """For a plain J. Least squares does better with a Gram matrix where that is cheap."""
    if prices.K > 1 or J.has_free_features:
        return False
    if not prices.sparse:
        return prices.stored <= COPIED // 2 and not J.constant_hessian
    long_and_thin = prices.stored < SHORT_ROW * prices.N and prices.evaluation > 3 * UNNOTICED
    return not (J.constant_hessian and (long_and_thin or gram_is_cheap(prices)))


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
        rows, c, shares = J.rows, J.coordinates, []
        lines, _, offset = rows.X.by_columns(np.arange(J.shape[1]), np.float64)
        data = lines, offset, *for_kernel(rows.y.T, rows.weight)
        columns = c.mean, c.scale, c.spread[: len(c.mean)], J.original.penalty.terms
        H, work = J.row_hessians(point), np.empty((6 + SPARE, rows.n_rows))
        work[0], work[1] = point.scores[:, 0], H.diagonal[:, 0]
        first = FIRST_SPARSE if Prices(J).sparse else 100
        while True:
            w, g = point.theta[0].copy(), point.gradient[0].copy()
            aim = 0.0 if self.polish else self.tol / 100
            sizes = point.cost, J.baseline.floor, J.gradient_noise(point), aim
            cost, promise, norm, gap, solved = call_compiled(
                newton_step,
                J.loss,
                data,
                columns,
                J.penalty.terms,
                (w, g, work),
                sizes,
                (first, MOST_SWEEPS),
            )
            if cost == np.inf:
                return
            point = Point(w[None], cost, g[None])
            shares.append(promise / (scale := gap_scale(J, point)))
            polished = not self.polish or shares[-1] <= 1e4 * POLISHED
            yield point, norm, gap <= self.tol / 3 * scale and polished and shares[-1] < 1e-6
            if not solved or creeps(shares) or shares[-1] < 1e-20:
                return
