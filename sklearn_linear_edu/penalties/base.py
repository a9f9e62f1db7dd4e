"""The base class of all penalties, and the methods that a user's own penalty may define."""

from typing import Any

import numpy as np

from .._arguments import Parameters
from .._typing import Array


class Penalty(Parameters):
    """A convex function of the weights that is never below 0. J adds lambda times its sum.

    To write your own, define ``value`` and ``prox``, and store each constructor argument under its
    own name. The package handles lambda, the intercept and ``penalty_factor``. A penalty is tested
    at a few points on first use.

    Attributes
    ----------
    elementwise : bool, default=True
        Whether it applies one function to each weight. It then gets arrays of any shape, and
        ``step`` may be an array too. If not, it gets the K x D weights and one ``step``.

    Examples
    --------
    >>> from sklearn_linear_edu import GeneralizedRegressor
    >>> class Square(Penalty):
    ...     def value(self, w):
    ...         return w**2 / 2
    ...
    ...     def prox(self, w, step):
    ...         return w / (1 + step)
    >>> model = GeneralizedRegressor(2 / 3, penalty=Square()).fit([[-1], [0], [1]], [1, 3, 5])
    >>> model.coef_.round(6)
    array([1.])
    """

    elementwise = True
    #: The arguments with a value for each column, which a dict or a Series may give by column name.
    by_column_name: tuple[str, ...] = ()

    def value(self, w: Array) -> Array:
        """The penalty's terms, or their sum."""
        raise NotImplementedError(f"{type(self).__name__} must define value(self, w).")

    def prox(self, w: Array, step: Any) -> Array:
        """The proximal operator: return the u that minimises step * value(u) + (u - w)^2 / 2."""
        raise NotImplementedError(f"{type(self).__name__} must define prox(self, w, step).")

    # Shortcuts. A subclass that overrides ``value`` or ``prox`` inherits none.

    #: Whether it is |w|: a line on each side of 0, for which there are exact algorithms.
    piecewise_linear = False

    def column_groups(self, n_columns: int) -> Array | None:
        """Return each column's group as an integer, if the penalty is the group lasso's."""
        return None

    def __init_subclass__(cls, **kwargs: Any) -> None:
        """Reset the shortcuts that a subclass would inherit from a different penalty."""
        super().__init_subclass__(**kwargs)
        order = cls.__mro__[: cls.__mro__.index(Penalty)]
        author = next((each for each in order if {"value", "prox"} & vars(each).keys()), cls)
        for name in ("piecewise_linear", "column_groups"):
            if not any(name in vars(each) for each in order[: order.index(author) + 1]):
                setattr(cls, name, getattr(Penalty, name))


def total(penalty: Penalty, w: Array) -> float:
    """Return the penalty of the weights w as one number."""
    return float(np.sum(penalty.value(w)))
