"""A slower but more accurate way to solve the system of ``newton_system.py`` on wide data.

Eliminating the weight of a column x adds x x' / d to the rows' matrix. If the columns differ hugely
in scale, some of these terms are so large that their rounding errors swamp all the others. The same
happens in Gaussian elimination with a tiny pivot, and the cure is the same too: do not divide by
such a d. If A has N rows, we keep the N weights with the largest terms as unknowns. Their columns
usually span all N directions, so the remaining terms' rounding errors are small beside them.

Under the group lasso, D^-1 = diag(1 / d) + B'B, where B has a row for each group. The rows' matrix
then has the further term (A B')(A B')'. We treat the columns of A B' as more columns of A, each
with d = 1, so that they can be kept too.
"""

import numpy as np
import scipy.sparse as sp

from ..._typing import Array
from ...data import memory
from ...data.dense import Dense
from ...data.matrix import Matrix
from ..piecewise_linear import PiecewiseProblem
from .newton_system import NewtonSystem, is_solved_by_rows
from .rank_one_blocks import RankOneBlocks

#: The rounds of iterative refinement in every solve. It is empirical.
REFINEMENTS = 2
#: The system holds up to about this many dense copies of A at a time.
COPIES_OF_A = 4


def suits_stable_system(problem: PiecewiseProblem) -> bool:
    """Whether the usual system eliminates the weights, and A is small enough to be made dense."""
    N, P = problem.A.shape
    is_wide = is_solved_by_rows(problem.A, problem.penalty.unpenalized)
    return is_wide and memory.fits(COPIES_OF_A * N * P)


class StableSystem:
    """Takes the place of a ``NewtonSystem``."""

    def __init__(self, A: Matrix, h: Array, d: Array, U: RankOneBlocks | None = None) -> None:
        self.B = sp.csr_array((0, len(d))) if U is None else U.root()
        entries = A.to_array()
        columns = Dense(np.hstack([entries, entries @ self.B.T]))
        d = np.append(d, np.ones(self.B.shape[0]))
        # The size of a column's term is x' diag(h) x / d. One with d = 0 is kept in any case.
        sizes = columns.squares_transposed_times(h[:, None])[0] / np.where(d > 0, d, np.inf)
        kept = np.zeros(len(d), bool)
        kept[np.argsort(-sizes)[: len(h)]] = True
        self.system = NewtonSystem(columns, h, d, kept=kept)

    def solve(self, g: Array, e: Array, n_refinements: int = 0) -> tuple[Array, Array]:
        """Return dw and dR."""
        n_refinements = max(n_refinements, REFINEMENTS)
        unknowns, dR = self.system.solve(np.append(g, self.B @ g), e, n_refinements)
        # With v = g - A'dR, these unknowns are v / d and B v, and dw = D^-1 v = v / d + B'B v.
        of_columns, of_groups = np.split(unknowns, [len(g)])
        return of_columns + of_groups @ self.B, dR
