"""Find the linear model inside a Pipeline or a fitted search."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import Pipeline, make_pipeline

from .._typing import Array
from .base import LinearModel
from .inputs import is_dask
from .row_labels import check_rows_match
from .tool_inputs import disposable


@dataclass(frozen=True)
class Unwrapped:
    """The final estimator, and the transformers that come before it, in order."""

    estimator: Any
    steps: tuple[Any, ...]

    def transform(self, X: Any) -> Any:
        """X as the estimator sees it, through the fitted steps. The caller's X is not changed."""
        X = disposable(X) if self.steps else X
        for step in self.steps:
            X = step.transform(X)
        return X

    def transform_beside(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
        """Transform X, and check that its rows are in the same order as y and the weights."""
        return _checked(self.transform(X), X, y, sample_weight)

    def fit_steps(self, X: Any, y: Any, sample_weight: Any) -> Any:
        """Fit the steps, and return X as the estimator sees it then. The caller's X is not changed.

        As in ``Pipeline.fit``, the weights reach the steps that request them, if routing is on.
        """
        pipeline, routed = make_pipeline(*self.steps, "passthrough"), {}
        if sample_weight is not None and get_config()["enable_metadata_routing"]:
            wanted = pipeline.get_metadata_routing().consumes("fit_transform", ["sample_weight"])
            routed = dict.fromkeys(wanted, sample_weight)
        features = pipeline.fit_transform(disposable(X) if self.steps else X, y, **routed)
        return _checked(features, X, y, sample_weight)

    def own_weight(self, sample_weight: Any) -> Any:
        """The weights that a Pipeline gives its last step: none if it declines them in routing."""
        if not (self.steps and get_config()["enable_metadata_routing"]):
            return sample_weight
        # get_metadata_routing would wrap these in the callbacks' router, from scikit-learn 1.10 on.
        requests = self.estimator._get_metadata_request().fit.requests
        return None if requests.get("sample_weight") is False else sample_weight

    def cloned(self) -> Unwrapped:
        return Unwrapped(clone(self.estimator), tuple(clone(step) for step in self.steps))

    def feature_names(self) -> Array | None:
        """The names of the columns that the estimator sees, traced through the steps before it."""
        if hasattr(self.estimator, "feature_names_in_"):
            return self.estimator.feature_names_in_
        names = None
        for step in self.steps:
            try:
                given = None if hasattr(step, "feature_names_in_") else names
                names = np.asarray(step.get_feature_names_out(given))
            except AttributeError:  # it, or a step inside it, has no names to give
                names = None
        return names


def _checked(features: Any, X: Any, y: Any, sample_weight: Any) -> Any:
    """The features that the steps made of X, once we know that X's rows match those of y.

    Steps usually drop the row labels, and then the estimator cannot check this itself. Features
    that are still in Dask are left to the estimator, which knows what it will compute together.
    """
    if not is_dask(features):
        check_rows_match(X=X, y=y, sample_weight=sample_weight)
    return features


def inside(model: Any) -> Any:
    """The model that a fitted search chose, or that is frozen or given a threshold. Else None."""
    if isinstance(model, FrozenEstimator):
        return model.estimator
    if isinstance(model, TunedThresholdClassifierCV | FixedThresholdClassifier):
        return getattr(model, "estimator_", model.estimator)
    return getattr(model, "best_estimator_", None)


def unwrap(model: Any) -> Unwrapped:
    """See through any nesting of Pipelines and the wrappers that ``inside`` knows."""
    steps: list[Any] = []
    while not isinstance(model, LinearModel):
        if isinstance(model, Pipeline):
            steps += [step for _, step in model.steps[:-1] if step not in (None, "passthrough")]
            model = model.steps[-1][1]
        elif (inner := inside(model)) is not None:
            model = inner
        elif hasattr(model, "refit"):
            raise ValueError("The search has no best_estimator_. Fit it first, with refit on.")
        else:
            raise TypeError(
                "model must be an estimator of sklearn_linear_edu, or a Pipeline or fitted search "
                f"that ends in one, not {type(model).__module__}.{type(model).__name__}."
            )
    return Unwrapped(model, tuple(steps))
