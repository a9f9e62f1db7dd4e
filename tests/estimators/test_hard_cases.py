"""Small inputs on which linear-model libraries have gone wrong."""

from itertools import product

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from sklearn.datasets import load_breast_cancer, load_digits, load_iris, load_wine
from sklearn.preprocessing import PolynomialFeatures

from benchmarks.cases import cliff_cases
from benchmarks.cases.problems import hard_case
from benchmarks.oracles.smooth import cost_of
from sklearn_linear_edu import (
    GeneralizedRegressor,
    Lasso,
    LinearRegression,
    LogisticRegression,
    Ridge,
)
from sklearn_linear_edu.estimators.problem import problem_of
from sklearn_linear_edu.exceptions import SeparationWarning
from sklearn_linear_edu.objective.separation import one_column_separates
from tests.support import FOR_SMOOTH_LOSSES, text, traced

STORAGES = pytest.mark.parametrize("storage", [np.array, sp.csr_array])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@STORAGES
def test_units_do_not_decide_the_rank(rng, storage):
    X = rng.normal(size=(40, 3)) * [1e6, 0.1, 100] + [0, 0, 1.7e9]
    model = LinearRegression().fit(storage(X), (X - [0, 0, 1.7e9]) @ [2e-6, 30, 0.5] + 1)
    assert_allclose(model.coef_, [2e-6, 30, 0.5], rtol=1e-10)


def test_float32_sums(rng):
    X = rng.integers(5000, 5100, (200_000, 2)).astype(np.float32)
    model = LinearRegression().fit(X, X @ np.float32([2, -3]) + 7)
    assert_allclose([*model.coef_, model.intercept_], [2, -3, 7], rtol=1e-6)


@pytest.mark.parametrize("model", [LinearRegression(), Ridge(), Lasso()])
def test_sparse_equals_dense_across_scales(rng, model):
    X = rng.normal(size=(60, 10)) * (rng.random((60, 10)) < 0.5) * np.geomspace(1, 1e5, 10)
    y = X @ rng.normal(size=10) + rng.normal(size=60)
    assert_allclose(model.fit(X, y).coef_, model.fit(sp.csr_array(X), y).coef_, rtol=1e-8)


@STORAGES
def test_collinear_and_constant_columns_get_the_least_norm(rng, storage):
    t, u, tiny = rng.normal(size=(3, 50))
    X = np.column_stack([t, t + 17, 0 * t, 0 * t + 0.1, 1e6 * u, 2e6 * u, 1e-6 * tiny])
    model = LinearRegression().fit(storage(X), 4 * t + 5 * u + tiny + 1)
    assert_allclose(model.coef_, [2, 2, 0, 0, 1e-6, 2e-6, 1e6], rtol=1e-8)
    ridge = Ridge().fit(storage(X), t).coef_
    assert ridge[0] == pytest.approx(ridge[1], rel=1e-10)


@pytest.mark.parametrize("shape", [(20, 50), (40, 900), (30_000, 12)])
def test_the_least_norm_at_any_shape(rng, shape):
    X = rng.normal(size=shape) * rng.uniform(0.1, 10, shape[1])
    X[:, :3] = np.eye(3)[rng.integers(3, size=len(X))]
    X[1], y = X[0], rng.normal(size=len(X))
    centered = X - X.mean(axis=0)
    expected = np.linalg.pinv(centered, 1e-10) @ (y - y.mean())
    assert_allclose(LinearRegression().fit(X, y).coef_, expected, atol=1e-10)
    expected = np.linalg.solve(centered.T @ centered + np.eye(shape[1]), centered.T @ y)
    assert_allclose(Ridge().fit(X, y).coef_, expected, atol=1e-10)


def test_the_least_norm_on_data_too_large_to_factor(rng):
    half = sp.random_array((12_000, 6000), density=1e-3, format="csr", random_state=rng)
    model = LinearRegression().fit(sp.hstack([half, 2 * half]), rng.normal(size=12_000))
    assert model.optimizer_ != "closed_form"
    assert_allclose(model.coef_[6000:], 2 * model.coef_[:6000], atol=1e-8)


@pytest.mark.parametrize("name", ["auto", "lars", "newton"])
@pytest.mark.parametrize("unit", [1, 1e-7])
def test_ties_and_tiny_units(name, unit):
    X = np.array(list(product([-1, 1], repeat=3)))
    model = Lasso(0.1 * unit, optimizer=name).fit(X, unit * X @ [2, 2, 1])
    assert_allclose(model.coef_, unit * np.array([1.9, 1.9, 0.9]), rtol=1e-12)


@STORAGES
def test_years_as_a_feature(storage):
    x, y = np.repeat([[2020], [2021]], 8, axis=0), [1] * 2 + [0] * 6 + [1] * 6 + [0] * 2
    assert LogisticRegression(0).fit(storage(x), y).coef_[0, 0] == pytest.approx(2 * np.log(3))


def test_the_stop_minds_the_intercept(rng):
    model = LogisticRegression(100, l1_ratio=1, optimizer="saga", random_state=0)
    model.fit(rng.normal(size=(20, 1)), [1] * 18 + [0] * 2, intercept_init=[4.0])
    assert model.intercept_[0] == pytest.approx(np.log(9), abs=5e-3)


@pytest.mark.parametrize(
    "name", ["auto", *sorted(set(FOR_SMOOTH_LOSSES) - {"closed_form", "lars"})]
)
def test_separation_is_named(name):
    complete = np.arange(1, 7)[:, None], [0, 0, 0, 1, 1, 1]
    quasi = [[1], [2], [3], [3], [4], [5]], [0, 0, 0, 1, 1, 1]
    for X, y in (complete, quasi, load_iris(return_X_y=True)):
        with pytest.warns(SeparationWarning, match="alpha=1"):
            model = LogisticRegression(0, optimizer=name, max_iter=100).fit(X, y)
        assert (model.stop_reason_, model.converged_) == ("separable", False)
        assert np.isfinite(model.coef_).all()


@pytest.mark.parametrize("name", ["auto", "gd"])
@pytest.mark.parametrize("levels", [1, 5])
def test_a_rare_level_that_separates_is_the_column_named(rng, name, levels):
    x = rng.normal(size=3000)
    y = (3 * x + rng.logistic(size=3000) > 0) * 1
    level = np.where(np.arange(3000) == y.argmax(), 0, rng.integers(1, 5, 3000))
    X = np.column_stack([x, np.eye(5)[level][:, :levels]])
    with pytest.warns(SeparationWarning, match="the weight of column 1 grows"):
        LogisticRegression(0, optimizer=name).fit(X, y)


@STORAGES
@pytest.mark.parametrize(("n_levels", "n_pure"), [(20, 6), (150, 8), (150, 40)])
def test_every_level_that_separates_is_named(rng, storage, n_levels, n_pure):
    level = np.repeat(np.arange(n_levels), rng.integers(3, 25, n_levels))
    pure, y = rng.choice(n_levels, n_pure, replace=False), np.arange(len(level)) % 2
    y = np.where(np.isin(level, pure), level % 2, y)
    with pytest.warns(SeparationWarning) as caught:
        LogisticRegression(0, fit_intercept=False).fit(storage(np.eye(n_levels)[level]), y)
    warning = caught[0].message
    assert sorted(warning.columns) == sorted(pure)
    assert ", ".join(map(str, warning.columns[:30])) in str(warning)
    assert ("and 10 more" in str(warning)) == (n_pure == 40)


@pytest.mark.parametrize("outlier", [1e3, 1e6, 999_999_999])
def test_an_outlier_is_not_separation(outlier):
    x, y = [[1], [2], [3], [4], [5], [6]], [0, 0, 1, 0, 1, 1]
    model = LogisticRegression(0).fit([*x, [outlier]], [*y, 1])
    assert_allclose(model.coef_, LogisticRegression(0).fit(x, y).coef_, rtol=1e-4)


@pytest.mark.parametrize("name", ["auto", "newton", "lbfgs", "cd"])
@pytest.mark.parametrize("start", [30, -1e3, 1e8])
def test_a_saturated_start(rng, name, start):
    X, y = rng.normal(size=(50, 2)), rng.integers(2, size=50)
    model = LogisticRegression(0, optimizer=name).fit(X, y, coef_init=[[start, start]])
    assert_allclose(model.coef_, LogisticRegression(0).fit(X, y).coef_, atol=1e-2)


@pytest.mark.parametrize("name", ["auto", "sgd"])
def test_balanced_classes_count_sample_weights(name):
    model = LogisticRegression(class_weight="balanced", optimizer=name, random_state=0)
    model.fit(np.zeros((20, 1)), np.repeat([0, 1], 10), np.repeat([1, 4], 10))
    assert model.predict_proba([[0]])[0, 0] == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize("name", ["auto", "sgd", "adam", "saga", "gd"])
def test_rows_of_weight_zero_are_absent(rng, name):
    X, y = rng.normal(size=(50, 2)), rng.integers(2, size=50)
    model = LogisticRegression(optimizer=name, random_state=0)
    expected = model.fit(X, y).coef_
    model.fit(np.vstack([X, 1e6 * X[:5]]), [*y, 0, 1, 0, 0, 1], [1] * 50 + [0] * 5)
    assert_allclose(model.coef_, expected, atol=1e-10)


def test_one_vs_rest_probabilities_do_not_underflow():
    model = LogisticRegression(multi_class="ovr").fit([[0], [1], [2]], [0, 1, 2])
    model.intercept_ = np.array([-800.0, -801, -805])
    assert_allclose(model.predict_proba([[0]]), [[0.727, 0.268, 0.005]], atol=1e-3)


@pytest.mark.parametrize("load", [load_wine, load_breast_cancer, load_digits])
def test_real_unscaled_tables(load):
    X, y = load(return_X_y=True)
    model = LogisticRegression().fit(X, y)
    cost = cost_of(model, X, y)
    best = cost.polished(model.coef_, model.intercept_)
    assert cost.at(model.coef_, model.intercept_) <= best * (1 + 1e-6)


@pytest.mark.parametrize("name", ["auto", *FOR_SMOOTH_LOSSES])
def test_exact_and_degenerate_fits_are_quiet(rng, name):
    X = rng.normal(size=(40, 3))
    for features, y in [
        (X, X @ [1, -2, 3] + 4),
        (X, np.full(40, 2.5)),
        (X, np.zeros(40)),
        (X[:1], [3.0]),
    ]:
        model = LinearRegression(optimizer=name, random_state=0).fit(features, y)
        assert_allclose(model.predict(features), y, atol=1e-4)


def test_float32_loses_no_real_direction_and_no_fit(rng):
    year = np.arange(2020.0, 2023).repeat(5)
    X, y = np.float32([year, year**2]).T, (year - 2021) ** 2
    assert LinearRegression().fit(X, y).score(X, y) == pytest.approx(1)
    t = rng.normal(size=50)
    assert_allclose(LinearRegression().fit(np.float32([t, t + 17]).T, 4 * t).coef_, 2, rtol=1e-5)
    X, y = np.float32(t[:, None]), t + 1.7e9
    assert_allclose(LinearRegression().fit(X, y).predict(X) - 1.7e9, t, atol=1e-5)


@pytest.mark.parametrize("model", [LinearRegression(), LogisticRegression(0)])
@pytest.mark.parametrize("n_parts", [3, 5, 10, 40])
def test_the_rounding_of_float32_proportions_is_not_fitted(rng, model, n_parts):
    """All of a row's proportions share the rounding error of the sum that divided them."""
    parts, y = rng.random((500, n_parts)), rng.integers(2, size=500)
    exact, rounded = (X / X.sum(axis=1, keepdims=True) for X in (parts, np.float32(parts)))
    assert np.abs(model.fit(rounded, y).coef_).max() < 100
    assert_allclose(model.cost(rounded, y), model.fit(exact, y).cost(exact, y), rtol=1e-5)


@pytest.mark.parametrize(
    "model",
    [
        LinearRegression(),
        LogisticRegression(0),
        LogisticRegression(0, optimizer="newton"),
        GeneralizedRegressor(0, loss="poisson"),
    ],
)
@pytest.mark.parametrize("n_parts", [20, 80, 150])
@pytest.mark.parametrize("order", ["C", "F"])
def test_the_rounding_of_many_float32_proportions_is_not_fitted(rng, model, n_parts, order):
    """A column-major table, such as a DataFrame, adds up its rows with larger rounding errors."""
    parts, y = rng.random((1200, n_parts)), rng.integers(2, size=1200)
    tables = parts, np.asarray(parts, np.float32, order=order)
    exact, rounded = (X / X.sum(axis=1, keepdims=True) for X in tables)
    assert np.abs(model.fit(rounded, y).coef_).max() < 200
    assert_allclose(model.cost(rounded, y), model.fit(exact, y).cost(exact, y), rtol=1e-5)


def columns_with_a_sum(rng, form, dtype):
    """Return 100 columns that form sums, and the indices of one column from each sum.

    Their standard deviations are small beside the total, which makes its rounding stand out.
    """
    parts = rng.random((1000, 100)) + (np.r_[5000, np.zeros(99)] if form == "one large" else 30)
    parts = np.asarray(parts, dtype, order="F")
    if form == "parts and total":
        return np.c_[parts.sum(axis=1), parts], [0]
    sets = np.hsplit(parts, 2 if form == "two sets" else 1)
    X = np.hstack([each / each.sum(axis=1, keepdims=True) for each in sets])
    return X, [0, 50][: len(sets)]


@pytest.mark.parametrize("form", ["alike", "one large", "two sets", "parts and total"])
@pytest.mark.parametrize(
    ("model", "n_classes", "dtype"),
    [
        (LinearRegression(), 2, np.float32),
        (LinearRegression(), 2, np.float64),
        (LogisticRegression(0), 2, np.float64),
        (LogisticRegression(0), 3, np.float64),
    ],
)
def test_columns_that_form_a_sum_fit_as_if_one_were_dropped(rng, form, model, n_classes, dtype):
    (X, redundant), y = columns_with_a_sum(rng, form, dtype), rng.integers(n_classes, size=1000)
    fewer = np.delete(X, redundant, axis=1)
    cost, largest = model.fit(fewer, y).cost(fewer, y), np.abs(model.coef_).max()
    assert np.abs(model.fit(X, y).coef_).max() < 10 * largest
    assert_allclose(model.cost(X, y), cost, rtol=1e-5)


@pytest.mark.parametrize("model", [LinearRegression(), LogisticRegression(0)])
@pytest.mark.parametrize("form", ["products", "subtotals"])
def test_the_rounding_of_float32_sums_that_share_columns_is_not_fitted(rng, model, form):
    def features(parts):
        P = parts / parts.sum(axis=1, keepdims=True)
        if form == "products":
            return PolynomialFeatures(include_bias=False).fit_transform(P)
        return np.c_[P, P.reshape(400, 3, 20).sum(axis=2)]

    parts, y = rng.random((400, 12 if form == "products" else 60)), rng.integers(2, size=400)
    exact, rounded = features(parts), features(np.asarray(parts, np.float32, order="F"))
    assert np.abs(model.fit(rounded, y).coef_).max() < 2000
    assert_allclose(model.cost(rounded, y), model.fit(exact, y).cost(exact, y), rtol=1e-4)


def test_a_y_too_small_to_square_is_refused():
    with pytest.raises(ValueError, match="too small"):
        Lasso(1e-171).fit([[0], [1]], [0, 1e-170])


def test_the_gradient_of_one_row_needs_no_fit():
    d_coef, d_intercept = LogisticRegression().gradient([[1.0, 2]], [1], coef=[0, 0])
    assert_allclose([*d_coef[0], *d_intercept], [-0.5, -1, -0.5])


@pytest.mark.parametrize("value", [1.0, 1e20])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_category_with_one_row_of_a_rare_class_is_separable(n_classes, value, rng):
    X, y = rng.normal(size=(3000, 4)), rng.integers(n_classes - 1, size=3000)
    y[:20], X[:, 3] = n_classes - 1, value * (np.arange(3000) == 0)
    with pytest.warns(SeparationWarning, match="column 3"):
        LogisticRegression(0).fit(X, y)


def test_separable_texts_are_recognised_once_the_cost_has_levelled_off():
    X, z = text(600, 3000)
    with pytest.warns(SeparationWarning):
        model = LogisticRegression(penalty=None).fit(X, z > 0)
    decreases = -np.diff(model.history_["cost"])
    assert np.count_nonzero(decreases < 1e-10) <= 3


def test_texts_with_contradicting_copies_are_found_separable_without_a_factorisation():
    X = cliff_cases.features("text", 1000, 2000, 1)
    y = cliff_cases.targets(X, "logistic", 1)
    X, y = sp.vstack([X, X[:5]]), np.r_[y, 1 - y[:5]]
    with traced() as trace, pytest.warns(SeparationWarning):
        model = LogisticRegression(0).fit(X, y)
    assert ("linalg/svd.py", "right_svd") not in trace.functions
    assert_allclose(model.predict_proba(X.tocsr()[:5]), 0.5, atol=1e-3)


@pytest.mark.parametrize(
    ("column", "positive", "separates"),
    [
        ([0, 0, 0, 0, 1, 2], False, True),
        ([0, 0, 0, 0, 1, 2], True, True),
        ([3, 0, 0, 0, 0, 0], False, True),
        ([3, 0, 0, 0, 0, 0], True, False),
        ([0, 0, 0, 0, -1, 2], False, False),
        ([1e-3, 0, 0, 0, 1, 2], False, False),
    ],
)
def test_whether_one_column_separates(column, positive, separates):
    X, y = np.c_[[1.0, 2, 3, 1, 2, 3], column], [0, 0, 0, 1, 1, 1]
    J = problem_of(LogisticRegression(0, positive=positive), X, y).J
    assert one_column_separates(J.standardized) == separates


def test_a_column_that_only_saturated_rows_use_is_found_to_separate():
    """There is no intercept, and one unpenalised column is 0 outside three rows of one class."""
    case = hard_case(44000072, "small")
    with pytest.warns(SeparationWarning):
        case.model.fit(case.X, case.y)


@pytest.mark.parametrize(("difference", "has_outliers"), [(1e-6, False), (1e-12, True)])
def test_zeros_beside_two_close_values_are_outliers_only_if_they_hide_the_difference(
    difference, has_outliers, rng
):
    X = np.c_[rng.normal(size=50), np.r_[0.3, 0.3 + difference, np.zeros(48)]]
    J = problem_of(LogisticRegression(0), sp.csr_array(X), np.arange(50) % 2).J
    assert bool(J.outliers) == has_outliers


def test_outliers_that_cancel_in_the_mean_of_a_rare_column_are_still_outliers():
    x, y = np.r_[[1, 1.0001] * 10, 1e15, -1e15, np.zeros(378)], np.arange(400) % 2
    y[:20], y[20:22] = np.arange(20) > 1, (1, 0)
    others = np.abs(x) < 2
    without = LogisticRegression(0).fit(x[others, None], y[others])
    assert_allclose(LogisticRegression(0).fit(x[:, None], y).coef_, without.coef_, rtol=1e-3)


def test_a_direction_that_positive_forbids_does_not_separate():
    X, y = np.arange(6.0)[:, None], [1, 1, 1, 0, 0, 0]
    model = LogisticRegression(0, positive=True).fit(X, y, [1e-5, 1, 1, 1, 1, 1])
    assert model.converged_ and model.coef_ == 0
