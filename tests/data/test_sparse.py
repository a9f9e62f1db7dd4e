"""Sparse storage."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

from benchmarks.cases.generated import one_hot as random_one_hot
from sklearn_linear_edu import ElasticNet, Lasso
from sklearn_linear_edu.data.design import Design
from sklearn_linear_edu.data.sparse import as_sparse
from sklearn_linear_edu.estimators.problem import problem_of
from tests.support import large


@pytest.mark.parametrize("n_outputs", [1, 3])
def test_its_operations_equal_those_of_a_dense_array(n_outputs, either_way):
    rng = np.random.default_rng(0)
    A = rng.normal(size=(40, 30)) * (rng.random((40, 30)) < 0.2)
    A[[0, 7, -1]], A[:, [0, 9, -1]] = 0.0, 0.0
    X = as_sparse(sp.csr_array(A))
    W, R, columns = (
        rng.normal(size=(n_outputs, 30)),
        rng.normal(size=(40, n_outputs)),
        np.r_[0:30:3],
    )
    assert_allclose(X.times(W), A @ W.T)
    assert_allclose(X.transposed_times(R), R.T @ A)
    assert_allclose(X.moments(np.full(40, 1 / 40)), [A.mean(axis=0), A.var(axis=0)])
    assert_allclose(X.gram(R[:, 0] ** 2), A.T * R[:, 0] ** 2 @ A, atol=1e-12)
    assert_array_equal(X.take_columns(columns).to_array(), A[:, columns])
    for ones in (False, True):
        lines = Design(X, ones, scale=W[0]).by_columns(columns)[0]
        assert_array_equal(lines.as_csr().toarray().T, np.c_[A * W[0], np.full(40, ones)])


@pytest.mark.parametrize("form", [sp.csr_array, sp.csc_matrix])
@pytest.mark.parametrize(
    ("array", "place", "value"),
    [("indices", 2, 10**6), ("indices", 0, -1), ("indptr", 1, 10**6), ("indptr", -1, 10**6)],
)
def test_a_damaged_matrix_is_refused_before_anything_reads_it(form, array, place, value):
    X, y = form(np.eye(6)), np.arange(6.0)
    fitted = Lasso(0.1).fit(X, y)
    getattr(X, array)[place] = value
    with pytest.raises(ValueError, match="sparse matrix is damaged"):
        Lasso(0.1).fit(X, y)
    with pytest.raises(ValueError, match="sparse matrix is damaged"):
        fitted.predict(X)


def test_weights_of_the_wrong_width_are_refused():
    model = Lasso()
    model.coef_, model.intercept_ = np.ones(5), 0.0
    with pytest.raises(ValueError, match="mismatch"):
        model.predict(random_one_hot(np.random.default_rng(0), 600, 900, 12))


def test_repeated_entries_of_a_large_sparse_matrix_add_up():
    X, z = large("text")
    halves = sp.csr_array((X.data.repeat(2) / 2, X.indices.repeat(2), 2 * X.indptr), X.shape)
    moments = [problem_of(ElasticNet(), each, z).J.moments for each in (X, halves)]
    assert_allclose(moments[1].variance, moments[0].variance)
