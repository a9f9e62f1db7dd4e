"""Tell a run that is blowing up from one that is only noisy."""

import numpy as np

from ..objective.cost import Objective
from ..objective.curvature import batch_curvature
from ..optimizers.base import Iterate, Optimizer, Steps
from ..optimizers.update_rule import UpdateRule

#: A cost this many times its starting level ends the run at once.
EXPLODED = 1e12


def largest_stable_rate(J: Objective, optimizer: Optimizer, steps: Steps) -> float | None:
    """Exact for full batches under the squared loss. Otherwise a rate that is safe to go up to."""
    stability = optimizer.stability()
    if stability is None or J.loss.curvature_bounds[1] == np.inf:
        return None
    size = optimizer.batch_size(J, steps) if isinstance(optimizer, UpdateRule) else J.n_weighted
    # Momentum damps a ravine, but not the noise of small batches.
    full = stability / batch_curvature(J, J.n_weighted)
    return full if size == J.n_weighted else min(full, 2 / batch_curvature(J, size))


def ended_worse(
    J: Objective, optimizer: Optimizer, steps: Steps, last: Iterate, level: float, judged: bool
) -> bool:
    """Whether a run at the user's own rate or schedule has diverged, short of exploding.

    A classifier's never does: its gradient is bounded, so the cost bounces about high up.
    """
    own_steps = optimizer.takes_rate(steps) or (last.log and callable(steps.schedule))
    if not own_steps or last.point.cost <= level * (1 + 1e-9):
        return False
    if judged or not last.point.cost <= 100 * level:
        return True
    stable = None if steps.streaming else largest_stable_rate(J, optimizer, steps)
    rate = last.log["learning_rate"] if last.log else float(steps.learning_rate)
    return (
        stable is not None and rate > stable and (J.is_least_squares or last.point.cost > 3 * level)
    )
