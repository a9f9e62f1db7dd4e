"""The result of ``trace``: a record of each update, and their table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, overload

import numpy as np

from .. import _tables
from .._typing import Array

#: The most weights, and the most rows of a batch, that the table prints for one update.
MOST_WEIGHTS_SHOWN, MOST_ROWS_SHOWN = 12, 6


@dataclass(frozen=True, eq=False)
class Update:
    """One update. Its arrays have an entry for each weight, with the intercept last.

    If the model has several outputs, the arrays have a row for each.

    Attributes
    ----------
    t : int
        The number of the update, from 1.
    rows : ndarray of int
        The positions in X of the batch's rows.
    rate : float or ndarray
        The learning rate, after the schedule. Targets of very different sizes get one each.
    gradient : ndarray
        The batch's mean loss gradient plus the L2 term, at the weights before the update.
    state : dict
        The rule's arrays after the update, by name, such as Adam's ``"M"`` and ``"S"``.
    step : ndarray
        The change in the weights, so that ``weights`` is the previous weights plus ``step``. It
        includes the proximal step of a penalty such as L1.
    weights : ndarray
        The weights after the update.

    Examples
    --------
    >>> from sklearn_linear_edu import LinearRegression
    >>> from sklearn_linear_edu.analysis import trace
    >>> first = trace(LinearRegression(learning_rate=0.1), [[1], [3]], [2, 4])[0]
    >>> first.gradient, first.weights
    (array([-7., -3.]), array([0.7, 0.3]))
    """

    t: int
    rows: Array
    rate: Any
    gradient: Array
    state: dict[str, Array]
    step: Array
    weights: Array


@dataclass(frozen=True, eq=False, repr=False)
class Trace(Sequence[Update]):
    """What ``trace`` returns: a sequence of ``Update``, which prints as a table.

    Attributes
    ----------
    names : list of str
        The name of each weight, in the order of ``weights.ravel()``.

    Examples
    --------
    >>> from sklearn_linear_edu import LinearRegression
    >>> from sklearn_linear_edu.analysis import trace
    >>> updates = trace(LinearRegression(optimizer="adam"), [[1], [3]], [2, 4], n_updates=3)
    >>> len(updates), updates.names, list(updates[0].state)
    (3, ['x0', 'intercept'], ['M', 'S'])
    """

    updates: list[Update]
    names: list[str]

    @overload
    def __getitem__(self, index: int) -> Update: ...
    @overload
    def __getitem__(self, index: slice) -> Trace: ...
    def __getitem__(self, index: int | slice) -> Update | Trace:
        if isinstance(index, slice):
            return Trace(self.updates[index], self.names)
        return self.updates[index]

    def __len__(self) -> int:
        return len(self.updates)

    def __repr__(self) -> str:
        return _tables.as_text(self._cells())

    def _repr_html_(self) -> str:
        return _tables.as_html_output(self._cells())

    def _cells(self) -> list[list[str]]:
        state_names = list(self.updates[0].state) if self.updates else []
        cells = [
            ["update", "rows", "rate", "weight", "gradient", *state_names, "step", "new value"]
        ]
        n_hidden = max(len(self.names) - MOST_WEIGHTS_SHOWN, 0)
        for each in self.updates:
            arrays = each.gradient, *each.state.values(), each.step, each.weights
            # The last weight is an intercept, so it is always shown.
            shown = [*range(len(self.names) - n_hidden - 1), len(self.names) - 1]
            lines = [[self.names[j], *(_number(a.flat[j]) for a in arrays)] for j in shown]
            lines[-1:-1] = [[f"({n_hidden:,} more)", *[""] * len(arrays)]] * (n_hidden > 0)
            rates = ", ".join(map(_number, np.ravel(each.rate)))
            cells.append([str(each.t), _listed(each.rows), rates, *lines[0]])
            cells += [["", "", "", *line] for line in lines[1:]]
        return cells


def _number(value: float) -> str:
    return f"{value + 0.0:.6g}"  # adding 0.0 turns -0.0 into 0.0


def _listed(rows: Array) -> str:
    if len(rows) <= MOST_ROWS_SHOWN:
        return " ".join(map(str, rows))
    return f"{' '.join(map(str, rows[:3]))} ... ({len(rows):,} rows)"
