"""J with faster ways to the same numbers."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from scipy.linalg import block_diag

from .._typing import Array
from ..losses import Loss
from ..matrices.rows import Rows, add_each
from ..objective.cost import LossAt, Objective, Point, Workspace, loss_and_gradient
from ..objective.hessian import hessian_work, loss_hessian
from .fused_pass import fused_pass
from .growing_gram import GrowingGram
from .summary import Summary, summarize

#: The most weights whose Hessian a block of Dask data sends with every gradient.
GATHERED = 400


@dataclass
class FastWorkspace(Workspace):
    gram: GrowingGram | None = None
    #: A summary, and the least curvature from a penalty that it counts on.
    summary: tuple[Summary, Array] | None = None

    def factoring(self) -> Any:
        return self.gram and self.gram.factor


@dataclass(frozen=True)
class FastObjective(Objective):
    workspace: FastWorkspace = field(default_factory=FastWorkspace, repr=False)

    def scores(self, theta: Array) -> Array:
        gram = self.workspace.gram
        Z = gram.scores(theta) if gram else None
        return super().scores(theta) if Z is None else Z

    def loss_at(self, theta: Array) -> LossAt:
        if not self.data.in_memory:
            return LossAt(*self.data.reduce(partial(_block_pass, self.loss, theta), add_each))
        fused = not self.workspace.gram and fused_pass(self.loss, theta, self.rows)
        return fused or super().loss_at(theta)

    def known_hessian(self, point: Point, outputs: Array, mask: Array) -> Any:
        columns = np.flatnonzero(mask)
        if not (self.constant_hessian and self.data.in_memory) or mask.all() or len(mask) > 1:
            return None
        self.workspace.gram = self.workspace.gram or GrowingGram(self.rows)
        return self.workspace.gram.over(columns)

    def for_solver(self, direct: bool = False) -> Objective:
        """Tall least squares is reduced to its summary, unless that costs hundreds of passes."""
        if self.coordinates is not None or not self.constant_hessian:
            return self.standardized
        (K, P), data = self.shape, self.data
        tall = data.n_rows > 2 * (P + min(K, 2 * P + 16))
        work = hessian_work(self, np.ones((1, P), bool))
        if not (direct or (tall and work <= max(1e8, 300 * data.n_stored))):
            return self.standardized
        return replace(
            faster(self.summary().objective(self.penalty, self.intercept)), original=self
        )

    def summary(self) -> Summary:
        """One that is accurate enough for this penalty, and so for any stronger one."""
        known, ridge = self.workspace.summary, self.survey.ridge
        if known is None or (ridge < known[1]).any():
            known = self.workspace.summary = summarize(self, ridge), ridge
        return known[0]


class Gathering(FastObjective):
    """Where a pass is dear and H is small, every evaluation brings H back as well."""

    def loss_at(self, theta: Array) -> LossAt:
        if self.data.in_memory:  # a sample of a block
            return super().loss_at(theta)
        value, gradient, H, lengths = self.data.reduce(partial(_gather, self.loss, theta), add_each)
        return LossAt(value, gradient, hessian=(H, max(lengths)))

    def known_hessian(self, point: Point, outputs: Array, mask: Array) -> Any:
        if not (point.loss and point.loss.hessian):
            return None
        whole = np.zeros(self.shape, bool)
        whole[outputs] = mask
        return point.loss.hessian[0][np.ix_(whole.ravel(), whole.ravel())]


def faster(J: Objective) -> Objective:
    return _recast(J, FastObjective, workspace=FastWorkspace())


def foresee(weakest: Objective) -> None:
    """Once a path has needed a summary, make one that serves down to its weakest penalty."""
    if isinstance(weakest, FastObjective) and weakest.workspace.summary:
        weakest.summary()


def gathering(J: Objective) -> Objective:
    """J, for an optimizer that needs the Hessian at every point."""
    small = J.shape[0] * J.shape[1] <= GATHERED
    pays = small and J.curves_everywhere and not (J.data.in_memory or J.constant_hessian)
    return _recast(J, Gathering) if pays else J


def _recast(J: Objective, cls: type[Objective], **changes: Any) -> Objective:
    return cls(**{name: getattr(J, name) for name in J.__dataclass_fields__} | changes)


def _block_pass(loss: Loss, theta: Array, rows: Rows) -> tuple[float, Array]:
    fused = fused_pass(loss, theta, rows)
    return (
        (fused.value, fused.gradient)
        if fused
        else loss_and_gradient(loss, rows, rows.scores(theta))
    )


def _gather(loss: Loss, theta: Array, rows: Rows) -> tuple[float, Array, Array, tuple[float]]:
    """The loss, its gradient, its Hessian over all weights, and the longest row's length."""
    Z, blocks = rows.scores(theta), loss.blocks(len(theta))
    everything = np.ones((blocks.shape[1], theta.shape[1]), bool)
    H = block_diag(*(loss_hessian(loss, outputs, everything, rows, Z) for outputs in blocks))
    longest = max(np.einsum("nj,nj->n", A, A).max() for _, A in rows.X.blocks()) ** 0.5
    return *loss_and_gradient(loss, rows, Z), H, (longest,)
