"""The optimizers, which minimise a model's cost.

An update rule, such as SGD or Adam, steps along gradients at a learning rate. A solver, such as
Newton's method or coordinate descent, has a loop of its own.

Pass one to an estimator by name, or as an object to set its constants.

Examples
--------
>>> from sklearn_linear_edu import Ridge
>>> from sklearn_linear_edu.optimizers import Adam
>>> Ridge(optimizer=Adam(beta1=0.8)).get_params()["optimizer__beta1"]
0.8
"""

import lazy_loader

# The names are listed in __init__.pyi. Each is imported on first use, so that a script starts fast.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
