import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from sklearn_linear_edu import ElasticNet, Lasso, LinearRegression, LogisticRegression, Ridge
from sklearn_linear_edu.inference import summary


@pytest.mark.parametrize(
    ("model", "kind"),
    [
        (Ridge(30, penalty_factor=[0, 1, 2]), "real"),
        (ElasticNet(0.05), "real"),
        (LinearRegression(positive=True), "real"),
        (LogisticRegression(l1_ratio=1, class_weight={0: 1, 1: 3}), "two"),
        (LogisticRegression(), "three"),
    ],
)
def test_equals_refits_on_copied_rows(data, repeats, model, kind):
    X, y = data[0], data[1][kind]
    report = summary(
        model.fit(X, y, repeats),
        X,
        y,
        sample_weight=repeats,
        weight_kind="frequency",
        n_resamples=10,
    )
    random, present, draws = np.random.RandomState(0), np.flatnonzero(repeats), []
    for _ in range(10):
        rows = present.repeat(random.multinomial(repeats.sum(), repeats[present] / repeats.sum()))
        fit = clone(model).fit(X[rows], y[rows])
        theta = np.column_stack([np.atleast_1d(fit.intercept_), np.atleast_2d(fit.coef_)])
        draws.append(theta[1:] - theta[0] if kind == "three" else theta[0])
    ends = np.moveaxis(np.quantile(draws, [0.025, 0.975], axis=0), 0, -1)
    assert_allclose(report.conf_int, ends, rtol=1e-6)
    assert_allclose(report.std_error, np.std(draws, axis=0, ddof=1), rtol=1e-6)
    assert report.method == "bootstrap" and np.isnan(report.p_value).all()
    assert "p_value" not in report.to_frame()
    if report.selection_frequency is not None:
        assert_array_equal(report.selection_frequency, np.mean(np.array(draws) != 0, axis=0))


def test_agrees_with_the_sandwich(data):
    X, y = data[0], data[1]["real"]
    model = LinearRegression().fit(X, y)
    drawn = summary(model, X, y, method="bootstrap", n_resamples=500)
    assert_allclose(drawn.std_error, summary(model, X, y, method="robust").std_error, rtol=0.1)


def test_selection_frequency_finds_the_true_features():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 80))
    y = 3 * X[:, 0] - 3 * X[:, 1] + rng.normal(size=60)
    model = Lasso(0.5).fit(X, y)
    report = summary(model, X, y, n_resamples=50)
    assert report.selection_frequency[:3].tolist() == [1, 1, 1]
    assert report.selection_frequency[3:].mean() < 0.05
    assert report.df == 1 + np.count_nonzero(model.coef_)


def test_ridge_counts_effective_weights(data):
    X, y = data[0], data[1]["real"]
    model = Ridge(50).fit(X, y)
    d = np.linalg.svd(X - X.mean(axis=0), compute_uv=False)
    df, report = 1 + (d**2 / (d**2 + 50)).sum(), summary(model, X, y, n_resamples=2)
    assert_allclose(report.df, df)
    assert_allclose(report.noise_variance, ((y - model.predict(X)) ** 2).sum() / (300 - df))
    assert report.selection_frequency is None


def test_the_seed_decides(data):
    X, y = data[0], data[1]["real"]
    model = Ridge().fit(X, y)
    a, b = (summary(model, X, y, n_resamples=5).conf_int for _ in range(2))
    assert_array_equal(a, b)
    assert (a != summary(model, X, y, n_resamples=5, random_state=1).conf_int).all()


def test_resamples_with_no_estimate_are_named(data):
    X, alone = data[0], np.arange(300) == 0
    with pytest.warns(UserWarning, match="lacked a class"):
        summary(LogisticRegression().fit(X, alone), X, alone, n_resamples=20)
    X, y = np.column_stack([X, alone]), data[1]["real"]
    with pytest.warns(UserWarning, match="column that was constant"):
        summary(LinearRegression().fit(X, y), X, y, method="bootstrap", n_resamples=20)
    X, y = np.arange(20.0)[:, None], [0] * 9 + [1, 0] + [1] * 9
    with pytest.warns(UserWarning, match="were separable"):
        summary(LogisticRegression(0).fit(X, y), X, y, method="bootstrap", n_resamples=10)
