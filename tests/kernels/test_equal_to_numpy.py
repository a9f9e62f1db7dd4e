"""Each kernel against its NumPy form, on inputs that Hypothesis chooses."""

from copy import deepcopy
from unittest.mock import patch

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_linear_edu import GeneralizedClassifier, GeneralizedRegressor, losses, optimizers
from sklearn_linear_edu.data import dense, sparse
from sklearn_linear_edu.estimators.problem import problem_of
from sklearn_linear_edu.kernels import choice
from sklearn_linear_edu.kernels.lines import SparseLines
from sklearn_linear_edu.linalg.projected_cg import Constraints, projected_cg
from sklearn_linear_edu.objective.elastic_net import ElasticNet
from sklearn_linear_edu.objective.products import products_at
from sklearn_linear_edu.optimizers import cd
from sklearn_linear_edu.optimizers.inner.active_factor import ActiveFactor
from sklearn_linear_edu.optimizers.inner.column_sweeps import ColumnSweeps
from sklearn_linear_edu.penalties import L1, GroupLasso

compiled = pytest.importorskip("sklearn_linear_edu.kernels.compiled", reason="no C compiler")
examples = settings(max_examples=40, deadline=None, derandomize=True, database=None)
generators = st.integers(0, 2**32).map(np.random.default_rng)
STORAGES = [np.ascontiguousarray, np.asfortranarray, np.float32, sp.csr_array]
WITH_CONSTANTS = {"Quantile": losses.Quantile(0.3), "Huber": losses.Huber(0.4)}


def both_forms(kernel, compute):
    """Return ``compute()`` with the kernels and without, once it is clear that the kernel ran."""
    with patch.object(compiled, kernel, wraps=getattr(compiled, kernel)) as watched:
        by_kernel = compute()
        assert watched.called
        watched.reset_mock()
        with patch.object(choice, "compiled", None):
            in_numpy = compute()
        assert not watched.called
    return by_kernel, in_numpy


def assert_same(kernel, compute, tolerance=1e-10):
    by_kernel, in_numpy = both_forms(kernel, compute)
    assert np.isfinite(in_numpy).all()
    assert_allclose(by_kernel, in_numpy, rtol=0, atol=tolerance * max(np.abs(in_numpy).max(), 1))


def matrix(rng, least_rows=1, density=None):
    """Often with an empty row or column, and with means that are not 0."""
    shape = rng.integers(least_rows, 45), rng.integers(1, 14)
    return rng.normal(0.3, size=shape) * (rng.random(shape) < (density or rng.uniform(0.05, 1.2)))


def elastic_net(rng, n):
    l1, l2 = rng.uniform(0, 0.5, (2, n)) * (rng.random((2, n)) < rng.choice([0, 0.8, 1], (2, 1)))
    return ElasticNet(L1(), l1, l2, rng.random(n) < rng.choice([0, 0.3]), np.ones(n))


def problem(rng, loss, X, **params):
    """A model with a random penalty, and its arguments to ``fit``, with one or several outputs."""
    N, K = X.shape[0], 3 if loss == "Softmax" else rng.choice([1, 3, 9])
    params = {
        "loss": WITH_CONSTANTS.get(loss) or getattr(losses, loss)(),
        "alpha": 0.05,
        "penalty": "elasticnet",
        "l1_ratio": float(rng.choice([0, 0.5, 1])),
        "fit_intercept": bool(rng.random() < 0.7),
        "positive": bool(loss != "Softmax" and rng.random() < 0.3),
        **params,
    }
    weight = np.r_[np.ones(9), rng.choice([0, 0.5, 2], N - 9)]
    if loss in ("Logistic", "Softmax", "Hinge", "SquaredHinge"):
        model = GeneralizedClassifier(multi_class="ovr", **params)
        return model, (X, np.arange(N) % max(K, 2), weight)
    params["offset"] = rng.choice([None, 0])
    return GeneralizedRegressor(**params), (X, rng.uniform(0, 2, (N, K)), weight)


def weights_after_epochs(model, data):
    model = deepcopy(model).set_params(tol=None, max_iter=2, learning_rate=0.01, random_state=0)
    model.fit(*data)
    found = model.coef_, model.intercept_, getattr(model, "coef_path_", [])
    return np.concatenate([np.ravel(each) for each in found])


# Optimizers


@examples
@given(generators)
def test_sweep(rng):
    A = matrix(rng)
    penalty, (g, w) = elastic_net(rng, A.shape[1]), rng.normal(size=(2, A.shape[1]))
    times, enough = rng.integers(1, 6), rng.choice([1e-12, 0.1])

    def compute():
        slope, weights = g.copy(), w.copy()
        has_converged = cd.sweeps(penalty, A.T @ A, slope, weights, times, enough)
        return np.r_[slope, weights, has_converged]

    assert_same("sweep", compute)


@pytest.mark.parametrize("kernel", ["sweep_columns", "column_moments"])
@pytest.mark.parametrize("loss", ["Squared", "Logistic", "Softmax"])
@examples
@given(generators, st.sampled_from(STORAGES), st.sampled_from([1, 4]))
def test_sweeps_over_columns(kernel, loss, rng, storage, times):
    model, data = problem(rng, loss, storage(matrix(rng, 10)))
    J = problem_of(model, *data).J.standardized
    point = J.at(J.penalty.clip(0.3 * rng.normal(size=J.shape)))
    centered = J.intercept and rng.random() < 0.5
    mask = rng.random(J.shape) < 0.7
    mask[:, 0], mask[:, -1] = True, not centered

    def compute():
        return ColumnSweeps(J, point, np.nonzero(mask), centered).run(point, times).step

    assert_same(kernel, compute)


@pytest.mark.parametrize("loss", ["Squared", "Logistic", "Softmax"])
@examples
@given(generators, st.sampled_from(STORAGES), st.sampled_from([1, 4]))
def test_sweep_blocks(loss, rng, storage, times):
    X = storage(matrix(rng, 10))
    groups, factor = rng.integers(4, size=X.shape[1]), rng.uniform(0.5, 2, X.shape[1])
    model, data = problem(rng, loss, X, penalty=GroupLasso(groups), penalty_factor=factor)
    J = problem_of(model, *data).J.standardized
    point = J.at(J.penalty.clip(0.3 * rng.normal(size=J.shape)))
    outputs, columns = np.nonzero(np.ones(J.shape))
    order = np.argsort(J.penalty.group[columns], kind="stable")

    def compute():
        return ColumnSweeps(J, point, (outputs[order], columns[order])).run(point, times).step

    assert_same("sweep_blocks", compute, tolerance=1e-8)


@pytest.mark.parametrize("loss", ["Hinge", "Quantile", "SquaredHinge", "Huber"])
@examples
@given(generators, st.sampled_from(STORAGES), st.sampled_from([0.0, 0.5]))
def test_dual_sweep(loss, rng, storage, l1_ratio):
    X = storage(matrix(rng, 10, density=0.6))
    model, data = problem(rng, loss, X, optimizer="dual_cd", l1_ratio=l1_ratio)
    model.set_params(tol=None, max_iter=3, random_state=0)

    def compute():
        fitted = deepcopy(model).fit(*data)
        return np.append(fitted.coef_, [fitted.intercept_])

    assert_same("dual_sweep", compute, tolerance=1e-6 if X.dtype == np.float32 else 1e-10)


@pytest.mark.parametrize("loss", ["Hinge", "Quantile", "SquaredHinge", "Huber"])
@examples
@given(generators, st.sampled_from(STORAGES[:2]), st.sampled_from([0.0, 0.5, 1.0]))
def test_predictor_corrector(loss, rng, storage, l1_ratio):
    X = storage(rng.normal(size=(40, rng.integers(1, 8))))
    model, data = problem(rng, loss, X, optimizer="interior_point", l1_ratio=l1_ratio)
    model.set_params(tol=None, max_iter=3)

    def compute():
        fitted = deepcopy(model).fit(*data)
        return np.append(fitted.coef_, [fitted.intercept_])

    assert_same("predictor_corrector", compute, tolerance=1e-8)


@examples
@given(generators, st.integers(0, 1))
def test_scaled_sparse_rows(rng, n_last):
    X = matrix(rng, 10, density=0.4)
    columns = np.flatnonzero(rng.random(X.shape[1]) < 0.6)
    scale, last = rng.normal(size=len(columns)), rng.normal(size=n_last)
    expected = np.hstack([X[:, columns] * scale, np.tile(last, (len(X), 1))])
    rows = SparseLines.of(sp.csr_array(X))

    def compute():
        return choice.kernel_or(sparse.scaled_sparse_rows)(rows, columns, scale, last)

    for found in both_forms("scaled_sparse_rows", compute):
        assert_array_equal(found.as_csr().toarray(), expected)


@examples
@given(generators)
def test_follow_path(rng):
    A = matrix(rng, 25, density=1)
    penalty, n = elastic_net(rng, A.shape[1]), A.shape[1]
    H, b = A.T @ A / len(A), rng.normal(size=n)
    start = penalty.clip(rng.normal(size=n) * (rng.random(n) < 0.5))

    def compute():
        factor, w = ActiveFactor(), start.copy()
        g = H @ w - b + penalty.l2 * w
        factor.minimize(H, g, w, penalty, 1e-14)
        path = factor.follow(H, g, w, penalty, np.geomspace(5, 0.1, 6), 1e-14)
        R, active = np.triu(factor.R[: factor.size, : factor.size]), factor.active
        if penalty.has_l2_on_nonsmooth or not penalty.l2.any():  # or the L2 term may be stale
            assert_allclose(R.T @ R, (H + np.diag(0.1 * penalty.l2))[active][:, active], atol=1e-9)
        return np.r_[path.ravel(), g, factor.size]

    assert_same("follow_path", compute, tolerance=1e-8)


@examples
@given(generators, st.sampled_from([1, 2, 5]), st.booleans(), st.booleans())
def test_projected_cg(rng, n_outputs, coupled, intercept):
    A = matrix(rng, 3, density=1)
    G, shape = A @ A.T, (n_outputs, len(A))
    h, e = rng.uniform(0.01, 1, shape), rng.normal(size=shape)
    if coupled := coupled and n_outputs > 1:
        e -= e.mean(axis=0)
    constraints = Constraints.of(h / (1 + h * G.diagonal()), coupled, intercept)

    def solve(most_products):
        return choice.kernel_or(projected_cg)(G, h, e, constraints, 1e-9, most_products)

    assert_same("projected_cg", lambda: np.hstack(solve(500)), tolerance=1e-7)
    assert both_forms("projected_cg", lambda: solve(1)) == (None, None)


@pytest.mark.parametrize("rule", choice.RULES)
@pytest.mark.parametrize("loss", choice.LOSSES)
@settings(examples, max_examples=4)
@given(generators, st.sampled_from([np.array, sp.csr_array]), st.sampled_from([1, 3, 35]))
def test_minibatch_updates(rule, loss, rng, storage, batch_size):
    rule = getattr(optimizers, rule)()
    rule.set_params(**{name: rng.uniform(0.1, 0.9) for name in rule.get_params()})
    # A recorded path needs each update's weights, which rules out lazy updates.
    steps = {"optimizer": rule, "batch_size": batch_size, "keep_path": "update"}
    model, data = problem(rng, loss, storage(np.tile(matrix(rng, 14), (5, 1))), **steps)
    assert_same("minibatch_updates", lambda: weights_after_epochs(model, data))


@pytest.mark.parametrize("loss", choice.LOSSES)
@settings(examples, max_examples=10)
@given(generators, st.sampled_from([np.array, np.asfortranarray, sp.csr_array]))
def test_lazy_sgd_updates(loss, rng, storage):
    X = storage(np.pad(matrix(rng, 20), [(0, 0), (0, 40)]))
    batch_size = int(rng.integers(1, 4)) if sp.issparse(X) else 1
    model, data = problem(rng, loss, X, optimizer="sgd", batch_size=batch_size)
    assert_same("lazy_sgd_updates", lambda: weights_after_epochs(model, data))


@pytest.mark.parametrize("loss", ["Squared", "Logistic", "Softmax", "Poisson", "Huber"])
@settings(examples, max_examples=15)
@given(generators, st.sampled_from([np.array, np.asfortranarray, sp.csr_array]), st.booleans())
def test_saga_updates(loss, rng, storage, is_very_sparse):
    X = np.pad(matrix(rng, 10), [(0, 0), (0, 700 * is_very_sparse)])  # which makes updates lazy
    model, data = problem(rng, loss, storage(X), optimizer="saga")
    assert_same("saga_updates", lambda: weights_after_epochs(model, data))


def test_each_target_keeps_its_own_delta():
    X = np.random.default_rng(0).normal(size=(40, 2))
    model = GeneralizedRegressor(loss="huber", optimizer="sgd")
    assert_same("lazy_sgd_updates", lambda: weights_after_epochs(model, (X, X**2 * [1, 30])))


# Passes over X


@examples
@given(generators, st.sampled_from("CF"), st.sampled_from([np.float32, np.float64]))
def test_power_sums(rng, order, dtype):
    X = np.array(matrix(rng), dtype, order=order)
    anchor, weight = rng.normal(size=X.shape[1]), rng.random(len(X))
    assert_same("power_sums", lambda: choice.kernel_or(dense.power_sums)(X, anchor, weight))


@pytest.mark.parametrize("name", ["sparse_power_sums", "sparse_gram"])
@examples
@given(generators)
def test_passes_over_sparse_rows(name, rng):
    X = sp.csr_array(matrix(rng))
    in_no_order = rng.permutation(X.shape[1])[X.indices]
    rows, weight = SparseLines(X.data, in_no_order, X.indptr, X.shape[1]), rng.random(X.shape[0])
    before = deepcopy(rows)
    assert_same(name, lambda: choice.kernel_or(getattr(sparse, name))(rows, weight))
    assert_array_equal([rows.values, rows.indices], [before.values, before.indices])


@pytest.mark.parametrize("loss", ["Squared", "Logistic", "Softmax"])
@examples
@given(generators)
def test_hessian_products(loss, rng):
    model, data = problem(rng, loss, sp.csr_array(matrix(rng, 10, density=0.4)))
    J = problem_of(model, *data).J.standardized
    point, V = J.at(0.3 * rng.normal(size=J.shape)), rng.normal(size=J.shape)

    def compute():
        H = products_at(J, point, np.float32)
        return H.outward(H.times(H.inward(V)))

    if J.shape[0] == 1:
        assert_same("one_output_product", compute)
    else:
        assert_same("many_outputs_product", compute, tolerance=1e-5)  # it works in float32
