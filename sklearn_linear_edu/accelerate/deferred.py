"""An iterate whose weights are worked out only if someone asks, as ``keep_path`` does."""

from collections.abc import Callable

from .._lazy import cached_property
from .._typing import Array
from ..objective.cost import Point


class Deferred(Point):
    """It has no gradient, so its ``Iterate`` must give that one's length."""

    def __init__(self, cost: float, weights: Callable[[], Array]) -> None:
        vars(self).update(cost=cost, _weights=weights)

    @cached_property
    def theta(self) -> Array:  # type: ignore[override]
        return vars(self)["_weights"]()
