"""How the learning rate changes: with the update count t, or when the cost levels off."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from .._typing import Array
from .base import Schedule

# Each schedule maps the update's number t to a factor on the rate. In the two that decay, the rates
# have an infinite sum and their squares a finite one. Those are the conditions of Robbins and Monro
# (1951) for SGD to converge.
SCHEDULES: dict[str, Callable[[Array], Array]] = {
    "auto": np.ones_like,
    "constant": np.ones_like,
    "inverse_time": lambda t: 1 / t,
    "robbins_monro": lambda t: t**-0.51,
    "adaptive": np.ones_like,  # see Pace
}


#: Targets whose sizes differ by more than this factor get a rate each.
UNLIKE_TARGETS = 10


def schedule_factors(schedule: Schedule, first: int, count: int) -> Array:
    """Return the factors on the rate for ``count`` updates, starting at update ``first``."""
    if isinstance(schedule, str):
        return SCHEDULES[schedule](np.arange(first, first + count, dtype=float))
    factors = np.array([float(schedule(t)) for t in range(first, first + count)])
    bad = np.flatnonzero(~(np.isfinite(factors) & (factors >= 0)))
    if len(bad):
        raise ValueError(
            f"schedule({first + bad[0]}) returned {factors[bad[0]]}. A schedule must return a "
            "finite factor of 0 or more."
        )
    return factors


@dataclass(frozen=True)
class Pace:
    """The next epoch's rate and batch size, and the counters that detect a plateau in the cost."""

    rate: float
    batch_size: int
    #: The rate and schedule that were asked for, and the data's sizes if they set the rate.
    setting: str
    sizes: Array
    #: The product of all the cuts in the rate so far.
    factor: float = 1.0
    #: The lowest cost since the last plateau, the epochs since it, and how many make a plateau.
    best: float = np.inf
    waited: int = 0
    patience: int = 5
    previous_plateau: float = np.inf
    #: The mean square of each target's scores, if there are several and they set the rate.
    target_squares: Array | None = None

    @property
    def target_factors(self) -> Array | None:
        """Each target's factor on the rate, or None if one rate suits them all."""
        squares = self.target_squares
        if squares is None or squares.max() <= UNLIKE_TARGETS**2 * squares.min():
            return None
        return np.sqrt(squares / squares.mean())

    def after(self, cost: float, largest_batch: int) -> Pace:
        """Return the pace that follows an epoch which ended at ``cost``.

        After ``patience`` epochs with no new lowest cost, we assume that the noise of the steps is
        hiding their progress. We double the batch, up to ``largest_batch``, or else halve the rate.
        """
        if cost < self.best * (1 - 1e-7):
            return replace(self, best=cost, waited=0)
        if self.waited + 1 < self.patience:
            return replace(self, waited=self.waited + 1)
        # We grow the batch first, since that also removes RMSprop's bias, and a lower rate does
        # not.
        if self.batch_size < largest_batch:
            size = min(2 * self.batch_size, largest_batch)
            return replace(self, batch_size=size, best=cost, waited=0)
        # At half the rate, progress takes twice as long to show, so we double the patience. That is
        # not needed if the cost has halved since the previous plateau.
        patience = self.patience * (1 if self.best < self.previous_plateau / 2 else 2)
        slower = replace(self, factor=self.factor / 2, patience=patience)
        return replace(slower, best=cost, waited=0, previous_plateau=self.best)
