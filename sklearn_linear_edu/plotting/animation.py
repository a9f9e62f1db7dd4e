"""The optimizers racing on the cost surface, beside the fit as it moves."""

import re
from collections.abc import Callable
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.animation import FuncAnimation
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .._arguments import count
from .._typing import Array
from .landscape import Landscape
from .runs import epochs_of, line_styles, moments_of, place_at, read_runs, step_name
from .style import MARKERS, dots, label_axes, legend
from .surface import draw_surface, require_paths
from .views import Curve, Predictions, Regions, lead, view_of

#: Characters for the buttons of Matplotlib's player, which would fetch a font of icons.
_ICONS = {"minus": "slower", "plus": "faster", "fast-backward": "|&lt;", "fast-forward": "&gt;|"}
_ICONS |= {"step-backward": "&lt;", "step-forward": "&gt;", "pause": "pause", "play": "play"}
_ICONS |= {"play fa-flip-horizontal": "back"}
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
        html = re.sub(r"<link[^>]*font-awesome[^>]*>", "", html)
        html = re.sub(r"width: 36px;", "padding: 0 0.4em;", html)  # words are wider than icons
        return re.sub(r'<i class="fa fa-([^"]+)"></i>', lambda icon: _ICONS[icon[1]], html)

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

    The fit is a curve if X has one column, and the classes' boundaries if it has two. Otherwise
    it is the predictions against the targets, or the probability or score of each row's own class.

    Parameters
    ----------
    models : fitted model, list of them, or dict from label to model
        They must share one cost, and be fitted with ``keep_path``.
    X, y, sample_weight
        The data that they were fitted on.
    n_frames : int, default=50
        The most frames. If there are more epochs, the early ones get more of the frames.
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
    count(2).check("n_frames", n_frames)
    require_paths(runs := read_runs(models))
    land = Landscape.of(runs, X, y, sample_weight)
    plane = land.plane()
    figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4.8), layout="constrained")
    lines, styles = draw_surface(left, models, land, plane), line_styles(models, runs)[0]
    heads = [left.plot([], [], "o", color=style["color"], zorder=5)[0] for style in styles]
    redraw = _fit_panel(right, view_of(land, X, y, side=100), styles)
    tracks, N = [land.track(plane, path) for path in land.drawn_paths()], land.J.n_weighted
    clocks = [epochs_of(run, len(path), N) for run, path in zip(runs, land.paths, strict=True)]

    def draw(epoch: float) -> None:
        for i, (track, clock) in enumerate(zip(tracks, clocks, strict=True)):
            now = place_at(clock, epoch)
            lines[i].set_data(*track[: now + 1].T)
            heads[i].set_data(*track[now : now + 1].T)
            redraw(i, land.paths[i][now])
        left.set_title(f"{step_name(runs)} {round(epoch, 2):g}")

    frames = moments_of(clocks, n_frames).tolist()
    draw(frames[-1])
    figure.draw_without_rendering()
    figure.set_layout_engine("none")  # or the panels would jump as the title changes
    return Descent(figure, draw, frames=frames, interval=interval)


def _fit_panel(
    ax: Axes, view: Curve | Regions | Predictions, styles: list[dict[str, Any]]
) -> Redraw:
    ax.set(title="the fit", xlim=view.corners[:, 0], ylim=view.corners[:, 1])
    label_axes(ax, *view.names)
    if isinstance(view, Regions):
        return _boundaries(ax, view, styles)
    if isinstance(view, Curve):
        ax.scatter(*view.points.T, color="0.55", **dots(2 * len(view.points)))
    else:
        size = dots(len(view.x))["s"] ** 0.5
        styles = [s | {"linestyle": "", "marker": ".", "markersize": size} for s in styles]
        if view.what == "prediction":
            ax.axline((view.x[0], view.x[0]), slope=1, color="0.55", linewidth=1)
    lines = [ax.plot(view.x, 0 * view.x, **style)[0] for style in styles]
    return lambda i, theta: lines[i].set_ydata(view.heights(theta))


def _boundaries(ax: Axes, view: Regions, styles: list[dict[str, Any]]) -> Redraw:
    """The colours stand for the runs, so the classes are told by their markers and greys."""
    keys, greys = [], np.linspace(1, 0.35, len(view.classes))
    for k, label in enumerate(view.classes):
        look = dots(len(view.points))
        look.update(marker=MARKERS[k % 10], color=str(greys[k]), edgecolor="0.3", linewidth=0.4)
        keys.append(ax.scatter(*view.points[view.codes == k].T, label=label, **look))
    legend(ax, keys)
    drawn: list[list[Any]] = [[] for _ in styles]

    def redraw(i: int, theta: Array) -> None:
        while drawn[i]:
            drawn[i].pop().remove()
        scores, style = view.scores(theta), styles[i]
        look = {"colors": style["color"], "linestyles": [style["linestyle"]], "zorder": 3}
        for k in range(1, len(view.classes)):  # the first class's boundary is among the others'
            z = lead(scores, k)
            if z.min() < 0 < z.max():
                drawn[i].append(ax.contour(view.u, view.v, z, [0], **look))

    return redraw
