"""Solve a problem with a sparse solution on only the columns that it needs.

Under L1, the weight of a column x stays at 0 if |x'R| is at most its strength. We solve on the
columns that a rough solution uses, bring back those for which that condition fails, and solve
again. In linear programming this is called column generation. The group lasso has the same
condition for the norm over each group.

If there are few rows, the caller's guess serves as that rough solution. Otherwise it comes from
dual coordinate descent, whose iterations take time in proportion to the entries of A. A solve's
time grows with the cube of its size. So before a very large solve, dual coordinate descent gets up
to as much time to finish by itself.
"""

from collections.abc import Generator, Iterator
from itertools import islice

import numpy as np

from ..._typing import Array
from ...objective.timings import MULTIPLY, STORED
from ..base import Optimizer
from ..dual_cd import MOST_READINGS, with_shrinking
from ..piecewise_linear import PiecewiseProblem, Solution
from .subproblems import FINAL_GAP, ROUGH_GAP, Solver, is_within, last

#: Columns are set aside if there are over ``MANY_COLUMNS`` L1 terms, and either over ``MANY_ROWS``
#: rows or a guess at the solution.
MANY_ROWS, MANY_COLUMNS = 100, 400
#: A round may add this many columns, or as many as are already kept if that is more.
MOST_JOINING = 100
#: A column joins if |x'R| is above this fraction of its strength, since R will still change.
NEARLY = 0.9
#: A set of columns often proves too small, and then needs a second solve. So we keep all the
#: columns if that makes a step at most this many times as slow. It is empirical.
ALL_COLUMNS_SLOWDOWN = 1.35
#: The most iterations of dual coordinate descent that choose the first columns.
MOST_ROUGH_ITERATIONS = 15
#: Dual coordinate descent usually needs about the first of these numbers of iterations to finish.
#: If there is time for that many, it gets up to the second.
USUAL_TO_FINISH, MOST_TO_FINISH = 1500, 5000
#: If most rows lie on their corners, it needs only about 50 to 100. So with less time it still gets
#: a short try, of between these numbers of iterations.
SHORTEST_TRY, LONGEST_TRY = 50, 100
#: It offers a solution at each of these relative gaps in turn, until the fit's tolerance is met.
OFFERED_GAPS = Optimizer.default_tol / 2 * 0.1 ** np.arange(6)
#: A solve that starts near the solution usually takes this many steps.
USUAL_STEPS = 12


def has_many_columns(problem: PiecewiseProblem, guess: Solution | None) -> bool:
    """Whether the problem is large enough to gain from setting columns aside."""
    n_with_l1 = int(np.count_nonzero(problem.penalty.strength))
    # With few rows, finding a rough solution takes as long as solving on all the columns.
    return n_with_l1 > MANY_COLUMNS and (problem.A.shape[0] > MANY_ROWS or guess is not None)


def on_some_columns(
    problem: PiecewiseProblem, solve: Solver, guess: Solution | None
) -> Iterator[Solution]:
    """Yield a solution for each set of kept columns, until no other column has to join.

    If the caller asks for more after that, we solve once more on only the columns in use.
    """
    descent = with_shrinking(problem, np.random.default_rng(0), guess)
    # With many rows a solve is slow, so it is worth improving even a guess first.
    found = _rough_solution(problem, descent) if problem.A.shape[0] > MANY_ROWS else guess
    if found is None:
        return
    if is_within(FINAL_GAP, problem, found):
        yield found._replace(gap=0.0)
    kept = _in_use(problem, found.w)
    ratios = problem.gradient_ratios(problem.gradient(found.R)) * ~kept
    while True:
        joining = np.argsort(-ratios)[: max(MOST_JOINING, np.count_nonzero(kept))]
        kept[joining[ratios[joining] > NEARLY]] = True
        kept = problem.penalty.whole_groups(kept)
        on_kept, on_all = (_step_seconds(problem, n) for n in (int(kept.sum()), len(kept)))
        if on_all <= ALL_COLUMNS_SLOWDOWN * on_kept:
            kept[:] = True
        columns = np.flatnonzero(kept)
        # The descent first gets up to as much time as the solve, and resumes where it stopped.
        start = yield from _finish_by_descent(problem, descent, len(columns), found)
        found = _solved_on(columns, problem, solve, start)
        if found is None:
            return
        ratios = problem.gradient_ratios(problem.gradient(found.R)) * ~kept
        is_complete = ratios.max() <= 1
        yield found._replace(gap=0.0 if is_complete else np.inf)
        if is_complete:
            break
    # The caller resumes this generator only if that solution failed the convergence test.
    yield from on_columns_in_use(problem, solve, found)


def on_columns_in_use(
    problem: PiecewiseProblem, solve: Solver, found: Solution
) -> Iterator[Solution]:
    """Solve again without the columns whose weights are 0, if there are any.

    The method sets its tiniest weights to 0 at the end, and beside a very weak penalty, the loss
    that this adds can matter. A solve without those columns lets the other weights make up for
    them. We keep the earlier R, which is feasible for all columns and so still gives a duality gap.
    """
    in_use = _in_use(problem, found.w)
    if not in_use.all() and (polished := _solved_on(np.flatnonzero(in_use), problem, solve, found)):
        yield Solution(polished.w, found.R, 0.0)


def _rough_solution(problem: PiecewiseProblem, descent: Iterator[Solution]) -> Solution | None:
    """Run the descent until it shows which columns matter."""
    found = None
    for found in islice(descent, MOST_ROUGH_ITERATIONS):
        if is_within(ROUGH_GAP, problem, found):
            break
    return found


def _step_seconds(problem: PiecewiseProblem, n_columns: int) -> float:
    """Estimate the time to form and factor a step's matrix, on this many columns."""
    (N, P), stored = problem.A.shape, problem.A.n_stored
    size = float(min(N, n_columns))
    return MULTIPLY * (size * stored * n_columns / P + size**3 / 3)


def _in_use(problem: PiecewiseProblem, w: Array) -> Array:
    """Return a mask of the columns whose weights are not 0, or have no L1 term."""
    # A column of zeros has lost its L1 term in standardising, but its weight is 0 all the same.
    has_entries = problem.A.squares_transposed_times(np.ones((len(problem.corner), 1)))[0] > 0
    in_use = has_entries & (problem.penalty.movable(w) | (problem.penalty.strength == 0))
    in_use.reshape(problem.n_outputs, -1)[:, -1] = True  # each output needs at least one column
    return in_use


def _finish_by_descent(
    problem: PiecewiseProblem, descent: Iterator[Solution], n_columns: int, best: Solution
) -> Generator[Solution, None, Solution]:
    """Yield the descent's solutions, for at most as long as a solve on these columns would take.

    Return the solution with the smallest gap, from which that solve can start.
    """
    solve_seconds = USUAL_STEPS * _step_seconds(problem, n_columns)
    # A sweep reads each entry twice: for the residual, and to update the weights.
    iterations = solve_seconds / (2 * MOST_READINGS * STORED * max(problem.A.n_stored, 1))
    if iterations < SHORTEST_TRY:
        return best
    most = MOST_TO_FINISH if iterations >= USUAL_TO_FINISH else LONGEST_TRY
    gaps_to_offer = list(OFFERED_GAPS)
    for found in islice(descent, int(min(iterations, most))):
        best = min(best, found, key=lambda solution: solution.gap)
        if is_within(gaps_to_offer[0], problem, found):
            yield found._replace(gap=0.0, is_provisional=True)
            if not (gaps_to_offer := gaps_to_offer[1:]):
                break
    return best


def _solved_on(
    columns: Array, problem: PiecewiseProblem, solve: Solver, guess: Solution
) -> Solution | None:
    """Solve the problem with all other weights held at 0."""
    narrow, w = problem.take_columns(columns), np.zeros(len(guess.w))
    if narrow.A.n_stored == np.prod(narrow.A.shape):  # else each product would gather them anew
        narrow = narrow.made_dense()
    if not (found := last(solve(narrow, FINAL_GAP, guess._replace(w=guess.w[columns])))):
        return None
    w[columns] = found.w
    return found._replace(w=w)
