"""The group lasso's step as a reweighted ridge regression."""

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose

from benchmarks.cases.cliff_cases import Cell
from sklearn_linear_edu.estimators.problem import problem_of
from sklearn_linear_edu.optimizers.inner import group_descent, reweighted_ridge
from sklearn_linear_edu.optimizers.inner.base import QuadraticModel
from sklearn_linear_edu.optimizers.inner.exact import exact_step
from sklearn_linear_edu.optimizers.inner.reweighted_ridge import step_by_reweighting
from sklearn_linear_edu.penalties import GroupLasso

N_ROWS, N_COLUMNS = 40, 120
SETTINGS = {
    "plain": {},
    "no intercept": {"fit_intercept": False},
    "scattered groups": {"penalty": GroupLasso(np.arange(N_COLUMNS) ** 2 % 37)},
    "penalty factors": {"penalty_factor": np.repeat([0.0, 1.0, 2.0], [5, 55, 60])},
}


def weak(cell, fraction):
    return cell.ours().set_params(alpha=fraction * cell.alpha)


def counted_sweeps(monkeypatch):
    """Return a list that gets the work of each run of sweeps."""
    work, sweep = [], group_descent.ColumnSweeps.run

    def counted(*given):
        work.append((swept := sweep(*given)).work)
        return swept

    monkeypatch.setattr(group_descent.ColumnSweeps, "run", counted)
    return work


@pytest.mark.parametrize("settings", SETTINGS)
@pytest.mark.parametrize("shape", ["wide", "text"])
@pytest.mark.parametrize("loss", ["squared", "poisson", "logistic"])
def test_the_step_meets_the_conditions_for_the_models_minimum(loss, shape, settings):
    cell, rng = Cell(loss, "group", shape, N_ROWS, N_COLUMNS, 0), np.random.default_rng(0)
    weight = rng.exponential(size=N_ROWS) * (np.arange(N_ROWS) > 2)
    model = cell.ours().set_params(**SETTINGS[settings])
    J = problem_of(model, cell.X, cell.y, weight).J.standardized
    point = J.at(0.02 * rng.normal(size=J.shape))
    everything, zero = np.ones(J.shape, bool), np.zeros(J.shape)
    step = step_by_reweighting(QuadraticModel(J, point), everything, zero, tol=0.0)
    A, curvatures = J.rows.X.to_array(), J.rows.weight * J.row_hessians(point).diagonal[:, 0]
    gradient = point.gradient + step @ A.T @ (curvatures[:, None] * A)
    assert_allclose(J.penalty.smallest_subgradient(point.theta + step, gradient), 0, atol=1e-9)
    assert (point.theta + step == 0).any()


@pytest.mark.parametrize("loss", ["squared", "poisson"])
def test_a_weak_penalty_takes_far_fewer_sweeps_to_the_same_minimum(loss, monkeypatch):
    cell = Cell(loss, "group", "wide", 60, 1000, 0)
    model, work = weak(cell, 0.01), counted_sweeps(monkeypatch)
    cost, with_reweighting = model.fit(cell.X, cell.y).cost(cell.X, cell.y), sum(work)
    work.clear()
    monkeypatch.setattr(group_descent, "reweighting_seconds", lambda *_: np.inf)
    assert_allclose(model.fit(cell.X, cell.y).cost(cell.X, cell.y), cost, rtol=1e-6)
    assert with_reweighting < 0.2 * sum(work)


def test_the_sweeps_go_on_if_reweighting_fails(monkeypatch):
    cell = Cell("squared", "group", "wide", 60, 1000, 0)
    cost = weak(cell, 0.01).fit(cell.X, cell.y).cost(cell.X, cell.y)
    monkeypatch.setattr(reweighted_ridge, "cholesky", lambda *_, **__: None)
    assert_allclose(weak(cell, 0.01).fit(cell.X, cell.y).cost(cell.X, cell.y), cost, rtol=1e-6)


def test_an_outlying_row_does_not_need_the_method_of_multipliers(monkeypatch):
    cell = Cell("squared", "group", "wide", 20, 400, 0)
    X = cell.X * np.r_[1e6, np.ones(19)][:, None]
    with monkeypatch.context() as patch:
        patch.setattr(group_descent, "reweighting_seconds", lambda *_: np.inf)
        cost = weak(cell, 0.1).fit(X, cell.y).cost(X, cell.y)
    calls = []
    monkeypatch.setattr(group_descent, "exact_step", lambda *a: calls.append(a) or exact_step(*a))
    assert_allclose(weak(cell, 0.1).fit(X, cell.y).cost(X, cell.y), cost, rtol=1e-6)
    assert all(np.count_nonzero(working) < 200 for _, _, working in calls)


@pytest.mark.parametrize("loss, positive", [("squared", True), ("multi-task", False)])
def test_sign_constraints_and_several_outputs_are_left_to_the_sweeps(loss, positive):
    cell = Cell(loss, "group", "wide", N_ROWS, N_COLUMNS, 0)
    J = problem_of(cell.ours().set_params(positive=positive), cell.X, cell.y).J.standardized
    assert reweighted_ridge.reweighting_seconds(J, np.ones(J.shape, bool)) == np.inf


def test_lengths_that_start_far_too_short_need_few_steps(monkeypatch):
    cell = Cell("squared", "group", "wide", N_ROWS, 30, 0)
    J = problem_of(weak(cell, 1e-6), cell.X, cell.y).J.standardized
    zero, everything = np.zeros(J.shape), np.ones(J.shape, bool)
    monkeypatch.setattr(reweighted_ridge, "MOST_STEPS", 20)  # plain Newton steps need about 40
    assert step_by_reweighting(QuadraticModel(J, J.at(zero)), everything, zero, 1e-6) is not None


def test_wide_dask_data_gives_the_fit_of_data_in_memory():
    cell = Cell("squared", "group", "wide", 20, 300, 0)
    on_dask = cell.ours().fit(da.from_array(cell.X, (10, -1)), da.from_array(cell.y, 10))
    in_memory = cell.ours().fit(cell.X, cell.y)
    assert_allclose(on_dask.cost(cell.X, cell.y), in_memory.cost(cell.X, cell.y), rtol=1e-6)
