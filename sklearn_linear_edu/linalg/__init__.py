"""Internal: linear algebra that knows no model."""

__all__: list[str] = []
