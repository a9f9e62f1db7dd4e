"""Linear models for scikit-learn, with the loss, the penalty and the optimizer as hyperparameters.

Examples
--------
>>> from sklearn_linear_edu import LinearRegression
>>> LinearRegression().fit([[0], [1], [2]], [1, 3, 5]).coef_
array([2.])
"""

import lazy_loader

# __init__.pyi says where each name is. It is imported on first use, so that a script starts fast.
__getattr__, __dir__, _ = lazy_loader.attach_stub(__name__, __file__)

__version__ = "0.3.0"
__all__ = [
    "ElasticNet",
    "GammaRegressor",
    "GeneralizedClassifier",
    "GeneralizedRegressor",
    "Lasso",
    "LinearRegression",
    "LogisticRegression",
    "PoissonRegressor",
    "QuantileRegressor",
    "Ridge",
    "TweedieRegressor",
]
