"""Internal: the cost J, its derivatives, and bounds on its distance from the minimum."""

__all__: list[str] = []
