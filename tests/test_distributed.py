"""Fits on a real cluster of worker processes."""

import os
import subprocess
import sys
import warnings

import dask
import dask.array as da
import dask.dataframe as dd
import joblib
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV

from sklearn_linear_edu import (
    ElasticNet,
    GeneralizedClassifier,
    GeneralizedRegressor,
    Lasso,
    LinearRegression,
    LogisticRegression,
    Ridge,
)
from sklearn_linear_edu.exceptions import SeparationWarning
from sklearn_linear_edu.inference import summary

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("cluster")]
rng = np.random.default_rng(0)
X = rng.normal(size=(400, 4)) * (rng.random((400, 4)) < 0.6)
Y = X @ [1, -1, 0.5, 0] + rng.normal(size=400)
X, Y = X[Y.argsort()], np.sort(Y)  # so that blocks lack classes
LABELS = np.array(["low", "mid", "top"])[np.digitize(Y, [-0.7, 0.7])]
WEIGHT = rng.integers(0, 4, 400) * 1.0
CHUNKS = (90, 0, 250, 60)


@pytest.fixture(scope="module")
def cluster():
    from distributed import LocalCluster

    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1"}
    with LocalCluster(dashboard_address="127.0.0.1:0", **options) as cluster:
        yield cluster


@pytest.fixture
def client(cluster):
    from distributed import Client

    with Client(cluster) as client:
        yield client


def blocks(array, chunks=CHUNKS):
    return da.from_array(array, (chunks, *array.shape[1:]))


def target(model):
    return LABELS if isinstance(model, LogisticRegression) else Y


def assert_same_minimum(model, X_far, y_far, weight=None, far_weight=None, tol=1e-6):
    y = target(model)
    best = clone(model).set_params(optimizer="auto", batch_size="auto").fit(X, y, weight)
    far = clone(model).fit(X_far, y_far, far_weight)
    assert far.converged_
    cost = best.cost(X, y, weight, coef=far.coef_, intercept=far.intercept_)
    assert cost == pytest.approx(best.cost(X, y, weight), rel=tol)


@pytest.mark.parametrize(
    "model",
    [
        LinearRegression(),
        LinearRegression(positive=True),
        Ridge(),
        Lasso(0.05),
        ElasticNet(0.05),
        LogisticRegression(class_weight="balanced"),
        LogisticRegression(5, l1_ratio=1),
        LogisticRegression(0, multi_class="ovr"),
        *(Ridge(optimizer=name) for name in ["closed_form", "newton", "lbfgs", "ista", "fista"]),
        *(LogisticRegression(100, optimizer=name) for name in ["lbfgs", "fista"]),
    ],
    ids=repr,
)
def test_equals_the_fit_in_memory(client, model):
    assert_same_minimum(model, blocks(X), blocks(target(model)), WEIGHT, blocks(WEIGHT))


@pytest.mark.parametrize("name", ["gd", "nesterov", "adagrad"])
def test_full_batch_rules(client, name):
    model = Ridge(optimizer=name, batch_size=None)
    assert_same_minimum(model, blocks(X), blocks(Y), tol=1e-3)


def test_sparse_blocks_unknown_sizes_and_other_cuts(client):
    sparse = blocks(X).map_blocks(sp.csr_matrix)
    assert_same_minimum(LogisticRegression(), sparse, LABELS)
    everything = blocks(np.ones(400, bool))
    assert_same_minimum(Ridge(), blocks(X)[everything], blocks(Y)[everything])
    assert_same_minimum(Ridge(), blocks(X)[everything], blocks(Y, 70), WEIGHT, WEIGHT)
    assert_same_minimum(Lasso(0.1), da.from_array(X, (150, 2)), blocks(Y))


def test_dataframes_and_lazy_predictions(client):
    table = pd.DataFrame(X, columns=list("abcd"))
    frame = dd.from_pandas(table.assign(y=LABELS), npartitions=3)
    model = LogisticRegression(tol=1e-20).fit(frame[list("abcd")], frame.y)
    local = LogisticRegression(tol=1e-20).fit(table, LABELS)
    assert list(model.feature_names_in_) == list("abcd")
    lazy = model.predict_proba(frame[list("abcd")])
    assert isinstance(lazy, da.Array)
    assert_allclose(lazy.compute(), local.predict_proba(table), rtol=0, atol=1e-9)
    assert_allclose(lazy.compute(), model.predict_proba(table), atol=1e-14)
    assert model.cost(table, LABELS) == pytest.approx(local.cost(table, LABELS), rel=1e-6)
    assert_array_equal(model.predict(frame[list("abcd")]).compute(), local.predict(table))
    assert model.score(frame[list("abcd")], frame.y) == local.score(table, LABELS)
    with pytest.raises(ValueError, match="feature names"):
        model.predict(frame[list("badc")])
    with pytest.raises(ValueError, match=r"not numbers: \['y'\]"):
        LogisticRegression().fit(frame, frame.y)
    assert_allclose(Ridge().fit(X, Y).predict(blocks(X)).compute(), Ridge().fit(X, Y).predict(X))


def shuffled_frames():
    table = pd.DataFrame(X, columns=list("abcd")).assign(y=X @ [1, 2, 0, -1], k=np.arange(400) % 7)
    frame = dd.from_pandas(table.assign(weight=WEIGHT), npartitions=4)
    keys = dd.from_pandas(pd.DataFrame({"k": range(7), "extra": 1.0}), npartitions=2)
    return {
        "merge": frame.merge(keys, on="k", broadcast=False),
        "filter": frame.merge(keys, on="k", broadcast=False).query("a > -1"),
        "sort": frame.sort_values("k"),
        "index": frame.set_index("k"),
    }


@pytest.mark.parametrize("scheduler", ["threads", "cluster"])
@pytest.mark.parametrize("kind", ["merge", "filter", "sort", "index"])
def test_x_and_y_from_one_shuffle_stay_paired(request, scheduler, kind):
    if scheduler == "cluster":
        request.getfixturevalue("client")
    with dask.config.set({"dataframe.shuffle.method": "disk"} if scheduler == "threads" else {}):
        frame = shuffled_frames()[kind]
        features, y = frame[list("abcd")].fillna(0), 2 * frame.y
        model = LinearRegression().fit(features, y, frame.weight)
        assert_allclose(model.coef_, [2, 4, 0, -2], atol=1e-12)
        assert model.score(features, y, frame.weight) == pytest.approx(1, abs=1e-12)


def test_two_runs_of_a_shuffle_are_refused(client):
    frame, model = shuffled_frames()["merge"], Ridge().fit(X, Y)
    features = frame[list("abcd")].values
    for y in (frame.y.values, frame.y, Y):
        for use in (Ridge().fit, model.score):
            with pytest.raises(ValueError, match=r"same run of a Dask shuffle.*persist"):
                use(features, y)
    table, kept = frame[[*"abcd", "y"]].values, frame.persist()
    for features, y in [(table[:, :4], table[:, 4]), (kept[list("abcd")].values, kept.y.values)]:
        assert_allclose(LinearRegression().fit(features, y).coef_, [1, 2, 0, -1], atol=1e-12)


def test_a_blocks_own_range_does_not_matter():
    y, chunks = np.append(1e-200, Y[1:]), (1, 399)
    model = Ridge().fit(blocks(X, chunks), blocks(y, chunks))
    assert_allclose(model.coef_, Ridge().fit(X, y).coef_)


def test_outliers_in_a_later_block():
    far = X.copy()
    far[300, 1] = 1e20
    with dask.config.set(scheduler="sync"):
        model = LogisticRegression().fit(blocks(far), blocks(LABELS))
        best = LogisticRegression().fit(far, LABELS).cost(far, LABELS)
        assert model.cost(far, LABELS) == pytest.approx(best, rel=1e-6)
        svm = GeneralizedClassifier(0.01, loss="squared_hinge")
        best = clone(svm).fit(far, LABELS).cost(far, LABELS)
        assert svm.fit(blocks(far), blocks(LABELS)).cost(far, LABELS) == pytest.approx(best, 1e-6)
        far[300] = 1e20
        with pytest.warns(ConvergenceWarning, match="Row 300 holds"):
            Ridge().fit(blocks(far), blocks(Y))


def test_clear_errors(client):
    broken = X.copy()
    broken[300, 2] = np.nan
    with pytest.raises(ValueError, match=r"X contains NaN .* column 2"):
        Ridge().fit(blocks(broken), blocks(Y))
    for name in ["sgd", "adam", "saga"]:
        with pytest.raises(ValueError, match=r"cannot be distributed.*gd.*lbfgs"):
            Ridge(optimizer=name).fit(blocks(X), blocks(Y))
    with pytest.raises(ValueError, match="inconsistent numbers"):
        Ridge().fit(blocks(X), Y[:-1])
    shuffled = pd.DataFrame(X).assign(y=Y).sample(frac=1, random_state=0)
    with pytest.raises(ValueError, match="different orders"):
        Ridge().fit(dd.from_pandas(shuffled[[0, 1]], npartitions=3), shuffled.y)
    with pytest.warns(SeparationWarning):
        LogisticRegression(0).fit(blocks(X), blocks(X[:, 0] > 0.1))


def test_a_worker_that_ends_mid_fit_changes_nothing(client, tmp_path):
    def read(block):
        reads = len(list(tmp_path.iterdir()))
        (tmp_path / f"{reads}-{os.getpid()}").touch()
        if reads >= 20 and not (tmp_path / "ended").exists():
            (tmp_path / "ended").touch()
            os._exit(1)
        return block

    calm = LogisticRegression().fit(blocks(X), blocks(LABELS))
    shaken = LogisticRegression().fit(blocks(X).map_blocks(read, meta=X[:0]), blocks(LABELS))
    assert (tmp_path / "ended").exists()
    assert_array_equal(shaken.coef_, calm.coef_)
    client.wait_for_workers(2)


def test_grid_search_on_the_cluster(client):
    search = GridSearchCV(LogisticRegression(), {"alpha": [0.1, 100]}, cv=2, n_jobs=2)
    with joblib.parallel_config(backend="dask"):
        far = clone(search).fit(X, LABELS).cv_results_["mean_test_score"]
    assert_array_equal(
        far, search.set_params(n_jobs=1).fit(X, LABELS).cv_results_["mean_test_score"]
    )


def test_dask_is_not_imported_without_dask_input():
    code = (
        "import sys, sklearn_linear_edu as e; e.Ridge().fit([[0], [1]], [0, 1]).predict([[2]]); "
        "assert 'dask' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_sort_is_only_warned_of_and_a_shuffled_total_is_harmless():
    table = pd.DataFrame(X, columns=list("abcd")).assign(y=Y, key=rng.permutation(400))
    frame, expected = dd.from_pandas(table, npartitions=4), Ridge().fit(X, Y).coef_
    indexed = frame.set_index("key")
    with pytest.warns(UserWarning, match="If the sort has ties"):
        model = Ridge().fit(indexed[list("abcd")].values, indexed.y.compute().to_numpy())
    assert_allclose(model.coef_, expected)
    one = frame.key.value_counts(split_out=2).max()
    assert_allclose(Ridge().fit(frame[list("abcd")] / one, frame.y).coef_, expected)


@pytest.mark.parametrize("method", ["classical", "robust"])
@pytest.mark.parametrize(
    "model, n_values",
    [
        (LinearRegression(), 9),
        (LogisticRegression(0), 2),
        (LogisticRegression(0), 3),
        (LogisticRegression(0, multi_class="ovr"), 3),
        (GeneralizedRegressor(loss="poisson", alpha=0), 4),
    ],
)
def test_a_summary_is_that_of_the_same_rows_in_memory(model, n_values, method):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(300, 3)) + 2, rng.integers(n_values, size=300)
    blocks = da.from_array(X, chunks=(100, 3))
    found, expected = (summary(model.fit(X, y), each, y, method=method) for each in (blocks, X))
    for name in ("coef", "std_error", "aic", "r2"):
        assert_allclose(getattr(found, name), getattr(expected, name), rtol=1e-5)


@pytest.mark.parametrize("chunks", [(100, 100, 100), (1, 299)])
@pytest.mark.parametrize("n_sampled, first", [(200, 1), (12, 1), (4, 1), (300, 1e5)])
def test_a_survey_has_the_same_rows_and_flaws_as_in_memory(n_sampled, first, chunks):
    rng = np.random.default_rng(0)
    X, y, weight = rng.normal(size=(300, 3)), rng.normal(size=300), rng.uniform(1, 2, 300)
    weight[0], weight[n_sampled:] = first, 0
    model = LinearRegression().fit(X, y, weight)
    with warnings.catch_warnings(action="ignore"):
        found, expected = (
            summary(model, each, y, sample_weight=weight, weight_kind="sampling")
            for each in (da.from_array(X, chunks=(chunks, 3)), X)
        )
    assert found.n_samples == n_sampled
    assert (found.problems, found.remarks) == (expected.problems, expected.remarks)
    assert_allclose(found.std_error, expected.std_error, rtol=1e-6)
