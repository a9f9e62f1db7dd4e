"""Newton's step on the lengths of a group lasso's groups."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from benchmarks.cases.cliff_cases import Cell
from sklearn_linear_edu.estimators.problem import problem_of
from sklearn_linear_edu.optimizers.inner import group_descent
from sklearn_linear_edu.optimizers.inner.base import QuadraticModel
from sklearn_linear_edu.optimizers.inner.group_lengths import with_best_lengths


def at_minimum(cell, **settings):
    """Return a cell's standardised cost, and the weights at its minimum."""
    model = cell.ours().set_params(tol=1e-12, **settings).fit(cell.X, cell.y)
    J = problem_of(model, cell.X, cell.y).J.standardized
    return J, J.from_user(np.c_[np.atleast_2d(model.coef_), np.atleast_1d(model.intercept_)])


@pytest.mark.parametrize("shape", ["wide", "text"])
@pytest.mark.parametrize("loss", ["squared", "multi-task", "poisson", "softmax"])
def test_groups_with_the_right_directions_get_the_right_lengths(loss, shape):
    factor = np.repeat([0.0, 1.0, 2.0], [5, 145, 150])
    J, best = at_minimum(Cell(loss, "group", shape, 200, 300, 0), penalty_factor=factor)
    stretch = np.random.default_rng(0).uniform(0.8, 1.2, J.penalty.group.max() + 1)[J.penalty.group]
    model, everything = QuadraticModel(J, J.at(best)), np.ones(J.shape, bool)
    wrong = best * stretch - best
    step, is_found = with_best_lengths(model, everything, wrong, 500)
    assert is_found
    assert J.at(best + step).cost - model.point.cost < 1e-3 * (
        J.at(best + wrong).cost - model.point.cost
    )
    assert np.array_equal(best + step == 0, best == 0)


def test_a_group_that_should_not_be_in_use_stops_at_exactly_0():
    J, best = at_minimum(Cell("squared", "group", "tall", 500, 100, 0))
    unused = J.penalty.group == J.penalty.group[np.flatnonzero(best[0] == 0)[0]]
    model, everything = QuadraticModel(J, J.at(best)), np.ones(J.shape, bool)
    step, _ = with_best_lengths(model, everything, 0.5 * unused[None], 100)
    assert not step[:, unused].any()


def test_rescaling_saves_sweeps_and_leads_to_the_same_minimum(monkeypatch):
    cell, work = Cell("multi-task", "group", "wide", 100, 1000, 0), []
    sweep = group_descent.step_by_sweeps

    def counted(*given):
        work.append((swept := sweep(*given)).work)
        return swept

    monkeypatch.setattr(group_descent, "step_by_sweeps", counted)
    model = cell.ours().set_params(alpha=cell.alpha / 5)
    cost, with_rescaling = model.fit(cell.X, cell.y).cost(cell.X, cell.y), sum(work)
    work.clear()
    monkeypatch.setattr(group_descent, "SETTLED", 0.0)
    assert_allclose(model.fit(cell.X, cell.y).cost(cell.X, cell.y), cost, rtol=1e-6)
    assert with_rescaling < 0.75 * sum(work)
