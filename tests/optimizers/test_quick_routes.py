"""What "auto" tries first. A surer solver would hide a fault in it, so here there is none."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse.linalg import aslinearoperator, lsqr
from sklearn.base import clone, is_classifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import OneHotEncoder

from benchmarks import growth
from benchmarks.datasets import correlated
from benchmarks.generated import generated
from benchmarks.oracle import cost_of
from benchmarks.workloads import Task
from sklearn_linear_edu import ElasticNet, Lasso, LinearRegression, LogisticRegression, Ridge
from sklearn_linear_edu.accelerate import auto, inverses, lasso_path, least_norm, market
from sklearn_linear_edu.optimizers.inner.active_factor import ActiveFactor
from sklearn_linear_edu.optimizers.inner.elimination import by_elimination, largest_category
from sklearn_linear_edu.optimizers.least_norm_search import Span
from sklearn_linear_edu.objective.products import products_at
from sklearn_linear_edu.objective.row_space import Rotated, in_row_space
from sklearn_linear_edu.objective.path_batch import PathBatch
from sklearn_linear_edu.analysis import regularization_path
from sklearn_linear_edu.estimators import fitting
from sklearn_linear_edu.estimators.problem import problem_of
from sklearn_linear_edu.linalg.factor import Factor
from sklearn_linear_edu.objective.certificate import duality_gap
from sklearn_linear_edu.objective.hessian import hessian_times
from sklearn_linear_edu.training import path


@pytest.fixture
def no_svd(monkeypatch):
    monkeypatch.setattr(Factor, "_svd", property(lambda self: pytest.fail("it took an SVD")))


def one_hot(n, levels, seed=0):
    rng = np.random.default_rng(seed)
    X = OneHotEncoder().fit_transform(rng.integers(levels, size=(n, len(levels))))
    return sp.csr_array(X), X @ rng.normal(size=X.shape[1]) + rng.normal(size=n)


def text(n=300, d=2000, seed=0):
    """Counts, with many columns that one row uses, or none."""
    rng = np.random.default_rng(seed)
    words = (rng.zipf(1.3, size=(n, 12)) - 1) % d
    X = sp.csr_array((np.ones(words.size), (np.arange(words.size) // 12, words.ravel())), (n, d))
    return X, X @ rng.normal(size=d) + rng.normal(size=n)


def classes(z, count):
    return np.digitize(z, np.quantile(z, np.arange(1, count) / count))


def assert_at_minimum(model, X, y, weight=None):
    cost = cost_of(model, X, y, weight)
    lowest = cost.polished(model.coef_, model.intercept_)
    assert model.converged_
    assert cost.at(model.coef_, model.intercept_) / lowest - 1 <= model.gap_ + 1e-10 <= 1e-6


@pytest.mark.parametrize("seed", range(20))
def test_an_everyday_fit_needs_no_second_route(seed, first_route_only):
    task = Task(generated(seed), 1.0)
    cls = LogisticRegression if task.classifies else ElasticNet
    model = cls(task.alpha, alpha_scale="mean", l1_ratio=task.l1_ratio).fit(task.X, task.y)
    assert_at_minimum(model, task.array, task.y)


@pytest.mark.parametrize("alpha", [0.1, 1e-3])
@pytest.mark.parametrize("form", ["one-hot", "wide", "copies"])
def test_dependent_columns_are_ordinary_under_l1(form, alpha, either_way, first_route_only, no_svd):
    X, y = one_hot(400, [5, 12, 20])
    X = {"one-hot": X.toarray(), "wide": correlated(30, 90, 0.5)}.get(form)
    X = np.tile(correlated(400, 15, 0.9), 2) if X is None else X
    assert_at_minimum(Lasso(alpha).fit(X, y[: len(X)]), X, y[: len(X)])


@pytest.mark.parametrize("n", [200, 20_000])
@pytest.mark.parametrize("noise", [0, 1])
def test_one_hot_least_squares_has_the_least_norm(n, noise, no_svd):
    X, y = one_hot(n, [5, 12, 20])
    X = X.toarray() * np.geomspace(0.1, 100, 37)
    y = noise * y + X[:, 0]
    least = np.linalg.lstsq(X - X.mean(axis=0), y - y.mean(), rcond=1e-10)[0]
    assert_allclose(LinearRegression().fit(X, y).coef_, least, atol=1e-8 * np.abs(least).max())


@pytest.mark.parametrize("n", [200, 20_000])
def test_a_column_that_is_only_nearly_dependent_is_kept(n):
    X, rng = one_hot(n, [5, 12, 20])[0].toarray(), np.random.default_rng(1)
    hidden = rng.normal(size=n)
    X[:, 0] += 1e-9 * hidden
    assert LinearRegression().fit(X, hidden).score(X, hidden) > 1 - 1e-9


@pytest.mark.parametrize("shuffled", [False, True], ids=["by elimination", "by products"])
def test_large_sparse_least_squares_has_the_least_norm(shuffled, first_route_only):
    X, y = one_hot(8000, [8, 1700, 30])
    X = X[:, np.random.default_rng(0).permutation(X.shape[1])] if shuffled else X
    model, dense = LinearRegression().fit(X, y), LinearRegression().fit(X.toarray(), y)
    assert (model.optimizer_, dense.optimizer_) == ("newton", "closed_form")
    assert model.cost(X, y) / dense.cost(X, y) - 1 <= model.gap_ + 1e-12 <= 1e-6
    assert_allclose(model.coef_, dense.coef_, atol=2e-3)


def test_a_perfect_fit_of_wide_sparse_data_has_the_least_norm():
    X, y = growth.data("sparse", 3000, 9000, 2, classes=False, seed=11)
    model = LinearRegression().fit(X, y)
    centered = aslinearoperator(X) - aslinearoperator(np.ones((3000, 1))) @ aslinearoperator(
        np.asarray(X.mean(axis=0)).reshape(1, -1)
    )
    expected = [lsqr(centered, each - each.mean(), atol=1e-12, btol=1e-12)[0] for each in y.T]
    assert model.optimizer_ == "newton"
    assert_allclose(model.coef_, expected, atol=1e-5)


@pytest.mark.parametrize("intercept, mean", [(True, 0), (False, 0), (True, 1e9)])
@pytest.mark.parametrize("shape", [(300, 1500), (1500, 400)], ids=["by rows", "evened"])
def test_the_second_search_finds_the_least_norm(shape, intercept, mean, monkeypatch):
    """With repeated and absent rows, and columns that repeat and differ in scale."""
    searches = Span.searches
    monkeypatch.setattr(auto, "_suits_closed_form", lambda *_: False)
    monkeypatch.setattr(Span, "searches", lambda self: list(searches(self))[1:2])
    (n, d), rng = shape, np.random.default_rng(0)
    X = rng.normal(size=shape) * (rng.random(shape) < 0.03) * 10 ** rng.uniform(-1, 1, d)
    X, s = np.c_[X, 3 * X[:, :20], rng.integers(8, size=n)], rng.integers(4, size=n)
    X[:10] = X[10:20]
    y = X @ rng.normal(size=(d + 21, 2))
    A, b = (each - intercept * (s @ each) / s.sum() for each in (X, y))
    expected = np.linalg.lstsq(np.sqrt(s)[:, None] * A, np.sqrt(s)[:, None] * b, rcond=1e-10)[0].T
    X[:, -1] += mean
    model = LinearRegression(fit_intercept=intercept).fit(sp.csr_array(X), y, sample_weight=s)
    assert model.optimizer_ != "closed_form"
    assert_allclose(model.coef_, expected, atol=1e-5)


def test_large_means_do_not_drown_the_gradient_after_the_step_to_the_least_norm(monkeypatch):
    monkeypatch.setattr(auto, "_suits_closed_form", lambda *_: False)
    monkeypatch.setattr(Span, "searches", lambda _: [])
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 10))
    y = X.sum(axis=1) + rng.normal(size=200)
    model = LinearRegression().fit(sp.csr_array(np.c_[X[:, :-1], 9 * X[:, :2], X[:, -1] + 1e9]), y)
    assert model.optimizer_ == "closed_form"
    assert model.history_["grad_norm"][-1] < 1e-4 * model.history_["grad_norm"][0]
    assert model.history_["cost"][-1] == pytest.approx(LinearRegression().fit(X, y).cost(X, y))


def test_the_least_norm_of_a_small_target_is_not_lost_beside_a_large_one(monkeypatch):
    monkeypatch.setattr(auto, "_suits_closed_form", lambda *_: False)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 400)) * (rng.random((1500, 400)) < 0.02)
    X = np.c_[X, X[:, :40]] * 10 ** rng.uniform(-1, 1, 440)
    y = (X @ rng.normal(size=(440, 3)) + 0.01 * rng.normal(size=(1500, 3))) * [1e6, 1, 0]
    expected = np.linalg.lstsq(X - X.mean(axis=0), y[:, 1] - y[:, 1].mean(), rcond=1e-10)[0]
    assert_allclose(LinearRegression().fit(sp.csr_array(X), y).coef_[1], expected, atol=1e-3)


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


def test_a_faint_direction_of_large_sparse_data_is_not_overlooked():
    (X, y), rng = one_hot(6000, [8, 1500]), np.random.default_rng(1)
    a, hidden = rng.normal(size=(2, 6000))
    X = sp.hstack([X, np.column_stack([a, a + 1e-8 * hidden])], format="csr")
    assert LinearRegression().fit(X, hidden + 0.01 * y).score(X, hidden + 0.01 * y) > 0.99


def at_a_point(model, X, y):
    J = problem_of(model, X, y, np.random.default_rng(0).integers(3, size=len(y))).J.standardized
    V, theta = np.random.default_rng(1).normal(size=(2, *J.shape))
    return J, J.at(0.1 * theta), V


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize(("count", "scheme"), [(2, "ovr"), (3, "ovr"), (5, "multinomial")])
@pytest.mark.parametrize("dense", [False, True])
def test_fast_products_equal_plain_ones(dense, count, scheme, intercept, either_way):
    X, z = one_hot(300, [4, 30])
    model = LogisticRegression(multi_class=scheme, fit_intercept=intercept)
    J, point, V = at_a_point(model, X.toarray() if dense else X, classes(z, count))
    H = products_at(J, point, np.float32)
    assert_allclose(H.outward(H.times(H.inward(V))), hessian_times(J, point, V), atol=1e-5)


@pytest.mark.parametrize("intercept", [True, False])
def test_each_exact_offer_inverts_the_hessian(intercept):
    X, z = one_hot(200, [4, 30, 6])
    J, point, V = at_a_point(LogisticRegression(fit_intercept=intercept), X, classes(z, 2))
    assert largest_category(J) == range(4, 34)
    offers = [inverses.whole(J, point), by_elimination(J, range(4, 34), point)]
    for inverse in offers + [inverses.InRowSpace(J)(point)] * (not intercept):
        assert_allclose(inverse(hessian_times(J, point, V)), V, atol=1e-3)


@pytest.mark.parametrize(("correlation", "buys"), [(0.0, False), (0.999, True)])
def test_a_hessian_is_bought_only_for_a_hard_problem(correlation, buys, monkeypatch):
    X, rng, bought = correlated(3000, 500, correlation), np.random.default_rng(1), []
    y, whole = X[:, 0] + rng.logistic(size=3000) > 0, inverses.whole
    monkeypatch.setattr(market.inverses, "whole", lambda *a: bought.append(1) or whole(*a))
    assert LogisticRegression(100 if not buys else 0.1).fit(X, y).converged_
    assert bool(bought) == buys


NARROWED = [
    Ridge(0.5),
    Lasso(0.02),
    ElasticNet(0.02, fit_intercept=False),
    LogisticRegression(keep_path="epoch"),
    LogisticRegression(2, l1_ratio=1, class_weight="balanced"),
    LogisticRegression(l1_ratio=0.5, multi_class="ovr"),
]


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("model", NARROWED, ids=repr)
def test_fewer_columns_give_the_same_fit(model, dtype, monkeypatch):
    X, z = text()
    X, y = X.astype(dtype), classes(z, 3) if is_classifier(model) else z
    weight, widths, build = np.arange(len(y)) % 4, [], fitting.build_narrow

    def spy(*arguments):
        widths.append((problem := build(*arguments)).J.shape[1])
        return problem

    monkeypatch.setattr(fitting, "build_narrow", spy)
    narrow = clone(model).set_params(tol=1e-10).fit(X, y, weight)
    monkeypatch.setattr(fitting, "build_narrow", lambda *arguments: None)
    whole = clone(model).set_params(tol=1e-10).fit(X, y, weight)
    assert widths[0] < X.shape[1] / 2
    assert narrow.coef_.dtype == whole.coef_.dtype == dtype
    assert narrow.cost(X, y, weight) == pytest.approx(whole.cost(X, y, weight), rel=1e-8)
    assert narrow.history_["cost"][-1] == pytest.approx(narrow.cost(X, y, weight), rel=1e-8)
    if model.keep_path:
        assert_allclose(narrow.coef_path_[-1], whole.coef_, atol=1e-4)


def test_a_bad_entry_of_wide_sparse_data_is_named_by_its_own_column():
    X, y = text()
    X = X.tolil()
    X[5, 1990] = np.nan
    with pytest.raises(ValueError, match="column 1990"):
        Ridge().fit(X.tocsr(), y)


@pytest.mark.parametrize("positive", [False, True])
@pytest.mark.parametrize("shape", [(60, 20), (5000, 30), (100, 6000)])
def test_a_lasso_path_is_proved_in_batches(shape, positive, monkeypatch):
    X = correlated(*shape, 0.7)
    y = X[:, :8].sum(axis=1) + np.random.default_rng(1).normal(size=len(X))
    monkeypatch.setattr(path, "train", lambda *arguments: pytest.fail("a point was left over"))
    monkeypatch.setattr(path, "newton_path", None)
    found = regularization_path(Lasso(positive=positive), X, y, alphas=30)
    for i in (0, 13, 29):
        alone = Lasso(found.alphas[i], positive=positive, optimizer="lars").fit(X, y)
        assert_allclose(found.coefs[i], alone.coef_, atol=1e-7)


def test_a_path_that_misses_columns_is_put_right(monkeypatch):
    X = correlated(100, 6000, 0.7)
    y = X[:, :8].sum(axis=1) + np.random.default_rng(1).normal(size=len(X))
    usual = regularization_path(Lasso(), X, y, alphas=20)
    monkeypatch.setattr(lasso_path, "FORESEEN", 1e9)
    monkeypatch.setattr(lasso_path, "SEEN", 1e9)
    assert_allclose(regularization_path(Lasso(), X, y, alphas=20).coefs, usual.coefs, atol=1e-5)


PATHS = {
    "tall ridge": (Ridge(), (3000, 20), 1),
    "ridge of three targets": (Ridge(fit_intercept=False), (80, 20), 3),
    "wide ridge": (Ridge(penalty_factor=np.geomspace(0.1, 10, 200)), (40, 200), 2),
    "elastic net": (ElasticNet(l1_ratio=0.1), (300, 120), 1),
    "positive ridge": (Ridge(positive=True), (300, 120), 1),
    "logistic": (LogisticRegression(), (500, 30), 1),
    "L1 logistic": (LogisticRegression(l1_ratio=1), (500, 30), 1),
    "logistic elastic net": (LogisticRegression(l1_ratio=0.5, fit_intercept=False), (500, 30), 1),
    "softmax": (LogisticRegression(), (300, 10), 3),
    "L1 softmax": (LogisticRegression(l1_ratio=1), (300, 10), 3),
    "lasso of three targets": (Lasso(), (80, 20), 3),
}


def path_data(name):
    (model, shape, K), rng = PATHS[name], np.random.default_rng(1)
    X = correlated(*shape, 0.7) * rng.uniform(0.2, 5, shape[1]) + 1
    Z = (X[:, :8] - 1) @ rng.normal(size=(8, K)) / 4 + rng.normal(size=(len(X), K))
    labels = Z.argmax(axis=1) if K > 1 else Z[:, 0] > 0
    return model, X, labels if isinstance(model, LogisticRegression) else Z.squeeze()


@pytest.mark.parametrize("name", PATHS)
def test_each_kind_of_path_reaches_the_minima_by_its_own_route(name, monkeypatch, either_way):
    model, X, y = path_data(name)
    weight = np.random.default_rng(2).integers(3, size=len(X))
    monkeypatch.setattr(path, "train", lambda *arguments: pytest.fail("a point was left over"))
    if "softmax" not in name and name != "lasso of three targets":
        monkeypatch.setattr(path, "newton_path", None)
    found = regularization_path(model, X, y, alphas=25, sample_weight=weight)
    for i in (0, 9, 24):
        alone = clone(model).set_params(alpha=found.alphas[i], optimizer="newton").fit(X, y, weight)
        weights = {"coef": found.coefs[i], "intercept": found.intercepts[i]}
        assert alone.cost(X, y, weight, **weights) <= alone.cost(X, y, weight) * (1 + 1e-6)
        assert_allclose(found.intercepts[i], alone.intercept_, atol=1e-2)


@pytest.mark.parametrize("name", [name for name in PATHS if "softmax" not in name])
@pytest.mark.parametrize("error", [1e-2, 1e-4])
def test_a_stack_has_the_judges_gaps(name, error):
    model, X, y = path_data(name)
    found = regularization_path(model, X, y, alphas=5)
    S = problem_of(clone(model).set_params(alpha=1.0), X, y).J.standardized
    parts = found.coefs.reshape(5, S.shape[0], -1), found.intercepts.reshape(5, -1, 1)
    users = np.concatenate(parts[: 1 + S.intercept], axis=2)
    thetas = np.array([S.from_user(each) for each in users]) * (1 + error)
    stack = PathBatch.of(S, found.alphas, thetas)
    for alpha, theta, gap in zip(found.alphas, stack.thetas, stack.gaps(), strict=True):
        J = path.at_alpha(S, alpha)
        wanted, cost = duality_gap(J, J.at(theta), tight=False), J.at(theta).cost
        assert gap == pytest.approx(wanted / max(cost - wanted, 1e-10 * J.null_cost), 1e-2, 1e-12)


@pytest.mark.parametrize("name", ["tall ridge", "wide ridge", "elastic net", "L1 logistic"])
def test_a_wrong_point_of_a_path_is_not_passed(name, monkeypatch):
    model, X, y = path_data(name)
    usual, honest = regularization_path(model, X, y, alphas=12), PathBatch.of

    def spoiled(S, multiples, thetas):
        return honest(S, multiples, thetas * np.where(multiples < 30, 1.03, 1)[:, None, None])

    monkeypatch.setattr(PathBatch, "of", spoiled)
    assert_allclose(regularization_path(model, X, y, alphas=12).coefs, usual.coefs, atol=2e-3)


def test_sgd_on_a_dataframe_equals_that_on_an_array():
    X = correlated(3000, 20, 0.5)
    model = Ridge(optimizer="sgd", max_iter=2, tol=None, random_state=0)
    frame = pd.DataFrame(np.asfortranarray(X))
    assert_allclose(clone(model).fit(frame, X[:, 0]).coef_, model.fit(X, X[:, 0]).coef_, atol=1e-12)
    assert_array_equal(frame, X)


def hard_and_wide(count):
    """Columns of very different sizes, some unpenalised, and rows of weight 0."""
    rng = np.random.default_rng(3)
    X, factor = correlated(40, 400, 0.5), rng.choice([1.0, 5.0], 400)
    factor[[7, 100]], z = 0, X[:, 0] + rng.normal(size=40)
    X = (X + 2) * 10 ** rng.uniform(-4, 5, 400)
    model = (LogisticRegression if count else Ridge)(penalty_factor=factor)
    return model, X, classes(z, count) if count else z, np.arange(40) % 5


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("count", [0, 2, 3])
def test_the_space_of_the_rows_has_the_same_cost(count, intercept):
    model, X, y, weight = hard_and_wide(count)
    J = problem_of(model.set_params(fit_intercept=intercept), X, y, weight).J
    small = in_row_space(J)
    point = small.at(np.random.default_rng(0).normal(size=small.shape))
    full = J.at(small.to_user(point.theta))
    assert small.shape[1] == 32 + 1 + 2 + intercept  # the rows, those of weight 0, the free columns
    assert point.cost == pytest.approx(full.cost, rel=1e-9)
    sizes = np.append(X.std(axis=0), [1.0] * intercept)
    assert_allclose(small.user_gradient(point) / sizes, full.gradient / sizes, 1e-6, 1e-7)


@pytest.mark.parametrize("count", [2, 3])
def test_a_hard_wide_fit_forms_no_hessian_of_all_its_weights(count, monkeypatch):
    model, X, y, weight = hard_and_wide(count)
    expected = clone(model).set_params(optimizer="newton").fit(X, y, weight).cost(X, y, weight)
    sizes, factor = [], Factor.__init__
    monkeypatch.setattr(
        Factor,
        "__init__",
        lambda self, H, *a, **k: sizes.append(len(H)) or factor(self, H, *a, **k),
    )
    monkeypatch.setattr(auto.QuickNewton, "default_max_iter", 2)
    assert model.fit(X, y, weight).converged_
    assert model.cost(X, y, weight) == pytest.approx(expected, rel=1e-6, abs=1e-15)
    assert 32 < max(sizes) < 400


def test_weights_that_come_back_wrong_from_the_rows_are_not_called_converged(monkeypatch):
    model, X, y, weight = hard_and_wide(2)
    expected, to_user = clone(model).fit(X, y, weight).cost(X, y, weight), Rotated.to_user
    monkeypatch.setattr(auto.QuickNewton, "default_max_iter", 2)
    monkeypatch.setattr(Rotated, "to_user", lambda self, theta: 1.1 * to_user(self, theta))
    assert model.fit(X, y, weight).cost(X, y, weight) == pytest.approx(
        expected, rel=1e-6, abs=1e-15
    )


def test_one_hot_columns_cost_an_unpenalised_softmax_no_svd(no_svd):
    X, z = one_hot(2000, [3, 5])
    y = classes(z + 3 * np.random.default_rng(1).normal(size=2000), 3)
    assert_at_minimum(LogisticRegression(0).fit(X.toarray(), y), X.toarray(), y)


@pytest.mark.parametrize("cls", [Lasso, Ridge])
def test_a_wrong_intercept_counts_in_full_on_a_summary(cls):
    X = correlated(20_000, 20, 0.0)
    y = X[:, 0] + np.random.default_rng(1).normal(size=len(X))
    best = cls(10.0).fit(X, y)
    start = {"coef_init": best.coef_, "intercept_init": best.intercept_ + 0.003}
    with pytest.warns(ConvergenceWarning):
        model = cls(10.0, max_iter=0, tol=1e-6, optimizer="cd").fit(X, y, **start)
    assert model.gap_ >= 0.999 * (model.cost(X, y) / best.cost(X, y) - 1) > 1e-6


def ill_conditioned(kind):
    """Sparse least squares on which the search for the least norm gets nowhere."""
    rng, n = np.random.default_rng(0), 1500 if kind == "scales" else 500
    X = sp.random_array((n, 500), density=0.008, random_state=rng).toarray()
    if kind == "scales":
        X = np.c_[X, X[:, :100] + X[:, 100:200]] * 10 ** rng.uniform(-3, 3, 600)
    return X, X @ rng.normal(size=X.shape[1]) + (kind == "scales") * rng.normal(size=n)


@pytest.mark.parametrize("kind", ["square", "scales"])
def test_the_closed_form_takes_over_from_a_search_that_falls_short(kind, monkeypatch):
    monkeypatch.setattr(auto, "_suits_closed_form", lambda *_: False)
    monkeypatch.setattr(least_norm, "MOST", 200)
    X, y = ill_conditioned(kind)
    expected = np.linalg.lstsq(X - X.mean(axis=0), y - y.mean(), rcond=1e-13)[0]
    model = LinearRegression().fit(sp.csr_array(X), y)
    assert model.optimizer_ == "closed_form"
    assert_allclose(model.coef_, expected, atol=1e-6 * np.abs(expected).max())


@pytest.mark.parametrize("tol", ["auto", 1e-10])
@pytest.mark.parametrize("kind", ["square", "scales"])
def test_a_least_norm_that_is_out_of_reach_is_warned_of(kind, tol, monkeypatch):
    monkeypatch.setattr(auto, "_suits_closed_form", lambda *_: False)
    monkeypatch.setattr(least_norm, "MOST", 200)
    monkeypatch.setattr(auto, "LAST_RESORT", 0)
    X, y = ill_conditioned(kind)
    with pytest.warns(ConvergenceWarning, match="other weights may fit as well"):
        model = LinearRegression(tol=tol).fit(sp.csr_array(X), y)
    assert model.converged_
    A = np.c_[X, np.ones(len(X))]
    assert_allclose(model.predict(X), A @ np.linalg.lstsq(A, y, rcond=1e-13)[0], atol=1e-3)
