"""Solve a tall problem on only the rows that lie near the fit (Portnoy and Koenker, 1997).

A loss made of two lines cares only on which side of its corner a row lies. A guess, or else a fit
to a sample, shows that side for all but the rows near it. The others' losses are then linear, and
add up to one row. If they all stay on their sides, the solution of this smaller problem solves the
whole one. If not, we bring back some or all of those that crossed, and solve again.
"""

from collections.abc import Iterator

import numpy as np

from ..._typing import Array
from ...data.block_diagonal import block_diagonal, diagonal_blocks
from ...data.dense import Dense
from ..piecewise_linear import PiecewiseProblem, Solution
from .subproblems import FINAL_GAP, ROUGH_GAP, Solver, last

#: We keep this many times (N P)^(2/3) rows, in the sample and near its fit. The power is Portnoy
#: and Koenker's. It makes the band of kept rows a few standard errors of the sample's fit wide.
KEPT_ROWS = 0.7
#: A guess is nearer to the solution than a sample's fit, so this fraction of the band will do.
BAND_WITH_GUESS = 0.5
#: A row counts as on its corner if its residual is at most this fraction of the average one.
ON_CORNER = 1e-6
#: Rows are set aside only if there are this many times as many as we keep.
WORTHWHILE = 3
#: With fewer rows than this, two solves take longer than one, however few rows they have.
FEWEST_ROWS = 4000


def on_near_rows(
    problem: PiecewiseProblem, solve: Solver, guess: Solution | None
) -> Iterator[Solution]:
    """Yield a solution for each set of kept rows. Yield none if the rows are too few."""
    K, (N, P) = problem.n_outputs, diagonal_blocks(problem.A)[0].shape
    size = int(KEPT_ROWS * (N * P) ** (2 / 3))
    if max(WORTHWHILE * size, FEWEST_ROWS / K) > N:
        return
    r = problem.residuals(guess.w) if guess else np.zeros(K * N)
    # A guess with very many rows on their corners does not show which sides those will take. That
    # happens under the hinge when all the weights are 0.
    if guess and np.count_nonzero(_is_on_corner(r)) <= BAND_WITH_GUESS * K * size:
        size = int(BAND_WITH_GUESS * size)
    else:
        guess, found = None, last(solve(_sample(problem, size), ROUGH_GAP))
        r = problem.residuals(found.w) if found else np.zeros(K * N)
    kept = np.zeros(K * N, bool)
    while True:
        nearest = np.argpartition(np.abs(r).reshape(K, N), size)[:, :size]
        kept[_of_each_output(nearest, K, N)] = True
        R = problem.pieces.slopes_at(r)
        # The loss of a row on a rounded corner is not linear, so that row cannot be merged.
        kept |= (problem.low < R) & (problem.high > R)
        if 2 * np.count_nonzero(kept) > K * N:
            return
        R *= ~kept
        merged, ends = _merged(problem, kept, R), _ends(kept, K)
        merged_rows = ends + np.arange(K)
        start = None
        if guess:  # each merged row starts with its full slope, which it keeps if no row crosses
            start = guess._replace(R=np.insert(guess.R[kept], ends, merged.high[merged_rows]))
        if not (found := last(solve(merged, FINAL_GAP, start))):
            return
        new_r = problem.residuals(found.w)
        # This is each row's loss beyond the line that stood for it. It is 0 unless the row crossed.
        excess = (problem.pieces.losses(new_r) - problem.pieces.tangents(new_r, R)) * ~kept
        is_complete = excess.sum() <= FINAL_GAP * merged.cost(found.w)
        # If a merged row lies on its corner, it has only a fraction of its full slope. The rows
        # that it stands for then get the same fraction of theirs.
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


def _is_on_corner(r: Array) -> Array:
    """Return a mask of the rows that these residuals put on their corners."""
    distance = np.abs(r)
    return distance <= ON_CORNER * distance.mean()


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
    times = N / size
    return sample._replace(
        low=sample.low * times, high=sample.high * times, width=sample.width / times
    )


def _merged(problem: PiecewiseProblem, kept: Array, R: Array) -> PiecewiseProblem:
    """Return the problem on the kept rows, and for each output one last row for the others.

    Their losses add up to at least the sum of their tangents of slope R, and to at least 0. The
    last row's loss is the larger of the two, so this problem's minimum is never above the whole's.
    """
    K, near = problem.n_outputs, problem.take_rows(np.flatnonzero(kept))
    totals = np.abs(R).reshape(K, -1).sum(axis=1)
    totals[totals == 0] = 1.0
    last_rows = problem.gradient(R).reshape(K, -1) / totals[:, None]
    pairs = zip(diagonal_blocks(near.A), last_rows, strict=True)
    A = block_diagonal([Dense(np.asfortranarray(np.vstack([B.to_array(), a]))) for B, a in pairs])
    at_zero = problem.pieces.tangents(-problem.corner, R)
    ends, corners = _ends(kept, K), -at_zero.reshape(K, -1).sum(axis=1) / totals
    corner, low = np.insert(near.corner, ends, corners), np.insert(near.low, ends, 0.0)
    high, width = np.insert(near.high, ends, totals), np.insert(near.width, ends, 0.0)
    return PiecewiseProblem(A, corner, low, high, width, problem.penalty)
