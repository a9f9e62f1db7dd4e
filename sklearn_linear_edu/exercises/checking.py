"""Try an answer on an exercise's cases, and name the mistake if it is a known one."""

from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.random import Generator


@dataclass(frozen=True)
class Case:
    """One call of an answer. If it returns several things, ``expected`` is a tuple."""

    arguments: tuple[Any, ...]
    expected: Any
    hint: str
    #: Maps each hint to the result that an answer with that mistake would return.
    mistakes: dict[str, Any] = field(default_factory=dict)
    #: The method to call, if the answer is a class.
    method: str = ""
    #: Picks what to compare from a result that may rightly take several forms.
    read: Callable[[Any], Any] = lambda result: result


Exercise = Callable[[Generator], Iterator[Case]]
EXERCISES: dict[str, Exercise] = {}


def exercise(name: str = "") -> Callable[[Exercise], Exercise]:
    """Register the cases for an answer of this name, which is by default the function's own."""
    return lambda cases: EXERCISES.setdefault(name or cases.__name__, cases)


def check(answer: Any) -> bool:
    """Check the answer to one of the lessons' exercises, which is told by its name.

    Parameters
    ----------
    answer : function or class
        Under the name that the lesson gives it.

    Returns
    -------
    bool
        True if it is right, and False if it returns nothing yet, so that a whole notebook can run.

    Raises
    ------
    AssertionError
        If it is wrong. The message has a hint.

    Examples
    --------
    >>> def soft_threshold(w, t):
    ...     return w * (abs(w) > t)
    >>> check(soft_threshold)  # doctest: +ELLIPSIS
    Traceback (most recent call last):
    AssertionError: soft_threshold: That is the hard threshold. ...
    """
    name = getattr(answer, "__name__", "")
    if name not in EXERCISES:
        raise ValueError(
            f"There is no exercise called {name or answer!r}. Pass the function or class itself, "
            f"under one of these names: {', '.join(EXERCISES)}."
        )
    for done, case in enumerate(EXERCISES[name](np.random.default_rng(0))):
        called = f"{name}.{case.method}" if case.method else name
        function = getattr(answer(), case.method) if case.method else answer
        with np.errstate(all="ignore"):  # some cases overflow a naive answer, and say so
            result = function(*deepcopy(case.arguments))
        if result is None and not done:
            print(f"{name}: not attempted yet. It returns nothing.")
            return False
        if fault := _fault(result, case):
            raise AssertionError(f"{called}: {fault}")
    print(f"{name}: right.")
    return True


def _fault(result: Any, case: Case) -> str | None:
    """Return a message that says what is wrong with the result, or None if it is right."""
    try:
        found = _parts(case.read(result), case.expected)
    except (TypeError, ValueError):
        return f"It returns {result!r}, which is not the form that is asked for. {case.hint}"
    expected = _parts(case.expected, case.expected)
    if _same(found, expected):
        return None
    shapes = [" and ".join(str(part.shape) for part in each) for each in (found, expected)]
    if shapes[0] != shapes[1]:
        return f"The shape should be {shapes[1]}, but it is {shapes[0]}. {case.hint}"
    mistakes = (
        hint
        for hint, mistake in case.mistakes.items()
        if _same(found, _parts(mistake, case.expected))
    )
    return f"{next(mistakes, case.hint)}\nYours:    {_text(found)}\nExpected: {_text(expected)}"


def _parts(result: Any, expected: Any) -> list[Any]:
    parts = result if isinstance(expected, tuple) else [result]
    return [np.asarray(part).astype(float, casting="same_kind") for part in parts]


def _same(found: list[Any], expected: list[Any]) -> bool:
    return len(found) == len(expected) and all(
        a.shape == b.shape and np.allclose(a, b, rtol=1e-6, atol=1e-9, equal_nan=True)
        for a, b in zip(found, expected, strict=True)
    )


def _text(parts: list[Any]) -> str:
    return ", ".join(" ".join(np.array2string(p, precision=6, threshold=12).split()) for p in parts)


def scale_mistakes(gradient: Any, n_rows: int) -> dict[str, Any]:
    """The usual mistakes in the gradient of a mean."""
    return {
        "That is the sum over the rows. The cost takes their mean.": n_rows * gradient,
        "That is twice too large. The 2 from a square cancels the cost's 1/2.": 2 * gradient,
        "That is 2 N times too large. The cost has a factor 1 / (2 N).": 2 * n_rows * gradient,
        "That points downhill. The gradient points uphill: prediction minus target.": -gradient,
    }
