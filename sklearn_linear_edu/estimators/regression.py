"""The four regressors: one squared loss under four penalties."""

from contextlib import suppress
from typing import Any, Self

import numpy as np
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.utils.metaestimators import available_if

from .._typing import Array, Metric
from ..data.rows import Dataset
from ..losses import Loss, Squared
from ..optimizers.base import Schedule
from .base import LinearModel
from .docs import with_shared_docs
from .drop_in import LikeElasticNet, LikeLinearRegression, LikeRidge
from .inputs import read_one_target, read_targets
from .per_target import only_alpha
from .targets import Encoding, encode_targets


class Regressor(MultiOutputMixin, RegressorMixin, LinearModel):
    """A linear model of numbers, by default with the loss (y - z)^2 / 2."""

    alpha: float
    l1_ratio: float
    #: Whether a y of one column gives a 1-D ``coef_``. Each class follows scikit-learn's estimator
    #: of the same name.
    _flattens_one_target = True
    _read_y = staticmethod(read_targets)

    def _encode(self, data: Dataset, classes: Array | None, class_weight: Any = None) -> Encoding:
        return encode_targets(data, self._loss())

    def _loss(self) -> Loss:
        return Squared()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if not self._restricts_targets:
            return tags
        with suppress(ValueError, TypeError):  # fit reports a bad loss
            loss = self._loss()
            loss.check_targets(np.ones((1, 1)))
            tags.target_tags.positive_only = True
            loss.check_targets(-np.ones((1, 1)))
            tags.target_tags.positive_only = False
        return tags

    def _shaped(self, coef: Array, intercept: Array, flat: bool) -> tuple[Array, Any]:
        single = flat or (len(coef) == 1 and self._flattens_one_target)
        b = 0.0 if not self.fit_intercept else intercept[0] if flat else intercept
        return coef[0] if single else coef, b

    def predict(self, X: Any) -> Array:
        """The predictions: X W' + b, or what the loss makes of those scores."""
        return self._apply("_predictions", X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R2 of the predictions, averaged over the targets.

        Under the quantile loss it is the fraction of that loss which the model explains.
        """
        y, predicted, weight = self._targets_and_predictions("_predictions", X, y, sample_weight)
        return self._metric()(y, predicted, sample_weight=weight)

    def _metric(self) -> Metric:
        """The function that ``score`` applies to y, the predictions and the weights."""
        return self._loss().score_metric()

    def _predictions(self, z: Array) -> Array:
        return self._loss().predict(z)

    @available_if(LinearModel._can_stream)
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Self:
        """Carry on with one more chunk of rows.

        An update rule ("adagrad" for "auto") makes one pass, keeping its state and step count.
        "closed_form" gives exactly the fit of all rows so far. Every pass adds to the total weight,
        so repeated passes over the same rows want ``alpha_scale="mean"``.

        Examples
        --------
        >>> model = LinearRegression(optimizer="closed_form")
        >>> model.partial_fit([[0]], [1]).partial_fit([[1], [2]], [3, 5]).coef_.round(9)
        array([2.])
        """
        return self._stream(X, y, None, sample_weight, params)


class OneTargetRegressor(Regressor):
    """A regressor that takes only one target, like scikit-learn's estimator of the same name."""

    _read_y = staticmethod(read_one_target)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = False
        return tags


@with_shared_docs
class LinearRegression(LikeLinearRegression, Regressor):
    """Least squares: minimises ``mean((y - Xw - b)^2) / 2``.

    Parameters
    ----------
    %(positive)s
    %(training)s
    copy_X, n_jobs
        %(compatibility)s

    Attributes
    ----------
    %(attributes)s

    Examples
    --------
    >>> model = LinearRegression().fit([[-1, 1], [0, -2], [1, 1]], [1, 3, 5])
    >>> model.coef_.round(3) + 0
    array([2., 0.])
    """

    _flattens_one_target = False

    def __init__(
        self,
        *,
        positive: Any = False,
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
        copy_X: bool = True,
        n_jobs: int | None = None,
    ) -> None:
        self._store(locals())

    def _alpha_and_l1_ratio(self) -> tuple[float, float]:
        return 0.0, 0.0


@with_shared_docs
class Ridge(LikeRidge, Regressor):
    """Least squares with an L2 penalty, which shrinks the weights.

    By default it minimises ``sum((y - Xw - b)^2) / 2 + alpha |w|^2 / 2``. With several targets,
    ``alpha`` may hold a number for each.

    Parameters
    ----------
    %(penalty)s
    %(positive)s
    %(training)s
    solver, copy_X
        %(compatibility)s

    Attributes
    ----------
    %(attributes)s

    Examples
    --------
    >>> model = Ridge(alpha=2).fit([[-1, 1], [0, -2], [1, 1]], [1, 3, 5])
    >>> model.coef_.round(3) + 0
    array([1., 0.])
    """

    def __init__(
        self,
        alpha: Any = 1.0,
        *,
        alpha_scale: str = "sum",
        penalty_factor: Any = None,
        positive: Any = False,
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
        copy_X: bool = True,
    ) -> None:
        self._store(locals())

    def _alpha_and_l1_ratio(self) -> tuple[float, float]:
        return only_alpha(self.alpha), 0.0


@with_shared_docs
class Lasso(LikeElasticNet, Regressor):
    """Least squares with an L1 penalty, which sets weights to exactly zero.

    By default it minimises ``mean((y - Xw - b)^2) / 2 + alpha |w|_1``.

    Parameters
    ----------
    %(penalty)s
    %(positive)s
    %(training)s
    precompute, selection, copy_X
        %(compatibility)s

    Attributes
    ----------
    %(attributes)s

    Examples
    --------
    >>> model = Lasso(alpha=0.2).fit([[-1, 1], [0, -2], [1, 1]], [1, 3, 5])
    >>> model.coef_.round(3) + 0
    array([1.7, 0. ])
    """

    l1_ratio = 1.0

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        alpha_scale: str = "mean",
        penalty_factor: Any = None,
        positive: Any = False,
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
        precompute: Any = False,
        selection: str = "cyclic",
        copy_X: bool = True,
    ) -> None:
        self._store(locals())

    def _alpha_and_l1_ratio(self) -> tuple[float, float]:
        return self.alpha, 1.0


@with_shared_docs
class ElasticNet(LikeElasticNet, Regressor):
    """Least squares with both penalties: sparse, yet sharing weight among correlated columns.

    By default it minimises
    ``mean((y - Xw - b)^2) / 2 + alpha (l1_ratio |w|_1 + (1 - l1_ratio) |w|^2 / 2)``.

    Parameters
    ----------
    %(penalty)s
    l1_ratio : float in [0, 1], default=0.5
        The fraction of the penalty that is L1.
    %(positive)s
    %(training)s
    precompute, selection, copy_X
        %(compatibility)s

    Attributes
    ----------
    %(attributes)s

    Examples
    --------
    >>> model = ElasticNet(alpha=2 / 3).fit([[-1, 1], [0, -2], [1, 1]], [1, 3, 5])
    >>> model.coef_.round(3) + 0
    array([1., 0.])
    """

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        l1_ratio: float = 0.5,
        alpha_scale: str = "mean",
        penalty_factor: Any = None,
        positive: Any = False,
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
        precompute: Any = False,
        selection: str = "cyclic",
        copy_X: bool = True,
    ) -> None:
        self._store(locals())

    def _alpha_and_l1_ratio(self) -> tuple[float, float]:
        return self.alpha, self.l1_ratio
