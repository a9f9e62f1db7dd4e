"""The cost J, for any loss, penalty and storage.

    J(theta) = sum_n s_n loss(z_n, y_n) + penalty(theta),    Z = A theta' + offset

A is the design matrix [X, 1], theta is K x P with the intercepts last, and the row weights s
sum to 1. The offset is a known term of each row, and is usually absent. Each row's least loss is
taken off, so that J is never below 0.
"""

import operator
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from scipy.linalg import block_diag
from sklearn.utils.extmath import row_norms

from .._typing import Array
from ..data.float32 import Float32Copy
from ..data.growing_gram import GrowingGram
from ..data.matrix import MOST_COPIED_ENTRIES
from ..data.moments import Moments
from ..data.outliers import Outliers
from ..data.rows import Dataset, Rows, add_each
from ..losses import Loss
from ..losses.facts import Baseline, LinearPieces, RowHessians
from .coordinates import Coordinates
from .gradient import loss_gradient, mean_loss
from .loss_hessian import loss_hessian
from .point import LossAt, Point, over_scores
from .regularizer import Regularizer
from .row_terms import RowTerms
from .survey import Survey


@dataclass(eq=False)
class Workspace:
    """Results that fits on the same data and loss share, such as those at several alphas.

    ``gram``, ``float32_copy`` and the rows' lengths hold for any penalty. The other fields, such as
    ``standardized``, ``hessian``, ``inverse`` and ``last``, depend on the penalty of the fit that
    stored them. Code that reads one must allow for the penalty having changed since.
    """

    standardized: Standardized | None = None
    #: The largest squared length of a row, times its relative weight.
    largest_squared_row_norm: float | None = None
    #: The latest ``Hessian`` of a quadratic J.
    hessian: Any = None
    #: An approximate inverse of that Hessian, if a solver has made one. Its steps lead to the
    #: minimum of least norm in the user's units.
    inverse: Callable[[Array], Array] | None = None
    #: The workspace of the standardised or summarised J that the latest solver ran on.
    solved: Workspace | None = None
    #: Where the latest fit ended, and the next one may start.
    last: Point | None = None
    #: The Gram matrix of the columns that a lasso has needed so far.
    gram: GrowingGram | None = None
    float32_copy: Float32Copy | None = None
    #: The length of the longest row of the design.
    longest_row: float | None = None
    #: A ``Summary`` of the rows, and the least curvature from a penalty that it counts on.
    summary: tuple[Any, Array] | None = None


@dataclass(slots=True, eq=False)
class Standardized:
    """The standardised data, cached for all penalties that lead to the same coordinates."""

    #: Each column's L2 strength, or -1 if it is unpenalised. The cache is valid while these stay
    #: equal.
    for_penalty: Array
    coordinates: Coordinates
    data: Dataset
    workspace: Workspace


@dataclass(frozen=True, eq=False)
class Objective:
    """J for one data set. If ``coordinates`` is set, ``original`` is J in the user's units."""

    data: Dataset
    loss: Loss
    penalty: Regularizer
    intercept: bool
    #: Both describe the data as the user gave it.
    moments: Moments
    baseline: Baseline
    coordinates: Coordinates | None = None
    original: Objective | None = None
    workspace: Workspace = field(default_factory=Workspace, repr=False)
    #: Whether the rows are a summary of the data. The intercept's column is then not all ones.
    summarized: bool = False
    #: Whether each pass over Dask data brings the Hessian back as well, which saves a pass.
    gathers_hessian: bool = False

    # J and its gradient

    def at(self, theta: Array) -> Point:
        """J and its gradient at theta."""
        theta = np.array(theta, dtype=np.float64)
        return self.with_penalty(theta, self.loss_at(theta))

    def loss_at(self, theta: Array) -> LossAt:
        """Return the mean loss and its gradient at theta, without the penalty."""
        if self.data.in_memory:
            return self.loss_of_scores(self.scores(theta)).with_gradient(self.loss, self.rows)
        if not self.gathers_hessian:
            return LossAt(*self.data.reduce(partial(block_loss, self.loss, theta), add_each))
        gather = partial(_block_loss_and_hessian, self.loss, theta, self.workspace.longest_row)
        value, gradient, H, lengths = self.data.reduce(gather, add_each)
        self.workspace.longest_row = longest = max(lengths)
        return LossAt(value, gradient, hessian=(H, longest))

    def loss_of_scores(self, Z: Array) -> RowTerms:
        """The mean loss at these scores, for rows in memory."""
        return RowTerms.of(self.loss, self.rows, Z)

    def scores(self, theta: Array) -> Array:
        """Return the scores A theta' + offset."""
        return self.rows.plus_offset(self.score_changes(theta))

    def score_changes(self, step: Array) -> Array:
        """Return A step'. For a lasso, the cached non-zero columns may suffice."""
        U = self.workspace.gram.scores(step) if self.workspace.gram else None
        return self.rows.score_changes(step) if U is None else U

    def with_penalty(self, theta: Array, loss: LossAt) -> Point:
        """Add the penalty to the loss at theta, and return the resulting point."""
        decay = self.penalty.l2 * theta
        penalty = self.penalty.nonsmooth_value(theta) + inner(decay, theta) / 2
        cost = max(loss.value - self.baseline.floor, 0.0) + penalty
        point = Point(theta, cost, np.add(decay, loss.gradient, out=decay), loss)
        object.__setattr__(point, "evaluated_by", self.evaluated_by)
        return point

    def loss_part(self, point: Point) -> float:
        """Return J at the point without the penalty."""
        if point.loss is None:
            return point.cost - self.penalty.value(point.theta)
        return max(point.loss.value - self.baseline.floor, 0.0)

    def batch_gradient(self, theta: Array, batch: Array) -> Array:
        """The smooth part's gradient, as one batch of rows estimates it."""
        rows = self.rows.take(batch, weight=self.relative_weight[batch] / len(batch))
        return loss_gradient(self.loss, rows, rows.scores(theta)) + self.penalty.l2 * theta

    def over_scores[T](
        self, f: Callable[[Rows, Array], T], point: Point, combine: Any = operator.add
    ) -> T:
        """Apply f to each block of rows and its scores at the point, and combine the results."""
        return over_scores(self.data, f, point, combine)

    def row_derivatives(self, point: Point) -> Array:
        """Return each row's derivatives with respect to its scores, for rows in memory."""
        if point.loss and point.loss.derivatives is not None:
            return point.loss.derivatives
        return self.over_scores(lambda rows, Z: self.loss.derivative(Z, rows.y), point)

    def row_hessians(self, point: Point) -> RowHessians:
        """Return each row's second derivatives with respect to its scores, for rows in memory."""
        known = point.loss and point.loss.curvatures
        return known or self.over_scores(lambda rows, Z: self.loss.hessian(Z, rows.y), point)

    @property
    def gram(self) -> GrowingGram:
        """The Gram matrix of the columns, whose entries are computed only when they are needed."""
        self.workspace.gram = self.workspace.gram or GrowingGram(self.rows)
        return self.workspace.gram

    @property
    def float32_copy(self) -> Float32Copy | None:
        """A copy of a dense design in float32, unless that would take too much memory."""
        known, small = (
            self.workspace,
            self.data.in_memory and self.data.n_stored <= MOST_COPIED_ENTRIES,
        )
        if known.float32_copy is None and small and not self.is_sparse:
            known.float32_copy = Float32Copy.of(self.rows.X)
        return known.float32_copy

    @cached_property
    def evaluated_by(self) -> object:
        """A token that marks the points which this J has evaluated."""
        return object()

    # Its shape

    @cached_property
    def shape(self) -> tuple[int, int]:
        """The shape of theta."""
        return len(self.moments.y_mean), len(self.penalty.l2)

    @property
    def rows(self) -> Rows:
        """The data, for algorithms that need it in memory."""
        return self.data  # type: ignore[return-value]

    @cached_property
    def n_weighted(self) -> int:
        """The number of rows that count: a row of weight 0 is as good as absent."""
        if self.data.in_memory:
            return int(np.count_nonzero(self.rows.weight))
        return self.data.n_rows - self.moments.n_absent

    @cached_property
    def relative_weight(self) -> Array:
        """The row weights s_n / mean(s), which are all 1 for unweighted data."""
        return self.rows.weight * self.n_weighted

    @cached_property
    def blocks(self) -> Array:
        """The outputs' indices, with one row for each group that must be solved together."""
        K = self.shape[0]
        return np.arange(K)[None] if self.penalty.non_separable else self.loss.blocks(K)

    @cached_property
    def null_directions(self) -> Array:
        """Orthonormal rows: the changes in a column's K weights that the loss ignores."""
        return self.loss.null_directions(self.shape[0])

    @property
    def max_curvature(self) -> float:
        """The loss's greatest second derivative, or if it has none, the greatest to expect."""
        bound = self.loss.curvature_bounds[1]
        return bound if bound < np.inf else self.baseline.curvature

    @property
    def is_least_squares(self) -> bool:
        """Whether the loss's Hessian is the Gram matrix itself."""
        return self.loss.is_least_squares

    @cached_property
    def strictly_convex(self) -> bool:
        """Whether the loss has positive curvature at every score."""
        declared = self.loss.strictly_convex
        return self.baseline.strictly_convex if declared is None else declared

    @property
    def has_offset(self) -> bool:
        return self.moments.has_offset

    @property
    def has_column_of_ones(self) -> bool:
        """Whether the intercept's column of a standardised J, if it has one, is all ones.

        It is not in a summary, nor in a surrogate whose outlying rows were rescaled.
        """
        return self.original is not None and not self.summarized

    @property
    def is_sparse(self) -> bool:
        return self.data.n_stored < self.data.n_rows * self.shape[1]

    @property
    def is_nonsmooth(self) -> bool:
        """Whether the loss has a point without a derivative, as the quantile loss does."""
        return self.baseline.is_nonsmooth

    @cached_property
    def linear_pieces(self) -> LinearPieces | None:
        """The two lines of each row's loss, if it has that shape and the rows are in memory."""
        applies = not self.strictly_convex and self.data.in_memory
        return self.loss.linear_pieces(self.rows.y) if applies else None

    @cached_property
    def has_unpenalized_features(self) -> bool:
        return int(np.count_nonzero(self.penalty.unpenalized)) > self.intercept

    @property
    def may_be_separable(self) -> bool:
        """Whether J could fall for ever as some weights grow."""
        return self.has_unpenalized_features and self.baseline.some_unattained

    @property
    def null_cost(self) -> float:
        """J0, the cost of the intercept-only model. For a constant y, that of scores of 0."""
        return self.baseline.cost

    def intercept_only(self) -> Array:
        """The best weights that use no feature, in the user's units."""
        theta = np.zeros(self.shape)
        if self.intercept:
            theta[:, -1] = self.baseline.scores
        return theta

    @property
    def outliers(self) -> Outliers | None:
        """The outliers in X. They are reported only for a J in the user's units."""
        return self.survey.outliers if self.coordinates is None else None

    @cached_property
    def survey(self) -> Survey:
        """The outliers and the precision of the columns. J is in the user's units."""
        at_most = self.baseline.cost if self.intercept else self.baseline.cost_at_zero
        return Survey(
            self.data,
            self.moments,
            self.penalty,
            self.intercept,
            at_most,
            not self.is_least_squares,
        )

    # Other forms

    def smoothed(self, width: float) -> Self:
        """Return this cost with the loss's non-smooth point rounded off over this width."""
        baseline = replace(self.baseline, is_nonsmooth=False)
        return replace(self, loss=self.loss.smoothed(width), baseline=baseline)

    def on(self, data: Dataset, **changes: Any) -> Self:
        """The same kind of cost on other rows, which share no workspace with these."""
        return replace(self, data=data, workspace=Workspace(), **changes)

    def take_columns(self, columns: Array) -> Self:
        """Return the cost with the weights of all other columns held at 0.

        J must be in memory and in the user's units, and the columns must include the intercept's.
        """
        m, features = self.moments, columns[: len(columns) - self.intercept]
        moments = replace(
            m, mean=m.mean[features], variance=m.variance[features], eps=m.eps[features]
        )
        rows = self.rows.replace(X=self.rows.X.take_columns(columns))
        return self.on(rows, penalty=self.penalty.take(columns), moments=moments)

    @property
    def standardized(self) -> Self:
        """The same cost, as a function of the weights on centred and scaled columns."""
        if self.coordinates is not None:
            return self
        known = self.workspace.standardized
        # The coordinates depend on each column's L2 strength, and on whether it has any penalty.
        # One array holds both: subtracting the mask turns an unpenalised column's 0 into -1.
        cache_key = self.penalty.l2 - self.penalty.unpenalized
        if known is None or not np.array_equal(known.for_penalty, cache_key):
            m = self.moments
            c = self.coordinates_for(replace(m, eps=self.survey.precision.eps) if m.single else m)
            data = self.data.map(partial(c.apply, m.variance))
            known = Standardized(cache_key, c, data, Workspace())
            self.workspace.standardized = known
        cost = self.loss, self.penalty.rescaled(known.coordinates.scale), self.intercept
        return type(self)(
            known.data, *cost, self.moments, self.baseline, known.coordinates, self, known.workspace
        )

    def coordinates_for(self, moments: Moments) -> Coordinates:
        """Return the coordinates that standardise data with these moments."""
        # A loss of the residual z - y stays the same if y's mean is taken off both z and y.
        shift = moments.y_mean * (self.intercept and self.loss.is_of_residual)
        return Coordinates.of(moments, self.penalty, self.intercept, self.max_curvature, shift)

    def to_user(self, theta: Array) -> Array:
        return theta if self.coordinates is None else self.coordinates.to_user(theta)

    def from_user(self, theta: Array) -> Array:
        return theta if self.coordinates is None else self.coordinates.from_user(theta)

    def user_gradient(self, point: Point) -> Array:
        """J's smallest subgradient with respect to the weights in the user's units."""
        c, least = self.coordinates, partial(self.penalty.smallest_subgradient, point.theta)
        if c is None:
            return least(point.gradient)
        # An L1 subgradient needs only the weights' signs, which are the same in both units.
        if self.original is not None and self.penalty.l1 is not None:
            slopes = c.gradient_to_user(point.gradient)
            return self.original.penalty.smallest_subgradient(point.theta, slopes)
        # The penalty's subgradient offsets the slope along the user's uncentred column.
        return c.gradient_to_user(point.gradient, None if self.penalty.smooth else least)


def inner(a: Array, b: Array) -> float:
    """sum(a * b) for two K x P arrays. BLAS is quicker to call, but would wake its threads."""
    return float(np.vdot(a, b) if a.size <= 4096 else np.einsum("kj,kj", a, b))


def loss_and_gradient(loss: Loss, rows: Rows, Z: Array) -> tuple[float, Array]:
    return mean_loss(loss, Z, rows.y, rows.weight), loss_gradient(loss, rows, Z)


def block_loss(loss: Loss, theta: Array, rows: Rows) -> tuple[float, Array]:
    """Return one block of rows' contribution to the loss and to its gradient at theta."""
    return loss_and_gradient(loss, rows, rows.scores(theta))


def _block_loss_and_hessian(
    loss: Loss, theta: Array, longest: float | None, rows: Rows
) -> tuple[float, Array, Array, tuple[float]]:
    """The loss, its gradient, its Hessian over all weights, and the longest row's length."""
    Z, blocks = rows.scores(theta), loss.blocks(len(theta))
    everything = np.ones((blocks.shape[1], theta.shape[1]), bool)
    H = block_diag(*(loss_hessian(loss, outputs, everything, rows, Z) for outputs in blocks))
    longest = longest or max(row_norms(A).max() for _, A in rows.X.blocks())
    return *loss_and_gradient(loss, rows, Z), H, (longest,)
