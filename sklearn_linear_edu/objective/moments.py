"""Weighted means and variances of the columns and the targets."""

from dataclasses import dataclass

import numpy as np

from .._typing import Array
from ..matrices.dense import Dense
from ..matrices.matrix import Storage
from ..matrices.rows import Rows
from .outliers import Bulk


class BadColumn(ValueError):
    """Its arguments are "X" or "y", the column's index, what it holds, and the remedy."""


@dataclass(slots=True)
class Moments:
    """Of the rows that make up ``weight`` of the total."""

    weight: float
    mean: Array
    variance: Array
    y_mean: Array
    y_variance: Array
    #: The relative rounding error of each column's entries, and whether X is float32.
    eps: Array
    single: bool = False
    #: The least and the greatest weight of a row that has any.
    lightest: float = 1.0
    heaviest: float = 1.0
    #: The largest size of a target.
    y_largest: float = 1.0
    #: Gathered with them only where another pass over the data would be dear.
    bulk: Bulk | None = None

    @classmethod
    def of(cls, rows: Rows, with_bulk: bool = False) -> "Moments":
        X, total = rows.X.X, float(rows.weight.sum())
        weight = rows.weight / (total or 1.0)
        with np.errstate(all="ignore"):
            mean, variance = X.moments(weight)
            y_mean, y_variance = Dense(rows.y).moments(weight)
            in_range = mean @ mean + variance @ variance + y_mean @ y_mean + y_variance @ y_variance
        if not in_range < 1e278:
            _check_range("X", mean, variance, rows.X.X)
            _check_range("y", y_mean, y_variance, Dense(rows.y))
        bulk = Bulk.of(rows, np.flatnonzero(variance)) if with_bulk else None
        eps, single = _precision(X), X.dtype == np.float32
        lightest = rows.weight.min() or rows.weight.min(initial=np.inf, where=weight > 0)
        extremes = float(lightest), float(rows.weight.max()), max(rows.y.max(), -rows.y.min())
        return cls(total, mean, variance, y_mean, y_variance, eps, single, *extremes, bulk)

    @property
    def are_indicators(self) -> Array:
        """The columns whose moments are those of zeros and ones."""
        return np.abs(self.variance - self.mean * (1 - self.mean)) <= 1e-9 * self.variance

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
        ends = min(self.lightest, other.lightest), max(self.heaviest, other.heaviest)
        bulk = self.bulk and other.bulk and self.bulk + other.bulk
        eps, extremes = (
            np.maximum(self.eps, other.eps),
            (*ends, max(self.y_largest, other.y_largest)),
        )
        return Moments(total, *x, *y, eps, self.single, *extremes, bulk)


def _precision(X: Storage) -> Array:
    """float32 rounds measurements, but holds whole numbers, such as years and counts, exactly."""
    eps = np.full(X.shape[1], 2.0**-52)
    if X.dtype == np.float32:
        for n_rows in (16, max(2**18 // X.shape[1], 1)):  # a few rows settle most columns
            (undecided,) = np.nonzero(eps < 2.0**-23)
            first = X.take_rows(slice(n_rows)).take_columns(undecided).to_array()
            eps[undecided[((first != np.rint(first)) | (np.abs(first) > 2**24)).any(0)]] = 2.0**-23
    return eps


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
