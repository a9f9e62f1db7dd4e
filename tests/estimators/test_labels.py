"""Reordering a labelled argument changes nothing, or is refused."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

from sklearn_linear_edu import GeneralizedRegressor, Lasso, LogisticRegression, Ridge
from sklearn_linear_edu.penalties import GroupLasso, Penalty

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(60, 4)), columns=list("abcd"), index=rng.permutation(60) + 100)
y = X @ [2, 1, 0.1, -1] + rng.normal(size=60)
Y = pd.DataFrame({"p": y, "q": y**2})
weight = pd.Series(rng.uniform(1, 5, 60), X.index)


def shuffled(values, seed=0):
    order = np.roll(np.random.default_rng(seed).permutation(len(values)), 1)
    return values.iloc[order if (np.diff(order) < 0).any() else order[::-1]]


class WeightedL1(Penalty):
    elementwise = False

    def __init__(self, factors):
        self.factors = factors

    def value(self, w):
        return np.abs(w) * self.factors.to_numpy()

    def prox(self, w, step):
        return np.sign(w) * np.maximum(np.abs(w) - step * self.factors.to_numpy(), 0)


BY_COLUMN = {
    "penalty_factor": lambda v, X: Lasso(0.3, penalty_factor=v).fit(X, y).coef_,
    "positive": lambda v, X: Lasso(0.1, positive=v > 2).fit(X, y).coef_,
    "groups": lambda v, X: GeneralizedRegressor(0.5, penalty=GroupLasso(v)).fit(X, y).coef_,
    "coef_init": lambda v, X: Ridge(max_iter=0, tol=None).fit(X, y, coef_init=v).coef_,
    "coef": lambda v, X: Ridge().cost(X, y, coef=v),
    "a frame of coef": lambda v, X: Ridge().gradient(X, Y, coef=pd.DataFrame([v, 2 * v]))[0],
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("call", BY_COLUMN.values(), ids=BY_COLUMN)
def test_values_by_column_name_go_by_their_names(call, seed):
    values = pd.Series([1.0, 1.0, 0.0, 3.0], X.columns)
    expected = call(values.reset_index(drop=True), X.to_numpy())
    assert_allclose(call(shuffled(values, seed), X), expected)
    with pytest.raises(ValueError, match="no column names"):
        call(values, X.to_numpy())


@pytest.mark.parametrize("name", ["penalty_factor", "positive", "groups", "coef_init", "coef"])
def test_reordered_column_numbers_are_refused(name):
    years = X.set_axis([2019, 2020, 2021, 2022], axis=1)
    for table, columns in ((years, years.columns), (X.to_numpy(), range(4))):
        with pytest.raises(ValueError, match="in another order"):
            BY_COLUMN[name](shuffled(pd.Series([1.0, 1.0, 0.0, 3.0], columns)), table)


def test_penalties_go_by_column_name():
    def fit(penalty):
        return GeneralizedRegressor(0.3, penalty=penalty).fit(X, y).coef_

    assert_allclose(
        fit(GroupLasso({"d": 1, "a": 0, "c": 1, "b": 0})), fit(GroupLasso([0, 0, 1, 1]))
    )
    with pytest.raises(ValueError, match=r"no value for \['c', 'd'\]"):
        fit(GroupLasso({"a": 0, "b": 0}))
    factors = pd.Series([1.0, 2.0, 3.0, 4.0], X.columns)
    assert_allclose(fit(WeightedL1(shuffled(factors))), fit(WeightedL1(factors)))


@pytest.mark.parametrize("method", ["fit", "partial_fit", "score", "cost", "gradient"])
@pytest.mark.parametrize("model", [Ridge(), Ridge([1, 2])], ids=["one alpha", "two alphas"])
def test_reordered_rows_and_targets_are_refused(model, method):
    call = getattr(clone(model).fit(X, Y), method)
    with pytest.raises(ValueError, match=r"y\.loc\[X\.index\]"):
        call(X, shuffled(Y))
    with pytest.raises(ValueError, match="sample_weight have the same row labels"):
        call(X.to_numpy() if method == "fit" else X, Y, shuffled(weight))
    if method != "fit":
        with pytest.raises(ValueError, match="targets that the model was fitted on"):
            call(X, Y[["q", "p"]])


def test_other_labelled_arguments_of_a_fit():
    with pytest.raises(ValueError, match=r"validation data.*same row labels"):
        Ridge().fit(X, y, X_val=X, y_val=shuffled(y))
    with pytest.raises(ValueError, match="in another order"):
        Ridge().fit(X, Y, X_val=X, y_val=Y[["q", "p"]])
    with pytest.raises(ValueError, match="alpha has the labels"):
        Ridge(pd.Series({"q": 1.0, "p": 9.0})).fit(X, Y)
    with pytest.raises(ValueError, match="intercept_init has the labels"):
        start = pd.Series({2: 0.0, 1: 1.0, 0: 2.0})
        LogisticRegression().fit(X, np.arange(60) % 3, intercept_init=start)


def test_a_pandas_x_with_a_dask_y():
    with pytest.raises(ValueError, match="same row labels"):
        Ridge().fit(X, dd.from_pandas(y, npartitions=2))  # from_pandas sorts by the index
    in_order = Ridge().fit(X.sort_index(), dd.from_pandas(y, npartitions=2))
    assert_allclose(in_order.coef_, Ridge().fit(X, y).coef_)


def test_rows_with_other_labels_are_paired_by_position():
    renumbered = X.reset_index(drop=True)  # as after a transformer that returns an array
    assert_allclose(Ridge().fit(renumbered, y, weight).coef_, Ridge().fit(X, y, weight).coef_)
