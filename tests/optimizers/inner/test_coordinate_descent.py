"""The inner solvers for L1: coordinate descent on a working set, or on the Gram matrix."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from sklearn.base import clone

from benchmarks import growth
from benchmarks.cases.datasets import correlated
from benchmarks.cases.generated import one_hot as random_one_hot
from sklearn_linear_edu import ElasticNet, GeneralizedRegressor, Lasso, LogisticRegression
from sklearn_linear_edu.objective.rounding import cost_noise
from sklearn_linear_edu.objective.timings import Timings
from sklearn_linear_edu.optimizers.inner import gram_descent, working_sets
from sklearn_linear_edu.optimizers.inner.active_factor import ActiveFactor
from sklearn_linear_edu.optimizers.inner.column_sweeps import ColumnSweeps
from sklearn_linear_edu.optimizers.inner.gram_descent import GramDescent
from tests.support import assert_history_is_true, traced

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
    X = (
        random_one_hot(rng, 600, 900, 12)
        if storage == "sparse"
        else correlated(100, 500, 0.5) + 0.3
    )
    y = X @ (rng.normal(size=X.shape[1]) * (np.arange(X.shape[1]) < 20))
    y += rng.normal(size=len(y))
    if n_classes:
        y = np.digitize(y, np.quantile(y, np.arange(1, n_classes) / n_classes))
    return X, y, rng.integers(3, size=len(y))


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("name", CASES)
def test_centered_sweeps_need_no_fallback_and_its_history_is_true(
    name, intercept, no_fallback, monkeypatch
):
    model, *kind = CASES[name]
    model, given = clone(model).set_params(fit_intercept=intercept, keep_path="epoch"), data(*kind)
    sure = clone(model).set_params(optimizer="cd", tol=1e-10).fit(*given)
    monkeypatch.setattr(Timings, "hessian", lambda *_: np.inf)  # or a small Hessian would be chosen
    for other in ("step_on_gram", "step_on_hessian"):
        monkeypatch.delattr(working_sets, other)
    monkeypatch.delattr(GramDescent, "minimize")
    monkeypatch.setattr("sklearn_linear_edu.estimators.fitting.build_narrow", lambda *_: None)
    assert model.fit(*given).converged_ and np.count_nonzero(model.coef_) > 5
    assert_allclose(model.cost(*given), sure.cost(*given), rtol=1e-10)
    assert_history_is_true(model, *given)


@pytest.mark.parametrize("name", CASES)
def test_the_hessian_takes_over_from_sweeps_that_keep_running_out(name, no_fallback, monkeypatch):
    model, *kind = CASES[name]
    given = data(*kind)
    lowest = clone(model).fit(*given).cost(*given)
    monkeypatch.setattr(working_sets, "TRIAL_SWEEPS", 2)
    monkeypatch.setattr(working_sets, "MOST_SWEEPS", 2)
    with traced() as trace:
        model = clone(model).fit(*given)
    assert model.converged_
    assert "step_on_hessian" in {name for _, name in trace.functions}
    assert_allclose(model.cost(*given), lowest, rtol=1e-6)


@pytest.mark.slow
def test_momentum_does_not_blow_up_long_runs_of_sweeps(no_fallback, monkeypatch):
    """Every row has the same sum, so the columns together nearly repeat the intercept."""
    X, y = growth.data("sparse", 50_000, 1500, 3, classes=True, seed=2)
    by_sweeps, falls = working_sets.step_by_sweeps, []

    def watched(model, *rest):
        (J, point), swept = model, by_sweeps(model, *rest)
        falls.append(J.at(point.theta + swept.step).cost < point.cost + cost_noise(J, point))
        return swept

    monkeypatch.setattr(working_sets, "step_by_sweeps", watched)
    assert LogisticRegression(l1_ratio=1).fit(X, y).converged_
    assert falls and all(falls)


@pytest.mark.parametrize("count", [8, 12])
@pytest.mark.parametrize("l1_ratio", [1, 0.5])
def test_conjugate_gradients_finish_where_sweeps_crawl(count, l1_ratio, monkeypatch):
    X, y = growth.data("dense", 2000, 100, count, classes=True, seed=3)
    model = LogisticRegression(l1_ratio=l1_ratio)
    expected, run, work = clone(model).fit(X, y).cost(X, y), ColumnSweeps.run, []

    def counted(self, *given):
        found = run(self, *given)
        work.append(found.work)
        return found

    monkeypatch.setattr(ColumnSweeps, "run", counted)
    monkeypatch.setattr(Timings, "hessian", lambda self, size: 1e3)
    assert model.fit(X, y).converged_
    assert model.cost(X, y) == pytest.approx(expected, rel=1e-6)
    alternating, work[:] = sum(work), []
    monkeypatch.setattr(working_sets, "CHEAP_PRODUCT", 0)
    model.fit(X, y)
    assert alternating < sum(work) / 2


@pytest.mark.parametrize("l1_ratio", [1.0, 0.5])
def test_a_factor_made_at_once_of_dependent_columns_leads_to_the_minimum(l1_ratio, monkeypatch):
    rng, begun, begin = np.random.default_rng(0), [], ActiveFactor._begin
    monkeypatch.setattr(
        ActiveFactor, "_begin", lambda self, *given: (begin(self, *given), begun.append(self.size))
    )
    X = rng.normal(size=(2000, 300))
    X, y = np.c_[X, X[:, :30]], X @ rng.normal(size=300) + rng.normal(size=2000)
    model = ElasticNet(0.01, l1_ratio=l1_ratio)
    sure = clone(model).set_params(optimizer="cd", tol=1e-12).fit(X, y)
    model.fit(X, y, coef_init=np.abs(sure.coef_) + 0.1)
    assert begun[-1] == 330 + 1 and model.optimizer_ == "cd"  # with the intercept
    assert model.cost(X, y) == pytest.approx(sure.cost(X, y), rel=1e-10)


@pytest.mark.parametrize("seed", [0, 2])
def test_momentum_never_leaves_a_weak_sparse_lasso_higher_than_it_was(seed):
    rng = np.random.default_rng(seed)
    X = sp.random_array((200, 2500), density=0.03, random_state=seed, data_sampler=rng.normal)
    y = rng.normal(size=200)
    on_sparse, on_dense = (Lasso(1e-6).fit(each, y) for each in (X.tocsr(), X.toarray()))
    assert on_sparse.cost(X, y) == pytest.approx(on_dense.cost(X, y), rel=1e-6)


def test_a_tall_l1_classifier_does_not_copy_its_columns(monkeypatch):
    X, y = growth.data("dense", 90_000, 100, 2, classes=True, seed=0)
    monkeypatch.delattr(working_sets, "step_by_sweeps")
    with traced() as trace:
        assert LogisticRegression(l1_ratio=1).fit(X, y).converged_
    assert "step_on_hessian" in {name for _, name in trace.functions}


@pytest.mark.parametrize("n_classes", [3, 4])
@pytest.mark.parametrize("n_rows", [1000, 7000, 10_000, 12_000])
def test_negative_curvature_from_float32_ends_no_inexact_steps(n_rows, n_classes, monkeypatch):
    """A softmax's intercepts have a null direction, and at the start all rows have equal terms."""
    monkeypatch.delattr(gram_descent, "exact_step")
    for n_columns in (2, 5):
        rng = np.random.default_rng(0)
        X = rng.normal(size=(n_rows, n_columns))
        Z = X @ rng.normal(size=(n_columns, n_classes)) + rng.gumbel(size=(n_rows, n_classes))
        assert LogisticRegression(10, l1_ratio=1).fit(X, Z.argmax(axis=1)).converged_


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_sparse_matrix_without_entries_gives_zero_weights(n_classes, intercept):
    X, y = sp.csr_array((30, 8)), np.arange(30) % n_classes
    for model in (LogisticRegression(l1_ratio=1), LogisticRegression(), Lasso()):
        model.set_params(fit_intercept=intercept).fit(X, y)
        assert model.converged_ and not model.coef_.any()
