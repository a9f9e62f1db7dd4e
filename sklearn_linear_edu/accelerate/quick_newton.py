"""Newton's steps for a smooth J: by conjugate gradients, or by a Hessian once that is cheaper."""

from collections.abc import Iterator

import numpy as np

from .._typing import Array
from ..linalg.conjugate_gradients import conjugate_gradients
from ..objective.cost import Objective, Point
from ..optimizers.base import Iterate, Steps
from . import inverses
from .head_start import head_start
from .market import Market
from .preconditioned import PreconditionedLBFGS
from .prices import Prices
from .products import products_at
from .quick import ROUGH, Quick

#: After a step that promised less than this share of J, the Hessian has hardly changed.
SHORT = 4e-4
#: The price, in products, from which a Hessian is worth using for the next step too.
DEAR = 2


class QuickNewton(Quick):
    name = "newton"

    def first_guess(self, J: Objective, theta: Array) -> Point:
        if Prices(J).sparse:
            return super().first_guess(J, theta)
        return head_start(J, theta, PreconditionedLBFGS())

    def iterate(self, J: Objective, point: Point, steps: Steps) -> Iterator[Iterate]:
        self.market, self.reusable = Market(J), False
        return super().iterate(J, point, steps)

    def step(self, J: Objective, point: Point, accuracy: float) -> tuple[Array, float]:
        market, reuse = self.market, self.reusable and self.share <= SHORT
        bought = None if reuse else market.buy(point)
        self.reusable = bool(bought and bought.exact and bought.price > DEAR)
        if market.inverse and (reuse or (bought and bought.exact)):
            step, products = market.inverse(-point.gradient), 0
            error = ROUGH + (3 * self.share**0.5 if reuse else 0.0)
        else:
            step, products, error = self._by_products(J, point, accuracy)
        market.record(products, just_bought=bought is not None)
        for idle in J.idle:  # a rough inverse may have moved the weights that way
            step -= idle[:, None] * (idle @ step)
        return step, error

    def _by_products(self, J: Objective, point: Point, accuracy: float) -> tuple[Array, int, float]:
        H, inverse = products_at(J, point, np.float32), self.market.inverse
        scale = np.ones(1) if inverse else H.inward(1 / inverses.diagonal(J, point))

        def rough_inverse(r: Array) -> Array:
            return H.inward(inverse(H.outward(r))) if inverse else scale * r

        size = np.abs(point.gradient).max() or 1.0  # taken out, so that float32 can hold the rest
        g, most = H.inward(point.gradient / -size), self.market.most_products
        x, products, error = conjugate_gradients(H.times, g, rough_inverse, accuracy, most)
        return size * H.outward(x), products, error
