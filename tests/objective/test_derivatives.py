"""Gradients and Hessians against finite differences, and the duality gap against the truth."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose

from sklearn_linear_edu import ElasticNet, LogisticRegression
from sklearn_linear_edu.estimators.problem import problem_of
from sklearn_linear_edu.losses import Logistic, Softmax
from sklearn_linear_edu.objective.certificate import duality_gap
from sklearn_linear_edu.objective.hessian import independent_parts
from sklearn_linear_edu.objective.products import hessian_diagonal, hessian_times
from sklearn_linear_edu.training.job import Job
from sklearn_linear_edu.training.train import train

rng = np.random.default_rng(0)
X = (rng.normal(size=(30, 3)) + np.array([0, 1, 5])) * (rng.random((30, 3)) < 0.8)
WEIGHT = rng.uniform(0, 2, 30)
MODELS = {
    "squared": (ElasticNet, {}, rng.normal(size=(30, 2))),
    "logistic": (LogisticRegression, {}, np.arange(30) % 2),
    "softmax": (LogisticRegression, {}, np.arange(30) % 3),
    "ovr": (LogisticRegression, {"multi_class": "ovr"}, np.arange(30) % 3),
}


@pytest.fixture(params=[(name, storage) for name in MODELS for storage in (np.array, sp.csr_array)])
def cost(request):
    (cls, params, y), storage = MODELS[request.param[0]], request.param[1]
    params = {"alpha_scale": "mean", "penalty_factor": [1, 0, 2], **params}
    return lambda l1_ratio: (
        problem_of(cls(0.05, l1_ratio=l1_ratio, **params), storage(X), y, WEIGHT).J
    )


def differences(f, theta):
    steps = 1e-6 * np.eye(theta.size).reshape(-1, *theta.shape)
    return np.array([(f(theta + step) - f(theta - step)) / 2e-6 for step in steps])


def test_gradient(cost):
    for J in (cost(0.5), cost(0.5).standardized):
        theta = rng.normal(size=J.shape)
        gradient = J.penalty.smallest_subgradient(theta, J.at(theta).gradient)
        assert_allclose(
            gradient.ravel(), differences(lambda t, J=J: J.at(t).cost, theta), atol=1e-7
        )


def test_hessian(cost):
    J = cost(0.0).standardized
    theta, V = rng.normal(size=(2, *J.shape))
    expected = differences(lambda t: J.at(t).gradient.ravel(), theta)
    assert_allclose(hessian_times(J, J.at(theta), V).ravel(), expected @ V.ravel(), atol=1e-7)
    assert_allclose(hessian_diagonal(J, J.at(theta)).ravel(), expected.diagonal(), atol=1e-7)
    for part, H in independent_parts(J, J.at(theta), rng.random(J.shape) < 0.8):
        places = np.ravel_multi_index(part, J.shape)
        block = expected[np.ix_(places, places)]
        assert_allclose(H.matrix - H.anchors.T @ H.anchors, block, atol=1e-7)
        assert_allclose(H.root.T @ H.root, H.matrix, atol=1e-12)


def test_the_softmax_hessian_of_very_sparse_rows_equals_that_of_dense_ones():
    rng, model = np.random.default_rng(1), LogisticRegression(l1_ratio=1)
    sparse, y = sp.random_array((300, 80), density=0.02, random_state=rng), np.arange(300) % 4
    theta, mask, found = rng.normal(size=(4, 81)), rng.random((4, 81)) < 0.7, []
    for each in sparse.tocsr(), sparse.toarray():
        J = problem_of(model, each, y, 1.0 + y).J.standardized
        found += [H.matrix for _, H in independent_parts(J, J.at(theta), mask)]
    assert_allclose(*found, atol=1e-12)


@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
def test_the_duality_gap_is_never_below_the_true_one(cost, l1_ratio):
    best = train(cost(l1_ratio), Job())
    J = cost(l1_ratio).standardized
    for distance in [1, 1e-1, 1e-2, 1e-4]:
        point = J.at(J.from_user(best.theta) * (1 + distance * rng.normal(size=J.shape)))
        gaps = [duality_gap(J, point, tight) for tight in (False, True)]
        assert min(gaps) >= point.cost - best.cost - 1e-14
    assert gaps[1] < 1e-5


def test_known_softmax_values():
    assert_allclose(
        Softmax().predict(np.array([[1.0, 1, 2, 0]])),
        [[0.19661, 0.19661, 0.53445, 0.07233]],
        atol=5e-6,
    )
    assert_allclose(Softmax().predict(np.array([[10.0, 100, -1]])), [[0, 1, 0]], atol=1e-16)


def test_extreme_scores_neither_overflow_nor_cancel():
    z, y = np.array([[1e300, -1e300], [50.0, 0.0]]), np.array([[0.0, 1], [1, 0]])
    assert_allclose(Softmax().value(z, y), [[2e300], [np.exp(-50)]])
    assert_allclose(Softmax().derivative(z, y), [[1, -1], [-np.exp(-50), np.exp(-50)]])
    assert_allclose(Logistic().value(z[:, :1], y[:, :1]), [[1e300], [np.exp(-50)]])
    assert_allclose(Logistic().derivative(z[:, :1], y[:, :1]), [[1], [-np.exp(-50)]])
