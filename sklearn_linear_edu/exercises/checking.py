"""Try an answer on an exercise's cases, and name the mistake if it is a known one."""

import warnings
from copy import deepcopy
from textwrap import indent
from typing import Any

import numpy as np

from .._arguments import signature_parameters
from .._typing import Array
from .cases import EXERCISES, Case
from .mistakes import is_same, usual_mistakes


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
        If it is wrong. The message has a hint, and shows the input and both results.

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
    for done, case in enumerate(EXERCISES[name].cases()):
        called = f"{name}.{case.method}" if case.method else name
        function = getattr(answer(), case.method) if case.method else answer
        try:
            # Some cases overflow a naive answer or make a fit diverge, and their hints say so.
            with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
                result = function(*deepcopy(case.arguments))
        except NotImplementedError:
            result = None
        except Exception as error:
            why = f"{_explained(error)} {case.hint}"
            raise AssertionError(f"{called}: {why}\n{_input(function, case)}") from error
        if result is None and not done:
            print(f"{name}: not attempted yet. It returns nothing, so it may lack a return.")
            return False
        if fault := find_fault(result, case, EXERCISES[name].returns):
            shown = f"Yours:    {_text(result)}\nExpected: {_text(case.expected)}"
            raise AssertionError(f"{called}: {fault}\n{_input(function, case)}\n{shown}")
    print(f"{name}: right.")
    return True


def _explained(error: Exception) -> str:
    text = f"It raised {type(error).__name__}: {str(error).strip().rstrip('.')}."
    if any(word in str(error) for word in ("matmul", "broadcast", "not aligned", "dimension")):
        text += " Two shapes do not fit together, so a matrix may need to be transposed."
    return text


def find_fault(result: Any, case: Case, returns: tuple[str, ...]) -> str | None:
    """Return a message that says what is wrong with the result, or None if it is right."""
    expected = _parts(case.expected, case)
    try:
        found = _parts(case.read(result), case)
    except TypeError, ValueError:
        found = []
    if len(found) != len(expected):
        form = f"the {len(returns)} things ({', '.join(returns)})" if returns else "numbers"
        form = "what its base class asks for" if case.method else form
        return f"It should return {form}. {case.hint}"
    if all(map(is_same, found, expected, strict=True)):
        return None
    for hint, mistake in case.mistakes.items():
        if all(map(is_same, found, _parts(mistake, case), strict=True)):
            return hint
    i = next(i for i in range(len(found)) if not is_same(found[i], expected[i]))
    where = f"{returns[i]} is wrong. " if returns else ""
    return f"{where}{_usual_fault(found[i], expected[i], case, starts(case)[i])}{case.hint}"


def starts(case: Case) -> list[Array | None]:
    """For each thing that the answer returns, the weights that it is a step from, or None."""
    if not isinstance(case.expected, tuple):
        return [case.start]
    return list(case.start or [None] * len(case.expected))


def _usual_fault(found: Array, expected: Array, case: Case, start: Array | None) -> str:
    """Return a sentence and a space if the mistake is a usual one, and otherwise ""."""
    for text, wrong in usual_mistakes(case, expected, start).items():
        if is_same(found, wrong):
            return f"{text} "
    if found.shape != expected.shape:
        return f"It should be {_shape(expected)}, but it is {_shape(found)}. "
    return "" if np.isfinite(found).all() else "It holds NaN or infinity. "


def _shape(array: Array) -> str:
    return f"an array of shape {array.shape}" if array.ndim else "one number"


def _parts(result: Any, case: Case) -> list[Array]:
    parts = result if isinstance(case.expected, tuple) else [result]
    return [np.asarray(part).astype(float, casting="same_kind") for part in parts]


def _input(function: Any, case: Case) -> str:
    """List the arguments, under the names that the answer gives them."""
    names = [each.name for each in signature_parameters(function)] + ["..."] * len(case.arguments)
    lines = []
    for name, value in zip(names, case.arguments, strict=False):
        shape = f", of shape {value.shape}" if isinstance(value, np.ndarray) else ""
        lines.append(f"{name} = {_text(value)}{shape}")
    return "Input:\n" + indent("\n".join(lines), "    ")


def _text(value: Any) -> str:
    if isinstance(value, tuple):
        return f"({', '.join(map(_text, value))})"
    if isinstance(value, np.ndarray | float):
        text = np.array2string(np.asarray(value), precision=6, threshold=50, separator=", ")
        return " ".join(text.split())
    return value.__doc__ if callable(value) and value.__doc__ else str(value)
