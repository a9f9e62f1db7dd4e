import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.linalg import block_diag
from scipy.optimize import minimize_scalar
from scipy.special import expit, softmax
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_linear_edu import Lasso, LinearRegression, LogisticRegression, Ridge
from sklearn_linear_edu.inference import alpha_from_prior, posterior, summary


def design(X, intercept=True):
    return np.column_stack([np.ones((len(X), int(intercept))), X])


def assert_covariance(actual, wanted):
    scale = np.outer(*[np.sqrt(np.diag(wanted))] * 2)
    assert_allclose(actual / scale, wanted / scale, atol=1e-7)


@pytest.mark.parametrize("held", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("n_rows", [300, 5])
def test_ridge_formula(data, repeats, n_rows, intercept, held):
    """With a repeated, a constant and a zero column, whose posterior is mostly their prior."""
    X = np.column_stack([data[0], data[0][:, 0], np.full(300, 2.0), np.zeros(300)])[:n_rows]
    y, s, f = data[1]["real"][:n_rows], repeats[:n_rows], np.array([1, 0, 2, 1, 3, 1])
    model = Ridge(4, penalty_factor=f, fit_intercept=intercept).fit(held(X), y, s)
    belief = posterior(
        model, held(X), y, sample_weight=s, weight_kind="frequency", noise_variance=2.5
    )
    A = design(X, intercept)
    C = 2.5 * np.linalg.inv(A.T * s @ A + 4 * np.diag(np.append([0] * intercept, f)))
    mean = C @ A.T @ (s * y) / 2.5
    assert_allclose(belief.mean, mean, atol=1e-8)
    assert_covariance(belief.covariance, C)
    assert_allclose(belief.std**2, np.diag(C))
    new = X[:4] + 1
    B = design(new, intercept)
    for noise in True, False:
        law = stats.norm(B @ mean, np.sqrt(np.diag(B @ C @ B.T) + 2.5 * noise))
        assert_allclose(belief.predict_interval(held(new), 0.9, noise).T, law.interval(0.9))


def test_no_prior_gives_the_classical_errors(data):
    X = data[0]
    for model, y in (LinearRegression(), data[1]["real"]), (LogisticRegression(0), data[1]["two"]):
        assert_allclose(posterior(model.fit(X, y), X, y).std, summary(model, X, y).std_error)


def test_predictive_intervals_cover_under_the_prior():
    rng, covered = np.random.default_rng(0), []
    alpha = alpha_from_prior("gaussian", scale=2, noise_variance=9)
    for _ in range(200):
        X = rng.normal(size=(30, 8))
        y = X @ rng.normal(0, 2, 8) + rng.normal(0, 3, 30)
        belief = posterior(Ridge(alpha).fit(X[:10], y[:10]), X[:10], y[:10], noise_variance=9)
        low, high = belief.predict_interval(X[10:]).T
        covered.append((low < y[10:]) & (y[10:] < high))
    assert 0.935 < np.mean(covered) < 0.965


def test_several_targets_are_independent(data):
    X, Y = data[0], np.column_stack([data[1]["real"], 50 * data[1]["three"]])
    both = posterior(Ridge().fit(X, Y), X, Y)
    each = [posterior(Ridge().fit(X, y), X, y) for y in Y.T]
    assert_covariance(both.covariance, block_diag(*(one.covariance for one in each)))
    assert_allclose(both.predict_interval(X)[:, 1], each[1].predict_interval(X))


def test_logistic(data):
    X, y = data[0][:40], data[1]["two"][:40]
    model = LogisticRegression(2).fit(X, y)
    belief, A, p = posterior(model, X, y), design(X), model.predict_proba(X)[:, 1]
    C = np.linalg.inv(A.T * p * (1 - p) @ A + np.diag([0, 2, 2, 2]))
    assert_covariance(belief.covariance, C)
    z, sd = model.decision_function(X), np.sqrt(np.diag(A @ C @ A.T))
    assert_allclose(belief.predict_interval(X).T, expit(stats.norm(z, sd).interval(0.95)))
    nodes, weights = np.polynomial.hermite_e.hermegauss(60)
    exact = expit(z[:, None] + sd[:, None] * nodes) @ weights / weights.sum()
    assert_allclose(belief.predict_proba(X), np.column_stack([1 - exact, exact]), atol=1e-5)


@pytest.mark.parametrize("intercept", [True, False])
def test_softmax_covariance(data, intercept):
    X, y = np.column_stack([data[0], np.full(300, 3.0)])[:60], data[1]["three"][:60]
    model = LogisticRegression(2, fit_intercept=intercept).fit(X, y)
    rows = zip(model.predict_proba(X), design(X, intercept), strict=True)
    H = sum(np.kron(np.diag(p) - np.outer(p, p), np.outer(a, a)) for p, a in rows)
    H += np.diag(np.tile([0] * intercept + [2] * 4, 3))
    assert_covariance(posterior(model, X, y).covariance, np.linalg.pinv(H, rcond=1e-12))


@pytest.mark.parametrize("multi_class", ["multinomial", "ovr"])
def test_class_probabilities_average_the_samples(data, multi_class):
    X, y = data[0][:40], data[1]["three"][:40]
    model = make_pipeline(StandardScaler(), LogisticRegression(multi_class=multi_class)).fit(X, y)
    belief = posterior(model, X, y)
    z = belief.sample(200_000, random_state=0) @ design(X[:3]).T
    p = softmax(np.log(expit(z)) if multi_class == "ovr" else z, axis=1)
    assert_allclose(belief.predict_proba(X[:3]), p.mean(axis=0).T, atol=2e-3)
    assert_allclose(belief.predict_interval(X[:3]), np.quantile(p, [0.025, 0.975], 0).T, atol=0.01)
    assert_allclose(belief.predict_proba(X[2:3]), belief.predict_proba(X[:3])[2:])


def test_samples(data):
    X, y = data[0], data[1]["real"]
    model = make_pipeline(StandardScaler(), Ridge(30)).fit(X, y)
    belief = posterior(model, X, y)
    assert_allclose(design(X) @ belief.mean, model.predict(X))
    draws = belief.sample(50_000, random_state=0)
    white = (draws - belief.mean) @ np.linalg.cholesky(np.linalg.inv(belief.covariance))
    assert_allclose(white.T @ white / len(white), np.eye(4), atol=0.02)
    assert_array_equal(belief.sample(3, random_state=1), belief.sample(3, random_state=1))


def test_a_later_fit_does_not_change_it(data):
    X, y = data[0], data[1]["real"]
    model = make_pipeline(StandardScaler(), Ridge()).fit(X, y)
    belief = posterior(model, X, y)
    before = belief.predict_interval(X)
    model.fit(5 * X, y)
    assert_array_equal(belief.predict_interval(X), before)


def test_refusals(data):
    X, y = data[0], data[1]["real"]
    for model in Lasso(), Ridge(positive=True):
        with pytest.raises(ValueError, match="needs an L2 penalty"):
            posterior(model.fit(X, y), X, y)
    twice = X[:, [0, 0]]
    with pytest.raises(ValueError, match="'x0', 'x1' are collinear"):
        posterior(LinearRegression().fit(twice, y), twice, y).predict_interval(X[:, :2])
    with pytest.raises(ValueError, match="Pass noise_variance"):
        posterior(LinearRegression().fit(X[:4], y[:4]), X[:4], y[:4])
    with pytest.raises(ValueError, match="noise_variance must be"):
        posterior(Ridge().fit(X, y), X, y, noise_variance=-1)
    with pytest.raises(TypeError, match="no class probabilities"):
        posterior(Ridge().fit(X, y), X, y).predict_proba(X)


@pytest.mark.parametrize(
    ("prior", "law", "model"),
    [("gaussian", stats.norm(0, 0.3), Ridge), ("laplace", stats.laplace(0, 0.3), Lasso)],
)
def test_alpha_from_prior_gives_the_map_estimate(data, prior, law, model):
    X, y = data[0][:30, :1], data[1]["real"][:30]
    best = minimize_scalar(lambda w: -stats.norm(w * X[:, 0], 2).logpdf(y).sum() - law.logpdf(w)).x
    for scale, options in [
        ("sum", {"scale": 0.3}),
        ("sum", {"variance": law.var()}),
        ("mean", {"scale": 0.3, "n_samples": 30}),
    ]:
        alpha = alpha_from_prior(prior, noise_variance=4, **options)
        fit = model(alpha, alpha_scale=scale, fit_intercept=False).fit(X, y)
        assert_allclose(fit.coef_, [best], rtol=1e-6)


@pytest.mark.parametrize(
    ("prior", "options", "message"),
    [
        ("cauchy", {"scale": 1}, "prior must be"),
        ("gaussian", {}, "either scale or variance"),
        ("gaussian", {"scale": 1, "variance": 1}, "either scale or variance"),
        ("laplace", {"scale": 0}, "scale must be"),
    ],
)
def test_bad_priors(prior, options, message):
    with pytest.raises(ValueError, match=message):
        alpha_from_prior(prior, **options)
