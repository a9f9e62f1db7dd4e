"""Unfitted, seeded copies of a model, so that an experiment leaves the user's own alone."""

from typing import Any

from sklearn.base import clone
from sklearn.pipeline import Pipeline

from ..estimators.wrapped import inside


def unfitted(model: Any) -> Any:
    """A clone, in which a fitted search or other wrapper is replaced by the model inside."""
    if (inner := inside(model)) is not None:
        return unfitted(inner)
    copy = clone(model)
    if isinstance(model, Pipeline):
        name, last = model.steps[-1]
        copy.steps = [*copy.steps[:-1], (name, unfitted(last))]
    return copy


def seeded(model: Any, seed: int) -> Any:
    """The model, with each ``random_state`` that was None set to the seed, in its steps too."""
    unset = [
        name
        for name, value in model.get_params().items()
        if name.split("__")[-1] == "random_state" and value is None
    ]
    return model.set_params(**dict.fromkeys(unset, seed))
