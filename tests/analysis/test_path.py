import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from sklearn import config_context
from sklearn.base import clone
from sklearn.datasets import load_diabetes, load_wine
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale

from sklearn_linear_edu import (
    ElasticNet,
    GeneralizedClassifier,
    GeneralizedRegressor,
    Lasso,
    LinearRegression,
    LogisticRegression,
    Ridge,
)
from sklearn_linear_edu.analysis import check_gradient, compare, regularization_path
from sklearn_linear_edu.analysis.grid import alpha_grid
from sklearn_linear_edu.estimators.problem import problem_of
from tests.support import text

X, Y = load_diabetes(return_X_y=True)


def test_lars_gives_the_published_order_on_diabetes():
    path = regularization_path(Lasso(optimizer="lars"), X, Y)
    changes = np.diff(1 * (path.coefs != 0), axis=0)
    events = [int(changes[i, j] * (j + 1)) for i, j in zip(*np.nonzero(changes), strict=True)]
    assert events == [3, 9, 4, 7, 2, 10, 5, 8, 6, 1, -7, 7]
    assert_allclose(path.coefs[-1], LinearRegression().fit(X, Y).coef_, rtol=1e-9)


@pytest.mark.parametrize("n_classes", [2, 5])
def test_the_grid_for_separable_classes_ends_where_the_loss_is_all_but_gone(n_classes):
    (A, _), y = text(100, 2000), np.arange(100) % n_classes
    A = sp.hstack([A, sp.eye_array(100)], format="csr")  # no two rows are equal
    weakest = regularization_path(LogisticRegression(), A, y, alphas=3).alphas[-1]
    loss = log_loss(y, LogisticRegression(weakest).fit(A, y).predict_proba(A))
    assert 3e-4 < loss / np.log(n_classes) < 3e-3


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge", "poisson"])
def test_a_searchs_grid_on_wide_data_ends_within_a_decade_of_an_exact_fit(loss):
    X, y = np.random.default_rng(0).normal(size=(30, 80)), np.arange(30) % 2
    model = (GeneralizedClassifier if "hinge" in loss else GeneralizedRegressor)(1.0, loss=loss)
    J = problem_of(model, X, y).J
    weakest = alpha_grid(J, 2, further=1e6)[-1]

    def fraction_left(alpha):
        model.set_params(alpha=alpha).fit(X, y)
        return J.loss_part(J.at(np.append(model.coef_, model.intercept_)[None])) / J.null_cost

    assert fraction_left(weakest) < 1e-5 < fraction_left(10 * weakest)


def test_a_target_with_huge_counts_does_not_end_the_grid_for_the_others():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 32))
    Y, model = rng.poisson(np.exp([14, 0] + X[:, :2])), GeneralizedRegressor(1.0, loss="poisson")
    assert not Y.all() and alpha_grid(problem_of(model, X, Y).J, 2, further=60)[-1] < 0.01


@pytest.mark.parametrize("positive", [False, True])
def test_the_path_is_linear_between_knots_under_ties_and_duplicates(positive):
    rng = np.random.default_rng(0)
    A = rng.choice([-1.0, 1.0], (12, 20))
    A, y = np.column_stack([A, A[:, 0], -A[:, 1]]), rng.integers(-2, 3, 12)
    path = regularization_path(Lasso(optimizer="lars", positive=positive), A, y)
    for i in range(len(path.alphas) - 1):
        alpha, coef, intercept = (
            v[i : i + 2].mean(axis=0) for v in (path.alphas, path.coefs, path.intercepts)
        )
        best = Lasso(alpha, positive=positive).fit(A, y)
        assert best.cost(A, y, coef=coef, intercept=intercept) == pytest.approx(
            best.cost(A, y), rel=1e-9
        )


@pytest.mark.parametrize(
    "model",
    [
        Ridge(),
        Lasso(penalty_factor=[0] + [1] * 12),
        ElasticNet(positive=True),
        LogisticRegression(l1_ratio=1),
        LogisticRegression(),
    ],
    ids=repr,
)
def test_each_point_is_the_fit_at_that_alpha(model):
    X, y = scale(load_wine().data), load_wine().target
    weight = np.random.default_rng(0).uniform(0, 2, len(y))
    path = regularization_path(model, X, y, alphas=6, sample_weight=weight)
    assert (np.diff(path.alphas) < 0).all()
    for alpha, coef, intercept in zip(path.alphas, path.coefs, path.intercepts, strict=True):
        alone = clone(model).set_params(alpha=alpha).fit(X, y, weight)
        assert_allclose(coef, alone.coef_, atol=1e-6)
        assert_allclose(intercept, alone.intercept_, atol=1e-6)
    if model._alpha_and_l1_ratio()[1]:  # it starts at the least alpha that zeroes all it penalises
        assert not path.coefs[0][..., 1:].any()
        assert model.set_params(alpha=0.999 * path.alphas[0]).fit(X, y, weight).coef_[..., 1:].any()


def test_pipelines_keep_names_and_bad_arguments_are_refused():
    table = load_diabetes(as_frame=True).data
    path = regularization_path(make_pipeline(StandardScaler(), Lasso()), table, Y, alphas=[1, 5])
    assert list(path.feature_names) == list(table)
    assert_allclose(path.coefs[0], Lasso(5).fit(scale(X), Y).coef_, atol=1e-9)
    with pytest.raises(TypeError, match="no penalty"):
        regularization_path(LinearRegression(), X, Y)
    with pytest.raises(ValueError, match="alphas"):
        regularization_path(Lasso(), X, Y, alphas=[1, -1])


def test_weights_reach_the_steps_that_request_them():
    weight = np.exp(30 * X[:, 2])
    with config_context(enable_metadata_routing=True):
        scaler = StandardScaler().set_fit_request(sample_weight=True)
        pipeline = make_pipeline(scaler, Lasso(3.0).set_fit_request(sample_weight=True))
        path = regularization_path(pipeline, X, Y, alphas=[3.0], sample_weight=weight)
        (run,) = compare(pipeline, X, Y, sample_weight=weight).values()
        check = check_gradient(pipeline, X, Y, sample_weight=weight)
        expected = pipeline.fit(X, Y, sample_weight=weight)[-1].coef_
        assert check.given == check_gradient(pipeline, X, Y, sample_weight=weight).given
    assert_allclose(path.coefs[0], expected, atol=1e-8)
    assert_allclose(run[-1].coef_, expected, atol=1e-8)


def test_a_frozen_step_is_used_as_it_is():
    scaler = StandardScaler().fit(X[:50])
    pipeline = make_pipeline(FrozenEstimator(scaler), Lasso())
    expected = Lasso().fit(scaler.transform(X), Y).coef_
    assert_allclose(regularization_path(pipeline, X, Y, alphas=[1]).coefs[0], expected, atol=1e-8)
    assert_allclose(compare(pipeline, X, Y)["Lasso"][-1].coef_, expected, atol=1e-8)
    assert check_gradient(pipeline, X, Y)


def test_a_last_step_that_declines_the_weights_gets_none():
    X, y = load_diabetes(return_X_y=True)
    weight = np.random.default_rng(0).exponential(size=len(y)) ** 3
    with config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(
            StandardScaler().set_fit_request(sample_weight=True),
            Lasso().set_fit_request(sample_weight=False),
        )
        path = regularization_path(pipeline, X, y, alphas=[1], sample_weight=weight)
        assert_allclose(path.coefs[0], pipeline.fit(X, y, sample_weight=weight)[-1].coef_)
