"""Standard errors and intervals: from the curvature (Wald), or from refits (the bootstrap)."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import stats

from .._typing import Array
from ..data import memory
from ..data.rows import Rows
from ..estimators.problem import build
from ..objective.cost import Objective
from ..objective.separation import recession_directions
from ..training.job import Job
from ..training.progress import ProgressBar
from ..training.train import train
from .draw import Draw
from .fit import Fit, constant_columns


@dataclass(frozen=True)
class Errors:
    """Standard errors and tests, as arrays of outputs x terms, or x 2 for ``conf_int``."""

    std_error: Array
    statistic: Array
    p_value: Array
    conf_int: Array

    @classmethod
    def unknown(cls, shape: tuple[int, ...]) -> Errors:
        return cls(*(np.full(s, np.nan) for s in (shape, shape, shape, (*shape, 2))))

    def without(self, terms: Array) -> Errors:
        """The same, with NaN wherever ``terms`` is true."""
        parts = (np.where(terms, np.nan, a) for a in (self.std_error, self.statistic, self.p_value))
        std_error, statistic, p_value = parts
        return Errors(
            std_error, statistic, p_value, np.where(terms[..., None], np.nan, self.conf_int)
        )


def wald(coef: Array, std_error: Array, tail: float, df: Array | None) -> Errors:
    """Return Wald tests and intervals, from Student's t, or from the normal if ``df`` is None."""
    law = stats.norm() if df is None else stats.t(df[:, None])
    # t = coef / se,    p = 2 P(T > |t|),    interval = coef +- quantile * se
    statistic = coef / np.where(std_error > 0, std_error, np.nan)
    half = law.isf(tail) * std_error
    interval = np.stack([coef - half, coef + half], axis=-1)
    return Errors(std_error, statistic, 2 * law.sf(np.abs(statistic)), interval)


def percentiles(draws: Array, tail: float) -> Errors:
    """Return the bootstrap's standard errors and percentile intervals. It gives no p-values."""
    errors = Errors.unknown(draws.shape[1:])
    if len(draws) < 2:
        return errors
    interval = np.moveaxis(np.quantile(draws, [tail, 1 - tail], axis=0), 0, -1)
    return replace(errors, std_error=draws.std(axis=0, ddof=1), conf_int=interval)


def resample(
    fit: Fit,
    rows: Rows,
    draw: Draw,
    n_resamples: int,
    random: Any,
    terms: Callable[[Array], Array],
    harmless: Callable[[Objective, Array], bool],
) -> tuple[Array, Counter[str]]:
    """Run the bootstrap (Efron, 1979). Return the refitted terms, and the failures by cause.

    A resample is a new set of sample weights, which count how often each row is drawn, so X is
    never copied. A separable resample is kept only if the function ``harmless`` accepts it.
    """
    estimator, encoding = fit.model.estimator, fit.problem.encoding
    class_weight = replace(encoding, total=1.0).apply(False, _unweighted(rows)).weight
    weight = rows.weight * (class_weight > 0)
    memory.require(
        3.0 * n_resamples * fit.minimum.size,
        f"{n_resamples:,} resamples of {fit.minimum.size:,} weights",
        "Lower n_resamples, or select fewer features first.",
    )
    is_unbounded = np.zeros(fit.J.shape[1], bool)
    if fit.separable:
        is_unbounded = (
            np.abs(recession_directions(fit.J, fit.theta)).max(axis=(0, 1), initial=0) > 1e-6
        )
    draws, failures = [], Counter[str]()
    with ProgressBar("bootstrap", n_resamples) as bar:
        for _ in bar.counting(range(n_resamples)):
            counts = draw.weights_again(weight, random)
            again = replace(encoding, total=float(counts @ class_weight))
            J = build(estimator, Rows(rows.X, rows.y, counts), again).J
            if obstacle := _obstacle(fit, J, is_unbounded):
                failures[obstacle] += 1
                continue
            result = train(J, Job(start=None if J.may_be_separable else fit.minimum))
            if result.reason == "converged" or (
                result.reason == "separable" and harmless(J, result.theta)
            ):
                draws.append(terms(result.theta))
            else:
                is_separable = result.reason == "separable"
                failures["were separable" if is_separable else "did not converge"] += 1
    return np.reshape(draws, (-1, *terms(fit.minimum).shape)), failures


def _unweighted(rows: Rows) -> Rows:
    return Rows(rows.X, rows.y, np.ones(rows.n_rows))


def _obstacle(fit: Fit, J: Objective, is_unbounded: Array) -> str | None:
    """Return why this resample cannot estimate a weight that the full data can, or None."""
    class_fraction = J.moments.y_mean
    if (
        fit.problem.encoding.classes is not None
        and ((class_fraction == 0) | (class_fraction == 1)).any()
    ):
        return "lacked a class"
    if J.has_unpenalized_features:
        lost = constant_columns(J.standardized) & ~constant_columns(fit.J)
        if (lost & J.penalty.unpenalized & ~is_unbounded).any():
            return "had an unpenalised column that was constant"
    return None
