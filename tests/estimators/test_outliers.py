"""Entries far enough out to set their column's mean and spread, as a code for "missing" does."""

import warnings

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.oracles.smooth import cost_of
from sklearn_linear_edu import (
    GeneralizedClassifier,
    GeneralizedRegressor,
    Lasso,
    LinearRegression,
    LogisticRegression,
    Ridge,
    losses,
)
from sklearn_linear_edu.analysis import regularization_path
from sklearn_linear_edu.basis import GaussianBasis
from sklearn_linear_edu.exceptions import SeparationWarning
from sklearn_linear_edu.inference import summary

STORAGES = pytest.mark.parametrize("storage", [np.array, sp.csr_array])
#: Row 7 takes each class in turn, so its outlier sometimes agrees with the rest and sometimes not.
CLASSIFIERS = [
    pytest.param(model, n_classes, label, id=f"{name}-{label}")
    for name, model, n_classes in [
        ("softmax", LogisticRegression(), 3),
        ("l1", LogisticRegression(l1_ratio=1), 2),
        ("free", LogisticRegression(0), 2),
        ("ovr", LogisticRegression(multi_class="ovr"), 3),
        ("no-intercept", LogisticRegression(multi_class="ovr", fit_intercept=False), 3),
    ]
    for label in range(n_classes)
]


def data(n_classes=0, label=0, n_rows=3000):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 10))
    if not n_classes:
        return X, X @ rng.normal(size=10) + rng.normal(size=n_rows)
    y = (X @ rng.normal(size=(10, n_classes)) + rng.gumbel(size=(n_rows, n_classes))).argmax(axis=1)
    y[7] = label
    return X, y


def assert_at_minimum(model, X, y, far=(7,), weight=None):
    cost = cost_of(model, X, y, weight, far)
    lowest = cost.minimum(model.coef_, model.intercept_)
    assert model.converged_
    assert cost.at(model.coef_, model.intercept_) <= lowest * (1 + 1e-6)
    assert model.history_["cost"][-1] == pytest.approx(lowest, rel=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize(("model", "n_classes", "label"), CLASSIFIERS)
@pytest.mark.parametrize(
    ("where", "value"), [((7, 0), 999_999_999_999), ((7, 0), 1e20), (7, 1e8), (7, -1e20)]
)
def test_a_classifier_reaches_its_minimum(model, n_classes, label, where, value):
    X, y = data(n_classes, label)
    X[where] = value
    assert_at_minimum(clone(model).fit(X, y), X, y)


@STORAGES
@pytest.mark.parametrize("name", ["auto", "newton", "cd"])
@pytest.mark.parametrize("value", [1e16, 1e38, 1e130])
def test_a_row_on_its_own_side_changes_nothing(storage, name, value):
    X, y = data(3, n_rows=400)
    others = np.arange(400) != 7
    smoothed_minimum = LogisticRegression().fit(X[others], y[others])
    X[7, 0], y[7] = value, smoothed_minimum.coef_[:, 0].argmax()
    model = LogisticRegression(optimizer=name, keep_path="epoch").fit(storage(X), y)
    assert_allclose(model.coef_, smoothed_minimum.coef_, atol=1e-3)
    assert_allclose(model.coef_path_[-1], model.coef_)


@STORAGES
@pytest.mark.parametrize("value", [1e12, 1e36])
@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
@pytest.mark.parametrize("agrees", [True, False])
def test_an_outlier_is_a_constraint_on_a_margin_classifier(storage, value, loss, agrees):
    """On its own side the row changes nothing. On the other, it holds its column's weight at 0."""
    X, y = data(2, n_rows=400)
    others, model = np.arange(400) != 7, GeneralizedClassifier(1, loss=loss, alpha_scale="sum")
    expected = clone(model).fit(X[others], y[others])
    X[7, 0], y[7] = value, (expected.coef_[0, 0] > 0) == agrees
    if not agrees:
        expected.fit(X[others] * (np.arange(10) > 0), y[others])
    assert_allclose(model.fit(storage(X), y).coef_, expected.coef_, atol=2e-3)
    assert model.converged_


@pytest.mark.parametrize("loss", [losses.Huber(1.0), losses.Quantile(0.7), "poisson"])
def test_a_code_makes_its_column_an_indicator_under_any_loss(loss):
    X, y = data(n_rows=300)
    y, coded = np.random.default_rng(1).poisson(np.exp(y / 4)), np.arange(300) % 30 == 0
    weight, indicator = 1 + np.arange(300) % 7, np.column_stack([coded, X[:, 1:]])
    X[coded, 0] = 1e20
    expected = GeneralizedRegressor(0, loss=loss).fit(indicator, y, sample_weight=weight)
    model = clone(expected).fit(X, y, sample_weight=weight)
    assert model.converged_
    assert model.cost(X, y, weight) == pytest.approx(expected.cost(indicator, y, weight), rel=2e-6)


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
def test_outliers_of_very_different_sizes_in_one_column_give_no_silent_miss(loss):
    """A weight of 1e-18 satisfies the two largest rows, and leaves the third's score as it is."""
    X, y = data(2, n_rows=400)
    X[:3], y[:3] = 0.0, [1, 1, 0]
    X[:3, 0] = 1e37, 1e20, 1e10
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model = GeneralizedClassifier(0.01, loss=loss).fit(X, y)
    better = model.coef_.copy()
    better[0, 0] = 1e-18
    assert caught or model.cost(X, y) <= model.cost(X, y, coef=better) * (1 + 1e-6)


def test_codes_in_two_columns_make_both_indicators():
    X, y = data(n_rows=300)
    coded = np.column_stack([np.arange(300) % 30 == 0, np.arange(300) % 20 == 0])
    indicators = np.column_stack([coded, X[:, 2:]])
    X[:, :2] = np.where(coded, 1e20, X[:, :2])
    expected = GeneralizedRegressor(0, loss=losses.Huber(1.0)).fit(indicators, y)
    model = clone(expected).fit(X, y)
    assert model.cost(X, y) == pytest.approx(expected.cost(indicators, y), rel=2e-6)


@pytest.mark.parametrize("name", ["lbfgs", "fista", "saga", "adam"])
def test_other_optimizers_name_the_entry(name):
    X, y = data(3, n_rows=400)
    table = pd.DataFrame(X).add_prefix("x")
    table.loc[7, "x3"] = 1e20
    with pytest.warns(ConvergenceWarning, match=r"Row 7 holds 1e\+20 in column 'x3'"):
        model = LogisticRegression(optimizer=name, max_iter=100, random_state=0).fit(table, y)
    assert not model.converged_


@STORAGES
@pytest.mark.parametrize("model", [Ridge(), LinearRegression(), Lasso(0.01), Ridge(optimizer="cd")])
def test_a_row_that_no_weights_can_fit_is_named(storage, model):
    X, y = data()
    X[7] = 1e20
    with pytest.warns(ConvergenceWarning, match=r"Row 7 holds 1e\+20 in column \d, .* 9 more"):
        assert not model.fit(storage(X), y).converged_


def test_a_stream_names_such_a_row_too():
    X, y = data()
    X[7] = 1e20
    with pytest.warns(ConvergenceWarning, match="Row 7 holds"):
        assert not Ridge(optimizer="closed_form").partial_fit(X, y).converged_


def test_a_code_in_y_too_does_not_excuse_the_other_rows():
    X, y = data()
    X[7, 0] = y[7] = 1e20
    with pytest.warns(ConvergenceWarning, match="Row 7 holds"):
        LinearRegression().fit(X, y)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("model", [LinearRegression(), Ridge(), Lasso(0.01)])
def test_a_row_of_nines(dtype, model):
    X, y = data()
    X[7] = 999_999_999
    X = X.astype(dtype)
    assert_at_minimum(model.fit(X, y), X, y)
    assert model.score(X, y) == pytest.approx(clone(model).fit(X.astype(float), y).score(X, y))


@STORAGES
@pytest.mark.parametrize("share", [0.05, 0.9])
@pytest.mark.parametrize("code", [9_999_999_999, 1e20])
@pytest.mark.parametrize(("model", "n_classes"), [(Ridge(), 0), (LogisticRegression(0), 3)])
def test_a_common_code_makes_its_column_an_indicator(storage, share, code, model, n_classes):
    X, y = data(n_classes)
    coded = np.random.default_rng(1).random(len(X)) < share
    X[:, 0] = coded * 1e5
    expected = clone(model).fit(X, y).cost(X, y)
    X[:, 0] = np.where(coded, code, data()[0][:, 0])
    assert model.fit(storage(X), y).cost(X, y) == pytest.approx(expected, rel=1e-6)


@STORAGES
@pytest.mark.parametrize("share", [0.05, 0.99])
def test_a_code_that_only_one_class_has(storage, share):
    X, y = data(2)
    coded = np.arange(len(X)) < share * len(X)
    smoothed_minimum = LogisticRegression().fit(X[~coded], y[~coded])
    X[coded, 0], y[coded] = 1e20, smoothed_minimum.coef_[0, 0] > 0
    assert_allclose(
        LogisticRegression().fit(storage(X), y).coef_, smoothed_minimum.coef_, atol=1e-3
    )


def test_a_common_code_beside_a_single_outlier():
    X, y = data(3)
    X[::20, 0], others = 1e20, np.arange(len(X)) != 7
    smoothed_minimum = LogisticRegression().fit(X[others], y[others])
    X[7, 1], y[7] = 1e20, smoothed_minimum.coef_[:, 1].argmax()
    assert_allclose(LogisticRegression().fit(X, y).coef_, smoothed_minimum.coef_, atol=1e-3)


def test_a_code_that_went_through_a_scaler():
    X, y = data(2)
    X[7, 0] = 999_999_999_999
    costs = [
        LogisticRegression(0).fit(each, y).cost(each, y)
        for each in (X, StandardScaler().fit_transform(X))
    ]
    assert costs[1] == pytest.approx(costs[0], rel=1e-6)


@pytest.mark.parametrize("value", [1e8, 1e20])
def test_true_separation_is_still_named(value):
    X = data(n_rows=200)[0]
    X[7] *= value
    with pytest.warns(SeparationWarning):
        LogisticRegression(0).fit(X, X[:, 0] + X[:, 1] > 0)


def test_a_very_light_row_still_decides_separation():
    x, weight = np.arange(6.0)[:, None], [1, 1, 1, 1, 1, 1e-18]
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model = LogisticRegression(0).fit(x, [0, 0, 1, 1, 1, 0], weight)
    assert model.stop_reason_ != "separable"
    with pytest.warns(SeparationWarning):
        LogisticRegression(0).fit(np.hstack([x, x == 5]), [0, 1, 0, 1, 0, 1], weight)


def test_the_tails_of_narrow_bases_are_no_outliers():
    x = np.random.default_rng(0).uniform(0, 1, (25, 1))
    pipeline = make_pipeline(GaussianBasis(40, width=0.01), LinearRegression())
    assert pipeline.fit(x, np.sin(6 * x[:, 0]))[-1].converged_


def test_a_row_that_is_saturated_early_still_shows_separation():
    X, y = data(2, label=1, n_rows=200)
    X[:, 0] = X[:, 1] = X[:, 0] + 2 * y
    X[7, :2] = 500, 400  # only this row tells the two columns apart
    rest = LogisticRegression(0).fit(X[8:], y[8:])
    with pytest.warns(SeparationWarning):
        LogisticRegression(0).fit(X, y, coef_init=rest.coef_, intercept_init=rest.intercept_)


def test_a_fit_that_is_not_judged_still_descends():
    X, y = data(3)
    X[7] = 99_999
    best = LogisticRegression().fit(X, y).cost(X, y)
    assert LogisticRegression(tol=None).fit(X, y).cost(X, y) == pytest.approx(best, rel=1e-6)


@pytest.mark.parametrize("weight", [0.99 ** np.arange(3000), np.append(1e-9, np.ones(2999))])
def test_light_rows_do_not_turn_float32_rounding_into_signal(weight):
    X, y = data()
    X = X.astype(np.float32)
    X[:, 2] = X[:, 0] + X[:, 1]
    assert np.abs(LinearRegression().fit(X, y, weight).coef_).max() < 10


def test_float32_beside_a_column_that_only_the_far_row_has():
    X, y = data(n_rows=30)
    X[:, 1], X[7, :2] = 0, (1e9, 0.3)
    X = X.astype(np.float32)
    best = LinearRegression().fit(X.astype(float), y).cost(X, y)
    assert LinearRegression().fit(X, y).cost(X, y) == pytest.approx(best, rel=1e-5)


def test_a_code_in_two_columns_of_nearly_all_rows():
    X, y = data(n_rows=100)
    X[2:, :2] = 1e20
    with pytest.warns(ConvergenceWarning, match=r"holds 1e\+20"):
        LinearRegression().fit(X, y)


def test_a_float32_stream_keeps_the_rows_beside_a_row_of_nines():
    X, y = data()
    X[7] = 999_999_999
    X, stream = X.astype(np.float32), LinearRegression(optimizer="closed_form")
    for rows in np.split(np.arange(3000), 3):
        stream.partial_fit(X[rows], y[rows])
    assert stream.score(X, y) == pytest.approx(LinearRegression().fit(X, y).score(X, y))


@pytest.mark.parametrize("first", [slice(7, 8), slice(0, 100)])
def test_a_spoiled_stream_stays_spoiled(first):
    X, y = data()
    X[7] = 1e20
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        stream = Ridge(optimizer="closed_form").partial_fit(X[first], y[first])
    for rows in (slice(100, 101), slice(101, None)):
        with pytest.warns(ConvergenceWarning, match="drown the rest"):
            assert not stream.partial_fit(X[rows], y[rows]).converged_


def test_the_knots_of_a_path_and_a_summary_name_the_row():
    X, y = data()
    X[7] = 1e20
    with pytest.warns(ConvergenceWarning, match="Row 7 holds"):
        regularization_path(Lasso(optimizer="lars"), X, y)
    with pytest.warns(ConvergenceWarning, match="Row 7 holds"):
        model = Ridge().fit(X, y)
    with pytest.warns(ConvergenceWarning, match="No minimum was found.*Row 7 holds"):
        summary(model, X, y)


def test_a_long_tail_gets_the_advice_on_scales():
    X, y = data()
    X[:, 0] = np.exp(3.5 * X[:, 0])
    with pytest.warns(ConvergenceWarning, match="StandardScaler"):
        Ridge(optimizer="gd", max_iter=5).fit(X, y)


@pytest.mark.slow
@pytest.mark.parametrize("value", [9999, 99_999, 999_999, 9_999_999])
@pytest.mark.parametrize("label", range(3))
def test_a_row_of_a_few_nines(label, value):
    X, y = data(3, label)
    X[7] = value
    assert_at_minimum(LogisticRegression().fit(X, y), X, y)


def test_several_rows_of_nines_with_different_targets():
    X, y = data()
    X[::50] = 999_999_999
    assert LinearRegression().fit(X, y).converged_


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("loss", ["poisson", "quantile"])
def test_a_second_solve_keeps_the_exact_zeros_of_a_lasso(loss):
    rng = np.random.default_rng(9)
    X = rng.normal(size=(20, 8))
    y = 1.0 * rng.poisson(np.exp(X[:, 0] / 2))
    X[rng.integers(20)] = 9999999999
    X[rng.integers(20), 1] = 9999999999
    y[X.max(axis=1) > 1e9] = 0
    assert (GeneralizedRegressor(0.01, loss=loss, penalty="l1").fit(X, y).coef_ == 0).any()
