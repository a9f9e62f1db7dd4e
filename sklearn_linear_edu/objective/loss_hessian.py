"""The Hessian of the mean loss on one block of rows: A' diag(s loss'') A for one output."""

from itertools import accumulate, combinations_with_replacement, pairwise

import numpy as np
from scipy.linalg import block_diag

from .._typing import Array
from ..data.matrix import Matrix
from ..data.rows import Rows
from ..losses import Loss
from ..losses.facts import RowHessians


def loss_hessian(loss: Loss, outputs: Array, mask: Array, rows: Rows, Z: Array) -> Array:
    """Return the loss's Hessian at the scores Z, over the weights in ``mask`` of these outputs."""
    return hessian_from_rows(row_hessians(loss, outputs, rows, Z), mask, rows)


def hessian_from_rows(h: RowHessians, mask: Array, rows: Rows) -> Array:
    """Return the loss's Hessian over the weights in ``mask``, given the rows' own Hessians.

    The block for outputs k and l is A' diag(s H_kl) A, where s holds the row weights and H_kl each
    row's second derivative with respect to its scores k and l.
    """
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
    A, mask = rows.X.take_columns(columns), mask[:, columns]
    k, j = np.nonzero(mask)
    # Estimate the time that one row adds to a sparse Gram matrix, in dense multiply-adds. The first
    # term is for its pairs of non-zeros, and the second for writing the result.
    per_gram = 100 * (A.n_stored / rows.n_rows) ** 2 + 35 * len(columns) ** 2 / rows.n_rows
    if len(mask) ** 2 * per_gram < len(k) ** 2:
        return _by_pairs_of_classes(A, rows.weight, h, k, j)
    return _by_dense_rows(A, rows.weight, h, mask)


def _by_dense_rows(A: Matrix, weight: Array, h: RowHessians, mask: Array) -> Array:
    """Build the softmax Hessian from one large product, on a block of dense rows at a time.

    With the rows' weights s, the block of two different classes k and l is -A' diag(s p_k p_l) A.
    If B stacks A' diag(sqrt(s) p_k) for every class, then -B B' holds all those blocks. We replace
    its diagonal blocks by the right ones, A' diag(s h_kk) A.
    """
    assert h.coupling is not None
    counts = np.count_nonzero(mask, axis=1).tolist()
    spans = [slice(*pair) for pair in pairwise(accumulate(counts, initial=0))]
    H, on_diagonal = np.zeros((sum(counts),) * 2), [np.zeros((n, n)) for n in counts]
    p, own = np.sqrt(weight) * h.coupling.T, weight * h.diagonal.T
    size = max(2**18 // len(H), min(len(H), 1024))
    for part in (slice(n, n + size) for n in range(0, A.shape[0], size)):
        a = A.take_rows(part).to_array().T
        B = np.empty((len(H), a.shape[1]), a.dtype)
        for k, span in enumerate(spans):
            columns = a if mask[k].all() else a[mask[k]]
            np.multiply(columns, p[k, part].astype(a.dtype), out=B[span])
            on_diagonal[k] += columns * own[k, part].astype(a.dtype) @ columns.T
        H -= B @ B.T
    for span, block in zip(spans, on_diagonal, strict=True):
        H[span, span] = block
    return H


def _by_pairs_of_classes(A: Matrix, weight: Array, h: RowHessians, k: Array, j: Array) -> Array:
    """Build the softmax Hessian from one Gram matrix for each pair of classes.

    This keeps sparse rows sparse. Weight i belongs to class k[i] and column j[i].
    """
    assert h.coupling is not None
    H, p = np.empty((len(k), len(k))), h.coupling.T
    for a, b in combinations_with_replacement(np.unique(k), 2):
        gram = A.gram(weight * h.diagonal[:, a]) if a == b else -A.gram(weight * p[a] * p[b])
        block = gram[np.ix_(j[k == a], j[k == b])]
        H[np.ix_(k == a, k == b)], H[np.ix_(k == b, k == a)] = block, block.T
    return H


def row_hessians(loss: Loss, outputs: Array, rows: Rows, Z: Array) -> RowHessians:
    """Return each row's second derivatives with respect to these outputs' scores."""
    own = slice(outputs[0], outputs[-1] + 1)
    return loss.for_outputs(outputs).hessian(Z[:, own], rows.y[:, own])
