"""The factorisation of a Hessian that Cholesky's method cannot take."""

import numpy as np
from numpy.testing import assert_allclose
from scipy.linalg import eigh

from sklearn_linear_edu.linalg import factor


def test_a_singular_system_is_solved_even_if_the_fast_eigensolver_fails(monkeypatch):
    tried = []

    def failing_eigh(H, driver):
        tried.append(driver)
        if driver == "evr":
            raise np.linalg.LinAlgError("Internal Error.")
        return eigh(H, driver=driver)

    monkeypatch.setattr(factor, "eigh", failing_eigh)
    H, g = np.array([[1.0, 1.0, 0.0], [1.0, 1.0, 0.0], [0.0, 0.0, 4.0]]), np.array([2.0, 2.0, 8.0])
    x = factor.Factor(H, None, np.full(3, 1e-7), damping=0.0).solve(g)
    assert_allclose(x, [1, 1, 2])
    assert tried == ["evr", "ev"]


def test_a_matrix_that_rounding_has_left_indefinite_needs_no_svd():
    H = np.array([[1.0, 1 + 1e-12, 0.0], [1 + 1e-12, 1.0, 0.0], [0.0, 0.0, 4.0]])
    factored = factor.Factor(H, None, np.zeros(3), damping=1e-13)
    assert factored.lower is not None
    assert_allclose(factored.solve(np.array([2.0, 2.0, 8.0])), [1, 1, 2], rtol=1e-3)
