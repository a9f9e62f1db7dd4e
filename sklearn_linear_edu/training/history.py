"""The record of a fit: one row for the start, and one for each iteration or epoch."""

from collections import defaultdict
from functools import partial
from math import sqrt
from time import perf_counter

import numpy as np
from sklearn.metrics import r2_score

from .._typing import Array
from ..data.rows import Rows, add_each
from ..losses import Loss
from ..objective.cost import Objective, inner
from ..optimizers.base import Iterate
from .job import Job, Record


class History:
    """Collects the rows of ``history_``. A fit that continues another appends to its rows."""

    def __init__(self, J: Objective, job: Job) -> None:
        self.J, self.validation, self.keep_path = J, job.validation, job.keep_path
        self.job, self.earlier = job, (earlier := job.earlier)
        self.columns: dict[str, list[float]] = defaultdict(list)
        self.path: list[Array] = []
        self.began = perf_counter() - (earlier.columns["time"][-1] if earlier else 0.0)
        self.first = int(earlier.columns["iteration"][-1]) if earlier else 0

    def __len__(self) -> int:
        return len(self.columns["cost"])

    def add(self, working: Objective, iterate: Iterate) -> None:
        """Record an iterate. ``working`` is the cost in the optimizer's own coordinates."""
        point, norm = iterate.point, iterate.gradient_norm
        if norm is None:
            gradient = working.user_gradient(point)
            norm = sqrt(inner(gradient, gradient))
        row = {
            "iteration": self.first + len(self),
            "cost": working.baseline.to_user_cost(point.cost),
            "grad_norm": norm,
            "time": perf_counter() - self.began,
            **(iterate.log or {}),
        }
        if self.validation is not None:
            weights = iterate.user_weights(working)
            row["train_loss"], row["train_score"] = loss_and_score(self.J, weights, self.job)
            row["val_loss"], row["val_score"] = loss_and_score(self.validation, weights, self.job)
        # Only NaN differs from itself. Here it means that a diverging run has overflowed.
        for key, value in row.items():
            self.columns[key].append(value if value == value else _overflow(key))
        if self.keep_path == "update" and iterate.updates is not None:
            self.path.append(iterate.updates)
        elif self.keep_path:
            self.path.append(iterate.user_weights(working)[None])

    def record(self) -> Record:
        """Return the rows as arrays, after the earlier fit's if both recorded the same things."""
        columns = {key: np.array(values) for key, values in self.columns.items()}
        for key, values in columns.items():
            # The starting point has no learning rate or batch size, so we repeat the first epoch's.
            if len(values) < len(self):
                columns[key] = np.append(values[0], values)
        path = np.nan_to_num(np.concatenate(self.path), copy=False) if self.path else None
        if self.earlier is None:
            return Record(columns, path)
        same_kind = (path is None) == (self.earlier.path is None)
        # If the two records have different columns, this one starts again from iteration 0.
        if not (same_kind and self.earlier.columns.keys() == columns.keys()):
            columns["iteration"] -= self.first
            columns["time"] -= self.earlier.columns["time"][-1]
            return Record(columns, path)
        if path is not None and self.earlier.path is not None:
            path = np.concatenate([self.earlier.path, path[1:]])
        return Record(
            {k: np.append(self.earlier.columns[k], v[1:]) for k, v in columns.items()}, path
        )


def _overflow(key: str) -> float:
    """Return the worst possible value for this column of the history, to replace a NaN."""
    return -np.inf if key.endswith("score") else np.inf


def _totals(loss: Loss, classifies: bool, theta: Array, rows: Rows) -> tuple[float, Array]:
    """Return a block's weighted loss, and its weighted squared errors or correct predictions."""
    rows = rows.with_offset_restored()
    Z, s = rows.scores(theta), rows.weight
    if not classifies:
        detail = s @ (rows.y - loss.predict(Z)) ** 2
    elif Z.shape[1] == 1:
        detail = s @ ((loss.boundary() < Z) == (rows.y > 0.5))
    else:
        detail = s @ (Z.argmax(axis=1) == rows.y.argmax(axis=1))[:, None]
    return float((s @ loss.value(Z, rows.y)).sum()), detail


def _predictions(loss: Loss, theta: Array, rows: Rows) -> list[tuple[Array, Array, Array]]:
    rows = rows.with_offset_restored()
    return [(rows.y, loss.predict(rows.scores(theta)), rows.weight)]


def loss_and_score(J: Objective, theta: Array, job: Job) -> tuple[float, float]:
    """Return the mean loss without the penalty, and the estimator's score, on J's weighted rows."""
    classifies = job.classifies
    loss, detail = J.data.reduce(partial(_totals, J.loss, classifies, theta), add_each)
    # If an offset was subtracted from y, then J does not know the variance of y itself.
    if not (classifies or (job.metric is r2_score and not J.has_offset)):
        blocks = J.data.reduce(partial(_predictions, J.loss, theta))
        y, predicted, weight = map(np.concatenate, zip(*blocks, strict=True))
        finite = np.isfinite(predicted).all()
        return loss, job.metric(y, predicted, sample_weight=weight) if finite else -np.inf
    if not classifies:
        variance = J.moments.y_variance
        # R2 = 1 - mean squared error / variance. A constant target scores 1 if exact, else 0.
        detail = 1 - np.divide(detail, variance, out=1.0 * (detail > 0), where=variance > 0)
    return loss, float(detail.mean())
