"""A set of weights, together with what an evaluation of J has found there."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, cast

import numpy as np

from .._typing import Array
from ..data.rows import Dataset, Rows
from ..losses import Loss
from ..losses.facts import RowHessians


@dataclass(frozen=True, eq=False)
class Point:
    """Weights, with J there and the gradient of its smooth part: the loss and the L2 term."""

    theta: Array
    cost: float
    gradient: Array
    #: The loss and its gradient without the penalty, and the scores if the rows are in memory.
    loss: LossAt | None = None
    #: Set by the J that evaluated it. A copy with other weights has none.
    evaluated_by: object = field(default=None, init=False)

    @property
    def scores(self) -> Array:
        """For a point that J has evaluated on rows in memory."""
        assert self.loss is not None and self.loss.scores is not None
        return self.loss.scores

    @cached_property
    def size(self) -> float:
        """The L1 norm of the weights."""
        return float(np.abs(self.theta).sum())

    @classmethod
    def bare(cls, theta: Array) -> Point:
        """Return a point with only its weights, which is all that a Hessian needs."""
        return cls(theta, np.nan, np.full_like(theta, np.nan))


@dataclass(slots=True, eq=False)
class LossAt:
    """What a pass over the data finds."""

    value: float
    gradient: Array
    scores: Array | None = None
    #: Its whole Hessian and the length of the longest row, where they came in the same pass.
    hessian: tuple[Array, float] | None = None
    #: The rows' own Hessians, if they were computed in the same pass.
    curvatures: RowHessians | None = None
    #: The rows' derivatives, likewise.
    derivatives: Array | None = None


def over_scores[T](data: Dataset, f: Callable[[Rows, Array], T], point: Point, combine: Any) -> T:
    """Apply f(rows, scores) to each block and combine the results. Known scores are reused."""
    if point.loss is not None and point.loss.scores is not None:
        return f(cast(Rows, data), point.loss.scores)
    return data.reduce(partial(_with_scores, f, point.theta), combine)


def over_hessians(
    data: Dataset, loss: Loss, f: Callable[[Rows, RowHessians], Array], point: Point
) -> Array:
    """Sum f(rows, their Hessians) over the blocks. Known Hessians are reused."""
    if point.loss is not None and point.loss.curvatures is not None:
        return f(cast(Rows, data), point.loss.curvatures)
    return over_scores(data, partial(_with_hessians, loss, f), point, np.add)


def _with_hessians[T](loss: Loss, f: Callable[[Rows, RowHessians], T], rows: Rows, Z: Array) -> T:
    return f(rows, loss.hessian(Z, rows.y))


def _with_scores[T](f: Callable[[Rows, Array], T], theta: Array, rows: Rows) -> T:
    return f(rows, rows.scores(theta))
