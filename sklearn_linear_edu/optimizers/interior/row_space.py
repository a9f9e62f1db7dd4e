"""Solve a wide problem under L2 with only as many weights as it has rows.

The best weights are w = A'a / l2 for some a (the representer theorem). Let B'B = A diag(1 / l2) A',
and v = B a. The scores are then B'v and the penalty is |v|^2 / 2, so the at most N columns of B'
can replace all those of A.

``objective/row_space.py`` gets such a B from a QR factorisation of A', which stays accurate for
columns of very different scales, but takes longer than all of this solve. Here a Cholesky factor
will do, because the whole problem has its turn if this solution fails the convergence test.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.linalg import solve_triangular

from ...data.dense import Dense
from ...linalg.factor import pivoted_root
from ...objective.elastic_net import ElasticNet
from ..piecewise_linear import PiecewiseProblem, Solution
from .subproblems import FINAL_GAP, Solver, last

#: B' replaces A only if N^2 / P is at most this. Beyond it, its Gram matrix would be too slow.
SQUARED_ROWS_PER_COLUMN = 50


def in_row_space(
    problem: PiecewiseProblem, solve: Solver, guess: Solution | None
) -> Iterator[Solution]:
    """Yield the solution, unless the problem is not wide enough to gain from this."""
    (N, P), l2 = problem.A.shape, problem.penalty.l2
    unpenalized, inverse_l2 = np.flatnonzero(l2 == 0), 1 / np.where(l2 > 0, l2, np.inf)
    if 2 * (N + len(unpenalized)) > P or N**2 > SQUARED_ROWS_PER_COLUMN * P:
        return
    B, pivots = pivoted_root(problem.A.row_gram(inverse_l2))
    A = np.hstack([B.T, problem.A.take_columns(unpenalized).to_array()])
    penalty = replace(ElasticNet.none(A.shape[1]), l2=np.append(np.ones(len(B)), l2[unpenalized]))
    narrow = problem._replace(A=Dense(A), penalty=penalty)
    if guess:  # the best weights for the slopes R have a = -R, and so v = -B R
        guess = guess._replace(w=np.append(-B @ guess.R, guess.w[unpenalized]))
    if len(B) and (found := last(solve(narrow, FINAL_GAP, guess))):
        v, a = found.w[: len(B)], np.zeros(N)
        a[pivots] = solve_triangular(B[:, pivots], v, check_finite=False)  # B a = v
        w = problem.gradient(a) * inverse_l2
        w[unpenalized] = found.w[len(B) :]
        yield Solution(w, found.R, 0.0)
