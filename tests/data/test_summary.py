"""A summary of the rows must keep dependent columns dependent, or say how far off they are."""

import dask.array as da
import numpy as np
import pytest
import scipy.sparse as sp

from sklearn_linear_edu import GeneralizedRegressor, LinearRegression
from sklearn_linear_edu.data.design import Design
from sklearn_linear_edu.data.rows import Rows
from sklearn_linear_edu.data.sparse import Sparse
from sklearn_linear_edu.data.summary import Summary
from sklearn_linear_edu.penalties import GroupLasso

N_LEVELS, N_OTHERS = 4, 20


def with_dummies(n_rows, seed, common=0.0):
    """Return a full set of dummies beside other columns, which share a ``common`` part, and a y."""
    rng = np.random.default_rng(seed)
    others = rng.normal(size=(n_rows, N_OTHERS)) + common * rng.normal(size=(n_rows, 1))
    X = np.c_[np.eye(N_LEVELS)[rng.integers(N_LEVELS, size=n_rows)], others]
    return X, 5 * X[:, 0] + X[:, N_LEVELS] + rng.normal(size=n_rows)


def dummies_unpenalized(penalty, n_dummies):
    if penalty == "groups":
        penalty = GroupLasso(np.r_[[0] * n_dummies, 1 + np.arange(N_OTHERS) // 4])
    factor = [0] * n_dummies + [1] * N_OTHERS
    return GeneralizedRegressor(0.05, penalty=penalty, penalty_factor=factor)


@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("n_rows, common", [(300, 30), (3000, 30), (20_000, 0)])
@pytest.mark.parametrize("penalty", ["l2", "l1", "elasticnet", "groups"])
def test_a_full_set_of_unpenalized_dummies_fits_as_well_as_all_but_one(
    penalty, n_rows, common, storage
):
    for seed in range(5):
        X, y = with_dummies(n_rows, seed, common)
        full = dummies_unpenalized(penalty, N_LEVELS).fit(storage(X), y)
        fewer = dummies_unpenalized(penalty, N_LEVELS - 1).fit(X[:, 1:], y)
        assert np.abs(full.coef_).max() < 20
        assert full.cost(X, y) == pytest.approx(fewer.cost(X[:, 1:], y), rel=1e-6)


def test_dummies_add_up_to_0_in_the_root_although_their_means_are_rounded():
    # So few columns go through QR. The means of sparse columns are summed one row at a time.
    X = sp.csr_array(np.eye(3)[np.arange(30_000) % 7 % 3])
    rows = Rows(Design(Sparse(X), False), np.ones((30_000, 1)), np.full(30_000, 1 / 30_000))
    assert np.abs(Summary.of(rows).root[:, :3].sum(axis=1)).max() < 1e-14


def test_dummies_do_not_drift_together_beside_columns_with_large_means():
    # A level that the fit never saw has the weight 0, so a shift would spoil its predictions.
    for seed in range(5):
        X, y = with_dummies(20_000, seed)
        X[:, N_LEVELS:] = X[:, N_LEVELS:] * np.geomspace(0.01, 100, N_OTHERS) + 1000
        model = dummies_unpenalized("l1", N_LEVELS).fit(sp.csr_array(X), y)
        assert np.abs(model.coef_[:N_LEVELS]).max() < 6


@pytest.mark.parametrize("n_columns", [N_LEVELS + 1, N_LEVELS + N_OTHERS])
@pytest.mark.parametrize("source", ["dask", "sparse chunks"])
def test_merged_summaries_give_dummies_the_weights_of_one_fit(source, n_columns):
    for seed in range(3):
        X, y = with_dummies(30_000, seed)
        X, model = X[:, :n_columns], LinearRegression(optimizer="closed_form")
        if source == "dask":
            model.fit(da.from_array(X, (10_000, -1)), da.from_array(y, 10_000))
        else:
            for rows in np.split(np.arange(30_000), 3):
                model.partial_fit(sp.csr_array(X[rows]), y[rows])
        np.testing.assert_allclose(model.coef_, LinearRegression().fit(X, y).coef_, atol=1e-8)


@pytest.mark.parametrize("common", [30, 100, 300])
def test_a_duplicate_among_correlated_columns_stays_one_across_chunks(common):
    X, y = with_dummies(12_000, 0, common)
    X = np.c_[X[:, N_LEVELS:], X[:, N_LEVELS]]
    model = LinearRegression().fit(da.from_array(X, (6000, -1)), da.from_array(y, 6000))
    assert model.rank_ == N_OTHERS
    assert model.coef_[0] == pytest.approx(model.coef_[-1], rel=1e-6)


@pytest.mark.parametrize("common", [0, 3, 100])
def test_the_rank_across_chunks_leaves_out_the_last_dummy_and_a_sum(common):
    for seed in range(6):
        X, y = with_dummies(12_000, seed, common)
        X = np.c_[X, X[:, -3:].sum(axis=1)]
        model = LinearRegression().fit(da.from_array(X, (6000, -1)), da.from_array(y, 6000))
        assert model.rank_ == N_LEVELS - 1 + N_OTHERS


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_stream_of_tiny_chunks_with_huge_means_and_a_duplicate_reaches_the_minimum():
    rng = np.random.default_rng(2)
    X = rng.normal(size=(60, 12)) + 1e9 * (np.arange(12) % 2)
    X, y = np.c_[X, X[:, 0]] * np.geomspace(1e-3, 1e3, 13), rng.normal(size=60)
    model = LinearRegression(fit_intercept=False, optimizer="closed_form")
    for rows in np.split(np.arange(60), 12):
        model.partial_fit(X[rows], y[rows])
    whole = LinearRegression(fit_intercept=False).fit(X, y)
    assert model.cost(X, y) == pytest.approx(whole.cost(X, y), rel=1e-5)
