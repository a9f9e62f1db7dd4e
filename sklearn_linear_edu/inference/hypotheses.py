"""Test several coefficients of one fit at once, by Wald's test."""

from dataclasses import dataclass
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import stats

from .._typing import Array
from ..linalg.svd import right_svd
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


def from_statistic(
    name: str, statistic: Array, df: Array, df_residual: Any = None
) -> HypothesisTest:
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
        return from_statistic(f"F test of {listed(names)}", W / q, q, report.df_residual)
    return from_statistic(f"Wald test of {listed(names)}", W, q)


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
    by_name = {name: [j] for j, name in enumerate(report.names)} | report._terms_of_columns
    wanted = [terms] if isinstance(terms, str) or not np.iterable(terms) else list(terms)
    if not wanted:
        raise ValueError("terms is empty. Name at least one term to test.")
    for term in wanted:
        if not (isinstance(term, str) and term in by_name):
            alike = get_close_matches(str(term), by_name) or report.names
            raise ValueError(
                f"The report has no term, and X no column with terms, named {term!r}. It has "
                f"{listed(alike)}. An offset is not a term, because its weight is fixed."
            )
    return sorted({j for term in wanted for j in by_name[term]})
