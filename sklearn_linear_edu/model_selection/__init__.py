"""Choose the penalty's strength by cross-validation, with the work of its fits shared."""

from ..analysis.selection import one_standard_error
from .search import PathSearchCV

__all__ = ["PathSearchCV", "one_standard_error"]
