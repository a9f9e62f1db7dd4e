"""Run an update rule's epoch as a compiled loop (a kernel) when that is faster.

The result is the same as that of ``optimizers/epoch.py``, which is the version to read first.
"""

from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np

from .._typing import Array
from ..compiled.policy import CannotCompile, call_compiled, worth_compiling
from ..data.matrix import read_only
from ..objective.cost import Objective
from .epoch import Batches, State, minibatch_epoch

if TYPE_CHECKING:
    from .update_rule import UpdateRule


def run_epoch(
    epochs: int,
    rule: "UpdateRule",
    J: Objective,
    theta: Array,
    state: State,
    batches: Batches,
    path: Array,
) -> tuple[Array, State]:
    """Run one epoch, and return the new weights and state.

    The fit will run at least ``epochs`` epochs, which tells us whether compiling saves time.
    """
    per_update = 4e-5 + 1e-4 * (J.data.n_stored < J.data.n_rows * J.shape[1]) + 1e-8 * theta.size
    seconds, loop = len(batches.rates) * per_update, ("epoch", type(rule), type(J.loss))
    if not J.penalty.non_separable and worth_compiling(
        loop, seconds, foreseen=(epochs - 1) * seconds
    ):
        with suppress(CannotCompile):
            return _compiled_epoch(rule, J, theta, state, batches, path)
    return minibatch_epoch(rule, J, theta, state, batches, path)


def _compiled_epoch(
    rule: "UpdateRule", J: Objective, theta: Array, state: State, batches: Batches, path: Array
) -> tuple[Array, State]:
    """Do what ``minibatch_epoch`` does, with one call of a kernel for each block of rows."""
    from ..kernels.lazy_sgd import lazy_loop
    from ..kernels.minibatch import loop

    theta, state = np.array(theta, order="C"), tuple(np.array(s, order="C") for s in state)
    (penalty, terms), done = J.penalty.for_one_weight, 0
    for X, held, order in J.rows.X.X.by_rows(batches.order, batches.size):
        # ``done`` counts the updates so far, and ``now`` selects those of this block of rows.
        n_updates = (len(order) + batches.size - 1) // batches.size  # the last batch may be short
        rows, now = kernel_rows(J, X, held), slice(done, done + n_updates)
        part = order, batches.size, batches.rates[now], batches.first + done
        cost = J.loss, penalty, None if J.penalty.smooth else terms, J.penalty.l2
        if not len(path) and _can_update_lazily(rule, J, batches):
            call_compiled(lazy_loop, *cost, rows, part, theta)
        else:
            work = np.zeros(J.shape), np.empty((4, len(theta))), path[now]
            # The compiler must know how many arguments ``rule.step`` takes, and a tuple's length is
            # part of its type. The kernel puts the weight in this slot, if there is one.
            weight_slot = (0.0,) * rule.takes_weights
            call_compiled(loop, rule, *cost, rows, part, theta, state, work, weight_slot)
        done = now.stop
    return theta, state


def kernel_rows(J: Objective, X: Any, held: Array | slice) -> tuple[Any, Array, Array, bool]:
    """Return the kernels' tuple: X, the targets and weights of rows ``held``, and J.intercept."""
    y = np.ascontiguousarray(J.rows.y[held])
    return X, read_only(y), read_only(J.relative_weight[held]), J.intercept


def _can_update_lazily(rule: "UpdateRule", J: Objective, batches: Batches) -> bool:
    """Whether it is valid, and faster, to put off a weight's updates until a row uses it.

    That needs plain gradient steps, batches that touch few of the weights, and an L2 penalty that
    shrinks every weight by the same positive factor, 1 - rate * l2.
    """
    from .gradient_descent import GradientDescent

    plain = type(rule).step is GradientDescent.step and J.penalty.l1 is not None
    l2 = J.penalty.l2[: J.shape[1] - J.intercept]
    few = batches.size * J.data.n_stored / J.data.n_rows < len(l2)
    return bool(plain and few and l2.min() == l2.max() and batches.rates.max() * l2[0] < 1)
