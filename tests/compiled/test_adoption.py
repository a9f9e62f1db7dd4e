"""A user's methods are compiled like ours where they can be, and give NumPy's results."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from sklearn.base import BaseEstimator

from benchmarks.homework import AdamW, MyHuber, MyL1, MyPoisson
from sklearn_linear_edu import GeneralizedClassifier, GeneralizedRegressor, losses
from sklearn_linear_edu.compiled import kernel, policy
from sklearn_linear_edu.optimizers import Adam, UpdateRule

rng = np.random.default_rng(0)
X, Y = rng.normal(size=(50, 4)), np.arange(50) % 3
STEPS = {"optimizer": "sgd", "max_iter": 2, "tol": None, "random_state": 0}
SCALE = 1.0


class MyAdam(Adam):
    pass


class Scaled(losses.Loss):
    def value(self, z, y):
        return SCALE * (z - y) ** 2

    def derivative(self, z, y):
        return 2 * SCALE * (z - y)


class Normalized(UpdateRule):
    def step(self, g, state, t):
        return g / np.linalg.norm(g), 1.0, state


@pytest.fixture
def both_ways(monkeypatch):
    """Fit with and without kernels, hold the two equal, and say if one ran an object's code."""
    finished, call = [], kernel.call

    def watched(function, *args):
        result = call(function, *args)
        if any(isinstance(each, BaseEstimator) for each in args):
            finished.append(function)
        return result

    def fit(model, X=X):
        weights = []
        for setting in ("never", "always"):
            monkeypatch.setenv(policy.VARIABLE, setting)
            weights.append(model.fit(X, Y).coef_)
            assert setting == "always" or not finished
        assert_allclose(*weights, atol=1e-10)
        ran, finished[:] = bool(finished), []
        return ran

    monkeypatch.setattr(kernel, "call", watched)
    return fit


@pytest.mark.parametrize(
    "params",
    [
        {"loss": MyHuber(0.5), "penalty": MyL1(), "optimizer": AdamW()},
        {"loss": MyPoisson(), "penalty": MyL1(), "optimizer": "saga"},
        {"penalty": MyL1(), "optimizer": "cd"},
        {"optimizer": MyAdam()},
    ],
    ids=str,
)
def test_own_methods_run_in_a_kernel(both_ways, params):
    assert both_ways(GeneralizedRegressor(0.05, **STEPS | params))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["sgd", "saga"])
@pytest.mark.parametrize("loss", sorted(set(losses.__all__) - {"Loss"}))
def test_every_built_in_loss_runs_in_a_kernel(both_ways, loss, name):
    model = GeneralizedClassifier(loss=getattr(losses, loss)(), **STEPS | {"optimizer": name})
    assert both_ways(model, sp.random_array((50, 400), density=0.01, random_state=0))


def test_a_step_that_is_not_elementwise_runs_on_arrays(both_ways):
    assert not both_ways(GeneralizedRegressor(**STEPS | {"optimizer": Normalized()}))


def test_a_changed_global_gets_a_new_kernel(both_ways, monkeypatch):
    model = GeneralizedRegressor(loss=Scaled(), learning_rate=0.01, **STEPS)
    assert both_ways(model)
    monkeypatch.setitem(globals(), "SCALE", 3.0)
    assert both_ways(model)
