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
    U = loss.hessian(Z, rows.y).times(rows.X.times(V))
    return rows.X.transposed_times(rows.weight[:, None] * U)


def hessian_times(J: Objective, point: Point, V: Array) -> Array:
    """H V, in two passes over the data and without H."""
    return J.over_scores(partial(_loss_hessian_times, J.loss, V), point) + J.penalty.l2 * V


def _curvature_sums(loss: Loss, rows: Rows, Z: Array) -> tuple[Array, Array]:
    h = rows.weight[:, None] * loss.curvature(Z, rows.y)
    return rows.X.squares_transposed_times(h), h.sum(axis=0)


def hessian_diagonal(J: Objective, point: Point) -> Array:
    """The diagonal of H, K x P, made positive."""
    diagonal, total = J.over_scores(partial(_curvature_sums, J.loss), point, add_each)
    return np.maximum(diagonal + J.penalty.l2, 1e-12 * total[:, None] + 1e-290)


class Products:
    """H at a point, as a function of K x P vectors. A faster form may lay those out anew."""

    def __init__(self, J: Objective, point: Point) -> None:
        self.J, self.point = J, point

    def inward(self, V: Array) -> Array:
        return V

    def outward(self, V: Array) -> Array:
        return V

    def times(self, V: Array) -> Array:
        """The result may be overwritten by the next call."""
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
    """Solve H x = g over ``mask`` without forming H.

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
    """The fastest that J's data allows, with at least the accuracy of this dtype."""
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
    """With the rows' Hessians computed once, in the dtype of their scores Z."""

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
    """For one output, in one reading of the rows."""

    def __init__(self, J: Objective, A: Any, Z: Array) -> None:
        self.design = A.X.rows, A.offset, A.scale, J.penalty.l2
        self.h = J.rows.weight * J.loss.curvature(Z, J.rows.y)[:, 0]

    def times(self, V: Array) -> Array:
        return call_compiled(one_product, self.design, self.h, V[0].astype(np.float64))


class SparseProducts(Products):
    """In one reading of the rows. A vector has a row for each column, and a lane an output."""

    def __init__(self, J: Objective, Z: Array) -> None:
        A, weight, H = J.rows.X, J.rows.weight[:, None], J.loss.hessian(Z, J.rows.y)
        d = self.inward((weight * (H.diagonal if H.coupling is None else H.coupling)).T)
        q = d[:0] if H.coupling is None else self.inward(H.coupling.T)
        self.K, self.design, self.hessians = (
            J.shape[0],
            (A.X.rows, A.offset, A.scale, J.penalty.l2),
            (d, q),
        )
        self.work = [aligned_zeros(J.shape[1], d.shape[1], np.float32) for _ in range(2)]

    def inward(self, V: Array) -> Array:
        return padded(V.T, np.float32)

    def outward(self, V: Array) -> Array:
        return V[:, : self.K].astype(np.float64).T

    def times(self, V: Array) -> Array:
        from ..kernels.sparse_products import sparse_product

        call_compiled(sparse_product, self.design, self.hessians, V, *self.work, (0,) * V.shape[1])
        return self.work[1]
