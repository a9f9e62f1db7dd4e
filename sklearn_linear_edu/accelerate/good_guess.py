"""Spare the active-set method most of its factorisations, which on hard data are SVDs."""

from dataclasses import replace
from typing import cast

import numpy as np

from .._typing import Array
from ..objective.elastic_net import ElasticNet
from ..objective.hessian import Hessian
from ..objective.regularizer import Regularizer
from ..optimizers.proximal_model import by_active_sets, model_minimum
from .active_factor import CHEAP, ActiveFactor


def from_a_good_guess(
    H: Hessian, g: Array, start: Array, penalty: Regularizer, noise: float
) -> Array:
    """``model_minimum``, from where one factor that follows the active set has got to."""
    if penalty.l1 is None or len(start) <= CHEAP:
        return model_minimum(H, g, start, penalty, noise)
    w, without_l2 = start.copy(), replace(penalty, l2=np.zeros(len(start)))  # H has the L2 term
    ActiveFactor().minimize(np.ascontiguousarray(H.matrix), g.copy(), w, without_l2, noise)
    step = w - start
    rise = (g + H.times(step) / 2) @ step + penalty.kinked_rise(start, step)
    return by_active_sets(H, g, start, w if rise < 0 else start, cast(ElasticNet, penalty), noise)
