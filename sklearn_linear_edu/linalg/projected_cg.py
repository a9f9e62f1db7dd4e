"""Conjugate gradients under linear constraints (Gould, Hribar and Nocedal, 2001).

This solves the system that ``optimizers/inner/row_space.py`` derives,

    da (G + 1 / h) + db = -e / h

for K outputs and N rows. G is N x N, db is K x 1, and the other arrays are K x N. With an
intercept, each row of da must sum to 0, and db is the Lagrange multiplier of that constraint. Under
softmax, each column of da must sum to 0 as well, as each column of e does.
"""

from typing import NamedTuple

import numpy as np

from .._typing import Array


class Constraints(NamedTuple):
    """The method moves da along m * residual, so that product must obey the constraints.

    So we subtract from each row of the residual its mean, weighted by the preconditioner m. Under
    softmax (``coupled``), we subtract each column's weighted mean too.
    """

    m: Array
    coupled: bool
    #: The weights in each column's mean, or zeros if the outputs are not coupled.
    fractions: Array
    #: The K x K matrix that turns the rows' weighted sums into db, or zeros without an intercept.
    inverse: Array

    @classmethod
    def of(cls, m: Array, coupled: bool, intercept: bool) -> Constraints:
        # The two kinds of mean affect each other. Eliminating the columns' means leaves K equations
        # S db = sum_n m_n * residual_n, where S is the Schur complement
        #     S = sum_n diag(m_n) - m_n fractions_n'
        if not coupled:
            return cls(m, False, np.zeros_like(m), np.diag(intercept / m.sum(axis=1)))
        fractions = m / m.sum(axis=0)
        S = np.diag(m.sum(axis=1)) - m @ fractions.T
        # S ignores a shift of all intercepts, so we give that direction some curvature.
        return cls(m, True, fractions, intercept * np.linalg.inv(S + S.trace() / S.size))

    def project(self, residual: Array) -> Array:
        """Subtract those means in place, and return the change in db that they amount to."""
        residual -= (self.fractions * residual).sum(axis=0)
        step = self.inverse @ np.vecdot(self.m, residual)
        residual -= step[:, None] - step @ self.fractions
        return step[:, None]


def projected_cg(
    G: Array, h: Array, e: Array, constraints: Constraints, error: float, most_products: int
) -> tuple[Array, Array, Array] | None:
    """Return da, db and U = da G + db, or None if ``most_products`` with G are not enough.

    This is the loop of ``conjugate_gradients.py``, with two additions. Each residual is projected,
    and U, the change in the scores, is summed along the way, because the loop stops by it.
    """
    (da, U, direction), db = np.zeros((3, *e.shape)), np.zeros((len(e), 1))
    residual = -e / h
    size: np.floating = np.float64(1.0)
    for _ in range(most_products):
        intercept_step = constraints.project(residual)
        db += intercept_step
        U += intercept_step
        # sum(h residual^2) bounds the step's squared error in the norm of the Hessian, and -e'U
        # measures the predicted decrease. We stop once the first is small beside the second.
        if np.vdot(h * residual, residual) <= -(error**2) * np.vdot(e, U):
            return da, db, U
        preconditioned = constraints.m * residual
        size, previous = np.vdot(preconditioned, residual), size
        direction = preconditioned + size / previous * direction
        change = direction @ G
        product = change + direction / h
        length = size / np.vdot(direction, product)
        da += length * direction
        U += length * change
        residual -= length * product
    return None
