"""Penalties and constraints that are given column by column."""

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_linear_edu import GeneralizedRegressor, Lasso, LinearRegression, LogisticRegression
from sklearn_linear_edu.analysis import regularization_path
from sklearn_linear_edu.model_selection import PathSearchCV
from sklearn_linear_edu.penalties import GroupLasso

rng = np.random.default_rng(0)
X = rng.normal(size=(80, 4)) @ (np.eye(4) + 0.3)
Y = X @ [-1, -3, 1, 0.5] + rng.normal(size=80)
TABLE = pd.DataFrame(X, columns=["age", "debt", "income", "tenure"])
MASK = np.array([True, False, True, False])


@pytest.mark.parametrize(
    "named",
    [{"debt": 0, "age": 3}, pd.Series({"tenure": 1, "income": 1, "debt": 0, "age": 3})],
)
def test_factors_by_name(named):
    expected = Lasso(0.3, penalty_factor=[3, 0, 1, 1]).fit(X, Y)
    model = Lasso(0.3, penalty_factor=named)
    assert model.cost(TABLE, Y, coef=[1, 2, 3, 4], intercept=0) == pytest.approx(
        expected.cost(X, Y, coef=[1, 2, 3, 4], intercept=0)
    )
    assert_allclose(model.fit(TABLE, Y).coef_, expected.coef_)


@pytest.mark.parametrize(
    "named",
    [
        ["income", "age"],
        {"age", "income"},
        TABLE.columns[MASK],
        pd.Series(MASK, TABLE.columns)[::-1],
    ],
)
def test_constraints_by_name(named):
    expected = LinearRegression(positive=MASK).fit(X, Y).coef_
    assert expected[0] == 0 > expected[1]
    assert_allclose(LinearRegression(positive=named).fit(TABLE, Y).coef_, expected)


def least(loss, penalty):
    w, b = cp.Variable(4), cp.Variable()
    return cp.Problem(cp.Minimize(loss(X @ w + b) / 80 + penalty(w)), [w[MASK] >= 0]).solve(
        "CLARABEL"
    )


@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("optimizer", ["auto", "newton", "cd", "lars", "fista", "saga", "gd"])
def test_a_mask_under_every_kind_of_optimizer(optimizer, storage):
    model = Lasso(0.1, positive=MASK, optimizer=optimizer, random_state=0).fit(storage(X), Y)
    best = least(lambda z: cp.sum_squares(z - Y) / 2, lambda w: 0.1 * cp.norm1(w))
    assert model.cost(X, Y) == pytest.approx(best, rel=1e-3 if optimizer == "gd" else 2e-6)


@pytest.mark.parametrize("optimizer", ["auto", "fista"])
def test_a_mask_under_a_tied_penalty(optimizer):
    model = GeneralizedRegressor(0.1, penalty=GroupLasso([0, 0, 1, 1]), optimizer=optimizer)
    best = least(
        lambda z: cp.sum_squares(z - Y) / 2,
        lambda w: 0.1 * np.sqrt(2) * (cp.norm(w[:2]) + cp.norm(w[2:])),
    )
    assert model.set_params(positive=MASK).fit(X, Y).cost(X, Y) == pytest.approx(best, rel=2e-6)


@pytest.mark.parametrize("alpha", [0, 2])
def test_a_mask_for_two_classes(alpha):
    y = Y + rng.logistic(size=80) * 3 > 0
    model = LogisticRegression(alpha, positive=MASK).fit(X, y)
    best = least(
        lambda z: cp.sum(cp.logistic(z) - cp.multiply(y, z)),
        lambda w: alpha / 160 * cp.sum_squares(w),
    )
    assert model.cost(X, y) == pytest.approx(best, rel=2e-6)
    with pytest.raises(ValueError, match="softmax"):
        model.fit(X, np.arange(80) % 3)


def test_a_path_starts_where_an_unconstrained_weight_leaves_zero():
    coefs = regularization_path(Lasso(positive=MASK), X, Y).coefs
    assert not coefs[0].any() and coefs[1, 1] < 0


def test_names_reach_a_model_in_a_pipeline_and_a_search():
    model = Lasso(positive=["age"], penalty_factor={"tenure": 0})
    pipeline = make_pipeline(StandardScaler(), model).set_output(transform="pandas")
    best = PathSearchCV(pipeline).fit(TABLE, Y).best_estimator_[-1]
    assert_array_equal(np.sign(best.coef_[:2]), [0, -1])


@pytest.mark.parametrize(
    "model, message",
    [
        (Lasso(positive=["incme"]), r"\['incme'\].*\['income'\]"),
        (Lasso(positive=[0, 2]), "mask"),
        (Lasso(positive=[True]), "each of the 4"),
        (Lasso(positive="age"), "list of column names"),
        (Lasso(penalty_factor={"age": -1}), "0 or more"),
        (make_pipeline(StandardScaler(), Lasso(positive=["age"])), "set_output"),
        (
            make_pipeline(
                make_column_transformer((StandardScaler(), ["age"])), Lasso(positive=["age"])
            ).set_output(transform="pandas"),
            "standardscaler__age",
        ),
    ],
)
def test_mistakes_are_named(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(TABLE, Y)


def test_labels_that_cannot_be_matched_are_not_passed_over_in_silence():
    with pytest.raises(ValueError, match="X has no column names"):
        Lasso(penalty_factor=pd.Series(1, TABLE.columns)).fit(X, Y)
