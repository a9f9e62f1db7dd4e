"""Logistic, softmax and one-vs-rest regression."""

from typing import Any, Self

import numpy as np
from scipy.special import log_expit, log_softmax
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils.metaestimators import available_if

from .._typing import Array
from ..matrices.rows import Dataset
from ..optimizers.base import Schedule
from .base import LinearModel
from .compat import L1SelectionMixin
from .docs import with_shared_docs
from .inputs import is_dask, read_labels
from .targets import Encoding, encode_labels


@with_shared_docs
class LogisticRegression(L1SelectionMixin, ClassifierMixin, LinearModel):
    """Logistic regression for two classes, and softmax or one-vs-rest regression for more.

    By default it minimises ``sum(-log P(y | x)) + alpha |w|^2 / 2``.

    Parameters
    ----------
    %(penalty)s
    l1_ratio : float in [0, 1], default=0.0
        The share of the penalty that is L1.
    C : float, optional
        Another way to give the strength: ``alpha = 1 / C``. Infinity is no penalty.
    multi_class : {"multinomial", "ovr"}, default="multinomial"
        For three classes or more: one softmax model, or one logistic model for each class.
    class_weight : dict or "balanced", optional
        A factor on the weight of each class's rows. "balanced" gives all classes the same total.
    %(training)s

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

    alpha: float
    C: float | None
    multi_class: str
    class_weight: Any
    classes_: Array

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        l1_ratio: float = 0.0,
        C: float | None = None,
        alpha_scale: str = "sum",
        penalty_factor: Any = None,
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

    def _alpha_and_l1_ratio(self) -> tuple[float, float]:
        return self.alpha if self.C is None else 1 / self.C, self.l1_ratio

    def _encode(self, data: Dataset, classes: Array | None, class_weight: Any = None) -> Encoding:
        return encode_labels(data, classes, class_weight or self.class_weight, self.multi_class)

    def _classes_for(self, coef: Any, y: Any) -> Array | None:
        numbers = np.arange(max(len(np.atleast_2d(coef)), 2))
        labels = np.array([""]) if is_dask(y) else np.asarray(y)
        return numbers if labels.dtype.kind in "biuf" and np.isin(labels, numbers).all() else None

    @available_if(LinearModel._can_stream)
    def partial_fit(
        self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None, **params: Any
    ) -> Self:
        """Make one pass of an update rule ("adagrad" for "auto") over one more chunk of rows.

        The rule keeps its state and step count. The first call needs all the ``classes``. Every
        pass adds to the total weight, so repeated passes over the same rows want
        ``alpha_scale="mean"``.

        Examples
        --------
        >>> model = LogisticRegression().partial_fit([[-1], [1]], [0, 1], classes=[0, 1])
        >>> model.predict([[2]])
        array([1])
        """
        if isinstance(self.class_weight, str) and self.class_weight == "balanced":
            raise ValueError(
                'class_weight="balanced" needs all rows, and partial_fit sees one chunk. Pass a '
                "dict, for example from sklearn.utils.class_weight.compute_class_weight."
            )
        if classes is not None:
            classes = np.unique(read_labels(classes))
            self._check_same_classes(classes)
        elif not hasattr(self, "classes_"):
            raise ValueError("classes must be passed on the first call to partial_fit.")
        return self._stream(X, y, getattr(self, "classes_", classes), sample_weight, params)

    def decision_function(self, X: Any) -> Array:
        """The scores X W' + b: one for each class, or for two classes the second one's log-odds."""
        return self._apply("_scores", X)

    def predict(self, X: Any) -> Array:
        """The class with the largest score."""
        return self._apply("_labels", X)

    def predict_proba(self, X: Any) -> Array:
        """The probability of each class, in the order of ``classes_``."""
        return self._apply("_probabilities", X)

    def predict_log_proba(self, X: Any) -> Array:
        """The logarithms of the probabilities, accurate even where those underflow."""
        return self._apply("_log_probabilities", X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy of the predictions."""
        y, predicted, weight = self._beside_truth("_labels", X, y, sample_weight)
        return accuracy_score(read_labels(y), predicted, sample_weight=weight)

    def _scores(self, z: Array) -> Array:
        return z[:, 0] if z.shape[1] == 1 else z

    def _labels(self, z: Array) -> Array:
        return self.classes_[(z[:, 0] > 0).astype(int) if z.shape[1] == 1 else z.argmax(axis=1)]

    def _probabilities(self, z: Array) -> Array:
        return np.exp(self._log_probabilities(z))

    def _log_probabilities(self, z: Array) -> Array:
        if z.shape[1] == 1:
            return log_expit(np.hstack([-z, z]))
        # One-vs-rest divides each class's own probability by their sum, which is a softmax of logs.
        with np.errstate(over="ignore"):
            return log_softmax(log_expit(z) if self.multi_class == "ovr" else z, axis=1)
