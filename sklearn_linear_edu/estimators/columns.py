"""Parameters that say something of each column: by its position, or by its name."""

import warnings
from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any

import numpy as np

from .._arguments import FLAG
from .._typing import Array


def penalty_factors(model: Any, n_features: int) -> Array:
    wanted = (
        "penalty_factor must hold one finite number of 0 or more for each of the "
        f"{n_features} features, or be a dict of such numbers by column name"
    )
    given = _in_column_order(model, "penalty_factor", model.penalty_factor, 1.0)
    try:
        factor = np.asarray(given, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{wanted}, not {model.penalty_factor!r}.") from error
    if factor.shape != (n_features,) or not (np.isfinite(factor) & (factor >= 0)).all():
        raise ValueError(f"{wanted}, not {model.penalty_factor!r}.")
    return factor


def held_positive(model: Any, n_features: int) -> Any:
    """One flag for all columns, or a mask."""
    given = model.positive
    if FLAG.allows(given):
        return given
    if not isinstance(given, Mapping) and all(isinstance(each, str) for each in given):
        given = dict.fromkeys(given, True)
    if isinstance(given, Mapping) and not given:
        return False
    mask = np.asarray(_in_column_order(model, "positive", given, False))
    if mask.dtype != bool or mask.shape != (n_features,):
        raise ValueError(
            "positive must be True, False, a list of column names, or a mask with True or False "
            f"for each of the {n_features} features, not {model.positive!r}."
        )
    return mask


def _in_column_order(model: Any, parameter: str, given: Any, rest: Any) -> Any:
    """The values of a dict, or of a Series that names columns. Anything else is in order."""
    names = getattr(model, "feature_names_in_", None)
    labelled = hasattr(given, "keys") and all(isinstance(key, str) for key in given.keys())  # noqa: SIM118
    if not (isinstance(given, Mapping) or labelled):
        return given
    if names is None and not isinstance(given, Mapping):
        text = f"X has no column names, so {parameter} is read in its order, not by its labels."
        warnings.warn(text, stacklevel=2)
        return given
    if names is None:
        raise ValueError(
            f"{parameter} names columns, but X has no column names that are strings. Pass a "
            'DataFrame. In a Pipeline, set_output(transform="pandas") keeps the names.'
        )
    known, values = set(names), dict(given.items())
    if unknown := [key for key in values if key not in known]:
        ends = [name for name in names if name.endswith(f"__{unknown[0]}")]
        alike = ends or get_close_matches(str(unknown[0]), names) or names[:10].tolist()
        raise ValueError(
            f"{parameter} names {unknown}, which X lacks. It has columns like {alike}."
        )
    return [values.get(name, rest) for name in names]
