"""What ``express.py`` gives back."""

from typing import NamedTuple

from .._typing import Array
from ..optimizers.base import Optimizer


class Finished(NamedTuple):
    """The weights are in the user's units. The costs and norms are those of every iterate."""

    optimizer: Optimizer
    theta: Array
    costs: Array
    gradient_norms: Array
    #: A bound on J - J*.
    gap: float

    def if_proved(self) -> "Finished | None":
        return (
            self if self.gap <= self.optimizer.default_tol * (self.costs[-1] - self.gap) else None
        )
