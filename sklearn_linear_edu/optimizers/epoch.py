"""One epoch of an update rule: minibatch gradient descent, around the rule's own ``step``."""

from typing import TYPE_CHECKING, Any, NamedTuple

from .._typing import Array
from ..objective.cost import Objective

if TYPE_CHECKING:
    from .update_rule import UpdateRule

State = tuple[Array, ...]


class Batches(NamedTuple):
    """Rows in ``order``, ``size`` at a time. Updates have these rates, and count from ``first``."""

    order: Array
    size: int
    rates: Array
    first: int


def minibatch_epoch(
    rule: "UpdateRule", J: Objective, theta: Array, state: State, batches: Batches, path: Array
) -> tuple[Array, State]:
    """The new weights and state. ``path``, unless empty, gets the weights after each update."""
    for i, a in enumerate(batches.rates):
        batch = batches.order[i * batches.size : (i + 1) * batches.size]
        g = J.batch_gradient(theta, batch)
        theta, state = update(rule, J, theta, g, state, a, batches.first + i)
        path[i : i + 1] = theta
    return theta, state


def update(
    rule: "UpdateRule", J: Objective, theta: Array, g: Array, state: State, a: float, t: int
) -> tuple[Array, State]:
    """w -= a * scale * direction, then the penalty's proximal step."""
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
