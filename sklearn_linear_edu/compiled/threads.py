"""Share the rows of a pass among threads."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from functools import cache
from itertools import pairwise
from threading import Lock
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

T = TypeVar("T")
_limiting = Lock()


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


def over_rows(work: Callable[[slice], T], n_rows: int, n_entries: int) -> list[T]:
    """``work`` on consecutive slices of the rows, with as many threads as BLAS may use.

    That is the limit which joblib's workers and ``threadpool_limits`` set. The slices depend on
    the data alone, so sums do not change with the number of threads. No thread outlives the
    call, which makes it safe to fork.
    """
    n_slices = min(16, 2 * (n_entries // 2**21) or 1)
    if n_slices == 1:
        return [work(slice(n_rows))]
    slices = [
        slice(*ends) for ends in pairwise(n_rows * i // n_slices for i in range(n_slices + 1))
    ]
    n_threads = min((library["num_threads"] for library in _blas().info()), default=1)
    if n_threads == 1:
        return [work(rows) for rows in slices]
    with ThreadPoolExecutor(n_threads - 1) as pool:
        # Each call gets a copy of the context, which holds NumPy's setting for overflow.
        calls = [pool.submit(copy_context().run, work, rows) for rows in slices]
        # This thread takes slices from the other end, until it meets the pool's.
        own = {i: work(slices[i]) for i in reversed(range(n_slices)) if calls[i].cancel()}
        return [own[i] if i in own else call.result() for i, call in enumerate(calls)]


@contextmanager
def one_thread() -> Iterator[None]:
    """Hold BLAS to one thread, for a call of SciPy's LAPACK that is too short to gain from more.

    NumPy and SciPy each bring a pool of threads, which spin for a while after a call and then
    fight for the cores. The limit is the whole process's, so only one thread at a time may set it
    and restore it. Another does not wait for that.
    """
    if not _limiting.acquire(blocking=False):
        yield
        return
    try:
        with _blas().limit(limits=1):
            yield
    finally:
        _limiting.release()
