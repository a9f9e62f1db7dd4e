"""Check an argument against a rule, and say what was wanted."""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator


@dataclass(frozen=True)
class Rule:
    """A test, and the words for what passes it. ``a | b`` allows either."""

    allows: Callable[[Any], Any]
    wanted: str

    def __or__(self, other: "Rule") -> "Rule":
        return Rule(lambda v: self.allows(v) or other.allows(v), f"{self.wanted} or {other.wanted}")

    def check(self, name: str, value: Any) -> Any:
        if not self.allows(value):
            raise ValueError(f"{name} must be {self.wanted}, not {value!r}.")
        return value


class Parameters(BaseEstimator):
    """The base of what users subclass. Its constructor's arguments can be searched over."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        try:
            return super().get_params(deep)
        except AttributeError as error:
            if error.obj is not self:
                raise
            raise AttributeError(
                f"{type(self).__name__}.__init__ must store each argument under its own name, so "
                f"that it can be copied: add self.{error.name} = {error.name}."
            ) from None


def is_one_of(value: Any, *options: str | None) -> bool:
    """``value in options``, which an array would make ambiguous."""
    return (value is None or isinstance(value, str)) and value in options


def one_of(*options: str | None) -> Rule:
    words = ["None" if each is None else f'"{each}"' for each in options]
    wanted = " or ".join(words) if len(words) <= 2 else f"one of {list(options)}"
    return Rule(lambda v: is_one_of(v, *options), wanted)


def number(within: Callable[[Any], bool], wanted: str) -> Rule:
    # Asking for float first spares most values the slow test against Real.
    return Rule(lambda v: isinstance(v, float | Real) and type(v) is not bool and within(v), wanted)


def count(least: int = 1) -> Rule:
    wanted = f"an integer of {least} or more"
    return number(lambda v: isinstance(v, int | Integral) and int(v) >= least, wanted)


NONE = one_of(None)
FLAG = Rule(lambda v: isinstance(v, bool | np.bool_), "True or False")
POSITIVE = number(lambda v: 0 < v < inf, "a finite number above 0")
NOT_NEGATIVE = number(lambda v: 0 <= v < inf, "a finite number of 0 or more")
FRACTION = number(lambda v: 0 < v < 1, "between 0 and 1")
