"""Seeded properties of every optimizer."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier

from benchmarks.cases.problems import general_case, hard_case, log_link_case
from benchmarks.reliability import FAULTS, RULES, SOLVERS, outcome
from sklearn_linear_edu import ElasticNet, LinearRegression, LogisticRegression
from sklearn_linear_edu.linalg import factor
from sklearn_linear_edu.linalg import svd as svd_module

SEEDED = settings(derandomize=True, deadline=None, database=None, max_examples=25)
SEEDS = st.integers(0, 2**32 - 1)


@SEEDED
@given(SEEDS, st.sampled_from(SOLVERS + RULES))
def test_on_hard_problems_a_fit_is_right_or_warns(seed, name):
    case, minima = hard_case(seed, "small"), []
    beyond_float64 = ("outlier named", "warned, yet right") if case.cost.far else ()
    assert outcome(case, "auto", minima) in ("minimum", "separable", *beyond_float64)
    assert outcome(case, name, minima) not in FAULTS


@pytest.mark.parametrize(
    "seed",
    [
        pytest.param(8416, id="a column that only the far row uses"),
        pytest.param(8919, id="an unpenalised copy of a column under L1"),
        pytest.param(100618, id="a wide lasso whose intercept starts at 0"),
        pytest.param(12664, id="an outlier in a constant column, with no intercept"),
        pytest.param(23143, id="rows that penalised features saturate"),
        pytest.param(322935, id="a light row far on the wrong side, with no curvature"),
        pytest.param(401476, id="a float32 direction that saturated rows leave faint"),
        pytest.param(10002739, id="an outlier that brings L1's slope near the gradient's rounding"),
    ],
)
def test_a_subtle_problem(seed):
    assert outcome(hard_case(seed, "small"), "auto", []) == "minimum"


def test_a_lone_row_of_a_class_on_nearly_collinear_columns_is_separable():
    assert outcome(hard_case(10400921, "small"), "auto", []) == "separable"


def test_weights_that_themselves_separate_the_classes_are_reported():
    assert outcome(hard_case(15501721, "small"), "auto", []) == "separable"


def test_a_large_step_of_the_intercept_alone_under_a_log_link():
    assert outcome(log_link_case(15800096, "medium"), "auto", []) not in FAULTS


@pytest.mark.parametrize(
    ("seed", "optimizer"),
    [
        pytest.param(16400350, "auto", id="a very light row where a user's loss is straight"),
        pytest.param(16400923, "auto", id="a very light row beyond Huber's delta"),
        pytest.param(16400725, "auto", id="float32 weights under a sharply curved loss"),
        pytest.param(17002277, "auto", id="weights that overflow", marks=pytest.mark.slow),
        pytest.param(16400654, "dual_cd", id="steps that overflow", marks=pytest.mark.slow),
    ],
)
def test_a_subtle_problem_with_another_loss(seed, optimizer):
    assert outcome(general_case(seed, "small"), optimizer, []) not in FAULTS


def test_weights_held_positive_can_give_a_count_of_0_a_minimum():
    assert outcome(general_case(10300081, "small"), "auto", []) == "minimum"


def test_an_indefinite_matrix_is_factored_without_divide_and_conquer(monkeypatch):
    """NumPy's ``eigh`` fails on some matrices, and which ones depends on the CPU."""
    monkeypatch.setattr(np.linalg, "eigh", None)
    H = np.array([[1.0, 2.0], [2.0, 1.0]])  # its eigenvalues are 3 and -1
    assert factor.Factor(H, None, np.zeros(2)).solve(np.ones(2)) == pytest.approx([1 / 3, 1 / 3])


def test_a_fit_outlives_an_svd_that_does_not_converge(monkeypatch):
    """Which matrices defeat LAPACK's divide and conquer depends on the CPU. Here all do."""
    svd, tried = svd_module.svd, []

    def failing(B, lapack_driver="gesdd", **options):
        tried.append(lapack_driver)
        if lapack_driver == "gesdd":
            raise np.linalg.LinAlgError("SVD did not converge")
        return svd(B, lapack_driver=lapack_driver, **options)

    monkeypatch.setattr(svd_module, "svd", failing)
    rng = np.random.default_rng(0)
    X, hidden = rng.normal(size=(700, 320)), rng.normal(size=700)
    X[:, 0] = X[:, 1] + 1e-7 * hidden
    assert LinearRegression(optimizer="closed_form").fit(X, hidden).score(X, hidden) > 1 - 1e-9
    assert tried[:2] == ["gesdd", "gesvd"]


@pytest.mark.slow
@pytest.mark.parametrize("names, l1_ratio", [(["lbfgs"], 0.0), (["newton", "cd"], 0.5)])
def test_a_penalty_below_the_gradients_rounding_hides_no_miss(names, l1_ratio):
    """Wide, with no intercept and means of 1e8. Where a solver stops hangs on the last bits."""
    case = hard_case(802529, "small")
    for seed in range(140):
        rng = np.random.default_rng(seed)
        X, more = case.X * (1 + 1e-9 * rng.normal(size=case.X.shape)), 10 ** rng.uniform(-1, 2)
        model = clone(case.model).set_params(alpha=case.model.alpha * more, l1_ratio=l1_ratio)
        strength = case.cost.l2 * more
        cost = replace(case.cost, X=X, l1=strength * l1_ratio, l2=strength * (1 - l1_ratio))
        changed, minima = replace(case, X=X, cost=cost, model=model), []
        assert not {outcome(changed, each, minima) for each in ("auto", *names)} & set(FAULTS)


def test_classes_that_overlap_by_a_billionth_have_a_minimum():
    """The linear program calls them separable. Newton's method in 80 digits gave these weights."""
    case = hard_case(802093, "small")
    model = case.model.fit(case.X, case.y, sample_weight=case.cost.s)
    exact = [-3705875.967, -15304.15376, -851952.1548, 0, -3039563.569]
    assert model.converged_ and model.coef_[0] == pytest.approx(exact, rel=1e-4)


def mild_problem(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(40, 5)) * (rng.random((40, 5)) < 0.7)
    shared = {
        "alpha": 10 ** rng.uniform(-2, -0.5),
        "alpha_scale": "mean",
        "l1_ratio": rng.choice([0, 0.5, 1]),
    }
    shared.update(fit_intercept=rng.random() < 0.8, penalty_factor=rng.uniform(0.5, 2, 5))
    weight = np.append(np.ones(3, int), rng.integers(0, 4, 37))
    if rng.random() < 0.5:
        y = X @ rng.normal(size=(5, 2)) + rng.normal(size=(40, 2))
        return ElasticNet(positive=rng.random() < 0.3, **shared), X, y, weight
    model = LogisticRegression(multi_class=rng.choice(["multinomial", "ovr"]), **shared)
    return model, X, np.arange(40) % rng.integers(2, 4), weight


def scores(model, X):
    return model.predict_proba(X) if is_classifier(model) else model.predict(X)


@SEEDED
@given(SEEDS, st.sampled_from([np.array, sp.csr_array]))
def test_all_solvers_agree_on_the_minimum(seed, storage):
    model, X, y, weight = mild_problem(seed)
    smooth, costs = not (model.l1_ratio or getattr(model, "positive", False)), []
    able = {
        "lbfgs": smooth,
        "lars": not is_classifier(model),
        "closed_form": smooth and not is_classifier(model),
    }
    for name in (name for name in SOLVERS if able.get(name, True)):
        model.set_params(optimizer=name, tol=1e-10, random_state=0)
        costs.append(model.fit(storage(X), y, weight).cost(X, y, weight))
    assert max(costs) <= min(costs) * (1 + 2e-10)


@SEEDED
@given(SEEDS)
def test_invariances(seed):
    model, X, y, weight = mild_problem(seed)
    expected, rng = scores(clone(model).fit(X, y, weight), X), np.random.default_rng(seed)
    rows, columns = rng.permutation(40), rng.permutation(5)
    repeated = clone(model).fit(X.repeat(weight, axis=0), y.repeat(weight, axis=0))
    for other in (
        repeated,
        clone(model).fit(sp.csc_array(X), y, weight),
        clone(model).fit(X[rows], y[rows], weight[rows]),
    ):
        assert_allclose(scores(other, X), expected, atol=1e-8)
    if is_classifier(model):
        renamed = clone(model).fit(X, np.array(["z", "y", "x"])[y], weight)
        assert_allclose(scores(renamed, X)[:, ::-1], expected, atol=1e-8)
    model.set_params(penalty_factor=model.penalty_factor[columns]).fit(X[:, columns], y, weight)
    assert_allclose(scores(model, X[:, columns]), expected, atol=1e-8)


@settings(SEEDED, max_examples=8)
@given(SEEDS, st.sampled_from(["sgd", "adam", "saga"]))
def test_a_seed_gives_the_same_weights_dense_or_sparse(seed, name):
    model, X, y, weight = mild_problem(seed)
    model.set_params(optimizer=name, random_state=seed, batch_size=4, max_iter=3, tol=None)
    first = model.fit(X, y, weight).coef_
    assert_array_equal(model.fit(X, y, weight).coef_, first)
    assert_allclose(model.fit(sp.csr_array(X), y, weight).coef_, first, atol=1e-10)
    assert (
        not first.any()
        or (model.set_params(random_state=seed ^ 1).fit(X, y, weight).coef_ != first).any()
    )


@pytest.mark.parametrize("seed, size", [(7001898, "small"), (7100126, "medium")])
def test_l1_softmax_proves_its_minimum_where_one_column_is_hardly_penalised(seed, size):
    case = hard_case(seed, size)
    model = case.model.fit(case.X, case.y, sample_weight=case.cost.s)
    assert model.converged_ and not np.median(model.coef_, axis=0).any()
