"""The figures of a course on linear models, on Matplotlib, and a playground.

Each ``plot_*`` function takes data and ``ax=None``, and returns the Axes that it drew on. Those
that take a model also see through a Pipeline and a fitted search.
"""

try:
    import matplotlib  # noqa: F401
except ImportError as error:
    raise ImportError(
        "sklearn_linear_edu.plotting needs Matplotlib, which comes with the 'plot' extra. In the "
        'package\'s source folder, run: pip install ".[plot]"'
    ) from error

from .animation import animate_descent
from .bases import plot_basis
from .coefficients import plot_coefficients, plot_regularization_path
from .convergence_map import plot_convergence_map
from .decomposition import plot_bias_variance
from .diagnostics import plot_diagnostics
from .fit import plot_fit
from .history import plot_history
from .playground.explore import Playground, explore
from .regions import plot_decision_regions
from .style import COLORS
from .surface import plot_cost_surface
from .validation import plot_validation_curve

__all__ = [
    "COLORS",
    "Playground",
    "animate_descent",
    "explore",
    "plot_basis",
    "plot_bias_variance",
    "plot_coefficients",
    "plot_convergence_map",
    "plot_cost_surface",
    "plot_decision_regions",
    "plot_diagnostics",
    "plot_fit",
    "plot_history",
    "plot_regularization_path",
    "plot_validation_curve",
]
