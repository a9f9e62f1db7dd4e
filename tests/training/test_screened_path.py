"""Paths on wide X, which solve on a few columns and check the others."""

import numpy as np
import pytest
from sklearn.base import clone

from benchmarks.cases.cliff_cases import CLASSIFIERS, Cell
from sklearn_linear_edu.analysis import regularization_path
from sklearn_linear_edu.estimators.problem import problem_of
from sklearn_linear_edu.objective.cost import Objective
from sklearn_linear_edu.training import path, screened_path
from sklearn_linear_edu.training.newton_path import Minimum

CASES = {
    "logistic": (("logistic", "l1", "wide"), {}),
    "softmax": (("softmax", "elasticnet", "wide"), {}),
    "text": (("softmax", "l1", "text"), {}),
    "no intercept": (("squared_hinge", "l1", "wide"), {"fit_intercept": False}),
    "positive": (("huber", "elasticnet", "wide"), {"positive": True}),
    "Huber": (("huber", "l1", "wide"), {}),
    "factors": (("logistic", "l1", "wide"), {"penalty_factor": np.geomspace(0.3, 3, 3000)}),
    "offset": (("logistic", "l1", "wide"), {"offset": 7}),
    "groups": (("logistic", "group", "wide"), {}),
    "several targets": (("multi-task", "group", "wide"), {}),
    "separate targets": (("multi-task", "l1", "wide"), {}),
}


def case(name):
    kind, settings = CASES[name]
    cell = Cell(*kind, 60, 3000, 0)
    X = cell.X
    if kind[2] == "wide":  # the columns differ in scale and mean, and one is constant
        X = X * np.random.default_rng(0).uniform(0.3, 3, 3000) + np.arange(3000) % 3 * 20
        X[:, 5], X[:, 7] = 4.0, cell.X[:, 7]
    y = cell.y if kind[0] in CLASSIFIERS else cell.y + 100  # standardising shifts such targets
    return cell.ours().set_params(**settings), X, y


@pytest.fixture
def kept_sizes(monkeypatch):
    """Screen even small problems, forbid a fit from scratch, and list the kept sets' sizes."""
    sizes, take = [], Objective.take_columns
    monkeypatch.setattr(screened_path, "NEGLIGIBLE", 0.0)
    monkeypatch.setattr(path, "train", lambda *arguments: pytest.fail("a point was left over"))
    monkeypatch.setattr(Objective, "take_columns", lambda J, c: sizes.append(len(c)) or take(J, c))
    return sizes


@pytest.mark.parametrize("fewest", [screened_path.FEWEST_CANDIDATES, 1])
@pytest.mark.parametrize("name", CASES)
def test_a_screened_path_reaches_the_minima_on_all_columns(name, fewest, kept_sizes, monkeypatch):
    monkeypatch.setattr(screened_path, "FEWEST_CANDIDATES", fewest)
    model, X, y = case(name)
    weight = np.random.default_rng(1).integers(3, size=len(y))
    found = regularization_path(model, X, y, alphas=12, sample_weight=weight)
    assert len(kept_sizes) > (fewest == 1)  # with too few columns it must choose again
    for alpha, coef, intercept in zip(found.alphas, found.coefs, found.intercepts, strict=True):
        alone = clone(model).set_params(alpha=alpha).fit(X, y, weight)
        weights = {"coef": coef, "intercept": intercept if model.fit_intercept else None}
        assert alone.cost(X, y, weight, **weights) <= alone.cost(X, y, weight) * (1 + 1e-6)


@pytest.mark.parametrize("name", ["logistic", "softmax", "positive", "groups"])
def test_the_ratios_near_a_minimum_bound_those_at_the_minimum(name):
    model, X, y = case(name)
    model.set_params(tol=1e-12).fit(X, y)
    J = problem_of(model, X, y).J
    best = J.at(np.column_stack([np.atleast_2d(model.coef_), np.atleast_1d(model.intercept_)]))
    near = J.at(1.03 * best.theta)
    points = [(best, 0.0), (near, near.cost - best.cost), (near, 0.0)]
    minima = [Minimum(point.theta, J.row_derivatives(point), excess) for point, excess in points]
    exact, bound, without_margin = screened_path._ratio_bounds(J, np.ones(3), minima)
    assert (bound >= exact).all() and (without_margin < exact).any()
