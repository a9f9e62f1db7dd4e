"""Of the many minima of least squares, the one of least norm is returned."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from scipy.sparse.linalg import aslinearoperator, lsqr
from sklearn.exceptions import ConvergenceWarning

from benchmarks import growth
from sklearn_linear_edu import LinearRegression
from sklearn_linear_edu.linalg import factor
from sklearn_linear_edu.optimizers import least_norm_search
from sklearn_linear_edu.optimizers.least_norm_search import Span
from sklearn_linear_edu.training import auto, least_norm
from tests.support import one_hot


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
def test_large_sparse_least_squares_has_the_least_norm(shuffled, no_fallback):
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
def test_the_second_search_finds_the_least_norm(
    shape, intercept, mean, no_closed_form_first, monkeypatch
):
    """With repeated and absent rows, and columns that repeat and differ in scale."""
    searches = Span.searches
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


def test_large_means_do_not_drown_the_gradient_after_the_step_to_the_least_norm(
    no_closed_form_first, monkeypatch
):
    monkeypatch.setattr(Span, "searches", lambda _: [])
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 10))
    y = X.sum(axis=1) + rng.normal(size=200)
    model = LinearRegression().fit(sp.csr_array(np.c_[X[:, :-1], 9 * X[:, :2], X[:, -1] + 1e9]), y)
    assert model.optimizer_ == "closed_form"
    assert model.history_["grad_norm"][-1] < 1e-4 * model.history_["grad_norm"][0]
    assert model.history_["cost"][-1] == pytest.approx(LinearRegression().fit(X, y).cost(X, y))


def test_the_least_norm_of_a_small_target_is_not_lost_beside_a_large_one(no_closed_form_first):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 400)) * (rng.random((1500, 400)) < 0.02)
    X = np.c_[X, X[:, :40]] * 10 ** rng.uniform(-1, 1, 440)
    y = (X @ rng.normal(size=(440, 3)) + 0.01 * rng.normal(size=(1500, 3))) * [1e6, 1, 0]
    expected = np.linalg.lstsq(X - X.mean(axis=0), y[:, 1] - y[:, 1].mean(), rcond=1e-10)[0]
    assert_allclose(LinearRegression().fit(sp.csr_array(X), y).coef_[1], expected, atol=1e-3)


def test_a_faint_direction_of_large_sparse_data_is_not_overlooked():
    (X, y), rng = one_hot(6000, [8, 1500]), np.random.default_rng(1)
    a, hidden = rng.normal(size=(2, 6000))
    X = sp.hstack([X, np.column_stack([a, a + 1e-8 * hidden])], format="csr")
    assert LinearRegression().fit(X, hidden + 0.01 * y).score(X, hidden + 0.01 * y) > 0.99


def ill_conditioned(kind):
    """Sparse least squares on which the search for the least norm gets nowhere."""
    rng, n = np.random.default_rng(0), 1500 if kind == "scales" else 500
    X = sp.random_array((n, 500), density=0.008, random_state=rng).toarray()
    if kind == "scales":
        X = np.c_[X, X[:, :100] + X[:, 100:200]] * 10 ** rng.uniform(-3, 3, 600)
    return X, X @ rng.normal(size=X.shape[1]) + (kind == "scales") * rng.normal(size=n)


@pytest.mark.parametrize("kind", ["square", "scales"])
def test_the_closed_form_takes_over_from_a_search_that_falls_short(
    kind, no_closed_form_first, monkeypatch
):
    monkeypatch.setattr(least_norm_search, "MOST_STEPS", 200)
    X, y = ill_conditioned(kind)
    expected = np.linalg.lstsq(X - X.mean(axis=0), y - y.mean(), rcond=1e-13)[0]
    model = LinearRegression().fit(sp.csr_array(X), y)
    assert model.optimizer_ == "closed_form"
    assert_allclose(model.coef_, expected, atol=1e-6 * np.abs(expected).max())


@pytest.mark.parametrize("tol", ["auto", 1e-10])
@pytest.mark.parametrize("kind", ["square", "scales"])
def test_a_least_norm_that_is_out_of_reach_is_warned_of(
    kind, tol, no_closed_form_first, monkeypatch
):
    monkeypatch.setattr(least_norm_search, "MOST_STEPS", 200)
    monkeypatch.setattr(auto, "LEAST_NORM_SECONDS", 0)
    monkeypatch.setattr(least_norm, "_has_singular_factor", lambda J: False)
    X, y = ill_conditioned(kind)
    with pytest.warns(ConvergenceWarning, match="other weights may fit as well"):
        model = LinearRegression(tol=tol).fit(sp.csr_array(X), y)
    assert model.converged_
    A = np.c_[X, np.ones(len(X))]
    assert_allclose(model.predict(X), A @ np.linalg.lstsq(A, y, rcond=1e-13)[0], atol=1e-3)


def square_and_sparse(n, entries_per_row, seed):
    """A matrix with empty columns, exact dependences, and singular values close to 0."""
    rng = np.random.default_rng(seed)
    return rng.random((n, n)) * (rng.random((n, n)) < entries_per_row / n), rng.normal(size=n)


def test_a_singular_hessian_is_factored_only_once(no_closed_form_first, monkeypatch):
    (X, y), shapes, right_svd = square_and_sparse(600, 3, 0), [], factor.right_svd_of_root

    def counted(B, H):
        shapes.append(B.shape)
        return right_svd(B, H)

    monkeypatch.setattr(factor, "right_svd_of_root", counted)
    expected = np.linalg.lstsq(X - X.mean(axis=0), y - y.mean(), rcond=1e-13)[0]
    model = LinearRegression().fit(sp.csr_array(X), y)
    assert_allclose(model.coef_, expected, atol=1e-6 * np.abs(expected).max())
    assert len(shapes) == 1


@pytest.mark.filterwarnings("ignore:The cost is at its minimum, but other weights")
def test_weights_of_1e12_on_a_singular_matrix_give_the_cost_that_was_tested():
    """Rounding decides whether the closed form succeeds here, so we try several column orders."""
    (X, y), optimizers = square_and_sparse(600, 3, 41), set()
    for shift in range(8):
        shifted = np.roll(X, shift, axis=1)
        model = LinearRegression().fit(shifted, y)
        assert np.abs(model.coef_).max() > 1e12
        squared_errors = (model.predict(shifted) - y) ** 2
        assert squared_errors.mean() / 2 == pytest.approx(model.history_["cost"][-1], rel=1e-3)
        optimizers.add(model.optimizer_)
    assert "closed_form" in optimizers
