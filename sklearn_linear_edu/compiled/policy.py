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

#: "auto", "always" or "never".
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
    """Whether to compile a loop that NumPy would take ``seconds`` over now, and more later."""
    _spent[loop] += seconds
    if _spent[loop] + foreseen >= LOAD_SECONDS:
        _spent[loop] = LOAD_SECONDS
    setting = _setting()
    due = setting == "always" or (setting == "auto" and _spent[loop] >= LOAD_SECONDS)
    return due and _has_compiler()


def in_kernels(twin: Callable[..., Any]) -> Callable[[F], F]:
    """Mark a function of NumPy calls, in whose place a kernel is to call the loops of ``twin``."""

    def mark(function: F) -> F:
        vars(function)["in_kernels"] = twin
        return function

    return mark


def call_compiled(function: Callable[..., Any], *args: Any) -> Any:
    """``function(*args)`` in machine code. Losses, penalties and rules may be among ``args``."""
    return _kernels().call(function, *args)


@cache
def _kernels() -> Any:
    from . import kernel

    return kernel


def call(function: Callable[..., Any], *args: Any, seconds: float) -> Any:
    """``function(*args)``: in machine code if that is faster and possible, or else as it is."""
    if worth_compiling(function, seconds):
        with suppress(CannotCompile):
            return call_compiled(function, *args)
    return function(*args)
