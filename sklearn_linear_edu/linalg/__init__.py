"""Internal: linear algebra that does not depend on any loss, penalty or model."""

__all__: list[str] = []
