"""The warnings that a fit can give, beyond scikit-learn's ``ConvergenceWarning``."""

from collections.abc import Sequence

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

    Attributes
    ----------
    columns : sequence of str or int
        In the warning of a single fit, all the columns whose weights grow for ever: their names, or
        else their positions. The message lists the first 30.

    Examples
    --------
    >>> issubclass(SeparationWarning, ConvergenceWarning)
    True
    """

    columns: Sequence[str | int] = ()
