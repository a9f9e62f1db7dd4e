"""The group lasso in the interior-point method, by second-order cones.

``objective/group_norms.py`` defines ``unit`` and ``radius``.

For one group, let x = unit * w. We replace radius |x| by radius * height, with the constraint
|x| <= height. Its dual variable is the penalty's slope s, with |s| <= radius. The group adds
radius * height - s'x to the duality gap, and counts as one product that is to equal mu.

Newton's step is that of Nesterov and Todd (1997). Alizadeh and Goldfarb (2003), "Second-order cone
programming", derive its formulas. Each array here has an entry for each penalised column, so a
number that belongs to a whole group, such as its height, is repeated for its columns.
"""

import numpy as np

from ..._typing import Array
from ...objective.group_norms import GroupNorms
from ..piecewise_linear import PiecewiseProblem, Solution
from .rank_one_blocks import RankOneBlocks
from .terms import NewtonStep, Terms, Variables


class GroupTerms(Terms):
    """The rows' terms, and one cone for each group."""

    def __init__(self, problem: PiecewiseProblem, use_stable_system: bool = False) -> None:
        super().__init__(problem, use_stable_system)
        penalty = problem.penalty
        assert isinstance(penalty, GroupNorms)
        self.members = np.flatnonzero(penalty.strength)
        self.unit, self.radius = penalty.unit[self.members], penalty.radius[self.members]
        labels, self.group = np.unique(penalty.group[self.members], return_inverse=True)
        self.moves_together = True
        self.n_products += len(labels)
        self.n_members = self.sums(np.ones(len(self.members)))

    def sums(self, values: Array) -> Array:
        """Return each column's sum of the values over its group."""
        return np.bincount(self.group, values)[self.group]

    def x(self, variables: Variables) -> Array:
        return self.unit * variables.w[self.members]

    def gap(self, now: Variables) -> float:
        of_groups = self.radius @ (now.heights / self.n_members) - now.group_slopes @ self.x(now)
        return super().gap(now) + float(of_groups)

    def cost(self, now: Variables) -> float:
        return super().cost(now) + float(self.radius @ (now.heights / self.n_members))

    def start(self) -> Variables:
        rows = super().start()
        mu = super().gap(rows) / rows.parts.size
        return rows._replace(heights=mu / self.radius, group_slopes=0 * self.radius)

    def at_guess(self, guess: Solution, gradient: Array) -> Variables:
        # A sign constraint can cancel any positive entry of the gradient.
        for_constraints = np.maximum(gradient, 0) * self.problem.penalty.positive
        point = super().at_guess(guess, for_constraints)
        # The groups' slopes s are to cancel what is left, as far as |s| <= radius allows.
        s = -(gradient - for_constraints)[self.members] / self.unit
        s /= np.maximum(np.sqrt(self.sums(s**2)) / self.radius, 1)
        # The least height that the constraint |x| <= height allows gives the lowest cost.
        return point._replace(heights=np.sqrt(self.sums(self.x(point) ** 2)), group_slopes=s)

    def linearized(self, now: Variables) -> NewtonStep:
        return _GroupStep(self, now)

    def overshoots(self, now: Variables, step: Variables) -> Array:
        primal = self._overshoot(now.heights, self.x(now), step.heights, self.x(step))
        dual = self._overshoot(self.radius, now.group_slopes, 0.0, step.group_slopes)
        return np.maximum(super().overshoots(now, step), [primal, dual])

    def _overshoot(self, t: Array, x: Array, dt: Array | float, dx: Array) -> float:
        """Return 1 / length for the first length at which |x + length dx| = t + length dt."""
        # Squaring both sides gives a length^2 + 2 b length + c = 0.
        a, b, c = dt**2 - self.sums(dx**2), t * dt - self.sums(x * dx), t**2 - self.sums(x**2)
        return float(((np.sqrt((b**2 - a * c).clip(0)) - b) / c).max(initial=0.0))

    def weights(self, now: Variables) -> Array:
        w, room = super().weights(now), 1 - np.sqrt(self.sums(now.group_slopes**2)) / self.radius
        w[self.members[now.heights / self.unit < room * self.size]] = 0.0
        return w


class _GroupStep(NewtonStep):
    """To first order, a group's slope changes by ds = D dx - e.

    The matrix D is k (I - 2 u u' / (1 + 2 u'u)), and its inverse is (I + 2 u u') / k. The number k
    and the vector u are the scaling of Nesterov and Todd, and e depends on mu.
    """

    terms: GroupTerms

    def __init__(self, terms: GroupTerms, now: Variables) -> None:
        x, s = terms.x(now), now.group_slopes
        # Each of these two measures how far a point lies inside its cone.
        self.primal_depth = np.sqrt(now.heights**2 - terms.sums(x**2))
        dual_depth = np.sqrt(terms.radius**2 - terms.sums(s**2))
        gap = terms.radius * now.heights - terms.sums(s * x)
        normalizer = np.sqrt(2 + 2 * gap / (self.primal_depth * dual_depth))
        self.k = dual_depth / self.primal_depth
        self.u = (s / dual_depth + x / self.primal_depth) / normalizer
        self.u_squared = terms.sums(self.u**2)
        super().__init__(terms, now)
        self.gradient[terms.members] += terms.unit * s

    def penalty_matrix(self) -> tuple[Array, RankOneBlocks]:
        terms, diagonal = self.terms, self.diagonal()
        of_cone, of_constraint = self.k * terms.unit**2, diagonal[terms.members]
        diagonal[terms.members] = total = of_cone + of_constraint
        # A sign constraint adds to the diagonal of D. Let f be the cone's fraction of the new
        # diagonal. By the formula of Sherman and Morrison, the inverse is (diag(f) + 2 v v') / k,
        # where v = f u / sqrt(1 + 2 sum((1 - f) u^2)). With no constraint, f = 1 and v = u.
        f, one_minus_f = of_cone / total, of_constraint / total
        v = f * self.u / np.sqrt(1 + 2 * terms.sums(one_minus_f * self.u**2))
        U = RankOneBlocks(np.zeros(len(diagonal)), np.zeros(len(diagonal), int))
        U.u[terms.members] = np.sqrt(2 / self.k) * v / terms.unit
        U.group[terms.members] = terms.group
        return diagonal, U

    def towards(self, mu: float, predictor: Variables | None = None) -> Variables:
        terms, now, u = self.terms, self.now, self.u
        u_height, q = np.sqrt(1 + self.u_squared), 1 + 2 * self.u_squared
        # On the central path, (radius, s) = mu (height, x) / depth^2. These are the two misses.
        radius_miss = mu * now.heights / self.primal_depth**2 - terms.radius
        slope_miss = mu * terms.x(now) / self.primal_depth**2 - now.group_slopes
        if predictor is not None:
            on_radius, on_slope = self._second_order_term(predictor)
            radius_miss, slope_miss = radius_miss - on_radius, slope_miss + on_slope
        e = 2 * u * u_height * radius_miss / q - slope_miss
        g = -self.gradient
        g[terms.members] += terms.unit * e
        step = self.solve(mu, predictor, g)
        along = terms.sums(u * terms.x(step))
        return step._replace(
            heights=(radius_miss / self.k + 2 * u_height * along) / q,
            group_slopes=self.k * (terms.x(step) - 2 * u * along / q) - e,
        )

    def _second_order_term(self, predictor: Variables) -> tuple[Array, Array]:
        """Return Mehrotra's correction, which for a row is dp db / p.

        For a cone, the product of (a, x) and (b, y) is (a b + x'y, a y + b x). The product and the
        division are taken on scaled variables, and the result is scaled back.
        """
        terms, sums = self.terms, self.terms.sums
        a, x = self._scaled(predictor.heights, terms.x(predictor), -self.u)
        b, y = self._scaled(0.0, -predictor.group_slopes, self.u)
        c, z = a * b + sums(x * y), a * y + b * x
        # Divide (c, z) by the point (a, x).
        a, x = self._scaled(self.now.heights, terms.x(self.now), -self.u)
        b = (a * c - sums(x * z)) / self.primal_depth**2
        return self._scaled(b, (z - b * x) / a, -self.u)

    def _scaled(self, a: Array | float, x: Array, u: Array) -> tuple[Array, Array]:
        """Apply the hyperbolic rotation that takes (1, 0) to (sqrt(1 + u'u), u). -u undoes it."""
        height, along = np.sqrt(1 + self.u_squared), self.terms.sums(u * x)
        return height * a + along, x + u * (a + along / (1 + height))
