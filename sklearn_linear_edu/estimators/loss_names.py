"""The built-in losses by name, for the estimators that have a ``loss`` parameter."""

import re
from typing import Any

import numpy as np

from .. import losses
from .._arguments import Rule, one_of
from ..losses import Loss

#: Each loss by its name: "squared_hinge" for ``SquaredHinge``.
LOSSES: dict[str, type[Loss]] = {
    re.sub("(?<=.)(?=[A-Z])", "_", name).lower(): getattr(losses, name)
    for name in dir(losses)
    if name != "Loss"
}


def _takes_quantities(loss: Loss) -> bool:
    """Whether the loss accepts a target that is not a class label, such as 0.5."""
    try:
        loss.check_targets(np.full((1, 1), 0.5))
    except ValueError:
        return False
    return True


ANY_LOSS = Rule(lambda v: isinstance(v, Loss), "a Loss object, such as Huber(),") | one_of(*LOSSES)
#: A regressor's message lists only the losses that are meant for it.
REGRESSION_LOSS = Rule(
    ANY_LOSS.allows,
    "a Loss object, such as Huber(), or one of "
    f"{[name for name, loss in LOSSES.items() if _takes_quantities(loss())]}",
)


def loss_named(loss: Any, rule: Rule = ANY_LOSS) -> Loss:
    rule.check("loss", loss)
    if isinstance(loss, str):
        return LOSSES[loss]()
    loss.refuse_patches(Loss)  # before a copy with other constants can leave the patch behind
    return loss
