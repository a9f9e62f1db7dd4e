"""Replace any number of rows by a few that give the same squared loss at all weights.

The squared loss depends on the data only through the mean and the covariance of [X, y]. So the rows
of any R with R'R = covariance can replace the data. We call R a root of the covariance. With D
features and K targets it has at most D + K rows. The covariance between two targets is never
needed, so with many targets D + 1 rows will do.

Summaries of separate chunks merge exactly, which gives ``partial_fit`` and one-pass fits. The means
and covariances are pooled as in Chan, Golub and LeVeque (1979).
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.linalg import solve_triangular
from sklearn.utils import gen_batches

from .._typing import Array
from ..linalg.factor import (
    Along,
    Dependence,
    cholesky,
    dependence,
    least_eigenvalue,
    principal,
    triangular_inverse,
    triangular_root,
    triangular_solve,
)
from .design import Design
from .matrix import BLOCK, LARGE_MEAN_RATIO, Matrix
from .moments import Moments
from .rows import Rows

#: Up to this many multiply-adds, QR is fast enough that the Gram matrix is not tried.
QR_WORK = 1e6
#: A residual variance below this fraction of y's variance has lost too many digits to subtraction.
NEARLY_EXACT_FIT = 1e-4
#: Cholesky is accurate enough if the correlation matrix, or the penalty, has this much curvature.
LEAST_CURVATURE = 1e-7
#: ``dependence`` measures the error of one combination of the null vectors, in which their errors
#: may cancel. So we multiply its estimate by this.
ERROR_MARGIN = 100.0
#: Only coefficients below this may be dropped from a dependent column. That moves the column by so
#: little of its standard deviation that the cost keeps all the digits that ``tol`` asks for.
LARGEST_NEGLIGIBLE = 1e-9


@dataclass(frozen=True, eq=False)
class Summary:
    """The mean of [X, y] and a root of its covariance, for rows whose weights sum to ``weight``."""

    weight: float
    mean: Array
    root: Array
    n_outputs: int
    #: The relative rounding error of each column of X.
    eps: Array

    @classmethod
    def of(
        cls,
        rows: Rows,
        m: Moments | None = None,
        ridge: Array | float = 0.0,
        eps: Array | None = None,
    ) -> Summary:
        """Summarise a block of rows, whose moments m may be known already.

        ``ridge`` is the curvature that an L2 penalty will add, which lets us use a faster method.
        ``eps`` is the columns' relative rounding error, which defaults to ``m.eps``.
        """
        m = m or Moments.of(rows)
        mean, K, eps = np.append(m.mean, m.y_mean), len(m.y_mean), m.eps if eps is None else eps
        if m.weight == 0:
            return cls(0.0, mean, np.empty((0, len(mean))), K, eps)
        X, offset = rows.X.X.centered(m.mean, m.variance, copy=False)
        if m.means_are_coarse:  # also subtract the mean that is left by their rounding errors
            (offset,) = X.transposed_times(rows.weight[:, None] / m.weight)
        A, weight, root = Design(X, False, offset), rows.weight / m.weight, None
        varies = np.append(m.variance, m.y_variance) > 0
        if rows.n_rows * len(mean) ** 2 > QR_WORK:
            # The centred columns are orthogonal to a constant, so a modest mean may stay in y.
            is_modest = (m.y_mean**2 <= LARGE_MEAN_RATIO * m.y_variance).all()
            y = rows.y if is_modest else rows.y - m.y_mean
            if found := _root_from_gram(Rows(A, y, weight), m, ridge + 0 * m.mean):
                root, eps = found[0], np.maximum(eps, found[1])
        if root is None:
            root, mean_left = _root_from_qr(Rows(A, rows.y - m.y_mean, weight))
            mean = mean + mean_left * varies
        return cls(m.weight, mean, root * varies, K, eps)

    def __add__(self, other: Summary) -> Summary:
        # Let the two sets have the means m1 and m2, the covariances C1 and C2, and the fractions a
        # and b of the weight. The pooled covariance is a C1 + b C2 + a b (m2 - m1) (m2 - m1)'.
        # Stacking a root of each of the three terms gives a root of their sum.
        if self.weight == 0 or other.weight == 0:
            return self if other.weight == 0 else other
        total, mean_difference = self.weight + other.weight, other.mean - self.mean
        a, b = self.weight / total, other.weight / total
        stacked = np.vstack(
            [np.sqrt(a) * self.root, np.sqrt(b) * other.root, np.sqrt(a * b) * mean_difference]
        )
        root = _shortened([stacked], len(mean_difference) - self.n_outputs, self.n_outputs)
        # A column's rounding error is mostly that of the rows in which it is largest.
        own, theirs = a * self.squares, b * other.squares
        fraction = np.divide(theirs, own + theirs, out=np.zeros_like(own), where=theirs > 0)
        eps = np.sqrt((1 - fraction) * self.eps**2 + fraction * other.eps**2)
        return Summary(total, self.mean + b * mean_difference, root, self.n_outputs, eps)

    @property
    def squares(self) -> Array:
        """The mean square of each column of X."""
        return (self.mean**2 + (self.root**2).sum(axis=0))[: -self.n_outputs]


def _many_targets(D: int, K: int) -> bool:
    """Whether there are so many targets that dropping the covariances between them saves time."""
    return K > 2 * D + 16


def _shortened(blocks: Iterable[Array], D: int, K: int) -> Array:
    """Reduce the stacked blocks of [X, y] to a few rows with the same squared loss, by QR."""
    if not _many_targets(D, K):
        return triangular_root(blocks, D + K)
    root = np.empty((0, D + K))
    for block in blocks:
        X, Y = np.hsplit(np.vstack([root, block]), [D])
        # With X = Q R: |X w - y|^2 = |R w - Q'y|^2 + |y - Q Q'y|^2. One row holds the last term.
        Q, R = np.linalg.qr(X)
        explained = Q.T @ Y
        root = np.block([[R, explained], [np.zeros(D), np.linalg.norm(Y - Q @ explained, axis=0)]])
    return root


def _root_from_qr(rows: Rows) -> tuple[Array, Array]:
    """Return a root of the covariance of centred rows by QR, which is the accurate method.

    Rounding in the means leaves the columns slightly off centre. Dummies would then not add up to
    exactly 0, and huge weights could use that error. So we put a column of ones first, on which QR
    regresses the others. That centres them anew. We also return the small means that were left.
    """
    P, K = 1 + rows.X.shape[1], rows.y.shape[1]
    size = max(BLOCK // (P + K), 2 * (P if _many_targets(P, K) else P + K))

    def block(part: slice) -> Array:
        X, y = rows.X.take_rows(part).to_array(), rows.y[part]
        return np.sqrt(rows.weight[part, None]) * np.hstack([np.ones((len(y), 1)), X, y])

    R = _shortened(map(block, gen_batches(rows.n_rows, size)), P, K)
    return R[1:, 1:], R[0, 1:] / R[0, 0]


def _centered_products(X: Matrix, offset: Array, s: Array, y: Array) -> tuple[Array, Array]:
    """Return A' diag(s) A and y' diag(s) A for A = X - offset, where offset is X's mean or 0."""
    gram, cross = X.gram_and_cross(s, y)
    # Even a centred y needs this term, because it keeps the rounding error of its mean.
    cross -= (s @ y)[:, None] * offset
    gram -= offset[:, None] * offset
    return gram, cross


def _root_from_gram(rows: Rows, m: Moments, ridge: Array) -> tuple[Array, Array] | None:
    """Return a root of the covariance from the Gram matrix, or None if it would be inaccurate.

    This is ten times faster than QR, but it squares the condition number. So we also return the
    relative error that it adds to each column of X.
    """
    (varies,), D = np.nonzero(m.variance), len(m.mean)
    if not len(varies):
        return None
    gram, cross = _centered_products(rows.X.X, rows.X.offset, rows.weight, rows.y)
    sd = np.sqrt(m.variance[varies])
    C = (gram if len(varies) == D else principal(gram, varies)) / np.outer(sd, sd)
    found = _correlation_root(C, partial(_along, rows, varies, sd), ridge[varies] / sd**2)
    if found is None:
        return None
    R, basic, errors = found
    explain = partial(_explained, R.take(basic, axis=1), varies[basic], sd[basic])
    explained = explain(cross)
    # The residual variance is y's variance minus the explained part. If that subtraction cancels
    # digits, we compute the residuals themselves, and refine the explained part from them.
    left = m.y_variance - (explained**2).sum(axis=0)
    if (left < NEARLY_EXACT_FIT * m.y_variance).any():
        W = np.zeros((len(left), D))
        W[:, varies[basic]] = solve_triangular(R[:, basic], explained).T / sd[basic]
        residuals = rows.y - rows.X.times(W)
        residuals -= rows.weight @ residuals
        more = explain(rows.X.transposed_times(rows.weight[:, None] * residuals))
        explained, left = explained + more, rows.weight @ residuals**2 - (more**2).sum(axis=0)
    root = np.zeros((len(R) + 1, D + len(left)))
    root[:-1, varies], root[:-1, D:], root[-1, D:] = R * sd, explained, np.sqrt(left.clip(0))
    eps = np.zeros(D)
    eps[varies] = errors * sd / np.hypot(sd, m.mean[varies])  # relative to the entries' size
    return root, eps


def _correlation_root(C: Array, along: Along, ridge: Array) -> tuple[Array, Array, Array] | None:
    """Return R with R'R = C, the columns in which it is triangular, and each column's error.

    A column that depends on the others, as the last dummy does, is built from them. Rounding in C
    makes it about 1e-14 off, which is far more than the rounding of X. A solver must be told, or it
    would take that difference for a feature, and give the dummies huge weights.

    Return None if R would be inaccurate.
    """
    errors = np.zeros(len(C))
    if ridge.min() > LEAST_CURVATURE:  # beside such a penalty, adding 1e-13 changes nothing
        if (lower := cholesky(C + 1e-13 * np.eye(len(C)))) is not None:
            return lower.T, np.arange(len(C)), errors
    elif (lower := cholesky(C)) is not None and least_eigenvalue(lower) > LEAST_CURVATURE:
        return lower.T, np.arange(len(C)), errors
    if (found := dependence(C, along, 0.0)) is None:
        return None
    R = np.empty((len(found.basic), len(C)))
    R[:, found.basic] = found.lower.T
    errors[found.rest] = ERROR_MARGIN * found.error
    R[:, found.rest] = (_coefficients_of_dependent_columns(C, found) @ found.lower).T
    return R, found.basic, errors


def _coefficients_of_dependent_columns(C: Array, found: Dependence) -> Array:
    """Return, in a row for each dependent column, the basic columns' combination that equals it.

    Rounding mixes a little of every unrelated column into the last dummy. Huge weights on the
    dummies could then imitate such a column without paying its penalty. So we drop the coefficients
    that rounding can explain.
    """
    coefficients = -found.null[:, found.basic]
    # An error e in the scores can move a coefficient by e / sqrt(least eigenvalue).
    negligible = min(ERROR_MARGIN * found.error / found.weakest**0.5, LARGEST_NEGLIGIBLE)
    # The rounding errors in the coefficients of correlated columns cancel each other. Dropping some
    # spoils that, so we refit the kept ones by least squares. Rows that keep the same ones are
    # solved together.
    is_large = np.abs(coefficients) >= negligible
    patterns, pattern_of = np.unique(is_large, axis=0, return_inverse=True)
    for i, is_kept in enumerate(patterns):
        if not is_kept.all():
            rows, kept = pattern_of == i, found.basic[is_kept]
            refitted = np.linalg.solve(principal(C, kept), C[np.ix_(kept, found.rest[rows])])
            coefficients[rows] = 0.0
            coefficients[np.ix_(rows, is_kept)] = refitted.T
    return coefficients


def _along(rows: Rows, varies: Array, sd: Array, v: Array) -> tuple[float, Array]:
    """Return v'C v and C v from the data, where C is the correlation matrix of ``varies``."""
    w = np.zeros(rows.n_columns)
    w[varies] = v / sd
    u = rows.X.times(w[None])[:, 0]
    u -= rows.weight @ u
    return rows.weight @ u**2, rows.X.transposed_times((rows.weight * u)[:, None])[0, varies] / sd


def _explained(R: Array, columns: Array, sd: Array, cross: Array) -> Array:
    """Return the targets' columns of the root: the E with R'E = their covariance with X / sd."""
    cross = (cross.take(columns, axis=1) / sd).T
    many = cross.shape[1] > len(R) / 2
    return triangular_inverse(R.T) @ cross if many else triangular_solve(R.T, cross)
