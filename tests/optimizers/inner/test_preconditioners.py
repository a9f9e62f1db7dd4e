"""The preconditioners of conjugate gradients, and when one is computed."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from benchmarks.cases.datasets import correlated
from sklearn_linear_edu import LogisticRegression
from sklearn_linear_edu.objective.products import hessian_times
from sklearn_linear_edu.optimizers.inner import preconditioners
from sklearn_linear_edu.optimizers.inner.cholesky import Cholesky
from sklearn_linear_edu.optimizers.inner.elimination import by_elimination, largest_category
from tests.support import at_a_point, classes, one_hot


@pytest.mark.parametrize("intercept", [True, False])
def test_each_exact_preconditioner_inverts_the_hessian(intercept):
    X, z = one_hot(200, [4, 30, 6])
    J, point, V = at_a_point(LogisticRegression(fit_intercept=intercept), X, classes(z, 2))
    assert largest_category(J) == range(4, 34)
    inverses = [preconditioners.whole(J, point), by_elimination(J, range(4, 34), point)]
    for inverse in inverses + [preconditioners.Woodbury(J)(point)] * (not intercept):
        assert_allclose(inverse(hessian_times(J, point, V)), V, atol=1e-3)


@pytest.mark.parametrize(("correlation", "is_hard"), [(0.0, False), (0.999, True)])
def test_a_hessian_is_formed_only_for_a_hard_problem(correlation, is_hard, monkeypatch):
    X, rng, formed = correlated(3000, 500, correlation), np.random.default_rng(1), []
    y, whole = X[:, 0] + rng.logistic(size=3000) > 0, preconditioners.whole
    monkeypatch.setattr(preconditioners, "whole", lambda *a: formed.append(1) or whole(*a))
    monkeypatch.delattr(Cholesky, "minimize")  # it would form a Hessian too
    assert LogisticRegression(0.1 if is_hard else 100).fit(X, y).converged_
    assert bool(formed) == is_hard
