"""How well the weights fit: the noise variance, the likelihood, AIC, BIC and R2.

Each is an array with one value for each independent model: a target, a one-vs-rest class, or a
whole softmax.
"""

from functools import partial

import numpy as np
from scipy.special import xlogy

from .._typing import Array
from ..matrices.rows import Rows
from ..objective.coordinates import EPS
from ..objective.losses import Loss
from .fit import Fit


def _losses(loss: Loss, theta: Array, rows: Rows) -> Array:
    Z = rows.scores(theta)
    models = [slice(None)] if loss.coupled else [slice(k, k + 1) for k in range(len(theta))]
    return np.array([rows.weight @ loss.value(Z[:, k], rows.y[:, k]) for k in models])


def mean_loss(fit: Fit, weights: Array) -> Array:
    """The mean loss, without the penalty. It is 0 where the residuals are only rounding."""
    J, m = fit.J, fit.J.moments
    loss = J.data.reduce(partial(_losses, J.loss, J.from_user(weights)))
    if not J.loss.quadratic:
        return loss
    size = np.abs(weights) @ np.append(np.sqrt(m.variance + m.mean**2), [1.0] * J.intercept)
    return np.where(np.sqrt(2 * loss) <= 2 * EPS * size, 0.0, loss)


def noise_variance(S: float, loss: Array, df: Array) -> Array:
    """sigma^2 = RSS / (S - df), or NaN if no rows are left over to estimate it from."""
    return 2 * S * loss / np.where(S - df > 1e-9 * S, S - df, np.nan)


def is_centred(fit: Fit) -> bool:
    """Whether the model has an intercept, of its own or among its columns."""
    m = fit.J.moments
    if fit.J.intercept or not fit.J.loss.quadratic or ((m.variance == 0) & (m.mean != 0)).any():
        return True
    # A full set of indicators is an intercept too, and shows in residuals that sum to zero.
    bias = np.abs(fit.minimum @ m.mean - m.y_mean)
    return bool((bias <= 1e-10 * np.sqrt(m.y_variance + m.y_mean**2)).all())


def measures(fit: Fit, loss: Array, df: Array) -> dict[str, Array]:
    """The measures of fit, under their names in a summary."""
    S, m = fit.total, fit.J.moments
    with np.errstate(all="ignore"):
        if fit.J.loss.quadratic:
            # log L = -S/2 (log(2 pi RSS / S) + 1), at the most likely noise variance RSS / S
            log_likelihood = -S / 2 * (np.log(4 * np.pi * loss) + 1)
            null = (m.y_variance + (not is_centred(fit)) * m.y_mean**2) / 2
        else:
            log_likelihood, p = -S * loss, m.y_mean
            null = -xlogy(p, p).sum() if fit.J.loss.coupled else -xlogy(p, p) - xlogy(1 - p, 1 - p)
        return {
            "df": df,
            "log_likelihood": log_likelihood,
            "aic": 2 * df - 2 * log_likelihood,
            "bic": np.log(S) * df - 2 * log_likelihood,
            # 1 - RSS / TSS for a regressor, and McFadden's 1 - log L / log L0 for a classifier
            "r2": 1 - loss / np.where(null > 0, null, np.nan),
        }
