"""What a report keeps for its tests, intervals and influence, or why it cannot give them.

A report keeps a few numbers for each row, and never X. So it stays valid if the data changes.
"""

from typing import Any

import numpy as np

from .._typing import Array
from .findings import Findings, Request
from .fit import Fit
from .influence import influence_of
from .information import Information
from .nesting import ModelSpace


def for_methods(
    fit: Fit,
    information: Information,
    request: Request,
    found: Findings,
    measures: dict[str, Array],
    row_labels: Any,
) -> dict[str, Any]:
    """Return the report's private fields. A string in the place of one says why it is missing."""
    df = measures["df"]
    if (influence := _obstacle_to_influence(fit, df)) is None:
        expected = information.expected() if request.method == "robust" else information
        influence = influence_of(fit, expected.leverages, df, measures["dispersion"], row_labels)  # type: ignore[assignment]
    return {
        "_influence": influence,
        "_space": _obstacle_to_comparison(fit, request)
        or ModelSpace.of(information, request.dispersion),
        "_predictor": found.predictor or _obstacle_to_intervals(request, found),
        "_penalized": fit.penalized,
        "_terms_of_columns": fit.units.terms_of_columns(_are_indicators(fit)),
    }


def _are_indicators(fit: Fit) -> Array:
    """Whether each column held only 0 and 1 before any scaler."""
    slope, shift = np.array([(each.slope, each.offset) for each in fit.units.columns]).T
    mean, variance = (fit.J.moments.mean - shift) / slope, fit.J.moments.variance / slope**2
    return np.isclose(variance, mean * (1 - mean), rtol=1e-5, atol=1e-12)


def _obstacle_to_likelihood(fit: Fit) -> str | None:
    if fit.flaw:
        return f"needs a fit at its minimum. {fit.flaw}"
    if not fit.likelihood:
        return (
            f"needs a likelihood, and the {type(fit.J.loss).__name__} loss is not known to be one."
        )
    if not fit.J.data.in_memory:
        return "keeps some numbers for each row, and so needs X in memory, not in Dask."
    return None


def _obstacle_to_influence(fit: Fit, df: Array) -> str | None:
    if len(fit.J.null_directions):
        return 'needs one residual for each row, which a softmax lacks. Use multi_class="ovr".'
    if (obstacle := _obstacle_to_likelihood(fit)) or not np.isnan(df).any():
        return obstacle
    return "needs the Hessian, which is too large here, or is not known under this penalty."


def _obstacle_to_comparison(fit: Fit, request: Request) -> str | None:
    if fit.penalized:
        return (
            "needs the greatest likelihood, which a penalty or positive=True keeps the fit from "
            "reaching. Fit with alpha=0."
        )
    if obstacle := _obstacle_to_likelihood(fit):
        return obstacle
    if request.method != "classical":
        return (
            f"trusts the likelihood, as classical errors do, but this report has {request.method} "
            "ones. Use its method test, which allows for the same things as they do."
        )
    if fit.class_weighted:
        return "needs a likelihood, and a loss with class weights is not one. Fit without them."
    return None


def _obstacle_to_intervals(request: Request, found: Findings) -> str:
    if request.method == "bootstrap":
        return (
            "needs classical or robust errors, and so a smooth loss with no penalty. For a "
            "likelihood under an L2 penalty, use posterior(model, X, y).predict_interval."
        )
    return "needs an error for every term. " + " ".join(map(str, found.problems))
