"""Weighted means and variances of the columns and the targets."""

from dataclasses import dataclass

import numpy as np

from .._typing import Array
from ..matrices.dense import Dense
from ..matrices.matrix import Storage
from ..matrices.rows import Rows


class BadColumn(ValueError):
    """Its arguments are "X" or "y", the column's index, what it holds, and the remedy."""


@dataclass(frozen=True)
class Moments:
    """Of the rows that make up ``weight`` of the total. ``eps`` is the precision of X's dtype."""

    weight: float
    mean: Array
    variance: Array
    y_mean: Array
    y_variance: Array
    eps: float

    @classmethod
    def of(cls, rows: Rows) -> "Moments":
        X, total = rows.X.X, float(rows.weight.sum())
        eps = float(np.finfo(X.dtype if X.dtype.kind == "f" else np.float64).eps)
        weight = rows.weight / (total or 1.0)
        with np.errstate(all="ignore"):
            mean, variance = X.moments(weight)
            y_mean, y_variance = Dense(rows.y).moments(weight)
        _check_range("X", mean, variance, rows.X.X)
        _check_range("y", y_mean, y_variance, Dense(rows.y))
        return cls(total, mean, variance, y_mean, y_variance, eps)

    def __add__(self, other: "Moments") -> "Moments":
        """The moments of both sets of rows together."""
        if self.weight == 0 or other.weight == 0:
            return self if other.weight == 0 else other
        total = self.weight + other.weight
        a, b = self.weight / total, other.weight / total

        def pooled(m1: Array, v1: Array, m2: Array, v2: Array) -> tuple[Array, Array]:
            return m1 + b * (m2 - m1), a * v1 + b * v2 + a * b * (m2 - m1) ** 2

        x = pooled(self.mean, self.variance, other.mean, other.variance)
        y = pooled(self.y_mean, self.y_variance, other.y_mean, other.y_variance)
        return Moments(total, *x, *y, max(self.eps, other.eps))


def _check_range(name: str, mean: Array, variance: Array, matrix: Storage) -> None:
    """NaN and infinity show in the moments, so finding them takes no pass of its own."""
    bad = np.flatnonzero(~(np.abs(mean) + np.sqrt(variance) < 1e140))
    if len(bad):
        column = matrix.take_columns(bad[:1]).to_array()
        if np.isnan(column).any():
            cause = "NaN (a missing value)", "Drop those rows, or fill them with SimpleImputer."
        elif np.isinf(column).any():
            cause = "infinity", "Drop those rows, or clip the values."
        else:
            cause = "values too large to square in float64", "Rescale them to below 1e140."
        raise BadColumn(name, int(bad[0]), *cause)
