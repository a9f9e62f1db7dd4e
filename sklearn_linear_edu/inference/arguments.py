"""Read the arguments that the public functions share."""

from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from .._arguments import FRACTION


def tail_of(level: Any) -> float:
    """The probability that an interval at this level leaves out on each side."""
    return (1 - float(FRACTION.check("level", level))) / 2


def in_target_order(name: str, given: Any, y: Any, n_targets: int) -> Any:
    """The values of a dict or a Series, in the order of y's columns. Anything else is unchanged."""
    if not hasattr(given, "keys"):
        return given
    labels, positions = list(given.keys()), list(range(n_targets))
    targets = list(getattr(y, "columns", [y.name] if hasattr(y, "name") else positions))
    if len(labels) == len(set(labels)) == n_targets and set(labels) == set(targets):
        return [given[target] for target in targets]
    if labels == positions:  # a Series with the default index names nothing
        return [given[position] for position in positions]
    raise ValueError(
        f"{name} has the labels {labels}, but the targets in y are {targets}. Use the same "
        "labels, or pass a list in the order of y's columns."
    )


def generator(random_state: Any) -> Any:
    """The random stream for a seed, a RandomState, a Generator or None."""
    if isinstance(random_state, np.random.Generator):
        return random_state
    return check_random_state(random_state)
