"""The Poisson, gamma, Tweedie and quantile regressors do what scikit-learn's do, and more."""

import re
from inspect import signature
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import linear_model
from sklearn.model_selection import GridSearchCV

import sklearn_linear_edu as edu
from sklearn_linear_edu.export import to_sklearn
from sklearn_linear_edu.model_selection import PathSearchCV

rng = np.random.default_rng(0)
X, WEIGHT = rng.normal(size=(201, 4)), rng.uniform(0, 2, 201)
Y = rng.gamma(2, np.exp(X @ [0.5, -0.3, 0, 0]))
SETTINGS = [
    ("PoissonRegressor", {}),
    ("GammaRegressor", {"alpha": 0.1, "fit_intercept": False}),
    ("TweedieRegressor", {}),
    ("TweedieRegressor", {"power": 1, "link": "log", "solver": "newton-cholesky"}),
    ("TweedieRegressor", {"power": 1.7, "alpha": 0}),
    ("QuantileRegressor", {"quantile": 0.8, "alpha": 0.01, "solver": "highs"}),
]


@pytest.mark.parametrize(("name", "settings"), SETTINGS)
def test_the_fit_the_score_and_the_export_are_scikit_learns(name, settings):
    cls = getattr(linear_model, name)
    assert signature(cls).parameters.keys() <= signature(getattr(edu, name)).parameters.keys()
    tight = {} if name == "QuantileRegressor" else {"tol": 1e-11, "max_iter": 1000}
    theirs = cls(**settings, **tight).fit(X, Y, WEIGHT)
    ours = getattr(edu, name)(**settings).fit(X, Y, WEIGHT)
    assert_allclose([*ours.coef_, ours.intercept_], [*theirs.coef_, theirs.intercept_], atol=1e-6)
    for model in ours, to_sklearn(ours):
        assert model.score(X, Y, WEIGHT) == pytest.approx(theirs.score(X, Y, WEIGHT), abs=1e-6)


@pytest.mark.parametrize("cls", [edu.PoissonRegressor, edu.GammaRegressor])
def test_they_take_l1_and_our_optimizers(cls):
    exact = cls(0.2, l1_ratio=1).fit(X, Y)
    assert exact.coef_[:2].all() and exact.coef_[2] == 0
    assert_allclose(cls(0.2, l1_ratio=1, optimizer="fista").fit(X, Y).coef_, exact.coef_, atol=2e-3)


def test_a_search_and_the_history_use_the_deviance_explained():
    model, grid = edu.GammaRegressor(), {"alpha": [0.01, 1.0]}
    searches = (cls(model, grid, cv=3).fit(X, Y) for cls in (PathSearchCV, GridSearchCV))
    assert_allclose(*(search.cv_results_["mean_test_score"] for search in searches), atol=1e-7)
    model.fit(X[:99], Y[:99], X_val=X[99:], y_val=Y[99:])
    assert model.history_["val_score"][-1] == pytest.approx(model.score(X[99:], Y[99:]))


def test_a_search_says_that_r2_is_no_score_for_a_quantile():
    with pytest.warns(UserWarning, match="d2_pinball_score"):
        PathSearchCV(edu.QuantileRegressor(quantile=0.9), {"alpha": [0.01, 1.0]}, cv=2).fit(X, Y)


@pytest.mark.parametrize(
    ("power", "link"), [(3, "auto"), (-1, "auto"), (0.5, "log"), (0, "log"), (1.5, "identity")]
)
def test_powers_and_links_that_are_not_convex_are_refused(power, link):
    with pytest.raises(ValueError, match="not convex"):
        edu.TweedieRegressor(power=power, link=link).fit(X, Y)


def test_several_targets_are_sent_to_the_generalized_regressor():
    with pytest.raises(ValueError, match="use GeneralizedRegressor"):
        edu.PoissonRegressor().fit(X, np.c_[Y, Y])


def test_a_star_import_gives_every_estimator():
    estimators = {name for name in dir(edu) if isinstance(getattr(edu, name, None), type)}
    stub = Path(edu.__file__).with_suffix(".pyi").read_text()
    assert set(re.findall(r"import ([A-Z]\w+)", stub)) == set(edu.__all__) == estimators


def test_a_row_of_weight_0_may_be_outside_the_range_in_score_and_in_a_search():
    y, weight = np.append(0, Y[1:]), np.append(0, WEIGHT[1:])
    model = edu.GammaRegressor(0.1).fit(X, y, weight)
    assert model.score(X, y, weight) == pytest.approx(model.score(X[1:], y[1:], weight[1:]))
    assert PathSearchCV(edu.GammaRegressor()).fit(X, y, sample_weight=weight).best_score_ > 0.2


def test_theta_is_not_estimated_from_rates():
    exposure = np.linspace(1, 20, 201)
    rates = np.random.default_rng(1).poisson(exposure * Y) / exposure
    with pytest.raises(ValueError, match="y holds rates"):
        edu.GeneralizedRegressor(loss="negative_binomial").fit(X, rates, exposure)


@pytest.mark.slow
@pytest.mark.parametrize("theta", [1, 5, 50])
def test_a_stream_of_small_chunks_finds_theta(theta):
    rng = np.random.default_rng(2)
    features = rng.normal(size=(8000, 2))
    counts = rng.poisson(rng.gamma(theta, np.exp(4 + features @ [0.3, -0.2]) / theta))
    model = edu.GeneralizedRegressor(loss="negative_binomial")
    for rows in np.split(np.arange(8000), 800):
        model.partial_fit(features[rows], counts[rows])
    assert model.loss_.theta == pytest.approx(theta, rel=0.35)
