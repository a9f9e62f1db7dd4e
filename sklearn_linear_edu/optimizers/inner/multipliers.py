"""The method of multipliers (augmented Lagrangian), for a quadratic plus any convex penalty.

It needs only the penalty's ``prox``. Given a step size t and a multiplier m, which is a guess at
the penalty's slope at the minimum, we replace the penalty by its Moreau envelope:

    min over u of  penalty(u) + |w + t m - u|^2 / (2 t),    reached at u = prox(w + t m, t)

The envelope is smooth, with the gradient (w + t m - u) / t. So a semismooth Newton method minimises
the sum, however ill-conditioned H is (Li, Sun and Toh, 2018). The envelope's gradient there becomes
the next m. Over the rounds w and u approach each other, and the cost at u is at most
(u - w)' H (u - w) / 2 above the minimum.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from ..._typing import Array
from ...linalg.factor import EPS, Factor
from ...objective.regularizer import Regularizer
from ..line_search import zero_of_slope

#: Each round's t is this fraction of the last. A large t is smoother, and a small t is closer to
#: the penalty. t never grows again, as a group could then leave and rejoin the model for ever.
SHRINK = 0.03
#: If H is singular the steps can diverge. We stop once the remaining error grows by this factor.
RUNAWAY = 1e20
#: We give up once more runs of Newton's method than this have missed their aim. It is empirical.
MOST_MISSED_SOLVES = 4


class _Model(NamedTuple):
    """The cost g'(w - start) + (w - start)' H (w - start) / 2 + penalty(w)."""

    H: Array
    g: Array
    start: Array
    penalty: Regularizer

    def slope(self, w: Array) -> Array:
        """The gradient of the quadratic part."""
        return self.g + self.H @ (w - self.start)

    def candidate(self, u: Array) -> _Candidate:
        d, value = u - self.start, self.penalty.nonsmooth_value(u)
        rise = float(self.g @ d + d @ self.H @ d / 2)
        decrease = self.penalty.nonsmooth_value(self.start) - value - rise
        return _Candidate(u, decrease, 10 * EPS * value)


class _Candidate(NamedTuple):
    """Some weights, how far their cost is below the start's, and the rounding error in that."""

    weights: Array
    decrease: float
    noise: float


class _Round(NamedTuple):
    """The minimum w of the quadratic plus one envelope, and the u that ``prox`` makes of it."""

    w: Array
    u: Array
    #: An estimate of how far the cost at u is above the minimum.
    excess: float
    #: How many runs of Newton's method missed their aim.
    n_missed: int


def by_multipliers(H: Array, g: Array, start: Array, w: Array, penalty: Regularizer) -> Array:
    """The minimum of g'(w - start) + (w - start)' H (w - start) / 2 + penalty(w), from w.

    If 20 rounds do not reach it, we return the best point so far, and Newton's next step goes on.
    """
    # A trace of extra curvature keeps the quadratic bounded below despite rounding.
    model = _Model(H + np.diag(1e-13 * H.diagonal()), g, start, penalty)
    best, last = model.candidate(w), _Round(w, w, excess=np.inf, n_missed=0)
    m = penalty.slope_near(w, model.slope(w))
    t, floor, n_missed = _first_step_size(model, w, m), _smallest_tolerance(model, best), 0
    for _ in range(20):
        t = penalty.feasible_steps(SHRINK * t)
        envelope = Envelope(penalty, t, m)
        if not (new := _minimize_with(model, envelope, last, best, floor)):
            break
        m, n_missed = envelope.slope(new.w), n_missed + new.n_missed
        if (found := model.candidate(new.u)).decrease >= best.decrease - found.noise:
            best = found
        converged = new.excess <= max(1e-5 * best.decrease, floor)
        # Below the cost's rounding error, a round must cut ``excess`` tenfold to earn another.
        stalled = last.excess / 10 < new.excess < best.noise
        if converged or stalled or n_missed > MOST_MISSED_SOLVES:
            break
        last = new
    return best.weights


def _first_step_size(model: _Model, w: Array, m: Array) -> Array:
    # No eigenvalue of H exceeds its largest absolute row sum (Gershgorin). In the same way, a
    # gradient step of 1 / (row sum) for each weight cannot overshoot. t starts at least that large.
    stable_step = 1 / np.abs(model.H).sum(axis=1).clip(1e-12 * model.H.max() + 1e-290)
    return np.maximum(stable_step, model.penalty.step_to_cross(w) * (m != 0))


def _smallest_tolerance(model: _Model, first: _Candidate) -> float:
    """Return the smallest distance from the minimum of the cost that is worth aiming at.

    The duality gap needs accurate gradients, so this is far below the cost's rounding error. But it
    stays above what rounding w itself costs, about sum_j H_jj (EPS w_j)^2. The factors 1e-7 and 1e3
    are empirical margins.
    """
    return 1e-7 * first.noise + 1e3 * EPS**2 * float(first.weights**2 @ model.H.diagonal())


def _minimize_with(
    model: _Model, envelope: Envelope, last: _Round, best: _Candidate, floor: float
) -> _Round | None:
    """Minimise the quadratic plus this envelope, or return None if the steps diverge."""
    w, n_missed = last.w, 0
    for _ in range(3):  # Newton's method gets two more tries if it misses its aim
        w, unsolved = _newton(model.H, model.slope, envelope, w, max(1e-5 * best.decrease, floor))
        if unsolved == np.inf or unsolved / RUNAWAY > max(last.excess, floor):
            return None
        u = envelope.prox(w + envelope.t * envelope.m)
        distance = float((u - w) @ model.H @ (u - w)) / 2
        if unsolved <= max(1e-3 * distance, best.noise):
            break
        n_missed += 1
    return _Round(w, u, distance + unsolved, n_missed)


class Envelope:
    """The Moreau envelope of the penalty at w + t m, as a function of w."""

    def __init__(self, penalty: Regularizer, t: Array, m: Array) -> None:
        self.penalty, self.prox, self.t, self.m = penalty, penalty.prox_at(t), t, m

    def slope(self, w: Array) -> Array:
        v = w + self.t * self.m
        return (v - self.prox(v)) / self.t

    def hessian(self, w: Array) -> Array:
        return self.penalty.envelope_hessian(w + self.t * self.m, self.t)


def _newton(
    H: Array, slope: Callable[[Array], Array], envelope: Envelope, w: Array, accuracy: float
) -> tuple[Array, float]:
    """Minimise the quadratic plus the envelope by damped Newton steps.

    Returns the weights, and an estimate of how far their cost is above the minimum. That is
    infinite if the steps diverge.
    """
    damping, before, least = 1e-3, np.inf, np.inf
    for _ in range(20):
        of_quadratic, of_envelope = slope(w), envelope.slope(w)
        gradient, v = of_quadratic + of_envelope, np.abs(w + envelope.t * envelope.m)
        # Where the envelope is linear it has no curvature, and the step could be unbounded. We add
        # a fraction of the curvature of the parabola through 0 with the same slope
        # (Levenberg-Marquardt damping).
        added = damping * np.abs(of_envelope) / v.clip(1e-150)
        d = -Factor(H + envelope.hessian(w) + np.diag(added), None, 0 * w).solve(gradient)
        predicted = -float(gradient @ d)
        least = min(least, abs(predicted))
        if not abs(predicted) / RUNAWAY <= max(least, accuracy):
            return w, np.inf
        along = partial(_slope_along, envelope, w, d, float(of_quadratic @ d), float(d @ H @ d))
        length = zero_of_slope(along, predicted, longest=1e3) if predicted > accuracy else 1.0
        w = w + length * d
        # If no length lowers the cost, w is at the minimum as far as rounding lets us tell.
        if (predicted <= accuracy and d**2 @ added <= predicted / 2) or not length * predicted > 0:
            return w, 0.0
        if abs(predicted - before) <= 0.01 * predicted:  # only rounding is left
            break
        before = predicted
        # Damp less after a long step, and more after a short one.
        damping = min(damping * (0.03 if length > 0.5 else 1.0 if length > 0.1 else 30.0), 1.0)
    return w, predicted


def _slope_along(
    envelope: Envelope, w: Array, d: Array, first: float, curvature: float, length: float
) -> float:
    """Return the derivative along d of the quadratic plus the envelope, at w + length * d."""
    return float(first + length * curvature + envelope.slope(w + length * d) @ d)
