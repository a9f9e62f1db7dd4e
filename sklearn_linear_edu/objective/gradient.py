"""The gradient of the mean loss: the chain rule, once, for every loss and storage.

    z_n = theta a_n,    so    d/dtheta sum_n s_n loss(z_n, y_n) = sum_n s_n loss'(z_n, y_n) a_n'

For the squared, logistic and softmax losses loss' is p - y, and this is X'(p - y) / N.
"""

from .._typing import Array
from ..data.rows import Rows
from ..losses import Loss


def loss_gradient(loss: Loss, rows: Rows, Z: Array) -> Array:
    """Return these rows' contribution to the gradient, given their scores Z."""
    return rows.X.transposed_times(rows.weight[:, None] * loss.derivative(Z, rows.y))


def mean_loss(loss: Loss, Z: Array, y: Array, weight: Array) -> float:
    """Return the weighted sum of the rows' losses."""
    return sum(sum((weight[r] @ loss.value(Z[r], y[r])).tolist()) for r in pieces(Z))


def pieces(Z: Array, rows: slice = slice(None)) -> list[slice]:
    """Cut these rows into pieces, so that a formula's temporary arrays stay in the cache."""
    (start, stop, _), size = rows.indices(len(Z)), max(2**14 // Z.shape[1], 2048)
    return [slice(n, min(n + size, stop)) for n in range(start, stop, size)]
