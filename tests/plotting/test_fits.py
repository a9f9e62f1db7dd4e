"""Weights, bases, error parts and decision regions."""

import subprocess
import sys

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_blobs
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from sklearn_linear_edu import Lasso, LogisticRegression, Ridge, plotting
from sklearn_linear_edu.analysis import BiasVariance, regularization_path
from sklearn_linear_edu.basis import GaussianBasis, SigmoidBasis

X, codes = make_blobs(60, centers=[[-3, 0], [3, 0], [0, 4]], random_state=0)
NAMES = ["_first", r"$\nope{$"]
frame, labels = pd.DataFrame(X, columns=NAMES), np.array(["$a_$", "<b>", "_c"])[codes]
y = X @ [1, -3]


def texts(artists):
    return [artist.get_text() for artist in artists]


def bars(ax):
    return dict(zip(texts(ax.get_yticklabels()), (p.get_width() for p in ax.patches), strict=True))


def test_coefficients_are_named_through_the_steps():
    table = frame.assign(kind=labels)
    encode = make_column_transformer((OneHotEncoder(), ["kind"]), remainder="passthrough")
    model = make_pipeline(encode, StandardScaler(), Ridge()).fit(table, y)
    weights = pd.Series(model[-1].coef_, model[:-1].get_feature_names_out())
    expected = weights[weights.abs().nlargest(3).index].to_dict()
    assert bars(plotting.plot_coefficients(model, top=3)) == expected


def test_coefficients_of_a_class():
    model = LogisticRegression().fit(frame, labels)
    ax = plotting.plot_coefficients(model, target="<b>")
    assert bars(ax) == dict(zip(NAMES, model.coef_[1], strict=True))
    assert texts(plotting.plot_coefficients(model).get_legend().get_texts()) == [
        "$a_$",
        "<b>",
        "_c",
    ]
    model.fit(frame, codes == 0)
    ax = plotting.plot_coefficients(model, target=False)
    assert bars(ax) == dict(zip(NAMES, -model.coef_[0], strict=True))
    with pytest.raises(ValueError, match="target must be"):
        plotting.plot_coefficients(model, target="z")
    with pytest.raises(ValueError, match="1 feature names for 2"):
        plotting.plot_coefficients(model, feature_names=["a"])


@pytest.mark.parametrize(("optimizer", "scale"), [("auto", "log"), ("lars", "linear")])
def test_path(optimizer, scale):
    path = regularization_path(Lasso(optimizer=optimizer), frame, y, alphas=5)
    given = plt.subplots()[1]
    assert plotting.plot_regularization_path(path, ax=given) is given
    assert given.get_xscale() == scale
    assert_array_equal(given.lines[1].get_data(), [path.alphas, path.coefs[:, 1]])
    assert texts(given.get_legend().get_texts()) == NAMES[::-1]


def test_path_of_several_classes():
    path = regularization_path(LogisticRegression(), frame, labels, alphas=3)
    lines = {line.get_label(): line for line in plotting.plot_regularization_path(path).lines}
    assert_array_equal(lines["_first (<b>)"].get_ydata(), path.coefs[:, 1, 0])


def test_basis_functions():
    basis = SigmoidBasis(3)
    ax = plotting.plot_basis(basis, frame, column=NAMES[1])
    grid = ax.lines[0].get_xdata()
    expected = SigmoidBasis(3).fit(X).transform(np.column_stack([grid, grid]))[:, 3:]
    assert_allclose([line.get_ydata() for line in ax.lines], expected.T)
    assert not hasattr(basis, "centers_")


def test_weighted_basis_functions_add_up_to_the_fit():
    model = make_pipeline(GaussianBasis(4), Ridge()).fit(X[:, :1], y)
    *parts, total = plotting.plot_basis(model, X[:, :1]).lines
    assert_allclose(total.get_ydata(), model.predict(total.get_xdata()[:, None]))
    assert_allclose(sum(p.get_ydata() for p in parts) + model[-1].intercept_, total.get_ydata())


def test_bias_and_variance():
    a, b, c = (BiasVariance(*v, np.zeros((2, 1))) for v in [(4, 1, 2), (1, 3, 2), (5, 1, np.nan)])
    lines = plotting.plot_bias_variance({9: b, 1: a}).lines
    assert_array_equal([line.get_ydata() for line in lines], [[4, 1], [1, 3], [2, 2], [7, 6]])
    ax = plotting.plot_bias_variance({"$a_$": a, "c": c})
    assert [(p.get_y(), p.get_height()) for p in ax.patches] == [(0, 6), (0, 5), (6, 1), (5, 1)]
    assert texts(ax.get_legend().get_texts()) == ["bias² + noise", "variance"]


def covered(contours, points):
    """Which points lie in the filled paths."""
    inside = [p.contains_points(points) for p in contours.get_paths() if len(p.vertices)]
    return np.any(inside, axis=0)


@pytest.mark.parametrize("model", [LogisticRegression(), GaussianNB()])
def test_regions_have_the_colour_of_the_predicted_class(model):
    ax = plotting.plot_decision_regions(model.fit(frame, labels), frame, labels, resolution=80)
    sure = model.predict_proba(frame).max(axis=1) > 0.9
    for k, label in enumerate(model.classes_):
        region, _, dots = ax.collections[3 * k : 3 * k + 3]
        assert_array_equal(covered(region, X[sure]), model.predict(frame[sure]) == label)
        assert_array_equal(dots.get_offsets(), X[labels == label])
    assert texts(ax.get_legend().get_texts()) == list(model.classes_)
    assert [ax.get_xlabel(), ax.get_ylabel()] == NAMES


def test_one_vs_rest_claims_through_a_search():
    pipeline = make_pipeline(StandardScaler(), LogisticRegression(multi_class="ovr"))
    search = GridSearchCV(pipeline, {"logisticregression__alpha": [1]}).fit(X, labels)
    ax = plotting.plot_decision_regions(search, X, resolution=80)
    points = np.random.default_rng(0).uniform(X.min(axis=0), X.max(axis=0), (2000, 2))
    points = points[np.abs(search.decision_function(points)).min(axis=1) > 0.1]
    claims = (search.decision_function(points) > 0).sum(axis=1)
    assert set(claims) == {0, 1, 2}
    assert_array_equal(covered(ax.collections[-2], points), claims == 0)
    assert_array_equal(covered(ax.collections[-1], points), claims > 1)


def test_each_one_vs_rest_model_has_its_line():
    model = LogisticRegression(multi_class="ovr").fit(X, labels)
    ax = plotting.plot_decision_regions(model, X, resolution=40)
    for k, line in enumerate(ax.collections[-5:-2]):
        assert_allclose(model.decision_function(line.get_paths()[0].vertices)[:, k], 0, atol=1e-9)


@pytest.mark.parametrize("target", [codes == 1, labels])
def test_the_sigmoid_over_one_feature(target):
    model = LogisticRegression().fit(X[:, :1], target)
    ax = plotting.plot_decision_regions(model, X[:, :1], target)
    curves = [line for line in ax.lines if len(line.get_xdata()) > 2]
    expected = model.predict_proba(curves[0].get_xdata()[:, None]).T
    assert_allclose([line.get_ydata() for line in curves], expected[-len(model.coef_) :])
    assert sum(len(dots.get_offsets()) for dots in ax.collections) == len(X)


def test_many_points_are_drawn_smaller():
    many, classes = make_blobs(10_000, random_state=0)
    model = LogisticRegression().fit(many, classes)
    few, all_ = (
        plotting.plot_decision_regions(model, many[:n], classes[:n], resolution=20).collections[-1]
        for n in (100, 10_000)
    )
    assert all_.get_sizes()[0] < few.get_sizes()[0] / 5 and all_.get_alpha() < 0.5


def test_many_classes_get_a_table_of_colours():
    data, classes = make_blobs(100, n_features=4, centers=10, random_state=0)
    model = LogisticRegression().fit(data, classes)
    ax = plotting.plot_coefficients(model)
    order = [int(name[1:]) for name in texts(ax.get_yticklabels())]
    assert_array_equal(ax.images[0].get_array(), model.coef_.T[order])


def test_an_overfitted_curve_is_drawn_at_the_scale_of_its_data():
    x = np.linspace(0, 1, 20)[:, None]
    target = np.random.default_rng(0).normal(size=20)
    model = make_pipeline(GaussianBasis(18, width=0.2), Ridge(0)).fit(x, target)
    ax = plotting.plot_basis(model, x, target)
    assert_array_equal(ax.collections[0].get_offsets(), np.column_stack([x, target]))
    assert np.abs(model[-1].coef_).max() > 1000 and np.abs(ax.get_ylim()).max() < 10


def test_regions_of_a_model_that_predicts_one_class_from_polars():
    table = pl.DataFrame({"a": X[:, 0], "b": X[:, 1]})
    model = LogisticRegression(1e9).fit(table, codes == 0)
    ax = plotting.plot_decision_regions(model, table, resolution=20)
    assert covered(ax.collections[0], X).all()


def test_regions_refuse_what_they_cannot_draw():
    model = LogisticRegression().fit(X, labels)
    with pytest.raises(ValueError, match="1 or 2 columns"):
        plotting.plot_decision_regions(model, X[:, [0, 1, 1]])
    with pytest.raises(ValueError, match="does not know"):
        plotting.plot_decision_regions(model, X, codes)
    with pytest.raises(TypeError, match="classifier"):
        plotting.plot_decision_regions(Ridge().fit(X, y), X)


def test_matplotlib_is_optional():
    script = """
import sys, sklearn_linear_edu.analysis, sklearn_linear_edu.basis
assert "matplotlib" not in sys.modules
sys.modules["matplotlib"] = None
import sklearn_linear_edu.plotting
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.stderr.splitlines()[-1].startswith("ImportError")
    assert 'pip install ".[plot]"' in result.stderr


@pytest.mark.parametrize("table", [pa.table, pa.record_batch])
def test_regions_on_an_arrow_table(table):
    X, y = make_blobs(30, random_state=0)
    data = table({"width": X[:, 0], "height": X[:, 1]})
    ax = plotting.plot_decision_regions(LogisticRegression().fit(data, y), data, y, resolution=20)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("width", "height")
