"""Small records that a loss hands to the rest of the package."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .._typing import Array


class RowHessians:
    """Each row's K x K second derivative, for a loss that treats each output alone."""

    #: If the loss couples its outputs, the p for which entry (k, l) off the diagonal is -p_k p_l.
    coupling: Array | None = None

    def __init__(self, diagonal: Array) -> None:
        self.diagonal = diagonal

    def of_outputs(self, outputs: Array) -> RowHessians:
        """Return the Hessians of these consecutive outputs, which no other output is coupled to."""
        return RowHessians(self.diagonal[:, outputs[0] : outputs[-1] + 1])

    def with_floor(self, slopes: Array, fraction: float) -> RowHessians:
        """Return Hessians whose curvature is at least about this fraction of each slope's size."""
        return RowHessians(np.maximum(self.diagonal, fraction * np.abs(slopes)))

    def mean(self, weight: Array) -> Array:
        """Return sum_n s_n H_n, where s_n is row n's weight and H_n is its Hessian."""
        return np.diag(weight @ self.diagonal)

    def times(self, u: Array) -> Array:
        """Each row's Hessian times its row of u."""
        return self.diagonal * u

    def solve(self, change: Array) -> Array:
        """Return a u for which ``times(u)`` is this change, in the rows that have curvature.

        Under softmax, each row of the change must sum to 0. Then u = change / p solves it.
        """
        return change / np.maximum(
            self.diagonal if self.coupling is None else self.coupling, 1e-290
        )

    def along(self, u: Array) -> Array:
        """u' H u for each row, as a sum of squares."""
        return (self.diagonal * u * u).sum(axis=1)

    def root(self, rows: slice) -> Array:
        """For each of these rows, a matrix C with C'C its Hessian."""
        return np.sqrt(self.diagonal[rows])[:, :, None] * np.eye(self.diagonal.shape[1])


class LinearPieces(NamedTuple):
    """A loss made of two lines: its least value plus max(low * r, high * r), for r = z - corner.

    The slopes satisfy low <= 0 <= high. They and the corner have an entry for each target.

    With a ``width`` above 0, the parabola r^2 / (2 width) rounds the corner off, and joins each
    line where it has reached that line's slope. So ``width`` is 1 over the parabola's curvature.
    Huber's loss has that shape. So has the squared hinge, in which one slope is infinite and so is
    never reached. With any width,

        loss = max over low <= R <= high of   R r - width R^2 / 2
    """

    corner: Array
    low: Array
    high: Array
    width: Array | float = 0.0

    def slopes_at(self, r: Array | float) -> Array:
        """Return each loss's slope. At a sharp corner, we return one of those from low to high."""
        if np.any(self.width):
            return np.clip(r / np.maximum(self.width, 1e-150), self.low, self.high)
        return np.where(r > 0, self.high, self.low)

    def tangents(self, r: Array, R: Array) -> Array:
        """Return the height at r of each loss's tangent of slope R. The loss is never below it."""
        return R * (r - self.width * R / 2)

    def losses(self, r: Array) -> Array:
        if not np.any(self.width):
            return np.maximum(self.low * r, self.high * r)
        return self.tangents(r, self.slopes_at(r))


@dataclass(slots=True, eq=False)
class Baseline:
    """The best model that uses no feature, and the typical sizes that tolerances are scaled by.

    Costs are measured from ``floor``, so that a perfect fit costs 0.
    """

    #: The best constant score of each output, and its mean loss J0.
    scores: Array
    cost: float
    #: The mean loss at scores of 0.
    cost_at_zero: float
    #: The typical size of a score, and the largest curvature to expect.
    score_size: float
    curvature: float
    #: Whether some rows, and whether all rows, reach their least loss only at an infinite score.
    some_unattained: bool = False
    all_unattained: bool = False
    is_nonsmooth: bool = False
    #: The mean of each row's least loss, and the mean of its absolute value.
    floor: float = 0.0
    floor_size: float = 0.0
    #: The constant that the cost lost when outlying targets were clipped.
    omitted: float = 0.0
    #: For rounding errors: the derivative's mean square is about slope^2 + steepness * cost.
    slope: float = 0.0
    steepness: float = 1.0
    #: Whether the loss has curvature at every score, for a loss that does not say so itself.
    strictly_convex: bool = False
    #: If a user's loss is not convex, a sentence that shows it. Then no minimum can be proved.
    why_not_convex: str = ""

    def to_user_cost(self, cost: Any) -> Any:
        """Convert a cost measured from ``floor`` to the value of the user's own loss."""
        return cost + self.floor + self.omitted


class Likelihood(NamedTuple):
    """Minus the log of y's probability is precision * loss + log_normalizer(y, precision).

    A row's precision is its precision weight, such as its exposure, divided by the dispersion.
    """

    #: It gives NaN for a y that the distribution cannot produce, such as half a count.
    log_normalizer: Callable[[Array, Array], Array]
    #: What e^score is, if it has a name: "odds" or "rate".
    exponential: str | None = None
    #: Whether the dispersion, a factor on y's variance, has to be estimated. Otherwise it is 1.
    has_dispersion: bool = False
    #: Whether y is the score plus Gaussian noise, whose variance is the dispersion.
    has_noise: bool = False
    #: Under a log link, ``quantile(level, mu, precision, variance)`` gives a quantile of a new y.
    #: ``variance`` is that of the estimate of log mu, which widens y's own distribution.
    quantile: Callable[[float, Array, Array, Array], Array] | None = None
