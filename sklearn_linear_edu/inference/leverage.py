"""Detect a term that one row or group decides: by an outlier, its own dummy, or a huge weight.

The fit passes almost exactly through such a row of high leverage, so the row's gradient is near 0.
The sandwich covariance is built from those gradients, and so it underestimates the error.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.utils import gen_batches

from .._typing import Array
from ..data.rows import Rows
from ..linalg.factor import cholesky, triangular_root
from ..linalg.svd import right_svd
from ..objective.hessian import row_hessians
from .covariance import Block, squared_weights
from .draw import Draw
from .fit import Fit


def _whitened(fit: Fit, block: Block) -> Callable[[Any], Array]:
    """Return a function from row indices to their B_n, whose B_n' B_n add up to the identity."""
    model = fit.J.loss, fit.theta, block.outputs, block.root
    return _along(model, fit.J.rows, fit.total * fit.J.rows.weight)


def leverages(fit: Fit, block: Block) -> Array:
    """Return |B_n|^2 for each row. For one output, that is s_n h_n a_n' (S H)^-1 a_n."""
    parts = map(_whitened(fit, block), fit.J.rows.X.slices())
    return np.concatenate([np.einsum("nkr,nkr->n", B, B) for B in parts])


def within_one_group(fit: Fit, block: Block, groups: Array, leverage: Array) -> Array:
    """Return the directions of the covariance's root that only one group's rows determine."""
    whitened, n = _whitened(fit, block), len(block.root)
    found = [np.empty((0, n))]
    for group in np.flatnonzero(np.bincount(groups, leverage) > 1 - 1e-6):
        own = np.flatnonzero(groups == group)
        if len(own) * len(block.outputs) < n:  # the small matrix B B' may rule the group out
            B = whitened(own).reshape(-1, n)
            if cholesky((1 - 1e-6) * np.eye(len(B)) - B @ B.T) is not None:
                continue  # all of its eigenvalues are below 1
        parts = (whitened(own[part]).reshape(-1, n) for part in gen_batches(len(own), 4096))
        singular_values, directions = right_svd(triangular_root(parts, n))
        found.append(directions[singular_values > 1 - 1e-7])
    return np.tensordot(np.vstack(found), block.root, axes=1)


def variance_fraction_bound(fit: Fit, draw: Draw, leverage: Array) -> float:
    """Return an upper bound on all that ``largest_variance_fractions`` can give.

    By the Cauchy-Schwarz inequality, a row's fraction of any term's classical variance is at most
    its leverage. The sandwich multiplies each row's part by its squared weight over its weight, and
    that can raise a fraction at most by the row's own factor over the smallest one.
    This needs a fit with no penalty, so that the rows' parts add up to the whole Hessian.
    """
    rows = fit.J.rows
    present = rows.weight > 0
    factors = squared_weights(fit, draw)(rows)[present] / rows.weight[present]
    return float((leverage[present] * factors).max() / factors.min().clip(1e-300))


def largest_variance_fractions(fit: Fit, block: Block, draw: Draw, term_root: Array) -> Array:
    """For each term, return the largest fraction of its variance that comes from one row.

    This assumes that every row is as noisy as the model says. ``term_root`` is the root of the
    block's covariance, in the reported terms.
    """
    # A row's gradient g moves term t by g . (C t), with C the covariance of the weights.
    moves = np.tensordot(term_root, block.root, axes=(0, 0)).reshape(-1, *block.root.shape[1:])
    model = fit.J.loss, fit.theta, block.outputs, moves
    whole, most = fit.J.data.reduce(partial(_parts, model, squared_weights(fit, draw)), _pooled)
    return (most / whole.clip(1e-300)).reshape(term_root.shape[1:])


def _parts(model: Any, squared: Callable[[Rows], Array], rows: Rows) -> tuple[Array, Array]:
    """Return each term's variance from these rows, and the largest part from one observation."""
    v = squared(rows)
    repeats = np.floor(rows.weight**2 / v.clip(1e-300) + 1e-9).clip(1)
    along, found = _along(model, rows, v), (np.zeros(len(model[-1])),) * 2
    for part in rows.X.slices():
        B = along(part)
        each = np.einsum("nkr,nkr->nr", B, B)
        most = (each if repeats[part].max() == 1 else each / repeats[part, None]).max(axis=0)
        found = _pooled(found, (each.sum(axis=0), most))
    return found


def _pooled(a: tuple[Array, ...], b: tuple[Array, ...]) -> tuple[Array, Array]:
    return a[0] + b[0], np.maximum(a[1], b[1])


def _along(model: Any, rows: Rows, weight: Array) -> Callable[[Any], Array]:
    """Return a function from row indices to roots of their weighted Hessians on the directions."""
    loss, theta, outputs, directions = model
    h = row_hessians(loss, outputs, rows, rows.scores(theta))

    scores_of = rows.X.multiplier(directions.transpose(1, 0, 2).reshape(-1, rows.n_columns))

    def along(part: Any) -> Array:
        root = np.sqrt(weight[part])[:, None, None] * h.root(part)
        scores = scores_of(part).reshape(len(root), len(outputs), -1)
        return np.multiply(root, scores, out=scores) if len(outputs) == 1 else root @ scores

    return along
