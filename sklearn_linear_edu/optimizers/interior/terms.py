"""The variables of the interior-point method, and Newton's step on them.

``interior_point.py`` has the notation. An L1 term l1 |w_j| is made of two lines, like a row's loss.
So it counts as one more row, whose residual is w_j.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..._typing import Array
from ..piecewise_linear import PiecewiseProblem, Solution
from .newton_system import NewtonSystem, is_solved_by_rows
from .rank_one_blocks import RankOneBlocks
from .stable_system import StableSystem

#: The largest N P^2 for the kernel. Above it, NumPy's faster Gram matrix makes up for its calls.
MOST_KERNEL_WORK = 4e6
#: A start near a guess lies between these fractions of the way from it to the usual start. Both
#: are empirical.
NEAREST_START, FARTHEST_START = 1e-3, 0.1
#: A weight can be 0 with its slope at an end of its interval too. Under an L2 term the iterates
#: then approach both equally fast, and this factor decides the tie in favour of 0. It is empirical:
#: a smaller one leaves tiny non-zeros, and a larger one loses real weights when y is huge.
TIE_MARGIN = 2.5
#: Below this relative gap, a step's linear system is so ill conditioned that its solution needs
#: this many refinements. Under a weak penalty, the last point could otherwise fail the convergence
#: test. Both are empirical.
LATE_GAP, REFINEMENTS = 1e-7, 2


class Variables(NamedTuple):
    """A point, or a step. ``parts`` has the rows p and q, and ``room`` has b and a to match."""

    w: Array
    parts: Array
    room: Array
    #: The further primal and dual variables of ``group_terms.py``.
    heights: Array = np.empty(0)
    group_slopes: Array = np.empty(0)

    @property
    def p(self) -> Array:
        return self.parts[0]

    @property
    def q(self) -> Array:
        return self.parts[1]

    @property
    def a(self) -> Array:
        return self.room[1]


def _finite_slopes(problem: PiecewiseProblem) -> tuple[Array, Array]:
    """Return low and high, cut off well beyond any slope that the solution can have.

    The method needs both ends of each interval, and the squared hinge has an infinite one. A row
    with the slope R costs at least width R^2 / 2, and the minimum costs no more than w = 0 does.
    So |R| <= sqrt(2 J(0) / width), and we cut off at twice that.
    """
    if not problem.width.any():
        return problem.low, problem.high
    cost_at_zero = problem.cost(np.zeros(problem.A.shape[1])) or 1.0
    steepest = 2 * np.sqrt(2 * cost_at_zero / problem.width.clip(1e-290))
    return np.maximum(problem.low, -steepest), np.minimum(problem.high, steepest)


class Terms:
    """All the terms of the cost that are made of two lines: the N rows, and then the L1 terms."""

    def __init__(self, problem: PiecewiseProblem, use_stable_system: bool = False) -> None:
        self.use_stable_system = use_stable_system
        self.problem, self.N, penalty = problem, len(problem.corner), problem.penalty
        self.l2, (low, high) = penalty.l2, _finite_slopes(problem)
        #: The columns with an L1 term or a sign constraint.
        self.columns = np.flatnonzero(penalty.positive if penalty.has_groups else penalty.nonsmooth)
        # A group's norm is left to ``GroupTerms``, so with groups these are only constraints.
        l1 = below = penalty.strength[self.columns] * (not penalty.has_groups)
        if penalty.bounded:
            # A slope below 0 that is steeper than the loss can ever be keeps a weight positive.
            span = (high - low)[:, None]
            steepest = np.sqrt(span.sum() * problem.A.squares_transposed_times(span)[0].clip(0))
            steepest[steepest == 0] = span.sum()  # any slope above 0 will do for a column of zeros
            below = l1 + 2 * (steepest * penalty.positive)[self.columns]
        self.low, self.high = np.append(low, -below), np.append(high, l1)
        #: The length of each term's interval of slopes, and the width of its rounded corner.
        self.span, self.width = self.high - self.low, np.append(problem.width, 0 * l1)
        #: The rows low / span and high / span, from which ``slopes`` computes R.
        self.ends_over_span = np.array([self.low, self.high]) / self.span
        self.n_products = 2 * len(self.span)
        #: The typical size of a residual at the start.
        self.size = np.average(np.abs(problem.corner), weights=self.span[: self.N]) or 1.0
        #: Whether the primal and the dual variables must move by the same fraction of their step.
        self.moves_together = bool(self.l2.any() or self.width.any())
        #: The last step's system. Holding it keeps the steps' working memory from going back to the
        #: operating system each time. Allocating it again can take a third of a step's time.
        self.system: NewtonSystem | None = None

    @property
    def suits_kernel(self) -> bool:
        """Whether the problem is small, dense, without groups, and has no more features than rows.

        The intercept's column does not count as a feature.
        """
        N, P = self.problem.A.shape
        is_dense = self.problem.A.n_stored == N * P
        is_small = P <= N + 1 and N * P**2 <= MOST_KERNEL_WORK
        return (
            is_dense
            and is_small
            and not (self.problem.penalty.has_groups or self.use_stable_system)
        )

    @cached_property
    def transposed(self) -> Array:
        """A' as an array, from which the kernel reads one column of A at a time."""
        return np.ascontiguousarray(self.problem.A.to_array().T)

    def residuals(self, w: Array) -> Array:
        return np.concatenate([self.problem.residuals(w), w[self.columns]])

    def slopes(self, now: Variables) -> Array:
        """Return R = (low b + high a) / (a + b).

        That equals low + a, which would lose the digits of a tiny slope if ``high`` is 0. Under a
        weak penalty, all of a hinge's slopes are that tiny.
        """
        return np.einsum("ij,ij->j", self.ends_over_span, now.room)

    def gap(self, now: Variables) -> float:
        return float(np.einsum("ij,ij", now.parts, now.room))

    def cost(self, now: Variables) -> float:
        losses = self.high @ now.p - self.low @ now.q
        return float(losses + (self.width @ self.slopes(now) ** 2 + self.l2 @ now.w**2) / 2)

    def start(self) -> Variables:
        """Return weights of 0, with each slope in the middle of its interval.

        p and q get a margin that makes all the products p b and q a similar in size.
        """
        w, margin = np.zeros(len(self.l2)), self.size * self.span.mean() / self.span
        middle = self._at(w, self.span / 2)
        return middle._replace(parts=middle.parts + margin)

    def _at(self, w: Array, a: Array) -> Variables:
        """Return the point with these weights and the slopes low + a, with p or q at 0."""
        r = self.residuals(w) - self.width * (self.low + a)
        return Variables(w, np.maximum([r, -r], 0), np.array([self.span - a, a]))

    def start_near(self, guess: Solution, start: Variables) -> Variables:
        """Return a point most of the way from ``start`` to this guess (Skajaa et al., 2013).

        The guess itself lies on the boundary, where Newton's steps would be stuck. The larger its
        duality gap, the further the steps have to go, and so the more room we give them. We move
        towards ``start`` by the fraction sqrt(the guess's gap / the start's gap).
        """
        gradient = self.problem.gradient(guess.R) + self.l2 * guess.w
        pairs = zip(self.at_guess(guess, gradient), start, strict=True)
        fraction = np.clip(np.sqrt(abs(guess.gap) / self.gap(start)), NEAREST_START, FARTHEST_START)
        return Variables(*(x + fraction * (usual - x) for x, usual in pairs))

    def at_guess(self, guess: Solution, gradient: Array) -> Variables:
        """Return the guess as a point, with the penalty's slopes as near to -gradient as can be."""
        a = np.clip(np.append(guess.R, -gradient[self.columns]) - self.low, 0, self.span)
        return self._at(guess.w, a)

    def linearized(self, now: Variables) -> NewtonStep:
        return NewtonStep(self, now)

    def factored_system(
        self, h: Array, d: Array, U: RankOneBlocks | None = None
    ) -> NewtonSystem | StableSystem:
        """Return the linear system of a step, in the notation of ``newton_system.py``."""
        if self.use_stable_system:
            return StableSystem(self.problem.A, h, d, U)
        self.system = NewtonSystem(self.problem.A, h, d, U, self._shared_row_gram)
        return self.system

    @cached_property
    def _shared_row_gram(self) -> Array | None:
        """A D^-1 A' if all steps need the same one, as they do on wide A under L2 alone."""
        A, l2 = self.problem.A, self.l2
        if not (self.problem.penalty.smooth and is_solved_by_rows(A, l2 == 0)):
            return None
        return A.row_gram(1 / np.where(l2 > 0, l2, np.inf))

    def overshoots(self, now: Variables, step: Variables) -> Array:
        """How many times as far as the boundary the step takes the primal and dual variables."""
        return -np.array([(step.parts / now.parts).min(), (step.room / now.room).min()])

    def moved(self, now: Variables, step: Variables, fraction: float) -> Variables:
        """Take the step, or if that is shorter, this fraction of the way to the boundary."""
        primal, dual = fraction / np.maximum(self.overshoots(now, step), fraction)
        if self.moves_together:
            primal = dual = min(primal, dual)
        lengths = primal, primal, dual, primal, dual
        return Variables(*(x + a * dx for x, a, dx in zip(now, lengths, step, strict=True)))

    def weights(self, now: Variables) -> Array:
        """Return the weights, with exact zeros.

        At the solution, either w_j = 0 or its slope is at an end of its interval. The iterates
        reach neither exactly, so we set w_j to 0 if that is the nearer, relative to its scale.

        A weight's scale is usually ``size``, that of the residuals. But under an L2 term, a change
        in the gradient as large as ``span`` moves the weight by only span / l2, however large y is.
        """
        w, N = now.w.copy(), self.N
        room = now.room[:, N:].min(axis=0) / self.span[N:]
        # scale = min(size, TIE_MARGIN * span / l2), written so that l2 may be 0.
        scale = 1 / np.maximum(1 / self.size, self.l2[self.columns] / (TIE_MARGIN * self.span[N:]))
        w[self.columns[now.parts[:, N:].sum(axis=0) < room * scale]] = 0.0
        return self.problem.penalty.clip(w)


class NewtonStep:
    """Newton's step on the equations of the central path, for any mu.

    Let t be the wanted change in a product. To first order, b dp - p dR = t_p and
    a dq + q dR = t_q. With dr = width dR + dp - dq, that gives

        dr - dR / h = e,    where 1 / h = width + p / b + q / a  and  e = t_p / b - t_q / a
    """

    def __init__(self, terms: Terms, now: Variables) -> None:
        self.terms, self.now, N = terms, now, terms.N
        self.ratios, R = now.parts / now.room, terms.slopes(now)
        self.h = 1 / (terms.width + self.ratios[0] + self.ratios[1])
        #: By how much the point misses A'R + l2 w = 0, and r = width R + p - q.
        self.gradient = terms.problem.gradient(R[:N]) + terms.l2 * now.w
        self.gradient[terms.columns] += R[N:]
        self.drift = terms.width * R + now.p - now.q - terms.residuals(now.w)
        self.system = terms.factored_system(self.h[:N], *self.penalty_matrix())
        self.n_refinements = REFINEMENTS if terms.gap(now) < LATE_GAP * terms.cost(now) else 0

    def penalty_matrix(self) -> tuple[Array, RankOneBlocks | None]:
        """Return the d and U that make up the matrix D of ``newton_system.py``."""
        return self.diagonal(), None

    def diagonal(self) -> Array:
        """Return each weight's curvature from its L2 term, its L1 term and its sign constraint."""
        diagonal = self.terms.l2.copy()
        diagonal[self.terms.columns] += self.h[self.terms.N :]
        return diagonal

    def towards(self, mu: float, predictor: Variables | None = None) -> Variables:
        return self.solve(mu, predictor, -self.gradient)

    def solve(self, mu: float, predictor: Variables | None, g: Array) -> Variables:
        """Return the step that makes the products mu, and changes A'R + l2 w by g."""
        N, columns, now = self.terms.N, self.terms.columns, self.now
        wanted = mu if predictor is None else mu - predictor.parts * predictor.room
        t_over_room = wanted / now.room - now.parts
        e = t_over_room[0] - t_over_room[1] + self.drift
        g[columns] += self.h[N:] * e[N:]
        dw, dR = self.system.solve(g, e[:N], 0 if predictor is None else self.n_refinements)
        dR = np.concatenate([dR, self.h[N:] * (dw[columns] - e[N:])])
        room = np.array([-dR, dR])
        return Variables(dw, t_over_room - self.ratios * room, room)
