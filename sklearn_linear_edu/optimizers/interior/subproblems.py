"""What the ways of solving a problem through a smaller one have in common.

Each way is a generator of solutions to the whole problem. A solution claims a gap of 0 if it is
worth testing, and an infinite one if it is known to be wrong. The caller stops asking for more once
the fit has converged.
"""

from collections import deque
from collections.abc import Callable, Iterator

from ..piecewise_linear import Solution

#: The relative gap for a solve that only has to show which rows or columns matter.
ROUGH_GAP = 1e-3
#: The relative gap for a solve that may be the last.
FINAL_GAP = 1e-11

#: A function like ``central_path``. It takes a problem, and perhaps a relative gap and a guess.
Solver = Callable[..., Iterator[Solution]]


def last(solutions: Iterator[Solution]) -> Solution | None:
    """Run a solver to its end, and return its last solution, if it has any."""
    return next(iter(deque(solutions, maxlen=1)), None)
