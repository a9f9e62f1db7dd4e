"""Internal: the parts of the interior-point method in ``interior_point.py``."""

__all__: list[str] = []
