import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale

from sklearn_linear_edu import ElasticNet, Lasso, LinearRegression, LogisticRegression, Ridge
from sklearn_linear_edu.analysis import check_gradient

rng = np.random.default_rng(0)
N = 50
X = rng.normal(size=(N, 3))
y = X @ [1, -2, 0.5] + rng.normal(3, 1, N)
labels = np.array(["a", "b", "c"])[rng.integers(3, size=N)]


def student(loss=1.0, penalty=1.0, intercept=0.0, X=X, strength=2 / N):
    def gradient(w, b):
        r, lam = loss * (X @ w + b - y) / N, penalty * strength
        return X.T @ r + lam * w, r.sum() + intercept * lam * b

    return gradient


@pytest.mark.parametrize(
    ("model", "target"),
    [
        (LinearRegression(fit_intercept=False), y * 1e9),
        (Ridge(1e6), np.column_stack([y, -y])),
        (Lasso(0.3, positive=True), y),
        (ElasticNet(penalty_factor=[0, 1, 5]), y * 1e-8),
        (LogisticRegression(l1_ratio=0.5), labels == "a"),
        (LogisticRegression(class_weight="balanced"), labels),
        (LogisticRegression(alpha=0, multi_class="ovr"), labels),
    ],
)
@pytest.mark.parametrize(
    "data",
    [X, X * [1e-7, 1e7, 0], X + 1e6, sparse.csr_array(X * (X > 1)), X.astype(np.float32)],
    ids=["plain", "units", "offset", "sparse", "float32"],
)
def test_own_gradients_pass_in_any_units(model, target, data):
    before = dict(vars(model))
    result = check_gradient(model, data, target, sample_weight=np.arange(N) % 3)
    assert result.passed, result
    assert vars(model) == before


@pytest.mark.parametrize(
    ("slip", "hints"),
    [
        ({"loss": N}, ["N = 50 times too large"]),
        ({"loss": N, "penalty": N}, ["loss's gradient is N", "penalty's gradient is N"]),
        ({"loss": -1}, ["wrong sign"]),
        ({"loss": -N}, ["wrong sign", "N = 50"]),
        ({"loss": 2}, ["factor 2"]),
        ({"penalty": 0}, ["missing"]),
        ({"intercept": 1}, ["intercept is penalised"]),
        ({"intercept": 0.3}, ["Only the intercept"]),
    ],
)
def test_slips_are_named_even_at_a_fitted_minimum(slip, hints):
    model = Ridge(2).fit(X, y)
    assert check_gradient(model, X, y, gradient=student())
    result = check_gradient(model, X, y, gradient=student(**slip))
    assert not result.passed
    assert all(hint in str(result) for hint in hints), result


def test_a_small_error_in_a_narrow_column_is_found_by_name():
    data = X * [1e6, 1e-6, 1]

    def gradient(w, b):
        d_coef, d_intercept = student(X=data, strength=0)(w, b)
        return d_coef * [1, 1.001, 1], d_intercept

    frame = pd.DataFrame(data, columns=["u", "v", "w"])
    result = check_gradient(LinearRegression(), frame, y, gradient=gradient)
    assert (result.passed, result.worst, result.hint) == (False, "coef[1] (column 'v')", "")
    assert result.given / result.numerical == pytest.approx(1.001)


def test_a_gradient_may_name_undefined_types_in_its_annotations():
    def gradient(w: Vector, b: float):  # noqa: F821
        return student()(w, b)

    assert check_gradient(Ridge(2), X, y, gradient=gradient)


def test_nan_fails():
    result = check_gradient(Ridge(), X, y, gradient=lambda w, b: (w * np.nan, b))
    assert not result.passed
    assert "NaN" in result.hint


def test_pipeline_is_checked_on_its_transformed_columns():
    pipeline = make_pipeline(StandardScaler(), Ridge(2))
    assert check_gradient(pipeline, X, y, gradient=student(X=scale(X)))
    assert not check_gradient(pipeline, X, y, gradient=student())


def test_a_sample_of_many_weights():
    result = check_gradient(Ridge(), rng.normal(size=(N, 99)), y, max_entries=10)
    assert result.passed
    assert result.n_checked in (10, 11)
    assert result.n_entries == 100


@pytest.mark.parametrize(
    ("gradient", "message"),
    [
        (lambda w, b: w, "pair"),
        (lambda w, b: (w[:2], b), "d_coef has shape"),
        (lambda w, b: (w, w), "d_intercept"),
    ],
)
def test_wrong_shapes(gradient, message):
    with pytest.raises(ValueError, match=message):
        check_gradient(Ridge(), X, y, gradient=gradient)


def _plain(A, y, w):
    return A.T @ (A @ w - y) / len(y)


@pytest.mark.parametrize(
    ("gradient", "call"),
    [
        (lambda A, y, w: _plain(A, y, w) + 0.1 * np.append(w[:-1], 0), "ones at the end"),
        (lambda A, y, w: _plain(A, y, w) + 0.1 * np.append(0, w[1:]), "ones at the start"),
        (
            lambda X, y, w: _plain(np.c_[np.ones(len(X)), X], y, w) + 0.1 * np.append(0, w[1:]),
            "X as given, and the intercept first",
        ),
    ],
)
def test_a_function_of_the_data_and_the_weights_may_put_the_intercept_anywhere(gradient, call):
    X, y = np.random.default_rng(0).normal(size=(20, 3)), np.arange(20.0)
    result = check_gradient(Ridge(0.1, alpha_scale="mean"), X, y, gradient=gradient)
    assert result.passed and call in str(result)
    doubled = check_gradient(Ridge(0), X, y, gradient=lambda A, y, w: 2 * _plain(A, y, w))
    assert not doubled.passed and "factor 2 too large" in doubled.hint


def test_such_a_function_gets_a_softmaxs_targets_as_columns():
    X, y = np.random.default_rng(0).normal(size=(20, 3)), list("abc" * 7)[:20]

    def gradient(A, Y, W):
        P = np.exp(A @ W.T)
        return (P / P.sum(axis=1, keepdims=True) - Y).T @ A / len(A)

    assert check_gradient(LogisticRegression(0), X, y, gradient=gradient).passed
    with pytest.raises(ValueError, match="It is transposed"):
        check_gradient(LogisticRegression(0), X, y, gradient=lambda A, Y, W: gradient(A, Y, W).T)
    with pytest.raises(TypeError, match="gradient=function"):
        check_gradient(gradient, X, y)


def test_a_further_argument_and_unseen_weights_are_explained():
    with pytest.raises(TypeError, match="Fix the others"):
        check_gradient(Ridge(), X, y, gradient=lambda X, y, w, alpha: w)
    result = check_gradient(Ridge(0), X, y, gradient=_plain, sample_weight=np.arange(1, N + 1))
    assert not result.passed and "multiplied by its weight" in result.hint
