"""Put each optimizer's fast form in its place."""

from dataclasses import replace
from functools import partial

import numpy as np

from ..objective.cost import Objective
from ..objective.hessian import hessian_work
from ..optimizers import FISTA, LBFGS, SAGA, ClosedForm, CoordinateDescent, Newton
from ..optimizers.base import Optimizer, Steps
from .fast_epoch import fast_epoch
from .guarded_newton import GuardedNewton
from .lazy_saga import FastSAGA
from .preconditioned import PreconditionedLBFGS
from .prices import WHOLE_HESSIAN
from .problem import FastObjective
from .restarts import RestartedFISTA
from .wide_least_squares import WideClosedForm, is_wide
from .working_sets import ColumnSweep, WorkingSets

#: These change the iterates, and so are not used where the textbook is wanted.
_OTHER_ROUTE: dict[type, type] = {
    Newton: GuardedNewton,
    CoordinateDescent: WorkingSets,
    LBFGS: PreconditionedLBFGS,
    FISTA: RestartedFISTA,
}


def accelerated(optimizer: Optimizer, J: Objective, steps: Steps) -> Optimizer:
    """The fast form, if J is a fast one. A user's own solver runs as it was written."""
    cls = type(optimizer)
    if not isinstance(J, FastObjective):
        return optimizer
    if cls is SAGA:
        return FastSAGA(**optimizer.get_params())
    if cls is ClosedForm and J.coordinates is None and is_wide(J):
        return WideClosedForm()
    if not steps.textbook:
        return _OTHER_ROUTE[cls]() if cls in _OTHER_ROUTE else optimizer
    large = J.data.in_memory and hessian_work(J, np.ones(J.shape, bool)) > WHOLE_HESSIAN
    return ColumnSweep() if cls is CoordinateDescent and large and not J.penalty.ties else optimizer


def with_fast_epochs(steps: Steps, J: Objective, epochs: int) -> Steps:
    """The steps, for a fit that is sure to make so many epochs."""
    fast = isinstance(J, FastObjective)
    return replace(steps, minibatch_epoch=partial(fast_epoch, epochs)) if fast else steps
