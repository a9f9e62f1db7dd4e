"""A whole fit of few penalised weights on dense data, from the columns' moments to the proof.

Such a fit takes under a millisecond, most of it in small calls of NumPy. Here a few kernels take
the steps that "auto" would take, and prove the result as the judge would. Whatever is out of the
ordinary, or is not proved, is left to the usual route, which starts afresh.
"""

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from .._typing import Array
from ..compiled.policy import CannotCompile, call_compiled, pays
from ..matrices.dense import Dense
from ..matrices.design import Design
from ..matrices.matrix import for_kernel
from ..objective.cost import Objective, Point
from ..optimizers.base import Optimizer
from . import auto
from .express_kernels import conclude, solve_on_gram, standardize
from .prices import Prices
from .quick_sets import QuickSets, gram_is_cheap
from .small_newton import SmallNewton, descend
from .small_passes import Work

#: The most columns, and the seconds that it saves in a fit.
MOST_COLUMNS, SAVED = 200, 5e-4


class Finished(NamedTuple):
    """The weights are in the user's units. The costs and norms are those of every iterate."""

    optimizer: Optimizer
    theta: Array
    costs: Array
    gradient_norms: Array
    #: A bound on J - J*.
    gap: float


def express(J: Objective) -> Finished | None:
    """For J in the user's units, at the default tolerance."""
    K, P = J.shape
    if P > MOST_COLUMNS or not (J.data.in_memory and J.coordinates is None):
        return None
    if not (isinstance(J.rows.X.X, Dense) and J.penalty.l1 is not None and J.curves_everywhere):
        return None
    if J.has_free_features or not pays((express, type(J.loss)), SAVED) or J.outliers:
        return None
    optimizer: Any = (auto.fastest(J, "auto") or [None])[0]
    if isinstance(optimizer, SmallNewton):
        with suppress(CannotCompile):
            return _Fit(J).by_newton(optimizer)
    on_gram = isinstance(optimizer, auto.OnGram) or (
        isinstance(optimizer, QuickSets) and J.constant_hessian and gram_is_cheap(Prices(J))
    )
    # ``closed_form`` refines the answer to a tiny problem to its last digit.
    if on_gram and K == 1 and J.data.n_rows > P and J.data.n_stored > 300:
        return _Fit(J).by_gram(optimizer)
    return None


class _Fit:
    def __init__(self, J: Objective) -> None:
        self.J, m, self.given = J, J.moments, J.penalty.terms
        sizes = J.intercept, float(J.max_curvature), J.shape[0]
        #: Each column's mean, scale and spread, and the penalty's terms for the flat weights.
        self.columns, self.terms = call_compiled(standardize, m.mean, m.variance, self.given, sizes)
        self.start = J.intercept_only()
        self.noise = J.gradient_noise(Point(self.start, J.null_cost, self.start))

    def by_newton(self, optimizer: SmallNewton) -> Finished | None:
        J, rows, (mean, scale, _) = self.J, self.J.rows, self.columns
        A = Design(rows.X.X, J.intercept, mean, scale).written_out(np.float64)
        work = Work.of(rows.n_rows, *J.shape, coupled=len(J.idle) > 0)
        data, terms = for_kernel(A.T, rows.y.T, rows.weight), (*self.terms, J.penalty.smooth)
        sizes, most = optimizer.sizes(J, self.terms[0], self.noise), optimizer.default_max_iter
        path = call_compiled(descend, J.loss, data, work, terms, self.start.ravel(), sizes, most)
        found = self._after_newton(optimizer, work, *path)
        if found or len(path[0]) > most:
            return found
        # The judge's proof is a little tighter than this one. One more step makes up for that.
        more = call_compiled(descend, J.loss, data, work, terms, path[0][-1], sizes, 1)
        path = [np.concatenate([old, new[1:]]) for old, new in zip(path, more, strict=True)]
        return self._after_newton(optimizer, work, *path)

    def _after_newton(
        self, optimizer: Optimizer, work: Work, W: Array, costs: Array, G: Array
    ) -> Finished | None:
        J, rows = self.J, self.J.rows
        if not J.intercept:
            return self._finished(optimizer, W, costs, G)
        # The proof moves the intercepts by Newton's step, which is at most so long. That moves the
        # slope along a column of spread 1 by at most the step times the greatest curvature.
        S = J.loss.hessian_from(work.per_row.T).mean(rows.weight)
        least = S.item() if len(S) == 1 else np.linalg.eigvalsh(S + J.idle.T @ J.idle)[0]
        if not least > 1e-8 * J.max_curvature:
            return None
        slope = sum(g * g for g in G[-1, J.shape[1] - 1 :: J.shape[1]].tolist()) ** 0.5
        step = slope / least
        of_the_step = J.loss.tangent_gap_within(step) * slope * step
        return self._finished(optimizer, W, costs, G, step * work.per_row.max(), of_the_step)

    def by_gram(self, optimizer: Optimizer) -> Finished | None:
        J, m, rows, (mean, scale, _) = self.J, self.J.moments, self.J.rows, self.columns
        y_mean = self.start[0, -1] * J.intercept
        X, offset = rows.X.X.centered(mean, m.variance, copy=False)
        gram, cross = map(np.ascontiguousarray, X.gram_and_cross(rows.weight, rows.y - y_mean))
        square = m.y_variance.item() + (m.y_mean.item() - y_mean) ** 2
        model, sizes = (gram, cross[0], offset, scale), (square, self.noise, J.penalty.smooth)
        W, costs, G, sound = call_compiled(solve_on_gram, model, self.terms, sizes)
        W[:, len(mean) :] = y_mean
        found = self._finished(optimizer, W, costs, G) if sound else None
        cancels = found and optimizer.direct and abs(found.theta[0, -1]) < 1e-3 * abs(y_mean)
        return None if cancels else found  # ``closed_form`` refines such an intercept

    def _finished(
        self,
        optimizer: Any,
        W: Array,
        costs: Array,
        G: Array,
        doubt: float = 0.0,
        more: float = 0.0,
    ) -> Finished | None:
        errors = self.J.gradient_noise(Point(W, costs[-1], G)), float(doubt)
        theta, norms, gap = call_compiled(
            conclude, (W, costs, G), self.columns, self.terms, self.given, errors
        )
        gap += more
        proved = gap <= optimizer.default_tol * (costs[-1] - gap)
        return Finished(optimizer, theta, costs, norms, gap) if proved else None
