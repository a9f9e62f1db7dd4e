"""A trace holds the numbers of the fit itself, and those of the formulas."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_linear_edu import Lasso, LinearRegression, LogisticRegression, PoissonRegressor, Ridge
from sklearn_linear_edu.analysis import trace
from sklearn_linear_edu.optimizers import UpdateRule

rng = np.random.default_rng(0)
X = rng.normal(size=(10, 2))
Y = X @ [2, -1] + 1 + rng.normal(size=10)
A, WEIGHT = np.c_[X, np.ones(10)], np.append(0, rng.uniform(0.5, 2, 9))


class Decaying(UpdateRule):
    state = ("V",)

    def step(self, g, state, t, w):
        return state[0] / 2 + g + 0.1 * w, 1.0, (state[0] / 2 + g,)


@pytest.mark.parametrize("batch_size", [1, 4, None])
@pytest.mark.parametrize(
    "optimizer", ["gd", "sgd", "momentum", "nesterov", "adagrad", "rmsprop", "adam", Decaying()]
)
@pytest.mark.parametrize(
    ("model", "data", "y", "weight"),
    [
        (Ridge(learning_rate=0.05, schedule="inverse_time"), X, Y, WEIGHT),
        (Lasso(0.3), sp.csr_array(X), Y, None),
        (Ridge(), X, np.c_[Y, 1000 * Y[::-1]], None),
        (LogisticRegression(learning_rate=0.3), X, np.arange(10) % 3, None),
        (PoissonRegressor(offset=0), X, np.abs(Y), None),
    ],
)
def test_the_weights_are_those_of_the_fit(model, data, y, weight, optimizer, batch_size):
    model = clone(model).set_params(optimizer=optimizer, batch_size=batch_size, random_state=0)
    updates = trace(model, data, y, n_updates=12, sample_weight=weight)
    assert not hasattr(model, "n_features_in_")
    model.set_params(keep_path="update", max_iter=12, tol=None).fit(data, y, weight)
    path = np.append(model.coef_path_, model.intercept_path_[..., None], axis=-1)[:13]
    assert_allclose([each.weights for each in updates], path[1:], rtol=1e-7, atol=1e-10)
    assert_allclose([each.step for each in updates], np.diff(path, axis=0), rtol=1e-6, atol=1e-9)
    assert [each.t for each in updates] == list(range(1, 13))


def test_adams_numbers_are_those_of_the_formulas():
    model = LinearRegression(optimizer="adam", learning_rate=0.1, batch_size=4, shuffle=False)
    w, M, S = np.array([0.5, -0.5, 2.0]), 0.0, 0.0
    updates = trace(model, X, Y, coef_init=w[:2], intercept_init=w[2])
    batches = [[0, 1, 2, 3], [4, 5, 6, 7], [8, 9], [0, 1, 2, 3], [4, 5, 6, 7]]
    for t, (rows, found) in enumerate(zip(batches, updates, strict=True), start=1):
        g = A[rows].T @ (A[rows] @ w - Y[rows]) / len(rows)
        M, S = 0.9 * M + 0.1 * g, 0.999 * S + 0.001 * g**2
        w = w - 0.1 * M / (1 - 0.9**t) / (np.sqrt(S / (1 - 0.999**t)) + 1e-8)
        assert_array_equal(found.rows, rows)
        assert_allclose([found.gradient, found.state["M"], found.state["S"]], [g, M, S])
        assert_allclose(found.weights, w)


def test_shuffled_rows_are_the_ones_that_gave_the_gradient():
    (first,) = trace(LinearRegression(optimizer="sgd", batch_size=3), X, Y, n_updates=1)
    assert_allclose(first.gradient, -A[first.rows].T @ Y[first.rows] / 3)


def test_the_table_names_the_weights_and_keeps_a_users_text_as_text():
    frame = pd.DataFrame(X, columns=["<b>age", "size"])
    model = make_pipeline(StandardScaler(), LogisticRegression(optimizer="momentum"))
    updates = trace(model, frame, list("abcabcabca"))
    assert updates.names[:3] == ["class a: <b>age", "class a: size", "class a: intercept"]
    assert "<b>" not in updates._repr_html_() and "&lt;b&gt;age" in updates._repr_html_()
    assert len(str(updates[:2]).splitlines()) == 1 + 2 * 9


def test_the_table_of_many_weights_is_cut_short():
    table = str(trace(Ridge(optimizer="gd"), rng.normal(size=(10, 99)), Y, n_updates=1))
    assert "(88 more)" in table and "intercept" in table and "(10 rows)" in table


@pytest.mark.parametrize(
    ("model", "n_updates", "message"),
    [
        (Ridge(), 5, "follows an update rule"),
        (Ridge(optimizer="newton"), 5, "follows an update rule"),
        (Ridge(early_stopping=True), 5, "early_stopping"),
        (Ridge(optimizer="gd"), 0, "n_updates"),
    ],
)
def test_what_cannot_be_traced_is_refused(model, n_updates, message):
    with pytest.raises(ValueError, match=message):
        trace(model, X, Y, n_updates)
