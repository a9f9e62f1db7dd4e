"""Decide whether an iterate is at the minimum: J - J* <= tol * max(J*, 1e-10 J0)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .._typing import Array
from ..linalg.factor import EPS
from ..objective.certificate import duality_gap, gap_estimate, lower_bound_by_smoothing
from ..objective.cost import Objective, Point
from ..objective.hessian import hessian_work
from ..objective.separation import separates
from ..optimizers.base import Iterate, Optimizer

#: The multiply-adds of a Hessian that is nearly free, a millisecond or two, and of one that costs
#: no more than a few passes, for each entry of X.
NEARLY_FREE, FEW_PASSES = 5e7, 300
#: After a failed estimate, cheap proof or tight one, the iterations must grow by this factor.
AFTER_ESTIMATE, AFTER_CHEAP, AFTER_TIGHT = 1.02, 1.05, 1.3


@dataclass(frozen=True)
class Reference:
    """What a separate, accurate solve found: a lower bound on J, and whether J has no minimum."""

    lowest: float
    separable: bool
    #: If J has separate outputs, the largest relative gap of any, for weights in the user's units.
    largest_gap: Callable[[Array], float] | None = None


class Judge:
    """Watches one optimizer. A cost that levels off prompts a check, but never passes one.

    Solvers are judged by a duality gap at their own iterates. For gradient methods that gap is
    far from tight, so they are held against a ``reference`` solve, made once.
    """

    def __init__(
        self,
        J: Objective,
        optimizer: Optimizer,
        tol: float | str,
        reference: Callable[[], Reference] | None,
    ) -> None:
        self.J, self.optimizer, self.reference = J, optimizer, reference
        self.tol = optimizer.default_tol if tol == "auto" else float(tol)
        self.polish = tol == "auto" and optimizer.exact and J.data.in_memory
        # In the user's units, a Hessian could hide directions that only look null.
        self.standardized = J.coordinates is not None
        self.by_reference = not optimizer.certifiable or (
            J.has_free_features and not self.standardized
        )
        self.may_be_tight = self.standardized and optimizer.worth_a_hessian
        #: A bound on J - J* at the latest point that was checked.
        self.gap = np.inf
        self.seen = self.next_check = 0
        #: For a loss with a kink, the best lower bound on J so far.
        self.lowest = 0.0
        #: The largest relative gap of one output at that point, if a reference has shown it.
        self.output_gap = 0.0

    def gap_above(self, point: Point, lowest: float) -> float:
        """The relative gap, given a lower bound on J."""
        self.gap, self.output_gap = max(point.cost * (1 - 8 * EPS) - lowest, 0.0), 0.0
        return self.relative_gap(point)

    def relative_gap(self, point: Point) -> float:
        # What rounding the weights to float64 costs is no miss: no weights could do better.
        # The allowance has a limit, beyond which the weights are too large to be of any use.
        J = self.J
        most = max(1e-13 * J.null_cost, 1e-3 * point.cost * J.is_least_squares)
        rounding = min(J.loss.rounding(J.score_noise(point)), most)
        rounding += 8 * EPS * J.baseline.floor_size
        gap = max(min(self.gap, point.cost) - rounding, 0.0)
        return max(gap / max(point.cost - gap, 1e-10 * J.null_cost, 1e-300), self.output_gap)

    def verdict(self, iterate: Iterate, before: Point) -> str | None:
        """The reason to stop at this iterate, if there is one."""
        self.seen += 1
        reason = self._verdict(iterate, before)
        if reason and iterate.point.stamp is not self.J.stamp:
            return self.last_word(self.own(iterate.point), before)
        return reason

    def own(self, point: Point) -> Point:
        """The point as J itself finds it. An optimizer's own numbers are not taken on trust."""
        return point if point.stamp is self.J.stamp else self.J.at(point.theta)

    def _verdict(self, iterate: Iterate, before: Point) -> str | None:
        J, point = self.J, iterate.point
        if self.by_reference:
            return self._compare(point)
        if J.has_kinks:
            if iterate.witness:
                self.lowest = max(self.lowest, lower_bound_by_smoothing(J, *iterate.witness))
            return "converged" if self._near(point, self.lowest) else None
        fall = abs(before.cost - point.cost)
        remaining = fall if iterate.remaining is None else iterate.remaining
        settled = self.optimizer.exact and remaining <= 1e-9 * J.null_cost
        if J.may_be_separable and settled and self._separated(point, before):
            return "separable"
        if remaining == np.inf or self.seen < self.next_check:
            return None
        return self._check_if_promising(point, remaining)

    def _check_if_promising(self, point: Point, remaining: float) -> str | None:
        """A proof costs a pass or a Hessian, so it waits until an estimate says it will succeed."""
        J, cheap = self.J, self._hessian_is_cheap(point)
        allowed = self.tol * max(point.cost, 1e-10 * J.null_cost)
        if self.polish and cheap:  # it is about to reach the minimum itself: let it
            if not J.is_least_squares or J.has_free_features:
                return None
            allowed, remaining = 1e-8 * allowed, np.inf
        hopeful = self.optimizer.exact or remaining <= 100 * allowed
        if hopeful and not J.has_free_features:
            if gap_estimate(J, point) <= allowed:
                return self.certify(point, tight=False)
            self.next_check = int(self.seen * AFTER_ESTIMATE)
        if self.may_be_tight and remaining <= allowed * self._patience(point, cheap):
            return self.certify(point, tight=True)
        return None

    def last_word(self, point: Point, before: Point) -> str | None:
        """The verdict where the optimizer has ended, with no effort spared."""
        J = self.J
        if J.has_kinks and not self.by_reference:
            if self._near(point, self.lowest):
                return "converged"
        elif not self.by_reference:
            if J.may_be_separable and self._separated(point, before):
                return "separable"
            self.gap = np.inf if J.may_be_separable else point.cost  # J* is at least 0
            for tight in (False, True) if self.may_be_tight else (False,):
                if self.relative_gap(point) > self.tol or self.gap == np.inf:
                    self.gap = min(self.gap, duality_gap(J, point, tight))
            if self.gap < np.inf and self.relative_gap(point) <= self.tol:
                return "converged"
        if self.reference is None:
            return None
        return self._compare(point) or ("separable" if self.reference().separable else None)

    def _patience(self, point: Point, cheap: bool) -> float:
        """The multiple of the tolerance below which an estimate makes a Hessian worth forming."""
        J = self.J
        if point.loss and point.loss.hessian:
            return 1e6
        if cheap:
            return 1.0
        # Under L1 the cheap bound lags far behind, and the Hessian covers the non-zeros only.
        if (
            not J.penalty.smooth
            and hessian_work(J, J.penalty.movable(point.theta)) <= FEW_PASSES * J.data.n_stored
        ):
            return 3.0
        return 1e-2 if J.has_free_features else 1e-5

    def _hessian_is_cheap(self, point: Point) -> bool:
        return (
            self.standardized
            and hessian_work(self.J, self.J.penalty.movable(point.theta)) <= NEARLY_FREE
        )

    def _compare(self, point: Point) -> str | None:
        assert self.reference is not None
        reference = self.reference()
        if not self._near(point, reference.lowest):
            return None
        if reference.largest_gap:
            self.output_gap = reference.largest_gap(self.J.to_user(point.theta))
            if self.output_gap > self.tol:
                return None
        return "separable" if reference.separable else "converged"

    def _near(self, point: Point, lowest: float) -> bool:
        return self.gap_above(point, lowest) <= self.tol

    def certify(self, point: Point, tight: bool) -> str | None:
        """The verdict by a duality gap."""
        self.gap = duality_gap(self.J, point, tight)
        if self.gap == np.inf and self.J.may_be_separable:
            if not self.optimizer.exact:  # only Newton's steps can show that there is no minimum
                self.by_reference = self.reference is not None
                return None if self.by_reference else "stalled"
        elif self.relative_gap(point) <= self.tol:
            return "converged"
        self.next_check = int(self.seen * (AFTER_TIGHT if tight else AFTER_CHEAP)) + 1
        return None

    def _separated(self, point: Point, before: Point) -> bool:
        directions = point.theta - before.theta, point.theta
        return self.optimizer.shows_separation and any(
            separates(self.J, point, direction) for direction in directions
        )
