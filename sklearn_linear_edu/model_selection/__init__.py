"""Choose the penalty's strength by cross-validation, in the time of a few fits."""

from ..analysis.selection import one_standard_error
from .search import PathSearchCV

__all__ = ["PathSearchCV", "one_standard_error"]
