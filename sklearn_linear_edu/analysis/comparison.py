"""The result of ``compare``: a dict of fitted models, which prints as a table."""

from typing import Any

from .. import _tables
from ..estimators.wrapped import unwrap
from .minimum import final_cost, known_minima


class Comparison(dict[str, Any]):
    """A dict from each run's label to its fitted model.

    Attributes
    ----------
    settings : dict
        For each label, the swept parameters and their values, as text.
    resolved : dict
        For each label, the values that "auto" chose, as text, where they differ between runs. It
        also has the rate that ``tune`` chose.
    warnings : dict
        For each label, the list of the warnings that its fit gave.

    Examples
    --------
    >>> from sklearn_linear_edu import Ridge
    >>> from sklearn_linear_edu.analysis import compare
    >>> table = compare(Ridge(), [[-1], [1]], [1, 5], alpha=[0, 2]).table()
    >>> table["alpha"], [round(cost, 3) for cost in table["cost"]]
    (['0', '2'], [0.0, 1.0])
    """

    def __init__(self, *items: Any) -> None:
        super().__init__(*items)
        self.settings: dict[str, dict[str, str]] = {}
        self.resolved: dict[str, dict[str, str]] = {}
        self.warnings: dict[str, list[Warning]] = {}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Load a pickled comparison, adding ``resolved`` if release 0.2.0 saved it without."""
        vars(self).update({"resolved": {label: {} for label in state["settings"]}} | state)

    def __missing__(self, key: str) -> Any:
        """Find a run by its swept settings, since a label may also hold what "auto" chose."""
        for label in self:
            if label in self.settings and label_of(self.settings[label]) == key:
                return self[label]
        raise KeyError(key)

    def swept(self) -> dict[str, list[str]]:
        """Return each swept parameter's value in each run, or {} if the user has added a run."""
        if not self or not self.keys() <= self.settings.keys():
            return {}
        rows = [self.settings[label] for label in self]
        return {name: [row[name] for row in rows] for name in rows[0]}

    def _setting_columns(self) -> dict[str, list[Any]]:
        """The swept and the resolved settings, with None where a run has no use for one."""
        if not self.swept():
            return {"run": list(self)}
        rows = [self.settings[label] | self.resolved.get(label, {}) for label in self]
        names = dict.fromkeys(name for row in rows for name in row)
        return {name: [row.get(name) for row in rows] for name in names}

    def table(self) -> dict[str, list[Any]]:
        """How each run ended, as columns that ``pandas.DataFrame`` takes."""
        fits = [unwrap(model).estimator for model in self.values()]

        def last(key: str) -> list[Any]:
            return [fit.history_[key][-1].item() if key in fit.history_ else None for fit in fits]

        costs = [final_cost(fit) for fit in fits]
        above = zip(costs, known_minima(fits), strict=True)
        columns = {
            "outcome": [fit.stop_reason_ for fit in fits],
            "iterations": last("iteration"),
            "seconds": last("time"),
            "cost": costs,
            "above the minimum": [max(cost - minimum, 0.0) for cost, minimum in above],
            "validation loss": last("val_loss"),
            "validation score": last("val_score"),
        }
        columns = {k: v for k, v in columns.items() if any(each is not None for each in v)}
        return {**self._setting_columns(), **columns}

    def _cells(self) -> list[tuple[str, ...]]:
        """Return the header and rows as text, or [] if some value is not a fitted model."""
        try:
            columns = [[name, *map(_text, cells)] for name, cells in self.table().items()]
        except TypeError, AttributeError:
            return []
        return list(zip(*columns, strict=True))

    def __str__(self) -> str:
        return _tables.as_text(rows) if self and (rows := self._cells()) else repr(self)

    def _repr_html_(self) -> str | None:
        return _tables.as_html_output(rows) if (rows := self._cells()) else None


def label_of(settings: dict[str, str]) -> str:
    return ", ".join(f"{name}={text}" for name, text in settings.items())


def _text(cell: Any) -> str:
    if cell is None or cell != cell:
        return ""
    return f"{cell:.4g}" if isinstance(cell, float) else str(cell)
