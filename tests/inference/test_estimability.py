"""Predictions have a posterior even where collinear weights have none."""

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, SplineTransformer, StandardScaler

from sklearn_linear_edu import GeneralizedRegressor, LinearRegression, LogisticRegression, Ridge
from sklearn_linear_edu.inference import posterior

rng = np.random.default_rng(0)
X, NEW = rng.uniform(0, 6, (200, 2)), rng.uniform(-1, 7, (20, 2))
Y = np.sin(X[:, 0]) + rng.normal(size=200)


@pytest.mark.parametrize("noise", [True, False])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("scaler", ["passthrough", StandardScaler()])
def test_splines_have_statsmodels_interval(scaler, dtype, noise):
    model = make_pipeline(SplineTransformer(), scaler, LinearRegression()).fit(X.astype(dtype), Y)
    found = posterior(model, X.astype(dtype), Y).predict_interval(NEW.astype(dtype), noise=noise)
    basis = SplineTransformer(include_bias=False).fit(X)
    A, B = (sm.add_constant(basis.transform(each)) for each in (X, NEW))
    expected = sm.OLS(Y, A).fit().get_prediction(B).conf_int(obs=noise)
    assert_allclose(found, expected, atol=1e-8 if dtype == np.float64 else 1e-3)


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (LinearRegression(), np.c_[Y, Y**2]),
        (GeneralizedRegressor(0, loss="poisson"), rng.poisson(2, 200)),
        (LogisticRegression(0), Y > 0),
        (LogisticRegression(0), np.digitize(Y, [-0.5, 0.5])),
    ],
)
def test_every_level_of_a_category_or_all_but_one(model, y):
    levels, intervals = X // 2, []
    for encoder in OneHotEncoder(drop="first"), OneHotEncoder(handle_unknown="ignore"):
        belief = posterior(make_pipeline(encoder, model).fit(levels, y), levels, y)
        intervals.append(belief.predict_interval(levels[:5]))
    assert_allclose(*intervals, atol=3e-3 if len(np.unique(y)) == 3 else 1e-6)
    with pytest.raises(ValueError, match=r"row 1 of X.*not estimable"):
        belief.predict_interval([[0, 1], [0, 9]])


@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
@pytest.mark.parametrize(("slope", "shift"), [(0, 0), (0, 7), (1, 0), (2, 5)])
def test_a_row_that_breaks_the_pattern_is_refused(slope, shift, unit):
    wide, new = (np.c_[each, unit * (slope * each.sum(axis=1) + shift)] for each in (X, NEW))
    belief = posterior(LinearRegression().fit(wide, Y), wide, Y)
    expected = posterior(LinearRegression().fit(X, Y), X, Y).predict_interval(NEW)
    assert_allclose(belief.predict_interval(new), expected, atol=1e-7)
    new[3, 2] += unit * 1e-3
    with pytest.raises(ValueError, match=r"row 3 of X.*'x2'"):
        belief.predict_interval(new)
    assert np.isfinite(posterior(Ridge().fit(wide, Y), wide, Y).predict_interval(new)).all()


def test_undetermined_weights_have_no_variance():
    twice = X[:, [0, 1, 1]]
    belief = posterior(LinearRegression().fit(twice, Y), twice, Y)
    with pytest.warns(UserWarning, match="'x1', 'x2' are collinear"):
        std, covariance, _ = belief.std, belief.covariance, belief.sample()
    assert_allclose(std[:2], posterior(LinearRegression().fit(X, Y), X, Y).std[:2])
    assert np.isnan(std[2:]).all() and np.isfinite(covariance).sum() == 4
