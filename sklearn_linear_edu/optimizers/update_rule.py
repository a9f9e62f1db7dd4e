"""The base class of update rules, and their loop over epochs."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from numbers import Real
from typing import Any

import numpy as np

from .._arguments import signature_parameters
from .._typing import Array
from ..kernels.choice import kernel_or
from ..objective.cost import Objective
from ..objective.curvature import batch_curvature, squared_sizes
from ..objective.outputs import each_output, has_separate_outputs
from ..objective.point import Point
from .base import Iterate, Optimizer, Steps
from .compiled_epoch import compiled_epoch
from .epoch import Batches, State, minibatch_epoch, update
from .schedules import Pace, schedule_factors


class UpdateRule(Optimizer):
    """An optimizer that repeats ``w -= learning_rate * scale * direction``.

    To write your own, name its state and define ``step``. Batches, schedules, penalties, history
    and stopping then work as for the built-in rules. Store each constructor argument under its own
    name, and a search can tune it as ``optimizer__name``. Each fit works on its own copy of the
    rule. Only the built-in rules have compiled loops, so on small batches yours will be slower.

    Attributes
    ----------
    state : tuple of str
        The names of the arrays that the rule carries between updates. Each starts at 0.
    unit_rate : float or None
        A good rate on standardised data, for a rule that divides by the gradient's size.
        ``learning_rate="auto"`` rescales it to the data, or uses 1 / curvature if it is None.

    Examples
    --------
    >>> from sklearn_linear_edu import LinearRegression
    >>> class HeavyBall(UpdateRule):
    ...     state = ("V",)
    ...
    ...     def __init__(self, beta=0.5):
    ...         self.beta = beta
    ...
    ...     def step(self, g, state, t):
    ...         (V,) = state
    ...         V = self.beta * V + g
    ...         return V, 1.0, (V,)
    >>> model = LinearRegression(optimizer=HeavyBall()).fit([[-1], [0], [1]], [1, 3, 5])
    >>> model.optimizer_, model.coef_.round(3)
    ('HeavyBall', array([2.]))
    """

    state: tuple[str, ...] = ()
    unit_rate: float | None = None
    default_batch_size: int | None = 32
    default_tol = 1e-3
    takes_weights = False
    certifiable = False
    has_rate = is_update_rule = streams = True
    needs_smoothing = False  # a rule can follow a subgradient

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        cls.name = cls.__dict__.get("name", cls.__name__)
        fourth = signature_parameters(cls.step)[4:5]  # after self
        cls.takes_weights = any(each.name == "w" or str(each).isidentifier() for each in fourth)

    def step(self, g: Any, state: tuple[Any, ...], t: float) -> tuple[Any, Any, tuple[Any, ...]]:
        """One update, in elementwise arithmetic.

        Parameters
        ----------
        g : ndarray
            The batch's mean loss gradient, plus the L2 term.
        state : tuple of ndarray
            One array like ``g`` for each name in ``state``.
        t : int
            The number of this update, from 1.
        w : ndarray
            The weights, if ``step`` has this fourth parameter. The intercepts are among them.

        Returns
        -------
        direction : ndarray
            What to descend along: ``g``, or an average of it.
        scale : float or ndarray
            Each weight's own factor on the rate. The L1 threshold is scaled by it too.
        state : tuple of ndarray
            The new state.
        """
        raise NotImplementedError(f"{type(self).__name__} must define step(self, g, state, t).")

    def iteration_limit(self, J: Objective, steps: Steps) -> int:
        return 5000 if self.visits_rows(J, steps) else 20_000

    def visits_rows(self, J: Objective, steps: Steps) -> bool:
        return self.batch_size(J, steps) < J.n_weighted

    def updates_per_iteration(self, J: Objective, steps: Steps) -> int:
        return -(-J.n_weighted // self.batch_size(J, steps))

    def initial_state(self, J: Objective, steps: Steps) -> dict[str, Array]:
        return {name: np.zeros(J.shape) for name in self.state}

    def check_parameters(self) -> None:
        """Check the ranges of a built-in rule's constants. A user's rule may have any values."""
        if not type(self).__module__.startswith(f"{__package__}."):
            return
        for name, value in self.get_params().items():
            number = float(value) if isinstance(value, Real) else np.nan
            if not (0 < number < np.inf if name == "eps" else 0 <= number < 1):
                wanted = "above 0" if name == "eps" else "in [0, 1)"
                raise ValueError(f"{type(self).__name__}'s {name} must be {wanted}, not {value!r}.")

    def prepare(self, J: Objective, steps: Steps) -> Objective:
        return J

    def batch_size(self, J: Objective, steps: Steps) -> int:
        size = self.default_batch_size if steps.batch_size == "auto" else steps.batch_size
        return J.n_weighted if size is None else min(int(size), J.n_weighted)

    def automatic_rate(self, J: Objective, batch_size: int, sizes: Array | None = None) -> float:
        """Return the rate for ``learning_rate="auto"``. ``sizes`` is as from ``squared_sizes``."""
        if self.unit_rate is None:
            return 1 / batch_curvature(J, batch_size)
        # A rule such as Adam moves each weight by about the rate, whatever the gradient's size. So
        # the rate should be on the scale of a weight, which is (size of y) / (size of x).
        x_square, y_square = squared_sizes(J) if sizes is None else sizes
        return self.unit_rate * float(np.sqrt((y_square or 1.0) / x_square))

    def pace(self, J: Objective, steps: Steps, past: dict[str, Any] | None) -> Pace:
        """Return the first epoch's rate and batch size, continuing from ``past`` if it is given.

        ``past`` is the state that an earlier call saved. Its pace counts only if the user's rate
        and schedule (``setting``) are unchanged. A resumed fit then keeps that pace as it is. A
        stream of chunks keeps its cuts in the rate, but finds the rate itself again:

        - A rate that the user gave is used as it is.
        - A rate of 1 / curvature is the smallest that any chunk has needed.
        - A rule such as Adam needs the mean squares of x and y (``sizes``), and of each separate
          target (``squares``). They are running means, in which this chunk has the weight
          ``fraction``, its part of all the rows seen.
        """
        size = self.batch_size(J, steps)
        setting = (
            f"{steps.learning_rate} {'function' if callable(steps.schedule) else steps.schedule}"
        )
        earlier = Pace(**past["pace"]) if past and past["pace"]["setting"] == setting else None
        if earlier and not steps.streaming:
            return earlier
        sizes, squares = np.zeros(2), None
        if self.takes_rate(steps):
            rate = float(steps.learning_rate)
        elif self.unit_rate is None:  # a new chunk may be steeper than those before
            rate = min(self.automatic_rate(J, size), earlier.rate if earlier else np.inf)
        else:  # one chunk may be unlike the rest, so the sizes are averaged over all rows seen
            fraction = J.n_weighted / (J.n_weighted + steps.rows_seen) if earlier else 1.0
            before = earlier.sizes if earlier else sizes
            sizes = fraction * squared_sizes(J) + (1 - fraction) * before
            rate = self.automatic_rate(J, size, sizes)
            if has_separate_outputs(J) and not J.baseline.all_unattained:
                squares = np.array([each.baseline.score_size**2 for each in each_output(J)])
                if earlier and earlier.target_squares is not None:
                    squares = fraction * squares + (1 - fraction) * earlier.target_squares
        pace = earlier or Pace(rate, size, setting, sizes)
        return replace(pace, rate=rate, batch_size=size, sizes=sizes, target_squares=squares)

    def adapts(self, steps: Steps, steady: bool) -> bool:
        """Whether to shrink the steps when the cost levels off.

        We do so if the user asked for it, or if the settings are automatic and a constant rate
        might not converge. ``steady`` is true for full batches of a loss with bounded curvature.
        """
        automatic = steps.schedule == steps.learning_rate == "auto"
        settles = steady and self.stability() is not None
        return steps.schedule == "adaptive" or (automatic and not settles)

    def _begin(self, J: Objective, steps: Steps) -> tuple[dict[str, Any], Pace]:
        """Return the saved state if it fits this problem, or else a new one, and the pace."""
        past = steps.resume
        shapes = past and {name: array.shape for name, array in past["arrays"].items()}
        if past and shapes == dict.fromkeys(self.state, J.shape):
            return past, self.pace(J, steps, past)
        fresh = {"arrays": self.initial_state(J, steps), "t": 0, "epoch": 0, "seed": steps.seed}
        return fresh, self.pace(J, steps, None)

    def iterate(self, J: Objective, point: Point, steps: Steps) -> Iterator[Iterate]:
        """Run epochs for as long as the caller asks, and yield the result of each."""
        (past, pace), N = self._begin(J, steps), J.n_weighted
        state, t, seed = tuple(past["arrays"][name] for name in self.state), past["t"], past["seed"]
        all_auto = steps.learning_rate == steps.schedule == steps.batch_size == "auto"
        largest_batch = N if all_auto and self.default_batch_size != 1 else 0
        bounded = J.loss.curvature_bounds[1] < np.inf
        for epoch in count(past["epoch"] + 1):
            while True:
                n_updates = -(-N // pace.batch_size)
                rates = pace.rate * pace.factor * schedule_factors(steps.schedule, t + 1, n_updates)
                order = _order(J, pace, steps, [seed, epoch])
                batches = Batches(order, pace.batch_size, rates, t + 1)
                if (factors := pace.target_factors) is None:
                    new, after, updates = self._epoch(J, point, state, batches, steps)
                else:
                    new, after, updates = self._epoch_by_target(
                        J, point, state, batches, steps, factors
                    )
                # If the curvature has no bound, the automatic rate is only a guess. So an epoch
                # that makes the cost explode is repeated at a quarter of the rate.
                exploded = not new.cost <= 10 * max(point.cost, J.null_cost)
                if bounded or self.takes_rate(steps) or not exploded or pace.factor < 1e-30:
                    break
                pace = replace(pace, factor=pace.factor / 4)
            point, state, t = new, after, t + n_updates
            log = {"learning_rate": rates[-1], "batch_size": pace.batch_size}
            if self.adapts(steps, n_updates == 1 and bounded):
                pace = pace.after(point.cost, largest_batch)
            arrays = dict(zip(self.state, state, strict=True))
            now = {"arrays": arrays, "t": t, "epoch": epoch, "seed": seed, "pace": dict(vars(pace))}
            yield Iterate(point, log=log, batches=batches, updates=updates, state=now)

    def _epoch(
        self, J: Objective, point: Point, state: State, batches: Batches, steps: Steps
    ) -> tuple[Point, State, Array]:
        """Run one epoch. Return the new point and state, and any recorded weights per update."""
        if len(batches.rates) == 1:
            g, rate = point.gradient.copy(), batches.rates[0]
            theta, state = update(self, J, point.theta, g, state, rate, batches.first)
            return J.at(theta), state, theta[None]
        updates = np.empty((len(batches.rates) * steps.keep_updates, *J.shape))
        epoch = kernel_or(minibatch_epoch, self, J.loss, J.penalty.penalty, kernel=compiled_epoch)
        theta, state = epoch(self, J, point.theta, state, batches, updates)
        return J.at(theta), state, updates

    def _epoch_by_target(
        self,
        J: Objective,
        point: Point,
        state: State,
        batches: Batches,
        steps: Steps,
        factors: Array,
    ) -> tuple[Point, State, Array]:
        """Run ``_epoch`` for each target k separately, with its rates times ``factors[k]``.

        A rule such as Adam moves each weight by about the rate, whatever the gradient's size. A
        rate that suits a target in dollars would then ruin the weights of one in percent.
        """
        results = []
        for k, own in enumerate(each_output(J)):
            start, own_state = own.at(point.theta[[k]]), tuple(array[[k]] for array in state)
            own_batches = batches._replace(rates=factors[k] * batches.rates)
            results.append(self._epoch(own, start, own_state, own_batches, steps))
        points, states, updates = zip(*results, strict=True)
        theta = np.vstack([each.theta for each in points])
        state = tuple(np.vstack(arrays) for arrays in zip(*states, strict=True))
        return J.at(theta), state, np.concatenate(updates, axis=1)


def _order(J: Objective, pace: Pace, steps: Steps, seed: list[int]) -> Array:
    """Return the rows of non-zero weight in the order to visit them. A full batch needs none."""
    if pace.batch_size >= J.n_weighted:
        return np.empty(0, int)
    order = np.flatnonzero(J.rows.weight)
    if steps.shuffle:
        np.random.default_rng(seed).shuffle(order)
    return order
