"""The mistakes that anyone can make in any exercise: a sign, a factor, or a transposed shape."""

import numpy as np

from .._typing import Array
from .cases import Case


def usual_mistakes(case: Case, expected: Array, start: Array | None) -> dict[str, Array]:
    """Map a description of each mistake to what it would make of one expected array.

    If the array is the result of a step from ``start``, the mistakes are made in that step.
    """
    subject = "The result" if start is None else "The step"
    origin = 0.0 if start is None else start
    found = {
        f"{subject} {text}": origin + factor * (expected - origin)
        for text, factor in _factors(case).items()
    }
    if expected.ndim == 2:
        found["The result is transposed: its rows should be its columns."] = expected.T
    if expected.ndim == 1:
        found["The result is a column of shape (n, 1), and should be flat."] = expected[:, None]
    return {text: wrong for text, wrong in found.items() if not is_same(wrong, expected)}


def _factors(case: Case) -> dict[str, float]:
    factors = {
        "has the wrong sign.": -1.0,
        "is twice too large. Look for a missing 1/2, or a 2 that should have cancelled.": 2.0,
        "is half of the right one. Look for a 1/2 that should have cancelled.": 0.5,
    }
    if np.ndim(first := case.arguments[0]) and (N := len(first)) > 2:
        factors |= {
            f"is N = {N} times too large. Look for a sum that should be a mean.": N,
            f"is N = {N} times too small. Look for a division by N that is one too many.": 1 / N,
            f"is 2 N = {2 * N} times too large. Look for a missing factor 1 / (2 N).": 2 * N,
        }
    signed = {f"has the wrong sign, and {text}": -f for text, f in factors.items() if f > 0}
    return factors | signed


def is_same(a: Array, b: Array) -> bool:
    return a.shape == b.shape and np.allclose(a, b, rtol=1e-6, atol=1e-9)
