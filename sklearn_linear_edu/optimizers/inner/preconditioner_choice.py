"""When to compute a better preconditioner for conjugate gradients.

We cannot know beforehand how many products with H a step will take. So we start with the diagonal
of H, and compute a better preconditioner once the products have shown that it would be faster. All
times here are counted in such products.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from ...linalg.conjugate_gradients import Preconditioner
from ...objective.cost import Objective
from ...objective.point import Point
from ...objective.timings import CALL, PRODUCTS_IF_PENALIZED, PRODUCTS_IF_UNPENALIZED, Timings
from . import preconditioners
from .elimination import by_elimination, largest_category

#: A preconditioner stays useful for about this many of Newton's steps.
USEFUL_STEPS = 3
#: The most products with H in one of Newton's steps.
MOST_PRODUCTS = 1000
#: A sampled Hessian takes this many rows, and this many more for each column.
SAMPLE_ROWS, SAMPLE_ROWS_PER_COLUMN = 500, 4
#: With Woodbury's preconditioner, each unpenalised column can add a product to every step.
MOST_UNPENALIZED_FOR_WOODBURY = 100


class Candidate(NamedTuple):
    """A way to compute a preconditioner, and the time that this takes."""

    time: float
    compute: Callable[[Point], Preconditioner | None]
    #: Whether it inverts all of H, and so gives Newton's step by itself.
    exact: bool


class PreconditionerChoice:
    """The preconditioner in use, and the candidates that are at least as good."""

    def __init__(self, J: Objective) -> None:
        self.candidates, self.useful_steps = _candidates(J), USEFUL_STEPS
        #: None stands for the diagonal.
        self.current: Preconditioner | None = None
        #: The products of the latest step, and of the first step with the current preconditioner.
        self.latest_products = self.products_when_new = 0
        if J.is_least_squares:  # there is only one step, so we go by the usual number of products
            self.latest_products = (
                PRODUCTS_IF_UNPENALIZED if J.has_unpenalized_features else PRODUCTS_IF_PENALIZED
            )
            self.useful_steps = 1

    def improve(self, point: Point) -> Candidate | None:
        """Compute the best candidate that would save time, if there is one, and return it."""
        for i, candidate in reversed(list(enumerate(self.candidates))):
            if max(self.latest_products, 1) >= self._break_even(i):
                self.current = candidate.compute(point)
                # A candidate that has failed is not tried again.
                self.candidates = self.candidates[i if self.current else i + 1 :]
                return candidate if self.current else None
        return None

    def record(self, n_products: int, is_new: bool) -> None:
        # A step that ran out of products has left its work to the next, so their counts add up.
        goes_on = n_products >= MOST_PRODUCTS and not is_new
        self.latest_products = n_products + goes_on * self.latest_products
        if is_new:
            self.products_when_new = n_products

    @property
    def most_products(self) -> int:
        """A step is cut short once it is clear that the next one will get a new preconditioner."""
        limits = (1 + 2 * self._break_even(i) for i in range(len(self.candidates)))
        return int(min([MOST_PRODUCTS, *limits]))

    def _break_even(self, i: int) -> float:
        """The number of products in one step from which candidate i saves time.

        Its time is spread over the steps that it serves, and must be won back from the products
        that it saves: all of them if it is exact, and as a guess half of them otherwise. If it is
        already in use, computing it again only brings the count back to ``products_when_new``. So
        only the products beyond that number can be saved.
        """
        candidate, is_current = self.candidates[i], i == 0 and self.current is not None
        fraction_saved = 1.0 if candidate.exact else 0.5
        per_step = candidate.time / self.useful_steps
        return is_current * self.products_when_new + per_step / fraction_saved


def _candidates(J: Objective) -> list[Candidate]:
    """The whole Hessian, preceded by the quickest alternative if that is much quicker."""
    t, (K, P), N = Timings(J), J.shape, J.data.n_rows
    seconds = t.hessian(K * P) / (K if J.is_least_squares else 1)
    whole = Candidate(seconds / t.product, partial(preconditioners.whole, J), exact=True)
    others = []
    if N < P and J.penalty.unpenalized.sum() <= min(MOST_UNPENALIZED_FOR_WOODBURY, P / 2):
        seconds = t.row_gram + K * t.factor(N)
        # It leaves out how a softmax couples the classes, and it gives every weight a penalty.
        exact = not (t.coupled or J.penalty.unpenalized.any())
        others.append(Candidate(seconds / t.product, preconditioners.Woodbury(J), exact))
    elif t.coupled:
        n_rows = min(N, SAMPLE_ROWS + SAMPLE_ROWS_PER_COLUMN * P)
        seconds = t.evaluation + K * (t.gram(P, n_rows) / 2 + t.factor(P) + 40 * CALL)
        sampled = partial(preconditioners.sampled, J, n_rows=n_rows)
        others.append(Candidate(seconds / t.product, sampled, exact=False))
    if t.sparse and (K == 1 or J.is_least_squares):
        others += _eliminating(J, t)
    quickest = min(others, key=lambda each: each.time, default=whole)
    return [quickest, whole] if USEFUL_STEPS * quickest.time < whole.time else [whole]


def _eliminating(J: Objective, t: Timings) -> list[Candidate]:
    """The candidate that eliminates the largest one-hot category, if X has a large enough one."""

    def candidate(category: range) -> Candidate:
        rest = t.P - len(category)
        # SciPy's sparse products and slices, which form the Schur complement, read X many times.
        seconds = 20 * t.evaluation + 2 * t.gram(rest) + t.factor(rest)
        return Candidate(seconds / t.product, partial(by_elimination, J, category), exact=True)

    at_best = largest_category(J, n_rows=256)  # a few rows often show that there is none
    if at_best and candidate(at_best).time < USEFUL_STEPS * MOST_PRODUCTS:
        return [candidate(category)] if (category := largest_category(J)) else []
    return []
