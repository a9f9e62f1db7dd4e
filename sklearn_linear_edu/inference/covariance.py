"""The inverse of the summed cost's Hessian, (S H)^-1, from which every covariance here comes.

S is the total weight of the rows, and H is the Hessian of the mean cost. We store a covariance C as
a square root: an array of directions d_i in the space of the weights, with C = sum_i d_i d_i'.
A change of units then applies to each direction as it does to the weights, variances are sums
of squares, and nothing ill-conditioned is ever squared.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.linalg import solve_triangular

from .._typing import Array
from ..data import memory
from ..data.rows import Rows
from ..linalg.factor import EPS, pivoted_root, triangular_inverse, triangular_root
from ..losses import Loss
from ..objective.hessian import Hessian, independent_parts
from ..objective.point import Point
from .draw import Draw
from .fit import Fit, constant_columns


@dataclass(frozen=True)
class Block:
    """The covariance of one group of coupled outputs: all classes of a softmax, or one output."""

    outputs: Array
    #: The root of (S H)^-1, directions x outputs x weights, in the coordinates of ``Fit.J``.
    root: Array
    #: The directions along which the cost is flat, in the same form, and their relative error.
    flat: Array
    tolerance: float
    #: The effective number of weights, trace(H^-1 H_loss). With no penalty it is the rank.
    df: float


def blocks(fit: Fit, mask: Array) -> Iterator[Block]:
    """Yield each block's inverse Hessian at the minimum, with weights outside ``mask`` fixed."""
    J = fit.J
    memory.require(
        4.0 * float(mask[fit.models].sum(axis=(1, 2)).max()) ** 2,
        f"The covariance of {mask.sum():,} weights",
        "Select fewer features first.",
    )
    known = None
    for part, H in independent_parts(J, Point.bare(fit.theta), mask):
        if H is not known:  # several targets share one Hessian
            known, (root, flat, tolerance) = H, _inverse_root(H)
        outputs = fit.models[part[0][0] // fit.models.shape[1]]
        # H_loss = H - diag(l2) - anchors' anchors
        df = len(root) - (H.l2 * root**2).sum() - ((root @ H.anchors.T) ** 2).sum()
        yield Block(
            outputs,
            _placed(root / np.sqrt(fit.total), mask[outputs]),
            _placed(flat, mask[outputs]),
            tolerance,
            float(df if fit.problem.J.penalty.l2.any() else round(df)),
        )


def _placed(directions: Array, mask: Array) -> Array:
    full = np.zeros((len(directions), *mask.shape))
    full[:, mask] = directions
    return full


def _inverse_root(H: Hessian) -> tuple[Array, Array, float]:
    """The root of H's pseudo-inverse, its null directions, and the relative error in those."""
    factor = H.factor
    if factor.lower is None:
        # H = V' sigma^2 V, so H^+ = (V / sigma)' (V / sigma)
        error = 100 * (H.noise.max() + EPS) / factor.sigma.min(initial=1.0)
        tolerance = float(np.clip(error, 1e-9, 1e-3))
        flat = factor.null_basis
        flat[:, np.linalg.norm(flat, axis=0) < tolerance] = 0.0
        return factor.basis / factor.sigma[:, None] * factor.scale, flat * factor.scale, tolerance
    # H = L L', so H^-1 = (L^-1)' L^-1
    identity = np.eye(len(factor.scale))
    root = triangular_inverse(factor.lower)
    # Forming H squares the condition number. If that has lost digits, we factor the data by QR
    # instead. A softmax of K classes has K times as many rows to factor, so there we wait until
    # half of the digits are lost.
    if (root**2).sum(axis=0).max() > (1e8 if len(H.mask) > 1 else 1e4):
        R = triangular_root([H.root * factor.scale], len(identity))
        root = solve_triangular(R.T, identity, lower=True)
    return root * factor.scale, identity[:0], 1e-9


def to_weights(fit: Fit, directions: Array, absolute: bool = False) -> Array:
    """Convert directions from the coordinates of J to the estimator's units.

    With ``absolute``, all terms are added with one sign, which gives a scale for rounding errors.

    J's coordinates give a constant column a curvature of 1 and a scale of 0. Here it gets the scale
    at which that curvature is its own L2 term's, or 1 if it has none.
    """
    c = fit.J.coordinates
    assert c is not None
    l2 = fit.problem.J.penalty.l2[: len(c.scale)]
    scale = np.where(c.scale > 0, c.scale, 1 / np.sqrt(np.where(l2 > 0, l2, 1.0)))
    if fit.problem.excluded is not None:  # an infinite penalty leaves these weights no variance
        scale[fit.problem.excluded] = 0.0
    c = replace(c, scale=scale, mean=-np.abs(c.mean) if absolute else c.mean)
    return c.step_to_user(directions.reshape(-1, directions.shape[-1])).reshape(directions.shape)


def constant_directions(fit: Fit, columns: Array) -> Array:
    """For each of these columns that is constant, the direction that changes only its weight."""
    constant = np.flatnonzero(constant_columns(fit.J) & columns)
    directions = np.zeros((len(constant), 1, len(columns)))
    directions[np.arange(len(constant)), 0, constant] = 1.0
    return directions


def undetermined(fit: Fit, block: Block, columns: Array) -> Array:
    """For each reported term, whether these columns' weights can change it without changing J."""
    moved = np.zeros(len(fit.units.names), bool)
    for flat in (block.flat, constant_directions(fit, columns)):
        change = fit.units.convert(to_weights(fit, flat))
        size = fit.units.convert(to_weights(fit, np.abs(flat), absolute=True), absolute=True)
        norms = [np.sqrt((terms**2).sum(axis=(0, 1))) for terms in (change, size)]
        moved |= norms[0] > block.tolerance * norms[1]
    return moved


def _gradients(loss: Loss, theta: Array, block: Block, rows: Rows) -> Iterator[tuple[slice, Array]]:
    """Yield batches of u_n, the gradient of row n's loss along the block's directions."""
    residual = loss.derivative(rows.scores(theta), rows.y)[:, block.outputs]
    for part, A in rows.X.blocks():
        terms = (r[:, None] * (A @ block.root[:, k].T) for k, r in enumerate(residual[part].T))
        yield part, reduce(np.add, terms)


def _of_rows(gradients: Any, squared: Callable[[Rows], Array], rows: Rows) -> Any:
    """sum_n v_n u_n u_n', where v_n is the squared weight of row n."""
    v = squared(rows)
    return sum((v[part, None] * U).T @ U for part, U in gradients(rows))


def squared_weights(fit: Fit, draw: Draw) -> Callable[[Rows], Array]:
    """Return a function that gives each row's squared weight, summed over its repeats."""
    encoding = fit.problem.encoding
    weight = encoding.class_weight
    if weight is not None and encoding.kept is not None:
        weight = weight[encoding.kept]
    return partial(_repeated, fit.total, weight) if draw.repeats else _observed_once


def _observed_once(rows: Rows) -> Array:
    return rows.weight**2


def _repeated(total: float, class_weight: Array | None, rows: Rows) -> Array:
    """Square the weights, where a sample weight repeats a row and a class weight scales it."""
    if class_weight is None:
        return rows.weight / total
    code = rows.y.argmax(axis=1) if rows.y.shape[1] > 1 else rows.y[:, 0].astype(int)
    return rows.weight * class_weight[code] / total


def _of_groups(fit: Fit, block: Block, groups: Array) -> Array:
    """sum_g t_g t_g', where t_g is the weighted sum of u_n over the rows of group g."""
    rows, n_groups = fit.J.rows, groups.max() + 1
    size = n_groups * (2.0 * len(block.root) + rows.n_columns)
    memory.require(size, f"The gradients of {n_groups:,} groups", "Use fewer columns.")
    slopes = rows.weight[:, None] * fit.J.loss.derivative(rows.scores(fit.theta), rows.y)
    totals = np.zeros((n_groups, len(block.root)))
    for k, output in enumerate(block.outputs):
        # Row g of this sparse matrix holds the slopes of the rows in group g.
        by_group = sp.csc_array((slopes[:, output], (groups, np.arange(len(groups)))))
        totals += rows.X.combined_scores(by_group, block.root[:, k])
    return totals.T @ totals


def gradient_root(fit: Fit, block: Block, draw: Draw) -> Array:
    """The root of M, the variance of the summed gradient, over the directions of ``block.root``.

    The sandwich covariance is H^-1 M H^-1. With M summed over rows that is White's estimate, or
    HC0, and with M summed over groups it is Liang and Zeger's.
    """
    if draw.groups is not None:
        meat = _of_groups(fit, block, draw.groups) * draw.correction(block.df)
    else:
        gradients = partial(_gradients, fit.J.loss, fit.theta, block)
        meat = fit.J.data.reduce(partial(_of_rows, gradients, squared_weights(fit, draw)))
    root = pivoted_root(fit.total**2 * meat)[0]
    return np.vstack([root, np.zeros((len(meat) - len(root), len(meat)))])
