"""What every optimizer is: a generator of iterates for a cost J."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from .._arguments import Parameters
from .._typing import Array
from ..objective.cost import Objective
from ..objective.point import Point
from ..objective.summary import for_solver

Schedule = str | Callable[[int], float]


@dataclass(frozen=True)
class Steps:
    """How the user asked steps to be taken. A solver ignores what it has no use for."""

    learning_rate: float | str = "auto"
    schedule: Schedule = "auto"
    batch_size: int | str | None = "auto"
    shuffle: bool = True
    seed: int = 0
    keep_updates: bool = False
    #: Whether every iterate must be the textbook's: no restarts, and columns as they are.
    textbook: bool = False
    #: Whether the data is one chunk of a stream, and how many rows came before it.
    streaming: bool = False
    rows_seen: int = 0
    #: The ``state`` of an update rule's last iterate, to go on from.
    resume: dict[str, Any] | None = None
    #: The number of epochs that the fit is sure to make, which may make a kernel worth compiling.
    sure_epochs: int = 1


@dataclass(slots=True)
class Iterate:
    """Where an optimizer stands after one iteration or epoch."""

    point: Point
    #: A guess at J - J*. It tells when to check, and proves nothing.
    remaining: float | None = None
    #: Whether to test for convergence here with no effort spared, as if the optimizer had ended.
    test_strictly: bool = False
    #: The weights in the user's units, if known more accurately than ``point`` holds them.
    weights: Array | None = None
    #: The length of ``J.user_gradient`` there, if it is known.
    gradient_norm: float | None = None
    #: For a loss with a kink: a width, and weights near the minimum of the loss smoothed over it.
    smoothed_minimum: tuple[float, Array] | None = None
    #: For update rules: columns of the history, the weights after each update, and the state.
    log: dict[str, float] | None = None
    updates: Array | None = None
    state: dict[str, Any] | None = None

    def user_weights(self, J: Objective) -> Array:
        return J.to_user(self.point.theta) if self.weights is None else self.weights


class Optimizer(Parameters):
    """The base of solvers and update rules. Constructor arguments are searchable parameters."""

    name: str
    default_max_iter = 1000
    default_tol = 1e-6
    #: Whether a duality gap at its own iterates is tight. If not, a reference solve judges them.
    certifiable = True
    #: Whether the judge may form a Hessian for its proof. Not if a solver follows that does better.
    worth_a_hessian = True
    #: Whether it ends by itself, at the minimum to rounding.
    exact = False
    #: Whether its steps may be taken as evidence that the classes are separable.
    shows_separation = True
    #: Whether it computes the answer outright, so that there is no descent to stop early.
    direct = False
    #: Whether it has a use for ``learning_rate``.
    has_rate = False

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
        return self.default_max_iter

    def updates_per_iteration(self, J: Objective, steps: Steps) -> int:
        return 1

    def visits_rows(self, J: Objective, steps: Steps) -> bool:
        """Whether it takes the rows a few at a time, and so needs them in memory."""
        return False

    def obstacle(self, J: Objective) -> str | None:
        """Why it cannot minimise J, if it cannot."""
        return None

    def check_parameters(self) -> None:
        """Raise ``ValueError`` if one of its own parameters is out of range."""

    def prepare(self, J: Objective, steps: Steps) -> Objective:
        """J in the coordinates that it works in."""
        return for_solver(J)

    def first_guess(self, J: Objective, theta: Array) -> Point:
        """Where to start if the user did not say. theta is the usual start."""
        return J.at(theta)

    def iterate(self, J: Objective, point: Point, steps: Steps) -> Iterator[Iterate]:
        """Descend from ``point``, for ever or until no more progress is possible."""
        raise NotImplementedError
