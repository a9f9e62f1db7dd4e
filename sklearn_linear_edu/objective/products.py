"""Products with J's Hessian at a point, for many steps of conjugate gradients."""

from functools import partial
from typing import Any

import numpy as np

from .._typing import Array
from ..compiled.lanes import aligned_zeros, padded
from ..compiled.policy import call_compiled, worth_compiling
from ..data.compiled_sparse import CompiledSparse
from ..data.design import Design
from ..data.rows import Rows, add_each
from ..data.sparse import Sparse
from ..kernels.one_product import one_product
from ..linalg.conjugate_gradients import conjugate_gradients
from ..losses import Loss
from .cost import Objective
from .point import Point
from .timings import Timings


def _loss_hessian_times(loss: Loss, V: Array, rows: Rows, Z: Array) -> Array:
    """Return A' diag(s loss'') A V, the product of the loss's Hessian with V."""
    U = loss.hessian(Z, rows.y).times(rows.X.times(V))
    return rows.X.transposed_times(rows.weight[:, None] * U)


def hessian_times(J: Objective, point: Point, V: Array) -> Array:
    """H V, in two passes over the data and without H."""
    return J.over_scores(partial(_loss_hessian_times, J.loss, V), point) + J.penalty.l2 * V


def _curvature_sums(loss: Loss, rows: Rows, Z: Array) -> tuple[Array, Array]:
    """Return the diagonal of the loss's Hessian, and each output's total curvature."""
    h = rows.weight[:, None] * loss.curvature(Z, rows.y)
    return rows.X.squares_transposed_times(h), h.sum(axis=0)


def hessian_diagonal(J: Objective, point: Point) -> Array:
    """The diagonal of H, K x P, made positive."""
    diagonal, total = J.over_scores(partial(_curvature_sums, J.loss), point, add_each)
    return np.maximum(diagonal + J.penalty.l2, 1e-12 * total[:, None] + 1e-290)


class Products:
    """Multiplies vectors by the Hessian H at a point, without forming H.

    A subclass may use another dtype or memory layout. So convert with ``inward``, call ``times`` as
    often as needed, and convert the result back with ``outward``.
    """

    def __init__(self, J: Objective, point: Point) -> None:
        self.J, self.point = J, point

    def inward(self, V: Array) -> Array:
        """Convert a K x P array to the form that ``times`` works on."""
        return V

    def outward(self, V: Array) -> Array:
        """Convert back to a K x P array of float64."""
        return V

    def times(self, V: Array) -> Array:
        """Return H V. The next call may overwrite the result."""
        return hessian_times(self.J, self.point, V)


def solve_by_products(
    J: Objective,
    point: Point,
    g: Array,
    mask: Array,
    accuracy: float,
    max_steps: int,
    floor: float = 0.0,
) -> tuple[Array, bool]:
    """Solve H x = g over ``mask`` by preconditioned conjugate gradients, without H.

    Also says if it reached the relative ``accuracy``, or a residual no longer than ``floor``.
    """
    H = products_at(J, point, np.float64)
    inverse = J.workspace.inverse if mask.all() else None
    inverse = inverse or partial(np.multiply, mask / hessian_diagonal(J, point))

    def small(x: Array, residual: Array) -> bool:
        return bool(np.linalg.norm(residual * mask) <= floor)

    found = conjugate_gradients(H.times, g, inverse, accuracy, max_steps, small if floor else None)
    return found.x, found.error <= accuracy


def products_at(J: Objective, point: Point, dtype: Any) -> Products:
    """Return the fastest ``Products`` for J's data that is at least as accurate as dtype."""
    if point.loss is None or (Z := point.loss.scores) is None:
        return Products(J, point)
    A = J.rows.X
    if dtype == np.float32 and J.float32_copy:
        return KeptProducts(J, J.float32_copy, Z.astype(dtype))
    if dtype == np.float32 and J.shape[0] > 1 and isinstance(A, Design) and isinstance(A.X, Sparse):
        saved = 20 * Timings(J).product
        if worth_compiling("products", saved, foreseen=5 * saved):
            return SparseProducts(J, Z.astype(dtype))
    compiled = isinstance(A, Design) and isinstance(A.X, CompiledSparse)
    return (OneSparseProducts if compiled and J.shape[0] == 1 else KeptProducts)(J, A, Z)


class KeptProducts(Products):
    """Products that compute the rows' Hessians only once, in the dtype of the scores Z."""

    def __init__(self, J: Objective, A: Any, Z: Array) -> None:
        self.A, self.H, self.dtype = A, J.loss.hessian(Z, J.rows.y), Z.dtype
        self.weight, self.l2 = self.inward(J.rows.weight[:, None]), self.inward(J.penalty.l2)

    def inward(self, V: Array) -> Array:
        return np.ascontiguousarray(V, self.dtype)

    def outward(self, V: Array) -> Array:
        return np.asarray(V, np.float64)

    def times(self, V: Array) -> Array:
        U = self.H.times(self.A.times(V))
        U *= self.weight
        return self.A.transposed_times(U) + self.l2 * V


class OneSparseProducts(Products):
    """Products for sparse data and one output, by a kernel that reads each row once."""

    def __init__(self, J: Objective, A: Any, Z: Array) -> None:
        self.design = A.X.rows, A.offset, A.scale, J.penalty.l2
        self.h = J.rows.weight * J.loss.curvature(Z, J.rows.y)[:, 0]

    def times(self, V: Array) -> Array:
        return call_compiled(one_product, self.design, self.h, V[0].astype(np.float64))


class SparseProducts(Products):
    """Products for sparse data and several outputs, by a kernel that reads each row once.

    Vectors are transposed to P x K and padded, so that one SIMD instruction serves several outputs.
    """

    def __init__(self, J: Objective, Z: Array) -> None:
        A, weight, H = J.rows.X, J.rows.weight[:, None], J.loss.hessian(Z, J.rows.y)
        d = self.inward((weight * (H.diagonal if H.coupling is None else H.coupling)).T)
        q = d[:0] if H.coupling is None else self.inward(H.coupling.T)
        self.K = J.shape[0]
        self.design = A.X.rows, A.offset, A.scale, J.penalty.l2
        self.hessians = d, q
        self.work = [aligned_zeros(J.shape[1], d.shape[1], np.float32) for _ in range(2)]

    def inward(self, V: Array) -> Array:
        return padded(V.T, np.float32)

    def outward(self, V: Array) -> Array:
        return V[:, : self.K].astype(np.float64).T

    def times(self, V: Array) -> Array:
        from ..kernels.sparse_products import sparse_product

        call_compiled(sparse_product, self.design, self.hessians, V, *self.work, (0,) * V.shape[1])
        return self.work[1]
