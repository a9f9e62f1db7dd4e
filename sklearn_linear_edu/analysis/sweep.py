"""Fit one model under several settings, to see their runs side by side."""

import warnings
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import product
from time import perf_counter
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import check_random_state

from ..estimators.wrapped import unwrap
from ..training.progress import ProgressBar
from .clones import seeded, unfitted

#: A sweep shows its progress once it has run for this many seconds.
PATIENCE = 2.0


def compare(
    model: Any,
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    X_val: Any = None,
    y_val: Any = None,
    coef_init: Any = None,
    intercept_init: Any = None,
    **grid: Any,
) -> dict[str, Any]:
    """Fit a clone of the model for each combination of settings, from the same start and seed.

    A run that diverges or does not converge stays in the result. Its warning comes after the last
    fit, under its label. A sweep that takes over two seconds shows a progress bar.

    Parameters
    ----------
    model : estimator, Pipeline or fitted search
        Gives the settings that the runs share. It is not changed. If its ``random_state`` is None,
        one seed is drawn for all runs.
    X, y, sample_weight
        As for ``fit``. The weights go to the linear model, and to the steps that request them.
    X_val, y_val : optional
        Validation data, for each ``history_``. It passes through a Pipeline's steps.
    coef_init, intercept_init : array-like, optional
        Where every run starts. By default that is zero, for solvers too.
    **grid
        For each parameter, the values to try, or one value for all runs. In a Pipeline a plain name
        is the linear model's, and ``step__name`` reaches any step.

    Returns
    -------
    dict
        From a label such as ``"optimizer=adam, learning_rate=0.1"`` to the fitted clone.

    Examples
    --------
    >>> from sklearn_linear_edu import Ridge
    >>> runs = compare(Ridge(), [[-1], [1]], [1, 5], alpha=[0, 2])
    >>> {label: run.coef_ for label, run in runs.items()}
    {'alpha=0': array([2.]), 'alpha=2': array([1.])}
    """
    name = type(unwrap(model).estimator).__name__
    if (X_val is None) != (y_val is None):
        raise ValueError("X_val and y_val must be given together.")
    seed = int(check_random_state(None).randint(2**31 - 1))
    runs = {
        label or name: seeded(_configured(model, settings), seed)
        for label, settings in _combinations(grid).items()
    }
    arguments = {
        "sample_weight": sample_weight,
        "y_val": y_val,
        "coef_init": coef_init,
        "intercept_init": 0.0 if intercept_init is None else intercept_init,
    }
    bar, began, problems = ProgressBar("compare"), perf_counter(), []
    for done, (label, run) in enumerate(runs.items(), start=1):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            try:
                _fit(run, X, y, X_val, arguments)
            except Exception as error:
                error.add_note(f"This happened in the run {label!r}.")
                raise
        problems += [(f"{label}: {w.message}", w.category) for w in caught]
        if perf_counter() - began > PATIENCE:
            bar.show(done, len(runs))
    if bar.line:
        bar.close()
    for message, category in problems:
        warnings.warn(message, category, stacklevel=2)
    return runs


def _fit(run: Any, X: Any, y: Any, X_val: Any, arguments: dict[str, Any]) -> None:
    """Fit step by step, since a Pipeline would pass X_val on untransformed."""
    inner = unwrap(run)
    X = inner.fit_steps(X, y, arguments["sample_weight"])
    inner.estimator.fit(X, y, X_val=None if X_val is None else inner.transform(X_val), **arguments)


def _configured(model: Any, settings: dict[str, Any]) -> Any:
    run, settings = unfitted(model), {k: clone(v, safe=False) for k, v in settings.items()}
    outer = {"steps", *run.named_steps} if isinstance(run, Pipeline) else set()
    run.set_params(**{k: v for k, v in settings.items() if k.split("__")[0] in outer})
    inner = {k: v for k, v in settings.items() if k.split("__")[0] not in outer}
    unwrap(run).estimator.set_params(**inner)
    return run


def _combinations(grid: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """Each combination's settings, by label. A parameter with a lone value is left out of that."""
    axes = []
    for name, given in grid.items():
        if isinstance(given, str | Mapping) or not isinstance(given, Iterable):
            axes.append([("", given)])
        elif values := list(given):
            axes.append([(f"{name}={t}", v) for t, v in zip(_texts(values), values, strict=True)])
        else:
            raise ValueError(f"{name} has no values to try.")
    return {
        ", ".join(text for text, _ in choice if text): {
            name: value for name, (_, value) in zip(grid, choice, strict=True)
        }
        for choice in product(*axes)
    }


def _texts(values: list[Any]) -> list[str]:
    """A short text for each value, with as many digits as tell them apart, and no two alike."""
    wanted = len({text_of(value, 17) for value in values})
    digits = next(d for d in range(4, 18) if len({text_of(v, d) for v in values}) == wanted)
    seen: Counter[str] = Counter()
    texts = []
    for text in (text_of(value, digits) for value in values):
        seen[text] += 1
        texts.append(text if seen[text] == 1 else f"{text} #{seen[text]}")
    return texts


def text_of(value: Any, digits: int = 4) -> str:
    if isinstance(value, float | np.floating):
        return f"{value:.{digits}g}"
    return " ".join(str(getattr(value, "__name__", value)).split())
