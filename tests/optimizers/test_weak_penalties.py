"""Fits under a weak penalty, or with a few unpenalised columns, need no far slower method."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

from benchmarks.cases.cliff_cases import Cell
from sklearn_linear_edu import Ridge
from sklearn_linear_edu.data.dense import Dense
from sklearn_linear_edu.estimators.problem import problem_of
from sklearn_linear_edu.linalg import factor
from sklearn_linear_edu.objective.elastic_net import ElasticNet
from sklearn_linear_edu.optimizers.inner import group_descent, multipliers
from sklearn_linear_edu.optimizers.inner.column_sweeps import ColumnSweeps
from sklearn_linear_edu.optimizers.inner.working_sets import working_set
from sklearn_linear_edu.optimizers.interior.newton_system import NewtonSystem
from sklearn_linear_edu.optimizers.interior.rank_one_blocks import RankOneBlocks
from sklearn_linear_edu.optimizers.interior.stable_system import StableSystem
from sklearn_linear_edu.optimizers.interior.terms import Terms
from sklearn_linear_edu.optimizers.piecewise_linear import PiecewiseProblem
from sklearn_linear_edu.training import auto


def problem(*cell, times, **settings):
    """Return a benchmark's model at this multiple of its alpha, with its X and y."""
    cell = Cell(*cell)
    return cell.ours().set_params(alpha=times * cell.alpha, **settings), cell.X, cell.y


def some_unpenalized(n_columns):
    return 1.0 * (np.arange(n_columns) >= 10)


@pytest.fixture
def factored_sizes(monkeypatch):
    sizes, dpotrf = [], factor.lapack.dpotrf
    monkeypatch.setattr(
        factor.lapack, "dpotrf", lambda H, **given: sizes.append(len(H)) or dpotrf(H, **given)
    )
    return sizes


@pytest.mark.parametrize(
    ("cell", "times"),
    [
        (("quantile", "l1", "text", 3355, 1185, 10261), 1e-3),
        (("quantile", "l1", "wide", 150, 600, 0), 2e-4),
        (("quantile", "group", "wide", 120, 1000, 0), 2e-4),
        (("hinge", "group", "wide", 120, 2500, 0), 2e-4),
    ],
)
def test_the_interior_point_method_converges_under_a_very_weak_penalty(cell, times):
    model, X, y = problem(*cell, times=times, optimizer="interior_point")
    assert model.fit(X, y).converged_


def test_a_softmax_on_counts_needs_no_safeguarded_steps(no_fallback):
    """Without a floor on the curvature, a rare word's weights would run far away."""
    cell = Cell("softmax", "l1", "text", 2000, 2500, 0)
    X = cell.X.copy()
    X.data = 1.0 * np.random.default_rng(0).geometric(0.7, X.nnz)
    model = cell.ours().set_params(alpha=2e-5).fit(X, cell.y)
    assert model.converged_ and model.n_iter_ < 15


def test_newtons_method_on_the_groups_in_use_finishes_what_sweeps_cannot(monkeypatch):
    monkeypatch.setattr(auto, "VERY_WEAK_GROUPS", np.inf)  # continuation would add its own steps
    model, X, y = problem("gamma", "group", "text", 500, 520, 0, times=1e-4)
    assert model.fit(X, y).converged_ and model.n_iter_ < 20


def test_a_zero_in_a_used_group_can_leave_0_when_weights_are_held_positive():
    """Each group uses one of its five weights, so the zeros outnumber the weights in use."""
    model, X, y = problem("squared", "group", "wide", 50, 1000, 0, times=1, positive=True)
    J, theta = problem_of(model, X, y).J, 0.01 * (np.arange(1001) % 5 == 0)
    assert working_set(J, J.at(theta[None])).all()


@pytest.mark.parametrize("loss", ["poisson", "huber", "squared_hinge"])
def test_wide_data_with_unpenalised_columns_is_solved_by_rows(loss, factored_sizes):
    cell = loss, "l2", "wide", 100, 1000, 0
    model, X, y = problem(*cell, times=1e-4, penalty_factor=some_unpenalized(1000))
    factored_sizes.clear()
    assert model.fit(X, y).converged_
    assert max(factored_sizes) < X.shape[1]


def test_float32_needs_a_test_for_rounding_only_on_the_unpenalised_columns(factored_sizes):
    model, X, y = problem("logistic", "l2", "one-hot", 4000, 800, 0, times=1)
    model.set_params(penalty_factor=some_unpenalized(800))
    expected = clone(model).fit(X, y).coef_
    factored_sizes.clear()
    assert_allclose(model.fit(X.astype(np.float32), y).coef_, expected, atol=1e-3)
    assert max(factored_sizes) < 100


def test_float32_rounding_among_unpenalised_columns_is_not_fitted():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 30)).astype(np.float32)
    X[:, 2] = X[:, 0] + X[:, 1]
    y = X[:, 0] + rng.normal(size=500)
    model = Ridge(penalty_factor=some_unpenalized(30)).fit(X, y)
    assert np.abs(model.coef_).max() < 2


SCALES = {
    "all large": np.full(200, 1e5),
    "a few timestamps": np.where(np.arange(200) % 50 == 0, 1e9, 1.0),
    "many units": np.geomspace(1e-3, 1e6, 200)[np.random.default_rng(0).permutation(200)],
}


@pytest.mark.parametrize("scales", SCALES)
@pytest.mark.parametrize("penalty", ["l2", "l1", "group"])
@pytest.mark.parametrize("loss", ["hinge", "quantile"])
def test_unscaled_wide_data_needs_no_smoothing(loss, penalty, scales):
    """Large columns are all but unpenalised, which makes the interior-point steps inaccurate."""
    model, X, y = problem(loss, penalty, "wide", 40, 200, 7, times=1)
    model.fit(X * SCALES[scales], y)
    assert model.converged_ and model.optimizer_ == "interior_point"


@pytest.mark.parametrize("has_groups", [False, True])
def test_the_stable_system_solves_what_eliminating_every_weight_cannot(has_groups):
    rng = np.random.default_rng(0)
    A, h, d = rng.normal(size=(6, 20)), rng.uniform(1, 2, 6), rng.uniform(1, 2, 20)
    d[:4] = 0.0, 1e-30, 1e-20, 1e-12
    U = RankOneBlocks(rng.normal(size=20) * (d > 0) * has_groups, np.arange(20) // 4)
    D = np.diag(d) - U.for_inverse(d).to_array()
    g, e = rng.normal(size=20), rng.normal(size=6)
    exact = np.linalg.solve(np.block([[D, A.T], [A, -np.diag(1 / h)]]), np.append(g, e))
    given = Dense(A), h, d, U if has_groups else None
    assert_allclose(np.concatenate(StableSystem(*given).solve(g, e)), exact, rtol=1e-9)
    assert not np.allclose(np.concatenate(NewtonSystem(*given).solve(g, e, 2)), exact, rtol=0.1)


def test_a_tiny_slope_of_the_hinge_keeps_its_digits():
    ones = np.ones(2)
    low, high = np.array([-1.0, 0.0]), np.array([0.0, 1.0])
    terms = Terms(PiecewiseProblem(Dense(np.eye(2)), ones, low, high, 0 * ones, ElasticNet.none(2)))
    near_zero = terms.start()._replace(room=np.array([[1e-20, 1.0], [1.0, 1e-20]]))
    assert_allclose(terms.slopes(near_zero), [-1e-20, 1e-20], rtol=1e-15)


def test_the_method_of_multipliers_settles_on_groups_of_very_different_scales(monkeypatch):
    rounds, one_round = [], multipliers._minimize_with
    monkeypatch.setattr(multipliers, "_minimize_with", lambda *a: rounds.append(a) or one_round(*a))
    model, X, y = problem("squared", "group", "wide", 15, 40, 2, times=1, optimizer="newton")
    X = X * 10 ** np.random.default_rng(2).uniform(-6, 6, 40)
    assert model.set_params(alpha=1e-5).fit(X, y).converged_
    assert 0 < len(rounds) < 20  # a single step may take 20, if it does not settle


@pytest.mark.parametrize("loss", ["squared", "multi-task", "gamma"])
def test_continuation_reaches_a_very_weak_group_lassos_minimum_in_fewer_sweeps(loss, monkeypatch):
    work, run = [], ColumnSweeps.run

    def counted(*arguments):
        work.append((swept := run(*arguments)).work)
        return swept

    model, X, y = problem(loss, "group", "wide", 60, 800, 0, times=1e-4)
    monkeypatch.setattr(ColumnSweeps, "run", counted)
    # As on data with many rows, all the work is left to the sweeps, so that we can count it.
    monkeypatch.setattr(group_descent, "reweighting_seconds", lambda *_: np.inf)
    costs, sweeps = model.fit(X, y).history_["cost"], sum(work)
    assert model.converged_ and (np.diff(costs) <= 1e-12 * abs(costs[0])).all()
    work.clear()
    monkeypatch.setattr(auto, "VERY_WEAK_GROUPS", np.inf)
    assert clone(model).fit(X, y).cost(X, y) == pytest.approx(model.cost(X, y), rel=1e-6)
    assert sweeps < sum(work) / 2


def test_a_penalty_that_is_lost_in_rounding_needs_no_continuation():
    model, X, y = problem("squared", "group", "wide", 30, 200, 0, times=1e-40)
    assert model.fit(X, y).converged_ and model.n_iter_ < 15


@pytest.mark.parametrize("shape", ["wide", "text"])
@pytest.mark.parametrize("loss", ["squared", "logistic", "hinge"])
def test_a_huge_constant_column_does_not_change_a_group_lasso(loss, shape):
    model, X, y = problem(loss, "group", shape, 60, 1500, 0, times=1)
    X = X.tolil() if shape == "text" else X.copy()
    X[:, 13] = 0.0
    expected = clone(model).fit(X, y)
    X[:, 13] = 1.7e18
    assert model.fit(X, y).converged_ and model.coef_[..., 13] == 0
    assert_allclose(model.coef_, expected.coef_, atol=1e-6)
