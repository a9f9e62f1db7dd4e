"""Find entries so far out that they, and not the rest, set their column's mean and spread.

A code for "missing", such as 9999999999, does that. On the centred and scaled column the other
values are then nearly equal, and what tells them apart can pass for rounding.
"""

from dataclasses import dataclass

import numpy as np

from .._typing import Array
from ..matrices.design import Design
from ..matrices.rows import Rows

#: A column has outliers if its spread is this many times that of its bulk.
FAR = 1e3
#: Up to this many widths out, a row hides nothing, whatever its margins.
HARMLESS = 1e9
#: The values to draw from each column.
SAMPLE = 64


@dataclass(frozen=True)
class Bulk:
    """Where most of each column's distinct values lie. If nowhere, the width is infinite."""

    center: Array
    width: Array
    #: How many values bear that out.
    count: Array

    @classmethod
    def of(cls, rows: Rows, columns: Array) -> "Bulk":
        """Only these columns are looked at."""
        X, weight = rows.X.X, rows.weight
        found, at_once = np.zeros((3, X.shape[1])), 2**18 // SAMPLE
        found[1] = np.inf
        if not weight.any():
            return cls(*found)
        for start in range(0, len(columns), at_once):
            part = columns[start : start + at_once]
            values = X.take_columns(part).sample_values(weight > 0, SAMPLE)
            if not rows.X.intercept:  # a constant's distance from 0 is then a signal too
                values = np.vstack([values, np.zeros(len(part))])
            found[:, part] = _cluster(values)
        return cls(*found)

    def __add__(self, other: "Bulk") -> "Bulk":
        """For two blocks of rows: in each column, the narrower of the well supported ones."""
        most = np.maximum(self.count, other.count)
        a, b = (np.where(2 * each.count > most, each.width, np.inf) for each in (self, other))
        return Bulk(np.where(a <= b, self.center, other.center), np.minimum(a, b), most)


def _cluster(values: Array) -> tuple[Array, Array, Array]:
    """The centre, width and count of each column's bulk: the values whose gaps are of like size.

    Gaps ignore repeats, so a code may fill most of a column. Values that thin out over many orders
    of magnitude have no one width. They count as at least 1 wide, or the peak of a narrow basis
    function would pass for an outlier.
    """
    values, column = np.array(values.T, order="C"), np.arange(values.shape[1])
    values.sort()
    gaps = np.diff(values)
    gaps[gaps <= 1e-15 * np.abs(values[:, 1:])] = np.inf  # repeats, to rounding
    n_gaps, by_size = np.count_nonzero(gaps < np.inf, axis=1), np.sort(gaps)
    # The gaps at the lower and the upper quartile of their sizes.
    usual, upper = (
        by_size[column, (n_gaps - 1).clip(0) * quarter // 4, None] for quarter in (1, 3)
    )
    in_bulk = (usual / FAR < gaps) & (gaps < usual * FAR)
    count = np.count_nonzero(in_bulk, axis=1)
    has_one_width = (count > 0) & (2 * count + 3 >= n_gaps)
    extent = np.where(in_bulk, gaps, 0.0).sum(axis=1)  # about four standard deviations
    width = np.where(has_one_width, extent / 4, upper[:, 0].clip(1))
    center = values[column, (gaps == usual).argmax(axis=1)]
    return center * (np.abs(center) > 4 * width), width, count  # a centre of 0 keeps X sparse


@dataclass(frozen=True)
class Outliers:
    """The columns that have outliers, with the centre and width of the rest of their values."""

    columns: Array
    center: Array
    width: Array
    #: Each column's spread, in such widths.
    excess: Array

    @classmethod
    def of(cls, mean: Array, variance: Array, center: Array, width: Array) -> "Outliers | None":
        excess = np.sqrt(variance + (mean - center) ** 2) / width
        return cls(np.arange(len(mean)), center, width, excess).among(excess > FAR)

    def among(self, chosen: Array) -> "Outliers | None":
        """Those in a mask over ``columns``."""
        parts = self.columns, self.center, self.width, self.excess
        return Outliers(*(part[chosen] for part in parts)) if chosen.any() else None

    def _standardized(self, rows: Rows) -> Design:
        return Design(rows.X.X.take_columns(self.columns), False, self.center, 1 / self.width)

    def distances(self, rows: Rows) -> Array:
        """About how many widths each row lies from the centre. Random projections tell that."""
        probes = np.random.default_rng(0).normal(size=(4, len(self.columns)))
        return np.abs(self._standardized(rows).times(probes)).max(axis=1) * (rows.weight > 0)

    def without(self, rows: Rows) -> Rows:
        """The rows, with the farthest ones' weights at 0."""
        return Rows(rows.X, rows.y, rows.weight * (self.distances(rows) <= self.excess.max() / FAR))

    def count(self, rows: Rows) -> int:
        """The number of far rows."""
        return int((self.distances(rows) > 10 * FAR).sum())

    def farthest(self, rows: Rows) -> "Entry":
        row = int(self.distances(rows).argmax())
        one = Rows(rows.X.take_rows(slice(row, row + 1)), rows.y[:1], rows.weight[:1])
        sizes = np.abs(self._standardized(one).to_array()[0]) * (rows.weight[row] > 0)
        column = int(self.columns[sizes.argmax()])
        value, others = one.X.X.to_array()[0, column], (sizes > sizes.max() / FAR).sum() - 1
        return Entry(rows.n_rows, row, column, value, sizes.max(), int(others))


@dataclass(frozen=True)
class Entry:
    """The farthest entry among ``n_rows`` rows, and how many more of its row are about as far."""

    n_rows: int
    row: int
    column: int
    value: float
    distance: float
    others: int

    def __add__(self, later: "Entry") -> "Entry":
        best, before = (self, 0) if self.distance >= later.distance else (later, self.n_rows)
        place = self.n_rows + later.n_rows, before + best.row, best.column
        return Entry(*place, best.value, best.distance, best.others)
