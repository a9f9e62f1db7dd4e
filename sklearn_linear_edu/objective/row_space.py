"""J for wide data under an L2 penalty, rewritten with one weight for each row.

Scale the penalised columns to a matrix B whose weights u have the penalty |u|^2 / 2. The best u
lies in the span of B's rows (the representer theorem). With the QR factorisation B' = Q R, u = Q v
gives the scores R'v and the penalty |v|^2 / 2. So the N columns of R' can replace all those of B.

This file rewrites the problem once, and exact Newton steps then solve it, even if the columns'
scales differ hugely. ``optimizers/inner/row_space.py`` uses the same theorem for speed. It leaves J
as it is, and finds each inexact step by conjugate gradients on the N x N matrix B B'.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import qr

from .._typing import Array
from ..data import memory
from ..data.dense import Dense
from .coordinates import Change, Coordinates
from .cost import Objective
from .elastic_net import ElasticNet

#: The largest N^2 P, for N rows and P columns. The QR factorisation then takes a second or two.
MOST_WORK = 2e9
#: With fewer columns than this, the problem is cheap enough as it is.
FEWEST_COLUMNS = 200
#: The most weights that the rewritten problem may have, since its Hessian is factored.
MOST_WEIGHTS = 3000


def suits_row_space(J: Objective) -> bool:
    """Whether the rewriting applies to J, at least halves its columns, and is affordable."""
    N, (K, P), penalty = J.data.n_rows, J.shape, J.penalty
    if P < FEWEST_COLUMNS or J.is_nonsmooth or not (J.data.in_memory and penalty.smooth):
        return False
    width = N + int(np.count_nonzero(penalty.unpenalized))
    fits = N * N * P <= MOST_WORK and memory.fits(6.0 * N * P + 4.0 * (K * width) ** 2)
    return 2 * width <= P and K * width <= MOST_WEIGHTS and fits


@dataclass(frozen=True)
class Rotated(Coordinates):
    """Coordinates in the row space: theta @ out gives the weights in ``standard`` coordinates."""

    standard: Coordinates
    out: Array
    #: The inverse map. It drops the part of the weights that is orthogonal to every row.
    back: Array

    def to_user(self, theta: Array) -> Array:
        return self.standard.to_user(theta @ self.out)

    def from_user(self, user: Array) -> Array:
        return self.standard.from_user(user) @ self.back.T

    def gradient_to_user(self, gradient: Array, change: Change | None = None) -> Array:
        return self.standard.gradient_to_user(gradient @ self.back)


def in_row_space(J: Objective) -> Objective:
    """Return the same cost on a design made of R' and then the unpenalised columns."""
    S = J.standardized
    c, rows, unpenalized = S.coordinates, S.rows, S.penalty.unpenalized
    assert c is not None
    A = np.where(rows.weight[:, None] > 0, rows.X.to_array(), 0.0)
    # Sorting by size and pivoting keep QR accurate for columns of very different scales (Cox and
    # Higham, 1998).
    (penalised,), root = np.nonzero(~unpenalized), np.sqrt(S.penalty.l2).clip(1e-140)
    penalised = penalised[np.argsort(-(np.abs(A).max(axis=0) / root)[penalised], kind="stable")]
    # Equal rows are merged first. Rounding would make them differ, and under a weak penalty the
    # weights could fit that difference.
    B, places = np.unique(A[:, penalised] / root[penalised], axis=0, return_inverse=True)
    Q, R, pivots = qr(B.T, mode="economic", pivoting=True)
    columns = R.T[np.argsort(pivots)][places.ravel()]
    squares = rows.weight @ columns**2
    scale = (squares + 1 / J.max_curvature) ** -0.5

    n, n_unpenalized = len(scale), int(unpenalized.sum())
    out, back = np.zeros((2, n + n_unpenalized, len(unpenalized)))
    out[:n, penalised] = Q.T * scale[:, None] / root[penalised]
    back[:n, penalised] = Q.T / scale[:, None] * root[penalised]
    out[n:, unpenalized] = back[n:, unpenalized] = np.eye(n_unpenalized)
    rms = np.append(np.sqrt(squares) * scale, c.rms[unpenalized])
    rotated = Rotated(
        mean=np.zeros(n + n_unpenalized - J.intercept),
        scale=np.ones(n + n_unpenalized - J.intercept),
        y_mean=c.y_mean,
        intercept=J.intercept,
        # ``rescaled`` in outliers/rescaling.py sets rms to 0, so that no slope passes for rounding.
        rms=rms * c.rms.any(),
        noise=np.append(np.zeros(n), c.noise[unpenalized]),
        standard=c,
        out=out,
        back=back,
    )
    penalty = replace(
        ElasticNet.none(n + n_unpenalized), l2=np.append(scale**2, np.zeros(n_unpenalized))
    )
    data = rows.replace(X=Dense(np.hstack([columns * scale, A[:, unpenalized]])))
    return S.on(data, penalty=penalty, coordinates=rotated)
