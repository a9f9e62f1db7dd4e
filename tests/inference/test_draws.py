"""Errors for rows that come in groups or from a survey, and the whole covariance."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_linear_edu import GeneralizedRegressor, LinearRegression, LogisticRegression, Ridge
from sklearn_linear_edu.inference import summary

rng = np.random.default_rng(0)
GROUPS = rng.integers(40, size=400)
X = rng.normal(size=(400, 2)) * [1, 5] + rng.normal(size=(40, 2))[GROUPS]
Y = X @ [0.5, -0.1] + rng.normal(size=40)[GROUPS] + rng.normal(size=400)
A, WEIGHT = sm.add_constant(X), rng.uniform(200, 5000, 400)
THREE, COUNTS = np.digitize(Y, [-1, 1]), rng.poisson(np.exp(Y / 3))
CLUSTERED = {"cov_type": "cluster", "cov_kwds": {"groups": GROUPS}}
PAIRS = [
    (LinearRegression(), sm.OLS, Y),
    (make_pipeline(StandardScaler(), LogisticRegression(0)), sm.Logit, 1 * (Y > 0)),
    (GeneralizedRegressor(0, loss="poisson"), sm.Poisson, COUNTS),
]


@pytest.mark.parametrize("model, peer, y", PAIRS)
def test_clusters_as_in_statsmodels(model, peer, y):
    report = summary(model.fit(X, y), X, y, groups=pd.Series(GROUPS).map("school {}".format))
    expected = peer(y, A).fit(**CLUSTERED)
    assert_allclose(report.covariance, expected.cov_params(), rtol=1e-5)
    assert_allclose(report.p_value, expected.pvalues, rtol=1e-3)
    assert "400 rows in 40 groups, with cluster-robust" in str(report)


def test_a_softmax_has_one_covariance():
    model, peer = LogisticRegression(0).fit(X, THREE), sm.MNLogit(THREE, A)
    assert_allclose(summary(model, X, THREE).covariance, peer.fit().cov_params(), rtol=1e-4)
    fitted = peer.fit()
    totals = pd.DataFrame(peer.score_obs(fitted.params.ravel("F"))).groupby(GROUPS).sum().to_numpy()
    expected = fitted.cov_params() @ totals.T @ totals @ fitted.cov_params() * 40 / 39 * 399 / 394
    assert_allclose(summary(model, X, THREE, groups=GROUPS).covariance, expected, rtol=1e-4)


@pytest.mark.parametrize("method", ["classical", "robust", "bootstrap"])
def test_each_target_has_its_own(method):
    both = np.c_[Y, COUNTS]
    report = summary(LinearRegression().fit(X, both), X, both, method=method, n_resamples=20)
    assert_allclose(np.einsum("kjj->kj", report.covariance), report.std_error**2)


def test_a_term_without_an_error_has_no_covariance():
    twice = np.c_[X, X[:, 1]]
    with pytest.warns(UserWarning, match="collinear"):
        known = np.isfinite(summary(LinearRegression().fit(twice, Y), twice, Y).covariance)
    assert known[:2, :2].all() and known.sum() == 4


def test_frequency_weights_repeat_rows_within_their_group():
    repeats = np.arange(400) % 3
    rows = np.repeat(np.arange(400), repeats)
    model = LinearRegression().fit(X, Y, repeats)
    assert_allclose(
        summary(
            model, X, Y, sample_weight=repeats, weight_kind="frequency", groups=GROUPS
        ).covariance,
        summary(model, X[rows], Y[rows], groups=GROUPS[rows]).covariance,
    )


@pytest.mark.parametrize("unit", [1, 1e-7])
@pytest.mark.parametrize("groups", [None, GROUPS])
def test_a_surveys_weights_at_any_scale(unit, groups):
    model, given = LinearRegression().fit(X, Y, unit * WEIGHT), {"sample_weight": unit * WEIGHT}
    report = summary(model, X, Y, weight_kind="sampling", groups=groups, **given)
    expected = sm.WLS(Y, A, WEIGHT).fit(**{"cov_type": "HC0"} if groups is None else CLUSTERED)
    assert_allclose(report.covariance, expected.cov_params())
    assert report.n_samples == 400 and np.isnan(report.aic)


@pytest.mark.parametrize("groups", [None, GROUPS])
def test_the_bootstrap_draws_what_was_drawn(groups):
    given = {"sample_weight": WEIGHT, "weight_kind": "sampling", "groups": groups}
    robust = summary(LinearRegression().fit(X, Y, WEIGHT), X, Y, **given)
    resampled = summary(Ridge().fit(X, Y, WEIGHT), X, Y, n_resamples=400, **given)
    assert_allclose(resampled.std_error, robust.std_error, rtol=0.15)


@pytest.mark.parametrize("alpha", [0, 1])
def test_the_reference_of_two_classes(alpha):
    labels = np.where(Y > 0, "good", "bad")
    model = LogisticRegression(alpha).fit(X, labels)
    usual, same, turned = (
        summary(model, X, labels, reference=each, n_resamples=20) for each in (None, "bad", "good")
    )
    assert str(same) == str(usual) and "Log-odds of class 'bad'" in str(turned)
    assert_allclose(turned.conf_int, -usual.conf_int[:, ::-1])
    assert_allclose(turned.covariance, usual.covariance)


@pytest.mark.parametrize(
    "given, message",
    [
        ({"groups": GROUPS[1:]}, "each of the 400"),
        ({"groups": np.zeros(400)}, "at least 2"),
        ({"groups": [None, *GROUPS[1:]]}, "missing"),
        ({"groups": [np.nan] + ["a"] * 399}, "missing"),
        ({"groups": pd.Series([pd.NA, *GROUPS[1:]])}, "missing"),
        ({"groups": [pd.NA, *GROUPS[1:]]}, "missing"),
        ({"groups": GROUPS, "method": "classical"}, "independent"),
        ({"weight_kind": "survey"}, "weight_kind"),
    ],
)
def test_mistakes_are_named(given, message):
    with pytest.raises(ValueError, match=message):
        summary(LinearRegression().fit(X, Y), X, Y, **given)


@pytest.mark.parametrize("model, y", [(LinearRegression(), Y), (LogisticRegression(0), THREE)])
def test_a_term_that_rests_on_one_group_has_no_error(model, y):
    groups = GROUPS // 4
    wider = np.c_[X, groups == 3]
    with pytest.warns(UserWarning, match="x2.* single group"):
        report = summary(model.fit(wider, y), wider, y, groups=groups)
    assert (np.isnan(report.p_value) == [False, False, False, True]).all()


def test_fixed_effects_leave_the_slopes_their_errors():
    wider = np.c_[X, np.eye(40)[GROUPS, 1:]]
    with pytest.warns(UserWarning, match="single group"):
        report = summary(LinearRegression().fit(wider, Y), wider, Y, groups=GROUPS)
    assert_allclose(
        report.std_error[1:3], sm.OLS(Y, sm.add_constant(wider)).fit(**CLUSTERED).bse[1:3]
    )
    assert np.isfinite(report.std_error).sum() == 2
