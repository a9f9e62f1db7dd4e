"""Sparse storage and its kernels."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

from benchmarks.generated import one_hot as random_one_hot
from sklearn_linear_edu import ElasticNet, Lasso
from sklearn_linear_edu.data.compiled_sparse import CompiledSparse, as_sparse
from sklearn_linear_edu.data.sparse import Sparse
from sklearn_linear_edu.estimators.problem import problem_of
from tests.support import large


@pytest.mark.parametrize("n_outputs", [1, 3])
def test_the_sparse_kernels_equal_scipy(n_outputs):
    rng = np.random.default_rng(0)
    A = rng.normal(size=(40, 30)) * (rng.random((40, 30)) < 0.2)
    A[[0, 7, -1]], A[:, [0, 9, -1]] = 0.0, 0.0
    fast, plain = as_sparse(sp.csr_array(A)), Sparse(sp.csr_array(A))
    W, R, columns = (
        rng.normal(size=(n_outputs, 30)),
        rng.normal(size=(40, n_outputs)),
        np.r_[0:30:3],
    )
    assert isinstance(fast, CompiledSparse)
    assert_allclose(fast.times(W), A @ W.T)
    assert_allclose(fast.transposed_times(R), R.T @ A)
    assert_allclose(fast.power_sums(R[:, 0]), [R[:, 0] @ A, R[:, 0] @ A**2])
    assert_array_equal(fast.take_columns(columns).to_array(), A[:, columns])
    for ones in (False, True):
        ours, theirs = (each.scaled_columns(W[0], ones) for each in (fast, plain))
        for a, b in zip(ours, theirs, strict=True):
            assert_array_equal(a, b)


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
