"""Test a user's loss at a few points, and say which method is wrong and where."""

from collections.abc import Callable

import numpy as np

from .._typing import Array
from .base import Loss

#: The offsets from a score at which to test. They are not round numbers, so that they miss the
#: points where a loss is not smooth.
OFFSETS = np.array([-3.137, -1.733, -0.871, -0.313, -0.0571, 0.0413, 0.277, 0.619, 1.471, 2.713])
#: Beyond this score, rounding swamps the small step of a finite difference.
LARGEST_TESTED_SCORE = 1e6


def check_loss(loss: Loss, y: Array) -> str:
    """Raise ``ValueError`` unless the loss has the derivatives that it claims.

    Returns "" if the loss seems to be convex, and otherwise a sentence that shows why it is not.
    """
    if type(loss).__module__.startswith(f"{__package__}."):
        return ""
    from .softmax import Softmax

    name, distinct = type(loss).__name__, np.unique(y)
    targets = distinct[np.linspace(0, len(distinct) - 1, min(len(distinct), 7)).astype(int), None]
    why_not_convex = ""
    with np.errstate(all="ignore"):
        zero, is_elementwise = np.zeros((1, len(OFFSETS))), len(loss.blocks(2)) > 1
        if is_elementwise and isinstance(loss, Softmax):
            raise ValueError(
                f"{name} overrides the value or derivative of Softmax, which couples a row's "
                "scores. A loss of your own must treat each score alone: subclass Logistic, and "
                "each class is fitted against the rest."
            )
        if is_elementwise:
            # A fit starts at scores near 0, and ends near the best score for each target. That is
            # y itself for a loss of the residual, but log y under a log link.
            at_start = _check_at(loss, OFFSETS + 0 * targets, targets + zero, must_be_finite=True)
            known = loss.remembering_best_scores()
            best = known.best_scores(targets) * (known.recession_direction(targets) == 0)
            at_end = _check_at(loss, OFFSETS + best, targets + zero, must_be_finite=False)
            why_not_convex = at_start or at_end
        if (
            is_elementwise
            and np.isin(distinct, (0, 1)).all()
            and not np.any(loss.derivative(zero + OFFSETS, zero))
        ):
            raise ValueError(
                f"{name}.derivative is 0 at every z when y=0, so that class has no say. A loss "
                "sees y as 0 or 1: if yours is written for -1 and 1, begin with s = 2 * y - 1."
            )
    return why_not_convex


def _check_at(loss: Loss, z: Array, y: Array, must_be_finite: bool) -> str:
    """Check the loss and its derivatives at the scores z, and say why it is not convex, or ""."""
    name = type(loss).__name__
    value, slope, curvature = (
        _elementwise(getattr(loss, method), f"{name}.{method}", z, y)
        for method in ("value", "derivative", "curvature")
    )
    finite = np.isfinite(value) & np.isfinite(slope)

    def describe(wrong: Array, method: str, given: Array, why: str, *truth: Array) -> str:
        if not wrong.any():
            return ""
        i = tuple(np.argwhere(wrong)[0])
        where = f"{name}.{method} gives {given[i]:.6g} at z={z[i]:.6g}, y={y[i]:.6g}, "
        return where + why.format(*(each[i] for each in truth))

    def refuse(wrong: Array, method: str, given: Array, why: str, *truth: Array) -> None:
        if message := describe(wrong, method, given, why, *truth):
            raise ValueError(message)

    overflow = "and must be finite. If it overflows, rewrite it (np.logaddexp may help) or scale y."
    refuse(~np.isfinite(value) & must_be_finite, "value", value, overflow)
    refuse(~np.isfinite(slope) & must_be_finite, "derivative", slope, overflow)
    if must_be_finite or np.abs(z).max() < LARGEST_TESTED_SCORE:
        wrong, expected = _differs(loss.value, slope, z, y)
        refuse(wrong & finite, "derivative", slope, "but the slope of value is {:.6g}.", expected)
    if type(loss).curvature is not Loss.curvature and np.abs(z).max() < LARGEST_TESTED_SCORE:
        wrong, expected = _differs(loss.derivative, curvature, z, y)
        why = "but the slope of derivative is {:.6g}."
        refuse(wrong & finite, "curvature", curvature, why, expected)
    # The scores rise along each row of z, and the derivative of a convex function never falls.
    before = np.maximum.accumulate(slope, axis=1)
    falls = finite & (slope < before - 1e-9 * (np.abs(before) + np.abs(slope)) - 1e-14)
    why = "after {:.6g} at a lower z. So value is not convex, and no minimum could be proved."
    return describe(falls, "derivative", slope, why, before)


def _differs(f: Callable[..., Array], slope: Array, z: Array, y: Array) -> tuple[Array, Array]:
    """Return a mask of where ``slope`` disagrees with finite differences of f, and their value.

    If f subtracts large terms from each other, rounding spoils those quotients. They then change
    with the step, so a difference counts only if longer steps confirm it.
    """
    h, here = 1e-4, f(z, y)
    left, right = (here - f(z - h, y)) / h, (f(z + h, y) - here) / h
    central = (left + right) / 2
    slack = np.abs(right - left) + 1e-6 * np.abs(slope) + 1e-15 * (1 + np.abs(here) + abs(z)) / h
    for step in (2.3 * h, 7.1 * h, 29 * h):
        slack += 3 * np.abs((f(z + step, y) - f(z - step, y)) / (2 * step) - central)
    return np.abs(slope - central) > slack, central


def _elementwise(f: Callable[..., Array], name: str, z: Array, y: Array) -> Array:
    """Return f(z, y), after checking that f treats each score alone and changes no argument."""
    scores, targets = z.copy(), y.copy()
    try:
        result = f(scores, targets)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"{name} failed on arrays z and y: {error} Write it with NumPy's elementwise "
            "functions, such as np.where and np.maximum. It sees the rows in any order and number, "
            "so it cannot hold an array with an entry for each: use sample_weight."
        ) from error
    if not (np.array_equal(scores, z) and np.array_equal(targets, y)):
        raise ValueError(f"{name} must not change z or y in place.")
    if not isinstance(result, np.ndarray) or result.shape != z.shape:
        raise ValueError(
            f"{name} must return one number for each score, in an array of shape {z.shape}, but "
            f"returned the shape {np.shape(result)}. The package takes the mean."
        )
    if not np.allclose(f(z[:1, :1], y[:1, :1]), result[:1, :1], atol=0, equal_nan=True):
        raise ValueError(
            f"{name} at z={z[0, 0]:.6g}, y={y[0, 0]:.6g} depends on the other scores, or on their "
            "number. It must treat each one alone."
        )
    return result
