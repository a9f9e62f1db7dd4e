"""A primal-dual interior-point method, for a loss made of two lines.

``piecewise_linear.py`` has the notation. We split each residual into a positive and a negative
part, r = p - q, and call the distances of its slope from the two ends a = R - low and b = high - R.
The solution is then the point with p, q, a, b >= 0 at which

    A'R + l2 w = 0,      p b = 0,      q a = 0

The last two say that a residual above 0 has the slope ``high``, and one below 0 the slope ``low``.
Newton's method would get stuck wherever a factor reaches 0. So we ask for p b = q a = mu > 0
instead, and take Newton steps on these equations while mu falls to 0. The solutions for all mu form
the central path, and the sum of the products is the duality gap. This is the predictor-corrector
method of Mehrotra (1992), as Portnoy and Koenker (1997) use it for quantile regression.

Huber's loss and the squared hinge round the corner off with a parabola, r^2 / (2 width). That
changes only the split, which becomes r = width R + p - q. Where p and q are both 0, the slope is
then R = r / width, which is that of the parabola.
"""

from collections.abc import Iterator
from functools import partial

from ..data.matrix import MOST_COPIED_ENTRIES
from ..kernels.choice import kernel_or
from .base import Steps
from .interior.group_terms import GroupTerms
from .interior.near_rows import on_near_rows
from .interior.row_space import in_row_space
from .interior.some_columns import has_many_columns, on_columns_in_use, on_some_columns
from .interior.stable_system import suits_stable_system
from .interior.subproblems import FINAL_GAP, NEAR_GAP, is_within, last
from .interior.terms import Terms, Variables
from .piecewise_linear import PiecewiseLinearSolver, PiecewiseProblem, Solution

#: A step goes this fraction of the way to where some p, q, a or b would reach 0.
FRACTION_TO_BOUNDARY = 0.995
#: The method usually needs 10 to 30 steps, whatever the data. It gives up after this many.
MOST_STEPS = 80
#: At this duality gap, relative to the cost, only rounding error is left.
SMALLEST_GAP = 1e-13
#: A guess with this relative gap needs no step, as when a weaker penalty has the same solution.
SOLVED_GAP = 1e-9


class InteriorPoint(PiecewiseLinearSolver):
    """Follow the central path of the linear or quadratic program (Portnoy and Koenker, 1997).

    It takes the hinge, squared hinge, quantile or Huber loss, under any built-in penalty. Each of
    its 10 to 30 iterations factors a matrix as large as the number of columns or of rows, whichever
    is less. On large or wide data an iteration is a whole solve of a smaller problem, such as one
    without the rows that are far from the fit. Under "auto", small data is solved in one iteration
    too. Along a path, a fit can start from the weights and the rows' slopes of the one before.
    A fitted model does not keep those slopes, so ``warm_start`` saves nothing.

    With an L1 or group penalty on many columns, dual coordinate descent chooses the columns to
    solve on. If it leaves thousands of them, it may itself go on to ``tol``, as that is faster.

    Examples
    --------
    >>> from sklearn_linear_edu import GeneralizedRegressor
    >>> median = GeneralizedRegressor(0, loss="quantile", optimizer=InteriorPoint())
    >>> median.fit([[0], [1], [2], [3], [4]], [1, 3, 50, 7, 9]).coef_.round(6)
    array([2.])
    """

    name = "interior_point"
    default_max_iter = MOST_STEPS + 1
    exact = True
    #: Whether to yield each step. On small data, recording and testing them takes as long as the
    #: steps themselves, so "auto" asks only for the last.
    yields_each_step = True

    def solve(
        self, problem: PiecewiseProblem, steps: Steps, guess: Solution | None
    ) -> Iterator[Solution]:
        return central_path(problem) if steps.textbook else self._fastest_first(problem, guess)

    def _fastest_first(
        self, problem: PiecewiseProblem, guess: Solution | None
    ) -> Iterator[Solution]:
        """Yield ever more careful solutions. We are asked for more only until one has converged."""
        if guess and not is_within(NEAR_GAP, problem, guess):
            guess = None  # from a poor guess, the method takes more steps than from its usual start
        if guess and is_within(SOLVED_GAP, problem, guess):
            yield guess._replace(gap=0.0)  # a gap of 0 asks for the convergence test
        # A smaller problem usually gives the solution.
        on_a_part = on_some_columns if has_many_columns(problem, guess) else on_near_rows
        yield from on_a_part(problem, central_path, guess)
        if problem.penalty.smooth:
            yield from in_row_space(problem, central_path, guess)
        yield from self._on_whole_problem(problem, guess)

    def _on_whole_problem(
        self, problem: PiecewiseProblem, guess: Solution | None
    ) -> Iterator[Solution]:
        """Yield the solution from the guess, then from the usual start, and then with more care."""
        if _gains_from_a_copy(problem):
            problem = problem.made_dense()
        if guess and (found := last(central_path(problem, FINAL_GAP, guess))):
            yield found._replace(gap=0.0)
        found = None
        for found in central_path(problem, SMALLEST_GAP if self.yields_each_step else FINAL_GAP):
            if self.yields_each_step:
                yield found
        if found:
            yield found._replace(gap=0.0)
        # If that fails too, rounding is the cause. We first solve again with the more accurate
        # linear system, and then without the columns whose weights were rounded to 0.
        use_stable_system = suits_stable_system(problem)
        solve = partial(central_path, use_stable_system=use_stable_system)
        if use_stable_system and (found := last(solve(problem)) or found):
            yield found._replace(gap=0.0)
        if found:
            yield from on_columns_in_use(problem, solve, found)


def _gains_from_a_copy(problem: PiecewiseProblem) -> bool:
    """Whether A is wide, dense and small, so that it is best standardised once for all steps."""
    N, P = problem.A.shape
    return N < P and N * P == problem.A.n_stored <= MOST_COPIED_ENTRIES // 2


def central_path(
    problem: PiecewiseProblem,
    relative_gap: float = SMALLEST_GAP,
    guess: Solution | None = None,
    use_stable_system: bool = False,
) -> Iterator[Solution]:
    """Yield the solution after each step, until the duality gap is this fraction of the cost.

    The steps start near the ``guess``, if there is one. With ``use_stable_system``, they solve the
    slower, more accurate system of ``stable_system.py``.
    """
    terms = (GroupTerms if problem.penalty.has_groups else Terms)(problem, use_stable_system)
    now = terms.start()
    first_gap = terms.gap(now)
    if guess:
        now = terms.start_near(guess, now)
    step = kernel_or(predictor_corrector) if terms.suits_kernel else predictor_corrector
    gap = least_gap = terms.gap(now)
    for _ in range(MOST_STEPS):
        # The kernel returns None if its plain Cholesky factorisation fails.
        now = step(terms, now) or predictor_corrector(terms, now)
        gap = terms.gap(now)
        if not 0 < gap < 10 * least_gap:  # rounding has spoiled the step
            return
        least_gap = min(least_gap, gap)
        yield Solution(terms.weights(now), terms.slopes(now)[: terms.N], gap)
        if gap <= relative_gap * max(terms.cost(now), 1e-10 * first_gap):
            return


def predictor_corrector(terms: Terms, now: Variables) -> Variables:
    """Take one step of Mehrotra's method."""
    newton_step, gap = terms.linearized(now), terms.gap(now)
    # The predictor aims at mu = 0. The more it achieves, the lower the mu that we settle for.
    predictor = newton_step.towards(0.0)
    fraction_left = terms.gap(terms.moved(now, predictor, 1.0)) / gap
    mu = fraction_left**3 * gap / terms.n_products
    # The corrector also allows for the predictor's second-order term, which Newton leaves out.
    return terms.moved(now, newton_step.towards(mu, predictor), FRACTION_TO_BOUNDARY)
