"""The optimizers racing on the cost surface, beside the fit as it moves."""

from collections.abc import Callable
from numbers import Integral
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.animation import FuncAnimation
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.base import is_classifier

from .._typing import Array
from .inputs import columns, like, span
from .landscape import Landscape
from .runs import Run, read_runs, step_name
from .style import MARKERS, color, label_axes, legend, line_style
from .surface import draw_surface, require_paths

#: Redraws run i's fit at the given weights.
Redraw = Callable[[int, Array], None]


class Descent(FuncAnimation):
    """An animation that plays in a notebook, and saves a GIF with no program but Python."""

    def __init__(self, figure: Figure, draw: Callable[[Any], Any], **options: Any) -> None:
        self.figure, self.draw_epoch = figure, draw
        super().__init__(figure, draw, **options)

    def save(self, filename: Any, writer: Any = None, *args: Any, **kwargs: Any) -> None:
        gif = str(filename).lower().endswith(".gif")
        super().save(filename, writer or ("pillow" if gif else None), *args, **kwargs)

    def _repr_html_(self) -> str:
        html = self.to_jshtml()
        plt.close(self.figure)  # or the notebook would show a still copy too
        return html

    def __del__(self) -> None:
        """Matplotlib warns of an animation that was never played. Here that is no mistake."""


def animate_descent(
    models: Any,
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    n_frames: int = 50,
    interval: float = 120,
) -> Descent:
    """Animate the runs on the cost surface, epoch by epoch, beside the fits that they stand for.

    The fit is a curve if X has one column, and a boundary for two classes in two columns. Otherwise
    it is the predictions against the targets, or the probability or score of each row's own class.

    Parameters
    ----------
    models : fitted model, list of them, or dict from label to model
        They must share one cost, and be fitted with ``keep_path``.
    X, y, sample_weight
        The data that they were fitted on.
    n_frames : int, default=50
        The most frames. If there are more epochs, the early ones get the larger share.
    interval : float, default=120
        Milliseconds between frames.

    Returns
    -------
    matplotlib.animation.FuncAnimation
        It plays as a notebook cell's value, and ``save("race.gif")`` writes it. It also has
        ``figure``, and ``draw_epoch(epoch)`` for a still.

    Examples
    --------
    >>> from sklearn_linear_edu import LinearRegression
    >>> X, y = [[0], [1], [2]], [1, 3, 4]
    >>> model = LinearRegression(optimizer="gd", keep_path="epoch").fit(X, y)
    >>> race = animate_descent(model, X, y)
    >>> race.draw_epoch(3)
    >>> race.figure.axes[0].get_title()
    'epoch 3'
    >>> plt.close(race.figure)
    """
    if not isinstance(n_frames, Integral) or n_frames < 2:
        raise ValueError(f"n_frames must be an integer of 2 or more, not {n_frames!r}.")
    require_paths(runs := read_runs(models))
    land = Landscape.of(runs, X, y, sample_weight)
    plane = land.plane()
    figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4.2), layout="constrained")
    lines = draw_surface(left, land, plane)
    heads = [left.plot([], [], "o", color=color(i), zorder=5)[0] for i in range(len(runs))]
    redraw = _fit_panel(right, land, X, str(getattr(y, "name", None) or "y"))
    tracks, N = [plane.project(path) for path in land.drawn_paths()], land.J.n_weighted
    clocks = [_epochs(run, len(path), N) for run, path in zip(runs, land.paths, strict=True)]

    def draw(epoch: float) -> None:
        for i, (track, clock) in enumerate(zip(tracks, clocks, strict=True)):
            now = max(int(np.searchsorted(clock, epoch + 1e-9)) - 1, 0)
            lines[i].set_data(*track[: now + 1].T)
            heads[i].set_data(*track[now : now + 1].T)
            redraw(i, land.paths[i][now])
        left.set_title(f"{step_name(runs)} {round(epoch, 2):g}")

    frames = _frames(clocks, n_frames)
    draw(frames[-1])
    _freeze(figure)
    return Descent(figure, draw, frames=frames, interval=interval)


def _freeze(figure: Figure) -> None:
    """Fix the layout and the legends where they suit the last frame, so that they do not jump."""
    figure.draw_without_rendering()
    figure.set_layout_engine("none")
    for ax in figure.axes:
        if box := ax.get_legend():
            box.set_loc(tuple(ax.transAxes.inverted().transform(box.get_window_extent().p0)))


def _epochs(run: Run, length: int, n_rows: int) -> Array:
    """The epoch of each point of the path: fractions, if it has a point for each update."""
    history = run.estimator.history_
    epochs = history["iteration"]
    if length > len(epochs) and "batch_size" in history:
        updates = np.append(0, np.cumsum(np.ceil(n_rows / history["batch_size"][1:])))
        return np.interp(np.linspace(0, updates[-1], length), updates, epochs)
    return np.linspace(0, epochs[-1], length)


def _frames(clocks: list[Array], count: int) -> list[float]:
    """The epochs to show. Descent is fastest at first, so the frames are densest there."""
    moments = np.unique(np.concatenate(clocks).round(9))
    spare = len(moments) - count
    if spare > 0:
        moments = moments[np.arange(count) + (spare * np.linspace(0, 1, count) ** 3).astype(int)]
    return moments.tolist()


def _fit_panel(ax: Axes, land: Landscape, X: Any, y_name: str) -> Redraw:
    ax.set_title("the fit")
    if land.J.shape[0] == 1 and (numbers := _few_columns(X)):
        if len(numbers[1]) == 1:
            return _curves(ax, land, X, y_name)
        if is_classifier(land.runs[0].estimator):
            return _boundaries(ax, land, X)
    return _predictions(ax, land, y_name)


def _few_columns(X: Any) -> tuple[Array, list[str]] | None:
    """X's columns, if it is a table of one or two columns of numbers."""
    try:
        shape = X.shape if hasattr(X, "shape") else np.shape(X[:1])
        return columns(X) if shape[1:] in ((1,), (2,)) else None
    except (TypeError, ValueError):  # text, categories or gaps, which a Pipeline deals with
        return None


def _scorer(land: Landscape, X: Any, grid: Array) -> Callable[[Array], Array]:
    """The function from weights to the scores at the grid's rows."""
    A = land.runs[0].inner.transform(like(X, grid))
    A = A if hasattr(A, "toarray") else np.asarray(A, dtype=np.float64)
    return lambda theta: A @ theta[0, : A.shape[1]] + land.J.intercept * theta[0, -1]


def _curves(ax: Axes, land: Landscape, X: Any, y_name: str) -> Redraw:
    (x, (name,)), y = columns(X), land.J.rows.y
    grid = np.linspace(x.min(axis=0), x.max(axis=0), 200)
    scores = _scorer(land, X, grid)
    ax.scatter(x, y, s=14, color="0.55")
    lines = [ax.plot(grid, 0 * grid, **line_style(i))[0] for i in range(len(land.runs))]
    ax.set(xlim=span(x)[:, 0], ylim=span(y, 0.2)[:, 0])
    estimator = land.runs[0].estimator
    what = "probability" if hasattr(estimator, "predict_proba") else "score"
    label_axes(
        ax, name, f"{what} of {estimator.classes_[1]}" if is_classifier(estimator) else y_name
    )
    return lambda i, theta: lines[i].set_ydata(land.J.loss.predict(scores(theta)))


def _boundaries(ax: Axes, land: Landscape, X: Any) -> Redraw:
    values, names = columns(X)
    corners = span(values)
    u, v = np.meshgrid(*np.linspace(corners[0], corners[1], 60).T)
    scores = _scorer(land, X, np.column_stack([u.ravel(), v.ravel()]))
    points = []
    for k, label in enumerate(land.runs[0].estimator.classes_):
        rows, shade = values[land.J.rows.y[:, 0] == k], ("white", "0.4")[k]
        style: dict[str, Any] = {"marker": MARKERS[k], "color": shade, "edgecolor": "0.4"}
        points.append(ax.scatter(*rows.T, label=str(label), **style))
    ax.set(xlim=corners[:, 0], ylim=corners[:, 1])
    label_axes(ax, *names)
    legend(ax, points)
    drawn: dict[int, Any] = {}

    def redraw(i: int, theta: Array) -> None:
        if i in drawn:
            drawn.pop(i).remove()
        z = scores(theta).reshape(u.shape) - land.J.loss.boundary()
        if z.min() < 0 < z.max():
            drawn[i] = ax.contour(u, v, z, [0], colors=color(i))

    return redraw


def _predictions(ax: Axes, land: Landscape, y_name: str) -> Redraw:
    J, y, estimator = land.J, land.J.rows.y, land.runs[0].estimator

    def shown(theta: Array) -> Array:
        z = J.rows.X.times(theta)
        if not is_classifier(estimator):
            return J.loss.predict(z).ravel()
        own = np.hstack([1 - y, y]) if y.shape[1] == 1 else y
        if hasattr(estimator, "predict_proba"):
            return np.sort((np.exp(J.loss.log_probabilities(z)) * own).sum(axis=1))
        z = z - J.loss.boundary()
        return np.sort(((np.hstack([-z, z]) if y.shape[1] == 1 else z) * own).sum(axis=1))

    if not is_classifier(estimator):
        x, limits = y.ravel(), span(y.ravel(), 0.2)
        ax.axline((x[0], x[0]), slope=1, color="0.55", linewidth=1)
        ax.set(xlim=limits, ylim=limits)
        label_axes(ax, y_name, "prediction")
    else:
        x, likely = np.arange(len(y)), hasattr(estimator, "predict_proba")
        ax.set(ylim=(-0.03, 1.03) if likely else span(np.hstack([shown(t) for t in land.ends])))
        what = "probability" if likely else "score"
        label_axes(ax, "rows, from the worst fitted to the best", f"{what} of the true class")
    dots = [ax.plot(x, 0 * x, ".", color=color(i), alpha=0.6)[0] for i in range(len(land.runs))]
    return lambda i, theta: dots[i].set_ydata(shown(theta))
