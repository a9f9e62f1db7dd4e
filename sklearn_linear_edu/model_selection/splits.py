"""The splits of a search, stored so that every candidate is evaluated on the same ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.model_selection import LeaveOneOut

from .._typing import Array


@dataclass(frozen=True)
class Splits:
    """The indices of the training rows and the test rows of each split.

    An entry of ``trains`` is None if it is simply all rows outside the test set. So k folds of N
    rows store N indices instead of k N.
    """

    n_rows: int
    trains: Sequence[Any]
    tests: Any

    @classmethod
    def of(cls, cv: Any, X: Any, y: Any, metadata: dict[str, Any]) -> Splits:
        N = X.shape[0] if hasattr(X, "shape") else len(X)
        if type(cv) is LeaveOneOut and N > 1:
            return cls(N, [None] * N, np.arange(N)[:, None])
        trains, tests = [], []
        for train, test in cv.split(X, y, **metadata):
            tests.append(np.arange(N)[test] if np.asarray(test).dtype == bool else np.asarray(test))
            trains.append(None if np.array_equal(train, _others(N, tests[-1])) else train)
        return cls(N, trains, tests)

    def __len__(self) -> int:
        return len(self.tests)

    def __getitem__(self, i: int) -> tuple[Array, Array]:
        train, test = self.trains[i], self.tests[i]
        return _others(self.n_rows, test) if train is None else np.asarray(train), test

    @property
    def is_partition(self) -> bool:
        """Whether each row is tested once, on a fit to all rows that are not tested with it."""
        tested = np.sort(np.concatenate(self.tests))
        whole = all(train is None for train in self.trains)
        return whole and np.array_equal(tested, np.arange(self.n_rows))


def _others(n_rows: int, rows: Array) -> Array:
    return np.delete(np.arange(n_rows), rows)
