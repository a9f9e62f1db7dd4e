"""What a sample weight means. The fit is the same for every meaning, but its errors are not.

* A frequency weight of 100 says that the row was observed 100 times.
* A precision weight of 100 says that the row was observed once, with a hundredth of the variance
  of a row of weight 1. Exposures, numbers of trials and inverse variances are of this kind.
* A sampling weight of 100 says that the row was observed once, with the usual variance, and that
  it stands for 100 members of a population.
"""

from typing import Any

import numpy as np

from .._arguments import one_of
from ..data.rows import Dataset, Rows

WEIGHT_KINDS = ("frequency", "precision", "sampling")


def common_weight(data: Dataset) -> float | None:
    """The weight that all rows share, or None if they differ. Rows of weight 0 are absent."""
    smallest, largest = data.reduce_targets(_weight_range, _joined_range)
    return largest if largest <= smallest * (1 + 1e-12) else None


def _weight_range(rows: Rows) -> tuple[float, float]:
    present = rows.weight[rows.weight > 0]
    return float(present.min(initial=np.inf)), float(present.max(initial=0.0))


def _joined_range(a: tuple[float, float], b: tuple[float, float]) -> tuple[float, float]:
    return min(a[0], b[0]), max(a[1], b[1])


def read_weight_kind(weight_kind: Any, data: Dataset) -> str:
    """The kind that the user named. It may be left out only if the weights are all equal."""
    if one_of(*WEIGHT_KINDS, None).check("weight_kind", weight_kind) is not None:
        return weight_kind
    weight = common_weight(data)
    if weight is None:
        raise ValueError(
            "The sample weights are unequal, so weight_kind must say what they mean. The fit is "
            "the same for all three kinds, but the standard errors can differ many times over. "
            'Use weight_kind="frequency" if a weight counts identical rows that were merged into '
            'one. Use "precision" if it is the exposure behind a rate, the number of trials behind '
            "a proportion, or an inverse variance (R's weights=, statsmodels' var_weights). Use "
            '"sampling" if it says how many members of a population the row stands for, as in a '
            "survey, or if it only makes some rows matter more."
        )
    # Weights of 1 repeat nothing. For any other common weight we still count each row as one
    # observation, because assuming repeats that did not happen would make the errors too small.
    return "frequency" if weight == 1 else "precision"
