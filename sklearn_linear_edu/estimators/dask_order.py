"""Refuse Dask data whose rows would be paired with the wrong rows of another argument.

Rows are paired by position. With Dask, that can go wrong in three ways.

1. A shuffle, which is how Dask merges and sorts, may leave the rows in another order each time
   that it runs. Two arguments that are computed separately then come from two different runs.
2. Each call to ``persist`` is such a run. It also erases the shuffle from the task graph, so only
   the indexes of the stored blocks are left to examine.
3. Two arguments may hold the same row labels in different orders, as pandas objects can.

Equal indexes do not rule out the first two, because a merge numbers each block's rows from 0
whatever their order, and an index may hold the same label many times.
"""

import warnings
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import combinations, product
from typing import Any

import dask
import numpy as np

from .inputs import is_dask
from .row_labels import check_row_order, is_pandas

#: Parts of Dask's names for the shuffles that leave the rows in the order of their arrival.
UNORDERED = "diskshuffle", "p2pshuffle", "hashjoinp2p", "shuffle-transfer", "hash-join-transfer"
#: Parts of its names for the steps that sort the rows afterwards.
SORTED = "sortindex", "sortvalues", "sort_index", "sort_values"
#: How the names of persisted blocks begin if they were read or created without any shuffle.
UNSHUFFLED = "read", "from"
REMEDY = (
    "Pass columns of one Dask DataFrame as they are, or call persist() on it before you take "
    "X and y from it."
)


def check_dask_order(arguments: dict[str, Any], one_graph: Collection[str] = ()) -> None:
    """Raise ``ValueError`` if the rows of some argument may not line up with those of the first.

    ``one_graph`` names the arguments that the caller computes in one task graph with the first,
    so that a shuffle which they have in common runs only once.
    """
    check_row_order(**arguments)
    first, *others = arguments
    for name in others:
        pair = {first: arguments[first], name: arguments[name]}
        _check_shuffles(pair, name in one_graph)
        _check_persisted(pair)
    _check_labels(
        {name: each for name, each in arguments.items() if is_pandas(each) or is_dask_frame(each)}
    )


def is_dask_frame(values: Any) -> bool:
    """Whether this is a Dask DataFrame or Series."""
    return is_dask(values) and hasattr(values, "divisions")


# 1. Shuffles that have yet to run


def _check_shuffles(pair: dict[str, Any], one_graph: bool) -> None:
    own, other = (_shuffles(each) for each in pair.values())
    if not (own or other) or (one_graph and own == other):
        return
    frames = [each for each in pair.values() if is_dask_frame(each)]
    identified = all(_labels_of(frame).identify_rows for frame in frames)
    if one_graph and len(frames) == 2 and identified:
        return  # Each pass over the data compares the two indexes, block by block.
    cause = f"{' and '.join(pair)} do not come out of the same run of a Dask shuffle"
    shuffled = list(pair.values())[0 if own else 1]
    if not (identified and _matching(_task_names(shuffled), SORTED)):
        raise ValueError(f"{cause}, such as a merge, and each run orders the rows anew. {REMEDY}")
    warnings.warn(
        f"{cause}. If the sort has ties, those rows may be paired wrongly. {REMEDY}", stacklevel=2
    )


def _shuffles(values: Any) -> set[str]:
    """The names of the steps that may order these rows differently each time that they run."""
    return _matching(_origin(values) if is_dask_frame(values) else _task_names(values), UNORDERED)


def _matching(names: Collection[str], parts: tuple[str, ...]) -> set[str]:
    return {name for name in names if any(part in name for part in parts)}


def _task_names(values: Any) -> set[str]:
    keys = values.__dask_graph__().keys() if is_dask(values) else ()
    return {str(key[0] if isinstance(key, tuple) else key) for key in keys}


def _origin(frame: Any) -> list[str]:
    """The names of the sources and the shuffles that decide the order of a Dask frame's rows."""
    seen, origin, waiting = set(), [], [frame.expr.lower_completely()]
    while waiting:
        step = waiting.pop()
        if step._name in seen:
            continue
        seen.add(step._name)
        inputs = step.dependencies()
        if not inputs or _matching([step._name], ("shuffle", *UNORDERED)):
            origin.append(step._name)
        # An input that is sent whole to every block, such as a column's mean, orders no rows.
        waiting += [each for each in inputs if each.npartitions > 1] or inputs
    return origin


# 2. Shuffles that have already run


def _check_persisted(pair: dict[str, Any]) -> None:
    a, b = pair.values()
    own, other = _persisted(a), _persisted(b)
    apart = product(own.keys() - other.keys(), other.keys() - own.keys())
    doubtful = (
        any(_may_be_two_runs(own[i], other[j]) for i, j in apart)
        or any(_may_be_computed_apart(b, blocks) for blocks in own.values())
        or any(_may_be_computed_apart(a, blocks) for blocks in other.values())
    )
    if doubtful:
        raise ValueError(
            f"{' and '.join(pair)} were persisted or computed separately, and their row labels "
            "repeat, so nothing shows that their rows are in the same order. After a Dask shuffle, "
            f"such as a merge, they are not: each run orders the rows anew. {REMEDY}"
        )


def _persisted(values: Any) -> dict[str, list[Any]]:
    """The pandas blocks that ``persist`` has stored in this process, by the name of their step.

    On a cluster the blocks stay with the workers, and so none are found.
    """
    found: dict[str, dict[int, Any]] = defaultdict(dict)
    for key, block in values.__dask_graph__().items() if is_dask(values) else ():
        if is_pandas(block) and isinstance(key, tuple) and not key[0].startswith(UNSHUFFLED):
            found[key[0]][key[1]] = block
    return {name: [blocks[i] for i in sorted(blocks)] for name, blocks in found.items()}


def _may_be_two_runs(own: list[Any], other: list[Any]) -> bool:
    """Whether the blocks look like the same rows, and their indexes cannot vouch for the order."""
    if list(map(len, own)) != list(map(len, other)):
        # Two runs of a merge give blocks of the same lengths. But set_index samples the rows to
        # place the blocks' boundaries, and so its runs may agree only in their total.
        has_key = own[0].index.name is not None and other[0].index.name is not None
        is_same_total = sum(map(len, own)) == sum(map(len, other))
        return has_key and is_same_total and _labels_repeat(own) and _labels_repeat(other)
    pairs = [(a.index, b.index) for a, b in zip(own, other, strict=True) if len(a) > 1]
    # Columns that were taken from one block in memory still share its index object.
    if all(a.is_(b) for a, b in pairs):
        return False
    # A filter leaves gaps in the row numbers, which would fall elsewhere in another run.
    if all(a.equals(b) and a.is_unique and not _counts_from_zero(a) for a, b in pairs):
        return False
    return _labels_repeat(own) and _labels_repeat(other)


def _may_be_computed_apart(values: Any, blocks: list[Any]) -> bool:
    """Whether this pandas object looks like the rows of these blocks, but is not among them."""
    if not is_pandas(values) or len(values) != sum(map(len, blocks)):
        return False
    among_them = all(_is_stored(column, blocks) for column in _columns(values))
    return not among_them and _labels_repeat([values]) and _labels_repeat(blocks)


def _columns(values: Any) -> list[Any]:
    return [column for _, column in values.items()] if values.ndim == 2 else [values]


def _is_stored(column: Any, blocks: list[Any]) -> bool:
    """Whether some column of the blocks holds these same values, in the same order."""
    from pandas import concat

    stored = (concat(parts) for parts in zip(*map(_columns, blocks), strict=True))
    return any(np.array_equal(column, each) for each in stored)


def _counts_from_zero(index: Any) -> bool:
    return np.array_equal(index, np.arange(len(index)))


def _labels_repeat(blocks: list[Any]) -> bool:
    return not blocks[0].index.append([each.index for each in blocks[1:]]).is_unique


# 3. The same labels in another order


@dataclass(frozen=True)
class Labels:
    """A summary of an index, which lets us compare two without gathering them from the workers.

    With h_i the hash of the i-th label, ``total`` is the sum of h_i, which ignores the order, and
    ``ordered`` is the sum of i * h_i, which depends on it. Both are taken modulo 2^64.
    """

    count: int = 0
    total: int = 0
    ordered: int = 0
    #: Whether each block's labels are distinct, and are not row numbers that a merge handed out.
    identify_rows: bool = True

    @classmethod
    def of(cls, block: Any) -> Labels:
        from pandas.util import hash_array

        index = getattr(block, "index", block)  # The block may itself be an index.
        hashes, places = hash_array(index.to_numpy()), np.arange(len(index), dtype=np.uint64)
        numbers = index.name is None and index.dtype.kind == "i" and index.is_monotonic_increasing
        identify_rows = len(index) < 2 or (index.is_unique and not numbers)
        return cls(len(index), int(hashes.sum()), int((places * hashes).sum()), identify_rows)

    def __add__(self, later: Labels) -> Labels:
        """The summary of these rows followed by the later ones, whose places move up by count."""
        return Labels(
            self.count + later.count,
            (self.total + later.total) % 2**64,
            (self.ordered + later.ordered + self.count * later.total) % 2**64,
            self.identify_rows and later.identify_rows,
        )


def _labels_of(values: Any) -> Labels:
    if is_pandas(values):
        return Labels.of(values)
    return sum(dask.compute(*map(dask.delayed(Labels.of), values.to_delayed())), Labels())


def _check_labels(labelled: dict[str, Any]) -> None:
    pairs = list(_pairs_to_compare(labelled))
    labels = {name: _labels_of(labelled[name]) for name in set().union(*pairs)}
    for first, second in pairs:
        a, b = labels[first], labels[second]
        if (a.count, a.total) == (b.count, b.total) and a.ordered != b.ordered:
            raise ValueError(
                f"{first} and {second} have the same row labels in different orders (from_pandas "
                "sorts by index, and a shuffle moves rows). Take both from one Dask DataFrame."
            )


def _pairs_to_compare(labelled: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """Comparing costs a pass over the data, so frames that share their order are left out."""
    for (first, a), (second, b) in combinations(labelled.items(), 2):
        if is_dask(a) and is_dask(b):
            # Frames with the same blocks have their indexes compared in each pass, block by block.
            if _origin(a) != _origin(b) or a.divisions != b.divisions:
                yield first, second
        elif is_dask(a) or is_dask(b):
            yield first, second
