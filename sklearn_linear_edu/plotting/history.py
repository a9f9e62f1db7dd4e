"""Learning curves."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from sklearn.base import is_classifier

from .._typing import Array
from ..analysis.minimum import by_cost, descended, known_minima, solve
from .landscape import costs_at, path_of
from .runs import Run, line_styles, read_runs, step_name
from .style import axes, color, frame, label_axes, legend

_LABELS = {
    "cost": "cost J",
    "gap": "cost gap J - J*",
    "grad_norm": "norm of the gradient",
    "learning_rate": "learning rate",
    **{f"{rows}loss": "mean loss" for rows in ("", "train_", "val_")},
    **{f"{rows}score": "R\N{SUPERSCRIPT TWO}" for rows in ("", "train_", "val_")},
}
_ROWS = {"train": "train", "val": "validation"}
#: X, y and the sample weights.
Data = tuple[Any, Any, Any]


def plot_history(
    models: Any,
    what: str = "cost",
    *,
    by: str = "epoch",
    minimum: float | None = None,
    X: Any = None,
    y: Any = None,
    sample_weight: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw how each fit went. A diverged run leaves the frame, and the others keep their scale.

    Parameters
    ----------
    models : fitted model, list of them, or dict from label to model
        Such as the result of ``analysis.compare``. If that swept two parameters, one sets the
        colour and the other the dash.
    what : str, default="cost"
        "cost", "grad_norm", "learning_rate", or "gap", which is the cost above its minimum J*.
        "loss" and "score" draw a training and a validation curve, and "val_loss", "val_score",
        "train_loss" and "train_score" one of them. Those need ``X_val`` or ``early_stopping``.
    by : {"epoch", "time", "update"}, default="epoch"
        The horizontal axis. For a solver, an epoch is an iteration. "update" draws the cost or the
        gap after every minibatch, and needs X, y and a fit with ``keep_path="update"``.
    minimum : float, optional
        J*, for "gap". By default it is solved for on X and y, if they are given. Or else it is the
        one that ``compare`` found, or that a fit of the same cost certified. Where none is known,
        the figure shows the cost itself, and its axis says so.
    X, y, sample_weight : optional
        The data that the models were fitted on.
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from sklearn_linear_edu import LinearRegression
    >>> model = LinearRegression(optimizer="gd").fit([[0], [1], [2]], [1, 3, 4])
    >>> plot_history(model, "gap", ax=Figure().subplots()).get_ylabel()
    'cost gap J - J*'
    """
    _check(what, by, X, y)
    runs, data, y_label = read_runs(models), (X, y, sample_weight), _y_label(what, models)
    if by == "update":
        curves = [{"": _cost_by_update(run, data)} for run in runs]
    else:
        curves = [_curves(run, what) for run in runs]
    if what == "gap":
        minima = _minima(runs, data) if minimum is None else [minimum] * len(runs)
        if np.isnan(minima).any():
            what, y_label = "cost", f"cost J ({'pass X and y for' if X is None else 'found no'} J*)"
        else:
            curves = [{"": gap(c[""], least)} for c, least in zip(curves, minima, strict=True)]

    ax, framed = axes(ax), _to_frame(runs, curves)
    if what == "gap" or ("score" not in what and spans_decades(framed)):
        ax.set_yscale("log")
    legend_keys = _draw(ax, models, runs, curves, by)
    if any(run.diverged for run in runs) and not all(run.diverged for run in runs):
        frame(
            ax, framed[framed > 0].min() if ax.get_yscale() == "log" else framed.min(), framed.max()
        )
    if by != "time":
        ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    label_axes(ax, {"time": "time (s)", "update": "update"}.get(by, step_name(runs)), y_label)
    ax.grid(alpha=0.25)
    legend(ax, legend_keys)
    return ax


def _check(what: str, by: str, X: Any, y: Any) -> None:
    if what not in _LABELS:
        raise ValueError(f"what must be one of {list(_LABELS)}, not {what!r}.")
    if by not in ("epoch", "iteration", "time", "update"):
        raise ValueError(f'by must be "epoch", "time" or "update", not {by!r}.')
    if (X is None) != (y is None):
        raise ValueError("X and y must be given together.")
    if by == "update" and (X is None or what not in ("cost", "gap")):
        raise ValueError('by="update" draws "cost" or "gap", and needs X and y to compute it.')


def _y_label(what: str, models: Any) -> str:
    classifies = any(is_classifier(run.estimator) for run in read_runs(models))
    label = "accuracy" if "score" in what and classifies else _LABELS[what]
    rows = {"train": "training", "val": "validation"}.get(what.split("_")[0])
    return f"{label} on the {rows} rows" if rows else label


def _curves(run: Run, what: str) -> dict[str, Array]:
    history = run.estimator.history_
    keys = {"": "cost" if what == "gap" else what}
    if what in ("loss", "score"):
        keys = {name: f"{rows}_{what}" for rows, name in _ROWS.items()}
    if not all(key in history for key in keys.values()):
        by_rule = what == "learning_rate"
        remedy = "Only update rules have one." if by_rule else "Fit it with X_val and y_val."
        raise ValueError(f"The history of {run.name!r} has no {what!r} curve. {remedy}")
    # Matplotlib's transforms overflow near the largest float.
    return {part: history[key].clip(-1e100, 1e100) for part, key in keys.items()}


def _cost_by_update(run: Run, data: Data) -> Array:
    if run.estimator.keep_path != "update":
        raise ValueError(f'{run.name!r} has not kept its updates. Fit it with keep_path="update".')
    problem = descended(run.inner, *data)
    return costs_at(problem.J, path_of(run.estimator, problem))


def _minima(runs: list[Run], data: Data) -> list[float]:
    estimators = [run.estimator for run in runs]
    minima = known_minima(estimators)
    for group in by_cost(estimators) if data[0] is not None else ():
        least = solve(runs[group[0]].inner, *data)
        for i in group:
            if estimators[i].history_["cost"].min() < least - 1e-6 * abs(least) - 1e-12:
                raise ValueError(
                    f"{runs[i].name!r} went below the minimum on this X and y, so it was fitted "
                    "on other data. Pass its own, with any sample_weight."
                )
            minima[i] = least
    return minima


def gap(cost: Array, minimum: float) -> Array:
    """Return J - J*, raised to at least J's rounding error, since a log axis cannot show 0."""
    return np.maximum(cost - minimum, np.finfo(float).eps * abs(minimum or 1e-16 * cost[0] or 1.0))


def spans_decades(values: Array) -> bool:
    """Whether the values are better seen on a log axis."""
    positive = values[values > 0]
    return bool(len(positive) and values.min() >= 0 and positive.max() > 20 * positive.min())


def _to_frame(runs: list[Run], curves: list[dict[str, Array]]) -> Array:
    """Return the values that must be in view. Of a diverged run, that is only its start."""
    sound = not all(run.diverged for run in runs)
    return np.concatenate(
        [
            values[:1] if run.diverged and sound else values
            for run, parts in zip(runs, curves, strict=True)
            for values in parts.values()
        ]
    )


def _draw(
    ax: Axes, models: Any, runs: list[Run], curves: list[dict[str, Array]], by: str
) -> list[Line2D]:
    """Draw the curves, and return what the legend needs to explain them."""
    styles, keys = line_styles(models, runs)
    # If the dash pattern already shows a parameter, we draw the training curves faint instead.
    training = {"alpha": 0.3} if any(s["linestyle"] != "-" for s in styles) else {"linestyle": "--"}
    for run, parts, own in zip(runs, curves, styles, strict=True):
        for part, values in parts.items():
            style = own | training if part == "train" else own
            style = (
                style | {"color": color(1)} if len(runs) == 1 and part == "validation" else style
            )
            x = run.estimator.history_["time" if by == "time" else "iteration"]
            x = np.arange(len(values)) if by == "update" else x
            label = f"{run.label}, {part}" if part else run.label
            ax.plot(x, values, marker="o" if len(x) < 12 else "", label=label, **style)
    if len(curves[0]) == 1:
        return keys
    if len(runs) == 1:
        return list(ax.lines[-2:])
    grey: dict[str, Any] = {"color": "0.3"}
    parts_keys = Line2D([], [], label="train", **grey, **training), Line2D([], [], **grey)
    parts_keys[1].set_label("validation")
    return [*keys, *parts_keys]
