"""Solve a large problem through a smaller one, which has far fewer rows or columns.

Rows. A loss made of two lines cares only on which side of its corner a row lies. A fit to a sample
shows that side for all but the rows near it. The others' losses are then linear, and add up to one
row. If they all stay on their sides, the solution of this smaller problem solves the whole one. If
not, we bring back some or all of those that crossed, and solve again (Portnoy and Koenker, 1997).

Columns. Under L1, the weight of a column x stays at 0 if |x'R| is at most its strength. We solve on
the columns that a rough solution uses, bring back those for which that condition fails, and solve
again. In linear programming this is called column generation. The group lasso has the same
condition for the norm over each group.

Row space. Under L2, the best weights are w = A'a / l2 for some a (the representer theorem). Let
B'B = A diag(1 / l2) A', and v = B a. The scores are then B'v and the penalty is |v|^2 / 2, so on
wide data the at most N columns of B' can replace all those of A.
"""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice

import numpy as np
from scipy.linalg import solve_triangular

from ..._typing import Array
from ...data.block_diagonal import block_diagonal, diagonal_blocks
from ...data.dense import Dense
from ...linalg.factor import pivoted_root
from ...objective.elastic_net import ElasticNet
from ..dual_cd import with_shrinking
from ..piecewise_linear import PiecewiseProblem, Solution

#: We keep this many times (N P)^(2/3) rows, in the sample and near its fit. The power is Portnoy
#: and Koenker's. It makes the band of kept rows a few standard errors of the sample's fit wide.
KEPT_ROWS = 0.7
#: Rows are set aside only if there are this many times as many as we keep.
WORTHWHILE = 3
#: With fewer rows than this, two solves take longer than one, however few rows they have.
FEWEST_ROWS = 4000
#: The relative gap for a solve that only has to show which rows or columns matter.
ROUGH_GAP = 1e-3
#: The relative gap for a solve that may be the last.
FINAL_GAP = 1e-11
#: The most iterations of dual coordinate descent that choose the first columns.
MOST_ROUGH_ITERATIONS = 15
#: Columns are set aside only if there are more than this many rows, and this many L1 terms.
MANY_ROWS, MANY_COLUMNS = 100, 400
#: A round may add this many columns, or as many as are already kept if that is more.
MOST_JOINING = 100
#: A column joins if |x'R| is above this fraction of its strength, since R will still change.
NEARLY = 0.9
#: B' replaces A only if N^2 / P is at most this. Beyond it, its Gram matrix would be too slow.
SQUARED_ROWS_PER_COLUMN = 50

Solver = Callable[..., Iterator[Solution]]


def solve_by_parts(problem: PiecewiseProblem, solve: Solver, each_step: bool) -> Iterator[Solution]:
    """Yield the solutions of smaller problems, and then ``solve``'s for the whole problem.

    The caller stops asking once the fit has converged, usually before the whole problem's turn.
    A smaller problem's solution claims a gap of 0 if it passes the check, and else an infinite one.
    Unless ``each_step`` is set, the whole problem is first solved without yielding its steps.
    """
    n_with_l1 = int(np.count_nonzero(problem.penalty.strength))
    is_slow = problem.A.shape[0] > MANY_ROWS and n_with_l1 > MANY_COLUMNS
    yield from (_on_some_columns if is_slow else _on_near_rows)(problem, solve)
    if problem.penalty.smooth:
        yield from _in_row_space(problem, solve)
    if not each_step and (last := _last(solve(problem, FINAL_GAP))):
        yield last._replace(gap=0.0)
    yield from solve(problem)


def _on_some_columns(problem: PiecewiseProblem, solve: Solver) -> Iterator[Solution]:
    penalty, found = problem.penalty, _rough_solution(problem)
    if found.gap <= FINAL_GAP * problem.cost(found.w):
        yield found._replace(gap=0.0)
    # A column of zeros has lost its L1 term in standardising, but its weight is 0 all the same.
    is_used = problem.A.squares_transposed_times(np.ones((len(found.R), 1)))[0] > 0
    kept = is_used & (penalty.movable(found.w) | (penalty.strength == 0))
    kept.reshape(problem.n_outputs, -1)[:, -1] = True  # each output needs at least one column
    ratio = problem.gradient_ratios(problem.gradient(found.R)) * ~kept
    while True:
        joining = np.argsort(-ratio)[: max(MOST_JOINING, np.count_nonzero(kept))]
        kept[joining[ratio[joining] > NEARLY]] = True
        kept = penalty.whole_groups(kept)
        if 2 * len(columns := np.flatnonzero(kept)) >= len(kept):
            return
        narrow = problem.take_columns(columns)
        if narrow.A.n_stored == np.prod(narrow.A.shape):  # else each product would gather them anew
            narrow = narrow.made_dense()
        if not (last := _last(solve(narrow, FINAL_GAP, found._replace(w=found.w[columns])))):
            return
        w, ratio = np.zeros(len(kept)), problem.gradient_ratios(problem.gradient(last.R)) * ~kept
        w[columns], is_complete = last.w, ratio.max() <= 1
        yield (found := Solution(w, last.R, 0.0 if is_complete else np.inf))
        if is_complete:
            return


def _rough_solution(problem: PiecewiseProblem) -> Solution:
    """Dual coordinate descent soon shows which columns matter, though it is slow to finish."""
    for found in islice(with_shrinking(problem, np.random.default_rng(0)), MOST_ROUGH_ITERATIONS):
        if found.gap <= ROUGH_GAP * problem.cost(found.w):
            break
    return found


def _on_near_rows(problem: PiecewiseProblem, solve: Solver) -> Iterator[Solution]:
    K, (N, P) = problem.n_outputs, diagonal_blocks(problem.A)[0].shape
    size = int(KEPT_ROWS * (N * P) ** (2 / 3))
    if max(WORTHWHILE * size, FEWEST_ROWS / K) > N:
        return
    found = _last(solve(_sample(problem, size), ROUGH_GAP))
    r, kept = problem.residuals(found.w) if found else np.zeros(K * N), np.zeros(K * N, bool)
    while True:
        nearest = np.argpartition(np.abs(r).reshape(K, N), size)[:, :size]
        kept[_of_each_output(nearest, K, N)] = True
        if 2 * np.count_nonzero(kept) > K * N:
            return
        R = problem.slopes_at(r) * ~kept
        if not (found := _last(solve(merged := _merged(problem, kept, R), FINAL_GAP))):
            return
        new_r = problem.residuals(found.w)
        # This is each row's loss beyond the line that stood for it. It is 0 unless the row crossed.
        excess = (problem.losses(new_r) - R * new_r) * ~kept
        is_complete = excess.sum() <= FINAL_GAP * merged.cost(found.w)
        # If a merged row lies on its corner, it has only a fraction of its full slope. The rows
        # that it stands for then get the same fraction of theirs.
        merged_rows = _ends(kept, K) + np.arange(K)
        R *= np.repeat(found.R[merged_rows] / merged.high[merged_rows], N)
        R[kept] = np.delete(found.R, merged_rows)
        yield Solution(found.w, R, 0.0 if is_complete else np.inf)
        if is_complete:
            return
        crossed = np.flatnonzero(excess > 0)
        # If very many rows have crossed, this fit is poor, and we go on trusting the earlier one.
        # A sample of those rows is enough to rule out such a fit next time.
        r = new_r if len(crossed) <= size else r
        kept[np.random.default_rng(0).permutation(crossed)[:size]] = True


def _in_row_space(problem: PiecewiseProblem, solve: Solver) -> Iterator[Solution]:
    (N, P), l2 = problem.A.shape, problem.penalty.l2
    unpenalized, inverse_l2 = np.flatnonzero(l2 == 0), 1 / np.where(l2 > 0, l2, np.inf)
    if 2 * (N + len(unpenalized)) > P or N**2 > SQUARED_ROWS_PER_COLUMN * P:
        return
    B, pivots = pivoted_root(problem.A.row_gram(inverse_l2))
    A = np.hstack([B.T, problem.A.take_columns(unpenalized).to_array()])
    penalty = replace(ElasticNet.none(A.shape[1]), l2=np.append(np.ones(len(B)), l2[unpenalized]))
    if len(B) and (last := _last(solve(problem._replace(A=Dense(A), penalty=penalty), FINAL_GAP))):
        v, a = last.w[: len(B)], np.zeros(N)
        a[pivots] = solve_triangular(B[:, pivots], v, check_finite=False)  # B a = v
        w = problem.gradient(a) * inverse_l2
        w[unpenalized] = last.w[len(B) :]
        yield Solution(w, last.R, 0.0)


def _last(solutions: Iterator[Solution]) -> Solution | None:
    return next(iter(deque(solutions, maxlen=1)), None)


def _of_each_output(rows: Array, K: int, N: int) -> Array:
    """Convert row numbers within each of K blocks of N rows to those of the whole problem."""
    return (rows + N * np.arange(K)[:, None]).ravel()


def _ends(kept: Array, K: int) -> Array:
    """Return the position at which each output's rows end, among the kept ones."""
    return np.count_nonzero(kept.reshape(K, -1), axis=1).cumsum()


def _sample(problem: PiecewiseProblem, size: int) -> PiecewiseProblem:
    """Return the problem on some random rows, which together weigh as much as all of them."""
    K, N = problem.n_outputs, len(problem.corner) // problem.n_outputs
    drawn = np.sort(np.random.default_rng(0).choice(N, size, replace=False))
    sample = problem.take_rows(_of_each_output(drawn, K, N)).made_dense()
    return sample._replace(low=sample.low * N / size, high=sample.high * N / size)


def _merged(problem: PiecewiseProblem, kept: Array, R: Array) -> PiecewiseProblem:
    """Return the problem on the kept rows, and for each output one last row for the others.

    Their slopes are R, so their losses add up to at least sum_n R_n r_n, and to at least 0. The
    last row's loss is the larger of the two, so this problem's minimum is never above the whole's.
    """
    K, near = problem.n_outputs, problem.take_rows(np.flatnonzero(kept))
    totals = np.abs(R).reshape(K, -1).sum(axis=1)
    totals[totals == 0] = 1.0
    last_rows = problem.gradient(R).reshape(K, -1) / totals[:, None]
    pairs = zip(diagonal_blocks(near.A), last_rows, strict=True)
    A = block_diagonal([Dense(np.asfortranarray(np.vstack([B.to_array(), a]))) for B, a in pairs])
    ends, corners = _ends(kept, K), (R * problem.corner).reshape(K, -1).sum(axis=1) / totals
    corner, low = np.insert(near.corner, ends, corners), np.insert(near.low, ends, 0.0)
    return PiecewiseProblem(A, corner, low, np.insert(near.high, ends, totals), problem.penalty)
