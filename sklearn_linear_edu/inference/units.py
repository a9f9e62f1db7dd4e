"""Follow each column through the steps before the model, to name it and undo its scaling."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.feature_selection import SelectorMixin
from sklearn.frozen import FrozenEstimator
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    MaxAbsScaler,
    MinMaxScaler,
    OneHotEncoder,
    RobustScaler,
    SplineTransformer,
    StandardScaler,
)

from .._typing import Array
from ..estimators.offsets import PASS_THROUGH
from ..estimators.wrapped import Unwrapped


@dataclass(frozen=True)
class Column:
    """A column that holds ``slope * x + offset``. Its coefficient is reported per unit of x."""

    name: str
    slope: float = 1.0
    offset: float = 0.0
    #: The steps that made x. There are none if x is the user's own column or a 0/1 indicator.
    made_by: tuple[str, ...] = ()
    #: The scalers that x has passed since.
    scaled_by: tuple[str, ...] = ()
    #: The name of the one column of X that x was made from, or "" if there is no such column.
    source: str = ""
    #: If x indicates a level of a category, the level that the encoder dropped, in a tuple.
    reference: tuple[Any, ...] = ()


@dataclass(frozen=True)
class Units:
    """The terms of a report, intercept first, and how to get them from the estimator's weights."""

    columns: tuple[Column, ...]
    fit_intercept: bool
    #: The position of the model's offset among the columns. It is not a term.
    offset_column: int | None = None

    @classmethod
    def of(cls, model: Unwrapped, offset_column: int | None = None) -> Units:
        last = model.estimator
        first = next(step for step in (*model.steps, last) if hasattr(step, "n_features_in_"))
        names = getattr(first, "feature_names_in_", [f"x{j}" for j in range(first.n_features_in_)])
        columns = [Column(str(name), source=str(name)) for name in names]
        for step in model.steps:
            columns = _through(step, columns)
        columns = _as_input_of(last, columns)
        if offset_column is not None and (offset := columns[offset_column]).scaled_by:
            raise ValueError(
                f"{offset.scaled_by[0]} has scaled the offset {offset.name!r}. {PASS_THROUGH}"
            )
        return cls(tuple(columns), bool(last.fit_intercept), offset_column)

    @property
    def _terms(self) -> list[int]:
        """The positions of the columns that are terms."""
        return [j for j in range(len(self.columns)) if j != self.offset_column]

    @property
    def reference_levels(self) -> dict[str, Any]:
        return {column.source: column.reference[0] for column in self.columns if column.reference}

    def terms_of_columns(self, are_indicators: Array) -> dict[str, list[int]]:
        """For each column of the user's, the positions in ``names`` of the terms made from it.

        If X was one-hot coded before the model saw it, as by ``pandas.get_dummies``, only the names
        tell: an indicator named "color_red" counts as made from "color", if X has no such column.
        """
        found, sources = defaultdict(list), {column.source for column in self.columns}
        for position, j in enumerate(self._terms, start=self.has_intercept):
            source = self.columns[j].source
            ends = [i for i, letter in enumerate(source) if letter == "_" and are_indicators[j]]
            is_users_own = self.columns[j].name.endswith(source)
            categories = {source[:end] for end in ends if is_users_own} - sources
            for name in [source, *categories]:
                found[name].append(int(position))
        return {name: positions for name, positions in found.items() if name}

    @property
    def has_intercept(self) -> bool:
        """Centring gives an intercept in the original units even to a model that fits none."""
        return self.fit_intercept or any(column.offset for column in self.columns)

    @property
    def names(self) -> list[str]:
        return ["intercept"] * self.has_intercept + [self.columns[j].name for j in self._terms]

    def convert(self, theta: Array, absolute: bool = False) -> Array:
        """Convert weights, along the last axis, to the reported terms.

        With ``absolute``, slopes and offsets lose their signs, which gives a scale for rounding.
        """
        slope, offset = np.array([(column.slope, column.offset) for column in self.columns]).T
        if absolute:
            slope, offset = np.abs(slope), np.abs(offset)
        # w (slope x + offset) + b = (w slope) x + (b + w offset)
        w, b = theta[..., : len(slope)], theta[..., len(slope) :].sum(axis=-1)
        terms = np.concatenate([(b + w @ offset)[..., None], w * slope], axis=-1)
        if self.offset_column is not None:
            terms = np.delete(terms, 1 + self.offset_column, axis=-1)
        return terms if self.has_intercept else terms[..., 1:]

    def describe(self) -> str:
        made: dict[tuple[str, ...], list[str]] = {}
        for column in (self.columns[j] for j in self._terms):
            made.setdefault(column.made_by, []).append(column.name)
        own = made.pop((), None)
        scalers = dict.fromkeys(name for column in self.columns for name in column.scaled_by)
        undone = f" ({', '.join(scalers)} undone)" if scalers else ""
        if not made:
            return f"Coefficients are in the original units of X{undone}."
        parts = [
            f"{listed(names)} in the units that come out of {' then '.join(steps)}"
            for steps, names in made.items()
        ]
        rest = ["the rest in the units of X"] if own else []
        return f"Coefficients are for transformed features: {'; '.join(parts + rest)}{undone}."


def listed(names: Sequence[str], most: int = 8) -> str:
    shown = ", ".join(repr(name) for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def _as_input_of(step: Any, columns: list[Column]) -> list[Column]:
    """The columns, as many as the step saw and under the names it saw."""
    columns = _widened(columns, getattr(step, "n_features_in_", len(columns)))
    return _renamed(columns, getattr(step, "feature_names_in_", None))


def _widened(columns: list[Column], width: int) -> list[Column]:
    """A step that names no outputs gives one nameless column, which stands for all of them."""
    if len(columns) == width and all(column.name for column in columns):
        return columns
    made_by = _history(columns) or ("step",)
    like = Column("", made_by=made_by, source=_only_source(columns))
    return [replace(like, name=f"{made_by[-1].lower()}{j}") for j in range(width)]


def _only_source(columns: list[Column]) -> str:
    sources = {column.source for column in columns}
    return sources.pop() if len(sources) == 1 else ""


def _renamed(columns: list[Column], names: Any) -> list[Column]:
    if names is None or len(names) != len(columns):
        return columns
    return [replace(column, name=str(name)) for column, name in zip(columns, names, strict=True)]


def _history(columns: list[Column]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for c in columns for name in c.made_by + c.scaled_by))


def _through(step: Any, columns: list[Column]) -> list[Column]:
    """Return the columns that come out of a fitted step.

    We recognise scalers by their exact type, because a subclass may transform in another way.
    """
    kind = type(step)
    if step is None or isinstance(step, str):  # "passthrough"
        return columns
    if kind is FrozenEstimator:
        return _through(step.estimator, columns)
    if isinstance(step, Pipeline):
        for _, inner in step.steps:
            columns = _through(inner, columns)
        return columns
    columns = _as_input_of(step, columns)
    if kind is FunctionTransformer and step.func is None:
        return columns
    if (affine := _affine(step)) is not None:
        return _scaled(columns, *affine, kind.__name__)
    if isinstance(step, SelectorMixin):
        return [columns[j] for j in step.get_support(indices=True)]
    names = _names_out(step, columns)
    if kind is ColumnTransformer:
        return _renamed(_side_by_side(step, columns), names)
    if kind in (SimpleImputer, KNNImputer) and names is not None:  # what is there stays as it is
        kept = {column.name: column for column in columns}
        return [kept.get(name, Column(name)) for name in names]
    if kind is OneHotEncoder and names is not None:
        return _renamed(_indicators(step, columns), names)
    made_by, names = (*_history(columns), kind.__name__), [""] if names is None else names
    if kind is SplineTransformer:  # it makes equally many columns from each, in their order
        sources = np.repeat([column.source for column in columns], len(names) // len(columns))
    elif names == [column.name for column in columns]:
        sources = np.array([column.source for column in columns])
    else:
        sources = np.full(len(names), _only_source(columns))
    pairs = zip(names, sources.tolist(), strict=True)
    return [Column(name, made_by=made_by, source=source) for name, source in pairs]


def _indicators(encoder: OneHotEncoder, columns: list[Column]) -> list[Column]:
    """The columns that come out of a fitted encoder, without their names."""
    found, nothing = [], [None] * len(columns)
    dropped = nothing if encoder.drop_idx_ is None else encoder.drop_idx_
    infrequent = getattr(encoder, "infrequent_categories_", nothing)
    for column, levels, drop, rare in zip(
        columns, encoder.categories_, dropped, infrequent, strict=True
    ):
        reference = () if drop is None else (levels.tolist()[drop],)
        n_merged = 0 if rare is None else len(rare) - 1  # the rare levels share one column
        indicator = Column("", source=column.source, reference=reference)
        found += [indicator] * (len(levels) - n_merged - len(reference))
    return found


def _names_out(step: Any, columns: list[Column]) -> list[str] | None:
    try:
        names = step.get_feature_names_out(np.array([c.name for c in columns], dtype=object))
    except AttributeError, TypeError, ValueError:  # it, or a step inside it, names no outputs
        return None
    return [str(name) for name in names]


def _affine(step: Any) -> tuple[Any, Any] | None:
    """The slope and offset of a scaler, or None for any other step."""
    kind = type(step)
    if getattr(step, "clip", False):
        return None
    if kind is MinMaxScaler:
        return step.scale_, step.min_
    if kind is StandardScaler:
        center = step.mean_ if step.with_mean else 0.0
    elif kind is RobustScaler:
        center = step.center_ if step.with_centering else 0.0
    elif kind is MaxAbsScaler:
        center = 0.0
    else:
        return None
    slope = 1.0 if step.scale_ is None else 1 / step.scale_.astype(np.float64)
    return slope, -center * slope


def _scaled(columns: list[Column], slope: Any, offset: Any, by: str) -> list[Column]:
    slopes, offsets = (np.broadcast_to(v, len(columns)).tolist() for v in (slope, offset))
    return [
        replace(c, slope=a * c.slope, offset=a * c.offset + b, scaled_by=(*c.scaled_by, by))
        for c, a, b in zip(columns, slopes, offsets, strict=True)
    ]


def _side_by_side(step: ColumnTransformer, columns: list[Column]) -> list[Column]:
    """Return the columns that come out of a ColumnTransformer, in its order."""
    joined: list[Column] = []
    for name, inner, selection in step.transformers_:
        where = step.output_indices_[name]
        if where.stop > where.start:
            chosen = [columns[j] for j in _positions(selection, [c.name for c in columns])]
            part = _widened(_through(inner, chosen), where.stop - where.start)
            weight = (step.transformer_weights or {}).get(name)
            joined += part if weight is None else _scaled(part, weight, 0.0, "transformer_weights")
    return joined


def _positions(selection: Any, names: list[str]) -> Array:
    """The indices that a ColumnTransformer's names, numbers, mask or slice stand for."""
    index = {name: j for j, name in enumerate(names)}
    if isinstance(selection, slice):
        start, stop = selection.start, selection.stop
        stop = index[stop] + 1 if isinstance(stop, str) else stop  # a slice of names has both ends
        return np.arange(len(names))[index.get(start, start) : stop : selection.step]
    keys = np.atleast_1d(selection).tolist()
    return np.arange(len(names))[[index[key] if isinstance(key, str) else key for key in keys]]
