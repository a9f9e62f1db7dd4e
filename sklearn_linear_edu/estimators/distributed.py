"""Dask arrays and DataFrames as input: line up their blocks, and predict lazily."""

from collections.abc import Callable
from copy import copy
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import dask
import dask.array as da
import numpy as np

from .._typing import Array
from ..data.dask_blocks import DaskBlocks, Task
from ..data.rows import Rows, as_storage
from .dask_order import check_dask_order, is_dask_frame
from .inputs import as_rows, is_dask, read_features, read_weights
from .weights import linear_scores


def read_blocks(
    model: Any,
    X: Any,
    y: Any,
    sample_weight: Any,
    reset: bool,
    read_y: Callable[[Any], Array],
) -> DaskBlocks:
    """Return Dask data as a data set of blocks, reading X only as needed to line up the rows."""
    example = _example(X)
    read_features(model, example, reset)
    if not is_dask(y):
        checked = read_y(y)
        y = y if hasattr(y, "iloc") else checked  # its index is checked against X's
    _check_order(X, y, sample_weight)
    parts = targets = _line_up(X, y, sample_weight)
    if _same_partitions(X, y):  # a pass over y alone should not read X
        targets = _line_up(y, y, sample_weight)
    data = DaskBlocks(parts, [part[1:] for part in targets], partial(_read_block, read_y))
    sizes = data.reduce_targets(_sizes)
    if sizes is None:
        raise ValueError("X and y have no rows.")
    lengths, D = [n for n, _ in sizes], example.shape[1]
    is_full = not isinstance(X, da.Array) or isinstance(X._meta, np.ndarray)
    density = 1.0 if is_full else dask.delayed(_density)(parts[0][0]).compute()
    return replace(
        data,
        n_rows=sum(lengths),
        n_columns=D,
        n_targets=sizes[0][1],
        n_stored=int(sum(lengths) * D * density),
        longest_block=max(lengths),
        y_ndim=y.ndim,
    )


def _sizes(rows: Rows) -> list[tuple[int, int]]:
    return [(rows.n_rows, rows.n_targets)]


def _line_up(X: Any, y: Any, weight: Any) -> list[tuple[Any, Any, Any]]:
    """Delayed blocks of X, each with its own rows' y and weights.

    A shuffle, as in a merge, leaves the rows in another order each time that it runs. Dask runs it
    anew for each frame that is turned into blocks, so frames are first joined into one.
    """
    per_row = _per_row(y, weight)
    frames = {name: values for name, values in per_row.items() if _same_partitions(X, values)}
    if frames:
        options = {"meta": (None, object), "enforce_metadata": False, "align_dataframes": False}
        joined = X.map_partitions(_as_tuple, *frames.values(), **options).to_delayed()
        found = {name: [block[i] for block in joined] for i, name in enumerate(["X", *frames])}
    else:
        found = {"X": _blocks(X)}
    for name in per_row.keys() - frames.keys():
        found[name] = _aligned(X, found["X"], per_row[name], name)
    weights = found.get("sample_weight", [weight] * len(found["X"]))
    return list(zip(found["X"], found["y"], weights, strict=True))


def _per_row(y: Any, weight: Any) -> dict[str, Any]:
    """y, and the weights unless they are None or one number for all rows."""
    return {"y": y, "sample_weight": weight} if is_dask(weight) or np.ndim(weight) else {"y": y}


def _as_tuple(*partitions: Any) -> tuple[Any, ...]:
    return partitions


def _same_partitions(a: Any, b: Any) -> bool:
    return is_dask_frame(a) and is_dask_frame(b) and a.divisions == b.divisions


def _check_order(X: Any, y: Any, weight: Any) -> None:
    """Refuse data whose rows ``_line_up`` would pair wrongly."""
    per_row = _per_row(y, weight)
    one_graph = [
        name
        for name, values in per_row.items()
        if _same_partitions(X, values) or (isinstance(X, da.Array) and isinstance(values, da.Array))
    ]
    check_dask_order({"X": X, **per_row}, one_graph)


def _density(block: Any) -> float:
    """Return the fraction of a block's entries that are stored."""
    return as_storage(_plain(block)).n_stored / np.prod(block.shape) if block.shape[0] else 1.0


def _plain(block: Any) -> Any:
    return read_features(None, block.tocsr() if hasattr(block, "tocsr") else block, None)


def _read_block(read_y: Callable[[Any], Array], X: Any, y: Any, weight: Any) -> Rows | None:
    _check_paired(X, y, weight)
    if not len(y):
        return None
    return as_rows(np.empty((len(y), 0)) if X is None else _plain(X), read_y(y), weight)


def _check_paired(X: Any, y: Any, weight: Any) -> None:
    """Refuse a block whose X, y and weights differ in length or in the order of their rows."""
    if X is not None and X.shape[0] != len(y):
        raise ValueError(
            f"X and y have inconsistent numbers of samples: a block of X has {X.shape[0]} rows, "
            f"and y's has {len(y)}. Take both from one DataFrame, or give them known chunk sizes."
        )
    for name, values in (("y", y), ("sample_weight", weight)):
        if hasattr(X, "iloc") and hasattr(values, "iloc") and _reordered(X.index, values.index):
            raise ValueError(
                f"X and {name} hold their rows in different orders (from_pandas sorts by index). "
                "Take both from one Dask DataFrame."
            )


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
    """Split ``values``, which has one entry for each row, into blocks that match those of X."""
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
    job, blocks = _prediction(model, method, X), _blocks(X)
    predict, example = dask.delayed(Task(_predict_block, job)), job[2]
    lengths = _known_lengths(X) or [np.nan] * len(blocks)
    pieces = [
        da.from_delayed(predict(block), (n, *example.shape[1:]), meta=example)
        for block, n in zip(blocks, lengths, strict=True)
    ]
    return da.concatenate(pieces)


def gather_scored(model: Any, method: str, X: Any, y: Any, weight: Any) -> tuple[Any, Any, Any]:
    """y, the predictions and the weights, in memory, from one computation of each block."""
    _check_order(X, y, weight)
    visit = dask.delayed(Task(_scored_block, _prediction(model, method, X)))
    blocks = dask.compute(*(visit(*parts) for parts in _line_up(X, y, weight)))
    filled = [block for block in blocks if len(block[0])] or blocks
    y, predicted, weight = (np.concatenate(part) for part in zip(*filled, strict=True))
    return y, predicted, weight


def _scored_block(job: Any, X: Any, y: Any, weight: Any) -> tuple[Array, Array, Array]:
    _check_paired(X, y, weight)
    return np.asarray(y), _predict_block(job, X), read_weights(weight, len(y))


def _prediction(model: Any, method: str, X: Any) -> tuple[Any, str, Array]:
    """Return what a worker needs to predict: the model, the method's name and an empty result.

    The model is a copy, so that a later fit cannot change a lazy prediction. It leaves out the
    attributes that are large or may not be picklable.
    """
    light = copy(model)
    for name in (
        "history_",
        "coef_path_",
        "intercept_path_",
        "_resume",
        "schedule",
        "_skl_callbacks",
    ):
        vars(light).pop(name, None)
    return light, method, model._apply(method, _example(X))[:0]


def _predict_block(job: tuple[Any, str, Array], block: Any) -> Array:
    model, method, empty = job
    if not block.shape[0]:
        return empty
    X = read_features(None, _plain(block), None, ensure_all_finite=True)
    return getattr(model, method)(linear_scores(X, model.coef_, model.intercept_))
