"""Paths of the hinge and quantile losses, whose fits start from the slopes of the ones before."""

from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose

from benchmarks.cases.cliff_cases import features, targets
from sklearn_linear_edu import GeneralizedClassifier, GeneralizedRegressor
from sklearn_linear_edu.analysis.grid import alpha_grid
from sklearn_linear_edu.estimators.problem import problem_of
from sklearn_linear_edu.optimizers import dual_cd, interior_point
from sklearn_linear_edu.penalties import GroupLasso
from sklearn_linear_edu.training import path
from sklearn_linear_edu.training.job import Job
from sklearn_linear_edu.training.path import at_alpha, train_path
from sklearn_linear_edu.training.train import train

SIZES = {"small": (80, 6), "tall": (5000, 5), "wide": (30, 450), "text": (150, 500)}
PENALTIES = "l2", "l1", "elasticnet", "group"


@pytest.fixture(autouse=True)
def guesses_on_small_data_too(monkeypatch):
    monkeypatch.setattr(path, "SMALL_DATA", 0)


def cost_of(kind, penalty, shape, **settings):
    """J at alpha = 1, with unequal row weights, some of which are 0."""
    X = features(shape, *SIZES[shape], 0)
    penalty = GroupLasso(np.arange(X.shape[1]) // 3) if penalty == "group" else penalty
    if kind == "quantile":
        model = GeneralizedRegressor(1.0, loss="quantile", penalty=penalty, **settings)
    else:
        model = GeneralizedClassifier(1.0, loss="hinge", penalty=penalty, **settings)
    y = targets(X, "softmax" if kind == "three classes" else kind, 0, n_outputs=3)
    return problem_of(model, X, y, np.arange(len(y)) % 4).J


def assert_path_reaches_the_minima_of_separate_fits(J, alphas):
    for alpha, (theta, warning) in zip(alphas, train_path(J, Job(), alphas, None), strict=True):
        cost = at_alpha(J, alpha)
        assert warning is None
        assert_allclose(cost.at(theta).cost, train(cost, Job()).cost, rtol=2e-6)


@pytest.mark.parametrize("shape", SIZES)
@pytest.mark.parametrize("penalty", PENALTIES)
@pytest.mark.parametrize("kind", ["quantile", "three classes"])
def test_each_point_is_at_its_minimum(kind, penalty, shape):
    J = cost_of(kind, penalty, shape)
    # The steps are short, then long, and one alpha is repeated.
    assert_path_reaches_the_minima_of_separate_fits(
        J, alpha_grid(J, 60)[[20, 21, 22, 22, 23, 57, 58, 59]]
    )


@pytest.mark.parametrize("shape", ["small", "wide"])
@pytest.mark.parametrize("penalty", PENALTIES)
def test_each_point_is_at_its_minimum_with_positive_weights(penalty, shape):
    J = cost_of("hinge", penalty, shape, positive=True)
    assert_path_reaches_the_minima_of_separate_fits(J, alpha_grid(J, 60)[25:30])


@pytest.mark.parametrize(
    ("penalty", "shape"),
    [("l2", "tall"), ("l2", "wide"), ("l2", "text"), ("l1", "wide"), ("group", "small")],
)
def test_a_path_takes_fewer_steps_than_separate_fits(penalty, shape, monkeypatch):
    J, counts = cost_of("hinge", penalty, shape), Counter()
    alphas = alpha_grid(J, 60)

    def count_yields(module, name):
        def counted(*arguments, original=getattr(module, name)):  # noqa: B008
            for each in original(*arguments):
                counts["steps"] += 1
                yield each

        monkeypatch.setattr(module, name, counted)

    count_yields(interior_point, "central_path")
    count_yields(dual_cd, "with_shrinking")
    list(train_path(J, Job(), alphas, None))
    on_path = counts.pop("steps")
    for alpha in alphas:
        train(at_alpha(J, alpha), Job())
    assert on_path < 0.9 * counts["steps"]


@pytest.mark.parametrize("shape", SIZES)
@pytest.mark.parametrize("penalty", ["l2", "l1"])
def test_a_wrong_guess_changes_only_the_time(penalty, shape):
    J, rng = cost_of("quantile", penalty, shape), np.random.default_rng(0)
    J = at_alpha(J, alpha_grid(J, 5)[2])
    job = Job().starting_at(rng.normal(size=J.shape), 10 * rng.normal(size=J.rows.y.shape))
    result = train(J, job)
    assert result.reason == "converged"
    assert_allclose(result.cost, train(J, Job()).cost, rtol=2e-6)


def test_rows_are_still_set_aside_after_a_fit_whose_weights_are_all_0(monkeypatch):
    X, n_rows, solve = features("tall", 30_000, 5, 0), [], interior_point.central_path
    model = GeneralizedClassifier(1.0, loss="hinge", penalty="l1")
    J = problem_of(model, X, targets(X, "hinge", 0)).J

    def counted(problem, *others):
        n_rows.append(problem.A.shape[0])
        return solve(problem, *others)

    alphas = alpha_grid(J, 100)[:4]
    monkeypatch.setattr(interior_point, "central_path", counted)
    first, *_, last = (theta[0, :-1] for theta, _ in train_path(J, Job(), alphas, None))
    assert last.any() and not first.any()
    assert max(n_rows) < len(X) / 4
