"""Penalties: terms added to the cost that favour small or sparse weights.

Pass one to ``GeneralizedRegressor`` or ``GeneralizedClassifier`` as an object, or name one of
``None``, ``"l2"``, ``"l1"`` and ``"elasticnet"``. To write your own, see ``Penalty``.

Examples
--------
>>> from sklearn_linear_edu import GeneralizedRegressor
>>> GeneralizedRegressor(penalty=GroupLasso([0, 0, 1])).get_params()["penalty__groups"]
[0, 0, 1]
"""

from .base import Penalty
from .group_lasso import GroupLasso
from .l1 import L1

__all__ = ["L1", "GroupLasso", "Penalty"]
