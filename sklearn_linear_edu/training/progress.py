"""Progress bars for long work, drawn by tqdm.

A bar appears after a few seconds if somebody is watching, and at once if ``verbose`` asks for it.
Work within other work, such as a fit within a search, only keeps the outer bar's clock running.
"""

import sys
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from multiprocessing import current_process
from threading import current_thread, main_thread
from time import perf_counter
from typing import Any, Self

from joblib.parallel import get_active_backend
from sklearn.utils.parallel import Parallel

#: The seconds after which a bar appears without being asked for.
DELAY = 3.0

_innermost: ContextVar[ProgressBar | None] = ContextVar("innermost", default=None)


class ProgressBar:
    """A context in which ``show`` reports how much of the work is done."""

    def __init__(self, title: str, total: int, verbose: Any = False) -> None:
        self.title, self.total, self.verbose = title, total, bool(verbose)
        self.done, self.began = 0, perf_counter()
        #: tqdm's bar, once the time for it has come. Until then, tqdm is not even imported.
        self.bar: Any = None

    def __enter__(self) -> Self:
        self.outer = _innermost.get()
        self.token = _innermost.set(self)
        return self

    def __exit__(self, *exception: Any) -> None:
        _innermost.reset(self.token)
        if self.bar is not None:
            self.bar.close()

    def show(self, done: int, note: str = "") -> None:
        self.done = done
        if self.outer and not self.verbose:
            self.outer.show(self.outer.done)
            return
        if self.bar is None:
            if not self.verbose and perf_counter() - self.began < DELAY:
                return
            from tqdm import tqdm

            is_hidden = not (self.verbose or is_watched())
            settings: Any = {"disable": is_hidden, "leave": self.verbose, "miniters": 0}
            self.bar = tqdm(desc=self.title, total=self.total, initial=done, **settings)
        self.bar.total = self.total
        self.bar.set_postfix_str(note, refresh=False)
        self.bar.update(done - self.bar.n)

    def counting[T](self, items: Iterable[T]) -> Iterator[T]:
        """Yield the items, and count each as done once the next is asked for."""
        for done, item in enumerate(items, start=1):
            yield item
            self.show(done)


class FitProgress(ProgressBar):
    """The bar of one fit. It is an ``Observer`` that never stops the fit."""

    note = ""

    def __call__(self, done: int, total: int, cost: float, *weights: Any) -> bool:
        self.total, self.note = total, f"cost {cost:.6g}"
        self.show(done, self.note)
        return False

    def end(self, reason: str) -> None:
        """Show why the fit ended. One that has converged or stopped early gets a full bar."""
        if reason in ("converged", "early_stopping"):
            self.total = self.done
        self.show(self.done, f"{self.note} {reason}")


def advance(count: int) -> None:
    """Add to the count of the innermost bar, if this process has one."""
    if bar := _innermost.get():
        bar.show(bar.done + count)


def in_parallel(tasks: Iterable[Any], **settings: Any) -> Iterable[Any]:
    """Run joblib's tasks, and give each result as it comes, if the backend in use can do that."""
    one_by_one = get_active_backend()[0].supports_return_generator
    return Parallel(return_as="generator" if one_by_one else "list", **settings)(tasks)


def is_watched() -> bool:
    """Whether a person sees standard error as it is written: in a terminal or a live notebook."""
    if current_process().name != "MainProcess" or current_thread() is not main_thread():
        return False  # the bars of parallel workers would overwrite each other
    shell: Any = "IPython" in sys.modules and sys.modules["IPython"].get_ipython()
    if hasattr(shell, "kernel"):
        # Jupyter lets a cell ask for input. A tool that builds a page from a notebook does not.
        return bool(shell.get_parent().get("content", {}).get("allow_stdin"))
    return bool(sys.stderr and sys.stderr.isatty())
