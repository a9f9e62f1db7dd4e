"""Tuples of any length in a kernel, each unrolled as it is compiled."""

from typing import Any

from numba.extending import overload

from .adoption import INLINE


def read(arrays: Any, k: int, j: int) -> Any:
    """Entry (k, j) of each array."""


def write(arrays: Any, k: int, j: int, values: Any) -> None:
    """Set entry (k, j) of each array."""


def filled(places: Any, value: float) -> Any:
    """The value alone, or nothing if ``places`` is empty."""


@overload(read, strict=False, jit_options=INLINE)
def _read(arrays: Any, k: Any, j: Any) -> Any:
    if len(arrays) == 0:
        return lambda arrays, k, j: ()
    return lambda arrays, k, j: (arrays[0][k, j],) + read(arrays[1:], k, j)  # noqa: RUF005


@overload(write, strict=False, jit_options=INLINE)
def _write(arrays: Any, k: Any, j: Any, values: Any) -> Any:
    def first_and_rest(arrays: Any, k: int, j: int, values: Any) -> None:
        arrays[0][k, j] = values[0]
        write(arrays[1:], k, j, values[1:])

    return first_and_rest if len(arrays) else lambda arrays, k, j, values: None


@overload(filled, strict=False, jit_options=INLINE)
def _filled(places: Any, value: Any) -> Any:
    return (lambda places, value: (value,)) if len(places) else (lambda places, value: ())
