"""The fits that kernels make from start to proof, against the usual route."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

from benchmarks.datasets import correlated
from sklearn_linear_edu import (
    ElasticNet,
    GeneralizedRegressor,
    Lasso,
    LinearRegression,
    LogisticRegression,
    Ridge,
)
from sklearn_linear_edu.accelerate import express
from sklearn_linear_edu.accelerate.small_newton import SmallNewton
from sklearn_linear_edu.estimators.problem import problem_of
from sklearn_linear_edu.data.dense import Dense
from sklearn_linear_edu.training import train

MODELS = {
    "ridge": (Ridge(), 0),
    "lasso": (Lasso(0.05), 0),
    "positive elastic net": (ElasticNet(0.05, positive=True), 0),
    "logistic": (LogisticRegression(), 2),
    "L1 logistic": (LogisticRegression(5, l1_ratio=1), 2),
    "softmax": (LogisticRegression(l1_ratio=0.5), 4),
    "one against the rest": (LogisticRegression(multi_class="ovr"), 3),
    "Poisson": (GeneralizedRegressor(loss="poisson", penalty="l1", alpha=0.02), 5),
}


def data(n_classes):
    """Uncentred and unscaled, with a constant column and absent rows."""
    X, rng = correlated(300, 7, 0.7), np.random.default_rng(1)
    y = X[:, 0] - X[:, 2] + rng.logistic(size=300) + 2
    if n_classes:
        y = np.digitize(y, np.quantile(y, np.arange(1, n_classes) / n_classes))
    X[:, 4] = 0.0
    return (X + 1) * np.geomspace(0.3, 5, 7), y, rng.integers(3, size=300)


@pytest.fixture
def outcomes(monkeypatch):
    found = []
    monkeypatch.setattr(train, "express", lambda J: found.append(express.express(J)) or found[-1])
    return found


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("name", MODELS)
def test_it_equals_the_usual_route(name, intercept, outcomes):
    model, n_classes = MODELS[name]
    model, given = clone(model).set_params(fit_intercept=intercept), data(n_classes)
    usual = clone(model).set_params(keep_path="epoch").fit(*given)
    model.fit(*given)
    assert len(outcomes) == 1 and outcomes[0] and model.converged_ and model.gap_ <= 1e-6
    assert (model.optimizer_, model.n_iter_) == (usual.optimizer_, usual.n_iter_)
    assert_allclose(model.coef_, usual.coef_, atol=1e-11)
    assert_allclose(model.intercept_, usual.intercept_, atol=1e-11)
    assert model.history_.keys() == usual.history_.keys()
    for key in ("iteration", "cost", "grad_norm"):
        assert_allclose(model.history_[key], usual.history_[key], rtol=1e-5, atol=1e-11)


@pytest.mark.parametrize("name", list(MODELS)[3:])
def test_its_gap_is_never_below_the_true_one(name, monkeypatch):
    model, n_classes = MODELS[name]
    given, gaps = data(n_classes), []
    lowest, J = clone(model).fit(*given).cost(*given), problem_of(model, *given).J
    monkeypatch.setattr(SmallNewton, "default_tol", 1e3)
    for steps in range(1, 5):
        monkeypatch.setattr(SmallNewton, "default_max_iter", steps)
        if found := express.express(J):
            gaps.append(J.baseline.as_written(J.at(found.theta).cost) - lowest)
            assert gaps[-1] <= found.gap + 1e-15
    assert max(gaps) > 1e-12


def test_a_fit_that_is_not_proved_takes_the_usual_route(outcomes, monkeypatch):
    monkeypatch.setattr(SmallNewton, "default_max_iter", 2)
    assert LogisticRegression().fit(*data(2)).converged_ and outcomes == [None]


@pytest.mark.parametrize("flaw", ["perfect fit", "twin columns", "intercept near 0"])
def test_least_squares_that_would_lose_digits_takes_the_usual_route(flaw, outcomes):
    X, y, _ = data(0)
    if flaw == "perfect fit":
        y = X[:, 0] + 5
    elif flaw == "twin columns":
        X[:, 1] = X[:, 0] + 1e-4 * X[:, 1]
    else:
        y = y - Ridge(1e-3).fit(X, y).intercept_
    assert Ridge(1e-3).fit(X, y).converged_ and outcomes[-1] is None


@pytest.mark.parametrize("intercept", [True, False])
def test_least_squares_keeps_its_digits_and_its_spectrum(intercept, outcomes):
    X, y, _ = data(0)
    X = np.delete(X, 4, axis=1)
    model, centred = LinearRegression(fit_intercept=intercept).fit(X, y), X - intercept * X.mean(0)
    exact, _, rank, singular = np.linalg.lstsq(centred, y)
    assert outcomes[0] and model.converged_ and model.rank_ == rank
    assert_allclose(model.coef_, exact, rtol=1e-11)
    assert_allclose(model.singular_, singular, rtol=1e-11)


def test_the_usual_route_goes_on_from_its_gram_matrix(outcomes, monkeypatch):
    rng, formed, form = np.random.default_rng(0), [], Dense.gram_and_cross
    X = np.c_[np.eye(6)[rng.integers(6, size=30_000)], rng.normal(size=(30_000, 3)) + 2]
    y = X @ np.arange(9) + rng.normal(size=len(X))
    monkeypatch.setattr(Dense, "gram_and_cross", lambda *args: formed.append(1) or form(*args))
    model = LinearRegression().fit(X, y)
    assert outcomes == [None] and len(formed) == 1 and model.rank_ == 8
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
def test_a_wide_ridge_equals_the_usual_route(rank, intercept, outcomes):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(40, rank)) @ rng.normal(size=(rank, 300)) + 1, rng.normal(size=40) + 9
    X[:, 7], weight = 0.0, rng.integers(3, size=40)
    usual = Ridge(0.1, fit_intercept=intercept, keep_path="epoch").fit(X, y, weight)
    model = Ridge(0.1, fit_intercept=intercept).fit(X, y, weight)
    assert outcomes[0] and model.optimizer_ == usual.optimizer_
    assert_allclose(model.coef_, usual.coef_, atol=1e-11)
    assert_allclose(model.intercept_, usual.intercept_, atol=1e-10)
    for key in ("iteration", "cost", "grad_norm"):
        assert_allclose(model.history_[key], usual.history_[key], rtol=1e-9, atol=1e-8)


@pytest.mark.parametrize("n", [400, 60_000])
@pytest.mark.parametrize(
    "model", [Ridge(), Lasso(0.01), LinearRegression(), Ridge(optimizer="closed_form")], ids=str
)
def test_the_rounding_of_a_huge_mean_changes_no_weight(model, n):
    X = correlated(n, 5, 0.3)
    y, shift = X.sum(axis=1) + np.random.default_rng(1).normal(size=n), np.eye(5)[0] * 3e14
    near = clone(model).fit(X + shift - shift, y).coef_
    assert_allclose(clone(model).fit(X + shift, y).coef_, near, atol=1e-11)
