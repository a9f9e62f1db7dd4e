"""Dask rows are paired with their own targets and weights, or the data is refused."""

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_linear_edu import LinearRegression, Ridge
from sklearn_linear_edu.analysis import compare
from sklearn_linear_edu.metrics import confusion_rates
from sklearn_linear_edu.model_selection import PathSearchCV

rng = np.random.default_rng(0)
TABLE = pd.DataFrame(rng.normal(size=(400, 2)), columns=["a", "b"])
TABLE = TABLE.assign(y=TABLE.a + 2 * TABLE.b, w=rng.uniform(1, 2, 400), k=np.arange(400) % 20)
COLUMNS = ["a", "b"]
EXACT = LinearRegression().fit(TABLE[COLUMNS], TABLE.y)


def shuffled(kind):
    frame = dd.from_pandas(TABLE, npartitions=4)
    if kind == "index":
        return frame.set_index("k")
    merged = frame.merge(dd.from_pandas(pd.DataFrame({"k": range(20)}), npartitions=2), on="k")
    if kind == "filtered":
        return merged[merged.a > -1]
    return merged.fillna(0).assign(a=lambda f: f.a + 0).dropna() if kind == "cleaned" else merged


def assert_true_weights(X, y, weight=None):
    assert_allclose(LinearRegression().fit(X, y, weight).coef_, [1, 2])


TWO_RUNS = {
    "X persisted": lambda G: (G[COLUMNS].persist(), G.y),
    "y persisted": lambda G: (G[COLUMNS], G.y.persist()),
    "weights persisted": lambda G: (G[COLUMNS], G.y, G.w.persist()),
    "each persisted": lambda G: (G[COLUMNS].persist(), G.y.persist()),
    "y computed": lambda G: (G[COLUMNS].persist(), G.y.compute()),
    "arrays": lambda G: (G[COLUMNS].persist().values, G.y.persist().values),
    "X an array": lambda G: (G[COLUMNS].persist().values, G.y),
}


@pytest.mark.parametrize("kind", ["merge", "cleaned", "index"])
@pytest.mark.parametrize("case", TWO_RUNS)
def test_two_runs_of_a_shuffle_are_refused(case, kind):
    arguments = TWO_RUNS[case](shuffled(kind))
    model = LinearRegression().fit(np.eye(3, 2), [1, 2, 0]) if "array" in case else EXACT
    for use in (LinearRegression().fit, model.score):
        with pytest.raises(ValueError, match=r"Dask shuffle.*persist"):
            use(*arguments)


@pytest.mark.parametrize("kind", ["merge", "cleaned", "index"])
def test_one_run_of_a_shuffle_gives_the_true_weights(kind):
    frame = shuffled(kind)
    assert_true_weights(frame[COLUMNS], frame.y, frame.w)
    assert_true_weights(*dask.persist(frame[COLUMNS], frame.y, frame.w))
    kept = frame.persist()
    assert_true_weights(kept[COLUMNS].persist(), kept.y)
    assert_true_weights(kept[COLUMNS], kept.y.compute())
    assert_true_weights(kept[kept.a > 0][COLUMNS].persist(), kept[kept.a > 0].y)


@pytest.mark.parametrize("case", TWO_RUNS)
def test_a_filtered_merge_gives_the_true_weights_or_is_refused(case):
    try:
        assert_true_weights(*TWO_RUNS[case](shuffled("filtered")))
    except ValueError as error:
        assert "Dask shuffle" in str(error)


def test_frames_that_keep_their_order_may_be_persisted_separately(tmp_path):
    frame = dd.from_pandas(TABLE, npartitions=4)
    frame.to_csv(tmp_path / "*.csv", index=False)
    # The boundaries are given, because Dask could otherwise sample new ones for X and for y.
    by_unique_key = frame.assign(key=frame.w).set_index("key", divisions=[1, 1.3, 1.5, 1.8, 2])
    for each in (frame, dd.read_csv(tmp_path / "*.csv"), by_unique_key):
        assert_true_weights(each[COLUMNS].persist(), each.y)
        assert_true_weights(each[COLUMNS].persist(), each.y.persist())


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("name", ["X", "y", "sample_weight"])
def test_a_reordered_argument_is_refused(name, seed):
    rng = np.random.default_rng(seed)
    table = TABLE.set_axis([f"row {i:03}" for i in range(400)]) if seed % 2 else TABLE
    given = {"X": table[COLUMNS], "y": table.y, "sample_weight": table.w}
    given[name] = given[name].iloc[rng.permutation(400)]
    for key, values in given.items():
        if key == "X" or rng.random() < 0.6:
            given[key] = dd.from_pandas(values, npartitions=int(rng.integers(2, 4)), sort=False)
    for use in (LinearRegression().fit, EXACT.score):
        with pytest.raises(ValueError, match="different orders"):
            use(**given)


def test_the_same_order_in_other_blocks_is_accepted():
    table = TABLE.sample(frac=1, random_state=0)
    X = dd.from_pandas(table[COLUMNS], npartitions=3, sort=False)
    assert_true_weights(X, dd.from_pandas(table.y, npartitions=5, sort=False), table.w)


def test_tools_that_compute_each_argument_separately_refuse_a_shuffle():
    frame, model = shuffled("merge"), make_pipeline(StandardScaler(), LinearRegression())
    for X in (frame[COLUMNS], frame[COLUMNS].compute()):
        with pytest.raises(ValueError, match="same run of a Dask shuffle"):
            compare(model, X, frame.y)
    with pytest.raises(ValueError, match="same run of a Dask shuffle"):
        confusion_rates(frame.y > 0, frame.a > 0)


def test_a_search_takes_a_dask_y_only_as_an_array():
    search, y = PathSearchCV(Ridge(), {"alpha": [1e-9, 1]}, cv=2), dd.from_pandas(TABLE.y, 2)
    with pytest.raises(TypeError, match="to_dask_array"):
        search.fit(TABLE[COLUMNS], y)
    assert search.fit(TABLE[COLUMNS], y.to_dask_array(lengths=True)).best_score_ > 0.999


def test_rows_that_were_reordered_and_then_cut_into_other_blocks_are_refused():
    frame = dd.from_pandas(TABLE, npartitions=4)
    X = frame.sample(frac=1, random_state=0)[COLUMNS].repartition(npartitions=2)
    with pytest.raises(ValueError, match="same row labels in different orders"):
        LinearRegression().fit(X, frame.y)


def test_a_y_in_memory_must_hold_the_persisted_values_and_not_only_their_name():
    kept = shuffled("merged").persist()
    y = kept.y.compute()
    assert_true_weights(kept[COLUMNS], y.rename("target"))
    with pytest.raises(ValueError, match="persisted or computed separately"):
        LinearRegression().fit(kept[COLUMNS], pd.Series(y.to_numpy()[::-1], y.index, name="y"))
