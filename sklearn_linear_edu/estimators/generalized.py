"""A regressor and a classifier that take any loss and any penalty."""

from contextlib import suppress
from typing import Any

import numpy as np

from ..losses import Loss
from ..optimizers.base import Schedule
from ..penalties import L1, Penalty
from .base import LinearModel
from .classifier import Classifier
from .docs import with_shared_docs
from .parameters import L1_SHARES, loss_named
from .regression import Regressor


class _Generalized(LinearModel):
    alpha: float
    loss: Any
    penalty: Any
    l1_ratio: float

    def _loss(self) -> Loss:
        return loss_named(self.loss)

    def _penalty(self) -> Penalty:
        return self.penalty if isinstance(self.penalty, Penalty) else L1()

    def _alpha_and_l1_ratio(self) -> tuple[float, float]:
        if isinstance(self.penalty, Penalty):
            return self.alpha, 1.0
        share = self.l1_ratio if self.penalty == "elasticnet" else L1_SHARES[self.penalty]
        return self.alpha * (self.penalty is not None), share


@with_shared_docs
class GeneralizedRegressor(_Generalized, Regressor):
    """A linear model with any loss and penalty: minimises ``mean(loss) + alpha * penalty``.

    Parameters
    ----------
    %(generalized)s
    loss : str or Loss, default="squared"
        "squared", "huber", "quantile", "poisson", "logistic" (for proportions from 0 to 1), or an
        object from ``sklearn_linear_edu.losses`` or of your own. ``predict`` gives its prediction:
        e^z for "poisson".
    %(positive)s
    %(training)s

    Attributes
    ----------
    %(attributes)s

    Examples
    --------
    >>> model = GeneralizedRegressor(0, loss="poisson").fit([[0], [1], [2]], [1, 2, 4])
    >>> model.predict([[3]]).round(6)
    array([8.])
    """

    def __init__(
        self,
        alpha: float = 1e-4,
        *,
        loss: Any = "squared",
        penalty: Any = "l2",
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
    ) -> None:
        self._store(locals())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        with suppress(ValueError, TypeError):  # fit reports a bad loss
            loss = self._loss()
            loss.check_targets(np.ones((1, 1)))
            tags.target_tags.positive_only = True
            loss.check_targets(-np.ones((1, 1)))
            tags.target_tags.positive_only = False
        return tags


@with_shared_docs
class GeneralizedClassifier(_Generalized, Classifier):
    """A linear classifier with any loss and penalty: minimises ``mean(loss) + alpha * penalty``.

    Parameters
    ----------
    %(generalized)s
    loss : str or Loss, default="logistic"
        "logistic", "softmax", "hinge", "squared_hinge", any loss of the regressor, or an object of
        your own. It sees y as 0 or 1. ``predict_proba`` exists if it gives probabilities.
    %(positive)s
    multi_class : {"multinomial", "ovr"}, default="multinomial"
        For "logistic" on three classes or more: one softmax model, or one model for each class. Any
        other loss but "softmax" has one for each class.
    class_weight : dict or "balanced", optional
        A factor on the weight of each class's rows. "balanced" gives all classes the same total.
    %(training)s

    Attributes
    ----------
    classes_ : ndarray
        The labels, sorted.
    %(attributes)s

    Examples
    --------
    >>> model = GeneralizedClassifier(loss="hinge").fit([[0], [1], [3], [4]], [0, 0, 1, 1])
    >>> model.decision_function([[1], [3]]).round(3)
    array([-1.,  1.])
    """

    def __init__(
        self,
        alpha: float = 1e-4,
        *,
        loss: Any = "logistic",
        penalty: Any = "l2",
        l1_ratio: float = 0.5,
        alpha_scale: str = "mean",
        penalty_factor: Any = None,
        positive: Any = False,
        multi_class: str = "multinomial",
        class_weight: Any = None,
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
    ) -> None:
        self._store(locals())
