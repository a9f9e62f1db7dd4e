"""Compile a kernel so that a later process finds it on disk, and never finds it stale."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.extending import intrinsic, register_jitable

from . import compiles

# Sums may be reordered, which lets them vectorise. NaN and infinity keep their meaning.
# The "numpy" error model drops the check on every division.
OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "arcp", "nsz"},
}
_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))

# These allocate nothing, so they skip Numba's reference counts, which cost more than their work.
INLINE: Any = {"forceinline": True, "_nrt": False, **OPTIONS}
inlined = register_jitable(**INLINE)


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


def kernel(function: Callable[..., Any], variant: bytes = b"") -> Callable[..., Any]:
    """Compile ``function``; ``variant`` identifies whatever it closes over.

    Numba's cache watches only the function's own file, and files its entries by name. So the
    name gets a hash of every source that may be inlined.
    """
    function.__qualname__ += "_" + hashlib.sha256(_SOURCES + variant).hexdigest()[:12]
    compiled = numba.njit(nogil=True, **OPTIONS)(function)
    with suppress(RuntimeError):  # Numba found no folder to write to
        compiled._cache = _Cache(function)
    return compiled


def native(emit: Callable[..., Any], plain: Callable[..., Any]) -> Any:
    """A function whose machine code ``emit`` writes. Without the compiler it is ``plain``."""
    return intrinsic(prefer_literal=True)(emit) if compiles() else plain
