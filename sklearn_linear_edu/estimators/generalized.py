"""A regressor and a classifier that take any loss and any penalty."""

from dataclasses import replace
from typing import Any

from .._arguments import is_one_of, one_of
from ..data.rows import Dataset
from ..losses import Loss
from ..optimizers.base import Schedule
from ..penalties import L1, Penalty
from . import constants
from .base import LinearModel
from .classifier import Classifier
from .docs import with_shared_docs
from .fitted import theta_of
from .loss_names import ANY_LOSS, REGRESSION_LOSS, loss_named
from .parameters import L1_RATIOS, RULES, UNIT_ALPHA
from .problem import build
from .regression import Regressor
from .targets import Encoding


class _Generalized(LinearModel):
    alpha: Any
    loss: Any
    penalty: Any
    l1_ratio: float
    alpha_: float
    l1_ratio_: float
    loss_: Loss
    _restricts_targets = True
    _rules = RULES | {"alpha": RULES["alpha"] | one_of("auto"), "loss": ANY_LOSS}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if hasattr(self, "coef_") and not hasattr(self, "loss_"):
            # Before format 3 nothing was estimated: alpha was a number, and "huber" had delta = 1.
            constants.set_unitless(self)

    def _loss_named(self, loss: Any) -> Loss:
        return loss_named(loss, self._rules["loss"])

    def _loss(self) -> Loss:
        """The loss as it is set now, with the fit's estimates in the place of "auto"."""
        loss = self._loss_named(self.loss)
        estimated = loss.needs_constant() and constants.is_current(self, "loss_")
        return loss.with_constants_of(self.loss_) if estimated else loss

    def _penalty(self) -> Penalty:
        return self.penalty if isinstance(self.penalty, Penalty) else L1()

    def _alpha_and_l1_ratio(self) -> tuple[float, float]:
        if is_one_of(self.alpha, "auto") and constants.is_current(self, "alpha_"):
            return self.alpha_, self.l1_ratio_
        return self._given_alpha_and_l1_ratio()

    def _given_alpha_and_l1_ratio(self) -> tuple[float, float]:
        """Return alpha and l1_ratio from the parameters alone. "auto" gives ``UNIT_ALPHA``."""
        alpha = UNIT_ALPHA if is_one_of(self.alpha, "auto") else self.alpha
        if isinstance(self.penalty, Penalty):
            return alpha, 1.0
        l1_ratio = self.l1_ratio if self.penalty == "elasticnet" else L1_RATIOS[self.penalty]
        return alpha * (self.penalty is not None), l1_ratio

    def _set_constants(
        self, data: Dataset, encoding: Encoding, with_features: bool = True
    ) -> Encoding:
        constants.set_unitless(self)
        if not constants.depend_on_y(self):
            return encoding
        constants.estimate(self, data, encoding, with_features)
        return replace(encoding, loss=self._loss())

    def _set_stream_constants(
        self, data: Dataset, encoding: Encoding
    ) -> tuple[Encoding, dict[str, Any]]:
        """Estimate the constants until a fit, or a large enough chunk, has fixed them.

        After that they are estimated again only if the loss or the kind of penalty changes.
        """
        fitted, running = hasattr(self, "coef_"), getattr(self, "_resume", {}).get("running_sizes")
        if not constants.depend_on_y(self):
            constants.set_unitless(self)
            return encoding, {}
        if not constants.is_current(self, "alpha_"):
            running = {}
        if fitted and running is None:
            self.loss_, (self.alpha_, self.l1_ratio_) = self._loss(), self._alpha_and_l1_ratio()
            return encoding, {}
        constants.set_unitless(self)
        problem = build(self, data, replace(encoding, loss=self.loss_))
        is_large = problem.J.n_weighted >= max(constants.ENOUGH_ROWS, 2 * problem.shape[1])
        if is_large and problem.J.moments.y_variance.all():  # a constant y shows no scale
            return self._set_constants(data, encoding), {}
        running = constants.estimate_from_chunk(
            self, problem.J, theta_of(self, problem), running or {}
        )
        return replace(encoding, loss=self._loss()), {"running_sizes": running}


@with_shared_docs
class GeneralizedRegressor(_Generalized, Regressor):
    """A linear model with any loss and penalty: minimises ``mean(loss) + alpha * penalty``.

    Parameters
    ----------
    %(generalized)s
    loss : str or Loss, default="squared"
        "squared", "huber", "quantile", "logistic" (for proportions from 0 to 1), one of the losses
        that predict e^z ("poisson", "negative_binomial", "gamma", "tweedie"), or an object from
        ``sklearn_linear_edu.losses`` or of your own. ``predict`` gives its prediction.
    %(positive)s
    %(offset)s
    %(training)s

    Attributes
    ----------
    %(constants)s
    %(attributes)s

    Examples
    --------
    >>> model = GeneralizedRegressor(0, loss="poisson").fit([[0], [1], [2]], [1, 2, 4])
    >>> model.predict([[3]]).round(6)
    array([8.])
    """

    _rules = _Generalized._rules | {"loss": REGRESSION_LOSS}

    def __init__(
        self,
        alpha: float | str = "auto",
        *,
        loss: Any = "squared",
        penalty: Any = "l2",
        l1_ratio: float = 0.5,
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
    ) -> None:
        self._store(locals())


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
    %(offset)s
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
    %(constants)s
    %(attributes)s

    Examples
    --------
    >>> model = GeneralizedClassifier(loss="hinge").fit([[0], [1], [3], [4]], [0, 0, 1, 1])
    >>> model.decision_function([[1], [3]]).round(3)
    array([-1.,  1.])
    """

    def __init__(
        self,
        alpha: float | str = "auto",
        *,
        loss: Any = "logistic",
        penalty: Any = "l2",
        l1_ratio: float = 0.5,
        alpha_scale: str = "mean",
        penalty_factor: Any = None,
        positive: Any = False,
        offset: str | int | None = None,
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
