"""L1 fits whose every step is one kernel, and the sparse kernels under them."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from benchmarks.datasets import correlated
from benchmarks.generated import one_hot
from sklearn_linear_edu import ElasticNet, GeneralizedRegressor, Lasso, LogisticRegression
from sklearn_linear_edu.accelerate import column_newton
from sklearn_linear_edu.accelerate.quick_sets import QuickSets
from sklearn_linear_edu.data.compiled_sparse import CompiledSparse, as_sparse
from sklearn_linear_edu.data.sparse import Sparse

pytestmark = pytest.mark.usefixtures("first_route_only")

POISSON = GeneralizedRegressor(loss="poisson", penalty="l1", alpha=0.02)
CASES = {
    "sparse lasso": (Lasso(0.02), "sparse", 0),
    "sparse positive elastic net": (ElasticNet(0.003, positive=True), "sparse", 0),
    "sparse logistic": (LogisticRegression(2, l1_ratio=1), "sparse", 2),
    "sparse Poisson": (POISSON, "sparse", 5),
    "wide logistic": (LogisticRegression(3, l1_ratio=0.9), "wide", 2),
}


def data(storage, n_classes):
    rng = np.random.default_rng(0)
    X = one_hot(rng, 600, 900, 12) if storage == "sparse" else correlated(100, 500, 0.5) + 0.3
    y = X @ (rng.normal(size=X.shape[1]) * (np.arange(X.shape[1]) < 20))
    y += rng.normal(size=len(y))
    if n_classes:
        y = np.digitize(y, np.quantile(y, np.arange(1, n_classes) / n_classes))
    return X, y, rng.integers(3, size=len(y))


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("name", CASES)
def test_it_arrives_alone_and_its_history_is_true(name, intercept, monkeypatch):
    model, *kind = CASES[name]
    model, given = clone(model).set_params(fit_intercept=intercept, keep_path="epoch"), data(*kind)
    sure = clone(model).set_params(optimizer="cd", tol=1e-10).fit(*given)
    monkeypatch.delattr(QuickSets, "iterate")
    monkeypatch.delattr(QuickSets, "step")
    monkeypatch.setattr("sklearn_linear_edu.estimators.fitting.build_narrow", lambda *_: None)
    assert model.fit(*given).converged_ and np.count_nonzero(model.coef_) > 5
    assert_allclose(model.cost(*given), sure.cost(*given), rtol=1e-10)
    for i, (coef, b) in enumerate(zip(model.coef_path_, model.intercept_path_, strict=True)):
        at = {"coef": coef, "intercept": b}
        norm = np.linalg.norm(np.append(*model.gradient(*given, **at)))
        assert_allclose(model.history_["cost"][i], model.cost(*given, **at))
        assert_allclose(model.history_["grad_norm"][i], norm, atol=1e-12)


@pytest.mark.parametrize("name", CASES)
def test_other_steps_take_over_where_sweeps_crawl(name, monkeypatch):
    model, *kind = CASES[name]
    given, steps, step = data(*kind), [], QuickSets.step
    lowest = clone(model).fit(*given).cost(*given)
    monkeypatch.setattr(column_newton, "MOST_SWEEPS", 2)
    monkeypatch.setattr(QuickSets, "step", lambda *args: steps.append(1) or step(*args))
    model = clone(model).fit(*given)
    assert model.converged_ and steps
    assert_allclose(model.cost(*given), lowest, rtol=1e-6)


@pytest.mark.parametrize("n_outputs", [1, 3])
def test_the_sparse_kernels_equal_scipy(n_outputs):
    rng = np.random.default_rng(0)
    A = rng.normal(size=(40, 30)) * (rng.random((40, 30)) < 0.2)
    A[[0, 7, -1]], A[:, [0, 9, -1]] = 0.0, 0.0
    fast, plain = as_sparse(sp.csr_array(A)), Sparse(sp.csr_array(A))
    W, R, columns = (
        rng.normal(size=(n_outputs, 30)),
        rng.normal(size=(40, n_outputs)),
        np.r_[0:30:3],
    )
    assert isinstance(fast, CompiledSparse)
    assert_allclose(fast.times(W), A @ W.T)
    assert_allclose(fast.transposed_times(R), R.T @ A)
    assert_allclose(fast.power_sums(R[:, 0]), [R[:, 0] @ A, R[:, 0] @ A**2])
    assert_array_equal(fast.take_columns(columns).to_array(), A[:, columns])
    for ones in (False, True):
        ours, theirs = (each.scaled_columns(W[0], ones) for each in (fast, plain))
        for a, b in zip(ours, theirs, strict=True):
            assert_array_equal(a, b)


def test_weights_of_the_wrong_width_are_refused():
    model = Lasso()
    model.coef_, model.intercept_ = np.ones(5), 0.0
    with pytest.raises(ValueError, match="mismatch"):
        model.predict(data("sparse", 0)[0])
