"""Exercises on costs, gradients and plain gradient descent."""

from collections.abc import Iterator

import numpy as np
from sklearn.preprocessing import StandardScaler

from .._typing import Array
from ..estimators.regression import LinearRegression
from .cases import Case, Round, exercise


@exercise()
def line_cost(data: Round) -> Iterator[Case]:
    x, y, (w, b) = data.numbers(data.N), data.numbers(data.N), data.numbers(2).tolist()

    def cost(intercept: float) -> float:
        return LinearRegression().cost(x[:, None], y, coef=[w], intercept=intercept)

    mistakes = {
        "The prediction is w x + b, with the intercept.": cost(0.0),
        "Square each residual before you take the mean.": np.mean(w * x + b - y) ** 2 / 2,
    }
    hint = "Square each residual w x + b - y, take the mean, and halve it."
    yield Case((x, y, w, b), cost(b), hint, mistakes)


@exercise(returns=("w", "b"))
def line_step(data: Round) -> Iterator[Case]:
    x, y, (w, b) = data.numbers(data.N), data.numbers(data.N), data.numbers(2).tolist()
    rate, model = data.pick(0.1, 0.3, 0.05), LinearRegression()
    (of_w,), of_b = model.gradient(x[:, None], y, coef=[w], intercept=b)
    new_w = w - rate * of_w
    later = model.gradient(x[:, None], y, coef=[new_w], intercept=b)[1]
    mistakes = {"Take both derivatives at the old w and b, then step.": (new_w, b - rate * later)}
    hint = "The derivatives are the mean of residual * x, and the mean residual. Step against them."
    yield Case((x, y, w, b, rate), (new_w, b - rate * of_b), hint, mistakes, start=(w, b))


@exercise()
def mse_gradient(data: Round) -> Iterator[Case]:
    A, y, w = data.rows()
    g = LinearRegression(fit_intercept=False).gradient(A, y, coef=w)[0]
    mistakes = {"Divide by the number of rows, not of columns.": g * data.N / data.D}
    yield Case((A, y, w), g, "The gradient is A'(A w - y) / N: prediction minus target.", mistakes)


@exercise()
def normal_equations(data: Round) -> Iterator[Case]:
    A, y, _ = data.rows()
    w = LinearRegression(fit_intercept=False).fit(A, y).coef_
    alone = A.T @ y / (A**2).sum(axis=0)
    mistakes = {"That fits each column alone, but the columns are correlated.": alone}
    yield Case((A, y), w, "Set the gradient to 0, and solve with np.linalg.solve.", mistakes)


@exercise()
def numerical_gradient(data: Round) -> Iterator[Case]:
    def f(w: Array) -> float:
        """the function exp(w).sum() + w.prod()"""
        return np.exp(w).sum() + w.prod()

    # For this f the central difference has a formula, so a wrong h shows too.
    w, h = data.numbers(data.D), data.pick(0.01, 0.1, 0.001)
    of_product = w.prod() / w
    mistakes = {
        "That moves w only one way. Use w + h and w - h.": np.exp(w) * np.expm1(h) / h + of_product,
        "Use the h that is given.": np.exp(w) + of_product,
    }
    hint = "Move one weight at a time, by h to each side. The two points are 2 h apart."
    yield Case((f, w, h), np.exp(w) * np.sinh(h) / h + of_product, hint, mistakes)


@exercise()
def standardize(data: Round) -> Iterator[Case]:
    X, new = data.numbers(data.N, data.D), data.numbers(3 + data.index, data.D)
    right = StandardScaler().fit(X).transform(new)
    own = StandardScaler().fit_transform(new)
    mistakes = {
        "Use the training rows' mean and standard deviation, not those of the new rows.": own,
        "Each column needs its own mean and standard deviation.": (new - X.mean()) / X.std(),
        "Divide by the standard deviation, not by the variance.": right / X.std(axis=0),
        "The scaler's variance divides by N, not by N - 1.": right * (1 - 1 / data.N) ** 0.5,
    }
    hint = "Subtract each training column's mean, and divide by its standard deviation."
    yield Case((X, new), right, hint, mistakes)


@exercise()
def best_rate(data: Round) -> Iterator[Case]:
    A = data.rows()[0]
    flattest, *_, steepest = np.linalg.eigvalsh(A.T @ A / data.N)
    mistakes = {
        "At that rate the steepest direction flips its sign and never shrinks.": 2 / steepest,
        "That solves the steepest direction at once. A larger rate helps the flattest.": 1
        / steepest,
    }
    hint = (
        "The curvatures are the eigenvalues of A'A / N. Make |1 - rate * curvature| the same for "
        "the largest and the smallest."
    )
    yield Case((A,), 2 / (flattest + steepest), hint, mistakes)


@exercise()
def sgd_epoch(data: Round) -> Iterator[Case]:
    (A, y, w), N = data.rows(), data.N
    rate, size = data.pick(0.1, 0.05, 0.02), data.pick(2, 4, 3)

    def epoch(size: int, count: int = N) -> Array:
        model = LinearRegression(fit_intercept=False, optimizer="sgd", shuffle=False, tol=None)
        model.set_params(learning_rate=rate, batch_size=size, max_iter=1)
        return model.fit(A[:count], y[:count], coef_init=w).coef_

    hint = "For each batch, step against the mean gradient of its rows, at the latest weights."
    yield Case((A, y, w, rate, N), epoch(N), hint, start=w)
    mistakes = {
        "That is one step on all rows. Take one for each batch.": epoch(N),
        "The rows that are left over are a batch too.": epoch(size, N - N % size),
    }
    hint += " The last batch is short, so divide by its own size."
    yield Case((A, y, w, rate, size), epoch(size), hint, mistakes, start=w)


@exercise()
def robbins_monro(data: Round) -> Iterator[Case]:
    hint = "The sum of t^-p is finite only for p > 1. Apply that to the rates and to their squares."
    for power in data.pick((0.75, 1.0), (0.51,), (0.501, 0.999)):
        yield Case((power,), True, hint, {f"The power {power} meets both conditions.": False})
    for power in data.pick((0.0, 0.5), (0.3,), (-1.0, 0.499)):
        yield Case((power,), False, hint, {f"At {power}, the squares have an infinite sum.": True})
    for power in data.pick((2.0,), (1.01,), (1.001,)):
        yield Case((power,), False, hint, {f"At {power}, the rates have a finite sum.": True})
