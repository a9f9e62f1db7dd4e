"""In simulation, 95% intervals hold the true coefficients about 95% of the time."""

import numpy as np
import pytest
from scipy.special import expit

from sklearn_linear_edu import GeneralizedRegressor
from sklearn_linear_edu.inference import summary
from sklearn_linear_edu.losses import Huber

TRUTH = np.array([0.3, 0.5, -0.4])
# Each sample gives three intervals. The margin is 1.5%, for what large-sample theory leaves out,
# plus three standard errors of the simulation.
SIZES = pytest.mark.parametrize("n_samples", [80, pytest.param(1000, marks=pytest.mark.slow)])


def assert_covers(reports):
    ends = np.array([report.conf_int for report in reports])
    covered = (ends[..., 0] < TRUTH) & (ends[..., 1] > TRUTH)
    print(f"coverage {covered.mean():.3f}")
    assert abs(covered.mean() - 0.95) < 0.015 + 3 * np.sqrt(0.95 * 0.05 / covered.size)


def mean_of_draws(rng, loss, X, size):
    """For each row, the mean of ``size`` independent draws from the model."""
    z = TRUTH[0] + X @ TRUTH[1:]
    if loss == "squared":
        return z + rng.normal(size=len(z)) / np.sqrt(size)
    counts = rng.poisson(size * np.exp(z)) if loss == "poisson" else rng.binomial(size, expit(z))
    return counts / size


def weighted_sample(rng, loss, kind):
    if kind == "precision":
        X, size = rng.normal(size=(300, 2)), rng.integers(1, 50, 300)
        return X, mean_of_draws(rng, loss, X, size), size
    if kind == "frequency":  # identical rows are merged
        X = rng.integers(-1, 2, size=(400, 2))
        rows = np.c_[X, mean_of_draws(rng, loss, X, 1)]
        rows, repeats = np.unique(rows, axis=0, return_counts=True)
        return rows[:, :2], rows[:, 2], repeats
    # A survey that favours large y, so that the fit would be biased without its weights.
    X = rng.normal(size=(2000, 2))
    y = mean_of_draws(rng, loss, X, 1)
    chance = np.where(y > 0.5, 0.4, 0.15)
    asked = rng.random(2000) < chance
    return X[asked], y[asked], 1 / chance[asked]


@pytest.mark.slow
@SIZES
@pytest.mark.parametrize("loss", ["squared", "poisson", "logistic"])
@pytest.mark.parametrize(
    ("kind", "method"),
    [
        ("frequency", "classical"),
        ("frequency", "robust"),
        ("precision", "classical"),
        ("precision", "robust"),
        ("sampling", "auto"),
    ],
)
def test_each_kind_of_weight(kind, method, loss, n_samples):
    rng, reports = np.random.default_rng(0), []
    for _ in range(n_samples):
        X, y, weight = weighted_sample(rng, loss, kind)
        model = GeneralizedRegressor(0, loss=loss).fit(X, y, weight)
        reports.append(summary(model, X, y, sample_weight=weight, weight_kind=kind, method=method))
    assert_covers(reports)


@SIZES
@pytest.mark.parametrize("delta", [1e-4, 0.1, 1.345])
def test_hubers_loss(delta, n_samples):
    rng, reports = np.random.default_rng(0), []
    for _ in range(n_samples):
        X = rng.normal(size=(200, 2))
        y = TRUTH[0] + X @ TRUTH[1:] + rng.standard_t(4, 200)
        reports.append(summary(GeneralizedRegressor(0, loss=Huber(delta)).fit(X, y), X, y))
    assert_covers(reports)
