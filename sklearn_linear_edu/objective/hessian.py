"""Second derivatives of J: H = sum_n s_n H_n (x) a_n a_n' + diag(l2), with H_n the row's Hessian.

For one output that is A' diag(s loss'') A. A boolean K x P ``mask`` selects weights, in the order
of ``theta[mask]``.
"""

from collections.abc import Iterator
from functools import partial
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
from scipy.linalg import block_diag

from .._lazy import cached_property
from .._typing import Array
from ..linalg.conjugate_gradients import conjugate_gradients
from ..linalg.factor import Factor, principal, stack_roots, triangular_root
from ..losses import Loss
from ..losses.facts import RowHessians
from ..matrices import memory
from ..matrices.matrix import Matrix
from ..matrices.rows import Dataset, Rows, add_each
from .cost import Objective, Point, over_scores

#: The outputs and the columns of some weights, as an index into theta.
Part = tuple[Array, Array]


def loss_hessian(loss: Loss, outputs: Array, mask: Array, rows: Rows, Z: Array) -> Array:
    """Block (k, l) is A' diag(s H_kl) A. ``mask`` has a row for each of the ``outputs``."""
    h = row_hessians(loss, outputs, rows, Z)
    if h.coupling is None:
        if mask.shape == (1, np.count_nonzero(mask)):  # all the weights of one output
            return rows.X.gram(rows.weight * h.diagonal[:, 0])
        blocks = [
            rows.X.take_columns(np.flatnonzero(own)).gram(rows.weight * h.diagonal[:, k])
            for k, own in enumerate(mask)
            if own.any()
        ]
        return blocks[0] if len(blocks) == 1 else block_diag(*blocks)
    # Off the diagonal, H_kl = -p_k p_l.
    columns = np.flatnonzero(mask.any(axis=0))
    k, j = np.nonzero(mask[:, columns])
    A = rows.X.take_columns(columns)
    # A row's share of one sparse Gram matrix, in dense multiply-adds: its pairs, and the entries.
    per_gram = 100 * (A.n_stored / len(Z)) ** 2 + 35 * len(columns) ** 2 / len(Z)
    if len(mask) ** 2 * per_gram < len(k) ** 2:
        return _by_pairs_of_classes(A, rows.weight, h, k, j)
    H = np.zeros((len(k), len(k)))
    p, own = np.sqrt(rows.weight) * h.coupling.T, rows.weight * h.diagonal.T
    size, same_output = max(2**18 // len(k), min(len(k), 1024)), k[:, None] == k
    for part in (slice(n, n + size) for n in range(0, len(Z), size)):
        a = A.take_rows(part).to_array().T
        B, C = (a[j] * each[:, part].astype(a.dtype)[k] for each in (p, own))
        H += np.where(same_output, (C @ a.T)[:, j], -(B @ B.T))
    return H


def _by_pairs_of_classes(A: Matrix, weight: Array, h: RowHessians, k: Array, j: Array) -> Array:
    """The same from one Gram matrix for each block, which keeps sparse rows sparse."""
    assert h.coupling is not None
    H, p = np.empty((len(k), len(k))), h.coupling.T
    for a, b in combinations_with_replacement(np.unique(k), 2):
        gram = A.gram(weight * h.diagonal[:, a]) if a == b else -A.gram(weight * p[a] * p[b])
        block = gram[np.ix_(j[k == a], j[k == b])]
        H[np.ix_(k == a, k == b)], H[np.ix_(k == b, k == a)] = block, block.T
    return H


def row_hessians(loss: Loss, outputs: Array, rows: Rows, Z: Array) -> RowHessians:
    own = slice(outputs[0], outputs[-1] + 1)
    return loss.for_outputs(outputs).hessian(Z[:, own], rows.y[:, own])


def _loss_root(loss: Loss, outputs: Array, mask: Array, rows: Rows, Z: Array) -> Array:
    """R with R'R the loss's Hessian, found without squaring the data."""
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
    """v'H v and H v, found without squaring the data."""
    V, h = np.zeros(mask.shape), row_hessians(loss, outputs, rows, Z)
    V[mask] = v
    U = rows.X.times(V)
    product = rows.X.transposed_times(rows.weight[:, None] * h.times(U))
    return float(rows.weight @ h.along(U)), product[mask]


def _over_rows(
    data: Dataset, f: Any, point: Point, l2: Array, anchors: Array, v: Array
) -> tuple[float, Array]:
    (curvature, product), held = over_scores(data, partial(f, v), point, add_each), anchors @ v
    return curvature + v**2 @ l2 + held @ held, product + l2 * v + held @ anchors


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
        self.matrix = J.known_hessian(point, outputs, mask)
        if self.matrix is None:
            self.matrix = J.over_scores(partial(loss_hessian, J.loss, outputs, mask), point)
        self.matrix.flat[:: size + 1] += self.l2
        # A workspace may keep this, so it must not keep J, which holds the workspace.
        of_rows = partial(_loss_root, J.loss, outputs, mask)
        self._loss_root = partial(over_scores, J.data, of_rows, point, stack_roots)
        # Softmax ignores a constant added to a column's weights in every class. Steps never go
        # that way, so a curvature there changes none of them, and makes H invertible.
        self.anchors = np.empty((0, size))
        if len(J.idle):
            shared = np.flatnonzero(mask.all(axis=0) & ~J.penalty.kinked)
            members = shared[:, None] == self.columns
            strength = members @ self.matrix.diagonal() / len(mask) ** 2
            self.anchors = np.sqrt(strength)[:, None] * members
            self.matrix += self.anchors.T @ self.anchors
        along = partial(_curvature_along, J.loss, outputs, mask)
        self._along = partial(_over_rows, J.data, along, point, self.l2, self.anchors)

    @cached_property
    def root(self) -> Array:
        return np.vstack([self._loss_root(), np.diag(np.sqrt(self.l2))[self.l2 > 0], self.anchors])

    @cached_property
    def factor(self) -> Factor:
        return Factor(self.matrix, lambda: self.root, self.noise, along=self._along)

    def inverts(self, J: Objective) -> bool:
        """Whether it is the whole Hessian of this quadratic J, and is well conditioned."""
        whole = J.is_least_squares and len(self.mask) == 1 and np.array_equal(self.l2, J.penalty.l2)
        return whole and J.coordinates is not None and self.factor.lower is not None

    def times(self, v: Array) -> Array:
        """H v. Once H has proved ill-conditioned, through its root, which keeps weak directions."""
        return self.root @ v @ self.root if "root" in vars(self) else self.matrix @ v

    def factor_over(self, subset: Array) -> Factor:
        """The factor for some of the weights, given as a mask over ``theta[mask]``."""
        indices = np.flatnonzero(subset)
        H = self.matrix if subset.all() else principal(self.matrix, indices)
        root = (lambda: self.root[:, indices]) if len(indices) <= 200 else None  # an SVD is dear
        return Factor(H, root, self.noise[indices])


def independent_parts(J: Objective, point: Point, mask: Array) -> Iterator[tuple[Part, Hessian]]:
    """The diagonal blocks of H, with the indices of their weights: each output's, or all in one."""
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
    per_entry = J.data.n_rows * min(1.0, 100 * density**2) / 2
    return sum(per_entry * size**2 + size**3 / 6 for size in sizes)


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
    H = J.products(point) or Products(J, point)
    inverse = J.workspace.inverse if mask.all() else None
    inverse = inverse or partial(np.multiply, mask / hessian_diagonal(J, point))

    def small(x: Array, residual: Array) -> bool:
        return bool(np.linalg.norm(residual * mask) <= floor)

    found = conjugate_gradients(H.times, g, inverse, accuracy, max_steps, small if floor else None)
    return found.x, found.error <= accuracy
