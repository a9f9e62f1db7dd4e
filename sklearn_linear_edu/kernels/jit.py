"""Compile a kernel so that a later process finds it on disk, and never finds it stale."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.extending import register_jitable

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


def kernel(function: Callable[..., Any], variant: bytes = b"") -> Callable[..., Any]:
    """Compile ``function``; ``variant`` identifies whatever it closes over.

    Numba's cache watches only the function's own file, and files its entries by name. So the
    name gets a hash of every source that may be inlined.
    """
    function.__qualname__ += "_" + hashlib.sha256(_SOURCES + variant).hexdigest()[:12]
    try:
        return numba.njit(cache=True, nogil=True, **OPTIONS)(function)
    except RuntimeError:  # Numba found no folder to write to
        return numba.njit(nogil=True, **OPTIONS)(function)
