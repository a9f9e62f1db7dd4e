"""Internal: how X is stored, behind the few operations that the math needs."""

__all__: list[str] = []
