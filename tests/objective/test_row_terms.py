"""The loss and its derivatives from one evaluation, against their separate formulas."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sklearn_linear_edu.estimators.problem import problem_of
from sklearn_linear_edu.objective.cost import loss_and_gradient
from sklearn_linear_edu.objective.loss_hessian import loss_hessian
from sklearn_linear_edu.objective.row_terms import RowTerms
from sklearn_linear_edu.optimizers.inner import preconditioners
from tests.support import SMALL_MODELS, small_data


def at_random_weights(name, n, size):
    model, n_classes = SMALL_MODELS[name]
    J = problem_of(model, *small_data(n, n_classes)).J.standardized
    theta = size * np.random.default_rng(2).normal(size=J.shape)
    return J, theta, J.rows.scores(theta)


@pytest.mark.parametrize("n", [31, 480, 1001])
@pytest.mark.parametrize("name", SMALL_MODELS)
def test_the_loss_and_its_derivatives_equal_the_plain_ones(name, n):
    J, theta, Z = at_random_weights(name, n, 0.5)
    found, expected = J.loss_at(theta), loss_and_gradient(J.loss, J.rows, Z)
    assert_allclose(
        np.append(found.value, found.gradient), np.append(*expected), rtol=1e-12, atol=1e-14
    )
    plain, in_float32 = (
        loss_hessian(J.loss, np.arange(len(theta)), np.ones(J.shape, bool), rows, Z)
        for rows in (J.rows, preconditioners.float32_rows(J))
    )
    assert_allclose(in_float32, plain, atol=1e-6 * plain.max())


@pytest.mark.parametrize("size", [0.5, 20])
@pytest.mark.parametrize("name", SMALL_MODELS)
def test_the_rows_terms_equal_the_written_formulas(name, size):
    J, _, Z = at_random_weights(name, 1001, size)
    loss, y, weight = J.loss, J.rows.y, J.rows.weight
    terms = RowTerms.of(loss, J.rows, Z)
    assert_allclose(terms.value, (weight @ loss.value(Z, y)).sum(), rtol=1e-13)
    assert_allclose(terms.slopes, loss.derivative(Z, y), rtol=1e-12, atol=1e-17)
    assert_allclose(terms.curvatures.diagonal, loss.curvature(Z, y), rtol=1e-12)


def test_a_tiny_softmax_loss_keeps_its_digits():
    J = at_random_weights("softmax", 100, 1)[0]
    Z = 200 * J.rows.y
    terms = RowTerms.of(J.loss, J.rows, Z)
    assert_allclose(terms.value, 3 * np.exp(-200.0), rtol=1e-13)
    assert_allclose(terms.slopes, J.loss.derivative(Z, J.rows.y), rtol=1e-13)
