"""Share the rows of a pass among threads."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from contextvars import copy_context
from functools import cache
from itertools import pairwise
from threading import Lock, Thread
from typing import Any

from threadpoolctl import ThreadpoolController

#: A pass that reads fewer entries than this takes a few milliseconds, and threads gain nothing.
ENTRIES_FOR_THREADS = 2**23
#: The most slices in a pass, and so the most threads that can share it.
MOST_SLICES = 16
_limiting = Lock()


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


def in_threads[T](work: Callable[[slice], T], n_rows: int, n_entries: int) -> list[T]:
    """Run ``work`` on consecutive slices of the rows of X or X', in as many threads as BLAS may.

    That is the limit which joblib's workers and ``threadpool_limits`` set. The slices depend on
    the data alone, so sums do not change with the number of threads. No thread outlives the
    call, which makes it safe to fork.
    """
    # An even number of slices gives two threads equal shares.
    n_slices = min(MOST_SLICES, 2 * (n_entries // ENTRIES_FOR_THREADS) or 1)
    if n_slices == 1:
        return [work(slice(n_rows))]
    slices = [
        slice(*ends) for ends in pairwise(n_rows * i // n_slices for i in range(n_slices + 1))
    ]
    n_threads = min((library["num_threads"] for library in _blas().info()), default=1)
    if n_threads == 1:
        return [work(rows) for rows in slices]
    with one_thread():  # or each of our threads would start BLAS's own as well
        return _share(work, slices, n_threads)


def _share[T](work: Callable[[slice], T], slices: list[slice], n_threads: int) -> list[T]:
    """Share the slices among this thread and new ones.

    These are plain threads, because an executor refuses work once the main thread has ended.
    """
    results: list[Future[T]] = [Future() for _ in slices]
    waiting = iter(list(zip(slices, results, strict=True)))  # each item goes to one thread only

    def work_through() -> None:
        for rows, result in waiting:
            try:
                result.set_result(work(rows))
            except Exception as error:
                result.set_exception(error)

    others = []
    try:
        # Python starts no thread once the main one has ended. This one then does all the work.
        with suppress(RuntimeError):
            for _ in range(n_threads - 1):
                # A copy of the context passes on NumPy's setting for overflow.
                thread = Thread(target=copy_context().run, args=[work_through])
                thread.start()
                others.append(thread)
        work_through()
    finally:
        list(waiting)  # after Ctrl-C, this leaves the other threads no slice to start on
        for thread in others:
            thread.join()
    return [result.result() for result in results]


@contextmanager
def one_thread() -> Iterator[None]:
    """Hold BLAS to one thread, while our own threads run or for a short call of SciPy's LAPACK.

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
