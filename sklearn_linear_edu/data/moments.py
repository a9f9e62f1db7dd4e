"""Weighted means and variances of the columns and the targets."""

from dataclasses import dataclass, replace

import numpy as np

from .._typing import Array
from ..compiled.policy import call_compiled, worth_compiling
from ..kernels.scans import all_moments
from .dense import LARGE, Dense
from .matrix import Storage, for_kernel, read_only
from .outliers import Bulk
from .rows import Rows

#: Entries must be below this, so that sums of their squares cannot overflow float64.
LARGEST_ENTRY = 1e140


class BadColumn(ValueError):
    """A column that cannot be fitted.

    The arguments are "X" or "y", the column's index, what is wrong with it, and the remedy.
    """


@dataclass(slots=True)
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

    @classmethod
    def of(cls, rows: Rows, with_bulk: bool = False) -> "Moments":
        """Compute the moments of a block. Raise ``BadColumn`` for NaN, infinity or huge values."""
        X, D = rows.X.X, rows.X.X.shape[1]
        # Dask's blocks, which are those that ask for the bulk, always use NumPy. Their result must
        # be the same to the last bit however they are laid out in memory.
        found = None if with_bulk else _by_kernel(rows)
        both, (total, min_weight, max_weight, largest) = found or _by_numpy(rows)
        mean, variance, y_mean, y_variance = both[0][:D], both[1][:D], both[0][D:], both[1][D:]
        # This one product is a fast test that every moment is finite and of moderate size.
        if not np.vdot(both, both) < 1e278:
            _check_range("X", mean, variance, X)
            _check_range("y", y_mean, y_variance, Dense(rows.y))
        bulk = Bulk.of(rows, np.flatnonzero(variance)) if with_bulk else None
        eps, single = _precision(X), X.dtype == np.float32
        rest = min_weight, max_weight, largest, rows.n_rows - int(np.count_nonzero(rows.weight))
        return cls(total, mean, variance, y_mean, y_variance, eps, single, *rest, bulk)

    @property
    def are_indicators(self) -> Array:
        """A mask of the columns with variance = mean (1 - mean), as columns of 0 and 1 have."""
        return np.abs(self.variance - self.mean * (1 - self.mean)) <= 1e-9 * self.variance

    @property
    def means_are_coarse(self) -> bool:
        """Whether the rounding error of some mean matters beside its standard deviation."""
        return bool(np.count_nonzero((1e-16 * self.mean**2 > self.variance) & (self.variance > 0)))

    def __add__(self, other: "Moments") -> "Moments":
        """The moments of both sets of rows together."""
        n_absent = self.n_absent + other.n_absent
        if self.weight == 0 or other.weight == 0:
            return replace(self if other.weight == 0 else other, n_absent=n_absent)
        total = self.weight + other.weight
        a, b = self.weight / total, other.weight / total

        def pooled(m1: Array, v1: Array, m2: Array, v2: Array) -> tuple[Array, Array]:
            """Pool two means and variances, whose rows have the fractions a and b of the weight."""
            return m1 + b * (m2 - m1), a * v1 + b * v2 + a * b * (m2 - m1) ** 2

        x = pooled(self.mean, self.variance, other.mean, other.variance)
        y = pooled(self.y_mean, self.y_variance, other.y_mean, other.y_variance)
        min_weight = min(self.min_weight, other.min_weight)
        max_weight = max(self.max_weight, other.max_weight)
        y_largest = max(self.y_largest, other.y_largest)
        bulk = self.bulk and other.bulk and self.bulk + other.bulk
        eps = np.maximum(self.eps, other.eps)
        return Moments(
            total, *x, *y, eps, self.single, min_weight, max_weight, y_largest, n_absent, bulk
        )


def _by_numpy(rows: Rows) -> tuple[Array, tuple[float, ...]]:
    """Return the means and variances of [X, y] as two rows, and four more numbers.

    Those are the total weight, the least positive and the greatest weight, and max |y|.
    """
    total = float(rows.weight.sum())
    weight = rows.weight / (total or 1.0)
    with np.errstate(all="ignore"):
        both = np.concatenate([rows.X.X.moments(weight), Dense(rows.y).moments(weight)], axis=1)
    min_weight = rows.weight.min() or rows.weight.min(initial=np.inf, where=weight > 0)
    return both, (
        total,
        float(min_weight),
        float(rows.weight.max()),
        max(rows.y.max(), -rows.y.min()),
    )


def _by_kernel(rows: Rows) -> tuple[Array, tuple[float, ...]] | None:
    """Do the same in one compiled call, or return None if X does not suit the kernel.

    The kernel uses one thread, so it is for a dense X that is too small to gain from more.
    """
    X = rows.X.X
    if not (isinstance(X, Dense) and X.readable and X.shift is None and X.n_stored < LARGE):
        return None
    seconds_saved = 1e-4 + 3e-9 * X.n_stored
    if not worth_compiling("moments", seconds_saved, foreseen=10 * seconds_saved):
        return None
    found, rest = call_compiled(all_moments, read_only(X.array), *for_kernel(rows.y.T, rows.weight))
    return found[:2], rest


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
