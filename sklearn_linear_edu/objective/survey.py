"""Find outliers and limited precision in the columns of X, where the penalty lets them matter."""

from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np

from .._typing import Array
from ..data.moments import Moments
from ..data.outliers import FEWEST_GAPS, OUTLIER_RATIO, SAFE_DISTANCE, Bulk, Outliers
from ..data.precision import Precision, precision_of
from ..data.rows import Dataset, Rows
from .regularizer import Regularizer


@dataclass(frozen=True, eq=False)
class Survey:
    """Properties of the data in the user's units, each computed when it is first needed."""

    data: Dataset
    given: Moments
    penalty: Regularizer
    intercept: bool
    #: A cost that the minimum does not exceed.
    at_most: float
    #: Whether a row can lose all its curvature.
    saturates: bool

    @cached_property
    def ridge(self) -> Array:
        """The L2 strength that would hold each feature's weight about as tightly as the penalty."""
        return self.penalty.as_ridge(self.at_most)[: len(self.given.mean)]

    @cached_property
    def weakly_penalized(self) -> Array:
        """The features whose penalty is so weak that tiny differences in them affect the fit."""
        m = self.given
        return (
            m.variance if self.intercept else m.variance + m.mean**2
        ) > OUTLIER_RATIO**2 * self.ridge

    @cached_property
    def outliers(self) -> Outliers | None:
        """The outliers of the weakly penalised columns, or None if there are none."""
        m = self.given
        if not np.count_nonzero(self.weakly_penalized):
            return None
        columns = np.flatnonzero(self.weakly_penalized & ~m.are_indicators)
        rows = cast(Rows, self.data)
        bulk = m.bulk or Bulk.of(rows, columns)
        # Least squares needs no help with a long tail. A classifier does, since it can saturate
        # the tail's rows, and then only the tiny values decide whether the classes are separable.
        width = bulk.width if self.saturates else bulk.width_with_tail
        center, width = bulk.center, np.sqrt(width**2 + self.ridge)
        # A rare word's column is mostly 0. If two of its few values are nearly equal, they look
        # like a narrow bulk, and the zeros look like outliers. We ignore such a bulk unless it is
        # so narrow that rounding could hide its differences.
        is_rare = (bulk.count < FEWEST_GAPS) & (10 * (m.variance + m.mean**2) < center**2)
        width = np.where(is_rare & (np.abs(center) < SAFE_DISTANCE * width), np.inf, width)
        found = Outliers.of(m.mean, m.variance, center, width)
        if found is None or found.excess.max() < SAFE_DISTANCE:
            return found
        # A column that is constant outside the outlying rows has no typical width to compare with.
        # We take its width from the penalty instead.
        rest = self.data.map(found.without).reduce(Moments.of)
        constant = (
            (rest.variance == 0) & (self.ridge > 0) & (m.variance > SAFE_DISTANCE**2 * self.ridge)
        )
        center, width = np.where(constant, [rest.mean, np.sqrt(self.ridge)], [center, width])
        return Outliers.of(m.mean, m.variance, center, width) if rest.weight else found

    @cached_property
    def has_outlying_rows(self) -> bool:
        """Whether a few rows hold the outliers of many columns, which then look all alike."""
        found = self.outliers
        return found is not None and 0 < self.data.reduce(found.count) < len(found.columns)

    @cached_property
    def precision(self) -> Precision:
        """How much of float32's rounding to allow for. Only unpenalised columns need the tests."""
        m = self.given
        if not (m.single and self.penalty.unpenalized[: len(m.mean)].any()):
            return Precision(m.eps)
        return precision_of(self.data, m, self.outliers, self.saturates, self.ridge)
