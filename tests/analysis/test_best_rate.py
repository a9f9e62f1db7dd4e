"""``compare(tune="learning_rate")`` gives each run its own best rate."""

import warnings

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_linear_edu import LinearRegression, Ridge
from sklearn_linear_edu.analysis import compare

rng = np.random.default_rng(0)
X = rng.normal(size=(60, 2)) * [1, 6]
Y = X @ [2, -1] + 3 + rng.normal(size=60)
MODEL = LinearRegression(batch_size=None, max_iter=30, tol=None)


@pytest.mark.parametrize("unit", [1e-4, 1, 1e4])
@pytest.mark.parametrize("optimizer", ["gd", "nesterov", "adagrad", "ista"])
def test_no_rate_on_a_wide_grid_does_clearly_better(optimizer, unit):
    model, data = clone(MODEL).set_params(optimizer=optimizer, fit_intercept=False), unit * X
    least = LinearRegression(fit_intercept=False).fit(data, Y).cost(data, Y)
    (run,) = compare(model, data, Y, tune="learning_rate").values()
    with warnings.catch_warnings(action="ignore"):
        others = compare(model, data, Y, learning_rate=np.geomspace(1e-11, 1e9, 81))
    best = min(other.history_["cost"][-1] for other in others.values())
    assert run.history_["cost"][-1] - least <= 1.5 * (best - least) + 1e-12


def test_the_label_states_the_rate_exactly_and_the_short_key_still_works():
    runs = compare(MODEL, X, Y, optimizer=["gd", "adam", "newton"], tune="learning_rate")
    for name in "gd", "adam":
        run = runs[f"optimizer={name}"]
        assert any(label.endswith(f"{name}, learning_rate={run.learning_rate:g}") for label in runs)
        assert run.n_iter_ == 30
    assert runs["optimizer=newton"].learning_rate == "auto" == MODEL.learning_rate


def test_given_rates_are_the_candidates():
    pipeline = make_pipeline(StandardScaler(), clone(MODEL).set_params(optimizer="gd"))
    runs = compare(pipeline, X, Y, learning_rate=[0.001, 0.1, 50], tune="learning_rate")
    assert list(runs) == ["learning_rate=0.1"]


def test_given_rates_make_auto_run_gradient_descent():
    runs = compare(
        Ridge(max_iter=20, tol=None), X, Y, learning_rate=[1e-4, 0.01], tune="learning_rate"
    )
    assert [(run.optimizer_, run.learning_rate) for run in runs.values()] == [("gd", 0.01)]


def test_of_the_rates_that_reach_the_minimum_the_quickest_wins():
    model = Ridge(optimizer="gd", max_iter=500, tol=None)
    rates = {"learning_rate": [0.1, 0.9, 1.6], "tune": "learning_rate"}
    (run,) = compare(model, StandardScaler().fit_transform(X), Y, **rates).values()
    assert run.learning_rate == 0.9


def test_it_needs_a_budget_and_a_known_name():
    with pytest.raises(ValueError, match="needs max_iter"):
        compare(Ridge(), X, Y, optimizer=["gd"], tune="learning_rate")
    with pytest.raises(ValueError, match="no run with a learning rate"):
        compare(Ridge(max_iter=5), X, Y, tune="learning_rate")
    with pytest.raises(ValueError, match="nothing to choose"):
        compare(MODEL, X, Y, learning_rate=0.01, tune="learning_rate")
    with pytest.raises(ValueError, match="tune"):
        compare(MODEL, X, Y, tune="alpha")
