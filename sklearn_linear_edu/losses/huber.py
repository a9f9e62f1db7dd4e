"""Huber's loss."""

from copy import copy
from typing import Any

import numpy as np

from .._arguments import POSITIVE, is_one_of
from .._typing import Array
from .base import Loss
from .families import OfResidual

#: delta, in standard deviations of the noise. On normal noise, the fit then has 95% of the
#: efficiency of least squares (Holland and Welsch, 1977).
DELTA_PER_SCALE = 1.345


class Huber(OfResidual):
    """With r = z - y: r^2 / 2 up to |r| = delta, and then delta |r| - delta^2 / 2.

    No row's derivative is larger than delta, so outliers in y move the fit little (Huber, 1964).

    Parameters
    ----------
    delta : float or "auto", default="auto"
        Where the parabola gives way to a line, in the units of y. With "auto", a regressor sets it
        to 1.345 times a robust standard deviation of the residuals, for each target, and the
        fitted model has the number in ``loss_.delta``. Where there are no residuals to measure,
        in a classifier or outside a fit, "auto" means 1.

    Examples
    --------
    >>> Huber(delta=1.0).derivative(np.array([0.5, 100.0]), np.zeros(2))
    array([0.5, 1. ])
    """

    def __init__(self, delta: Any = "auto") -> None:
        self.delta = delta

    @property
    def threshold(self) -> Any:
        """delta as a number, or as an array with a number for each target."""
        return 1.0 if self.needs_scale() else self.delta

    def value(self, z: Array, y: Array) -> Array:
        # With m = min(|r|, delta), both pieces of the loss are m (|r| - m / 2).
        m = np.minimum(np.abs(z - y), self.threshold)
        return m * (np.abs(z - y) - m / 2)

    def derivative(self, z: Array, y: Array) -> Array:
        return np.sign(z - y) * np.minimum(np.abs(z - y), self.threshold)

    def curvature(self, z: Array, y: Array) -> Array:
        return 1.0 * (np.abs(z - y) <= self.threshold)

    def check_targets(self, y: Array) -> None:
        delta = self.threshold
        for_each_target = isinstance(delta, np.ndarray) and delta.shape == y.shape[1:]
        if not all(map(POSITIVE.allows, delta if for_each_target else [delta])):
            raise ValueError(
                f'{type(self).__name__}\'s delta must be above 0, or "auto", not {self.delta!r}.'
            )

    # How delta follows the data

    def needs_scale(self) -> bool:
        return is_one_of(self.delta, "auto")

    def with_scale(self, scale: Array | None) -> Loss:
        return self._with_delta(np.ones(1) if scale is None else DELTA_PER_SCALE * scale)

    def for_outputs(self, outputs: Array) -> Loss:
        return self._with_delta(self.delta[outputs]) if np.ndim(self.delta) else self

    def _with_delta(self, deltas: Array) -> Loss:
        loss = copy(self)
        loss.delta = deltas.item() if len(deltas) == 1 else deltas
        return loss

    # Shortcuts

    curvature_bounds = 0.0, 1.0
