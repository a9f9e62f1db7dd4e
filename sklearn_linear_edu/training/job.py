"""What training is asked to do, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from .._typing import Array
from ..objective.cost import Objective
from ..optimizers.base import Optimizer, Steps

Weights = Callable[[], Array]
#: Called after each iteration with its number, the most there will be, the cost, and functions that
#: give the weights before and after it. It returns True to stop the fit.
Observer = Callable[[int, int, float, Weights, Weights], bool]
#: More iterations than any fit will make.
UNLIMITED = 2**31 - 1
#: A ``max_iter`` below this may cut a fit short, and then its route and its start matter.
AMPLE = 100


@dataclass(slots=True)
class Record:
    """The columns of the history, and the weights along the way if they were kept."""

    columns: dict[str, Array]
    path: Array | None


@dataclass(slots=True)
class Job:
    """How to minimise a cost. Weights are in the user's units."""

    #: None chooses for itself.
    optimizer: Optimizer | None = None
    steps: Steps = field(default_factory=Steps)
    start: Array | None = None
    max_iter: int | None = None
    tol: float | str | None = "auto"
    #: Whether ``tol`` and ``max_iter`` may be meant as scikit-learn means them.
    #: ``script_tolerance.py`` explains that.
    tol_only_tightens: bool = False
    #: Whether ``max_iter`` may have been chosen with Newton's few steps in mind.
    max_iter_counts_newton_steps: bool = False
    validation: Objective | None = None
    #: Whether the history's score is the accuracy, or else R2.
    classifies: bool = False
    #: Stop after this many iterations without a better validation loss.
    patience: int | None = None
    keep_path: str | None = None
    observers: tuple[Observer, ...] = ()
    #: The history, and the level to measure divergence against, of a fit that this one continues.
    earlier: Record | None = None
    level: float | None = None

    @property
    def is_unhurried(self) -> bool:
        return self.max_iter is None or self.max_iter >= AMPLE

    def observers_stop(self, done: int, limit: int, cost: float, *weights: Weights) -> bool:
        """Show an iteration to every observer, even after one has asked to stop."""
        return any([observe(done, limit, cost, *weights) for observe in self.observers])


@dataclass(slots=True)
class Result:
    theta: Array
    cost: float
    optimizer: Optimizer
    reason: str
    #: The relative gap and its tolerance, NaN if not judged, and a lower bound on the cost.
    gap: float
    tol: float
    lowest: float
    level: float
    state: dict[str, Any] | None
    record: Record
    #: Whether the search for the least norm, among the minima of least squares, fell short.
    may_be_long: bool = False
