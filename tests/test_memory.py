"""A request whose size is a product is refused before it allocates, or else stays small."""

import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose

from sklearn_linear_edu import Lasso, LogisticRegression, Ridge
from sklearn_linear_edu.analysis import bias_variance, regularization_path
from sklearn_linear_edu.basis import GaussianBasis, SigmoidBasis
from sklearn_linear_edu.data.memory import VARIABLE
from sklearn_linear_edu.inference import posterior, summary

rng = np.random.default_rng(0)
X, Y = rng.normal(size=(1000, 3)), rng.normal(size=1000)
HASHED = sp.csr_array((np.ones(1000), np.arange(1000), np.arange(1001)), shape=(1000, 2**22))
TOO_LARGE = {
    "an ID": lambda: LogisticRegression().fit(np.ones((30_000, 2)), np.arange(30_000)),
    "200 classes": lambda: LogisticRegression().fit(HASHED, np.arange(1000) % 200),
    "200 targets": lambda: Ridge().fit(HASHED, np.ones((1000, 200))),
    "weights of 200 classes": lambda: LogisticRegression().partial_fit(HASHED, Y > 0, range(200)),
    "1,000,000 bases": lambda: GaussianBasis(10**6).fit_transform(X),
    "bases for each": lambda: SigmoidBasis(10**10).fit(X),
    "A path": lambda: regularization_path(Lasso(), X, Y, alphas=10**9),
    "rounds": lambda: bias_variance(Ridge(), X, Y, n_rounds=10**7),
    "resamples": lambda: summary(Ridge().fit(X, Y), X, Y, n_resamples=10**9),
    "draws": lambda: posterior(Ridge().fit(X, Y), X, Y).sample(10**9),
}


@pytest.fixture
def peak():
    tracemalloc.start()
    yield lambda: tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()


@pytest.mark.parametrize("cause", TOO_LARGE)
def test_refused_at_once(cause, peak):
    with pytest.raises(ValueError, match="GiB of memory, above the limit") as error:
        TOO_LARGE[cause]()
    assert cause in str(error.value)
    assert peak() < 2**28


def test_the_limit_can_be_set(monkeypatch):
    monkeypatch.setenv(VARIABLE, "0.001")
    with pytest.raises(ValueError, match=r"limit of 0\.001 GiB"):
        GaussianBasis(100).fit_transform(X)


def ridge_by_hand(X, Y):
    centered = X - X.mean(axis=0)
    return np.linalg.solve(centered.T @ centered + np.eye(X.shape[1]), centered.T @ Y).T


def test_forty_thousand_targets(peak):
    X, Y = rng.normal(size=(100, 5)), rng.normal(size=(100, 40_000))
    assert_allclose(Ridge().fit(X, Y).coef_, ridge_by_hand(X, Y), atol=1e-12)
    assert peak() < 2**29


@pytest.mark.parametrize("name", ["closed_form", "newton", "lbfgs", "cd", "fista"])
def test_many_targets_keep_their_costs(name):
    Y = rng.normal(size=(1000, 50))
    model = Ridge(optimizer=name, tol=1e-12).fit(X, Y)
    assert_allclose(model.coef_, ridge_by_hand(X, Y), atol=1e-6)
    assert model.history_["cost"][-1] == pytest.approx(model.cost(X, Y), rel=1e-12)


def test_a_stream_of_many_targets():
    Y, model = rng.normal(size=(1000, 50)), Ridge(optimizer="closed_form")
    for rows in np.split(np.arange(1000), [1, 3, 500]):
        model.partial_fit(X[rows], Y[rows])
    assert_allclose(model.coef_, ridge_by_hand(X, Y), atol=1e-12)
    assert model.history_["cost"][-1] == pytest.approx(model.cost(X, Y), rel=1e-12)


@pytest.mark.slow
def test_an_update_rule_may_take_what_a_solver_may_not(monkeypatch):
    monkeypatch.setenv(VARIABLE, "0.25")
    LogisticRegression(optimizer="sgd").partial_fit(HASHED[:5], Y[:5] > 0, [False, True])
    with pytest.raises(ValueError, match="half as much"):
        LogisticRegression(optimizer="lbfgs").fit(HASHED, Y > 0)
