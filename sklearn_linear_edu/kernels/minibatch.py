"""The minibatch loop, compiled around a rule's own ``step``, which it calls on scalars."""

import marshal
from collections import namedtuple
from collections.abc import Callable
from functools import cache
from typing import Any

from numba.extending import overload

from .._typing import Array
from .jit import INLINE, inlined, kernel
from .lines import add, dot, look_ahead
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


@cache
def compile_loop(step: Callable[..., Any], loss: int, proximal: bool) -> Callable[..., Any]:
    """The loop for one rule and loss. It updates ``theta`` and ``state`` in place."""
    inlined(step)

    def loop(
        rows: Any, penalty: Any, rule: Any, batches: Any, theta: Array, state: Any, work: Any
    ) -> None:
        X, y, weight, intercept = rows
        l1, l2, positive = penalty
        order, size, rates, first = batches
        G, z, path = work
        K, P = theta.shape
        for update in range(len(rates)):
            start, stop = update * size, min((update + 1) * size, len(order))
            for i in range(start, stop):
                look_ahead(X, y, weight, order, i)
                n = order[i]
                for k in range(K):
                    z[k] = dot(X, n, theta, k) + (theta[k, P - 1] if intercept else 0.0)
                to_derivative(loss, z, y, n)
                for k in range(K):
                    r = z[k] * weight[n] / (stop - start)
                    add(X, n, r, G, k)
                    if intercept:
                        G[k, P - 1] += r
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
        loop, marshal.dumps((code.co_code, code.co_consts, code.co_names, loss, proximal), 2)
    )
