"""Internal: the loops that Numba compiles. Each module is imported at its first use."""

__all__: list[str] = []
