"""The commonest metrics, computed for many linear models in one call.

A scikit-learn scorer takes about a millisecond a call, which can be longer than fitting a point of
a path. Arrays of linear scores or predictions have the shape (models, outputs, rows).
"""

from copy import copy
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn import metrics
from sklearn.base import is_classifier

from .._typing import Array
from ..estimators.inputs import read_labels, read_targets
from .machinery import MetricScorer, MultimetricScorer, OwnScore

#: The metrics that depend only on sums of squares.
OF_SQUARES = metrics.r2_score, metrics.mean_squared_error, metrics.root_mean_squared_error
#: The metrics that score each target separately, so that we can pass many models as many targets.
PER_TARGET = (
    *OF_SQUARES,
    metrics.d2_pinball_score,
    metrics.explained_variance_score,
    metrics.mean_absolute_error,
    metrics.mean_absolute_percentage_error,
    metrics.median_absolute_error,
)


class SignedMetric(NamedTuple):
    function: Any
    sign: int


def by_name(scorer: Any) -> dict[str | None, Any]:
    """The scorers by their names in the results. A single one has none."""
    return scorer._scorers if isinstance(scorer, MultimetricScorer) else {None: scorer}


def known_metrics(scorer: Any, last: Any) -> dict[str | None, SignedMetric]:
    """Return the scorer's metrics by name if we can batch all of them, and otherwise {}.

    A user's subclass may override ``predict`` or ``score``, so it is never batched.
    """
    if type(last).__module__.partition(".")[0] != __name__.partition(".")[0]:
        return {}
    scorers = by_name(scorer)
    found = {name: metric for name, each in scorers.items() if (metric := _metric(each, last))}
    return found if len(found) == len(scorers) else {}


def _metric(scorer: Any, last: Any) -> SignedMetric | None:
    if type(scorer) is OwnScore:
        return _metric_of_score_method(last)
    if type(scorer) is not MetricScorer or scorer._kwargs:
        return None
    function = scorer._score_func
    known = function in tuple(_OF_CLASSES if is_classifier(last) else PER_TARGET)
    method = "predict_proba" if function is metrics.log_loss else "predict"
    if not known or scorer._response_method != method:
        return None
    return SignedMetric(function, scorer._sign)


def _metric_of_score_method(last: Any) -> SignedMetric | None:
    if is_classifier(last):
        return SignedMetric(metrics.accuracy_score, 1)
    function = last._metric()
    unpacked = partial(function)  # a partial of a partial has the inner one's function and keywords
    # A batch weighs all the targets equally, so the metric must not weigh them its own way.
    known = unpacked.func in PER_TARGET and "multioutput" not in unpacked.keywords
    return SignedMetric(function, 1) if known else None


def batched_scores(function: Any, last: Any, y: Any, weight: Any, Z: Array) -> Array | None:
    """Return the metric for each model, or None if this y must be left to scikit-learn's scorer."""
    if not is_classifier(last):
        truth = read_targets(y).T.reshape(Z.shape[1:])
        # Where y is constant, R2 divides by rounding error, which depends on the order of the sums.
        varies = np.std(truth, axis=1) > 1e-10 * np.abs(truth).max(axis=1)
        if Z.shape[2] > 1 and not varies.all():
            return None
        return per_target(function, truth, last._predictions(Z), weight)
    place, numbered = {label: k for k, label in enumerate(last.classes_.tolist())}, copy(last)
    numbered.classes_ = np.arange(len(place))
    codes = np.array([place.get(label, -1) for label in read_labels(y).tolist()])
    each = _OF_CLASSES[function](numbered, codes, Z.transpose(0, 2, 1).reshape(-1, Z.shape[1]))
    return None if each is None else np.average(each, axis=1, weights=weight)


def per_target(function: Any, y: Array, predictions: Array, weight: Any) -> Array:
    """Return a regression metric for each model, averaged over the targets.

    If our own formula is not finite, scikit-learn's function decides on the value or the error.
    """
    A, K, N = predictions.shape
    if function in OF_SQUARES and N > 1:
        with np.errstate(all="ignore"):
            found = _of_squares(function, y, predictions, weight)
        if np.isfinite(found).all():
            return found.mean(axis=1)
    truth, predicted = (each.reshape(-1, N).T for each in np.broadcast_arrays(y, predictions))
    found = function(truth, predicted, sample_weight=weight, multioutput="raw_values")
    return np.broadcast_to(found, A * K).reshape(A, K).mean(axis=1)


def _of_squares(function: Any, y: Array, predictions: Array, weight: Any) -> Array:
    """Return R2, the mean squared error or its square root, for each model and target."""
    row_weight = np.ones(y.shape[1]) if weight is None else np.asarray(weight, np.float64)
    row_weight = row_weight / row_weight.sum()
    errors = predictions - y
    squares = np.square(errors, out=errors) @ row_weight
    if function is metrics.r2_score:
        variance = (y - (y @ row_weight)[:, None]) ** 2 @ row_weight
        return 1 - squares / (variance * (variance > 1e-20 * (y**2 @ row_weight)))
    return squares if function is metrics.mean_squared_error else np.sqrt(squares)


def _is_correct(model: Any, codes: Array, z: Array) -> Array:
    return model._labels(z).reshape(-1, len(codes)) == codes


def _log_losses(model: Any, codes: Array, z: Array) -> Array | None:
    """Return -log P(y) for each model and row, clipped as in ``log_loss``.

    Return None unless y holds exactly the model's classes, since ``log_loss`` refuses any other y.
    """
    if not (hasattr(model, "predict_proba") and np.array_equal(np.unique(codes), model.classes_)):
        return None
    logs = model._log_probabilities(z).reshape(-1, len(codes), len(model.classes_))
    eps = float(np.finfo(z.dtype).eps)
    own = logs[:, np.arange(len(codes)), codes].astype(np.float64)
    return -own.clip(np.log(eps), np.log1p(-eps))


_OF_CLASSES = {metrics.accuracy_score: _is_correct, metrics.log_loss: _log_losses}
