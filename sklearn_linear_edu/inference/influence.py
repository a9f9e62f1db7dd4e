"""How unusual each row is, and how much it moves the fit (Cook and Weisberg, 1982).

For a generalized linear model, these are the formulas of least squares, applied to the weighted
least-squares problem that Newton's last step solves (Pregibon, 1981).
"""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from .._typing import Array
from .fit import Fit
from .information import with_expected_curvature

#: A row whose leverage is within this of 1 is fitted exactly whatever its y, so it has no residual.
FITTED_EXACTLY = 1e-9


@dataclass(frozen=True, eq=False)
class Influence:
    """What ``Summary.influence`` returns. Each array has an entry for each row of X.

    With several targets or one-vs-rest classes, the arrays have a first axis for those. A row of
    weight 0 has 0 as its leverage and Cook's distance, and NaN elsewhere. For a row with a
    frequency weight, the numbers are those of one of its copies.

    Attributes
    ----------
    leverage : ndarray
        h, the diagonal of the hat matrix: by how much a row's own y moves its prediction. The
        leverages lie between 0 and 1, and add up to the number of coefficients.
    studentized : ndarray
        The residual divided by its standard deviation. For least squares, that comes from a fit
        without the row, as in R's ``rstudent``. Other models use the Pearson residual and the
        dispersion of the whole fit, as statsmodels does. Beyond about 3, a row is an outlier.
    cooks_distance : ndarray
        How far the coefficients would move without the row, relative to their errors. It is exact
        for least squares. Values near 1 are large.
    fitted : ndarray
        The predictions.
    pearson_residual : ndarray
        y minus the prediction, over the standard deviation that y would have at a dispersion of 1.
    deviance_residual : ndarray
        The root of the row's part of the deviance, with the sign of y minus the prediction. For
        least squares without weights, it is the plain residual.
    standardized : ndarray
        The deviance residual divided by sqrt(dispersion (1 - h)), as in R's ``rstandard``.
    rows : ndarray
        The index of X if it was a pandas table, and otherwise the rows' positions.
    """

    leverage: Array
    studentized: Array
    cooks_distance: Array
    fitted: Array
    pearson_residual: Array
    deviance_residual: Array
    standardized: Array
    rows: Array

    def to_frame(self) -> Any:
        """The arrays as a pandas DataFrame, indexed by row or by output and row."""
        import pandas as pd

        index = pd.Index(self.rows, name="row")
        if self.leverage.ndim == 2:
            outputs = range(len(self.leverage))
            index = pd.MultiIndex.from_product([outputs, self.rows], names=["output", "row"])
        names = [each.name for each in fields(self) if each.name != "rows"]
        return pd.DataFrame({name: getattr(self, name).ravel() for name in names}, index=index)


@np.errstate(all="ignore")
def influence_of(
    fit: Fit, leverages: Array, df: Array, dispersion: Array, labels: Any
) -> Influence:
    """The influence of each row. The arguments have an entry, or a row, for each output."""
    rows, loss = fit.J.rows, fit.J.loss
    z, y, weight = rows.scores(fit.theta), rows.y, fit.total * rows.weight[:, None]
    h, precision = leverages.T, np.where(weight > 0, weight, np.nan)
    if fit.weights_repeat_rows:
        h, precision = np.nan_to_num(h / precision), precision / precision

    # The Pearson residual is (y - mu) sqrt(precision / V(mu)).
    slope, curvature = loss.derivative(z, y), with_expected_curvature(loss).curvature(z, y)
    pearson = -slope * np.sqrt(precision / curvature)
    deviance = -np.sign(slope) * np.sqrt(2 * precision * (loss.value(z, y) - loss.least(y)).clip(0))
    # Fitting shrinks the variance of a residual to dispersion * (1 - h).
    deviation = np.sqrt(dispersion * np.where(1 - h > FITTED_EXACTLY, 1 - h, np.nan))
    r = studentized = pearson / deviation
    if fit.has_noise:
        # Without the row, the estimate of the noise variance is (n - r^2) / (n - 1) times as large.
        n = fit.n_observations - df
        studentized = r * np.sqrt((n - 1) / (n - r**2).clip(0))
    cooks_distance = np.where(weight > 0, r**2 * h / ((1 - h) * df), 0.0)

    scores = fit.problem.J.rows.with_offset_restored().scores(fit.minimum)
    fitted = np.where(weight > 0, loss.predict(scores), np.nan)
    arrays = h, studentized, cooks_distance, fitted, pearson, deviance, deviance / deviation
    by_output = [each[:, 0] if len(df) == 1 else each.T for each in arrays]
    return Influence(*by_output, np.arange(len(z)) if labels is None else np.array(labels))  # type: ignore[call-arg]
