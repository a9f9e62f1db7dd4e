"""The linear system in a step of the interior-point method, solved on its smaller side.

For the change dw in the weights and dR in the rows' slopes, with h > 0, it reads

    A'dR + D dw = g,      A dw - dR / h = e

D is diag(d), with d >= 0. Under the group lasso its inverse is diag(1 / d) + U instead, where U
has a block of rank one for each group.

Eliminating dR leaves one unknown for each column, and eliminating dw leaves one for each row.
``inner/dual_newton.py`` meets the same system, and solves it with this class too.
"""

import numpy as np

from ..._typing import Array
from ...data.matrix import Matrix
from ...linalg.factor import Factor
from .rank_one_blocks import RankOneBlocks

#: What is added to the unit diagonal. In the last steps h spans twenty orders of magnitude, and any
#: more than rounding calls for would keep them from converging.
DAMPING = 1e-13


class NewtonSystem:
    """Factors the system once, to solve it for several right-hand sides.

    ``row_gram`` is A D^-1 A', if that is already known. If the system is solved by rows, the mask
    ``kept`` marks weights that are not to be eliminated. Those with d = 0 never are.
    """

    def __init__(
        self,
        A: Matrix,
        h: Array,
        d: Array,
        U: RankOneBlocks | None = None,
        row_gram: Array | None = None,
        kept: Array | bool = False,
    ) -> None:
        self.A, self.h, self.d, self.U = A, h, d, U
        self.by_rows = is_solved_by_rows(A, d == 0)
        if not self.by_rows:
            matrix = A.gram(h)
            if U is not None:
                self.V = U.for_inverse(d)  # D = diag(d) - V
                matrix -= self.V.to_array()
            self.factor = _factor(matrix, d)
            return
        kept = kept | (d == 0)
        self.inverse_d, self.kept = 1 / np.where(kept, np.inf, d), np.flatnonzero(kept)
        matrix = A.row_gram(self.inverse_d) if row_gram is None else row_gram.copy()
        if U is not None:
            matrix += U.between(A)
        self.factor = _factor(matrix, 1 / h)
        # With F for the kept weights' columns and M for the matrix just factored, those weights
        # have their own small system, whose matrix is F' M^-1 F + D_F.
        self.F = A.take_columns(self.kept).to_array()
        if len(self.kept):
            self.solved_F = self.factor.solve(self.F.T)
            self.small_factor = _factor(self.solved_F @ self.F, d[self.kept])

    def solve(self, g: Array, e: Array, n_refinements: int = 0) -> tuple[Array, Array]:
        """Return dw and dR.

        In iterative refinement, we solve again with the residuals as the right-hand side, and add
        the result on. That makes up for the damping and for the factorisation's rounding error.
        """
        dw, dR = self._solve_once(g, e)
        for _ in range(n_refinements):
            more_w, more_R = self._solve_once(*self._residuals(g, e, dw, dR))
            dw, dR = dw + more_w, dR + more_R
        return dw, dR

    def _residuals(self, g: Array, e: Array, dw: Array, dR: Array) -> tuple[Array, Array]:
        """Return the residuals of the two equations. Those that we eliminated with have none."""
        if self.by_rows:
            g_left = np.zeros_like(g)
            g_left[self.kept] = (g - self.d * dw)[self.kept] - dR @ self.F
            return g_left, e - self.A.times(dw[None])[:, 0] + dR / self.h
        D_dw = self.d * dw - (0.0 if self.U is None else self.V.times(dw))
        return g - self.A.transposed_times(dR[:, None])[0] - D_dw, 0 * e

    def _solve_once(self, g: Array, e: Array) -> tuple[Array, Array]:
        A, h = self.A, self.h
        if not self.by_rows:
            # (A' diag(h) A + D) dw = g + A'(h e)
            dw = self.factor.solve(g + A.transposed_times((h * e)[:, None])[0])
            return dw, h * (A.times(dw[None])[:, 0] - e)
        # (A D^-1 A' + diag(1 / h)) dR = A D^-1 g - e + F dw_F
        dR, dw_F = self.factor.solve(A.times(self._over_D(g)[None])[:, 0] - e), np.empty(0)
        if len(self.kept):
            dw_F = self.small_factor.solve(g[self.kept] - dR @ self.F)  # F'dR + D_F dw_F = g_F
            dR += dw_F @ self.solved_F
        dw = self._over_D(g - A.transposed_times(dR[:, None])[0])
        dw[self.kept] = dw_F
        return dw, dR

    def _over_D(self, g: Array) -> Array:
        return g * self.inverse_d + (0.0 if self.U is None else self.U.times(g))


def is_solved_by_rows(A: Matrix, is_unpenalized: Array) -> bool:
    """Whether the rows and the weights with d = 0 are together fewer than all the weights."""
    return A.shape[0] + int(np.count_nonzero(is_unpenalized)) < A.shape[1]


def _factor(matrix: Array, diagonal: Array) -> Factor:
    matrix.flat[:: len(matrix) + 1] += diagonal
    return Factor(matrix, None, np.zeros(len(matrix)), damping=DAMPING)
