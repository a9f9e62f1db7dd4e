"""Internal: what makes a fit fast, and sure on hard data. None of it changes the cost.

Each file wraps a problem or an optimizer. Without any of it, a fit on benign data still arrives.
"""

__all__: list[str] = []
