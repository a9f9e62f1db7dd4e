"""Fit one model under several settings, to see their runs side by side."""

import warnings
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import product
from typing import Any, cast

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import check_random_state

from .._arguments import NONE, is_one_of, one_of
from ..estimators.wrapped import unwrap
from ..training.progress import ProgressBar
from .best_rate import RateTuner, has_rate
from .clones import seeded, unfitted
from .comparison import Comparison, label_of
from .minimum import note_minima
from .resolved import differing, settings_used

#: Each parameter's values, by their texts. A lone value, which all runs share, has no text.
Choices = dict[str, dict[str | None, Any]]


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
    tune: str | None = None,
    **grid: Any,
) -> Comparison:
    """Fit a clone of the model for each combination of settings, from the same start and seed.

    A run that diverges or does not converge stays in the result. Its warning comes after the last
    fit, under its label. A long sweep shows a progress bar. Where no run
    reaches its cost's minimum, one more solve finds it, for the table and for ``plot_history``.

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
    tune : {None, "learning_rate"}, default=None
        With "learning_rate", each run gets the rate at which it ends at the lowest cost, so that a
        race does not depend on who picked the rates. That needs ``max_iter``, which is the budget,
        and takes about 25 fits for each run. If ``learning_rate`` is given a list, the choice is
        among those. A solver that has no rate runs as it is.
    **grid
        For each parameter, the values to try, or one value for all runs. In a Pipeline a plain name
        is the linear model's, and ``step__name`` reaches any step. A value that is itself a list
        goes inside one: ``penalty_factor=[[0, 1, 1]]``.

    Returns
    -------
    Comparison
        A dict from a label such as ``"optimizer=adam, learning_rate=0.1"`` to the fitted clone.
        ``print`` and a notebook show it as a table. After the swept settings, a label lists any
        other in which the runs differ, such as the batch size that "auto" gave each optimizer.
        The swept settings alone also serve as a key.

    Examples
    --------
    >>> from sklearn_linear_edu import Ridge
    >>> runs = compare(Ridge(), [[-1], [1]], [1, 5], alpha=[0, 2])
    >>> {label: run.coef_ for label, run in runs.items()}
    {'alpha=0': array([2.]), 'alpha=2': array([1.])}
    """
    arguments = {"sample_weight": sample_weight, "X_val": X_val, "y_val": y_val}
    arguments |= {"coef_init": coef_init, "intercept_init": intercept_init}
    (NONE | one_of("learning_rate")).check("tune", tune)
    choices, tuner = choices_of(grid), None
    if tune:
        given = [choices.pop(key) for key in list(choices) if key.split("__")[-1] == tune]
        tuner = RateTuner(list(given[0].values()) if given else None)
    runs = fit_all(model, X, y, choices, arguments, tuner)
    if tuner and not any(has_rate(unwrap(run).estimator) for run in runs.values()):
        raise ValueError(
            'tune="learning_rate" found no run with a learning rate. Name an optimizer that has '
            'one, such as optimizer="gd".'
        )
    for label, caught in runs.warnings.items():
        for warning in caught:
            warnings.warn(f"{label}: {warning}", type(warning), stacklevel=2)
    return runs


def fit_all(
    model: Any,
    X: Any,
    y: Any,
    choices: Choices,
    arguments: dict[str, Any],
    tuner: RateTuner | None = None,
) -> Comparison:
    """Fit every combination, with these arguments to ``fit``, and keep the warnings."""
    if (arguments["X_val"] is None) != (arguments["y_val"] is None):
        raise ValueError("X_val and y_val must be given together.")
    runs = _unfitted_runs(model, choices)
    with ProgressBar("compare", len(runs)) as bar:
        for done, (label, run) in enumerate(runs.items(), start=1):
            with warnings.catch_warnings(record=True, action="always") as caught:
                try:
                    _fit(run, X, y, tuner, **arguments)
                except Exception as error:
                    error.add_note(f"This happened in the run {label!r}.")
                    raise
            runs.warnings[label] = [cast(Warning, each.message) for each in caught or ()]
            bar.show(done)
    with warnings.catch_warnings(action="ignore"):  # the steps have given theirs once
        note_minima([unwrap(run) for run in runs.values()], X, y, arguments["sample_weight"])
    return _fully_labelled(runs, always=["learning_rate"] if tuner else [])


def _fully_labelled(runs: Comparison, always: list[str]) -> Comparison:
    """Add to each label the settings that differ between the runs, and those in ``always``."""
    used = [
        {name: text_of(value) for name, value in settings_used(unwrap(run).estimator).items()}
        for run in runs.values()
    ]
    names, labelled = list(dict.fromkeys([*differing(used), *always])), Comparison()
    for (short_label, run), values in zip(runs.items(), used, strict=True):
        swept, resolved = runs.settings[short_label], {}
        for name in (name for name in names if name in values):
            key = _swept_as(name, run, swept)
            if key is None:
                resolved[name] = values[name]
            elif is_one_of(getattr(unwrap(run).estimator, name), "auto") and values[name] != "auto":
                resolved[key] = f"{swept[key]} ({values[name]})"
        label = label_of(swept | resolved) or short_label
        labelled[label], labelled.warnings[label] = run, runs.warnings[short_label]
        labelled.settings[label], labelled.resolved[label] = swept, resolved
    return labelled


def _swept_as(name: str, run: Any, swept: dict[str, str]) -> str | None:
    """The name in the sweep of this parameter of the linear model, such as "ridge__tol"."""
    estimator, parts = unwrap(run).estimator, run.get_params()
    own = [name, *(f"{step}__{name}" for step, part in parts.items() if part is estimator)]
    return next((key for key in own if key in swept), None)


def _unfitted_runs(model: Any, choices: Choices) -> Comparison:
    runs, seed = Comparison(), int(check_random_state(None).randint(2**31 - 1))
    for choice in product(*(each.items() for each in choices.values())):
        chosen = dict(zip(choices, choice, strict=True))
        texts = {name: text for name, (text, _) in chosen.items() if text is not None}
        label = label_of(texts) or type(unwrap(model).estimator).__name__
        values = {name: value for name, (_, value) in chosen.items()}
        runs[label], runs.settings[label] = seeded(_configured(model, values), seed), texts
    return runs


def _fit(
    run: Any,
    X: Any,
    y: Any,
    tuner: RateTuner | None,
    X_val: Any,
    intercept_init: Any,
    **arguments: Any,
) -> None:
    """Fit step by step, since a Pipeline would pass X_val on untransformed."""
    inner = unwrap(run)
    X = inner.fit_steps(X, y, arguments["sample_weight"])
    if X_val is not None:
        try:
            X_val = inner.transform_beside(X_val, arguments["y_val"])
        except ValueError as error:
            raise ValueError(f"In the validation data: {error}") from error
    intercept_init = 0.0 if intercept_init is None else intercept_init

    def fit(estimator: Any) -> Any:
        return estimator.fit(X, y, X_val=X_val, intercept_init=intercept_init, **arguments)

    if tuner:
        tuner.set_best_rate(inner.estimator, fit)
    fit(inner.estimator)


def _configured(model: Any, settings: dict[str, Any]) -> Any:
    run, settings = unfitted(model), {k: clone(v, safe=False) for k, v in settings.items()}
    outer = {"steps", *run.named_steps} if isinstance(run, Pipeline) else set()
    run.set_params(**{k: v for k, v in settings.items() if k.split("__")[0] in outer})
    inner = {k: v for k, v in settings.items() if k.split("__")[0] not in outer}
    unwrap(run).estimator.set_params(**inner)
    return run


def choices_of(grid: dict[str, Any]) -> Choices:
    choices: Choices = {}
    for name, given in grid.items():
        if isinstance(given, str | Mapping) or not isinstance(given, Iterable):
            choices[name] = {None: given}
        elif values := list(given):
            choices[name] = dict(zip(_texts(values), values, strict=True))
        else:
            raise ValueError(f"{name} has no values to try.")
    return choices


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
