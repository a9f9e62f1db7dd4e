"""Every inner solver against the exact minimum of the same quadratic model."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from benchmarks.cases.datasets import correlated
from sklearn_linear_edu import (
    ElasticNet,
    GeneralizedClassifier,
    GeneralizedRegressor,
    LogisticRegression,
)
from sklearn_linear_edu.estimators.problem import problem_of
from sklearn_linear_edu.kernels import choice
from sklearn_linear_edu.objective.products import hessian_times
from sklearn_linear_edu.optimizers.inner import working_sets
from sklearn_linear_edu.optimizers.inner.base import Accuracy, QuadraticModel
from sklearn_linear_edu.optimizers.inner.cholesky import Cholesky
from sklearn_linear_edu.optimizers.inner.column_model import model_value
from sklearn_linear_edu.optimizers.inner.column_sweeps import ColumnSweeps
from sklearn_linear_edu.optimizers.inner.conjugate_gradients import ConjugateGradients
from sklearn_linear_edu.optimizers.inner.exact import exact_step
from sklearn_linear_edu.optimizers.inner.gram_descent import GramDescent
from sklearn_linear_edu.optimizers.inner.group_descent import GroupDescent
from sklearn_linear_edu.optimizers.inner.row_space import RowSpace
from sklearn_linear_edu.optimizers.inner.working_sets import WorkingSets
from sklearn_linear_edu.optimizers.line_search import predicted_decrease
from sklearn_linear_edu.penalties import GroupLasso
from sklearn_linear_edu.training import auto
from tests.support import classes, one_hot

#: The solver, its data, and the share of L1 in the penalty.
CASES = {
    "Cholesky": (Cholesky, "tall", 0),
    "conjugate gradients, tall": (ConjugateGradients, "tall", 0),
    "conjugate gradients, wide": (ConjugateGradients, "wide", 0),
    "conjugate gradients, sparse": (ConjugateGradients, "sparse", 0),
    "row space": (RowSpace, "wide", 0),
    "Gram descent, L1": (GramDescent, "tall", 1),
    "Gram descent, elastic net": (GramDescent, "tall", 0.5),
    "working sets, L1": (WorkingSets, "tall", 1),
    "working sets, elastic net": (WorkingSets, "tall", 0.5),
    "working sets, sparse": (WorkingSets, "sparse", 0.5),
}
LOSSES = {"squared": 0, "logistic": 2, "one against the rest": 3, "softmax": 3}
#: The last decrease is too large for an old Hessian to serve, and too small for an early step.
ACCURATE = Accuracy(error=1e-4, last_decrease=5e-3)


def cost(storage, loss, l1_ratio, intercept, group_size=None):
    """J for columns whose means are not 0, where a third of the rows have a weight of 0."""
    rng = np.random.default_rng(0)
    if storage == "sparse":
        X, z = one_hot(300, [4, 30])
    else:
        X = correlated(*{"tall": (200, 12), "wide": (40, 120)}[storage], 0.5) + 0.5
        z = X[:, 0] - X[:, 2] + rng.logistic(size=len(X))
    settings = {"alpha": 0.02, "alpha_scale": "mean", "l1_ratio": l1_ratio}
    model, y = ElasticNet(**settings), z
    if LOSSES[loss]:
        scheme = "multinomial" if loss == "softmax" else "ovr"
        model, y = LogisticRegression(multi_class=scheme, **settings), classes(z, LOSSES[loss])
    if group_size:
        groups = GroupLasso(np.arange(X.shape[1]) // group_size)
        general = (
            GeneralizedClassifier(multi_class=scheme) if LOSSES[loss] else GeneralizedRegressor()
        )
        model = general.set_params(alpha=0.02, penalty=groups)
    model.set_params(fit_intercept=intercept)
    return problem_of(model, X, y, rng.integers(3, size=len(y))).J.standardized


def points(J):
    """The usual start, and two points away from it at which some weights are 0."""
    rng, start = np.random.default_rng(1), J.from_user(J.original.intercept_only())
    yield J.at(start)
    for _ in range(2):
        move = 0.1 * rng.normal(size=J.shape) * (rng.random(J.shape[1]) < 0.7)
        yield J.at(start + move - J.null_directions.T @ J.null_directions @ move)


def points_near_the_minimum(J):
    """Warm starts, as at the end of a fit or on a path."""
    rng, best = np.random.default_rng(1), next(points(J))
    for _ in range(12):
        best = J.at(best.theta + exact_step(J, best))
    for _ in range(2):
        move = 1e-3 * rng.normal(size=J.shape) * best.theta
        if J.penalty.smooth:
            move -= J.null_directions.T @ J.null_directions @ move
        yield J.at(best.theta + move)


def relative_error(J, point, step, exact):
    """In the norm of H, which ignores the shift of all intercepts that softmax leaves open."""
    error, whole = (np.vdot(d, hessian_times(J, point, d)) for d in (step - exact, exact))
    return np.sqrt(abs(error) / whole)


def model_decrease(J, point, step):
    return predicted_decrease(J, point, step) - np.vdot(step, hessian_times(J, point, step)) / 2


def test_no_inner_solver_is_left_out():
    assert {GroupDescent, *(solver for solver, *_ in CASES.values())} == set(auto.INNER_SOLVERS)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("storage", ["tall", "wide", "sparse"])
def test_group_descent_gains_nearly_what_the_exact_step_does(storage, loss, intercept):
    J = cost(storage, loss, 1, intercept, group_size=2)
    for point in points(J):
        each = working_sets.FIRST_SPARSE if J.is_sparse else working_sets.FIRST_DENSE
        least = J.shape[0] * each
        exact = exact_step(J, point, working_sets.working_set(J, point, least))
        step = GroupDescent().minimize(QuadraticModel(J, point), ACCURATE._replace(gap=1e-12))
        gains = [model_decrease(J, point, each) for each in (step.direction, exact)]
        # Far from the minimum the sweeps stop early, but must gain most of what there is.
        assert 0.9 * gains[1] <= gains[0] <= 1.0001 * gains[1]


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("storage", ["tall", "wide", "sparse"])
def test_the_exact_step_meets_the_optimality_condition(storage, loss, l1_ratio, intercept):
    J = cost(storage, loss, l1_ratio, intercept)
    for point in points(J):
        step = exact_step(J, point)
        slopes = point.gradient + hessian_times(J, point, step)
        assert_allclose(J.penalty.smallest_subgradient(point.theta + step, slopes), 0, atol=1e-10)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("starts", [points, points_near_the_minimum], ids=["far", "near"])
def test_an_accurate_step_equals_the_exact_one(starts, name, loss, intercept):
    """At each point we ask a new solver, and one that has kept its state from the points before."""
    solver, storage, l1_ratio = CASES[name]
    J, used = cost(storage, loss, l1_ratio, intercept), solver()
    for point in starts(J):
        # A step on a working set leaves the other weights at 0, for a later step to take in.
        mask = working_sets.working_set(J, point) if solver is WorkingSets else None
        if mask is not None and J.is_least_squares and not J.is_sparse:
            J = cost(storage, loss, l1_ratio, intercept)  # its Gram matrix would add earlier sets
        exact = exact_step(J, point, mask)
        for each in (solver(), used):
            step = each.minimize(QuadraticModel(J, point), ACCURATE)
            if solver is ConjugateGradients:  # it cuts a slow solve short, to precondition the next
                for _ in range(3):
                    step = each.minimize(QuadraticModel(J, point), ACCURATE)
            # float32 allows an error of 1e-3. Sweeps and conjugate gradients stop by the size of
            # their residual, which understates the error.
            allowed = 1e-2 if solver in (WorkingSets, ConjugateGradients) else 1e-3
            if starts is points and solver is WorkingSets:
                # Far from the minimum the sweeps stop early, but must gain most of what there is.
                gains = [model_decrease(J, point, each) for each in (step.direction, exact)]
                assert gains[0] >= 0.75 * gains[1]
            else:
                error = relative_error(J, point, step.direction, exact)
                assert error <= allowed, f"the solver reported an error of {step.error:.2g}"
            if step.scores is not None:
                present = J.rows.weight > 0
                expected = J.rows.scores(step.direction)
                assert_allclose(step.scores[present], expected[present], atol=1e-9)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("name", CASES)
def test_a_step_is_the_same_with_and_without_kernels(name, loss, intercept, monkeypatch):
    (solver, storage, l1_ratio), steps = CASES[name], []
    for kernels in (choice.compiled, None):
        monkeypatch.setattr(choice, "compiled", kernels)
        J = cost(storage, loss, l1_ratio, intercept)
        point = list(points(J))[1]
        steps.append(solver().minimize(QuadraticModel(J, point), ACCURATE).direction)
    assert relative_error(J, point, *steps) <= 1e-3  # what float32 allows


@pytest.mark.parametrize("centered", [True, False])
@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("storage", ["tall", "sparse"])
def test_the_sweeps_know_the_value_of_their_model(storage, loss, centered, monkeypatch):
    J, states = cost(storage, loss, 0.5, True), []
    point, part = list(points(J))[1], np.nonzero(np.ones((J.shape[0], J.shape[1] - centered)))
    sweeps, in_rounds = ColumnSweeps(J, point, part, centered), ColumnSweeps._in_rounds
    intercepts_alone = sweeps.run(point, 0).step
    monkeypatch.setattr(
        ColumnSweeps, "_in_rounds", lambda *given: states.append(given[1]) or in_rounds(*given)
    )
    step = sweeps.run(point, 3).step
    expected = model_decrease(J, point, intercepts_alone) - model_decrease(J, point, step)
    assert model_value(sweeps.model, states[0]) == pytest.approx(expected, rel=1e-9)
