"""Losses: what one row costs, as a function of its score z and its target y.

Pass one to ``GeneralizedRegressor`` or ``GeneralizedClassifier`` by name, or as an object to set
its constants. To write your own, see ``Loss``.

Examples
--------
>>> from sklearn_linear_edu import GeneralizedRegressor
>>> from sklearn_linear_edu.losses import Huber
>>> GeneralizedRegressor(loss=Huber(delta=2.0)).get_params()["loss__delta"]
2.0
"""

import lazy_loader

# The names are listed in __init__.pyi. Each is imported on first use, so that a script starts fast.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
