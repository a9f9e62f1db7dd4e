"""Smooth any loss by its Moreau envelope, from its value and derivative alone (Moreau, 1965)."""

import numpy as np

from .._typing import Array
from ..linalg.factor import EPS
from .base import Loss


class Envelope(Loss):
    """envelope(z) = min over u of loss(u) + (z - u)^2 / (2 width).

    The envelope is smooth, has the same minimum as the loss, and tends to the loss as the width
    goes to 0. With u the minimiser above, its slope is r = (z - u) / width.
    """

    def __init__(self, loss: Loss, width: float) -> None:
        self.loss, self.width = loss, width
        self.curvature_bounds = 0.0, 1 / width

    def value(self, z: Array, y: Array) -> Array:
        # u = z - width r, so envelope(z) = loss(z - width r) + width r^2 / 2.
        slope = self.derivative(z, y)
        return self.loss.value(z - self.width * slope, y) + self.width * slope**2 / 2

    def derivative(self, z: Array, y: Array) -> Array:
        # The slope r solves r = loss'(z - width r). Where the loss is linear, r = loss'(z).
        # Elsewhere r is a fraction of loss'(z). We find that fraction one digit at a time, which is
        # bisection with ``base`` parts in place of two.
        slope = 1.0 * self.loss.derivative(z, y)
        bent = self.loss.derivative(z - self.width * slope, y) != slope
        if bent.any():
            base = int(np.clip(2000 // bent.sum(), 2, 256))
            z, y, whole = (np.tile(each[bent, None], base - 1) for each in (z, y, slope))
            fraction, place = np.zeros((len(z), 1)), 1.0
            while (place := place / base) * base > EPS:
                trial = fraction + place * np.arange(1, base)
                too_low = self.loss.derivative(z - self.width * trial * whole, y) / whole > trial
                fraction += place * too_low.sum(axis=1, keepdims=True)
            slope[bent] *= fraction[:, 0]
        return slope

    def curvature(self, z: Array, y: Array) -> Array:
        # envelope''(z) = c / (1 + width c), where c = loss''(u) is about rise / (2 h).
        shift = self.width * self.derivative(z, y)
        u, h = z - shift, 1e-6 * np.abs(shift) + 8 * EPS * np.abs(z) + 1e-300
        rise = np.maximum(self.loss.derivative(u + h, y) - self.loss.derivative(u - h, y), 0)
        return rise / (2 * h + self.width * rise)

    def least(self, y: Array) -> Array:
        return self.loss.least(y)
