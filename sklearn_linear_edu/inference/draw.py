"""How the rows came into the sample: one by one or in groups, with equal chances or not."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._typing import Array
from ..data.rows import Rows
from .fit import Fit

#: Ends a message about too few rows, which frequency weights below 1 can cause.
FREQUENCY_HINT = (
    " A frequency weight counts as that many rows. If the weights are not counts, use "
    'weight_kind="precision" or "sampling".'
)


@dataclass(frozen=True)
class Draw:
    """The sampling design, which decides the robust covariance and how the bootstrap resamples."""

    #: Whether a weight counts separate observations. Otherwise each row was observed once.
    repeats: bool
    n_rows: float
    #: The number of each row's group, and how many groups have any weight.
    groups: Array | None = None
    n_groups: int | None = None

    @classmethod
    def of(cls, fit: Fit, groups: Any) -> Draw:
        J, repeats = fit.J, fit.weights_repeat_rows
        # Unlike ``fit.total``, this leaves out the class weights, which add no observations.
        n_rows = fit.data.reduce_targets(_total_weight) if repeats else J.n_weighted
        if groups is None:
            return cls(repeats, n_rows)
        if not J.data.in_memory:
            raise ValueError("groups needs X in memory, not in Dask.")
        numbers = _numbered(groups, J.data.n_rows)
        if (n_groups := len(np.unique(numbers[J.rows.weight > 0]))) < 2:
            raise ValueError("groups must hold at least 2 different labels.")
        return cls(repeats, n_rows, numbers, n_groups)

    def correction(self, df: float) -> float:
        """Return the small-sample factor G / (G - 1) * (N - 1) / (N - df), for G groups."""
        assert self.n_groups is not None
        if self.n_rows <= df:
            raise ValueError(
                f"The model has {df:.4g} coefficients and only {self.n_rows:.6g} rows."
                + FREQUENCY_HINT * self.repeats
            )
        return self.n_groups / (self.n_groups - 1) * (self.n_rows - 1) / (self.n_rows - df)

    def weights_again(self, weight: Array, random: Any) -> Array:
        """Return the sample weights of one bootstrap resample, in which 0 means not drawn."""
        present, again = np.flatnonzero(weight), np.zeros(len(weight))
        own = weight[present]
        if self.repeats and self.groups is None:
            again[present] = random.multinomial(min(round(own.sum()), 2**53), own / own.sum())
        else:
            labels = present if self.groups is None else self.groups[present]
            units = np.unique(labels, return_inverse=True)[1]
            n = units.max() + 1
            again[present] = own * random.multinomial(n, np.full(n, 1 / n))[units]
        return again


def _total_weight(rows: Rows) -> float:
    return float(rows.weight.sum())


def _numbered(groups: Any, n_rows: int) -> Array:
    """Replace group labels of any type by the numbers 0, 1, 2 and so on."""
    labels = np.asarray(groups, dtype=object if isinstance(groups, list) else None)
    if labels.shape not in ((n_rows,), (n_rows, 1)):
        raise ValueError(
            f"groups must hold one label for each of the {n_rows} rows, but has the shape "
            f"{labels.shape}."
        )
    numbers: dict[Any, int] = {}
    found = np.array([numbers.setdefault(each, len(numbers)) for each in labels.ravel().tolist()])
    # NaN is not equal to itself, and comparing pandas' NA gives NA, which cannot be used as a bool.
    if any(each is None or str(each == each) != "True" for each in numbers):
        raise ValueError("groups has missing labels. Drop those rows, or give each its own group.")
    return found
