"""What a fitted model keeps so that a warm start or ``partial_fit`` can carry on.

It is a dict of arrays, numbers, strings and dicts, in the attribute ``_resume``:

format        3. Format 1 lacks some of the parameters, which get their defaults on loading, and
              formats 1 and 2 lack ``alpha_``, ``l1_ratio_`` and ``loss_``, which follow from them
theta         the weights in float64, intercepts last
seen          the total weight of the rows so far
n_rows        their number
floor         the mean of each row's least loss, if it is not 0
cost          the cost at theta. If a rule moved away from the minimum again, theta is its best
              point, and this differs from the last cost in the history
level         the cost that divergence is measured against
data          a few numbers that tell one data set from another
minimum       the least cost, if ``compare`` has looked for it
fingerprint   a hash of the data and the parameters, if ``warm_start`` was on (fingerprint.py)
schedule      the values of a schedule function at some updates, beside a fingerprint
targets       the labels of y's columns, if it had any
running_sizes for a stream of small chunks, the sums behind ``alpha_`` and ``loss_``
split_seed    the seed of the validation split, which a warm start must keep
rule          an update rule's state arrays, step count, seed and pace
summary       for ``closed_form``, the mean and the covariance root of [X, y]
spread        for ``LinearRegression``, the covariance of X or a root of it, for ``singular_``
parts         for a ``Ridge`` with several alphas, the fitted attributes under each
"""

from typing import Any

import numpy as np

from .._typing import Array
from ..objective.cost import Objective, inner

FORMAT = 3


def check_format(state: dict[str, Any]) -> None:
    """Raise ``ValueError`` if a newer release saved the model in a format that we cannot read."""
    if (number := state.get("_resume", {}).get("format", FORMAT)) > FORMAT:
        raise ValueError(
            f"This model was saved in format {number}, and this release of sklearn_linear_edu "
            f"reads up to {FORMAT}. Upgrade it."
        )


def marks_of(J: Objective) -> Array:
    """Return a few checksums that tell one data set from another.

    Nearly any change of the data, or of which y goes with which row, changes them. They are cheap,
    because they need only the columns' means and variances and a few rows of X.
    """
    m, D = J.moments, len(J.moments.mean)
    mix, rows = np.sqrt(np.arange(1.0, D + 1)), J.rows
    marks = [D, J.null_cost, inner((m.mean * m.mean + m.variance)[None], mix[None])]
    if not (J.data.in_memory and J.coordinates is None):  # Dask's blocks, or a stream's summary
        return np.array([*marks, 0.0, 0.0])
    place, scores = np.arange(1.0, rows.n_rows + 1), rows.X.X.some_scores(rows.n_rows // 8 + 1, mix)
    by_place = np.einsum("n,nk", place * rows.weight, rows.y) @ np.sqrt(np.arange(J.shape[0]) + 1)
    return np.array([*marks, sum(n * abs(z) for n, z in enumerate(scores.tolist(), 1)), by_place])
