"""Regularisation paths. A fit from scratch would hide a fault, so most tests here forbid one."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone, is_classifier

from benchmarks.cases.cliff_cases import features, targets
from benchmarks.cases.datasets import correlated
from sklearn_linear_edu import ElasticNet, Lasso, LogisticRegression, Ridge
from sklearn_linear_edu.analysis import regularization_path
from sklearn_linear_edu.estimators.problem import problem_of
from sklearn_linear_edu.objective.certificate import duality_gap
from sklearn_linear_edu.objective.path_batch import PathBatch
from sklearn_linear_edu.optimizers import Newton
from sklearn_linear_edu.training import lasso_path, path


@pytest.mark.parametrize("positive", [False, True])
@pytest.mark.parametrize("shape", [(60, 20), (5000, 30), (100, 6000)])
def test_a_lasso_path_is_certified_in_batches(shape, positive, monkeypatch):
    X = correlated(*shape, 0.7)
    y = X[:, :8].sum(axis=1) + np.random.default_rng(1).normal(size=len(X))
    monkeypatch.setattr(path, "train", lambda *arguments: pytest.fail("a point was left over"))
    monkeypatch.setattr(path, "screened_path", None)
    found = regularization_path(Lasso(positive=positive), X, y, alphas=30)
    for i in (0, 13, 29):
        alone = Lasso(found.alphas[i], positive=positive, optimizer="lars").fit(X, y)
        assert_allclose(found.coefs[i], alone.coef_, atol=1e-7)


def test_a_path_that_misses_columns_is_put_right(monkeypatch):
    X = correlated(100, 6000, 0.7)
    y = X[:, :8].sum(axis=1) + np.random.default_rng(1).normal(size=len(X))
    usual = regularization_path(Lasso(), X, y, alphas=20)
    monkeypatch.setattr(lasso_path, "PREDICTED_RATIO", 1e9)
    monkeypatch.setattr(lasso_path, "OBSERVED_RATIO", 1e9)
    assert_allclose(regularization_path(Lasso(), X, y, alphas=20).coefs, usual.coefs, atol=1e-5)


@pytest.mark.parametrize("l1_ratio", [0.1, 1.0])
def test_only_an_elastic_net_with_many_weights_is_left_to_newtons_method(l1_ratio, monkeypatch):
    X, n_left, follow = features("text", 700, 1200, 0), [], path.screened_path.follow
    y, model = targets(X, "squared", 0), ElasticNet(l1_ratio=l1_ratio)

    def counted(J, multiples, *others):
        n_left.append(len(multiples))
        return follow(J, multiples, *others)

    monkeypatch.setattr(path, "train", lambda *arguments: pytest.fail("a point was left over"))
    monkeypatch.setattr(path.screened_path, "follow", counted)
    found = regularization_path(model, X, y, alphas=40)
    assert (0 < sum(n_left) < 40) == (l1_ratio < 1)
    alone = model.set_params(alpha=found.alphas[-1], tol=1e-10).fit(X, y)
    on_path = alone.cost(X, y, coef=found.coefs[-1], intercept=found.intercepts[-1])
    assert_allclose(on_path, alone.cost(X, y), rtol=1e-6)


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
def test_each_kind_of_path_reaches_the_minima_by_its_own_algorithm(name, monkeypatch, either_way):
    model, X, y = path_data(name)
    weight = np.random.default_rng(2).integers(3, size=len(X))
    monkeypatch.setattr(path, "train", lambda *arguments: pytest.fail("a point was left over"))
    if not is_classifier(model) and name != "lasso of three targets":
        monkeypatch.setattr(path, "screened_path", None)
    found = regularization_path(model, X, y, alphas=25, sample_weight=weight)
    for i in (0, 9, 24):
        alone = clone(model).set_params(alpha=found.alphas[i], optimizer="newton").fit(X, y, weight)
        weights = {"coef": found.coefs[i], "intercept": found.intercepts[i]}
        assert alone.cost(X, y, weight, **weights) <= alone.cost(X, y, weight) * (1 + 1e-6)
        assert_allclose(found.intercepts[i], alone.intercept_, atol=1e-2)


@pytest.mark.parametrize("name", [name for name in PATHS if "softmax" not in name])
@pytest.mark.parametrize("error", [1e-2, 1e-4])
def test_a_batch_has_the_duality_gaps_of_its_points(name, error):
    model, X, y = path_data(name)
    found = regularization_path(model, X, y, alphas=5)
    S = problem_of(clone(model).set_params(alpha=1.0), X, y).J.standardized
    parts = found.coefs.reshape(5, S.shape[0], -1), found.intercepts.reshape(5, -1, 1)
    users = np.concatenate(parts[: 1 + S.intercept], axis=2)
    thetas = np.array([S.from_user(each) for each in users]) * (1 + error)
    batch = PathBatch.of(S, found.alphas, thetas)
    costs, excesses = batch.costs_and_gaps()
    gaps = excesses / np.maximum(costs - excesses, 1e-10 * S.null_cost)
    for alpha, theta, gap in zip(found.alphas, batch.thetas, gaps, strict=True):
        J = path.at_alpha(S, alpha)
        wanted, cost = duality_gap(J, J.at(theta), tight=False), J.at(theta).cost
        assert gap == pytest.approx(wanted / max(cost - wanted, 1e-10 * J.null_cost), 1e-2, 1e-12)


@pytest.mark.parametrize("name", ["tall ridge", "wide ridge", "elastic net"])
def test_a_wrong_point_of_a_path_is_not_passed(name, monkeypatch):
    model, X, y = path_data(name)
    usual, honest = regularization_path(model, X, y, alphas=12), PathBatch.of

    def spoiled(S, multiples, thetas):
        return honest(S, multiples, thetas * np.where(multiples < 30, 1.03, 1)[:, None, None])

    monkeypatch.setattr(PathBatch, "of", spoiled)
    assert_allclose(regularization_path(model, X, y, alphas=12).coefs, usual.coefs, atol=2e-3)


def test_a_wrong_point_of_a_path_by_newtons_method_is_not_passed(monkeypatch):
    model, X, y = path_data("L1 logistic")
    usual, honest, spoilt = regularization_path(model, X, y, alphas=12), Newton.iterate, []

    def spoiled(self, J, point, steps):
        is_on_path = len(self.controls) == 1 and not self.controls[0].ends_at_minimum
        for iterate in honest(self, J, point, steps):
            if is_on_path and np.count_nonzero(iterate.point.theta) > 5:
                spoilt.append(iterate)
                iterate = replace(iterate, point=J.at(1.03 * iterate.point.theta))
            yield iterate

    monkeypatch.setattr(Newton, "iterate", spoiled)
    assert_allclose(regularization_path(model, X, y, alphas=12).coefs, usual.coefs, atol=2e-3)
    assert spoilt
