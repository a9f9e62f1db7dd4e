"""Data as people hold it, and bad input."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_linear_edu import ElasticNet, Lasso, LinearRegression, LogisticRegression, Ridge
from sklearn_linear_edu.optimizers import Adam

rng = np.random.default_rng(0)
X = rng.integers(0, 2, (40, 3)).astype(float)
Y = (X @ [1, -1, 2] + rng.normal(size=40) > 1) * 1
TABLE = pd.DataFrame(X, columns=["a", "b", "c"])


def untidy(X):
    """CSR with unsorted int64 indices, in which each entry is stored as two halves."""
    indices = np.tile([2, 0, 1, 1, 0, 2], len(X)).astype(np.int64)
    data = X[:, [2, 0, 1, 1, 0, 2]].ravel() / 2
    return sp.csr_array((data, indices, np.arange(len(X) + 1) * 6), shape=X.shape)


FORMS = {
    "list": X.tolist(),
    **{kind: X.astype(kind) for kind in ["int8", "uint64", "bool", "float16", "object", ">f8"]},
    "fortran": np.asfortranarray(X),
    "strided": np.repeat(X, 2, axis=1)[:, ::2],
    **{
        kind: sp.coo_array(X).asformat(kind)
        for kind in ["csr", "csc", "coo", "lil", "dok", "bsr", "dia"]
    },
    "sparse bool": sp.csr_matrix(X.astype(bool)),
    "untidy": untidy(X),
    **{kind: TABLE.astype(kind) for kind in ["Float64", "Int64", "boolean", "double[pyarrow]"]},
    "mixed": TABLE.astype({"a": bool, "b": "Int8", "c": "category"}),
    "polars": pl.DataFrame({"a": X[:, 0] > 0, "b": X[:, 1].astype(int), "c": X[:, 2]}),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_x_gives_the_same_fit_and_stays_untouched(form):
    before = pickle.dumps(FORMS[form].data if form == "untidy" else 0)
    for model in (
        Ridge(),
        Lasso(0.01),
        LogisticRegression(),
        LogisticRegression(optimizer="sgd", random_state=0),
    ):
        expected = model.fit(X, Y).coef_, model.predict(X)
        assert_allclose(model.fit(FORMS[form], Y).coef_, expected[0], atol=1e-9)
        assert_allclose(model.predict(FORMS[form]), expected[1], atol=1e-9)
    assert before == pickle.dumps(FORMS[form].data if form == "untidy" else 0)


@pytest.mark.parametrize(
    "y",
    [
        pd.Series(Y, dtype="boolean"),
        pd.Series(Y, dtype="Int64"),
        pd.Series(Y).map({0: "no", 1: "yes"}).astype("category"),
        pd.Series(Y).map({0: "no", 1: "yes"}).astype("string[pyarrow]"),
        pl.Series(np.array(["no", "yes"])[Y]).cast(pl.Categorical),
        Y.astype(object),
        list(Y * 1.0),
    ],
)
def test_every_form_of_labels(y):
    model, plain = LogisticRegression().fit(X, y), LogisticRegression().fit(X, Y)
    assert_array_equal(model.coef_, plain.coef_)
    labels = sorted(set(np.array(list(y)).tolist()))
    assert [(type(v), v) for v in model.predict(X).tolist()] == [
        (type(labels[k]), labels[k]) for k in plain.predict(X)
    ]
    assert model.score(X, y) == plain.score(X, Y)


@pytest.mark.parametrize("name", ["auto", "adam", "saga"])
@pytest.mark.parametrize("dtype", [np.float64, np.uint8])
def test_read_only_memory_maps(tmp_path, name, dtype):
    arrays = {"X": X.astype(dtype), "y": Y * 1.0, "sample_weight": np.arange(40.0)}
    for key, array in arrays.items():
        np.save(tmp_path / key, array)
    mapped = {key: np.load(tmp_path / f"{key}.npy", mmap_mode="r") for key in arrays}
    model = Ridge(optimizer=name, random_state=0)
    assert_allclose(model.fit(**mapped).coef_, model.fit(**arrays).coef_, atol=1e-10)


def with_entry(value):
    table = TABLE.copy()
    table.loc[3, "b"] = value
    return table


BAD = [
    ({"X": with_entry(np.nan)}, "NaN .* column 'b'"),
    ({"X": with_entry(np.nan).astype("Float64")}, "NaN .* column 'b'"),
    ({"X": sp.csr_array(with_entry(np.inf))}, "infinity in column 1"),
    ({"X": with_entry(1e200)}, "too large"),
    ({"X": np.ma.masked_equal(X, 1)}, "masked"),
    ({"X": TABLE.assign(town="Oslo")}, "not numbers: .'town'"),
    ({"X": TABLE.assign(day=pd.Timestamp(0))}, "not numbers: .'day'"),
    ({"X": pl.DataFrame({"town": ["Oslo"] * 40})}, "not numbers: .'town'"),
    ({"X": X[:0], "y": Y[:0]}, "0 sample"),
    ({"y": Y[:-1]}, "40 rows and y has 39"),
    ({"y": 0 * Y}, "only one class"),
    ({"y": np.eye(2)[Y]}, "one-hot"),
    ({"y": Y + 0.5}, "continuous"),
    ({"y": ["a", "b"] * 19 + ["a", np.nan]}, "NaN"),
    ({"y": ["a", 1] * 20}, "all strings or all numbers"),
    ({"sample_weight": -np.ones(40)}, "sample_weight must not be negative"),
    ({"sample_weight": np.zeros(40)}, "weights.* are zero"),
    ({"sample_weight": np.ones(3)}, "sample_weight has shape"),
    ({"coef_init": [1.0]}, "coef_init has shape"),
    ({"X_val": X}, "together"),
    ({"X": X, "X_val": X, "y_val": Y + 1}, "not among the classes"),
]


@pytest.mark.parametrize(("change", "message"), BAD)
def test_bad_data_is_named_and_loses_nothing(change, message):
    model = LogisticRegression().fit(TABLE, Y)
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match=message):
        model.fit(**{"X": TABLE, "y": Y, **change})
    assert pickle.dumps(model) == before


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (Ridge(optimizer="adma"), "Did you mean 'adam'"),
        (Ridge(optimizer=Adam), r"Adam\(\)"),
        (Ridge(optimizer=Adam(beta1=1)), "beta1"),
        (Ridge(np.nan), "'alpha'"),
        (Ridge([1, 2]), "'alpha'"),
        (Ridge(penalty_factor=[1, -1, 1]), "penalty_factor"),
        (Ridge(batch_size=0), "'batch_size'"),
        (Ridge(schedule="cosine"), "'schedule'"),
        (Ridge(schedule=lambda t: -1), r"schedule\(1\)"),
        (Ridge(learning_rate=0), "'learning_rate'"),
        (ElasticNet(l1_ratio=2), "'l1_ratio'"),
        (LogisticRegression(2, C=3), "both set"),
        (LogisticRegression(class_weight={5: 1}), "class_weight"),
        (LogisticRegression(class_weight={0: -1}), "class_weight"),
        (LogisticRegression(optimizer="lars"), "squared loss.*would work: auto, .*newton"),
        (Lasso(optimizer="lbfgs"), "would work: .*cd"),
        (LinearRegression(positive=True, optimizer="closed_form"), "would work"),
        (Ridge(optimizer="closed_form", early_stopping=True), "early_stopping"),
    ],
)
def test_bad_parameters_are_named(model, message):
    with pytest.raises((ValueError, TypeError), match=message):
        model.fit(X, Y)


def test_reordered_columns_at_predict():
    with pytest.raises(ValueError, match="same order"):
        Ridge().fit(TABLE, Y).predict(TABLE[["b", "a", "c"]])


def test_requests_that_would_outgrow_memory_are_refused_but_auto_copes():
    wide = sp.random_array((20_000, 1_000_000), density=2e-6, format="csr", random_state=rng)
    y = np.arange(20_000) % 2
    for model in (
        LogisticRegression(optimizer="newton"),
        Ridge(optimizer="closed_form"),
        Ridge(optimizer="sgd", keep_path="update"),
    ):
        with pytest.raises(ValueError, match=r"[\d.]+ GiB of memory.* [Uu]se "):
            model.fit(wide, y)
    assert LogisticRegression().fit(wide, y).converged_
