"""The SVD of a root B of H, of which the large singular values may come from H itself."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import ortho_group

from sklearn_linear_edu.linalg import svd

N = 320


def with_singular_values(sigma):
    left, right = ortho_group.rvs(N, size=2, random_state=0)
    return left * sigma @ right


@pytest.fixture
def svd_widths(monkeypatch):
    widths, plain = [], svd.svd
    monkeypatch.setattr(
        svd, "svd", lambda B, **given: widths.append(B.shape[1]) or plain(B, **given)
    )
    return widths


def test_small_singular_values_and_null_vectors_are_as_accurate_as_in_a_whole_svd(svd_widths):
    expected = np.r_[np.geomspace(3, 4e-3, N - 20), np.geomspace(2e-3, 1e-11, 12), np.zeros(8)]
    B = with_singular_values(expected)
    sigma, Vt = svd.right_svd_of_root(B, B.T @ B)
    assert svd_widths == [20]
    assert_allclose(sigma, expected, rtol=1e-9, atol=5e-15)
    assert_allclose(Vt @ Vt.T, np.eye(N), atol=2e-14)
    assert_allclose(np.linalg.norm(B @ Vt.T, axis=0), expected, rtol=1e-9, atol=5e-15)


@pytest.mark.parametrize("smallest", [1.0, 1e-14])
def test_none_or_most_of_the_singular_values_may_be_small(smallest, svd_widths):
    expected = np.geomspace(2, smallest, N)
    B = with_singular_values(expected)
    sigma, Vt = svd.right_svd_of_root(B, B.T @ B)
    assert svd_widths == ([] if smallest == 1 else [N])
    assert_allclose(sigma, expected, rtol=1e-9, atol=5e-15)
    assert Vt.shape == (N, N)


def test_the_whole_svd_takes_over_if_the_eigensolver_fails(monkeypatch):
    def failing_eigh(H, driver):
        raise np.linalg.LinAlgError("Internal Error.")

    monkeypatch.setattr(svd, "eigh", failing_eigh)
    B = with_singular_values(expected := np.linspace(1, 0, N))
    assert_allclose(svd.right_svd_of_root(B, B.T @ B)[0], expected, atol=5e-15)
