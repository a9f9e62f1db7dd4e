"""Rough inverses of the Hessian. They decide how fast a solver goes, never where it ends."""

from collections.abc import Iterable
from functools import partial

import numpy as np

from ..._lazy import cached_property
from ..._typing import Array
from ...data.rows import Rows
from ...linalg.conjugate_gradients import Preconditioner
from ...linalg.factor import cholesky, cholesky_solve
from ...losses import Loss
from ...objective.cost import Objective
from ...objective.loss_hessian import loss_hessian
from ...objective.point import Point, over_scores

#: The share of its diagonal that is added to a Hessian, to cover float32's rounding.
DAMPING = 2e-6


def diagonal(J: Objective, point: Point) -> Array:
    """H's diagonal, as if each column met rows of every curvature. That takes no pass."""
    assert J.coordinates is not None
    some = slice(None, None, J.data.n_rows // 2000 * 2 + 1)
    weight, Z, y = (each[some] for each in (J.rows.weight, point.scores, J.rows.y))
    mean = weight @ J.loss.curvature(np.asfortranarray(Z), y) / (weight.sum() or 1.0)
    return ((mean + 1e-6 * mean.mean() + 1e-30) * J.coordinates.rms[:, None] ** 2).T + J.penalty.l2


def whole(J: Objective, point: Point) -> Preconditioner | None:
    """From all of H. Under the squared loss every target has the same."""
    rows, everything = float32_rows(J), np.ones((J.blocks.shape[1], J.shape[1]), bool)
    l2 = np.concatenate([J.penalty.l2] * len(everything))
    blocks = J.blocks[:1] if J.is_least_squares else J.blocks
    hessians = (loss_hessian(J.loss, outputs, everything, rows, point.scores) for outputs in blocks)
    if not (lowers := cholesky_factors(_damped(H, l2) for H in hessians)):
        return None
    return lambda g: solve_each(lowers, g.reshape(len(J.blocks), -1)).reshape(g.shape)


def float32_rows(J: Objective) -> Rows:
    return Rows(J.float32_copy, J.rows.y, J.rows.weight) if J.float32_copy else J.rows


def _damped(H: Array, l2: Array) -> Array:
    H.flat[:: len(H) + 1] = H.diagonal() * (1 + DAMPING) + (l2 + 1e-15 * H.trace())
    return H


def cholesky_factors(matrices: Iterable[Array]) -> list[Array]:
    """The Cholesky factor of each, or none at all if one has none."""
    lowers = [cholesky(H) for H in matrices]
    found = [lower for lower in lowers if lower is not None]
    return found if len(found) == len(lowers) else []


def solve_each(lowers: list[Array], rows: Array) -> Array:
    if len(lowers) == 1:
        return cholesky_solve(lowers[0], rows)
    return np.array([cholesky_solve(L, v) for L, v in zip(lowers, rows, strict=True)])


def _contrasts(J: Objective, point: Point) -> Array:
    """Directions among the outputs, as columns, that the loss hardly couples.

    For softmax they are the eigenvectors of the mean H_n, such as "shoes against shirts". The
    first adds a constant to every class, and is left out.
    """
    if not len(J.null_directions):
        return np.eye(J.shape[0])
    C = J.over_scores(partial(_mean_hessian, J.loss), point)
    return np.linalg.eigh(C - 1 / len(C))[1][:, 1:]


def _mean_hessian(loss: Loss, rows: Rows, Z: Array) -> Array:
    return loss.hessian(Z, rows.y).mean(rows.weight)


def _masses(loss: Loss, U: Array, rows: Rows, Z: Array) -> Array:
    """s_n u' H_n u, with a row for each column u of U."""
    H = loss.hessian(Z, rows.y)
    if H.coupling is None:
        return H.diagonal.T * rows.weight
    return (U.T**2 @ H.coupling.T - (U.T @ H.coupling.T) ** 2).clip(0) * rows.weight


def sampled(J: Objective, point: Point, n_rows: int) -> Preconditioner | None:
    """From each contrast's own block of H, estimated from a sample of the rows."""
    U = _contrasts(J, point)
    sample = partial(_sample_grams, J.loss, U, n_rows / J.data.n_rows)
    data = float32_rows(J) if J.float32_copy else J.data
    grams = over_scores(data, sample, point, np.add)
    if not (lowers := cholesky_factors(_damped(G, J.penalty.l2) for G in grams)):
        return None
    return lambda g: U @ solve_each(lowers, U.T @ g)


def _sample_grams(loss: Loss, U: Array, share: float, rows: Rows, Z: Array) -> Array:
    """For each column u of U, about sum_n s_n (u' H_n u) a_n a_n'."""
    N, P = rows.n_rows, rows.n_columns
    masses, luck = _masses(loss, U, rows, Z), np.random.default_rng(0).random(N)
    grams = np.zeros((len(masses), P, P))
    for k, mass in enumerate(masses):
        # Rows near the boundary and of rare classes hold the curvature, so they are drawn more.
        chance = np.minimum(1.0, mass * (0.95 * share * N / (mass.sum() or 1.0)) + 0.05 * share)
        drawn = np.flatnonzero(luck < chance)
        for start in range(0, len(drawn), size := max(2**19 // P, min(2048, 2 * P))):
            part = drawn[start : start + size]
            A = rows.X.take_rows(part)
            grams[k] += A.gram(mass[part] / chance[part], in_float32=True)
    if share < 0.5:
        _repair_rare_columns(rows, masses, grams)
    return grams


def _repair_rare_columns(rows: Rows, masses: Array, grams: Array) -> None:
    """A sample that misses a rare feature sees no curvature along it: compute that exactly."""
    diagonals = np.einsum("kjj->kj", grams)
    faint = np.flatnonzero((diagonals < 0.03 * masses.sum(axis=1)[:, None]).all(axis=0))
    if len(faint):
        exact = rows.X.take_columns(faint).squares_transposed_times(masses.T)
        diagonals[:, faint] += np.where(exact > 3 * diagonals[:, faint], exact, 0.0)


class InRowSpace:
    """From each contrast's block, by an N x N system (Woodbury's identity). With B = sqrt(h) A:

    (B'B + L)^-1 = L^-1 - L^-1 B' (I + B L^-1 B')^-1 B L^-1
    """

    def __init__(self, J: Objective) -> None:
        l2, free = J.penalty.l2, J.penalty.unpenalized  # the intercept is lent the weakest penalty
        self.J, self.l2 = J, np.where(free, l2[~free].min(), l2)

    @cached_property
    def _kernel(self) -> Array:
        return self.J.rows.X.row_gram(1 / self.l2)

    def __call__(self, point: Point) -> Preconditioner | None:
        J, U, A = self.J, _contrasts(self.J, point), self.J.rows.X
        roots = np.sqrt(J.over_scores(partial(_masses, J.loss, U), point))
        lowers = cholesky_factors(r * self._kernel * r[:, None] + np.eye(len(r)) for r in roots)
        if not lowers:
            return None

        def inverse(g: Array) -> Array:
            V = U.T @ g / self.l2
            R = roots * solve_each(lowers, roots * A.times(V).T)
            return U @ (V - A.transposed_times(R.T) / self.l2)

        return inverse
