"""Every reason for a run to stop, in the order in which they count."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from ..linalg.factor import EPS
from ..objective.cost import Objective
from ..objective.rounding import cost_noise
from ..optimizers.base import Iterate, Optimizer
from ..optimizers.update_rule import UpdateRule
from .convergence import ConvergenceTest, Reference
from .divergence import EXPLODED, ended_worse
from .history import History
from .job import UNLIMITED, Job, Result


class StoppingRule:
    """Follows a run on J, which is the ``user``'s cost in the optimizer's coordinates."""

    def __init__(
        self,
        user: Objective,
        J: Objective,
        job: Job,
        optimizer: Optimizer,
        limit: int,
        history: History,
        start: Iterate,
        reference: Callable[[], Reference] | None,
    ) -> None:
        self.user, self.J, self.job, self.optimizer = user, J, job, optimizer
        self.limit, self.history = limit, history
        self.test = None if job.tol is None else ConvergenceTest(J, optimizer, job.tol, reference)
        #: The cost that growth is measured against.
        self.level = max(job.level or start.point.cost, user.baseline.cost_at_zero or 1.0)
        self.now = self.before = self.best = start
        self.best_score = self._score()
        self.done = self.since_best = 0
        self.reason: str | None = None
        # A cost within 0.1% of the minimum can leave a weight far off, and a user who gives a
        # full-batch rule its number of steps expects the weights of those steps.
        full_batch = isinstance(optimizer, UpdateRule) and not optimizer.visits_rows(J, job.steps)
        given = job.max_iter not in (None, UNLIMITED) and job.tol == "auto" and not job.patience
        self.goes_on = full_batch and given
        #: For a run that goes on: the verdict of the first iterate that was within the tolerance.
        self.arrival: str | None = None

    def stops_at(self, iterate: Iterate) -> bool:
        """Take note of an iterate, which is already in the history."""
        self.before, self.now = self.now, iterate
        self.done += 1
        self.since_best += 1
        if (score := self._score()) < self.best_score:
            self.best, self.best_score, self.since_best = iterate, score, 0
        self.reason = self._reason_to_stop()
        return self.reason is not None

    def _score(self) -> float:
        """What ranks the latest iterate: its validation loss if that is watched, or its cost."""
        return self.history.columns["val_loss"][-1] if self.job.patience else self.now.point.cost

    def _reason_to_stop(self) -> str | None:
        cost = self.now.point.cost
        if not (cost <= EXPLODED * self.level or self.optimizer.direct):
            return "diverged"
        if self.job.observers and self._observers_stop():
            return "callback"
        if self.since_best == self.job.patience:
            return "early_stopping"
        if self.arrival:
            return self.arrival if self._only_rounding_is_left() else None
        verdict = self.test.verdict(self.now, self.before.point) if self.test else None
        if self.goes_on and verdict in ("converged", "separable"):
            self.arrival, self.arrived_at = verdict, self.now
            return None
        return verdict

    def _only_rounding_is_left(self) -> bool:
        """Whether the weights have stopped, or the cost has been flat for half of the run.

        The cost shows only half of the weights' digits, and the other half takes as long again.
        """
        now, best = self.now.point, self.best.point
        if self.since_best > 1 and np.array_equal(now.theta, self.before.point.theta):
            return True
        rounding = cost_noise(self.J, best) + (10 * EPS) ** 2 * self.user.baseline.cost_at_zero
        return self.since_best > max(self.done / 2, 10) and now.cost <= best.cost + rounding

    def _observers_stop(self) -> bool:
        weights = [partial(each.user_weights, self.J) for each in (self.before, self.now)]
        shown = self.J.baseline.as_written(self.now.point.cost)
        return self.job.observers_stop(self.done, self.limit, shown, *weights)

    def _final_reason(self) -> str:
        job, optimizer = self.job, self.optimizer
        if self.arrival and self.test and self.reason != "callback":
            # A rule at a constant rate may leave the minimum again. We then keep earlier weights.
            candidates, verdict = (self.now, self.best, self.arrived_at), self.test.verdict
            self.now = next(each for each in candidates if verdict(each, self.before.point))
            return self.arrival
        if self.reason in ("diverged", "callback"):
            return self.reason
        if self.reason in (None, "early_stopping") and ended_worse(
            self.user, optimizer, job.steps, self.now, self.level, judged=bool(self.test)
        ):
            return "diverged"
        if job.patience and self.best is not self.now:
            return "early_stopping"
        if self.reason is None and self.test:
            if (own := self.test.evaluated(self.now.point)) is not self.now.point:
                self.now = replace(self.now, point=own)
            self.reason = self.test.final_verdict(self.now.point, self.before.point)
        at_own_limit = self.done == self.limit and not optimizer.direct
        ran_out = not self.test or at_own_limit or self.done == job.max_iter
        return self.reason or ("max_iter" if ran_out else "stalled")

    def result(self) -> Result:
        reason, test = self._final_reason(), self.test
        final = self.best if reason == "diverged" or self.job.patience else self.now
        self.J.workspace.last = point = final.point
        gap, tol, lowest = np.nan, np.nan, point.cost if reason == "separable" else 0.0
        if test and reason in ("converged", "max_iter", "stalled"):
            gap, tol = test.certificate(point).gap, test.tol
            lowest = max(point.cost - test.excess, 0)
        return Result(
            theta=final.user_weights(self.J),
            cost=point.cost,
            optimizer=self.optimizer,
            reason=reason,
            gap=gap,
            tol=tol,
            lowest=lowest,
            level=self.level,
            state=None if reason == "diverged" else final.state,
            record=self.history.record(),
        )
