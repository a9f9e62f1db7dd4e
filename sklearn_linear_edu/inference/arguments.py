"""Read the arguments that the public functions share."""

from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from .._arguments import FRACTION


def tail_of(level: Any) -> float:
    """The probability that an interval at this level leaves out on each side."""
    return (1 - float(FRACTION.check("level", level))) / 2


def generator(random_state: Any) -> Any:
    """The random stream for a seed, a RandomState, a Generator or None."""
    if isinstance(random_state, np.random.Generator):
        return random_state
    return check_random_state(random_state)
