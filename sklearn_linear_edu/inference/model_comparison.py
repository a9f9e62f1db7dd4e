"""The likelihood-ratio test, which compares the fits of two nested models."""

from typing import Any

import numpy as np

from .hypotheses import HypothesisTest, from_statistic
from .nesting import ModelSpace
from .report import Summary


def likelihood_ratio(smaller: Summary, larger: Summary) -> HypothesisTest:
    """Test whether the larger of two nested models fits better than chance would explain.

    The statistic is twice the gain in the log-likelihood. If the smaller model is true, it has
    about a chi-squared distribution, with a degree of freedom for each further coefficient. For
    gamma, Tweedie and quasi-likelihood models, it is the fall in the deviance divided by the larger
    model's dispersion, as in R's ``anova``. For least squares, ``larger.test`` gives an exact test.

    Parameters
    ----------
    smaller, larger : Summary
        The reports of two unpenalised fits, with the same loss, on the same rows in memory. The
        larger model must be able to make every prediction that the smaller one can.

    Returns
    -------
    HypothesisTest

    Examples
    --------
    >>> from sklearn_linear_edu import PoissonRegressor
    >>> from sklearn_linear_edu.inference import summary
    >>> X, y = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), [10, 22, 14, 25]
    >>> smaller = summary(PoissonRegressor(0).fit(X[:, :1], y), X[:, :1], y)
    >>> larger = summary(PoissonRegressor(0).fit(X, y), X, y)
    >>> likelihood_ratio(smaller, larger)
    Likelihood-ratio test: chi2(1) = 7.587, p-value 0.006
    """
    space = _check_nested(smaller, larger)
    has_own_dispersion = larger._uses_t and larger.noise_variance is None
    if has_own_dispersion or np.isnan(larger.log_likelihood).any():
        if space.has_estimated_constant:
            raise ValueError(
                "These reports have no likelihood, so the test would compare their deviances. But "
                "each fit has estimated its own constant of the loss, such as theta, and so has "
                "its own deviance. Give both the number in the larger model's loss_."
            )
        gain = (smaller.deviance - larger.deviance) / larger.dispersion
    else:
        gain = 2 * (larger.log_likelihood - smaller.log_likelihood)
    df = np.rint(np.ravel(larger.df - smaller.df)).astype(int)
    return from_statistic("Likelihood-ratio test", np.ravel(gain).clip(0), df)


def _check_nested(smaller: Any, larger: Any) -> ModelSpace:
    """Raise an error unless the test applies, and return the larger model's space."""
    for report in (smaller, larger):
        if not hasattr(report, "_space"):
            raise TypeError(
                f"likelihood_ratio takes two reports from summary, not a {type(report).__name__}."
            )
    small, large = (each._available("likelihood_ratio", each._space) for each in (smaller, larger))
    if small.rows != large.rows:
        counts = f"{smaller.n_samples:,.10g} and {larger.n_samples:,.10g} rows"
        raise ValueError(
            f"The models were fitted on different rows: they have {counts}, and their y or their "
            "weights differ. Fit both on the same rows, in the same order. If one model's columns "
            "have missing values, drop those rows for both."
        )
    if small.loss != large.loss:
        raise ValueError(
            f"The models are not nested, because their losses differ: {small.loss} and "
            f"{large.loss}. Compare their AIC."
        )
    if (smaller._uses_t, small.given_dispersion) != (larger._uses_t, large.given_dispersion):
        raise ValueError("The reports differ in their dispersion. Give both the same dispersion=.")
    if large.contains(small) and np.all(larger.df > smaller.df):
        return large
    if not small.contains(large):
        raise ValueError(
            "The models are not nested: the smaller one has a column or an offset that is no "
            "combination of the larger one's columns. Compare their AIC."
        )
    if large.contains(small):
        raise ValueError("The models make the same predictions, so there is nothing to test.")
    raise ValueError(
        "The models are nested the other way round. Pass the one with fewer coefficients first."
    )
