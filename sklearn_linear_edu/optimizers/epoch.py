"""One epoch of an update rule: the NumPy loop, and the compiled loops that must equal it."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .._typing import Array
from ..kernels import compiles
from ..matrices.matrix import read_only
from ..objective.cost import Objective, Point
from .base import Steps

if TYPE_CHECKING:
    from .update_rule import UpdateRule

State = tuple[Array, ...]
#: The new weights, the new state, and the weights after each update if they were asked for.
Epoch = tuple[Array, State, Array]


class Batches(NamedTuple):
    """Rows in ``order``, ``size`` at a time. Updates have these rates, and count from ``first``."""

    order: Array
    size: int
    rates: Array
    first: int


def update(
    rule: "UpdateRule", J: Objective, theta: Array, g: Array, state: State, a: float, t: int
) -> tuple[Array, State]:
    """w -= a * scale * direction, then the proximal step for L1 and ``positive``."""
    result = rule.step(g, state, t)
    if not (isinstance(result, tuple) and len(result) == 3 and len(result[2]) == len(state)):
        raise TypeError(
            f"{rule.name}.step must return (direction, scale, state), where state is a tuple with "
            f"one array for each name in {rule.name}.state = {rule.state}."
        )
    direction, scale, state = result
    return J.penalty.prox(theta - a * scale * direction, a * scale), state


def full_batch_epoch(
    rule: "UpdateRule", J: Objective, point: Point, state: State, a: float, t: int
) -> Epoch:
    theta, state = update(rule, J, point.theta, point.gradient.copy(), state, a, t)
    return theta, state, theta[None]


def minibatch_epoch(
    rule: "UpdateRule", J: Objective, point: Point, state: State, batches: Batches, steps: Steps
) -> Epoch:
    path = np.empty((len(batches.rates) * steps.keep_updates, *J.shape))
    loop = compiled_loop if rule.built_in and compiles() else numpy_loop
    return *loop(rule, J, point.theta, state, batches, path), path


def numpy_loop(
    rule: "UpdateRule", J: Objective, theta: Array, state: State, batches: Batches, path: Array
) -> tuple[Array, State]:
    for i, a in enumerate(batches.rates):
        batch = batches.order[i * batches.size : (i + 1) * batches.size]
        g = J.batch_gradient(theta, batch)
        theta, state = update(rule, J, theta, g, state, a, batches.first + i)
        path[i : i + 1] = theta
    return theta, state


def compiled_loop(
    rule: "UpdateRule", J: Objective, theta: Array, state: State, batches: Batches, path: Array
) -> tuple[Array, State]:
    from ..kernels import lazy_sgd, minibatch
    from ..kernels.scalar import LOSSES

    theta, state = np.array(theta, order="C"), tuple(np.array(s, order="C") for s in state)
    loss, proximal, done = LOSSES[J.loss.name], not J.penalty.smooth, 0
    penalty = J.penalty.l1, J.penalty.l2, J.penalty.positive
    for X, held, order in J.rows.X.X.by_rows(batches.order, batches.size):
        rows, now = kernel_rows(J, X, held), slice(done, done - (-len(order) // batches.size))
        part = order, batches.size, batches.rates[now], batches.first + done
        if not (rule.state or len(path)) and _lazy_pays(J, batches):
            lazy_sgd.compile_loop(loss, proximal)(rows, penalty, part, theta)
        else:
            constants = minibatch.Constants(**{k: float(v) for k, v in vars(rule).items()})
            work = np.zeros(J.shape), np.empty((4, len(theta))), path[now]
            loop = minibatch.compile_loop(
                type(rule).step, loss, proximal, isinstance(X, np.ndarray)
            )
            loop(rows, penalty, constants, part, theta, state, work)
        done = now.stop
    return theta, state


def kernel_rows(J: Objective, X: Any, held: Array | slice) -> tuple[Any, Array, Array, bool]:
    """The rows as the kernels take them."""
    y = np.ascontiguousarray(J.rows.y[held])
    return X, read_only(y), read_only(J.relative_weight[held]), J.intercept


def _lazy_pays(J: Objective, batches: Batches) -> bool:
    """Whether a batch touches few of the weights, and one positive factor decays them all."""
    l2 = J.penalty.l2[: J.shape[1] - J.intercept]
    touched = batches.size * J.data.n_stored / J.data.n_rows
    return bool(touched < len(l2) and l2.min() == l2.max() and batches.rates.max() * l2[0] < 1)
