"""A block-diagonal matrix, against the same matrix written out in full."""

import numpy as np
import scipy.sparse as sp
from numpy.testing import assert_allclose
from scipy.linalg import block_diag

from sklearn_linear_edu.data.block_diagonal import BlockDiagonal
from sklearn_linear_edu.data.dense import Dense
from sklearn_linear_edu.data.sparse import Sparse

rng = np.random.default_rng(0)
FIRST, SECOND = rng.normal(size=(4, 3)), rng.normal(size=(5, 2))
A, FULL = BlockDiagonal([Dense(FIRST), Sparse(sp.csr_array(SECOND))]), block_diag(FIRST, SECOND)


def test_products():
    W, R, by_row, by_column = (rng.random(shape) for shape in [(2, 5), (9, 2), 9, 5])
    assert_allclose(A.times(W), FULL @ W.T)
    assert_allclose(A.transposed_times(R), R.T @ FULL)
    assert_allclose(A.squares_transposed_times(R), R.T @ FULL**2)
    assert_allclose(A.gram(by_row), FULL.T * by_row @ FULL)
    assert_allclose(A.row_gram(by_column), FULL * by_column @ FULL.T)


def test_some_rows_and_columns():
    rows, columns = np.array([1, 3, 4, 8]), np.array([0, 2, 4])
    assert_allclose(A.take_rows(rows).take_columns(columns).to_array(), FULL[rows][:, columns])
    assert_allclose(A.take_columns(np.array([3])).to_array(), FULL[:, [3]])
