"""The four residual plots by which a fitted model's assumptions are checked, as in R."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from scipy.special import ndtri

from .._arguments import count
from .._typing import Array
from ..inference import Summary
from .style import COLORS, PLAIN, dots, label_axes

#: The most points on a trend line, and the fewest rows behind each.
MOST_BINS, FEWEST_ROWS_IN_BIN = 20, 8
#: The values of Cook's distance whose contours are drawn.
COOKS_LEVELS = 0.5, 1.0
GUIDE: dict[str, Any] = {"color": "0.45", "linestyle": "--", "linewidth": 1}


def plot_diagnostics(
    report: Summary, *, output: Any = None, n_labels: int = 3, ax: Any = None
) -> Array:
    """Draw the residuals in the four usual ways. Each shows a different fault of a model.

    1. Against the predictions. A curved trend shows a missing term or a wrong link.
    2. Against the quantiles of a normal distribution. Points off the line show heavy tails or skew.
    3. Their size against the predictions. A trend shows that the variance does not follow the loss.
    4. Against the leverage. A row beyond the dashed contours of Cook's distance steers the fit.

    These are deviance residuals, which for least squares are the plain ones. Those of classes and
    of small counts form bands and are far from normal even if the model is right. There, read the
    first plot's trend, which is the mean of the Pearson residuals and should stay near 0.

    Parameters
    ----------
    report : Summary
        From ``inference.summary``.
    output : optional
        Which of ``report.outputs`` to draw, if it has several.
    n_labels : int, default=3
        How many of the most extreme rows to label in each plot.
    ax : four Axes, optional

    Returns
    -------
    ndarray of Axes, of shape (2, 2)

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from sklearn_linear_edu import LinearRegression
    >>> from sklearn_linear_edu.inference import summary
    >>> X, y = np.arange(20)[:, None], np.arange(20) ** 2
    >>> report = summary(LinearRegression().fit(X, y), X, y)
    >>> [ax.get_title() for ax in plot_diagnostics(report, ax=Figure().subplots(2, 2)).flat]
    ['Residuals against predictions', 'Normal Q-Q', 'Scale-location', 'Residuals against leverage']
    """
    if not isinstance(report, Summary):
        raise TypeError(
            f"report must be the result of inference.summary, not a {type(report).__name__}."
        )
    count(0).check("n_labels", n_labels)
    rows, k = _rows_of(report, output)
    if ax is None:
        ax = plt.subplots(2, 2, figsize=(9, 7), layout="constrained")[1]
    if np.size(ax) != 4:
        raise ValueError("ax must hold four Axes, as plt.subplots(2, 2) gives.")
    panels = np.reshape(ax, (2, 2))
    _against_predictions(panels[0, 0], rows, n_labels)
    _against_normal(panels[0, 1], rows, n_labels)
    _scale_location(panels[1, 0], rows, n_labels)
    df, dispersion = np.ravel(report.df)[k], np.ravel(report.dispersion)[k]
    _against_leverage(panels[1, 1], rows, n_labels, df, dispersion)
    if report.exponential == "rate" and rows["fitted"].max() > 10 * rows["fitted"].min():
        for panel in panels[:, 0]:
            panel.set_xscale("log")
    return panels


def _rows_of(report: Summary, output: Any) -> tuple[dict[str, Array], int]:
    """One output's arrays by name, without the rows that have no residual, and its position."""
    influence, outputs = report.influence(), report.outputs or [None]
    if output not in outputs:
        raise ValueError(f"output must be one of {outputs}, not {output!r}.")
    k, n_rows = outputs.index(output), len(influence.rows)
    arrays = {
        name: values if name == "rows" else np.reshape(values, (-1, n_rows))[k]
        for name, values in vars(influence).items()
    }
    if not (known := np.isfinite(arrays["standardized"])).any():
        raise ValueError("The fit is exact, so it has no residuals to draw.")
    return {name: values[known] for name, values in arrays.items()}, k


def _against_predictions(ax: Axes, rows: dict[str, Array], n_labels: int) -> None:
    x, y = rows["fitted"], rows["deviance_residual"]
    _scatter(ax, x, y, rows["rows"], np.abs(y), n_labels)
    ax.axhline(0, **GUIDE)
    _trend(ax, x, rows["pearson_residual"])
    ax.set_title("Residuals against predictions")
    label_axes(ax, "prediction", "residual")


def _against_normal(ax: Axes, rows: dict[str, Array], n_labels: int) -> None:
    order = np.argsort(rows["standardized"])
    y, x = rows["standardized"][order], ndtri((np.arange(len(order)) + 0.5) / len(order))
    _scatter(ax, x, y, rows["rows"][order], np.abs(y), n_labels)
    ax.axline((0, 0), slope=1, **GUIDE)
    ax.set_title("Normal Q-Q")
    label_axes(ax, "quantile of the normal distribution", "standardised residual")


def _scale_location(ax: Axes, rows: dict[str, Array], n_labels: int) -> None:
    x, y = rows["fitted"], np.sqrt(np.abs(rows["standardized"]))
    _scatter(ax, x, y, rows["rows"], y, n_labels)
    _trend(ax, x, y)
    ax.set_ylim(bottom=0)
    ax.set_title("Scale-location")
    label_axes(ax, "prediction", "√|standardised residual|")


def _against_leverage(
    ax: Axes, rows: dict[str, Array], n_labels: int, df: float, dispersion: float
) -> None:
    # With the standardised Pearson residual r, Cook's distance is r^2 h / ((1 - h) df).
    x, r = rows["leverage"], rows["pearson_residual"] / np.sqrt(dispersion * (1 - rows["leverage"]))
    _scatter(ax, x, r, rows["rows"], rows["cooks_distance"], n_labels)
    ax.set_xlim(left=0)
    ax.set(xlim=ax.get_xlim(), ylim=ax.get_ylim(), title="Residuals against leverage")
    h = np.linspace(1e-3, 1, 200) * min(ax.get_xlim()[1], 1.0)
    for level in COOKS_LEVELS:
        contour = np.sqrt(level * df * (1 - h) / h)
        ax.plot(h, contour, h, -contour, **GUIDE)
        if contour[-1] < ax.get_ylim()[1]:
            text = f"Cook's distance {level:g} "
            ax.text(h[-1], contour[-1], text, ha="right", va="top", fontsize="small", color="0.35")
    label_axes(ax, "leverage", "standardised Pearson residual")


def _scatter(ax: Axes, x: Array, y: Array, labels: Array, size: Array, n_labels: int) -> None:
    """Draw the rows, and label those of the greatest ``size``."""
    ax.scatter(x, y, color=COLORS[0], **dots(len(x)))
    ax.margins(0.07)
    for rank, n in enumerate(np.argsort(-size)[:n_labels]):
        # The labels point towards the middle, and alternate above and below so as not to collide.
        is_right = x[n] > np.median(x)
        shift = -4 if is_right else 4, 2 if rank % 2 == 0 else -9
        place: dict[str, Any] = {
            "textcoords": "offset points",
            "ha": "right" if is_right else "left",
        }
        ax.annotate(str(labels[n]), (x[n], y[n]), shift, fontsize="small", **place, **PLAIN)


def _trend(ax: Axes, x: Array, y: Array) -> None:
    """Join the means of y over groups of rows with neighbouring x."""
    if (n_bins := min(len(x) // FEWEST_ROWS_IN_BIN, int(len(x) ** 0.45), MOST_BINS)) > 1:
        # Rows with the same x stay in one group, since their order may say something about y.
        edges = np.unique(np.quantile(x, np.arange(1, n_bins) / n_bins))
        group = np.unique(np.searchsorted(edges, x), return_inverse=True)[1]
        means = (np.bincount(group, values) / np.bincount(group) for values in (x, y))
        ax.plot(*means, color=COLORS[1], linewidth=2)
