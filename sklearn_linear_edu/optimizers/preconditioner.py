"""Rough inverses of the Hessian. They decide how fast L-BFGS goes, never where it ends."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.linalg import eigh

from .._typing import Array
from ..matrices.rows import Rows, add_each
from ..objective.cost import Objective, Point
from ..objective.factor import cholesky, cholesky_solve
from ..objective.hessian import hessian_diagonal, hessian_work, independent_parts
from ..objective.losses import Loss

Preconditioner = Callable[[Array], Array]


def is_due(J: Objective, iteration: int) -> bool:
    """The curvature changes fast at first and then settles, so renewals are spaced ever wider."""
    if J.loss.quadratic:
        return iteration == 0
    return iteration in (0, 2, 5, 10, 20, 40) or iteration % 100 == 0


def preconditioner(J: Objective, point: Point, iteration: int) -> Preconditioner:
    everything, P = np.ones(J.shape, bool), J.shape[1]
    if hessian_work(J, everything) <= 2e7:
        return _exact(J, point, everything)
    if P**3 <= max(1e8, 2000 * J.data.n_stored) and P <= 4000:
        n_rows = max(20 * P, 5000) if iteration > 2 else max(5 * P, 2000)
        if inverse := _kronecker(J, point, n_rows):
            return inverse
    diagonal = hessian_diagonal(J, point.theta)
    if J.loss.coupled:  # one scale for all classes keeps each column's weights summing to 0
        diagonal = diagonal.mean(axis=0)
    return lambda g: g / diagonal


def _exact(J: Objective, point: Point, everything: Array) -> Preconditioner:
    factors = [(part, H.factor) for part, H in independent_parts(J, point.theta, everything)]
    noise = J.gradient_noise(point)
    return lambda g: np.concatenate([f.solve(g[part], noise) for part, f in factors]).reshape(
        g.shape
    )


def _sample_curvature(loss: Loss, theta: Array, share: float, rows: Rows) -> tuple[Array, ...]:
    """Estimates of sum_n s_n tr(H_n) a_n a_n' and of sum_n s_n H_n, and the columns' squares."""
    Z = rows.scores(theta)
    h = loss.curvature(Z)
    mass = rows.weight * h.sum(axis=1)
    # Rows near the boundary and of rare classes hold the curvature, so they are drawn more often.
    chance = np.minimum(1.0, share * len(Z) * (0.9 * mass / (mass.sum() or 1.0) + 0.1 / len(Z)))
    drawn = np.flatnonzero(np.random.default_rng(0).random(len(Z)) < chance)
    G, squares = np.zeros((theta.shape[1],) * 2), np.zeros(theta.shape[1])
    for part in np.array_split(drawn, len(drawn) * len(G) // 2**20 + 1) if len(drawn) else []:
        A = rows.X.take_rows(part)
        G += A.gram(mass[part] / chance[part], rough=True)
        squares += A.squares_transposed_times((rows.weight[part] / chance[part])[:, None])[0]
    C = np.zeros((len(theta),) * 2)
    if loss.coupled:
        p = loss.predict(Z)
        C -= (p.T * rows.weight) @ p
    np.fill_diagonal(C, np.einsum("n,nk", rows.weight, h))
    return G, C, squares


def _kronecker(J: Objective, point: Point, n_rows: int) -> Preconditioner | None:
    """Invert C (x) G + diag(l2): C for the classes, and G for the columns, from a row sample.

    For one output that is the sample's Hessian. For several it treats every row's Hessian as a
    multiple of their mean, as K-FAC does (Martens and Grosse, 2015).
    """
    assert J.coordinates is not None
    sample = partial(_sample_curvature, J.loss, point.theta, n_rows / J.data.n_rows)
    G, C, squares = J.data.reduce(sample, add_each)
    total, l2, true_squares = max(C.trace(), 1e-290), J.penalty.l2, J.coordinates.spread**2
    # A rare feature that the sample missed gets the mean curvature. The rest covers float32.
    missed = true_squares * (squares < 0.1 * true_squares)
    G += np.diag(total * missed + 2e-6 * G.diagonal() + 1e-12 * total)
    if len(C) == 1:
        lower = cholesky(G + np.diag(l2))
        return None if lower is None else lambda g: cholesky_solve(lower, g[0])[None]
    c, U = np.linalg.eigh(C / total + J.loss.coupled / len(C) ** 2)
    # V'(G + K l2)V = I and V' l2 V = diag(mu) make every c G + l2 diagonal.
    try:
        mu, V = eigh(np.diag(l2), G + np.diag(len(C) * l2))
    except np.linalg.LinAlgError:
        return None
    diagonal = np.maximum(np.outer(c, 1 - len(C) * mu) + mu, 1e-14)
    return lambda g: U @ ((U.T @ g @ V) / diagonal) @ V.T
