"""Check an argument against a rule, and say what was wanted."""

from annotationlib import Format
from collections.abc import Callable
from dataclasses import dataclass
from inspect import Parameter, signature
from math import inf
from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator

#: The methods that define a loss, a penalty or an update rule.
FORMULAS = "value", "derivative", "curvature", "hessian", "prox", "step"


@dataclass(frozen=True)
class Rule:
    """A test for an argument, and a description of what passes it. ``a | b`` allows either."""

    allows: Callable[[Any], Any]
    wanted: str

    def __or__(self, other: Rule) -> Rule:
        return Rule(lambda v: self.allows(v) or other.allows(v), f"{self.wanted} or {other.wanted}")

    def check(self, name: str, value: Any) -> Any:
        if not self.allows(value):
            raise ValueError(f"{name} must be {self.wanted}, not {value!r}.")
        return value


class Parameters(BaseEstimator):
    """The base of losses, penalties and other classes that users subclass.

    It gives them scikit-learn's ``get_params`` and ``set_params``, so that they can be cloned and a
    grid search can vary their constructor's arguments.
    """

    #: The functions in ``FORMULAS`` as they were when the class was defined.
    _as_defined: ClassVar[dict[str, Any]] = {}

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        cls._as_defined = {name: getattr(cls, name) for name in FORMULAS if hasattr(cls, name)}

    def is_patched(self) -> bool:
        """Whether a formula has been replaced since, on the class or on this object."""
        return any(
            name in vars(self) or getattr(type(self), name) is not function
            for name, function in self._as_defined.items()
        )

    def refuse_patches(self, base: type) -> None:
        """Raise an error if this is patched, and inherits from a built-in subclass of ``base``.

        Such a class has shortcuts that repeat its formulas, and they would go on with the old ones.
        """
        if not self.is_patched():
            return
        for parent in type(self).__mro__[: type(self).__mro__.index(base)]:
            if parent.__module__.startswith(f"{__package__}."):
                raise ValueError(
                    f"A method of {type(self).__name__} was replaced after the class was defined, "
                    f"so the shortcuts of {parent.__name__} no longer match it. Write a subclass "
                    "that overrides the method instead."
                )

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        try:
            return super().get_params(deep)
        except AttributeError as error:
            if error.obj is not self:
                raise
            raise AttributeError(
                f"{type(self).__name__}.__init__ must store each argument under its own name, so "
                f"that it can be copied: add self.{error.name} = {error.name}."
            ) from None


def signature_parameters(function: Callable[..., Any]) -> list[Parameter]:
    """Return the parameters of a user's function, whose annotations may use undefined names."""
    return list(signature(function, annotation_format=Format.FORWARDREF).parameters.values())


def is_one_of(value: Any, *options: str | None) -> bool:
    """Return ``value in options``, but False for an array, where ``in`` would raise an error."""
    return (value is None or isinstance(value, str)) and value in options


def one_of(*options: str | None) -> Rule:
    words = ["None" if each is None else f'"{each}"' for each in options]
    wanted = " or ".join(words) if len(words) <= 2 else f"one of {list(options)}"
    return Rule(lambda v: is_one_of(v, *options), wanted)


def number(within: Callable[[Any], bool], wanted: str) -> Rule:
    """Return a rule that allows the real numbers, except booleans, for which ``within`` is true."""
    # Asking for float first spares most values the slow test against Real.
    return Rule(lambda v: isinstance(v, float | Real) and type(v) is not bool and within(v), wanted)


def count(least: int = 1) -> Rule:
    """Return a rule that allows integers of at least ``least``."""
    wanted = f"an integer of {least} or more"
    return number(lambda v: isinstance(v, int | Integral) and int(v) >= least, wanted)


NONE = one_of(None)
FLAG = Rule(lambda v: isinstance(v, bool | np.bool_), "True or False")
POSITIVE = number(lambda v: 0 < v < inf, "a finite number above 0")
NOT_NEGATIVE = number(lambda v: 0 <= v < inf, "a finite number of 0 or more")
FRACTION = number(lambda v: 0 < v < 1, "between 0 and 1")
