"""Second derivatives of J: H = sum_n s_n H_n (x) a_n a_n' + diag(l2), with H_n the row's Hessian.

A boolean K x P ``mask`` selects weights, in the order of ``theta[mask]``.
"""

from collections.abc import Iterator
from functools import cached_property, partial
from itertools import combinations

import numpy as np

from .._typing import Array
from ..matrices import memory
from ..matrices.rows import Rows, add_each
from .cost import Objective
from .factor import Factor, triangular_root
from .growing_gram import GrowingGram
from .losses import Loss


def _loss_hessian(loss: Loss, theta: Array, mask: Array, rows: Rows) -> Array:
    """Block (k, l) is A' diag(s H_kl) A. Softmax has H_kl = -p_k p_l off the diagonal."""
    outputs, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
    A = rows.X.take_columns(columns)
    if loss.quadratic:
        return A.gram(rows.weight)
    Z = rows.scores(theta)
    if not loss.coupled:
        return A.gram(rows.weight * loss.curvature(Z[:, outputs])[:, 0])
    p, h, used = loss.predict(Z), loss.curvature(Z), mask[:, columns]
    ends = np.append(0, np.cumsum(mask.sum(axis=1)))
    H = np.empty((ends[-1], ends[-1]))
    for k in outputs:
        own = slice(ends[k], ends[k + 1])
        H[own, own] = A.gram(rows.weight * h[:, k])[used[k]][:, used[k]]
    for k, m in combinations(outputs, 2):
        own, other = slice(ends[k], ends[k + 1]), slice(ends[m], ends[m + 1])
        H[own, other] = -A.gram(rows.weight * p[:, k] * p[:, m])[used[k]][:, used[m]]
        H[other, own] = H[own, other].T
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


def stack_roots(a: Array, b: Array) -> Array:
    return triangular_root([np.vstack([a, b])], a.shape[1])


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
        self.l2 = J.penalty.l2[columns]
        self.noise = (
            np.zeros(len(columns)) if J.coordinates is None else J.coordinates.noise[columns]
        )
        if J.loss.quadratic and J.data.in_memory and len(columns) < J.shape[1]:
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

    def factor_over(self, subset: Array) -> Factor:
        """The factor for some of the weights, given as a mask over ``theta[mask]``."""
        indices = np.flatnonzero(subset)
        H = self.matrix if subset.all() else self.matrix.take(indices, axis=0).take(indices, axis=1)
        root = (lambda: self.root[:, indices]) if len(indices) <= 200 else None  # an SVD is dear
        return Factor(H, root, self.noise[indices])


def independent_parts(J: Objective, theta: Array, mask: Array) -> Iterator[tuple[Array, Hessian]]:
    """The diagonal blocks of H: one for softmax, else one for each output."""
    K = len(mask)
    for outputs in [np.ones(K, bool)] if J.loss.coupled or K == 1 else np.eye(K, dtype=bool):
        part = mask & outputs[:, None]
        if not part.any():
            continue
        # Under the squared loss, neither the weights nor the output change the block.
        key = (mask[outputs] if J.loss.quadratic else part).tobytes()
        if J.memo.get("key") != key or not (J.loss.quadratic or J.memo["hessian"].theta is theta):
            J.memo.clear()
            J.memo.update(hessian=Hessian(J, theta, part), key=key)
        yield part, J.memo["hessian"]


def hessian_work(J: Objective, mask: Array) -> float:
    """About how many multiply-adds it takes to form and factor H over ``mask``."""
    K, P = J.shape
    n_columns, density = float(mask.any(axis=0).sum()), J.data.n_stored / (J.data.n_rows * P)
    n_grams = K * (K + 1) / 2 if J.loss.coupled else 1 if J.loss.quadratic else K
    sizes = mask.sum(axis=None if J.loss.coupled else 1, keepdims=True).astype(float)
    if not memory.fits(4 * sizes.max() ** 2):
        return np.inf
    gram = J.data.n_rows * n_columns**2 * min(1.0, 100 * density**2) / 2
    return float(n_grams * gram + (sizes**3).sum() / 6)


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
