"""What makes the numbers meaningless is named."""

import pickle
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_iris
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge as TheirRidge
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV

from sklearn_linear_edu import Lasso, LinearRegression, LogisticRegression, Ridge
from sklearn_linear_edu.exceptions import SeparationWarning
from sklearn_linear_edu.inference import posterior, summary


@pytest.mark.parametrize("method", ["classical", "robust", "bootstrap"])
@pytest.mark.parametrize("kind", ["real", "two", "three"])
@pytest.mark.parametrize(
    ("slope", "shift", "loose"),
    [(2, 0, [1, 4]), (1, 17, [0, 1, 4]), (0, 0.1, [0, 4]), (0, 0, [4])],
)
def test_collinear_terms_lose_their_errors(data, kind, method, slope, shift, loose):
    X, y = data[0], data[1][kind]
    wide = np.column_stack([X, slope * X[:, 0] + shift])
    model = LinearRegression() if kind == "real" else LogisticRegression(0)
    options = {"method": method, "n_resamples": 3}
    clean = summary(model.fit(X, y), X, y, **options)
    with pytest.warns(UserWarning, match="'x3' are collinear"):
        report = summary(model.fit(wide, y), wide, y, **options)
    kept = np.setdiff1d(np.arange(5), loose)
    assert np.isnan(report.std_error[..., loose]).all()
    assert np.isnan(report.conf_int[..., loose, :]).all()
    assert_allclose(report.std_error[..., kept], clean.std_error[..., kept], rtol=1e-6)
    assert_allclose(report.aic, clean.aic)
    assert "WARNING: The terms" in str(report)


def test_a_penalty_settles_collinear_columns_and_says_so(data):
    X, y = data[0][:, [0, 0, 1]], data[1]["real"]
    report = summary(Ridge().fit(X, y), X, y, n_resamples=5)
    assert np.isfinite(report.conf_int).all()
    assert any("'x0', 'x1' are collinear" in note for note in report.notes)


@pytest.mark.parametrize(
    "y", [[0, 0, 0, 0, 1, 1, 1, 1], [0, 0, 0, 1, 0, 1, 1, 1], [2, 1, 2, 1, 2, 0, 0, 0]]
)
def test_separation(y):
    X = np.array([[1], [2], [3], [4], [4 if y[3] > y[4] else 5], [6], [7], [8]])
    with pytest.warns(SeparationWarning):
        model = LogisticRegression(0).fit(X, y)
    with pytest.warns(SeparationWarning, match="'x0'"):
        report = summary(model, X, y)
    assert np.isnan(report.std_error).all() and np.isnan(report.p_value).all()
    assert "separable" in str(report) and "separable" in report._repr_html_()
    with pytest.raises(ValueError, match="separable"):
        posterior(model, X, y)


def separable_summary(model, X, y, **options):
    with pytest.warns(SeparationWarning):
        model.fit(X, y)
    with pytest.warns(SeparationWarning):
        return summary(model, X, y, **options)


@pytest.mark.parametrize("method", ["classical", "robust"])
@pytest.mark.parametrize("name", ["auto", "lbfgs"])
@pytest.mark.parametrize("kind", ["two", "three"])
def test_a_rare_level_loses_only_its_own_errors(data, kind, name, method):
    X, y = data[0], data[1][kind]
    rare = np.arange(300) == (y == 1).argmax()
    model = LogisticRegression(0, optimizer=name)
    report = separable_summary(model, np.column_stack([X, rare]), y, method=method)
    rest = summary(LogisticRegression(0).fit(X[~rare], y[~rare]), X[~rare], y[~rare], method=method)
    assert np.isnan(report.std_error[..., 4]).all() and np.isnan(report.aic)
    assert_allclose(report.coef[..., :4], rest.coef, atol=0.01 * rest.std_error.max())
    assert_allclose(report.std_error[..., :4], rest.std_error, rtol=1e-5)
    assert "the weight of column 'x3' grows" in report.problems[0]
    assert "leaves 'x3' without" in report.remarks[0]


def test_the_bootstrap_keeps_the_other_terms_too(data):
    X, y = data[0], data[1]["two"]
    X = np.column_stack([X, np.arange(300) == y.argmax()])
    model = LogisticRegression(penalty_factor=[1, 1, 1, 0])
    report = separable_summary(model, X, y, n_resamples=20)
    assert np.isnan(report.std_error).tolist() == [False] * 4 + [True]


@pytest.mark.parametrize("scheme", ["ovr", "multinomial"])
def test_one_separable_class_leaves_the_others_their_errors(scheme):
    X, y = load_iris(return_X_y=True)
    options = {"reference": 1} if scheme == "multinomial" else {}
    report = separable_summary(LogisticRegression(0, multi_class=scheme), X, y, **options)
    X, y = (X, y == 2) if scheme == "ovr" else (X[50:], y[50:])
    rest = summary(LogisticRegression(0).fit(X, y), X, y)
    assert np.isnan(report.std_error[0]).all()
    assert_allclose(report.std_error[-1], rest.std_error, rtol=1e-4)


@pytest.mark.parametrize("name", ["auto", "gd"])
@pytest.mark.parametrize("other", [[0, 1, 0, 1, 0, 1], [0, 0, 1, 1, 1, 1]])
def test_a_separable_fit_on_other_data(name, other):
    X = np.arange(6.0)[:, None]
    with pytest.warns(SeparationWarning):
        model = LogisticRegression(0, optimizer=name, max_iter=50).fit(X, [0, 0, 0, 1, 1, 1])
    with pytest.raises(ValueError, match="the data differ"):
        summary(model, X, other)


@pytest.mark.parametrize("wrap", [TunedThresholdClassifierCV, FixedThresholdClassifier])
def test_a_threshold_or_a_frozen_model_is_seen_through(data, wrap):
    X, y = data[0], data[1]["two"]
    model = LogisticRegression(0).fit(X, y)
    for wrapped in (wrap(model).fit(X, y), wrap(FrozenEstimator(model)).fit(X, y)):
        assert_allclose(summary(wrapped, X, y).std_error, summary(model, X, y).std_error)


def test_separation_that_the_fit_never_judged():
    X, y = [[1], [2], [3], [4]], [0, 0, 1, 1]
    model = LogisticRegression(0, optimizer="gd", max_iter=5, tol=None).fit(X, y)
    with pytest.warns(SeparationWarning):
        summary(model, X, y)


@pytest.mark.parametrize("estimator", [LinearRegression, Ridge])
def test_unconverged(data, estimator):
    X, y = data[0], data[1]["real"]
    model = estimator(optimizer="gd", max_iter=3, tol=None).fit(X, y)
    with pytest.warns(ConvergenceWarning, match="did not converge"):
        report = summary(model, X, y)
    assert np.isnan(report.conf_int).all()
    assert_allclose(report.coef[1:], model.coef_)
    assert_allclose(report.r2, model.score(X, y))
    with pytest.warns(ConvergenceWarning, match="centred on that minimum"):
        assert_allclose(posterior(model, X, y).mean[1:], estimator().fit(X, y).coef_)


def test_an_unjudged_fit_at_the_minimum_is_fine(data):
    X, y = data[0], data[1]["real"]
    assert not summary(LinearRegression(tol=None).fit(X, y), X, y).problems


def test_a_loosely_converged_fit_reports_the_minimum(data):
    X, y = (data[0] - data[0].mean(axis=0)) / data[0].std(axis=0), data[1]["two"]
    report = summary(LogisticRegression(0, optimizer="gd", tol=0.01).fit(X, y), X, y)
    assert_allclose(report.p_value, summary(LogisticRegression(0).fit(X, y), X, y).p_value)
    assert "standard errors from the minimum" in report.remarks[-1]


@pytest.mark.parametrize("function", [summary, posterior])
def test_other_data_is_refused(data, repeats, function):
    X, y = data[0], data[1]["real"]
    for model, rows in [
        (LinearRegression().fit(X[:200], y[:200]), slice(200, None)),
        (LinearRegression().fit(X[:290], y[:290]), slice(None)),
        (LinearRegression().fit(X, y, repeats), slice(None)),
        (Ridge().fit(X, y).set_params(alpha=100), slice(None)),
    ]:
        with pytest.raises(ValueError, match="not fitted on this data"):
            function(model, X[rows], y[rows])


def test_no_rows_left(data):
    X, y = data[0], data[1]["real"]
    weight = np.full(300, 1 / 300)
    with pytest.warns(UserWarning, match="No degrees of freedom"):
        report = summary(
            LinearRegression().fit(X, y, weight),
            X,
            y,
            sample_weight=weight,
            weight_kind="frequency",
        )
    assert np.isnan(report.std_error).all()


def test_an_exact_fit_has_no_tests(data):
    X, y = data[0], 3 * data[0][:, 0] + 1
    report = summary(LinearRegression().fit(X, y), X, y)
    assert not report.std_error.any() and np.isnan(report.p_value).all()
    assert "exact" in str(report)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"level": 95}, "level must be"),
        ({"method": "HC3"}, "method must be"),
        ({"method": "classical"}, "needs a fit with no penalty"),
        ({"n_resamples": 1}, "n_resamples must be"),
        ({"reference": 0}, "reference is for softmax"),
    ],
)
def test_bad_arguments(data, options, message):
    X, y = data[0], data[1]["real"]
    with pytest.raises(ValueError, match=message):
        summary(Lasso().fit(X, y), X, y, **options)


def test_bad_models(data):
    X, y = data[0], data[1]["real"]
    with pytest.raises(NotFittedError):
        summary(Ridge(), X, y)
    with pytest.raises(TypeError, match="estimator of sklearn_linear_edu"):
        summary(TheirRidge().fit(X, y), X, y)
    with pytest.raises(ValueError, match="2 targets"):
        summary(Ridge().fit(X, y), X, np.column_stack([y, y]))


def test_the_model_is_not_changed(data):
    X, y = data[0], data[1]["three"]
    model = LogisticRegression(warm_start=True, random_state=np.random.RandomState(0)).fit(X, y)
    before = pickle.dumps(model)
    summary(model, X, y, n_resamples=3)
    posterior(model, X, y).predict_proba(X[:2])
    assert pickle.dumps(model) == before


def test_nearly_collinear_columns_get_a_remark(data):
    X, y = data[0].copy(), data[1]["real"]
    X[:, 2] = X[:, 0] + 0.01 * X[:, 2]
    widening = np.sqrt(np.linalg.inv(np.corrcoef(X.T)).max())
    (remark,) = summary(LinearRegression().fit(X, y), X, y).remarks
    assert "'x0', 'x2' are nearly collinear" in remark and f"{widening:.3g} times" in remark


def test_early_stopping_is_named(data):
    X, y = (data[0] - data[0].mean(axis=0)) / data[0].std(axis=0), data[1]["real"]
    model = LinearRegression(early_stopping=True, random_state=0).fit(X, y)
    with pytest.warns(ConvergenceWarning, match="early_stopping=True"):
        summary(model, X, y)


def test_on_many_rows_a_rare_level_with_both_classes_keeps_its_error():
    rng = np.random.default_rng(0)
    x, levels = rng.normal(size=200_000), np.zeros((200_000, 2))
    y = x + rng.logistic(size=len(x)) > 0
    x[:3], y[:3], levels[0, 0], levels[1:3, 1] = (0, 4, -4), (True, True, False), 1, 1
    X = np.column_stack([x, levels])
    with pytest.warns(SeparationWarning):
        report = summary(LogisticRegression(0).fit(X, y), X, y)
    assert np.isnan(report.std_error).tolist() == [False, False, True, False]


@pytest.mark.parametrize("given", [{"method": "robust"}, {"groups": np.arange(300) // 5}])
@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_robust_errors_warn_of_a_term_that_rests_on_an_outlier(n_classes, given):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 2))
    y = np.digitize(X[:, 1] + rng.logistic(size=300), [0, 1][: max(n_classes - 1, 1)])
    model = LogisticRegression(0) if n_classes else LinearRegression()
    assert not summary(model.fit(X, y), X, y, **given).problems
    X[0, 1], y[0] = 1e5, 0
    with pytest.warns(UserWarning, match="row decides most of 'x1':|terms 'x1' each rest"):
        summary(model.fit(X, y), X, y, **given)


def test_a_survey_row_of_huge_weight_decides_the_terms():
    rng, weight = np.random.default_rng(0), np.r_[1e4, np.ones(299)]
    X, y = np.r_[np.ones((1, 3)), rng.normal(size=(299, 3))], rng.normal(size=300)
    model = LinearRegression().fit(X, y, weight)
    with pytest.warns(UserWarning, match="single row decides most of 'intercept', 'x0'"):
        summary(model, X, y, sample_weight=weight, weight_kind="sampling")


def test_a_row_that_was_seen_many_times_is_no_single_row():
    X, y, weight = np.c_[np.arange(50) == 0].astype(float), np.sin(np.arange(50.0)), np.ones(50)
    weight[0] = 3
    model = LinearRegression().fit(X, y, weight)
    assert not summary(
        model, X, y, sample_weight=weight, weight_kind="frequency", method="robust"
    ).problems
    with pytest.warns(UserWarning, match="single row"):
        summary(model, X, y, sample_weight=weight, weight_kind="sampling")


def test_a_weight_held_at_zero_names_the_class_that_positive_favours():
    X = np.random.default_rng(0).normal(size=(100, 3)) * [1, 1, 0]
    y = np.where(X[:, 0] - X[:, 1] + np.sin(np.arange(100)) > 0, "paid", "default")
    remarks = summary(LogisticRegression(positive=True).fit(X, y), X, y, n_resamples=5).remarks
    (remark,) = (each for each in remarks if "favour only the class 'paid'" in each)
    assert "holds 'x1' at 0" in remark


@pytest.mark.parametrize("seed", range(20))
def test_the_warning_of_a_single_row_follows_its_share_of_the_variance(seed):
    """A heavy row's share can be far above its leverage."""
    rng = np.random.default_rng(seed)
    X, y, weight = rng.normal(size=(300, 3)), rng.normal(size=300), rng.lognormal(0, 1, 300)
    weight[0] = 20 * (seed + 1)
    A = np.c_[np.ones(300), X]
    parts = np.linalg.solve(A.T * weight @ A, A.T * weight) ** 2
    model = LinearRegression().fit(X, y, weight)
    with warnings.catch_warnings(action="ignore"):
        report = summary(model, X, y, sample_weight=weight, weight_kind="sampling")
    named = [f"'{name}'" in " ".join(report.problems) for name in report.names]
    assert named == (parts.max(axis=1) > 0.8 * parts.sum(axis=1)).tolist()


def test_a_frequency_weight_below_two_is_a_single_row():
    X, y = np.c_[np.arange(50) == 0].astype(float), np.sin(np.arange(50.0))
    weight = np.full(50, 1.9)
    with pytest.warns(UserWarning, match="single row decides most of 'x0':"):
        summary(
            LinearRegression().fit(X, y, weight),
            X,
            y,
            sample_weight=weight,
            weight_kind="frequency",
            method="robust",
        )


def test_other_data_is_noticed_in_a_small_target_beside_a_large_one():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 2))
    Y = (3 * X + rng.normal(size=(200, 2))) * [1e5, 1]
    model = LinearRegression().fit(X, Y)
    assert not summary(model, X, Y).problems
    with pytest.raises(ValueError, match="not fitted on this data"):
        summary(model, X, Y * [1, -1])


@pytest.mark.parametrize("method", ["robust", "bootstrap"])
def test_a_handful_of_groups_gives_a_warning(method):
    rng = np.random.default_rng(0)
    features, target = rng.normal(size=(90, 2)), rng.normal(size=90)
    model, options = LinearRegression().fit(features, target), {"method": method, "n_resamples": 20}
    with pytest.warns(UserWarning, match="only 9 groups"):
        summary(model, features, target, groups=np.arange(90) % 9, **options)
    assert "there are 10" in str(
        summary(model, features, target, groups=np.arange(90) % 10, **options)
    )


def test_a_quiet_group_keeps_its_robust_error_beside_a_very_noisy_one():
    is_noisy, noise = np.arange(200) % 2 == 1, np.random.default_rng(0).normal(size=200)
    X, y = 1.0 * np.c_[is_noisy, ~is_noisy], np.where(is_noisy, 1e8, 1) * noise
    report = summary(LinearRegression(fit_intercept=False).fit(X, y), X, y, method="robust")
    assert_allclose(report.std_error[1], y[~is_noisy].std() / 10)
