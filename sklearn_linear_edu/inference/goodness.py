"""How well the weights fit: the noise variance, the likelihood, AIC, BIC and R2.

Each is an array with one value for each independent model: a target, a one-vs-rest class, or a
whole softmax.
"""

from functools import partial

import numpy as np
from scipy.special import gammaln

from .._typing import Array
from ..data.rows import Rows, add_each
from ..linalg.factor import EPS
from ..losses import Loss
from ..losses.facts import Likelihood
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


def noise_variance(fit: Fit, loss: Array, df: Array) -> Array:
    """sigma^2 = RSS / (N - df), or NaN if no observations are left over to estimate it from.

    RSS is the weighted sum of squares, so with precision weights this is for a row of weight 1.
    """
    N = fit.n_observations
    return 2 * fit.total * loss / np.where(N - df > 1e-9 * N, N - df, np.nan)


def holds_counts(fit: Fit, times_weights: bool) -> bool:
    """Whether y, or y times the weights, holds counts that the Poisson or binomial could give."""
    assert fit.likelihood is not None
    total, binomial = fit.total if times_weights else None, fit.likelihood.exponential == "odds"
    return fit.problem.J.data.reduce_targets(partial(_are_counts, total, binomial), min)


def _are_counts(total: float | None, binomial: bool, rows: Rows) -> bool:
    present = rows.weight > 0
    size = np.ones(1) if total is None else total * rows.weight[present, None]
    counts = [size * rows.y[present], size] if binomial else [size * rows.y[present]]
    return all(np.allclose(each, np.rint(each), rtol=1e-6, atol=1e-9) for each in counts)


def has_likelihood(fit: Fit) -> bool:
    """Whether the weighted loss is, up to a constant, minus the log-probability of the data."""
    if not fit.likelihood or fit.weight_kind == "sampling" or fit.class_weighted:
        return False
    return fit.has_noise or holds_counts(fit, times_weights=fit.weight_kind == "precision")


def looks_like_exposures(fit: Fit) -> bool:
    """Whether weights that were called frequencies turn y from rates or proportions into counts."""
    if not fit.likelihood or fit.has_noise or not fit.weights_repeat_rows:
        return False
    return not holds_counts(fit, times_weights=False) and holds_counts(fit, times_weights=True)


def is_centred(fit: Fit) -> bool:
    """Whether the model has an intercept, of its own or among its columns."""
    m = fit.J.moments
    if fit.J.intercept or not fit.has_noise or ((m.variance == 0) & (m.mean != 0)).any():
        return True
    # A full set of indicators is an intercept too, and shows in residuals that sum to zero.
    bias = np.abs(fit.minimum @ m.mean - m.y_mean)
    return bool((bias <= 1e-10 * np.sqrt(m.y_variance + m.y_mean**2)).all())


def measures(fit: Fit, loss: Array, df: Array) -> dict[str, Array]:
    """The measures of fit, under their names in a summary. Those that do not apply are NaN."""
    S, N, m = fit.total, fit.n_observations, fit.J.moments
    log_likelihood = null = least = unknown = np.full(len(loss), np.nan)
    with np.errstate(all="ignore"):
        if fit.has_noise:
            # log L = -N/2 (log(2 pi RSS / N) + 1), at the most likely noise variance RSS / N
            log_likelihood = -N / 2 * (np.log(4 * np.pi * loss * S / N) + 1)
            if fit.weight_kind == "precision":
                # A row of weight s has the variance sigma^2 / s, which adds log(s) / 2.
                log_likelihood += fit.data.reduce_targets(_sum_of_log_weights) / 2
            null, least = (m.y_variance + (not is_centred(fit)) * m.y_mean**2) / 2, 0 * loss
        elif fit.likelihood:
            known = fit.J.loss.baseline(m.y_mean, m.y_variance)
            z = known.scores if known else fit.J.loss.best_scores(m.y_mean)
            sums = fit.J.data.reduce_targets(partial(_of_targets, fit.J.loss, z), add_each)
            null, least, constant = (each[: len(loss)] for each in sums)
            if fit.weight_kind == "precision":
                of_counts = partial(_constant_of_counts, fit.likelihood, S)
                constant = fit.J.data.reduce_targets(of_counts)[: len(loss)] / S
            log_likelihood = -S * (loss + constant)
        if not has_likelihood(fit):
            log_likelihood = unknown
        return {
            "df": df,
            "log_likelihood": log_likelihood,
            "aic": 2 * df - 2 * log_likelihood,
            "bic": np.log(N) * df - 2 * log_likelihood,
            # Fraction of deviance explained: 1 - RSS / TSS, or McFadden's 1 - log L / log L0
            "r2": 1
            - (loss - least)
            / np.where(null - least > 1e-12 * (not fit.has_noise), null - least, np.nan),
        }


def _of_targets(loss: Loss, z: Array, rows: Rows) -> tuple[Array, ...]:
    """Return the mean loss of the null model z, that of the saturated model, and the constant.

    The constant is what must be added to the loss to give the negative log-likelihood.
    """
    assert loss.likelihood is not None
    terms = loss.value(z + 0 * rows.y, rows.y), loss.least(rows.y), loss.likelihood.constant(rows.y)
    return tuple(rows.weight @ term for term in terms)


def _sum_of_log_weights(rows: Rows) -> float:
    return float(np.log(rows.weight[rows.weight > 0]).sum())


def _constant_of_counts(likelihood: Likelihood, total: float, rows: Rows) -> Array:
    """Return the negative log-probability of the counts k = weight * y, less the weighted loss."""
    size = total * rows.weight[:, None]
    k = size * rows.y
    if likelihood.exponential == "odds":
        # A binomial probability has the factor "size choose k".
        return (gammaln(k + 1) + gammaln(size - k + 1) - gammaln(size + 1)).sum(axis=0)
    # The Poisson loss of a rate, times its exposure, equals the Poisson loss of the count.
    return likelihood.constant(k).sum(axis=0)
