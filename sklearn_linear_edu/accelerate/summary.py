"""Replace any number of rows by a few that give the same squared loss at all weights.

The loss depends on the data only through the mean and the covariance of [X, y]. So the rows of
any R with R'R = covariance serve as well as the data, and there are at most D + K of them. The
covariance of two targets is never needed, so for many targets D + 1 rows will do.
Summaries of separate chunks merge exactly, which gives ``partial_fit`` and one-pass fits.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.linalg import lapack
from sklearn.utils import gen_batches

from .._typing import Array
from ..linalg.factor import cholesky, triangular_root
from ..losses import Squared
from ..matrices import memory
from ..matrices.dense import Dense
from ..matrices.design import Design
from ..matrices.matrix import BLOCK
from ..matrices.rows import Rows
from ..objective.coordinates import Coordinates
from ..objective.cost import Objective
from ..objective.moments import Moments
from ..objective.regularizer import Regularizer


@dataclass(frozen=True)
class Summary:
    """Of rows with a total ``weight``: the mean of [X, y], and a root of its covariance."""

    weight: float
    mean: Array
    root: Array
    n_outputs: int
    eps: Array

    @classmethod
    def of(cls, rows: Rows, m: Moments | None = None, ridge: Array | float = 0.0) -> "Summary":
        """The moments may be known already. ``ridge`` is curvature that a penalty adds."""
        m = m or Moments.of(rows)
        mean, K = np.append(m.mean, m.y_mean), len(m.y_mean)
        if m.weight == 0:
            return cls(0.0, mean, np.empty((0, len(mean))), K, m.eps)
        X, offset = rows.X.X.centered(m.mean, m.variance)
        centered = Rows(Design(X, False, offset), rows.y - m.y_mean, rows.weight / m.weight)
        varies = np.append(m.variance, m.y_variance) > 0
        root = None
        if rows.n_rows * len(mean) ** 2 > 1e6 and not _many_targets(len(m.mean), K):
            root = _root_from_gram(centered, m, varies, np.append(ridge + 0 * m.mean, np.zeros(K)))
        return cls(
            m.weight, mean, (_root_from_qr(centered) if root is None else root) * varies, K, m.eps
        )

    def __add__(self, other: "Summary") -> "Summary":
        # The pooled covariance is a C1 + b C2 + a b (m2 - m1) (m2 - m1)'.
        if self.weight == 0 or other.weight == 0:
            return self if other.weight == 0 else other
        total, apart = self.weight + other.weight, other.mean - self.mean
        a, b = self.weight / total, other.weight / total
        stacked = np.vstack(
            [np.sqrt(a) * self.root, np.sqrt(b) * other.root, np.sqrt(a * b) * apart]
        )
        root = _shortened([stacked], len(apart) - self.n_outputs, self.n_outputs)
        # A column's rounding error is mostly that of the rows in which it is largest.
        own, theirs = a * self.squares, b * other.squares
        share = np.divide(theirs, own + theirs, out=np.zeros_like(own), where=theirs > 0)
        eps = np.sqrt((1 - share) * self.eps**2 + share * other.eps**2)
        return Summary(total, self.mean + b * apart, root, self.n_outputs, eps)

    @property
    def squares(self) -> Array:
        """The mean square of each column of X."""
        return (self.mean**2 + (self.root**2).sum(axis=0))[: -self.n_outputs]

    def objective(self, penalty: Regularizer, intercept: bool) -> Objective:
        """J for the rows summarised, in standardised coordinates."""
        D, variance = len(self.mean) - self.n_outputs, (self.root**2).sum(axis=0)
        m = Moments(1.0, self.mean[:D], variance[:D], self.mean[D:], variance[D:], self.eps)
        c = Coordinates.of(m, penalty, intercept, 1.0, m.y_mean * intercept)
        # One more row, the mean, carries the intercept.
        table = np.vstack([self.root, self.mean - np.append(c.mean, c.y_mean)])
        A = table[:, :D] * c.scale
        if intercept:
            A = np.column_stack([A, np.arange(len(A)) == len(A) - 1])
        rows = Rows(Dense(A), table[:, D:], np.ones(len(A)))
        baseline = Squared().baseline(m.y_mean, m.y_variance)
        return Objective(rows, Squared(), penalty.rescaled(c.scale), intercept, m, baseline, c)


def _many_targets(D: int, K: int) -> bool:
    return K > 2 * D + 16


def _shortened(blocks: Iterable[Array], D: int, K: int) -> Array:
    """Few rows that stand for the blocks of [X, y], stacked."""
    if not _many_targets(D, K):
        return triangular_root(blocks, D + K)
    root = np.empty((0, D + K))
    for block in blocks:
        X, Y = np.hsplit(np.vstack([root, block]), [D])
        Q, R = np.linalg.qr(X)
        explained = Q.T @ Y
        root = np.block([[R, explained], [np.zeros(D), np.linalg.norm(Y - Q @ explained, axis=0)]])
    return root


def _root_from_qr(rows: Rows) -> Array:
    D, K = rows.X.shape[1], rows.y.shape[1]
    size = max(BLOCK // (D + K), 2 * (D if _many_targets(D, K) else D + K))
    blocks = (
        np.sqrt(rows.weight[part, None])
        * np.hstack([rows.X.take_rows(part).to_array(), rows.y[part]])
        for part in gen_batches(rows.n_rows, size)
    )
    return _shortened(blocks, D, K)


def _root_from_gram(rows: Rows, m: Moments, varies: Array, ridge: Array) -> Array | None:
    """Ten times faster than QR, but squares the condition number. None if that would show."""
    offset = np.append(rows.X.offset, np.zeros(rows.y.shape[1]))
    C = (rows.X.X.bordered_gram(rows.weight, rows.y) - np.outer(offset, offset))[varies][:, varies]
    sd = np.sqrt(np.append(m.variance, m.y_variance)[varies])
    C /= np.outer(sd, sd)
    if not varies.any():
        return None
    accurate = cholesky(C + np.diag(ridge[varies] / sd**2 - 1e-7)) is not None
    lower = cholesky(C) if accurate else None
    if lower is None:  # dependent columns: pivot them to the end
        pivoted, order, rank, _ = lapack.dpstrf(C, tol=-1.0 if accurate else 1e-12, lower=True)
        lower = np.tril(pivoted)[np.argsort(order), :rank]
        if not (accurate or _exactly_dependent(rows, C, order - 1, rank, varies, sd)):
            return None
    root = np.zeros((lower.shape[1], len(varies)))
    root[:, varies] = lower.T * sd
    return root


def _exactly_dependent(
    rows: Rows, C: Array, order: Array, rank: int, varies: Array, sd: Array
) -> bool:
    """Whether the first ``rank`` columns are well conditioned and give the others to rounding.

    That is so for one-hot columns, and then the Gram matrix has lost nothing. It cannot tell by
    itself, so the leftovers of the dependent columns are measured on the data.
    """
    basic, rest, D = order[:rank], order[rank:], rows.X.shape[1]
    core = C[np.ix_(basic, basic)]
    if not 0 < len(rest) <= max(D // 8, 8) or cholesky(core - 1e-7 * np.eye(rank)) is None:
        return False
    place, V = np.flatnonzero(varies), np.zeros((len(rest), len(varies)))
    V[:, place[rest]] = np.diag(1 / sd[rest])
    V[:, place[basic]] = -np.linalg.solve(core, C[np.ix_(basic, rest)]).T / sd[basic]
    left = rows.X.times(V[:, :D]) + rows.y @ V[:, D:].T
    left -= rows.weight @ left
    # Part of what is left is only the error in V, which the basic columns can explain.
    weighted = rows.weight[:, None] * left
    cross = (
        np.hstack([rows.X.transposed_times(weighted), weighted.T @ rows.y])[:, place[basic]]
        / sd[basic]
    )
    unexplained = (weighted * left).sum(axis=0) - (cross.T * np.linalg.solve(core, cross.T)).sum(
        axis=0
    )
    return bool(unexplained.max() <= 1e-27)


def summarize(J: Objective, ridge: Array) -> Summary:
    """The summary of the data of J, which is in the user's units and has the squared loss."""
    D, K = len(J.moments.mean), J.shape[0]
    memory.require(
        4.0 * D**2 + 4.0 * D * K,
        f"The Gram matrix of {D:,} columns and its factors",
        'Use optimizer="auto", "lbfgs", "cd" or "saga", which need no such matrix.',
    )
    known = J.moments if J.data.in_memory else None
    summary = J.data.reduce(partial(Summary.of, m=known, ridge=ridge))
    return replace(summary, eps=J.survey.moments.eps)
