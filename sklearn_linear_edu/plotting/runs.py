"""Read one model, or several, as labelled runs."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._typing import Array
from ..estimators.wrapped import Unwrapped, unwrap


@dataclass(frozen=True)
class Run:
    """A fitted model, and what a legend calls it."""

    name: str
    inner: Unwrapped

    @property
    def estimator(self) -> Any:
        return self.inner.estimator

    @property
    def diverged(self) -> bool:
        return self.estimator.stop_reason_ == "diverged"

    @property
    def label(self) -> str:
        return self.name + " (diverged)" * self.diverged


def read_runs(models: Any) -> list[Run]:
    """From a fitted model, a list of them, or a dict from label to model."""
    if isinstance(models, Mapping):
        named = [(str(label), fitted(model)) for label, model in models.items()]
    else:
        inners = [fitted(m) for m in (models if isinstance(models, list | tuple) else [models])]
        names = [inner.estimator.optimizer_ for inner in inners]
        if len(set(names)) < len(names):
            names = [f"{i}: {name}" for i, name in enumerate(names)]
        named = list(zip(names, inners, strict=True))
    if not named:
        raise ValueError("There are no models to draw.")
    return [Run(name, inner) for name, inner in named]


def fitted(model: Any) -> Unwrapped:
    inner = unwrap(model)
    check_is_fitted(inner.estimator)
    return inner


def step_name(runs: list[Run]) -> str:
    """What a row of the histories is: update rules count epochs, and solvers iterations."""
    kinds = {"epoch" if "batch_size" in run.estimator.history_ else "iteration" for run in runs}
    return " or ".join(sorted(kinds))


def feature_names(inner: Unwrapped) -> Array:
    """The names of the columns that the estimator sees, or else their numbers."""
    names = inner.feature_names()
    return numbered(inner.estimator.n_features_in_) if names is None else names


def numbered(count: int) -> Array:
    return np.array([f"x{j}" for j in range(count)])
