"""Joint tests, likelihood ratios, prediction intervals and influence."""

import pickle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import statsmodels.api as sm
from numpy.testing import assert_allclose
from pytest import approx
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    OneHotEncoder,
    PolynomialFeatures,
    SplineTransformer,
    StandardScaler,
)

from sklearn_linear_edu import (
    GammaRegressor,
    GeneralizedRegressor,
    Lasso,
    LinearRegression,
    LogisticRegression,
    PoissonRegressor,
    Ridge,
    TweedieRegressor,
)
from sklearn_linear_edu.inference import likelihood_ratio, summary
from sklearn_linear_edu.plotting import plot_diagnostics

rng = np.random.default_rng(0)
X = rng.normal(size=(150, 4))
Z = X @ [0.6, 0.2, 0, 0]
REAL, COUNTS = Z + rng.normal(size=150), rng.poisson(np.exp(Z))
CLASSES = np.digitize(REAL, [-0.5, 0.5])
TABLE = pd.DataFrame(
    {
        "age": X[:, 0],
        "size": X[:, 1],
        "home_town": rng.choice(list("abcde"), 150, p=[0.4, 0.3, 0.2, 0.05, 0.05]),
    }
)


def report_of(model, X=X, y=REAL, sample_weight=None, **options):
    weight = {} if sample_weight is None else {"sample_weight": sample_weight}
    return summary(clone(model).fit(X, y, **weight), X, y, **weight, **options)


def ols(X=X, **options):
    return sm.OLS(REAL, sm.add_constant(X)).fit(**options)


# Joint tests


@pytest.mark.parametrize("options", [{}, {"method": "robust"}, {"groups": np.arange(150) // 3}])
def test_a_joint_test_uses_the_reports_covariance(options):
    theirs = {"cov_type": "HC0"} if options else {}
    theirs = {"cov_type": "cluster", "cov_kwds": options} if "groups" in options else theirs
    expected = ols(**theirs).wald_test(np.eye(5)[2:4], use_f=not options, scalar=True)
    found = report_of(LinearRegression(), **options).test(["x1", "x2", "x1"])
    assert (found.statistic, found.df, found.p_value) == approx(
        (expected.statistic, 2, expected.pvalue)
    )


def test_a_softmax_tests_all_classes_together_and_targets_each_by_themselves():
    theirs = sm.MNLogit(CLASSES, sm.add_constant(X)).fit(disp=0)
    b, C = theirs.params[2], theirs.cov_params()[np.ix_([2, 7], [2, 7])]
    found = report_of(LogisticRegression(0), y=CLASSES).test("x1")
    assert (found.statistic, found.df) == approx((b @ np.linalg.solve(C, b), 2))
    both = report_of(LinearRegression(), y=np.c_[REAL, COUNTS])
    assert_allclose(both.test("x1").p_value, both.p_value[:, 2])


@pytest.mark.parametrize(
    "encoder", [OneHotEncoder(drop="first"), OneHotEncoder(drop=["b"], min_frequency=15)]
)
def test_a_column_stands_for_the_terms_made_from_it(encoder):
    step = make_column_transformer(
        (SplineTransformer(include_bias=False), ["age", "size"]), (encoder, ["home_town"])
    )
    report = report_of(make_pipeline(step, StandardScaler(), LinearRegression()), TABLE)
    for column in TABLE:
        terms = [name for name in report.names if f"__{column}_" in name]
        assert len(terms) > 1
        assert report.test(column).statistic == report.test(terms).statistic
    level = "a" if encoder.drop == "first" else "b"
    assert report.reference_levels == {"home_town": level}
    assert f"home_town = '{level}'" in " ".join(str(report).split())


def test_indicators_that_pandas_made_are_found_by_their_names():
    report = report_of(
        LinearRegression(), pd.get_dummies(TABLE.assign(home_town_size=X[:, 2]), drop_first=True)
    )
    assert report.test("home_town").df == 4


def test_a_test_that_does_not_hold_is_refused():
    with pytest.raises(ValueError, match="named 'x9'"):
        report_of(LinearRegression()).test("x9")
    with pytest.raises(ValueError, match="penalty"):
        report_of(Ridge(), n_resamples=5).test("x0")
    with pytest.warns(UserWarning, match="only 3 groups"):
        clustered = report_of(LinearRegression(), groups=np.arange(150) % 3)
    with pytest.raises(ValueError, match="covariance is singular"):
        clustered.test(["x0", "x1", "x2", "x3"])
    with pytest.warns(UserWarning, match="collinear"):
        collinear = report_of(LinearRegression(), np.c_[X, X[:, 0]])
    with pytest.raises(ValueError, match=r"no standard error.*collinear"):
        collinear.test("x0")


# Likelihood ratios


def test_the_likelihood_ratio_of_least_squares_and_of_a_softmax():
    found = likelihood_ratio(*(report_of(LinearRegression(), each) for each in (X[:, :1], X)))
    assert (found.statistic, found.p_value, found.df) == approx(
        ols().compare_lr_test(ols(X[:, :1]))
    )
    small, large = (sm.MNLogit(CLASSES, sm.add_constant(A)).fit(disp=0) for A in (X[:, :1], X))
    found = likelihood_ratio(*(report_of(LogisticRegression(0), A, CLASSES) for A in (X[:, :1], X)))
    assert (found.statistic, found.df) == approx((2 * (large.llf - small.llf), 6))


@pytest.mark.parametrize(
    ("model", "y", "options"),
    [
        (GammaRegressor(0), np.exp(REAL), {}),
        (PoissonRegressor(0), 3 * COUNTS, {"dispersion": "pearson"}),
    ],
)
def test_an_estimated_dispersion_scales_the_deviance(model, y, options):
    small, large = (report_of(model, each, y, **options) for each in (X[:, :2], X))
    expected = (small.deviance - large.deviance) / large.dispersion
    assert likelihood_ratio(small, large).statistic == approx(expected)


def test_each_negative_binomial_has_its_own_theta():
    y, model = rng.poisson(np.exp(REAL)), GeneralizedRegressor(0, loss="negative_binomial")
    small, large = (sm.NegativeBinomial(y, sm.add_constant(A)).fit(disp=0) for A in (X[:, 1:], X))
    found = likelihood_ratio(*(report_of(model, A, y) for A in (X[:, 1:], X)))
    assert (found.statistic, found.df) == approx((2 * (large.llf - small.llf), 1), abs=1e-4)


def test_nesting_goes_by_the_columns_span_and_not_by_their_names():
    spline = report_of(
        make_pipeline(SplineTransformer(include_bias=False), LinearRegression()), X[:, :1]
    )
    assert likelihood_ratio(report_of(LinearRegression(), 1e6 + 3 * X[:, :1]), spline).df == 5
    with pytest.raises(ValueError, match="not nested"):
        likelihood_ratio(report_of(LinearRegression(), X[:, 1:2]), spline)
    sparse = report_of(LinearRegression(), sp.csr_array(X.astype(np.float32)))
    assert likelihood_ratio(report_of(LinearRegression(), X[:, :2] @ [[1], [2]]), sparse).df == 3


def test_an_offset_is_nested_in_the_model_that_fits_its_weight():
    fixed, free = (report_of(PoissonRegressor(0, offset=each), X / 2, COUNTS) for each in (0, None))
    assert likelihood_ratio(fixed, free).df == 1
    with pytest.raises(ValueError, match="not nested"):
        likelihood_ratio(report_of(PoissonRegressor(0), X[:, 1:2], COUNTS), fixed)


@pytest.mark.parametrize(
    ("smaller", "message"),
    [
        ((LinearRegression(), X[1:, :2], REAL[1:]), "different rows.*149 and 150"),
        ((LinearRegression(), X[::-1, :2], REAL[::-1]), "different rows"),
        ((LinearRegression(), X[:, :2], REAL, np.full(150, 2)), "different rows"),
        ((LinearRegression(), X[:, ::-1]), "nothing to test"),
        ((LinearRegression(), np.c_[X, X[:, 0] ** 2]), "the other way round"),
        ((LinearRegression(), X[:, :1] ** 2), "not nested"),
        ((GeneralizedRegressor(0, loss="huber"), X[:, :2]), "needs a likelihood"),
        ((Ridge(), X[:, :2]), "alpha=0"),
    ],
)
def test_models_that_cannot_be_compared_are_refused(smaller, message):
    with pytest.raises(ValueError, match=message):
        likelihood_ratio(report_of(*smaller, n_resamples=5), report_of(LinearRegression()))


def test_other_losses_and_robust_errors_are_refused():
    poisson = report_of(PoissonRegressor(0), X, COUNTS)
    with pytest.raises(ValueError, match="losses differ"):
        likelihood_ratio(report_of(TweedieRegressor(0, power=1.5), X[:, :1], COUNTS), poisson)
    with pytest.raises(ValueError, match="robust"):
        likelihood_ratio(report_of(PoissonRegressor(0), X[:, :1], COUNTS, method="robust"), poisson)
    with pytest.raises(TypeError, match="two reports"):
        likelihood_ratio(PoissonRegressor(), poisson)


# Prediction intervals


def test_least_squares_intervals_are_statsmodels_for_each_target():
    report, expected = report_of(LinearRegression(), y=np.c_[COUNTS, REAL]), ols().get_prediction()
    for noise in (True, False):
        assert_allclose(report.predict_interval(X, 0.8, noise)[:, 1], expected.conf_int(noise, 0.2))


DRAWS = {
    "poisson": lambda random, mu: random.poisson(mu),
    "negative_binomial": lambda random, mu: random.poisson(random.gamma(2, mu / 2)),
    "gamma": lambda random, mu: random.gamma(3, mu / 3),
    "tweedie": lambda random, mu: random.gamma(random.poisson(mu**0.5), mu**0.5),
}


@pytest.mark.parametrize("loss", DRAWS)
def test_an_interval_for_a_new_y_covers_it(loss):
    random = np.random.default_rng(1)
    features = random.normal(size=(4000, 2))
    y = DRAWS[loss](random, np.exp(5 + features @ [0.5, -0.2]))
    report = report_of(GeneralizedRegressor(0, loss=loss), features[:2000], y[:2000])
    lower, upper = report.predict_interval(features[2000:], 0.8).T
    assert [(y[2000:] < lower).mean(), (y[2000:] > upper).mean()] == approx([0.1, 0.1], abs=0.025)


def test_a_softmaxs_intervals_hold_its_probabilities():
    model = LogisticRegression(0).fit(X, CLASSES)
    interval, p = summary(model, X, CLASSES).predict_interval(X[:5]), model.predict_proba(X[:5])
    assert ((interval[..., 0] < p) & (p < interval[..., 1])).all() and np.ptp(
        interval, -1
    ).max() < 0.6


def test_an_interval_that_the_report_cannot_give_is_refused():
    huber = report_of(GeneralizedRegressor(0, loss="huber"))
    assert huber.predict_interval(X, noise=False).shape == (150, 2)
    with pytest.raises(ValueError, match="noise=False"):
        huber.predict_interval(X)
    with pytest.raises(ValueError, match="posterior"):
        report_of(Ridge(), n_resamples=5).predict_interval(X)


# Influence


def test_the_influence_of_least_squares_is_that_of_leaving_each_row_out():
    found, expected = report_of(LinearRegression()).influence(), ols().get_influence()
    assert_allclose(found.leverage, expected.hat_matrix_diag)
    assert_allclose(found.studentized, expected.resid_studentized_external)
    assert_allclose(found.cooks_distance, expected.cooks_distance[0])


def test_a_frequency_weight_gives_the_influence_of_one_copy():
    repeats = np.arange(150) % 3
    found = report_of(LinearRegression(), X, REAL, repeats, weight_kind="frequency").influence()
    expected = report_of(LinearRegression(), X.repeat(repeats, 0), REAL.repeat(repeats)).influence()
    for name in ("leverage", "studentized", "cooks_distance"):
        assert_allclose(getattr(found, name).repeat(repeats), getattr(expected, name))
    assert (
        np.isnan(found.studentized[repeats == 0]).all() and not found.leverage[repeats == 0].any()
    )


def test_the_leverages_of_a_penalised_fit_add_up_to_its_degrees_of_freedom():
    for model in Ridge(50), Lasso(0.1):
        report = report_of(model, n_resamples=5)
        assert report.influence().leverage.sum() == approx(report.df) and report.df < 4.5


def test_a_saved_report_does_all_this_without_the_model_or_the_data():
    features, model = X.copy(), PoissonRegressor(0)
    report = summary(model.fit(features, COUNTS), features, COUNTS)
    expected = report.predict_interval(X), report.influence().leverage, report.test("x0").statistic
    features[:] = 0
    model.fit(X[:, :1], COUNTS)
    report = pickle.loads(pickle.dumps(report))
    found = report.predict_interval(X), report.influence().leverage, report.test("x0").statistic
    assert all(map(np.array_equal, found, expected, strict=True))


def test_the_plots_show_the_residuals_and_label_the_worst_row_as_text():
    plt.switch_backend("agg")
    table, y = (
        pd.DataFrame(X, index=[f"${n}^^$" for n in range(150)]),
        REAL + 9 * (np.arange(150) == 7),
    )
    report = report_of(LinearRegression(), table, y)
    axes, rows = plot_diagnostics(report, n_labels=1), report.influence()
    assert_allclose(axes[0, 0].collections[0].get_offsets(), np.c_[rows.fitted, y - rows.fitted])
    assert_allclose(
        axes[1, 1].collections[0].get_offsets(), np.c_[rows.leverage, rows.standardized]
    )
    assert [ax.texts[0].get_text() for ax in axes.flat] == ["$7^^$"] * 4
    axes[0, 0].figure.canvas.draw()
    with pytest.raises(ValueError, match=r"output must be one of \[0, 1\]"):
        plot_diagnostics(report_of(LinearRegression(), y=np.c_[REAL, y]))
    plt.close("all")


# The table


def test_the_frame_has_the_ratios_intervals():
    for kind, model, y in (
        ("rate", PoissonRegressor(0), COUNTS),
        ("odds", LogisticRegression(0), CLASSES),
    ):
        frame = report_of(model, y=y).to_frame()
        ratios = frame[[f"{kind}_ratio", f"{kind}_ratio_ci_lower", f"{kind}_ratio_ci_upper"]]
        assert_allclose(ratios, np.exp(frame[["coef", "ci_lower", "ci_upper"]]))


def test_a_lassos_printed_table_leaves_out_its_zeros():
    report = report_of(Lasso(0.35), np.c_[X, rng.normal(size=(150, 500))], n_resamples=10)
    n_zeros = np.count_nonzero((report.coef == 0) & (report.selection_frequency < 0.5))
    assert n_zeros > 490 and f"{n_zeros} terms whose coefficient is 0" in str(report)
    assert len(str(report).splitlines()) < 25 and report._repr_html_().count("<tr>") < 10
    assert len(report.to_frame()) == 505


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (PoissonRegressor(0), {"method": "robust"}, "leave dispersion out"),
        (PoissonRegressor(1), {}, "no penalty"),
        (PoissonRegressor(0), {"dispersion": "deviance"}, "dispersion must be"),
    ],
)
def test_a_dispersion_that_would_be_ignored_is_refused(model, options, message):
    with pytest.raises(ValueError, match=message):
        report_of(model, y=COUNTS, **{"dispersion": "pearson"} | options)


def test_a_columns_name_stands_for_all_its_powers():
    model = make_pipeline(PolynomialFeatures(2, include_bias=False), LinearRegression())
    found = report_of(model, TABLE[["age"]], TABLE.age**2 + 0.1 * REAL).test("age")
    assert found.df == 2 and found.p_value < 1e-10


def test_an_indicator_is_not_counted_with_a_column_that_begins_its_name():
    table = TABLE[["age"]].assign(age_verified=1.0 * (X[:, 1] > 0))
    model = make_pipeline(make_column_transformer(("passthrough", [0, 1])), LinearRegression())
    assert report_of(model, table).test("age").df == 1


def test_a_likelihood_ratio_uses_a_given_dispersion():
    def reports(first, second):
        model = LinearRegression()
        return report_of(model, X[:, 1:], dispersion=first), report_of(model, dispersion=second)

    smaller, larger = reports(100.0, 100.0)
    assert likelihood_ratio(smaller, larger).statistic == approx(larger.test("x0").statistic)
    for unlike in (1.0, 100.0), (1.0, "auto"):
        with pytest.raises(ValueError, match="the same dispersion"):
            likelihood_ratio(*reports(*unlike))


def test_a_likelihood_ratio_never_compares_deviances_at_different_thetas():
    model = GeneralizedRegressor(loss="negative_binomial", penalty=None)
    counts = np.random.default_rng(1).negative_binomial(2, 2 / (2 + np.exp(1 + Z)))
    reports = (report_of(model, each, counts, dispersion="pearson") for each in (X[:, 1:], X))
    with pytest.raises(ValueError, match="its own constant"):
        likelihood_ratio(*reports)


def test_a_likelihood_ratio_refuses_class_weights():
    model = LogisticRegression(0, class_weight={False: 50, True: 50})
    reports = (report_of(model, each, REAL > 0, method="classical") for each in (X[:, 1:], X))
    with pytest.raises(ValueError, match="class weights"):
        likelihood_ratio(*reports)


def test_a_row_of_weight_0_is_not_the_most_influential():
    weight = np.append(0, np.ones(149))
    distances = report_of(LinearRegression(), sample_weight=weight).influence().cooks_distance
    assert distances[0] == 0 and distances.argmax() > 0


def test_a_printed_report_says_if_its_dispersion_is_only_assumed():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(200, 1)), rng.poisson(2, 200)
    model = PoissonRegressor(0).fit(X, y)
    assert "assumed dispersion 1" in str(summary(model, X, y))
    assert ", dispersion " in str(summary(model, X, y, dispersion="pearson"))
