"""A data set as blocks of rows.

The cost and its derivatives are sums over rows. So the algorithms only need to apply a function to
each block and add the results, whether the blocks are in memory or on other machines.
"""

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from math import prod
from typing import Any

import numpy as np
import scipy.sparse as sp

from .._typing import Array
from .dense import Dense
from .matrix import Storage
from .sparse import as_sparse


def as_storage(X: Any) -> Storage:
    """Wrap a validated array or sparse matrix."""
    return as_sparse(X) if sp.issparse(X) else Dense(X)


def add_each(a: tuple[Any, ...], b: tuple[Any, ...]) -> tuple[Any, ...]:
    """Add two tuples entry by entry."""
    return tuple(map(operator.add, a, b, strict=True))


class Dataset(ABC):
    """Rows of (X, y, weight), in memory or on Dask's workers, read only through ``reduce``."""

    n_rows: int
    n_columns: int
    n_stored: int
    #: The most rows that are in memory at once.
    longest_block: int
    y_ndim: int
    n_targets: int
    in_memory: bool

    @abstractmethod
    def reduce[T](self, f: Callable[[Rows], T], combine: Callable[..., Any] = operator.add) -> T:
        """Apply f to each block, and combine the results."""

    def reduce_targets[T](
        self, f: Callable[[Rows], T], combine: Callable[..., Any] = operator.add
    ) -> T:
        """``reduce``, for an f that reads only y and the weights."""
        return self.reduce(f, combine)

    @abstractmethod
    def map(self, f: Callable[[Rows], Rows]) -> Dataset:
        """The data set of f applied to each block."""

    def always_reading_x(self) -> Dataset:
        """The same data, for which ``reduce_targets`` does not leave X out."""
        return self


class Rows(Dataset):
    """One block in memory: a matrix X, N x K targets, and each row's fraction of all the weight.

    ``offset`` is an N x 1 array of known terms, which are added to the scores. For a loss of the
    residual z - y, it is the same to subtract them from y, and the solvers for least squares need
    that form. Such rows have no ``offset``, and ``subtracted`` records what y has lost.
    """

    in_memory = True

    def __init__(
        self,
        X: Any,
        y: Array,
        weight: Array,
        offset: Array | None = None,
        subtracted: Array | None = None,
    ) -> None:
        self.X, self.y, self.weight, self.offset, self.subtracted = X, y, weight, offset, subtracted
        (self.n_rows, self.n_columns), self.n_stored = X.shape, X.n_stored
        self.longest_block, self.y_ndim, self.n_targets = len(y), y.ndim, prod(y.shape[1:])

    def reduce[T](self, f: Callable[[Rows], T], combine: Callable[..., Any] = operator.add) -> T:
        return f(self)

    def map(self, f: Callable[[Rows], Rows]) -> Rows:
        return f(self)

    def replace(self, **changes: Any) -> Rows:
        """The same rows, with some of the constructor's arguments changed."""
        names = "X", "y", "weight", "offset", "subtracted"
        return Rows(**{name: getattr(self, name) for name in names} | changes)

    def take(self, rows: Array | slice, X: Any = None, weight: Array | None = None) -> Rows:
        """Some of the rows. A new X or new weights, if given, are for these rows alone."""
        return Rows(
            self.X.take_rows(rows) if X is None else X,
            self.y[rows],
            self.weight[rows] if weight is None else weight,
            None if self.offset is None else self.offset[rows],
            None if self.subtracted is None else self.subtracted[rows],
        )

    def with_offset_subtracted(self) -> Rows:
        """The rows with the same residuals z - y, and no offset in z."""
        return self.replace(y=self.y - self.offset, offset=None, subtracted=self.offset)

    def with_offset_restored(self) -> Rows:
        """Undo ``with_offset_subtracted``, for code that shows y or the predictions."""
        if self.subtracted is None:
            return self
        return self.replace(y=self.y + self.subtracted, offset=self.subtracted, subtracted=None)

    def scores(self, theta: Array) -> Array:
        """X theta' + offset. A row of weight 0 gets 0, so that no loss can overflow on it."""
        return self.plus_offset(self.score_changes(theta))

    def score_changes(self, step: Array) -> Array:
        """X step', by which a step in the weights changes the scores."""
        U = self.X.times(step)
        if len(self.absent):
            U[self.absent] = 0.0
        return U

    def constant_scores(self, intercepts: Array | float) -> Array:
        """The scores of a model that uses no feature."""
        return self.plus_offset(intercepts + 0 * self.y)

    def plus_offset(self, Z: Array) -> Array:
        if self.offset is None:
            return Z
        Z = Z + self.offset
        Z[self.absent] = 0.0
        return Z

    @cached_property
    def absent(self) -> Array:
        """The indices of the rows of weight 0."""
        return (self.weight == 0).nonzero()[0]

    @cached_property
    def labels(self) -> tuple[Array, Array]:
        """The sorted distinct values of a one-dimensional y, and each row's index among them."""
        y = self.y
        if y.dtype != object:
            # A sample usually holds every label, which saves sorting all of y. We check that below.
            some = y[:: len(y) // 256 + 1]
            # For a few integers, Python's set is faster than np.unique.
            is_integer = y.dtype.kind in "biu"
            labels = (
                np.array(sorted(set(some.tolist())), y.dtype) if is_integer else np.unique(some)
            )
            places = labels.searchsorted(y) if len(labels) != 2 else (y == labels[1]).astype(int)
            if len(y) < 256 or not np.count_nonzero(labels.take(places, mode="clip") != y):
                return labels, places
            labels = np.unique(y)
            return labels, labels.searchsorted(y)
        given = y.tolist()  # sorting Python's strings is ten times slower than hashing them
        place = {label: i for i, label in enumerate(sorted(set(given)))}
        return np.array(list(place), object), np.fromiter(map(place.get, given), int, len(given))
