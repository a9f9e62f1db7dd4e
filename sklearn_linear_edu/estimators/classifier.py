"""What the classifiers share: labels in, and labels or probabilities out."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils.metaestimators import available_if

from .._typing import Array
from ..data.rows import Dataset
from ..losses import Loss
from .base import LinearModel
from .fitted import check_same_classes
from .inputs import is_dask, read_labels
from .targets import Encoding, encode_labels


def _has_probabilities(model: Classifier) -> bool:
    if not model._loss().gives_probabilities():
        raise AttributeError(
            f"The {type(model._loss()).__name__} loss gives no probabilities. Use "
            "decision_function, or scikit-learn's CalibratedClassifierCV."
        )
    return True


class Classifier(ClassifierMixin, LinearModel):
    multi_class: str
    class_weight: Any
    classes_: Array
    _read_y = staticmethod(read_labels)

    @property
    def _scheme(self) -> str:
        return "ovr" if self.multi_class == "ovr" else "multinomial"

    def _fitted_loss(self) -> Loss:
        return self._loss().for_classes(len(self.classes_), self._scheme)

    def _encode(self, data: Dataset, classes: Array | None, class_weight: Any = None) -> Encoding:
        weights = class_weight or self.class_weight
        return encode_labels(data, classes, weights, self._loss(), self._scheme)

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
        >>> from sklearn_linear_edu import LogisticRegression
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
            check_same_classes(self, classes)
        elif not hasattr(self, "classes_"):
            raise ValueError("classes must be passed on the first call to partial_fit.")
        return self._stream(X, y, getattr(self, "classes_", classes), sample_weight, params)

    def decision_function(self, X: Any) -> Array:
        """The scores X W' + b: one for each class, or for two classes one that favours the second.

        Under the logistic loss that is its log-odds. If the loss aims at the scores 0 and 1, as the
        squared loss does, we subtract the boundary between them, so that the sign gives the class.
        """
        return self._apply("_scores", X)

    def predict(self, X: Any) -> Array:
        """The class with the largest score."""
        return self._apply("_labels", X)

    @available_if(_has_probabilities)
    def predict_proba(self, X: Any) -> Array:
        """The probability of each class, in the order of ``classes_``."""
        return self._apply("_probabilities", X)

    @available_if(_has_probabilities)
    def predict_log_proba(self, X: Any) -> Array:
        """The logarithms of the probabilities, accurate even where those underflow."""
        return self._apply("_log_probabilities", X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy of the predictions."""
        y, predicted, weight = self._targets_and_predictions("_labels", X, y, sample_weight)
        return accuracy_score(read_labels(y), predicted, sample_weight=weight)

    def _scores(self, z: Array) -> Array:
        if len(self.classes_) == 2 == z.shape[1]:  # a softmax of two
            return z[:, 1] - z[:, 0]
        z = z - self._fitted_loss().boundary()
        return z[:, 0] if z.shape[1] == 1 else z

    def _labels(self, z: Array) -> Array:
        loss = self._fitted_loss()
        if z.shape[1] > 1 and loss.overrides_predict() and loss.gives_probabilities():
            # A user's probabilities may rank the classes differently from the scores. Among equal
            # probabilities, such as capped ones, the scores still decide.
            p = self._log_probabilities(z)
            likeliest = p == p.max(axis=1, keepdims=True)
            return self.classes_[np.where(likeliest, z, -np.inf).argmax(axis=1)]
        z = self._scores(z)
        return self.classes_[(z > 0).astype(int) if z.ndim == 1 else z.argmax(axis=1)]

    def _probabilities(self, z: Array) -> Array:
        return np.exp(self._log_probabilities(z))

    def _log_probabilities(self, z: Array) -> Array:
        with np.errstate(over="ignore"):
            return self._fitted_loss().log_probabilities(z)
