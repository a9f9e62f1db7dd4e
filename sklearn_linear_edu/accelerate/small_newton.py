"""Newton's method for few weights, with all its steps in one kernel.

A grid search makes such fits by the hundred, and otherwise most of their time is overhead. Like the
solvers of ``quick.py``, it has no guard against hard data, and leaves that to a surer one.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from .._typing import Array
from ..compiled.numpy_lines import factorize, solve_transposed, solve_upper
from ..compiled.policy import CannotCompile, call_compiled, pays
from ..matrices.dense import Dense
from ..matrices.matrix import for_kernel
from ..objective.cost import Objective, Point
from ..optimizers.base import Iterate, Optimizer, Steps
from .active_factor import minimize_model
from .inverses import DAMPING, rough_rows
from .kernel_measures import falls_enough, promised
from .prices import CALL, Prices
from .quick import EARLY, PATIENCE, POLISHED, SHORTEST
from .quick_newton import SHORT
from .row_terms import copy
from .small_passes import Work, hessian_pass, loss_pass


class SmallNewton(Optimizer):
    """For dense data in memory, a smooth loss, and L1 or L2."""

    name = "newton"
    default_max_iter = 50

    def __init__(self, tol: float, polish: bool) -> None:
        self.tol, self.polish, self.points = tol, polish, list[Point]()

    def first_guess(self, J: Objective, theta: Array) -> Point:
        self.points = self._descent(J, theta, J.null_cost)  # the kernel evaluates the start too
        return self.points[0]

    def iterate(self, J: Objective, point: Point, steps: Steps) -> Iterator[Iterate]:
        points = self.points or self._descent(J, point.theta, point.cost)
        for each in points[1:-1]:
            yield Iterate(each, remaining=np.inf)
        if len(points) > 1:
            yield Iterate(J.at(points[-1].theta), remaining=np.inf)

    def sizes(self, J: Objective, l1: Array, noise: float) -> tuple[float, ...]:
        """What ``descend`` measures against, given the L1 strengths in its coordinates."""
        return J.baseline.floor, 1e-10 * J.null_cost, noise, self._aim(J, l1)

    def _aim(self, J: Objective, l1: Array) -> float:
        """The gap at which the cheap proof will succeed, as a share of J, or a polished one."""
        aim = self.tol / 1000
        if not J.penalty.smooth:  # it holds slopes against these
            least = min(filter(None, l1.tolist()), default=np.inf)
            aim = min(aim, (self.tol * least) ** 2 / (10 * J.baseline.steepness * J.null_cost))
        if self.polish:  # unpenalised weights are read more closely
            aim = min(aim, POLISHED / (1e8 if J.has_free_features else 10))
        return max(aim, 1e-26)

    def _descent(self, J: Objective, theta: Array, cost: float) -> list[Point]:
        """From weights at which J is about this cost."""
        rows, penalty, (K, P) = J.rows, J.penalty, J.shape
        terms: Any = penalty.terms
        terms = terms if K == 1 else tuple(np.tile(each, K) for each in terms)
        sizes = self.sizes(J, penalty.strength, J.gradient_noise(Point(theta, cost, theta)))
        work = Work.of(rows.n_rows, K, P, coupled=J.blocks.shape[1] > 1)
        rest = work, (*terms, penalty.smooth), theta.flatten(), sizes, self.default_max_iter
        in_python, found = 0.0 if penalty.smooth else CALL * (K * P) ** 2, None
        if pays((descend, type(J.loss)), 10 * (Prices(J).evaluation + in_python)):
            A = rows.X.array if isinstance(rows.X, Dense) else rows.X.written_out(np.float64)
            with suppress(CannotCompile):
                found = call_compiled(
                    descend, J.loss, for_kernel(A.T, rows.y.T, rows.weight), *rest
                )
        W, costs, G = found or descend(J.loss, (rows, rough_rows(J)), *rest)
        return list(map(Point, W.reshape(-1, K, P), costs.tolist(), G.reshape(-1, K, P)))


def descend(
    loss: Any, data: Any, work: Any, terms: Any, start: Array, sizes: Any, most: int
) -> tuple[Array, Array, Array]:
    """The flat weights from the start on, with J and its gradient at each."""
    (l1, l2, _, smooth), (floor, least_scale, noise, aim), n = terms, sizes, len(start)
    W, costs, G = np.empty((most + 1, n)), np.empty(most + 1), np.empty((most + 1, n))
    copy(start, W[0], n)
    costs[0] = _cost(loss, data, work, terms, W[0], G[0]) - floor
    # R'R is H. Under L1 it covers only the k weights in use, which ``order`` lists.
    H, R, order, k = np.empty((n, n)), np.empty((n, n)), np.empty(n, np.int64), 0
    step, spare = np.empty(n), (np.empty(n), (np.zeros((5, n)), np.zeros(n, np.bool_)))
    # The shares of J that the last two steps promised, and the late steps in a row that crept.
    share, before, slow, done = 1.0, 1.0, 0, 0
    while done < most and slow < PATIENCE:
        w, g, cost = W[done], G[done], costs[done]
        if share > SHORT or share > before / 30:  # otherwise the last Hessian still serves
            hessian_pass(loss, data, work, H)
            k = 0
            _damp(H, l2, smooth)
            if smooth and not factorize(H, R):
                break
        if smooth:
            _newton_step(R, g, work, step)
        else:
            k = _proximal_step(H, (R, order), k, (w, g), terms, noise, spare, step)
        promise = promised(w, g, step, l1)
        share, before = promise / max(cost, least_scale), share
        # Each step leaves at most about the same share of the gap as the last one did.
        arrives = share < EARLY and share * min(share / before, 1.0) <= aim
        # Far from the minimum, a classifier's steps fall short: try twice the length first.
        line = w, step, 2.0 if smooth and share > 0.1 else 1.0, cost, promise, floor
        costs[done + 1] = _backtrack(loss, data, work, terms, line, W[done + 1], G[done + 1])
        if costs[done + 1] == np.inf:
            _cost(loss, data, work, terms, w, g)  # so that ``work`` is that of the last weights
            break
        done, slow = done + 1, slow + 1 if before / 3 < share < EARLY else 0
        if arrives:
            break
    return W[: done + 1], costs[: done + 1], G[: done + 1]


def _newton_step(R: Array, g: Array, work: Any, step: Array) -> None:
    """R'R step = -g"""
    for j in range(len(g)):
        step[j] = -g[j]
    solve_transposed(R, len(g), step)
    solve_upper(R, len(g), step)
    if work.coupled:
        _center(step, len(work.per_row))


def _proximal_step(
    H: Array, factor: Any, k: int, at: Any, terms: Any, noise: float, spare: Any, step: Array
) -> int:
    """The step to the minimum of the model with its L1 term. Returns the factor's new size."""
    (w, g), (slope, scratch) = at, spare
    copy(g, slope, len(g))
    copy(w, step, len(w))
    k = minimize_model(H, slope, step, terms[:3], factor, k, noise, scratch)
    _move(step, w, -1.0, step)
    return k


def _backtrack(
    loss: Any, data: Any, work: Any, terms: Any, line: Any, new: Array, g: Array
) -> float:
    """Halve the step until J falls by a share of its promise. J there, or infinity if never."""
    w, step, length, cost, promise, floor = line
    while length > SHORTEST:
        _move(w, step, length, new)
        found = _cost(loss, data, work, terms, new, g) - floor
        if falls_enough(found, cost, floor, length * promise):
            return found
        length /= 2
    return np.inf


def _move(w: Array, step: Array, length: float, out: Array) -> None:
    for j in range(len(w)):
        out[j] = w[j] + length * step[j]


def _cost(loss: Any, data: Any, work: Any, terms: Any, w: Array, g: Array) -> float:
    """J at w. The gradient of its smooth part goes into g."""
    l1, l2, cost = terms[0], terms[1], loss_pass(loss, data, work, w, g)
    for j in range(len(w)):
        cost += l1[j] * abs(w[j]) + l2[j] * w[j] ** 2 / 2
        g[j] += l2[j] * w[j]
    return cost


def _damp(H: Array, l2: Array, with_l2: bool) -> None:
    """Cover float32's rounding, which also gives dependent columns a factor."""
    for j in range(len(H)):
        H[j, j] = H[j, j] * (1 + DAMPING) + with_l2 * l2[j]


def _center(step: Array, K: int) -> None:
    """Take out what softmax ignores: a constant added to a column's weights in every class."""
    P = len(step) // K
    for j in range(P):
        mean = step[j::P].sum() / K
        for k in range(K):
            step[k * P + j] -= mean
