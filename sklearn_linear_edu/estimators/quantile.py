"""scikit-learn's quantile regression, with our optimizers, L2 and an offset."""

from typing import Any

from sklearn.metrics import r2_score

from .._arguments import FRACTION, NONE, Rule, one_of
from .._typing import Metric
from ..losses import Loss, Quantile
from ..optimizers.base import Schedule
from .docs import with_shared_docs
from .drop_in import DropIn
from .regression import OneTargetRegressor

SCORED_BY_R2 = (
    "QuantileRegressor's score is R2, as in scikit-learn. R2 rewards predicting the mean, so it "
    "can choose a poor model of a quantile. Pass scoring=make_scorer(d2_pinball_score, "
    'alpha=quantile), or search GeneralizedRegressor(loss="quantile"), whose score is that one.'
)


@with_shared_docs
class QuantileRegressor(DropIn, OneTargetRegressor):
    """A linear model of a quantile of y, such as its median.

    By default it minimises ``mean(pinball loss) + alpha |w|_1``.

    Parameters
    ----------
    %(penalty)s
    quantile : float in (0, 1), default=0.5
        The fraction of y that is to lie below the predictions.
    l1_ratio : float in [0, 1], default=1.0
        The fraction of the penalty that is L1.
    %(positive)s
    %(offset)s
    %(training)s
    solver, solver_options
        %(compatibility)s

    Attributes
    ----------
    %(attributes)s

    Examples
    --------
    >>> model = QuantileRegressor(alpha=0).fit([[0], [1], [2], [3], [4]], [1, 3, 50, 7, 9])
    >>> model.coef_.round(6)
    array([2.])
    """

    quantile: float
    _rules = DropIn._rules | {
        "quantile": FRACTION,
        "solver": one_of(
            "auto", "highs", "highs-ds", "highs-ipm", "interior-point", "revised simplex"
        ),
        "solver_options": NONE | Rule(lambda v: isinstance(v, dict), "a dict"),
    }

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        quantile: float = 0.5,
        l1_ratio: float = 1.0,
        alpha_scale: str = "mean",
        penalty_factor: Any = None,
        positive: Any = False,
        offset: str | int | None = None,
        fit_intercept: bool = True,
        optimizer: Any = "auto",
        learning_rate: float | str = "auto",
        schedule: Schedule = "auto",
        batch_size: int | str | None = "auto",
        shuffle: bool = True,
        random_state: Any = None,
        max_iter: int | None = None,
        tol: float | str | None = "auto",
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 10,
        warm_start: bool = False,
        keep_path: str | None = None,
        verbose: int = 0,
        solver: str = "auto",
        solver_options: dict[str, Any] | None = None,
    ) -> None:
        self._store(locals())

    def _alpha_and_l1_ratio(self) -> tuple[float, float]:
        return self.alpha, self.l1_ratio

    def _loss(self) -> Loss:
        return Quantile(self.quantile)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R2 of the predictions, as in scikit-learn.

        R2 rewards predicting the mean, so do not tune a quantile by it. Pass
        ``scoring=make_scorer(d2_pinball_score, alpha=quantile)`` to the search.
        """
        return super().score(X, y, sample_weight)

    def _metric(self) -> Metric:
        return r2_score
