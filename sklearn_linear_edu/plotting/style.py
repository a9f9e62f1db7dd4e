"""The look that the figures share. A user's text is always drawn as it is, never as TeX."""

import textwrap
from collections.abc import Iterable
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.legend import Legend

#: Okabe and Ito's colours, which colour-blind readers can tell apart, then five of Paul Tol's.
COLORS = (
    *("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"),
    *("#882255", "#999933", "#332288", "#888888", "#44AA99"),
)
DASHES = ("-", "--", ":", "-.", (0, (8, 2)), (0, (4, 1, 1, 1, 1, 1)))
MARKERS = "os^DvPX*<>"
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}
#: A legend's width in inches, for each character of its longest label and for the line before it.
CHARACTER, HANDLE = 0.066, 0.55


def color(i: int) -> str:
    return COLORS[i % len(COLORS)]


def line_style(i: int) -> dict[str, Any]:
    """The i-th line's colour, and a new dash each time the colours run out."""
    return {"color": color(i), "linestyle": DASHES[i // len(COLORS) % len(DASHES)]}


def dots(count: int) -> dict[str, Any]:
    """How to scatter so many points: the more there are, the smaller and the fainter."""
    crowding = max(count / 200, 1.0)
    style = {"s": max(26 / crowding**0.6, 1.0), "alpha": max(crowding**-0.2, 0.2)}
    return style | {"linewidth": 0.5 if crowding < 3 else 0.0, "rasterized": crowding > 10}


def axes(ax: Axes | None) -> Axes:
    return plt.subplots(layout="constrained")[1] if ax is None else ax


def label_axes(ax: Axes, x: str, y: str) -> None:
    ax.set_xlabel(x, **PLAIN)
    ax.set_ylabel(y, **PLAIN)


def frame(ax: Axes, low: float, high: float) -> None:
    """Set the vertical limits around these values, on a linear or a log axis."""
    scale = ax.yaxis.get_transform()
    low, high = scale.transform(np.array([low, high]))
    margin = 0.08 * (high - low or abs(high) or 1.0)
    ax.set_ylim(*scale.inverted().transform(np.array([low - margin, high + margin])))


def legend(ax: Axes, artists: Iterable[Any], beside: bool = False) -> None:
    """A legend of the artists' labels, below the Axes or beside it, where it covers nothing."""
    artists, first = list(artists), ax.get_legend() is None
    labels = [_wrapped(ax, artist.get_label()) for artist in artists]
    place: dict[str, Any] = {"loc": "center left", "bbox_to_anchor": (1, 0.5)}
    if not beside:
        place = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "borderaxespad": 4.4}
        place["ncols"] = _columns(ax, [artist.get_label() for artist in artists])
    # The labels are set afterwards, since Matplotlib would drop those that start with "_".
    box = ax.legend(artists, ["-"] * len(artists), fontsize="small", frameon=False, **place)
    for text, label in zip(box.get_texts(), labels, strict=True):
        text.set(text=label, **PLAIN)
    for handle in box.legend_handles:
        if isinstance(handle, PathCollection):
            handle.set(sizes=[26], alpha=1.0)
    if first:
        _make_room(ax, box, beside)


def _wrapped(ax: Axes, label: str) -> str:
    """The label, broken between words if it would run past the edges of the figure."""
    inches = 0.85 * ax.figure.bbox.width / ax.figure.dpi
    most = max(int((inches - HANDLE) / CHARACTER), 20)
    return label if len(label) <= most else textwrap.fill(label, most, break_long_words=False)


def _columns(ax: Axes, labels: list[str]) -> int:
    """As few rows as the Axes' width allows, filled evenly."""
    inches = ax.get_position(original=True).width * ax.figure.bbox.width / ax.figure.dpi
    widths = [HANDLE + CHARACTER * len(label) for label in labels]
    for rows in range(1, len(labels)):
        columns = np.array_split(widths, -(-len(labels) // rows))
        if sum(column.max() for column in columns) <= 1.15 * inches:
            return len(columns)
    return 1


def _make_room(ax: Axes, box: Legend, beside: bool) -> None:
    """In a figure that does not lay itself out, the legend takes its room from the Axes."""
    figure = ax.figure.figure
    if figure.get_layout_engine() is None:
        size = box.get_window_extent().transformed(ax.figure.transSubfigure.inverted())
        left, bottom, width, height = ax.get_position(original=True).bounds
        taken = min(size.width, width / 2) if beside else min(size.height, height / 2)
        narrower = left, bottom, width - taken, height
        ax.set_position(narrower if beside else (left, bottom + taken, width, height - taken))
        ax.set_in_layout(True)
