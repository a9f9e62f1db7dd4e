"""Test a penalty at a few points, and say which method is wrong and where."""

from typing import Any

import numpy as np

from .._typing import Array
from .base import Penalty, total


def check_penalty(penalty: Penalty, shape: tuple[int, int]) -> None:
    """Raise ``ValueError`` unless the penalty is convex, and ``prox`` minimises what it should."""
    penalty.refuse_patches(Penalty)
    if type(penalty).__module__.startswith(f"{__package__}."):
        return
    name, rng = type(penalty).__name__, np.random.default_rng(0)
    with np.errstate(all="ignore"):
        if penalty.elementwise:
            _check_elementwise(penalty, name, rng.normal(size=(2, shape[1])))
        for size, step in ((0.1, 0.7), (1.0, 0.3), (1.0, 2.3), (4.0, 1.1), (30.0, 1.7)):
            for _ in range(4 if penalty.elementwise else 1):
                w, other = size * rng.normal(size=(2, 1, 1) if penalty.elementwise else (2, *shape))
                _check_convex(penalty, name, w, other)
                _check_prox(penalty, name, w, step, other)


def _check_elementwise(penalty: Penalty, name: str, w: Array) -> None:
    """Check that ``value`` and ``prox`` treat a weight the same in an array as on its own."""
    advice = "If it couples the weights, or tells columns apart, set elementwise = False."
    steps, one = np.linspace(0.2, 0.9, w.size).reshape(w.shape), (slice(0, 1), slice(0, 1))
    try:
        values, moved = penalty.value(w.copy()), penalty.prox(w.copy(), steps)
        alone = penalty.value(w[one].copy()), penalty.prox(w[one].copy(), steps[0, 0])
    except (TypeError, ValueError, IndexError) as error:
        raise ValueError(
            f"{name}.value and {name}.prox must take arrays of any shape, and an array of steps, "
            f"but one failed: {error} {advice}"
        ) from error
    for method, whole, part in zip(("value", "prox"), (values, moved), alone, strict=True):
        if np.shape(whole) != w.shape or np.shape(part) != (1, 1):
            raise ValueError(f"{name}.{method} must return one number for each weight. {advice}")
        if not np.allclose(whole[one], part, atol=0, equal_nan=True):
            raise ValueError(
                f"{name}.{method} at w={w[0, 0]:.6g} depends on the other weights. {advice}"
            )


def _check_convex(penalty: Penalty, name: str, a: Array, b: Array) -> None:
    """Check that value(a) >= 0, and that value((a + b) / 2) <= (value(a) + value(b)) / 2."""
    for other in (b, 0 * a, 0.9 * a):
        ends, middle = [total(penalty, w) for w in (a, other)], total(penalty, (a + other) / 2)
        if not ends[0] >= 0:
            raise ValueError(
                f"{name}.value gives {ends[0]:.6g} at w={_shown(a)}, and must be 0 or more."
            )
        if middle > np.mean(ends) * (1 + 1e-9) + 1e-12:
            raise ValueError(
                f"{name}.value is not convex, so no minimum could be proved: it gives "
                f"{ends[0]:.6g} at w={_shown(a)} and {ends[1]:.6g} at w={_shown(other)}, but "
                f"{middle:.6g} halfway."
            )


def _check_prox(penalty: Penalty, name: str, w: Array, step: float, direction: Array) -> None:
    """Check that no point near u = prox(w, step) has a lower step * value(u) + |u - w|^2 / 2."""
    given = w.copy()
    u = penalty.prox(given, step)
    if np.shape(u) != w.shape or not np.array_equal(given, w):
        raise ValueError(f"{name}.prox must return a new array of w's shape, and leave w as it is.")

    def cost(v: Array) -> float:
        return step * total(penalty, v) + float(((v - w) ** 2).sum()) / 2

    moves = (
        sign * size * way
        for way in (w - u, u, w, direction)
        for sign in (1, -1)
        for size in (1e-3, 0.1)
    )
    better = min((u + move for move in moves), key=cost)
    if not cost(u) <= min(cost(better) * (1 + 1e-9), 1e300):
        raise ValueError(
            f"{name}.prox gives u={_shown(u)} at w={_shown(w)}, step={step:g}. But step * value(u) "
            f"+ (u - w)^2 / 2 is {cost(u):.8g} there, and only {cost(better):.8g} at "
            f"{_shown(better)}."
        )


def _shown(w: Any) -> str:
    return f"{w.item():.6g}" if w.size == 1 else np.array2string(w, precision=4, threshold=8)
