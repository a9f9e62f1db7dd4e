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
    """The weighted sum of the rows' losses, in pieces that stay in the processor's cache."""
    size = max(2**13 // Z.shape[1], 2048)
    if len(Z) <= size:
        return sum((weight @ loss.value(Z, y)).tolist())
    pieces = (slice(n, n + size) for n in range(0, len(Z), size))
    return sum(mean_loss(loss, Z[r], y[r], weight[r]) for r in pieces)
