from . import exceptions as exceptions
from . import losses as losses
from . import optimizers as optimizers
from . import penalties as penalties
from .estimators.generalized import GeneralizedClassifier as GeneralizedClassifier
from .estimators.generalized import GeneralizedRegressor as GeneralizedRegressor
from .estimators.glm import GammaRegressor as GammaRegressor
from .estimators.glm import PoissonRegressor as PoissonRegressor
from .estimators.glm import TweedieRegressor as TweedieRegressor
from .estimators.logistic import LogisticRegression as LogisticRegression
from .estimators.quantile import QuantileRegressor as QuantileRegressor
from .estimators.regression import ElasticNet as ElasticNet
from .estimators.regression import Lasso as Lasso
from .estimators.regression import LinearRegression as LinearRegression
from .estimators.regression import Ridge as Ridge

__version__: str
