"""What a reader must know before trusting a summary's numbers, in words."""

from collections import Counter
from typing import Any

import numpy as np

from .._typing import Array
from .draw import FREQUENCY_HINT, Draw
from .fit import Fit
from .goodness import looks_like_exposures
from .units import listed

#: With fewer groups than this, a z test at the 5% level rejects over 8% of true hypotheses.
FEWEST_GROUPS = 10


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
        f"No degrees of freedom are left: the model has {df:.4g} coefficients and "
        f"{fit.n_observations:.6g} rows, so there are no standard errors."
        + FREQUENCY_HINT
        * (fit.n_observations < fit.J.n_weighted)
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
    if not fit.problem.J.penalty.unpenalized.all():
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
    names = [fit.units.columns[j].name for j in held]
    text = f"positive holds {listed(names)} at 0: a term may favour only the class {labels[-1]!r}."
    return [text] if names else []


def on_weights(fit: Fit, method: str, n_rows: float, weighted: bool) -> list[str]:
    notes = []
    if fit.weight_kind == "sampling":
        notes.append(
            f"The weights are a survey's, so the errors are those of the {n_rows:,.0f} rows that "
            "were sampled. Strata, which would narrow them, are not counted."
        )
    elif weighted and fit.weight_kind == "precision":
        notes.append(
            "The weights are taken as precisions (exposures, trials or inverse variances), so "
            f"each of the {n_rows:,.0f} rows is one observation. If they count repeated rows, use "
            'weight_kind="frequency".'
        )
    elif weighted:
        notes.append(
            f"The weights count repeated rows, so the errors are those of {n_rows:,.6g} rows."
        )
        if looks_like_exposures(fit):
            notes.append(
                "y holds fractions that the weights turn into whole numbers, so the weights look "
                'like exposures or trials. If they are, use weight_kind="precision": as '
                "frequencies they make robust and bootstrap errors far too small."
            )
    if fit.class_weighted:
        errors = (
            'These errors count it as repeated rows all the same, unlike method="robust".'
            if method == "classical"
            else "The errors allow for that."
        )
        notes.append(f"A class weight adds no data, so there is no likelihood or AIC. {errors}")
    return notes


def on_columns(fit: Fit) -> list[str]:
    """Name the offset and the reference levels, which have no line in the table."""
    notes = []
    if (offset := fit.units.offset_column) is not None:
        name = fit.units.columns[offset].name
        notes.append(f"{name!r} is an offset: it is added to the score with the weight 1.")
    if levels := fit.units.reference_levels:
        pairs = [f"{column} = {level!r}" for column, level in levels.items()]
        more = f" and {len(pairs) - 20:,} more" * (len(pairs) > 20)
        notes.append(
            "Each category's coefficients are differences from its reference level: "
            f"{', '.join(pairs[:20])}{more}."
        )
    return notes


def on_constant(fit: Fit) -> list[str]:
    """Give the estimate of a constant that is a parameter of the likelihood."""
    loss: Any = fit.J.loss
    if not fit.n_estimated_constants:
        return []
    values = ", ".join(f"{value:.4g}" for value in np.ravel(loss.constant))
    return [
        f"{loss.constant_name} was estimated as {values}. AIC and BIC count it as a parameter, and "
        "the standard errors take it as known."
    ]


def on_groups(n_groups: int | None) -> list[str]:
    if n_groups is None or not FEWEST_GROUPS <= n_groups < 30:
        return []
    return [f"Errors over groups are too small if there are few, and there are {n_groups}."]


def too_few_groups(n_groups: int) -> str:
    return (
        f"There are only {n_groups} groups. Errors over groups are estimated from how the groups "
        "differ, so these errors and p-values may be far too small. Use smaller groups if those "
        "are independent, or give each group a term of its own and leave out groups."
    )


def on_distance(fit: Fit, moved: bool) -> list[str]:
    if not moved:
        return []
    return [
        f"The fit converged to its tol, which leaves its weights about {fit.distance:.2g} standard "
        'errors from the minimum. The table is for the minimum, which optimizer="auto" reaches.'
    ]


EXACT = "The fit is exact: the residuals are zero to rounding, so there is nothing to test."
