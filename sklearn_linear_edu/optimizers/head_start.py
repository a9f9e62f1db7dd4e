"""Skip the early iterations on very tall data, by making them on a sample of the rows."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np

from .._typing import Array
from ..matrices.rows import Rows, add_each
from ..objective.cost import Objective, Point
from .base import Iterate

Descent = Callable[[Objective, Point], Iterator[Iterate]]
ROWS_PER_COLUMN = 150


def head_start(J: Objective, theta: Array, descend: Descent) -> Array:
    """Weights near the minimum if samples find them, else theta. Blocks of rows average theirs."""
    if (
        J.loss.quadratic
        or J.data.n_stored < 2e6
        or J.data.n_rows < 5 * ROWS_PER_COLUMN * J.shape[1]
    ):
        return theta
    smooth = replace(J.penalty, l1=0 * J.penalty.l1)
    bare = replace(J, data=None, penalty=smooth, original=None, derived={})  # type: ignore[arg-type]
    total, weight = J.data.reduce(partial(_fit_sample, bare, theta, descend), add_each)
    guess = total / (weight or 1.0)
    return guess if J.at(guess).cost < J.null_cost else theta


def _fit_sample(J: Objective, theta: Array, descend: Descent, rows: Rows) -> tuple[Array, float]:
    size = min(ROWS_PER_COLUMN * J.shape[1], rows.n_rows // 4)
    drawn = np.sort(np.random.default_rng(0).choice(rows.n_rows, size, replace=False))
    weight, share = rows.weight[drawn], float(rows.weight.sum())
    if size < 10 * J.shape[1] or not weight.any():
        return 0 * theta, 0.0
    sample = Rows(rows.X.take_rows(drawn), rows.y[drawn], weight / weight.sum())
    # A sample may be separable where the data is not, so it gets a little L2 of its own.
    J = replace(
        J, data=sample, penalty=replace(J.penalty, l2=J.penalty.l2 + 0.1 / size), derived={}
    )
    point = J.at(theta)
    with np.errstate(all="ignore"):
        for iterate in islice(descend(J, point), 15):
            point, fall = iterate.point, point.cost - iterate.point.cost
            if fall < 0.3 * theta.size / size:  # below the sample's own error
                break
    return share * point.theta, share
