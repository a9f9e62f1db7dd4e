"""How well the weights fit: the deviance, the likelihood, AIC, BIC and R2.

Each is an array with one value for each independent model: a target, a one-vs-rest class, or a
whole softmax.
"""

from functools import partial

import numpy as np

from .._typing import Array
from ..data.rows import Rows, add_each
from ..linalg.factor import EPS
from ..losses import Loss
from ..losses.facts import Likelihood
from ..objective.baseline import exact_intercepts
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


def holds_counts(fit: Fit, times_weights: bool) -> bool:
    """Whether y, or y times the weights, holds counts that the likelihood could give."""
    return bool(np.isfinite(_sum_of_normalizers(fit, times_weights, np.ones(1))).all())


def _sum_of_normalizers(fit: Fit, are_precisions: bool, dispersion: Array) -> Array:
    """The part of minus the log-likelihood that the loss leaves out."""
    assert fit.likelihood is not None
    of_rows = partial(_normalizers, fit.likelihood, fit.total, are_precisions, dispersion)
    return fit.problem.J.data.reduce_targets(of_rows)


@np.errstate(all="ignore")
def _normalizers(
    likelihood: Likelihood, total: float, are_precisions: bool, dispersion: Array, rows: Rows
) -> Array:
    y, weight = rows.y[rows.weight > 0], total * rows.weight[rows.weight > 0, None]
    precision, repeats = (weight, 1.0) if are_precisions else (np.ones_like(weight), weight)
    return (repeats * likelihood.log_normalizer(y, precision / dispersion)).sum(axis=0)


def has_likelihood(fit: Fit) -> bool:
    """Whether the weighted loss is, up to a constant, minus the log-probability of the data."""
    if not fit.likelihood or fit.weight_kind == "sampling" or fit.class_weighted:
        return False
    return fit.has_dispersion or holds_counts(fit, times_weights=fit.weight_kind == "precision")


def looks_like_exposures(fit: Fit) -> bool:
    """Whether weights that were called frequencies turn y from rates or proportions into counts."""
    if not fit.likelihood or fit.has_dispersion or not fit.weights_repeat_rows:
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


@np.errstate(all="ignore")
def measures(
    fit: Fit, weights: Array, df: Array, dispersion: Array, asked: float | str
) -> dict[str, Array]:
    """The measures of fit, under their names in a summary. Those that do not apply are NaN.

    ``asked`` is the user's ``dispersion`` argument. If it changes a dispersion that the
    distribution fixes, as quasi-Poisson does, there is no likelihood.
    """
    loss, unknown = mean_loss(fit, weights), np.full(len(df), np.nan)
    null, least = _null_and_least_loss(fit) if fit.likelihood else (unknown, unknown)
    log_likelihood = unknown
    if has_likelihood(fit) and (fit.has_dispersion or asked == "auto"):
        log_likelihood = _log_likelihood(fit, loss, dispersion, is_estimated=isinstance(asked, str))
    n_parameters = df + fit.n_estimated_constants
    to_explain = np.where(null - least > 1e-12 * (not fit.has_dispersion), null - least, np.nan)
    return {
        "df": df,
        "dispersion": dispersion,
        # The deviance is twice the loss beyond that of a model which predicts every y exactly.
        "deviance": 2 * fit.total * (loss - least).clip(0),
        "null_deviance": 2 * fit.total * (null - least).clip(0),
        "log_likelihood": log_likelihood,
        "aic": 2 * n_parameters - 2 * log_likelihood,
        "bic": np.log(fit.n_observations) * n_parameters - 2 * log_likelihood,
        # Fraction of deviance explained: 1 - RSS / TSS, or McFadden's 1 - log L / log L0
        "r2": 1 - (loss - least) / to_explain,
    }


def _log_likelihood(fit: Fit, loss: Array, dispersion: Array, is_estimated: bool) -> Array:
    S = fit.total
    if fit.has_noise and is_estimated:
        # The most likely noise variance is RSS / N, where the report divides by N - df.
        dispersion = 2 * S * loss / fit.n_observations
    constant = _sum_of_normalizers(fit, fit.weight_kind == "precision", dispersion)
    return np.where(dispersion == 0, np.inf, -S * loss / dispersion - constant)


def _null_and_least_loss(fit: Fit) -> tuple[Array, Array]:
    """The mean loss of the model with only an intercept and any offset, and of a perfect fit."""
    J, m = fit.J, fit.J.moments
    if fit.has_noise:
        return (m.y_variance + (not is_centred(fit)) * m.y_mean**2) / 2, 0 * m.y_mean
    if J.has_offset:
        b = exact_intercepts(J.loss, J.data, J.baseline.scores)
    else:  # the best constant predicts the mean of y
        known = J.loss.baseline(m.y_mean, m.y_variance)
        b = known.scores if known else J.loss.best_scores(m.y_mean)
    null, least = J.data.reduce_targets(partial(_at_intercepts, J.loss, b), add_each)
    return null, least


def _at_intercepts(loss: Loss, b: Array, rows: Rows) -> tuple[Array, Array]:
    null, least = loss.value(rows.constant_scores(b), rows.y), loss.least(rows.y)
    return rows.weight @ null, rows.weight @ least
