"""Models that are handed over to scikit-learn, and on to ONNX."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn import ensemble, impute
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    TunedThresholdClassifierCV,
)
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from sklearn_linear_edu import (
    ElasticNet,
    GeneralizedClassifier,
    GeneralizedRegressor,
    Lasso,
    LinearRegression,
    LogisticRegression,
    Ridge,
)
from sklearn_linear_edu.basis import GaussianBasis, SigmoidBasis
from sklearn_linear_edu.estimators.sklearn_version import VERSION
from sklearn_linear_edu.export import to_sklearn
from sklearn_linear_edu.losses import Logistic, Poisson, Softmax, Squared
from sklearn_linear_edu.model_selection import PathSearchCV
from sklearn_linear_edu.optimizers import Adam

if VERSION < (1, 10):  # IterativeImputer is experimental there
    from sklearn.experimental import enable_iterative_imputer  # noqa: F401

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(90, 3)), columns=["a", "b", "c"])
Y = X.to_numpy() @ [1, -0.2, 0] + rng.normal(size=90)
TWO, THREE = np.where(Y > 0, "yes", "no"), np.digitize(Y, [-0.5, 0.5])
PAIR = np.c_[Y, -Y / 2]
SAME_AGAIN = [
    (LinearRegression(fit_intercept=False), Y),
    (LinearRegression(positive=True), PAIR),
    (Ridge(0.3, alpha_scale="mean"), Y),
    (Ridge([1, 50]), PAIR),
    (Lasso(9, alpha_scale="sum"), Y),
    (ElasticNet(0.1, l1_ratio=0.2), PAIR),
    (GeneralizedRegressor(0.1, loss="poisson"), np.exp(Y / 2)),
    (LogisticRegression(0.1, alpha_scale="mean", class_weight="balanced"), TWO),
    (LogisticRegression(C=0.1, penalty="l1"), TWO),
    (LogisticRegression(C=0.1), THREE),
]
OTHERS = [
    (LogisticRegression(multi_class="ovr"), THREE),
    (LogisticRegression(0, optimizer=Adam(), random_state=0), TWO),
    (GeneralizedRegressor(loss="quantile"), Y),
    (GeneralizedClassifier(loss="softmax"), TWO),
    (GeneralizedClassifier(loss="squared"), TWO),
    (GeneralizedClassifier(0.1, loss="hinge"), THREE),
    (PathSearchCV(make_pipeline(StandardScaler(), LogisticRegression())), TWO),
]
NO_ONNX = [
    (GeneralizedRegressor(loss="logistic"), expit(Y)),
    (GeneralizedRegressor(loss="poisson"), np.exp(PAIR)),
    (make_pipeline(GaussianBasis(4), Ridge()), Y),
    (make_pipeline(make_column_transformer((SigmoidBasis(3), ["b", "a"])), Lasso(0.01)), Y),
    (make_pipeline(SelectFromModel(GeneralizedRegressor(penalty="l1")), Ridge()), Y),
    (TunedThresholdClassifierCV(LogisticRegression()), TWO),
    (CalibratedClassifierCV(PathSearchCV(LogisticRegression(), {"C": [1, 2]})), TWO),
    (FixedThresholdClassifier(LogisticRegression(), threshold=0.8), TWO),
    (CalibratedClassifierCV(GeneralizedClassifier(0.1, loss="hinge")), TWO),
    (make_pipeline(StandardScaler(), GridSearchCV(Ridge(), {"alpha": [1, 2]})), Y),
]


@pytest.mark.parametrize("model, y", SAME_AGAIN + OTHERS + NO_ONNX)
def test_the_copy_predicts_the_same_with_nothing_of_ours(model, y):
    model = clone(model).fit(X, y)
    before = pickle.dumps(model)
    saved = pickle.dumps(to_sklearn(model))
    assert b"sklearn_linear_edu" not in saved and pickle.dumps(model) == before
    theirs, new = pickle.loads(saved), X * 3
    for method in "predict", "predict_proba", "decision_function":
        if hasattr(model, method):
            expected, found = (getattr(each, method)(new) for each in (model, theirs))
            assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
            same = assert_allclose if found.dtype.kind == "f" else assert_array_equal
            same(found, expected)
    with pytest.raises((ValueError, KeyError)):
        theirs.predict(new.rename(columns={"a": "z"}))


@pytest.mark.parametrize("model, y", SAME_AGAIN)
def test_the_copy_has_the_same_cost(model, y):
    model = clone(model).fit(X, y)
    again = clone(to_sklearn(model))
    again.set_params(**{"tol": 1e-8} if "max_iter" in again.get_params() else {})
    assert_allclose(again.fit(X, y).coef_, model.coef_, atol=1e-4)


@pytest.mark.slow
@pytest.mark.skipif(VERSION >= (1, 10), reason="skl2onnx cannot be imported with it")
@pytest.mark.parametrize("model, y", SAME_AGAIN + OTHERS)
def test_through_onnx(model, y):
    from onnxruntime import InferenceSession
    from skl2onnx import to_onnx

    rows = X.to_numpy(np.float32)
    model = clone(model).fit(X.to_numpy(), y)
    options = {"zipmap": False} if hasattr(model, "predict_proba") else None
    graph = to_onnx(to_sklearn(model), rows[:1], options=options)
    found = InferenceSession(graph.SerializeToString()).run(None, {"X": rows})
    if hasattr(model, "classes_"):
        assert_array_equal(found[0], model.predict(rows))
    else:
        assert_allclose(found[0].ravel(), model.predict(rows).ravel(), atol=1e-5)
    if options:
        assert_allclose(found[1], model.predict_proba(rows), atol=1e-5)


class Cubed(Squared):
    def predict(self, z):
        return z**3


class Clipped(Ridge):
    def predict(self, X):
        return super().predict(X).clip(0)


def test_what_cannot_be_exported():
    with pytest.raises(ValueError, match="its own predict"):
        to_sklearn(Clipped().fit(X, Y))
    with pytest.raises(ValueError, match="Cubed"):
        to_sklearn(GeneralizedRegressor(loss=Cubed()).fit(X, Y))
    with pytest.raises(ValueError, match="set_output"):
        to_sklearn(make_pipeline(GaussianBasis(), Ridge()).set_output(transform="pandas").fit(X, Y))
    with pytest.raises(NotFittedError):
        to_sklearn(Ridge())


def capped(loss, cap):
    class Capped(loss):
        def predict(self, z):
            return np.minimum(super().predict(z), cap)

    return Capped()


@pytest.mark.parametrize(
    "model, y",
    [
        (GeneralizedRegressor(loss=capped(Squared, 1e6)), Y),
        (GeneralizedRegressor(loss=capped(Poisson, 1e30)), np.exp(Y)),
        (GeneralizedClassifier(loss=capped(Logistic, 1 - 1e-12)), TWO),
        (GeneralizedClassifier(loss=capped(Logistic, 1 - 1e-12)), THREE),
        (GeneralizedClassifier(loss=capped(Softmax, 1 - 1e-12)), THREE),
    ],
)
def test_a_cap_is_refused_however_far_away_it_is(model, y):
    with pytest.raises(ValueError, match="Capped loss"):
        to_sklearn(model.fit(X, y))


def test_a_users_own_log_link_is_carried():
    class Rate(Poisson):
        def predict(self, z):
            return np.exp(z)

    model = GeneralizedRegressor(loss=Rate()).fit(X, np.exp(Y))
    assert_allclose(to_sklearn(model).predict(X), model.predict(X))


def test_other_overrides_are_refused():
    class Floored(LogisticRegression):
        def predict_log_proba(self, X):
            return super().predict_log_proba(X).clip(-9)

    class Rounded(PathSearchCV):
        def predict(self, X):
            return super().predict(X).round()

    patched = Ridge().fit(X, Y)
    patched.predict = np.zeros_like
    for model in (Floored().fit(X, TWO), Rounded(Ridge(), {"alpha": [1]}).fit(X, Y), patched):
        with pytest.raises(ValueError, match="has its own predict"):
            to_sklearn(model)


HINGE = GeneralizedClassifier(0.1, loss="hinge")
NESTED = [
    (impute.IterativeImputer(Ridge(), max_iter=1, tol=10), Y),
    (ensemble.BaggingClassifier(HINGE, 3, random_state=0), TWO),
    (ensemble.BaggingClassifier(LogisticRegression(multi_class="ovr"), 3, random_state=0), THREE),
    (ensemble.AdaBoostClassifier(HINGE, n_estimators=2), TWO),
    (ensemble.GradientBoostingRegressor(init=Ridge(), n_estimators=2), Y),
    (ensemble.StackingClassifier([("a", HINGE)], LogisticRegression(), cv=2), TWO),
    (ensemble.VotingRegressor([("a", Ridge()), ("b", Lasso(0.1))]), Y),
    (OneVsRestClassifier(HINGE), THREE),
    (RFE(Ridge()), Y),
    (SelectFromModel(GeneralizedRegressor(loss="logistic")), expit(Y)),
]


@pytest.mark.parametrize("model, y", NESTED, ids=lambda each: type(each).__name__)
def test_our_models_inside_scikit_learns(model, y):
    rows = X.mask(X > 1.5) if isinstance(model, impute.IterativeImputer) else X
    model = clone(model).fit(rows, y)
    saved = pickle.dumps(to_sklearn(model))
    assert b"sklearn_linear_edu" not in saved
    for method in "predict", "predict_proba", "predict_log_proba", "decision_function", "transform":
        if hasattr(model, method):
            with np.errstate(divide="ignore"):  # a class with no vote has the logarithm of 0
                expected, found = (getattr(m, method)(rows) for m in (model, pickle.loads(saved)))
            if found.dtype.kind == "f":  # gradient boosting casts X to float32
                assert_allclose(found, expected, atol=1e-6)
            else:
                assert_array_equal(found, expected)


def test_a_model_that_cannot_be_replaced_where_it_stands_is_refused():
    class Own(ensemble.BaggingRegressor):
        pass

    inner = Ridge().fit(X, Y)
    holders = [FunctionTransformer(f) for f in (inner.predict, lambda X: inner.predict(X))]
    for model in (Own(Ridge(), 2), *holders):
        with pytest.raises(ValueError, match="would still need"):
            to_sklearn(model.fit(X, Y))
