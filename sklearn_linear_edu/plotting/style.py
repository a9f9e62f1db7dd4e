"""The look that the figures share. A user's text is always drawn as it is, never as TeX."""

from collections.abc import Iterable
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.axes import Axes

#: Okabe and Ito's colours, which colour-blind readers can tell apart, with wine for their yellow.
COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#882255")
MARKERS = "os^DvPX*<>"
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}


def color(i: int) -> str:
    return COLORS[i % len(COLORS)]


def line_style(i: int) -> dict[str, Any]:
    """The i-th line's colour, and a new dash each time the colours run out."""
    return {"color": color(i), "linestyle": ("-", "--", ":", "-.")[i // len(COLORS) % 4]}


def axes(ax: Axes | None) -> Axes:
    return plt.subplots(layout="constrained")[1] if ax is None else ax


def label_axes(ax: Axes, x: str, y: str) -> None:
    ax.set_xlabel(x, **PLAIN)
    ax.set_ylabel(y, **PLAIN)


def legend(ax: Axes, artists: Iterable[Any], **options: Any) -> None:
    """A legend of the artists' labels. Matplotlib's own would drop those that start with "_"."""
    artists = list(artists)
    box = ax.legend(artists, ["-"] * len(artists), fontsize="small", framealpha=0.9, **options)
    for text, artist in zip(box.get_texts(), artists, strict=True):
        text.set(text=artist.get_label(), **PLAIN)
