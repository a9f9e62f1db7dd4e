"""The Gram matrix of a working set, which gains a few columns at a time."""

import numpy as np

from .._typing import Array
from ..linalg.factor import principal
from ..matrices.rows import Rows
from .growing_factor import GrowingFactor


class GrowingGram:
    """A' diag(s) A over the columns asked for so far. A new column costs only its own products."""

    def __init__(self, rows: Rows) -> None:
        self.rows = rows
        self.place = np.full(rows.X.shape[1], -1)
        self.size = 0
        # Room for this many columns keeps the copy of them a small share of the data.
        self.room = min(int(max(rows.n_stored / 8, 2**20) / rows.n_rows), rows.X.shape[1], 3000)
        self.columns, self.gram = np.empty((0, rows.n_rows)), np.empty((0, 0))
        self._factor = GrowingFactor(len(self.place))

    def _reserve(self, size: int) -> None:
        if size > len(self.gram):
            extra = min(size + size // 2, self.room) - len(self.gram)
            self.columns = np.pad(self.columns, ((0, extra), (0, 0)))
            self.gram = np.pad(self.gram, (0, extra))

    def over(self, columns: Array) -> Array:
        if len(columns) > self.room:
            return self.rows.X.take_columns(columns).gram(self.rows.weight)
        new = columns[self.place[columns] < 0]
        if self.size + len(new) > self.room:
            self.place[:], self.size, new = -1, 0, columns
        if len(new):
            self._reserve(self.size + len(new))
            added, self.size = slice(self.size, self.size + len(new)), self.size + len(new)
            self.place[new] = np.arange(added.start, added.stop)
            self.columns[added] = self.rows.X.take_columns(new).to_array().T
            products = (self.columns[added] * self.rows.weight) @ self.columns[: self.size].T
            self.gram[added, : self.size], self.gram[: self.size, added] = products, products.T
        return principal(self.gram, self.place[columns])

    def factor(self, columns: Array) -> GrowingFactor | None:
        """The factor over columns that were just asked for, if an update gives it for less."""

        def block(a: Array, b: Array) -> Array:
            return self.gram[np.ix_(self.place[a], self.place[b])]

        held = (self.place[columns] >= 0).all() and (self.place[self._factor.columns] >= 0).all()
        if len(columns) > 100 and held and self._factor.focus(columns, block):
            return self._factor
        self._factor = GrowingFactor(len(self.place))
        return None

    def scores(self, theta: Array) -> Array | None:
        """If theta uses only the columns held here, its scores need no pass over the data."""
        used = np.flatnonzero(theta.any(axis=0))
        if (self.place[used] < 0).any():
            return None
        W = np.zeros((len(theta), self.size))
        W[:, self.place[used]] = theta[:, used]
        return (W @ self.columns[: self.size]).T
