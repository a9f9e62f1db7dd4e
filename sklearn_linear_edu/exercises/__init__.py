"""The checks of the lessons' exercises."""

# Importing these modules registers their exercises.
from . import classification, descent, fitted_models, regression, rules  # noqa: F401
from .checking import check

__all__ = ["check"]
