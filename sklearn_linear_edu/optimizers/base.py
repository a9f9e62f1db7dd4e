"""The interface of an optimizer: given a cost J, it yields one iterate after another."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from .._arguments import Parameters
from .._typing import Array
from ..objective.cost import Objective
from ..objective.point import Point
from ..objective.summary import for_solver
from .epoch import Batches

Schedule = str | Callable[[int], float]


@dataclass(frozen=True, eq=False)
class Steps:
    """The user's settings for taking steps. An optimizer ignores those that it does not need."""

    learning_rate: float | str = "auto"
    schedule: Schedule = "auto"
    batch_size: int | str | None = "auto"
    shuffle: bool = True
    seed: int = 0
    keep_updates: bool = False
    #: Whether to run the method exactly as published, with no restarts and no rescaled columns.
    textbook: bool = False
    #: Whether the data is one chunk of a stream, and how many rows came before it.
    streaming: bool = False
    rows_seen: int = 0
    #: The ``state`` of an update rule's last iterate, from which this fit continues.
    resume: dict[str, Any] | None = None
    #: For a loss made of two lines, a guess at the rows' slopes to go with the starting weights.
    start_slopes: Array | None = None


@dataclass(slots=True, eq=False)
class Iterate:
    """Where an optimizer stands after one iteration or epoch."""

    point: Point
    #: An estimate of J - J*, the cost above its minimum. It is not a bound, so it only decides when
    #: to run the convergence test.
    remaining: float | None = None
    #: Whether to run the full convergence test here, as if the optimizer had ended.
    test_strictly: bool = False
    #: A guess at the rows' derivatives at the minimum, if it is likely to prove convergence.
    dual_point: Array | None = None
    #: The weights in the user's units, if known more accurately than ``point`` holds them.
    weights: Array | None = None
    #: The length of ``J.user_gradient`` there, if it is known.
    gradient_norm: float | None = None
    #: For a non-smooth loss, the width over which it was smoothed, and weights near the minimum of
    #: that smoothed loss.
    smoothed_minimum: tuple[float, Array] | None = None
    #: For a loss made of two lines, a guess at each row's slope at the minimum.
    slopes: Array | None = None
    #: An update rule also reports its entries for the history, the epoch's batches, the weights
    #: after each update, and the state that it needs to continue.
    log: dict[str, float] | None = None
    batches: Batches | None = None
    updates: Array | None = None
    state: dict[str, Any] | None = None

    def user_weights(self, J: Objective) -> Array:
        return J.to_user(self.point.theta) if self.weights is None else self.weights


class Optimizer(Parameters):
    """The base of solvers and update rules. Constructor arguments are searchable parameters."""

    name: str
    default_max_iter = 1000
    default_tol = 1e-6
    #: Whether the duality gap at its iterates is close to their true error. If not, the convergence
    #: test compares them with an accurate reference solution.
    certifiable = True
    #: Whether it stops by itself, and if left to run, reaches the minimum up to rounding error.
    exact = False
    #: Whether its steps may be taken as evidence that the classes are separable.
    shows_separation = True
    #: Whether it computes the answer outright, so that there is no descent to stop early.
    direct = False
    #: Whether it uses ``learning_rate``.
    has_rate = False
    #: Whether a non-smooth loss must be smoothed for it.
    needs_smoothing = True
    #: Whether its iterates come with ``slopes``, from which the convergence test takes its bound.
    finds_slopes = False
    #: Whether it is an ``UpdateRule``, and whether ``partial_fit`` can use it.
    is_update_rule = streams = False

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if not hasattr(cls, "name"):
            cls.name = cls.__name__

    def takes_rate(self, steps: Steps) -> bool:
        """Whether it steps at a rate that the user gave."""
        return self.has_rate and steps.learning_rate != "auto"

    def stability(self) -> float | None:
        """The largest learning_rate * curvature at which full batches converge, if there is one."""
        return None

    def iteration_limit(self, J: Objective, steps: Steps) -> int:
        """Return the most iterations to run if the user did not set ``max_iter``."""
        return self.default_max_iter

    def updates_per_iteration(self, J: Objective, steps: Steps) -> int:
        """Return how many times one iteration changes the weights."""
        return 1

    def visits_rows(self, J: Objective, steps: Steps) -> bool:
        """Whether it takes the rows a few at a time, and so needs them in memory."""
        return False

    def obstacle(self, J: Objective) -> str | None:
        """Return the reason why this optimizer cannot minimise J, or None if it can."""
        return None

    def check_parameters(self) -> None:
        """Raise ``ValueError`` if one of its own parameters is out of range."""

    def prepare(self, J: Objective, steps: Steps) -> Objective:
        """Return J in the coordinates that this optimizer works in, such as rescaled columns."""
        return for_solver(J)

    def first_guess(self, J: Objective, theta: Array) -> Point:
        """Return the starting point if the user gave none. theta holds the default weights."""
        return J.at(theta)

    def iterate(self, J: Objective, point: Point, steps: Steps) -> Iterator[Iterate]:
        """Yield iterates from ``point`` until the caller stops or no progress is possible."""
        raise NotImplementedError
