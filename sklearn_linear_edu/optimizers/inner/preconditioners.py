"""Preconditioners: approximate inverses of the Hessian H.

They decide how fast a solver converges, but never where it ends.
"""

from collections.abc import Callable, Iterable
from functools import cached_property, partial

import numpy as np

from ..._typing import Array
from ...data.rows import Rows
from ...linalg.conjugate_gradients import Preconditioner
from ...linalg.factor import cholesky, cholesky_solve, triangular_inverse
from ...losses.facts import RowHessians
from ...objective.cost import Objective
from ...objective.loss_hessian import hessian_from_rows
from ...objective.point import Point, over_hessians

#: The fraction of its diagonal that is added to a Hessian, to cover float32's rounding.
DAMPING = 2e-6
#: Factors of up to this size are inverted, so that one call of NumPy serves all the outputs.
LARGEST_INVERTED = 150


def diagonal(J: Objective, point: Point) -> Array:
    """Approximate H's diagonal by giving every row the mean curvature, which needs no pass."""
    assert J.coordinates is not None
    # About 1,000 evenly spaced rows give the mean, or all rows if there are under 2,000. The stride
    # is odd, so that rows which alternate between two kinds are both sampled.
    stride = J.data.n_rows // 2000 * 2 + 1
    some = slice(None, None, stride)
    weight, Z, y = (each[some] for each in (J.rows.weight, point.scores, J.rows.y))
    mean = weight @ J.loss.curvature(np.asfortranarray(Z), y) / (weight.sum() or 1.0)
    estimate = np.outer(J.coordinates.rms**2, mean + 1e-6 * mean.mean() + 1e-30).T
    estimate += J.penalty.l2
    return estimate


def whole(J: Objective, point: Point) -> Preconditioner | None:
    """Return the inverse of all of H, by Cholesky, or None if that fails.

    Under the squared loss all targets have the same block, which is factored once.
    """
    rows, everything = float32_rows(J), np.ones((J.blocks.shape[1], J.shape[1]), bool)
    l2 = np.concatenate([J.penalty.l2] * len(everything))
    blocks = J.blocks[:1] if J.is_least_squares else J.blocks
    h = J.row_hessians(point)
    hessians = (hessian_from_rows(h.of_outputs(own), everything, rows) for own in blocks)
    if not (lowers := cholesky_factors(_damped(H, l2) for H in hessians)):
        return None
    return lambda g: solve_each(lowers, g.reshape(len(J.blocks), -1)).reshape(g.shape)


def float32_rows(J: Objective) -> Rows:
    """Return J's rows with the design in float32, if there is such a copy."""
    return J.rows.replace(X=J.float32_copy) if J.float32_copy else J.rows


def _damped(H: Array, l2: Array) -> Array:
    """Add the L2 term to H in place, and enough damping to keep it positive definite."""
    H.flat[:: len(H) + 1] = H.diagonal() * (1 + DAMPING) + (l2 + 1e-15 * H.trace())
    return H


def cholesky_factors(matrices: Iterable[Array]) -> list[Array]:
    """Return each matrix's Cholesky factor, or an empty list if any is not positive definite."""
    lowers = [cholesky(H) for H in matrices]
    found = [lower for lower in lowers if lower is not None]
    return found if len(found) == len(lowers) else []


def solve_each(lowers: list[Array], rows: Array) -> Array:
    """Solve L L' x = v for each row v, with its own factor L or with one factor for all."""
    if len(lowers) == 1:
        return cholesky_solve(lowers[0], rows)
    return np.array([cholesky_solve(L, v) for L, v in zip(lowers, rows, strict=True)])


def repeated_solver(lowers: list[Array]) -> Callable[[Array], Array]:
    """Return ``solve_each`` for these factors, in the form that is fastest over many calls."""
    if len(lowers) == 1 or len(lowers[0]) > LARGEST_INVERTED:
        return partial(solve_each, lowers)
    roots = np.array([triangular_inverse(L) for L in lowers])
    inverses = roots.mT @ roots  # (L L')^-1 = (L^-1)' L^-1
    return lambda rows: (inverses @ rows[:, :, None])[:, :, 0]


def _contrasts(J: Objective, point: Point) -> Array:
    """Return contrasts: combinations of the outputs, as columns, that the loss hardly couples.

    For softmax they are the eigenvectors of the mean H_n, such as "shoes against shirts". The
    first adds a constant to every class, and is left out.
    """
    if not len(J.null_directions):
        return np.eye(J.shape[0])
    C = over_hessians(J.data, J.loss, _mean_hessian, point)
    # The constant vector has the eigenvalue 0, but so may others. Subtracting 1 / K from every
    # entry lowers its eigenvalue to -1 and changes no other, so it is sure to be sorted first.
    return np.linalg.eigh(C - 1 / len(C))[1][:, 1:]


def _mean_hessian(rows: Rows, H: RowHessians) -> Array:
    return H.mean(rows.weight)


def _row_curvatures(U: Array, rows: Rows, H: RowHessians) -> Array:
    """Return each row's weighted curvature s_n u' H_n u, for each column u of U."""
    if H.coupling is None:
        return H.diagonal.T * rows.weight
    return (U.T**2 @ H.coupling.T - (U.T @ H.coupling.T) ** 2).clip(0) * rows.weight


def sampled(J: Objective, point: Point, n_rows: int) -> Preconditioner | None:
    """Invert each contrast's block of H, as estimated from a sample of about ``n_rows`` rows.

    This is a subsampled Hessian (Byrd, Chin, Neveitt and Nocedal, 2011). None means that a block
    could not be factored.
    """
    U = _contrasts(J, point)
    sample = partial(_sample_grams, U, n_rows / J.data.n_rows)
    data = float32_rows(J) if J.float32_copy else J.data
    grams = over_hessians(data, J.loss, sample, point)
    if not (lowers := cholesky_factors(_damped(G, J.penalty.l2) for G in grams)):
        return None
    solve = repeated_solver(lowers)
    return lambda g: U @ solve(U.T @ g)


def _sample_grams(U: Array, fraction: float, rows: Rows, H: RowHessians) -> Array:
    """Estimate sum_n s_n (u' H_n u) a_n a_n' for each column u of U, by importance sampling."""
    N, P = rows.n_rows, rows.n_columns
    curvatures, uniform = _row_curvatures(U, rows, H), np.random.default_rng(0).random(N)
    grams = np.zeros((len(curvatures), P, P))
    for k, curvature in enumerate(curvatures):
        # Rows near the boundary or of rare classes have most of the curvature, so they are drawn
        # more often. Dividing by the chance of being drawn keeps the estimate unbiased.
        chance = np.minimum(
            1.0, curvature * (0.95 * fraction * N / (curvature.sum() or 1.0)) + 0.05 * fraction
        )
        drawn = np.flatnonzero(uniform < chance)
        size = max(2**19 // P, min(2048, 2 * P))
        for start in range(0, len(drawn), size):
            part = drawn[start : start + size]
            A = rows.X.take_rows(part)
            grams[k] += A.gram(curvature[part] / chance[part], in_float32=True)
    if fraction < 0.5:
        _repair_rare_columns(rows, curvatures, grams)
    return grams


def _repair_rare_columns(rows: Rows, curvatures: Array, grams: Array) -> None:
    """Add the exact diagonal entry for each rare feature that the sample has mostly missed."""
    diagonals = np.einsum("kjj->kj", grams)
    rare = np.flatnonzero((diagonals < 0.03 * curvatures.sum(axis=1)[:, None]).all(axis=0))
    if len(rare):
        exact = rows.X.take_columns(rare).squares_transposed_times(curvatures.T)
        diagonals[:, rare] += np.where(exact > 3 * diagonals[:, rare], exact, 0.0)


class Woodbury:
    """Inverts each contrast's block of H through an N x N system, for wide data.

    With the rows' curvatures h, B = diag(sqrt(h)) A and L = diag(l2), Woodbury's identity gives

        (B'B + L)^-1 = L^-1 - L^-1 B' (I + B L^-1 B')^-1 B L^-1
    """

    def __init__(self, J: Objective) -> None:
        # L must be invertible, so unpenalised weights such as the intercept get the weakest L2.
        l2, unpenalized = J.penalty.l2, J.penalty.unpenalized
        self.J, self.l2 = J, np.where(unpenalized, l2[~unpenalized].min(), l2)

    @cached_property
    def _kernel(self) -> Array:
        """The N x N matrix A L^-1 A', which is the same at every point."""
        return self.J.rows.X.row_gram(1 / self.l2)

    def __call__(self, point: Point) -> Preconditioner | None:
        J, U, A = self.J, _contrasts(self.J, point), self.J.rows.X
        roots = np.sqrt(_row_curvatures(U, J.rows, J.row_hessians(point)))
        lowers = cholesky_factors(r * self._kernel * r[:, None] + np.eye(len(r)) for r in roots)
        if not lowers:
            return None
        solve = repeated_solver(lowers)

        def inverse(g: Array) -> Array:
            V = U.T @ g / self.l2
            R = roots * solve(roots * A.times(V).T)
            return U @ (V - A.transposed_times(R.T) / self.l2)

        return inverse
