"""Internal: inner loops, as plain functions of arrays that can be compiled."""

__all__: list[str] = []
