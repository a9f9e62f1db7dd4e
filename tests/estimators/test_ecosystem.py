"""The estimators inside scikit-learn's meta-estimators and tools."""

import numpy as np
import pytest
import scipy.sparse as sp
import sklearn
import sklearn.linear_model as theirs
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import loguniform
from sklearn import ensemble, feature_selection, model_selection
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.datasets import load_breast_cancer, load_diabetes, load_iris
from sklearn.exceptions import ConvergenceWarning
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.inspection import permutation_importance
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler, scale
from sklearn.utils import estimator_html_repr

from sklearn_linear_edu import ElasticNet, Lasso, LinearRegression, LogisticRegression, Ridge
from sklearn_linear_edu.estimators.sklearn_version import VERSION
from sklearn_linear_edu.optimizers import Adam
from sklearn_linear_edu.optimizers.least_norm_search import Span

RAW, LABELS = load_breast_cancer(return_X_y=True)
X = scale(RAW)
TABLE, AMOUNT = scale(load_diabetes().data), load_diabetes().target
needs_routed_callbacks = pytest.mark.skipif(
    VERSION < (1, 10), reason="callbacks get no metadata yet"
)


@pytest.mark.parametrize(
    "model", [Lasso(0.01), ElasticNet(0.01, l1_ratio=1.0), LogisticRegression(l1_ratio=1.0)]
)
def test_select_from_model_keeps_the_non_zero_weights(model):
    selector = feature_selection.SelectFromModel(model).fit(X, LABELS)
    assert_array_equal(selector.get_support(), selector.estimator_.coef_.ravel() != 0)
    assert 0 < selector.get_support().sum() < 30


@pytest.mark.parametrize(
    "wrap",
    [
        lambda m: feature_selection.RFE(m, n_features_to_select=5, step=5),
        lambda m: CalibratedClassifierCV(m, cv=3),
        lambda m: model_selection.TunedThresholdClassifierCV(m, cv=3),
        lambda m: ensemble.BaggingClassifier(m, 3, random_state=0),
        lambda m: ensemble.StackingClassifier([("first", m)], m, cv=3),
    ],
)
def test_meta_classifiers_act_as_with_the_namesake(wrap):
    reference = wrap(theirs.LogisticRegression(solver="newton-cholesky", tol=1e-12)).fit(X, LABELS)
    model = wrap(LogisticRegression()).fit(X, LABELS)
    assert_allclose(model.predict_proba(X), reference.predict_proba(X), atol=1e-5)
    assert_array_equal(model.predict(X), reference.predict(X))


@pytest.mark.parametrize(
    "use",
    [
        lambda m: (
            TransformedTargetRegressor(m, func=np.log, inverse_func=np.exp)
            .fit(TABLE, AMOUNT)
            .predict(TABLE)
        ),
        lambda m: ensemble.BaggingRegressor(m, 3, random_state=0).fit(TABLE, AMOUNT).predict(TABLE),
        lambda m: ensemble.StackingRegressor([("first", m)], m).fit(TABLE, AMOUNT).predict(TABLE),
        lambda m: model_selection.learning_curve(m, TABLE, AMOUNT)[2],
        lambda m: (
            permutation_importance(m.fit(TABLE, AMOUNT), TABLE, AMOUNT, random_state=0).importances
        ),
        lambda m: (
            model_selection.RandomizedSearchCV(
                m, {"alpha": loguniform(1, 1e3)}, n_iter=4, random_state=0
            )
            .fit(TABLE, AMOUNT)
            .best_score_
        ),
        lambda m: (
            model_selection.HalvingGridSearchCV(m, {"alpha": [1, 30, 900]}, random_state=0)
            .fit(TABLE, AMOUNT)
            .best_score_
        ),
    ],
)
def test_tools_for_regressors_act_as_with_the_namesake(use):
    assert_allclose(use(Ridge()), use(theirs.Ridge()), rtol=1e-7, atol=1e-10)


def test_one_vs_rest_classifier():
    X, y = load_iris(return_X_y=True)
    expected = LogisticRegression(multi_class="ovr").fit(X, y).predict_proba(X)
    assert_allclose(
        OneVsRestClassifier(LogisticRegression()).fit(X, y).predict_proba(X), expected, atol=1e-9
    )


def test_html_repr():
    model = LogisticRegression(optimizer=Adam(beta1=0.8), random_state=0)
    assert "beta1=0.8" in estimator_html_repr(model)
    assert "LogisticRegression" in estimator_html_repr(model.fit(X, LABELS))


def test_weights_and_validation_data_are_routed_through_a_pipeline():
    weight = np.random.default_rng(0).uniform(0, 2, 400)
    with sklearn.config_context(enable_metadata_routing=True):
        model = LogisticRegression().set_fit_request(sample_weight=True, X_val=True, y_val=True)
        scaler = StandardScaler().set_fit_request(sample_weight=False)
        pipeline = Pipeline([("scale", scaler), ("model", model)], transform_input=["X_val"])
        pipeline.fit(
            RAW[:400], LABELS[:400], sample_weight=weight, X_val=RAW[400:], y_val=LABELS[400:]
        )
    expected = LogisticRegression().fit(scale(RAW[:400]), LABELS[:400], weight)
    assert_allclose(model.coef_, expected.coef_, atol=1e-9)
    assert model.history_["val_score"][-1] == pytest.approx(
        model.score(scaler.transform(RAW[400:]), LABELS[400:])
    )


class Watcher:
    """Notes the cost before and after each task, and stops the fit after the third iteration."""

    def setup(self, estimator, context):
        self.before, self.after = [], []

    def teardown(self, estimator, context):
        self.done = True

    def on_fit_task_begin(self, estimator, context, *, fitted_estimator=None):
        self.before.append(fitted_estimator and fitted_estimator.cost(X, LABELS))

    def on_fit_task_end(self, estimator, context, *, fitted_estimator=None):
        self.after.append(fitted_estimator.cost(X, LABELS))
        return len(self.after) == 3


def monitor_of(scoring):
    """A ScoringMonitor of the training data, and a function that gives its scores."""
    from sklearn.callback import ScoringMonitor

    if VERSION < (1, 10):
        monitor = ScoringMonitor(scoring=scoring)
        return monitor, lambda: [row[scoring] for row in monitor.get_logs().data]
    monitor = ScoringMonitor(scoring_train=scoring)
    return monitor, lambda: [row[scoring] for row in monitor.get_logs().train_scores]


@pytest.mark.parametrize("routing", [False, True])
def test_a_callback_sees_each_iterate_and_can_stop_the_fit(routing):
    from sklearn.callback import FitCallback

    callback = type("Callback", (Watcher, FitCallback), {})()
    with sklearn.config_context(enable_metadata_routing=routing):
        model = LogisticRegression(optimizer="gd").set_callbacks(callback)
        model.fit(X, LABELS, np.ones(len(X)))
    assert (model.stop_reason_, model.n_iter_[0], callback.done) == ("callback", 3, True)
    assert callback.before[0] is None  # the fit as a whole, as in the namesake
    assert_allclose(callback.before[1:], model.history_["cost"][:-1])
    assert_allclose(callback.after[:3], model.history_["cost"][1:])


def test_scikit_learns_own_callbacks():
    from sklearn.callback import ProgressBar

    (monitor, scores), weight = monitor_of("r2"), np.arange(len(AMOUNT))
    model = Ridge(optimizer="gd", max_iter=4, tol=None).set_callbacks(monitor, ProgressBar())
    model.fit(TABLE, AMOUNT, weight, X_val=TABLE, y_val=AMOUNT)
    assert len(scores()) == 5
    assert max(scores()) == pytest.approx(model.score(TABLE, AMOUNT, weight))
    assert clone(model).fit(TABLE, AMOUNT).n_iter_ == 4


@needs_routed_callbacks
def test_validation_data_is_routed_to_callbacks():
    from sklearn.callback import ScoringMonitor

    with sklearn.config_context(enable_metadata_routing=True):
        monitor = ScoringMonitor(scoring_val="r2")
        model = Ridge().set_callbacks(monitor)
        model.fit(TABLE[:300], AMOUNT[:300], X_val=TABLE[300:], y_val=AMOUNT[300:])
    assert monitor.get_logs().val_scores[0]["r2"] == pytest.approx(model.history_["val_score"][-1])


@needs_routed_callbacks
@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_a_callback_gets_the_metadata_that_it_requests(method):
    from sklearn.callback import FitCallback

    class Tagged(Watcher, FitCallback):
        def on_fit_task_begin(self, estimator, context):
            pass

        def on_fit_task_end(self, estimator, context, *, tag=None):
            self.after.append(tag)

    with sklearn.config_context(enable_metadata_routing=True):
        callback = Tagged().set_on_fit_task_end_request(tag=True)
        model = Ridge().set_callbacks(callback)
        getattr(model, method)(TABLE, AMOUNT, tag="first run")
        assert set(callback.after) == {"first run"}
        with pytest.raises(TypeError, match="'tga'"):
            getattr(model, method)(TABLE, AMOUNT, tga="first run")


def test_an_unknown_argument_to_fit_is_refused():
    with pytest.raises(TypeError, match="unexpected keyword argument 'sample_weights'"):
        Ridge().fit(TABLE, AMOUNT, sample_weights=AMOUNT)


@pytest.mark.skipif(VERSION != (1, 9), reason="only 1.9 hands a hook all metadata as one dict")
def test_a_callback_finds_the_validation_data_in_its_metadata():
    class Reader(Watcher):
        def on_fit_task_begin(self, estimator, context):
            pass

        def on_fit_task_end(self, estimator, context, *, metadata=None):
            self.after.append(sorted(metadata))

    callback = Reader()
    Ridge().set_callbacks(callback).fit(TABLE, AMOUNT, X_val=TABLE, y_val=AMOUNT)
    assert callback.after[0] == ["X_val", "y_val"]


def test_a_callback_can_stop_the_step_to_the_least_norm(no_closed_form_first, monkeypatch):
    from sklearn.callback import FitCallback

    class StopsAtClosedForm(Watcher, FitCallback):
        def on_fit_task_begin(self, estimator, context):
            pass

        def on_fit_task_end(self, estimator, context):
            self.after.append(context)
            return len(self.after) >= n_iter

    monkeypatch.setattr(Span, "searches", lambda _: [])
    X = sp.csr_array(np.c_[TABLE, 9 * TABLE[:, :2]])
    n_iter = LinearRegression().fit(X, AMOUNT).n_iter_
    model = LinearRegression().set_callbacks(StopsAtClosedForm()).fit(X, AMOUNT)
    assert (model.stop_reason_, model.optimizer_) == ("callback", "closed_form")


def test_a_failed_step_to_the_least_norm_is_neither_shown_nor_kept():
    from sklearn.callback import FitCallback

    class StopsAtARise(Watcher, FitCallback):
        def on_fit_task_begin(self, estimator, context):
            pass

        def on_fit_task_end(self, estimator, context, *, fitted_estimator=None):
            if context.task_name == "iteration":
                self.after.append(fitted_estimator.cost(X, y))
            return self.after[-1] > 2 * min(self.after)

    rng = np.random.default_rng(5)
    X = rng.normal(size=(800, 1200)) * (rng.random((800, 1200)) < 0.004)
    X = np.c_[X, X[:, :50] + X[:, 50:100]] * 10 ** rng.uniform(-9, 9, 1250)
    X, y, callback = sp.csr_array(X), rng.normal(size=800), StopsAtARise()
    with pytest.warns(ConvergenceWarning, match="other weights may fit as well"):
        model = LinearRegression().set_callbacks(callback).fit(X, y)
    assert model.converged_ and model.optimizer_ != "closed_form"
    assert_allclose(model.history_["cost"][1:], callback.after, rtol=1e-6)
