"""What an exercise is: a function that yields calls of the answer, with their right results."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._typing import Array

#: The rows and columns of the data in each round. The first is small enough to work by hand.
SHAPES = (5, 3), (7, 2), (11, 4)


@dataclass(frozen=True)
class Case:
    """One call of an answer. If it returns several things, ``expected`` is a tuple."""

    arguments: tuple[Any, ...]
    expected: Any
    #: What to say if the result is wrong in no known way.
    hint: str
    #: Maps each hint to the result that an answer with that mistake would return.
    mistakes: dict[str, Any] = field(default_factory=dict)
    #: If the answer takes a step, the weights that it starts from, in the form of ``expected``.
    start: Any = None
    #: The method to call, if the answer is a class.
    method: str = ""
    #: Picks what to compare from a result that may rightly take several forms.
    read: Callable[[Any], Any] = lambda result: result


class Round:
    """The data for one round of an exercise's cases.

    The rounds differ in their shapes and constants, so an answer cannot pass by ignoring an
    argument. The numbers have one decimal, so that a hint can show them.
    """

    def __init__(self, index: int) -> None:
        self.index, self.rng = index, np.random.default_rng(index)
        self.N, self.D = SHAPES[index]

    def pick(self, *values: Any) -> Any:
        """This round's one of three values."""
        return values[self.index]

    def numbers(self, *shape: int) -> Array:
        """Numbers of either sign, none of them 0."""
        sizes = self.rng.uniform(0.2, 2.5, shape).round(1)
        return sizes * self.rng.choice([-1, 1], shape, p=[0.4, 0.6])

    def rows(self) -> tuple[Array, Array, Array]:
        """Rows, targets and weights, none of them centred or scaled."""
        return self.numbers(self.N, self.D), self.numbers(self.N) + 1, self.numbers(self.D)

    def labels(self) -> Array:
        """Labels of 0 and 1, with fewer of the second."""
        return 1.0 * (np.arange(self.N) % 3 == 1)


@dataclass(frozen=True)
class Exercise:
    cases_of: Callable[[Round], Iterator[Case]]
    #: The names of the things that the answer returns, if there are several.
    returns: tuple[str, ...]

    def cases(self) -> Iterator[Case]:
        for index in range(len(SHAPES)):
            yield from self.cases_of(Round(index))


EXERCISES: dict[str, Exercise] = {}


def exercise(name: str = "", returns: tuple[str, ...] = ()) -> Callable[[Any], Exercise]:
    """Register the cases for an answer of this name, which is by default the function's own."""
    return lambda cases: EXERCISES.setdefault(name or cases.__name__, Exercise(cases, returns))
