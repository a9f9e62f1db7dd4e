"""The coordinates that solvers work in: centred, scaled columns, whatever the user's units."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._typing import Array
from ..data.moments import Moments
from ..data.rows import Rows
from ..linalg.factor import EPS
from .regularizer import Regularizer

Change = Callable[[Array], Array]


@dataclass(frozen=True, eq=False)
class Coordinates:
    """Column j becomes (x_j - mean_j) * scale_j, and the targets y - y_mean.

    The scale gives J the same curvature along every weight, L2 penalty included. A constant
    column gets scale 0, and so weight 0, unless ``usable_scale`` says otherwise. Without an
    intercept nothing is centred.
    """

    mean: Array
    scale: Array
    y_mean: Array
    intercept: bool
    #: The root mean square of each new column, the intercept's too.
    rms: Array
    #: The rounding error of each column's entries, relative to its standard deviation.
    noise: Array

    @classmethod
    def of(
        cls, m: Moments, penalty: Regularizer, intercept: bool, curvature: float, y_mean: Array
    ) -> Coordinates:
        """Choose the coordinates from the data's moments, the penalty and the loss's curvature."""
        D, square = len(m.mean), m.variance + m.mean * m.mean
        unpenalized, variance = penalty.unpenalized[:D], m.variance if intercept else square
        if square.min(initial=1.0) < 1e-280:
            _refuse_tiny((square < 1e-280) & (m.mean != 0) & unpenalized)
        varies = variance > np.maximum(4 * EPS**2 * square, 1e-290)
        variance = np.where(varies, variance, 1.0)
        scale = penalty.usable_scale(varies / np.sqrt(variance + penalty.l2[:D] / curvature))
        rms, noise = np.ones(D + intercept), np.zeros(D + intercept)
        rms[:D] = np.sqrt(variance) * scale
        # A penalty gives even nearly equal columns unique weights. So the precision of the data
        # matters only for unpenalised columns, and float64's applies to the others.
        eps = np.where(unpenalized, m.eps, EPS)
        noise[:D] = eps / 2 * varies * np.sqrt(square / variance)
        return cls(m.mean * intercept, scale, y_mean, intercept, rms, noise)

    def apply(self, variance: Array, rows: Rows) -> Rows:
        """Return these rows in the new coordinates. ``variance`` is that of the user's columns."""
        y = rows.y - self.y_mean if np.count_nonzero(self.y_mean) else rows.y
        if rows.n_columns < len(self.scale) + self.intercept:  # ``reduce_targets`` has left X out
            return rows.replace(y=y)
        # A constant column is 0 once it is centred, but under some penalties its scale is not 0.
        # Subtracting a huge mean after each product would then leave rounding errors in it.
        scale = np.where((variance == 0) & self.intercept, 0.0, self.scale)
        return rows.replace(X=rows.X.standardized(self.mean, variance, scale), y=y)

    def to_user(self, theta: Array) -> Array:
        """The weights, in the user's units, that give the same predictions."""
        user = self.step_to_user(theta)
        if self.intercept:
            user[..., -1] += self.y_mean
        return user

    def step_to_user(self, step: Array) -> Array:
        """Convert a change in the weights to the user's units. It is not shifted by y_mean."""
        user, D = step.copy(), len(self.scale)
        user[..., :D] *= self.scale
        if self.intercept:
            user[..., D] -= np.vecdot(user[..., :D], self.mean)
        return user

    def from_user(self, user: Array) -> Array:
        """Convert weights from the user's units. This is the inverse of ``to_user``."""
        theta, D = np.zeros(user.shape), len(self.scale)
        np.divide(user[:, :D], self.scale, out=theta[:, :D], where=self.scale > 0)
        if self.intercept:
            theta[:, D] = user[:, D] + np.vecdot(user[:, :D], self.mean) - self.y_mean
        return theta

    def gradient_to_user(self, gradient: Array, change: Change | None = None) -> Array:
        """Convert a gradient to the user's units, by the chain rule.

        ``change``, if given, is applied to the gradient for columns that are scaled but not
        centred.
        """
        scale, width, mean = self._back
        shift = np.multiply(gradient[..., -1:], mean, out=np.empty_like(gradient))
        return change(gradient + shift * scale) * width if change else gradient * width + shift

    @cached_property
    def _back(self) -> tuple[Array, Array, Array]:
        """Return each column's scale, 1 / scale (0 if constant) and mean, with the intercept's."""
        (scale, mean), D = np.zeros((2, len(self.rms))), len(self.scale)
        scale[:D], scale[D:], mean[:D] = self.scale, 1.0, self.mean
        return scale, 1 / np.where(scale > 0, scale, np.inf), mean

    def gradient_from_user(self, user: Array) -> Array:
        """Convert a gradient from the user's units to these coordinates."""
        gradient, D = user.copy(), len(self.scale)
        if self.intercept:
            gradient[:, :D] -= user[:, D:] * self.mean
        gradient[:, :D] *= self.scale
        return gradient


def _refuse_tiny(columns: Array) -> None:
    """Raise an error if the mask marks any column, as one whose squares underflow."""
    if columns.any():
        raise ValueError(
            f"Column {columns.argmax()} of X is too small to square in float64. Rescale it to "
            "above 1e-140, drop it, or penalise it."
        )
