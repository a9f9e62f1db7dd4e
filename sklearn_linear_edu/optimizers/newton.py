"""Newton's method."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from .._typing import Array
from ..objective.cost import Objective, Point
from ..objective.hessian import independent_parts
from .base import Iterate, Optimizer, Steps
from .line_search import backtrack, promised_fall
from .proximal_model import model_minimum


class Newton(Optimizer):
    """Step to the minimum of J's quadratic model: ``w -= H^-1 g``.

    For logistic regression this is iteratively reweighted least squares. A penalty other than L2
    stays in the model as it is: proximal Newton (Lee, Sun and Saunders, 2014).

    Examples
    --------
    >>> from sklearn_linear_edu import Lasso
    >>> model = Lasso(0.2, optimizer=Newton()).fit([[-1], [0], [1]], [1, 3, 5])
    >>> model.coef_.round(1)
    array([1.7])
    """

    name = "newton"
    default_max_iter = 200
    exact = True

    def iterate(self, J: Objective, point: Point, steps: Steps) -> Iterator[Iterate]:
        # Where a loss is straight, H sees no end to the fall. So such a loss is lent a little.
        model = J if steps.textbook else replace(J, loss=J.loss.cautious(1e-6))
        while True:
            step = newton_step(model, point, np.ones(J.shape, bool))
            promise = promised_fall(J, point, step)
            new = backtrack(J, point, step) or point  # shortens the step if J would not fall
            yield Iterate(new, remaining=promise)
            if new is point or promise <= J.cost_noise(point):
                return
            point = new


def newton_step(
    J: Objective, point: Point, mask: Array, minimum: Callable[..., Array] = model_minimum
) -> Array:
    """The step to the model's minimum, moving only the weights in ``mask``."""
    step, noise = np.zeros(J.shape), J.weak_noise(point)
    # objective/hessian.py forms H: a block for each output, or one for all if J ties them.
    for part, H in independent_parts(J, point, mask):
        g, w = point.gradient[part], point.theta[part]
        if J.penalty.smooth:
            # H d = -g
            step[part] = -H.factor.solve(g, noise)
        else:
            step[part] = minimum(H, g, w, J.penalty.take(part[1]), noise) - w
    return step
