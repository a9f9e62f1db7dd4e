"""Find entries so extreme that they alone determine their column's mean and variance.

A code for "missing", such as 9999999999, does that. After the column is standardised, its other
values are nearly equal, and their differences can be mistaken for rounding errors.

We call the ordinary values of a column its bulk. The bulk's width is a robust estimate of their
standard deviation, and distances in this file are measured in such widths.
"""

from dataclasses import dataclass

import numpy as np

from .._typing import Array
from .design import Design
from .rows import Rows

#: A column has outliers if its standard deviation is this many times the width of its bulk.
OUTLIER_RATIO = 1e3
#: A row within this many widths of the centre cannot hide a decrease of the cost in rounding.
SAFE_DISTANCE = 1e9
#: The number of values to sample from each column.
SAMPLE = 64
#: In a sample from a bell-shaped or uniform distribution, about nine in ten of the gaps between
#: neighbouring values lie within this factor of their lower quartile.
ALIKE = 30.0
#: It takes this many gaps to tell a long tail from a few outliers.
FEWEST_GAPS = 10
#: A gap this many times the next smaller one ends a tail. Among 36 random values of x^60, the
#: largest such ratio is usually below 1e4.
EMPTY_STRETCH = 1e7


@dataclass(frozen=True, eq=False)
class Bulk:
    """The centre and width of each column's bulk. The width is infinite if none was found."""

    center: Array
    width: Array
    #: The width, if a long tail counts as part of the bulk.
    width_with_tail: Array
    #: The number of sampled values that support the estimate.
    count: Array

    @classmethod
    def of(cls, rows: Rows, columns: Array) -> Bulk:
        """Estimate the bulk of these columns from a sample. The others get an infinite width."""
        X, weight = rows.X.X, rows.weight
        found, at_once = np.zeros((4, X.shape[1])), 2**18 // SAMPLE
        found[1:3] = np.inf
        if not weight.any():
            return cls(*found)
        for start in range(0, len(columns), at_once):
            part = columns[start : start + at_once]
            values = X.take_columns(part).sample_values(weight > 0, SAMPLE)
            # Without an intercept, a column's distance from 0 matters too, so 0 joins the sample.
            if not rows.X.intercept:
                values = np.vstack([values, np.zeros(len(part))])
            found[:, part] = _cluster(values)
        return cls(*found)

    def __add__(self, other: Bulk) -> Bulk:
        """Combine the estimates from two blocks of rows.

        Each column takes the narrower estimate, unless that has at most half the other's support.
        """
        most = np.maximum(self.count, other.count)
        a, b = (np.where(2 * each.count > most, each.width, np.inf) for each in (self, other))
        center = np.where(a <= b, self.center, other.center)
        with_tail = np.where(a <= b, self.width_with_tail, other.width_with_tail)
        return Bulk(center, np.minimum(a, b), with_tail, most)


def _cluster(values: Array) -> tuple[Array, Array, Array, Array]:
    """Return the four fields of ``Bulk`` for each column of a sample.

    We sort each column and look at the gaps between neighbouring values. The bulk consists of the
    values whose gaps are of similar size. Repeated values are ignored, so this works even if a code
    for "missing" fills most of the column.

    Values that thin out over many orders of magnitude have no single width. We give them a width of
    at least 1, or else the peak of a narrow basis function would be taken for an outlier.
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
    in_bulk = (usual / OUTLIER_RATIO < gaps) & (gaps < usual * OUTLIER_RATIO)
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


@dataclass(frozen=True, eq=False)
class Outliers:
    """The columns that have outliers, with the centre and width of the rest of their values."""

    columns: Array
    center: Array
    width: Array
    #: Each column's root-mean-square distance from the centre, divided by the width.
    excess: Array

    @classmethod
    def of(cls, mean: Array, variance: Array, center: Array, width: Array) -> Outliers | None:
        """Return the columns that have outliers, or None if there are none."""
        excess = np.sqrt(variance + (mean - center) ** 2) / width
        return cls(np.arange(len(mean)), center, width, excess).among(excess > OUTLIER_RATIO)

    def among(self, chosen: Array) -> Outliers | None:
        """Keep the columns chosen by a mask over ``columns``, or return None if there are none."""
        parts = self.columns, self.center, self.width, self.excess
        return Outliers(*(part[chosen] for part in parts)) if chosen.any() else None

    def _standardized(self, rows: Rows) -> Design:
        return Design(rows.X.X.take_columns(self.columns), False, self.center, 1 / self.width)

    def distances(self, rows: Rows) -> Array:
        """Estimate how many widths each row lies from the centre.

        A row's product with a standard normal vector is about as large as its norm. Using four such
        products avoids making a centred copy of a sparse X.
        """
        probes = np.random.default_rng(0).normal(size=(4, len(self.columns)))
        return np.abs(self._standardized(rows).times(probes)).max(axis=1) * (rows.weight > 0)

    def without(self, rows: Rows) -> Rows:
        """Return the rows with the weights of the most outlying ones set to 0."""
        is_usual = self.distances(rows) <= self.excess.max() / OUTLIER_RATIO
        return rows.replace(weight=rows.weight * is_usual)

    def count(self, rows: Rows) -> int:
        """Return the number of outlying rows."""
        return int((self.distances(rows) > 10 * OUTLIER_RATIO).sum())

    def most_outlying(self, rows: Rows) -> Entry:
        """Find the most outlying row, and return its most outlying entry."""
        row = int(self.distances(rows).argmax())
        one = Rows(rows.X.take_rows(slice(row, row + 1)), rows.y[:1], rows.weight[:1])
        sizes = np.abs(self._standardized(one).to_array()[0]) * (rows.weight[row] > 0)
        column = int(self.columns[sizes.argmax()])
        value, others = (
            one.X.X.to_array()[0, column],
            (sizes > sizes.max() / OUTLIER_RATIO).sum() - 1,
        )
        return Entry(rows.n_rows, row, column, value, sizes.max(), int(others))


@dataclass(frozen=True, eq=False)
class Entry:
    """The most outlying entry among ``n_rows`` rows.

    ``others`` counts the other entries of its row that are about as extreme.
    """

    n_rows: int
    row: int
    column: int
    value: float
    distance: float
    others: int

    def __add__(self, later: Entry) -> Entry:
        """Combine two consecutive blocks of rows, numbering the rows across both."""
        best, before = (self, 0) if self.distance >= later.distance else (later, self.n_rows)
        place = self.n_rows + later.n_rows, before + best.row, best.column
        return Entry(*place, best.value, best.distance, best.others)
