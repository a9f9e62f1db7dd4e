"""The warnings that a fit can give, beyond scikit-learn's ``ConvergenceWarning``."""

from sklearn.exceptions import ConvergenceWarning

__all__ = ["DivergenceWarning", "SeparationWarning"]


class DivergenceWarning(ConvergenceWarning):
    """The cost grew instead of falling. The model keeps its best finite weights.

    Examples
    --------
    >>> issubclass(DivergenceWarning, ConvergenceWarning)
    True
    """


class SeparationWarning(ConvergenceWarning):
    """Unpenalised features separate the classes, so no finite weights minimise the cost.

    Examples
    --------
    >>> issubclass(SeparationWarning, ConvergenceWarning)
    True
    """
