"""scikit-learn's three generalized linear models, with our optimizers, L1 and an offset."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.metrics import d2_tweedie_score

from .._arguments import is_one_of, number, one_of
from .._typing import Array, Metric
from ..losses import Gamma, Loss, Poisson, Squared, Tweedie
from ..optimizers.base import Schedule
from .docs import with_shared_docs
from .drop_in import DropIn
from .regression import OneTargetRegressor


class _GLM(DropIn, OneTargetRegressor):
    """A model whose loss is half the deviance of a y with a variance proportional to mu^power."""

    power: float
    _restricts_targets = True
    _rules = DropIn._rules | {
        "solver": one_of(
            "auto", "lbfgs", "newton-cg", "newton-cholesky", "newton-cd", "newton-cd-gram"
        ),
        "power": number(np.isfinite, "a finite number"),
        "link": one_of("auto", "identity", "log"),
    }

    def _alpha_and_l1_ratio(self) -> tuple[float, float]:
        return self.alpha, self.l1_ratio

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """D2, the fraction of the deviance that the model explains.

        As in scikit-learn, it is measured against predicting the mean of y for every row. So with
        an offset it includes what the offset explains.
        """
        return super().score(X, y, sample_weight)

    def _metric(self) -> Metric:
        return partial(_deviance_explained, self.power)


def _deviance_explained(power: float, y: Array, predicted: Array, sample_weight: Any) -> float:
    if sample_weight is not None:
        # A row of weight 0 is absent, so its y may be outside the loss's range.
        present = np.asarray(sample_weight) != 0
        y, predicted, sample_weight = (
            np.asarray(a)[present] for a in (y, predicted, sample_weight)
        )
    # A mean that has underflowed to 0 is as near to a y of 0 as the smallest positive number is.
    mean = predicted.clip(np.finfo(predicted.dtype).tiny) if power else predicted
    return d2_tweedie_score(y, mean, sample_weight=sample_weight, power=power)


@with_shared_docs
class PoissonRegressor(_GLM):
    """Poisson regression, for counts and rates. It predicts e^(Xw + b).

    By default it minimises ``mean(Poisson deviance) / 2 + alpha |w|^2 / 2``.

    Parameters
    ----------
    %(penalty)s
    l1_ratio : float in [0, 1], default=0.0
        The fraction of the penalty that is L1.
    %(positive)s
    %(offset)s
    %(training)s
    solver
        %(compatibility)s

    Attributes
    ----------
    %(attributes)s

    Examples
    --------
    The second column is the logarithm of the exposure. The rates are 2 / 10 and 12 / 20.

    >>> X = [[0, np.log(10)], [1, np.log(20)]]
    >>> model = PoissonRegressor(alpha=0, offset=1).fit(X, [2, 12])
    >>> model.predict([[0, 0], [1, 0]]).round(6)
    array([0.2, 0.6])
    """

    power = 1.0

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        l1_ratio: float = 0.0,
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
    ) -> None:
        self._store(locals())

    def _loss(self) -> Loss:
        return Poisson()


@with_shared_docs
class GammaRegressor(_GLM):
    """Gamma regression, for amounts above 0 with relative errors. It predicts e^(Xw + b).

    By default it minimises ``mean(gamma deviance) / 2 + alpha |w|^2 / 2``.

    Parameters
    ----------
    %(penalty)s
    l1_ratio : float in [0, 1], default=0.0
        The fraction of the penalty that is L1.
    %(positive)s
    %(offset)s
    %(training)s
    solver
        %(compatibility)s

    Attributes
    ----------
    %(attributes)s

    Examples
    --------
    >>> model = GammaRegressor(alpha=0).fit([[0], [0], [1], [1]], [1, 3, 10, 30])
    >>> model.predict([[0], [1]]).round(6)
    array([ 2., 20.])
    """

    power = 2.0

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        l1_ratio: float = 0.0,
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
    ) -> None:
        self._store(locals())

    def _loss(self) -> Loss:
        return Gamma()


@with_shared_docs
class TweedieRegressor(_GLM):
    """A generalized linear model for a y whose variance is proportional to its mean^power.

    By default it minimises ``mean(Tweedie deviance) / 2 + alpha |w|^2 / 2``.

    Parameters
    ----------
    %(penalty)s
    power : float, default=0.0
        0 is least squares, 1 is Poisson regression and 2 is gamma regression. A power between 1 and
        2 suits amounts that are often exactly 0. Other powers are refused, because their costs are
        not convex, so that a fit could end at a local minimum without any sign of it.
    link : {"auto", "identity", "log"}, default="auto"
        It must be "identity" for the power 0 and "log" for the others, which "auto" chooses.
    l1_ratio : float in [0, 1], default=0.0
        The fraction of the penalty that is L1.
    %(positive)s
    %(offset)s
    %(training)s
    solver
        %(compatibility)s

    Attributes
    ----------
    %(attributes)s

    Examples
    --------
    >>> model = TweedieRegressor(alpha=0, power=1.5).fit([[0], [0], [1], [1]], [0, 4, 0, 40])
    >>> model.predict([[0], [1]]).round(6)
    array([ 2., 20.])
    """

    link: str

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        power: float = 0.0,
        link: str = "auto",
        l1_ratio: float = 0.0,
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
    ) -> None:
        self._store(locals())

    def _loss(self) -> Loss:
        if self.power == 0 and is_one_of(self.link, "auto", "identity"):
            return Squared()
        if 1 <= self.power <= 2 and is_one_of(self.link, "auto", "log"):
            return Tweedie(self.power)
        raise ValueError(
            f"With power={self.power!r} and link={self.link!r}, the cost is not convex or not "
            "defined at every score, so no minimum could be proved. Use power=0 with the identity "
            "link, or a power from 1 to 2 with the log link."
        )
