"""Exercises on bases, penalties and losses for regression."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from .._typing import Array
from ..analysis.path import regularization_path
from ..basis import GaussianBasis
from ..estimators.regression import Lasso, Ridge
from ..penalties import L1
from .checking import Case, exercise
from .descent import N, rows


@exercise()
def gaussian_features(rng: Generator) -> Iterator[Case]:
    x, centers = rng.uniform(0, 2, 5), np.array([0.0, 1.0, 2.0])
    Phi = GaussianBasis(centers=centers, width=0.7).fit_transform(x[:, None])
    mistakes = {
        "This basis has no 2 under the square.": np.sqrt(Phi),
        "Square the width too.": Phi**0.7,
    }
    yield Case((x, centers, 0.7), Phi, "x[:, None] - centers has every distance.", mistakes)


@exercise()
def bias2_and_variance(rng: Generator) -> Iterator[Case]:
    fits, truth = rng.normal(1, 1, (6, 4)), rng.normal(size=4)
    total, variance = np.mean((fits - truth) ** 2), fits.var(axis=0).mean()
    bias2 = total - variance
    mistakes = {
        "The first is the whole error. Average the fits before you compare.": (total, variance),
        "Take the variance across the fits at each point, then its mean.": (bias2, fits.var()),
        "Divide by the number of fits, so that the parts add up.": (bias2, variance * 6 / 5),
    }
    hint = "The mean fit is fits.mean(axis=0). Return (bias2, variance), each a mean over points."
    yield Case((fits, truth), (bias2, variance), hint, mistakes)


@exercise()
def ridge_weights(rng: Generator) -> Iterator[Case]:
    X, y, _ = rows(rng)

    def fit(alpha: float) -> Array:
        return Ridge(alpha, fit_intercept=False).fit(X, y).coef_

    mistakes = {
        "Ridge's alpha goes with the sum of the squares, not their mean.": fit(2.0 * N),
        "Both terms are squares, so their 2s cancel.": fit(4.0),
        "Add alpha to the diagonal alone.": np.linalg.solve(X.T @ X + 2.0, X.T @ y),
    }
    yield Case((X, y, 2.0), fit(2.0), "The penalty adds alpha w to the gradient.", mistakes)


@exercise()
def least_alpha_for_zero(rng: Generator) -> Iterator[Case]:
    X, y, _ = rows(rng)
    for target in (y, -y):
        alpha, uncentred = (
            regularization_path(Lasso(fit_intercept=each), X, target, alphas=2).alphas.max()
            for each in (True, False)
        )
        mistakes = {
            "The intercept is unpenalised: at w = 0 it is the mean of y.": uncentred,
            "The lasso's loss is a mean over the rows.": N * alpha,
        }
        hint = "A weight stays at 0 while the size of the loss's slope along it is at most alpha."
        yield Case((X, target), alpha, hint, mistakes)


@exercise()
def ridge_step(rng: Generator) -> Iterator[Case]:
    X, y, w = rows(rng)
    g, slope = Ridge(0.5, alpha_scale="mean").gradient(X, y, coef=w, intercept=1.5)
    new, b = w - 0.1 * g, 1.5 - 0.1 * slope
    mistakes = {
        "The intercept has no penalty.": (new, b - 0.1 * 0.5 * 1.5),
        "The penalty adds alpha w to the weights' gradient.": (new + 0.1 * 0.5 * w, b),
    }
    hint = "Take both gradients at the old w and b, as means over the rows. Return (w, b)."
    yield Case((X, y, w, 1.5, 0.1, 0.5), (new, b), hint, mistakes)


@exercise()
def soft_threshold(rng: Generator) -> Iterator[Case]:
    w = np.array([-2.0, -0.3, 0.0, 0.4, 1.5])
    mistakes = {
        "That is the hard threshold. The weights that stay also move t towards 0.": (
            w * (np.abs(w) > 0.5)
        ),
        "A weight stops at 0. It does not cross to the other side.": w - 0.5 * np.sign(w),
        "Negative weights shrink too, and keep their sign.": np.maximum(w - 0.5, 0),
    }
    yield Case((w, 0.5), L1().prox(w, 0.5), "Shrink each size by t, but not below 0.", mistakes)


@exercise()
def coordinate_sweep(rng: Generator) -> Iterator[Case]:
    X, y, w = rows(rng)

    def sweep(alpha: float) -> Array:
        model = Lasso(alpha, fit_intercept=False, optimizer="cd", max_iter=1, tol=None)
        return model.fit(X, y, coef_init=w).coef_

    mistakes = {"The loss is a mean, so divide the products with column j by N.": sweep(0.3 / N)}
    hint = (
        "For each j in turn: take the residual without feature j, at the latest weights, threshold "
        "its mean product with column j, and divide by the column's mean square."
    )
    yield Case((X, y, w, 0.3), sweep(0.3), hint, mistakes)
    yield Case((X, y, w, 50.0), sweep(50.0), "A weight stops at 0. It does not cross it.")


@exercise("Expectile")
def expectile(rng: Generator) -> Iterator[Case]:
    z, y = np.array([-1.0, 0.5, 2.0, 4.0]), np.array([1.0, 1.0, 1.0, 1.0])
    r, weight = z - y, np.array([0.9, 0.9, 0.1, 0.1])
    swapped = "The weight 0.9 is for predictions that are too low, where z < y."
    for method, plain in (("value", r**2 / 2), ("derivative", r)):
        mistakes = {swapped: (1 - weight) * plain, "Mind the 1/2.": 2 * weight * plain}
        hint = "Return one number for each score. np.where chooses the weight."
        yield Case((z, y), weight * plain, hint, mistakes, method)


@exercise("Lopsided")
def lopsided(rng: Generator) -> Iterator[Case]:
    w = np.array([-2.0, -1.0, -0.25, 0.0, 0.25, 1.0])
    hint = "A positive weight costs w, and a negative one -3 w."
    yield Case((w,), np.array([6, 3, 0.75, 0, 0.25, 1]), hint, method="value")
    mistakes = {"That is L1's step. On the negative side the slope is 3.": L1().prox(w, 0.5)}
    hint = "Each side moves towards 0 by step times its own slope, and stops there."
    yield Case((w, 0.5), np.array([-0.5, 0, 0, 0, 0, 0.5]), hint, mistakes, "prox")
