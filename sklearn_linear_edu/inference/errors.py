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
from ..objective.separation import runaway_directions
from ..training.job import Job
from ..training.train import train
from .draw import Draw
from .fit import Fit, constant_columns


@dataclass(frozen=True)
class Errors:
    """Arrays of outputs x terms. ``conf_int`` has a last axis of 2."""

    std_error: Array
    statistic: Array
    p_value: Array
    conf_int: Array

    @classmethod
    def unknown(cls, shape: tuple[int, ...]) -> "Errors":
        return cls(*(np.full(s, np.nan) for s in (shape, shape, shape, (*shape, 2))))

    def without(self, terms: Array) -> "Errors":
        """The same, with NaN wherever ``terms`` is true."""
        parts = (np.where(terms, np.nan, a) for a in (self.std_error, self.statistic, self.p_value))
        std_error, statistic, p_value = parts
        return Errors(
            std_error, statistic, p_value, np.where(terms[..., None], np.nan, self.conf_int)
        )


def wald(coef: Array, std_error: Array, tail: float, df: Array | None) -> Errors:
    """Tests against Student's t with ``df`` degrees of freedom, or with None against the normal."""
    law = stats.norm() if df is None else stats.t(df[:, None])
    # t = coef / se,    p = 2 P(T > |t|),    interval = coef +- quantile * se
    statistic = coef / np.where(std_error > 0, std_error, np.nan)
    half = law.isf(tail) * std_error
    interval = np.stack([coef - half, coef + half], axis=-1)
    return Errors(std_error, statistic, 2 * law.sf(np.abs(statistic)), interval)


def percentiles(draws: Array, tail: float) -> Errors:
    """The spread and the central interval of the bootstrap's draws, which give no p-values."""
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
    """The terms of the minimum on each resample of the rows, and why any resamples have none.

    A resample is a new set of sample weights: how often each row is drawn. So X is never copied.
    A separable resample counts if that is ``harmless``.
    """
    estimator, encoding = fit.model.estimator, fit.problem.encoding
    class_weight = replace(encoding, total=1.0).apply(False, _unweighted(rows)).weight
    weight = rows.weight * (class_weight > 0)
    memory.require(
        3.0 * n_resamples * fit.minimum.size,
        f"{n_resamples:,} resamples of {fit.minimum.size:,} weights",
        "Lower n_resamples, or select fewer features first.",
    )
    runs_away = np.zeros(fit.J.shape[1], bool)
    if fit.separable:
        runs_away = np.abs(runaway_directions(fit.J, fit.theta)).max(axis=(0, 1), initial=0) > 1e-6
    draws, failures = [], Counter[str]()
    for _ in range(n_resamples):
        counts = draw.weights_again(weight, random)
        again = replace(encoding, total=float(counts @ class_weight))
        J = build(estimator, Rows(rows.X, rows.y, counts), again).J
        if obstacle := _obstacle(fit, J, runs_away):
            failures[obstacle] += 1
            continue
        result = train(J, Job(start=None if J.may_be_separable else fit.minimum))
        if result.reason == "converged" or (
            result.reason == "separable" and harmless(J, result.theta)
        ):
            draws.append(terms(result.theta))
        else:
            failures["were separable" if result.reason == "separable" else "did not converge"] += 1
    return np.reshape(draws, (-1, *terms(fit.minimum).shape)), failures


def _unweighted(rows: Rows) -> Rows:
    return Rows(rows.X, rows.y, np.ones(rows.n_rows))


def _obstacle(fit: Fit, J: Objective, runs_away: Array) -> str | None:
    """What leaves a weight with no estimate on this resample, although it has one on the data."""
    share = J.moments.y_mean
    if fit.problem.encoding.classes is not None and ((share == 0) | (share == 1)).any():
        return "lacked a class"
    if J.has_unpenalized_features:
        lost = constant_columns(J.standardized) & ~constant_columns(fit.J)
        if (lost & J.penalty.unpenalized & ~runs_away).any():
            return "had an unpenalised column that was constant"
    return None
