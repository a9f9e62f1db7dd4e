"""Find the linear model inside a Pipeline or a fitted search."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from .._typing import Array
from .base import LinearModel


@dataclass(frozen=True)
class Unwrapped:
    """The final estimator, and the transformers that come before it, in order."""

    estimator: Any
    steps: tuple[Any, ...]

    def transform(self, X: Any) -> Any:
        """X as the estimator sees it, through the fitted steps."""
        for step in self.steps:
            X = step.transform(X)
        return X

    def refit_steps(self, X: Any, y: Any) -> tuple["Unwrapped", Any]:
        """Fresh clones with the steps fitted, and X as the estimator would see it in a new fit."""
        steps = tuple(clone(step) for step in self.steps)
        for step in steps:
            X = step.fit_transform(X, y)
        return Unwrapped(clone(self.estimator), steps), X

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


def unwrap(model: Any) -> Unwrapped:
    """See through any nesting of Pipelines and fitted searches."""
    steps: list[Any] = []
    while not isinstance(model, LinearModel):
        if isinstance(model, Pipeline):
            steps += [step for _, step in model.steps[:-1] if step not in (None, "passthrough")]
            model = model.steps[-1][1]
        elif hasattr(model, "best_estimator_"):
            model = model.best_estimator_
        elif hasattr(model, "refit"):
            raise ValueError("The search has no best_estimator_. Fit it first, with refit on.")
        else:
            raise TypeError(
                "model must be an estimator of sklearn_linear_edu, or a Pipeline or fitted search "
                f"that ends in one, not {type(model).__module__}.{type(model).__name__}."
            )
    return Unwrapped(model, tuple(steps))
