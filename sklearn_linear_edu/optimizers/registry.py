"""The optimizers by name."""

from copy import deepcopy
from difflib import get_close_matches
from typing import Any

from .. import optimizers
from .base import Optimizer

_CLASSES = [
    getattr(optimizers, name)
    for name in optimizers.__all__
    if name not in ("Optimizer", "UpdateRule")
]
BY_NAME: dict[str, type[Optimizer]] = {cls.name: cls for cls in _CLASSES}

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


def resolve(optimizer: Any) -> Optimizer:
    """Return a new Optimizer for a name or an object. The caller deals with "auto"."""
    if isinstance(optimizer, Optimizer):
        optimizer.check_parameters()
        return deepcopy(optimizer)  # a rule may change its own attributes, so each fit gets a copy
    if isinstance(optimizer, type) and issubclass(optimizer, Optimizer):
        raise TypeError(f"optimizer must be an object, not a class: write {optimizer.__name__}().")
    names = ["auto", *sorted(BY_NAME)]
    if not isinstance(optimizer, str):
        raise TypeError(f"optimizer must be an UpdateRule or one of {names}, not {optimizer!r}.")
    if optimizer not in BY_NAME:
        near = get_close_matches(optimizer.lower(), [*names, *_ALIASES], n=1, cutoff=0.5)
        hint = f" Did you mean {_ALIASES.get(near[0], near[0])!r}?" if near else ""
        raise ValueError(f"optimizer={optimizer!r} is unknown.{hint} The names are {names}.")
    return BY_NAME[optimizer]()
