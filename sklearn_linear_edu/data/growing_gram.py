"""The Gram matrix of a working set, which gains a few columns at a time."""

from typing import Any

import numpy as np

from .._typing import Array
from ..linalg.factor import principal
from .rows import Rows

#: The most columns that are ever copied. Their Gram matrix then takes 72 MB.
MOST_COLUMNS = 3000


class GrowingGram:
    """The Gram matrix A' diag(s) A over the columns requested so far, for row weights s.

    Adding a column takes only its products with the columns already held.
    """

    #: Whether it holds all the columns, in their own order.
    in_order = False

    def __init__(self, rows: Rows) -> None:
        self.rows = rows
        #: Each column's index in ``gram``, or -1 if it is not held.
        self.place = np.full(rows.X.shape[1], -1)
        # The most columns to hold. It keeps their dense copy to a small fraction of the data.
        self.room = min(
            int(max(rows.n_stored / 5, 2**20) / rows.n_rows), rows.X.shape[1], MOST_COLUMNS
        )
        #: The columns in the order they were added, which is their order in ``gram``. Row i of
        #: ``entries`` is a dense copy of column ``held[i]``.
        self.held = np.empty(0, int)
        self.entries, self.gram = np.empty((0, rows.n_rows)), np.empty((0, 0))
        #: A solver may keep a factor of ``gram`` here. It is dropped when columns are replaced.
        self.factor: Any = None

    def include(self, columns: Array) -> bool:
        """Add these columns, dropping the others if room runs out. Return whether they fit."""
        new, size = columns[self.place[columns] < 0], len(self.held)
        if not len(new) or len(columns) > self.room:
            return not len(new)
        if size + len(new) > self.room:
            self.place[:], self.held, self.factor = -1, new[:0], None
            new, size = columns, 0
        added = slice(size, size + len(new))
        if added.stop > len(self.gram):
            # Doubling the capacity keeps the total time spent on copying small.
            gram, entries = self.gram, self.entries
            capacity = min(2 * added.stop, self.room)
            self.gram = np.empty((capacity, capacity))
            self.entries = np.empty((capacity, entries.shape[1]))
            self.gram[:size, :size], self.entries[:size] = gram[:size, :size], entries[:size]
        self.place[new], self.held = np.arange(size, added.stop), np.append(self.held, new)
        self.entries[added] = self.rows.X.take_columns(new).to_array().T
        products = (self.entries[added] * self.rows.weight) @ self.entries[: added.stop].T
        self.gram[added, : added.stop], self.gram[: added.stop, added] = products, products.T
        return True

    def include_all(self) -> None:
        """Compute the Gram matrix of all the columns in one product, without copying them."""
        self.place = self.held = np.arange(len(self.place))
        self.gram = np.ascontiguousarray(self.rows.X.gram(self.rows.weight))
        self.factor = None
        self.entries, self.in_order = self.entries[:0], True

    def over(self, columns: Array) -> Array | None:
        """Return the Gram matrix of these columns, or None if there are too many to hold."""
        return principal(self.gram, self.place[columns]) if self.include(columns) else None

    def scores(self, theta: Array) -> Array | None:
        """Return A theta' from the held columns alone, or None if theta uses any other column."""
        if not len(self.entries):
            return None
        W = theta[:, self.held]
        if np.count_nonzero(W) < np.count_nonzero(theta):
            return None
        return (W @ self.entries[: len(self.held)]).T
