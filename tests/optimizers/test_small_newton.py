"""The kernel for few weights, and its passes, against the plain forms."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

from benchmarks.datasets import correlated
from sklearn_linear_edu import GeneralizedRegressor, LogisticRegression
from sklearn_linear_edu.accelerate import auto
from sklearn_linear_edu.objective.row_terms import RowTerms
from sklearn_linear_edu.accelerate.small_newton import SmallNewton
from sklearn_linear_edu.accelerate.small_passes import Work, hessian_pass, loss_pass
from sklearn_linear_edu.compiled.policy import VARIABLE, call_compiled
from sklearn_linear_edu.estimators.problem import problem_of
from sklearn_linear_edu.objective.cost import loss_and_gradient
from sklearn_linear_edu.objective.hessian import loss_hessian

MODELS = {
    "logistic": (LogisticRegression(), 2),
    "softmax": (LogisticRegression(), 4),
    "one against the rest": (LogisticRegression(multi_class="ovr"), 3),
    "Poisson": (GeneralizedRegressor(loss="poisson", penalty="elasticnet", alpha=0.01), 5),
}


def data(n, n_classes, d=6):
    X, rng = correlated(n, d, 0.7), np.random.default_rng(1)
    z = X[:, 0] - X[:, 2] + rng.logistic(size=n)
    y = np.digitize(z, np.quantile(z, np.arange(1, n_classes) / n_classes))
    return X + 3, y, rng.integers(3, size=n)


def at_a_point(name, n, size):
    model, n_classes = MODELS[name]
    J = problem_of(model, *data(n, n_classes)).J.standardized
    theta = size * np.random.default_rng(2).normal(size=J.shape)
    return J, theta, J.rows.scores(theta)


def both_passes(loss, data, work, w, g, H):
    value = loss_pass(loss, data, work, w, g)
    hessian_pass(loss, data, work, H)
    return value


@pytest.mark.parametrize("n", [31, 480, 1001])
@pytest.mark.parametrize("name", MODELS)
def test_the_passes_equal_the_plain_ones(name, n):
    J, theta, Z = at_a_point(name, n, 0.5)
    rows, g, H = J.rows, np.empty(theta.size), np.empty((theta.size, theta.size))
    given = tuple(np.ascontiguousarray(each) for each in (rows.X.array.T, rows.y.T, rows.weight))
    work = Work.of(n, *J.shape, coupled=len(J.null_directions) > 0)
    value = call_compiled(both_passes, J.loss, given, work, theta.ravel(), g, H)
    expected = loss_and_gradient(J.loss, rows, Z)
    assert_allclose(np.append(value, g), np.append(*expected), rtol=1e-12, atol=1e-14)
    plain = loss_hessian(J.loss, np.arange(len(theta)), np.ones(J.shape, bool), rows, Z)
    assert_allclose(H, plain, atol=1e-6 * plain.max())


@pytest.mark.parametrize("size", [0.5, 20])
@pytest.mark.parametrize("name", MODELS)
def test_the_rows_terms_equal_the_written_formulas(name, size):
    J, _, Z = at_a_point(name, 1001, size)
    loss, y, weight = J.loss, J.rows.y, J.rows.weight
    terms = RowTerms.of(loss, J.rows, Z)
    assert_allclose(terms.value, (weight @ loss.value(Z, y)).sum(), rtol=1e-13)
    assert_allclose(terms.slopes, weight[:, None] * loss.derivative(Z, y), rtol=1e-12, atol=1e-17)
    assert_allclose(terms.curvatures.diagonal, loss.curvature(Z, y), rtol=1e-12)


def test_a_tiny_softmax_loss_keeps_its_digits():
    J = at_a_point("softmax", 100, 1)[0]
    Z = 200 * J.rows.y
    terms, weight = RowTerms.of(J.loss, J.rows, Z), J.rows.weight[:, None]
    assert_allclose(terms.value, 3 * np.exp(-200.0), rtol=1e-13)
    assert_allclose(terms.slopes, weight * J.loss.derivative(Z, J.rows.y), rtol=1e-13)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
@pytest.mark.parametrize("name", MODELS)
def test_it_arrives_alone_and_alike_in_both_forms(name, l1_ratio, intercept, monkeypatch):
    model, n_classes = MODELS[name]
    model = clone(model).set_params(l1_ratio=l1_ratio, fit_intercept=intercept, keep_path="epoch")
    (X, y, weight), choose, routes = data(300, n_classes), auto.choose, []
    monkeypatch.setattr(
        auto, "choose", lambda J, tol: routes.append(next(choose(J, tol))) or routes[-1:]
    )
    sure = clone(model).set_params(optimizer="newton").fit(X, y, weight)
    for setting in ("always", "never"):
        monkeypatch.setenv(VARIABLE, setting)
        model.fit(X, y, weight)
        assert model.converged_ and isinstance(routes[-1][0], SmallNewton)
        assert_allclose(model.cost(X, y, weight), sure.cost(X, y, weight), rtol=1e-13)
        for i, (coef, b) in enumerate(zip(model.coef_path_, model.intercept_path_, strict=True)):
            at = {"coef": coef, "intercept": b}
            norm = np.linalg.norm(np.append(*model.gradient(X, y, weight, **at)))
            assert_allclose(model.history_["cost"][i], model.cost(X, y, weight, **at))
            assert_allclose(model.history_["grad_norm"][i], norm, atol=1e-12)


@pytest.mark.parametrize("alpha", [0, 0.01])
@pytest.mark.parametrize("unit", [1e-14, 1e-22, 1e-40, 1e30])
def test_the_unit_of_a_rate_changes_only_the_intercept(unit, alpha, either_way):
    X, y, _ = data(300, 4)
    model = GeneralizedRegressor(loss="poisson", alpha=alpha).fit(X, y)
    scaled = GeneralizedRegressor(loss="poisson", alpha=alpha * unit).fit(X, y * unit)
    assert scaled.converged_
    assert_allclose(scaled.coef_, model.coef_, atol=1e-5)
