"""Internal: the loops that Numba compiles. Each module is imported at its first use."""

__all__: list[str] = []


def compiles() -> bool:
    """False under NUMBA_DISABLE_JIT=1. NumPy then does whatever it can, and Python the rest."""
    import numba

    return not numba.config.DISABLE_JIT  # type: ignore[attr-defined]  # set as Numba loads
