"""What the solvers for a loss made of two lines share. The hinge and quantile losses are such.

A is X with a column of ones, and z = A w holds the scores. With the residual r = z - corner, the
loss is max(low r, high r). That is the largest value of R r over all slopes R from low to high. So
minimising J is a saddle-point problem:

    min over w,  max over R of   sum_n R_n r_n + penalty(w)

Here each slope includes its row's weight. The slopes are the dual variables. At the solution, a
row with r > 0 has the slope ``high``, one with r < 0 has ``low``, and only a row on its corner has
a slope in between. These solvers find w and R together, and R then proves how near w is.

Huber's loss and the squared hinge are two lines whose corner is rounded off. That only subtracts
width_n R_n^2 / 2 from each row's term, as ``LinearPieces`` in ``losses/facts.py`` shows.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .._typing import Array
from ..data.block_diagonal import block_diagonal, diagonal_blocks
from ..data.dense import Dense
from ..data.matrix import Matrix
from ..losses.facts import LinearPieces
from ..objective.cost import Objective
from ..objective.outputs import n_coupled_outputs
from ..objective.point import Point
from ..objective.regularizer import Regularizer
from .base import Iterate, Optimizer, Steps


class PiecewiseProblem(NamedTuple):
    """Minimise sum_n max(low_n r_n, high_n r_n) + penalty(w), where r = A w - corner.

    Where ``width`` is above 0, a row's corner is rounded off.

    For several outputs, A is block diagonal, with a block for each. A solver is given equal blocks,
    and only the smaller problems that it makes for itself can have unequal ones.
    """

    A: Matrix
    corner: Array
    low: Array
    high: Array
    width: Array
    penalty: Regularizer

    @property
    def pieces(self) -> LinearPieces:
        return LinearPieces(self.corner, self.low, self.high, self.width)

    @property
    def n_outputs(self) -> int:
        return len(diagonal_blocks(self.A))

    def residuals(self, w: Array) -> Array:
        return self.A.times(w[None])[:, 0] - self.corner

    def cost(self, w: Array) -> float:
        return float(self.pieces.losses(self.residuals(w)).sum()) + self.penalty.value(w[None])

    def gradient(self, R: Array) -> Array:
        """Return A'R, the losses' gradient if the rows have these slopes."""
        return self.A.transposed_times(R[:, None])[0]

    def gradient_ratios(self, gradient: Array) -> Array:
        """Divide the gradient by the penalty's strength. A weight stays 0 if that is at most 1."""
        return self.penalty.gradient_ratios(gradient[None])

    def gap(self, w: Array, r: Array, R: Array, gradient: Array) -> float:
        """Estimate the duality gap. It is a bound only if unpenalised weights have gradient 0."""
        # The factor c <= 1 scales R down until it is a feasible point of the dual problem.
        c, of_penalty = self.penalty.dual_gap(w[None], -gradient[None], 0.0)
        of_rows = self.pieces.losses(r) - self.pieces.tangents(r, c * R)
        return float(of_rows.sum() + np.sum(of_penalty))

    def solution(self, w: Array, R: Array) -> Solution:
        """Return these weights and the nearest allowed slopes, with their duality gap."""
        R = R.clip(self.low, self.high)
        return Solution(w, R, self.gap(w, self.residuals(w), R, self.gradient(R)))

    def take_columns(self, columns: Array) -> PiecewiseProblem:
        if len(columns) == self.A.shape[1]:
            return self
        return self._replace(A=self.A.take_columns(columns), penalty=self.penalty.take(columns))

    def take_rows(self, rows: Array) -> PiecewiseProblem:
        parts = self.corner[rows], self.low[rows], self.high[rows], self.width[rows]
        return PiecewiseProblem(self.A.take_rows(rows), *parts, self.penalty)

    def made_dense(self) -> PiecewiseProblem:
        blocks = (Dense(A.to_new_array(np.float64)) for A in diagonal_blocks(self.A))
        return self._replace(A=block_diagonal(list(blocks)))


class Solution(NamedTuple):
    """Weights, slopes, and the solver's own estimate of the duality gap between them."""

    w: Array
    R: Array
    gap: float
    #: True if ``gap`` was set to 0 to request a convergence test, and the solver can cheaply go on
    #: if that test fails.
    is_provisional: bool = False


class PiecewiseLinearSolver(Optimizer):
    """Solves a ``PiecewiseProblem`` for each output, or under the group lasso one for all.

    It uses the starting weights only if ``steps.start_slopes`` has the slopes to go with them.
    """

    needs_smoothing = False
    finds_slopes = True

    def solve(
        self, problem: PiecewiseProblem, steps: Steps, guess: Solution | None
    ) -> Iterator[Solution]:
        """Yield a solution after each iteration, starting from the ``guess`` if that helps.

        Every row of the problem has low < high.
        """
        raise NotImplementedError

    def obstacle(self, J: Objective) -> str | None:
        if not J.data.in_memory:
            return "keeps a slope for each row, and so needs the rows in memory"
        if J.linear_pieces is None:
            return (
                "needs a loss made of two lines: the hinge, quantile, squared hinge or Huber loss"
            )
        if not J.penalty.has_formulas:
            return "takes only the built-in penalties"
        return None

    def iterate(self, J: Objective, point: Point, steps: Steps) -> Iterator[Iterate]:
        weight = J.rows.weight.clip(1e-300)[:, None]
        parts = np.arange(J.shape[0]).reshape(-1, n_coupled_outputs(J))
        theta, slopes = np.zeros(J.shape), np.zeros(J.rows.y.shape)
        gaps, is_provisional = np.full(len(parts), np.inf), np.zeros(len(parts), bool)
        runs = {i: self._solve_outputs(J, point, part, steps) for i, part in enumerate(parts)}
        # Under an exact solver, an output with a gap of 0 waits for the others. If all have that
        # gap, and we are still asked for more, then the test has failed. Those with provisional
        # solutions then go on, or else all of them.
        may_wait = self.exact and not steps.textbook
        while True:
            unfinished = [i for i in runs if gaps[i] > 0 or not may_wait]
            for i in unfinished or [i for i in runs if is_provisional[i]] or list(runs):
                if found := next(runs[i], None):
                    theta[parts[i]], slopes[:, parts[i]] = found.w, found.R.T / weight
                    gaps[i], is_provisional[i] = found.gap, found.is_provisional
                else:
                    del runs[i]
                    gaps[i] = 0.0  # it can do no better, so it must not hold up the test
            if not runs:
                yield Iterate(point, remaining=0.0, slopes=slopes)  # asks for a last test
                return
            # The cost does not fall at every iteration, so we report the best weights so far.
            new = J.at(theta)
            point = new if steps.textbook or new.cost <= point.cost else point
            yield Iterate(point, remaining=float(gaps.sum()), slopes=slopes)

    def _solve_outputs(
        self, J: Objective, start: Point, outputs: Array, steps: Steps
    ) -> Iterator[Solution]:
        """Solve these outputs as one problem. A solution's w and R have a row for each of them."""
        assert J.linear_pieces is not None
        K, P = len(outputs), J.shape[1]
        # An offset in the scores moves each row's corner the other way.
        pieces = J.linear_pieces
        by_output = pieces.corner - J.rows.constant_scores(0), pieces.low, pieces.high
        corner, low, high = (each[:, outputs].T.ravel() for each in by_output)
        weight, A = np.tile(J.rows.weight, K), block_diagonal([J.rows.X] * K)
        penalty = J.penalty.take(np.tile(np.arange(P), K))
        # A row's weight multiplies its slopes, and so makes the parabola at its corner narrower.
        width = pieces.width / weight.clip(1e-300)
        problem = PiecewiseProblem(A, corner, weight * low, weight * high, width, penalty)
        # A row of weight 0 has no interval of slopes to choose from, and is left out.
        present, R = np.flatnonzero(problem.low < problem.high), np.zeros(len(corner))
        if len(present) < len(corner):
            problem = problem.take_rows(present)
        guess = None
        if steps.start_slopes is not None and not steps.textbook:
            slopes = (weight * steps.start_slopes[:, outputs].T.ravel())[present]
            guess = problem.solution(start.theta[outputs].ravel(), slopes)
            # cost - gap is a lower bound on the minimum. Slopes of 0 already give the bound 0, so
            # we drop a guess whose bound is no higher.
            guess = guess if guess.gap < problem.cost(guess.w) else None
        for found in self.solve(problem, steps, guess):
            R[present] = found.R
            yield found._replace(w=found.w.reshape(K, P), R=R.reshape(K, -1))
