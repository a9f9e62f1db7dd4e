"""When to pay for a preconditioner: once conjugate gradients have shown that it is cheaper."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from ..objective.cost import Objective, Point
from ..optimizers.lbfgs import Preconditioner
from . import inverses
from .elimination import by_elimination, largest_category
from .prices import CALL, PENALISED, UNPENALISED, Prices

#: For about how many of Newton's steps a preconditioner serves.
LASTS = 3
#: The most steps of conjugate gradients in one of Newton's.
MOST = 1000
#: The rows that a sampled Gram matrix takes: so many, and so many more for each column.
SAMPLE = 500, 4


@dataclass(frozen=True)
class Offer:
    """A preconditioner, and its price in steps of conjugate gradients."""

    price: float
    make: Callable[[Point], Preconditioner | None]
    #: Whether it inverts all of H, and so gives Newton's step by itself.
    exact: bool


class Market:
    """The offers for J that are no worse than the one in use, and what the latest step spent."""

    def __init__(self, J: Objective) -> None:
        self.offers, self.lasts = _offers(J), LASTS
        #: The preconditioner in use, if it is more than a diagonal.
        self.inverse: Preconditioner | None = None
        #: The products in the latest step, and those that it takes even with a new ``inverse``.
        self.spent = self.needed = 0
        if J.is_least_squares:  # there is only one step, and so none to learn from
            self.spent, self.lasts = UNPENALISED if J.has_free_features else PENALISED, 1

    def buy(self, point: Point) -> Offer | None:
        """Make the best offer that pays, if there is one. One that fails is not tried again."""
        for i, offer in reversed(list(enumerate(self.offers))):
            if max(self.spent, 1) >= self._pays_from(i):
                self.inverse = offer.make(point)
                self.offers = self.offers[i if self.inverse else i + 1 :]
                return offer if self.inverse else None
        return None

    def record(self, products: int, just_bought: bool) -> None:
        self.spent, self.needed = products, products if just_bought else self.needed

    @property
    def most_products(self) -> int:
        """A step is cut short once it is clear that the next will buy."""
        return int(min([MOST, *(1 + 2 * self._pays_from(i) for i in range(len(self.offers)))]))

    def _pays_from(self, i: int) -> float:
        """The products in one step from which an offer pays. An inexact one saves about half."""
        offer, in_use = self.offers[i], i == 0 and self.inverse is not None
        return in_use * self.needed + offer.price / self.lasts * (1 if offer.exact else 2)


def _offers(J: Objective) -> list[Offer]:
    """The whole Hessian, after the cheapest shortcut if that is much cheaper."""
    prices, (K, P), N = Prices(J), J.shape, J.data.n_rows

    def offer(seconds: float, make: Callable[[Point], Preconditioner | None], exact: bool) -> Offer:
        return Offer(seconds / prices.product, make, exact)

    seconds = prices.hessian(K * P) / (K if J.is_least_squares else 1)
    whole, shortcuts = offer(seconds, partial(inverses.whole, J), True), []
    if N < P and not J.has_free_features:
        seconds = prices.row_gram + K * prices.factor(N)
        shortcuts.append(offer(seconds, inverses.InRowSpace(J), not prices.coupled))
    elif prices.coupled:
        n_rows = min(N, SAMPLE[0] + SAMPLE[1] * P)
        seconds = prices.evaluation + K * (
            prices.gram(P, n_rows) / 2 + prices.factor(P) + 40 * CALL
        )
        shortcuts.append(offer(seconds, partial(inverses.sampled, J, n_rows=n_rows), False))

    def eliminating(category: range) -> Offer:
        rest = P - len(category)
        seconds = 5 * prices.evaluation + 2 * prices.gram(rest) + prices.factor(rest)
        return offer(seconds, partial(by_elimination, J, category), True)

    if prices.sparse and (K == 1 or J.is_least_squares):
        hoped = largest_category(J, n_rows=256)  # a few rows often show that there is no hope
        if hoped and eliminating(hoped).price < LASTS * MOST and (category := largest_category(J)):
            shortcuts.append(eliminating(category))
    cheapest = min(shortcuts, key=lambda each: each.price, default=whole)
    return [cheapest, whole] if LASTS * cheapest.price < whole.price else [whole]
