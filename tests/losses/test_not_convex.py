"""A loss that is not convex may be descended by an update rule, but never called converged."""

import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from sklearn_linear_edu import GeneralizedClassifier, GeneralizedRegressor, analysis, plotting
from sklearn_linear_edu.inference import summary
from sklearn_linear_edu.losses import Loss

rng = np.random.default_rng(0)
X = rng.normal(size=(40, 1))
REAL = 2 * X[:, 0] + 1 + rng.normal(size=40)
A = np.c_[X, np.ones(40)]
STEPS = {"optimizer": "gd", "learning_rate": 0.3, "max_iter": 25, "tol": None}


class SquaredSigmoid(Loss):
    def value(self, z, y):
        return (expit(z) - y) ** 2 / 2

    def derivative(self, z, y):
        return (expit(z) - y) * expit(z) * expit(-z)

    def predict(self, z):
        return expit(z)


class Tukey(Loss):
    def value(self, z, y):
        return 1.5 * (1 - (1 - ((z - y) / 3) ** 2).clip(0) ** 3)

    def derivative(self, z, y):
        return (z - y) * (1 - ((z - y) / 3) ** 2).clip(0) ** 2


class Wavy(Loss):
    def value(self, z, y):
        return (z - y) ** 2 / 10 + np.sin(2 * (z - y))

    def derivative(self, z, y):
        return (z - y) / 5 + 2 * np.cos(2 * (z - y))


CASES = [
    (GeneralizedClassifier, SquaredSigmoid(), 1.0 * (REAL > 1)),
    (GeneralizedRegressor, SquaredSigmoid(), expit(REAL)),
    (GeneralizedRegressor, Tukey(), REAL),
    (GeneralizedRegressor, Wavy(), REAL),
]


@pytest.mark.parametrize(("cls", "loss", "y"), CASES)
def test_the_iterates_and_their_costs_are_the_textbooks(cls, loss, y):
    model, w, costs = cls(loss=loss, penalty=None, **STEPS).fit(X, y), np.zeros(2), []
    for _ in range(25):
        costs.append(loss.value(A @ w, y).mean())
        w = w - 0.3 * A.T @ loss.derivative(A @ w, y) / 40
    assert_allclose(np.append(model.coef_, model.intercept_), w)
    assert_allclose(model.history_["cost"][:-1], costs, atol=1e-12)
    assert model.stop_reason_ == "max_iter" and not model.converged_
    assert analysis.check_gradient(model, X, y).passed


@pytest.mark.parametrize(("cls", "loss", "y"), CASES)
def test_automatic_settings_and_minibatches_descend_it_too(cls, loss, y):
    model = cls(loss=loss, optimizer="adam", max_iter=30, tol=None, random_state=0).fit(X, y)
    assert model.history_["cost"][-1] < model.history_["cost"][0]


@pytest.mark.parametrize("change", [{"tol": "auto"}, {"optimizer": "newton"}, {"tol": 1e-3}])
def test_anything_that_would_claim_a_minimum_is_refused(change):
    with pytest.raises(ValueError, match=r"not convex.*tol=None"):
        GeneralizedRegressor(loss=Tukey(), **STEPS | change).fit(X, REAL)


def test_the_tools_claim_no_minimum():
    model = GeneralizedRegressor(loss=Wavy(), penalty=None, keep_path="epoch", **STEPS)
    runs = analysis.compare(model, X, REAL, optimizer=["gd", "adam"])
    assert np.isnan(runs.table()["above the minimum"]).all()
    plt.switch_backend("agg")
    assert "found no J*" in plotting.plot_history(runs, "gap", X=X, y=REAL).get_ylabel()
    labels = [line.get_label() for line in plotting.plot_cost_surface(runs, X, REAL).lines]
    plt.close("all")
    assert "start" in labels and "minimum" not in labels
    with pytest.raises(ValueError, match="not convex"):
        summary(model.fit(X, REAL), X, REAL)
