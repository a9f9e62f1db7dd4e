"""Internal: the loop over an optimizer's iterates, with history, stopping and diagnosis."""

__all__: list[str] = []
