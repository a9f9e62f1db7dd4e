"""Logistic, softmax and one-vs-rest regression."""

from typing import Any

import numpy as np

from ..losses import Logistic, Loss
from ..optimizers.base import Schedule
from .classifier import Classifier
from .docs import with_shared_docs
from .drop_in import LikeLogisticRegression
from .parameters import DEFAULT_ALPHA, is_given


@with_shared_docs
class LogisticRegression(LikeLogisticRegression, Classifier):
    """Logistic regression for two classes, and softmax or one-vs-rest regression for more.

    By default it minimises ``sum(-log P(y | x)) + alpha |w|^2 / 2``.

    Parameters
    ----------
    %(penalty)s
    l1_ratio : float in [0, 1], default=0.0
        The fraction of the penalty that is L1.
    C : float, optional
        Another way to give the strength: ``alpha = 1 / C``. Infinity is no penalty. Giving both
        ``C`` and ``alpha`` is an error.
    penalty : {"auto", "l2", "l1", "elasticnet"} or None, default="auto"
        Another way to give ``l1_ratio``: "l2" is 0 and "l1" is 1. None is no penalty.
    %(positive)s
    multi_class : {"multinomial", "ovr"}, default="multinomial"
        For three classes or more: one softmax model, or one logistic model for each class.
    class_weight : dict or "balanced", optional
        A factor on the weight of each class's rows. "balanced" gives all classes the same total.
    %(training)s
    solver, dual, intercept_scaling, n_jobs
        %(compatibility)s

    Attributes
    ----------
    classes_ : ndarray
        The labels, sorted. One whose rows all have weight 0 gets the probability 0, to rounding.
    %(attributes)s

    Examples
    --------
    >>> model = LogisticRegression().fit([[0], [1], [2], [3]], ["no", "no", "yes", "yes"])
    >>> model.predict_proba([[1.5], [3]]).round(2)
    array([[0.5 , 0.5 ],
           [0.19, 0.81]])
    """

    def __init__(
        self,
        alpha: float = DEFAULT_ALPHA,
        *,
        l1_ratio: float | None = 0.0,
        C: float | None = None,
        penalty: str | None = "auto",
        alpha_scale: str = "sum",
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
        solver: str = "auto",
        dual: bool = False,
        intercept_scaling: float = 1,
        n_jobs: int | None = None,
    ) -> None:
        self._store(locals())

    def __getstate__(self) -> dict[str, Any]:
        # We recognise the default alpha by its identity, which pickling loses. So the state records
        # whether an alpha of 1 was given by the user.
        given = self.alpha is not DEFAULT_ALPHA and np.array_equal(self.alpha, 1)
        return {**super().__getstate__(), **({"_alpha_was_given": True} if given else {})}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if not self.__dict__.pop("_alpha_was_given", False) and np.array_equal(self.alpha, 1):
            self.alpha = DEFAULT_ALPHA

    def _alpha_and_l1_ratio(self) -> tuple[float, float]:
        return self._under_penalty(1 / self.C if is_given(self.C) else self.alpha, self.l1_ratio)

    def _loss(self) -> Loss:
        return Logistic()
