"""J for wide data under L2, rewritten with one weight for each row.

In units that make the penalty |u|^2 / 2, the penalised weights lie in the span of the rows. With
B' = Q R for those columns, u = Q v gives the scores R'v and the penalty |v|^2 / 2. So the columns
of R' can stand for all of them.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import qr

from .._typing import Array
from ..data import memory
from ..data.dense import Dense
from ..data.rows import Rows
from .coordinates import Change, Coordinates
from .cost import Objective
from .elastic_net import ElasticNet

#: The most rows squared times columns, for which the QR factorisation takes a second or two.
MOST_WORK = 2e9
#: Fewer columns are cheap as they are, and more weights are too many even in the rows' space.
FEWEST_COLUMNS, MOST_WEIGHTS = 200, 3000


def suits_row_space(J: Objective) -> bool:
    N, (K, P), penalty = J.data.n_rows, J.shape, J.penalty
    if P < FEWEST_COLUMNS or not (J.data.in_memory and J.strictly_convex and penalty.smooth):
        return False
    width = N + int(np.count_nonzero(penalty.unpenalized))
    fits = N * N * P <= MOST_WORK and memory.fits(6.0 * N * P + 4.0 * (K * width) ** 2)
    return 2 * width <= P and K * width <= MOST_WEIGHTS and fits


@dataclass(frozen=True)
class Rotated(Coordinates):
    """Weights that give those in the ``standard`` coordinates, once times the matrix ``out``."""

    standard: Coordinates
    out: Array
    #: The way back. It drops what no row sees.
    back: Array

    def to_user(self, theta: Array) -> Array:
        return self.standard.to_user(theta @ self.out)

    def from_user(self, user: Array) -> Array:
        return self.standard.from_user(user) @ self.back.T

    def gradient_to_user(self, gradient: Array, change: Change | None = None) -> Array:
        return self.standard.gradient_to_user(gradient @ self.back)


def in_row_space(J: Objective) -> Objective:
    """The same cost, on a column for each row, and then the unpenalised ones."""
    S = J.standardized
    c, rows, free = S.coordinates, S.rows, S.penalty.unpenalized
    assert c is not None
    A = np.where(rows.weight[:, None] > 0, rows.X.to_array(), 0.0)
    # With the largest columns first, and pivots, each keeps its own digits (Cox and Higham, 1998).
    (penalised,), root = np.nonzero(~free), np.sqrt(S.penalty.l2).clip(1e-140)
    penalised = penalised[np.argsort(-(np.abs(A).max(axis=0) / root)[penalised], kind="stable")]
    # Rounding would tell equal rows apart, and a weak penalty let the weights use that.
    B, places = np.unique(A[:, penalised] / root[penalised], axis=0, return_inverse=True)
    Q, R, pivots = qr(B.T, mode="economic", pivoting=True)
    columns = R.T[np.argsort(pivots)][places.ravel()]
    squares = rows.weight @ columns**2
    scale = (squares + 1 / J.max_curvature) ** -0.5

    n, n_free = len(scale), int(free.sum())
    out, back = np.zeros((2, n + n_free, len(free)))
    out[:n, penalised] = Q.T * scale[:, None] / root[penalised]
    back[:n, penalised] = Q.T / scale[:, None] * root[penalised]
    out[n:, free] = back[n:, free] = np.eye(n_free)
    spread = np.append(np.sqrt(squares) * scale, c.rms[free])
    rotated = Rotated(
        mean=np.zeros(n + n_free - J.intercept),
        scale=np.ones(n + n_free - J.intercept),
        y_mean=c.y_mean,
        intercept=J.intercept,
        rms=spread * c.rms.any(),  # ``pulled_in`` sets them to 0, and so they stay
        noise=np.append(np.zeros(n), c.noise[free]),
        standard=c,
        out=out,
        back=back,
    )
    penalty = replace(ElasticNet.none(n + n_free), l2=np.append(scale**2, np.zeros(n_free)))
    data = Rows(Dense(np.hstack([columns * scale, A[:, free]])), rows.y, rows.weight)
    return S.on(data, penalty=penalty, coordinates=rotated)
