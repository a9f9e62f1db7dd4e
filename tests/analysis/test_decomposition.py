import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.dummy import DummyRegressor
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import ExtraTreeRegressor

from sklearn_linear_edu import LogisticRegression, Ridge
from sklearn_linear_edu.analysis import bias_variance

X = np.linspace(-1, 1, 20)[:, None]
y = 3 * X[:, 0] + np.random.default_rng(0).normal(size=20)


def truth(X):
    return 3 * X[:, 0]


def sampler(rng):
    return X, truth(X) + rng.normal(0, 0.5, 20)


def test_ridge_matches_its_formulas():
    # With alpha = sum x^2 the slope is halved, and its variance is sigma^2 / (4 sum x^2).
    model = Ridge(float((X**2).sum()), fit_intercept=False)
    parts = bias_variance(model, X, sampler=sampler, truth=truth, n_rounds=400, random_state=0)
    assert parts.bias2 == pytest.approx(1.5**2 * (X**2).mean(), rel=0.02)
    assert parts.variance == pytest.approx(0.25 / (4 * 20), rel=0.2)  # 3 standard errors
    assert parts.noise == pytest.approx(0.25, rel=0.05)
    assert parts.error == pytest.approx(((parts.predictions - truth(X)) ** 2).mean() + parts.noise)
    assert not hasattr(model, "coef_")


def test_bootstrap_scores_only_unseen_rows():
    # One neighbour reproduces each row that it has seen, and no other.
    parts = bias_variance(KNeighborsRegressor(1), X, y, n_rounds=40, random_state=0)
    assert not (parts.predictions == y).any()
    assert parts.error == pytest.approx(np.nanmean((parts.predictions - y) ** 2, axis=0).mean())
    assert np.isnan(parts.noise)
    assert "noise is inside the bias" in str(parts)


def test_seed_fixes_the_result_for_any_n_jobs():
    def run(seed, n_jobs=None):
        return bias_variance(
            ExtraTreeRegressor(), X, y, n_rounds=8, n_jobs=n_jobs, random_state=seed
        )

    with parallel_config("threading"):
        assert_array_equal(run(1).predictions, run(1, 2).predictions)
    assert run(1).variance != run(2).variance


@pytest.mark.parametrize(
    ("model", "data", "target"),
    [
        (Ridge(), X.tolist(), y.tolist()),
        (Ridge(), sparse.coo_matrix(X), y[:, None]),
        (Ridge(), pd.DataFrame({"x": X[:, 0]}, index=range(20, 0, -1)), pd.Series(y)),
        (Ridge(), X, np.column_stack([y, -y])),
        (GridSearchCV(Ridge(), {"alpha": [1, 1e5]}).fit(X, y), X, y),
    ],
)
def test_any_container(model, data, target):
    a = bias_variance(Ridge(), X, y, n_rounds=10, random_state=0)
    b = bias_variance(model, data, target, n_rounds=10, random_state=0)
    assert_allclose([b.bias2, b.variance], [a.bias2, a.variance])


def test_a_truth_that_returns_a_column_does_not_broadcast():
    a, b = (
        bias_variance(DummyRegressor(), X, sampler=sampler, truth=f, n_rounds=5, random_state=0)
        for f in (truth, lambda X: 3 * X)
    )
    assert_allclose([b.bias2, b.variance, b.noise], [a.bias2, a.variance, a.noise])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "Give either"),
        ({"sampler": sampler}, "Give either"),
        ({"truth": truth}, "Give either"),
        ({"y": y, "n_rounds": 1}, "n_rounds"),
        ({"y": y[:5]}, "inconsistent"),
        ({"y": y * np.nan}, "NaN"),
        ({"y": y, "sampler": lambda rng: X}, "pair"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        bias_variance(Ridge(), X, **arguments)


def test_classifiers_are_refused():
    with pytest.raises(TypeError, match="regressor"):
        bias_variance(LogisticRegression(), X, y > 0)
