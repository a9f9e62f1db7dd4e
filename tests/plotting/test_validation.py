import numpy as np
import pytest
from matplotlib.figure import Figure
from sklearn.datasets import load_breast_cancer, load_diabetes
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from sklearn_linear_edu import ElasticNet, Lasso, LogisticRegression, Ridge
from sklearn_linear_edu.model_selection import PathSearchCV, one_standard_error
from sklearn_linear_edu.plotting import plot_validation_curve

X, Y = load_diabetes(return_X_y=True)


def drawn(search, **options):
    ax = plot_validation_curve(search, ax=Figure().subplots(), **options)
    return ax, {line.get_label(): line for each in ax.figure.axes for line in each.lines}


def test_the_curve_the_band_the_choices_and_the_counts_are_the_searchs():
    search = PathSearchCV(make_pipeline(StandardScaler(), Lasso())).fit(X, Y)
    results, (ax, lines) = search.cv_results_, drawn(search)
    alphas = results["param_lasso__alpha"].data
    np.testing.assert_array_equal(lines["validation"].get_xdata(), alphas[::-1])
    np.testing.assert_allclose(lines["validation"].get_ydata(), results["mean_test_score"][::-1])
    band = ax.collections[0].get_paths()[0].vertices
    assert np.ptp(band[band[:, 0] == alphas[50], 1]) == pytest.approx(results["std_test_score"][50])
    marks = [line.get_xdata()[0] for label, line in lines.items() if "alpha =" in label]
    assert marks == [alphas[search.best_index_], alphas[one_standard_error(results)]]
    assert (
        lines["non-zero weights"].get_ydata()[0] > 9 > 1 > lines["non-zero weights"].get_ydata()[-1]
    )


def test_each_combination_has_a_curve_and_its_training_scores():
    grid = {"l1_ratio": [0.5, 0.9], "alpha": [0.1, 0.001, 0.01]}
    search = GridSearchCV(ElasticNet(), grid, return_train_score=True).fit(X, Y)
    ax, lines = drawn(search)
    train = search.cv_results_["mean_train_score"][[3, 5, 1]]
    np.testing.assert_array_equal(lines["l1_ratio=0.9, train"].get_ydata(), train)
    assert list(lines["l1_ratio=0.5"].get_xdata()) == [0.001, 0.01, 0.1]
    assert len(ax.figure.axes) == 1


def test_C_and_the_metric_of_the_refit():
    model = make_pipeline(StandardScaler(), LogisticRegression())
    search = PathSearchCV(
        model,
        {"logisticregression__C": [0.01, 1]},
        scoring={"$a": "accuracy", "auc": "roc_auc"},
        refit="auc",
    ).fit(*load_breast_cancer(return_X_y=True))
    ax, _ = drawn(search)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("C", "auc, mean over 5 folds")
    assert len(ax.figure.axes) == 1  # no weight is ever zero
    ax, lines = drawn(search, metric="$a")
    ax.figure.draw_without_rendering()
    np.testing.assert_allclose(lines["validation"].get_ydata(), search.cv_results_["mean_test_$a"])


def test_an_alpha_of_zero_stays_in_view():
    assert drawn(PathSearchCV(Ridge(), {"alpha": [0, 1]}).fit(X, Y))[0].get_xscale() == "linear"


def test_what_cannot_be_drawn_is_named():
    with pytest.raises(TypeError, match="has been fitted"):
        drawn(PathSearchCV(Ridge()))
    grid = {"fit_intercept": [True, False], "positive": [True, False]}
    search = GridSearchCV(Ridge(), grid).fit(X, Y)
    with pytest.raises(ValueError, match="Choose one for the axis"):
        drawn(search)
    with pytest.raises(ValueError, match="not among the searched"):
        drawn(search, parameter="alpha")
    ax, lines = drawn(search, parameter="positive")
    assert [label.get_text() for label in ax.get_xticklabels()] == ["True", "False"]
    assert {"fit_intercept=True", "fit_intercept=False"} <= set(lines)


def test_any_one_parameter_gets_a_training_and_a_validation_curve():
    model = make_pipeline(PolynomialFeatures(), Ridge())
    grid = {"polynomialfeatures__degree": [3, 1, 2], "ridge__alpha": [1e-6]}
    search = GridSearchCV(model, grid, return_train_score=True).fit(X[:, :3], Y)
    results, (ax, lines) = search.cv_results_, drawn(search)
    assert (ax.get_xlabel(), ax.get_xscale()) == ("degree", "linear")
    for label, key in ("train", "mean_train_score"), ("validation", "mean_test_score"):
        np.testing.assert_array_equal(lines[label].get_data(), [[1, 2, 3], results[key][[1, 2, 0]]])
    best = search.best_params_["polynomialfeatures__degree"]
    assert set(lines) == {"train", "validation", f"best: degree = {best}"}
