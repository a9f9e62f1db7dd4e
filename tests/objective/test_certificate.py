"""The reported gap is never below the true one."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from benchmarks.cases.datasets import correlated
from benchmarks.oracles.smooth import cost_of
from sklearn_linear_edu import ElasticNet, Lasso, LogisticRegression, Ridge
from sklearn_linear_edu.estimators.problem import problem_of
from sklearn_linear_edu.objective import certificate
from sklearn_linear_edu.training.job import Job
from sklearn_linear_edu.training.train import train
from tests.support import UNSCALED_MODELS, large_problem, true_gap, unscaled_data


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("name", list(UNSCALED_MODELS)[3:])
def test_the_gap_is_a_bound_after_each_step_of_a_small_fit(name):
    model, n_classes = UNSCALED_MODELS[name]
    given, excesses = unscaled_data(n_classes), []
    best, J = clone(model).fit(*given), problem_of(model, *given).J
    # The gap is relative to the cost less the least that each row's loss can be.
    scale = J.at(np.c_[np.atleast_2d(best.coef_), best.intercept_]).cost
    for steps in range(1, 5):
        short = clone(model).set_params(max_iter=steps).fit(*given)
        excesses.append(short.cost(*given) - best.cost(*given))
        assert excesses[-1] <= short.gap_ * scale + 1e-15
    assert max(excesses) > 1e-12


@pytest.mark.parametrize(
    ("form", "n_classes", "l1_ratio", "name"),
    [
        ("c", 2, 0, "lbfgs"),
        ("wide", 0, 0, "lbfgs"),
        ("wide", 2, 1, "cd"),
        ("text", 4, 0, "saga"),
        ("text", 2, 1, "cd"),
        ("text", 0, 0, "fista"),
    ],
)
def test_the_reported_gap_is_a_bound_wherever_a_fit_stops(form, n_classes, l1_ratio, name):
    """A fit that runs on to the minimum would hide a certificate that is too lenient."""
    model, X, y = large_problem(form, n_classes, l1_ratio)
    cost = cost_of(model.fit(X, y), X, y)
    lowest = cost.polished(model.coef_, model.intercept_)
    model.set_params(optimizer=name, random_state=0)
    for tol in (1e-1, 1e-2, 1e-3, 1e-4):
        model.set_params(tol=tol).fit(X, y)
        assert true_gap(model, cost, lowest) - 1e-12 <= model.gap_ <= tol
    with pytest.warns(ConvergenceWarning):
        model.set_params(tol=1e-14, max_iter=1).fit(X, y)
    assert model.gap_ >= true_gap(model, cost, lowest) * (1 - 1e-10) - 1e-12


@pytest.mark.parametrize(("l1_ratio", "name"), [(0, "lbfgs"), (1, "cd"), (1, "saga")])
def test_a_fit_that_is_cut_short_is_converged_only_within_its_tolerance(l1_ratio, name):
    model, X, y = large_problem("wide", 2, l1_ratio)
    cost = cost_of(model.fit(X, y), X, y)
    lowest = cost.polished(model.coef_, model.intercept_)
    model.set_params(optimizer=name, random_state=0, max_iter=2)
    with pytest.warns(ConvergenceWarning):
        model.set_params(tol=1e-14).fit(X, y)
    gap, bound = true_gap(model, cost, lowest), model.gap_
    with pytest.warns(ConvergenceWarning):
        assert not model.set_params(tol=min(bound, 1) / 2).fit(X, y).converged_
    assert 1e-9 < gap <= bound + 1e-12


def test_with_no_room_for_a_hessian_the_estimate_still_covers_the_gap(monkeypatch):
    X = correlated(2000, 60, 0.999)
    y = X @ np.random.default_rng(0).normal(size=60) + np.random.default_rng(1).normal(size=2000)
    J = problem_of(ElasticNet(0), X, y).J.standardized
    best = J.at(J.from_user(train(J.original, Job()).theta))
    monkeypatch.setattr(certificate, "MAX_HESSIAN_WORK", 0)
    point = J.at(best.theta * 1.01 + 0.01)
    assert certificate.duality_gap(J, point, True) == pytest.approx(
        point.cost - best.cost, rel=1e-4
    )


@pytest.mark.parametrize("cls", [Lasso, Ridge])
def test_a_wrong_intercept_counts_in_full_on_a_summary(cls):
    X = correlated(20_000, 20, 0.0)
    y = X[:, 0] + np.random.default_rng(1).normal(size=len(X))
    best = cls(10.0).fit(X, y)
    start = {"coef_init": best.coef_, "intercept_init": best.intercept_ + 0.003}
    with pytest.warns(ConvergenceWarning):
        model = cls(10.0, max_iter=0, tol=1e-6, optimizer="cd").fit(X, y, **start)
    assert model.gap_ >= 0.999 * (model.cost(X, y) / best.cost(X, y) - 1) > 1e-6


@pytest.mark.parametrize("n_columns", [3, 9])
@pytest.mark.parametrize("scale", [1e6, 1e10, 1e11])
def test_weights_that_cancel_on_huge_columns_count_in_the_gap(n_columns, scale):
    """On standardised columns, their penalty's slope is tiny beside that of the other weights."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(50, n_columns))
    y = X[:, 1] + rng.normal(size=50)
    X[:, 0] *= scale
    X[:, -1] = -X[:, 0]
    best = Lasso(0.1).fit(X, y)
    theta = np.append(best.coef_, best.intercept_)[None]
    theta[0, [0, n_columns - 1]] += 0.01  # which changes no score
    J = problem_of(best, X, y).J.standardized
    assert certificate.duality_gap(J, J.at(J.from_user(theta)), True) >= 0.99 * 0.1 * 0.02


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
def test_any_guess_at_the_dual_point_gives_a_bound(n_classes, l1_ratio):
    rng, X = np.random.default_rng(0), correlated(200, 6, 0.5, 0)
    y = (X[:, :n_classes] + rng.gumbel(size=(200, n_classes))).argmax(axis=1)
    model = LogisticRegression(3.0, l1_ratio=l1_ratio, tol=1e-12).fit(X, y)
    J = problem_of(model, X, y).J.standardized
    best = J.at(J.from_user(np.c_[model.coef_, model.intercept_]))
    point = J.at(best.theta + 1e-3 * rng.normal(size=J.shape) * (best.theta != 0))
    excess, exact = point.cost - best.cost, J.row_derivatives(best)
    assert excess <= certificate.gap_at_dual_point(J, point, exact) <= 5 * excess
    for size in 1e-6, 1e-3, 1.0:
        error = J.row_hessians(point).times(size * rng.normal(size=exact.shape))
        assert certificate.gap_at_dual_point(J, point, exact + error) >= excess


def test_a_dual_point_proves_nothing_for_unpenalized_features():
    X = correlated(200, 3, 0.5, 0)
    y = X[:, 0] > np.random.default_rng(0).logistic(size=200)
    J = problem_of(LogisticRegression(0), X, y).J.standardized
    point = J.at(np.zeros(J.shape))
    assert certificate.gap_at_dual_point(J, point, J.row_derivatives(point)) == np.inf


@pytest.mark.parametrize(
    ("bounds", "expected"),
    [
        pytest.param([0.5, 0.9, 1.1], 0.9, id="a bound above the cost is dropped"),
        pytest.param([0.5, 1.0105], 1.0105, id="tol and noise excuse a little"),
        pytest.param([1.1, np.nan, -1.0], 0.0, id="without a bound, the minimum is at least 0"),
    ],
)
def test_only_bounds_that_agree_with_a_reached_cost_are_used(bounds, expected):
    assert certificate.best_credible_bound(bounds, cost=1.0, tol=1e-2, noise=1e-3) == expected
