"""What PathSearchCV shares, what it says, and how it fails."""

import pickle
import tracemalloc
import warnings

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import linear_model
from sklearn.base import clone
from sklearn.datasets import load_diabetes, make_classification
from sklearn.exceptions import ConvergenceWarning, FitFailedWarning
from sklearn.model_selection import GridSearchCV, KFold, LeaveOneOut, ShuffleSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from benchmarks.cases.datasets import correlated
from sklearn_linear_edu import (
    ElasticNet,
    GeneralizedRegressor,
    Lasso,
    LinearRegression,
    LogisticRegression,
    Ridge,
)
from sklearn_linear_edu.analysis import regularization_path
from sklearn_linear_edu.exceptions import SeparationWarning
from sklearn_linear_edu.inference import posterior, summary
from sklearn_linear_edu.model_selection import PathSearchCV

X, Y = load_diabetes(return_X_y=True)
GRID = {"alpha": [1.0, 0.1, 0.01]}


def means(search):
    return search.cv_results_["mean_test_score"]


def assert_as_grid_search(model, grid, X=X, y=Y, **options):
    """The same scores, and the same kinds of warning."""
    found = []
    for cls in (PathSearchCV, GridSearchCV):
        with warnings.catch_warnings(record=True, action="always") as said:
            search = cls(model, grid, **options).fit(X, y)
        scores = {k: v for k, v in search.cv_results_.items() if k.startswith("split")}
        found.append((scores, [(w.category, str(w.message)[:45]) for w in said]))
    assert found[0][0].keys() == found[1][0].keys()
    for key, scores in found[0][0].items():
        assert_allclose(scores, found[1][0][key], rtol=1e-6)
    assert set(found[0][1]) == set(found[1][1])
    return found[0][1]


class Counting(StandardScaler):
    calls = None

    def fit(self, X, y=None):
        self.calls.append(("fit", len(X)))
        return super().fit(X)

    def transform(self, X):
        self.calls.append(("transform", len(X)))
        return super().transform(X)


@pytest.mark.parametrize("scoring", [None, "neg_mean_absolute_error", "neg_max_error"])
def test_the_earlier_steps_see_each_fold_once_and_no_test_row_in_their_fit(scoring, monkeypatch):
    monkeypatch.setattr(Counting, "calls", calls := [])
    model, grid = make_pipeline(Counting(), Lasso()), {"lasso__alpha": GRID["alpha"]}
    PathSearchCV(model, grid, scoring=scoring, cv=4, refit=False).fit(X[:400], Y[:400])
    assert calls == [("fit", 300), ("transform", 300), ("transform", 100)] * 4


def test_each_combination_gets_its_own_alphas():
    search = PathSearchCV(ElasticNet(), {"l1_ratio": [0.5, 1.0]}, cv=2).fit(X * 20, Y)
    for i, l1_ratio in enumerate([0.5, 1.0]):
        wanted = regularization_path(ElasticNet(l1_ratio=l1_ratio), X * 20, Y).alphas
        assert_allclose(search.cv_results_["param_alpha"][100 * i :][:100], wanted)
    assert search.param_grid == {"l1_ratio": [0.5, 1.0]}


def test_a_model_without_a_penalty_is_tried_once():
    grid = {"penalty": [None, "l1"]}
    assert len(means(PathSearchCV(GeneralizedRegressor(), grid, cv=2).fit(X, Y))) == 101
    with pytest.raises(ValueError, match="no alpha to search in LinearRegression"):
        PathSearchCV(LinearRegression()).fit(X, Y)


def test_a_grid_that_ends_too_soon_is_named():
    a, b = np.random.default_rng(0).normal(size=(2, 500))
    with pytest.warns(UserWarning, match="weakest penalty.*Scale the features"):
        PathSearchCV(Lasso()).fit(np.c_[a, a + 0.004 * b], a + b)  # b needs weights of 250
    assert PathSearchCV(Lasso()).fit(X, X @ np.arange(10)).best_index_ == 99  # all but exact


def test_data_that_gives_no_alphas():
    with pytest.warns(FitFailedWarning, match="No alphas.*No feature that varies"):
        assert len(means(PathSearchCV(Lasso()).fit(0 * X, Y))) == 1
    with pytest.raises(ValueError, match="No feature that varies"):
        PathSearchCV(Lasso(), error_score="raise").fit(0 * X, Y)


@pytest.mark.parametrize("params", [{"max_iter": 1}, {"optimizer": "gd", "max_iter": 200}])
def test_all_misses_give_one_warning_that_names_them(params):
    features, y = make_classification(200, 10, class_sep=3, random_state=0)
    search = PathSearchCV(LogisticRegression(**params), {"alpha": [1e9, 2e-3, 1e-4]}, refit=False)
    with pytest.warns(ConvergenceWarning) as said:
        search.fit(features, y)
    assert len(said) == 1 and said[0].filename == __file__
    assert "10 of the search's 15 fits" in str(said[0].message)
    assert "alpha in [0.002, 0.0001]" in str(said[0].message)


@pytest.mark.slow
def test_a_path_through_separable_classes_warns_once_from_any_process():
    features, y = make_classification(60, 4, class_sep=9, flip_y=0, random_state=0)
    model = LogisticRegression(penalty_factor=[0, 0, 0, 1])
    with pytest.warns(SeparationWarning, match="15 of the search's 15") as said:
        PathSearchCV(model, GRID, refit=False, n_jobs=2).fit(features, y)
    assert len(said) == 1


@pytest.mark.parametrize("error_score", [np.nan, -7])
@pytest.mark.parametrize("scoring", [None, ["r2", "neg_max_error"], "dict"])
def test_failures_are_reported_as_grid_search_does(error_score, scoring):
    scoring = (lambda m, X, y: {"r2": m.score(X, y)}) if scoring == "dict" else scoring
    options = {"scoring": scoring, "error_score": error_score, "refit": False}
    grid = {"alpha": [-1.0, 0.1, 0.01], "l1_ratio": [2.0, 1.0]}
    said = assert_as_grid_search(ElasticNet(), grid, return_train_score=True, **options)
    assert (FitFailedWarning, "\n20 fits failed out of a total of 30.\nThe sco") in said


def test_errors_that_end_the_search_leave_it_as_it_was():
    search = PathSearchCV(Lasso(), GRID).fit(X, Y)
    best = search.best_estimator_
    with pytest.raises(ValueError, match=r"(?s)All the 15 fits failed.*NaN"):
        search.fit(X * np.nan, Y)
    with pytest.raises(ValueError, match="Invalid parameter 'alfa'"):
        search.set_params(param_grid={"alfa": [1]}).fit(X, Y)
    with pytest.raises(ValueError, match="'alpha' parameter of Lasso"):
        search.set_params(param_grid={"alpha": [1, -1]}, error_score="raise").fit(X, Y)
    assert search.best_estimator_ is best
    assert not hasattr(search.set_params(param_grid=GRID, refit=False).fit(X, Y), "best_estimator_")


def test_c_and_alpha_together_fail_as_they_would_alone():
    grid = {"alpha": [1.0, 2.0, 3.0]}
    with pytest.raises(ValueError, match=r"(?s)All the 15 fits failed.*both set"):
        PathSearchCV(LogisticRegression(C=3), grid).fit(X, Y > 140)


def test_a_class_that_a_fold_lacks():
    y = np.where(np.arange(len(Y)) < 5, 2, Y > 140)
    for scoring in ("accuracy", "neg_log_loss"):
        assert_as_grid_search(LogisticRegression(), GRID, y=y, cv=KFold(3), scoring=scoring)


def test_a_constant_target_in_a_test_fold():
    assert_as_grid_search(Ridge(), GRID, y=np.where(np.arange(len(Y)) < 221, 0.1, Y), cv=2)


def test_a_scorer_may_read_what_only_a_whole_fit_has():
    assert not assert_as_grid_search(Lasso(), GRID, scoring=lambda m, X, y: m.n_iter_ + m.alpha)


class Doubled(Lasso):
    def predict(self, X):
        return 2 * super().predict(X)


class Shifted(Lasso):
    def fit(self, X, y):
        return super().fit(X, y + 10)


@pytest.mark.parametrize("model", [Doubled(), Shifted(), linear_model.Lasso()], ids=repr)
def test_other_peoples_estimators_run_as_written(model):
    assert not assert_as_grid_search(model, GRID)
    assert not assert_as_grid_search(model, GRID, scoring="neg_mean_squared_error")


def test_r2_on_one_row_is_explained():
    with warnings.catch_warnings(record=True, action="always") as said:
        search = PathSearchCV(Ridge(), GRID, cv=LeaveOneOut()).fit(X, Y)
    assert np.isnan(means(search)).all()
    assert any("neg_mean_squared_error" in str(each.message) for each in said)


def test_every_bundle_meets_the_same_random_splits():
    grid = GRID | {"verbose": [0, False]}
    scores = means(PathSearchCV(Ridge(), grid, cv=ShuffleSplit(3)).fit(X, Y))
    assert_array_equal(scores[0::2], scores[1::2])


def test_splits_may_be_given_once_or_as_masks():
    wanted = means(PathSearchCV(Ridge(), GRID, cv=2).fit(X, Y))
    half = np.arange(len(Y)) < 221
    for cv in (KFold(2).split(X), [(~half, half), (half, ~half)]):
        assert_allclose(means(PathSearchCV(Ridge(), GRID, cv=cv).fit(X, Y)), wanted)


@pytest.mark.slow
def test_workers_give_the_same_results():
    model = make_pipeline(StandardScaler(), Lasso())
    assert_allclose(*(means(PathSearchCV(model, n_jobs=n).fit(X, Y)) for n in (1, 2)))


def test_progress(capsys):
    PathSearchCV(ElasticNet(), GRID | {"l1_ratio": [0.5]}, cv=2, verbose=2).fit(X, Y)
    lines = capsys.readouterr().out.splitlines()
    assert lines[0] == "Fitting 2 folds for each of 3 candidates, totalling 6 fits"
    assert lines[2].startswith("[CV 2/2] END l1_ratio=0.5, 3 values of alpha;")


def test_callbacks_see_every_fit():
    from sklearn.callback import ProgressBar

    search = PathSearchCV(Lasso(), cv=2)
    watched = clone(search).set_callbacks(ProgressBar()).fit(X[:60], Y[:60])
    assert watched.param_grid is None and np.isnan(watched.mean_nonzero_).all()
    assert_allclose(means(watched), means(search.fit(X[:60], Y[:60])), atol=1e-6)


def test_the_count_of_weights():
    search = PathSearchCV(Lasso(), GRID, cv=2).fit(X, Y)
    counts = [
        [np.count_nonzero(Lasso(alpha).fit(X[train], Y[train]).coef_) for alpha in GRID["alpha"]]
        for train, _ in KFold(2).split(X)
    ]
    assert_array_equal(search.mean_nonzero_, np.mean(counts, axis=0))


def test_other_tools_see_through_it():
    frame = load_diabetes(as_frame=True).data
    search = PathSearchCV(make_pipeline(StandardScaler(), Ridge())).fit(frame, Y)
    search = pickle.loads(pickle.dumps(search))
    for tool in (summary, posterior):
        assert str(tool(search, frame, Y)) == str(tool(search.best_estimator_, frame, Y))
    assert list(search.feature_names_in_) == list(frame)
    assert cross_val_score(search, frame, Y, cv=2).min() > 0.4


def test_dask_arrays_work_and_frames_are_explained():
    lazy = da.from_array(X, chunks=(250, -1)), da.from_array(Y, chunks=250)
    found = PathSearchCV(Lasso(), GRID, cv=2).fit(*lazy)
    assert_allclose(means(found), means(PathSearchCV(Lasso(), GRID, cv=2).fit(X, Y)), atol=1e-6)
    with pytest.raises(TypeError, match=r"to_dask_array\(lengths=True\)"):
        PathSearchCV(Lasso()).fit(dd.from_pandas(pd.DataFrame(X), npartitions=2), Y)


@pytest.mark.slow
@pytest.mark.parametrize(
    "model", [Ridge(), LogisticRegression(), make_pipeline(StandardScaler(), Lasso())], ids=repr
)
@pytest.mark.filterwarnings("ignore")
def test_it_passes_the_checks_that_grid_search_does(model):
    grid = {("lasso__alpha" if hasattr(model, "steps") else "alpha"): [0.01, 0.1]}

    def passed(cls):
        found = check_estimator(cls(model, grid, cv=2, error_score="raise"), on_fail=None)
        return {each["check_name"] for each in found if each["status"] == "passed"}, {
            each["check_name"] for each in found if each["status"] == "failed"
        }

    (ours, our_failures), (theirs, their_failures) = passed(PathSearchCV), passed(GridSearchCV)
    assert ours >= theirs and our_failures <= their_failures


@pytest.mark.parametrize("steps", [[], [StandardScaler()]])
def test_memory_does_not_grow_with_the_folds(steps):
    features = correlated(6000, 40, 0.5)
    y = features[:, 0] + np.random.default_rng(0).normal(size=len(features))

    def peak(folds):
        search = PathSearchCV(make_pipeline(*steps, Lasso()) if steps else Lasso(), cv=folds)
        tracemalloc.start()
        search.fit(features, y)
        found = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return found

    peak(2)
    assert peak(20) < peak(4) + features.nbytes


def test_one_huge_column_does_not_hide_the_others_from_a_lassos_grid():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 4))
    y = X @ [1, 2, 0, 0] + rng.normal(size=300)
    found, scaled = (PathSearchCV(Lasso(), cv=3).fit(A, y) for A in (X * [1e4, 1, 1, 1], X))
    assert found.best_score_ > scaled.best_score_ - 0.005


def test_a_lassos_grid_reaches_columns_of_every_scale():
    wide_apart = X * np.geomspace(1e6, 1, 10)[[1, 2, 5, 3, 0, 4, 6, 7, 8, 9]]
    found, scaled = (PathSearchCV(Lasso()).fit(A, Y) for A in (wide_apart, X))
    assert found.best_score_ > scaled.best_score_ - 0.01
