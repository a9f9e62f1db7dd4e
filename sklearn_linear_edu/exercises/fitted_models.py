"""Exercises in which the student fits a model with the package, and reads a result from it."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.metrics import root_mean_squared_error
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from .._typing import Array
from ..analysis.tracing import trace
from ..estimators.glm import PoissonRegressor
from ..estimators.logistic import LogisticRegression
from ..estimators.regression import Lasso, LinearRegression, Ridge
from ..model_selection import PathSearchCV
from .cases import Case, Round, exercise


@exercise()
def fastest_rate(data: Round) -> Iterator[Case]:
    X, y, _ = data.rows()
    n_steps = data.pick(3, 20, 1)
    rates = np.array([0.3, 3.0, 0.05, 0.01, 0.2, 0.4, 0.5, 0.6, 0.7]) / data.pick(1, 1.25, 1)

    def last_cost(rate: float) -> float:
        model = LinearRegression(optimizer="gd", learning_rate=rate, max_iter=n_steps, tol=None)
        with warnings.catch_warnings(action="ignore"):
            return model.fit(X, y).history_["cost"][-1]

    costs = [last_cost(rate) for rate in rates]
    mistakes = {
        "That is the lowest cost. Return the rate that gave it.": min(costs),
        "That is the best rate's position in the list. Return the rate.": np.argmin(costs),
        "The largest rate diverges. Choose the lowest cost.": rates.max(),
    }
    hint = 'Fit optimizer="gd" with max_iter=n_steps and tol=None. Read history_["cost"][-1].'
    yield Case((X, y, rates.tolist(), n_steps), rates[np.argmin(costs)], hint, mistakes)


@exercise()
def predicted_change(data: Round) -> Iterator[Case]:
    (X, y, _), j, change = data.rows(), data.pick(1, 0, 2), data.pick(3.0, -0.5, 10.0)
    model = LinearRegression().fit(X, y)
    alone = LinearRegression().fit(X[:, [j]], y).coef_[0]
    mistakes = {
        "That is the change for one unit of the feature.": model.coef_[j],
        "The intercept cancels in a difference of two predictions.": (
            model.coef_[j] * change + model.intercept_
        ),
        "Fit on all the features, so that the others are held fixed.": alone * change,
    }
    hint = "Fit LinearRegression(), and read coef_[j]."
    yield Case((X, y, j, change), model.coef_[j] * change, hint, mistakes)


@exercise(returns=("raw", "standardised"))
def steps_needed(data: Round) -> Iterator[Case]:
    X, y, _ = data.rows()
    X = X * np.arange(1, data.D + 1) ** 1.5 + 2
    steps = tuple(
        LinearRegression(optimizer="gd").fit(each, y).n_iter_
        for each in (X, StandardScaler().fit_transform(X))
    )
    hint = 'Fit LinearRegression(optimizer="gd") twice, and read n_iter_.'
    yield Case((X, y), steps, hint, {"They are swapped: the raw X comes first.": steps[::-1]})


@exercise()
def momentum_after(data: Round) -> Iterator[Case]:
    n, n_rows = data.pick((2, 5), (5, 40), (3, 11))
    X, y = data.numbers(n_rows, data.D), data.numbers(n_rows)
    model = LinearRegression(optimizer="momentum", learning_rate=0.1, batch_size=None)
    updates = trace(model, X, y, n_updates=n + 1)
    mistakes = {
        "That is M one update later. A list counts from 0.": updates[n].state["M"],
        "That is the last gradient. M is the running average.": updates[n - 1].gradient,
    }
    hint = (
        "Without batch_size=None, momentum takes batches of 32 rows. Call trace with n_updates=n, "
        'and read the last record\'s state["M"].'
    )
    yield Case((X, y, n), updates[n - 1].state["M"], hint, mistakes)


@exercise()
def best_degree(data: Round) -> Iterator[Case]:
    truth, degrees = data.pick(2, 3, 1), data.pick([2, 5, 7], [7, 5, 3, 1], [4, 6, 1])
    X, X_val = (data.rng.uniform(-2, 2, (n, 1)).round(1) for n in (12, 20))
    y, y_val = (2 * x[:, 0] ** truth + data.rng.normal(size=len(x)).round(1) for x in (X, X_val))
    fits = [make_pipeline(PolynomialFeatures(d), LinearRegression()).fit(X, y) for d in degrees]
    scores = [fit.score(X_val, y_val) for fit in fits]
    mistakes = {
        "The highest degree fits the training rows best. Compare on X_val and y_val.": max(degrees),
        "That is the best degree's position in the list. Return the degree.": np.argmax(scores),
    }
    best = degrees[np.argmax(scores)]
    hint = "Fit each degree on X and y, and compare the squared errors on X_val and y_val."
    yield Case((X, y, X_val, y_val, degrees), best, hint, mistakes)


@exercise()
def surviving_features(data: Round) -> Iterator[Case]:
    X = data.numbers(20, 5) * [1, 0.1, 10, 1, 0.1]
    y, alpha = X @ [2, -30, 0.03, -0.8, 0], data.pick(0.7, 1.5, 3.0)

    def kept(X: Array) -> Array:
        return np.flatnonzero(Lasso(alpha).fit(X, y).coef_)

    right = kept(StandardScaler().fit_transform(X))
    mistakes = {
        "Standardise X first. Otherwise the penalty depends on the features' units.": kept(X),
        "Those are the features that were dropped.": np.setdiff1d(range(5), right),
    }
    hint = "Fit Lasso(alpha) on the standardised X, and use np.flatnonzero on coef_."
    yield Case((X, y, alpha), right, hint, mistakes)


@exercise()
def map_weights(data: Round) -> Iterator[Case]:
    (X, y, _), (sigma, tau) = data.rows(), data.pick((3.0, 1.5), (0.5, 2.0), (2.0, 0.4))

    def fit(alpha: float) -> Array:
        return Ridge(alpha).fit(X, y).coef_

    mistakes = {
        "alpha is a ratio of variances, and these are standard deviations.": fit(sigma / tau),
        "A narrower prior is a stronger penalty, so divide by tau^2.": fit(tau**2 / sigma**2),
    }
    hint = "Fit Ridge with alpha = sigma^2 / tau^2, and read coef_."
    yield Case((X, y, sigma, tau), fit(sigma**2 / tau**2), hint, mistakes)


@exercise()
def odds_ratio(data: Round) -> Iterator[Case]:
    X, change = data.numbers(30, 1), data.pick(2.0, 0.5, 3.0)
    y = 1 * (X[:, 0] + data.rng.logistic(size=30) > 0)
    w, penalized = (LogisticRegression(alpha).fit(X, y).coef_.item() for alpha in (0, 1))
    mistakes = {
        "That is the change in the log-odds. The odds are multiplied by e to that.": w * change,
        "LogisticRegression has a penalty unless you set alpha=0.": np.exp(penalized * change),
        "Each unit multiplies the odds again, so the change is an exponent.": change * np.exp(w),
    }
    hint = "Fit LogisticRegression(alpha=0). Its one weight is coef_[0, 0]."
    yield Case((X, y, change), np.exp(w * change), hint, mistakes)


@exercise()
def rate_ratio(data: Round) -> Iterator[Case]:
    x, exposure = data.numbers(data.N), np.abs(data.numbers(data.N)) + 1
    counts = 1 + data.rng.poisson(3 * exposure * np.exp(x / 3))

    def weight(offset: Any, alpha: float = 0.0) -> float:
        return PoissonRegressor(alpha, offset=1).fit(np.column_stack([x, offset]), counts).coef_[0]

    right = weight(np.log(exposure))
    mistakes = {
        "That is the weight. The rate is multiplied by e to that.": right,
        "The offset is the logarithm of the exposure.": np.exp(weight(exposure)),
        "Without an offset, the model compares counts and not rates.": np.exp(weight(0 * x)),
        "PoissonRegressor has a penalty unless alpha=0.": np.exp(weight(np.log(exposure), 1.0)),
    }
    hint = "Put x and log(exposure) side by side, and fit PoissonRegressor(alpha=0, offset=1)."
    yield Case((x, counts, exposure), np.exp(right), hint, mistakes)


@exercise(returns=("alpha", "error"))
def tuned_ridge(data: Round) -> Iterator[Case]:
    X, X_test = (data.numbers(n, 8) * np.geomspace(0.1, 10, 8).round(1) for n in (20, 10))
    y, y_test = (10 * A[:, 0] + data.pick(2, 1, 4) * data.numbers(len(A)) for A in (X, X_test))
    alphas = np.geomspace(0.1, 100, 31).round(2).tolist()
    model = make_pipeline(StandardScaler(), Ridge())
    search = PathSearchCV(model, {"ridge__alpha": alphas}, scoring="neg_mean_squared_error")
    alpha = search.fit(X, y).best_params_["ridge__alpha"]
    error = root_mean_squared_error(y_test, search.predict(X_test))
    mistakes = {
        "That is the mean squared error. Take its square root.": (alpha, error**2),
        "That is the error on the training rows. Use the test rows.": (
            (alpha, root_mean_squared_error(y, search.predict(X)))
        ),
    }
    hint = (
        "Search a pipeline of the scaler and Ridge, on the training rows alone. The winner is "
        'search.best_params_["ridge__alpha"].'
    )
    yield Case((X, y, X_test, y_test, alphas), (alpha, error), hint, mistakes)
