"""The Gram matrix of a working set, which gains a few columns at a time."""

from typing import Any

import numpy as np

from .._typing import Array
from ..linalg.factor import principal
from .rows import Rows


class GrowingGram:
    """A' diag(s) A over the columns asked for so far. A new column costs only its own products."""

    #: Whether it holds all the columns, in their own order.
    in_order = False

    def __init__(self, rows: Rows) -> None:
        self.rows = rows
        self.place = np.full(rows.X.shape[1], -1)
        # Room for this many columns keeps the copy of them a small share of the data.
        self.room = min(int(max(rows.n_stored / 5, 2**20) / rows.n_rows), rows.X.shape[1], 3000)
        #: The columns in the order of their coming, which is that of ``gram`` and of ``entries``.
        self.held = np.empty(0, int)
        self.entries, self.gram = np.empty((0, rows.n_rows)), np.empty((0, 0))
        #: A solver may keep a factor of ``gram`` here. It is dropped when columns are replaced.
        self.factor: Any = None

    def include(self, columns: Array) -> bool:
        """Hold these columns too, or if need be only these. False if they are too many."""
        new, size = columns[self.place[columns] < 0], len(self.held)
        if not len(new) or len(columns) > self.room:
            return not len(new)
        if size + len(new) > self.room:
            self.place[:], self.held, self.factor = -1, new[:0], None
            new, size = columns, 0
        added = slice(size, size + len(new))
        if added.stop > len(self.gram):
            gram, entries, larger = self.gram, self.entries, min(2 * added.stop, self.room)
            self.gram, self.entries = (
                np.empty((larger, larger)),
                np.empty((larger, entries.shape[1])),
            )
            self.gram[:size, :size], self.entries[:size] = gram[:size, :size], entries[:size]
        self.place[new], self.held = np.arange(size, added.stop), np.append(self.held, new)
        self.entries[added] = self.rows.X.take_columns(new).to_array().T
        products = (self.entries[added] * self.rows.weight) @ self.entries[: added.stop].T
        self.gram[added, : added.stop], self.gram[: added.stop, added] = products, products.T
        return True

    def include_all(self) -> None:
        """In one product, and with no copy of the columns."""
        self.place = self.held = np.arange(len(self.place))
        self.gram, self.factor = (
            np.ascontiguousarray(self.rows.X.gram(self.rows.weight)),
            None,
        )
        self.entries, self.in_order = self.entries[:0], True

    def over(self, columns: Array) -> Array | None:
        return principal(self.gram, self.place[columns]) if self.include(columns) else None

    def scores(self, theta: Array) -> Array | None:
        """If theta uses only the columns held here, its scores need no pass over the data."""
        if not len(self.entries) or np.count_nonzero(W := theta[:, self.held]) < np.count_nonzero(
            theta
        ):
            return None
        return (W @ self.entries[: len(self.held)]).T
