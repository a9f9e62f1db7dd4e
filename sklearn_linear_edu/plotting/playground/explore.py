"""Fit the grid, and wrap its recording in a page."""

import html
import json
from importlib import import_module
from importlib.resources import files
from math import prod
from os import PathLike
from pathlib import Path
from string import Template
from typing import Any

from ...analysis.comparison import Comparison
from ...analysis.sweep import choices_of, fit_all
from ...estimators.inputs import is_dask
from ...estimators.wrapped import unwrap
from .recording import record

#: With more runs than this, each would keep too few frames, or the page grow too large to open.
MOST_RUNS = 400
#: The page's scripts, each of which uses only those before it.
SCRIPTS = "recording", "figures", "path", "fit", "curves", "weights", "status", "controls"


class Playground:
    """A page of recorded fits. A notebook shows it, and ``save`` writes it.

    Attributes
    ----------
    runs : dict
        The fitted models by label, as ``analysis.compare`` gives them.
    html : str
        The whole page. It needs no server, kernel or network.
    """

    def __init__(self, runs: Comparison, page: str) -> None:
        self.runs, self.html = runs, page

    def save(self, path: str | PathLike[str]) -> None:
        """Write the page to one HTML file."""
        Path(path).write_text(self.html, encoding="utf-8")

    def __repr__(self) -> str:
        return f"<Playground of {len(self.runs)} runs, {len(self.html) / 1e6:.1f} MB: save(path)>"

    def _repr_html_(self) -> str:
        source = self.html.replace("&", "&amp;").replace("'", "&#39;")
        style = "width: 100%; height: 900px; border: 0"
        return f"<iframe title='Playground' style='{style}' srcdoc='{source}'></iframe>"


def explore(
    model: Any,
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    X_val: Any = None,
    y_val: Any = None,
    coef_init: Any = None,
    intercept_init: Any = None,
    title: str | None = None,
    description: str | None = None,
    **grid: Any,
) -> Playground:
    """Record a fit for each combination of settings, to play with by sliders and menus.

    The panels show the path on the cost's contours, the fit on the data, the learning curves and
    the weights. Each follows a time slider, whose last stop is the fitted model, with its ``coef_``
    and ``intercept_``. A run can be pinned for comparison. A run's warning is shown on the page,
    and is not raised. This function needs the ``explore`` extra.

    Parameters
    ----------
    model, X, y, sample_weight, X_val, y_val, coef_init, intercept_init
        As for ``analysis.compare``. With ``X_val`` the page has validation curves. Every epoch's
        weights are kept, or every update's under ``keep_path="update"``.
    title : str, optional
        The page's heading. By default it is the estimator's name.
    description : str, optional
        Plain text to show under the heading, such as an exercise.
    **grid
        For each parameter, the values to try, or one value for all runs. Numbers get a slider, and
        other values a menu. There may be 400 combinations.

    Returns
    -------
    Playground
        It shows as a notebook cell's value, and ``save("page.html")`` writes it.

    Examples
    --------
    >>> from sklearn_linear_edu import LinearRegression
    >>> model = LinearRegression(optimizer="gd", max_iter=20, tol=None)
    >>> page = explore(model, [[0], [1], [2]], [1, 3, 4], learning_rate=[0.1, 0.5, 2])
    >>> page.runs["learning_rate=2"].stop_reason_
    'diverged'
    """
    plotly, estimator = _plotly_source(), unwrap(model).estimator
    if is_dask(X):
        raise ValueError("A playground needs the data in memory. Pass a sample of the rows.")
    choices = choices_of({"keep_path": estimator.keep_path or "epoch", **grid})
    if (count := prod(map(len, choices.values()))) > MOST_RUNS:
        sizes = " x ".join(f"{len(each)} {name}" for name, each in choices.items() if len(each) > 1)
        raise ValueError(
            f"The grid has {count:,} combinations ({sizes}), and a playground holds {MOST_RUNS}. "
            "Try fewer values."
        )
    arguments = {"sample_weight": sample_weight, "X_val": X_val, "y_val": y_val}
    arguments |= {"coef_init": coef_init, "intercept_init": intercept_init}
    runs = fit_all(model, X, y, choices, arguments)
    recording = record(runs, choices, X, y, sample_weight)
    heading = str(title or type(estimator).__name__)
    return Playground(runs, _page(heading, str(description or ""), recording, plotly))


def _plotly_source() -> str:
    try:
        return import_module("plotly.offline").get_plotlyjs()
    except ImportError as error:
        raise ImportError(
            "explore needs Plotly, which comes with the 'explore' extra. In the package's source "
            'folder, run: pip install ".[explore]"'
        ) from error


def _page(title: str, description: str, recording: dict[str, Any], plotly: str) -> str:
    def read(name: str) -> str:
        return files(__package__).joinpath(name).read_text(encoding="utf-8")

    # With no "<" in it, no name can end the script element that holds the data.
    data = json.dumps(recording, allow_nan=False, separators=(",", ":")).replace("<", "\\u003c")
    script = "\n".join(read(f"{name}.js") for name in SCRIPTS)
    return Template(read("page.html")).substitute(
        title=html.escape(title),
        description=html.escape(description),
        data=data,
        plotly=plotly,
        script=script,
    )
