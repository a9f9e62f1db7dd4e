"""The digits of least squares, which a Gram matrix can easily lose."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

from benchmarks.cases.datasets import correlated
from benchmarks.oracles.smooth import cost_of
from sklearn_linear_edu import ElasticNet, Lasso, LinearRegression, Ridge
from sklearn_linear_edu.data.dense import Dense
from tests.support import (
    large,
    unscaled_data,
)


def ridge_by_svd(X, y, weight, alpha, intercept):
    """The weights and the intercept that minimise sum(weight * residual^2) + alpha |w|^2."""
    x_mean, y_mean = (intercept * (weight @ each) / weight.sum() for each in (X, y))
    root = np.sqrt(weight)
    U, s, Vt = np.linalg.svd(root[:, None] * (X - x_mean), full_matrices=False)
    coef = (root * (y - y_mean)) @ U * s / (s**2 + alpha) @ Vt
    return coef, y_mean - x_mean @ coef


@pytest.mark.parametrize("flaw", ["perfect fit", "twin columns", "intercept near 0"])
def test_least_squares_keeps_its_digits_where_terms_cancel(flaw):
    X, y, _ = unscaled_data(0)
    if flaw == "perfect fit":
        y = X[:, 0] + 5
    elif flaw == "twin columns":
        X[:, 1] = X[:, 0] + 1e-4 * X[:, 1]
    else:
        y = y - Ridge(1e-3).fit(X, y).intercept_
    model, (coef, b) = Ridge(1e-3).fit(X, y), ridge_by_svd(X, y, np.ones(len(y)), 1e-3, True)
    assert model.converged_
    assert_allclose(np.append(model.coef_, model.intercept_), np.append(coef, b), atol=1e-11)


@pytest.mark.parametrize("intercept", [True, False])
def test_least_squares_keeps_its_digits_and_its_spectrum(intercept):
    X, y, _ = unscaled_data(0)
    X = np.delete(X, 4, axis=1)
    model, centred = LinearRegression(fit_intercept=intercept).fit(X, y), X - intercept * X.mean(0)
    exact, _, rank, singular = np.linalg.lstsq(centred, y)
    assert model.converged_ and model.rank_ == rank
    assert_allclose(model.coef_, exact, rtol=1e-11)
    assert_allclose(model.singular_, singular, rtol=1e-11)


def test_a_singular_gram_matrix_is_formed_only_once(monkeypatch):
    rng, formed, form = np.random.default_rng(0), [], Dense.gram_and_cross
    X = np.c_[np.eye(6)[rng.integers(6, size=30_000)], rng.normal(size=(30_000, 3)) + 2]
    y = X @ np.arange(9) + rng.normal(size=len(X))
    monkeypatch.setattr(Dense, "gram_and_cross", lambda *args: formed.append(1) or form(*args))
    model = LinearRegression().fit(X, y)
    assert len(formed) == 1 and model.rank_ == 8
    assert_allclose(model.coef_, np.linalg.lstsq(X - X.mean(0), y, rcond=1e-10)[0], atol=1e-10)


@pytest.mark.parametrize("n", [200, 40_000])
@pytest.mark.parametrize("model", [Ridge(1e-3), Lasso(0.01), LinearRegression()], ids=str)
def test_a_target_like_a_timestamp_changes_only_the_intercept(model, n, either_way):
    X, noise = correlated(n, 5, 0.3), np.random.default_rng(1).normal(size=n)
    y = X @ np.arange(5) + noise + 1.7e12
    small = clone(model).fit(X + 5, y - 1.7e12).coef_
    assert_allclose(clone(model).fit(X + 5, y).coef_, small, atol=1e-7)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("rank", [60, 5])
def test_a_wide_ridge_equals_the_solution_by_svd(rank, intercept):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(40, rank)) @ rng.normal(size=(rank, 300)) + 1, rng.normal(size=40) + 9
    X[:, 7], weight = 0.0, rng.integers(3, size=40)
    kept = Ridge(0.1, fit_intercept=intercept, keep_path="epoch").fit(X, y, weight)
    model = Ridge(0.1, fit_intercept=intercept).fit(X, y, weight)
    assert model.optimizer_ == kept.optimizer_
    assert_allclose(model.coef_, kept.coef_, atol=1e-11)
    assert_allclose(model.intercept_, kept.intercept_, atol=1e-10)
    coef, b = ridge_by_svd(X, y, weight, 0.1, intercept)
    assert_allclose(model.coef_, coef, atol=1e-11)
    assert_allclose(model.intercept_, b, atol=1e-10)
    for key in ("iteration", "cost", "grad_norm"):
        assert_allclose(model.history_[key], kept.history_[key], rtol=1e-9, atol=1e-8)


@pytest.mark.parametrize("n", [400, 60_000])
@pytest.mark.parametrize(
    "model", [Ridge(), Lasso(0.01), LinearRegression(), Ridge(optimizer="closed_form")], ids=str
)
def test_the_rounding_of_a_huge_mean_changes_no_weight(model, n):
    X = correlated(n, 5, 0.3)
    y, shift = X.sum(axis=1) + np.random.default_rng(1).normal(size=n), np.eye(5)[0] * 3e14
    near = clone(model).fit(X + shift - shift, y).coef_
    assert_allclose(clone(model).fit(X + shift, y).coef_, near, atol=1e-11)


@pytest.mark.parametrize("apart", [1e-5, 1e-8])
def test_nearly_equal_columns_of_tall_data_keep_their_difference(apart):
    X = large("c")[0].copy()
    X[:, 1] = X[:, 0] + apart * X[:, 1]
    y = (X[:, 1] - X[:, 0]) / apart + np.random.default_rng(5).normal(size=len(X))
    model = ElasticNet(0, optimizer="closed_form").fit(X, y)
    lowest = cost_of(model, X, y).minimum(model.coef_, model.intercept_)
    assert model.history_["cost"][-1] == pytest.approx(lowest, rel=1e-7)
