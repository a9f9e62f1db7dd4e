"""The search gives GridSearchCV's answers whichever method it takes, and whatever its steps do."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_diabetes, load_iris
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, LeaveOneOut
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MaxAbsScaler, StandardScaler

from sklearn_linear_edu import ElasticNet, GeneralizedClassifier, Lasso, Ridge
from sklearn_linear_edu.analysis import compare
from sklearn_linear_edu.model_selection import PathSearchCV

ALPHAS = [0.003, 0.03, 0.3]


def table(n_rows, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n_rows, 4)), columns=list("abcd"))
    return X, X @ [1, -0.5, 0.3, 0] + rng.normal(size=n_rows)


def assert_same_scores(ours, theirs):
    for key in (key for key in theirs.cv_results_ if key.startswith("split")):
        assert_allclose(ours.cv_results_[key], theirs.cv_results_[key], rtol=1e-5, atol=1e-6)


def own_score(model, X, y):
    return model.score(X, y)


def double_in_place(X):
    X *= 2
    return X


@pytest.mark.parametrize("scoring", [None, own_score])
def test_a_scaler_that_works_in_place(scoring):
    X, y = load_diabetes(return_X_y=True, scaled=False)

    def search(copy):
        model = make_pipeline(StandardScaler(copy=copy), Ridge())
        return PathSearchCV(model, scoring=scoring, cv=3).fit(X[:300].copy(), y[:300])

    in_place, usual = search(False), search(True)
    assert_same_scores(in_place, usual)
    assert in_place.score(X[300:].copy(), y[300:]) == pytest.approx(usual.score(X[300:], y[300:]))
    assert usual.score(X[300:], y[300:]) == pytest.approx(0.5, abs=0.04)


@pytest.mark.parametrize("seed", range(18))
def test_steps_that_work_in_place_leave_the_data_as_grid_search_does(seed):
    X, y = table(60, seed)
    container = [np.array, pd.DataFrame, sp.csr_matrix][seed % 3]
    step = [MaxAbsScaler(copy=False), FunctionTransformer(double_in_place)][seed % 2]
    scoring = [None, own_score, "neg_max_error"][seed // 6]
    model, options = make_pipeline(step, Lasso(tol=1e-10)), {"scoring": scoring, "cv": 2}
    options["refit"] = seed % 4 > 0
    grid = {"lasso__alpha": ALPHAS} if seed % 5 else None
    mine, yours = (container(5 * X.to_numpy()) for _ in range(2))
    ours = PathSearchCV(model, grid, **options).fit(mine, y)
    grid = {"lasso__alpha": list(ours.cv_results_["param_lasso__alpha"])}
    assert_same_scores(ours, GridSearchCV(model, grid, **options).fit(yours, y))
    assert_array_equal(sp.csr_matrix(mine).toarray(), sp.csr_matrix(yours).toarray())


# From 2**17 entries on, which is 32,768 rows here, each fold is replaced by a summary of it.
@pytest.mark.parametrize("n_rows", [32_767, 32_768, 40_000])
@pytest.mark.parametrize(
    "model",
    [
        Lasso(penalty_factor=pd.Series({"d": 0.1, "c": 1.0, "b": 5.0, "a": 30.0})),
        Ridge(alpha_scale="mean", penalty_factor={"a": 30.0}),
        ElasticNet(positive=["b"]),
    ],
    ids=["series", "dict", "positive"],
)
def test_parameters_that_name_columns_on_tall_data(model, n_rows):
    X, y = table(n_rows, n_rows)
    searches = (cls(model, {"alpha": ALPHAS}, cv=3) for cls in (PathSearchCV, GridSearchCV))
    assert_same_scores(*(search.fit(X, y) for search in searches))


def test_column_names_of_a_polars_table_on_tall_data():
    X, y = table(40_000, 0)
    model, X = Lasso(positive=["b"]), pl.DataFrame(X.to_dict("list"))
    searches = (cls(model, {"alpha": ALPHAS}, cv=2) for cls in (PathSearchCV, GridSearchCV))
    assert_same_scores(*(search.fit(X, y.to_numpy()) for search in searches))


# With 40 columns, 3,277 rows reach 2**17 entries, and are 6 times the summaries of 13 folds.
@pytest.mark.parametrize("n_rows", [3276, 3277])
@pytest.mark.parametrize("n_splits", [5, 13, 14])
def test_several_weighted_targets_near_the_size_at_which_folds_are_summarised(n_rows, n_splits):
    rng = np.random.default_rng(n_rows + n_splits)
    X = pd.DataFrame(rng.normal(size=(n_rows, 40)), columns=rng.permutation(40))
    y = pd.DataFrame(X.to_numpy()[:, :2] + rng.normal(size=(n_rows, 2)), columns=["v", "u"])
    weight, grid = pd.Series(rng.integers(3, size=n_rows)), {"alpha": [1, 1000]}
    searches = (cls(Ridge(), grid, cv=n_splits) for cls in (PathSearchCV, GridSearchCV))
    assert_same_scores(*(search.fit(X, y, sample_weight=weight) for search in searches))


@pytest.mark.parametrize("cv", [KFold(11), KFold(12), LeaveOneOut()], ids=repr)
def test_on_both_sides_of_leave_one_out(cv):
    (X, y), model = table(12, 1), Ridge(penalty_factor=pd.Series({"d": 0.1, "a": 30.0}))
    options = {"cv": cv, "scoring": "neg_mean_squared_error"}
    searches = (cls(model, {"alpha": ALPHAS}, **options) for cls in (PathSearchCV, GridSearchCV))
    assert_same_scores(*(search.fit(X, y) for search in searches))


@pytest.mark.parametrize("n_rows", [60, 40_000])
def test_compare_agrees_with_grid_search(n_rows):
    X, y = (each.to_numpy() * 5 + 3 for each in table(n_rows, 2))
    model, half = make_pipeline(StandardScaler(copy=False), Lasso(tol=1e-10)), n_rows // 2
    split, before = [(np.arange(half), np.arange(half, n_rows))], X.copy()
    search = GridSearchCV(model, {"lasso__alpha": ALPHAS}, cv=split, refit=False).fit(X, y)
    runs = compare(model, X[:half], y[:half], X_val=X[half:], y_val=y[half:], alpha=ALPHAS)
    assert_allclose(runs.table()["validation score"], search.cv_results_["mean_test_score"])
    assert_array_equal(X, before)


@pytest.mark.parametrize("name", ["y", "groups", "ridge__sample_weight"])
def test_a_reordered_argument_is_refused(name):
    X, y = table(40, 3)
    given = {"y": y, "groups": (y > 0) + 2 * (X.a > 0), "ridge__sample_weight": y.abs()}
    given[name] = given[name].sort_values()
    search = PathSearchCV(make_pipeline(StandardScaler(), Ridge()), cv=GroupKFold(2))
    with pytest.raises(ValueError, match=f"X and {name} have the same row labels"):
        search.fit(X, **given)


def test_a_small_hinge_search_breaks_ties_as_separate_fits_do():
    # These measurements have one decimal, so some test rows lie exactly on a boundary.
    model, (X, y) = GeneralizedClassifier(loss="hinge", penalty="l1"), load_iris(return_X_y=True)
    grid = {"alpha": np.geomspace(1e-5, 100, 22)}
    ours, theirs = (each(model, grid).fit(X, y) for each in (PathSearchCV, GridSearchCV))
    assert_allclose(ours.cv_results_["mean_test_score"], theirs.cv_results_["mean_test_score"])
