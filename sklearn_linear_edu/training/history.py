"""The record of a fit: one row for the start, and one for each iteration or epoch."""

from collections import defaultdict
from dataclasses import dataclass
from functools import partial
from time import perf_counter

import numpy as np

from .._typing import Array
from ..matrices.rows import Rows, add_each
from ..objective.cost import Objective
from ..objective.losses import Loss
from ..optimizers.base import Iterate


@dataclass(frozen=True)
class Record:
    """The columns of the history, and the weights along the way if they were kept."""

    columns: dict[str, Array]
    path: Array | None


class History:
    """Collects rows, after those of ``earlier`` if the fit goes on from one."""

    def __init__(
        self,
        J: Objective,
        validation: Objective | None,
        keep_path: str | None,
        earlier: Record | None,
    ) -> None:
        self.J, self.validation, self.keep_path, self.earlier = J, validation, keep_path, earlier
        self.columns: dict[str, list[float]] = defaultdict(list)
        self.path: list[Array] = []
        self.began = perf_counter() - (earlier.columns["time"][-1] if earlier else 0.0)
        self.first = int(earlier.columns["iteration"][-1]) if earlier else 0

    def __len__(self) -> int:
        return len(self.columns["cost"])

    def add(self, working: Objective, iterate: Iterate) -> None:
        """Record an iterate, which is in the coordinates of ``working``."""
        point, gradient = iterate.point, working.user_gradient(iterate.point)
        row = {
            "iteration": self.first + len(self),
            "cost": point.cost,
            "grad_norm": np.sqrt(np.einsum("kj,kj", gradient, gradient)),
            "time": perf_counter() - self.began,
            **(iterate.log or {}),
        }
        if self.validation is not None:
            weights = iterate.user_weights(working)
            row["train_loss"], row["train_score"] = loss_and_score(self.J, weights)
            row["val_loss"], row["val_score"] = loss_and_score(self.validation, weights)
        for key, value in row.items():  # NaN is an overflow, in a run that diverged
            overflow = -np.inf if key.endswith("score") else np.inf
            self.columns[key].append(value if value == value else overflow)
        if self.keep_path == "update" and iterate.updates is not None:
            self.path.append(iterate.updates)
        elif self.keep_path:
            self.path.append(iterate.user_weights(working)[None])

    def record(self) -> Record:
        columns = {key: np.array(values) for key, values in self.columns.items()}
        for key, values in columns.items():
            if len(values) < len(self):  # the start has no rate: show the first epoch's
                columns[key] = np.append(values[0], values)
        path = np.nan_to_num(np.concatenate(self.path), copy=False) if self.path else None
        if self.earlier is None:
            return Record(columns, path)
        same_kind = (path is None) == (self.earlier.path is None)
        if not (same_kind and self.earlier.columns.keys() == columns.keys()):  # it starts afresh
            columns["iteration"] -= self.first
            columns["time"] -= self.earlier.columns["time"][-1]
            return Record(columns, path)
        if path is not None and self.earlier.path is not None:
            path = np.concatenate([self.earlier.path, path[1:]])
        return Record(
            {k: np.append(self.earlier.columns[k], v[1:]) for k, v in columns.items()}, path
        )


def _totals(loss: Loss, theta: Array, rows: Rows) -> tuple[float, Array]:
    Z, s = rows.X.times(theta), rows.weight
    if loss.quadratic:
        detail = s @ (rows.y - Z) ** 2
    elif Z.shape[1] == 1:
        detail = s @ ((Z > 0) == rows.y)
    else:
        detail = s @ (Z.argmax(axis=1) == rows.y.argmax(axis=1))[:, None]
    return float(s @ loss.value(Z, rows.y)), detail


def loss_and_score(J: Objective, theta: Array) -> tuple[float, float]:
    """The mean loss without the penalty, and R2 or accuracy, under J's row weights."""
    loss, detail = J.data.reduce(partial(_totals, J.loss, theta), add_each)
    if J.loss.quadratic:
        variance = J.moments.y_variance
        detail = 1 - np.divide(detail, variance, out=1.0 * (detail > 0), where=variance > 0)
    return loss, float(detail.mean())
