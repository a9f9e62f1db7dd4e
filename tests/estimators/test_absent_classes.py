"""A class whose rows all have weight 0 stays in ``classes_``, with probability 0."""

import numpy as np
import pytest
import sklearn.linear_model as theirs
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble, model_selection, multiclass
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.metrics import log_loss

from sklearn_linear_edu import LogisticRegression
from sklearn_linear_edu.analysis import regularization_path
from sklearn_linear_edu.inference import posterior, summary

rng = np.random.default_rng(0)
X = rng.normal(size=(400, 3))
Y = (X @ rng.normal(size=(3, 4)) + rng.gumbel(size=(400, 4))).argmax(axis=1)
THREE = Y.clip(max=2)


def namesake(**params):
    return theirs.LogisticRegression(tol=1e-10, max_iter=1000, **params)


@pytest.mark.parametrize("name", ["auto", "gd", "adam", "saga"])
@pytest.mark.parametrize("scheme", ["multinomial", "ovr"])
@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_the_other_classes_are_fitted_as_without_it(name, scheme, l1_ratio):
    model = LogisticRegression(
        l1_ratio=l1_ratio, multi_class=scheme, optimizer=name, random_state=0, keep_path="epoch"
    )
    expected = clone(model).fit(X[Y != 1], Y[Y != 1])
    for fitted in (
        clone(model).fit(X, Y, Y != 1),
        clone(model).set_params(class_weight={1: 0}).fit(X, Y, X_val=X, y_val=Y),
    ):
        assert_array_equal(fitted.classes_, [0, 1, 2, 3])
        assert_allclose(fitted.coef_[[0, 2, 3]], expected.coef_, atol=1e-9)
        assert_array_equal(fitted.intercept_path_[-1], fitted.intercept_)
        assert fitted.predict_proba(X)[:, 1].max() < 1e-18
        assert np.isfinite(fitted.predict_log_proba(X)).all()
        assert fitted.cost(X, Y, Y != 1) == pytest.approx(expected.history_["cost"][-1])


@pytest.mark.parametrize("intercept", [True, False])
def test_two_classes_of_three_are_the_namesakes_softmax(intercept):
    model = LogisticRegression(fit_intercept=intercept).fit(X, THREE, THREE != 0)
    expected = namesake(fit_intercept=intercept).fit(X, THREE, THREE != 0)
    assert_allclose(model.predict_proba(X), expected.predict_proba(X), atol=1e-5)


@pytest.mark.parametrize("name", ["auto", "sgd"])
@pytest.mark.parametrize(("y", "only"), [(Y % 2, 0), (Y % 2, 1), (Y, 2)])
def test_a_single_class_with_weight_is_always_predicted(name, y, only):
    model = LogisticRegression(optimizer=name).fit(X, y, y == only)
    assert model.converged_
    assert_allclose(model.predict_proba(100 * X), np.eye(y.max() + 1)[[only] * 400], atol=1e-18)


def test_carrying_on_once_the_class_has_weight():
    model = LogisticRegression(warm_start=True, random_state=0).fit(X, Y, Y != 1)
    assert clone(model).fit(X, Y, Y != 1).partial_fit(X, Y).coef_.shape == (4, 3)
    assert_allclose(model.fit(X, Y).coef_, LogisticRegression().fit(X, Y).coef_, atol=1e-7)


def test_paths_summaries_and_posteriors():
    weight, X_rest, y_rest = 1.0 * (Y != 0), X[Y != 0], Y[Y != 0]
    path = regularization_path(LogisticRegression(), X, Y, alphas=[1, 9], sample_weight=weight)
    assert_allclose(path.coefs[1, 1:], LogisticRegression().fit(X_rest, y_rest).coef_, atol=1e-7)
    model, rest = LogisticRegression(0).fit(X, Y, weight), LogisticRegression(0).fit(X_rest, y_rest)
    report = summary(model, X, Y, sample_weight=weight, method="robust")
    assert (report.reference_class, report.outputs) == (1, [2, 3])
    assert_allclose(report.std_error, summary(rest, X_rest, y_rest, method="robust").std_error)
    belief = posterior(model, X, Y, sample_weight=weight).predict_proba(X[:3])
    assert_allclose(belief[:, 1:], posterior(rest, X_rest, y_rest).predict_proba(X[:3]), atol=1e-3)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda m: CalibratedClassifierCV(m, cv=3),
        lambda m: CalibratedClassifierCV(m, cv=3, method="isotonic"),
        lambda m: ensemble.VotingClassifier([("a", m), ("b", clone(m))], voting="soft"),
        lambda m: ensemble.StackingClassifier([("a", m)], clone(m), cv=3),
        lambda m: ensemble.BaggingClassifier(m, 4, random_state=0),
        lambda m: ensemble.AdaBoostClassifier(m, n_estimators=2, random_state=0),
        lambda m: model_selection.GridSearchCV(m, {"fit_intercept": [True]}, cv=2),
    ],
)
@pytest.mark.filterwarnings("ignore:divide by zero encountered in log")  # AdaBoost, of a weight
def test_meta_estimators_that_pass_weights_act_as_with_the_namesake(wrap):
    fits = [
        wrap(m).fit(X, THREE, sample_weight=1.0 * (THREE != 1))
        for m in (LogisticRegression(), namesake())
    ]
    assert_allclose(fits[0].predict_proba(X), fits[1].predict_proba(X), atol=5e-3)


def test_one_vs_rest_and_log_loss():
    model = LogisticRegression(class_weight={1: 0})
    scores = model_selection.cross_val_score(model, X, THREE, scoring="neg_log_loss", cv=2)
    assert np.isfinite(scores).all()
    assert log_loss(THREE, model.fit(X, THREE).predict_proba(X), sample_weight=THREE != 1) < 1
    assert not multiclass.OneVsRestClassifier(model).fit(X, THREE).decision_function(X).max() > -40


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("n_classes", [2, 3])
def test_bagging_with_a_rare_class(seed, n_classes):
    y = np.where(np.arange(100) < 3, n_classes - 1, Y[:100] % (n_classes - 1))
    fits = [
        ensemble.BaggingClassifier(m, 30, oob_score=True, random_state=seed).fit(X[:100], y)
        for m in (LogisticRegression(), namesake())
    ]
    assert_allclose(fits[0].predict_proba(X), fits[1].predict_proba(X), atol=1e-4)
    assert_allclose(fits[0].oob_decision_function_, fits[1].oob_decision_function_, atol=1e-4)
    assert fits[0].decision_function(X).shape == fits[1].decision_function(X).shape


def test_a_class_comes_back_when_later_rows_give_it_weight():
    model = LogisticRegression(random_state=0).fit(X, THREE, THREE != 1)
    for _ in range(20):
        model.partial_fit(X, THREE)
    assert model.score(X, THREE) > LogisticRegression().fit(X, THREE).score(X, THREE) - 0.03


def test_a_model_that_lists_no_such_class_can_still_be_warm_started():
    model = LogisticRegression(warm_start=True).fit(X[THREE != 1], THREE[THREE != 1])
    expected = model.coef_
    assert_allclose(model.fit(X, THREE, THREE != 1).coef_, expected, atol=1e-7)
