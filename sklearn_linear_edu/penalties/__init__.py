"""Penalties: terms added to the cost that favour small or sparse weights.

Pass one to ``GeneralizedRegressor`` or ``GeneralizedClassifier`` as an object, or name one of
``None``, ``"l2"``, ``"l1"`` and ``"elasticnet"``. To write your own, see ``Penalty``.

Examples
--------
>>> from sklearn_linear_edu import GeneralizedRegressor
>>> from sklearn_linear_edu.penalties import GroupLasso
>>> GeneralizedRegressor(penalty=GroupLasso([0, 0, 1])).get_params()["penalty__groups"]
[0, 0, 1]
"""

import lazy_loader

# The names are listed in __init__.pyi. Each is imported on first use, so that a script starts fast.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
