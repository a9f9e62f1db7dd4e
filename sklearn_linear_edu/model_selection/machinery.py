"""The private parts of scikit-learn that the search needs, imported in this one place."""

from sklearn.metrics._scorer import _MultimetricScorer as MultimetricScorer
from sklearn.metrics._scorer import _PassthroughScorer as OwnScore
from sklearn.metrics._scorer import _Scorer as MetricScorer
from sklearn.model_selection._validation import _fit_and_score as fit_and_score
from sklearn.model_selection._validation import _score as checked_score
from sklearn.model_selection._validation import (
    _warn_or_raise_about_fit_failures as report_failures,
)
from sklearn.utils.metaestimators import _safe_split as take_rows
from sklearn.utils.validation import _check_method_params as take_metadata

__all__ = [
    "MetricScorer",
    "MultimetricScorer",
    "OwnScore",
    "checked_score",
    "fit_and_score",
    "report_failures",
    "take_metadata",
    "take_rows",
]
