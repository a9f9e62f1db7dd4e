"""Find entries so far out that they, and not the rest, set their column's mean and spread.

A code for "missing", such as 9999999999, does that. On the centred and scaled column the other
values are then nearly equal, and what tells them apart can pass for rounding.
"""

from dataclasses import dataclass

import numpy as np

from .._typing import Array
from .design import Design
from .rows import Rows

#: A column has outliers if its spread is this many times that of its bulk.
FAR = 1e3
#: Up to this many widths out, a row hides nothing, whatever its margins.
HARMLESS = 1e9
#: The values to draw from each column.
SAMPLE = 64
#: In a sample from a bell-shaped or uniform distribution, about nine in ten of the gaps between
#: neighbouring values lie within this factor of their lower quartile.
ALIKE = 30.0
#: It takes this many gaps to tell a long tail from a few outliers.
FEWEST_GAPS = 10
#: A gap this many times the next smaller one ends a tail. Among 36 random values of x^60, the
#: largest such ratio is usually below 1e4.
EMPTY_STRETCH = 1e7


@dataclass(frozen=True)
class Bulk:
    """Where most of each column's distinct values lie. If nowhere, the width is infinite."""

    center: Array
    width: Array
    #: The width, if a long tail counts as part of the bulk.
    width_with_tail: Array
    #: How many values bear that out.
    count: Array

    @classmethod
    def of(cls, rows: Rows, columns: Array) -> "Bulk":
        """Only these columns are looked at."""
        X, weight = rows.X.X, rows.weight
        found, at_once = np.zeros((4, X.shape[1])), 2**18 // SAMPLE
        found[1:3] = np.inf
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
        center = np.where(a <= b, self.center, other.center)
        with_tail = np.where(a <= b, self.width_with_tail, other.width_with_tail)
        return Bulk(center, np.minimum(a, b), with_tail, most)


def _cluster(values: Array) -> tuple[Array, Array, Array, Array]:
    """The centre, widths and count of each column's bulk: the values whose gaps are of like size.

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
    with_tail = np.maximum(width, _long_tail(by_size, usual, n_gaps) / 4)
    center = values[column, (gaps == usual).argmax(axis=1)]
    center = center * (np.abs(center) > 4 * width)  # a centre of 0 keeps X sparse
    return center, width, with_tail, count


def _long_tail(gaps: Array, usual: Array, n_gaps: Array) -> Array:
    """The extent of each column whose values thin out steadily, and 0 for the other columns.

    A high power of x, or a decaying exponential, has values of every order of magnitude. Its
    largest values are the end of a long tail and not outliers, because no empty stretch parts them
    from the rest. ``gaps`` holds each column's gaps in rising order, padded with infinity.
    """
    n_alike = np.count_nonzero((usual / ALIKE < gaps) & (gaps < usual * ALIKE), axis=1)
    thins_out = (n_alike < 0.6 * n_gaps) & (n_gaps >= FEWEST_GAPS)
    if not thins_out.any():
        return np.zeros(len(gaps))
    before = np.maximum(np.column_stack([usual, gaps[:, :-1]]), usual)
    connected = np.logical_and.accumulate(gaps < EMPTY_STRETCH * before, axis=1)
    return thins_out * gaps.sum(axis=1, where=connected)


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
