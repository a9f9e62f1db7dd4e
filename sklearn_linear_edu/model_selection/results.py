"""Gather the outcomes into tables of candidates by splits, and say what went wrong."""

from collections import defaultdict
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from .._typing import Array
from .candidates import Bundle
from .folds import Outcome
from .machinery import report_failures

#: The most candidates that a warning lists one by one.
NAMED = 6


def _table(outcomes: list[Outcome], values: list[Any], shape: Any, fill: Any = np.nan) -> Array:
    """Arrange one value for each outcome in an array of shape (candidates, splits)."""
    table = np.full(shape, np.nan if fill == "raise" else fill, dtype=np.float64)
    for outcome, value in zip(outcomes, values, strict=True):
        several = np.ndim(outcome.splits)
        cells = (
            np.ix_(outcome.places, outcome.splits) if several else (outcome.places, outcome.splits)
        )
        table[cells] = value
    return table


def as_one_fit(outcomes: list[Outcome], shape: tuple[int, int], error_score: Any) -> dict[str, Any]:
    """Return a dict like scikit-learn's result of one fit, but with a table for each number.

    The scores of a fit that failed are ``error_score``.
    """
    if errors := [{"fit_error": each.error} for each in outcomes if each.error]:
        others = [{"fit_error": None}] * (shape[0] * shape[1] - len(errors))
        report_failures(errors + others, error_score)
    result: dict[str, Any] = {
        key: _table(outcomes, [getattr(each, key) for each in outcomes], shape)
        for key in ("fit_time", "score_time", "nonzero")
    }
    for key in outcomes[0].scores:
        names: list[Any] = [name for each in outcomes for name in each.scores[key] if name]
        tables: dict[Any, Array] = {}
        for name in dict.fromkeys(names or [None]):
            values = [each.scores[key].get(name, error_score) for each in outcomes]
            tables[name] = _table(outcomes, values, shape, error_score)
        result[key] = tables.get(None, tables)
    return result


def misses(outcomes: list[Outcome], bundles: list[Bundle], n_splits: int) -> Warning | None:
    """One warning for all the fits that did not reach their minimum."""
    found: dict[int, list[Warning]] = defaultdict(list)
    for outcome in outcomes:
        for place, warning in zip(outcome.places, outcome.warnings, strict=False):
            if warning:
                found[place].append(warning)
    if not found:
        return None
    warnings, names = [each for place in sorted(found) for each in found[place]], []
    for bundle in bundles:
        if members := [i for i, place in enumerate(bundle.places) if place in found]:
            names.append(_described(bundle, members))
    more = f"; and {len(names) - NAMED} more" * (len(names) > NAMED)
    total, kinds = n_splits * sum(len(each.places) for each in bundles), set(map(type, warnings))
    return (kinds.pop() if len(kinds) == 1 else ConvergenceWarning)(
        f"{len(warnings)} of the search's {total} fits did not reach the minimum, and were scored "
        f"where they stopped. They have {'; '.join(names[:NAMED])}{more}. The first: {warnings[0]}"
    )


def _described(bundle: Bundle, members: list[int]) -> str:
    """Describe the parameters of these candidates for a warning, shortening a long list."""
    parts = [f"{name}={value!r}" for name, value in bundle.common.items()]
    if bundle.key:
        values = [bundle.candidates[i][bundle.key] for i in members]
        shown = [f"{value:.3g}" if isinstance(value, float) else str(value) for value in values]
        if len(shown) > 2 * NAMED:
            shown[NAMED:-NAMED] = [f"{len(shown) - 2 * NAMED} more"]
        parts.append(f"{bundle.key} in [{', '.join(shown)}]")
    return ", ".join(parts) or "the estimator's own parameters"


def still_improving(means: Array) -> bool:
    """Whether the mean scores along a path are still rising at its end, the weakest penalty."""
    gain = means[-1] - means[-len(means) // 10]
    return bool(np.isfinite(means).all() and gain > 2e-3 * np.ptp(means) and means[-1] > means[-2])
