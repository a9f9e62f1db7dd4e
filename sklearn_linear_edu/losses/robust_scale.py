"""Estimate Huber's delta from a robust scale of the residuals (Holland and Welsch, 1977)."""

import numpy as np

from .._typing import Array
from .constants import ConstantEstimator, Sample

#: The median of |x| for a standard normal x.
NORMAL_MEDIAN = 0.6744897501960817
#: delta, in standard deviations of the noise. On normal noise, the fit then has 95% of the
#: efficiency of least squares.
DELTA_PER_SCALE = 1.345
#: The least delta, as a fraction of the first. The scale falls towards 0 if most rows can be fitted
#: exactly, and at 0 Huber's loss would vanish.
LEAST = 1e-7
#: Even the default penalty leaves residuals of about this fraction where y has no noise at all.
EXACT_UNDER_A_PENALTY = 1e-3


class DeltaEstimator(ConstantEstimator):
    """delta = 1.345 * median(|residual|) / 0.6745. The first one comes from y about its median."""

    def __init__(self, at_zero: Sample, has_intercept: bool, is_penalized: bool) -> None:
        y, weight = at_zero.y - at_zero.z, at_zero.weight
        median = weighted_median(y, weight)
        scale = _scale_above_zero(y, y - median * has_intercept, weight)
        self.first = DELTA_PER_SCALE * scale
        self.exact_fit = scale * (EXACT_UNDER_A_PENALTY if is_penalized else LEAST)
        self.is_mostly_equal = robust_scale(y - median, weight) == 0

    def at(self, fit: Sample, present: Array) -> Array:
        residuals = fit.y - fit.z
        delta = DELTA_PER_SCALE * robust_scale(residuals, fit.weight)
        # If every row is fitted exactly, any delta gives the same fit, so the present one stays.
        is_exact = np.abs(residuals).max(axis=0) <= self.exact_fit
        return np.where(is_exact, present, np.maximum(delta, LEAST * self.first))

    def final(self, settled: Array) -> Array:
        # The scale may go to 0 only because most rows hold one value, as insurance claims do. A
        # constant fits those rows exactly, which says nothing about the noise, so the scale of the
        # other rows is the better one.
        return np.where(self.is_mostly_equal & (settled < 1e-2 * self.first), self.first, settled)

    @staticmethod
    def sums(before: Array | float, chunk: Sample) -> Array:
        return before + log_sums(robust_scale(chunk.y - chunk.z, chunk.weight), len(chunk.y))

    @staticmethod
    def from_sums(sums: Array) -> Array:
        return DELTA_PER_SCALE * geometric_mean(sums)


def _scale_above_zero(y: Array, deviations: Array, weight: Array) -> Array:
    scale = robust_scale(deviations, weight)
    for k in np.flatnonzero(scale == 0):  # most rows have the same y, so we measure the others
        others = deviations[:, k] != 0
        if others.any():
            scale[k] = robust_scale(deviations[others], weight[others])[k]
        else:
            scale[k] = abs(y[0, k]) or 1.0
    return scale


def robust_scale(residuals: Array, weight: Array) -> Array:
    """For each target, the standard deviation of normal noise with this median |residual|."""
    return weighted_median(np.abs(residuals), weight) / NORMAL_MEDIAN


def weighted_median(values: Array, weight: Array) -> Array:
    """The median of each column, where a weight of 2 counts as a repeated row."""
    if weight.min() == weight.max():
        return np.median(values, axis=0)
    # If exactly half of the weight lies below some gap, the median is the middle of that gap.
    around = [0.5 - 1e-10, 0.5 + 1e-10]
    return np.quantile(values, around, axis=0, weights=weight, method="inverted_cdf").mean(axis=0)


def log_sums(sizes: Array, n_rows: int) -> Array:
    """What a chunk adds to a geometric mean of sizes, which one outlier hardly moves.

    For a chunk of n rows that is [n log(size), n]. A size of 0 counts for nothing.
    """
    shown = sizes > 0
    return np.array([shown * np.log(np.where(shown, sizes, 1.0)), shown]) * n_rows


def geometric_mean(sums: Array) -> Array:
    """The mean of the sizes whose ``log_sums`` add up to these."""
    return np.exp(sums[0] / np.maximum(sums[1], 1))
