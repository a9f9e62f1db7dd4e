"""float32 columns that add up only to rounding must give the fit that float64 columns give."""

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.base import clone

from sklearn_linear_edu import GeneralizedClassifier, GeneralizedRegressor
from sklearn_linear_edu.estimators.problem import problem_of
from sklearn_linear_edu.model_selection import PathSearchCV
from sklearn_linear_edu.objective import dependent_columns
from sklearn_linear_edu.objective.dependent_columns import with_dependent_columns_recomputed
from sklearn_linear_edu.penalties import GroupLasso

N_PARTS, N_OTHERS = 4, 60
ONLY_THE_OTHERS = {"alpha": 0.01, "penalty_factor": [0] * N_PARTS + [1] * N_OTHERS}
SETTINGS = {
    "no penalty": {"alpha": 0},
    "positive": {"alpha": 0, "positive": True},
    "elastic net": {"penalty": "elasticnet", **ONLY_THE_OTHERS},
    "groups": {"penalty": GroupLasso(np.arange(N_PARTS + N_OTHERS) // 4), **ONLY_THE_OTHERS},
}


def proportions(concentration=(2, 2, 2, 2)):
    rng = np.random.default_rng(0)
    X = np.c_[rng.dirichlet(concentration, 600), rng.normal(size=(600, N_OTHERS))]
    return X, (X[:, 1] - X[:, 1].mean()) / X[:, 1].std() + X[:, -1] + rng.normal(size=600)


def assert_same_in_float32(loss, X, y, **settings):
    classifies = loss in ("logistic", "hinge")
    model = (GeneralizedClassifier if classifies else GeneralizedRegressor)(loss=loss, **settings)
    y = y > 0 if classifies else y
    single, double = (clone(model).fit(each, y) for each in (X.astype(np.float32), X))
    # The minimum is not unique, so the two may differ a little along the direction of the sum.
    assert np.abs(single.coef_ - double.coef_).max() < 0.2 * np.abs(double.coef_).max()
    assert single.cost(X, y) == pytest.approx(double.cost(X, y), rel=1e-5)


@pytest.mark.parametrize("name", SETTINGS)
@pytest.mark.parametrize("loss", ["squared", "logistic", "quantile", "hinge"])
def test_no_fit_uses_the_rounding_error_in_a_sum_of_proportions(loss, name):
    assert_same_in_float32(loss, *proportions(), **SETTINGS[name])


def test_nor_if_one_proportion_is_always_near_one():
    assert_same_in_float32("logistic", *proportions((5000, 1, 1, 1)), alpha=0)


@pytest.mark.parametrize("optimizer", ["auto", "interior_point"])
def test_nor_on_sparse_data_with_dummies(optimizer):
    X, y = proportions()
    X = sp.csr_array(np.c_[X[:, :N_PARTS], np.eye(5)[np.arange(600) % 5]])
    assert_same_in_float32("quantile", X, y, alpha=0, optimizer=optimizer)


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_one_column_of_a_sum_changes_by_no_more_than_rounding(fit_intercept):
    rng = np.random.default_rng(0)
    X = np.float32(rng.normal(5, 1, size=(200, 5)))
    X[:, 3] = X[:, :3].sum(axis=1)
    model = GeneralizedRegressor(0, loss="quantile", fit_intercept=fit_intercept)
    J = problem_of(model, X, rng.normal(size=200)).J
    new = with_dependent_columns_recomputed(J).rows.X.to_array()
    assert (new[:, :5] != X).any(axis=0).tolist() == [False, False, False, True, False]
    np.testing.assert_allclose(new[:, :5], X, rtol=5e-7)
    assert np.linalg.matrix_rank(new) == np.linalg.matrix_rank(J.rows.X.to_array()) - 1


@pytest.mark.parametrize("seed", range(5))
def test_proportions_beside_a_lasso_get_small_weights_on_tall_data(seed):
    rng = np.random.default_rng(seed)
    X = np.float32(np.c_[rng.dirichlet([2] * N_PARTS, 3000), rng.normal(size=(3000, N_OTHERS))])
    y = 5 * X[:, 0] + X[:, 5] + rng.normal(size=3000)
    assert np.abs(GeneralizedRegressor(penalty="l1", **ONLY_THE_OTHERS).fit(X, y).coef_).max() < 10


@pytest.mark.parametrize("with_parts", [True, False])
def test_a_total_that_is_constant_apart_from_rounding_erases_no_feature(with_parts):
    rng = np.random.default_rng(0)
    parts = np.float32(rng.dirichlet([2] * 3, 1000))
    y = 10 * (parts[:, 0] - parts[:, 1]) + rng.logistic(size=1000) > 0
    X = np.c_[parts if with_parts else np.float32(rng.normal(size=1000)), parts.sum(axis=1)]
    with_total, without = (GeneralizedClassifier(alpha=0).fit(A, y) for A in (X, X[:, :-1]))
    assert with_total.cost(X, y) == pytest.approx(without.cost(X[:, :-1], y), rel=0.01)


def test_a_coarsely_rounded_column_leaves_an_unrelated_sum_intact():
    rng = np.random.default_rng(0)
    X = np.float32(np.c_[rng.dirichlet([0.5] * 30, 60), rng.normal(45, 5e-5, 60)])
    J = problem_of(GeneralizedRegressor(0, loss="quantile"), X, rng.normal(size=60)).J
    new = with_dependent_columns_recomputed(J).rows.X.to_array()[:, :-1]
    assert np.count_nonzero((new != X).any(axis=0)) == 1
    np.testing.assert_allclose(new, X, rtol=0, atol=2e-7)


def test_a_path_recomputes_the_columns_only_once(monkeypatch):
    X, y = proportions()
    calls, find = [], dependent_columns._dependent_columns
    monkeypatch.setattr(
        dependent_columns, "_dependent_columns", lambda J: calls.append(J) or find(J)
    )
    model = GeneralizedRegressor(penalty="l1", **ONLY_THE_OTHERS)
    PathSearchCV(model, {"alpha": [0.1, 0.03, 0.01]}, cv=2, refit=False).fit(np.float32(X), y)
    assert len(calls) == 2  # one for each fold


@pytest.mark.parametrize("name", ["elastic net", "groups"])
@pytest.mark.parametrize("loss", ["squared", "logistic", "quantile"])
def test_proportions_beside_more_penalized_columns_than_rows_get_small_weights(loss, name):
    X, y = proportions()
    assert_same_in_float32(loss, X[:50], y[:50], **SETTINGS[name] | {"alpha": 0.1})


def test_rows_of_weight_0_do_not_hide_that_the_data_is_wide():
    X, y = proportions()
    X, model = np.float32(X), GeneralizedRegressor(loss="quantile", penalty="l2", **ONLY_THE_OTHERS)
    weighted = clone(model).fit(X[:100], y[:100], sample_weight=1.0 * (np.arange(100) < 50))
    np.testing.assert_allclose(weighted.predict(X), model.fit(X[:50], y[:50]).predict(X), atol=0.01)
