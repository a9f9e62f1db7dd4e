"""Proximal Newton under L1: by sweeps, until they have cost as much as a factor."""

from collections.abc import Iterator
from typing import cast

import numpy as np

from .._typing import Array
from ..objective.cost import Objective, Point
from ..objective.hessian import loss_hessian
from ..objective.regularizer import Regularizer
from ..optimizers.base import Iterate, Steps
from ..optimizers.cd import sweeps
from ..optimizers.line_search import backtrack
from .active_factor import ActiveFactor
from .column_sweeps import MOST_SWEEPS, ColumnSweeps
from .growing_gram import GrowingGram
from .inverses import DAMPING, rough_rows
from .prices import UNNOTICED, Prices
from .problem import PASSES, FastObjective
from .quick import EARLY, FINE, ROUGH, Quick
from .turns import Turns
from .working_sets import working_set

#: The zeros that a working set on sparse data may take in at first, since each is cheap.
FIRST_SPARSE = 1000
#: Conjugate gradients join in after so many sweeps, if a product costs less than so many.
FIRST_SWEEPS, CHEAP = 6, 1.5


class QuickSets(Quick):
    name = "cd"
    default_max_iter = 100
    #: The work of the latest step that read the columns, in sweeps. At first, a guess.
    swept = 20.0

    def prepare(self, J: Objective, steps: Steps) -> Objective:
        """J's summary only if its Gram matrix is wanted anyway."""
        wanted = J.is_least_squares and gram_is_cheap(Prices(J))
        return cast(FastObjective, J).for_gram() if wanted else J.standardized

    def iterate(self, J: Objective, point: Point, steps: Steps) -> Iterator[Iterate]:
        if not (gram := _whole_gram(J, Prices(J))):
            yield from super().iterate(J, point, steps)
            return
        # The model is J itself, so one step goes all the way.
        W, G = point.theta.copy(), point.gradient.copy()
        _on_held(gram, J.penalty, G, W, J.gradient_noise(point), accuracy=0.0)
        new = J.at(W)
        if found := new if new.cost <= point.cost else backtrack(J, point, W - point.theta):
            yield Iterate(found, remaining=np.inf)

    def step(self, J: Objective, point: Point, accuracy: float) -> tuple[Array, float]:
        prices = Prices(J)
        working = _working(J, point, prices)
        columns, size = np.flatnonzero(working.any(axis=0)), int(np.count_nonzero(working))
        if not size:
            return np.zeros(J.shape), 0.0
        growing = J.is_least_squares and not prices.sparse and cast(FastObjective, J).gram
        if growing and growing.include(columns):
            return _on_gram(J, growing, point, accuracy), FINE
        sweep = prices.column_sweep(len(columns), size)
        hessian = prices.hessian(size) / sweep
        if hessian <= self.swept:
            return _on_hessian(J, working, point, accuracy), ROUGH
        most = int(min(5 * hessian, MOST_SWEEPS))
        return self._on_columns(J, working, point, most, prices.product / sweep), 10 * ROUGH

    def _on_columns(
        self, J: Objective, working: Array, point: Point, most: int, product: float
    ) -> Array:
        """By so many sweeps at most, or by their worth in products, each at this price."""
        columns, outputs = np.nonzero(working.T)
        columnwise = ColumnSweeps(J, point, (outputs, columns), np.float32)
        tol = 0.0 if self.polish else self.tol / 100
        first = min(most, FIRST_SWEEPS) if product < CHEAP else most
        step, work, arrived = columnwise.run(point, first, tol)
        # Sweeps that crawl through one late step after another add up to a Hessian's price.
        crawled = not arrived and first == most and self.share < EARLY
        self.swept = self.swept + work if crawled else work
        if arrived or first == most:
            return step
        turns = Turns(J, point, working)
        w = turns.finish(
            point.theta + step, lambda at: columnwise.run(at, 1).step, tol, int(most / product)
        )
        self.swept += turns.sweeps + turns.products * product
        return w - point.theta


def _working(J: Objective, point: Point, prices: Prices) -> Array:
    if prices.hessian(point.theta.size) <= 2 * prices.evaluation:
        return np.ones(J.shape, bool)  # choosing would cost more than it saves
    return working_set(J, point, FIRST_SPARSE) if prices.sparse else working_set(J, point)


def gram_is_cheap(prices: Prices, passes: int = PASSES) -> bool:
    """Whether that of all the columns costs less than a solver's passes over them."""
    return prices.gram(prices.P) <= passes * prices.evaluation and prices.factor(prices.P) < np.inf


def _whole_gram(J: Objective, prices: Prices) -> GrowingGram | None:
    """The Gram matrix of all columns, if it is J's Hessian and is cheap."""
    if not (J.is_least_squares and gram_is_cheap(prices)):
        return None
    gram = cast(FastObjective, J).gram
    if not gram.in_order:
        gram.include_all()
    return gram


def _on_gram(J: Objective, gram: GrowingGram, point: Point, accuracy: float) -> Array:
    """The step of each target, over all the columns that are held."""
    G, W = (each.take(gram.held, axis=1) for each in (point.gradient, point.theta))
    _on_held(gram, J.penalty.take(gram.held), G, W, J.gradient_noise(point), accuracy)
    step = np.zeros_like(point.theta)
    step[:, gram.held] = W - point.theta[:, gram.held]
    return step


def _on_held(
    gram: GrowingGram, penalty: Regularizer, G: Array, W: Array, noise: float, accuracy: float
) -> None:
    # Another alpha's L2 term, or another target's weights, would make the factor useless.
    kept = None if len(W) > 1 or penalty.l2 @ penalty.kinked else gram.factor
    _minimize(gram.gram, G, W, penalty, kept, noise, accuracy)


def _on_hessian(J: Objective, working: Array, point: Point, accuracy: float) -> Array:
    """The step of each block of outputs, from its Hessian over the working set."""
    step, rows = np.zeros_like(point.theta), J.rows if J.is_least_squares else rough_rows(J)
    for outputs in J.blocks:
        k, columns = np.nonzero(working[outputs])
        if len(k):
            part, penalty = (outputs[k], columns), J.penalty.take(columns)
            H = loss_hessian(J.loss, outputs, working[outputs], rows, point.scores)
            H.flat[:: len(H) + 1] *= 1 + DAMPING * (rows is not J.rows)
            g, w = point.gradient[part], point.theta[part]
            _minimize(H, g[None], w[None], penalty, None, J.gradient_noise(point), accuracy)
            step[part] = w - point.theta[part]
    return step


def _minimize(
    H: Array,
    G: Array,
    W: Array,
    penalty: Regularizer,
    factor: ActiveFactor | None,
    noise: float,
    accuracy: float,
) -> None:
    """Move each row of W to the minimum of a model whose Hessian, without L2, is H's corner."""
    n, corner = W.shape[1], None
    price = Prices.factor(n)
    for g, w in zip(G, W, strict=True):
        if price > UNNOTICED / 3:
            excess = penalty.smallest_subgradient(w, g)
            # Sweeps get a try if many zeros are about to move.
            if np.count_nonzero(excess[w == 0]) > np.count_nonzero(w) / 8:
                if corner is None:
                    corner = H[:n, :n].copy()
                    corner.flat[:: n + 1] += penalty.l2
                enough = n * noise**2 + accuracy**2 / 100 * float(excess @ excess)
                if sweeps(penalty, corner, g, w, int(price / Prices.sweep(n)), enough):
                    continue
        (factor or ActiveFactor()).minimize(H, g, w, penalty, noise)
