"""Approximate a user's separable penalty near some weights by an elastic net.

Newton's method replaces the loss by a parabola. In the same way we can replace each weight's
penalty by l1 |w| + l2 w^2 / 2, with the same slope and curvature at the present weight. The L1 term
keeps a corner at 0, as in Zou and Li (2008). The active-set method solves that model exactly,
however much the columns differ in scale.
"""

from dataclasses import replace

import numpy as np

from ..._typing import Array
from ...objective.elastic_net import ElasticNet
from ...objective.regularizer import Regularizer

#: The finite differences change each weight by this fraction of itself.
RELATIVE_STEP = 2.0**-7
#: A weight of 0 is moved to this fraction of the largest weight, to find the slope beside 0.
BESIDE_ZERO = 1e-6
#: Slopes that differ by less than this fraction are equal, but for the finite differences' errors.
SAME_SLOPE = 1e-10


def local_elastic_net(penalty: Regularizer, w: Array, gradient: Array) -> ElasticNet | None:
    """Return the elastic net, or None if the penalty is infinite nearby or falls as |w| grows.

    A weight of 0 gets the slope on the side to which the loss's ``gradient`` would move it.
    """
    x, on = penalty.unit * w, penalty.strength > 0
    beside_zero = BESIDE_ZERO * (np.abs(x).max(initial=0.0, where=on) or 1.0)
    x = np.where(x == 0, np.where(gradient > 0, -beside_zero, beside_zero), x)
    below, at, above = (penalty.penalty.value(x * (1 + k * RELATIVE_STEP)) for k in (-1, 0, 1))
    size = np.abs(x) / penalty.unit
    h = RELATIVE_STEP * size
    slope = np.where(on, penalty.strength * (above - below) / (2 * h), 0.0)
    curvature = np.where(on, penalty.strength * (above - 2 * at + below) / h**2, 0.0)
    if not (np.isfinite(curvature).all() and (slope >= 0).all()):
        return None
    # The slope is l1 + l2 |w|, in which neither term may be negative.
    l2 = np.minimum(curvature, slope / size) * (curvature * size > SAME_SLOPE * slope)
    l1 = (slope - l2 * size) * (slope - l2 * size > SAME_SLOPE * slope)
    return replace(ElasticNet.none(len(w)), strength=l1, l2=l2, positive=penalty.positive)


def is_exact_at(penalty: Regularizer, model: ElasticNet, w: Array, gradient: Array) -> bool:
    """Whether the penalty has the slopes that make w the minimum under the model.

    If so, w is the minimum under the penalty too. A penalty has the slope s at w exactly if
    prox(w + a s, a) = w, for any step a > 0.
    """
    at_zero = (1 - SAME_SLOPE) * model.balanced_at_zero(-gradient)
    slope = np.where(w == 0, at_zero, model.l1 * np.sign(w) + model.l2 * w)
    # A step that moves each weight by its own size loses the fewest digits.
    a = np.divide(w, slope, out=penalty.step_to_cross(w), where=w * slope > 0)
    return np.allclose(penalty.prox(w + a * slope, a), w, rtol=SAME_SLOPE, atol=0)
