"""Products with J's Hessian at a point, for many steps of conjugate gradients."""

from functools import partial
from typing import Any

import numpy as np

from .._typing import Array
from ..data.design import Design
from ..data.matrix import Matrix
from ..data.rows import Rows, add_each
from ..data.sparse import Sparse
from ..kernels import choice
from ..linalg.conjugate_gradients import conjugate_gradients
from ..losses import Loss
from ..losses.facts import RowHessians
from .cost import Objective
from .point import Point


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
    if point.loss is None or point.loss.scores is None:
        return Products(J, point)
    A, H = J.rows.X, J.row_hessians(point)
    if dtype == np.float32 and J.float32_copy:
        return KeptProducts(J, J.float32_copy, H, dtype)
    if isinstance(A, Design) and isinstance(A.X, Sparse):
        if J.shape[0] == 1:
            return choice.kernel_or(KeptProducts, kernel=OneOutputProducts)(J, A, H)
        if dtype == np.float32:
            return choice.kernel_or(KeptProducts, kernel=ManyOutputsProducts)(J, A, H)
    return KeptProducts(J, A, H)


def _weighted_hessians(J: Objective, H: RowHessians) -> tuple[Array, Array | None]:
    """Return d and q, such that row n's weight times its Hessian is diag(d_n) - d_n q_n'.

    q is None unless the loss couples its outputs.
    """
    return J.rows.weight[:, None] * (H.diagonal if H.coupling is None else H.coupling), H.coupling


class KeptProducts(Products):
    """Products for rows in memory, whose own Hessians H are computed only once."""

    def __init__(self, J: Objective, A: Matrix, H: RowHessians, dtype: Any = np.float64) -> None:
        self.A, self.dtype, self.l2 = A, dtype, J.penalty.l2.astype(dtype)
        d, q = _weighted_hessians(J, H)
        self.d, self.q = d.astype(dtype), None if q is None else q.astype(dtype, copy=False)

    def inward(self, V: Array) -> Array:
        return np.ascontiguousarray(V, self.dtype)

    def outward(self, V: Array) -> Array:
        return np.asarray(V, np.float64)

    def times(self, V: Array) -> Array:
        U = self.A.times(V)
        if self.q is not None:
            U -= np.einsum("nk,nk->n", self.q, U)[:, None]
        U *= self.d
        return self.A.transposed_times(U) + self.l2 * V


class OneOutputProducts(Products):
    """Products for sparse data and one output, by a kernel that reads each row once."""

    def __init__(self, J: Objective, A: Design, H: RowHessians) -> None:
        self.A, self.l2 = A, J.penalty.l2
        self.h = J.rows.weight * H.diagonal[:, 0]

    def times(self, V: Array) -> Array:
        v = np.ascontiguousarray(V[0], np.float64)
        return choice.compiled.one_output_product(self.A, self.l2, self.h, v)


class ManyOutputsProducts(Products):
    """Products in float32 for sparse data and several outputs, by a kernel.

    Vectors are transposed to P x K and padded with zeros, so that one of the processor's vector
    instructions serves several outputs.
    """

    def __init__(self, J: Objective, A: Design, H: RowHessians) -> None:
        self.A, self.l2, self.K = A, J.penalty.l2, J.shape[0]
        d, q = _weighted_hessians(J, H)
        self.d = self.inward(d.T)
        self.q = self.d[:0] if q is None else self.inward(q.T)
        self.scratch, self.product = np.empty((2, J.shape[1], self.d.shape[1]), np.float32)

    def inward(self, V: Array) -> Array:
        padding = -self.K % choice.compiled.OUTPUTS_PER_GROUP
        padded = np.zeros((V.shape[1], self.K + padding), np.float32)
        padded[:, : self.K] = V.T
        return padded

    def outward(self, V: Array) -> Array:
        return V[:, : self.K].astype(np.float64).T

    def times(self, V: Array) -> Array:
        given = self.A, self.l2, self.d, self.q, V
        choice.compiled.many_outputs_product(*given, self.scratch, self.product)
        return self.product
