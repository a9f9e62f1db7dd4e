"""The optimizers by name."""

from copy import deepcopy
from difflib import get_close_matches
from functools import cache
from typing import Any

from .. import optimizers
from .base import Optimizer

#: The names that other libraries and courses use. They serve only for hints in error messages.
_ALIASES = {
    "cholesky": "closed_form",
    "svd": "closed_form",
    "normal_equations": "closed_form",
    "irls": "newton",
    "newton-cg": "newton",
    "newton-cholesky": "newton",
    "liblinear": "cd",
    "coordinate_descent": "cd",
    "gradient_descent": "gd",
    "sag": "saga",
}


@cache
def by_name() -> dict[str, type[Optimizer]]:
    """Return the built-in optimizers' classes. This imports them all, so "auto" avoids it."""
    names = (name for name in dir(optimizers) if name not in ("Optimizer", "UpdateRule"))
    return {cls.name: cls for cls in (getattr(optimizers, name) for name in names)}


def resolve(optimizer: Any) -> Optimizer:
    """Return a new Optimizer for a name or an object. The caller deals with "auto"."""
    if isinstance(optimizer, Optimizer):
        optimizer.check_parameters()
        return deepcopy(optimizer)  # a rule may change its own attributes, so each fit gets a copy
    if isinstance(optimizer, type) and issubclass(optimizer, Optimizer):
        raise TypeError(f"optimizer must be an object, not a class: write {optimizer.__name__}().")
    names = ["auto", *sorted(by_name())]
    if not isinstance(optimizer, str):
        raise TypeError(f"optimizer must be an UpdateRule or one of {names}, not {optimizer!r}.")
    if optimizer not in by_name():
        near = get_close_matches(optimizer.lower(), [*names, *_ALIASES], n=1, cutoff=0.5)
        hint = f" Did you mean {_ALIASES.get(near[0], near[0])!r}?" if near else ""
        raise ValueError(f"optimizer={optimizer!r} is unknown.{hint} The names are {names}.")
    return by_name()[optimizer]()
