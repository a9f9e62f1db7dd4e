"""What training is asked to do, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from sklearn.metrics import r2_score

from .._typing import Array, Metric
from ..objective.cost import Objective
from ..optimizers.base import Optimizer, Steps

Weights = Callable[[], Array]
#: Called after each iteration with its number, the most there will be, the cost, and functions that
#: give the weights before and after it. It returns True to stop the fit.
Observer = Callable[[int, int, float, Weights, Weights], bool]
#: More iterations than any fit will make.
UNLIMITED = 2**31 - 1
#: A ``max_iter`` below this may stop a fit before the minimum. The result then depends on the
#: algorithm and the starting point, so we must not change those to save time.
AMPLE_MAX_ITER = 100


@dataclass(slots=True, eq=False)
class Record:
    """The columns of the history, and the weights along the way if they were kept."""

    columns: dict[str, Array]
    path: Array | None


@dataclass(slots=True, eq=False)
class Job:
    """How to minimise a cost. Weights are in the user's units."""

    #: None stands for ``optimizer="auto"``, for which ``auto.py`` chooses the algorithm.
    optimizer: Optimizer | None = None
    steps: Steps = field(default_factory=Steps)
    start: Array | None = None
    max_iter: int | None = None
    tol: float | str | None = "auto"
    #: Whether a numeric ``tol`` can only make the fit more accurate than the default. This is for
    #: scripts that were written for scikit-learn, as ``script_tolerance.py`` explains.
    tol_only_tightens: bool = False
    #: Whether ``max_iter`` may have been chosen with Newton's few steps in mind.
    max_iter_counts_newton_steps: bool = False
    #: Whether the convergence test may form a Hessian to tighten its bound.
    test_may_form_hessian: bool = True
    validation: Objective | None = None
    #: The history's score is the accuracy if the model classifies, and otherwise ``metric``.
    classifies: bool = False
    metric: Metric = r2_score
    #: Stop after this many iterations without a better validation loss.
    patience: int | None = None
    keep_path: str | None = None
    observers: tuple[Observer, ...] = ()
    #: The history of the fit that this one continues, if any.
    earlier: Record | None = None
    #: The cost against which that earlier fit measured divergence.
    level: float | None = None
    #: The user's parameters that made ``optimizer="auto"`` stand for gradient descent, if any.
    implied_by: tuple[str, ...] = ()

    @property
    def has_ample_iterations(self) -> bool:
        """Whether ``max_iter`` is high enough that it should not be what ends the fit."""
        return self.max_iter is None or self.max_iter >= AMPLE_MAX_ITER

    def starting_at(self, theta: Array | None, slopes: Array | None) -> Job:
        """Return the job that starts from these weights, and from these slopes of the rows."""
        return replace(self, start=theta, steps=replace(self.steps, start_slopes=slopes))

    def observers_stop(self, done: int, limit: int, cost: float, *weights: Weights) -> bool:
        """Show an iteration to every observer, even after one has asked to stop."""
        return any([observe(done, limit, cost, *weights) for observe in self.observers])


@dataclass(slots=True, eq=False)
class Result:
    """The weights that a fit ended on, their cost, and why it stopped."""

    theta: Array
    cost: float
    optimizer: Optimizer
    reason: str
    #: A bound on the cost's relative distance from its minimum, and the tolerance for that bound.
    #: Both are NaN if convergence was not tested.
    gap: float
    tol: float
    #: A lower bound on the minimum of the cost.
    lowest: float
    #: The cost against which divergence was measured.
    level: float
    #: What an update rule needs in order to continue, such as its momentum.
    state: dict[str, Any] | None
    record: Record
    #: Where least squares has many minima, we search for the one of least norm. This is True if
    #: that search did not finish.
    may_not_be_least_norm: bool = False
    #: The rows' slopes, if the optimizer finds those along with the weights.
    slopes: Array | None = None


class Attempt(NamedTuple):
    """An optimizer to run, and the most iterations to give it. None leaves that to itself."""

    optimizer: Optimizer
    limit: int | None = None
    #: Whether it works on J in the space of the rows, so that its result needs checking on J.
    in_row_space: bool = False
    #: False if a Hessian for the convergence test would take longer than the next attempt.
    test_may_form_hessian: bool = True
