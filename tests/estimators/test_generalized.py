"""Any loss with any penalty: on every storage, with every optimizer, and in every tool."""

import dask.array as da
import matplotlib.pyplot as plt
import numpy as np
import pytest
import scipy.sparse as sp
import statsmodels.api as sm
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

from benchmarks.cases.homework import MyL1, MyPoisson
from benchmarks.cases.problems import general_case, hard_case, log_link_case
from benchmarks.reliability import FAULTS, FOR_TWO_LINES, RULES, SOLVERS, outcome
from sklearn_linear_edu import (
    ElasticNet,
    GeneralizedClassifier,
    GeneralizedRegressor,
    LogisticRegression,
    analysis,
    plotting,
)
from sklearn_linear_edu.inference import posterior, summary
from sklearn_linear_edu.losses import NegativeBinomial, Tweedie
from sklearn_linear_edu.penalties import GroupLasso

rng = np.random.default_rng(0)
X = rng.normal(size=(90, 4)) * (rng.random((90, 4)) < 0.8)
Z = X @ [0.8, -0.5, 0, 0.1]
Y, COUNTS = Z + rng.normal(size=90), rng.poisson(np.exp(Z))
THREE = np.digitize(Y, [-0.5, 0.5])
LOSSES = {
    "squared": (GeneralizedRegressor, "squared", Y),
    "huber": (GeneralizedRegressor, "huber", np.c_[Y, Z]),
    "quantile": (GeneralizedRegressor, "quantile", Y),
    "poisson": (GeneralizedRegressor, "poisson", COUNTS),
    "gamma": (GeneralizedRegressor, "gamma", np.exp(Y)),
    "tweedie": (GeneralizedRegressor, "tweedie", COUNTS * np.exp(Y / 3)),
    "negative_binomial": (GeneralizedRegressor, NegativeBinomial(2.0), COUNTS),
    "own poisson": (GeneralizedRegressor, MyPoisson(), COUNTS),
    "proportion": (GeneralizedRegressor, "logistic", THREE / 2),
    "softmax": (GeneralizedClassifier, "logistic", THREE),
    "hinge": (GeneralizedClassifier, "hinge", Y > 0),
    "squared_hinge": (GeneralizedClassifier, "squared_hinge", THREE),
}
PENALTIES = {"l2": "l2", "net": "elasticnet", "own": MyL1(), "groups": GroupLasso([0, 0, 1, 1])}


def pairs():
    """Each loss with one penalty in turn. The other pairs are slow."""
    for i, (name, (cls, loss, y)) in enumerate(LOSSES.items()):
        for j, (kind, penalty) in enumerate(PENALTIES.items()):
            marks = () if (i + 3) % 4 == j else pytest.mark.slow
            model = cls(0.05, loss=loss, penalty=penalty, random_state=0)
            yield pytest.param(model, y, id=f"{name}-{kind}", marks=marks)


every_pair = pytest.mark.parametrize(("model", "y"), list(pairs()))


@every_pair
def test_every_storage_gives_the_same_cost(model, y):
    expected = clone(model).fit(X, y).cost(X, y)
    assert clone(model).fit(sp.csr_array(X), y).cost(X, y) == pytest.approx(expected, abs=3e-6)
    blocks = da.from_array(X, (50, 4)), da.from_array(y, 50)
    assert clone(model).fit(*blocks).cost(X, y) == pytest.approx(expected, abs=3e-6)


@pytest.mark.slow
@every_pair
def test_every_optimizer_arrives_or_lists_those_that_would(model, y):
    expected, tol = clone(model).fit(X, y).cost(X, y), 1e-3
    for name in SOLVERS + FOR_TWO_LINES + RULES:
        try:
            found = clone(model).set_params(optimizer=name, tol=tol).fit(X, y).cost(X, y)
        except ValueError as error:
            assert name in ("closed_form", "lars", "lbfgs", *FOR_TWO_LINES)
            assert "would work: auto" in str(error)
        else:
            assert found == pytest.approx(expected, abs=3 * tol)


@every_pair
def test_exact_newton_steps_arrive_by_themselves(model, y):
    expected = clone(model).fit(X, y).cost(X, y)
    found = clone(model).set_params(optimizer="newton").fit(X, y).cost(X, y)
    assert found == pytest.approx(expected, abs=3e-6)


@every_pair
def test_the_tools_take_it(model, y):
    plt.switch_backend("agg")
    path = analysis.regularization_path(model, X, y, alphas=4)
    third = clone(model).set_params(alpha=path.alphas[2]).fit(X, y)
    on_path = third.cost(X, y, coef=path.coefs[2], intercept=path.intercepts[2])
    assert on_path == pytest.approx(third.cost(X, y), abs=3e-6)
    assert model.penalty == "l2" or np.abs(path.coefs[0]).max() < 1e-3 < np.abs(path.coefs[1]).max()
    assert analysis.check_gradient(model, X, y, random_state=0).passed
    runs = analysis.compare(model, X, y, optimizer=["newton", "gd"], keep_path=["epoch"])
    assert len(plotting.plot_history(runs, "gap").lines) >= 2
    assert plotting.plot_regularization_path(path).lines
    assert plotting.plot_coefficients(third) is not None
    plt.close("all")


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(14))
def test_on_hard_problems_a_fit_is_right_or_warns(seed):
    case, minima = general_case(seed + 100, "small"), []
    assert outcome(case, "auto", minima) not in FAULTS
    assert outcome(case, (SOLVERS + RULES)[seed + 1], minima) not in FAULTS


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(14))
def test_on_hard_problems_with_a_log_link_a_fit_is_right_or_warns(seed):
    case, minima = log_link_case(seed + 200, "small"), []
    assert outcome(case, "auto", minima) not in FAULTS
    assert outcome(case, (SOLVERS + RULES)[seed + 1], minima) not in FAULTS


@pytest.mark.slow
def test_an_outlying_row_with_a_count_of_zero_does_not_end_the_fit_early():
    assert outcome(log_link_case(112, "small"), "auto", []) == "minimum"


def test_a_very_low_score_for_a_target_of_zero_does_not_overflow_tweedies_loss():
    with np.errstate(over="raise"):
        assert Tweedie(1.9).value(np.array([-1000.0]), np.zeros(1)) < 1e-40


@pytest.mark.slow
def test_a_non_separable_penalty_on_outlying_rows_does_not_overflow():
    assert outcome(general_case(700116, "small"), "auto", []) not in FAULTS


def test_the_estimators_with_scikit_learns_names_are_presets():
    net = GeneralizedRegressor(0.1, penalty="elasticnet", l1_ratio=0.3).fit(X, Y)
    assert_allclose(net.coef_, ElasticNet(0.1, l1_ratio=0.3).fit(X, Y).coef_)
    softmax = GeneralizedClassifier(1, alpha_scale="sum").fit(X, THREE)
    assert_allclose(softmax.predict_proba(X), LogisticRegression().fit(X, THREE).predict_proba(X))


def test_one_search_over_loss_penalty_and_optimizer():
    shared = {"penalty": ["l1", GroupLasso([0, 0, 1, 1])], "optimizer": ["auto", "fista"]}
    grid = [{"loss": ["squared"], **shared}, {"loss": ["huber"], "loss__delta": [0.5], **shared}]
    spoiled = np.where(np.arange(90) % 10, Y, 60)
    search = GridSearchCV(
        GeneralizedRegressor(0.01), grid, scoring="neg_median_absolute_error", cv=2
    ).fit(X, spoiled)
    assert search.best_estimator_.loss.delta == 0.5
    by_optimizer = search.cv_results_["mean_test_score"].reshape(2, 2, 2).swapaxes(0, 1)
    assert_allclose(*by_optimizer, rtol=0.02)


@pytest.mark.parametrize(
    ("loss", "method", "kind"),
    [("poisson", "classical", "nonrobust"), (MyPoisson(), "auto", "HC0")],
)
def test_a_poisson_summary_is_statsmodels(loss, method, kind):
    report = summary(GeneralizedRegressor(0, loss=loss).fit(X, COUNTS), X, COUNTS, method=method)
    theirs = sm.GLM(COUNTS, sm.add_constant(X), sm.families.Poisson()).fit(cov_type=kind, tol=1e-13)
    assert_allclose(report.std_error, theirs.bse, rtol=1e-6)
    assert ("rate ratio" in str(report).lower()) == (loss == "poisson")


def test_inference_says_why_it_is_not_valid():
    median = GeneralizedRegressor(0, loss="quantile").fit(X, Y)
    with pytest.raises(ValueError, match="loss has none"):
        summary(median, X, Y, method="classical")
    with pytest.raises(ValueError, match="needs a likelihood"):
        posterior(median, X, Y)


@pytest.mark.slow
def test_a_non_smooth_loss_with_a_group_penalty_on_very_many_weights():
    rng = np.random.default_rng(0)
    wide = rng.normal(size=(30, 1600))
    y, penalty = wide[:, 0] + wide[:, 1], GroupLasso(np.arange(1600) // 2)
    model = GeneralizedRegressor(0.15, loss="quantile", penalty=penalty).fit(wide, y)
    assert model.converged_ and np.abs(model.coef_).argmax() in (0, 1)


@pytest.mark.parametrize(
    "seed",
    [
        pytest.param(12000163, id="a perfect quantile fit"),
        pytest.param(12000293, id="outliers of two sizes in one column"),
        pytest.param(12000372, id="an outlying row on the margin"),
        pytest.param(12000460, id="groups that only a factor of the rows can solve"),
        pytest.param(12000537, id="a saturating row under a user's penalty"),
        pytest.param(18400077, id="outliers of very different sizes under the hinge loss"),
        pytest.param(18400779, id="an outlying row that makes wide data lose rank"),
        pytest.param(24400501, id="a mean of outliers whose rounding blurs the hinge's corner"),
        pytest.param(25056883, id="a nearly perfect hinge fit, whose slopes are all tiny"),
        pytest.param(26071484, id="a penalised weight that only an outlying row needs"),
        pytest.param(27040993, id="outliers in columns of very different widths"),
        pytest.param(18400977, id="an outlying row that makes the columns collinear"),
    ],
)
def test_fits_with_outliers_reach_the_minimum_without_a_warning(seed):
    assert outcome(general_case(seed, "small"), "auto", []) == "minimum"


@pytest.mark.parametrize(
    "seed",
    [
        pytest.param(19001175, id="rows that enter the squared hinge's margin one by one"),
        pytest.param(19001313, id="a user's weak penalty on columns of very different scales"),
        pytest.param(18400927, id="a Poisson fit whose columns are collinear to 1e-12"),
    ],
)
def test_ill_conditioned_fits_reach_the_minimum_without_a_warning(seed):
    assert outcome(general_case(seed, "small"), "auto", []) == "minimum"


def test_huge_column_means_hide_no_light_row_from_a_nearly_perfect_huber_fit():
    assert outcome(general_case(39400046, "small"), "auto", []) == "minimum"


def test_a_step_that_moves_an_outlying_rows_softmax_scores_far_still_counts_in_the_gap():
    assert outcome(hard_case(28001277, "small"), "auto", []) == "minimum"


def test_a_separated_row_is_reported_although_the_weights_point_against_its_direction():
    assert outcome(general_case(29400780, "small"), "auto", []) == "separable"


def test_a_class_whose_cost_is_zero_only_by_rounding_does_not_pass_for_converged():
    assert outcome(general_case(30600819, "small"), "auto", []) not in FAULTS


def test_light_outlying_rows_may_use_a_column_that_they_would_not_once_moved_in():
    assert outcome(general_case(5000603, None), "auto", []) == "minimum"


def test_a_cost_that_centring_has_changed_does_not_pass_for_the_minimum():
    assert outcome(general_case(5000748, None), "interior_point", []) not in FAULTS


def test_saturated_rows_hide_no_descent_in_a_nearly_perfect_poisson_fit():
    assert outcome(log_link_case(30700235, "small"), "auto", []) in ("minimum", "warned, yet right")


def test_a_row_that_alone_breaks_the_collinearity_of_two_columns_is_separated():
    assert outcome(log_link_case(31701977, "small"), "auto", []) == "separable"


def test_the_rounding_of_an_outlying_row_excuses_no_miss_on_the_others():
    assert outcome(general_case(12000982, "small"), "auto", []) not in FAULTS
