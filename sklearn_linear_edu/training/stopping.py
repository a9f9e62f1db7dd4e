"""Decide when a run stops, and which of its iterates is the result.

The reasons, in order of priority, are divergence, a callback, early stopping on the validation
loss, and the convergence test.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from ..linalg.factor import EPS
from ..objective.cost import Objective
from ..objective.rounding import cost_noise
from ..optimizers.base import Iterate, Optimizer
from .convergence import ConvergenceTest, Reference
from .divergence import EXPLODED, ended_worse
from .history import History
from .job import UNLIMITED, Job, Result


class StoppingRule:
    """Watches a run on J, which is the cost ``user`` in the optimizer's coordinates."""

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
        self.test = None
        if job.tol is not None:
            self.test = ConvergenceTest(J, optimizer, job.tol, reference, job.test_may_form_hessian)
        #: Divergence is measured by how much the cost has grown beyond this.
        self.level = max(job.level or start.point.cost, user.baseline.cost_at_zero or 1.0)
        self.now = self.before = self.best = start
        self.best_score = self._score()
        self.done = self.since_best = 0
        self.reason: str | None = None
        # A user who gives a full-batch rule a ``max_iter`` expects the weights after that many
        # steps, and a cost within 0.1% of the minimum can still leave a weight inaccurate. So such
        # a run continues after it has met the tolerance.
        full_batch = optimizer.is_update_rule and not optimizer.visits_rows(J, job.steps)
        given = job.max_iter not in (None, UNLIMITED) and job.tol == "auto" and not job.patience
        self.runs_past_tolerance = full_batch and given
        #: For such a run, the verdict on the first iterate that met the tolerance.
        self.first_verdict: str | None = None

    def stops_at(self, iterate: Iterate) -> bool:
        """Take note of an iterate that is already in the history, and return whether to stop."""
        self.before, self.now = self.now, iterate
        self.done += 1
        self.since_best += 1
        if (score := self._score()) < self.best_score:
            self.best, self.best_score, self.since_best = iterate, score, 0
        self.reason = self._reason_to_stop()
        return self.reason is not None

    def _score(self) -> float:
        """Return the latest validation loss under early stopping, and otherwise the latest cost."""
        return self.history.columns["val_loss"][-1] if self.job.patience else self.now.point.cost

    def _reason_to_stop(self) -> str | None:
        cost = self.now.point.cost
        if not (cost <= EXPLODED * self.level or self.optimizer.direct):
            return "diverged"
        if self.job.observers and self._observers_stop():
            return "callback"
        if self.since_best == self.job.patience:
            return "early_stopping"
        if self.first_verdict:
            return self.first_verdict if self._only_rounding_is_left() else None
        verdict = self.test.verdict(self.now, self.before.point) if self.test else None
        if self.runs_past_tolerance and verdict in ("converged", "separable"):
            self.first_verdict, self.first_converged = verdict, self.now
            return None
        return verdict

    def _only_rounding_is_left(self) -> bool:
        """Whether the weights have stopped changing, or the cost has been flat for half the run.

        Near the minimum the cost is quadratic in the weights' error, so it looks flat once half of
        their digits are right. Gradient descent needs as many steps again for the other half.
        """
        now, best = self.now.point, self.best.point
        if self.since_best > 1 and np.array_equal(now.theta, self.before.point.theta):
            return True
        rounding = cost_noise(self.J, best) + (10 * EPS) ** 2 * self.user.baseline.cost_at_zero
        return self.since_best > max(self.done / 2, 10) and now.cost <= best.cost + rounding

    def _observers_stop(self) -> bool:
        weights = [partial(each.user_weights, self.J) for each in (self.before, self.now)]
        shown = self.J.baseline.to_user_cost(self.now.point.cost)
        return self.job.observers_stop(self.done, self.limit, shown, *weights)

    def _final_reason(self) -> str:
        """Return the ``stop_reason_`` of the finished run. This may change ``self.now``."""
        job, optimizer = self.job, self.optimizer
        if self.first_verdict and self.test and self.reason != "callback":
            # A rule at a constant rate may leave the minimum again. We keep the first of the last,
            # the best and the first converged iterate that passes the test.
            candidates, verdict = (self.now, self.best, self.first_converged), self.test.verdict
            self.now = next(each for each in candidates if verdict(each, self.before.point))
            return self.first_verdict
        if self.reason in ("diverged", "callback"):
            return self.reason
        if self.reason in (None, "early_stopping") and ended_worse(
            self.user, optimizer, job.steps, self.now, self.level, has_tolerance=bool(self.test)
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
        """Return the last iterate, or the best one after divergence or under early stopping."""
        reason, test = self._final_reason(), self.test
        final = self.best if reason == "diverged" or self.job.patience else self.now
        point = final.point
        # The next fit of a path may start from this point's loss, if J has evaluated that itself.
        self.J.workspace.last = point if point.evaluated_by is self.J.evaluated_by else None
        gap = tol = np.nan
        lowest = point.cost if reason == "separable" else 0.0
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
            slopes=final.slopes,
        )
