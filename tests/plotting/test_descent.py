"""Histories, cost surfaces and the animation."""

from functools import partial

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy import sparse
from scipy.optimize import minimize_scalar
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_linear_edu import ElasticNet, Lasso, LinearRegression, LogisticRegression, Ridge
from sklearn_linear_edu.analysis import compare
from sklearn_linear_edu.exceptions import DivergenceWarning
from sklearn_linear_edu.plotting import COLORS, animate_descent, plot_cost_surface, plot_history

rng = np.random.default_rng(0)
X = rng.normal(0.5, 1, (40, 3))
y = X @ [2, -1, 0.3] + rng.normal(1, 1, 40)
x = X[:, :1]
STEPS = {"optimizer": "gd", "max_iter": 12, "tol": None, "keep_path": "epoch"}


def contour_points(ax, index):
    """A few points from each line of a contour set, with the line's level."""
    contours = ax.collections[index]
    for level, path in zip(contours.levels, contours.get_paths(), strict=True):
        for point in path.vertices[::25]:
            yield level, point


@pytest.fixture(scope="module")
def sweep():
    with pytest.warns(DivergenceWarning):
        return compare(LinearRegression(**STEPS), x, y, learning_rate=[0.1, 0.5, 50])


@pytest.mark.parametrize("what", ["cost", "grad_norm", "learning_rate"])
@pytest.mark.parametrize(("by", "key"), [("epoch", "iteration"), ("time", "time")])
def test_history_draws_the_columns(sweep, what, by, key):
    for line, run in zip(plot_history(sweep, what, by=by).lines, sweep.values(), strict=True):
        assert_array_equal(line.get_data(), [run.history_[key], run.history_[what]])


def test_a_diverged_run_flattens_nothing(sweep):
    ax, slow = plot_history(sweep), sweep["learning_rate=0.1"]
    assert slow.history_["cost"].max() < ax.get_ylim()[1] < 2 * slow.history_["cost"].max()
    assert ax.get_legend().get_texts()[2].get_text() == "learning_rate=50 (diverged)"
    assert np.abs(plot_cost_surface(sweep, x, y).axis()).max() < 5


def test_an_overflow_can_be_drawn():
    with pytest.warns(DivergenceWarning):
        model = LinearRegression(learning_rate=1e200, **STEPS).fit(X, y)
    assert np.isfinite([plot_history(model).axis(), plot_cost_surface(model, X, y).axis()]).all()


def test_each_cost_has_its_own_minimum():
    runs = compare(Ridge(optimizer="gd"), X, y, alpha=[1, 50])
    for line, run in zip(plot_history(runs, "gap").lines, runs.values(), strict=True):
        lowest = Ridge(run.alpha).fit(X, y).cost(X, y)
        assert_allclose(line.get_ydata(), run.history_["cost"] - lowest, rtol=1e-3)


def test_fits_to_different_data_do_not_share_a_minimum():
    models = [Ridge(optimizer="gd").fit(X, target) for target in (y, 10 * y)]
    small, large = (line.get_ydata() for line in plot_history(models, "gap").lines)
    assert_allclose(large, 100 * small, rtol=1e-6)


NOISY = {"optimizer": "sgd", "batch_size": 1, "max_iter": 30, "tol": None, "random_state": 0}


def test_an_unproved_minimum_is_not_called_one():
    runs = [LinearRegression(learning_rate=rate, **NOISY).fit(X, y) for rate in (0.1, 0.2)]
    ax = plot_history(runs, "gap")
    assert ax.get_ylabel() == "cost J (pass X and y for J*)"
    assert_array_equal(ax.lines[0].get_ydata(), runs[0].history_["cost"])
    with pytest.raises(ValueError, match="fitted on other data"):
        plot_history(runs, "gap", X=X, y=10 * y)


@pytest.mark.parametrize("model", [LinearRegression(), Lasso(0.1), LogisticRegression()])
def test_noisy_runs_keep_their_true_gap(model):
    target = y > 1 if isinstance(model, LogisticRegression) else y
    lowest = clone(model).set_params(tol=1e-12).fit(X, target).cost(X, target)
    runs = compare(model.set_params(**NOISY), X, target, learning_rate=[0.1, 0.2])
    alone = [clone(run).fit(X, target) for run in runs.values()]
    for ax in plot_history(runs, "gap"), plot_history(alone, "gap", X=X, y=target):
        for line, run in zip(ax.lines, alone, strict=True):
            assert_allclose(line.get_ydata(), run.history_["cost"] - lowest, rtol=1e-3)


def test_a_solver_cut_short_does_not_set_the_minimum():
    model = Lasso(0.1, optimizer="ista", learning_rate=0.01, max_iter=3, tol=1e-8)
    with pytest.warns(ConvergenceWarning):
        ax = plot_history(model.fit(X, y), "gap")
    assert ax.get_ylabel() == "cost J (pass X and y for J*)"


def test_the_cost_at_each_update():
    model = Ridge(keep_path="update", **NOISY).set_params(batch_size=10).fit(X, y)
    updates, costs = plot_history(model, by="update", X=X, y=y).lines[0].get_data()
    assert_array_equal(updates, np.arange(121))
    assert_allclose(costs[::4], model.history_["cost"])
    at = {"coef": model.coef_path_[5], "intercept": model.intercept_path_[5]}
    assert costs[5] == pytest.approx(model.cost(X, y, **at))


def test_two_parameters_take_the_colour_and_the_dash():
    grid = {"batch_size": [5, 40], "learning_rate": [0.01, 0.03, 0.1]}
    runs = compare(Ridge(**NOISY), X[:30], y[:30], X_val=X[30:], y_val=y[30:], **grid)
    ax = plot_history(runs, "val_loss")
    for line, run in zip(ax.lines, runs.values(), strict=True):
        assert_array_equal(line.get_ydata(), run.history_["val_loss"])
    assert [line.get_color() for line in ax.lines] == list(COLORS[:3]) * 2
    assert [line.get_linestyle() for line in ax.lines] == ["-"] * 3 + ["--"] * 3
    assert len(ax.get_legend().get_texts()) == 5


@pytest.mark.parametrize("layout", [None, "constrained"])
@pytest.mark.parametrize("plot", [plot_history, partial(plot_cost_surface, X=x, y=y)])
def test_the_legend_covers_nothing(sweep, plot, layout):
    figure, ax = plt.subplots(layout=layout)
    box = plot(sweep, ax=ax).get_legend()
    figure.canvas.draw()
    box = box.get_window_extent()
    assert not box.overlaps(ax.bbox) and not box.overlaps(ax.xaxis.label.get_window_extent())
    assert figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max)


def test_contours_have_values_and_one_scale(sweep):
    ax = plot_cost_surface(sweep, x, y)
    assert ax.get_aspect() == 1
    values = {float(text.get_text()) for text in ax.texts}
    assert len(values) >= 3 and values <= set(ax.collections[1].levels.round(9))


def test_the_cost_over_one_weight():
    model = Lasso(0.3, fit_intercept=False, **STEPS).fit(x, y)
    curve, steps, *_ = plot_cost_surface(model, x, y).lines
    assert_allclose(steps.get_data(), [model.coef_path_[:, 0], model.history_["cost"]])
    for w, cost in curve.get_xydata()[::50]:
        assert cost == pytest.approx(model.cost(x, y, coef=[w]))


def test_training_and_validation_curves():
    model = LogisticRegression(**STEPS).fit(X[:30], y[:30] > 1, X_val=X[30:], y_val=y[30:] > 1)
    ax = plot_history(model, "score")
    assert ax.get_ylabel() == "accuracy"
    assert_array_equal(ax.lines[0].get_ydata(), model.history_["train_score"])
    assert_array_equal(ax.lines[1].get_ydata(), model.history_["val_score"])


def test_labels_stay_text(sweep):
    labels = ["_hidden", r"$\nope{$ <b>"]
    texts = plot_history(dict(zip(labels, sweep.values(), strict=False))).get_legend().get_texts()
    assert [text.get_text() for text in texts] == labels


@pytest.mark.parametrize("form", [np.ndarray.tolist, sparse.csr_array])
def test_contours_are_those_of_the_cost(form):
    weight = np.arange(40) % 3
    model = ElasticNet(0.3, **STEPS).fit(x, y, weight)
    ax = plot_cost_surface(model, form(x), y, sample_weight=weight)
    assert_allclose(ax.lines[0].get_data(), [model.coef_path_[:, 0], model.intercept_path_])
    levels, costs = np.transpose(
        [
            (c, model.cost(x, y, weight, coef=[w], intercept=b))
            for c, (w, b) in contour_points(ax, 1)
        ]
    )
    assert_allclose(costs, levels, rtol=2e-3)


def test_the_principal_plane_keeps_a_flat_path_whole():
    twins = np.hstack([x, x, x])  # equal weights, so the path has only two dimensions
    model = Ridge(**STEPS).fit(twins, y)
    drawn = plot_cost_surface(model, twins, y).lines[0].get_xydata()
    path = np.column_stack([model.coef_path_, model.intercept_path_])
    assert_allclose(*(np.linalg.norm(p - p[0], axis=1) for p in (drawn, path)))


@pytest.mark.parametrize(
    ("model", "target", "norm"),
    [(Lasso(0.5), y, 1), (Ridge(40), y, 2), (LogisticRegression(3, l1_ratio=1), y > 1, 1)],
)
def test_the_constraint_touches_the_contour_at_the_fit(model, target, norm):
    data = X[:, :2]
    ax = plot_cost_surface(model.fit(data, target), data, target, constraint=True)
    size, free = np.linalg.norm(model.coef_.ravel(), norm), type(model)(alpha=0)
    assert_allclose(np.linalg.norm(ax.patches[0].get_xy(), norm, axis=1), size)
    contour = ax.collections[2].get_paths()[0].vertices
    assert np.linalg.norm(contour, norm, axis=1).min() == pytest.approx(size, rel=0.01)
    level, w = list(contour_points(ax, 2))[-1]
    least = minimize_scalar(lambda b: free.cost(data, target, coef=w, intercept=b)).fun
    assert least == pytest.approx(level, rel=2e-3)


def test_contours_of_a_classifier():
    model = LogisticRegression(**STEPS).fit(x, y > 1)
    for level, (w, b) in contour_points(plot_cost_surface(model, x, y > 1), 1):
        assert model.cost(x, y > 1, coef=[w], intercept=b) == pytest.approx(level, rel=2e-3)


def test_separable_data_has_no_minimum_to_mark():
    ax = plot_cost_surface(LogisticRegression(0, **STEPS).fit(x, x[:, 0] > 0), x, x[:, 0] > 0)
    assert [line.get_label() for line in ax.lines] == ["gd", "start"]


def test_refusals(sweep):
    with pytest.raises(ValueError, match="different costs"):
        plot_cost_surface(compare(Ridge(**STEPS), x, y, alpha=[1, 2]), x, y)
    with pytest.raises(ValueError, match="keep_path"):
        plot_cost_surface(Ridge().fit(X, y), X, y)
    with pytest.raises(ValueError, match="two weights"):
        plot_cost_surface(Ridge().fit(X, y), X, y, constraint=True)
    with pytest.raises(ValueError, match="X_val"):
        plot_history(sweep, "loss")
    with pytest.raises(ValueError, match="what must be"):
        plot_history(sweep, "speed")
    with pytest.raises(NotFittedError):
        plot_history(Ridge())


def test_animation_moves_the_point_and_the_line(sweep, tmp_path):
    race, run = animate_descent(sweep, x, y, n_frames=3), sweep["learning_rate=0.1"]
    race.draw_epoch(4)
    left, right = race.figure.axes
    assert_allclose(left.lines[0].get_xdata(), run.coef_path_[:5, 0])
    grid, curve = right.lines[0].get_data()
    assert_allclose(curve, run.coef_path_[4] * np.ravel(grid) + run.intercept_path_[4])
    race.save(tmp_path / "race.gif", dpi=30)
    with Image.open(tmp_path / "race.gif") as gif:
        assert gif.n_frames == 3
    assert race._repr_html_().count("data:image/png") == 3


def test_animation_races_by_epoch_not_by_update():
    model = Ridge(**STEPS).set_params(keep_path="update", learning_rate=0.05)
    race = animate_descent(compare(model, x, y, batch_size=[10, 40]), x, y)
    race.draw_epoch(2)
    assert [len(line.get_xdata()) for line in race.figure.axes[0].lines[:2]] == [9, 3]


def test_animated_boundary_goes_through_the_pipeline():
    frame = pd.DataFrame(X[:, :2] * [10, 1], columns=["$a_$", "b"])
    model = make_pipeline(StandardScaler(), LogisticRegression(**STEPS)).fit(frame, y > 1)
    right = animate_descent(model, frame, y > 1).figure.axes[1]
    boundary = pd.DataFrame(right.collections[-1].get_paths()[0].vertices, columns=frame.columns)
    assert_allclose(model.decision_function(boundary), 0, atol=1e-9)


def test_a_softmax_animation_moves_its_boundaries():
    data, classes = X[:, :2], X.argmax(axis=1)
    model = LogisticRegression(**STEPS).fit(data, classes)
    race = animate_descent(model, data, classes)
    for epoch in (2, 12):
        race.draw_epoch(epoch)
        edges = race.figure.axes[1].collections[3:]
        points = np.vstack([edge.get_paths()[0].vertices for edge in edges])
        scores = np.sort(points @ model.coef_path_[epoch].T + model.intercept_path_[epoch])
        assert len(edges) == 2 and np.median(scores[:, 2] - scores[:, 1]) < 1e-9


def test_animated_fit_of_many_features():
    model = Ridge(**STEPS).fit(X, y)
    dots = animate_descent(model, X, y).figure.axes[1].lines[-1]
    assert_allclose(dots.get_data(), [y, model.predict(X)])
    classes = np.digitize(y, [0, 2])
    model = LogisticRegression(**STEPS).fit(X, classes)
    dots = animate_descent(model, X, classes).figure.axes[1].lines[-1]
    assert_allclose(dots.get_ydata(), np.sort(model.predict_proba(X)[np.arange(40), classes]))


def test_long_labels_stay_inside_the_figure():
    X = np.random.default_rng(0).normal(size=(200, 2))
    model = LogisticRegression(max_iter=5, tol=None, random_state=0)
    runs = compare(model, X, X[:, 0] > X[:, 1] ** 3, optimizer=["gd", "adam"])
    ax = plot_history({f"{label}, {label}": run for label, run in runs.items()})
    ax.figure.canvas.draw()
    box = ax.get_legend().get_window_extent()
    assert box.x0 >= 0 and box.x1 <= ax.figure.bbox.width
