"""The minibatch loop, compiled around a rule's own ``step``, which it calls on scalars."""

from typing import Any

from .._typing import Array
from ..compiled.lines import add, dot, entry, is_dense, look_ahead, positions
from ..compiled.tuples import filled, read, write
from .prox import prox_one


def _add_one_row(loss: Any, rows: Any, n: int, fraction: float, theta: Array, work: Any) -> None:
    """G += fraction * (the gradient of row n's weighted loss)."""
    (X, y, weight, intercept), (G, Z, _), (K, P) = rows, work, theta.shape
    for k in range(K):
        Z[0, k] = dot(X, n, theta, k) + (theta[k, P - 1] if intercept else 0.0)
    loss.row_derivative(Z[0], y, n)
    for k in range(K):
        r = Z[0, k] * weight[n] * fraction
        add(X, n, r, G, k)
        if intercept:
            G[k, P - 1] += r


def _add_four_rows(
    loss: Any, rows: Any, ns: Array, fraction: float, theta: Array, work: Any
) -> None:
    """Do the same for four dense rows at once, so that theta and G are read a quarter as often."""
    (X, y, weight, intercept), (G, Z, _), (K, P) = rows, work, theta.shape
    n0, n1, n2, n3 = ns[0], ns[1], ns[2], ns[3]
    for k in range(K):
        a = b = c = d = theta[k, P - 1] if intercept else 0.0
        for j in positions(X, n0):
            a += entry(X, n0, j)[1] * theta[k, j]
            b += entry(X, n1, j)[1] * theta[k, j]
            c += entry(X, n2, j)[1] * theta[k, j]
            d += entry(X, n3, j)[1] * theta[k, j]
        Z[0, k], Z[1, k], Z[2, k], Z[3, k] = a, b, c, d
    for i in range(4):
        loss.row_derivative(Z[i], y, ns[i])
        for k in range(K):
            Z[i, k] *= weight[ns[i]] * fraction
    for k in range(K):
        a, b, c, d = Z[0, k], Z[1, k], Z[2, k], Z[3, k]
        for j in positions(X, n0):
            G[k, j] += (
                a * entry(X, n0, j)[1]
                + b * entry(X, n1, j)[1]
                + c * entry(X, n2, j)[1]
                + d * entry(X, n3, j)[1]
            )
        if intercept:
            G[k, P - 1] += a + b + c + d


def loop(
    rule: Any,
    loss: Any,
    penalty: Any,
    terms: Any,
    l2: Array,
    rows: Any,
    batches: Any,
    theta: Array,
    state: Any,
    work: Any,
    extra: Any,
) -> None:
    """Run one epoch of minibatch updates, changing ``theta`` and the rule's ``state`` in place.

    ``batches`` holds the order of the rows, the batch size, each update's learning rate, and the
    number of the first update. ``work`` holds the batch gradient G, scratch space for scores, and
    an array that records the weights after each update. ``extra`` is empty unless the rule's
    ``step`` takes the weight as an argument.
    """
    X, y, weight, _ = rows
    order, size, rates, first = batches
    G, _, path = work
    K, P = theta.shape
    for update in range(len(rates)):
        start, stop = update * size, min((update + 1) * size, len(order))
        # G becomes the mean gradient of the batch's rows.
        in_fours = start + (stop - start) // 4 * 4 if is_dense(X) else start
        for i in range(start, stop):
            look_ahead(X, y, weight, order, i)
            if i >= in_fours:
                _add_one_row(loss, rows, order[i], 1 / (stop - start), theta, work)
            elif (i - start) % 4 == 0:
                _add_four_rows(loss, rows, order[i : i + 4], 1 / (stop - start), theta, work)
        # w <- prox(w - a * scale * direction), where the rule gives the direction and the scale.
        a, t = rates[update], float(first + update)
        for k in range(K):
            for j in range(P):
                w = theta[k, j]
                g = G[k, j] + l2[j] * w
                direction, scale, new = rule.step(g, read(state, k, j), t, *filled(extra, w))
                w -= a * scale * direction
                theta[k, j] = w if terms is None else prox_one(penalty, terms, j, w, a * scale)
                write(state, k, j, new)
                G[k, j] = 0.0
        if len(path):
            for k in range(K):
                for j in range(P):
                    path[update, k, j] = theta[k, j]
