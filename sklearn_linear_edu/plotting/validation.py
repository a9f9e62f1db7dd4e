"""A search's cross-validated score against the strength of the penalty."""

from collections import defaultdict
from contextlib import suppress
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from sklearn.base import is_classifier

from .._typing import Array
from ..analysis.selection import fold_scores, one_standard_error, penalised_step
from ..analysis.sweep import text_of
from .style import axes, label_axes, legend, line_style


def plot_validation_curve(
    search: Any, *, metric: str | None = None, parameter: str | None = None, ax: Axes | None = None
) -> Axes:
    """Draw the mean score over the folds, within one standard error, against ``alpha`` or ``C``.

    Each combination of the other searched parameters has a curve. Vertical lines mark the best
    candidate, and the most regularised one within a standard error of it. For a ``PathSearchCV``
    a second axis counts the non-zero weights along the best curve, if any weight is ever zero.

    Parameters
    ----------
    search : fitted PathSearchCV, GridSearchCV or RandomizedSearchCV
    metric : str, optional
        Which score to draw, if the search has several. By default it is the one named by ``refit``.
    parameter : str, optional
        Which ``alpha`` or ``C`` to go by, if several steps have one.
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn_linear_edu import Lasso
    >>> from sklearn_linear_edu.model_selection import PathSearchCV
    >>> search = PathSearchCV(Lasso()).fit(*load_diabetes(return_X_y=True))
    >>> plot_validation_curve(search, ax=Figure().subplots()).get_xlabel()
    'alpha'
    """
    if not hasattr(search, "cv_results_"):
        raise TypeError("plot_validation_curve needs a search that has been fitted.")
    results = search.cv_results_
    if metric is None and search.multimetric_ and isinstance(search.refit, str):
        metric = search.refit
    scores = fold_scores(results, metric)
    mean, error = scores.mean(axis=1), scores.std(axis=1, ddof=1) / np.sqrt(scores.shape[1])
    if not np.isfinite(mean).any():
        raise ValueError("No candidate has a finite score on every fold, so there is no curve.")
    key, x = _strengths(results["params"], parameter)
    curves, ax, artists = _curves(results["params"], key, x), axes(ax), []
    train = results.get(f"mean_train_{metric or 'score'}")
    for i, (label, at) in enumerate(curves.items()):
        style = line_style(i)
        dot = "." if len(at) < 20 else ""
        artists += ax.plot(x[at], mean[at], marker=dot, label=label or "validation", **style)
        low, high = (mean - error)[at], (mean + error)[at]
        ax.fill_between(x[at], low, high, color=style["color"], alpha=0.15, linewidth=0)
        if train is not None:
            style.update(linestyle="--", label=f"{label}, train" if label else "train")
            artists += ax.plot(x[at], train[at], linewidth=1, **style)

    best, name = int(np.nanargmax(np.where(np.isnan(x), np.nan, mean))), key.split("__")[-1]
    choices = [("best", best, "--")]
    with suppress(ValueError):  # among different kinds of model, none is the most regularised
        simplest = one_standard_error(results, parameter=parameter, metric=metric)
        choices.append(("within one standard error", simplest, ":"))
    for what, i, dash in choices:
        label = f"{what}: {name} = {x[i]:.3g}"
        artists.append(ax.axvline(x[i], color="black", linestyle=dash, linewidth=1, label=label))
    at = next(at for at in curves.values() if best in at)
    if hasattr(search, "mean_nonzero_") and np.ptp(search.mean_nonzero_[at]) > 0:
        artists += _count_weights(ax, x[at], search.mean_nonzero_[at])
    ax.set_xscale("log" if np.nanmin(x) > 0 else "linear")
    ax.grid(alpha=0.25)
    label_axes(ax, name, f"{_score_name(search, metric)}, mean over {scores.shape[1]} folds")
    legend(ax, artists)
    return ax


def _strengths(candidates: list[dict[str, Any]], parameter: str | None) -> tuple[str, Array]:
    """The searched name, and each candidate's value of it, or NaN if that is no number."""
    step = penalised_step(candidates, parameter)
    has_C = any(each.get(f"{step}C") is not None for each in candidates)
    key = parameter or step + ("C" if has_C else "alpha")
    given = [each.get(key) for each in candidates]
    x = np.array([None if isinstance(value, str) else value for value in given], dtype=np.float64)
    return key, np.where(np.isfinite(x), x, np.nan)


def _curves(candidates: list[dict[str, Any]], key: str, x: Array) -> dict[str, list[int]]:
    """The places of each curve's candidates from left to right, by what sets the curve apart."""
    texts = [{name: text_of(v, 12) for name, v in each.items()} for each in candidates]
    names = sorted({name for each in texts for name in each} - {key})
    varying = [name for name in names if len({each.get(name) for each in texts}) > 1]
    curves = defaultdict(list)
    for i in np.argsort(x)[: np.isfinite(x).sum()].tolist():
        parts = [f"{name.split('__')[-1]}={texts[i][name]}" for name in varying if name in texts[i]]
        curves[", ".join(parts)].append(i)
    return dict(sorted(curves.items(), key=lambda curve: min(curve[1])))


def _count_weights(ax: Axes, x: Array, counts: Array) -> list[Any]:
    twin = ax.twinx()
    lines = twin.plot(x, counts, color="0.55", linewidth=1, label="non-zero weights")
    twin.set_ylabel("non-zero weights")
    twin.set_ylim(bottom=0)
    twin.yaxis.set_major_locator(MaxNLocator(integer=True))
    return lines


def _score_name(search: Any, metric: str | None) -> str:
    own = "accuracy" if is_classifier(search) else "R\N{SUPERSCRIPT TWO}"
    named = search.scoring if isinstance(search.scoring, str) else "score"
    return metric or (own if search.scoring is None else named)
