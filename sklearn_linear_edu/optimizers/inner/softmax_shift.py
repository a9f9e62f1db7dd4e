"""The shift of a column's K softmax weights that gives them the least elastic net penalty.

The softmax loss ignores such a shift, so only the penalty decides it. The penalty
sum_k l1 |w_k - c| + l2 (w_k - c)^2 / 2 is least either where the shift c is one of the weights, or
where its derivative is 0:

    c = mean(w) + (j / K) (l1 / l2)

Here j is the number of weights above c minus the number below, so it is one of -K, -K + 2, ..., K.
The best c is the median of those K + 1 candidates and the K weights (Li and Osher, 2009).
"""

import numpy as np

from ..._typing import Array
from ...objective.regularizer import Regularizer


def best_shifted(penalty: Regularizer, theta: Array, working: Array) -> Array:
    """Return the weights with the best shift in each column that lies wholly in ``working``."""
    if penalty.l1 is None:  # the formula does not hold for any other penalty
        return theta
    (columns,) = np.nonzero(working.all(axis=0) & penalty.nonsmooth)
    W, l1, l2, K = theta[:, columns], penalty.l1[columns], penalty.l2[columns], len(theta)
    # The floor keeps the ratio finite without an L2 term, where c is a median of the weights.
    l1_over_l2 = l1 / np.maximum(l2, 1e-200 * l1 + 1e-300)
    candidates = W.mean(axis=0) + np.arange(-K, K + 1, 2)[:, None] / K * l1_over_l2
    shifted = theta.copy("K")
    shifted[:, columns] -= np.partition(np.vstack([W, candidates]), K, axis=0)[K]
    return shifted
