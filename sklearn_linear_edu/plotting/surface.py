"""Contours of the cost, with the optimizers' paths or the penalty's constraint."""

from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.lines import Line2D

from .._typing import Array
from ..objective.cost import Objective
from ..objective.elastic_net import ElasticNet
from ..training.job import Job
from ..training.train import train
from .landscape import Landscape, Plane, contour_levels, window
from .runs import Run, line_styles, read_runs
from .style import COLORS, axes, label_axes, legend

RESOLUTION = 80


def plot_cost_surface(
    models: Any,
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    constraint: bool = False,
    equal: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Draw the contours of the cost J, and each run's path across them.

    Two weights, counting the intercept, are the two axes. With more, the figure is the slice of J
    through its minimum along the paths' two principal directions, and the paths are shadows on it.
    With one weight, it is J's curve, and the steps along it.

    Parameters
    ----------
    models : fitted model, list of them, or dict from label to model
        They must share one cost, and be fitted with ``keep_path``. One model with two weights may
        do without, and is drawn as a point.
    X, y, sample_weight
        The data that they were fitted on.
    constraint : bool, default=False
        For one penalised model of two features: draw the contours of the loss alone, at the best
        intercept, and the weights whose penalty is at most the fit's. That is a diamond for L1 and
        a circle for L2, and at J's minimum it touches a contour.
    equal : bool, default=True
        Give both axes one scale, so that a gradient step crosses the contours at a right angle.
        False stretches the figure to fit the paths.
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from sklearn_linear_edu import LinearRegression
    >>> X, y = [[0], [1], [2]], [1, 3, 4]
    >>> model = LinearRegression(optimizer="gd", keep_path="epoch").fit(X, y)
    >>> plot_cost_surface(model, X, y, ax=Figure().subplots()).get_ylabel()
    'intercept'
    """
    land = Landscape.of(read_runs(models), X, y, sample_weight)
    if constraint:
        return _draw_constraint(land, ax)
    if len(land.runs) > 1 or land.paths[0][0].size > 2:
        require_paths(land.runs)
    draw_surface(ax := axes(ax), models, land, land.plane(), equal)
    return ax


def require_paths(runs: list[Run]) -> None:
    for run in runs:
        if not hasattr(run.estimator, "coef_path_"):
            raise ValueError(f'{run.name!r} has no path to draw. Fit it with keep_path="epoch".')


def draw_surface(
    ax: Axes, models: Any, land: Landscape, plane: Plane, equal: bool = True
) -> list[Line2D]:
    """Draw the cost and the paths, and return the paths' lines."""
    u, v = window(plane.project(land.in_view()), RESOLUTION, equal)
    if land.n_weights == 1:
        curve = land.track(plane, np.linspace(u[0], u[-1], 400).reshape(-1, 1, 1))
        ax.plot(*curve.T, color="0.6", linewidth=2.5, zorder=1)
        ax.set(xlim=(u[0], u[-1]), ylim=ax.get_ylim())
    else:
        _draw_contours(ax, u, v, land.costs(plane, u, v), equal)
    lines, (styles, keys) = [], line_styles(models, land.runs)
    for run, path, style in zip(land.runs, land.drawn_paths(), styles, strict=True):
        style = style | ({"linewidth": 0.8, "zorder": 1.9} if run.diverged else {})
        style.update(marker="o" if len(path) <= 150 else "", markersize=3 if len(path) > 1 else 14)
        lines += ax.plot(*land.track(plane, path).T, label=run.label, **style)
    keys = lines if len(lines) == 1 else keys
    if starts := [path[0] for path in land.paths if len(path) > 1]:
        keys = [*keys, _mark(ax, land.track(plane, np.array(starts)), "s", 6, "start")]
    if land.minimum is not None:
        keys = [*keys, _mark(ax, land.track(plane, land.minimum[None]), "*", 13, "minimum")]
    label_axes(ax, *plane.names)
    legend(ax, keys)
    return lines


def _draw_contours(ax: Axes, u: Array, v: Array, costs: Array, equal: bool = True) -> None:
    ax.set(xlim=(u[0], u[-1]), ylim=(v[0], v[-1]), aspect="equal" if equal else "auto")
    levels, digits = contour_levels(costs, 14)
    if len(levels) > 1:
        shades = [str(grey) for grey in np.linspace(1, 0.8, len(levels) + 1)]
        ax.contourf(u, v, costs, levels, colors=shades, extend="both")
        lines = ax.contour(
            u, v, costs, levels, colors="0.65", linewidths=0.6, linestyles="-", zorder=1.5
        )
        ax.clabel(lines, levels[1::2], fmt=f"%.{digits}g", fontsize=7, colors="0.3", zorder=1.6)


def _mark(ax: Axes, points: Array, marker: str, size: float, label: str) -> Line2D:
    style: dict[str, Any] = {"markerfacecolor": "white", "color": "black", "zorder": 4}
    return ax.plot(*points.T, marker, markersize=size, label=label, **style)[0]


def _draw_constraint(land: Landscape, ax: Axes | None) -> Axes:
    J, penalty = land.J, land.J.penalty
    if len(land.runs) > 1 or J.shape != (1, 2 + J.intercept) or penalty.unpenalized[:2].any():
        raise ValueError(
            "constraint=True needs one model, with one row of two weights, both penalised."
        )
    plane, fit = land.first_two_weights(), land.ends[0][:, :2]
    unpenalized = train(replace(J, penalty=ElasticNet.none(J.shape[1])), Job())
    best = unpenalized.theta[:, :2] if unpenalized.reason == "converged" else np.zeros((0, 2))
    edge = _level_set(J, land.ends[0])
    u, v = window(np.vstack([edge, fit, best]), RESOLUTION)
    losses = land.costs(plane, u, v, loss_only=True)
    reached = land.costs(plane, fit[:, 0], fit[:, 1], loss_only=True)[0]
    _draw_contours(ax := axes(ax), u, v, losses)
    ax.contour(u, v, losses, reached, colors=COLORS[1], linewidths=2)
    ax.axhline(0, color="0.4", linewidth=0.6)
    ax.axvline(0, color="0.4", linewidth=0.6)
    terms = {type(penalty.penalty).__name__: penalty.strength, "L2": penalty.l2}
    kind = " + ".join(name for name, strength in terms.items() if strength.any())
    colors: dict[str, Any] = {"facecolor": to_rgba(COLORS[0], 0.3), "edgecolor": COLORS[0]}
    artists = [
        *ax.fill(
            *edge.T, linewidth=2, zorder=2, label=f"{kind} penalty at most the fit's", **colors
        ),
        Line2D([], [], color=COLORS[1], linewidth=2, label="loss equal to the fit's"),
        *ax.plot(*fit.T, "o", color="black", zorder=5, label="fit"),
    ]
    if len(best):
        artists.append(_mark(ax, best, "*", 13, "least loss"))
    label_axes(ax, *plane.names)
    legend(ax, artists)
    return ax


def _level_set(J: Objective, fit: Array) -> Array:
    """The outline of the allowed weights whose penalty is at most the fit's, by bisection."""
    level, size, outline = J.penalty.value(fit), np.abs(fit[0, :2]).max(), []
    if size == 0:
        return np.zeros((1, 2))
    for angle in np.linspace(0, 2 * np.pi, 181):
        d, low, high = np.array([[np.cos(angle), np.sin(angle), 0]])[:, : J.shape[1]], 1e-4, 1e4
        for _ in range(30):
            r = np.sqrt(low * high)
            low, high = (r, high) if J.penalty.value(r * size * d) <= level else (low, r)
        outline.append(J.penalty.clip(low * size * d)[0, :2])
    return np.array(outline)
