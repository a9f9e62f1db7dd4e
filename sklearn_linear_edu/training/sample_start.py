"""A start for very tall data: the fit to a sample of the rows.

The first few iterations only get near the minimum, and a sample gets as near in a fraction of the
time. On Dask, each block fits a sample of its own, and we take the average (Zhang, Duchi and
Wainwright, "Communication-efficient algorithms for statistical optimization", 2013).
"""

from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from .. import optimizers
from .._typing import Array
from ..data.rows import Rows, add_each
from ..objective.cost import Objective
from ..objective.elastic_net import ElasticNet
from ..objective.point import Point
from ..optimizers.base import Optimizer, Steps

#: The rows in a block's sample, for each column.
ROWS_PER_COLUMN = 150
#: With fewer entries in X than this, passes are too quick for the samples to save anything.
FEWEST_ENTRIES = 2e6
#: The most iterations on one sample.
MOST_STEPS = 15


def suits_sample_start(J: Objective, optimizer: Optimizer) -> bool:
    if J.is_least_squares or J.is_nonsmooth or optimizer.has_rate:
        return False
    # In memory, the sample's dense L2 fit would not help a sparse model, nor hard data.
    if J.data.in_memory and (J.is_sparse or not J.penalty.smooth or optimizer.exact):
        return False
    return J.data.n_stored >= FEWEST_ENTRIES and J.data.n_rows >= 5 * ROWS_PER_COLUMN * J.shape[1]


def sample_start(J: Objective, theta: Array) -> Point:
    """The average of the samples' fits from theta, or theta itself if that average is poor."""
    no_rows: Any = None  # each block brings its own
    only_l2 = replace(ElasticNet.none(J.shape[1]), l2=J.penalty.l2)
    template = J.on(no_rows, penalty=only_l2, original=None)
    total, weight = J.data.reduce(partial(_fit_sample, template, theta), add_each)
    average = J.at(J.penalty.clip(total / (weight or 1.0)))
    return average if average.cost < J.null_cost else J.at(theta)


def _fit_sample(J: Objective, theta: Array, rows: Rows) -> tuple[Array, float]:
    """The fit to a sample of the block times the block's weight, and that weight."""
    size = min(ROWS_PER_COLUMN * J.shape[1], rows.n_rows // 4)
    drawn = np.sort(np.random.default_rng(0).choice(rows.n_rows, size, replace=False))
    weight, block_weight = rows.weight[drawn], float(rows.weight.sum())
    if size < 10 * J.shape[1] or not weight.any():
        return 0 * theta, 0.0
    sample = rows.take(drawn, weight=weight / weight.sum())
    # A sample may be separable where the data is not, so it gets a little more L2.
    J = J.on(sample, penalty=replace(J.penalty, l2=J.penalty.l2 + 0.1 / size))
    point = J.at(theta)
    with np.errstate(all="ignore"):
        for iterate in islice(optimizers.LBFGS().iterate(J, point, Steps()), MOST_STEPS):
            point, decrease = iterate.point, point.cost - iterate.point.cost
            if decrease < 0.3 * theta.size / size:  # this is below the sample's own error
                break
    return block_weight * point.theta, block_weight
