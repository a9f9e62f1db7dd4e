"""An ordinary fit of dense data, made and proved in a few calls, or else left to the usual route.

With few weights, most of a fit's time goes into small calls of NumPy. Here a few kernels take the
steps that "auto" would take, and find the duality gap: for least squares from the Gram matrix
alone. A wide ridge goes to ``express_wide.py``.
"""

from contextlib import suppress
from typing import Any, cast

import numpy as np

from .._typing import Array
from ..compiled.policy import CannotCompile, call_compiled, pays
from ..matrices.dense import Dense
from ..matrices.design import Design
from ..matrices.matrix import for_kernel
from ..objective.cost import Objective, Point
from ..optimizers.base import Optimizer
from ..optimizers.closed_form import WELL
from . import auto
from .express_kernels import conclude, solve_on_gram, standardize
from .express_wide import wide_ridge
from .finished import Finished
from .prices import Prices
from .problem import FastObjective
from .quick_sets import QuickSets, gram_is_cheap
from .small_newton import SmallNewton, descend
from .small_passes import Work
from .summary import centered_products
from .wide_least_squares import WideClosedForm

#: The most columns, and the seconds that it saves in a fit.
MOST_COLUMNS, SAVED = 200, 5e-4
#: Little has cancelled in a Gram matrix if J keeps this share of its first value, and the scaled
#: weights add up to less than so many times the spread of y.
KEPT, LONG = 1e-4, 1e3


def express(J: Objective) -> Finished | None:
    """For J in the user's units, at the default tolerance."""
    if not (J.data.in_memory and J.coordinates is None and isinstance(J.rows.X.X, Dense)):
        return None
    if J.penalty.l1 is None or not J.curves_everywhere:
        return None
    if _is_wide_ridge(J):
        optimizer = _first_choice(J)
        wide = isinstance(optimizer, WideClosedForm) and not J.outliers
        return wide_ridge(J, optimizer) if wide else None
    if not _is_small(J):
        return None
    optimizer = _first_choice(J)
    if isinstance(optimizer, SmallNewton):
        with suppress(CannotCompile):
            return _Fit(J).by_newton(optimizer)
    return _Fit(J).by_gram(optimizer) if _suits_gram(J, optimizer) else None


def _first_choice(J: Objective) -> Any:
    return (auto.fastest(J, "auto") or [None])[0]


def _is_wide_ridge(J: Objective) -> bool:
    K, P = J.shape
    wide = K == 1 and J.data.n_rows < P
    return wide and J.is_least_squares and J.penalty.smooth and not J.has_free_features


def _is_small(J: Objective) -> bool:
    """And worth its kernels. Outliers hide nothing in a parabola that proves well conditioned."""
    if J.shape[1] > MOST_COLUMNS or not pays((express, type(J.loss)), SAVED):
        return False
    return (J.is_least_squares and J.penalty.smooth) or not (J.has_free_features or J.outliers)


def _suits_gram(J: Objective, optimizer: Optimizer) -> bool:
    (K, P), m = J.shape, J.moments
    on_gram = isinstance(optimizer, auto.OnGram) or (
        isinstance(optimizer, QuickSets) and J.is_least_squares and gram_is_cheap(Prices(J))
    )
    # ``closed_form`` refines the answer to a tiny problem to its last digit.
    if not (on_gram and K == 1 and J.data.n_rows > P and J.data.n_stored > 300):
        return False
    if J.has_free_features:  # the rounding of the entries themselves could then cost some rank
        return not (m.single or np.count_nonzero(m.variance <= 1e-12 * m.mean**2 + 1e-200))
    return not m.means_are_coarse


class _Fit:
    def __init__(self, J: Objective) -> None:
        self.J, m, self.given = J, J.moments, J.penalty.terms
        layout = J.intercept, float(J.max_curvature), J.shape[0]
        #: Each column's mean, scale and spread, and the penalty's terms for the flat weights.
        self.columns, self.terms = call_compiled(
            standardize, m.mean, m.variance, self.given, layout
        )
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
            return self._finished(optimizer, W, costs, G).if_proved()
        # The proof moves the intercepts by Newton's step, which is at most so long. That moves the
        # slope along a column of spread 1 by at most the step times the greatest curvature, and
        # under softmax no row's exceeds its greatest probability.
        S = J.loss.hessian_from(work.per_row.T).mean(rows.weight)
        least = S.item() if len(S) == 1 else np.linalg.eigvalsh(S + J.idle.T @ J.idle)[0]
        if not least > 1e-8 * J.max_curvature:
            return None
        slope = sum(g * g for g in G[-1, J.shape[1] - 1 :: J.shape[1]].tolist()) ** 0.5
        step = slope / least
        of_the_step = J.loss.tangent_gap_within(step) * slope * step
        found = self._finished(optimizer, W, costs, G, doubt=step * work.per_row.max())
        return found._replace(gap=found.gap + of_the_step).if_proved()

    def by_gram(self, optimizer: Optimizer) -> Finished | None:
        J, m, rows, (mean, scale, _) = self.J, self.J.moments, self.J.rows, self.columns
        y_mean = self.start[0, -1] * J.intercept
        X, offset = rows.X.X.centered(mean, m.variance, copy=False)
        formed = centered_products(X, offset, rows.weight, rows.y - y_mean)
        cast(FastObjective, J).workspace.gram_and_cross = formed  # for the usual route, too
        gram, cross = map(np.ascontiguousarray, formed)
        square = m.y_variance.item() + (m.y_mean.item() - y_mean) ** 2
        model, facts = (gram, cross[0], scale), (square, self.noise, J.penalty.smooth)
        W, costs, G, weakest = call_compiled(solve_on_gram, model, self.terms, facts)
        if not (costs[1] > KEPT * costs[0] and sum(map(abs, W[1].tolist())) < LONG * square**0.5):
            return None
        W[:, len(mean) :] = y_mean
        if not J.penalty.smooth:
            return self._finished(optimizer, W, costs, G).if_proved()
        # ``closed_form`` refines a solution that is ill conditioned, or whose intercept cancels.
        if not weakest > WELL:
            return None
        found = self._finished(optimizer, W, costs, G)
        if abs(found.theta[0, -1]) < 1e-3 * abs(y_mean):
            return None
        return found._replace(gap=float(G[1] @ G[1]) / weakest / 2).if_proved()

    def _finished(
        self, optimizer: Optimizer, W: Array, costs: Array, G: Array, doubt: float = 0.0
    ) -> Finished:
        """Its gap is the cheap one, where each slope may be off by ``doubt``."""
        errors = self.J.gradient_noise(Point(W, costs[-1], G)), float(doubt)
        rest = self.columns, self.terms, self.given, errors
        theta, norms, gap = call_compiled(conclude, (W, costs, G), *rest)
        return Finished(optimizer, theta, costs, norms, gap)
