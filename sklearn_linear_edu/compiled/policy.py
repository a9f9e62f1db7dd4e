"""Compile a loop once its NumPy form has taken, or is about to take, as long as compiling does.

Time is counted from the sizes of the arrays and never from a clock, so a program takes the same
path on every run. The two forms of a loop agree to rounding.
"""

import os
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar

F = TypeVar("F", bound=Callable[..., Any])

#: The environment variable that controls compiling. It may be "auto", "always" or "never".
VARIABLE = "SKLEARN_LINEAR_EDU_COMPILE"
#: The seconds that it takes to load Numba and a kernel from disk.
LOAD_SECONDS = 0.5
_spent: dict[object, float] = defaultdict(float)


class CannotCompile(Exception):
    """A user's method does something that has no meaning for one number, or that Numba lacks."""


@cache
def _has_compiler() -> bool:
    try:
        import numba
    except ImportError:
        return False
    return not numba.config.DISABLE_JIT  # type: ignore[attr-defined]  # set as Numba loads


def _setting() -> str:
    setting = os.environ.get(VARIABLE, "auto")
    if setting not in ("auto", "always", "never"):
        raise ValueError(f'{VARIABLE} must be "auto", "always" or "never", not {setting!r}.')
    return setting


def worth_compiling(loop: object, seconds: float, foreseen: float = 0.0) -> bool:
    """Whether to run ``loop`` compiled, because NumPy's total time would reach LOAD_SECONDS.

    ``seconds`` is NumPy's estimated time for this call, and is added to the loop's running total.
    ``foreseen`` is the time of the calls expected later.
    """
    _spent[loop] += seconds
    if _spent[loop] + foreseen >= LOAD_SECONDS:
        _spent[loop] = LOAD_SECONDS
    setting = _setting()
    due = setting == "always" or (setting == "auto" and _spent[loop] >= LOAD_SECONDS)
    return due and _has_compiler()


def in_kernels(twin: Callable[..., Any]) -> Callable[[F], F]:
    """Mark a NumPy function so that compiled code calls ``twin``, its loop version, instead."""

    def mark(function: F) -> F:
        vars(function)["in_kernels"] = twin
        return function

    return mark


def call_compiled(function: Callable[..., Any], *args: Any) -> Any:
    """Run ``function(*args)`` compiled. Losses, penalties and rules may be among ``args``."""
    return _kernels().call(function, *args)


@cache
def _kernels() -> Any:
    """Import the compiler on first use, because importing Numba is slow."""
    from . import kernel

    return kernel


def call(function: Callable[..., Any], *args: Any, seconds: float) -> Any:
    """Run ``function(*args)``, compiled if possible and faster. Python would take ``seconds``."""
    if worth_compiling(function, seconds):
        with suppress(CannotCompile):
            return call_compiled(function, *args)
    return function(*args)
