import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer, StandardScaler

from sklearn_linear_edu import Lasso, LinearRegression, Ridge
from sklearn_linear_edu.analysis import compare
from sklearn_linear_edu.analysis.minimum import by_cost, known_minima
from sklearn_linear_edu.exceptions import DivergenceWarning
from sklearn_linear_edu.optimizers import Momentum

rng = np.random.default_rng(0)
X = rng.normal(2, 3, (40, 3))
y = X @ [1, -2, 0.5] + rng.normal(5, 1, 40)


def test_one_clone_for_each_combination():
    model = Ridge()
    runs = compare(model, X, y, alpha=np.array([0.1, 10]), fit_intercept=[True, False], tol=1e-8)
    assert list(runs) == [f"alpha={a}, fit_intercept={f}" for a in (0.1, 10) for f in (True, False)]
    expected = Ridge(10, fit_intercept=False).fit(X, y).coef_
    assert_allclose(runs["alpha=10, fit_intercept=False"].coef_, expected)
    assert vars(model) == vars(Ridge())
    assert list(compare(model, X, y)) == ["Ridge"]


def test_labels_never_collide():
    runs = compare(Ridge(), X, y, alpha=[1.00001, 1.00002, 1.00002])
    assert list(runs) == ["alpha=1.00001", "alpha=1.00002", "alpha=1.00002 #2"]


@pytest.mark.parametrize("seed", [None, np.random.RandomState(0)])
def test_same_seed(seed):
    model = Ridge(learning_rate=0.005, batch_size=4, max_iter=3, tol=None, random_state=seed)
    a, b = compare(model, X, y, optimizer=["sgd", Momentum(beta=0)]).values()
    assert_allclose(a.coef_, b.coef_, rtol=1e-12)


@pytest.mark.parametrize("start", [None, [1.0, 1.0, 1.0]])
def test_solvers_and_rules_share_the_start(start):
    model = Ridge(max_iter=2, tol=None, warm_start=True).fit(X, y)
    runs = compare(model, X, y, coef_init=start, optimizer=["gd", "newton", "lbfgs"])
    expected = Ridge().cost(X, y, coef=start or [0, 0, 0], intercept=0)
    assert_allclose([run.history_["cost"][0] for run in runs.values()], expected)


def test_a_diverged_run_is_kept_and_named():
    with pytest.warns(DivergenceWarning, match="^learning_rate=5: ") as caught:
        runs = compare(LinearRegression(), X, y, learning_rate=[5, 0.01])
    assert len(caught) == 1
    assert [run.stop_reason_ for run in runs.values()] == ["diverged", "converged"]


def test_validation_data_goes_through_the_steps():
    pipeline = make_pipeline(StandardScaler(), Ridge(optimizer="gd"))
    grid = {"standardscaler__with_std": [True, False], "alpha": [3]}
    runs = compare(pipeline, X[:30], y[:30], X_val=X[30:], y_val=y[30:], **grid)
    assert [run[0].with_std for run in runs.values()] == [True, False]
    for run in runs.values():
        assert run[-1].history_["val_score"][-1] == pytest.approx(run.score(X[30:], y[30:]))
    assert not hasattr(pipeline[0], "mean_")


def test_sees_through_a_search_inside_a_pipeline():
    pipeline = make_pipeline(StandardScaler(), GridSearchCV(Ridge(), {"alpha": [7.0]})).fit(X, y)
    before = pipeline.predict(X)
    (run,) = compare(pipeline, X[:9], y[:9], optimizer=["newton"]).values()
    assert (run[-1].alpha, run[-1].optimizer_) == (7, "newton")
    assert_array_equal(pipeline.predict(X), before)


def test_weights_count_as_repeated_rows():
    weight = rng.integers(0, 3, 40)
    run = compare(Ridge(), X, y, sample_weight=weight)["Ridge"]
    assert_allclose(run.coef_, Ridge().fit(X.repeat(weight, axis=0), y.repeat(weight)).coef_)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"alpha": []}, "no values"),
        ({"speed": [1]}, "Invalid parameter 'speed'"),
        ({"X_val": X}, "together"),
        ({"optimizer": ["lbfgs"]}, "in the run 'optimizer=lbfgs'"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        compare(Lasso(), X, y, **arguments)


def test_the_result_is_a_dict_that_shows_as_a_table():
    model = Ridge(optimizer="gd", learning_rate=0.01, max_iter=5, tol=None)
    runs = compare(model, X, y, alpha=[1, 10])
    assert isinstance(runs, dict) and list(pickle.loads(pickle.dumps(runs))) == list(runs)
    table = runs.table()
    assert table["alpha"] == ["1", "10"] and table["iterations"] == [5, 5]
    above = [run.cost(X, y) - Ridge(run.alpha).fit(X, y).cost(X, y) for run in runs.values()]
    assert_allclose(table["above the minimum"], above)
    assert [line.split()[0] for line in str(runs).splitlines()] == ["alpha", "1", "10"]
    runs["<b>mine</b>"] = Ridge().fit(X, y)
    assert "<td>&lt;b&gt;mine&lt;/b&gt;</td>" in runs._repr_html_()
    runs["not a model"] = 3
    assert runs._repr_html_() is None and str(runs) == repr(runs)


def test_other_features_have_another_minimum():
    x = np.linspace(0, 6, 60)[:, None]
    model = make_pipeline(
        KBinsDiscretizer(strategy="uniform"), Ridge(0.1, optimizer="gd", max_iter=20, tol=None)
    )
    swept, alone = (
        list(compare(model, x, np.sin(x[:, 0]), kbinsdiscretizer__n_bins=bins).values())[-1][-1]
        for bins in ([2, 20], [20])
    )
    assert known_minima([swept]) == pytest.approx(known_minima([alone]))


@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
def test_shuffled_rows_or_targets_are_other_data(storage):
    rng = np.random.default_rng(0)
    X, y, order = np.eye(5)[rng.integers(5, size=50)], rng.normal(size=50), rng.permutation(50)
    pairs = (storage(X), y), (storage(X), y[order]), (storage(X[order]), y), (X, y)
    assert by_cost([Ridge(optimizer="gd").fit(*each) for each in pairs]) == [[0, 3], [1], [2]]


def test_a_race_shows_the_settings_that_auto_chose():
    model = Ridge(learning_rate=0.01, max_iter=3, tol=None)
    runs = compare(model, X, y, optimizer=["gd", Momentum(beta=0)])
    assert [label.split(", ")[1:] for label in runs] == [["batch_size=40"], ["batch_size=32"]]
    assert runs.table()["batch_size"] == ["40", "32"]
    assert runs["optimizer=gd"] is runs["optimizer=gd, batch_size=40"]
    with pytest.raises(KeyError):
        runs["optimizer=adam"]
    fair = compare(model, X, y, optimizer=["gd", Momentum(beta=0)], batch_size=8)
    assert "batch_size" not in fair.table() and "optimizer=gd" in list(fair)


def test_the_settings_in_a_label_repeat_the_run():
    model = Ridge(max_iter=3, tol=None, random_state=0)
    runs = compare(model, X, y, optimizer=["gd", "sgd", "adam"])
    table = runs.table()
    assert table["schedule"] == ["constant", "adaptive", "adaptive"]
    for i, run in enumerate(runs.values()):
        again = Ridge(**run.get_params(deep=False)).set_params(
            batch_size=int(table["batch_size"][i]),
            learning_rate=float(table["learning_rate"][i]),
            schedule=table["schedule"][i],
        )
        assert_allclose(again.fit(X, y).coef_, run.coef_, rtol=2e-3)


def test_a_swept_auto_shows_its_value_and_brings_its_own_differences():
    model = make_pipeline(StandardScaler(), Ridge())
    table = compare(model, X, y, ridge__learning_rate=["auto", 0.5]).table()
    assert table["optimizer"][1] == "gd" != table["optimizer"][0]
    assert table["tol"] == ["1e-06", "0.001"]
    runs = compare(model, X, y, optimizer="gd", ridge__learning_rate=["auto", 0.5])
    rate = runs["ridge__learning_rate=auto"][-1].history_["learning_rate"][1]
    assert runs.table()["ridge__learning_rate"] == [f"auto ({rate:.4g})", "0.5"]


def test_a_comparison_saved_without_resolved_settings_loads():
    runs = compare(Ridge(), X, y, alpha=[1, 2])
    table = runs.table()
    del runs.resolved  # as release 0.2.0 saved it
    loaded = pickle.loads(pickle.dumps(runs))
    assert loaded.table() == table and loaded.resolved == {"alpha=1": {}, "alpha=2": {}}
