"""Internal: reformulations of J in which outliers cannot hide the other rows."""

__all__: list[str] = []
