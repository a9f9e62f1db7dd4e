"""The fitted curve with its residuals, and the map of two settings."""

import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, PolynomialFeatures

from sklearn_linear_edu import GeneralizedClassifier, LinearRegression, LogisticRegression, Ridge
from sklearn_linear_edu.analysis import compare
from sklearn_linear_edu.plotting import plot_convergence_map, plot_fit

rng = np.random.default_rng(0)
X = rng.normal(size=(30, 2)) * [1, 3]
Y = X[:, 0] ** 2 + X[:, 1] + rng.normal(size=30)


def residual_ends(ax):
    return np.array(ax.collections[1].get_segments())


def test_the_curve_is_the_models_and_each_residual_joins_it_to_a_row():
    frame, y = pd.DataFrame({"$dose$": X[:, 0]}), pd.Series(Y, name="response")
    model = make_pipeline(PolynomialFeatures(2), Ridge()).fit(frame, y)
    ax = plot_fit(model, frame, y)
    x, curve = ax.lines[0].get_data()
    assert_allclose(curve, model.predict(pd.DataFrame({"$dose$": x})))
    assert_allclose(residual_ends(ax)[:, :, 1], np.c_[model.predict(frame), Y])
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("$dose$", "response")
    assert not ax.xaxis.label.get_parse_math()
    assert len(plot_fit(model, frame, y, residuals=False).collections) == 1


@pytest.mark.parametrize(
    ("model", "data"),
    [
        (Ridge(), X),
        (
            make_pipeline(OneHotEncoder(handle_unknown="ignore"), Ridge()),
            np.arange(30)[:, None] % 3,
        ),
        (make_pipeline(OneHotEncoder(), Ridge()), pd.DataFrame({"a": list("xyz" * 10)})),
    ],
)
def test_without_one_numeric_column_the_axis_is_the_prediction(model, data):
    ax = plot_fit(model.fit(data, Y), data, Y)
    assert ax.get_xlabel() == "prediction"
    assert_allclose(ax.collections[0].get_offsets(), np.c_[model.predict(data), Y])


def test_a_classifiers_curve_is_its_probability():
    labels = np.where(Y > 1, "yes", "no")
    model = LogisticRegression().fit(X[:, 1:], labels)
    ax = plot_fit(model, X[:, 1:], labels)
    assert ax.get_ylabel() == "probability of yes"
    assert_allclose(residual_ends(ax)[:, :, 1], np.c_[model.predict_proba(X[:, 1:])[:, 1], Y > 1])


def test_what_has_no_one_curve_is_refused():
    with pytest.raises(ValueError, match="several targets or classes"):
        plot_fit(Ridge().fit(X, X), X, X)
    with pytest.raises(ValueError, match="gives none"):
        plot_fit(GeneralizedClassifier(loss="hinge").fit(X, Y > 0), X, Y > 0)
    with pytest.raises(ValueError, match="not among the classes"):
        plot_fit(LogisticRegression().fit(X, Y > 0), X, np.arange(30))


def test_each_cell_of_the_map_is_the_gap_of_its_run():
    model = LinearRegression(optimizer="momentum", batch_size=None, max_iter=20, tol=None)
    grid = {"learning_rate": [0.01, 0.1, 0.3], "optimizer__beta": [0, 0.8]}
    ax = plot_convergence_map(model, X, Y, **grid)
    with warnings.catch_warnings(action="ignore"):
        table = compare(model, X, Y, **grid).table()
    cells, diverged = ax.images[0].get_array().T.ravel(), np.array(table["outcome"]) == "diverged"
    assert diverged.tolist() == cells.mask.tolist() == [False] * 4 + [True, False]
    assert_allclose(cells[~diverged], np.array(table["above the minimum"])[~diverged], rtol=1e-6)
    column, row = np.ravel(ax.lines[0].get_data())
    assert 2 * column + row == cells.argmin()
    assert [label.get_text() for label in ax.get_xticklabels()] == ["0.01", "0.1", "0.3"]


def test_a_map_in_which_every_run_diverges_says_so():
    model = LinearRegression(optimizer="gd", tol=None)
    ax = plot_convergence_map(model, X, Y, learning_rate=[5, 9], max_iter=[10, 20], shuffle=False)
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["diverged"]


def test_of_runs_that_all_reach_the_minimum_the_quickest_is_the_best():
    model = LinearRegression(optimizer="momentum", batch_size=None, max_iter=400, tol=None)
    data = (X - X.mean(axis=0)) / X.std(axis=0)
    ax = plot_convergence_map(model, data, Y, learning_rate=[0.1, 1], optimizer__beta=[0.5, 0])
    assert ax.lines[0].get_label() == "best: learning_rate=1, beta=0"


def test_a_map_needs_two_lists():
    with pytest.raises(ValueError, match="exactly two"):
        plot_convergence_map(Ridge(), X, Y, learning_rate=[0.1, 1])
