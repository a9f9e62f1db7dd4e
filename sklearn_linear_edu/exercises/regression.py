"""Exercises on bases, penalties, likelihoods and losses for regression."""

from collections.abc import Iterator

import numpy as np
from scipy.stats import norm

from .._typing import Array
from ..analysis.path import regularization_path
from ..basis import GaussianBasis
from ..estimators.glm import PoissonRegressor
from ..estimators.regression import Lasso, Ridge
from ..penalties import L1
from .cases import Case, Round, exercise


@exercise()
def gaussian_features(data: Round) -> Iterator[Case]:
    x, centers, width = data.numbers(data.N), data.numbers(data.D), data.pick(1.5, 0.7, 3.0)
    Phi = GaussianBasis(centers=centers, width=width).fit_transform(x[:, None])
    mistakes = {
        "This basis has no 2 under the square.": np.sqrt(Phi),
        "Square the width too.": Phi**width,
        "The exponent needs a minus sign, so that the bump falls to each side.": 1 / Phi,
    }
    yield Case((x, centers, width), Phi, "x[:, None] - centers has every distance.", mistakes)


@exercise(returns=("bias2", "variance"))
def bias2_and_variance(data: Round) -> Iterator[Case]:
    fits, truth, N = data.numbers(data.N, data.D), data.numbers(data.D), data.N
    total, variance = np.mean((fits - truth) ** 2), fits.var(axis=0).mean()
    bias2 = total - variance
    mistakes = {
        "The first is the whole error. Average the fits before you compare.": (total, variance),
        "Take the variance across the fits at each point, then its mean.": (bias2, fits.var()),
        "Divide by the number of fits, so that the parts add up.": (bias2, variance * N / (N - 1)),
    }
    hint = "The mean fit is fits.mean(axis=0). Each result is a mean over the points."
    yield Case((fits, truth), (bias2, variance), hint, mistakes)


@exercise()
def best_shrinkage(data: Round) -> Iterator[Case]:
    mu, variance = data.pick((2.0, 3.0), (-0.5, 0.1), (3.0, 4.0))
    unsquared = mu / (mu + variance)
    mistakes = {"The error has the square of the bias, so it has the square of mu.": unsquared}
    hint = "The error is (c - 1)^2 mu^2 + c^2 variance. Set its derivative in c to 0."
    yield Case((mu, variance), mu**2 / (mu**2 + variance), hint, mistakes)


@exercise()
def ridge_weights(data: Round) -> Iterator[Case]:
    (X, y, _), alpha = data.rows(), data.pick(3.0, 0.5, 10.0)

    def fit(alpha: float) -> Array:
        return Ridge(alpha, fit_intercept=False).fit(X, y).coef_

    mistakes = {
        "Ridge's alpha goes with the sum of the squares, not their mean.": fit(alpha * data.N),
        "Both terms are squares, so their 2s cancel.": fit(2 * alpha),
        "Add alpha to the diagonal alone.": np.linalg.solve(X.T @ X + alpha, X.T @ y),
    }
    yield Case((X, y, alpha), fit(alpha), "The penalty adds alpha w to the gradient.", mistakes)


@exercise(returns=("w", "b"))
def ridge_step(data: Round) -> Iterator[Case]:
    (X, y, w), (b, rate, alpha) = data.rows(), data.pick((1.5, 0.1, 0.5), (-1, 0.2, 3), (2, 0.3, 1))
    g, slope = Ridge(alpha, alpha_scale="mean").gradient(X, y, coef=w, intercept=b)
    new_w, new_b = w - rate * g, b - rate * slope
    mistakes = {
        "The intercept has no penalty.": (new_w, new_b - rate * alpha * b),
        "The penalty adds strength * w to the weights' gradient.": (
            new_w + rate * alpha * w,
            new_b,
        ),
    }
    hint = "Take both gradients at the old w and b, as means over the rows, and step against them."
    yield Case((X, y, w, b, rate, alpha), (new_w, new_b), hint, mistakes, start=(w, b))


@exercise()
def gaussian_log_likelihood(data: Round) -> Iterator[Case]:
    residuals, sigma = data.numbers(data.N), data.pick(2.0, 0.5, 3.0)

    def total(sigma: float) -> float:
        return norm.logpdf(residuals, scale=sigma).sum()

    mistakes = {
        "Each row also has the term -log(sigma sqrt(2 pi)).": -(residuals**2).sum() / 2 / sigma**2,
        "sigma is the standard deviation. The variance is its square.": total(sigma**0.5),
        "That is the likelihood. Take its logarithm.": np.exp(total(sigma)),
    }
    hint = "The rows' densities multiply, so their logarithms add."
    yield Case((residuals, sigma), total(sigma), hint, mistakes)


@exercise()
def poisson_gradient(data: Round) -> Iterator[Case]:
    (A, y, w), exposure = data.rows(), np.abs(data.numbers(data.N))
    y, w = np.abs(y).round(), (w / 4).round(1)

    def gradient(offset: Array) -> Array:
        model = PoissonRegressor(0, offset=-1, fit_intercept=False)
        return model.gradient(np.column_stack([A, offset]), y, coef=[*w, 1])[0][:-1]

    mistakes = {
        "The expected count is the rate times the exposure.": gradient(0 * exposure),
        "The offset is the logarithm of the exposure.": gradient(exposure),
    }
    hint = "The gradient is A'(mu - y) / N, with mu = exposure * exp(A w)."
    yield Case((A, y, w, exposure), gradient(np.log(exposure)), hint, mistakes)


@exercise()
def least_alpha_for_zero(data: Round) -> Iterator[Case]:
    X, y, _ = data.rows()
    for target in (y, -y):
        alpha, uncentred = (
            regularization_path(Lasso(fit_intercept=each), X, target, alphas=2).alphas.max()
            for each in (True, False)
        )
        mistakes = {"The intercept is unpenalised: at w = 0 it is the mean of y.": uncentred}
        hint = "A weight stays at 0 while the size of the loss's slope along it is at most alpha."
        yield Case((X, target), alpha, hint, mistakes)


@exercise()
def soft_threshold(data: Round) -> Iterator[Case]:
    t = data.pick(0.5, 2.0, 0.1)
    w = t * np.array([-4.0, -0.6, 0.0, 0.8, 3.0])
    mistakes = {
        "That is the hard threshold. The weights that stay also move t towards 0.": (
            w * (np.abs(w) > t)
        ),
        "A weight stops at 0. It does not cross to the other side.": w - t * np.sign(w),
        "Negative weights shrink too, and keep their sign.": np.maximum(w - t, 0),
    }
    yield Case((w, t), L1().prox(w, t), "Shrink each size by t, but not below 0.", mistakes)


@exercise()
def coordinate_sweep(data: Round) -> Iterator[Case]:
    (X, y, w), alpha = data.rows(), data.pick(0.1, 0.3, 0.2)

    def sweep(alpha: float) -> Array:
        model = Lasso(alpha, fit_intercept=False, optimizer="cd", max_iter=1, tol=None)
        return model.fit(X, y, coef_init=w).coef_

    summed = sweep(alpha / data.N)
    mistakes = {"The loss is a mean, so divide the products with column j by N.": summed}
    hint = (
        "For each j in turn: take the residual without feature j, at the latest weights, threshold "
        "its mean product with column j, and divide by the column's mean square."
    )
    yield Case((X, y, w, alpha), sweep(alpha), hint, mistakes)
    yield Case((X, y, w, 50.0), sweep(50.0), "A weight stops at 0. It does not cross it.")


@exercise()
def ridge_gap_bound(data: Round) -> Iterator[Case]:
    (X, y, w), alpha = data.rows(), data.pick(0.5, 3.0, 0.1)
    g = Ridge(alpha, alpha_scale="mean", fit_intercept=False).gradient(X, y, coef=w)[0]
    of_loss = g - alpha * w
    mistakes = {
        "g is the gradient of the whole cost, with the penalty.": of_loss @ of_loss / (2 * alpha),
        "The bound has the square of the gradient's length.": np.linalg.norm(g) / (2 * alpha),
    }
    yield Case(
        (X, y, w, alpha), g @ g / (2 * alpha), "The bound is |g|^2 / (2 strength).", mistakes
    )


@exercise("Expectile")
def expectile(data: Round) -> Iterator[Case]:
    y, r = data.numbers(6), np.abs(data.numbers(6)) * [-1, -1, -0.1, 0.1, 1, 1]
    weight = np.repeat([0.9, 0.1], 3)
    swapped = "The weight 0.9 is for predictions that are too low, where z < y."
    for method, plain in (("value", r**2 / 2), ("derivative", r)):
        hint = "Return one number for each score z and its own y. np.where chooses the weight."
        yield Case((y + r, y), weight * plain, hint, {swapped: (1 - weight) * plain}, method=method)


@exercise("Lopsided")
def lopsided(data: Round) -> Iterator[Case]:
    step = data.pick(0.5, 2.0, 0.1)
    w = step * np.array([-4.0, -2.0, -0.5, 0.0, 0.5, 2.0])
    mistakes = {"That is L1. A negative weight costs three times as much.": np.abs(w)}
    hint = "A positive weight costs w, and a negative one -3 w."
    yield Case((w,), step * np.array([12, 6, 1.5, 0, 0.5, 2]), hint, mistakes, method="value")
    mistakes = {"That is L1's step. On the negative side the slope is 3.": L1().prox(w, step)}
    hint = "Each side moves towards 0 by step times its own slope, and stops there."
    yield Case((w, step), step * np.array([-1.0, 0, 0, 0, 0, 1]), hint, mistakes, method="prox")
