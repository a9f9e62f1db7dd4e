"""Internal: the inner solvers, which find the step of Newton's method."""

__all__: list[str] = []
