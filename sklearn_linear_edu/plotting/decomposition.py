"""Bias, variance and noise, side by side for several models."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from .._typing import Array
from ..analysis.decomposition import BiasVariance
from .style import MARKERS, PLAIN, axes, color, label_axes, legend


def plot_bias_variance(results: Any, *, xlabel: str = "model", ax: Axes | None = None) -> Axes:
    """Draw the parts of the expected squared error.

    Parameters
    ----------
    results : BiasVariance, or dict of them
        From ``analysis.bias_variance``. Keys that are numbers, such as each model's ``alpha``,
        give a curve for each part and one for their sum. Other keys give stacked bars.
    xlabel : str, default="model"
        What the keys are.
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from sklearn_linear_edu import Ridge
    >>> from sklearn_linear_edu.analysis import bias_variance
    >>> X, y = np.arange(20)[:, None], np.arange(20) % 7
    >>> results = {alpha: bias_variance(Ridge(alpha), X, y, n_rounds=10) for alpha in (1, 1000)}
    >>> ax = plot_bias_variance(results, xlabel="alpha", ax=Figure().subplots())
    >>> [line.get_label() for line in ax.lines]
    ['bias² + noise', 'variance', 'total']
    """
    results = dict(results) if isinstance(results, Mapping) else {"": results}
    if not results or not all(isinstance(r, BiasVariance) for r in results.values()):
        raise TypeError("results must be a result of analysis.bias_variance, or a dict of them.")
    numeric = len(results) > 1 and all(isinstance(key, Real) for key in results)
    keys = sorted(results) if numeric else list(results)
    parts, ax = _parts([results[key] for key in keys]), axes(ax)
    artists = _curves(ax, np.array(keys, float), parts) if numeric else _bars(ax, keys, parts)
    label_axes(ax, xlabel, "expected squared error")
    legend(ax, artists)
    return ax


def _parts(results: list[BiasVariance]) -> dict[str, Array]:
    bias2, variance, noise = np.array([[r.bias2, r.variance, r.noise] for r in results]).T
    if any(r.noise_in_bias for r in results):
        return {"bias² + noise": bias2 + np.nan_to_num(noise), "variance": variance}
    return {"bias²": bias2, "variance": variance, "noise": noise}


def _curves(ax: Axes, x: Array, parts: dict[str, Array]) -> list[Any]:
    lines, total = [], np.sum(list(parts.values()), axis=0)
    for i, (name, values) in enumerate(parts.items()):
        lines += ax.plot(x, values, marker=MARKERS[i], markersize=4, color=color(i), label=name)
    lines += ax.plot(x, total, color="black", linewidth=2.5, label="total")
    if x[0] > 0 and x[-1] > 50 * x[0]:
        ax.set_xscale("log")
    elif (x == x.round()).all():
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    if total.max() > 10 * total.min() > 0:
        ax.set_yscale("log")
    ax.grid(alpha=0.25)
    return lines


def _bars(ax: Axes, keys: list[Any], parts: dict[str, Array]) -> list[Any]:
    bars, places, bottom = [], np.arange(len(keys)), np.zeros(len(keys))
    for i, (name, values) in enumerate(parts.items()):
        bars.append(ax.bar(places, values, 0.6, bottom=bottom, color=color(i), label=name))
        bottom = bottom + values
    ax.set_xticks(places, [str(key) for key in keys], **PLAIN)
    return bars
