"""Losses and penalties that a user writes, against an interior-point method."""

from dataclasses import dataclass

import cloudpickle
import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

from benchmarks.cases.homework import MyGroups, MyHinge, MyHuber, MyL1, MyLogistic, MyPoisson
from benchmarks.oracles.conic import GeneralCost
from sklearn_linear_edu import GeneralizedClassifier, GeneralizedRegressor, Ridge, losses
from sklearn_linear_edu.exceptions import SeparationWarning
from sklearn_linear_edu.inference import summary
from sklearn_linear_edu.losses import Loss
from sklearn_linear_edu.optimizers import UpdateRule
from sklearn_linear_edu.penalties import Penalty

rng = np.random.default_rng(0)
X = rng.normal(size=(120, 6))
Z = X @ [0.8, -0.5, 0, 0, 0.3, 0]
Y, COUNTS = Z + rng.standard_t(3, 120), rng.poisson(np.exp(Z + 1))
GROUPS, ALPHA = np.array([0, 0, 1, 1, 2, 2]), 0.1


def oracle(name, y, penalty="l2"):
    l1, l2 = np.outer([penalty != "l2", penalty == "l2"], np.full(6, ALPHA))
    groups = GROUPS if isinstance(penalty, MyGroups) else None
    return GeneralCost(X, 1.0 * y[:, None], np.ones(120), name, l1, l2, groups=groups)


@pytest.mark.parametrize("optimizer", ["auto", "gd", "adam", "fista", "newton", "cd"])
@pytest.mark.parametrize("penalty", ["l2", MyL1(), MyGroups(GROUPS)], ids=["l2", "l1", "groups"])
@pytest.mark.parametrize(
    ("loss", "name", "y"), [(MyHuber(), "huber", Y), (MyPoisson(), "poisson", COUNTS)]
)
def test_the_fit_is_the_oracles(loss, name, y, penalty, optimizer):
    model = GeneralizedRegressor(ALPHA, loss=loss, penalty=penalty, optimizer=optimizer)
    model.set_params(random_state=0).fit(X, y)
    cost, tol = oracle(name, y, penalty), 1e-3 if optimizer in ("gd", "adam") else 1e-6
    assert cost.at(model.coef_, model.intercept_) == pytest.approx(cost.conic_minimum(), rel=tol)


def test_a_negative_cost_is_reported_as_written():
    model = GeneralizedRegressor(0, loss=MyPoisson()).fit(X, COUNTS)
    expected = MyPoisson().value(model.predict(X), COUNTS).mean()
    assert expected < 0
    assert_allclose([model.cost(X, COUNTS), model.history_["cost"][-1]], expected)


@pytest.mark.parametrize("optimizer", ["auto", "cd", "gd"])
def test_a_hinge_is_right(optimizer):
    model = GeneralizedClassifier(ALPHA, loss=MyHinge(), optimizer=optimizer).fit(X, Y > 0)
    cost, tol = oracle("hinge", Y > 0), 1e-3 if optimizer == "gd" else 1e-6
    assert cost.at(model.coef_, model.intercept_) == pytest.approx(cost.conic_minimum(), rel=tol)


def made(value, derivative, **more):
    methods = {"value": value, "derivative": derivative, **more}
    return type("Mine", (Loss,), {name: staticmethod(f) for name, f in methods.items()})()


def test_a_kink_gets_no_errors_from_a_curvature():
    absolute = made(lambda z, y: np.abs(z - y), lambda z, y: np.sign(z - y))
    model = GeneralizedRegressor(0, loss=absolute).fit(X, Y)
    with pytest.raises(ValueError, match="loss has none"):
        summary(model, X, Y, method="robust")


def square(z, y):
    return (z - y) ** 2


@pytest.mark.parametrize(
    ("loss", "message"),
    [
        (made(square, lambda z, y: z - y), r"Mine.derivative gives \S+ at z=\S+, y=\S+, but the"),
        (made(square, lambda z, y: 2 * (y - z)), "Mine.derivative gives"),
        (made(square, lambda z, y: 2 * (z - y), curvature=lambda z, y: 1 + 0 * z), "Mine.curv"),
        (made(lambda z, y: -np.cos(z - y), lambda z, y: np.sin(z - y)), "not convex"),
        (made(lambda z, y: square(z, y).mean(), lambda z, y: 2 * (z - y)), "one number for each"),
        (made(lambda z, y: max(z - y, 0), lambda z, y: z > y), "np.where"),
        (made(lambda z, y: z - y, lambda z, y: 1 + 0 * z), "no least value"),
    ],
)
def test_a_mistake_is_named(loss, message):
    with pytest.raises(ValueError, match=message):
        GeneralizedRegressor(loss=loss).fit(X, Y)


@pytest.mark.parametrize("optimizer", ["auto", "sgd"])
@pytest.mark.parametrize("parent", [losses.Logistic, losses.Squared, losses.Hinge])
def test_a_subclass_inherits_no_shortcut(parent, optimizer):
    class Child(parent):
        def value(self, z, y):
            return np.exp((1 - 2 * y) * z)

        def derivative(self, z, y):
            return (1 - 2 * y) * np.exp((1 - 2 * y) * z)

    fits = [
        GeneralizedClassifier(ALPHA, loss=loss, optimizer=optimizer, random_state=0).fit(X, Y > 0)
        for loss in (Child(), made(Child().value, Child().derivative))
    ]
    assert_allclose(fits[0].coef_, fits[1].coef_, atol=1e-9)
    assert np.abs(fits[0].gradient(X, Y > 0)[0]).max() < 0.03


def test_a_kink_beside_a_flat_zone_is_found():
    tube = made(
        lambda z, y: np.maximum(np.abs(z - y) - 0.5, 0),
        lambda z, y: np.sign(z - y) * (np.abs(z - y) > 0.5),
    )
    assert tube.has_corner(Y[:9, None])
    smooth = MyHuber(1e-6), MyPoisson(), MyLogistic()
    assert not any(loss.has_corner(np.array([[0.0], [0.5], [1.0]])) for loss in smooth)


def test_a_loss_for_labels_of_minus_one_and_one_is_refused():
    loss = made(lambda z, y: np.exp(-y * z), lambda z, y: -y * np.exp(-y * z))
    with pytest.raises(ValueError, match=r"s = 2 \* y - 1"):
        GeneralizedClassifier(loss=loss).fit(X, np.sign(Y))


def test_a_target_with_no_least_loss_is_named():
    gamma = made(lambda z, y: z + y * np.exp(-z), lambda z, y: 1 - y * np.exp(-z))
    with pytest.raises(ValueError, match="no least value for y=0"):
        GeneralizedRegressor(loss=gamma).fit(X, COUNTS)


def test_a_y_of_only_ones_is_not_refused_for_what_the_loss_does_at_zero():
    gamma = made(lambda z, y: z + y * np.exp(-z), lambda z, y: 1 - y * np.exp(-z))
    model = GeneralizedRegressor(loss=gamma).fit(X, np.ones(len(X)))
    assert np.abs(np.append(model.coef_, model.intercept_)).max() < 1e-8


def test_separated_zeros_are_named():
    with pytest.warns(SeparationWarning, match="column 6 grows"):
        GeneralizedRegressor(0, loss=MyPoisson()).fit(np.c_[X, COUNTS == 0], COUNTS)


def test_labels_and_probabilities_follow_an_own_predict():
    class Shifted(losses.Logistic):
        def predict(self, z):
            return 1 / (1 + np.exp(-z / 2 - 0.3))

    model = GeneralizedClassifier(loss=Shifted()).fit(X, Y > 0)
    p = Shifted().predict(X @ model.coef_[0] + model.intercept_)
    assert_allclose(model.predict_proba(X)[:, 1], p)
    assert (model.predict(X) == (p > 0.5)).all()


@pytest.mark.parametrize("base", [Loss, Penalty, UpdateRule])
def test_an_argument_that_is_not_stored_is_named(base):
    class Forgetful(base):
        def __init__(self, width=1.0):
            self.half = width / 2

    with pytest.raises(AttributeError, match=r"Forgetful.*add self\.width = width"):
        clone(Forgetful())


class Twice(Loss):
    curvature_bounds = 2.0, 2.0

    def value(self, z, y):
        return (z - y) ** 2

    def derivative(self, z, y):
        return 2 * (z - y)


@pytest.mark.parametrize("penalty", ["l1", "l2"])
@pytest.mark.parametrize("n", [200, 30_000])
def test_another_parabola_is_not_taken_for_least_squares(n, penalty):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, 8))
    y = X @ np.arange(8) + rng.normal(size=n)
    model = GeneralizedRegressor(0.5, loss=Twice(), penalty=penalty).fit(X, y)
    halved = GeneralizedRegressor(0.25, penalty=penalty).fit(X, y)
    assert_allclose(model.coef_, halved.coef_, atol=1e-5)


@pytest.mark.parametrize("where", ["object", "class", "subclass"])
@pytest.mark.parametrize("name", sorted(set(losses.__all__) - {"Loss"}))
def test_a_built_in_loss_with_a_replaced_method_is_refused(name, where, monkeypatch):
    cls = getattr(losses, name)
    loss = type("Heir", (cls,), {})() if where == "subclass" else cls()
    monkeypatch.setattr(loss if where == "object" else type(loss), "derivative", lambda *_: 0)
    classifies = name in ("Logistic", "Softmax", "Hinge", "SquaredHinge")
    model = (GeneralizedClassifier if classifies else GeneralizedRegressor)(loss=loss)
    with pytest.raises(ValueError, match=f"shortcuts of {name} no longer match"):
        model.fit(X, COUNTS.clip(0, 2))


def test_a_replaced_method_is_refused_where_the_loss_is_no_parameter(monkeypatch):
    monkeypatch.setattr(losses.Squared, "value", lambda self, z, y: np.abs(z - y))
    with pytest.raises(ValueError, match="Write a subclass"):
        Ridge().fit(X, Y)


def test_a_method_may_be_replaced_in_a_loss_of_ones_own():
    class Mine(Loss):
        pass

    Mine.value, Mine.derivative = (lambda _, z, y: (z - y) ** 2 / 2), (lambda _, z, y: z - y)
    fitted = GeneralizedRegressor(loss=Mine(), penalty=None).fit(X, Y)
    assert_allclose(fitted.coef_, Ridge(0).fit(X, Y).coef_, atol=1e-8)


def test_a_new_formula_for_softmax_is_refused_with_the_reason():
    class Smoothed(losses.Softmax):
        def derivative(self, z, y):
            return super().derivative(z, 0.9 * y + 0.1 / y.shape[1])

    with pytest.raises(ValueError, match="couples a row's scores"):
        GeneralizedClassifier(loss=Smoothed()).fit(X, COUNTS.clip(0, 2))


def test_a_loss_that_is_a_dataclass_can_be_sent_to_another_process():
    @dataclass
    class Scaled(Loss):
        scale: float = 1.0

        def value(self, z, y):
            return self.scale * (z - y) ** 2 / 2

        def derivative(self, z, y):
            return self.scale * (z - y)

    # joblib and Dask send a class that was defined in a script by cloudpickle.
    received = cloudpickle.loads(cloudpickle.dumps(Scaled(2.0)))
    assert received.value(3.0, 1.0) == 4.0
