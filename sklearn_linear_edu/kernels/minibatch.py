"""The minibatch loop, compiled around a rule's own ``step``, which it calls on scalars."""

import marshal
from collections import namedtuple
from collections.abc import Callable
from functools import cache
from typing import Any

from numba.extending import overload

from .._typing import Array
from .jit import INLINE, inlined, kernel
from .lines import add, dot, entry, look_ahead, positions
from .scalar import shrink, to_derivative

#: Stands in for ``self`` in a rule's ``step``.
Constants = namedtuple(
    "Constants", "beta beta1 beta2 gamma eps", defaults=[0.0, 0.0, 0.0, 0.0, 0.0]
)


def _read(state: Any, k: int, j: int) -> Any:
    """One weight's state: a scalar from each array of the tuple."""
    return tuple(array[k, j] for array in state)


def _write(state: Any, k: int, j: int, values: Any) -> None:
    for array, value in zip(state, values, strict=True):
        array[k, j] = value


@overload(_read, strict=False, jit_options=INLINE)
def _unrolled_read(state: Any, k: Any, j: Any) -> Any:
    if len(state) == 0:
        return lambda state, k, j: ()
    return lambda state, k, j: (state[0][k, j],) + _read(state[1:], k, j)  # noqa: RUF005


@overload(_write, strict=False, jit_options=INLINE)
def _unrolled_write(state: Any, k: Any, j: Any, values: Any) -> Any:
    def write(state: Any, k: int, j: int, values: Any) -> None:
        state[0][k, j] = values[0]
        _write(state[1:], k, j, values[1:])

    return write if len(state) else lambda state, k, j, values: None


@inlined
def _add_one_row(loss: int, rows: Any, n: int, share: float, theta: Array, work: Any) -> None:
    """G += share * (the gradient of row n's weighted loss)."""
    (X, y, weight, intercept), (G, Z, _), (K, P) = rows, work, theta.shape
    for k in range(K):
        Z[0, k] = dot(X, n, theta, k) + (theta[k, P - 1] if intercept else 0.0)
    to_derivative(loss, Z[0], y, n)
    for k in range(K):
        r = Z[0, k] * weight[n] * share
        add(X, n, r, G, k)
        if intercept:
            G[k, P - 1] += r


@inlined
def _add_four_rows(loss: int, rows: Any, ns: Array, share: float, theta: Array, work: Any) -> None:
    """The same for four dense rows, which then share each reading of theta and G."""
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
        to_derivative(loss, Z[i], y, ns[i])
        for k in range(K):
            Z[i, k] *= weight[ns[i]] * share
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


@cache
def compile_loop(
    step: Callable[..., Any], loss: int, proximal: bool, dense: bool
) -> Callable[..., Any]:
    """The loop for one rule and loss. It updates ``theta`` and ``state`` in place."""
    inlined(step)

    def loop(
        rows: Any, penalty: Any, rule: Any, batches: Any, theta: Array, state: Any, work: Any
    ) -> None:
        X, y, weight, _ = rows
        l1, l2, positive = penalty
        order, size, rates, first = batches
        G, _, path = work
        K, P = theta.shape
        for update in range(len(rates)):
            start, stop = update * size, min((update + 1) * size, len(order))
            in_fours = start + (stop - start) // 4 * 4 if dense else start
            for i in range(start, stop):
                look_ahead(X, y, weight, order, i)
                if i >= in_fours:
                    _add_one_row(loss, rows, order[i], 1 / (stop - start), theta, work)
                elif (i - start) % 4 == 0:
                    _add_four_rows(loss, rows, order[i : i + 4], 1 / (stop - start), theta, work)
            a, t = rates[update], float(first + update)
            for k in range(K):
                for j in range(P):
                    g = G[k, j] + l2[j] * theta[k, j]
                    direction, scale, new = step(rule, g, _read(state, k, j), t)
                    w = theta[k, j] - a * scale * direction
                    theta[k, j] = shrink(w, a * scale * l1[j], positive[j]) if proximal else w
                    _write(state, k, j, new)
                    G[k, j] = 0.0
            if len(path):
                for k in range(K):
                    for j in range(P):
                        path[update, k, j] = theta[k, j]

    code = step.__code__
    # Version 2 of marshal is the last whose bytes do not depend on reference counts.
    return kernel(
        loop, marshal.dumps((code.co_code, code.co_consts, code.co_names, loss, proximal, dense), 2)
    )
