"""The checks of the lessons' exercises."""

from . import classification, descent, regression  # noqa: F401 (each registers its exercises)
from .checking import check

__all__ = ["check"]
