"""When to test an iterate for convergence, and with which bound on J - J*.

A cost that levels off proves nothing, so the test always needs a lower bound on J*. A solver's own
iterates give one, by the duality gap. Its cheap form takes about one pass over the data, and its
tight form takes a Hessian, so we wait until an estimate says that the test will succeed. At the
iterates of a gradient method the duality gap is far from tight. They are compared with a reference
instead, which is one accurate solve by "auto".
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._typing import Array
from ..linalg.factor import EPS
from ..objective.certificate import (
    Certificate,
    best_credible_bound,
    certify,
    duality_gap,
    gap_at_dual_point,
    gap_estimate,
    gap_scale,
)
from ..objective.cost import Objective
from ..objective.hessian import hessian_work
from ..objective.outputs import costs_by_output, has_separate_outputs
from ..objective.point import Point
from ..objective.rounding import cost_noise, score_noise
from ..objective.separation import one_column_separates, separates
from ..optimizers.base import Iterate, Optimizer
from ..optimizers.newton import Newton

#: The multiply-adds of a Hessian that takes only a millisecond or two.
SMALL_HESSIAN = 5e7
#: The multiply-adds, for each entry of X, of a Hessian that takes as long as a few passes.
FEW_PASSES = 300
#: A step that lowers J by less than this fraction of J0 shows that the cost has levelled off.
#: It is a tenth of the default tolerance.
LEVELLED_OFF = 1e-7
#: We look for a separating direction once J has less than this fraction of J0 left to fall.
NEGLIGIBLE_DECREASE = 1e-9
#: Steps converge only linearly if each gains more than this fraction of what the last one did.
LINEAR_RATE = 0.1
#: An output that costs less than this fraction of the mean is quicker to solve again by itself.
TINY_OUTPUT = 0.01
#: After a failed estimate, cheap test or tight test, the iterations must grow by this factor.
AFTER_ESTIMATE, AFTER_CHEAP, AFTER_TIGHT = 1.02, 1.05, 1.3


class Reference(NamedTuple):
    """What a separate, accurate solve found: a lower bound on J, and whether J has no minimum."""

    lowest: float
    separable: bool
    #: If J has separate outputs, the worst of their certificates, given weights and a tolerance.
    certify_outputs: Callable[[Array, float], Certificate] | None = None


class ConvergenceTest:
    """Follows one run of an optimizer. A verdict is "converged", "separable", "stalled" or None."""

    def __init__(
        self,
        J: Objective,
        optimizer: Optimizer,
        tol: float | str,
        reference: Callable[[], Reference] | None,
        may_form_hessian: bool = True,
    ) -> None:
        self.J, self.optimizer, self.reference = J, optimizer, reference
        self.tol = optimizer.default_tol if tol == "auto" else float(tol)
        #: Whether an exact solver may go on to the minimum itself, where its Hessian is small.
        self.may_polish = tol == "auto" and J.data.in_memory
        # In the user's units, a Hessian could hide directions that only look null.
        self.standardized = J.coordinates is not None
        self.by_reference = not optimizer.certifiable or (
            J.has_unpenalized_features and not self.standardized
        )
        self.may_be_tight = self.standardized and may_form_hessian
        #: An upper bound on J - J* at the latest point that was tested.
        self.excess = np.inf
        #: The certificate of the worst output there, if a reference has given one.
        self.worst_output: Certificate | None = None
        self.n_seen = self.next_test = 0
        #: How much J fell in the step before the present one.
        self.last_decrease = np.inf
        #: Whether the optimizer supplies slopes or a smoothed minimum, from which we compute lower
        #: bounds on J*. Under a non-smooth loss it must, as the weights give no useful duality gap.
        self.uses_solver_bounds = J.is_nonsmooth or optimizer.finds_slopes
        #: Those bounds so far.
        self.bounds: list[float] = []
        #: The latest guess at the rows' slopes, if no bound has been computed from it yet.
        self.unused_slopes: Array | None = None

    def certificate(self, point: Point) -> Certificate:
        """What the latest bound shows about this point."""
        # What it costs to round the weights to float64 is no miss, as no weights could do better.
        # The allowance has a limit, beyond which the weights are too large to be of any use.
        J = self.J
        most = max(1e-13 * J.null_cost, 1e-3 * point.cost * J.is_least_squares)
        rounding = min(J.loss.rounding(score_noise(J, point)), most)
        rounding += 8 * EPS * J.baseline.floor_size
        whole = certify(point.cost, min(self.excess, point.cost) - rounding, J.null_cost, self.tol)
        return max(whole, self.worst_output or whole, key=lambda each: each.gap)

    def certificate_above(self, point: Point, lowest: float) -> Certificate:
        """The same from a lower bound on J*."""
        self.excess, self.worst_output = max(point.cost * (1 - 8 * EPS) - lowest, 0.0), None
        return self.certificate(point)

    def verdict(self, iterate: Iterate, before: Point) -> str | None:
        """The reason to stop at this iterate, if there is one."""
        self.n_seen += 1
        if not iterate.test_strictly:
            reason = self._cheap_test(iterate, before)
            if not reason or iterate.point.evaluated_by is self.J.evaluated_by:
                return reason
        iterate.point = self.evaluated(iterate.point)
        if self._passes_at_dual_point(iterate):
            return self.certificate(iterate.point).reason()
        return self.final_verdict(iterate.point, before)

    def evaluated(self, point: Point) -> Point:
        """The point as J itself finds it. An optimizer's own numbers are not taken on trust."""
        return point if point.evaluated_by is self.J.evaluated_by else self.J.at(point.theta)

    def final_verdict(self, point: Point, before: Point) -> str | None:
        """The verdict where the optimizer has ended, with no effort spared."""
        J, reason = self.J, None
        if self.uses_solver_bounds and not self.by_reference:
            self._use_slopes(point)
            reason = self._test_against_bounds(point)
        elif not self.by_reference:
            if J.may_be_separable and self._shows_separation(point, before):
                return "separable"
            # J* is at least 0. But if J may have no minimum, only a duality gap shows that it has.
            self.excess = np.inf if J.may_be_separable else point.cost
            for tight in (False, True) if self.may_be_tight else (False,):
                if self.excess == np.inf or not self.certificate(point).converged:
                    self.excess = min(self.excess, duality_gap(J, point, tight))
            reason = self.certificate(point).reason() if self.excess < np.inf else None
        if reason or self.reference is None:
            return reason
        return self._compare(point) or ("separable" if self.reference().separable else None)

    def _cheap_test(self, iterate: Iterate, before: Point) -> str | None:
        J, point = self.J, iterate.point
        if self.by_reference:
            return self._compare(point)
        if self.uses_solver_bounds:
            return self._test_with_solver_bounds(iterate)
        decrease = abs(before.cost - point.cost)
        remaining = decrease if iterate.remaining is None else iterate.remaining
        is_creeping = self._is_creeping(decrease, remaining)
        self.last_decrease = decrease
        if J.may_be_separable and is_creeping and self._shows_separation(point, before):
            return "separable"
        if self._passes_at_dual_point(iterate):
            return self.certificate(point).reason()
        if remaining == np.inf or self.n_seen < self.next_test:
            return None
        return self._test_if_likely(point, remaining)

    def _is_creeping(self, decrease: float, remaining: float) -> bool:
        """Whether J now falls so slowly that we should look for a separating direction."""
        negligible = NEGLIGIBLE_DECREASE * self.J.null_cost
        if self.optimizer.exact:
            return remaining <= negligible
        # Near a minimum, each inexact Newton step gains far less than the one before. Along a
        # separating direction it gains about 1 / e as much, and would go on so for dozens of steps.
        gains_as_before = decrease > LINEAR_RATE * self.last_decrease
        return isinstance(self.optimizer, Newton) and gains_as_before and decrease <= negligible

    def _test_with_solver_bounds(self, iterate: Iterate) -> str | None:
        """Raise the lower bound on J* if the iterate supplies one, and test against it."""
        from ..objective.nonsmooth_bounds import lower_bound_by_smoothing

        J, point, self.unused_slopes = self.J, iterate.point, iterate.slopes
        if iterate.smoothed_minimum:
            self.bounds.append(lower_bound_by_smoothing(J, *iterate.smoothed_minimum))
        # An exact solver gains these further digits in only an iteration or two.
        aim = self.tol * (1e-4 if self.may_polish and self.optimizer.exact else 1.0)
        if (iterate.remaining or 0.0) <= aim * gap_scale(point.cost, J.null_cost):
            self._use_slopes(point)
        reason = self._test_against_bounds(point)
        return reason if reason and self._holds_for_each_output(point) else None

    def _holds_for_each_output(self, point: Point) -> bool:
        """Whether the gap would be small enough even if all of it lay in the cheapest output.

        ``each_output.py`` solves an output again if not. An optimizer that finds slopes would have
        to start from nothing, so it is quicker to let it go on now. We leave out any output that is
        a tiny part of J, since that would take a very small gap.
        """
        if not (self.optimizer.finds_slopes and has_separate_outputs(self.J)):
            return True
        costs = costs_by_output(self.J, point.theta)[0]
        cheapest = costs.min(where=costs >= TINY_OUTPUT * costs.mean(), initial=point.cost)
        return self.certificate(point).gap * point.cost <= self.tol * cheapest

    def _test_against_bounds(self, point: Point) -> str | None:
        lowest = best_credible_bound(self.bounds, point.cost, self.tol, cost_noise(self.J, point))
        return self.certificate_above(point, lowest).reason()

    def _use_slopes(self, point: Point) -> None:
        from ..objective.nonsmooth_bounds import lower_bound_at_slopes

        if self.unused_slopes is not None:
            found = lower_bound_at_slopes(self.J, self.evaluated(point), self.unused_slopes)
            self.bounds.append(found)
            self.unused_slopes = None

    def _passes_at_dual_point(self, iterate: Iterate) -> bool:
        if iterate.dual_point is None:
            return False
        self.excess = gap_at_dual_point(self.J, iterate.point, iterate.dual_point)
        return self.excess < np.inf and self.certificate(iterate.point).converged

    def _test_if_likely(self, point: Point, remaining: float) -> str | None:
        """Compute a duality gap if it is likely to succeed. ``remaining`` estimates J - J*."""
        J, is_small = self.J, self._hessian_is_small(point)
        allowed = self.tol * gap_scale(point.cost, J.null_cost)
        if self.may_polish and self.optimizer.exact and is_small:
            # The solver is about to reach the minimum itself, in next to no time, so we let it.
            if not J.is_least_squares or J.has_unpenalized_features:
                return None
            allowed, remaining = 1e-8 * allowed, np.inf
        if (self.optimizer.exact or remaining <= 100 * allowed) and not J.has_unpenalized_features:
            if gap_estimate(J, point) <= allowed:
                return self._test(point, tight=False)
            self.next_test = int(self.n_seen * AFTER_ESTIMATE)
        if self.may_be_tight and remaining <= allowed * self._tight_threshold(point, is_small):
            return self._test(point, tight=True)
        return None

    def _test(self, point: Point, tight: bool) -> str | None:
        self.excess = duality_gap(self.J, point, tight)
        if self.excess == np.inf and self.J.may_be_separable:
            if not self.optimizer.exact:  # its steps may never show that J has no minimum
                self.by_reference = self.reference is not None
                return None if self.by_reference else "stalled"
        elif reason := self.certificate(point).reason():
            return reason
        self.next_test = int(self.n_seen * (AFTER_TIGHT if tight else AFTER_CHEAP)) + 1
        return None

    def _tight_threshold(self, point: Point, is_small: bool) -> float:
        """The multiple of the tolerance below which an estimate makes a Hessian worth forming."""
        J = self.J
        if point.loss and point.loss.hessian:  # it has come with the gradient
            return 1e6
        if is_small:
            return 1.0
        # Under L1 the cheap bound lags far behind, and the Hessian covers only the non-zeros.
        work = np.inf if J.penalty.smooth else hessian_work(J, J.penalty.movable(point.theta))
        if work <= FEW_PASSES * J.data.n_stored:
            return 3.0
        return 1e-2 if J.has_unpenalized_features else 1e-5

    def _hessian_is_small(self, point: Point) -> bool:
        movable = self.J.penalty.movable(point.theta)
        return self.standardized and hessian_work(self.J, movable) <= SMALL_HESSIAN

    def _compare(self, point: Point) -> str | None:
        """The verdict from the reference solve."""
        assert self.reference is not None
        reference = self.reference()
        certificate = self.certificate_above(point, reference.lowest)
        if certificate.converged and reference.certify_outputs:
            self.worst_output = reference.certify_outputs(self.J.to_user(point.theta), self.tol)
            certificate = self.certificate(point)
        return (
            "separable" if certificate.converged and reference.separable else certificate.reason()
        )

    def _shows_separation(self, point: Point, before: Point) -> bool:
        J, directions = self.J, (point.theta - before.theta, point.theta)
        if not self.optimizer.shows_separation:
            return False
        if any(separates(J, point, direction) for direction in directions):
            return True
        # Exact steps would line up with a separating direction, but on many columns they are slow.
        has_levelled_off = 0 <= before.cost - point.cost <= LEVELLED_OFF * J.null_cost
        is_large = J.data.in_memory and not self._hessian_is_small(point)
        return has_levelled_off and is_large and one_column_separates(J)
