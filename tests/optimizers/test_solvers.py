"""Seeded properties of every optimizer, and the fast paths that only large data reaches."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier

from benchmarks.datasets import correlated
from benchmarks.oracle import Cost
from benchmarks.reliability import RULES, SOLVERS, hard_case, outcome
from sklearn_linear_edu import ElasticNet, LogisticRegression

SEEDED = settings(derandomize=True, deadline=None, database=None, max_examples=25)
SEEDS = st.integers(0, 2**32 - 1)


@SEEDED
@given(SEEDS, st.sampled_from(SOLVERS + RULES))
def test_on_hard_problems_a_fit_is_right_or_warns(seed, name):
    case, minima = hard_case(seed), []
    assert outcome(case, "auto", minima) in ("minimum", "separable")
    assert outcome(case, name, minima) not in ("silent miss", "crash")


def mild_problem(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(40, 5)) * (rng.random((40, 5)) < 0.7)
    shared = {
        "alpha": 10 ** rng.uniform(-2, -0.5),
        "alpha_scale": "mean",
        "l1_ratio": rng.choice([0, 0.5, 1]),
    }
    shared.update(fit_intercept=rng.random() < 0.8, penalty_factor=rng.uniform(0.5, 2, 5))
    weight = np.append(np.ones(3, int), rng.integers(0, 4, 37))
    if rng.random() < 0.5:
        y = X @ rng.normal(size=(5, 2)) + rng.normal(size=(40, 2))
        return ElasticNet(positive=rng.random() < 0.3, **shared), X, y, weight
    model = LogisticRegression(multi_class=rng.choice(["multinomial", "ovr"]), **shared)
    return model, X, np.arange(40) % rng.integers(2, 4), weight


def scores(model, X):
    return model.predict_proba(X) if is_classifier(model) else model.predict(X)


@SEEDED
@given(SEEDS, st.sampled_from([np.array, sp.csr_array]))
def test_all_solvers_agree_on_the_minimum(seed, storage):
    model, X, y, weight = mild_problem(seed)
    smooth, costs = not (model.l1_ratio or getattr(model, "positive", False)), []
    able = {
        "lbfgs": smooth,
        "lars": not is_classifier(model),
        "closed_form": smooth and not is_classifier(model),
    }
    for name in (name for name in SOLVERS if able.get(name, True)):
        model.set_params(optimizer=name, tol=1e-10, random_state=0)
        costs.append(model.fit(storage(X), y, weight).cost(X, y, weight))
    assert max(costs) <= min(costs) * (1 + 2e-10)


@SEEDED
@given(SEEDS)
def test_invariances(seed):
    model, X, y, weight = mild_problem(seed)
    expected, rng = scores(clone(model).fit(X, y, weight), X), np.random.default_rng(seed)
    rows, columns = rng.permutation(40), rng.permutation(5)
    repeated = clone(model).fit(X.repeat(weight, axis=0), y.repeat(weight, axis=0))
    for other in (
        repeated,
        clone(model).fit(sp.csc_array(X), y, weight),
        clone(model).fit(X[rows], y[rows], weight[rows]),
    ):
        assert_allclose(scores(other, X), expected, atol=1e-8)
    if is_classifier(model):
        renamed = clone(model).fit(X, np.array(["z", "y", "x"])[y], weight)
        assert_allclose(scores(renamed, X)[:, ::-1], expected, atol=1e-8)
    model.set_params(penalty_factor=model.penalty_factor[columns]).fit(X[:, columns], y, weight)
    assert_allclose(scores(model, X[:, columns]), expected, atol=1e-8)


@settings(SEEDED, max_examples=8)
@given(SEEDS, st.sampled_from(["sgd", "adam", "saga"]))
def test_a_seed_gives_the_same_weights_dense_or_sparse(seed, name):
    model, X, y, weight = mild_problem(seed)
    model.set_params(optimizer=name, random_state=seed, batch_size=4, max_iter=3, tol=None)
    first = model.fit(X, y, weight).coef_
    assert_array_equal(model.fit(X, y, weight).coef_, first)
    assert_allclose(model.fit(sp.csr_array(X), y, weight).coef_, first, atol=1e-10)
    assert (
        not first.any()
        or (model.set_params(random_state=seed ^ 1).fit(X, y, weight).coef_ != first).any()
    )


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


@pytest.mark.parametrize("form", ["c", "fortran", "float32", "rare", "wide", "text"])
@pytest.mark.parametrize(
    ("n_classes", "l1_ratio"), [(0, 0), (0, 1), (2, 0), (2, 1), (4, 0), (4, 0.5)]
)
def test_fast_paths_leave_no_descent(form, n_classes, l1_ratio):
    X, z = large(form)
    y = np.digitize(z, np.quantile(z, [0.6, 0.9, 0.995][: n_classes - 1])) if n_classes else z
    cls, alpha = LogisticRegression if n_classes else ElasticNet, (3 if l1_ratio else 1) / len(z)
    model = cls(alpha, alpha_scale="mean", l1_ratio=l1_ratio).fit(X, y)
    assert model.converged_
    # Independently of the package: no single weight can lower the cost by more than the tolerance.
    Y = np.eye(n_classes)[y][:, -len(model.coef_) :] if n_classes else y[:, None]
    loss = {0: "squared", 2: "logistic", 4: "softmax"}[n_classes]
    X, W = sp.csr_array(X, dtype=float), np.atleast_2d(model.coef_).astype(float)
    cost = Cost(X, Y, np.ones(len(y)), loss, alpha * l1_ratio, alpha * (1 - l1_ratio))
    value, R = cost.loss_at(X @ W.T + model.intercept_)
    value += (cost.l1 * np.abs(W) + cost.l2 * W**2 / 2).sum()
    g = (X.T @ R).T + cost.l2 * W
    g = np.where(W == 0, np.maximum(np.abs(g) - cost.l1, 0), g + cost.l1 * np.sign(W))
    assert (g**2 / (2 * (X.power(2).mean(axis=0) + alpha))).max() <= 1e-6 * value
    assert model.history_["cost"][-1] == pytest.approx(value, rel=1e-7)


def test_fits_in_threads_equal_fits_alone():
    X, z = large("c")
    models = [
        LogisticRegression(),
        ElasticNet(0.01),
        LogisticRegression(optimizer="sgd", max_iter=1, tol=None, random_state=0),
    ]
    alone = [clone(model).fit(X, z > 0).coef_ for model in models]
    with ThreadPoolExecutor(6) as pool:
        together = list(pool.map(lambda model: clone(model).fit(X, z > 0).coef_, models * 2))
    for a, b in zip(alone * 2, together, strict=True):
        assert_array_equal(a, b)
