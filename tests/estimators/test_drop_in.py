"""Scripts that were written for scikit-learn's estimators."""

import inspect
import warnings

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import linear_model
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_selection import SelectFromModel
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import PolynomialFeatures, scale

import sklearn_linear_edu as edu
from sklearn_linear_edu import Lasso, LinearRegression, LogisticRegression, Ridge
from sklearn_linear_edu.inference import summary
from sklearn_linear_edu.model_selection import PathSearchCV, one_standard_error
from tests.support import traced

rng = np.random.default_rng(0)
X = rng.normal(size=(120, 5)) * [1, 10, 0.1, 1, 3] + 2
TARGETS = X @ rng.normal(size=(5, 4)) + rng.normal(size=(120, 4))
Y, LABELS = TARGETS[:, 0], X[:, 0] + rng.logistic(size=120) > 2
NAMES = "LinearRegression", "Ridge", "Lasso", "ElasticNet", "LogisticRegression"


@pytest.mark.parametrize("name", NAMES)
def test_all_of_the_namesakes_defaults_give_the_default_fit(name):
    defaults, cls = getattr(linear_model, name)().get_params(), getattr(edu, name)
    y = LABELS if name == "LogisticRegression" else Y
    assert_allclose(cls(**defaults).fit(X, y).coef_, cls().fit(X, y).coef_, atol=1e-7)
    assert all(each in cls.__doc__ for each in inspect.signature(cls).parameters)


@pytest.mark.parametrize("name", NAMES)
def test_every_word_that_the_namesake_takes_is_taken(name):
    y = LABELS if name == "LogisticRegression" else Y
    for parameter, rules in getattr(linear_model, name)._parameter_constraints.items():
        for rule in rules:
            for word in getattr(getattr(rule, "constraint", rule), "options", ()):
                model = getattr(edu, name)(**{parameter: word})
                assert np.isfinite(model.fit(X, y).coef_).all()


def test_a_deprecated_C_leaves_the_strength_to_alpha():
    found, expected = (
        PathSearchCV(LogisticRegression(C=C), cv=2).fit(X, LABELS) for C in ("deprecated", None)
    )
    assert found.best_params_ == expected.best_params_
    assert_array_equal(found.best_estimator_.coef_, expected.best_estimator_.coef_)


@pytest.mark.parametrize(
    "model",
    [
        LogisticRegression(solver="cholesky"),
        LogisticRegression(penalty="lasso"),
        LogisticRegression(intercept_scaling=0),
        LogisticRegression(dual="no"),
        Ridge(solver="liblinear"),
        Ridge([1, -1]),
        Lasso(selection="greedy"),
        Lasso(precompute="yes"),
        LinearRegression(n_jobs=1.5),
        LinearRegression(copy_X=None),
    ],
    ids=repr,
)
def test_routes_are_checked(model):
    with pytest.raises(ValueError, match=f"parameter of {type(model).__name__} must be"):
        model.fit(X, LABELS)


@pytest.mark.parametrize(
    "given, meant",
    [
        ({"penalty": "l1"}, {"l1_ratio": 1}),
        ({"penalty": "l2", "l1_ratio": None}, {}),
        ({"penalty": "elasticnet", "l1_ratio": 0.3}, {"l1_ratio": 0.3}),
        ({"penalty": None}, {"alpha": 0}),
    ],
)
def test_penalty_sets_the_model(given, meant):
    fits = [clone(LogisticRegression(**each)).fit(X, LABELS) for each in (given, meant)]
    assert_array_equal(*(fit.coef_ for fit in fits))


@pytest.mark.parametrize("given", [{"penalty": None, "C": 3}, {"penalty": "l2", "l1_ratio": 0.5}])
def test_an_argument_that_penalty_overrules_is_named(given):
    with pytest.warns(UserWarning, match="l1_ratio"):
        LogisticRegression(**given).fit(X, LABELS)


def test_the_tutorials_grid():
    grid = {"C": [0.01, 0.1, 1], "penalty": ["l1", "l2"], "solver": ["liblinear", "saga"]}
    plain, path = (
        search(LogisticRegression(max_iter=1000, tol=1e-4), grid, scoring="neg_log_loss")
        .fit(X, LABELS)
        .cv_results_["mean_test_score"]
        for search in (GridSearchCV, PathSearchCV)
    )
    assert_allclose(plain, path, atol=1e-4)
    assert len(np.unique(plain.round(9))) == 6


@pytest.mark.parametrize("l1", [{"penalty": "l1"}, {"l1_ratio": 1}])
def test_a_selector_keeps_every_weight_that_l1_keeps(l1):
    selector = SelectFromModel(LogisticRegression(C=5, **l1)).fit(X, LABELS)
    assert_array_equal(selector.get_support(), selector.estimator_.coef_[0] != 0)


@pytest.mark.parametrize("tol", [0.1, 1e-4, 1e-8, 1e-16, 0])
@pytest.mark.parametrize("load", [load_breast_cancer, load_digits])
def test_tol_is_never_looser_than_the_namesakes(tol, load):
    X, y = load(return_X_y=True)
    X, y = scale(X)[:400], y[:400]
    ours = LogisticRegression(tol=tol, max_iter=100).fit(X, y)
    with warnings.catch_warnings(action="ignore"):
        theirs = linear_model.LogisticRegression(tol=tol, max_iter=100).fit(X, y)
    cost = ours.cost(X, y, coef=theirs.coef_, intercept=theirs.intercept_)
    assert ours.converged_ and ours.cost(X, y) <= cost * (1 + 1e-12)
    assert len(ours.history_["cost"]) == ours.n_iter_[0] + 1


def test_a_tol_below_rounding_does_not_warn():
    x = np.sort(np.random.default_rng(0).random(30))[:, None]
    powers = PolynomialFeatures(15, include_bias=False).fit_transform(x)
    assert LinearRegression(tol=np.finfo(float).eps).fit(powers, np.cos(5 * x[:, 0])).converged_


def test_a_tight_tol_that_max_iter_cuts_short_still_warns():
    with pytest.warns(ConvergenceWarning, match="tol=1e-10"):
        LogisticRegression(tol=1e-10, max_iter=1).fit(X, LABELS)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("shape", [(40, 6), (20_000, 30), (5, 9)])
@pytest.mark.parametrize("optimizer", ["auto", "closed_form"])
def test_rank_and_singular_values(intercept, shape, optimizer):
    rng = np.random.default_rng(1)
    X, weight = rng.normal(size=shape) * np.geomspace(1, 100, shape[1]), rng.random(shape[0])
    X[:, 1], X[:, 2] = 2 * X[:, 0], 1.0
    ours = LinearRegression(fit_intercept=intercept, optimizer=optimizer)
    ours.fit(X, rng.normal(size=len(X)), weight)
    A = np.sqrt(weight)[:, None] * (X - intercept * np.average(X, axis=0, weights=weight))
    assert ours.rank_ == np.linalg.matrix_rank(A, rtol=1e-12)
    assert_allclose(ours.singular_, np.linalg.svd(A, compute_uv=False), rtol=1e-7, atol=1e-9)


def test_the_lassos_attributes():
    with pytest.warns(ConvergenceWarning):
        rough = Lasso(0.5, optimizer="cd", max_iter=0).fit(X, Y, check_input=False)
    exact = Lasso(0.5).fit(X, Y)
    excess = rough.cost(X, Y) - exact.cost(X, Y)
    assert 0 <= exact.dual_gap_ < 1e-9 < excess <= rough.dual_gap_ * (1 + 1e-12)
    assert_array_equal(exact.sparse_coef_.toarray(), [exact.coef_])
    assert not hasattr(Lasso(), "dual_gap_")
    assert Ridge().fit(X, Y).solver_ == "cholesky"


def test_a_sparsified_model_does_all_that_it_did():
    dense = LogisticRegression(C=0.1, penalty="l1").fit(X, LABELS)
    model = clone(dense).fit(X, LABELS).sparsify()
    assert sp.issparse(model.coef_)
    assert_array_equal(model.predict_proba(sp.csr_array(X)), dense.predict_proba(sp.csr_array(X)))
    assert model.cost(X, LABELS) == pytest.approx(dense.cost(X, LABELS))
    assert_allclose(*(summary(m, X, LABELS, n_resamples=2).coef for m in (model, dense)))
    assert_array_equal(model.densify().coef_, dense.coef_)


ALPHAS = [30.0, 0.0, 30.0, 2.0]


@pytest.mark.parametrize("intercept", [True, False])
def test_an_alpha_for_each_target(intercept):
    weight = np.arange(len(X)) % 3
    ours = Ridge(ALPHAS, fit_intercept=intercept, keep_path="epoch").fit(X, TARGETS, weight)
    theirs = linear_model.Ridge(np.array(ALPHAS), fit_intercept=intercept).fit(X, TARGETS, weight)
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-9)
    assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-8)
    assert_allclose(ours.coef_path_[-1], ours.coef_)
    alone = [
        Ridge(a, fit_intercept=intercept).fit(X, y, weight)
        for a, y in zip(ALPHAS, TARGETS.T, strict=True)
    ]
    total = sum(each.history_["cost"][-1] for each in alone)
    assert ours.converged_ and ours.history_["cost"][-1] == pytest.approx(total)
    assert ours.cost(X, TARGETS, weight) == pytest.approx(total)
    assert np.abs(ours.gradient(X, TARGETS, weight)[0]).max() < 1e-8


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("shape", [(200, 30), (30, 200)])
def test_many_alphas_share_one_decomposition(shape, intercept):
    rng = np.random.default_rng(0)
    X, Y = rng.normal(2, size=shape), rng.normal(1, size=(shape[0], 40))
    alphas, weight = rng.permutation(np.geomspace(0.1, 100, 20).repeat(2)), np.arange(len(X)) % 3
    with traced() as trace:
        ours = Ridge(alphas, fit_intercept=intercept).fit(X, Y, weight)
    theirs = linear_model.Ridge(alphas, fit_intercept=intercept).fit(X, Y, weight)
    assert ("training/ridge_path.py", "with_own_multiples") in trace.functions
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-9)
    assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-8)
    assert ours.converged_ and ours.history_["cost"][-1] == pytest.approx(ours.cost(X, Y, weight))
    # ``keep_path`` makes the targets be fitted one alpha at a time.
    apart = Ridge(alphas, fit_intercept=intercept, keep_path="epoch").fit(X, Y, weight)
    for column in ("cost", "grad_norm"):
        assert ours.history_[column][0] == pytest.approx(apart.history_[column][0])
    assert ours.history_["grad_norm"][-1] < 1e-9 * ours.history_["grad_norm"][0]


def test_such_a_ridge_streams_and_starts_warm():
    whole, stream = Ridge(ALPHAS).fit(X, TARGETS), Ridge(ALPHAS, optimizer="closed_form")
    for rows in np.split(np.arange(len(X)), 3):
        stream.partial_fit(X[rows], TARGETS[rows])
    assert_allclose(stream.coef_, whole.coef_, atol=1e-9)
    warm = Ridge(warm_start=True)
    for alpha in 1.0, [1, 2, 3, 4], ALPHAS, 5.0, ALPHAS:
        warm.set_params(alpha=alpha).fit(X, TARGETS)
    assert_allclose(warm.coef_, whole.coef_, atol=1e-9)


def test_what_such_a_ridge_refuses():
    with pytest.raises(ValueError, match="y has 1 and 'alpha' has 4"):
        Ridge(ALPHAS).fit(X, Y)
    with pytest.raises(ValueError, match="Fit a Ridge to each target"):
        summary(Ridge(ALPHAS).fit(X, TARGETS), X, TARGETS)
    assert_array_equal(Ridge([2]).fit(X, Y).coef_, Ridge(2).fit(X, Y).coef_)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_rounding_does_not_choose_between_balanced_classes(n_classes):
    model, grid = LogisticRegression(penalty="l1", class_weight="balanced"), {"C": [1e-4, 1e-3, 1]}
    for seed in range(6):
        y = np.random.default_rng(seed).binomial(n_classes - 1, 0.35, len(X))
        plain, path = (
            search(model, grid).fit(X, y).cv_results_["mean_test_score"][:2]
            for search in (GridSearchCV, PathSearchCV)
        )
        assert_allclose(plain, path)


@pytest.mark.parametrize("grid", [{"C": [1.0]}, {}])
def test_no_penalty_is_the_least_regularised(grid):
    grid = {"penalty": [None, "l1"], **grid}
    search = PathSearchCV(LogisticRegression(), grid, refit=one_standard_error)
    assert search.fit(X, LABELS).best_params_["penalty"] == "l1"


@pytest.mark.parametrize("given", [{"tol": 0.1}, {"solver": "cholesky", "max_iter": 1}])
def test_a_large_ridge_is_as_exact_as_a_direct_solver(given):
    Z = np.random.default_rng(0).normal(size=(1200, 2500))
    y = Z[:, ::2].sum(axis=1)
    assert_allclose(Ridge(**given).fit(Z, y).coef_, linear_model.Ridge().fit(Z, y).coef_, atol=1e-6)


def test_the_rank_ignores_rounding():
    summed = np.c_[X, X[:, 0] + X[:, 1]]
    for each in summed.astype(np.float32), summed + 1e5:
        assert LinearRegression().fit(each, Y).rank_ == 5


def test_a_stream_refuses_to_regroup_its_targets():
    model = Ridge(ALPHAS, optimizer="closed_form").fit(X, TARGETS)
    with pytest.raises(ValueError, match="share an alpha"):
        model.set_params(alpha=[1, 1, 2, 3]).partial_fit(X, TARGETS)


def test_a_subclass_may_have_a_solver_of_its_own():
    class Mine(LogisticRegression):
        def __init__(self, solver="newton"):
            super().__init__(optimizer=solver)
            self.solver = solver

    assert Mine().fit(X, LABELS).optimizer_ == "newton"
