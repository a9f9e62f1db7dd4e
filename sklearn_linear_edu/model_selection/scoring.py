"""Score many fits of the last step on one set of rows, which pass the earlier steps only once."""

from functools import cached_property
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.base import is_classifier
from sklearn.utils.metadata_routing import process_routing

from .._typing import Array
from ..data.rows import as_storage
from ..estimators.inputs import is_dask, read_features
from ..estimators.tool_inputs import disposable
from .last_step import arguments, last_step, with_last_step
from .machinery import MetricScorer, MultimetricScorer, OwnScore, checked_score
from .path import Points
from .stacked_metrics import batched_scores, by_name, known_metrics

#: Scores by their metric's name, which is None for a search with only one.
Scores = dict[str | None, Any]


def named(found: Any) -> Scores:
    """Return the scores as a dict by metric, in which a single metric has the key None."""
    return found if isinstance(found, dict) else {None: found}


class Scoring:
    """Scores fits of the last step. ``model`` supplies the transformers fitted on this fold."""

    def __init__(self, scorer: Any, model: Any, X: Any, y: Any, metadata: dict[str, Any]) -> None:
        if isinstance(scorer, MultimetricScorer):
            scorer = MultimetricScorer(scorers=scorer._scorers, raise_exc=True)
        self.scorer, self.model, self.X, self.y, self.metadata = scorer, model, X, y, metadata

    def of_model(self, last: Any) -> Scores:
        """Score one fit. A user's own scorer may need anything, so it gets the whole Pipeline."""
        whole = with_last_step(self.model, last), self.X, self.metadata
        model, X, metadata = (last, *self._direct) if self._direct else whole
        # Every candidate is scored on these rows, and a step or a scorer may overwrite them.
        X, y = disposable(X), disposable(self.y)
        return named(checked_score(model, X, y, self.scorer, metadata, "raise"))

    def of_points(self, points: Points) -> Scores:
        """Score a batch of path points: all at once if we can, and otherwise one by one."""
        if (found := self._batched(points)) is not None:
            return found
        each = [self.of_model(points.model(i)) for i in range(len(points.members))]
        return {name: [scores[name] for scores in each] for name in each[0]}

    @cached_property
    def _direct(self) -> tuple[Any, dict[str, Any]] | None:
        """The transformed X and the metadata that reach the last step.

        This is None unless the scorers need only the last step's predictions.
        """
        model, last, X = self.model, last_step(self.model), disposable(self.X)
        if type(self.scorer) is OwnScore:
            seen = arguments(last, "score", lambda: self.scorer(model, X, self.y, **self.metadata))
            usual = seen and len(seen) == 3 and seen["y"] is self.y
            return (seen["X"], {"sample_weight": seen["sample_weight"]}) if seen and usual else None
        if any(type(each) is not MetricScorer for each in by_name(self.scorer).values()):
            return None
        seen = arguments(last, "predict", lambda: model.predict(X))
        return (seen["X"], self.metadata) if seen else None

    def _batched(self, points: Points) -> Scores | None:
        """Score all points from one matrix product. Return None if a metric does not allow it."""
        last = last_step(self.model)
        metrics, found = known_metrics(self.scorer, last), {}
        if not (metrics and self._direct) or is_dask(self._direct[0]):
            return None
        coefs, intercepts = points.weights
        Z = as_storage(self._array).times(coefs.reshape(-1, coefs.shape[2])).T
        Z = Z.reshape(*intercepts.shape, -1)
        Z += intercepts[:, :, None]
        # scikit-learn's log loss clips the probabilities at a limit that depends on their dtype.
        if is_classifier(last) and self._array.dtype == np.float32:
            Z = Z.astype(np.float32)
        for name, (function, sign) in metrics.items():
            metadata = self._metadata_for(name, self._direct[1])
            weight = metadata.pop("sample_weight", None)
            scores = None if metadata else batched_scores(function, last, self.y, weight, Z)
            if scores is None:
                return None
            found[name] = sign * scores
        return found

    @cached_property
    def _array(self) -> Array:
        assert self._direct is not None
        return read_features(last_step(self.model), self._direct[0], False, ensure_all_finite=True)

    def _metadata_for(self, name: str | None, metadata: dict[str, Any]) -> dict[str, Any]:
        if name is None or not (metadata and get_config()["enable_metadata_routing"]):
            return dict(metadata)
        return dict(process_routing(self.scorer, "score", **metadata)[name].score)
