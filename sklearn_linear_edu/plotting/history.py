"""Learning curves."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from sklearn.base import is_classifier

from .._typing import Array
from .runs import Run, read_runs, step_name
from .style import axes, label_axes, legend, line_style

_LABELS = {
    "cost": "cost J",
    "gap": "cost gap J - J*",
    "grad_norm": "norm of the gradient",
    "loss": "mean loss",
    "score": "R\N{SUPERSCRIPT TWO}",
    "learning_rate": "learning rate",
}
_COST_PARAMETERS = (
    *("alpha", "C", "l1_ratio", "alpha_scale", "penalty_factor", "positive"),
    *("fit_intercept", "class_weight", "multi_class", "early_stopping", "loss", "penalty"),
)


def plot_history(
    models: Any,
    what: str = "cost",
    *,
    by: str = "epoch",
    minimum: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw how each fit went. A diverged run leaves the frame, and the others keep their scale.

    Parameters
    ----------
    models : fitted model, list of them, or dict from label to model
        Such as the result of ``analysis.compare``.
    what : {"cost", "gap", "grad_norm", "loss", "score", "learning_rate"}, default="cost"
        "gap" is the cost above its minimum J*. "loss" and "score" draw a training and a validation
        curve, and need a fit with ``X_val`` or ``early_stopping``.
    by : {"epoch", "time"}, default="epoch"
        The horizontal axis. For a solver, an epoch is an iteration.
    minimum : float, optional
        J*, for "gap". By default it is the best lower bound that the fits proved, among runs with
        the same cost. With ``tol=None`` they prove none, and the lowest cost seen stands in.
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
    if what not in _LABELS:
        raise ValueError(f"what must be one of {list(_LABELS)}, not {what!r}.")
    if by not in ("epoch", "iteration", "time"):
        raise ValueError(f'by must be "epoch" or "time", not {by!r}.')
    runs, y_label = read_runs(models), _LABELS[what]
    curves = [_curves(run, what) for run in runs]
    if what == "gap":
        floors, proved = _minima(runs) if minimum is None else ([minimum] * len(runs), True)
        curves = [{"": _gap(c[""], floor)} for c, floor in zip(curves, floors, strict=True)]
        y_label = y_label if proved else "cost above the lowest seen"
    if what == "score" and any(is_classifier(run.estimator) for run in runs):
        y_label = "accuracy"
    ax, lines, framed = axes(ax), [], _to_frame(runs, curves)
    _set_scale(ax, what, framed)
    for i, (run, parts) in enumerate(zip(runs, curves, strict=True)):
        x = run.estimator.history_["time" if by == "time" else "iteration"]
        for k, (part, values) in enumerate(parts.items()):
            style = line_style(k if len(runs) == 1 else i)
            style.update({"linestyle": "--"} if part == "train" else {})
            label = f"{run.label}, {part}" if part else run.label
            lines += ax.plot(x, values, marker="o" if len(x) < 12 else "", label=label, **style)
    if any(run.diverged for run in runs) and not all(run.diverged for run in runs):
        _set_limits(ax, framed)
    if by != "time":
        ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    label_axes(ax, "time (s)" if by == "time" else step_name(runs), y_label)
    ax.grid(alpha=0.25)
    legend(ax, lines)
    return ax


def _curves(run: Run, what: str) -> dict[str, Array]:
    history = run.estimator.history_
    keys = {"": "cost" if what == "gap" else what}
    if what in ("loss", "score"):
        keys = {"train": f"train_{what}", "validation": f"val_{what}"}
    if not all(key in history for key in keys.values()):
        remedy = "Only update rules have one." if "" in keys else "Fit it with X_val and y_val."
        raise ValueError(f"The history of {run.name!r} has no {what!r} curve. {remedy}")
    # Matplotlib's transforms overflow near the largest float.
    return {part: history[key].clip(-1e100, 1e100) for part, key in keys.items()}


def _gap(cost: Array, minimum: float) -> Array:
    """J - J*. What is lost in J's rounding is drawn at that level, since a log axis has no 0."""
    return np.maximum(cost - minimum, np.finfo(float).eps * abs(minimum or 1e-16 * cost[0] or 1.0))


def _minima(runs: list[Run]) -> tuple[list[float], bool]:
    """J* for each run, and whether every one of them is a proved bound."""
    keys = [_cost_key(run) for run in runs]
    minima, proved = [], True
    for own, key in zip(runs, keys, strict=True):
        alike = [run.estimator for run, other in zip(runs, keys, strict=True) if other == key]
        if _different_data(alike):
            alike = [own.estimator]
        bounds = [_lower_bound(e) for e in alike if np.isfinite(e.gap_)]
        lowest = min(e.history_["cost"].min() for e in alike)
        minima.append(float(min(max(bounds, default=lowest), lowest)))
        proved = proved and bool(bounds)
    return minima, proved


def _different_data(estimators: list[Any]) -> bool:
    """Whether one fit went below another's proved minimum, which on the same data none can."""
    bound = max((_lower_bound(e) for e in estimators if np.isfinite(e.gap_)), default=-np.inf)
    return any(e.history_["cost"].min() < bound - 1e-9 * abs(bound) for e in estimators)


def _lower_bound(estimator: Any) -> float:
    """From gap_ = (J - J*) / J*. Near a perfect fit gap_ has another denominator, and J* is 0."""
    floor = getattr(estimator, "_resume", {}).get("floor", 0.0)
    cost = estimator.history_["cost"] - floor
    bound = cost[-1] / (1 + estimator.gap_)
    return floor + (bound if bound > 1e-10 * cost[0] else 0.0)


def _cost_key(run: Run) -> Any:
    """Equal for runs that minimise the same cost, given the same data."""
    values = [
        (name, type(value) if hasattr(value, "get_params") else np.asarray(value).tolist())
        for name, value in run.estimator.get_params().items()
        if name.split("__")[0] in _COST_PARAMETERS
    ]
    return type(run.estimator), values, repr(run.inner.steps)


def _to_frame(runs: list[Run], curves: list[dict[str, Array]]) -> Array:
    """The values that must be in view: all of a sound run's, and the start of a diverged one."""
    sound = not all(run.diverged for run in runs)
    return np.concatenate(
        [
            values[:1] if run.diverged and sound else values
            for run, parts in zip(runs, curves, strict=True)
            for values in parts.values()
        ]
    )


def _set_scale(ax: Axes, what: str, values: Array) -> None:
    positive = values[values > 0]
    wide = len(positive) and values.min() >= 0 and positive.max() > 20 * positive.min()
    if what == "gap" or (what != "score" and wide):
        ax.set_yscale("log")


def _set_limits(ax: Axes, values: Array) -> None:
    log = ax.get_yscale() == "log"
    values = np.log(values[values > 0]) if log else values
    low, high = values.min(), values.max()
    span = high - low or abs(high) or 1.0
    limits = np.array([low - 0.05 * span, high + 0.2 * span])
    ax.set_ylim(*(np.exp(limits) if log else limits))
