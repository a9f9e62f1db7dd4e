"""The sandwich covariance for a loss with straight stretches, such as Huber's.

The sandwich H^-1 M H^-1 needs the expected Hessian H. Huber's loss has a curvature of 1 on the rows
within delta of the fit, and of 0 on all others. If delta is small next to the noise, almost the
only such rows are those that the fit passes through, and there are about as many of them as there
are coefficients. Their Hessian is then far larger than the expected one, and the errors too small.

So we average each row's curvature over the scores that the row might have had in another sample.
This is known as induced smoothing. The range of those scores follows from the covariance, and the
covariance from the averaged curvature, so we alternate between the two until they agree.
"""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import ndtri

from .._typing import Array
from ..data.rows import Rows, add_each
from ..losses import Loss, Squared
from .covariance import Block
from .fit import Fit

#: Equally likely values of a standard normal variable, over which the curvature is averaged.
NORMAL_POINTS = ndtri((np.arange(16) + 0.5) / 16)
#: The standard deviation of the averaging, in standard errors of the row's score. At 1, the rows
#: that the fit passes through still count too much, and simulated 95% intervals cover 91 to 93%.
BANDWIDTH = 1.5
#: The limits of that standard deviation, in typical residuals. The lower one keeps rounding out of
#: a difference of derivatives. The upper one ends the growth for a category of two or three rows.
NARROWEST, WIDEST = 1e-6, 4.0
#: The alternation ends after this many rounds, or once no error changes by more than this fraction.
MAX_ROUNDS, SETTLED = 30, 0.005
#: Averaging that changes no standard error by this fraction is within its own sampling error, so
#: the usual sandwich is kept.
NEGLIGIBLE_CHANGE = 0.1


def straight_residual_sizes(fit: Fit) -> Array:
    """For each output, the typical residual on rows where the loss is straight, or 0 if none is.

    It is the geometric mean of their sizes, which a few gross outliers change little.
    """
    if fit.likelihood or fit.J.strictly_convex:
        return np.zeros(fit.J.shape[0])
    weight, logs = fit.J.data.reduce(partial(_straight_rows, fit.J.loss, fit.theta), add_each)
    return np.where(weight > 0, np.exp(logs / weight.clip(1e-300)), 0.0)


def _straight_rows(loss: Loss, theta: Array, rows: Rows) -> tuple[Array, Array]:
    """The total weight of the straight rows, and the weighted sum of their log residual sizes."""
    Z = rows.scores(theta)
    residual = np.abs(Z - loss.best_scores(rows.y))
    # On a parabola, curvature * residual equals the slope. On a straight line it is 0.
    straight = loss.curvature(Z, rows.y) * residual < 0.01 * np.abs(loss.derivative(Z, rows.y))
    straight &= residual > 0
    return rows.weight @ straight, rows.weight @ np.log(np.where(straight, residual, 1.0))


def with_unit_curvature(fit: Fit) -> Fit:
    """The fit with a curvature of 1 on every row, whose Hessian is singular only if X is."""
    return replace(fit, J=fit.J.on(fit.J.data, loss=Squared()))


def inverse_hessian(
    fit: Fit, block: Block, gradient_root: Array, residual_size: float, term_root: Array
) -> Array:
    """The H^-1 of the sandwich, as a matrix over the directions of ``block.root``.

    ``block`` is one output of ``with_unit_curvature(fit)``. ``gradient_root`` is the root of the
    sandwich's M over the same directions, and ``term_root`` says how they move the reported terms.
    """
    loss = fit.J.loss.for_outputs(block.outputs)

    def inverse(score_root: Array | None) -> Array:
        of_rows = partial(_hessian, loss, fit.theta, block, score_root, residual_size)
        values, vectors = np.linalg.eigh(fit.total * fit.J.data.reduce(of_rows))
        # A direction that no row has curvature along gets a very large error, not a small one.
        return vectors / values.clip(1e-6 * values.max(initial=0.0) + 1e-150) @ vectors.T

    def std_errors(H_inverse: Array) -> Array:
        return np.linalg.norm(gradient_root @ H_inverse @ term_root, axis=0)

    usual = inverse(None)
    if residual_size == 0:  # the loss is straight only on the rows of another output
        return usual
    # Start from the covariance that least squares would have with residuals of the typical size.
    averaged = inverse(np.eye(len(block.root)) * residual_size * np.sqrt(fit.mean_weight))
    for _ in range(MAX_ROUNDS):
        before, averaged = averaged, inverse(gradient_root @ averaged)
        if np.allclose(std_errors(averaged), std_errors(before), rtol=SETTLED, atol=0):
            break
    agree = np.allclose(std_errors(usual), std_errors(averaged), rtol=NEGLIGIBLE_CHANGE, atol=0)
    return usual if agree else averaged


def _hessian(
    loss: Loss,
    theta: Array,
    block: Block,
    score_root: Array | None,
    residual_size: float,
    rows: Rows,
) -> Array:
    """sum_n s_n h_n u_n u_n', where u_n is row n along the block's directions.

    If ``score_root`` is given, the curvature h_n is averaged under the covariance with that root.
    """
    Z, Y = rows.scores(theta)[:, block.outputs], rows.y[:, block.outputs]
    H = np.zeros((len(block.root),) * 2)
    for part, A in rows.X.blocks():
        U, z, y = A @ block.root[:, 0].T, Z[part], Y[part]
        if score_root is None:
            curvature = loss.curvature(z, y)
        else:
            width = BANDWIDTH * np.linalg.norm(U @ score_root.T, axis=1, keepdims=True)
            width = width.clip(NARROWEST * residual_size, WIDEST * residual_size)
            # The average curvature is the least-squares slope of the derivative against the score:
            # h = sum_j t_j loss'(z + width t_j) / (width sum_j t_j^2), over the normal points t_j.
            rise = sum(t * loss.derivative(z + width * t, y) for t in NORMAL_POINTS)
            curvature = rise / (width * (NORMAL_POINTS**2).sum())
        H += (rows.weight[part, None] * curvature * U).T @ U
    return H
