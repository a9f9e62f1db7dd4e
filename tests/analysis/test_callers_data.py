"""The tools leave the caller's data alone, and do not pair its rows or columns wrongly."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_linear_edu import LinearRegression, LogisticRegression, Ridge, analysis, plotting
from sklearn_linear_edu.basis import GaussianBasis, SigmoidBasis
from sklearn_linear_edu.inference import summary
from sklearn_linear_edu.metrics import confusion_rates

rng = np.random.default_rng(0)
X = rng.normal(5, 3, (40, 1))
Y = X[:, 0] + rng.normal(size=40)
RULE = {"optimizer": "gd", "max_iter": 3, "tol": None, "keep_path": "epoch"}


def drawn(plot, *arguments, **options):
    ax = plot(*arguments, ax=Figure().subplots(), **options)
    return np.concatenate([line.get_xydata() for line in ax.lines])


def fitted(scaler, last=None, y=Y):
    return make_pipeline(scaler, last or Ridge(**RULE)).fit(X.copy(), y)


def swept(scaler, X, y):
    model = make_pipeline(scaler, Ridge(**RULE))
    table = analysis.compare(model, X, y, X_val=X, y_val=y, alpha=[1, 9]).table()
    return table["above the minimum"] + table["validation score"]


TOOLS = {
    "compare": swept,
    "path": lambda s, X, y: analysis.regularization_path(fitted(s, Ridge()), X, y, alphas=3).coefs,
    "check_gradient": lambda s, X, y: analysis.check_gradient(fitted(s), X, y).given,
    "bias_variance": lambda s, X, y: (
        analysis.bias_variance(fitted(s), X, y, n_rounds=5, random_state=0).error
    ),
    "surface": lambda s, X, y: drawn(plotting.plot_cost_surface, [fitted(s), fitted(s)], X, y),
    "history": lambda s, X, y: drawn(plotting.plot_history, fitted(s), "gap", X=X, y=y),
    "basis": lambda s, X, y: drawn(plotting.plot_basis, fitted(s), X, y),
    "regions": lambda s, X, y: drawn(
        plotting.plot_decision_regions, fitted(s, LogisticRegression(), Y > 5), X, y > 5
    ),
    "explore": lambda s, X, y: [
        run[-1].coef_ for run in plotting.explore(fitted(s), X, y, alpha=[1, 9]).runs.values()
    ],
}


@pytest.mark.parametrize("tool", TOOLS)
def test_a_step_that_works_in_place_changes_nothing(tool):
    given = X.copy()
    found = TOOLS[tool](StandardScaler(copy=False), given, Y)
    assert_array_equal(given, X)
    assert_allclose(found, TOOLS[tool](StandardScaler(), given, Y))


def test_a_summary_leaves_x_alone():
    given, model = X.copy(), fitted(StandardScaler(copy=False), LinearRegression())
    assert_array_equal(summary(model, given, Y).coef, summary(model, given, Y).coef)
    assert_array_equal(given, X)


def test_a_sampler_may_return_the_same_x_every_time():
    def error(copy):
        design = X.copy()
        return analysis.bias_variance(
            make_pipeline(StandardScaler(copy=copy), Ridge()),
            design,
            sampler=lambda rng: (design, X[:, 0] + rng.normal(size=40)),
            truth=lambda X: X[:, 0],
            n_rounds=5,
            random_state=0,
        ).error

    assert error(False) == pytest.approx(error(True))


@pytest.mark.parametrize("lazy", [False, True], ids=["pandas", "dask"])
@pytest.mark.parametrize("tool", TOOLS)
def test_a_reordered_y_is_refused(tool, lazy):
    y = pd.Series(Y).sample(frac=1, random_state=0)
    y = dd.from_pandas(y, npartitions=2, sort=False) if lazy else y
    with pytest.raises(ValueError, match="same row labels in different orders"):
        TOOLS[tool](StandardScaler(), pd.DataFrame(X), y)


@pytest.mark.parametrize("name", ["sample_weight", "y_val"])
def test_reordered_weights_or_validation_targets_are_refused(name):
    frame, y = pd.DataFrame(X), pd.Series(Y)
    given = {"X_val": frame, "y_val": y, "sample_weight": y.abs()}
    given[name] = given[name].sort_values()
    with pytest.raises(ValueError, match="same row labels in different orders"):
        analysis.compare(fitted(StandardScaler()), frame, y, **given)


@pytest.mark.parametrize("name", ["y_pred", "sample_weight"])
def test_confusion_rates_refuses_a_reordered_argument(name):
    y = pd.Series(Y)
    given = {"y_true": y > 5, "y_pred": y > 4, "sample_weight": y.abs()}
    given[name] = given[name].sort_values()
    with pytest.raises(ValueError, match="same row labels in different orders"):
        confusion_rates(**given)


@pytest.mark.parametrize("labels", [["a", "b"], [1, 0], [7, 3]], ids=str)
@pytest.mark.parametrize("basis", [GaussianBasis, SigmoidBasis])
def test_a_basis_matches_its_centres_and_widths_by_label(basis, labels):
    frame = pd.DataFrame(np.c_[X, 10 * X], columns=labels)
    centers, width = frame.quantile([0.2, 0.8]), frame.std()
    expected = basis(centers=centers.to_numpy(), width=width.to_numpy()).fit_transform(frame)
    reordered = basis(centers=centers.iloc[:, ::-1], width=width.iloc[::-1])
    assert_array_equal(reordered.fit_transform(frame), expected)
    with pytest.raises(ValueError, match="width is labelled"):
        basis(width=width.set_axis(["a", "z"])).fit(frame)


def test_check_gradient_matches_a_series_by_label():
    frame = pd.DataFrame({"a": X[:, 0], "b": X[:, 0] ** 2})

    def gradient(coef, intercept):
        error = frame @ coef + intercept - Y
        return (frame.T @ error / len(Y)).iloc[::-1], error.mean()

    assert analysis.check_gradient(LinearRegression(), frame, Y, gradient=gradient)


def test_bias_variance_matches_the_samplers_targets_by_label():
    def truth(X):
        return pd.DataFrame({"up": X[:, 0], "down": -X[:, 0]})

    def sampler(rng):
        return X, truth(X)[["down", "up"]]

    parts = analysis.bias_variance(LinearRegression(), X, sampler=sampler, truth=truth, n_rounds=2)
    assert parts.error == pytest.approx(0, abs=1e-20)
