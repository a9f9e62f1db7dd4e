"""Tell a run that is blowing up from one that is only noisy."""

import numpy as np

from .. import optimizers
from ..objective.cost import Objective
from ..objective.curvature import batch_curvature
from ..optimizers.base import Iterate, Optimizer, Steps

#: A cost this many times its starting level ends the run at once.
EXPLODED = 1e12


def largest_stable_rate(J: Objective, optimizer: Optimizer, steps: Steps) -> float | None:
    """Return the learning rate above which the steps may diverge, or None if it is unknown.

    On a quadratic whose Hessian has the largest eigenvalue L, gradient descent is stable for rates
    below 2 / L. ``optimizer.stability()`` gives each optimizer's constant in place of the 2. The
    limit is exact for full batches under the squared loss, and otherwise it is conservative.
    """
    stability = optimizer.stability()
    if stability is None or J.loss.curvature_bounds[1] == np.inf:
        return None
    size = (
        optimizer.batch_size(J, steps)
        if isinstance(optimizer, optimizers.UpdateRule)
        else J.n_weighted
    )
    # Momentum raises the limit for full batches, but does not damp the noise of small ones.
    full = stability / batch_curvature(J, J.n_weighted)
    return full if size == J.n_weighted else min(full, 2 / batch_curvature(J, size))


def ended_worse(
    J: Objective,
    optimizer: Optimizer,
    steps: Steps,
    last: Iterate,
    level: float,
    has_tolerance: bool,
) -> bool:
    """Whether a run at the user's own rate or schedule has diverged, although it never exploded.

    A classifier's cost never explodes: its gradient is bounded, so too high a rate only makes the
    cost oscillate at a high value. We therefore compare the final cost with ``level``, the cost
    that growth is measured against. If the fit has a tolerance, any rise counts. With ``tol=None``
    the rise must be a hundredfold, or the rate must be above the stable one (and, unless the loss
    is the squared loss, the rise at least threefold).
    """
    own_steps = optimizer.takes_rate(steps) or (last.log and callable(steps.schedule))
    if not own_steps or last.point.cost <= level * (1 + 1e-9):
        return False
    if has_tolerance or not last.point.cost <= 100 * level:
        return True
    stable = None if steps.streaming else largest_stable_rate(J, optimizer, steps)
    rate = last.log["learning_rate"] if last.log else float(steps.learning_rate)
    return (
        stable is not None and rate > stable and (J.is_least_squares or last.point.cost > 3 * level)
    )
