"""Parameters that say something of each column: by its position, or by its name."""

from collections.abc import Mapping
from copy import copy
from typing import Any

import numpy as np

from .._arguments import FLAG
from .._typing import Array
from ..penalties import Penalty
from .labels import by_column, check_numbered_columns, names_columns
from .offsets import offset_column


def penalty_factors(model: Any, n_features: int) -> Array:
    """Return the checked ``penalty_factor``, with one number for each column of X."""
    wanted = (
        f"penalty_factor must hold one number of 0 or more for each of the {n_features} features, "
        "or be a dict of such numbers by column name"
    )
    given = by_column(model, "penalty_factor", model.penalty_factor, 1.0)
    try:
        factor = np.asarray(given, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{wanted}, not {model.penalty_factor!r}.") from error
    if factor.shape != (n_features,) or not (factor >= 0).all():
        raise ValueError(f"{wanted}, not {model.penalty_factor!r}.")
    # J's column for an offset is empty, so its factor means nothing. 1 keeps it like the others.
    return np.where(np.arange(n_features) == offset_column(model, n_features), 1.0, factor)


def excluded_columns(model: Any, n_features: int) -> Array | None:
    """The columns whose penalty factor is infinite, and whose weights are therefore 0."""
    if getattr(model, "penalty_factor", None) is None:
        return None
    excluded = np.flatnonzero(penalty_factors(model, n_features) == np.inf)
    return excluded if len(excluded) else None


def held_positive(model: Any, n_features: int) -> Any:
    """Return which weights must not be negative: one flag for all columns, or a mask."""
    given = model.positive
    if FLAG.allows(given):
        return given
    if not isinstance(given, Mapping) and all(isinstance(each, str) for each in given):
        given = dict.fromkeys(given, True)
    if isinstance(given, Mapping) and not given:
        return False
    mask = np.asarray(by_column(model, "positive", given, False))
    if mask.dtype != bool or mask.shape != (n_features,):
        raise ValueError(
            "positive must be True, False, a list of column names, or a mask with True or False "
            f"for each of the {n_features} features, not {model.positive!r}."
        )
    return mask


def penalty_by_column(model: Any, penalty: Penalty) -> Penalty:
    """Return the penalty, with any argument given by column name put in the order of X."""
    columns, ordered = set(getattr(model, "feature_names_in_", ())), {}
    for parameter, value in vars(penalty).items():
        if not names_columns(value):
            continue
        if parameter in penalty.by_column_name:
            if (offset := offset_column(model, model.n_features_in_)) is not None and columns:
                value = _naming(model.feature_names_in_[offset], value)
            ordered[parameter] = by_column(model, f"The penalty's {parameter}", value)
        elif not isinstance(value, Mapping) and set(value.keys()) == columns:
            ordered[parameter] = value[model.feature_names_in_]  # a user's penalty keeps a Series
    if ordered:
        penalty = copy(penalty)
        penalty.__dict__.update(ordered)
    return penalty


def _naming(offset_name: str, values: Any) -> Any:
    """Add an entry for the offset, which has no penalty, and so need not have been named."""
    by_name = dict(values.items())
    if offset_name in by_name or not by_name:
        return values
    return by_name | {offset_name: next(iter(by_name.values()))}  # any valid value will do


def check_column_order(model: Any, X: Any) -> None:
    """Refuse the parameters whose labels are X's column numbers in another order."""
    penalty = model._penalty()
    check_numbered_columns(
        X,
        penalty_factor=getattr(model, "penalty_factor", None),
        positive=model.positive,
        **{name: getattr(penalty, name) for name in penalty.by_column_name},
    )
