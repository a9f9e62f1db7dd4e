"""Linear models for scikit-learn, with the optimizer and the penalty as hyperparameters.

Examples
--------
>>> from sklearn_linear_edu import LinearRegression
>>> LinearRegression().fit([[0], [1], [2]], [1, 3, 5]).coef_
array([2.])
"""

from .estimators.logistic import LogisticRegression
from .estimators.regression import ElasticNet, Lasso, LinearRegression, Ridge

__version__ = "0.1.0"
__all__ = ["ElasticNet", "Lasso", "LinearRegression", "LogisticRegression", "Ridge"]
