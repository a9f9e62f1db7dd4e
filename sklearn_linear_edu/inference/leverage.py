"""Where a single row or group has most of the curvature, as on an outlier or on its own dummy.

The fit makes its gradient about 0 there, so the sandwich sees too little error, or none at all.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.utils import gen_batches

from .._typing import Array
from ..linalg.factor import triangular_root
from ..matrices.rows import Rows
from ..objective.hessian import row_hessians
from .covariance import Block, squared_weights
from .draw import Draw
from .fit import Fit

#: With this share of a term's variance in one row, the sandwich misses over half of it.
MOST = 0.8


def within_one_group(fit: Fit, block: Block, groups: Array) -> Array:
    """The part of the root along which a single group has all the curvature."""
    rows, n = fit.J.rows, len(block.root)
    whitened, leverage = _whitened((fit.J.loss, fit.theta, block), rows, fit.total * rows.weight)
    found = [np.empty((0, n))]
    for group in np.flatnonzero(np.bincount(groups, leverage) > 1 - 1e-6):
        own = np.flatnonzero(groups == group)
        parts = (whitened(own[part]).reshape(-1, n) for part in gen_batches(len(own), 4096))
        _, share, directions = np.linalg.svd(triangular_root(parts, n), full_matrices=False)
        found.append(directions[share > 1 - 1e-7])
    return np.tensordot(np.vstack(found), block.root, axes=1)


def of_heavy_rows(fit: Fit, block: Block, draw: Draw) -> list[tuple[Array, float]]:
    """For each row whose leverage exceeds ``MOST``, the part of the root that is its own.

    With it comes the row's weight over a usual one's. Its part of the variance grows by that.
    """
    model = fit.J.loss, fit.theta, block
    found = fit.J.data.reduce(partial(_heavy, model, squared_weights(fit, draw), fit.total))
    return [(np.tensordot(B, block.root, axes=1), weight) for B, weight in found]


def _heavy(model: Any, squared: Callable[[Rows], Array], total: float, rows: Rows) -> list[Any]:
    # The weight of one sighting: all of a survey's or a class's weight, but at most 1 of a count.
    once = np.minimum(squared(rows) / rows.weight.clip(1e-300), rows.weight)
    whitened, leverage = _whitened(model, rows, total * once)
    return [
        (whitened(slice(n, n + 1))[0], once[n] / np.median(once[once > 0]))
        for n in np.flatnonzero(leverage > MOST)
    ]


def _whitened(model: Any, rows: Rows, weight: Array) -> tuple[Callable[[Any], Array], Array]:
    """What gives B_n for some rows, and each row's leverage |B_n|^2.

    With the weights of the summed cost, the B_n' B_n of all rows add up to the identity.
    """
    loss, theta, block = model
    h = row_hessians(loss, block.outputs, rows, rows.scores(theta))

    def whitened(part: Any) -> Array:
        A = rows.X.take_rows(part).to_array()
        along = np.einsum("nj,rkj->nkr", A, block.root, optimize=True)
        return np.sqrt(weight[part])[:, None, None] * h.root(part) @ along

    squares = [(whitened(part) ** 2).sum(axis=(1, 2)) for part in rows.X.slices()]
    return whitened, np.concatenate([np.empty(0), *squares])
