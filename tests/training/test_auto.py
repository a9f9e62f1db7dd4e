"""What "auto" runs, and that its first choice reaches the minimum by itself."""

import importlib.util
import inspect

import numpy as np
import pytest
from numpy.testing import assert_allclose
from threadpoolctl import threadpool_limits

from benchmarks.cases.datasets import correlated
from benchmarks.cases.generated import generated
from benchmarks.cases.workloads import Task
from benchmarks.oracles.smooth import cost_of
from sklearn_linear_edu import ElasticNet, GeneralizedClassifier, Lasso, LogisticRegression
from sklearn_linear_edu.losses import Logistic, Loss
from sklearn_linear_edu.training import auto
from tests.support import (
    assert_at_minimum,
    classes,
    large_problem,
    one_hot,
    traced,
    true_gap,
    unscaled_data,
)

NEWTON_LOOP = "optimizers/newton.py", "Newton.iterate"
SHAPES = ["small", "wide", "sparse"]


def shaped(shape, n_classes):
    if shape == "sparse":
        X, z = one_hot(400, [5, 12, 60])
    else:
        X = correlated(*{"small": (200, 6), "wide": (50, 300)}[shape], 0.5)
        z = 2 * (X[:, 0] - X[:, 2]) + np.random.default_rng(1).logistic(size=len(X))
    return X, classes(z, n_classes) if n_classes else z


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("l1_ratio", [0, 1])
@pytest.mark.parametrize("shape", SHAPES)
def test_a_default_logistic_fit_runs_the_newton_loop(shape, l1_ratio, n_classes):
    X, y = shaped(shape, n_classes)
    with traced() as trace:
        model = LogisticRegression(l1_ratio=l1_ratio).fit(X, y)
    assert NEWTON_LOOP in trace.functions and model.optimizer_ == "newton"
    assert trace.controls == ["Inexact"] and len(trace.solvers) == 1
    assert_at_minimum(model, X, y)


@pytest.mark.parametrize("shape", SHAPES)
def test_a_default_lasso_runs_sweeps_of_coordinate_descent(shape, in_numpy):
    """A compiled sweep would not show in the trace."""
    X, y = shaped(shape, 0)
    with traced() as trace:
        model = Lasso(0.05).fit(X, y)
    assert model.optimizer_ == "cd"
    assert {name for _, name in trace.functions} & {"sweep", "sweep_columns"}
    assert_at_minimum(model, X, y)


@pytest.mark.parametrize("shape", SHAPES)
def test_an_l1_logistic_fit_needs_no_compiler(shape, in_numpy):
    X, y = shaped(shape, 2)
    assert_at_minimum(LogisticRegression(l1_ratio=1).fit(X, y), X, y)


@pytest.fixture(scope="module")
def copies(tmp_path_factory):
    """A user's module, into which the source of ``Logistic`` has been pasted."""
    methods = Logistic.value, Logistic.derivative, Logistic.curvature, Logistic.predict
    source = [
        f"from {Logistic.__module__} import *\nfrom {Loss.__module__} import Loss",
        inspect.getsource(Logistic).replace("class Logistic(", "class WholeClass("),
        "class FourMethods(Loss):",
        *map(inspect.getsource, methods),
    ]
    file = tmp_path_factory.mktemp("user") / "my_losses.py"
    file.write_text("\n".join(source))
    spec = importlib.util.spec_from_file_location(file.stem, file)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("penalty", ["l2", "l1"])
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("name", ["FourMethods", "WholeClass"])
def test_a_copy_of_logistic_is_fitted_as_ours_is(name, shape, penalty, n_classes, copies):
    X, y = shaped(shape, n_classes)
    # Only the whole class knows that its form for several classes is the softmax.
    scheme = "multinomial" if name == "WholeClass" else "ovr"
    settings = {"penalty": penalty, "alpha": 0.05, "multi_class": scheme}
    with traced() as expected:
        ours = GeneralizedClassifier(loss=Logistic(), **settings).fit(X, y)
    with traced() as found:
        theirs = GeneralizedClassifier(loss=getattr(copies, name)(), **settings).fit(X, y)
    assert theirs.converged_ and theirs.optimizer_ == ours.optimizer_ == "newton"
    assert expected.controls and expected.solvers
    assert (found.controls, found.solvers) == (expected.controls, expected.solvers)
    # A copy may scale its columns differently. A gap of 1e-14 fixes weights to about its root.
    assert_allclose(theirs.coef_, ours.coef_, atol=1e-7)
    assert_allclose(theirs.intercept_, ours.intercept_, atol=1e-7)


@pytest.mark.parametrize("seed", range(20))
def test_an_everyday_fit_needs_no_fallback(seed, no_fallback):
    task = Task(generated(seed), 1.0)
    cls = LogisticRegression if task.classifies else ElasticNet
    model = cls(task.alpha, alpha_scale="mean", l1_ratio=task.l1_ratio).fit(task.X, task.y)
    assert_at_minimum(model, task.array, task.y)


@pytest.mark.parametrize("alpha", [0.1, 1e-3])
@pytest.mark.parametrize("form", ["one-hot", "wide", "copies"])
def test_dependent_columns_are_ordinary_under_l1(form, alpha, either_way, no_fallback, no_svd):
    X, y = one_hot(400, [5, 12, 20])
    X = {"one-hot": X.toarray(), "wide": correlated(30, 90, 0.5)}.get(form)
    X = np.tile(correlated(400, 15, 0.9), 2) if X is None else X
    assert_at_minimum(Lasso(alpha).fit(X, y[: len(X)]), X, y[: len(X)])


def test_one_hot_columns_cost_an_unpenalised_softmax_no_svd(no_svd):
    X, z = one_hot(2000, [3, 5])
    y = classes(z + 3 * np.random.default_rng(1).normal(size=2000), 3)
    assert_at_minimum(LogisticRegression(0).fit(X.toarray(), y), X.toarray(), y)


@pytest.mark.parametrize("form", ["c", "fortran", "float32", "rare", "wide", "text"])
@pytest.mark.parametrize(
    ("n_classes", "l1_ratio"),
    [(0, 0), (0, 1), (2, 0), (2, 1), (4, 0), pytest.param(4, 0.5, marks=pytest.mark.slow)],
)
def test_fits_of_large_data_reach_the_minimum(form, n_classes, l1_ratio):
    model, X, y = large_problem(form, n_classes, l1_ratio)
    with threadpool_limits(2):
        cost = cost_of(model.fit(X, y), X, y)
    lowest = cost.polished(model.coef_, model.intercept_)
    assert model.converged_
    assert true_gap(model, cost, lowest) <= model.gap_ + 1e-10 <= 1e-6
    assert model.history_["cost"][-1] == pytest.approx(lowest, rel=1e-6)


def test_a_wide_ridge_is_solved_outright():
    model, X, y = large_problem("wide", 0, 0)
    assert model.fit(X, y).optimizer_ == "closed_form"


def test_safeguarded_steps_go_on_where_inexact_ones_give_up(cut_inexact_steps):
    given = unscaled_data(2)
    expected = LogisticRegression(optimizer="newton").fit(*given).cost(*given)
    cut_inexact_steps()
    with traced() as trace:
        model = LogisticRegression().fit(*given)
    assert model.converged_ and trace.controls == ["Inexact", "Safeguarded"]
    assert model.cost(*given) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("factor", [0.0, -1.0, 1e-6], ids=["no step", "uphill", "too short"])
@pytest.mark.parametrize("l1_ratio", [0, 1])
@pytest.mark.parametrize("shape", SHAPES)
def test_safeguarded_steps_take_over_from_a_failing_solver(shape, l1_ratio, factor, monkeypatch):
    def spoiled(minimize):
        def wrong_unless_exact(self, model, accuracy):
            step = minimize(self, model, accuracy)
            if accuracy.is_exact:
                return step
            return step._replace(direction=factor * step.direction, scores=None)

        return wrong_unless_exact

    X, y = shaped(shape, 2)
    for solver in auto.INNER_SOLVERS:
        monkeypatch.setattr(solver, "minimize", spoiled(solver.minimize))
    with traced() as trace:
        model = LogisticRegression(l1_ratio=l1_ratio).fit(X, y)
    assert len(trace.controls) > 1
    assert_at_minimum(model, X, y)
