"""Blocks of rows that live on a Dask scheduler's workers."""

import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

import dask
import numpy as np

from .rows import Dataset, Rows

#: The number of results that one task combines, at each level of the tree of sums.
FAN_IN = 16


def _visit(steps: tuple[Callable[..., Any], ...], *parts: Any) -> Any:
    """Apply ``steps`` to a block in turn. The first reads it, and gives None if it has no rows."""
    # NumPy's error state belongs to a thread, so the training loop's does not reach this worker.
    with np.errstate(all="ignore"):
        rows = steps[0](*parts)
        return None if rows is None else reduce(lambda value, step: step(value), steps[1:], rows)


def _combine[T](combine: Callable[[T, T], T], *results: T | None) -> T | None:
    """Combine the results of several blocks, skipping those of empty blocks, which are None."""
    found = [result for result in results if result is not None]
    with np.errstate(all="ignore"):
        return reduce(combine, found) if found else None


class Task:
    """A call with its first argument bound, wrapped so that Dask does not look inside it.

    Dask would otherwise search the argument for collections to compute.
    """

    def __init__(self, function: Callable[..., Any], first: Any) -> None:
        self.call = partial(function, first)

    def __call__(self, *parts: Any) -> Any:
        return self.call(*parts)


@dataclass(frozen=True)
class DaskBlocks(Dataset):
    """A data set of delayed (X, y, weight) blocks.

    A pass over the data runs one task for each block, and sums the results in a tree. Nothing is
    kept between passes: a block is computed again, unless the user has persisted it. So the data
    may exceed the workers' memory, and a lost worker's blocks are simply redone. The tree is fixed,
    so the answer does not depend on which worker does what.
    """

    blocks: list[tuple[Any, Any, Any]]
    #: The (y, weight) of the same rows, in a graph that need not compute X.
    #: It is None if every pass needs X, because X holds the offset.
    targets: list[tuple[Any, Any]] | None
    #: Turns a block's three parts into ``Rows``. Given None for X, it leaves X out.
    read: Callable[[Any, Any, Any], Rows | None]
    n_rows: int = 0
    n_columns: int = 0
    n_stored: int = 0
    longest_block: int = 0
    y_ndim: int = 1
    n_targets: int = 1
    #: The functions given to ``map``, which are applied to each block after it is read.
    steps: tuple[Callable[[Rows], Rows], ...] = ()
    in_memory = False

    def reduce[T](self, f: Callable[[Rows], T], combine: Callable[..., Any] = operator.add) -> T:
        visit = dask.delayed(Task(_visit, (self.read, *self.steps, f)))
        merge = dask.delayed(Task(_combine, combine))
        tasks = [visit(*block) for block in self.blocks]
        while len(tasks) > 1:
            tasks = [merge(*tasks[i : i + FAN_IN]) for i in range(0, len(tasks), FAN_IN)]
        return tasks[0].compute()

    def reduce_targets[T](
        self, f: Callable[[Rows], T], combine: Callable[..., Any] = operator.add
    ) -> T:
        if self.targets is None:
            return self.reduce(f, combine)
        return replace(self, blocks=[(None, *parts) for parts in self.targets]).reduce(f, combine)

    def map(self, f: Callable[[Rows], Rows]) -> DaskBlocks:
        return replace(self, steps=(*self.steps, f))

    def always_reading_x(self) -> DaskBlocks:
        return replace(self, targets=None)
