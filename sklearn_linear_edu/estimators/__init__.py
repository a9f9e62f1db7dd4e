"""Internal: the estimators, which validate, wire and predict. Import them from the top."""

__all__: list[str] = []
