"""With no penalty, scaling changes no report."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from sklearn.compose import ColumnTransformer, make_column_selector, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.feature_selection import VarianceThreshold
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    MaxAbsScaler,
    MinMaxScaler,
    OneHotEncoder,
    PolynomialFeatures,
    RobustScaler,
    StandardScaler,
)

from sklearn_linear_edu import LinearRegression, LogisticRegression, Ridge
from sklearn_linear_edu.inference import summary


def assert_is_ols(report, X, y):
    theirs = sm.OLS(np.asarray(y), sm.add_constant(np.asarray(X, dtype=float))).fit()
    assert_allclose(report.coef, theirs.params, rtol=1e-7)
    assert_allclose(report.std_error, theirs.bse, rtol=1e-7)


def report_on(X, y, *steps):
    return summary(make_pipeline(*steps, LinearRegression()).fit(X, y), X, y)


@pytest.mark.parametrize("frame", [False, True])
@pytest.mark.parametrize(
    "steps",
    [
        [StandardScaler()],
        [StandardScaler(with_mean=False)],
        [StandardScaler(with_std=False)],
        [MinMaxScaler((-2, 5)), "passthrough", RobustScaler()],
        [RobustScaler(with_centering=False), MaxAbsScaler()],
        [make_pipeline(StandardScaler(), SimpleImputer()), FunctionTransformer()],
        [make_column_transformer((StandardScaler(), [0]), remainder=MinMaxScaler())],
        [make_column_transformer((StandardScaler(), slice(0, 2)), ("passthrough", [-1]))],
        [
            MinMaxScaler(),
            ColumnTransformer(
                [("a", RobustScaler(), [True, False, False]), ("none", PCA(), [])],
                remainder="passthrough",
                transformer_weights={"a": 7},
            ),
        ],
    ],
)
def test_scalers_are_undone(data, steps, frame):
    X, y = pd.DataFrame(data[0], columns=list("abc")) if frame else data[0], data[1]["real"]
    report = report_on(X, y, *steps)
    assert_is_ols(report, X, y)
    assert [name.split("__")[-1] for name in report.names[1:]] == (
        list("abc") if frame else ["x0", "x1", "x2"]
    )
    assert "original units" in report.units


@pytest.mark.parametrize("output", ["default", "pandas"])
@pytest.mark.parametrize("numbers", [["b", "c"], slice("b", "c"), make_column_selector("^[bc]$")])
def test_a_table_with_categories_in_a_search(data, numbers, output):
    X, y = pd.DataFrame(data[0], columns=list("abc")), data[1]["real"]
    X["kind"] = np.array(["p", "q", "r"])[data[1]["three"]]
    columns = ColumnTransformer(
        [
            ("cat", OneHotEncoder(drop="first", sparse_output=False), ["kind"]),
            ("num", make_pipeline(SimpleImputer(), StandardScaler()), numbers),
        ]
    )
    model = make_pipeline(columns, MaxAbsScaler(), Ridge()).set_output(transform=output)
    report = summary(GridSearchCV(model, {"ridge__alpha": [0, 1e6]}, cv=2).fit(X, y), X, y)
    assert report.names == ["intercept", "cat__kind_q", "cat__kind_r", "num__b", "num__c"]
    assert_is_ols(report, np.column_stack([X.kind == "q", X.kind == "r", X.b, X.c]), y)
    assert "original units" in report.units


def test_a_selector_keeps_the_units(data):
    X, y = data[0], data[1]["real"]
    report = report_on(X, y, StandardScaler(with_std=False), VarianceThreshold(0.1))
    assert_is_ols(report, X[:, :2], y)


def test_other_steps_are_named_and_later_scalers_undone(data):
    X, y = data[0], data[1]["real"]
    for step in PCA(2), PolynomialFeatures(include_bias=False), FunctionTransformer(np.tanh):
        report = report_on(X, y, StandardScaler(), step, MinMaxScaler())
        assert_is_ols(report, step.transform(StandardScaler().fit_transform(X)), y)
        assert f"StandardScaler then {type(step).__name__}" in report.units
        assert "original" not in report.units


def test_mixed_units(data):
    X, y = data[0], data[1]["real"]
    step = make_column_transformer((FunctionTransformer(np.log), [2]), (StandardScaler(), [0, 1]))
    report = report_on(X, y, step)
    assert_is_ols(report, np.column_stack([np.log(X[:, 2]), X[:, :2]]), y)
    assert "come out of FunctionTransformer; the rest in the units of X" in report.units


def test_a_scaler_that_clips_is_not_undone(data):
    X, y = data[0], data[1]["real"]
    assert "come out of MinMaxScaler" in report_on(X, y, MinMaxScaler(clip=True)).units


def test_centring_gives_an_intercept(data):
    X, y = data[0], data[1]["real"]
    model = make_pipeline(StandardScaler(), LinearRegression(fit_intercept=False)).fit(X, y)
    assert_allclose(sm.add_constant(X) @ summary(model, X, y).coef, model.predict(X))


def test_penalised_contrasts_reproduce_the_log_odds(data):
    X, y = data[0], data[1]["three"]
    model = make_pipeline(StandardScaler(), LogisticRegression(5)).fit(X, y)
    log_p, report = model.predict_log_proba(X), summary(model, X, y, n_resamples=20)
    assert_allclose(sm.add_constant(X) @ report.coef.T, log_p[:, 1:] - log_p[:, :1])
    assert ((report.conf_int[..., 0] < report.coef) & (report.coef < report.conf_int[..., 1])).all()
