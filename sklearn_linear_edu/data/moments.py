"""Weighted means and variances of the columns and the targets."""

from dataclasses import dataclass, replace

import numpy as np

from .._typing import Array
from .dense import Dense
from .matrix import Storage
from .outliers import Bulk
from .rows import Rows

#: Entries must be below this, so that sums of their squares cannot overflow float64.
LARGEST_ENTRY = 1e140


class BadColumn(ValueError):
    """A column that cannot be fitted.

    The arguments are "X" or "y", the column's index, what is wrong with it, and the remedy.
    """


@dataclass(slots=True, eq=False)
class Moments:
    """The weighted moments of X and y over some rows, whose weights sum to ``weight``."""

    weight: float
    mean: Array
    variance: Array
    y_mean: Array
    y_variance: Array
    #: The relative rounding error of each column's entries, and whether X is float32.
    eps: Array
    single: bool = False
    #: The least and the greatest of the positive row weights.
    min_weight: float = 1.0
    max_weight: float = 1.0
    #: The largest absolute value of a target.
    y_largest: float = 1.0
    #: The number of rows of weight 0.
    n_absent: int = 0
    #: Where most of each column's values lie. It is gathered here only if a separate pass over the
    #: data would be expensive, as with Dask.
    bulk: Bulk | None = None
    #: Whether the rows have an offset, be it added to the scores or subtracted from y.
    has_offset: bool = False

    @classmethod
    def of(cls, rows: Rows, with_bulk: bool = False) -> Moments:
        """Compute the moments of a block. Raise ``BadColumn`` for NaN, infinity or huge values."""
        X, y, total = rows.X.X, Dense(rows.y), float(rows.weight.sum())
        weight = rows.weight / (total or 1.0)
        with np.errstate(all="ignore"):
            (mean, variance), (y_mean, y_variance) = X.moments(weight), y.moments(weight)
        _check_range("X", mean, variance, X)
        _check_range("y", y_mean, y_variance, y)
        bulk = Bulk.of(rows, np.flatnonzero(variance)) if with_bulk else None
        return cls(
            *(total, mean, variance, y_mean, y_variance),
            eps=_precision(X),
            single=X.dtype == np.float32,
            min_weight=float(
                rows.weight.min() or rows.weight.min(initial=np.inf, where=weight > 0)
            ),
            max_weight=float(rows.weight.max()),
            y_largest=max(rows.y.max(), -rows.y.min()),
            n_absent=rows.n_rows - int(np.count_nonzero(rows.weight)),
            bulk=bulk,
            has_offset=rows.offset is not None or rows.subtracted is not None,
        )

    @property
    def are_indicators(self) -> Array:
        """A mask of the columns with variance = mean (1 - mean), as columns of 0 and 1 have."""
        return np.abs(self.variance - self.mean * (1 - self.mean)) <= 1e-9 * self.variance

    @property
    def means_are_coarse(self) -> bool:
        """Whether the rounding error of some mean matters beside its standard deviation."""
        return bool(np.count_nonzero((1e-16 * self.mean**2 > self.variance) & (self.variance > 0)))

    def __add__(self, other: Moments) -> Moments:
        """The moments of both sets of rows together."""
        n_absent = self.n_absent + other.n_absent
        if self.weight == 0 or other.weight == 0:
            return replace(self if other.weight == 0 else other, n_absent=n_absent)
        total = self.weight + other.weight
        a, b = self.weight / total, other.weight / total

        def pooled(m1: Array, v1: Array, m2: Array, v2: Array) -> tuple[Array, Array]:
            """Pool two means and variances, whose rows have the fractions a and b of the weight."""
            return m1 + b * (m2 - m1), a * v1 + b * v2 + a * b * (m2 - m1) ** 2

        mean, variance = pooled(self.mean, self.variance, other.mean, other.variance)
        y_mean, y_variance = pooled(self.y_mean, self.y_variance, other.y_mean, other.y_variance)
        return Moments(
            *(total, mean, variance, y_mean, y_variance),
            eps=np.maximum(self.eps, other.eps),
            single=self.single,
            min_weight=min(self.min_weight, other.min_weight),
            max_weight=max(self.max_weight, other.max_weight),
            y_largest=max(self.y_largest, other.y_largest),
            n_absent=n_absent,
            bulk=self.bulk and other.bulk and self.bulk + other.bulk,
            has_offset=self.has_offset,
        )


def _precision(X: Storage) -> Array:
    """Return the relative rounding error of each column's entries.

    float32 rounds measurements, but it holds whole numbers up to 2^24, such as years and counts,
    exactly. Those columns are as precise as in float64.
    """
    eps = np.full(X.shape[1], 2.0**-52)
    if X.dtype == np.float32:
        for n_rows in (16, max(2**18 // X.shape[1], 1)):  # a few rows settle most columns
            (undecided,) = np.nonzero(eps < 2.0**-23)
            first = X.take_rows(slice(n_rows)).take_columns(undecided).to_array()
            eps[undecided[((first != np.rint(first)) | (np.abs(first) > 2**24)).any(0)]] = 2.0**-23
    return eps


def _check_range(name: str, mean: Array, variance: Array, matrix: Storage) -> None:
    """Raise ``BadColumn`` for the first column whose moments are not finite or are too large.

    NaN and infinity carry over into the moments, so finding them needs no extra pass.
    """
    bad = np.flatnonzero(~(np.abs(mean) + np.sqrt(variance) < LARGEST_ENTRY))
    if len(bad):
        column = matrix.take_columns(bad[:1]).to_array()
        if np.isnan(column).any():
            cause = "NaN (a missing value)", "Drop those rows, or fill them with SimpleImputer."
        elif np.isinf(column).any():
            cause = "infinity", "Drop those rows, or clip the values."
        else:
            cause = "values too large to square in float64", "Rescale them to below 1e140."
        raise BadColumn(name, int(bad[0]), *cause)
