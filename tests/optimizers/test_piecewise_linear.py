"""Dual coordinate descent and the interior-point method, against independent solvers."""

from functools import partial
from itertools import islice

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import QuantileRegressor
from sklearn.svm import SVC, LinearSVC

from benchmarks.cases.cliff_cases import features, targets
from benchmarks.cases.datasets import correlated
from benchmarks.cases.problems import general_case
from benchmarks.oracles.conic import GeneralCost
from benchmarks.reliability import FAULTS, FOR_TWO_LINES, outcome
from sklearn_linear_edu import GeneralizedClassifier, GeneralizedRegressor, Ridge
from sklearn_linear_edu.analysis.grid import alpha_grid
from sklearn_linear_edu.estimators.problem import problem_of
from sklearn_linear_edu.losses import Hinge, Huber, Loss, Quantile, SquaredHinge
from sklearn_linear_edu.objective.nonsmooth_bounds import lower_bound_at_slopes
from sklearn_linear_edu.optimizers import interior_point
from sklearn_linear_edu.optimizers.base import Steps
from sklearn_linear_edu.optimizers.interior import some_columns
from sklearn_linear_edu.optimizers.piecewise_linear import PiecewiseLinearSolver, Solution
from sklearn_linear_edu.penalties import GroupLasso, Penalty
from tests.support import text, traced

# CVXPY says so if it misses a tolerance of 1e-11. The comparisons below need less.
pytestmark = pytest.mark.filterwarnings("ignore:Solution may be inaccurate")
ALPHA = 0.05
L1_RATIOS = {"l2": 0.0, "elasticnet": 0.5, "l1": 1.0, "group": 1.0}


def data(n, d, loss, seed=0):
    rng = np.random.default_rng(seed)
    X = (correlated(n, d, 0.5, seed) + 1) * (rng.random((n, d)) < 0.7)
    z = X[:, 0] - X[:, 2] + rng.logistic(size=n)
    return X, 1 * (z > np.median(z)) if "hinge" in loss else z


def model_of(loss, penalty, n_columns, **settings):
    penalty = GroupLasso(np.arange(n_columns) // 3) if penalty == "group" else penalty
    settings = {"alpha": ALPHA, "penalty": penalty, "l1_ratio": 0.5, "random_state": 0} | settings
    if "hinge" in loss:
        return GeneralizedClassifier(loss=loss, **settings)
    return GeneralizedRegressor(loss=Huber(0.8) if loss == "huber" else Quantile(0.8), **settings)


def assert_at_conic_minimum(model, loss, penalty, X, y, weight):
    """The model's ``gap_`` is a true bound on its distance from the minimum that CVXPY finds."""
    D = X.shape[1]
    strength = model.alpha * (np.ones(D) if model.penalty_factor is None else model.penalty_factor)
    cost = GeneralCost(
        X=X,
        Y=1.0 * y.reshape(len(y), -1),
        s=1.0 * weight,
        loss=loss,
        l1=strength * L1_RATIOS[penalty],
        l2=strength * (1 - L1_RATIOS[penalty]),
        intercept=model.fit_intercept,
        positive=model.positive,
        constant=0.8,
        groups=np.arange(D) // 3 if penalty == "group" else None,
    )
    gap = cost.at(model.coef_, model.intercept_) / cost.conic_minimum() - 1
    assert model.converged_ and -1e-6 <= gap <= model.gap_ + 1e-9 <= 1.01e-6


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("storage", [np.array, sp.csr_array])
@pytest.mark.parametrize("shape", [(90, 6), (20, 45)])
@pytest.mark.parametrize("loss", ["hinge", "quantile"])
@pytest.mark.parametrize("penalty", L1_RATIOS)
@pytest.mark.parametrize("name", FOR_TWO_LINES)
def test_each_solver_reaches_the_minimum(name, penalty, loss, shape, storage, intercept):
    (X, y), weight = data(*shape, loss), np.arange(shape[0]) % 4
    model = model_of(loss, penalty, shape[1], optimizer=name, fit_intercept=intercept)
    assert model.fit(storage(X), y, weight).optimizer_ == name
    assert_at_conic_minimum(model, loss, penalty, X, y, weight)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize(("shape", "storage"), [((90, 6), np.array), ((20, 45), sp.csr_array)])
@pytest.mark.parametrize("loss", ["squared_hinge", "huber"])
@pytest.mark.parametrize("penalty", L1_RATIOS)
@pytest.mark.parametrize("name", FOR_TWO_LINES)
def test_each_solver_takes_a_rounded_corner(name, penalty, loss, shape, storage, intercept):
    (X, y), weight = data(*shape, loss), np.arange(shape[0]) % 4
    model = model_of(loss, penalty, shape[1], optimizer=name, fit_intercept=intercept)
    assert_at_conic_minimum(model.fit(storage(X), y, weight), loss, penalty, X, y, weight)


@pytest.mark.parametrize("storage", [np.array, sp.csr_array])
@pytest.mark.parametrize("shape", [(90, 9), (20, 45), (120, 450)])
@pytest.mark.parametrize("loss", ["hinge", "quantile", "squared_hinge", "huber"])
def test_the_interior_point_method_holds_a_group_lasso_positive(loss, shape, storage):
    (X, y), weight = data(*shape, loss), np.arange(shape[0]) % 4
    X[:, 1] = 0  # an empty column, in a group that is in use
    factor = np.append(np.ones(shape[1] - 3), np.zeros(3))
    settings = {"optimizer": "interior_point", "positive": True, "penalty_factor": factor}
    model = model_of(loss, "group", shape[1], alpha=0.01, **settings).fit(storage(X), y, weight)
    assert model.coef_.min() == 0
    assert_at_conic_minimum(model, loss, "group", X, y, weight)


@pytest.mark.parametrize("penalty", ["l2", "l1"])
def test_the_interior_point_method_takes_over_from_slow_newton_steps(penalty):
    X = correlated(600, 40, 0.5, 0)
    y = 1 * (X.sum(axis=1) > 0)  # the classes are separable, so few rows stay inside the margin
    model = model_of("squared_hinge", penalty, 40, alpha=1e-7).fit(X, y)
    newton = clone(model).set_params(optimizer="newton", max_iter=1000).fit(X, y)
    assert model.optimizer_ == "interior_point" and model.n_iter_ < 20 < newton.n_iter_
    assert_allclose(model.coef_, newton.coef_, atol=1e-4 * np.abs(newton.coef_).max())


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("settings", [{"alpha": 0}, {"alpha": 1e-7, "max_iter": 22}], ids=str)
def test_newton_keeps_a_fit_without_a_penalty_or_with_few_iterations(settings):
    X = correlated(2000, 50, 0.9, 0)
    model = model_of("squared_hinge", "l2", 50, **settings).fit(X, 1 * (X.sum(axis=1) > 0))
    assert model.optimizer_ == "newton" and model.n_iter_ > 15
    assert np.linalg.norm(model.coef_) < 100


@pytest.mark.parametrize("loss", ["squared_hinge", "huber"])
@pytest.mark.parametrize(("alpha", "name"), [(0.05, "newton"), (1e-5, "interior_point")])
def test_wide_data_skips_newton_under_a_very_weak_l1_penalty(alpha, name, loss, no_fallback):
    X, y = data(60, 900, loss)
    model = model_of(loss, "l1", 900, alpha=alpha).fit(X, y)
    assert model.optimizer_ == name
    assert_at_conic_minimum(model, loss, "l1", X, y, np.ones(60))


@pytest.mark.parametrize("loss", ["squared_hinge", "huber"])
def test_rows_beyond_a_rounded_corner_can_be_set_aside(loss):
    X, y = data(9000, 4, loss)
    X, y = (X, 1 * (X[:, 0] > 1)) if "hinge" in loss else (X, 50 * y)
    model = model_of(loss, "l2", 4, alpha=1e-5, optimizer="interior_point")
    with traced() as trace:
        model.fit(X, y)
    assert ("interior/near_rows.py", "_merged") in trace.functions and model.n_iter_ <= 3
    newton = clone(model).set_params(optimizer="newton").fit(X, y)
    assert model.converged_ and model.cost(X, y) == pytest.approx(newton.cost(X, y), rel=1e-9)


@pytest.mark.parametrize("loss", [Hinge(), SquaredHinge(), Quantile(0.8), Huber(0.8)], ids=repr)
def test_the_pieces_of_a_loss_give_its_value_and_derivative(loss):
    z, y = np.random.default_rng(0).normal(size=(50, 1)) * 2, np.arange(50.0)[:, None] % 2
    pieces = loss.linear_pieces(y)
    assert_allclose(pieces.losses(z - pieces.corner), loss.value(z, y))
    assert_allclose(pieces.slopes_at(z - pieces.corner), loss.derivative(z, y))


@pytest.mark.parametrize("loss", ["squared_hinge", "huber"])
def test_an_unfinished_fit_with_a_rounded_corner_reports_a_true_gap(loss):
    X, y = data(200, 5, loss)
    with pytest.warns(ConvergenceWarning):
        model = model_of(loss, "l1", 5, optimizer="dual_cd", max_iter=1).fit(X, y)
    lowest = model_of(loss, "l1", 5).fit(X, y).cost(X, y)
    assert 1e-6 < model.cost(X, y) / lowest - 1 <= model.gap_ < np.inf


@pytest.mark.parametrize("penalty", ["l2", "l1"])
@pytest.mark.parametrize("loss", ["squared_hinge", "huber"])
def test_the_bound_from_slopes_is_valid_for_any_slopes_and_tight_for_the_best(loss, penalty):
    X, y = data(40, 5, loss)
    model = model_of(loss, penalty, 5).fit(X, y)
    J = problem_of(model, X, y).J.standardized
    best = J.at(J.from_user(np.append(model.coef_, model.intercept_)[None]))
    R, noise = J.row_derivatives(best), np.random.default_rng(0).normal(size=(20, 40, 1))
    assert lower_bound_at_slopes(J, best, R) == pytest.approx(best.cost, rel=1e-7)
    bounds = [lower_bound_at_slopes(J, J.at(0 * best.theta), R + each / 50) for each in noise]
    assert best.cost / 2 < max(bounds) < best.cost


def test_only_an_output_with_a_provisional_solution_goes_on_after_a_failed_test():
    class Scripted(PiecewiseLinearSolver):
        exact, asked = True, ()

        def solve(self, problem, steps, guess):
            (N, P), is_second = problem.A.shape, len(self.asked) == 1
            while True:
                self.asked += (is_second,)
                yield Solution(np.zeros(P), np.zeros(N), 0.0, is_provisional=is_second)

    (X, y), solver = data(20, 3, "quantile"), Scripted()
    J = problem_of(model_of("quantile", "l1", 3), X, np.c_[y, -y]).J
    list(islice(solver.iterate(J, J.at(np.zeros(J.shape)), Steps()), 3))
    assert solver.asked == (False, True, True, True)


def test_a_few_columns_of_large_scale_do_not_make_a_penalty_weak():
    X = sp.hstack([features("text", 300, 1500, 0), correlated(300, 3, 0.5, 0) * 100], "csr")
    model = model_of("huber", "l2", 1503, alpha=0.1).fit(X, targets(X, "huber", 0))
    assert model.optimizer_ == "newton" and model.n_iter_ < 20


@pytest.mark.parametrize(("C", "name"), [(0.1, "newton"), (100, "dual_cd")])
def test_the_squared_hinge_on_text_goes_to_the_dual_under_a_weak_penalty(C, name):
    X = features("text", 300, 1500, 0)
    y = targets(X, "hinge", 0)
    ours = model_of("squared_hinge", "l2", 1500, alpha=1 / (C * 300), fit_intercept=False).fit(X, y)
    theirs = LinearSVC(C=C, fit_intercept=False, tol=1e-8, max_iter=10**5).fit(X, y)
    assert ours.optimizer_ == name and ours.n_iter_ < 15
    assert ours.cost(X, y) == pytest.approx(ours.cost(X, y, coef=theirs.coef_), rel=1e-6)
    assert clone(ours).set_params(max_iter=99).fit(X, y).optimizer_ == "newton"
    warm = ours.set_params(warm_start=True, alpha=ours.alpha * 1.01).fit(X, y)
    assert warm.optimizer_ == "newton" and warm.converged_


def test_inexact_steps_go_on_while_rows_still_enter_the_margin():
    X = features("text", 300, 1500, 0)
    y, model = targets(X, "hinge", 0), model_of("squared_hinge", "l2", 1500, warm_start=True)
    model.fit(X, y).set_params(alpha=1 / (1000 * 300))
    with traced() as trace:
        model.fit(X, y)
    assert model.converged_ and ("inner/exact.py", "exact_step") not in trace.functions


def test_no_class_is_solved_a_second_time():
    X = features("text", 300, 1500, 0)
    y = targets(X, "softmax", 0)
    for alpha in np.geomspace(1e-4, 1e-2, 6):
        with traced() as trace:
            model = model_of("hinge", "elasticnet", 1500, alpha=alpha).fit(X, y)
        assert model.converged_ and ("objective/outputs.py", "of_output") not in trace.functions


@pytest.mark.parametrize("loss", ["hinge", "quantile", "squared_hinge", "huber"])
@pytest.mark.parametrize("name", FOR_TWO_LINES)
def test_weights_held_positive(name, loss):
    X, y = data(80, 6, loss)
    model = model_of(loss, "elasticnet", 6, optimizer=name, positive=True).fit(X, y)
    assert model.coef_.min() == 0
    assert_at_conic_minimum(model, loss, "elasticnet", X, y, np.ones(80))


@pytest.mark.parametrize("shape", [(90, 6), (20, 45)])
@pytest.mark.parametrize("penalty", ["l2", "l1"])
@pytest.mark.parametrize("name", FOR_TWO_LINES)
def test_an_unpenalised_column(name, penalty, shape):
    X, y = data(*shape, "quantile")
    factor = np.r_[0, np.linspace(0.5, 2, shape[1] - 1)]
    model = model_of("quantile", penalty, shape[1], penalty_factor=factor, optimizer=name).fit(X, y)
    assert_at_conic_minimum(model, "quantile", penalty, X, y, np.ones(shape[0]))


@pytest.mark.parametrize("sort", [False, True])
@pytest.mark.parametrize("loss", ["hinge", "quantile"])
def test_setting_rows_aside_changes_nothing(loss, sort):
    X, y = data(9000, 4, loss)
    X[:, 3] = np.arange(9000) % 1500 == 0  # a rare category, which the sample may lack
    X, y = (X[np.argsort(y)], np.sort(y)) if sort else (X, y)
    with traced() as trace:
        model = model_of(loss, "l1", 4, alpha=1e-5).fit(X, y)
    assert ("interior/near_rows.py", "_merged") in trace.functions
    whole = clone(model).set_params(optimizer="interior_point", tol=None, max_iter=60).fit(X, y)
    assert model.converged_ and model.cost(X, y) == pytest.approx(whole.cost(X, y), rel=1e-9)


@pytest.mark.parametrize("penalty", ["l1", "group"])
def test_setting_columns_aside_changes_nothing(penalty):
    X, y = data(110, 600, "quantile")
    with traced() as trace:
        model = model_of("quantile", penalty, 600, optimizer="interior_point").fit(X, y)
    assert ("interior/some_columns.py", "_solved_on") in trace.functions
    assert_at_conic_minimum(model, "quantile", penalty, X, y, np.ones(110))


@pytest.fixture
def solved_shapes(monkeypatch):
    """The shapes of the problems that the interior-point method has solved."""
    shapes = []

    def recording(problem, *gap, solve=interior_point.central_path):
        shapes.append(problem.A.shape)
        return solve(problem, *gap)

    monkeypatch.setattr(interior_point, "central_path", recording)
    return shapes


def test_empty_columns_are_set_aside_too(solved_shapes):
    X, y = data(110, 1000, "quantile")
    X[:, ::4] = 0
    assert model_of("quantile", "l1", 1000).fit(X, y).converged_
    assert max(n_columns for _, n_columns in solved_shapes) < 250


def test_l1_gives_the_exact_zeros_of_a_linear_program():
    X, y = data(200, 12, "quantile")
    ours, theirs = model_of("quantile", "l1", 12).fit(X, y), QuantileRegressor(quantile=0.8)
    theirs.set_params(alpha=ALPHA).fit(X, y)
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-7)
    assert 0 < np.count_nonzero(ours.coef_) < 12
    assert_array_equal(ours.coef_ == 0, theirs.coef_ == 0)


def test_an_svm_on_text_runs_dual_cd_and_leaves_the_intercept_unpenalised():
    X, z = text()
    y = z > np.quantile(z, 0.85)
    ours = GeneralizedClassifier(ALPHA, loss="hinge").fit(X, y)
    theirs = SVC(kernel="linear", C=1 / (len(y) * ALPHA), tol=1e-9).fit(X.toarray(), y)
    at_theirs = ours.cost(X, y, coef=theirs.coef_, intercept=theirs.intercept_)
    assert ours.optimizer_ == "dual_cd" and ours.cost(X, y) == pytest.approx(at_theirs, rel=2e-6)


@pytest.mark.slow
@pytest.mark.parametrize("positive", [False, True])
@pytest.mark.parametrize("loss", ["hinge", "quantile"])
def test_the_group_lasso_on_text_needs_few_sweeps_despite_its_empty_columns(loss, positive):
    X, z = text(120, 900)
    y = z if loss == "quantile" else 1 * (z > np.median(z))
    assert not X.sum(axis=0).all()
    with traced() as trace:
        model = model_of(loss, "group", 900, alpha=2e-3, positive=positive).fit(X, y)
    assert model.optimizer_ == "dual_cd" and model.n_iter_ < 100 and model.coef_.any()
    assert not any(file.endswith("second_solve.py") for file, _ in trace.functions)
    assert_at_conic_minimum(model, loss, "group", X.toarray(), y, np.ones(120))


def test_a_large_group_joins_the_sweeps_whole_when_weights_are_held_positive():
    rng = np.random.default_rng(0)
    y = rng.normal(size=40)
    X = (rng.normal(size=(40, 300)) - y[:, None]) * np.where(np.arange(300) == 150, -1, 1)
    model = model_of("quantile", GroupLasso([0] * 300), 300, alpha=1e-3, positive=True)
    assert model.set_params(optimizer="dual_cd").fit(X, y).converged_ and model.coef_[150] > 0


def test_groups_of_one_column_are_solved_as_l1_is():
    X, y = data(20, 45, "hinge")
    groups, l1 = (model_of("hinge", p, 45).fit(X, y) for p in (GroupLasso(range(45)), "l1"))
    assert groups.optimizer_ == l1.optimizer_ == "interior_point"
    assert_allclose(groups.coef_, l1.coef_, atol=1e-4)


@pytest.mark.parametrize("penalty", L1_RATIOS)
def test_single_sweeps_converge_under_each_penalty(penalty):
    X, y = data(30, 6, "quantile")
    model = model_of("quantile", penalty, 6, optimizer="dual_cd", tol=None, max_iter=1500).fit(X, y)
    lowest = model_of("quantile", penalty, 6).fit(X, y).cost(X, y)
    assert model.cost(X, y) == pytest.approx(lowest, rel=1e-4)


def test_without_a_tolerance_an_iteration_is_the_textbooks_sweep():
    X, y = data(12, 3, "hinge")
    sign, C, a, w = 2 * y - 1, 1 / (12 * ALPHA), np.zeros(12), np.zeros(3)
    for n in list(range(12)) * 3:
        new = np.clip(a[n] - (sign[n] * X[n] @ w - 1) / max(X[n] @ X[n], 1e-300), 0, C)
        w, a[n] = w + (new - a[n]) * sign[n] * X[n], new
    settings = {"tol": None, "max_iter": 3, "shuffle": False, "fit_intercept": False}
    model = model_of("hinge", "l2", 3, optimizer="dual_cd", **settings).fit(X, y)
    assert_allclose(model.coef_[0], w, rtol=1e-10)


@pytest.mark.parametrize("name", FOR_TWO_LINES)
def test_several_targets_are_fitted_as_each_is_alone(name):
    X, y = data(60, 5, "quantile")
    Y, model = np.c_[y, 3 * X[:, 1] - y], model_of("quantile", "l2", 5, optimizer=name)
    alone = sum(clone(model).fit(X, each).cost(X, each) for each in Y.T)
    assert model.fit(X, Y).cost(X, Y) == pytest.approx(alone, rel=2e-6)


@pytest.mark.parametrize("storage", [np.array, sp.csr_array])
@pytest.mark.parametrize("shape", [(90, 6), (20, 45)])
@pytest.mark.parametrize("name", FOR_TWO_LINES)
def test_the_group_lasso_couples_several_targets(name, shape, storage):
    (X, y), weight = data(*shape, "quantile"), np.arange(shape[0]) % 4
    Y, model = np.c_[y, 3 * X[:, 1] - y], model_of("quantile", "group", shape[1], optimizer=name)
    assert_at_conic_minimum(model.fit(storage(X), Y, weight), "quantile", "group", X, Y, weight)


def test_the_group_lasso_on_text_of_several_classes_runs_dual_cd():
    X, z = text(120, 900)
    y = np.digitize(z, np.quantile(z, [0.3, 0.6]))
    model = model_of("hinge", "group", 900, alpha=5e-3).fit(X, y)
    assert model.optimizer_ == "dual_cd" and model.coef_.any()
    assert_at_conic_minimum(model, "hinge", "group", X.toarray(), np.eye(3)[y], np.ones(120))


@pytest.mark.parametrize(("name", "max_iter"), [("interior_point", 5), ("dual_cd", 2)])
def test_an_unfinished_fit_reports_a_useful_gap(name, max_iter):
    X, y = data(200, 5, "hinge")
    with pytest.warns(ConvergenceWarning):
        model = model_of("hinge", "l2", 5, optimizer=name, max_iter=max_iter).fit(X, y)
    lowest = model_of("hinge", "l2", 5).fit(X, y).cost(X, y)
    assert model.cost(X, y) / lowest - 1 <= model.gap_ < 0.5


@pytest.mark.parametrize("name", FOR_TWO_LINES)
def test_constant_columns_leave_only_the_intercept(name):
    model = model_of("hinge", "l2", 2, optimizer=name).fit(np.ones((30, 2)), np.arange(30) < 20)
    assert model.converged_ and model.intercept_ == pytest.approx(1, abs=1e-4)


class Absolute(Loss):
    def value(self, z, y):
        return np.abs(z - y) / 2

    def derivative(self, z, y):
        return np.sign(z - y) / 2


class OwnL1(Penalty):
    def value(self, w):
        return np.abs(w)

    def prox(self, w, step):
        return np.sign(w) * np.maximum(np.abs(w) - step, 0)


def test_a_users_loss_of_two_lines_gets_the_same_solver():
    X, y = data(60, 5, "quantile")
    theirs, ours = (GeneralizedRegressor(ALPHA, loss=f).fit(X, y) for f in (Absolute(), "quantile"))
    assert theirs.optimizer_ == ours.optimizer_ == "interior_point"
    assert_allclose(theirs.coef_, ours.coef_, atol=1e-6)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (Ridge(optimizer="interior_point"), "needs a loss made of two lines"),
        (Ridge(optimizer="dual_cd"), "needs a loss made of two lines"),
        (GeneralizedRegressor(loss="quantile", penalty=OwnL1(), optimizer="dual_cd"), "takes only"),
    ],
)
def test_a_cost_that_the_solver_cannot_take_is_refused(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(*data(20, 3, "quantile"))


@pytest.mark.slow
@pytest.mark.parametrize("name", FOR_TWO_LINES)
def test_on_hard_problems_a_fit_is_right_or_warns(name):
    cases = (general_case(seed, "small") for seed in range(100, 220))
    found = [outcome(case, name, []) for case in cases if case.cost.loss in ("hinge", "quantile")]
    assert "minimum" in found and not set(found) & set(FAULTS)


def test_unequal_classes_on_text_need_few_iterations():
    X = features("text", 1500, 1000, 1)
    y = targets(X, "softmax", 1) == 0
    model = model_of("hinge", "group", 1000, alpha=1.0, optimizer="dual_cd", max_iter=30)
    model.alpha = alpha_grid(problem_of(model, X, y).J, 2)[0] / 5
    assert model.fit(X, y).converged_ and model.coef_.any()


@pytest.mark.parametrize("kind", ["a rare class", "four classes", "mostly zeros"])
def test_rows_stay_set_aside_when_most_lie_on_their_corner(kind, monkeypatch):
    X, sizes, solve = features("tall", 20_000, 5, 0), [], interior_point.central_path
    z = targets(X, "quantile", 0)
    loss, y = {
        "a rare class": ("hinge", z > np.quantile(z, 0.97)),
        "four classes": ("hinge", targets(X, "softmax", 0)),
        "mostly zeros": ("quantile", (z - np.quantile(z, 0.95)).clip(0)),
    }[kind]

    def counted(problem, *gap):
        sizes.append(problem.A.shape[0])
        return solve(problem, *gap)

    monkeypatch.setattr(interior_point, "central_path", counted)
    model = model_of(loss, "l2", 5, alpha=1e-4).fit(X, y)
    assert model.converged_ and 0 < max(sizes) < len(y) / 2
    whole = clone(model).set_params(optimizer="interior_point", tol=None, max_iter=60).fit(X, y)
    assert model.cost(X, y) <= whole.cost(X, y) * (1 + 1e-6)


@pytest.mark.parametrize("loss", ["hinge", "quantile"])
def test_a_fit_starts_from_the_best_constant(loss):
    (X, y), weight = data(41, 3, loss), np.arange(41) % 5
    model = model_of(loss, "l2", 3).fit(X, y, weight)
    at = partial(model.cost, X, y, sample_weight=weight, coef=0 * model.coef_)
    costs = [at(intercept=b + 0 * model.intercept_) for b in (-1, 1, *y)]
    assert model.history_["cost"][0] == pytest.approx(min(costs), rel=1e-12)


def test_under_dual_cd_a_class_that_seems_finished_does_not_wait_for_the_others():
    rng = np.random.default_rng(225)
    X = rng.normal(size=(100, 2))
    y = (X @ rng.normal(size=(2, 3)) + rng.normal(size=(100, 3))).argmax(axis=1)
    model = GeneralizedClassifier(0, loss="hinge", optimizer="dual_cd", max_iter=50)
    assert model.fit(X, y).converged_


@pytest.mark.parametrize("storage", [np.array, sp.csr_array])
def test_each_class_of_the_group_lasso_sets_its_own_rows_aside(storage):
    X = features("tall", 6000, 4, 0)
    X, y = storage(X), targets(X, "softmax", 0)
    with traced() as trace:
        model = model_of("hinge", "group", 4, alpha=1e-3).fit(X, y)
    assert ("interior/near_rows.py", "_merged") in trace.functions
    whole = clone(model).set_params(optimizer="interior_point", tol=None, max_iter=60).fit(X, y)
    assert model.converged_ and model.cost(X, y) == pytest.approx(whole.cost(X, y), rel=1e-7)


@pytest.mark.parametrize("loss", ["hinge", "quantile"])
def test_wide_data_with_repeated_rows_is_solved_in_the_space_of_the_rows(loss):
    X, y = data(20, 120, loss)
    X[10:15] = X[:5]
    with traced() as trace:
        model = model_of(loss, "l2", 120, penalty_factor=np.minimum(np.arange(120), 2)).fit(X, y)
    assert ("linalg/factor.py", "pivoted_root") in trace.functions and np.all(model.n_iter_ == 1)
    assert_at_conic_minimum(model, loss, "l2", X, y, np.ones(20))


@pytest.mark.slow
def test_dual_cd_keeps_the_columns_that_only_constrain_the_slopes():
    X = features("text", 2000, 3000, 1)
    z = targets(X, "quantile", 1)
    y = (z - np.quantile(z, 0.9)).clip(0)
    model = model_of("quantile", "l1", 3000, alpha=1.0, optimizer="dual_cd", tol=3e-4, max_iter=60)
    model.alpha = alpha_grid(problem_of(model, X, y).J, 2)[0] / 20
    assert model.fit(X, y).converged_


@pytest.mark.slow
def test_rounding_in_a_sum_of_many_equal_slopes_leaves_the_bound_intact():
    X = features("tall", 200_000, 20, 5)
    y = targets(X, "softmax", 5)
    model = model_of("hinge", "elasticnet", 20, alpha=0.0354).fit(X, y)
    assert model.converged_ and model.n_iter_.max() < 10  # the whole problem would take 20 more


def test_restarts_let_dual_cd_finish_a_linear_program():
    X = features("text", 200, 600, 3)
    y = targets(X, "hinge", 3)
    model = model_of("hinge", "l1", 600, alpha=1e-3, optimizer="dual_cd", max_iter=400).fit(X, y)
    exact = clone(model).set_params(optimizer="interior_point", max_iter=None).fit(X, y)
    assert model.converged_ and model.cost(X, y) == pytest.approx(exact.cost(X, y), rel=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("tol", ["auto", 1e-8])
def test_thousands_of_constraining_columns_are_never_factored(solved_shapes, tol):
    X = features("text", 6000, 20_000, 5)
    z = targets(X, "quantile", 5)
    y = (z - np.quantile(z, 0.9)).clip(0)
    model = GeneralizedRegressor(3e-5, loss=Quantile(0.8), penalty="l1", tol=tol)
    assert model.fit(X, y).converged_ and model.coef_.any()
    assert all(min(shape) < 2000 for shape in solved_shapes)


def test_a_solve_starts_from_the_best_point_that_dual_coordinate_descent_has_reached(monkeypatch):
    X, gaps, solved_on = features("text", 300, 1000, 0), [], some_columns._solved_on

    def recorded(columns, problem, solve, guess):
        gaps.append(guess.gap)
        return solved_on(columns, problem, solve, guess)

    monkeypatch.setattr(some_columns, "_solved_on", recorded)
    first_gaps = []
    for usual_steps in (0, 200):  # the descent gets no time, and then as long as a slow solve
        monkeypatch.setattr(some_columns, "USUAL_STEPS", usual_steps)
        gaps.clear()
        assert (
            model_of("quantile", "l1", 1000, alpha=1e-4)
            .fit(X, targets(X, "quantile", 0))
            .converged_
        )
        first_gaps.append(gaps[0])
    assert first_gaps[1] < first_gaps[0] / 10


@pytest.mark.parametrize("unit", [1e6, 1e7])
def test_an_elastic_net_keeps_its_small_weights_when_y_is_large(unit):
    (X, y), alpha = data(300, 40, "quantile"), 0.007
    model = model_of("quantile", "elasticnet", 40, alpha=alpha).fit(X, unit * y)
    # Such weights move no row across its corner, so the loss's gradient is that at weights of 0.
    slopes = np.where(y > np.quantile(y, 0.8), -0.8, 0.2)
    gradient = X.T @ slopes / len(y)
    expected = -np.sign(gradient) * (np.abs(gradient) - alpha / 2).clip(0) / (alpha / 2)
    assert_allclose(model.coef_, expected, atol=0.02)
    assert_array_equal(model.coef_ == 0, expected == 0)


@pytest.mark.parametrize("seed", range(5))
def test_a_positive_weight_whose_gradient_is_exactly_0_is_exactly_0(seed):
    # With 0/1 features, a column's rows often cancel exactly.
    rng = np.random.default_rng(seed)
    X = 1.0 * (rng.random((100, 30)) < 0.2)
    y = X[:, 0] + X[:, 1] + rng.normal(size=100) > 0.4
    w = model_of("hinge", "l2", 30, alpha=10, positive=True).fit(X, y).coef_
    assert w[w > 0].min() > 1e-4 * w.max()
