"""The information matrix S H, from which the errors, degrees of freedom and leverages all come.

The observed information is the Hessian itself. The expected (Fisher) information is the Hessian
averaged over the values that y could have taken. A row's curvature is linear in its y, so that
average is the curvature at y = mu. Under the squared, logistic and Poisson losses the curvature
does not depend on y, and the two are the same.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .._typing import Array
from ..losses import Loss
from .covariance import Block, blocks
from .fit import Fit
from .leverage import leverages


class _ExpectedCurvature(Loss):
    """Stands in for a loss with a log link, to form its expected information."""

    def __init__(self, loss: Loss) -> None:
        self.loss = loss

    def curvature(self, z: Array, y: Array) -> Array:
        return self.loss.curvature(z, np.exp(z))

    def for_outputs(self, outputs: Array) -> Loss:
        return _ExpectedCurvature(self.loss.for_outputs(outputs))


def with_expected_curvature(loss: Loss) -> Loss:
    """A loss whose curvature is the expected one, mu^2 / V(mu) for a log link and a variance V."""
    return _ExpectedCurvature(loss) if loss.has_log_link else loss


@dataclass(frozen=True)
class Information:
    """The information at the minimum, over the weights that the penalty does not hold at 0."""

    fit: Fit

    def expected(self) -> Information:
        J = self.fit.J
        if (loss := with_expected_curvature(J.loss)) is J.loss:
            return self
        return Information(replace(self.fit, J=J.on(J.data, loss=loss)))

    @cached_property
    def blocks(self) -> list[Block]:
        return list(blocks(self.fit, self.fit.J.penalty.movable(self.fit.theta)))

    @cached_property
    def leverages(self) -> Array:
        """For each independent model, the leverage of each row. The rows must be in memory."""
        found = np.zeros((len(self.fit.models), self.fit.J.data.n_rows))
        for block in self.blocks:
            found[block.outputs[0]] = leverages(self.fit, block)
        return found
