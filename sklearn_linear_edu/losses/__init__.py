"""Losses: what one row costs, as a function of its score z and its target y.

Pass one to ``GeneralizedRegressor`` or ``GeneralizedClassifier`` by name, or as an object to set
its constants. To write your own, see ``Loss``.

Examples
--------
>>> from sklearn_linear_edu import GeneralizedRegressor
>>> GeneralizedRegressor(loss=Huber(delta=2.0)).get_params()["loss__delta"]
2.0
"""

from .base import Loss
from .hinge import Hinge
from .huber import Huber
from .logistic import Logistic
from .poisson import Poisson
from .quantile import Quantile
from .softmax import Softmax
from .squared import Squared
from .squared_hinge import SquaredHinge

__all__ = [
    "Hinge",
    "Huber",
    "Logistic",
    "Loss",
    "Poisson",
    "Quantile",
    "Softmax",
    "Squared",
    "SquaredHinge",
]
