"""How well the weights fit: the noise variance, the likelihood, AIC, BIC and R2.

Each is an array with one value for each independent model: a target, a one-vs-rest class, or a
whole softmax.
"""

from functools import partial

import numpy as np

from .._typing import Array
from ..linalg.factor import EPS
from ..losses import Loss
from ..matrices.rows import Rows, add_each
from .fit import Fit


def _losses(loss: Loss, theta: Array, rows: Rows) -> Array:
    return rows.weight @ loss.value(rows.scores(theta), rows.y)


def mean_loss(fit: Fit, weights: Array) -> Array:
    """The mean loss, without the penalty. It is 0 where the residuals are only rounding."""
    J, m = fit.J, fit.J.moments
    loss = J.data.reduce(partial(_losses, J.loss, J.from_user(weights)))
    if not fit.has_noise:
        return loss
    size = np.abs(weights) @ np.append(np.sqrt(m.variance + m.mean**2), [1.0] * J.intercept)
    return np.where(np.sqrt(2 * loss) <= 2 * EPS * size, 0.0, loss)


def noise_variance(S: float, loss: Array, df: Array) -> Array:
    """sigma^2 = RSS / (S - df), or NaN if no rows are left over to estimate it from."""
    return 2 * S * loss / np.where(S - df > 1e-9 * S, S - df, np.nan)


def is_centred(fit: Fit) -> bool:
    """Whether the model has an intercept, of its own or among its columns."""
    m = fit.J.moments
    if fit.J.intercept or not fit.has_noise or ((m.variance == 0) & (m.mean != 0)).any():
        return True
    # A full set of indicators is an intercept too, and shows in residuals that sum to zero.
    bias = np.abs(fit.minimum @ m.mean - m.y_mean)
    return bool((bias <= 1e-10 * np.sqrt(m.y_variance + m.y_mean**2)).all())


def measures(fit: Fit, loss: Array, df: Array, outcomes: bool) -> dict[str, Array]:
    """The measures of fit, under their names in a summary. They need a likelihood, and all but R2
    need y to hold ``outcomes`` of it, not rates or proportions."""
    S, m = fit.total, fit.J.moments
    log_likelihood = null = least = np.full(len(loss), np.nan)
    with np.errstate(all="ignore"):
        if fit.has_noise:
            # log L = -S/2 (log(2 pi RSS / S) + 1), at the most likely noise variance RSS / S
            log_likelihood, least = -S / 2 * (np.log(4 * np.pi * loss) + 1), 0 * loss
            null = (m.y_variance + (not is_centred(fit)) * m.y_mean**2) / 2
        elif fit.likelihood:
            known = fit.J.loss.baseline(m.y_mean, m.y_variance)
            z = known.scores if known else fit.J.loss.best_scores(m.y_mean)
            sums = fit.J.data.reduce_targets(partial(_of_targets, fit.J.loss, z), add_each)
            null, least, constant = (each[: len(loss)] for each in sums)
            log_likelihood = -S * (loss + constant) if outcomes else log_likelihood
        return {
            "df": df,
            "log_likelihood": log_likelihood,
            "aic": 2 * df - 2 * log_likelihood,
            "bic": np.log(S) * df - 2 * log_likelihood,
            # The share of the deviance explained: 1 - RSS / TSS, or McFadden's 1 - log L / log L0
            "r2": 1
            - (loss - least)
            / np.where(null - least > 1e-12 * (not fit.has_noise), null - least, np.nan),
        }


def _of_targets(loss: Loss, z: Array, rows: Rows) -> tuple[Array, ...]:
    """The mean loss at the constant scores z, the least that it could be, and its constant."""
    assert loss.likelihood is not None
    terms = loss.value(z + 0 * rows.y, rows.y), loss.least(rows.y), loss.likelihood.constant(rows.y)
    return tuple(rows.weight @ term for term in terms)


def dispersion(fit: Fit, n_observations: float, df: Array) -> float:
    """Pearson's statistic for each degree of freedom. It is about 1 if the likelihood holds."""
    squares = fit.J.data.reduce(partial(_pearson, fit.J.loss, fit.theta))
    return float((fit.total * squares / np.maximum(n_observations - df, 1)).max())


def _pearson(loss: Loss, theta: Array, rows: Rows) -> Array:
    Z = rows.scores(theta)
    return rows.weight @ (loss.derivative(Z, rows.y) ** 2 / loss.curvature(Z, rows.y).clip(1e-300))
