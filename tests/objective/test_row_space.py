"""The cost with one weight for each row, for wide data whose columns differ hugely."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

from sklearn_linear_edu.estimators.problem import problem_of
from sklearn_linear_edu.linalg.factor import Factor
from sklearn_linear_edu.objective.row_space import Rotated, in_row_space
from sklearn_linear_edu.training.second_solve import _solve_winsorized
from sklearn_linear_edu.training.train import _solve_aside
from tests.support import hard_and_wide


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("count", [0, 2, 3])
def test_the_space_of_the_rows_has_the_same_cost(count, intercept):
    model, X, y, weight = hard_and_wide(count)
    J = problem_of(model.set_params(fit_intercept=intercept), X, y, weight).J
    small = in_row_space(J)
    point = small.at(np.random.default_rng(0).normal(size=small.shape))
    full = J.at(small.to_user(point.theta))
    assert small.shape[1] == 32 + 1 + 2 + intercept  # the rows, those of weight 0, the unpenalised
    assert point.cost == pytest.approx(full.cost, rel=1e-9)
    sizes = np.append(X.std(axis=0), [1.0] * intercept)
    assert_allclose(small.user_gradient(point) / sizes, full.gradient / sizes, 1e-6, 1e-7)


@pytest.mark.parametrize("count", [2, 3])
def test_a_hard_wide_fit_forms_no_hessian_of_all_its_weights(count, cut_inexact_steps, monkeypatch):
    model, X, y, weight = hard_and_wide(count)
    expected = clone(model).set_params(optimizer="newton").fit(X, y, weight).cost(X, y, weight)
    sizes, factor = [], Factor.__init__
    monkeypatch.setattr(
        Factor,
        "__init__",
        lambda self, H, *a, **k: sizes.append(len(H)) or factor(self, H, *a, **k),
    )
    cut_inexact_steps()
    assert model.fit(X, y, weight).converged_
    assert model.cost(X, y, weight) == pytest.approx(expected, rel=1e-6, abs=1e-15)
    assert 32 < max(sizes) < 400


def test_weights_that_come_back_wrong_from_the_rows_are_not_called_converged(
    cut_inexact_steps, monkeypatch
):
    model, X, y, weight = hard_and_wide(2)
    expected, to_user = clone(model).fit(X, y, weight).cost(X, y, weight), Rotated.to_user
    cut_inexact_steps()
    monkeypatch.setattr(Rotated, "to_user", lambda self, theta: 1.1 * to_user(self, theta))
    assert model.fit(X, y, weight).cost(X, y, weight) == pytest.approx(
        expected, rel=1e-6, abs=1e-15
    )


@pytest.mark.parametrize("count", [2, 3])
def test_the_winsorized_surrogate_of_wide_data_is_solved_in_the_row_space(count, monkeypatch):
    model, X, y, weight = hard_and_wide(count)
    expected = clone(model).set_params(optimizer="newton").fit(X, y, weight).cost(X, y, weight)
    J = problem_of(model, X, y, weight).J
    sizes, factor = [], Factor.__init__

    def recorded(self, H, *args, **kwargs):
        sizes.append(len(H))
        factor(self, H, *args, **kwargs)

    monkeypatch.setattr(Factor, "__init__", recorded)
    result = _solve_winsorized(J, 1e-6, _solve_aside)
    assert result.cost == pytest.approx(expected, rel=1e-6)
    assert max(sizes) < X.shape[1]
