"""Solve a large problem with most of its rows or columns set aside, and check them afterwards.

Rows. A loss made of two lines cares only on which side of its corner a row lies. A fit to a sample
shows that side for all but the rows near it. The others' losses are then linear, and add up to one
row. If they all stay on their sides, the solution of this smaller problem solves the whole one. If
not, we bring back those that crossed over, and solve again (Portnoy and Koenker, 1997).

Columns. Under L1, the weight of a column x stays at 0 if |x'R| is at most its strength. We solve on
a few columns, bring back those for which that fails, and solve again. In linear programming this is
called column generation. The group lasso has the same condition for the norm over each group.
"""

from collections import deque
from collections.abc import Callable, Iterator

import numpy as np

from ..._typing import Array
from ...data.dense import Dense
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
#: The first solve has only the columns without an L1 term. This many join the second, and each
#: later one may take in twice as many as it already has.
FIRST_COLUMNS = 100
#: A column joins if |x'R| is above this fraction of its strength, since R will still change.
NEARLY = 0.7

Solver = Callable[..., Iterator[Solution]]


def solve_by_parts(problem: PiecewiseProblem, solve: Solver) -> Iterator[Solution]:
    """Yield the solutions of smaller problems, and then ``solve``'s for the whole problem.

    The caller stops asking once the fit has converged, usually before the whole problem's turn.
    A smaller problem's solution claims a gap of 0 if it passes the check, and else an infinite one.
    """
    n_with_l1 = int(np.count_nonzero(problem.penalty.strength))
    is_slow = min(problem.A.shape[0], n_with_l1) > FIRST_COLUMNS and n_with_l1 > 4 * FIRST_COLUMNS
    yield from (_on_some_columns if is_slow else _on_near_rows)(problem, solve)
    yield from solve(problem)


def _on_some_columns(problem: PiecewiseProblem, solve: Solver) -> Iterator[Solution]:
    A, penalty, w = problem.A, problem.penalty, np.zeros(problem.A.shape[1])
    kept, aim = penalty.strength == 0, ROUGH_GAP
    kept[-1] = True  # without an intercept, the first problem still needs a column
    kept |= penalty.movable(1.0 * kept)
    while 2 * len(columns := np.flatnonzero(kept)) < len(kept):
        part = A.take_columns(columns)
        if part.n_stored == A.shape[0] * len(columns):  # else each product would gather them anew
            part = Dense(part.to_array())
        narrow = problem._replace(A=part, penalty=penalty.take(columns))
        if not (found := _last(solve(narrow, aim))):
            return
        v = -A.transposed_times(found.R[:, None])
        ratio = penalty.slope_ratios(np.where(penalty.positive, v, np.abs(v))) * ~kept
        w[columns], n_missing = found.w, np.count_nonzero(ratio > 1)
        is_last = not n_missing and aim == FINAL_GAP
        yield Solution(w, found.R, 0.0 if is_last else np.inf)
        if is_last:
            return
        joining = np.argsort(-ratio)[: max(FIRST_COLUMNS, 2 * len(columns))]
        kept[joining[ratio[joining] > NEARLY]] = True
        kept |= penalty.movable(1.0 * kept)  # a group joins as a whole
        # While many columns are missing, a rough solution is enough to show which they are.
        aim = ROUGH_GAP if n_missing > len(columns) / 4 else FINAL_GAP


def _on_near_rows(problem: PiecewiseProblem, solve: Solver) -> Iterator[Solution]:
    N, P = problem.A.shape
    size = int(KEPT_ROWS * (N * P) ** (2 / 3))
    if max(WORTHWHILE * size, FEWEST_ROWS) > N:
        return
    found = _last(solve(_sample(problem, size), ROUGH_GAP))
    r, kept = problem.residuals(found.w) if found else np.zeros(N), np.zeros(N, bool)
    while True:
        kept[np.argpartition(np.abs(r), size)[:size]] = True
        if 2 * np.count_nonzero(kept) > N:
            return
        R = np.where(r > 0, problem.high, problem.low) * ~kept
        if not (found := _last(solve(_merged(problem, kept, R), FINAL_GAP))):
            return
        r = problem.residuals(found.w)
        has_crossed = (problem.losses(r) > R * r) & ~kept
        R[kept] = found.R[:-1]
        yield Solution(found.w, R, np.inf if has_crossed.any() else 0.0)
        if not has_crossed.any():
            return
        kept |= has_crossed


def _last(solutions: Iterator[Solution]) -> Solution | None:
    return next(iter(deque(solutions, maxlen=1)), None)


def _sample(problem: PiecewiseProblem, size: int) -> PiecewiseProblem:
    """Return the problem on some random rows, which together weigh as much as all of them."""
    N = len(problem.corner)
    sample = problem.take_rows(np.sort(np.random.default_rng(0).choice(N, size, replace=False)))
    A = Dense(sample.A.to_new_array(np.float64))
    return sample._replace(A=A, low=sample.low * N / size, high=sample.high * N / size)


def _merged(problem: PiecewiseProblem, kept: Array, R: Array) -> PiecewiseProblem:
    """Return the problem on the kept rows, and one last row for the others, whose slopes are R.

    Their losses add up to at least sum_n R_n r_n, and to at least 0. The last row's loss is the
    larger of the two, so this problem's minimum is never above that of the whole one.
    """
    near, total = problem.take_rows(np.flatnonzero(kept)), np.abs(R).sum() or 1.0
    A = np.empty((len(near.corner) + 1, near.A.shape[1]), order="F")
    A[:-1], A[-1] = near.A.to_array(), problem.A.transposed_times(R[:, None]) / total
    corner = np.append(near.corner, R @ problem.corner / total)
    return PiecewiseProblem(
        Dense(A), corner, np.append(near.low, 0.0), np.append(near.high, total), problem.penalty
    )
