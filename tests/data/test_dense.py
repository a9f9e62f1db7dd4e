"""Dense storage, its views and its Gram matrices."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from benchmarks.cases.datasets import correlated
from sklearn_linear_edu import ElasticNet, Ridge
from sklearn_linear_edu.data.dense import Dense
from sklearn_linear_edu.data.growing_gram import GrowingGram
from sklearn_linear_edu.estimators.problem import problem_of
from tests.support import large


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


def test_sgd_on_a_dataframe_equals_that_on_an_array():
    X = correlated(3000, 20, 0.5)
    model = Ridge(optimizer="sgd", max_iter=2, tol=None, random_state=0)
    frame = pd.DataFrame(np.asfortranarray(X))
    assert_allclose(clone(model).fit(frame, X[:, 0]).coef_, model.fit(X, X[:, 0]).coef_, atol=1e-12)
    assert_array_equal(frame, X)
