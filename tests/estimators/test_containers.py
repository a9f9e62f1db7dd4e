"""Containers and dtypes that a plain conversion to float64 would misread."""

from datetime import date, timedelta

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_linear_edu import ElasticNet, Lasso, LinearRegression, LogisticRegression, Ridge
from sklearn_linear_edu.analysis import bias_variance, regularization_path
from sklearn_linear_edu.basis import GaussianBasis

DAYS, Y = np.arange("2024-01-01", "2024-01-11", dtype="datetime64[D]"), np.arange(10.0)
DATED = {
    "days": DAYS[:, None],
    "seconds": DAYS[:, None].astype("M8[s]"),
    "missing": np.full((10, 1), np.datetime64("NaT", "D")),
    "durations": (DAYS - DAYS[0])[:, None],
    "list": [[day] for day in DAYS],
    "mixed list": [[1.0, day] for day in DAYS],
    "objects": np.array([[date(2024, 1, 1), timedelta(1)]] * 10),
    "record": DAYS.view([("day", "M8[D]")])[:, None],
    "object column": pd.DataFrame({"day": pd.Series(list(DAYS), dtype=object)}),
    "category": pd.DataFrame({"day": DAYS}).astype("category"),
    "period": pd.DataFrame({"day": pd.period_range("2024", periods=10)}),
    "arrow column": pd.DataFrame({"day": pd.array(DAYS.tolist(), "date32[pyarrow]")}),
    "arrow": pa.table({"day": DAYS.astype("M8[s]")}),
    "arrow batch": pa.record_batch({"x": Y, "wait": (DAYS - DAYS[0]).astype("m8[s]")}),
    "arrow dictionary": pa.table({"day": pa.array(DAYS).dictionary_encode()}),
    "polars": pl.DataFrame({"day": DAYS}),
    "xarray": xr.DataArray(DAYS[:, None].astype("M8[ns]")),
    "dask": da.from_array(DAYS[:, None]),
}


@pytest.mark.parametrize("form", DATED)
def test_dates_are_refused_in_any_container(form):
    width = len(DATED[form][0]) if "list" in form else DATED[form].shape[1]
    fitted = LinearRegression().fit(np.tile(Y[:, None], width), Y)
    for use in (lambda X: Ridge().fit(X, Y), fitted.predict, GaussianBasis().fit):
        with pytest.raises(ValueError, match="text, dates or other values that are not numbers"):
            use(DATED[form])


def test_dates_in_a_memory_map(tmp_path):
    np.save(tmp_path / "days", DAYS[:, None])
    with pytest.raises(ValueError, match="dates"):
        Ridge().fit(np.load(tmp_path / "days.npy", mmap_mode="r"), Y)


@pytest.mark.parametrize(
    "values", [DAYS, list(DAYS), np.array(list(DAYS), object), pd.Series(DAYS - DAYS[0])]
)
def test_dates_as_targets_or_weights(values):
    for use in (
        lambda: Ridge().fit(Y[:, None], values),
        lambda: Ridge().fit(Y[:, None], Y, values),
        lambda: bias_variance(Ridge(), Y[:, None], values),
    ):
        with pytest.raises(ValueError, match="dates or durations"):
            use()


def test_dates_may_be_labels_but_not_missing_ones():
    labels = DAYS[np.arange(10) // 5]
    assert (LogisticRegression().fit(Y[:, None], labels).predict(Y[:, None]) == labels).all()
    labels[0] = "NaT"
    with pytest.raises(ValueError, match="NaT"):
        LogisticRegression().fit(Y[:, None], labels)


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("dtype", [">f8", ">f4", ">i2", "f2", "longdouble", "unaligned"])
def test_a_large_memory_map_of_any_dtype_gives_the_native_fit(tmp_path, dtype, order):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 9, (45_000, 50)).astype(float, order=order)
    X[:, 0] += 1000
    y = (X - X.mean(axis=0)) @ rng.normal(size=50) / 20 + rng.logistic(size=len(X))
    layout = {"dtype": "f8", "offset": 3} if dtype == "unaligned" else {"dtype": dtype}
    mapped = np.memmap(tmp_path / "X", mode="w+", shape=X.shape, order=order, **layout)
    mapped[:] = X
    steps = {"optimizer": "sgd", "max_iter": 1, "tol": None, "random_state": 0}
    for model, target in [(Lasso(0.01), y), (LogisticRegression(), y > 0), (Ridge(**steps), y)]:
        expected = model.fit(X, target).coef_
        assert_allclose(model.fit(mapped, target).coef_, expected, atol=1e-6)
        assert model.score(mapped, target) == pytest.approx(model.score(X, target), abs=1e-4)


def test_other_byte_orders_in_memory():
    X = np.random.default_rng(0).normal(size=(10, 2)).astype("f4")
    model = Ridge().fit(X.astype(">f4"), Y.astype(">f8"), Y.astype(">i4"))
    assert model.coef_.dtype == np.float32
    assert_allclose(model.coef_, Ridge().fit(X, Y, Y).coef_)


@pytest.mark.parametrize(
    "wrap",
    [
        xr.DataArray,
        lambda X: xr.DataArray(X).chunk(4),
        lambda X: pd.DataFrame(X).astype("Sparse[float]"),
        lambda X: pd.DataFrame(X).astype(pd.SparseDtype(float, 1.0)),
        lambda X: pd.DataFrame(X).astype(pd.SparseDtype(float, 0.0)),
        lambda X: pa.table(dict(zip("ab", X.T, strict=True))),
    ],
)
def test_other_containers_give_the_plain_fit(wrap):
    X = np.random.default_rng(0).integers(0, 3, (10, 2)) * 1.0
    model = Ridge().fit(wrap(X), xr.DataArray(Y))
    assert_allclose(model.predict(wrap(X)), Ridge().fit(X, Y).predict(X))


def test_a_sparse_frames_missing_values_are_not_zeros():
    table = pd.DataFrame({"a": np.where(Y == 3, np.nan, Y)}).astype("Sparse[float]")
    with pytest.raises(ValueError, match=r"NaN .* column 'a'"):
        Ridge().fit(table, Y)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int64])
@pytest.mark.parametrize("optimizer", ["auto", "newton", "cd", "fista", "saga", "sgd"])
@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_unsorted_sparse_rows_are_left_as_they_are(l1_ratio, optimizer, dtype):
    """SciPy sorts them in place for some operations, which read-only buffers would refuse."""
    rng = np.random.default_rng(0)
    words = np.array(
        [[0, *rng.permutation(np.unique(rng.zipf(1.2, 60) % 299))[:5] + 1] for _ in range(80)]
    )
    values = np.column_stack([100 + np.arange(80) % 2, rng.integers(1, 4, (80, 5))]).astype(dtype)
    X = sp.csr_array((values.ravel(), words.ravel(), np.arange(0, 481, 6)), (80, 300))
    y, before = rng.integers(2, size=80), X.toarray()
    for buffer in (X.data, X.indices, X.indptr):
        buffer.flags.writeable = False
    assert not X.has_sorted_indices
    options = {"l1_ratio": l1_ratio, "optimizer": optimizer, "tol": None, "max_iter": 3}
    for model in (LogisticRegression(**options), ElasticNet(0.01, **options)):
        model.fit(X, y).predict(X)
    if optimizer == "auto":
        regularization_path(model.set_params(tol="auto", max_iter=None), X, y, alphas=[0.1, 0.01])
    assert_array_equal(X.toarray(), before)


def test_the_zeros_of_a_sparse_frame_are_not_read(monkeypatch):
    table = pd.get_dummies(np.arange(10) % 3, sparse=True, dtype=float)
    expected = Ridge().fit(table.to_numpy(), Y).coef_
    for method in ("__iter__", "tolist", "to_dense"):
        monkeypatch.setattr(pd.arrays.SparseArray, method, None)
    assert_allclose(Ridge().fit(table, Y).coef_, expected, atol=1e-6)


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical])
def test_digits_that_polars_holds_as_text_are_refused(dtype):
    with pytest.raises(ValueError, match=r"not numbers: \['postcode'\]"):
        Ridge().fit(pl.DataFrame({"postcode": ["1010", "2020"] * 5}).cast(dtype), Y)
