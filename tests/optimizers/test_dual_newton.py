"""Newton's method with one unknown for each row, against the method as it is written."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

from benchmarks.datasets import correlated
from sklearn_linear_edu import GeneralizedRegressor, LogisticRegression
from sklearn_linear_edu.accelerate import dual_newton
from sklearn_linear_edu.accelerate.dual_newton import DualNewton
from sklearn_linear_edu.accelerate.quick_newton import QuickNewton

MODELS = {
    "logistic": (LogisticRegression(), 2),
    "softmax": (LogisticRegression(), 4),
    "one against the rest": (LogisticRegression(multi_class="ovr"), 3),
    "Poisson": (GeneralizedRegressor(loss="poisson", alpha=0.05), 5),
}


def data(n_classes):
    """With a repeated row, absent rows, a constant column, and means that are not 0."""
    X, rng = correlated(61, 300, 0.7) + np.linspace(-2, 2, 300), np.random.default_rng(1)
    X[1], X[:, 5] = X[0], 3.0
    z = X[:, 0] - X[:, 2] + rng.logistic(size=len(X))
    y = np.digitize(z, np.quantile(z, np.arange(1, n_classes) / n_classes))
    return X, y, rng.integers(4, size=len(X))


@pytest.fixture
def first_route(first_route_only):
    yield
    assert {type(optimizer) for optimizer in first_route_only} == {DualNewton}


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("name", MODELS)
def test_it_arrives_alone_and_its_history_is_true(
    name, intercept, either_way, first_route, monkeypatch
):
    model, n_classes = MODELS[name]
    model = clone(model).set_params(fit_intercept=intercept, tol=1e-13, keep_path="epoch")
    X, y, weight = data(n_classes)
    sure = clone(model).set_params(optimizer="newton").fit(X, y, weight)
    monkeypatch.delattr(QuickNewton, "step")
    assert model.fit(X, y, weight).converged_ and model.n_iter_ > 3
    assert_allclose(model.coef_, sure.coef_, atol=1e-6)
    assert_allclose(model.intercept_, sure.intercept_, atol=1e-5)
    for i, (coef, b) in enumerate(zip(model.coef_path_, model.intercept_path_, strict=True)):
        at = {"coef": coef, "intercept": b}
        norm = np.linalg.norm(np.append(*model.gradient(X, y, weight, **at)))
        assert_allclose(model.history_["cost"][i], model.cost(X, y, weight, **at))
        assert_allclose(model.history_["grad_norm"][i], norm, rtol=1e-6, atol=1e-12)


@pytest.mark.parametrize("n_steps", [0, 2])
def test_other_steps_take_over_where_it_is_slow(n_steps, first_route, monkeypatch):
    (X, y, _), step, calls = data(3), dual_newton.dual_step, iter(range(99))
    monkeypatch.setattr(
        dual_newton, "dual_step", lambda *given: step(*given) if next(calls) < n_steps else None
    )
    model = LogisticRegression(tol=1e-13).fit(X, y)
    assert model.converged_ and next(calls) == n_steps + 1
    assert_allclose(
        model.coef_, LogisticRegression(optimizer="newton", tol=1e-13).fit(X, y).coef_, atol=1e-6
    )


def test_a_fit_that_is_cut_short_has_its_last_weights(first_route):
    X, y, _ = data(3)
    whole = LogisticRegression(tol=None, max_iter=30, keep_path="epoch").fit(X, y)
    short = LogisticRegression(tol=None, max_iter=2).fit(X, y)
    assert_allclose(short.coef_, whole.coef_path_[2])
    assert_allclose(short.cost(X, y), short.history_["cost"][-1])
