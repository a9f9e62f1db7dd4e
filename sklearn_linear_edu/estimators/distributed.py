"""Dask arrays and DataFrames as input: line up their blocks, and predict lazily."""

from collections.abc import Callable
from copy import copy
from dataclasses import replace
from functools import partial
from itertools import pairwise
from operator import attrgetter
from typing import Any

import dask
import dask.array as da
import numpy as np

from .._typing import Array
from ..matrices.dask_blocks import DaskBlocks, Task
from ..matrices.rows import Rows, as_storage
from .inputs import as_rows, is_dask, read_features
from .weights import linear_scores


def read_blocks(
    model: Any,
    X: Any,
    y: Any,
    sample_weight: Any,
    reset: bool | None,
    read_y: Callable[[Any], Array],
) -> DaskBlocks:
    """The data set. Only y and the first block of X are read here."""
    blocks, example = _blocks(X), _example(X)
    read_features(model, example, reset)
    if not is_dask(y):
        checked = read_y(y)
        y = y if hasattr(y, "iloc") else checked  # its index is checked against X's
    if sample_weight is None or (not is_dask(sample_weight) and np.ndim(sample_weight) == 0):
        weights = [sample_weight] * len(blocks)
    else:
        weights = _aligned(X, blocks, sample_weight, "sample_weight")
    parts = list(zip(blocks, _aligned(X, blocks, y, "y"), weights, strict=True))
    data = DaskBlocks(parts, partial(_read_block, read_y), y_ndim=y.ndim)
    n_rows = data.reduce_targets(attrgetter("n_rows"))
    if n_rows is None:
        raise ValueError("X and y have no rows.")
    is_full = not isinstance(X, da.Array) or isinstance(X._meta, np.ndarray)
    density = 1.0 if is_full else dask.delayed(_density)(blocks[0]).compute()
    return replace(data, n_rows=n_rows, n_stored=int(n_rows * example.shape[1] * density))


def _density(block: Any) -> float:
    return as_storage(_plain(block)).n_stored / np.prod(block.shape) if block.shape[0] else 1.0


def _plain(block: Any) -> Any:
    return read_features(None, block.tocsr() if hasattr(block, "tocsr") else block, None)


def _read_block(read_y: Callable[[Any], Array], X: Any, y: Any, weight: Any) -> Rows | None:
    if X is not None and X.shape[0] != len(y):
        raise ValueError(
            f"X and y have inconsistent numbers of samples: a block of X has {X.shape[0]} "
            "rows, and "
            f"y's has {len(y)}. Take both from one DataFrame, or give them known chunk sizes."
        )
    for name, values in (("y", y), ("sample_weight", weight)):
        if hasattr(X, "iloc") and hasattr(values, "iloc") and _reordered(X.index, values.index):
            raise ValueError(
                f"X and {name} hold their rows in different orders (from_pandas sorts by index). "
                "Take both from one Dask DataFrame, persisted if it was shuffled."
            )
    if not len(y):
        return None
    return as_rows(np.empty((len(y), 0)) if X is None else _plain(X), read_y(y), weight)


def _reordered(own: Any, other: Any) -> bool:
    """Whether two pandas indexes differ by more than their numbering."""
    if own.equals(other):
        return False
    return not other.is_monotonic_increasing or own.sort_values().equals(other)


def _example(X: Any) -> Any:
    """One row of zeros with X's columns, to check them without computing anything."""
    if isinstance(X, da.Array):
        if X.ndim != 2 or np.isnan(X.shape[1]):
            raise ValueError(
                f"X must be a 2D array with a known number of columns, but has shape {X.shape}."
            )
        return np.zeros((1, X.shape[1]), X.dtype)
    from dask.dataframe.utils import meta_nonempty

    return meta_nonempty(X._meta).dropna().iloc[:1]


def _blocks(collection: Any) -> list[Any]:
    """Delayed blocks of whole rows."""
    if not isinstance(collection, da.Array):
        return list(collection.to_delayed())
    if collection.ndim == 2 and collection.numblocks[1] > 1:
        collection = collection.rechunk({1: -1})
    return list(collection.to_delayed().ravel())


def _known_lengths(collection: Any) -> tuple[int, ...] | None:
    known = isinstance(collection, da.Array) and not np.isnan(collection.shape[0])
    return collection.chunks[0] if known else None


def _n_rows(block: Any) -> int:
    return block.shape[0]


def _lengths(collection: Any, blocks: list[Any]) -> tuple[int, ...]:
    return _known_lengths(collection) or dask.compute(*map(dask.delayed(_n_rows), blocks))


def _aligned(X: Any, blocks: list[Any], values: Any, name: str) -> list[Any]:
    """``values``, one for each row, cut where X is."""
    own = _blocks(values) if is_dask(values) else []
    lengths = _known_lengths(X), _known_lengths(values)
    if len(own) == len(blocks) and (None in lengths or lengths[0] == lengths[1]):
        return own
    ends = np.cumsum([0, *_lengths(X, blocks)])
    own_ends = np.cumsum([0, *(_lengths(values, own) if is_dask(values) else [len(values)])])
    if ends[-1] != own_ends[-1]:
        raise ValueError(
            f"X and {name} have inconsistent numbers of samples: {ends[-1]} and {own_ends[-1]}."
        )
    if not is_dask(values):
        whole = values.iloc if hasattr(values, "iloc") else np.asarray(values)
        return [whole[start:stop] for start, stop in pairwise(ends)]

    def cut(start: int, stop: int) -> Any:
        overlapping = np.flatnonzero((own_ends[:-1] < stop) & (own_ends[1:] > start))
        cuts = [slice(max(start - own_ends[i], 0), stop - own_ends[i]) for i in overlapping]
        return dask.delayed(Task(_join, cuts))(*(own[i] for i in overlapping))

    return [cut(start, stop) for start, stop in pairwise(ends)]


def _join(cuts: list[slice], *blocks: Any) -> Array:
    pieces = [np.asarray(block)[cut] for block, cut in zip(blocks, cuts, strict=True)]
    return np.concatenate(pieces) if pieces else np.empty(0)


def map_blocks(model: Any, method: str, X: Any) -> da.Array:
    """A prediction method's results, as a Dask array that is computed when asked for."""
    light = copy(model)  # later fits must not change these predictions
    for name in (
        "history_",
        "coef_path_",
        "intercept_path_",
        "_resume",
        "schedule",
        "_skl_callbacks",
    ):
        vars(light).pop(name, None)
    example, blocks = model._apply(method, _example(X))[:0], _blocks(X)
    predict = dask.delayed(Task(_predict_block, (light, method, example)))
    lengths = _known_lengths(X) or [np.nan] * len(blocks)
    pieces = [
        da.from_delayed(predict(block), (n, *example.shape[1:]), meta=example)
        for block, n in zip(blocks, lengths, strict=True)
    ]
    return da.concatenate(pieces)


def _predict_block(job: tuple[Any, str, Array], block: Any) -> Array:
    model, method, empty = job
    if not block.shape[0]:
        return empty
    X = read_features(None, _plain(block), None, ensure_all_finite=True)
    return getattr(model, method)(linear_scores(X, model.coef_, model.intercept_))
