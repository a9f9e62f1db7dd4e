"""Least squares on a ``Summary``: a few rows that give the same cost as all of the data.

Making the summary takes about as long as forming the Gram matrix. So each solver uses it only if it
would otherwise spend longer on passes over the data.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from .._typing import Array
from ..data import memory
from ..data.dense import Dense
from ..data.moments import Moments
from ..data.rows import Rows
from ..data.summary import Summary
from ..losses import Squared
from .coordinates import Coordinates
from .cost import Objective
from .regularizer import Regularizer
from .timings import CALL, ELEMENT, EVALUATIONS, MULTIPLY, Timings


def for_solver(J: Objective) -> Objective:
    """J as an iterative solver works on it: standardised, and summarised if that is faster."""
    if J.coordinates is not None or not J.is_least_squares:
        return J.standardized
    return _summarized_if_below(J, EVALUATIONS * Timings(J).evaluation)


def for_gram(J: Objective) -> Objective:
    """Return J for a solver that forms the Gram matrix anyway, and evaluates J only twice."""
    if J.coordinates is not None:
        return J
    t = Timings(J)
    return _summarized_if_below(J, t.gram(t.P) + 2 * t.evaluation)


def for_path(J: Objective, n_points: int) -> Objective:
    """Return J for a path of this many points, which go through the data together."""
    t = Timings(J)
    together = t.gram(t.P) + n_points * (4 * MULTIPLY * t.stored + 10 * ELEMENT * t.N)
    return _summarized_if_below(J, min(together, (EVALUATIONS + n_points) * t.evaluation))


def _summarized_if_below(J: Objective, seconds: float) -> Objective:
    """Summarise J if that takes less than ``seconds`` or is done. Else standardise it."""
    t = Timings(J)
    is_faster = t.N > 2 * t.P and t.gram(t.P) + 2 * t.factor(t.P) + 100 * CALL <= seconds
    return summarized(J) if is_faster or J.workspace.summary else J.standardized


def summarized(J: Objective) -> Objective:
    """J on a summary of its rows. The summary is kept, and serves any stronger penalty too."""
    known, ridge = J.workspace.summary, J.survey.ridge
    if known is None or (ridge < known[1]).any():
        known = J.workspace.summary = summarize(J, ridge), ridge
    return replace(objective_of(known[0], J.penalty, J.intercept), original=J)


def summarize(J: Objective, ridge: Array) -> Summary:
    """The summary of the data of J, which is in the user's units and has the squared loss."""
    D, K = len(J.moments.mean), J.shape[0]
    memory.require(
        4.0 * D**2 + 4.0 * D * K,
        f"The Gram matrix of {D:,} columns and its factors",
        'Use optimizer="auto", "lbfgs", "cd" or "saga", which need no such matrix.',
    )
    known = J.moments if J.data.in_memory else None
    return J.data.reduce(partial(Summary.of, m=known, ridge=ridge, eps=J.survey.precision.eps))


def objective_of(summary: Summary, penalty: Regularizer, intercept: bool) -> Objective:
    """J for the rows summarised, in standardised coordinates."""
    D, variance = len(summary.mean) - summary.n_outputs, (summary.root**2).sum(axis=0)
    m = Moments(1.0, summary.mean[:D], variance[:D], summary.mean[D:], variance[D:], summary.eps)
    c = Coordinates.of(m, penalty, intercept, 1.0, m.y_mean * intercept)
    # One more row, the mean, carries the intercept.
    table = np.vstack([summary.root, summary.mean - np.append(c.mean, c.y_mean)])
    A = table[:, :D] * c.scale
    if intercept:
        A = np.column_stack([A, np.arange(len(A)) == len(A) - 1])
    rows = Rows(Dense(A), table[:, D:], np.ones(len(A)))
    baseline = Squared().baseline(m.y_mean, m.y_variance)
    cost = Squared(), penalty.rescaled(c.scale), intercept
    return Objective(rows, *cost, m, baseline, c, summarized=True)
