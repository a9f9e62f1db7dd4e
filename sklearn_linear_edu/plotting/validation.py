"""A search's cross-validated score against one of the parameters that it varied."""

from collections import defaultdict
from contextlib import suppress
from numbers import Real
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from sklearn.base import is_classifier

from .._typing import Array
from ..analysis.selection import fold_scores, one_standard_error, penalised_step
from ..analysis.sweep import text_of
from .style import PLAIN, axes, label_axes, legend, line_style

PENALTIES = "alpha", "C"


def plot_validation_curve(
    search: Any, *, metric: str | None = None, parameter: str | None = None, ax: Axes | None = None
) -> Axes:
    """Draw the mean score over the folds, within one standard error, against a parameter.

    If the search had ``return_train_score=True``, the score on the training rows is drawn too. Each
    combination of the other searched parameters has a curve. A vertical line marks the best
    candidate. Along ``alpha`` or ``C``, another marks the most regularised one within a standard
    error of it. For a ``PathSearchCV`` a second axis counts the non-zero weights along the best
    curve, if any weight is ever zero.

    Parameters
    ----------
    search : fitted PathSearchCV, GridSearchCV or RandomizedSearchCV
    metric : str, optional
        Which score to draw, if the search has several. By default it is the one named by ``refit``.
    parameter : str, optional
        The parameter of the horizontal axis, by its name in the search. By default it is the only
        one that the search varied, or else its ``alpha`` or ``C``.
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
    key = _horizontal(results["params"], parameter)
    name, (x, categories) = key.split("__")[-1], _positions(results["params"], key)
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

    best = int(np.nanargmax(np.where(np.isnan(x), np.nan, mean)))
    choices = [("best", best, "--")]
    # Only penalties of the same kind of model can be ranked by how much they regularise.
    with suppress(ValueError):
        simplest = one_standard_error(results, parameter=key, metric=metric)
        choices.append(("within one standard error", simplest, ":"))
    for what, i, dash in choices:
        label = f"{what}: {name} = {categories[int(x[i])] if categories else _number(x[i])}"
        artists.append(ax.axvline(x[i], color="black", linestyle=dash, linewidth=1, label=label))
    at = next(at for at in curves.values() if best in at)
    if hasattr(search, "mean_nonzero_") and np.ptp(search.mean_nonzero_[at]) > 0:
        artists += _count_weights(ax, x[at], search.mean_nonzero_[at])
    _scale_axis(ax, x[np.isfinite(x)], categories, is_penalty=name in PENALTIES)
    ax.grid(alpha=0.25)
    label_axes(ax, name, f"{_score_name(search, metric)}, mean over {scores.shape[1]} folds")
    legend(ax, artists)
    return ax


def _horizontal(candidates: list[dict[str, Any]], parameter: str | None) -> str:
    """Return the name of the searched parameter that goes along the horizontal axis."""
    searched = sorted({name for each in candidates for name in each})
    if parameter is not None:
        if parameter not in searched:
            raise ValueError(f"parameter={parameter!r} is not among the searched ones, {searched}.")
        return parameter
    varied = [name for name in searched if len({repr(each.get(name)) for each in candidates}) > 1]
    if len(varied or searched) == 1:
        return (varied or searched)[0]
    if not any(name.split("__")[-1] in PENALTIES for name in varied or searched):
        raise ValueError(f"The search varies {varied}. Choose one for the axis, with parameter=.")
    step = penalised_step(candidates, None)
    return step + ("C" if any(each.get(f"{step}C") is not None for each in candidates) else "alpha")


def _positions(candidates: list[dict[str, Any]], key: str) -> tuple[Array, list[str]]:
    """Return each candidate's place on the axis, or NaN, and the names of any categories.

    A number stands at its own value. If some value is no number, as with the names of losses, all
    stand at 0, 1, 2 and so on. A penalty's axis stays numeric, and leaves out its "auto".
    """
    given = [each.get(key) for each in candidates]
    is_number = [isinstance(value, Real) and not isinstance(value, bool) for value in given]
    if any(is_number) and (all(is_number) or key.split("__")[-1] in PENALTIES):
        x = np.array(
            [v if known else np.nan for v, known in zip(given, is_number, strict=True)], float
        )
        return np.where(np.isfinite(x), x, np.nan), []
    texts = [text_of(each[key]) if key in each else None for each in candidates]
    categories = [text for text in dict.fromkeys(texts) if text is not None]
    return np.array(
        [np.nan if t is None else categories.index(t) for t in texts], float
    ), categories


def _number(value: float) -> str:
    return f"{value:.0f}" if value.is_integer() and abs(value) < 1e6 else f"{value:.3g}"


def _scale_axis(ax: Axes, x: Array, categories: list[str], is_penalty: bool) -> None:
    if categories:
        ax.set_xticks(range(len(categories)), categories, **PLAIN)
    elif x.min() > 0 and (is_penalty or x.max() >= 100 * x.min()):
        ax.set_xscale("log")
    elif (x == x.round()).all():
        ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True))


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
