"""A constant of a loss that can be estimated from the data, such as Huber's delta.

The constant depends on the fit, and the fit depends on the constant. ``training/alternation.py``
alternates between the two, and asks a ``ConstantEstimator`` for the constant at each fit.
"""

from copy import copy
from typing import NamedTuple

import numpy as np

from .._arguments import POSITIVE, is_one_of
from .._typing import Array
from .base import Loss


class Sample(NamedTuple):
    """The N x K scores and targets of the rows that have any weight, and those weights."""

    z: Array
    y: Array
    weight: Array


class ConstantEstimator:
    """Estimates the constant on one data set. Each result has an entry for each target."""

    #: The constant for the first fit.
    first: Array

    def __init__(self, at_zero: Sample, has_intercept: bool, is_penalized: bool) -> None:
        """``at_zero`` holds the scores when all the weights are 0."""

    def at(self, fit: Sample, present: Array) -> Array:
        """The constant that suits the scores of this fit, which was made with ``present``."""
        raise NotImplementedError

    def final(self, settled: Array) -> Array:
        """The constant to use, given the one that the alternation has settled on."""
        return settled

    # A stream's chunk may be too small to fit. Its constant comes from sums over all chunks so far.

    @staticmethod
    def sums(before: Array | float, chunk: Sample) -> Array:
        """Add the chunk to the sums so far, which start at 0."""
        raise NotImplementedError

    @staticmethod
    def from_sums(sums: Array) -> Array:
        raise NotImplementedError


class WithConstant(Loss):
    """A loss with one parameter that is a number above 0, or "auto" to have it estimated."""

    #: The name of that parameter.
    constant_name: str

    @property
    def constant(self) -> Array:
        """The number, or an array with one for each target. Outside a fit, "auto" means 1."""
        return 1.0 if self.needs_constant() else getattr(self, self.constant_name)  # type: ignore[return-value]

    def needs_constant(self) -> bool:
        return is_one_of(getattr(self, self.constant_name), "auto")

    def with_constant(self, values: Array) -> Loss:
        loss = copy(self)
        setattr(loss, self.constant_name, values.item() if len(values) == 1 else values)
        return loss

    def for_outputs(self, outputs: Array) -> Loss:
        return self.with_constant(self.constant[outputs]) if np.ndim(self.constant) else self

    def check_targets(self, y: Array) -> None:
        constant = self.constant
        for_each_target = isinstance(constant, np.ndarray) and constant.shape == y.shape[1:]
        if not all(map(POSITIVE.allows, constant if for_each_target else [constant])):
            raise ValueError(
                f'{type(self).__name__}\'s {self.constant_name} must be above 0, or "auto", not '
                f"{constant!r}."
            )
