"""The optimizers, which minimise a model's cost.

An update rule, such as SGD or Adam, steps along gradients at a learning rate. A solver, such as
Newton's method or coordinate descent, has a loop of its own.

Pass one to an estimator by name, or as an object to set its constants.

Examples
--------
>>> from sklearn_linear_edu import Ridge
>>> Ridge(optimizer=Adam(beta1=0.8)).get_params()["optimizer__beta1"]
0.8
"""

from .adagrad import Adagrad
from .adam import Adam
from .base import Optimizer
from .cd import CoordinateDescent
from .closed_form import ClosedForm
from .fista import FISTA
from .gradient_descent import SGD, GradientDescent
from .ista import ISTA
from .lars import LARS
from .lbfgs import LBFGS
from .momentum import Momentum
from .nesterov import Nesterov
from .newton import Newton
from .rmsprop import RMSprop
from .saga import SAGA
from .update_rule import UpdateRule

__all__ = [
    "FISTA",
    "ISTA",
    "LARS",
    "LBFGS",
    "SAGA",
    "SGD",
    "Adagrad",
    "Adam",
    "ClosedForm",
    "CoordinateDescent",
    "GradientDescent",
    "Momentum",
    "Nesterov",
    "Newton",
    "Optimizer",
    "RMSprop",
    "UpdateRule",
]
