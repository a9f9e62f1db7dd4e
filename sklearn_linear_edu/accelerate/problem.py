"""J with faster ways to the same numbers."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, cast

import numpy as np
from scipy.linalg import block_diag
from sklearn.utils.extmath import row_norms

from .._typing import Array
from ..losses import Loss
from ..matrices.dense import LARGE
from ..matrices.matrix import COPIED
from ..matrices.rows import Rows, add_each
from ..matrices.single import Single
from ..objective.cost import LossAt, Objective, Point, Workspace, loss_and_gradient
from ..objective.hessian import Products, loss_hessian
from .fused_pass import fused_pass
from .growing_gram import GrowingGram
from .prices import CALL, ELEMENT, MULTIPLY, Prices
from .products import products_at
from .row_terms import RowTerms
from .summary import Summary, summarize

#: The most weights whose Hessian a block of Dask data sends with every gradient.
GATHERED = 400
#: About how many evaluations of J an iterative solver's work on the data comes to.
PASSES = 12


@dataclass
class FastWorkspace(Workspace):
    gram: GrowingGram | None = None
    rough: Single | None = None
    longest_row: float | None = None
    #: A summary, and the least curvature from a penalty that it counts on.
    summary: tuple[Summary, Array] | None = None
    #: The weighted X'X and y'X, centred if there is an intercept, once ``express`` has formed them.
    gram_and_cross: tuple[Array, Array] | None = None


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
        large = self.data.n_stored >= LARGE and not self.workspace.gram
        # Where every fit starts, the scores take no reading of X, and so there is none to save.
        if large and theta[:, :-1].any() and (found := fused_pass(self.loss, theta, self.rows)):
            return found
        # Other losses have little arithmetic to save, and solvers put their own curvature in.
        if self.is_least_squares or not self.curves_everywhere:
            return super().loss_at(theta)
        return RowTerms.of(self.loss, self.rows, self.scores(theta)).with_gradient(
            self.loss, self.rows
        )

    def products(self, point: Point) -> Products:
        return products_at(self, point, np.float64)

    @property
    def rough(self) -> Single | None:
        data, known = self.data, self.workspace
        if known.rough is None and data.in_memory and data.n_stored == data.n_rows * self.shape[1]:
            known.rough = Single.of(self.rows.X) if data.n_stored <= COPIED else None
        return known.rough

    def known_hessian(self, point: Point, outputs: Array, mask: Array) -> Any:
        if not (self.is_least_squares and self.data.in_memory) or len(mask) > 1:
            return None
        (columns,) = mask[0].nonzero()
        return None if len(columns) == mask.size or Prices(self).sparse else self.gram.over(columns)

    @property
    def gram(self) -> GrowingGram:
        self.workspace.gram = self.workspace.gram or GrowingGram(self.rows)
        return self.workspace.gram

    def for_solver(self, direct: bool = False) -> Objective:
        """Tall least squares is reduced to its summary, if that costs less than the passes."""
        if self.coordinates is not None or not self.is_least_squares:
            return self.standardized
        return (
            self._summarized()
            if direct
            else self._summarized_below(PASSES * Prices(self).evaluation)
        )

    def for_gram(self) -> Objective:
        """For a solver that forms the Gram matrix anyway, and evaluates J only twice."""
        if self.coordinates is not None:
            return self
        prices = Prices(self)
        return self._summarized_below(prices.gram(prices.P) + 2 * prices.evaluation)

    def for_path(self, n_points: int) -> "FastObjective":
        """For so many points of a path, which go through the data together."""
        prices = Prices(self)
        passes = n_points * prices.stored * 4 * MULTIPLY + 10 * n_points * prices.N * ELEMENT
        return cast(
            FastObjective,
            self._summarized_below(
                min(prices.gram(prices.P) + passes, (PASSES + n_points) * prices.evaluation)
            ),
        )

    def _summarized_below(self, seconds: float) -> Objective:
        prices, P = Prices(self), self.shape[1]
        pays = prices.N > 2 * P and prices.gram(P) + 2 * prices.factor(P) + 100 * CALL <= seconds
        return self._summarized() if pays or self.workspace.summary else self.standardized

    def _summarized(self) -> Objective:
        J = self.summary().objective(self.penalty, self.intercept)
        return replace(faster(J), original=self)

    def summary(self) -> Summary:
        """One that is accurate enough for this penalty, and so for any stronger one."""
        known, ridge = self.workspace.summary, self.survey.ridge
        if known is None or (ridge < known[1]).any():
            formed = self.workspace.gram_and_cross if self.intercept else None
            known = self.workspace.summary = summarize(self, ridge, formed), ridge
        return known[0]


class Gathering(FastObjective):
    """Where a pass is dear and H is small, every evaluation brings H back as well."""

    def loss_at(self, theta: Array) -> LossAt:
        if self.data.in_memory:  # a sample of a block
            return super().loss_at(theta)
        known = self.workspace
        gather = partial(_gather, self.loss, theta, known.longest_row)
        value, gradient, H, lengths = self.data.reduce(gather, add_each)
        known.longest_row = longest = max(lengths)
        return LossAt(value, gradient, hessian=(H, longest))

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
    pays = small and J.curves_everywhere and not (J.data.in_memory or J.is_least_squares)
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


def _gather(
    loss: Loss, theta: Array, longest: float | None, rows: Rows
) -> tuple[float, Array, Array, tuple[float]]:
    """The loss, its gradient, its Hessian over all weights, and the longest row's length."""
    Z, blocks = rows.scores(theta), loss.blocks(len(theta))
    everything = np.ones((blocks.shape[1], theta.shape[1]), bool)
    H = block_diag(*(loss_hessian(loss, outputs, everything, rows, Z) for outputs in blocks))
    longest = longest or max(row_norms(A).max() for _, A in rows.X.blocks())
    return *loss_and_gradient(loss, rows, Z), H, (longest,)
