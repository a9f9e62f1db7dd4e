"""Newton's steps with one unknown for each row, against exact steps."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

from benchmarks.cases.datasets import correlated
from sklearn_linear_edu import GeneralizedRegressor, LogisticRegression
from sklearn_linear_edu.optimizers.inner import row_space
from tests.support import assert_history_is_true, traced

FALLBACK = "inner/conjugate_gradients.py", "ConjugateGradients.minimize"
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


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("name", MODELS)
def test_it_needs_no_fallback_and_its_history_is_true(name, intercept, no_fallback):
    model, n_classes = MODELS[name]
    model = clone(model).set_params(fit_intercept=intercept, tol=1e-13, keep_path="epoch")
    X, y, weight = data(n_classes)
    sure = clone(model).set_params(optimizer="newton").fit(X, y, weight)
    with traced() as trace:
        model.fit(X, y, weight)
    assert trace.solvers == ["RowSpace"] and FALLBACK not in trace.functions
    assert model.converged_ and model.n_iter_ > 3
    assert_allclose(model.coef_, sure.coef_, atol=1e-6)
    assert_allclose(model.intercept_, sure.intercept_, atol=1e-5)
    assert_history_is_true(model, X, y, weight, norm_rtol=1e-6)


@pytest.mark.parametrize("n_steps", [0, 2])
def test_conjugate_gradients_take_over_where_it_is_slow(n_steps, no_fallback, monkeypatch):
    (X, y, _), step, calls = data(3), row_space._solve, iter(range(99))
    monkeypatch.setattr(
        row_space, "_solve", lambda *given: step(*given) if next(calls) < n_steps else None
    )
    model = LogisticRegression(tol=1e-13).fit(X, y)
    assert model.converged_ and next(calls) == n_steps + 1
    assert_allclose(
        model.coef_, LogisticRegression(optimizer="newton", tol=1e-13).fit(X, y).coef_, atol=1e-6
    )


def test_a_fit_that_is_cut_short_has_its_last_weights(no_fallback):
    X, y, _ = data(3)
    whole = LogisticRegression(tol=None, max_iter=30, keep_path="epoch").fit(X, y)
    with traced() as trace:
        short = LogisticRegression(tol=None, max_iter=2).fit(X, y)
    assert trace.solvers == ["RowSpace"]
    assert_allclose(short.coef_, whole.coef_path_[2])
    assert_allclose(short.cost(X, y), short.history_["cost"][-1])
