"""Recompute in float64 the float32 columns that depend on others, apart from rounding.

Proportions in float32 add up to 1 only to about 1e-7. With weights in the millions, a model can use
that error as one more feature, which fits the training rows a little better and predicts nothing.
Only solvers that test the rank of a Hessian would avoid this. So we remove the error instead: one
proportion is replaced by 1 minus the sum of the others. No entry changes by more than the rounding
of those columns, and every solver then sees the same exact dependence as in float64 data.

``data/precision.py`` decides whether such a tiny difference is rounding or a real signal.
"""

import numpy as np
from scipy.linalg import qr

from .._typing import Array
from ..data import memory
from ..data.design import Design
from ..data.moments import Moments
from ..data.precision import gram_factor
from .cost import Objective

#: A coefficient below this many times the columns' rounding error comes from that error alone.
NOISE_MULTIPLE = 10.0


def with_dependent_columns_recomputed(J: Objective) -> Objective:
    """Return J with each dependence among its unpenalised columns made exact, if any is not yet."""
    if not _needs_recomputing(J):
        return J
    columns, weights = _dependent_columns(J)
    if not len(columns):
        return J
    X = J.rows.X.X.with_columns(columns, J.rows.X.times(weights))
    rows = J.rows.replace(X=Design(X, J.intercept))
    return J.on(rows, moments=Moments.of(rows))


def _needs_recomputing(J: Objective) -> bool:
    # Every solver for plain least squares tests the rank, so that fit is spared the copy of X.
    if not J.data.in_memory or (J.is_least_squares and J.penalty.smooth):
        return False
    # Outliers can make independent columns look dependent, so we leave such data as it is.
    is_found = J.survey.precision.has_rounding_direction and not J.outliers
    return is_found and memory.fits(J.data.n_stored)


def _dependent_columns(J: Objective) -> tuple[Array, Array]:
    """Return the dependent columns, and for each a row of weights whose scores reproduce it."""
    S = J.standardized
    assert S.coordinates is not None
    (candidates,) = np.nonzero(S.penalty.unpenalized)
    # All rows count alike, since a dependence must hold in a row of small weight too.
    rows = S.rows.replace(X=S.rows.X.take_columns(candidates), weight=1.0 * (S.rows.weight > 0))
    noise = S.coordinates.noise[candidates]
    factor = gram_factor(rows, noise)
    if not factor.singular:
        return np.empty(0, int), np.empty((0, J.shape[1]))
    # Each row v of ``null`` has A v = 0, to rounding. QR with pivoting chooses one column for each.
    null = factor.null_basis * factor.scale
    pivots = qr(null[:, : len(candidates) - J.intercept], mode="r", pivoting=True)[1][: len(null)]
    # We combine the rows so that each has a 1 at its own pivot j, and a 0 at the other pivots. Then
    # A v = 0 says that a_j is the sum of -v_i a_i over the columns i that are not pivots.
    null = np.linalg.solve(null[:, pivots], null)
    null[np.abs(null) < NOISE_MULTIPLE * noise.max()] = 0.0
    steps, columns = np.zeros((len(null), J.shape[1])), candidates[pivots]
    steps[:, candidates] = null
    # In the user's units, we scale each v to have a 1 at j again, so that x_j - X v is that sum.
    weights = -S.coordinates.step_to_user(steps) / S.coordinates.scale[columns, None]
    weights[:, columns] = 0.0
    return columns, weights
