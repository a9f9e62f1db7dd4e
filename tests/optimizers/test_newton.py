"""Default fits of small, dense data, which go on to nearly the last digit."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

from sklearn_linear_edu import GeneralizedRegressor
from tests.support import (
    SMALL_MODELS,
    UNSCALED_MODELS,
    assert_at_minimum,
    assert_history_is_true,
    small_data,
    unscaled_data,
)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
@pytest.mark.parametrize("name", SMALL_MODELS)
def test_a_small_fit_is_exact_and_its_history_is_true(
    name, l1_ratio, intercept, no_fallback, either_way
):
    model, n_classes = SMALL_MODELS[name]
    model = clone(model).set_params(l1_ratio=l1_ratio, fit_intercept=intercept, keep_path="epoch")
    X, y, weight = small_data(300, n_classes)
    sure = clone(model).set_params(optimizer="newton").fit(X, y, weight)
    model.fit(X, y, weight)
    assert model.converged_ and model.optimizer_ == "newton"
    assert_allclose(model.cost(X, y, weight), sure.cost(X, y, weight), rtol=1e-13)
    assert_history_is_true(model, X, y, weight)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("name", UNSCALED_MODELS)
def test_keeping_the_path_changes_nothing(name, intercept, no_fallback):
    model, n_classes = UNSCALED_MODELS[name]
    model, given = clone(model).set_params(fit_intercept=intercept), unscaled_data(n_classes)
    kept = clone(model).set_params(keep_path="epoch").fit(*given)
    model.fit(*given)
    assert model.converged_ and model.gap_ <= 1e-6
    assert (model.optimizer_, model.n_iter_) == (kept.optimizer_, kept.n_iter_)
    assert_allclose(model.coef_, kept.coef_, atol=1e-11)
    assert_allclose(model.intercept_, kept.intercept_, atol=1e-11)
    assert model.history_.keys() == kept.history_.keys()
    for key in ("iteration", "cost", "grad_norm"):
        assert_allclose(model.history_[key], kept.history_[key], rtol=1e-5, atol=1e-11)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("name", [name for name in UNSCALED_MODELS if name != "Poisson"])
def test_a_small_fit_of_unscaled_data_is_at_the_oracles_minimum(name, intercept, no_fallback):
    model, n_classes = UNSCALED_MODELS[name]
    given = unscaled_data(n_classes)
    assert_at_minimum(clone(model).set_params(fit_intercept=intercept).fit(*given), *given)


@pytest.mark.parametrize("intercept", [True, False])
def test_a_small_poisson_fit_meets_the_optimality_condition(intercept, no_fallback):
    model, n_classes = UNSCALED_MODELS["Poisson"]
    X, y, weight = unscaled_data(n_classes)
    model = clone(model).set_params(fit_intercept=intercept).fit(X, y, weight)
    slopes = weight / weight.sum() * (np.exp(X @ model.coef_ + model.intercept_) - y)
    g, used = slopes @ X, model.coef_ != 0
    assert_allclose(g[used], -model.alpha * np.sign(model.coef_[used]), atol=1e-7)
    assert (np.abs(g[~used]) <= model.alpha).all() and abs(intercept * slopes.sum()) < 1e-7


@pytest.mark.parametrize("alpha", [0, 0.01])
@pytest.mark.parametrize("unit", [1e-14, 1e-22, 1e-40, 1e30])
def test_the_unit_of_a_rate_changes_only_the_intercept(unit, alpha, either_way):
    X, y, _ = small_data(300, 4)
    model = GeneralizedRegressor(loss="poisson", alpha=alpha).fit(X, y)
    scaled = GeneralizedRegressor(loss="poisson", alpha=alpha * unit).fit(X, y * unit)
    assert scaled.converged_
    assert_allclose(scaled.coef_, model.coef_, atol=1e-5)
