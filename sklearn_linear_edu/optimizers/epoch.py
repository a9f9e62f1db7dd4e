"""One epoch (a pass over the rows) of minibatch gradient descent, with any rule's ``step``."""

from typing import TYPE_CHECKING, Any, NamedTuple

from .._typing import Array
from ..objective.cost import Objective

if TYPE_CHECKING:
    from .update_rule import UpdateRule

State = tuple[Array, ...]


class Batches(NamedTuple):
    """The plan of an epoch, which visits the rows in ``order``, ``size`` at a time.

    ``rates`` holds each update's learning rate, and ``first`` is the number of the first update.
    """

    order: Array
    size: int
    rates: Array
    first: int


def minibatch_epoch(
    rule: "UpdateRule", J: Objective, theta: Array, state: State, batches: Batches, path: Array
) -> tuple[Array, State]:
    """Update the weights once for each batch, and return the new weights and state.

    Unless ``path`` is empty, it is filled with the weights after each update.
    """
    for i, a in enumerate(batches.rates):
        batch = batches.order[i * batches.size : (i + 1) * batches.size]
        g = J.batch_gradient(theta, batch)
        theta, state = update(rule, J, theta, g, state, a, batches.first + i)
        path[i : i + 1] = theta
    return theta, state


def update(
    rule: "UpdateRule", J: Objective, theta: Array, g: Array, state: State, a: float, t: int
) -> tuple[Array, State]:
    """Make update number t, from the gradient g and the learning rate a.

    The rule turns g into a direction and a scale. Then w = prox(w - a * scale * direction), where
    prox is the penalty's proximal operator, such as the soft threshold for L1.
    """
    step: Any = rule.step
    result = step(g, state, t, theta.copy()) if rule.takes_weights else step(g, state, t)
    if not (isinstance(result, tuple) and len(result) == 3 and len(result[2]) == len(state)):
        raise TypeError(
            f"{rule.name}.step must return (direction, scale, state), where state is a tuple with "
            f"one array for each name in {rule.name}.state = {rule.state}."
        )
    direction, scale, state = result
    steps = J.penalty.feasible_steps(a * scale)
    return J.penalty.prox(theta - steps * direction, steps), state
