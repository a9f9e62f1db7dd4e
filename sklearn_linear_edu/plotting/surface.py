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
from .landscape import Landscape, Plane
from .runs import Run, read_runs
from .style import COLORS, axes, label_axes, legend, line_style

RESOLUTION = 80


def plot_cost_surface(
    models: Any,
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    constraint: bool = False,
    ax: Axes | None = None,
) -> Axes:
    """Draw the contours of the cost J, and each run's path across them.

    Two weights, counting the intercept, are the two axes. With more, the figure is the slice of J
    through its minimum along the paths' two principal directions, and the paths are shadows on it.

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
    plane = land.plane()
    draw_surface(ax := axes(ax), land, plane)
    return ax


def require_paths(runs: list[Run]) -> None:
    for run in runs:
        if not hasattr(run.estimator, "coef_path_"):
            raise ValueError(f'{run.name!r} has no path to draw. Fit it with keep_path="epoch".')


def draw_surface(ax: Axes, land: Landscape, plane: Plane) -> list[Line2D]:
    """Draw the contours and the paths, and return the paths' lines."""
    u, v = _grid(plane.project(land.in_view()))
    _draw_contours(ax, u, v, land.costs(plane, u, v))
    lines = []
    for i, (run, path) in enumerate(zip(land.runs, land.drawn_paths(), strict=True)):
        style = line_style(i)
        if run.diverged:
            style.update(linewidth=0.8, zorder=1.9)
        style.update(marker="o" if len(path) <= 150 else "", markersize=3 if len(path) > 1 else 14)
        lines += ax.plot(*plane.project(path).T, label=run.label, **style)
    marks = []
    if starts := [path[0] for path in land.paths if len(path) > 1]:
        marks.append(_mark(ax, plane.project(np.array(starts)), "s", 6, "start"))
    if land.minimum is not None:
        marks.append(_mark(ax, plane.project(land.minimum[None]), "*", 13, "minimum"))
    ax.set(xlim=(u[0], u[-1]), ylim=(v[0], v[-1]))
    label_axes(ax, *plane.names)
    legend(ax, lines + marks)
    return lines


def _grid(points: Array, square: bool = False) -> tuple[Array, Array]:
    """Grid lines around the points. A thin cloud is widened, to show the contours beside it."""
    middle, half = (points.max(axis=0) + points.min(axis=0)) / 2, np.ptp(points, axis=0) / 2
    if half.max() <= 1e-4 * np.abs(middle).max():  # one point
        half = np.where(middle == 0, 1.0, np.abs(middle))
    half = 1.3 * np.maximum(half, half.max() * (1.0 if square else 0.3))
    u, v = np.linspace(middle - half, middle + half, RESOLUTION).T
    return u, v


def _draw_contours(ax: Axes, u: Array, v: Array, costs: Array) -> None:
    # Levels that grow as squares are evenly spaced around a quadratic's minimum.
    low, high = costs.min(), costs.max()
    levels = np.unique(low + (high - low) * np.linspace(0, 1, 17) ** 2)
    if len(levels) > 2:
        shades = [str(grey) for grey in np.linspace(1, 0.8, len(levels) - 1)]
        ax.contourf(u, v, costs, levels, colors=shades)
        ax.contour(u, v, costs, levels[1:], colors="0.65", linewidths=0.6, zorder=1.5)


def _mark(ax: Axes, points: Array, marker: str, size: float, label: str) -> Line2D:
    style: dict[str, Any] = {"markerfacecolor": "white", "color": "black", "zorder": 4}
    return ax.plot(*points.T, marker, markersize=size, label=label, **style)[0]


def _draw_constraint(land: Landscape, ax: Axes | None) -> Axes:
    J, penalty = land.J, land.J.penalty
    if len(land.runs) > 1 or J.shape != (1, 2 + J.intercept) or penalty.free[:2].any():
        raise ValueError(
            "constraint=True needs one model, with one row of two weights, both penalised."
        )
    plane, fit = land.first_two_weights(), land.ends[0][:, :2]
    free = train(replace(J, penalty=ElasticNet.none(J.shape[1])), Job())
    best = free.theta[:, :2] if free.reason == "converged" else np.zeros((0, 2))
    edge = _level_set(J, land.ends[0])
    u, v = _grid(np.vstack([edge, fit, best]), square=True)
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
    ax.set(xlim=(u[0], u[-1]), ylim=(v[0], v[-1]), aspect="equal")
    label_axes(ax, *plane.names)
    legend(ax, artists, loc="lower left" if fit.min() >= 0 else "best")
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
