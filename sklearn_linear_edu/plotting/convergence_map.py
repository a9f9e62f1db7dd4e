"""How near to the minimum a fit gets, over a grid of two settings."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize
from matplotlib.patches import Patch

from ..analysis.best_rate import arrival
from ..analysis.minimum import final_cost, known_minima
from ..analysis.sweep import choices_of, fit_all
from ..estimators.wrapped import unwrap
from .history import gap
from .style import PLAIN, axes, label_axes, legend

#: The most values that an axis names.
MOST_TICKS = 8
DIVERGED = "0.85"


def plot_convergence_map(
    model: Any,
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    coef_init: Any = None,
    intercept_init: Any = None,
    ax: Axes | None = None,
    **two_lists: Any,
) -> Axes:
    """Fit the model for each pair of two settings, and colour the pair by the cost gap J - J*.

    Runs that diverge are grey, and a star marks the best run. All runs have the same start and
    seed. To give them the same budget too, set ``max_iter`` and ``tol=None``. If J has no known
    minimum, the colour is the cost itself, and the colour bar says so.

    Parameters
    ----------
    model : estimator, Pipeline or fitted search
        Gives the settings that the runs share. It is not changed.
    X, y, sample_weight, coef_init, intercept_init
        As for ``analysis.compare``.
    ax : Axes, optional
    **two_lists
        Two parameters, each with a list of values. The first goes along the horizontal axis. Any
        other parameter that is named here takes a single value, for all runs.

    Returns
    -------
    Axes

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from sklearn_linear_edu import LinearRegression
    >>> model = LinearRegression(optimizer="momentum", max_iter=30, tol=None)
    >>> grid = {"learning_rate": [0.1, 1, 10], "optimizer__beta": [0, 0.5, 0.9]}
    >>> ax = Figure().subplots()
    >>> plot_convergence_map(model, [[0], [1], [2]], [1, 3, 4], ax=ax, **grid).get_ylabel()
    'beta'
    """
    choices = choices_of(two_lists)
    swept = {name: list(map(str, texts)) for name, texts in choices.items() if None not in texts}
    if len(swept) != 2:
        raise ValueError(
            f"plot_convergence_map needs exactly two parameters with lists of values, but it got "
            f"{list(swept)}. For example: learning_rate=[0.1, 1], optimizer__beta=[0, 0.9]."
        )
    arguments = {"sample_weight": sample_weight, "X_val": None, "y_val": None}
    arguments |= {"coef_init": coef_init, "intercept_init": intercept_init}
    fits = [unwrap(run).estimator for run in fit_all(model, X, y, choices, arguments).values()]
    (across, columns), (upwards, rows) = swept.items()
    values, label = _final_gaps(fits)
    grid = np.ma.masked_invalid(values).reshape(len(columns), len(rows)).T

    ax, keys = axes(ax), list[Any]()
    if grid.count():
        norm = LogNorm() if grid.min() > 0 else Normalize()
        image = ax.imshow(grid, "viridis_r", norm, origin="lower", aspect="auto")
        ax.figure.colorbar(image, ax=ax, label=label)
        j, i = divmod(_best(fits, values), len(rows))
        label = f"best: {_short(across)}={columns[j]}, {_short(upwards)}={rows[i]}"
        keys += ax.plot(
            j, i, "*", markersize=13, color="black", markerfacecolor="white", label=label
        )
    if grid.count() < grid.size:
        keys.append(Patch(facecolor=DIVERGED, label="diverged"))
    ax.set(facecolor=DIVERGED, xlim=(-0.5, len(columns) - 0.5), ylim=(-0.5, len(rows) - 0.5))
    for axis, texts in (ax.xaxis, columns), (ax.yaxis, rows):
        places = range(0, len(texts), -(-len(texts) // MOST_TICKS))
        axis.set_ticks(places, [texts[i] for i in places], **PLAIN)
    label_axes(ax, _short(across), _short(upwards))
    legend(ax, keys)
    return ax


def _final_gaps(fits: list[Any]) -> tuple[list[float], str]:
    """Return each run's last gap, or NaN if it diverged, and a label that says what they are."""
    costs, minima = [final_cost(fit) for fit in fits], known_minima(fits)
    label = "cost J at the end (found no J*)"
    if not np.isnan(minima).any():
        starts = [fit.history_["cost"][0] for fit in fits]
        ends = zip(starts, costs, minima, strict=True)
        costs = [gap(np.array([start, cost]), least)[1] for start, cost, least in ends]
        label = "cost gap J - J* at the end"
    diverged = [fit.stop_reason_ == "diverged" for fit in fits]
    return np.where(diverged, np.nan, costs).tolist(), label


def _best(fits: list[Any], values: list[float]) -> int:
    """Return the place of the run with the least value. Of equals, the first to arrive wins."""
    least = np.nanmin(values)
    equals = [i for i, value in enumerate(values) if value <= 1.001 * least or value == least]
    return min(equals, key=lambda i: arrival(fits[i], final_cost(fits[i])))


def _short(name: str) -> str:
    return name.split("__")[-1]
