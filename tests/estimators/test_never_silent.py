"""Inputs around the solvers that could give a wrong number without a warning, or be refused."""

import pickle
import subprocess
import sys
import warnings

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import lsq_linear
from scipy.special import expit, softmax
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import PolynomialFeatures, scale

from sklearn_linear_edu import (
    ElasticNet,
    GeneralizedClassifier,
    GeneralizedRegressor,
    Lasso,
    LinearRegression,
    LogisticRegression,
    Ridge,
)
from sklearn_linear_edu.analysis import compare, regularization_path
from sklearn_linear_edu.inference import posterior, summary
from sklearn_linear_edu.losses import Huber, Logistic, Loss, Softmax
from sklearn_linear_edu.optimizers import RMSprop
from sklearn_linear_edu.penalties import GroupLasso

SOLVERS = ["auto", "newton", "lbfgs", "cd", "ista", "fista", "saga", "closed_form", "lars"]


def data(seed=0, n_rows=300, n_columns=4):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_columns))
    return rng, X, X @ rng.normal(size=n_columns) / 2


def warned(fit):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ConvergenceWarning)
        fit()
    return bool(caught)


# Far starts


@pytest.mark.parametrize("optimizer", ["auto", "lbfgs", "newton", "cd"])
@pytest.mark.parametrize("change", [999, 99_999, "times 100"])
def test_a_poisson_warm_start_ends_at_the_cold_fits_cost(optimizer, change):
    rng, X, z = data()
    y = rng.poisson(np.exp(z))
    model = GeneralizedRegressor(loss="poisson", optimizer=optimizer, warm_start=True).fit(X, y)
    if change == "times 100":
        X = 100 * X
    else:
        X[5, 0] = change * np.sign(model.coef_[0])
    cold = GeneralizedRegressor(loss="poisson").fit(X, y)
    assert model.fit(X, y).cost(X, y) == pytest.approx(cold.cost(X, y), rel=2e-6)


@pytest.mark.parametrize("optimizer", [*SOLVERS, "gd", "adam"])
@pytest.mark.parametrize(
    "loss",
    ["squared", "huber", "quantile", "poisson", "logistic", "softmax", "hinge", "squared_hinge"],
)
def test_any_start_ends_at_the_minimum_or_warns(loss, optimizer):
    rng, X, z = data(seed=len(loss) + len(optimizer), n_rows=40, n_columns=3)
    X[:, 2] = X[:, 1]  # a start can then be huge without changing the scores
    noisy = z + rng.normal(size=len(z))
    if loss in ("squared", "huber", "quantile", "poisson"):
        y = rng.poisson(np.exp(z)) if loss == "poisson" else noisy
        model = GeneralizedRegressor(0.01, loss=Huber(0.5) if loss == "huber" else loss)
    else:
        y = np.digitize(noisy, [-0.4, 0.4] if loss == "softmax" else [0])
        model = GeneralizedClassifier(0.01, loss=loss)
    if optimizer in ("closed_form", "lars") and loss != "squared":
        with pytest.raises(ValueError, match="needs the squared loss"):
            model.set_params(optimizer=optimizer).fit(X, y)
        return
    is_rule, gradual = optimizer in ("gd", "adam"), optimizer in ("ista", "fista", "saga")
    for size in (3, 30, 1e3, 1e8, 1e14, 1e100):
        sparse = rng.random() < 0.5 and optimizer not in ("lbfgs", "closed_form")
        model.set_params(penalty="l1" if sparse else rng.choice(["l2", None]))
        best = clone(model).fit(X, y)
        start = size * rng.normal(size=best.coef_.shape)
        if rng.random() < 0.3:
            start[..., :] = [0, size, -size]
        far = clone(model).set_params(optimizer=optimizer, random_state=0)
        far.set_params(max_iter=15 if is_rule or gradual else None)
        try:
            if warned(lambda: far.fit(X, y, coef_init=start)):  # noqa: B023
                assert optimizer != "auto"
                continue
        except ValueError as error:  # a rule has no gradient to follow there
            assert is_rule and "overflows at the starting weights" in str(error)
            continue
        assert far.cost(X, y) <= best.cost(X, y) * (1 + (1e-3 if is_rule else 2e-6))


# Several outputs


@pytest.mark.parametrize("optimizer", ["auto", "cd", "fista", "saga"])
def test_a_small_target_beside_a_large_one_meets_the_tolerance(optimizer):
    rng = np.random.default_rng(0)
    n_rows, n_columns = (1500, 1000) if optimizer == "auto" else (300, 60)
    X = sp.random_array((n_rows, n_columns), density=30 / n_columns, format="csr", random_state=rng)
    Y = (X @ rng.normal(size=(n_columns, 2)) + rng.normal(size=(n_rows, 2))) * [1, 1e5]
    both = ElasticNet(3e-4, optimizer=optimizer, random_state=0).fit(X, Y)
    alone = ElasticNet(3e-4, tol=1e-10).fit(X, Y[:, 0])
    cost = alone.cost(X, Y[:, 0], coef=both.coef_[0], intercept=both.intercept_[0])
    assert cost == pytest.approx(alone.cost(X, Y[:, 0]), rel=1e-6)
    assert both.history_["cost"][-1] == pytest.approx(both.cost(X, Y), rel=1e-9)


@pytest.mark.parametrize("factor", [1e5, 1e10])
@pytest.mark.parametrize("loss", ["quantile", "huber", "poisson"])
def test_each_target_is_fitted_as_it_would_be_alone(loss, factor):
    rng, X, z = data()
    Y = np.exp(z[:, None] + rng.normal(size=(len(z), 2)) / 2) * [1, factor]
    both = GeneralizedRegressor(loss=loss, penalty=None).fit(X, Y)
    for k, y in enumerate(Y.T):
        alone = GeneralizedRegressor(loss=loss, penalty=None).fit(X, y)
        cost = alone.cost(X, y, coef=both.coef_[k], intercept=both.intercept_[k])
        assert cost == pytest.approx(alone.cost(X, y), rel=2e-6)


@pytest.mark.parametrize("optimizer", ["auto", "lbfgs", "gd"])
def test_a_rare_class_meets_the_tolerance_under_one_vs_rest(optimizer):
    rng, X, z = data(n_rows=2000)
    y = np.where(np.arange(2000) < 6, 2, z + rng.normal(size=2000) > 0)
    tol = 1e-3 if optimizer == "gd" else 1e-5
    model = LogisticRegression(multi_class="ovr", optimizer=optimizer, tol=tol).fit(X, y)
    alone = LogisticRegression().fit(X, y == 2)
    cost = alone.cost(X, y == 2, coef=model.coef_[2], intercept=model.intercept_[2])
    assert cost == pytest.approx(alone.cost(X, y == 2), rel=tol)


def test_each_target_of_a_path_meets_the_tolerance():
    rng = np.random.default_rng(0)
    X = sp.random_array((1500, 1000), density=0.02, format="csr", random_state=rng)
    Y = (X @ rng.normal(size=(1000, 2)) + rng.normal(size=(1500, 2))) * [1, 1e4]
    path = regularization_path(ElasticNet(), X, Y, alphas=[3e-3, 1e-3])
    alone = ElasticNet(1e-3, tol=1e-10).fit(X, Y[:, 0])
    cost = alone.cost(X, Y[:, 0], coef=path.coefs[-1, 0], intercept=path.intercepts[-1, 0])
    assert cost == pytest.approx(alone.cost(X, Y[:, 0]), rel=1e-6)


# Full-batch rules


def houses():
    rng = np.random.default_rng(0)
    area = rng.normal(2000, 800, 47)
    rooms = area / 700 + rng.normal(0, 0.8, 47)
    return scale(np.c_[area, rooms]), 9e4 + 140 * area - 8e3 * rooms + rng.normal(0, 6e4, 47)


def test_gradient_descent_takes_the_steps_that_it_is_given():
    X, y = houses()
    model = LinearRegression(learning_rate=0.1, max_iter=400).fit(X, y)
    textbook = LinearRegression(learning_rate=0.1, max_iter=400, tol=None).fit(X, y)
    assert (model.n_iter_, model.stop_reason_) == (400, "converged")
    assert_array_equal(model.coef_, textbook.coef_)
    assert_allclose(model.coef_, LinearRegression().fit(X, y).coef_, rtol=1e-2)
    assert LinearRegression(learning_rate=0.1, max_iter=400, tol=1e-3).fit(X, y).n_iter_ < 400


@pytest.mark.parametrize("optimizer", ["gd", "momentum"])
@pytest.mark.parametrize("exact", [False, True])
def test_rounding_stops_a_full_batch_rule(optimizer, exact):
    X, y = houses()
    y = X @ [3.0, -1.0] if exact else y
    settings = {"optimizer": optimizer, "batch_size": None, "learning_rate": 0.5}
    model = LinearRegression(max_iter=10**8, **settings).fit(X, y)
    assert model.converged_ and model.n_iter_ < 10_000
    assert_allclose(model.coef_, LinearRegression().fit(X, y).coef_, rtol=1e-10)


def test_a_rule_that_leaves_the_minimum_again_keeps_its_best_weights():
    X, y = houses()
    settings = {"optimizer": RMSprop(), "batch_size": None, "learning_rate": 0.1}
    model = LinearRegression(max_iter=300, **settings).fit(X, y / 1e5)
    least = LinearRegression().fit(X, y / 1e5).cost(X, y / 1e5)
    assert model.history_["cost"][-1] > 1.001 * least >= model.cost(X, y / 1e5)
    assert model.converged_ and model.gap_ <= 1e-3


def test_summary_accepts_the_earlier_weights_that_a_rule_kept():
    rng, X, z = data()
    y = z + rng.normal(size=len(z)) > 0
    settings = {"optimizer": RMSprop(), "batch_size": None, "learning_rate": 0.1}
    model = LogisticRegression(0, max_iter=400, **settings).fit(X, y)
    assert model.history_["cost"][-1] > 1.001 * model.cost(X, y)
    exact = summary(LogisticRegression(0).fit(X, y), X, y)
    assert_allclose(summary(model, X, y).std_error, exact.std_error, rtol=1e-2)
    with pytest.raises(ValueError, match="not fitted on this data"):
        summary(model, X[1:], y[1:])


# A loss with its own predict


class CappedSoftmax(Softmax):
    def predict(self, z):
        return np.minimum(softmax(z, axis=1), 0.7)


class CappedLogistic(Logistic):
    def predict(self, z):
        return np.minimum(expit(z), 0.7)


class FavoursTheFirst(Softmax):
    def predict(self, z):
        return softmax(z + 2 * (np.arange(z.shape[1]) == 0), axis=1)


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize("loss", [CappedSoftmax(), CappedLogistic(), FavoursTheFirst()])
def test_an_overridden_predict_changes_the_predictions_and_not_the_fit(loss):
    rng, X, z = data()
    y = np.digitize(3 * z + rng.normal(size=len(z)), [-1, 1])
    own, usual = (GeneralizedClassifier(loss=each).fit(X, y) for each in (loss, "logistic"))
    assert_allclose(own.coef_, usual.coef_, atol=1e-6)
    p = usual.predict_proba(X)
    p = p * [np.e**2, 1, 1] if isinstance(loss, FavoursTheFirst) else np.minimum(p, 0.7)
    assert_allclose(own.predict_proba(X), p / p.sum(axis=1, keepdims=True), atol=1e-6)
    assert_array_equal(own.predict(X), p.argmax(axis=1))


# Parameters


def test_c_beside_any_alpha_is_an_error():
    _, X, z = data()
    for alpha in (0.1, 1, 1.0, np.float64(1), 10):
        search = GridSearchCV(LogisticRegression(C=0.01), {"alpha": [alpha]}, error_score="raise")
        with pytest.raises(ValueError, match="both set"):
            search.fit(X, z > 0)
    for trip in (clone, lambda model: pickle.loads(pickle.dumps(model))):
        assert trip(LogisticRegression(C=0.01)).fit(X, z > 0).alpha == 1
        with pytest.raises(ValueError, match="both set"):
            trip(LogisticRegression(1.0, C=0.01)).fit(X, z > 0)


def test_an_unknown_loss_lists_those_that_the_estimator_takes():
    _, X, z = data()
    with pytest.raises(ValueError, match="poisson") as error:
        GeneralizedRegressor(loss="absolute").fit(X, z)
    assert "hinge" not in str(error.value) and "softmax" not in str(error.value)
    with pytest.raises(ValueError, match="squared_hinge"):
        GeneralizedClassifier(loss="absolute").fit(X, z > 0)


def power(exponent):
    return lambda t: t**exponent


@pytest.mark.parametrize("optimizer", ["gd", "sgd"])
@pytest.mark.parametrize(
    ("first", "second", "goes_on"),
    [
        (lambda t: t**-0.25, lambda t: t**-0.75, False),
        (power(-0.25), power(-0.75), False),
        (power(-0.25), power(-0.25), True),
    ],
)
def test_a_warm_start_notices_another_schedule(optimizer, first, second, goes_on):
    _, X, z = data()
    model = Ridge(optimizer=optimizer, schedule=first, warm_start=True, max_iter=1, tol=None)
    model.set_params(random_state=0).fit(X, z)
    assert model.set_params(schedule=second).fit(X, z).n_iter_ == 1 + goes_on


@pytest.mark.parametrize("held", [np.asarray, sp.csr_array])
@pytest.mark.parametrize(
    "model",
    [
        Lasso(0.01),
        Ridge(),
        Ridge(optimizer="gd", tol=1e-12),
        LogisticRegression(l1_ratio=0.5),
        GeneralizedRegressor(0.01, loss="huber", penalty="l1"),
    ],
)
def test_an_infinite_penalty_factor_holds_the_weight_at_zero(model, held):
    rng, X, z = data()
    y = 1 * (z + rng.normal(size=len(z)) > 0)
    without = clone(model).set_params(penalty_factor=[1, 2, 0]).fit(X[:, 1:], y)
    model = clone(model).set_params(penalty_factor=[np.inf, 1, 2, 0])
    model.fit(held(X), y, coef_init=np.ones(4))
    assert_allclose(model.coef_.ravel(), [0, *without.coef_.ravel()], rtol=1e-4)
    assert model.cost(X, y) == pytest.approx(without.cost(X[:, 1:], y))
    assert model.cost(X, y, coef=np.ones(4)) == np.inf


def test_an_infinite_penalty_factor_in_a_group_and_on_a_path():
    _, X, z = data()
    factor = {"penalty_factor": [np.inf, 1, 1, 1]}
    model = GeneralizedRegressor(0.01, penalty=GroupLasso([0, 0, 1, 1]), **factor).fit(X, z)
    assert model.coef_[0] == 0 and model.coef_[1:].all()
    coefs = regularization_path(Lasso(**factor), X, z).coefs
    assert not coefs[:, 0].any() and coefs[-1, 1:].all()


# Data


@pytest.mark.parametrize("loss", ["poisson", "logistic"])
def test_a_row_of_weight_zero_may_hold_any_y(loss):
    rng, X, z = data()
    y, weight = 1.0 * (z + rng.normal(size=len(z)) > 0), np.ones(len(z))
    y[:2], weight[:2] = [-5, 1e200], 0
    model, without = GeneralizedRegressor(loss=loss), GeneralizedRegressor(loss=loss)
    assert_allclose(model.fit(X, y, weight).coef_, without.fit(X[2:], y[2:]).coef_, rtol=1e-7)
    assert model.cost(X, y, weight) == pytest.approx(without.cost(X[2:], y[2:]))
    with pytest.raises(ValueError, match="y holds -5"):
        model.fit(X[[0, 2, 3]], y[[0, 2, 3]])


@pytest.mark.parametrize("n_rows", [100, 20_000])
def test_a_signal_in_the_last_bits_of_float32_is_fitted(n_rows):
    rng = np.random.default_rng(0)
    a = rng.uniform(1000, 2000, n_rows)
    X = np.c_[a, a + rng.uniform(0, 3e-4, n_rows)].astype(np.float32)
    y = X[:, 1].astype(float) - X[:, 0]
    assert LinearRegression().fit(X, y).score(X, y) > 0.999
    noisy = y + y.std() * rng.normal(size=n_rows)
    assert LinearRegression().fit(X, noisy).score(X, noisy) > 0.3
    labels = noisy > noisy.mean()
    assert LogisticRegression(0).fit(X, labels).score(X, labels) > 0.65
    unrelated = a + rng.normal(size=n_rows)  # for this y, the last bits are only rounding
    assert np.abs(LinearRegression().fit(X, unrelated).coef_).max() < 1


@pytest.mark.parametrize("n_columns", [100, 250])
@pytest.mark.parametrize("size", [3e-7, 5.5e-7, 7e-7, 1.5e-6])
def test_a_signal_in_the_last_bits_of_many_float32_columns_is_fitted(n_columns, size):
    """The rows would add up to 0, but for a trace of y that is spread over all the columns."""
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(2000, n_columns)), rng.normal(size=2000)
    X = np.float32(X - X.mean(axis=1, keepdims=True) + size * y[:, None] / n_columns**0.5)
    assert LinearRegression().fit(X, y).score(X, y) > 0.95


@pytest.mark.parametrize("size", [2e-7, 5e-7, 1e-6, 3e-6])
def test_a_signal_in_the_sum_of_float32_proportions_is_fitted(size):
    """The rows would add up to 1, but for a trace of y that is as small as a sum's rounding."""
    rng = np.random.default_rng(0)
    parts, y = rng.random((2000, 150)), rng.normal(size=2000)
    X = np.float32(parts / parts.sum(axis=1, keepdims=True) * (1 + size * y[:, None]))
    assert LinearRegression().fit(X, y).score(X, y) > 0.95
    noisy = y + rng.normal(size=2000) > 0
    assert LogisticRegression(0).fit(X, noisy).score(X, noisy) > 0.72


@pytest.mark.parametrize("size", [1e-6, 2e-6, 4e-6, 8e-6])
def test_the_allowance_for_a_float32_sum_hides_no_signal_in_the_same_columns(size):
    rng = np.random.default_rng(0)
    parts, y = 1 + rng.random((2000, 200)), rng.normal(size=2000)
    signs = np.resize([1.0, -1.0], 200)
    parts += np.outer(size * y * 200**0.5 - parts @ signs, signs) / 200
    X = np.asarray(parts, np.float32, order="F")
    X /= X.sum(axis=1, keepdims=True)
    assert LinearRegression().fit(X, y).score(X, y) > 0.95


@pytest.mark.parametrize("size", [3e-7, 5e-7, 1e-6, 4e-6])
@pytest.mark.parametrize(("n_rows", "n_parts"), [(300, 30), (400, 200)])
def test_the_allowance_for_a_float32_sum_hides_no_signal_in_other_columns(size, n_rows, n_parts):
    """The signal is too weak for the F test, so only the test of rank can keep it."""
    for seed in range(4):
        rng = np.random.default_rng(seed)
        parts = np.asarray(rng.random((n_rows, n_parts)), np.float32, order="F")
        common, signal, noise = rng.normal(size=(3, n_rows))
        pair, y = np.float32(np.c_[common, common + size * signal]), 0.15 * signal + noise
        X = np.c_[parts / parts.sum(axis=1, keepdims=True), pair]
        without_sum = LinearRegression().fit(X[:, 1:].astype(float), y)
        assert LinearRegression().fit(X, y).coef_[-1] == pytest.approx(without_sum.coef_[-1], 0.05)


def test_wild_rows_of_tiny_weight_hide_no_signal_in_a_float32_total():
    rng = np.random.default_rng(0)
    parts, y, weight = rng.normal(size=(600, 100)), rng.normal(size=600), np.ones(600)
    X = np.float32(np.c_[parts, parts.sum(axis=1) + 1.6e-5 * y])
    y[:2], weight[:2] = 1000, 1e-8
    assert LinearRegression().fit(X, y, weight).score(X, y, weight) > 0.95


@pytest.mark.parametrize("n_ordinary", [0, 150])
def test_float32_columns_with_huge_means_are_not_taken_for_proportions(n_ordinary):
    rng = np.random.default_rng(0)
    Z = rng.normal(size=(500, 100))
    y = 0.4 * Z[:, 0] + rng.normal(size=500)
    X = np.float32(np.c_[Z + 1e6, rng.normal(size=(500, n_ordinary))])
    exact = LinearRegression().fit(X.astype(float), y).score(X.astype(float), y)
    assert LinearRegression().fit(X, y).score(X, y) == pytest.approx(exact, abs=0.01)


def test_nearly_parallel_float32_columns_are_not_taken_for_proportions():
    rng = np.random.default_rng(0)
    Z, common = rng.normal(size=(800, 200)), rng.normal(size=(800, 1))
    X, y = np.float32(common + 1e-4 * Z + [0, 30] * 100), 0.3 * Z[:, 0] + rng.normal(size=800)
    exact = LinearRegression().fit(X.astype(float), y).score(X.astype(float), y)
    assert LinearRegression().fit(X, y).score(X, y) == pytest.approx(exact, abs=0.01)


def test_huber_interpolates_square_float32_data_with_large_means():
    rng = np.random.default_rng(0)
    Z = rng.normal(size=(200, 199))
    X, y = np.float32(Z + 1e4), Z[:, 0] + rng.normal(size=200)
    assert GeneralizedRegressor(0, loss="huber").fit(X, y).score(X, y) > 0.999


class ScaledAbsolute(Loss):
    def __init__(self, slope):
        self.slope = slope

    def value(self, z, y):
        return self.slope * np.abs(z - y)

    def derivative(self, z, y):
        return self.slope * np.sign(z - y)


@pytest.mark.parametrize("slope", [1.0, 1000.0])
def test_rounding_to_float32_does_not_spoil_a_fit_under_ones_own_non_smooth_loss(slope):
    rng = np.random.default_rng(0)
    a = rng.normal(size=50)
    X = np.c_[a, a + 3e-4 * rng.normal(size=50)].astype(np.float32)
    y = X.astype(float) @ [1e4 / 3, -1e4 / 3 + 0.1] + 1e-3 * rng.normal(size=50)
    model = GeneralizedRegressor(0, loss=ScaledAbsolute(slope))
    exact, fitted = clone(model).fit(X.astype(float), y), model.fit(X, y)
    cost_of_a_constant = slope * np.abs(y - np.median(y)).mean()
    assert fitted.cost(X, y) - exact.cost(X, y) < 1e-6 * cost_of_a_constant
    assert fitted.coef_.dtype == np.float64


@pytest.mark.parametrize("degree", [30, 60])
@pytest.mark.parametrize("seed", range(10))
def test_high_powers_of_x_are_not_outliers(seed, degree):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0.06, 1, (36, 1))
    y = np.sin(6 * x[:, 0]) + 0.1 * rng.normal(size=36)
    X = scale(PolynomialFeatures(degree).fit_transform(x))
    reference = X @ np.linalg.lstsq(X, y - y.mean(), rcond=1e-10)[0] + y.mean()
    assert LinearRegression().fit(X, y).cost(X, y) <= np.mean((reference - y) ** 2) / 2 * 1.001


@pytest.mark.parametrize("end", [1, 5, 30])
@pytest.mark.parametrize("noise", [1e-2, 1e-4])
def test_positive_weights_on_decaying_exponentials(end, noise):
    X = np.exp(-np.outer(np.linspace(0, end, 120), np.geomspace(0.1, 100, 200)))
    y = X[:, [30, 100, 160]] @ [1, 2, 0.5] + noise * np.random.default_rng(0).normal(size=120)
    model = LinearRegression(positive=True, fit_intercept=False).fit(X, y)
    reference = lsq_linear(X, y, bounds=(0, np.inf), method="bvls", tol=1e-15, max_iter=10**4)
    assert model.cost(X, y) == pytest.approx(reference.cost / len(y), rel=1e-6)


class NegativeBinomial(Loss):
    def __init__(self, theta=2.0, mistake=1.0):
        self.theta, self.mistake = theta, mistake

    def value(self, z, y):
        return (y + self.theta) * np.logaddexp(z, np.log(self.theta)) - y * z

    def derivative(self, z, y):
        return self.mistake * ((y + self.theta) * expit(z - np.log(self.theta)) - y)

    def predict(self, z):
        return np.exp(z)


@pytest.mark.parametrize("mean", [5, 5e3, 1e5])
def test_a_users_loss_with_a_log_link_takes_large_counts(mean):
    rng, X, _ = data(n_rows=2000)
    y = rng.poisson(mean * np.exp(0.5 * X[:, 0]) * rng.gamma(2, 0.5, 2000))
    model = GeneralizedRegressor(loss=NegativeBinomial()).fit(X, y)
    assert_allclose(model.coef_, [0.5, 0, 0, 0], atol=0.06)
    with pytest.raises(ValueError, match="derivative gives"):
        GeneralizedRegressor(loss=NegativeBinomial(mistake=1.01)).fit(X, y)


IN_A_LATE_THREAD = """
import threading, numpy as np
from threadpoolctl import threadpool_limits
from sklearn_linear_edu import LinearRegression

def fit():
    threading.main_thread().join()
    X = np.random.default_rng(0).normal(size=(100_000, 50))
    with threadpool_limits(2):
        print(LinearRegression().fit(X, 3 * X[:, 0]).coef_[0].round(6))

threading.Thread(target=fit).start()
"""


def test_a_large_fit_runs_in_a_thread_that_outlives_the_main_one():
    assert subprocess.check_output([sys.executable, "-c", IN_A_LATE_THREAD]).strip() == b"3.0"


def test_a_weight_with_an_infinite_penalty_has_no_posterior_variance():
    rng, X, z = data()
    y = z + rng.normal(size=len(z))
    held = posterior(Ridge(penalty_factor=[np.inf, 1, 1, 1]).fit(X, y), X, y)
    without = posterior(Ridge().fit(X[:, 1:], y), X[:, 1:], y)
    assert_allclose(held.predict_interval(X), without.predict_interval(X[:, 1:]))


@pytest.mark.parametrize("optimizer", ["adagrad", "adam"])
def test_a_rule_gives_a_small_target_a_rate_of_its_own(optimizer):
    rng, X, z = data()
    y = z + rng.normal(size=len(z))
    both, alone = (Ridge(optimizer=optimizer, random_state=0) for _ in range(2))
    for rows in np.split(np.arange(len(y)), 3):
        both.partial_fit(X[rows], np.c_[y, 1e5 * y][rows])
        alone.partial_fit(X[rows], y[rows])
    assert_allclose(both.coef_ / [[1], [1e5]], [alone.coef_] * 2, atol=1e-4)
    assert both.fit(X, np.c_[y, 1e5 * y]).converged_


@pytest.mark.slow
def test_a_signal_in_the_last_bits_among_many_columns():
    rng, X, _ = data(n_rows=3000, n_columns=1400)
    a = rng.uniform(1000, 2000, 3000)
    X = np.c_[a, a + rng.uniform(0, 3e-4, 3000), X].astype(np.float32)
    y = X[:, 1].astype(float) - X[:, 0]
    assert LinearRegression().fit(X, y).score(X, y) > 0.999


def test_gradient_descent_under_hubers_loss_without_noise():
    _, X, z = data()
    assert GeneralizedRegressor(loss="huber", optimizer="gd").fit(X, z).n_iter_ < 100


def test_a_comparison_shows_the_cost_of_the_weights_that_were_kept():
    X, y = houses()
    model = LinearRegression(optimizer=RMSprop(), batch_size=None, max_iter=300)
    runs = compare(model, X, y / 1e5, learning_rate=[0.1], fit_intercept=[True])
    assert_allclose(runs.table()["cost"], [run.cost(X, y / 1e5) for run in runs.values()])
