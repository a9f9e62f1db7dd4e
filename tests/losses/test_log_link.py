"""The gamma, Tweedie and negative binomial losses, against their distributions."""

import mpmath
import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import stats
from scipy.integrate import quad
from sklearn.metrics import mean_tweedie_deviance

from sklearn_linear_edu import GeneralizedRegressor
from sklearn_linear_edu.exceptions import SeparationWarning
from sklearn_linear_edu.losses import Gamma, NegativeBinomial, Poisson, Tweedie

rng = np.random.default_rng(0)
X = rng.normal(size=(400, 3))
MEAN = np.exp(1 + X @ [0.5, -0.3, 0])
COUNTS = rng.poisson(MEAN * rng.gamma(2, 1 / 2, 400))
AMOUNTS = rng.gamma(3, MEAN / 3)


def log_density(loss, y, mu, precision):
    y, precision = np.array(y, float), np.array(precision, float)
    return -precision * loss.value(np.log(mu) + 0 * y, y) - loss.likelihood.log_normalizer(
        y, precision
    )


@pytest.mark.parametrize("power", [1, 1 + 1e-9, 1.2, 1.5, 1.9, 2])
def test_the_loss_is_half_the_deviance(power):
    y = AMOUNTS if power == 2 else COUNTS * AMOUNTS
    expected = mean_tweedie_deviance(y, MEAN, power=round(power, 5)) / 2
    assert Tweedie(power).value(np.log(MEAN), y).mean() == pytest.approx(expected, rel=1e-7)


@pytest.mark.parametrize("theta", [1e-6, 0.3, 50.0, 1e12])
@pytest.mark.parametrize("y", [0, 1, 7, 10**9])
def test_the_negative_binomial_keeps_its_digits_at_any_score(theta, y):
    def exact(z):
        mu, t = mpmath.exp(z), mpmath.mpf(theta)
        return (y * mpmath.log(y / mu) if y else 0) - (y + t) * mpmath.log((y + t) / (mu + t))

    z = np.log(max(y, 1)) + np.array([-5000, -40, -1e-3, 1e-3, 3, 800, 5000])
    with mpmath.workdps(2500), np.errstate(over="raise", invalid="raise"):
        expected = [float(exact(mpmath.mpf(each))) for each in z]
        assert_allclose(NegativeBinomial(theta).value(z, y + 0 * z), expected, rtol=1e-9)


def test_the_densities_are_scipys():
    y, mu = np.arange(1.0, 9), 3.2
    assert_allclose(log_density(Gamma(), y, mu, 2.5), stats.gamma.logpdf(y, 2.5, scale=mu / 2.5))
    assert_allclose(log_density(Poisson(), y / 4, mu, 4), stats.poisson.logpmf(y, 4 * mu))
    expected = stats.nbinom.logpmf(y - 1, 1.3, 1.3 / (1.3 + mu))
    assert_allclose(log_density(NegativeBinomial(1.3), y - 1, mu, 1), expected)


@pytest.mark.parametrize(("power", "precision"), [(1.2, 0.5), (1.5, 0.05), (1.5, 3000), (1.6, 2)])
def test_the_tweedie_density_has_the_right_mass_variance_and_quantiles(power, precision):
    loss, mu = Tweedie(power), 3.0
    variance, at_zero = mu**power / precision, np.exp(log_density(loss, [0], mu, precision))[0]

    def integral(f, end=mu + 40 * variance**0.5):
        def integrand(y):
            return f(y) * np.exp(log_density(loss, [y], mu, precision))[0]

        return at_zero * f(0) + quad(integrand, 0, end, points=[min(mu, end / 2)], limit=200)[0]

    assert integral(lambda y: 1) == pytest.approx(1, rel=1e-6)
    assert integral(lambda y: (y - mu) ** 2) == pytest.approx(variance, rel=1e-5)
    (upper,) = loss.likelihood.quantile(0.975, np.array([mu]), precision, 0.0)
    assert integral(lambda y: 1, upper) == pytest.approx(0.975, rel=1e-5)


@pytest.mark.parametrize("loss", ["gamma", "tweedie"])
@pytest.mark.parametrize("penalty", ["l2", "l1"])
@pytest.mark.parametrize("unit", [1e-30, 1e30])
def test_the_default_fit_does_not_depend_on_the_units_of_y(loss, penalty, unit):
    y, model = (
        AMOUNTS * (COUNTS + (loss == "gamma")),
        GeneralizedRegressor(loss=loss, penalty=penalty),
    )
    assert_allclose(model.fit(X, unit * y).predict(X), unit * model.fit(X, y).predict(X), rtol=1e-6)


def test_theta_is_the_maximum_likelihood_estimate():
    model = GeneralizedRegressor(0, loss="negative_binomial").fit(X, COUNTS)
    theirs = sm.NegativeBinomial(COUNTS, sm.add_constant(X)).fit(method="newton", disp=0).params
    assert_allclose([model.intercept_, *model.coef_, 1 / model.loss_.theta], theirs, atol=1e-6)
    assert model.loss == "negative_binomial"


def test_each_target_has_its_own_theta_and_weights_repeat_rows():
    Y, repeats = np.c_[COUNTS, COUNTS**2], np.arange(400) % 3
    model = GeneralizedRegressor(0, loss="negative_binomial")
    alone = [model.fit(X.repeat(repeats, 0), y.repeat(repeats)).loss_.theta for y in Y.T]
    assert_allclose(model.fit(X, Y, sample_weight=repeats).loss_.theta, alone, rtol=1e-5)


def test_counts_that_vary_too_little_give_the_poisson_fit():
    y = rng.binomial(20, MEAN / MEAN.max() / 2 + 0.3)
    model = GeneralizedRegressor(0, loss="negative_binomial").fit(X, y)
    assert model.loss_.theta > 1e8
    assert_allclose(model.coef_, GeneralizedRegressor(0, loss="poisson").fit(X, y).coef_, atol=1e-7)


def test_theta_is_found_for_counts_in_the_millions():
    y = rng.poisson(1e7 * MEAN * rng.gamma(1e6, 1e-6, 400))
    model = GeneralizedRegressor(0, loss="negative_binomial").fit(X, y)
    assert model.loss_.theta == pytest.approx(1e6, rel=0.25)


def test_a_stream_of_single_rows_estimates_theta():
    model = GeneralizedRegressor(loss="negative_binomial")
    for n in [*range(400)] * 2:
        model.partial_fit(X[[n]], COUNTS[[n]])
    assert 1 < model.loss_.theta < 3


@pytest.mark.parametrize("loss", ["tweedie", "negative_binomial"])
def test_a_category_of_zeros_is_separation(loss):
    rare = np.arange(400) < 5
    with pytest.warns(SeparationWarning, match="column 3"):
        GeneralizedRegressor(0, loss=loss).fit(np.c_[X, rare], COUNTS * ~rare)


@pytest.mark.parametrize(
    ("loss", "y", "message"),
    [
        (Gamma(), COUNTS, 'above 0, but y holds 0. For amounts that can be 0, use "tweedie"'),
        (Tweedie(), -AMOUNTS, "0 or more"),
        (Tweedie(2), COUNTS, "above 0 at power=2"),
        (Tweedie(2.5), AMOUNTS, "from 1 to 2, outside which the loss is not convex"),
        (Tweedie("high"), AMOUNTS, "from 1 to 2"),
        (NegativeBinomial(), -COUNTS, "0 or more"),
        (NegativeBinomial(0), COUNTS, 'theta must be above 0, or "auto"'),
    ],
)
def test_targets_and_constants_outside_their_range_are_refused(loss, y, message):
    with pytest.raises(ValueError, match=message):
        GeneralizedRegressor(loss=loss).fit(X, y)
