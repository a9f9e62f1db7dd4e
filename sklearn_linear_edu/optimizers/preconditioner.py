"""Rough inverses of the Hessian. They decide how fast L-BFGS goes, never where it ends."""

from collections.abc import Callable
from functools import partial

import numpy as np

from .._typing import Array
from ..matrices.rows import Rows, add_each
from ..objective.cost import Objective, Point
from ..objective.factor import cholesky, cholesky_solve
from ..objective.hessian import hessian_diagonal, hessian_work, independent_parts
from ..objective.losses import Loss

Preconditioner = Callable[[Array], Array]


def is_due(J: Objective, iteration: int, fall: float) -> bool:
    """Whether to renew, given the share by which the cost has fallen since the last time.

    The curvature changes fast at first and then settles, so renewals are spaced ever wider.
    """
    if iteration == 0 or J.loss.quadratic:
        return iteration == 0
    return (iteration in (3, 7) and fall > 0.02) or iteration in (15, 40) or iteration % 100 == 0


def preconditioner(J: Objective, point: Point, iteration: int) -> Preconditioner:
    everything, (K, P) = np.ones(J.shape, bool), J.shape
    if hessian_work(J, everything) <= 2e7:
        return _exact(J, point, everything)
    if max(1e8, 2000 * J.data.n_stored) >= P**3 and K * max(K, P**2) <= 5e7:
        late = iteration > 2 or point.cost < 0.9 * J.null_cost
        n_rows = max(5 * P, min(200 * P, J.data.n_rows // (8 * K) if late else J.data.n_rows // 64))
        if inverse := _sampled(J, point, n_rows):
            return inverse
    diagonal = hessian_diagonal(J, point.theta)
    if J.loss.coupled:  # one scale for all classes keeps each column's weights summing to 0
        diagonal = diagonal.mean(axis=0)
    return lambda g: g / diagonal


def _exact(J: Objective, point: Point, everything: Array) -> Preconditioner:
    factors = [(part, H.factor) for part, H in independent_parts(J, point.theta, everything)]
    noise = J.weak_noise(point)
    return lambda g: np.concatenate([f.solve(g[part], noise) for part, f in factors]).reshape(
        g.shape
    )


def _class_curvature(loss: Loss, theta: Array, rows: Rows) -> Array:
    """sum_n s_n H_n, for softmax."""
    p = loss.predict(rows.scores(theta))
    return np.diag(rows.weight @ p) - (p.T * rows.weight) @ p


def _sample_grams(
    loss: Loss, theta: Array, U: Array, share: float, rows: Rows
) -> tuple[Array, Array]:
    """For each column u of U: about sum_n s_n (u' H_n u) a_n a_n', and sum_n s_n u' H_n u."""
    Z, N, P = rows.scores(theta), rows.n_rows, theta.shape[1]
    if loss.coupled:
        p = loss.predict(Z)
        h = np.maximum(p @ U**2 - (p @ U) ** 2, 0)
    else:
        h = loss.curvature(Z)
    masses, luck = h.T * rows.weight, np.random.default_rng(0).random(N)
    grams = np.zeros((len(masses), P, P))
    for k, mass in enumerate(masses):
        # Rows near the boundary and of rare classes hold the curvature, so they are drawn more
        # often.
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
    if J.loss.coupled:  # the first eigenvector adds a constant to every class, and is left out
        C = J.data.reduce(partial(_class_curvature, J.loss, point.theta))
        U = np.linalg.eigh(C - 1 / len(C))[1][:, 1:]
    sample = partial(_sample_grams, J.loss, point.theta, U, n_rows / J.data.n_rows)
    grams, totals = J.data.reduce(sample, add_each)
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
