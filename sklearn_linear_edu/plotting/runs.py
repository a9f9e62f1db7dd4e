"""Read one model, or several, as labelled runs."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.lines import Line2D
from sklearn.utils.validation import check_is_fitted

from .._typing import Array
from ..analysis.comparison import Comparison
from ..estimators.wrapped import Unwrapped, unwrap
from .style import COLORS, DASHES, line_style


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


def line_styles(models: Any, runs: list[Run]) -> tuple[list[dict[str, Any]], list[Line2D]]:
    """Each run's colour and dash, and a legend's entries for them.

    In a sweep of two parameters, the one with more values has the colour and the other the dash.
    """
    swept = models.swept() if isinstance(models, Comparison) else {}
    values = {name: list(dict.fromkeys(column)) for name, column in swept.items()}
    names = sorted(
        (name for name in values if len(values[name]) > 1), key=lambda n: -len(values[n])
    )
    looks: list[tuple[str, Any]] = [("color", COLORS), ("linestyle", DASHES)]
    if len(names) != 2 or any(len(values[n]) > len(looks[i][1]) for i, n in enumerate(names)):
        styles = [line_style(i) for i in range(len(runs))]
        return styles, [_key(run.label, **styles[i]) for i, run in enumerate(runs)]
    styles, keys = [{} for _ in runs], []
    for name, (look, options) in zip(names, looks, strict=True):
        for style, value in zip(styles, swept[name], strict=True):
            style[look] = options[values[name].index(value)]
        keys += [_key(f"{name}={v}", **{look: options[i]}) for i, v in enumerate(values[name])]
    if any(models.resolved.values()):  # The runs differ in more than these two parameters.
        return styles, [_key(run.label, **styles[i]) for i, run in enumerate(runs)]
    return styles, keys + [
        _key(run.label, **styles[i]) for i, run in enumerate(runs) if run.diverged
    ]


def _key(label: str, color: str = "0.3", linestyle: Any = "-") -> Line2D:
    return Line2D([], [], label=label, color=color, linestyle=linestyle)


def epochs_of(run: Run, length: int, n_rows: int) -> Array:
    """The epoch of each point of the path: fractions, if it has a point for each update."""
    history = run.estimator.history_
    epochs = history["iteration"]
    if length > len(epochs) and "batch_size" in history:
        updates = np.append(0, np.cumsum(np.ceil(n_rows / history["batch_size"][1:])))
        return np.interp(np.linspace(0, updates[-1], length), updates, epochs)
    return np.linspace(0, epochs[-1], length)


def thinned(length: int, count: int) -> Array:
    """Return at most ``count`` indices into a run, densest at the start, where it moves fastest."""
    if length <= count:
        return np.arange(length)
    return np.arange(count) + ((length - count) * np.linspace(0, 1, count) ** 3).astype(int)


def moments_of(clocks: list[Array], count: int) -> Array:
    """The epochs at which to show the runs."""
    moments = np.unique(np.concatenate(clocks).round(9))
    return moments[thinned(len(moments), count)]


def place_at(clock: Array, epoch: Any) -> Any:
    """The last point of a path that has been reached at this epoch."""
    return np.maximum(np.searchsorted(clock, epoch + 1e-9) - 1, 0)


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
