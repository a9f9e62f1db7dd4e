"""L-BFGS from rough inverses of the Hessian. They decide how fast it goes, never where it ends."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from .._typing import Array
from ..linalg.factor import cholesky, cholesky_solve
from ..losses import Loss
from ..matrices.rows import Rows, add_each
from ..objective.cost import Objective, Point
from ..objective.hessian import hessian_diagonal, hessian_work, independent_parts
from ..optimizers.base import Iterate, Steps
from ..optimizers.lbfgs import LBFGS, Preconditioner
from ..optimizers.line_search import backtrack, promised_fall
from .head_start import head_start


class PreconditionedLBFGS(LBFGS):
    def first_guess(self, J: Objective, theta: Array) -> Point:
        return head_start(J, theta, self)

    def iterate(self, J: Objective, point: Point, steps: Steps) -> Iterator[Iterate]:
        far_out = point.cost > 10 * J.null_cost
        return super().iterate(J, leave_saturation(J, point) if far_out else point, steps)

    def renewal(self, J: Objective, point: Point, iteration: int) -> Preconditioner | None:
        """The curvature changes fast at first and then settles, so renewals are spaced wider."""
        early = iteration in (3, 7) and point.cost < 0.98 * self.cost_then
        due = early or iteration in (15, 40) or iteration % 100 == 0
        if iteration and (J.constant_hessian or not due):
            return None
        self.cost_then: float = point.cost
        caution = 0.3 if iteration < 7 else 0.01
        model = J if J.curves_everywhere else replace(J, loss=J.loss.cautious(caution))
        return preconditioner(model, point, iteration)


def leave_saturation(J: Objective, point: Point) -> Point:
    """Far out, a classifier has no curvature to steer by. The way back is towards 0."""
    if J.constant_hessian or promised_fall(J, point, -point.theta) <= 1e-3 * point.cost:
        return point
    return backtrack(J, point, -point.theta) or point


def preconditioner(J: Objective, point: Point, iteration: int) -> Preconditioner:
    everything, (K, P) = np.ones(J.shape, bool), J.shape
    if hessian_work(J, everything) <= 2e7:
        return _exact(J, point, everything)
    if max(1e8, 2000 * J.data.n_stored) >= P**3 and K * max(K, P**2) <= 5e7:
        late = iteration > 2 or point.cost < 0.9 * J.null_cost
        n_rows = max(5 * P, min(200 * P, J.data.n_rows // (8 * K) if late else J.data.n_rows // 64))
        if inverse := _sampled(J, point, n_rows):
            return inverse
    diagonal = hessian_diagonal(J, point)
    if len(J.idle):  # one scale for all classes keeps each column's weights summing to 0
        diagonal = diagonal.mean(axis=0)
    return lambda g: g / diagonal


def _exact(J: Objective, point: Point, everything: Array) -> Preconditioner:
    factors = [(part, H.factor) for part, H in independent_parts(J, point, everything)]
    noise = J.weak_noise(point)
    return lambda g: np.concatenate([f.solve(g[part], noise) for part, f in factors]).reshape(
        g.shape
    )


def _mean_hessian(loss: Loss, rows: Rows, Z: Array) -> Array:
    """sum_n s_n H_n, for a loss that couples its outputs."""
    p = loss.hessian(Z, rows.y).coupling
    assert p is not None
    return np.diag(rows.weight @ p) - (p.T * rows.weight) @ p


def _sample_grams(loss: Loss, U: Array, share: float, rows: Rows, Z: Array) -> tuple[Array, Array]:
    """For each column u of U: about sum_n s_n (u' H_n u) a_n a_n', and sum_n s_n u' H_n u."""
    H, N, P = loss.hessian(Z, rows.y), rows.n_rows, rows.n_columns
    h = H.diagonal if H.coupling is None else (H.coupling @ U**2 - (H.coupling @ U) ** 2).clip(0)
    masses, luck = h.T * rows.weight, np.random.default_rng(0).random(N)
    grams = np.zeros((len(masses), P, P))
    for k, mass in enumerate(masses):
        # Rows near the boundary and of rare classes hold the curvature, so they are drawn more.
        chance = np.minimum(1.0, mass * (0.95 * share * N / (mass.sum() or 1.0)) + 0.05 * share)
        drawn = np.flatnonzero(luck < chance)
        for start in range(0, len(drawn), size := max(2**19 // P, min(2048, 2 * P))):
            part = drawn[start : start + size]
            A = rows.X.take_rows(part)
            grams[k] += A.gram(mass[part] / chance[part], rough=True)
    if share < 0.5:
        _repair_rare_columns(rows, masses, grams)
    return grams, masses.sum(axis=1)


def _repair_rare_columns(rows: Rows, masses: Array, grams: Array) -> None:
    """A sample that misses a rare feature sees no curvature along it: compute that exactly."""
    diagonals = np.einsum("kjj->kj", grams)
    faint = np.flatnonzero((diagonals < 0.03 * masses.sum(axis=1)[:, None]).all(axis=0))
    if len(faint):
        exact = rows.X.take_columns(faint).squares_transposed_times(masses.T)
        diagonals[:, faint] += np.where(exact > 3 * diagonals[:, faint], exact, 0.0)


def _sampled(J: Objective, point: Point, n_rows: int) -> Preconditioner | None:
    """Invert each output's own block of the Hessian, estimated from a sample of the rows.

    Softmax couples its outputs. They are first rotated onto the eigenvectors of the mean H_n,
    contrasts such as "shoes against shirts", between which little coupling is left.
    """
    U = np.eye(J.shape[0])
    if len(J.idle):  # the first eigenvector adds a constant to every class, and is left out
        C = J.over_scores(partial(_mean_hessian, J.loss), point)
        U = np.linalg.eigh(C - 1 / len(C))[1][:, 1:]
    sample = partial(_sample_grams, J.loss, U, n_rows / J.data.n_rows)
    grams, totals = J.over_scores(sample, point, add_each)
    lowers = []
    for G, total in zip(grams, totals, strict=True):
        # A little damping covers float32's rounding.
        G.flat[:: len(G) + 1] += J.penalty.l2 + 2e-6 * G.diagonal() + 1e-12 * total
        if (lower := cholesky(G)) is None:
            return None
        lowers.append(lower)
    return lambda g: (
        U @ np.array([cholesky_solve(L, v) for L, v in zip(lowers, U.T @ g, strict=True)])
    )
