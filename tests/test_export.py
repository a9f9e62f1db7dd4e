"""Models that are handed over to scikit-learn, and on to ONNX."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import SelectFromModel
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    TunedThresholdClassifierCV,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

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
from sklearn_linear_edu.estimators.compat import VERSION
from sklearn_linear_edu.export import to_sklearn
from sklearn_linear_edu.losses import Squared
from sklearn_linear_edu.model_selection import PathSearchCV
from sklearn_linear_edu.optimizers import Adam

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
