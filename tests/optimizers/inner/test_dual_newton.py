"""Newton's method on the dual of a model with an L2 term, on wide data."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from scipy.optimize import nnls
from sklearn.base import clone

from benchmarks.cases.cliff_cases import Cell
from sklearn_linear_edu import ElasticNet, Ridge
from sklearn_linear_edu.estimators.problem import problem_of
from sklearn_linear_edu.optimizers.inner import dual_newton
from sklearn_linear_edu.optimizers.inner.base import QuadraticModel
from sklearn_linear_edu.optimizers.inner.exact import exact_step


@pytest.fixture
def solved(monkeypatch):
    """Records whether each try of the dual returned a step."""
    outcomes, step_by_dual = [], dual_newton.step_by_dual

    def recorded(model):
        outcomes.append((step := step_by_dual(model)) is not None)
        return step

    monkeypatch.setattr(dual_newton, "step_by_dual", recorded)
    return outcomes


@pytest.mark.parametrize("shape", ["wide", "text"])
@pytest.mark.parametrize("positive", [False, True])
@pytest.mark.parametrize("loss", ["squared", "multi-task", "poisson", "logistic"])
def test_the_dual_gives_the_step_that_the_hessian_gives(loss, positive, shape):
    cell = Cell(loss, "elasticnet", shape, 40, 200, 0)
    factor = np.repeat([0.0, 1.0, 3.0], [2, 98, 100])
    model = cell.ours().set_params(l1_ratio=0.02, positive=positive, penalty_factor=factor)
    J = problem_of(model, cell.X, cell.y).J.standardized
    point = J.at(np.random.default_rng(0).uniform(0, 0.01, J.shape))
    expected = point.theta + exact_step(J, point)
    found = point.theta + dual_newton.step_by_dual(QuadraticModel(J, point))
    assert_allclose(found, expected, atol=1e-4 * abs(expected).max())
    assert np.array_equal(found[:, :-1] == 0, abs(expected[:, :-1]) < 1e-15)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_a_positive_ridge_on_wide_data_matches_non_negative_least_squares(solved, dtype):
    cell, weight = Cell("squared", "l2", "wide", 40, 1000, 0), np.tile([0.0, 1.0, 2.0, 1.0], 10)
    X, y = cell.X.astype(dtype), cell.y
    model = Ridge(0.01, positive=True).fit(X, y, sample_weight=weight)
    centred = np.sqrt(weight)[:, None] * (X - np.average(X, axis=0, weights=weight))
    target = np.sqrt(weight) * (y - np.average(y, weights=weight))
    expected, _ = nnls(np.r_[centred, 0.1 * np.eye(1000)], np.r_[target, np.zeros(1000)])
    assert_allclose(model.coef_, expected, atol=1e-3 * expected.max())
    assert solved
    assert all(solved)


@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array, np.float32])
@pytest.mark.parametrize(
    "model", [ElasticNet(0.01, l1_ratio=0.01), Ridge(1.0, positive=True)], ids=["net", "ridge"]
)
def test_a_target_with_no_weight_in_use_and_no_intercept_is_fitted(solved, model, storage):
    X = storage(np.random.default_rng(0).normal(size=(40, 1000)))
    y = X @ (np.arange(1000) < 50)
    model = clone(model).set_params(fit_intercept=False)
    alone, both = model.fit(X, y).coef_, model.fit(X, np.c_[y, 0 * y]).coef_
    assert_allclose(both[0], alone, atol=1e-2 * alone.max())
    assert not both[1].any()
    assert solved


@pytest.mark.parametrize("n_huge", [1, 20, 150, 1000])
@pytest.mark.parametrize("size", [1e4, 1e6, 1e9])
def test_a_step_from_the_dual_lowers_a_quadratic_cost_despite_huge_columns(n_huge, size):
    """A huge column's L2 strength is tiny once it is standardised, and the dual divides by it."""
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(100, 1500)), rng.normal(size=100)
    X[:, :n_huge] *= size
    J = problem_of(Ridge(1.0, positive=True), X, y).J.standardized
    point = J.at(np.full(J.shape, 1e-3))
    step = dual_newton.step_by_dual(QuadraticModel(J, point))
    if n_huge <= 20 or step is not None:  # with more, it may leave the model to another method
        assert J.at(point.theta + step).cost < point.cost / 10


def test_if_the_steps_on_the_dual_run_out_it_is_left_and_the_fit_is_still_right(
    solved, monkeypatch
):
    cell = Cell("poisson", "l2", "wide", 40, 1000, 0)
    model = cell.ours().set_params(positive=True)
    cost = model.fit(cell.X, cell.y).cost(cell.X, cell.y)
    solved.clear()
    monkeypatch.setattr(dual_newton, "MOST_STEPS", 0)
    assert_allclose(model.fit(cell.X, cell.y).cost(cell.X, cell.y), cost, rtol=1e-6)
    assert solved == [False]
