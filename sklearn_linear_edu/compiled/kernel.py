"""Compile a function so that a later process finds it on disk, and never finds it stale."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache
from sklearn.base import BaseEstimator

from .adoption import OPTIONS, Adopted, adopt, digest, stand_in
from .policy import CannotCompile

_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
_failed: set[Any] = set()


class _Cache(FunctionCache):
    """The disk only saves time. An unreadable file is replaced, and none need be written."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # unpickling a damaged file can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):  # saving first reads the index, which may still be damaged
            super().save_overload(signature, compiled)


@cache
def _template(function: Callable[..., Any]) -> Adopted:
    return adopt(function, elementwise=False)


@cache
def _kernel(function: Callable[..., Any], classes: tuple[str, ...]) -> Any:
    """Numba's cache watches only a function's own file, and files its entries by name. So the
    name gets a hash of all the code that may be inlined."""
    copy, identity, _ = adopt(function, elementwise=False)
    copy.__qualname__ += "_" + digest(_SOURCES, identity, classes)
    compiled = numba.njit(nogil=True, **OPTIONS)(copy)
    with suppress(RuntimeError):  # Numba found no folder to write to
        compiled._cache = _Cache(copy)
    return compiled


def call(function: Callable[..., Any], *args: Any) -> Any:
    names, passed, classes = _template(function).names, list(args), []
    for i, arg in enumerate(args):
        if isinstance(arg, BaseEstimator):
            passed[i] = stand_in(arg, names)
            classes.append(type(passed[i]).__name__)
    kernel = _kernel(function, tuple(classes))
    if kernel in _failed:
        raise CannotCompile
    try:
        return kernel(*passed)
    except Exception as error:  # Numba may raise anything. A true error recurs in NumPy.
        if not classes:
            raise
        _failed.add(kernel)
        raise CannotCompile from error
