"""The cost J and its gradient: the chain rule, once, for every loss and storage.

    J(theta) = sum_n s_n loss(y_n, z_n) + penalty(theta),    Z = A theta'

A is the design matrix [X, 1], theta is K x P with the intercepts last, and the row weights s
sum to 1.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from math import sqrt
from typing import Any, cast

import numpy as np

from .._typing import Array
from ..matrices.rows import Dataset, Rows, add_each
from .coordinates import EPS, Coordinates
from .losses import Loss
from .moments import Moments
from .outliers import FAR, HARMLESS, Bulk, Outliers
from .penalty import Penalty
from .precision import entry_errors


@dataclass(frozen=True)
class Point:
    """Weights, with J there and the gradient of its smooth part: the loss and the L2 term."""

    theta: Array
    cost: float
    gradient: Array


def loss_and_gradient(loss: Loss, theta: Array, rows: Rows) -> tuple[float, Array]:
    """These rows' share of the mean loss, and of its gradient (p - y)' diag(s) A."""
    if not rows.knows_scores(theta) and (
        fused := rows.X.gradient_pass(theta, rows.y, rows.weight, loss)
    ):
        rows.keep_scores(theta, fused[0])
        return fused[1:]
    Z = rows.scores(theta)
    R = rows.weight[:, None] * loss.derivative(Z, rows.y)
    return loss.total(Z, rows.y, rows.weight), rows.X.transposed_times(R)


def _evaluate(loss: Loss, extra: Any, theta: Array, rows: Rows) -> tuple[Any, ...]:
    """The loss and gradient, and what the function ``extra`` gathers while the rows are at hand."""
    return *loss_and_gradient(loss, theta, rows), *(extra(loss, theta, rows) if extra else ())


def _standardize(c: Coordinates, variance: Array, rows: Rows) -> Rows:
    y = rows.y - c.y_mean if c.y_mean.any() else rows.y
    return Rows(rows.X.standardized(c.mean, variance, c.scale), y, rows.weight)


@dataclass(frozen=True)
class Objective:
    """J for one data set. If ``coordinates`` is set, ``original`` is J in the user's units."""

    data: Dataset
    loss: Loss
    penalty: Penalty
    intercept: bool
    #: The moments of the data as the user gave it.
    moments: Moments
    coordinates: Coordinates | None = None
    original: "Objective | None" = None
    #: What has been worked out from the data alone, so that a path of penalties shares it.
    derived: dict[str, Any] = field(default_factory=dict, repr=False)
    #: The latest Hessian, which a solver and the stopping test share.
    memo: dict[str, Any] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def shape(self) -> tuple[int, int]:
        """The shape of theta."""
        return len(self.moments.y_mean), len(self.penalty.l1)

    @property
    def rows(self) -> Rows:
        """The data, for algorithms that need it in memory."""
        return cast(Rows, self.data)

    def at(self, theta: Array) -> Point:
        """J and its gradient at theta, which must not be changed afterwards."""
        latest = self.derived.get("latest")
        if latest is None or latest[0] is not theta:
            if "gram" in self.derived:
                self.derived["gram"].offer_scores(theta)
            work = partial(_evaluate, self.loss, self.derived.get("with_gradient"), theta)
            latest = self.derived["latest"] = theta, *self.data.reduce(work, add_each)
        decay = self.penalty.l2 * theta
        penalty = self.penalty.l1_value(theta) + float(np.einsum("kj,kj", decay, theta)) / 2
        return Point(theta, latest[1] + penalty, np.add(decay, latest[2], out=decay))

    def batch_gradient(self, theta: Array, batch: Array) -> Array:
        """The smooth part's gradient, as one batch of rows estimates it."""
        A, y = self.rows.X.take_rows(batch), self.rows.y[batch]
        R = self.relative_weight[batch, None] * self.loss.derivative(A.times(theta), y)
        return A.transposed_times(R) / len(batch) + self.penalty.l2 * theta

    @cached_property
    def n_weighted(self) -> int:
        """The number of rows that count: a row of weight 0 is as good as absent."""
        return int(np.count_nonzero(self.rows.weight)) if self.data.in_memory else self.data.n_rows

    @cached_property
    def relative_weight(self) -> Array:
        """s_n / mean(s)."""
        return self.rows.weight * self.n_weighted

    @property
    def standardized(self) -> "Objective":
        """The same cost, as a function of the weights on centred and scaled columns."""
        if self.coordinates is not None:
            return self
        decisive = np.where(
            self.penalty.free, -1.0, self.penalty.l2
        )  # all that the scales depend on
        if not np.array_equal(self.derived.get("scaled_for", ()), decisive):
            c = Coordinates.of(self.precise_moments, self.loss, self.penalty, self.intercept)
            data = self.data.map(partial(_standardize, c, self.moments.variance))
            self.derived.update(scaled_for=decisive, standardized=(c, data, {}))
        c, data, derived = self.derived["standardized"]
        penalty = c.rescale(self.penalty)
        return Objective(data, self.loss, penalty, self.intercept, self.moments, c, self, derived)

    @cached_property
    def ridge(self) -> Array:
        """The L2 strength that would hold each feature's weight about as tightly as the penalty."""
        m, l1, l2 = self.moments, self.penalty.l1, self.penalty.l2
        # The L1 term is at most J*, and so at most the cost of using no feature.
        offset = m.y_mean @ m.y_mean if self.loss.quadratic else len(m.y_mean)
        most = self.null_cost + offset * (not self.intercept)
        return (l2 + l1**2 / max(most, 1e-290))[: len(m.mean)]

    @cached_property
    def loosely_held(self) -> Array:
        """The features whose weights may grow until a small part of their spread matters."""
        m = self.moments
        return m.variance + (not self.intercept) * m.mean**2 > FAR**2 * self.ridge

    @cached_property
    def outliers(self) -> Outliers | None:
        """The outliers that matter under this penalty, if any. J is in the user's units."""
        m = self.moments
        if self.coordinates is not None or not self.loosely_held.any():
            return None
        not_0_or_1 = np.abs(m.variance - m.mean * (1 - m.mean)) > 1e-9 * m.variance
        columns = np.flatnonzero(self.loosely_held & not_0_or_1)
        bulk = m.bulk or Bulk.of(self.rows, columns)
        center, width = bulk.center, np.sqrt(bulk.width**2 + self.ridge)
        found = Outliers.of(m.mean, m.variance, center, width)
        if found is None or found.excess.max() < HARMLESS:
            return found
        # A column that only the far rows use has two values, and so no bulk to stand out from.
        rest = self.data.map(found.without).reduce(Moments.of)
        theirs = (rest.variance == 0) & (self.ridge > 0) & (m.variance > HARMLESS**2 * self.ridge)
        center, width = np.where(theirs, [rest.mean, np.sqrt(self.ridge)], [center, width])
        return Outliers.of(m.mean, m.variance, center, width) if rest.weight else found

    @cached_property
    def has_far_rows(self) -> bool:
        """Whether a few rows hold the outliers of many columns, which then look all alike."""
        far = self.outliers
        return far is not None and 0 < self.data.reduce(far.count) < len(far.columns)

    @cached_property
    def precise_moments(self) -> Moments:
        """The moments, with no more allowance for float32's rounding than the data needs."""
        m = self.moments
        if not (m.single and self.has_free_features):
            return m
        return replace(m, eps=entry_errors(self.data, m, self.outliers))

    def to_user(self, theta: Array) -> Array:
        return theta if self.coordinates is None else self.coordinates.to_user(theta)

    def from_user(self, theta: Array) -> Array:
        if self.coordinates is None:
            return theta
        # Along a path each fit starts where the last one ended, and J is known there.
        latest = self.derived.get("latest")
        if latest is not None and np.array_equal(self.to_user(latest[0]), theta):
            return latest[0]
        return self.coordinates.from_user(theta)

    def user_gradient(self, point: Point) -> Array:
        """J's smallest subgradient with respect to the weights in the user's units."""
        gradient = self.penalty.smallest_subgradient(point.theta, point.gradient)
        return gradient if self.coordinates is None else self.coordinates.gradient_to_user(gradient)

    def intercept_only(self) -> Array:
        """The best weights that use no feature, in the user's units."""
        theta = np.zeros(self.shape)
        if self.intercept:
            theta[:, -1] = self.loss.link(self.moments.y_mean[None])[0]
        return theta

    @cached_property
    def null_cost(self) -> float:
        """J0, the cost of the intercept-only model. For a constant y, that of predicting 0."""
        p = self.moments.y_mean
        if self.loss.quadratic:
            return float(self.moments.y_variance.sum() or p @ p) / 2
        p = np.clip(p if self.loss.coupled else np.append(p, 1 - p), 1e-300, 1)
        return float(-p @ np.log(p))

    @cached_property
    def has_free_features(self) -> bool:
        return bool(self.penalty.free.sum() > self.intercept)

    @property
    def may_be_separable(self) -> bool:
        """Whether J could fall for ever as some weights grow."""
        return self.has_free_features and not self.loss.quadratic

    def gradient_noise(self, point: Point) -> float:
        """The rounding error in the gradient along a column of spread 1."""
        return 8 * EPS * sqrt(point.cost + self.loss.quadratic * self.null_cost)

    def weak_noise(self, point: Point) -> float:
        """The same along a near-null direction, in which the residuals' own errors cancel."""
        return EPS * sqrt(point.cost)

    def score_noise(self, point: Point) -> float:
        """The rounding error in a score. It grows with the weights, whose terms may cancel."""
        return 0.0 if self.coordinates is None else EPS * float(np.abs(point.theta).sum())

    def cost_noise(self, point: Point) -> float:
        """The rounding error in J."""
        error = self.score_noise(point)
        return 8 * EPS * point.cost + error * (sqrt(point.cost) + error)
