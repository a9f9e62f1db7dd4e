"""An offset is a column of X whose weight is 1, under every loss, optimizer, storage and tool."""

import pickle

import dask.array as da
import dask.dataframe as dd
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from scipy.special import expit
from sklearn import preprocessing
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.model_selection import GridSearchCV, LeaveOneOut
from sklearn.pipeline import make_pipeline

from benchmarks.cases.homework import MyGroups, MyHinge, MyHuber, MyL1, MyPoisson
from sklearn_linear_edu import (
    GeneralizedClassifier,
    GeneralizedRegressor,
    PoissonRegressor,
    analysis,
    losses,
    plotting,
)
from sklearn_linear_edu.exceptions import SeparationWarning
from sklearn_linear_edu.export import to_sklearn
from sklearn_linear_edu.inference import posterior, summary
from sklearn_linear_edu.model_selection import PathSearchCV
from sklearn_linear_edu.optimizers.registry import by_name
from sklearn_linear_edu.penalties import GroupLasso

rng = np.random.default_rng(0)
FEATURES = rng.normal(size=(120, 3)) * (rng.random((120, 3)) < 0.8)
OFFSET = 0.5 + 0.7 * rng.normal(size=120) + 0.3 * FEATURES[:, 0]
X = np.insert(FEATURES, 1, OFFSET, axis=1)
FRAME = pd.DataFrame(X, columns=["a", "log_exposure", "b", "c"])
Z = FEATURES @ [0.5, -0.4, 0] + OFFSET - 0.3
REAL, COUNTS, LABELS = Z + rng.normal(size=120), rng.poisson(np.exp(Z)), rng.random(120) < expit(Z)
CASES = {
    "squared": (GeneralizedRegressor, losses.Squared(), REAL),
    "huber": (GeneralizedRegressor, losses.Huber(0.8), REAL),
    "own huber": (GeneralizedRegressor, MyHuber(0.8), REAL),
    "quantile": (GeneralizedRegressor, losses.Quantile(0.7), REAL),
    "poisson": (GeneralizedRegressor, losses.Poisson(), COUNTS),
    "own poisson": (GeneralizedRegressor, MyPoisson(), COUNTS),
    "gamma": (GeneralizedRegressor, losses.Gamma(), np.exp(Z) * rng.gamma(4, 1 / 4, 120)),
    "tweedie": (GeneralizedRegressor, losses.Tweedie(), 0.7 * COUNTS),
    "negative binomial": (GeneralizedRegressor, losses.NegativeBinomial(3.0), COUNTS),
    "logistic": (GeneralizedClassifier, losses.Logistic(), LABELS),
    "hinge": (GeneralizedClassifier, losses.Hinge(), LABELS),
    "own hinge": (GeneralizedClassifier, MyHinge(), LABELS),
    "squared hinge": (GeneralizedClassifier, losses.SquaredHinge(), LABELS),
    "squared, on classes": (GeneralizedClassifier, losses.Squared(), LABELS),
}
ALPHA = 0.05


def model_of(name, **settings):
    cls, loss, y = CASES[name]
    return cls(ALPHA, loss=loss, offset=1, random_state=0, **settings), y


def by_hand(model, y, weights=None):
    """The cost under L2, at the model's own weights or at these, with the intercept last."""
    if weights is None:
        weights = np.append(np.delete(model.coef_, 1), model.intercept_)
    z = FEATURES @ weights[:3] + weights[3] + OFFSET
    return model.loss.value(z, 1.0 * y).mean() + ALPHA * weights[:3] @ weights[:3] / 2


@pytest.mark.parametrize("name", CASES)
def test_the_fit_minimises_the_cost_with_the_offset_in_the_scores(name):
    model, y = model_of(name)
    model.fit(X, y)
    options = {"xatol": 1e-9, "fatol": 1e-12, "maxiter": 5000}
    least = minimize(
        lambda w: by_hand(model, y, w), [0.1] * 4, method="Nelder-Mead", options=options
    )
    assert model.converged_ and np.ravel(model.coef_)[1] == 1
    assert by_hand(model, y) <= least.fun + 1e-6
    assert model.cost(X, y) == pytest.approx(by_hand(model, y), rel=1e-10)
    assert model.history_["cost"][-1] == pytest.approx(by_hand(model, y), rel=1e-6)


@pytest.mark.parametrize("name", CASES)
def test_every_storage_gives_the_same_fit(name):
    model, y = model_of(name, penalty="elasticnet")
    expected = clone(model).fit(X, y).cost(X, y)
    for data in (sp.csc_array(X), y), (da.from_array(X, (70, 2)), da.from_array(y, 70)):
        assert clone(model).fit(*data).cost(X, y) == pytest.approx(expected, abs=3e-6)


def optimizer_cases():
    for i, name in enumerate(CASES):
        for j, optimizer in enumerate(by_name()):
            is_quick = name == "poisson" or (i + j) % 9 == 0
            yield pytest.param(name, optimizer, marks=() if is_quick else pytest.mark.slow)


@pytest.mark.parametrize(("name", "optimizer"), list(optimizer_cases()))
def test_every_optimizer_reaches_that_minimum(name, optimizer):
    model, y = model_of(name)
    expected = by_hand(clone(model).fit(X, y), y)
    try:
        model.set_params(optimizer=optimizer, tol=1e-3).fit(X, y)
    except ValueError as error:
        assert optimizer in ("closed_form", "lars", "dual_cd", "interior_point")
        assert "would work: auto" in str(error)
    else:
        assert by_hand(model, y) == pytest.approx(expected, abs=3e-3)


@pytest.mark.parametrize("storage", [np.array, sp.csr_array])
@pytest.mark.parametrize("penalty", ["l2", "l1"])
@pytest.mark.parametrize("shape", [(60, 400), (30_000, 80)])
def test_on_wide_and_tall_data_it_equals_a_rate_with_its_exposure_as_weight(
    storage, penalty, shape
):
    features = rng.normal(size=shape) * (rng.random(shape) < 0.3)
    exposure = rng.uniform(0.1, 5, len(features))
    y = rng.poisson(exposure * np.exp(features[:, 0] / 2))
    model = GeneralizedRegressor(3.0, loss="poisson", penalty=penalty, alpha_scale="sum", tol=1e-11)
    expected = model.fit(features, y / exposure, sample_weight=exposure).coef_
    model.set_params(offset=-1).fit(storage(np.c_[features, np.log(exposure)]), y)
    assert_allclose(model.coef_, [*expected, 1], atol=1e-4)


@pytest.mark.parametrize(
    ("penalty", "without"),
    [
        (MyL1(), "l1"),
        (GroupLasso([0, 0, 0, 1]), GroupLasso([0, 0, 1])),
        (GroupLasso({"a": "first", "b": "first", "c": "last"}), GroupLasso([0, 0, 1])),
        (MyGroups(np.array([0, 2, 0, 1])), GroupLasso([0, 0, 1])),
    ],
)
def test_no_penalty_sees_the_offset(penalty, without):
    model = GeneralizedRegressor(0.1, penalty=penalty, offset="log_exposure").fit(FRAME, REAL)
    plain = GeneralizedRegressor(0.1, penalty=without).fit(FEATURES, REAL - OFFSET)
    assert_allclose(model.coef_, np.insert(plain.coef_, 1, 1), atol=1e-4)
    assert model.cost(FRAME, REAL) == pytest.approx(plain.cost(FEATURES, REAL - OFFSET))


@pytest.mark.parametrize("factor", [0, np.inf])
def test_its_penalty_factor_changes_nothing(factor):
    model = PoissonRegressor(0.1, offset=1)
    expected = model.fit(X, COUNTS).coef_, model.cost(X, COUNTS)
    model.set_params(penalty_factor=[1, factor, 1, 1]).fit(X, COUNTS)
    assert_allclose(model.coef_, expected[0])
    assert model.cost(X, COUNTS) == pytest.approx(expected[1])


def test_the_default_alpha_and_delta_follow_y_minus_the_offset():
    model = GeneralizedRegressor(loss="huber", offset=1).fit(X * [1, 50, 1, 1], REAL + 49 * OFFSET)
    plain = GeneralizedRegressor(loss="huber").fit(FEATURES, REAL - OFFSET)
    assert_allclose([model.alpha_, model.loss_.delta], [plain.alpha_, plain.loss_.delta], rtol=1e-6)


def test_a_dask_frame_names_it_and_reports_the_same():
    table = dd.from_pandas(FRAME.assign(y=COUNTS), npartitions=3)
    data = table[list(FRAME)], table.y
    model = PoissonRegressor(0, offset="log_exposure", tol=1e-14)
    found, expected = (
        summary(clone(model).fit(*data), *data),
        summary(model.fit(FRAME, COUNTS), FRAME, COUNTS),
    )
    for name in ("coef", "std_error", "null_deviance", "aic"):
        assert_allclose(getattr(found, name), getattr(expected, name), rtol=1e-6)
    assert_allclose(model.predict(data[0]).compute(), model.predict(FRAME))
    with pytest.raises(ValueError, match="needs X in memory"):
        found.influence()


@pytest.mark.parametrize("name", ["squared", "poisson", "logistic"])
def test_partial_fit_takes_the_steps_of_fit(name):
    steps = {"optimizer": "adam", "learning_rate": 0.05, "shuffle": False, "batch_size": 20}
    model, y = model_of(name, max_iter=1, tol=None, **steps)
    stream, classes = clone(model), {"classes": [False, True]} if name == "logistic" else {}
    for rows in np.split(np.arange(120), 3):
        stream = pickle.loads(pickle.dumps(stream.partial_fit(X[rows], y[rows], **classes)))
    assert_allclose(stream.coef_, model.fit(X, y).coef_)


def test_an_exact_stream_ends_at_the_fit():
    model, y = model_of("squared", optimizer="closed_form")
    stream = clone(model).partial_fit(X[:50], y[:50]).partial_fit(X[50:], y[50:])
    assert_allclose(stream.coef_, model.fit(X, y).coef_)


@pytest.mark.parametrize("name", ["squared", "quantile", "poisson", "squared, on classes"])
def test_the_history_has_the_models_own_score(name):
    model, y = model_of(name, keep_path="epoch")
    model.fit(X[:80], y[:80], X_val=X[80:], y_val=y[80:])
    assert model.history_["val_score"][-1] == pytest.approx(model.score(X[80:], y[80:]))
    assert model.history_["train_score"][-1] == pytest.approx(model.score(X[:80], y[:80]))
    assert (model.coef_path_[..., 1] == 1).all()


@pytest.mark.parametrize("name", ["squared", "gamma", "logistic"])
@pytest.mark.parametrize("penalty", ["l2", "l1"])
def test_a_path_search_equals_a_grid_search(name, penalty):
    model, y = model_of(name, penalty=penalty)
    grid = {"alpha": [0.01, 0.1, 1.0]}
    ours, theirs = (cls(model, grid, cv=3).fit(X, y) for cls in (PathSearchCV, GridSearchCV))
    assert_allclose(*(each.cv_results_["mean_test_score"] for each in (ours, theirs)), atol=1e-6)
    assert np.ravel(PathSearchCV(model, cv=3).fit(X, y).best_estimator_.coef_)[1] == 1


def test_a_search_does_not_count_it_as_a_selected_weight():
    model, y = model_of("poisson", penalty="l1")
    search = PathSearchCV(model, {"alpha": [1e-6, 1e3]}, cv=3).fit(X, y)
    assert search.mean_nonzero_.tolist() == [3, 0]


@pytest.mark.parametrize(("copies", "cv"), [(1, LeaveOneOut()), (400, 3)])
def test_the_shortcuts_of_a_ridge_search_allow_for_it(copies, cv):
    model, data = (
        model_of("squared", alpha_scale="sum")[0],
        (X.repeat(copies, 0), REAL.repeat(copies)),
    )
    options = {"cv": cv, "scoring": "r2" if copies > 1 else "neg_mean_absolute_percentage_error"}
    searches = (
        cls(model, {"alpha": [1.0, 9.0]}, **options) for cls in (PathSearchCV, GridSearchCV)
    )
    assert_allclose(*(each.fit(*data).cv_results_["mean_test_score"] for each in searches))


@pytest.mark.parametrize("name", ["squared", "tweedie", "logistic"])
def test_the_other_tools_take_it(name):
    plt.switch_backend("agg")
    model, y = model_of(name, penalty="l1")
    path = analysis.regularization_path(model, X, y, alphas=3)
    assert_array_equal(np.ravel(path.coefs[0]), [0, 1, 0, 0])
    assert analysis.check_gradient(model, X, y, random_state=0).passed
    runs = analysis.compare(model, X, y, optimizer=["newton", "gd"], keep_path=["epoch"])
    assert len(plotting.plot_history(runs, "gap").lines) >= 2
    assert_allclose(to_sklearn(model.fit(X, y)).predict(X), model.predict(X))
    report = summary(model, X, y, n_resamples=20)
    assert report.names == ["intercept", "x0", "x2", "x3"] and report.std_error[1] > 0
    plt.close("all")


def test_a_posterior_is_in_no_doubt_about_it():
    model = GeneralizedRegressor(0.1, offset=1).fit(X, REAL)
    plain = GeneralizedRegressor(0.1).fit(FEATURES, REAL - OFFSET)
    found, expected = posterior(model, X, REAL), posterior(plain, FEATURES, REAL - OFFSET)
    assert_allclose(found.covariance, expected.covariance)
    assert_allclose(
        found.predict_interval(X), expected.predict_interval(FEATURES) + OFFSET[:, None]
    )


def test_separation_is_still_found():
    with pytest.warns(SeparationWarning, match="column 0"):
        GeneralizedClassifier(0, offset=1).fit(X, X[:, 0] > 0)


@pytest.mark.parametrize("name", ["logistic", "poisson"])
def test_an_outlying_feature_changes_no_more_than_its_row(name):
    model, y = model_of(name)
    outlying, row = X.copy(), np.flatnonzero(y == 0)[0]
    outlying[row, 0] = -1e20  # the true weight is positive, so this row is fitted perfectly
    expected = (
        clone(model)
        .set_params(alpha=ALPHA * 120 / 119)
        .fit(np.delete(X, row, 0), np.delete(y, row))
    )
    assert_allclose(model.fit(outlying, y).coef_, expected.coef_, atol=2e-3)


def with_offset(values):
    return FRAME.assign(log_exposure=values)


@pytest.mark.parametrize(
    ("offset", "data", "message"),
    [
        ("log_exposure", with_offset([-np.inf, *OFFSET[1:]]), "'log_exposure'.*an exposure of 0"),
        (1, sp.csr_array(with_offset([-np.inf, *OFFSET[1:]])), "an exposure of 0"),
        (1, with_offset([np.nan, *OFFSET[1:]]), "offset.*NaN"),
        (1, with_offset(300 * np.exp(OFFSET)), "the logarithm of the exposure"),
        (
            1,
            with_offset((FRAME.a - FRAME.a.mean()) / FRAME.a.std()),
            "standard deviation of exactly 1",
        ),
        ("log_exposur", FRAME, "columns like \\['log_exposure'"),
        ("log_exposure", X, 'set_output\\(transform="pandas"\\)'),
        (4, X, "no position among the 4 columns"),
        (OFFSET, X, "add the offset's values to X"),
        (True, X, "the name or the position"),
    ],
)
def test_a_bad_offset_is_refused(offset, data, message):
    model = PoissonRegressor(offset=offset)
    with pytest.raises(ValueError, match=message):
        model.fit(data, COUNTS)
    assert not hasattr(model, "n_features_in_")


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize(
    "scaler",
    [
        *(preprocessing.StandardScaler(), preprocessing.StandardScaler(with_mean=False)),
        *(preprocessing.MinMaxScaler(), preprocessing.MaxAbsScaler(), preprocessing.RobustScaler()),
    ],
)
def test_a_scaled_offset_is_refused_with_the_way_to_pass_it_through(scaler, dtype):
    with pytest.raises(ValueError, match='remainder="passthrough"'):
        make_pipeline(scaler, PoissonRegressor(offset=1)).fit(X.astype(dtype), COUNTS)
    step = ColumnTransformer(
        [("scale", scaler, ["a", "b", "c"])],
        remainder="passthrough",
        verbose_feature_names_out=False,
    ).set_output(transform="pandas")
    model = make_pipeline(step, PoissonRegressor(0, offset="log_exposure")).fit(FRAME, COUNTS)
    assert_allclose(model.predict(FRAME), PoissonRegressor(0, offset=1).fit(X, COUNTS).predict(X))


@pytest.mark.parametrize("name", ["MinMaxScaler", "MaxAbsScaler", "RobustScaler"])
def test_a_scaled_offset_is_refused_beside_indicators_alone(name):
    data = np.c_[FEATURES > 0.5, OFFSET]
    with pytest.raises(ValueError, match='remainder="passthrough"'):
        make_pipeline(getattr(preprocessing, name)(), PoissonRegressor(offset=-1)).fit(data, COUNTS)


@pytest.mark.parametrize("name", ["MinMaxScaler", "MaxAbsScaler", "StandardScaler"])
def test_a_scaled_offset_of_two_values_is_refused(name):
    data = np.c_[FEATURES, np.log(np.tile([1, 12], 60))]
    with pytest.raises(ValueError, match='remainder="passthrough"'):
        make_pipeline(getattr(preprocessing, name)(), PoissonRegressor(offset=-1)).fit(data, COUNTS)


def test_a_fraction_beside_indicators_is_taken_as_the_offset_of_a_residual():
    data = np.c_[FEATURES > 0, np.tile([0, 0.25, 0.5, 1], 30)]
    assert GeneralizedRegressor(offset=-1).fit(data, REAL).converged_


def test_whole_numbers_whose_standard_deviation_is_1_are_taken():
    model = GeneralizedRegressor(optimizer="sgd", offset=2)
    assert model.partial_fit([[1, 3, 1], [2, 1, 2], [4, 4, 3]], [1, 2, 3]).coef_[2] == 1


def test_a_position_that_is_the_label_of_another_column_is_refused():
    with pytest.raises(ValueError, match="position, or the one with that label"):
        PoissonRegressor(offset=1).fit(pd.DataFrame(X, columns=[3, 2, 1, 0]), COUNTS)
    assert PoissonRegressor(offset=1).fit(pd.DataFrame(X), COUNTS).coef_[1] == 1


@pytest.mark.parametrize("container", [np.array, sp.csr_array])
@pytest.mark.parametrize(
    ("row", "message"),
    [
        ([0, -np.inf, 0, 0], "an exposure of 0"),
        ([0, 500, 0, 0], "the logarithm of the exposure"),
        ([np.nan, 0, 0, 0], "contains NaN"),
    ],
)
def test_predict_checks_it_as_fit_does(container, row, message):
    with pytest.raises(ValueError, match=message):
        PoissonRegressor(offset=1).fit(X, COUNTS).predict(container(np.array([row], float)))


def test_an_offset_that_is_passed_to_fit_is_shown_the_way():
    with pytest.raises(TypeError, match="name that column in the constructor"):
        PoissonRegressor().fit(X, COUNTS, offset=OFFSET)


def test_the_tools_do_not_treat_it_as_a_fitted_weight():
    plt.switch_backend("agg")
    model = PoissonRegressor(0, offset="log_exposure").fit(FRAME, COUNTS)
    names = {label.get_text() for label in plotting.plot_coefficients(model).get_yticklabels()}
    plt.close("all")
    assert names == {"a", "b", "c"}

    def gradient(A, y, w):
        return A.T @ (np.exp(A @ w) - y) / len(y)

    assert analysis.check_gradient(model, FRAME, COUNTS, gradient=gradient).passed


@pytest.mark.parametrize("values", [np.linspace(0, 1, 120), np.arange(120) % 2, np.zeros(120)])
def test_an_offset_that_only_happens_to_lie_from_0_to_1_is_taken(values):
    assert PoissonRegressor(offset=1).fit(with_offset(values), COUNTS).converged_


@pytest.mark.parametrize(("loss", "y"), [("logistic", COUNTS.clip(0, 2)), ("softmax", LABELS)])
def test_a_classifier_with_several_scores_refuses_it(loss, y):
    with pytest.raises(ValueError, match="one score"):
        GeneralizedClassifier(loss=loss, offset=1).fit(X, y)
