"""Products with J's Hessian at a point, for many steps of conjugate gradients."""

from typing import Any

import numpy as np

from .._typing import Array
from ..compiled.lanes import aligned_zeros, padded
from ..compiled.numpy_lines import add, dot
from ..compiled.policy import call_compiled, pays
from ..matrices.compiled_sparse import CompiledSparse
from ..matrices.design import Design
from ..matrices.sparse import Sparse
from ..objective.cost import Objective, Point
from ..objective.hessian import Products
from .prices import Prices


def products_at(J: Objective, point: Point, dtype: Any) -> Products:
    """The fastest that J's data allows, with at least the accuracy of this dtype."""
    if point.loss is None or (Z := point.loss.scores) is None:
        return Products(J, point)
    A = J.rows.X
    if dtype == np.float32 and J.rough:
        return KeptProducts(J, J.rough, Z.astype(dtype))
    if dtype == np.float32 and J.shape[0] > 1 and isinstance(A, Design) and isinstance(A.X, Sparse):
        saved = 20 * Prices(J).product
        if pays("products", saved, foreseen=5 * saved):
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
        return call_compiled(_one_product, self.design, self.h, V[0].astype(np.float64))


def _one_product(design: Any, h: Array, v: Array) -> Array:
    """A' diag(h) A v + l2 v, for A = [(X - offset) * scale, 1]."""
    (X, offset, scale, l2), D = design, len(design[1])
    W, out, b, total = np.empty((1, D)), np.zeros((1, len(v))), v[D] if len(v) > D else 0.0, 0.0
    for j in range(D):
        W[0, j] = v[j] * scale[j]
        b -= W[0, j] * offset[j]
    for n in range(len(h)):
        u = h[n] * (dot(X, n, W, 0) + b)
        add(X, n, u, out, 0)
        total += u
    for j in range(D):
        out[0, j] = (out[0, j] - total * offset[j]) * scale[j] + l2[j] * v[j]
    for j in range(D, len(v)):
        out[0, j] = total + l2[j] * v[j]
    return out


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
        from .products_kernel import sparse_product

        call_compiled(sparse_product, self.design, self.hessians, V, *self.work, (0,) * V.shape[1])
        return self.work[1]
