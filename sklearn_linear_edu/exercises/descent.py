"""Exercises on gradients, rates and update rules. The package's own results are the standard."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.random import Generator

from .._typing import Array
from ..estimators.regression import LinearRegression
from ..optimizers import Adam, Momentum
from .checking import Case, exercise, scale_mistakes

N = 10


def rows(rng: Generator) -> tuple[Array, Array, Array]:
    """Rows, targets and weights, none of them centred or scaled."""
    return rng.normal(1, [1, 2, 0.5], (N, 3)), rng.normal(2, 1, N), rng.normal(size=3)


@exercise()
def mse_gradient(rng: Generator) -> Iterator[Case]:
    A, y, w = rows(rng)
    g = LinearRegression(fit_intercept=False).gradient(A, y, coef=w)[0]
    hint = "Each row adds its error times its features."
    yield Case((A, y, w), g, hint, scale_mistakes(g, N))


@exercise()
def normal_equations(rng: Generator) -> Iterator[Case]:
    A, y, _ = rows(rng)
    w = LinearRegression(fit_intercept=False).fit(A, y).coef_
    mistakes = {"That fits each column alone. The columns overlap.": A.T @ y / (A**2).sum(axis=0)}
    yield Case((A, y), w, "Set the gradient to 0, and solve with np.linalg.solve.", mistakes)


@exercise()
def best_rate(rng: Generator) -> Iterator[Case]:
    A = rows(rng)[0]
    flattest, *_, steepest = np.linalg.eigvalsh(A.T @ A / N)
    rate = 2 / (flattest + steepest)
    mistakes = {
        "At that rate the steepest direction flips its sign and never shrinks.": 2 / steepest,
        "That settles the steepest direction at once, but the flattest could gain.": 1 / steepest,
        "The curvatures are those of A'A / N, not of A'A.": rate / N,
    }
    hint = "Make |1 - rate * curvature| the same for the steepest and the flattest direction."
    yield Case((A,), rate, hint, mistakes)


@exercise()
def sgd_epoch(rng: Generator) -> Iterator[Case]:
    A, y, w = rows(rng)

    def epoch(size: int, count: int = N) -> Array:
        model = LinearRegression(fit_intercept=False, optimizer="sgd", shuffle=False, tol=None)
        model.set_params(learning_rate=0.05, batch_size=size, max_iter=1)
        return model.fit(A[:count], y[:count], coef_init=w).coef_

    hint = "For each batch, step against the mean gradient of its rows, at the latest weights."
    mistakes = {"That is one step on all rows. Take one for each batch.": epoch(N)}
    yield Case((A, y, w, 0.05, 5), epoch(5), hint, mistakes)
    mistakes = {"The two rows left over are a batch too.": epoch(4, 8)}
    yield Case(
        (A, y, w, 0.05, 4), epoch(4), "Divide by the size of the last, short batch.", mistakes
    )


@exercise()
def robbins_monro(rng: Generator) -> Iterator[Case]:
    for power in (0.51, 0.75, 1.0):
        yield Case((power,), True, f"{power} meets both. The sum of t^-p is finite only for p > 1.")
    for power in (0.0, 0.3, 0.5):
        yield Case((power,), False, f"At {power}, is the sum of the squared rates finite?")
    for power in (1.01, 2.0):
        yield Case((power,), False, f"At {power}, is the sum of the rates infinite?")


@exercise()
def momentum_step(rng: Generator) -> Iterator[Case]:
    w, M, g = rng.normal(size=(3, 4))
    direction, _, (new,) = Momentum(0.8).step(g, (M,), 1)
    summed = 0.8 * M + g
    mistakes = {
        "That sums the gradients, as PyTorch does. Here M is an average: g gets 1 - beta.": (
            (w - 0.1 * summed, summed)
        ),
        "Step along the new M, not the old one.": (w - 0.1 * M, new),
    }
    hint = "M keeps a fraction beta of itself, and takes the rest from g. Return (w, M)."
    yield Case((w, M, g, 0.1, 0.8), (w - 0.1 * direction, new), hint, mistakes)


@exercise()
def adam_step(rng: Generator) -> Iterator[Case]:
    (w, M, g), S = rng.normal(size=(3, 4)), rng.uniform(0.1, 1, 4)

    def step(t: int) -> tuple[Any, ...]:
        direction, scale, state = Adam().step(g, (M, S), t)
        return w - 0.1 * scale * direction, *state

    new, M_new, S_new = step(3)
    mistakes = {
        "The averages start at 0, so correct them: divide each by 1 - beta^t.": step(10**6),
        "Return M and S as they are. The correction is for the step alone.": (
            (new, M_new / (1 - 0.9**3), S_new / (1 - 0.999**3))
        ),
    }
    hint = "M averages g, and S averages g^2. Correct both, then step by M / (sqrt(S) + eps)."
    yield Case((w, M, S, g, 3, 0.1), step(3), hint + " Return (w, M, S).", mistakes)


@exercise()
def numerical_gradient(rng: Generator) -> Iterator[Case]:
    def f(w: Array) -> float:
        return np.exp(w).sum() + w.prod()

    w, h = rng.normal(size=3), 1e-5
    g = np.exp(w) + w.prod() / w
    mistakes = {
        "The two points are 2 h apart.": 2 * g,
        "That nudges one way only, with an error of the size of h.": g + h / 2 * np.exp(w),
    }
    yield Case((f, w, h), g, "Nudge one weight at a time, and leave the others alone.", mistakes)


@exercise("LargestSoFar")
def largest_so_far(rng: Generator) -> Iterator[Case]:
    g, U = np.array([3.0, -2.0, 0.5, -0.1]), np.array([1.0, 1.0, 2.0, 4.0])
    new = np.array([3.0, 2.0, 1.8, 3.6])
    mistakes = {
        "Divide by the new U, not the old one.": (g / U, [new]),
        "Return the new U as the state, or the rule forgets it.": (g / new, [U]),
    }
    hint = "Use np.maximum and np.abs, and return (direction, scale, (U,))."
    arguments = g, (U,), 1
    yield Case(arguments, (g / new, [new]), hint, mistakes, "step", _move_and_state)


def _move_and_state(result: Any) -> tuple[Any, Any]:
    """A rule may split its move between the direction and the scale as it likes."""
    direction, scale, (U,) = result
    return direction * scale, [np.reshape(U, len(direction))]
