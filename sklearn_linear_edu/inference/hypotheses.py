"""Test several coefficients at once: by Wald's test on one fit, or by comparing two fits."""

from dataclasses import dataclass
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import stats

from .._typing import Array
from ..linalg.factor import right_svd
from . import tables
from .units import listed

if TYPE_CHECKING:
    from .report import Summary

#: The terms' correlation matrix counts as singular if its root has a singular value below this.
SINGULAR = 1e-7


@dataclass(frozen=True, eq=False, repr=False)
class HypothesisTest:
    """What ``Summary.test`` and ``likelihood_ratio`` return.

    With several targets or one-vs-rest classes, the numbers are arrays with an entry for each.

    Attributes
    ----------
    statistic : float
        It has a chi-squared distribution if the hypothesis holds, or for an F test an F one.
    df : int
        The number of coefficients that are tested.
    p_value : float
        The probability of a statistic at least this large, if the hypothesis holds.
    df_residual : float or None
        For an F test, the degrees of freedom of the denominator.
    name : str
        Says which test it is, and of what.
    """

    statistic: Any
    df: Any
    p_value: Any
    df_residual: Any
    name: str

    def __repr__(self) -> str:
        lines = []
        for k, statistic in enumerate(np.ravel(self.statistic)):
            law = f"chi2({np.ravel(self.df)[k]})"
            if self.df_residual is not None:
                law = f"F({np.ravel(self.df)[k]}, {np.ravel(self.df_residual)[k]:g})"
            p_value = tables.p_value(np.ravel(self.p_value)[k])
            lines.append(f"{law} = {tables.number(statistic)}, p-value {p_value}")
        return f"{self.name}: " + "; ".join(lines)


def _result(name: str, statistic: Array, df: Array, df_residual: Any = None) -> HypothesisTest:
    law = stats.chi2(df) if df_residual is None else stats.f(df, df_residual)
    arrays = statistic, df, law.sf(statistic)
    statistic, df, p_value = (each.item() if each.size == 1 else each for each in arrays)
    return HypothesisTest(statistic, df, p_value, df_residual, name)


def wald_test(report: "Summary", terms: Any) -> HypothesisTest:
    """Test that the coefficients b of these terms are all 0, by W = b' C^-1 b."""
    chosen = _positions(report, terms)
    names = [report.names[j] for j in chosen]
    if report._penalized:
        raise ValueError(
            "A penalty, or positive=True, biases the coefficients, so a test of them does not "
            "hold. Fit with alpha=0."
        )
    if not (np.atleast_2d(report.std_error)[:, chosen] > 0).all():
        raise ValueError(
            f"The terms {listed(names)} cannot be tested, because some have no standard error. "
            + " ".join(report.problems or report.remarks)
        )
    coefs = np.split(np.atleast_2d(report.coef)[:, chosen], len(report._covariance_roots()))
    pairs = zip(coefs, report._covariance_roots(), strict=True)
    W = np.array([_wald(b.ravel(), root[..., chosen].reshape(len(root), -1)) for b, root in pairs])
    q = np.full(len(W), coefs[0].size)
    if report._uses_t:  # the dispersion is estimated, and F allows for its error as t does
        return _result(f"F test of {listed(names)}", W / q, q, report.df_residual)
    return _result(f"Wald test of {listed(names)}", W, q)


def _wald(b: Array, root: Array) -> float:
    """Return b' C^-1 b, for the covariance C = R'R with this root R."""
    std_error = np.linalg.norm(root, axis=0)
    sigma, Vt = right_svd(root / std_error)
    if len(sigma) < len(b) or sigma.min() < SINGULAR * sigma.max():
        raise ValueError(
            f"These {len(b)} coefficients cannot be tested together, because their covariance is "
            "singular. Errors over groups, or from resamples, need more of those than there are "
            "coefficients in the test. Test fewer terms."
        )
    return float(((Vt @ (b / std_error) / sigma) ** 2).sum())


def _positions(report: "Summary", terms: Any) -> list[int]:
    """The positions of these terms, where a column of the user's stands for all its terms."""
    by_name = report._terms_of_columns | {name: [j] for j, name in enumerate(report.names)}
    wanted = [terms] if isinstance(terms, str) or not np.iterable(terms) else list(terms)
    if not wanted:
        raise ValueError("terms is empty. Name at least one term to test.")
    for term in wanted:
        if not (isinstance(term, str) and term in by_name):
            alike = get_close_matches(str(term), by_name) or report.names
            raise ValueError(
                f"The report has no term, and X no column with terms, named {term!r}. It has "
                f"{listed(alike)}."
            )
    return sorted({j for term in wanted for j in by_name[term]})


def likelihood_ratio(smaller: "Summary", larger: "Summary") -> HypothesisTest:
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
    _check_nested(smaller, larger)
    if (larger._uses_t and larger.noise_variance is None) or np.isnan(larger.log_likelihood).any():
        gain = (smaller.deviance - larger.deviance) / larger.dispersion
    else:
        gain = 2 * (larger.log_likelihood - smaller.log_likelihood)
    df = np.rint(np.ravel(larger.df - smaller.df)).astype(int)
    return _result("Likelihood-ratio test", np.ravel(gain).clip(0), df)


def _check_nested(smaller: Any, larger: Any) -> None:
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
    if smaller._uses_t != larger._uses_t:
        raise ValueError(
            "Only one report estimates the dispersion. Give both the same dispersion=."
        )
    if large.contains(small) and np.all(larger.df > smaller.df):
        return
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
