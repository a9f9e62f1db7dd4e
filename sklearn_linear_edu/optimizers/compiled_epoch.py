"""Hand an update rule's epoch to a kernel.

The result is the same as that of ``optimizers/epoch.py``, which is the version to read first.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .._typing import Array
from ..kernels import choice
from ..kernels.lines import Lines
from ..objective.cost import Objective
from .epoch import Batches, State

if TYPE_CHECKING:
    from .update_rule import UpdateRule


class KernelRows(NamedTuple):
    """Some rows of the data as a kernel reads them, and the order in which to visit them."""

    X: Lines
    y: Array
    #: It is empty if the rows have no offset.
    offset: Array
    weight: Array
    order: Array
    intercept: bool
    #: Which of J's rows these are.
    held: Array | slice


def kernel_rows(J: Objective, order: Array, batch_size: int) -> Iterator[KernelRows]:
    """Yield the rows in ``order``, in as few pieces of whole batches as X's storage allows."""
    for X, held, visits in J.rows.X.X.by_rows(order, batch_size):
        y, offset = np.ascontiguousarray(J.rows.y[held]), J.rows.offset
        offset = np.empty(0) if offset is None else np.ascontiguousarray(offset[held, 0])
        yield KernelRows(X, y, offset, J.relative_weight[held], visits, J.intercept, held)


def compiled_epoch(
    rule: "UpdateRule", J: Objective, theta: Array, state: State, batches: Batches, path: Array
) -> tuple[Array, State]:
    """Do what ``minibatch_epoch`` does, with one call of a kernel for each piece of the rows."""
    theta, state = np.array(theta, order="C"), tuple(np.array(s, order="C") for s in state)
    is_lazy, done = not len(path) and _can_update_lazily(rule, J, batches), 0
    for rows in kernel_rows(J, batches.order, batches.size):
        # ``done`` counts the updates so far, and ``now`` selects those of this piece.
        n_updates = (len(rows.order) + batches.size - 1) // batches.size  # the last may be short
        now = slice(done, done + n_updates)
        own = Batches(rows.order, batches.size, batches.rates[now], batches.first + done)
        if is_lazy:
            choice.compiled.lazy_sgd_updates(J.loss, J.penalty, rows, own, theta)
        else:
            choice.compiled.minibatch_updates(
                rule, J.loss, J.penalty, rows, own, theta, state, path[now]
            )
        done = now.stop
    return theta, state


def _can_update_lazily(rule: "UpdateRule", J: Objective, batches: Batches) -> bool:
    """Whether it is valid, and faster, to put off the penalty's steps until a row needs a weight.

    That needs plain gradient steps, batches that touch no more entries than there are weights, and
    an L2 penalty that shrinks every weight by the same positive factor, 1 - rate * l2.
    """
    l2 = J.penalty.l2[: J.shape[1] - J.intercept]
    is_plain = not rule.state  # of the built-in rules, only gradient descent has no state
    touches_few = batches.size * J.data.n_stored <= J.data.n_rows * J.shape[1]
    return bool(is_plain and touches_few and np.ptp(l2) == 0 and batches.rates.max() * l2[0] < 1)
