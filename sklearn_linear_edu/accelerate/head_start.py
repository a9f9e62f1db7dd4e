"""Skip the early iterations on very tall data, by making them on a sample of the rows."""

from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from .._typing import Array
from ..matrices.rows import Rows, add_each
from ..objective.cost import Objective, Point
from ..objective.elastic_net import ElasticNet
from ..optimizers.base import Optimizer, Steps

ROWS_PER_COLUMN = 150


def head_start(J: Objective, theta: Array, solver: Optimizer) -> Point:
    """A point near the minimum if samples find one, else theta. Blocks of rows average theirs."""
    tall = J.data.n_stored >= 2e6 and J.data.n_rows >= 5 * ROWS_PER_COLUMN * J.shape[1]
    if J.is_least_squares or J.has_kinks or not tall:
        return J.at(theta)
    no_rows: Any = None  # each block brings its own
    bare = J.on(
        no_rows, penalty=replace(ElasticNet.none(J.shape[1]), l2=J.penalty.l2), original=None
    )
    total, weight = J.data.reduce(partial(_fit_sample, bare, theta, solver), add_each)
    guess = J.at(J.penalty.clip(total / (weight or 1.0)))
    return guess if guess.cost < J.null_cost else J.at(theta)


def _fit_sample(J: Objective, theta: Array, solver: Optimizer, rows: Rows) -> tuple[Array, float]:
    size = min(ROWS_PER_COLUMN * J.shape[1], rows.n_rows // 4)
    drawn = np.sort(np.random.default_rng(0).choice(rows.n_rows, size, replace=False))
    weight, share = rows.weight[drawn], float(rows.weight.sum())
    if size < 10 * J.shape[1] or not weight.any():
        return 0 * theta, 0.0
    sample = Rows(rows.X.take_rows(drawn), rows.y[drawn], weight / weight.sum())
    # A sample may be separable where the data is not, so it gets a little L2 of its own.
    J = J.on(sample, penalty=replace(J.penalty, l2=J.penalty.l2 + 0.1 / size))
    point = J.at(theta)
    with np.errstate(all="ignore"):
        for iterate in islice(type(solver)().iterate(J, point, Steps()), 15):
            point, fall = iterate.point, point.cost - iterate.point.cost
            if fall < 0.3 * theta.size / size:  # below the sample's own error
                break
    return share * point.theta, share
