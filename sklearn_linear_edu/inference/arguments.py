"""Check the numbers that the public functions take."""

from math import inf
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils import check_random_state


def positive(name: str, value: Any) -> float:
    if isinstance(value, bool) or not (isinstance(value, Real) and 0 < float(value) < inf):
        raise ValueError(f"{name} must be a finite number above 0, not {value!r}.")
    return float(value)


def count(name: str, value: Any, least: int = 1) -> int:
    if isinstance(value, bool) or not (isinstance(value, Integral) and int(value) >= least):
        raise ValueError(f"{name} must be an integer of {least} or more, not {value!r}.")
    return int(value)


def tail_of(level: Any) -> float:
    """The probability that an interval at this level leaves out on each side."""
    if not (isinstance(level, Real) and 0 < float(level) < 1):
        raise ValueError(f"level must be between 0 and 1, such as 0.95, not {level!r}.")
    return (1 - float(level)) / 2


def generator(random_state: Any) -> Any:
    """The random stream for a seed, a RandomState, a Generator or None."""
    if isinstance(random_state, np.random.Generator):
        return random_state
    return check_random_state(random_state)
