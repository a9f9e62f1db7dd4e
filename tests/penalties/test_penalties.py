"""The built-in penalties, and those that a user writes."""

import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import lsq_linear
from sklearn.base import clone
from sklearn.linear_model import MultiTaskLasso

from sklearn_linear_edu import GeneralizedRegressor
from sklearn_linear_edu.analysis import check_gradient
from sklearn_linear_edu.estimators.problem import problem_of
from sklearn_linear_edu.penalties import L1, GroupLasso, Penalty

rng = np.random.default_rng(0)
X = rng.normal(size=(60, 5)) * [1, 3, 0.2, 1, 10]
Y = X @ (rng.normal(size=(5, 2)) * [[1], [1], [0], [0], [0.1]]) + rng.normal(size=(60, 2))


def made(value, prox, elementwise=True):
    methods = {"value": staticmethod(value), "prox": staticmethod(prox)}
    return type("Mine", (Penalty,), {**methods, "elementwise": elementwise})()


def nuclear_prox(w, step):
    U, sigma, Vt = np.linalg.svd(w, full_matrices=False)
    return U * np.maximum(sigma - step, 0) @ Vt


OWN = {
    "square": (made(lambda w: w**2, lambda w, step: w / (1 + 2 * step)), cp.sum_squares),
    "dead zone": (
        made(
            lambda w: np.maximum(np.abs(w) - 0.3, 0),
            lambda w, step: w - np.sign(w) * np.clip(np.abs(w) - 0.3, 0, step),
        ),
        lambda W: cp.sum(cp.pos(cp.abs(W) - 0.3)),
    ),
    "elastic net": (
        made(
            lambda w: np.abs(w) + w**2,
            lambda w, step: (w - np.clip(w, -step, step)) / (1 + 2 * step),
        ),
        lambda W: cp.sum(cp.abs(W)) + cp.sum_squares(W),
    ),
    "steeper below 0": (
        made(lambda w: np.maximum(w, -5 * w), lambda w, step: w - np.clip(w, -5 * step, step)),
        lambda W: cp.sum(cp.maximum(W, -5 * W)),
    ),
    "nuclear": (made(lambda w: np.linalg.norm(w, "nuc"), nuclear_prox, False), cp.normNuc),
}


@pytest.mark.parametrize("optimizer", ["auto", "newton", "cd", "fista"])
@pytest.mark.parametrize("name", OWN)
def test_the_minimum_under_an_own_penalty(name, optimizer):
    (penalty, term), W, b = OWN[name], cp.Variable((2, 5)), cp.Variable((1, 2))
    cost = cp.sum_squares(X @ W.T + np.ones((60, 1)) @ b - Y) / 120 + 0.3 * term(W)
    model = GeneralizedRegressor(0.3, penalty=penalty, optimizer=optimizer).fit(X, Y)
    assert model.cost(X, Y) == pytest.approx(cp.Problem(cp.Minimize(cost)).solve(cp.CLARABEL), 1e-6)


def test_one_column_in_each_group_is_the_multi_task_lasso():
    ours = GeneralizedRegressor(0.4, penalty=GroupLasso(list("abcde"))).fit(X, Y)
    assert_allclose(ours.coef_, MultiTaskLasso(0.4, tol=1e-12).fit(X, Y).coef_, atol=1e-4)
    assert not ours.coef_[:, 2].any()


def test_the_group_lassos_jacobian_matches_differences():
    groups, w = GroupLasso([0, 1, 0, 2, 1]), rng.normal(size=(2, 5)) * [1, 2, 1, 0.01, 2]
    J = problem_of(GeneralizedRegressor(1.0, penalty=groups, fit_intercept=False), X, Y).J
    moves = 1e-6 * np.eye(10).reshape(10, 2, 5)
    slopes = [(groups.prox(w + d, 0.5) - groups.prox(w - d, 0.5)).ravel() / 2e-6 for d in moves]
    flat = J.penalty.take(np.tile(np.arange(5), 2))
    found = flat.envelope_hessian(w.ravel(), np.full(10, 0.5))
    assert_allclose(0.5 * found, np.eye(10) - slopes, atol=1e-8)


@pytest.mark.parametrize(("base", "arguments"), [(L1, ()), (GroupLasso, ([0, 0, 1, 1, 2],))])
def test_a_subclass_has_its_own_prox_called(base, arguments):
    class Double(base):
        def value(self, w):
            return 2 * super().value(w)

        def prox(self, w, step):
            return super().prox(w, 2 * step)

    doubled = GeneralizedRegressor(0.2, penalty=Double(*arguments)).fit(X, Y)
    expected = GeneralizedRegressor(0.4, penalty=base(*arguments)).fit(X, Y)
    assert_allclose(doubled.coef_, expected.coef_, 1e-6)


@pytest.mark.parametrize(
    ("penalty", "message"),
    [
        (made(np.abs, lambda w, step: w / (1 + step)), r"Mine.prox gives u=\S+ at w=\S+, step="),
        (made(lambda w: np.abs(w) ** 0.5, L1().prox), "Mine.value is not convex"),
        (made(np.linalg.norm, L1().prox), "elementwise = False"),
        (GroupLasso([0, 1]), "one label for each of the 5 columns"),
    ],
)
def test_a_mistake_is_named(penalty, message):
    with pytest.raises(ValueError, match=message):
        GeneralizedRegressor(penalty=penalty).fit(X, Y)


def test_a_constraint():
    box = made(
        lambda w: np.where(np.abs(w) <= 0.5, 0, np.inf), lambda w, step: np.clip(w, -0.5, 0.5)
    )
    model = GeneralizedRegressor(1, penalty=box, fit_intercept=False).fit(X, Y[:, 1])
    assert_allclose(model.coef_, lsq_linear(X, Y[:, 1], (-0.5, 0.5), "bvls").x, atol=1e-6)
    assert check_gradient(model, X, Y[:, 1], random_state=0).passed


def test_weights_that_must_be_shares():
    def project(w, step):
        top = np.sort(w.ravel())[::-1]
        return np.maximum(w - ((top.cumsum() - 1) / np.arange(1, w.size + 1)).max(), 0)

    def value(w):
        return 0 if abs(w.sum() - 1) < 1e-9 and w.min() >= 0 else np.inf

    simplex = made(value, project, elementwise=False)
    model = GeneralizedRegressor(1, penalty=simplex, fit_intercept=False).fit(X, Y[:, 0])
    w = cp.Variable(5, nonneg=True)
    cp.Problem(cp.Minimize(cp.sum_squares(X @ w - Y[:, 0])), [cp.sum(w) == 1]).solve(cp.CLARABEL)
    assert_allclose(model.coef_, w.value, atol=1e-5)


@pytest.mark.parametrize("penalty", [L1(), GroupLasso([0, 0, 1, 1, 2])], ids=["L1", "groups"])
@pytest.mark.parametrize("on_class", [True, False])
def test_a_built_in_penalty_with_a_replaced_method_is_refused(penalty, on_class, monkeypatch):
    penalty = clone(penalty)
    monkeypatch.setattr(type(penalty) if on_class else penalty, "prox", lambda *_: 0)
    with pytest.raises(ValueError, match="Write a subclass"):
        GeneralizedRegressor(penalty=penalty).fit(X, Y)


def test_a_smooth_penalty_gets_no_false_corner_at_zero():
    def prox(w, step):  # the root t = sqrt(|u|) of t^2 + 1.5 step t = |w|
        t = np.abs(w) / (0.75 * step + np.sqrt(0.5625 * step**2 + np.abs(w)) + 1e-300)
        return np.sign(w) * t**2

    penalty = made(lambda w: np.abs(w) ** 1.5, prox)
    plain = GeneralizedRegressor(1.0, penalty=penalty).fit(X, Y)
    scaled = GeneralizedRegressor(1e12, penalty=penalty).fit(1e8 * X, Y)
    assert_allclose(1e8 * scaled.coef_, plain.coef_, atol=1e-3)
