"""The update rules against a plain transcription of their formulas."""

from itertools import product

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, softmax
from sklearn.datasets import load_breast_cancer, load_diabetes, load_iris, load_wine
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import scale

from sklearn_linear_edu import ElasticNet, Lasso, LinearRegression, LogisticRegression, Ridge
from sklearn_linear_edu.optimizers import SGD, Adam, Momentum, UpdateRule
from tests.support import FOR_SMOOTH_LOSSES

RULES = ["gd", "sgd", "momentum", "nesterov", "adagrad", "rmsprop", "adam"]
rng = np.random.default_rng(0)
X = rng.normal(size=(23, 4)) * (rng.random((23, 4)) < 0.6)
WEIGHT = rng.uniform(0.5, 2, 23)
TARGETS = {
    "squared": rng.normal(size=23),
    "logistic": np.arange(23) % 2,
    "softmax": np.arange(23) % 3,
}


def textbook(rule, loss, size, l1, l2, rate, X=X, epochs=3, positive=False):
    y, A = TARGETS[loss], np.column_stack([X, np.ones(len(X))])
    Y = np.eye(3)[y] if loss == "softmax" else y[:, None]
    predict = {"squared": lambda z: z, "logistic": expit, "softmax": lambda z: softmax(z, axis=1)}
    w = M = S = np.zeros((Y.shape[1], A.shape[1]))
    feature, s = np.arange(A.shape[1]) < X.shape[1], WEIGHT / WEIGHT.mean()
    for t, (_, start) in enumerate(product(range(epochs), range(0, len(X), size)), start=1):
        rows, a = slice(start, start + size), rate(t)
        residual = s[rows, None] * (predict[loss](A[rows] @ w.T) - Y[rows])
        g = residual.T @ A[rows] / len(residual) + l2 * feature * w
        M = 0.9 * M + 0.1 * g
        S = {"adagrad": S + g**2, "rmsprop": 0.9 * S + 0.1 * g**2}.get(
            rule, 0.999 * S + 0.001 * g**2
        )
        if rule in ("adagrad", "rmsprop"):
            a = a / np.sqrt(S + 1e-8)
        if rule == "adam":
            a = a / (np.sqrt(S / (1 - 0.999**t)) + 1e-8)
        w = w - a * {"momentum": M, "nesterov": 0.9 * M + 0.1 * g, "adam": M / (1 - 0.9**t)}.get(
            rule, g
        )
        w = np.sign(w) * np.maximum(np.abs(w) - a * l1 * feature, 0)
        w = np.where(feature & positive, np.maximum(w, 0), w)
    return w


def fitted(loss, X, **params):
    cls = ElasticNet if loss == "squared" else LogisticRegression
    params = {"alpha": 0.1, "learning_rate": 0.05, "max_iter": 3, "l1_ratio": 0, **params}
    model = cls(alpha_scale="mean", shuffle=False, tol=None, **params).fit(X, TARGETS[loss], WEIGHT)
    return np.column_stack([np.atleast_2d(model.coef_), np.atleast_1d(model.intercept_)])


@pytest.mark.parametrize("loss", TARGETS)
@pytest.mark.parametrize("rule", RULES)
def test_equals_the_formulas(rule, loss, either_way):
    for size, storage in product([1, 5, 23], [np.array, sp.csr_array]):
        expected = textbook(rule, loss, size, 0.0, 0.1, lambda t: 0.05)
        assert_allclose(
            fitted(loss, storage(X), optimizer=rule, batch_size=size), expected, rtol=0, atol=1e-10
        )


@pytest.mark.parametrize("rule", ["sgd", "adam"])
@pytest.mark.parametrize(
    ("schedule", "factor"),
    [("inverse_time", lambda t: 1 / t), ("robbins_monro", lambda t: t**-0.51), (np.sqrt, np.sqrt)],
)
def test_proximal_steps_schedules_and_the_lazy_loop(rule, schedule, factor, either_way):
    wide = np.hstack([X, np.zeros((23, 30))])  # few entries a row, so plain SGD is lazy
    storages = [np.array, np.asfortranarray, sp.csr_array]
    for size, storage, positive in product([1, 5, 23], storages, [False, True]):
        expected = textbook(
            rule, "squared", size, 0.05, 0.05, lambda t: 0.02 * factor(t), wide, 3, positive
        )
        params = {
            "schedule": schedule,
            "learning_rate": 0.02,
            "l1_ratio": 0.5,
            "positive": positive,
        }
        assert_allclose(
            fitted("squared", storage(wide), optimizer=rule, batch_size=size, **params),
            expected,
            rtol=0,
            atol=1e-10,
        )


class MyAdam(Adam):
    """A subclass, which runs in the NumPy loop."""


class SignDescent(UpdateRule):
    state, unit_rate = ("M",), 0.1

    def __init__(self, beta=0.9):
        self.beta = beta

    def step(self, g, state, t):
        M = self.beta * state[0] + (1 - self.beta) * g
        return np.sign(M), 1.0, (M,)


def test_an_own_rule_may_name_undefined_types_in_its_annotations():
    class Shrinking(UpdateRule):
        def step(self, g: Vector, state, t, w: Vector):  # noqa: F821
            return g + w, 1.0, ()

    assert Shrinking.takes_weights


def test_the_two_loops_see_the_same_shuffled_rows():
    fits = []
    for rule in (Adam(), MyAdam()):
        model = LogisticRegression(
            optimizer=rule, batch_size=4, max_iter=4, tol=None, random_state=1, keep_path="update"
        )
        fits.append(model.fit(X, TARGETS["softmax"], WEIGHT))
    assert fits[0].coef_path_.shape == (1 + 4 * 6, 3, 4)
    assert_allclose(fits[0].coef_path_, fits[1].coef_path_, atol=1e-12)
    assert [fit.optimizer_ for fit in fits] == ["adam", "MyAdam"]


def test_an_own_rule_in_a_grid_search():
    X, y = load_iris(return_X_y=True)
    grid = [{"optimizer": [SignDescent(), "momentum"], "optimizer__beta": [0.0, 0.5]}]
    model = LogisticRegression(max_iter=30, tol=None, random_state=0)
    search = GridSearchCV(model, grid, cv=3, error_score="raise").fit(scale(X), y)
    assert search.cv_results_["mean_test_score"].min() > 0.8
    assert len(set(search.cv_results_["mean_test_score"])) > 1


def test_momentum_without_memory_is_sgd():
    plain = fitted("logistic", X, optimizer=SGD())
    assert_allclose(fitted("logistic", X, optimizer=Momentum(0), batch_size=1), plain, atol=1e-14)


def test_small_full_batch_steps_lower_the_cost_every_time():
    model = Ridge(learning_rate=0.01, max_iter=200, tol=None).fit(X, TARGETS["squared"])
    assert model.optimizer_ == "gd"
    assert (np.diff(model.history_["cost"]) < 0).all()


@pytest.mark.parametrize("rule", RULES)
def test_the_full_batch_fixed_point_has_the_lassos_zeros(rule):
    exact = Lasso(0.1).fit(X, TARGETS["squared"])
    model = Lasso(0.1, optimizer=rule, batch_size=None, tol=1e-7).fit(X, TARGETS["squared"])
    assert 0 < np.count_nonzero(exact.coef_) < 4
    assert_array_equal(model.coef_ == 0, exact.coef_ == 0)


@pytest.mark.parametrize("name", FOR_SMOOTH_LOSSES)
def test_a_name_alone_converges_on_standardised_tables(name):
    jobs = [(LogisticRegression, load) for load in (load_iris, load_wine, load_breast_cancer)]
    jobs *= name not in ("closed_form", "lars")
    regressors = [LinearRegression, Ridge] + [Lasso, ElasticNet] * (
        name not in ("closed_form", "lbfgs")
    )
    for cls, load in jobs + [(cls, load_diabetes) for cls in regressors]:
        X, y = load(return_X_y=True)
        model, best = cls(optimizer=name, random_state=0).fit(scale(X), y), cls().fit(scale(X), y)
        gap = model.cost(scale(X), y) / best.cost(scale(X), y) - 1
        assert model.converged_
        assert gap - 1e-12 <= model.gap_ <= (1e-3 if name in RULES else 1e-6)
