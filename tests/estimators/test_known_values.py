"""Values from textbooks and certified tables, and agreement with scikit-learn run tightly."""

import numpy as np
import pytest
import scipy.sparse as sp
import sklearn.linear_model as theirs
from numpy.testing import assert_allclose
from sklearn.datasets import load_diabetes, load_iris, load_wine
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import scale

import sklearn_linear_edu as ours
from benchmarks import nist
from sklearn_linear_edu import LinearRegression, LogisticRegression
from sklearn_linear_edu.exceptions import SeparationWarning


def test_worked_softmax_example():
    X, y = [[0.1, 0.5], [1.1, 2.3], [-1.1, -2.3], [-1.5, -2.5]], [0, 1, 2, 2]
    model, zero = LogisticRegression(0.1, alpha_scale="mean"), {"coef": np.zeros((3, 2))}
    assert model.cost(X, y, **zero) == pytest.approx(np.log(3))
    d_coef, d_intercept = model.gradient(X, y, **zero)
    assert_allclose(
        d_coef.T, [[-0.14167, -0.39167, 0.53333], [-0.29167, -0.74167, 1.03333]], atol=5e-6
    )
    assert_allclose(d_intercept, [1 / 12, 1 / 12, -1 / 6])
    assert not hasattr(model, "n_features_in_")
    assert model.fit(X, y).cost(X, y) == pytest.approx(0.356808, abs=5e-7)


def test_descent_on_separable_data_finds_the_boundary_and_keeps_growing():
    x = np.linspace(-5, 5, 200)[:, None]
    with pytest.warns(SeparationWarning):
        model = LogisticRegression(0, optimizer="gd", keep_path="epoch").fit(x, x[:, 0] < 2)
    slopes, intercepts = model.coef_path_[:, 0, 0], model.intercept_path_[:, 0]
    assert -intercepts[-1] / slopes[-1] == pytest.approx(2, abs=0.03)
    assert (np.diff(slopes[100:]) < 0).all()
    assert intercepts[np.abs(slopes + 4.5).argmin()] == pytest.approx(9.1, abs=0.3)


def test_iris_virginica():
    X, y = load_iris(return_X_y=True)
    model = LogisticRegression(C=np.inf).fit(X[:, 3:], y == 2)
    assert_allclose([model.intercept_[0], model.coef_[0, 0]], [-21.1256, 12.9475], atol=1e-4)


def test_two_class_softmax_at_twice_the_penalty_is_logistic_regression():
    X, y = load_iris(return_X_y=True)
    X, y = X[50:], y[50:]
    # A third class with next to no weight makes the model a softmax, and changes nothing else.
    soft = LogisticRegression(2.0).fit(np.vstack([X, X[0]]), [*y, 3], [1] * 100 + [1e-12])
    assert_allclose(
        soft.coef_[1] - soft.coef_[0], LogisticRegression(1.0).fit(X, y).coef_[0], rtol=1e-6
    )


@pytest.mark.skipif(not nist.available(), reason="NIST_DIR does not name the NIST files")
@pytest.mark.parametrize("name", nist.NAMES)
def test_nist(name):
    problem = nist.load(name)
    assert nist.fitted_digits(problem, LinearRegression) >= nist.limit(problem) - 0.5


@pytest.mark.parametrize("positive", [False, True])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("name", ["LinearRegression", "Ridge", "Lasso", "ElasticNet"])
def test_regressors_match_their_namesakes(name, intercept, positive):
    X, y = load_diabetes(return_X_y=True)
    X, weight = scale(X) + 0.3, np.random.default_rng(0).uniform(0, 3, len(y))
    params = {"positive": positive, "fit_intercept": intercept}
    tight = {} if name == "LinearRegression" else {"tol": 1e-12, "max_iter": 100_000}
    for Y in (y, y[:, None], np.column_stack([y, y[::-1]])):
        reference = getattr(theirs, name)(**params, **tight).fit(X, Y, weight)
        for storage in (np.array, sp.csc_matrix):
            model = getattr(ours, name)(**params).fit(storage(X), Y, weight)
            assert_allclose(model.coef_.ravel(), reference.coef_.ravel(), atol=1e-4)
            assert_allclose(model.intercept_, reference.intercept_, atol=1e-4)
            if not positive:  # scikit-learn's own shapes vary with that
                assert model.coef_.shape == reference.coef_.shape
                assert model.predict(X).shape == reference.predict(X).shape
                assert not intercept or np.shape(model.intercept_) == np.shape(reference.intercept_)
    assert getattr(ours, name)().fit(X.astype("f"), y).predict(X.astype("f")).dtype == np.float32


@pytest.mark.filterwarnings("ignore:'C' was deprecated:FutureWarning")  # by scikit-learn 1.10
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
def test_logistic_regression_matches_its_namesake(n_classes, l1_ratio):
    X, y = load_wine(return_X_y=True)
    X, y = scale(X), np.array(["a", "b", "c"])[y % n_classes]
    weight = np.random.default_rng(0).uniform(0.5, 2, len(y))
    params = {"C": 0.05, "l1_ratio": l1_ratio, "class_weight": {"a": 2, "b": 0.7}}
    tight = {"solver": "saga", "tol": 1e-10, "max_iter": 100_000, "random_state": 0}
    reference = theirs.LogisticRegression(**params, **tight).fit(X, y, weight)
    model = LogisticRegression(**params).fit(X, y, weight)
    assert_allclose(model.coef_, reference.coef_, atol=1e-6)
    assert_allclose(model.predict_proba(X), reference.predict_proba(X), atol=1e-6)
    assert model.n_iter_.shape == reference.n_iter_.shape


def test_one_vs_rest_matches_the_meta_estimator():
    X, y = load_wine(return_X_y=True)
    single = theirs.LogisticRegression(solver="newton-cholesky", tol=1e-12)
    expected = OneVsRestClassifier(single).fit(scale(X), y).predict_proba(scale(X))
    model = LogisticRegression(multi_class="ovr").fit(scale(X), y)
    assert_allclose(model.predict_proba(scale(X)), expected, atol=1e-8)
