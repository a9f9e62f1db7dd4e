"""If every attempt of "auto" fails, the fit keeps the best weights and the best bound of all."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning

from benchmarks.cases.cliff_cases import features, targets
from sklearn_linear_edu import GeneralizedClassifier
from sklearn_linear_edu.optimizers import DualCoordinateDescent
from sklearn_linear_edu.optimizers.base import Iterate, Optimizer
from sklearn_linear_edu.training import auto
from sklearn_linear_edu.training.job import Attempt

X = features("text", 200, 500, 0)
y = targets(X, "hinge", 0)


class Scales(Optimizer):
    """Multiplies the weights by a factor, and ends without any bound on the minimum."""

    needs_smoothing = False

    def __init__(self, factor):
        self.factor = factor

    def iterate(self, J, point, steps):
        yield Iterate(J.at(self.factor * point.theta))


def fit_with(monkeypatch, *later, **settings):
    plan = [Attempt(DualCoordinateDescent(), limit=1), *map(Attempt, later)]
    monkeypatch.setattr(auto, "plan", lambda *_: iter(plan))
    model = GeneralizedClassifier(0.005, loss="hinge", random_state=0, tol=1e-12, **settings)
    with pytest.warns(ConvergenceWarning):
        return model.fit(X, y)


@pytest.mark.parametrize("factor", [1.0, 0.5])
def test_a_later_attempt_loses_nothing(factor, monkeypatch):
    first, both = fit_with(monkeypatch), fit_with(monkeypatch, Scales(factor))
    assert first.gap_ < 0.1
    assert_allclose(both.gap_, first.gap_, rtol=1e-3)
    assert_allclose(both.coef_, first.coef_, atol=1e-12)
    assert_allclose(both.history_["cost"][-1], both.cost(X, y))


def test_a_fit_that_the_users_max_iter_ends_keeps_its_last_iterate(monkeypatch):
    first, both = fit_with(monkeypatch), fit_with(monkeypatch, Scales(0.5), max_iter=2)
    assert_array_equal(np.ravel(both.n_iter_), [2])
    assert_allclose(both.coef_, first.coef_ / 2, atol=1e-12)
