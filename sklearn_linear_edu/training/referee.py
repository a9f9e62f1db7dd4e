"""Every reason for a run to stop, in the order in which they count."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from ..objective.cost import Objective
from ..optimizers.base import Iterate, Optimizer
from .divergence import EXPLODED, ended_worse
from .history import History
from .job import Job, Result
from .judge import Judge, Reference


class Referee:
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
        self.judge = None if job.tol is None else Judge(J, optimizer, job.tol, reference)
        #: The cost that growth is measured against.
        self.level = max(job.level or start.point.cost, user.baseline.cost_at_zero or 1.0)
        self.now = self.before = self.best = start
        self.best_score = self._score()
        self.done = self.since_best = 0
        self.reason: str | None = None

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
        return self.judge.verdict(self.now, self.before.point) if self.judge else None

    def _observers_stop(self) -> bool:
        weights = [partial(each.user_weights, self.J) for each in (self.before, self.now)]
        shown = self.J.baseline.as_written(self.now.point.cost)
        return self.job.observers_stop(self.done, self.limit, shown, *weights)

    def _final_reason(self) -> str:
        job, optimizer = self.job, self.optimizer
        if self.reason in ("diverged", "callback"):
            return self.reason
        if self.reason in (None, "early_stopping") and ended_worse(
            self.user, optimizer, job.steps, self.now, self.level, judged=bool(self.judge)
        ):
            return "diverged"
        if job.patience and self.best is not self.now:
            return "early_stopping"
        if self.reason is None and self.judge:
            if (own := self.judge.own(self.now.point)) is not self.now.point:
                self.now = replace(self.now, point=own)
            self.reason = self.judge.last_word(self.now.point, self.before.point)
        at_own_limit = self.done == self.limit and not optimizer.direct
        ran_out = not self.judge or at_own_limit or self.done == job.max_iter
        return self.reason or ("max_iter" if ran_out else "stalled")

    def result(self) -> Result:
        reason, judge = self._final_reason(), self.judge
        final = self.best if reason == "diverged" or self.job.patience else self.now
        self.J.workspace.last = point = final.point
        gap, tol, lowest = np.nan, np.nan, point.cost if reason == "separable" else 0.0
        if judge and reason in ("converged", "max_iter", "stalled"):
            gap, tol, lowest = judge.relative_gap(point), judge.tol, max(point.cost - judge.gap, 0)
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
