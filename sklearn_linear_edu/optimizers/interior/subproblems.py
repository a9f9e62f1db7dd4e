"""What the ways of solving a problem through a smaller one have in common.

Each way is a generator of solutions to the whole problem. A solution claims a gap of 0 if it is
worth testing, and an infinite one if it is known to be wrong. The caller stops asking for more once
the fit has converged.

Each also takes a ``guess``, such as the solution at the previous alpha of a path. If there is one,
its estimated duality gap is at most the fraction ``NEAR_GAP`` of its cost.
"""

from collections import deque
from collections.abc import Callable, Iterator

from ..piecewise_linear import PiecewiseProblem, Solution

#: A guess saves time if its relative gap is at most this. A worse one is slower than none at all.
NEAR_GAP = 0.25
#: The relative gap for a solve that only has to show which rows or columns matter.
ROUGH_GAP = 1e-3
#: The relative gap for a solve that may be the last.
FINAL_GAP = 1e-11

#: A function like ``central_path``. It takes a problem, and perhaps a relative gap and a guess.
Solver = Callable[..., Iterator[Solution]]


def is_within(relative_gap: float, problem: PiecewiseProblem, solution: Solution) -> bool:
    """Whether the solution's duality gap is at most this fraction of its cost."""
    return solution.gap <= relative_gap * problem.cost(solution.w)


def last(solutions: Iterator[Solution]) -> Solution | None:
    """Run a solver to its end, and return its last solution, if it has any."""
    return next(iter(deque(solutions, maxlen=1)), None)
