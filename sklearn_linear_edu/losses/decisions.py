"""How a classifier reads the scores of any loss."""

import numpy as np

from .base import Loss


def gives_probabilities(loss: Loss) -> bool:
    """Whether ``predict`` stays within 0 and 1."""
    with np.errstate(all="ignore"):
        p = loss.predict(np.array([[-30.0, -2.0, 0.0, 2.0, 30.0]]))
    return bool(((p >= 0) & (p <= 1)).all())
