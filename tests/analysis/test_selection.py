from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.stats import loguniform, sem
from sklearn.datasets import make_classification
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_linear_edu import Lasso, LogisticRegression, Ridge
from sklearn_linear_edu.analysis import one_standard_error

X, y = make_classification(80, 8, flip_y=0.2, random_state=0)


def results(params, means):
    """Two folds at the mean plus and minus 1, so that every standard error is 1."""
    means = np.array(means, dtype=float)
    folds = {"split0_test_score": means - 1, "split1_test_score": means + 1}
    return {"params": params, "mean_test_score": means, **folds}


@pytest.mark.parametrize(
    ("params", "means", "chosen"),
    [
        ([{"alpha": a} for a in (3, 1, 4, 2)], [9.1, 10, 8.9, 9.5], 0),
        ([{"m__C": c} for c in (np.inf, 1, 0.1, 0.01)], [10, 9.5, 9.2, 8], 2),
        ([{"alpha": a} for a in (1, 2, 3)], [10, 9.5, np.nan], 1),
        ([{"alpha": 2}, {"C": 0.1}, {"C": None, "alpha": 5}], [10, 9.5, 9.5], 1),
        ([{"alpha": a, "l1_ratio": r} for a in (1, 2) for r in (0, 1)], [10, 9, 9.2, 9.4], 3),
        ([{"a__alpha": 1, "b__alpha": a} for a in (1, 2)], [10, 9.5], 1),
    ],
)
def test_choice(params, means, chosen):
    assert one_standard_error(results(params, means)) == chosen
    assert one_standard_error(pd.DataFrame(results(params, means))) == chosen


def test_randomized_search_over_c_in_a_pipeline():
    pipeline = Pipeline([("scale", StandardScaler()), ("model", LogisticRegression())])
    search = RandomizedSearchCV(
        pipeline,
        {"model__C": loguniform(1e-3, 1e2)},
        scoring="neg_log_loss",
        refit=one_standard_error,
        random_state=0,
    ).fit(X, y)
    table = pd.DataFrame(search.cv_results_)
    best = table.loc[table.mean_test_score.idxmax()]
    floor = best.mean_test_score - sem(best.filter(like="split").astype(float))
    chosen = search.best_estimator_[-1].C
    assert chosen == table[table.mean_test_score >= floor].param_model__C.min()
    assert chosen < best.param_model__C


def test_several_scores_need_a_name():
    rule = partial(one_standard_error, metric="r2")
    grid, scoring = {"alpha": [1, 1e6]}, ["r2", "neg_max_error"]
    search = GridSearchCV(Ridge(), grid, scoring=scoring, refit=rule).fit(X, X[:, 0])
    assert search.best_params_ == {"alpha": 1}
    with pytest.raises(ValueError, match="Say which"):
        one_standard_error(search.cv_results_)


def test_two_penalised_steps_need_a_name():
    table = results([{"a__alpha": 1, "b__C": 1}, {"a__alpha": 2, "b__C": 2}], [10, 9.5])
    with pytest.raises(ValueError, match="ambiguous"):
        one_standard_error(table)
    assert [one_standard_error(table, parameter=p) for p in ("a__alpha", "b__C")] == [1, 0]


@pytest.mark.parametrize(
    ("params", "means", "message"),
    [
        ([{"tol": 1}], [1], "needs a search over alpha or C"),
        ([{"alpha": 1}], [np.nan], "No candidate"),
        ([{"alpha": 1}, {"tol": 1}], [1, 1], "cannot be ranked"),
        ([{"m": m, "m__alpha": 1} for m in (Ridge(), Lasso())], [1, 1], "kind of model"),
        ([{"alpha": 1, "alpha_scale": s} for s in ("sum", "mean")], [1, 1], "alpha_scale"),
    ],
)
def test_no_answer(params, means, message):
    with pytest.raises(ValueError, match=message):
        one_standard_error(results(params, means))


def test_one_fold_has_no_standard_error():
    table = results([{"alpha": 1}], [1])
    del table["split1_test_score"]
    with pytest.raises(ValueError, match="2 folds"):
        one_standard_error(table)
