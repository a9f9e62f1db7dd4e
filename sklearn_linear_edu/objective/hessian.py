"""Second derivatives of J: H = sum_n s_n H_n (x) a_n a_n' + diag(l2), with H_n the row's Hessian.

A boolean K x P ``mask`` selects weights, in the order of ``theta[mask]``.
"""

from collections.abc import Iterator
from functools import cached_property, partial
from itertools import pairwise

import numpy as np
from scipy.linalg import block_diag

from .._typing import Array
from ..matrices import memory
from ..matrices.rows import Rows, add_each
from .cost import Objective
from .factor import Factor, stack_roots, triangular_root
from .growing_gram import GrowingGram
from .losses import Loss

#: The outputs and the columns of some weights, as an index into theta.
Part = tuple[Array, Array]


def _loss_hessian(loss: Loss, theta: Array, mask: Array, rows: Rows) -> Array:
    """Block (k, l) is A' diag(s H_kl) A. Softmax has H_kl = -p_k p_l off the diagonal."""
    k, columns = np.nonzero(mask)
    if loss.quadratic:
        return rows.X.take_columns(columns).gram(rows.weight)
    Z = rows.scores(theta)
    if not loss.coupled:
        return rows.X.take_columns(columns).gram(rows.weight * loss.curvature(Z[:, k[0]]))
    columns, j = np.unique(columns, return_inverse=True)
    A, H = rows.X.take_columns(columns), np.zeros((len(k), len(k)))
    root, size = np.sqrt(rows.weight)[:, None], max(2**18 // len(k), min(len(k), 1024))
    p, h = root * loss.predict(Z), root * np.sqrt(loss.curvature(Z))
    for part in (slice(n, n + size) for n in range(0, len(Z), size)):
        entries = A.take_rows(part).to_array()[:, j]
        B, C = entries * p[part][:, k], entries * h[part][:, k]
        block = -(B.T @ B)
        for start, stop in pairwise(np.searchsorted(k, np.arange(len(mask) + 1))):
            block[start:stop, start:stop] = C[:, start:stop].T @ C[:, start:stop]
        H += block
    return H


def _loss_root(loss: Loss, theta: Array, mask: Array, rows: Rows) -> Array:
    """R with R'R the loss's Hessian, found without squaring the data."""
    outputs = np.flatnonzero(mask.any(axis=1) | loss.coupled)
    columns = np.flatnonzero(mask.any(axis=0))
    k, j = np.nonzero(mask[np.ix_(outputs, columns)])
    A, Z = rows.X.take_columns(columns), rows.scores(theta)[:, outputs]
    size = max(2**18 // len(k), 2 * len(k)) // len(outputs) + 1

    def block(part: slice) -> Array:
        C = np.sqrt(rows.weight[part])[:, None, None] * loss.hessian_root(Z[part])
        return (C[:, :, k] * A.take_rows(part).to_array()[:, None, j]).reshape(-1, len(k))

    return triangular_root((block(slice(n, n + size)) for n in range(0, len(Z), size)), len(k))


def gather_with_gradient(J: Objective) -> None:
    """Where a pass is dear and H is small, have every evaluation of J bring H back as well."""
    if not (J.data.in_memory or J.loss.quadratic) and J.shape[0] * J.shape[1] <= 400:
        J.derived["with_gradient"] = _whole_hessian


def _whole_hessian(loss: Loss, theta: Array, rows: Rows) -> tuple[Array, tuple[float]]:
    """The loss's Hessian over all weights, and the largest norm of a row."""
    outputs = np.ones((1, len(theta)), bool) if loss.coupled else np.eye(len(theta), dtype=bool)
    masks = outputs[:, :, None] & np.ones(theta.shape, bool)
    H = block_diag(*(_loss_hessian(loss, theta, mask, rows) for mask in masks))
    return H, (max(np.einsum("nj,nj->n", A, A).max() for _, A in rows.X.blocks()) ** 0.5,)


def gathered(J: Objective, theta: Array) -> tuple[Array, float] | None:
    """The loss's Hessian and the largest row norm, if they came with the gradient at theta."""
    latest = J.derived.get("latest", ())
    return (latest[3], max(latest[4])) if len(latest) > 3 and latest[0] is theta else None


class Hessian:
    """The Hessian at theta over the weights in ``mask``, which is one of J's independent parts."""

    def __init__(self, J: Objective, theta: Array, mask: Array) -> None:
        self.data, self.loss, self.theta, self.mask = J.data, J.loss, theta, mask
        columns = np.nonzero(mask)[1]
        memory.require(
            4.0 * len(columns) ** 2,
            f"The Hessian of {len(columns):,} weights and its factors",
            'Use optimizer="auto", "lbfgs", "cd" or "saga", which need no such matrix.',
        )
        self.columns, self.l2 = columns, J.penalty.l2[columns]
        self.noise = (
            np.zeros(len(columns)) if J.coordinates is None else J.coordinates.noise[columns]
        )
        if known := gathered(J, theta):
            self.matrix = known[0][np.ix_(mask.ravel(), mask.ravel())]
        elif J.loss.quadratic and J.data.in_memory and len(columns) < J.shape[1]:
            if "gram" not in J.derived:
                J.derived["gram"] = GrowingGram(J.rows)
            self.matrix = J.derived["gram"].over(columns)
        else:
            self.matrix = J.data.reduce(partial(_loss_hessian, J.loss, theta, mask))
        self.matrix.flat[:: len(columns) + 1] += self.l2
        # Softmax ignores a constant added to a column's weights in every class. Steps never go
        # that way, so a curvature there changes none of them, and makes H invertible.
        self.anchors = np.empty((0, len(columns)))
        if J.loss.coupled:
            shared = np.flatnonzero(mask.all(axis=0) & ~J.penalty.kinked)
            members = shared[:, None] == columns
            strength = members @ self.matrix.diagonal() / len(mask) ** 2
            self.anchors = np.sqrt(strength)[:, None] * members
            self.matrix += self.anchors.T @ self.anchors

    @cached_property
    def root(self) -> Array:
        R = self.data.reduce(partial(_loss_root, self.loss, self.theta, self.mask), stack_roots)
        return np.vstack([R, np.diag(np.sqrt(self.l2))[self.l2 > 0], self.anchors])

    @cached_property
    def factor(self) -> Factor:
        return Factor(self.matrix, lambda: self.root, self.noise)

    def times(self, v: Array) -> Array:
        """H v. Once H has proved ill-conditioned, through its root, which keeps weak directions."""
        return self.root @ v @ self.root if "root" in vars(self) else self.matrix @ v

    def factor_over(self, subset: Array) -> Factor:
        """The factor for some of the weights, given as a mask over ``theta[mask]``."""
        indices = np.flatnonzero(subset)
        H = self.matrix if subset.all() else self.matrix.take(indices, axis=0).take(indices, axis=1)
        root = (lambda: self.root[:, indices]) if len(indices) <= 200 else None  # an SVD is dear
        return Factor(H, root, self.noise[indices])


def independent_parts(J: Objective, theta: Array, mask: Array) -> Iterator[tuple[Part, Hessian]]:
    """The diagonal blocks of H, with the indices of their weights: softmax's, or each output's."""
    for k in range(1 if J.loss.coupled else len(mask)):
        own = mask if J.loss.coupled else mask[k : k + 1]
        outputs, columns = np.nonzero(own)
        if not len(columns):
            continue
        # Under the squared loss, neither the weights nor the output change the block.
        key = own.tobytes(), 0 if J.loss.quadratic else k
        if J.memo.get("key") != key or not (J.loss.quadratic or J.memo["hessian"].theta is theta):
            J.memo.clear()
            whole = mask if len(own) == len(mask) else mask & (np.arange(len(mask)) == k)[:, None]
            J.memo.update(hessian=Hessian(J, theta, own if J.loss.quadratic else whole), key=key)
        yield (outputs + k, columns), J.memo["hessian"]


def hessian_work(J: Objective, mask: Array) -> float:
    """About how many multiply-adds it takes to form and factor H over ``mask``."""
    sizes = [float(np.count_nonzero(part)) for part in ([mask] if J.loss.coupled else mask)]
    sizes = [max(sizes)] if J.loss.quadratic else sizes
    if not memory.fits(4 * max(sizes) ** 2):
        return np.inf
    density = 1.0 if J.loss.coupled else J.data.n_stored / (J.data.n_rows * J.shape[1])
    per_entry = J.data.n_rows * min(1.0, 100 * density**2) / 2
    return sum(per_entry * size**2 + size**3 / 6 for size in sizes)


def _loss_hessian_times(loss: Loss, theta: Array, V: Array, rows: Rows) -> Array:
    U = loss.hessian_times(rows.scores(theta), rows.X.times(V))
    return rows.X.transposed_times(rows.weight[:, None] * U)


def hessian_times(J: Objective, theta: Array, V: Array) -> Array:
    """H V, in two passes over the data and without H."""
    return J.data.reduce(partial(_loss_hessian_times, J.loss, theta, V)) + J.penalty.l2 * V


def _curvature_sums(loss: Loss, theta: Array, rows: Rows) -> tuple[Array, Array]:
    h = rows.weight[:, None] * loss.curvature(rows.scores(theta))
    return rows.X.squares_transposed_times(h), h.sum(axis=0)


def hessian_diagonal(J: Objective, theta: Array) -> Array:
    """The diagonal of H, K x P, made positive."""
    diagonal, total = J.data.reduce(partial(_curvature_sums, J.loss, theta), add_each)
    return np.maximum(diagonal + J.penalty.l2, 1e-12 * total[:, None] + 1e-290)


def conjugate_gradients(
    J: Objective, theta: Array, g: Array, mask: Array, accuracy: float, max_steps: int
) -> tuple[Array, bool]:
    """Solve H x = g over ``mask`` by products with H. Also says if ``accuracy`` was reached."""
    inverse = mask / hessian_diagonal(J, theta)
    x, residual = np.zeros_like(g), g * mask
    direction = inverse * residual
    size = start = (residual * direction).sum()
    for _ in range(max_steps):
        if size <= accuracy**2 * start:
            break
        product = hessian_times(J, theta, direction)
        curvature = (direction * product).sum()
        if curvature <= 0:
            break
        x += size / curvature * direction
        residual -= size / curvature * product
        size, previous = (inverse * residual**2).sum(), size
        direction = inverse * residual + size / previous * direction
    return x, bool(size <= accuracy**2 * start)
