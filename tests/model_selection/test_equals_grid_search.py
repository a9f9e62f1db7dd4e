"""PathSearchCV against GridSearchCV on the same candidates and splits."""

from functools import partial
from itertools import product

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import model_selection as ms
from sklearn.base import clone, is_classifier
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.metrics import (
    get_scorer,
    make_scorer,
    mean_absolute_error,
    mean_pinball_loss,
    r2_score,
)
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MaxAbsScaler, OneHotEncoder, StandardScaler

from benchmarks.cases.datasets import correlated
from sklearn_linear_edu import (
    ElasticNet,
    GeneralizedClassifier,
    GeneralizedRegressor,
    Lasso,
    LogisticRegression,
    QuantileRegressor,
    Ridge,
)
from sklearn_linear_edu.losses import Quantile, Squared
from sklearn_linear_edu.model_selection import PathSearchCV, folds, one_standard_error
from sklearn_linear_edu.model_selection.last_step import prefix
from sklearn_linear_edu.penalties import GroupLasso

ALPHAS, KFOLD = [0.3, 0.003, 1.0, 0.03], ms.KFold(4)


@pytest.fixture(autouse=True)
def nothing_is_left_to_scikit_learn(monkeypatch):
    """Or else an error in the shared work would pass unseen, with the right results."""
    monkeypatch.setattr(
        folds, "_one_by_one", lambda *given: list(folds._Shared(*given).outcomes()) and 1 / 0
    )


def data(n=90, d=8, outputs=1, classes=0, seed=0):
    rng, X = np.random.default_rng(seed), correlated(n, d, 0.6, seed)
    Z = X[:, :4] @ rng.normal(size=(4, max(outputs, classes)))
    if classes:
        return X, np.array(list("abcde"))[(Z + 2 * rng.gumbel(size=Z.shape)).argmax(axis=1)]
    return X, (3 + Z + rng.normal(size=Z.shape)).squeeze()


def assert_same(model, grid, X, y, tol=1e-6, metadata=None, **options):
    ours = PathSearchCV(model, grid, **options).fit(X, y, **metadata or {})
    if grid is None:
        grid = [{k: [v] for k, v in each.items()} for each in ours.cv_results_["params"]]
    theirs = ms.GridSearchCV(model, grid, **options).fit(X, y, **metadata or {})
    found, wanted = ours.cv_results_, theirs.cv_results_
    assert list(found) == list(wanted)
    assert found["params"] == wanted["params"]
    for key in wanted:
        assert np.shape(found[key]) == np.shape(wanted[key])
        if ("_test_" in key or "_train_" in key) and not key.startswith("rank"):
            assert_allclose(found[key], wanted[key], rtol=tol, atol=tol, err_msg=key)
    if hasattr(theirs, "best_score_"):
        assert ours.best_score_ == pytest.approx(theirs.best_score_, rel=tol, abs=tol)
    public = [{n for n in vars(each) if n[0] != "_"} for each in (ours, theirs)]
    assert public[0] == public[1] | {"mean_nonzero_"}
    return ours, theirs


@pytest.mark.filterwarnings("ignore:QuantileRegressor's score is R2")
@pytest.mark.parametrize(
    ("model", "outputs"),
    [
        (GeneralizedRegressor(loss=Quantile(0.8)), 1),
        (GeneralizedRegressor(loss=Quantile(0.8)), 2),
        (QuantileRegressor(quantile=0.8), 1),
    ],
)
def test_a_quantile_regressor_is_tuned_by_its_own_score(model, outputs):
    X, y = data(outputs=outputs)
    weights = {"sample_weight": np.arange(len(y)) % 3 + 1}
    assert_same(
        clone(model).set_params(tol=1e-10), {"alpha": ALPHAS}, X, y, 1e-5, weights, cv=KFOLD
    )


class ScoredByVariance(Squared):
    def score_metric(self):
        return partial(r2_score, multioutput="variance_weighted")


def test_a_metric_that_weighs_the_targets_keeps_its_weights():
    X, y = data(outputs=2)
    model = GeneralizedRegressor(loss=ScoredByVariance())
    assert_same(model, {"alpha": ALPHAS}, X, y * [1, 30], cv=KFOLD)


def own_scorer(model, X, y):
    last = model[-1] if isinstance(model, Pipeline) else model
    return model.score(X, y) - 0.01 * np.abs(last.coef_).sum() + 1e-3 * last.alpha


def own_scores(model, X, y):
    return {"a": model.score(X, y), "b": own_scorer(model, X, y)}


REGRESSORS = [
    Ridge(),
    Ridge(alpha_scale="mean", fit_intercept=False),
    Ridge(positive=True),
    Ridge(optimizer="closed_form"),
    Lasso(),
    Lasso(positive=True, fit_intercept=False),
    Lasso(optimizer="lars"),
    ElasticNet(l1_ratio=0.3),
    GeneralizedRegressor(loss="huber", penalty="l1"),
]
CLASSIFIERS = [
    LogisticRegression(),
    LogisticRegression(l1_ratio=1),
    LogisticRegression(l1_ratio=0.5, class_weight="balanced", multi_class="ovr"),
    LogisticRegression(optimizer="newton", fit_intercept=False),
    GeneralizedClassifier(loss="squared"),
    GeneralizedClassifier(loss="squared_hinge"),
]
STEPS = [[], [], [MaxAbsScaler()], [StandardScaler(with_mean=False), PCA(4, random_state=0)]]
SPLITTERS = [
    3,
    ms.KFold(4, shuffle=True, random_state=1),
    ms.ShuffleSplit(3, test_size=0.3, train_size=0.6, random_state=2),
    ms.TimeSeriesSplit(2),
    ms.RepeatedKFold(n_splits=2, n_repeats=2, random_state=3),
]
SCORERS = {
    False: [
        "neg_root_mean_squared_error",
        "neg_median_absolute_error",
        make_scorer(mean_pinball_loss, alpha=0.8, greater_is_better=False),
        {"a": "r2", "b": "neg_mean_absolute_error"},
    ],
    True: ["balanced_accuracy", {"a": "accuracy", "b": "f1_macro"}],
}


def drawn(seed):
    rng = np.random.default_rng(seed)

    def one_of(choices):
        return choices[rng.integers(len(choices))]

    last = clone(one_of(REGRESSORS + CLASSIFIERS)).set_params(tol=1e-12)
    classifies = is_classifier(last)
    shape = one_of([(120, 8), (120, 8), (90, 150), (400, 30)])
    X, y = data(*shape, one_of([1, 1, 3]), one_of([2, 3]) * classifies, seed)
    X = one_of([np.asarray, pd.DataFrame, lambda X: sp.csr_matrix(X * (abs(X) > 0.7))])(X)
    steps = one_of(STEPS)
    model = make_pipeline(*steps, last) if steps else last
    probabilities = ["neg_log_loss"] * 3 * hasattr(last, "predict_proba")
    scoring = one_of([None, None, own_scorer, own_scores, *SCORERS[classifies], *probabilities])
    options = {"cv": one_of(SPLITTERS), "scoring": scoring, "return_train_score": seed % 3 == 0}
    options["refit"] = "a" if scoring is own_scores or isinstance(scoring, dict) else True
    if seed % 2 and (steps or not (callable(scoring) and hasattr(scoring, "__name__"))):
        options["metadata"] = {prefix(model) + "sample_weight": rng.integers(4, size=len(y))}
    return (model, {prefix(model) + "alpha": ALPHAS}, X, y), options


@pytest.mark.parametrize(
    "seed", [pytest.param(n, marks=[pytest.mark.slow] * (n >= 40)) for n in range(300)]
)
def test_a_seeded_range_of_searches(seed):
    given, options = drawn(seed)
    ours, theirs = assert_same(*given, tol=2e-5, **options)
    means = theirs.cv_results_[f"mean_test_{'a' if theirs.multimetric_ else 'score'}"]
    assert means[ours.best_index_] == pytest.approx(means.max(), abs=2e-5)


@pytest.mark.parametrize("last", [Lasso(), Ridge(), ElasticNet(), LogisticRegression(C=1.0)])
def test_alphas_from_the_data(last):
    X, y = data(classes=2 * is_classifier(last))
    ours, theirs = assert_same(make_pipeline(StandardScaler(), last), None, X, y, cv=2)
    assert len(ours.cv_results_["params"]) == 100
    assert 0 < ours.best_index_ == theirs.best_index_ < 99
    assert_array_equal(ours.predict(X), theirs.predict(X))


@pytest.mark.parametrize(
    "model",
    [
        GeneralizedRegressor(loss="poisson", penalty="elasticnet"),
        GeneralizedRegressor(penalty=GroupLasso([0, 0, 0, 1, 1, 2, 2, 2])),
        GeneralizedRegressor(loss="quantile", tol=1e-10),
        Lasso(penalty_factor=[0, 1, 1, 2, 2, 1, 1, 9]),
        Ridge(penalty_factor=[1e-3, 1, 1, 2, 2, 1, 1, 900]),
    ],
    ids=repr,
)
def test_other_losses_and_penalties(model):
    X, y = data()
    assert_same(model, {"alpha": [0.0, *ALPHAS]}, X, abs(y), tol=1e-3, cv=KFOLD)


def test_beside_other_parameters_and_steps():
    model = Pipeline([("pick", SelectKBest(f_regression, k=3)), ("fit", Ridge())])
    grid = [
        {"pick__k": np.array([2, 5]), "fit__alpha": ALPHAS},
        {"pick": ["passthrough"], "fit": [ElasticNet()], "fit__l1_ratio": [0.2, 1.0]},
    ]
    grid[1]["fit__alpha"] = np.array(ALPHAS)
    ours, theirs = assert_same(model, grid, *data())
    assert ours.best_index_ == theirs.best_index_


def test_c_with_no_penalty_among_its_values():
    grid = {"C": [np.inf, 0.01, 1, 100]}
    assert_same(LogisticRegression(), grid, *data(200, classes=2), scoring="neg_log_loss")


def test_the_one_standard_error_rule():
    ours, theirs = assert_same(Lasso(), {"alpha": ALPHAS}, *data(), refit=one_standard_error)
    assert ours.best_params_ == theirs.best_params_


@pytest.mark.parametrize(
    "params",
    [
        {"optimizer": "adam", "max_iter": 3, "tol": None},
        {"optimizer": "cd", "max_iter": 2, "tol": None},
        {"early_stopping": True},
        {"optimizer": "sgd", "tol": 0.5},
    ],
)
def test_fits_that_depend_on_their_route_are_the_same_to_the_last_bit(params):
    model = Lasso(random_state=0, **params)
    assert_same(model, {"alpha": ALPHAS}, *data(), tol=0, cv=2)


def test_text_and_mixed_tables():
    rng = np.random.default_rng(0)
    words = rng.zipf(1.3, size=(120, 6)) % 500
    texts, y = [" ".join(f"w{k}" for k in row) for row in words], (words == 2).any(axis=1)
    for l1_ratio in (0, 1):
        last = LogisticRegression(l1_ratio=l1_ratio, tol=1e-12)
        model, grid = make_pipeline(TfidfVectorizer(), last), {"logisticregression__C": [1, 9, 30]}
        assert_same(model, grid, texts, y, tol=1e-5, scoring="neg_log_loss")
    frame = pd.DataFrame(
        {"kind": (words[:, 0] % 4).astype(str), "size": words[:, 1]}, index=-y.cumsum()
    )
    coded = make_column_transformer((OneHotEncoder(), ["kind"]), remainder=StandardScaler())
    model = make_pipeline(coded, make_pipeline(MaxAbsScaler(), Lasso()))
    assert_same(model, {"pipeline__lasso__alpha": ALPHAS}, frame, pd.Series(words[:, 2]))


def test_groups_and_weights():
    (X, y), rng = data(), np.random.default_rng(0)
    metadata = {"groups": rng.integers(9, size=len(y)), "sample_weight": rng.random(len(y))}
    assert_same(Lasso(), {"alpha": ALPHAS}, X, y, metadata=metadata, cv=ms.GroupKFold(3))


@pytest.mark.parametrize(
    ("scoring", "scored"), [("own", True), *product(["one", "several"], [True, False, "other"])]
)
def test_metadata_routing(scoring, scored):
    (X, y), rng = data(), np.random.default_rng(0)
    metadata = {"groups": rng.integers(9, size=len(y)), "sample_weight": rng.random(len(y))}
    metadata |= {"other": rng.random(len(y))} if scored == "other" else {}
    with sklearn.config_context(enable_metadata_routing=True):
        last = Lasso().set_fit_request(sample_weight=True).set_score_request(sample_weight=scored)
        model = make_pipeline(StandardScaler().set_fit_request(sample_weight=True), last)
        model.set_score_request(sample_weight=scored)
        one = make_scorer(mean_absolute_error).set_score_request(sample_weight=scored)
        several = {"a": one, "b": get_scorer("r2").set_score_request(sample_weight=False)}
        options = {"one": {"scoring": one}, "several": {"scoring": several, "refit": "b"}}
        grid, cv = {"lasso__alpha": ALPHAS}, ms.GroupKFold(3)
        assert_same(model, grid, X, y, metadata=metadata, cv=cv, **options.get(scoring, {}))


@pytest.mark.parametrize("model", [Lasso(), Ridge(fit_intercept=False), ElasticNet()], ids=repr)
@pytest.mark.parametrize("outputs", [1, 2])
def test_tall_folds_are_summarised_once(model, outputs, monkeypatch):
    X, y = data(14000, 10, outputs)
    X[:, 7], X[:, 8], X[3000:, 9] = X[:, 0] + X[:, 1], 5.0, 0.0
    X[:, 1] += 1e4 * model.fit_intercept
    sizes, whole = [], folds._Shared._training_data
    monkeypatch.setattr(
        folds._Shared, "_training_data", lambda self: sizes.append(len(self.study.X)) or whole(self)
    )
    weights = {"sample_weight": np.random.default_rng(0).integers(3, size=len(X))}
    frame = pd.DataFrame(X, columns=list("abcdefghij"))
    assert_same(
        model, {"alpha": ALPHAS}, frame, y, 1e-5, weights, cv=KFOLD, return_train_score=True
    )
    assert 0 < max(sizes) < 100


@pytest.mark.parametrize("shape", [(25, 6), (14, 40)])
@pytest.mark.parametrize(
    "params", [{}, {"fit_intercept": False}, {"alpha_scale": "mean"}, "weights", "targets"], ids=str
)
def test_leave_one_out_for_ridge_needs_no_folds(shape, params, monkeypatch):
    X, y = data(*shape, outputs=1 + (params == "targets"))
    weights = {"sample_weight": 0.1 + np.arange(len(y))} if params == "weights" else None
    monkeypatch.setattr(folds, "_Shared", None)
    scoring = {"a": "neg_mean_squared_error", "b": "neg_mean_absolute_error"}
    model = Ridge(**params if isinstance(params, dict) else {})
    options = {"cv": ms.LeaveOneOut(), "scoring": scoring, "refit": "a"}
    assert_same(model, {"alpha": [1e-6, 0.1, 100]}, X, y, 1e-7, weights, **options)


@pytest.mark.parametrize(
    "case", ["own column", "mean", "zero weight", "steps", "lasso", "shuffled"]
)
def test_leave_one_out_where_the_formula_does_not_hold(case):
    X, y = data(15, 5)
    X[:, 4] = (np.arange(15) == 3) * 1e3 if case == "own column" else X[:, 4]
    models = {"mean": Ridge(alpha_scale="mean"), "lasso": Lasso()}
    model = (
        make_pipeline(StandardScaler(), Ridge()) if case == "steps" else models.get(case, Ridge())
    )
    weights = {"sample_weight": 1.0 + np.arange(15)} if case == "mean" else None
    cv = ms.KFold(15, shuffle=True, random_state=0) if case == "shuffled" else ms.LeaveOneOut()
    grid, scoring = {prefix(model) + "alpha": [1e-7, 0.1]}, "neg_mean_squared_error"
    if case == "zero weight":
        weights, scoring = {"sample_weight": np.arange(15)}, make_scorer(lambda a, b: (a - b).sum())
        with sklearn.config_context(enable_metadata_routing=True):
            model.set_fit_request(sample_weight=True)
            assert_same(model, grid, X, y, metadata=weights, cv=cv, scoring=scoring)
    else:
        assert_same(model, grid, X, y, metadata=weights, cv=cv, scoring=scoring)
