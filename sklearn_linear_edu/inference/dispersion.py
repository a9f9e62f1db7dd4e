"""Estimate the dispersion, and detect counts that vary more than their likelihood allows.

A Poisson or binomial likelihood fixes the variance once the mean is known. If the real variance is
phi times that (overdispersion), then classical errors and the posterior's intervals are too
narrow by the factor sqrt(phi).
"""

from functools import partial

import numpy as np
from scipy import stats

from .._typing import Array
from ..data.rows import Rows
from ..losses import Loss
from .fit import Fit
from .goodness import looks_like_exposures, mean_loss
from .information import with_expected_curvature

#: The dispersion above which we warn. Errors are then too small by more than a fifth.
LARGE_DISPERSION = 1.5
#: The p-value that Pearson's test must also reach, so that chance alone seldom gives a warning.
SIGNIFICANCE = 1e-3


def pearson_dispersion(fit: Fit, df: Array, weights: Array) -> Array:
    """phi = sum_n s_n (y_n - mu_n)^2 / V(mu_n) / (N - df), for each output at these weights.

    For least squares that is the noise variance, RSS / (N - df). With precision weights it is for a
    row of weight 1. It is NaN if no observations are left over to estimate it from.
    """
    N = fit.n_observations
    mean = 2 * mean_loss(fit, weights) if fit.has_noise else _pearson(fit, weights)
    return fit.total * mean / np.where(N - df > 1e-9 * N, N - df, np.nan)


def overdispersion(fit: Fit, df: Array) -> UserWarning | None:
    """The warning for a fit with ``df`` effective coefficients, if its y is overdispersed."""
    classifies = fit.problem.encoding.classes is not None
    # One class label has the variance p (1 - p) whatever the truth is, unless a weight says less.
    if fit.has_dispersion or (classifies and (fit.weights_repeat_rows or fit.class_weighted)):
        return None
    exposures = looks_like_exposures(fit)
    residual_df = np.maximum((fit.J.n_weighted if exposures else fit.n_observations) - df, 1)
    # The dispersion is about 1 if the likelihood holds.
    pearson = fit.total * _pearson(fit, fit.minimum)
    dispersion = pearson / residual_df
    found = (dispersion > LARGE_DISPERSION) & (stats.chi2.sf(pearson, residual_df) < SIGNIFICANCE)
    if not found.any():
        return None
    phi, method = dispersion[found].max(), "bootstrap" if fit.penalized else "robust"
    # Robust errors that took an exposure for repeated rows would be smaller still.
    kind = ' and weight_kind="precision"' if exposures else ""
    text = (
        f"y varies {phi:.3g} times as much as the likelihood allows (overdispersion), so these "
        f"errors and intervals are about {phi**0.5:.2g} times too small. Use summary with "
        f'method="{method}"{kind}.'
    )
    if not (fit.penalized or len(fit.J.null_directions)):
        text += ' Or dispersion="pearson" widens them by that factor, as a quasi-likelihood does.'
    text += " If several rows belong to one person or place, pass groups instead."
    if classifies:
        text += ' But if each weight counts rows with the same label, use weight_kind="frequency".'
    return UserWarning(text)


def _pearson(fit: Fit, weights: Array) -> Array:
    """The weighted mean of (y - mu)^2 / V(mu)."""
    return fit.J.data.reduce(partial(_mean_pearson, fit.J.loss, fit.J.from_user(weights)))


def _mean_pearson(loss: Loss, theta: Array, rows: Rows) -> Array:
    # With g = d mu / dz, the slope is (mu - y) g / V(mu), and the expected curvature g^2 / V(mu).
    Z = rows.scores(theta)
    curvature = with_expected_curvature(loss).curvature(Z, rows.y).clip(1e-300)
    return rows.weight @ (loss.derivative(Z, rows.y) ** 2 / curvature)
