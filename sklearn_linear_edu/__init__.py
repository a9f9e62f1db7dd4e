"""Linear models for scikit-learn, with the loss, the penalty and the optimizer as hyperparameters.

Examples
--------
>>> from sklearn_linear_edu import LinearRegression
>>> LinearRegression().fit([[0], [1], [2]], [1, 3, 5]).coef_
array([2.])
"""

from .estimators.generalized import GeneralizedClassifier, GeneralizedRegressor
from .estimators.logistic import LogisticRegression
from .estimators.regression import ElasticNet, Lasso, LinearRegression, Ridge

__version__ = "0.2.0"
__all__ = [
    "ElasticNet",
    "GeneralizedClassifier",
    "GeneralizedRegressor",
    "Lasso",
    "LinearRegression",
    "LogisticRegression",
    "Ridge",
]
