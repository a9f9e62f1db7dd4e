"""The routes that only large data reaches, each held against the oracle's minimum."""

from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from benchmarks import growth
from benchmarks.datasets import correlated
from benchmarks.oracle import cost_of
from sklearn_linear_edu import ElasticNet, LogisticRegression
from sklearn_linear_edu.accelerate import quick_sets
from sklearn_linear_edu.data.growing_gram import GrowingGram
from sklearn_linear_edu.compiled.threads import _blas
from sklearn_linear_edu.estimators.problem import problem_of
from sklearn_linear_edu.data.dense import Dense
from sklearn_linear_edu.objective import certificate
from sklearn_linear_edu.training.job import Job
from sklearn_linear_edu.training.train import train


@cache
def large(form):
    rng = np.random.default_rng(0)
    if form == "text":
        X = sp.random_array((6000, 3000), density=4e-3, format="csr", random_state=rng) / 2
    else:
        X = correlated(150, 1500, 0.5) if form == "wide" else correlated(90_000, 24, 0.7)
    z = X @ rng.normal(size=X.shape[1])
    z = 2 * z / z.std() + rng.logistic(size=len(z))
    if form == "rare":
        X[:, :8] = rng.random((len(z), 8)) < 1e-4
        X[:, 8] = 1e3 * X[:, 8] + 1e9
    return {"fortran": np.asfortranarray, "float32": np.float32}.get(form, lambda X: X)(X), z


def problem(form, n_classes, l1_ratio):
    X, z = large(form)
    y = np.digitize(z, np.quantile(z, [0.6, 0.9, 0.995][: n_classes - 1])) if n_classes else z
    cls, alpha = LogisticRegression if n_classes else ElasticNet, (3 if l1_ratio else 1) / len(z)
    return cls(alpha, alpha_scale="mean", l1_ratio=l1_ratio), X, y


def true_gap(model, cost, lowest):
    return cost.at(model.coef_, model.intercept_) / lowest - 1


@pytest.mark.parametrize("form", ["c", "fortran", "float32", "rare", "wide", "text"])
@pytest.mark.parametrize(
    ("n_classes", "l1_ratio"),
    [(0, 0), (0, 1), (2, 0), (2, 1), (4, 0), pytest.param(4, 0.5, marks=pytest.mark.slow)],
)
def test_fast_paths_reach_the_minimum(form, n_classes, l1_ratio):
    model, X, y = problem(form, n_classes, l1_ratio)
    with threadpool_limits(2):
        cost = cost_of(model.fit(X, y), X, y)
    lowest = cost.polished(model.coef_, model.intercept_)
    assert model.converged_
    assert true_gap(model, cost, lowest) <= model.gap_ + 1e-10 <= 1e-6
    assert model.history_["cost"][-1] == pytest.approx(lowest, rel=1e-6)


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
    """A fit that runs on to the minimum would hide a proof that is too lenient."""
    model, X, y = problem(form, n_classes, l1_ratio)
    cost = cost_of(model.fit(X, y), X, y)
    lowest = cost.polished(model.coef_, model.intercept_)
    model.set_params(optimizer=name, random_state=0)
    for tol in (1e-1, 1e-2, 1e-3, 1e-4):
        model.set_params(tol=tol).fit(X, y)
        assert true_gap(model, cost, lowest) - 1e-12 <= model.gap_ <= tol
    with pytest.warns(ConvergenceWarning):
        model.set_params(tol=1e-14, max_iter=1).fit(X, y)
    assert model.gap_ >= true_gap(model, cost, lowest) * (1 - 1e-10) - 1e-12


def test_fits_in_threads_equal_fits_alone():
    X, z = large("c")
    models = [
        LogisticRegression(),
        ElasticNet(0.01),
        LogisticRegression(optimizer="sgd", max_iter=1, tol=None, random_state=0),
    ]
    with threadpool_limits(2), ThreadPoolExecutor(6) as pool:
        alone = [clone(model).fit(X, z > 0).coef_ for model in models]
        together = list(pool.map(lambda model: clone(model).fit(X, z > 0).coef_, models * 2))
    for a, b in zip(alone * 2, together, strict=True):
        assert_array_equal(a, b)


def test_threadpoolctl_finds_the_blas_that_sets_the_number_of_threads():
    assert _blas().info()


@pytest.mark.parametrize(("l1_ratio", "name"), [(0, "lbfgs"), (1, "cd"), (1, "saga")])
def test_a_fit_that_is_cut_short_is_converged_only_within_its_tolerance(l1_ratio, name):
    model, X, y = problem("wide", 2, l1_ratio)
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


def test_a_sample_of_the_rows_gives_a_head_start():
    model, X, y = problem("c", 2, 0)
    costs = model.set_params(optimizer="lbfgs").fit(X, y).history_["cost"]
    assert costs[0] < 1.01 * costs[-1]


@pytest.mark.parametrize(
    ("form", "n_classes", "most"), [("c", 2, 6), ("c", 4, 15), ("rare", 4, 18)]
)
def test_a_sampled_hessian_saves_iterations(form, n_classes, most):
    model, X, y = problem(form, n_classes, 0)
    assert model.set_params(optimizer="lbfgs").fit(X, y).n_iter_[0] <= most


def test_repeated_entries_of_a_large_sparse_matrix_add_up():
    X, z = large("text")
    halves = sp.csr_array((X.data.repeat(2) / 2, X.indices.repeat(2), 2 * X.indptr), X.shape)
    moments = [problem_of(ElasticNet(), each, z).J.moments for each in (X, halves)]
    assert_allclose(moments[1].variance, moments[0].variance)


# "auto" recovers from a route that fails, so these name the route.
@pytest.mark.slow
def test_momentum_does_not_blow_up_long_runs_of_sweeps(monkeypatch):
    """Every row has the same sum, so the columns together nearly repeat the intercept."""
    X, y = growth.data("sparse", 50_000, 1500, 3, classes=True, seed=2)
    on_columns = quick_sets.QuickSets._on_columns

    def downhill(self, J, working, point, *rest):
        step = on_columns(self, J, working, point, *rest)
        assert J.at(point.theta + step).cost < point.cost
        return step

    monkeypatch.setattr(quick_sets.QuickSets, "_on_columns", downhill)
    monkeypatch.setattr(quick_sets, "CHEAP", 0)  # so that only sweeps run
    assert LogisticRegression(l1_ratio=1).fit(X, y).converged_


@pytest.mark.parametrize(
    ("count", "scheme"), [(2, "ovr"), (3, "ovr"), (3, "multinomial"), (4, "multinomial")]
)
@pytest.mark.parametrize("l1_ratio", [1, 0.5])
def test_conjugate_gradients_finish_where_sweeps_crawl(count, scheme, l1_ratio, monkeypatch):
    X, y = growth.data("sparse", 20_000, 600, count, classes=True, seed=3)
    model = LogisticRegression(l1_ratio=l1_ratio, multi_class=scheme)
    expected, step_of, work = clone(model).fit(X, y).cost(X, y), quick_sets.QuickSets.step, []

    def counted(self, *given):
        found = step_of(self, *given)
        work.append(self.swept)
        return found

    monkeypatch.setattr(quick_sets.QuickSets, "step", counted)
    monkeypatch.setattr("sklearn_linear_edu.training.auto.suits_columns", lambda *_: False)
    monkeypatch.setattr(quick_sets.Timings, "hessian", lambda self, size: 1e3)
    assert model.fit(X, y).converged_ and model.n_iter_ == len(work)
    assert model.cost(X, y) == pytest.approx(expected, rel=1e-6)
    with_turns, work[:] = sum(work), []
    monkeypatch.setattr(quick_sets, "CHEAP", 0)
    model.fit(X, y)
    assert with_turns < sum(work) / 2


def test_a_wide_ridge_is_solved_outright():
    model, X, y = problem("wide", 0, 0)
    assert model.fit(X, y).optimizer_ == "closed_form"


@pytest.mark.parametrize("apart", [1e-5, 1e-8])
def test_nearly_equal_columns_of_tall_data_keep_their_difference(apart):
    X = large("c")[0].copy()
    X[:, 1] = X[:, 0] + apart * X[:, 1]
    y = (X[:, 1] - X[:, 0]) / apart + np.random.default_rng(5).normal(size=len(X))
    model = ElasticNet(0, optimizer="closed_form").fit(X, y)
    lowest = cost_of(model, X, y).minimum(model.coef_, model.intercept_)
    assert model.history_["cost"][-1] == pytest.approx(lowest, rel=1e-7)


def test_a_growing_gram_matrix_equals_one_made_at_once():
    rows = problem_of(ElasticNet(), *large("wide")).J.standardized.rows
    gram = GrowingGram(rows)
    for columns in (np.arange(0, 40, 2), np.arange(60), np.arange(30, 90, 3)):
        assert_allclose(gram.over(columns), rows.X.take_columns(columns).gram(rows.weight))


@pytest.mark.parametrize("shifted", [False, True])
@pytest.mark.parametrize("copy", [False, True])
def test_a_view_of_some_columns_acts_as_their_copy(copy, shifted):
    rng = np.random.default_rng(0)
    X, weight = rng.normal(size=(100_000, 5)) + 100 * np.arange(5), np.full(100_000, 1e-5)
    view = Dense(X, np.ones(5) if shifted else None).take_columns(np.array([0, 2, 3]))
    part = X[:, [0, 2, 3]] - shifted
    assert view.columns is not None
    mean, variance = view.moments(weight)
    assert_allclose([mean, variance], [part.mean(axis=0), part.var(axis=0)], atol=1e-10)
    centered, offset = view.centered(mean, variance, copy)
    assert_allclose(centered.to_array() - offset, part - mean, atol=1e-12)
