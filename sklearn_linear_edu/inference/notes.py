"""What a reader must know before trusting a summary's numbers, in words."""

from collections import Counter
from typing import Any

import numpy as np

from .._typing import Array
from .draw import Draw
from .fit import Fit
from .units import listed


def collinear(names: list[str]) -> str:
    return (
        f"The terms {listed(names, 20)} are collinear or constant: other values of their "
        "coefficients fit exactly as well, so they have no standard errors. Drop the redundant "
        'columns (for categories, with OneHotEncoder(drop="first")), or add an L2 penalty.'
    )


def nearly_collinear(names: list[str], inflation: float) -> str:
    return (
        f"The terms {listed(names)} are nearly collinear, which widens their errors up to "
        f"{inflation**0.5:.3g} times. Together they may matter even if none seems to alone."
    )


def collinear_but_penalized(names: list[str]) -> str:
    return (
        f"The terms {listed(names)} are collinear or constant, so the data do not decide their "
        "coefficients: the penalty shares the effect among them. Read them together."
    )


def one_group(names: list[str]) -> str:
    return (
        f"The terms {listed(names, 20)} each rest on a single group, as a group's own indicator "
        "does. Errors over groups need several, so these have none. The other terms' errors hold."
    )


def one_row(names: list[str]) -> str:
    return (
        f"A single row decides most of {listed(names, 20)}: an outlier in X, a category of one, or "
        "a very large weight. Robust errors then rest on one residual, which the fit has shrunk, "
        "and may be far too small. Refit without the row, merge its category, or trim its weight."
    )


def no_rows_left(fit: Fit, df: float) -> str:
    return (
        f"No degrees of freedom are left: the model has {df:.4g} coefficients and {fit.total:.6g} "
        "rows (a sample weight counts as so many rows), so there are no standard errors."
    )


def dispersed(dispersion: float) -> str:
    return (
        f"y varies {dispersion:.3g} times as much as the likelihood allows (overdispersion), so "
        f'these errors are about {dispersion**0.5:.2g} times too small. Use method="robust", with '
        "one row for each observation."
    )


def failed_resamples(failures: Counter[str], n_resamples: int) -> str:
    causes = ", ".join(f"{count:,} {cause}" for cause, count in failures.items())
    return (
        f"Of {n_resamples:,} resamples, {causes}. They are left out, so the intervals may be too "
        "narrow. Merge rare classes or categories, or add a penalty."
    )


def on_separation(fit: Fit, lost: Array) -> list[str]:
    if not lost.any():
        return []
    names = [fit.units.names[j] for j in np.flatnonzero(lost.any(axis=0))]
    return [
        f"Separation leaves {listed(names)} without a finite estimate where errors are blank. The "
        "other terms are as they would be without the separated rows."
    ]


def on_method(fit: Fit, method: str, n_resamples: int, draw: Draw, df: float) -> list[str]:
    n_rows, unit = draw.n_rows, "rows" if draw.groups is None else "groups"
    if method == "robust" and n_rows < 20 * df and draw.groups is None:
        return [
            f"Robust errors are too small on few rows, and there are {n_rows / df:.3g} for each "
            'coefficient. Compare method="bootstrap".'
        ]
    if method != "bootstrap":
        return []
    held = " The steps before the model are not refitted." * bool(fit.model.steps)
    notes = [f"Intervals are percentiles of {n_resamples:,} refits to resampled {unit}.{held}"]
    if not fit.problem.J.penalty.free.all():
        notes.append(
            "The penalty shrinks the coefficients. The intervals show how the shrunken ones vary "
            "at this alpha, and may miss the true values. There are no p-values."
        )
    elif fit.penalized:
        notes.append("With positive=True a coefficient may sit at 0, so there are no p-values.")
    return notes


def on_positive(fit: Fit, labels: list[Any]) -> list[str]:
    """Which of two classes the constraint favours is easily mistaken."""
    J = fit.J
    if fit.problem.encoding.classes is None or J.shape[0] > 1 or not J.penalty.bounded:
        return []
    pushes = J.at(fit.theta).gradient[0] > J.penalty.strength + 1e-9
    held = np.flatnonzero(J.penalty.positive & pushes & (fit.weights[0] == 0))
    names = [fit.units.names[j + fit.units.has_intercept] for j in held]
    text = f"positive holds {listed(names)} at 0: a term may favour only the class {labels[-1]!r}."
    return [text] if names else []


def on_weights(fit: Fit, method: str, n_rows: float, weighted: bool) -> list[str]:
    if fit.sampled:
        return [
            f"The weights are a survey's, so the errors are those of the {n_rows:,.0f} rows that "
            "were sampled. Strata, which would narrow them, are not counted."
        ]
    notes = []
    if weighted:
        notes.append(
            f"Sample weights count as repeated rows, so the errors are those of {n_rows:,.6g} "
            "rows. They depend on the weights' scale. For a survey's weights, use "
            'weight_kind="sampling".'
        )
    if fit.class_weighted:
        errors = (
            "so do these errors, although a class weight adds no data"
            if method == "classical"
            else "the errors do not, since a class weight adds no data"
        )
        notes.append(f"The measures of fit count class weights as repeated rows; {errors}.")
    return notes


def on_groups(n_groups: int | None) -> list[str]:
    if n_groups is None or n_groups >= 30:
        return []
    return [f"Errors over groups are too small if there are few, and there are {n_groups}."]


def on_distance(fit: Fit, moved: bool) -> list[str]:
    if not moved:
        return []
    return [
        f"The fit converged to its tol, which leaves its weights about {fit.distance:.2g} standard "
        'errors from the minimum. The table is for the minimum, which optimizer="auto" reaches.'
    ]


EXACT = "The fit is exact: the residuals are zero to rounding, so there is nothing to test."
