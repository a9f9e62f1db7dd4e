"""Recompute in float64 the float32 columns that depend on others, apart from rounding.

Proportions in float32 add up to 1 only to about 1e-7. With weights in the millions, a model can use
that error as one more feature, which fits the training rows a little better and predicts nothing.
Some solvers detect the near-dependence and ignore it, but others do not. So we remove the error
instead: one proportion is replaced by 1 minus the sum of the others. Every solver then sees the
same exact dependence as in float64 data.

``data/precision.py`` decides whether such a tiny difference is rounding or a real signal.
"""

from dataclasses import replace

import numpy as np
from scipy.linalg import qr

from .._typing import Array
from ..data import memory
from ..data.design import Design
from ..data.matrix import MOST_COPIED_ENTRIES
from ..data.moments import Moments
from ..data.precision import gram_factor
from ..linalg.factor import EPS
from .cost import Objective

#: We do not search a column for dependence if its rounding error is above this fraction of its
#: standard deviation, because that error would make unrelated columns look dependent. An example is
#: the total of proportions, which is 1 apart from rounding.
MOST_NOISE = 1e-3
#: If rounding changes X v by e, it changes the entries of a null vector v by less than about e. So
#: entries below this multiple of e count as 0.
NOISE_MULTIPLE = 3.0
#: The most that a column may change, as a multiple of the rounding errors of the columns from which
#: it is recomputed. It allows for the several operations by which a user has computed each of them.
MOST_CHANGE = 10.0


def with_dependent_columns_recomputed(J: Objective) -> Objective:
    """Return J with each dependence among its unpenalised columns made exact, if any is not yet."""
    if not _needs_recomputing(J):
        return J
    columns, weights = _dependent_columns(J)
    old, new = J.rows.X.take_columns(columns).to_array(), J.rows.X.times(weights)
    # A column that would change by more than rounding does not really depend on the others.
    m = J.moments
    errors = m.eps * np.sqrt(m.variance + m.mean**2)
    allowed = MOST_CHANGE * (errors[columns] + np.abs(weights[:, : len(errors)]) @ errors)
    is_close = np.mean((new - old)[J.rows.weight > 0] ** 2, axis=0) <= allowed**2
    if not is_close.any():
        return J
    X = J.rows.X.X.with_columns(columns[is_close], new[:, is_close])
    rows = J.rows.replace(X=Design(X, J.intercept))
    # The other columns are as coarse as before, and a solver that tests the rank must know that.
    return J.on(rows, moments=replace(Moments.of(rows), eps=J.survey.precision.eps))


def _needs_recomputing(J: Objective) -> bool:
    # The solvers for a smooth cost test the rank themselves. Under the squared loss that always
    # suffices. Under other smooth losses, the test misses a dependence only among nearly constant
    # columns. We accept that risk if X is too large to copy.
    is_large = J.data.n_stored > MOST_COPIED_ENTRIES
    is_safe = J.penalty.smooth and (J.is_least_squares or (is_large and not J.is_nonsmooth))
    if is_safe or not J.data.in_memory:
        return False
    # Outliers can make independent columns look dependent, so we leave such data as it is.
    has_dependence = J.survey.precision.has_rounding_direction and not J.outliers
    return has_dependence and memory.fits(J.data.n_stored)


def _dependent_columns(J: Objective) -> tuple[Array, Array]:
    """Return the dependent columns, and for each a row of weights whose scores reproduce it."""
    S, none = J.standardized, (np.empty(0, int), np.empty((0, J.shape[1])))
    c = S.coordinates
    assert c is not None
    (candidates,) = np.nonzero(S.penalty.unpenalized & (c.rms > 0) & (c.noise < MOST_NOISE))
    if len(candidates) < 2:
        return none
    # All rows count alike, since a dependence must hold in a row of small weight too.
    rows = S.rows.replace(X=S.rows.X.take_columns(candidates), weight=1.0 * (S.rows.weight > 0))
    noise = c.noise[candidates]
    if not (factor := gram_factor(rows, noise)).singular:
        return none
    # Each row v of ``null`` says that sum_i v_i x_i = 0, to rounding, for the columns x_i. QR with
    # pivoting chooses a column j for each v. It is the one whose rounding spoils that sum the most.
    null = factor.null_basis * factor.scale
    pivots = qr(null * noise, mode="r", pivoting=True)[1][: len(null)]
    # We combine the rows so that each has a 1 at its own j, and a 0 at the other pivots.
    null = np.linalg.solve(null[:, pivots], null)
    null[np.abs(null) < NOISE_MULTIPLE * (np.abs(null) @ noise)[:, None]] = 0.0
    # Columns of whole numbers, such as dummies, have no rounding error to remove.
    is_rounded = np.append(J.moments.eps, EPS)[candidates[pivots]] > EPS
    null, columns = null[is_rounded], candidates[pivots[is_rounded]]
    steps = np.zeros((len(null), J.shape[1]))
    steps[:, candidates] = null
    # Now x_j = -sum of v_i x_i over the other columns. In the user's units, those are the weights.
    weights = -c.step_to_user(steps) / c.scale[columns, None]
    weights[:, columns] = 0.0
    return columns, weights
