"""Second derivatives of J: H = sum_n s_n H_n (x) a_n a_n' + diag(l2).

Row n has the weight s_n, the features a_n and the K x K Hessian H_n with respect to its scores. (x)
is the Kronecker product. For one output the sum is A' diag(s loss'') A. A boolean K x P ``mask``
selects weights, in the order of ``theta[mask]``.
"""

from collections.abc import Iterator
from copy import copy
from functools import cached_property, partial
from typing import Any

import numpy as np
import scipy.sparse as sp

from .._typing import Array
from ..data import memory
from ..data.rows import Dataset, Rows, add_each
from ..data.sparse import Sparse
from ..linalg.factor import Factor, principal, stack_roots, triangular_root
from ..losses import Loss
from ..losses.facts import RowHessians
from .cost import Objective
from .loss_hessian import loss_hessian, row_hessians
from .point import Point, over_scores

#: The outputs and the columns of some weights, as an index into theta.
Part = tuple[Array, Array]
#: The most weights in a subset for which an ill-conditioned Hessian is factored by an SVD.
MAX_SVD_WEIGHTS = 200
#: About how many dense multiply-adds take the time of one in a sparse product. It is empirical.
SPARSE_SLOWDOWN = 100
#: From this many rows on, it is faster to multiply a block-diagonal matrix in sparse form.
#: It is empirical.
FEWEST_ROWS_FOR_SPARSE_GRAM = 400


def _loss_root(loss: Loss, outputs: Array, mask: Array, rows: Rows, Z: Array) -> Array:
    """Return a triangular R such that R'R is the loss's Hessian.

    It comes from a QR factorisation of the rows, since forming H would square the condition number.
    """
    columns = np.flatnonzero(mask.any(axis=0))
    k, j = np.nonzero(mask[:, columns])
    A, h = rows.X.take_columns(columns), row_hessians(loss, outputs, rows, Z)
    size = max(2**18 // len(k), 2 * len(k)) // len(outputs) + 1

    def block(part: slice) -> Array:
        # It is built by columns, which is how LAPACK reads it.
        C = np.ascontiguousarray(h.root(part).T) * np.sqrt(rows.weight[part])
        a = np.ascontiguousarray(A.take_rows(part).to_array().T)
        return (C[k] * a[j, None]).reshape(len(k), -1).T

    return triangular_root((block(slice(n, n + size)) for n in range(0, len(Z), size)), len(k))


def _curvature_along(
    loss: Loss, outputs: Array, mask: Array, v: Array, rows: Rows, Z: Array
) -> tuple[float, Array]:
    """Return v'H v and H v for the loss, from the rows, which is more accurate than H."""
    V, h = np.zeros(mask.shape), row_hessians(loss, outputs, rows, Z)
    V[mask] = v
    U = rows.X.times(V)
    product = rows.X.transposed_times(rows.weight[:, None] * h.times(U))
    return float(rows.weight @ h.along(U)), product[mask]


def _over_rows(
    data: Dataset, f: Any, point: Point, l2: Array, anchors: Array, v: Array
) -> tuple[float, Array]:
    """Sum ``f``, which gives v'H v and H v, over the data. Add the L2 and anchor terms."""
    (curvature, product), anchored = over_scores(data, partial(f, v), point, add_each), anchors @ v
    return curvature + v**2 @ l2 + anchored @ anchored, product + l2 * v + anchored @ anchors


def _gram(C: Array) -> Array:
    """Return C'C for the root of a penalty's Hessian, which is 0 outside the groups' blocks."""
    if len(C) < FEWEST_ROWS_FOR_SPARSE_GRAM:
        return C.T @ C
    return Sparse(sp.csr_array(C)).gram(np.ones(len(C)))


def _known_hessian(J: Objective, point: Point, outputs: Array, mask: Array) -> Any:
    """The loss's Hessian over the weights in ``mask``, if it needs no pass over the data."""
    if point.loss and point.loss.hessian:
        whole = np.zeros(J.shape, bool)
        whole[outputs] = mask
        return point.loss.hessian[0][np.ix_(whole.ravel(), whole.ravel())]
    if not (J.is_least_squares and J.data.in_memory) or len(mask) > 1 or J.is_sparse:
        return None
    (columns,) = mask[0].nonzero()
    return None if len(columns) == mask.size else J.gram.over(columns)


class Hessian:
    """The Hessian at a point, over the weights in ``mask`` of one of J's blocks of outputs."""

    def __init__(self, J: Objective, point: Point, outputs: Array, mask: Array) -> None:
        self.mask, self.columns = mask, mask.nonzero()[1]
        size, self.l2 = len(self.columns), J.penalty.l2[self.columns]
        memory.require(
            4.0 * size**2,
            f"The Hessian of {size:,} weights and its factors",
            'Use optimizer="auto", "lbfgs", "cd" or "saga", which need no such matrix.',
        )
        self.noise = np.zeros(size) if J.coordinates is None else J.coordinates.noise[self.columns]
        self.matrix = _known_hessian(J, point, outputs, mask)
        if self.matrix is None:
            self.matrix = J.over_scores(partial(loss_hessian, J.loss, outputs, mask), point)
        self.matrix.flat[:: size + 1] += self.l2
        # A workspace may keep this, so it must not keep J, which holds the workspace.
        of_rows = partial(_loss_root, J.loss, outputs, mask)
        self._loss_root = partial(over_scores, J.data, of_rows, point, stack_roots)
        # Softmax ignores a constant added to a column's weights in every class, so H is singular.
        # Each "anchor" is such a direction, along which we add curvature. That makes H invertible
        # and changes no step, because the gradient has no component there.
        self.anchors = np.empty((0, size))
        if len(J.null_directions):
            shared = np.flatnonzero(mask.all(axis=0) & ~J.penalty.nonsmooth)
            members = shared[:, None] == self.columns
            strength = members @ self.matrix.diagonal() / len(mask) ** 2
            self.anchors = np.sqrt(strength)[:, None] * members
            self.matrix += self.anchors.T @ self.anchors
        along = partial(_curvature_along, J.loss, outputs, mask)
        self._over_rows = partial(_over_rows, J.data, along, point)

    @cached_property
    def root(self) -> Array:
        """A matrix R with R'R = H, which keeps the small eigenvalues that H loses to rounding."""
        return np.vstack([self._loss_root(), np.diag(np.sqrt(self.l2))[self.l2 > 0], self.anchors])

    @cached_property
    def factor(self) -> Factor:
        """The factorisation that solves H x = g. It uses ``root`` if H is ill-conditioned."""
        along = partial(self._over_rows, self.l2, self.anchors)
        return Factor(self.matrix, lambda: self.root, self.noise, along=along)

    def factor_with(self, C: Array) -> Factor:
        """The factorisation of H + C'C."""
        return Factor(self.matrix + _gram(C), lambda: np.vstack([self.root, C]), self.noise)

    def plus_diagonal(self, l2: Array) -> Hessian:
        """Return H + diag(l2), which is the Hessian with a further L2 term."""
        if not l2.any():
            return self
        H = copy(self)
        H.matrix, H.l2 = self.matrix + np.diag(l2), self.l2 + l2
        for cached in ("root", "factor"):
            vars(H).pop(cached, None)
        return H

    def is_whole_hessian_of(self, J: Objective) -> bool:
        """Whether it is the whole Hessian of this quadratic J, and is well conditioned."""
        whole = J.is_least_squares and len(self.mask) == 1 and np.array_equal(self.l2, J.penalty.l2)
        return whole and J.coordinates is not None and self.factor.lower is not None

    def times(self, v: Array) -> Array:
        """Return H v. If H is ill-conditioned and has needed its root R, use R'(R v)."""
        return self.root @ v @ self.root if "root" in vars(self) else self.matrix @ v

    def factor_over(self, subset: Array, C: Array | None = None) -> Factor:
        """The factor of H, or of H + C'C, for some weights, given as a mask over theta[mask]."""
        indices = np.flatnonzero(subset)
        H = self.matrix if subset.all() else principal(self.matrix, indices)
        C = np.empty((0, len(indices))) if C is None else principal(C, indices)

        def root() -> Array:
            return np.vstack([self.root[:, indices], C])

        # A root leads to an SVD, which is too expensive for many weights.
        affordable = root if len(indices) <= MAX_SVD_WEIGHTS else None
        return Factor(H + _gram(C) if len(C) else H, affordable, self.noise[indices])


def independent_parts(J: Objective, point: Point, mask: Array) -> Iterator[tuple[Part, Hessian]]:
    """Yield each diagonal block of H, with the indices of its weights in theta.

    There is one block for each output, or a single block if J couples the outputs. Under least
    squares H is constant, so it is cached.
    """
    for outputs in J.blocks:
        own = mask[outputs]
        k, columns = own.nonzero()
        if not len(columns):
            continue
        H = J.workspace.hessian if J.is_least_squares else None
        if not (H and np.array_equal(H.mask, own) and np.array_equal(H.l2, J.penalty.l2[columns])):
            H = J.workspace.hessian = None  # frees the old one first
            H = Hessian(J, point, outputs, own)
            J.workspace.hessian = H if J.is_least_squares else None
        yield (outputs[k], columns), H


def hessian_work(J: Objective, mask: Array) -> float:
    """About how many multiply-adds it takes to form and factor H over ``mask``."""
    counts, together = [np.count_nonzero(own) for own in mask], J.blocks.shape[1] > 1
    sizes = [sum(counts)] if together else [max(counts)] if J.is_least_squares else counts
    if not memory.fits(4.0 * max(sizes) ** 2):
        return np.inf
    density = 1.0 if together else J.data.n_stored / (J.data.n_rows * J.shape[1])
    # A row adds to H_ij only if it stores both i and j, which has the chance density^2. A dense
    # product is used if it is faster, and symmetry halves the work.
    per_entry = J.data.n_rows * min(1.0, SPARSE_SLOWDOWN * density**2) / 2
    return sum(per_entry * size**2 + size**3 / 6 for size in sizes)


class GivenCurvature(Loss):
    """Stands in for a loss, to form a Hessian in which y holds each score's curvature.

    If the loss couples its outputs, each entry of y must be 0 or 1.
    """

    def __init__(self, loss: Loss) -> None:
        self.loss = loss

    def blocks(self, n_outputs: int) -> Array:
        return self.loss.blocks(n_outputs)

    def null_directions(self, n_outputs: int) -> Array:
        return self.loss.null_directions(n_outputs)

    def hessian(self, z: Array, y: Array) -> RowHessians:
        if not len(self.null_directions(2)):  # the outputs are independent
            return RowHessians(y)
        # A softmax gets the score 0 where y is 1, and -1e4 where y is 0. As exp(-1e4) rounds to 0,
        # the masked classes have no probability or curvature, and the others have equal ones.
        return self.loss.hessian(1e4 * (y - 1), y)
