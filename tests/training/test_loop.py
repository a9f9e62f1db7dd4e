"""History, stopping, warnings, warm starts and streams."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss
from sklearn.preprocessing import scale

from sklearn_linear_edu import LinearRegression, LogisticRegression, Ridge
from sklearn_linear_edu.exceptions import DivergenceWarning

rng = np.random.default_rng(0)
X = rng.normal(size=(90, 4))
Y = X @ [1, -2, 0, 1] + 3 + rng.normal(size=90)
WINE, KINDS = scale(load_wine().data), load_wine().target


@pytest.mark.parametrize("name", ["auto", "adam", "fista", "cd"])
def test_history_and_path_describe_each_iterate(name):
    model = LogisticRegression(optimizer=name, keep_path="epoch", random_state=0)
    model.fit(WINE[::2], KINDS[::2], X_val=WINE[1::2], y_val=KINDS[1::2])
    history = pd.DataFrame(model.history_)
    assert len(history) == len(model.coef_path_) == model.n_iter_[0] + 1
    assert ("learning_rate" in history) == ("batch_size" in history) == (name == "adam")
    for row in (0, 1, -1):
        at = {"coef": model.coef_path_[row], "intercept": model.intercept_path_[row]}
        gradient = np.concatenate([g.ravel() for g in model.gradient(WINE[::2], KINDS[::2], **at)])
        assert history.cost.iloc[row] == pytest.approx(model.cost(WINE[::2], KINDS[::2], **at))
        assert history.grad_norm.iloc[row] == pytest.approx(np.linalg.norm(gradient), abs=1e-12)
    assert history.val_loss.iloc[-1] == pytest.approx(
        log_loss(KINDS[1::2], model.predict_proba(WINE[1::2]))
    )
    assert history.train_score.iloc[-1] == pytest.approx(model.score(WINE[::2], KINDS[::2]))
    assert model.intercept_.sum() == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize("name", ["gd", "newton", "auto"])
def test_no_tolerance_runs_every_iteration_and_judges_nothing(name):
    model = LogisticRegression(optimizer=name, tol=None, max_iter=30).fit(WINE, KINDS)
    assert (model.n_iter_[0], model.stop_reason_, model.converged_) == (30, "max_iter", False)
    assert np.isnan(model.gap_)


def test_early_stopping_restores_the_best_weights():
    wide, y = rng.normal(size=(60, 40)), rng.normal(size=60)
    y += wide[:, 0]
    model = LinearRegression(early_stopping=True, keep_path="epoch", n_iter_no_change=4)
    model.fit(wide[:30], y[:30], X_val=wide[30:], y_val=y[30:])
    best = model.history_["val_loss"].argmin()
    assert (model.stop_reason_, model.n_iter_) == ("early_stopping", best + 4)
    assert_array_equal(model.coef_, model.coef_path_[best])
    assert model.history_["val_score"][best] == pytest.approx(model.score(wide[30:], y[30:]))
    assert model.set_params(random_state=0).fit(wide, y).stop_reason_ == "early_stopping"


def test_divergence_gives_the_largest_stable_rate_and_keeps_finite_weights():
    table = pd.DataFrame({"age": X[:, 0], "income": 4e4 * X[:, 1]})
    A = np.column_stack([table, np.ones(90)])
    stable = 2 / np.linalg.eigvalsh(A.T @ A / 90)[-1]
    with pytest.warns(
        DivergenceWarning, match=f"above {stable:.3g}, .*'income' is .* wider than column 'age'"
    ):
        model = LinearRegression(learning_rate=0.5).fit(table, Y)
    assert model.stop_reason_ == "diverged"
    assert model.cost(table, Y) == pytest.approx(model.history_["cost"].min())
    with pytest.warns(DivergenceWarning):
        LinearRegression(learning_rate=1.01 * stable, tol=None, max_iter=200).fit(table, Y)
    assert (
        LinearRegression(learning_rate=0.99 * stable, tol=None, max_iter=200)
        .fit(table, Y)
        .stop_reason_
        == "max_iter"
    )


def test_divergence_says_when_the_cost_began_to_rise():
    X, y = load_breast_cancer(return_X_y=True)
    told = r"in epoch 1: the cost rose from the first epoch, from 0\.693 .* ended in epoch 300"
    with pytest.warns(DivergenceWarning, match=told):
        LogisticRegression(learning_rate=0.1, max_iter=300).fit(X, y)


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({"learning_rate": 0.1}, "or leave out learning_rate, so"),
        ({"learning_rate": 0.1, "batch_size": 30}, "or leave out learning_rate and batch_size, so"),
        ({"optimizer": "gd", "learning_rate": 0.1}, 'optimizer="auto" with no learning_rate'),
        ({"optimizer": "adam"}, r'or use optimizer="auto"\.$'),
    ],
)
def test_a_warning_says_what_keeps_auto_from_choosing_a_solver(settings, advice):
    with pytest.warns(ConvergenceWarning, match=advice):
        LinearRegression(max_iter=1, random_state=0, **settings).fit(X, Y)


def test_a_rate_that_is_only_safe_is_not_called_the_largest():
    with pytest.warns(DivergenceWarning, match="conservative estimate .* batches of 32"):
        Ridge(optimizer="sgd", batch_size=32, learning_rate=5, random_state=0).fit(X, Y)
    with pytest.warns(DivergenceWarning, match="sure to be stable"):
        LogisticRegression(learning_rate=1e3, max_iter=50).fit(WINE, KINDS)


@pytest.mark.parametrize("name", ["auto", "closed_form", "newton", "cd", "gd", "adam", "saga"])
def test_odd_limits(name):
    model = Ridge(optimizer=name, random_state=0)
    expected = model.fit(X, Y).coef_
    assert_array_equal(model.set_params(max_iter=10**30).fit(X, Y).coef_, expected)
    with pytest.warns(ConvergenceWarning, match="after 0 (iterations|epochs)"):
        model.set_params(max_iter=0).fit(X, Y, coef_init=[1, 2, 3, 4])
    assert_allclose(model.coef_, [1, 2, 3, 4])
    assert (model.n_iter_, model.stop_reason_) == (0, "max_iter")
    assert not model.set_params(tol=None).fit(X, Y).coef_.any()


def test_sgd_on_an_unscaled_line():
    x = np.arange(50.0, 250)[:, None]
    with pytest.warns(DivergenceWarning):
        model = LinearRegression(optimizer="sgd", learning_rate=0.01).fit(x, 3 * x[:, 0] + 10)
    assert not any(np.isnan(column).any() for column in model.history_.values())
    model = LinearRegression(optimizer="sgd", tol=None, max_iter=20).fit(x, 3 * x[:, 0] + 10)
    assert model.score(x, 3 * x[:, 0] + 10) > 0.99


@pytest.mark.parametrize(
    ("params", "features", "cause"),
    [
        ({"optimizer": "sgd", "learning_rate": 0.1, "max_iter": 200}, X, "noise floor"),
        ({"optimizer": "gd", "max_iter": 200}, X * [1, 1, 1e3, 1], "Column 2 is .* wider"),
        ({"optimizer": "gd", "max_iter": 200}, X + 2020, "has mean"),
        ({"optimizer": "gd", "learning_rate": 1e-9, "max_iter": 50}, X, "too few iterations"),
    ],
)
def test_a_miss_gives_its_gap_and_cause(params, features, cause):
    with pytest.warns(ConvergenceWarning, match=f"gap of .*{cause}"):
        model = Ridge(random_state=0, **params).fit(features, Y)
    assert model.gap_ == pytest.approx(
        model.cost(features, Y) / Ridge().fit(features, Y).cost(features, Y) - 1
    )


@pytest.mark.parametrize(
    "params",
    [{"learning_rate": 0.1, "schedule": "robbins_monro"}, {}, {"schedule": lambda t: 0.99**t}],
)
def test_warm_epochs_add_up_to_one_fit(params):
    model = Ridge(optimizer="adam", tol=None, random_state=0, keep_path="epoch", **params)
    whole, pieces = (
        clone(model).set_params(max_iter=40).fit(X, Y),
        model.set_params(max_iter=1, warm_start=True),
    )
    kept = pieces.fit(X, Y).coef_
    for _ in range(39):
        pieces.fit(X, Y)
    assert_array_equal(pieces.coef_path_, whole.coef_path_)
    assert_array_equal(pieces.history_["cost"], whole.history_["cost"])
    assert_array_equal(kept, whole.coef_path_[1])
    pieces.set_params(alpha=2).fit(X, Y)
    assert pieces.n_iter_ == 1
    assert_array_equal(pieces.coef_path_[0], whole.coef_)


def test_partial_fit_continues_the_rule_and_carries_on_from_a_fit():
    model = Ridge(
        0.1,
        alpha_scale="mean",
        optimizer="adam",
        learning_rate=0.1,
        batch_size=10,
        shuffle=False,
        tol=None,
    )
    whole = clone(model).set_params(max_iter=2).fit(X, Y)
    model.set_params(max_iter=1).fit(X, Y)
    for rows in np.split(np.arange(90), 3):
        model.partial_fit(X[rows], Y[rows]).partial_fit(X, Y, np.zeros(90))
    assert_allclose(model.coef_, whole.coef_, atol=1e-12)
    assert not hasattr(Ridge(optimizer="newton"), "partial_fit")
    solved = Ridge().fit(np.tile(X, (50, 1)), np.tile(Y, 50))
    assert_allclose(solved.coef_, solved.partial_fit(X[:10], Y[:10]).coef_, atol=0.1)
    assert solved.optimizer_ == "adagrad"


def test_streamed_classes():
    model = LogisticRegression(random_state=0)
    with pytest.raises(ValueError, match="classes must be passed"):
        model.partial_fit(WINE, KINDS)
    for rows in list(np.array_split(np.arange(178), 6)) * 5:  # some chunks hold one class
        model.partial_fit(WINE[rows], KINDS[rows], classes=[0, 1, 2])
    assert model.score(WINE, KINDS) > 0.95
    with pytest.raises(ValueError, match="balanced"):
        LogisticRegression(class_weight="balanced").partial_fit(WINE, KINDS, classes=[0, 1, 2])


@pytest.mark.parametrize("model", [LinearRegression(), Ridge(3.0), Ridge(fit_intercept=False)])
def test_the_streamed_closed_form_is_exact_in_constant_memory(model):
    hard = np.column_stack(
        [X * [1e-5, 1, 1, 1e3] + [0, 1e6, 0, 0], X[:, 2] + 1e-5 * rng.normal(size=90)]
    )
    weight, stream = rng.uniform(0, 2, 90), clone(model).set_params(optimizer="closed_form")
    stream.fit(hard[:2], Y[:2], weight[:2])
    sizes = [
        len(pickle.dumps(stream.partial_fit(hard[[n]], Y[[n]], weight[[n]]))) for n in range(2, 90)
    ]
    assert_allclose(stream.coef_, model.fit(hard, Y, weight).coef_, rtol=1e-6)
    assert sizes[-1] == sizes[20]


def test_an_interrupt_leaves_the_model_as_it_was():
    def schedule(t):
        if t > 3:
            raise KeyboardInterrupt
        return 1.0

    model = Ridge().fit(X, Y)
    before = dict(vars(model.set_params(schedule=schedule, tol=None)))
    with pytest.raises(KeyboardInterrupt):
        model.fit(X[:, :2], Y)
    assert vars(model).keys() == before.keys()
    assert all(value is before[key] for key, value in vars(model).items())


def test_early_stopping_does_not_hide_divergence():
    with pytest.warns(DivergenceWarning):
        LinearRegression(learning_rate=2.5, early_stopping=True, random_state=0).fit(X, Y)


def test_a_schedule_can_diverge_too():
    with pytest.warns(DivergenceWarning):
        Ridge(schedule=lambda t: 2.05, max_iter=100, tol=None).fit(X, Y)


def test_a_warm_start_keeps_its_validation_rows():
    model = Ridge(early_stopping=True, warm_start=True, max_iter=2, tol=None, learning_rate=0.01)
    assert len(model.fit(X, Y).fit(X, Y).history_["val_loss"]) == 5


def test_parameters_may_change_between_chunks():
    model = LinearRegression(optimizer="adam", fit_intercept=False, random_state=0)
    model.fit(X, np.column_stack([Y, -Y])).set_params(fit_intercept=True, keep_path="epoch")
    model.partial_fit(X, np.column_stack([Y, -Y]))
    assert_allclose(model.coef_[0], -model.coef_[1])
    assert len(model.coef_path_) == len(model.history_["cost"]) == model.n_iter_ + 1
    model.set_params(learning_rate=0.01).partial_fit(X, np.column_stack([Y, -Y]))
    assert model.history_["learning_rate"][-1] == 0.01
    with pytest.raises(ValueError, match="1 targets, but the model was fitted on 2"):
        model.partial_fit(X, Y)


def test_an_odd_first_chunk_does_not_fix_the_rate():
    model = LinearRegression(random_state=0).partial_fit([[1e-3, 0, 0, 0]], [1e-3])
    for _ in range(30):
        model.partial_fit(X, Y)
    assert_allclose(model.coef_, LinearRegression().fit(X, Y).coef_, atol=0.1)


def test_a_warm_start_takes_a_schedule_that_ends_with_the_fit():
    model = Ridge(schedule=lambda t: (1 - t / 6) ** 0.9, warm_start=True, max_iter=5, tol=None)
    assert model.fit(X, Y).n_iter_ == 5
