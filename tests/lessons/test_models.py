"""The claims of the lessons on models and on judging them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx
from scipy import stats
from sklearn.base import clone
from sklearn.metrics import fbeta_score, get_scorer, roc_auc_score
from sklearn.model_selection import cross_val_score

from sklearn_linear_edu import GeneralizedRegressor, Lasso, LogisticRegression, Ridge
from sklearn_linear_edu.exceptions import SeparationWarning
from sklearn_linear_edu.metrics import confusion_rates


def test_overfitting(lesson):
    s = lesson(7)
    assert s.features.round(2).tolist() == [0.37, 1, 0.37]
    few, some, many = (s.error(fit, s.X, s.y) for fit in s.fits.values())
    assert few > 5 * 0.09 and many < some / 5
    weights = s.fits[18][-1].coef_
    assert np.abs(weights).max() > 1000 * np.abs(s.fits[6][-1].coef_).max()
    assert (weights[1:] * weights[:-1] < 0).mean() > 0.9
    assert s.training[-1] < s.training[0] / 20 and s.training.argmin() == len(s.sizes) - 1
    assert 0.09 < s.validation.min() < 0.7 * min(s.validation[[0, -1]])
    results = s.search.cv_results_
    mean, error = (
        results["mean_test_score"],
        results["std_test_score"] / 2,
    )  # it divides by 5, not 4
    assert (mean >= mean.max() - error[mean.argmax()]).sum() >= 3


def test_bias_and_variance(lesson):
    s = lesson(8)
    assert s.by_hand == approx((1, 2 / 3, 5 / 3))
    stiff, flexible = s.results[3], s.results[17]
    assert stiff.bias2 > 10 * stiff.variance and flexible.variance > 10 * flexible.bias2
    bias2, variance, noise, total = s.curves("bias")
    assert (
        (np.diff(variance) > 0).all() and (np.diff(bias2[:5]) < 0).all() and bias2[4:].max() < 0.01
    )
    assert 0 < total.argmin() < len(total) - 1
    assert_allclose(noise, 0.09, rtol=0.1)
    assert s.larger[12].variance == approx(s.results[12].variance / 10, rel=0.2)
    assert s.larger[3].bias2 == approx(stiff.bias2, rel=0.05)
    assert s.says(f"{0.1**2:.2f} f^2", f"removes {1 - 0.9**2:.0%}")


def test_ridge_and_lasso(lesson):
    s = lesson(9)
    grid = np.linspace(0, 1, 200)[:, None]
    none, small, large = (model.predict(grid) for model in s.smoothed.values())
    errors = [np.mean((z - np.sin(2 * np.pi * grid[:, 0])) ** 2) for z in (none, small, large)]
    assert errors[1] < min(errors[0], errors[2]) / 2 and np.ptp(large) < 1
    for strength, found in s.by_search.items():
        assert found == approx((2 / (1 + strength), max(2 - strength, 0)), abs=1e-3)
    X = np.array([[1.0], [-1.0]])  # the mean loss is (w - 2)^2 / 2, and N is 2
    assert Ridge(2 * 0.5).fit(X, 2 * X[:, 0]).coef_ == approx(2 / 1.5)
    assert Lasso(0.5).fit(X, 2 * X[:, 0]).coef_ == approx(1.5)
    assert (s.ridge.coef_ > 0.3).all() and s.lasso.coef_[1] == 0 < s.lasso.coef_[0]
    assert s.paths["Ridge"].coefs.all() and s.measurements.shape == (178, 12)
    strongest = next(weights for weights in s.paths["Lasso"].coefs if weights.any())
    assert [s.wine.feature_names[1 + j] for j in np.flatnonzero(strongest)] == ["proline"]
    lasso, net = map(np.array, s.weights.values())
    assert np.ptp(lasso[:, :3], axis=1).min() > 0.5 and len(set(lasso.argmax(axis=1))) == 3
    assert np.ptp(net[:, :3], axis=1).max() < 0.05 and not net[:, 3].any()


def test_likelihood(lesson):
    s = lesson(10)
    p = np.linspace(0, 1, 101)
    assert p[(p**3 * (1 - p)).argmax()] == 0.75
    assert_allclose(s.gaussian(p, 0.3), stats.norm.pdf(p, scale=0.3))
    assert_allclose([s.slopes[s.likelihood.argmax()], s.least_squares], 29 / 14, atol=1e-3)
    assert_allclose([s.slopes[s.slopes_posterior.argmax()], *s.ridge.coef_], 29 / 18, atol=1e-3)
    assert s.says(f"{29 / 18:.3f}") and s.strength == approx(s.sigma**2 / s.tau**2)
    fair, bent = 900 * 0.5**4, 100 * 0.75**3 * 0.25
    assert s.says(f"= {fair:.0f}$", f"= {bent:.0f}$", f"about {bent / (fair + bent):.0%}")
    under_laplace = s.likelihood * stats.laplace.pdf(s.slopes, scale=0.25)
    lasso = Lasso(1 / 0.25 / 3, fit_intercept=False).fit(s.x[:, None], s.y)
    assert s.slopes[under_laplace.argmax()] == approx(lasso.coef_[0], abs=1e-3)
    curve, new_y = (np.diff(band)[:, 0] for band in (s.for_the_curve, s.for_a_new_y))
    at_data = curve[np.searchsorted(s.grid[:, 0], s.X[:, 0])]
    assert (new_y > curve).all() and curve[110] > 3 * at_data.max()
    gaussian, laplace = s.curves("priors")
    assert laplace[200] > gaussian[200] and laplace[0] > gaussian[0]


def test_logistic_regression(lesson):
    s = lesson(11)
    assert s.says(f"0.9 costs {-np.log(0.9):.2f}", f"0.01 costs {-np.log(0.01):.1f}")
    assert_allclose([s.updates[0].gradient, s.updates[0].weights], [[-0.5, 0], [0.5, 0]])
    assert_allclose(s.updates[1].weights, s.w)
    odds = np.divide(*s.by_study.predict_proba([[3], [4]]).T[::-1])
    assert odds[1] / odds[0] == approx(np.exp(s.by_study.coef_.item()))
    convex, plateau = (s.curves("saturation", panel)[0] for panel in (0, 1))
    assert np.diff(convex, 2).min() > 0 > np.diff(plateau, 2).min()
    assert np.abs(np.diff(convex)).argmax() == 0
    log_loss, squared = s.descents
    assert log_loss.coef_.item() == approx(np.log(3), abs=1e-3) and squared.coef_.item() < -5.5
    rows = np.array([[1.0]] * 4 + [[-1.0]] * 4), [1, 1, 1, 0, 0, 0, 0, 1]
    faster = clone(squared).set_params(learning_rate=10)
    assert faster.fit(*rows, coef_init=[-6]).coef_.item() == approx(np.log(3), abs=1e-3)
    assert faster.fit(*rows, coef_init=[-10]).coef_.item() < -9.5
    assert clone(log_loss).fit(*rows, coef_init=[-10]).coef_.item() == approx(np.log(3), abs=1e-3)
    assert s.by_study.classes_[1] == "pass" and 700 < np.log(np.finfo(float).max) < 710
    with pytest.raises(ValueError, match="not convex"):
        clone(squared).set_params(tol="auto").fit(*rows)
    assert -s.unpenalized.intercept_[0] / s.unpenalized.coef_.item() == approx(2, abs=0.05)
    growing, levelled = s.curves("separable", 1)
    assert (np.diff(growing[10:]) > 0).all() and growing[-1] > 1.2 * growing[5000]
    assert levelled[-1] == approx(levelled[5000], rel=1e-3)
    assert [each.category for each in s.caught] == [SeparationWarning]


def test_many_classes(lesson):
    s = lesson(12)
    assert s.says(f"total is {np.exp(s.scores).sum():.2f}")
    assert_allclose(
        [s.probabilities(s.scores + c) for c in (0, 1000)], [[0.2, 0.2, 0.53, 0.07]] * 2, atol=5e-3
    )
    assert s.difference < 1e-12
    gradient = LogisticRegression(0).gradient(
        [[2.0]] * 3, [0, 1, 2], [1, 0, 0], coef=np.zeros((3, 1))
    )
    assert_allclose(gradient[0].ravel(), [-4 / 3, 2 / 3, 2 / 3])
    claims = s.one_vs_rest.decision_function([[0, 1.5], [-6, 4], [6, 4], [0, -3]]) > 0
    assert claims.sum(axis=1).tolist() == [0, 2, 2, 2]
    anywhere = np.random.default_rng(0).uniform([-6, -3], [6, 7], (2000, 2))
    assert np.mean(s.joint.predict(anywhere) == s.one_vs_rest.predict(anywhere)) > 0.97
    logistic, bayes = s.errors.values()
    assert (bayes[:2] < logistic[:2]).all() and (logistic[-2:] < bayes[-2:]).all()
    stronger = [
        LogisticRegression(10).fit(*s.draw(60)).score(s.X_test, s.y_test) for _ in range(15)
    ]
    assert 1 - np.mean(stronger) < bayes[0]


def test_evaluation(lesson):
    s = lesson(13)
    precision, recall = s.by_hand[0.2]
    F2 = 5 * precision * recall / (4 * precision + recall)
    assert fbeta_score(s.labels, s.p >= 0.2, beta=2) == approx(F2)
    assert s.by_hand[0.5] == approx((2 / 3, 2 / 3)) and roc_auc_score(s.labels, s.p) == approx(
        2 / 3
    )
    known = confusion_rates(s.y_test, s.model.predict(s.X_test))
    for name in "precision", "recall", "accuracy", "f1":
        known[name] = get_scorer(name)(s.model, s.X_test, s.y_test)
    table = {name.split(" (")[0].lower().replace(" ", "_"): v for name, (_, v) in s.rates.items()}
    assert table == approx(known) and s.FP != s.FN and len(s.y) == 569
    assert_allclose(np.reshape(list(table.values())[:8], (4, 2)).sum(axis=1), 1)
    assert (np.diff(s.recall) <= 0).all() and s.precision[-1] > s.precision[0]
    lower, usual = ((s.probability >= t) for t in (0.1, 0.5))
    assert lower[s.y_test].sum() > usual[s.y_test].sum() and lower[~s.y_test].sum() > s.FP
    pairs = s.probability[s.y_test][:, None] > s.probability[~s.y_test]
    assert s.roc.roc_auc == approx(pairs.mean())


def test_other_losses(lesson):
    s = lesson(16)
    assert s.best == approx({"squared": 22, "absolute": 3})
    squared, huber, quantile, lasso, groups = s.fits.values()
    assert abs(squared.coef_[0] - 2) > 0.5 > 5 * abs(huber.coef_[0] - 2)
    assert abs(quantile.coef_[0] - 2) < 0.25 and abs(s.own.coef_[0] - 2) < 0.1
    assert np.mean(s.y < quantile.predict(s.X)) == approx(0.9, abs=0.04)
    assert_allclose(s.on_near, s.on_all, atol=1e-4)
    assert s.near.mean() < 0.5 and not hasattr(s.svm, "predict_proba")
    assert s.message.startswith("WithAMistake.derivative gives")
    assert np.flatnonzero(lasso.coef_).tolist() == [0, 2]
    assert np.flatnonzero(groups.coef_).tolist() == [0, 1, 2]
    assert s.model.converged_ and s.model.coef_[1] == 0 and s.model.coef_[0] > 1


def test_counts_and_rates(lesson):
    s = lesson(17)
    assert s.line.predict([[0]]) < 0 < s.poisson.predict([[0]])
    assert_allclose(np.exp([s.w, [s.two_groups.coef_[0], s.two_groups.intercept_]]), [[3, 0.2]] * 2)
    (low, high), (lower, higher) = s.report.conf_int[1:]
    assert low < 0.5 < high and lower < 0 < higher
    assert (high - low) / 2 == approx(1.96 * s.report.std_error[1], rel=1e-3)
    A = np.c_[np.ones(500), s.X[:, :2]]
    mu = np.exp(A @ s.report.coef + s.X[:, 2])
    assert_allclose(s.report.std_error**2, np.linalg.inv(A.T * mu @ A).diagonal())
    assert np.std(s.weights) == approx(s.report.std_error[1], rel=0.1)
    assert s.says(f"is {s.report.coef[1]:.3f} and its standard error {s.report.std_error[1]:.3f}")
    assert s.says(f"from {low:.2f} to {high:.2f}") and s.report.p_value[2] > 0.3
    assert s.wrong.std_error[1] < 0.7 * s.spreads[0]
    assert s.right.std_error[1] == approx(s.spreads[1], rel=0.15)
    assert "overdispersion" in str(s.caught[0].message)
    assert s.right.std_error[1] > s.wrong.std_error[1]
    for loss in "gamma", "tweedie":
        assert GeneralizedRegressor(loss=loss).fit([[0], [1]], [1, 2]).predict([[-50]]) > 0


def test_project(lesson):
    s = lesson(18)
    assert s.data.data.shape == (442, 10) and s.says(f"with {len(s.y)} rows")
    assert s.X.std(axis=0).max() > 50 * s.X.std(axis=0).min()
    correlations = np.corrcoef(s.X.T, s.y)
    assert [s.names[j] for j in np.abs(correlations[-1, :-1]).argsort()[-2:]] == ["s5", "bmi"]
    assert correlations[4, 5] > 0.85
    assert s.with_products(Ridge()).fit(s.X, s.y)[-1].n_features_in_ == 65
    mean, plain, products, *penalized = s.errors.values()
    assert plain < 0.75 * mean and products > plain + 5
    by_fold = cross_val_score(s.simple["least squares"], s.X, s.y, **s.judged_by)
    assert np.abs(np.array(penalized) - plain).max() < 0.5 < np.ptp(by_fold)
    assert [s.names[j] for j in np.abs(s.chosen[-1].coef_).argsort()[-2:]] == ["s5", "bmi"]
    assert 4 <= len(s.kept) <= 6 and len(s.search.cv_results_["params"]) == 100
    expected = -s.search.cv_results_["mean_test_score"][s.search.best_index_]
    assert s.test_error == approx(expected, rel=0.05) and s.says(f"RMSE is {s.test_error:.0f}")
    assert 0.3 < s.chosen.score(s.X_test, s.y_test) < 0.5
    assert s.says(f"from {s.data.target.min():.0f} to {s.data.target.max():.0f}")
