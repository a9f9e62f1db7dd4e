"""With ``tol=None``, each solver's iterates are those of a few lines of NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from benchmarks.cases.homework import AdamW
from sklearn_linear_edu import Lasso, LogisticRegression
from sklearn_linear_edu.optimizers import cd

pytestmark = pytest.mark.usefixtures("either_way")
rng = np.random.default_rng(0)
N, ALPHA = 40, 0.1
X = rng.normal(size=(N, 3)) * [1, 2, 0.5] + [0, 1, -1]
Y = X @ [1, 0.5, 0] + rng.normal(size=N)
LABELS, A, PENALIZED = 1.0 * (Y > 0.5), np.c_[X, np.ones(N)], np.array([1, 1, 1, 0])


def soft(w, threshold):
    return np.sign(w) * np.maximum(np.abs(w) - threshold, 0)


def path_of(model, y, steps, keep_path="epoch"):
    model.set_params(tol=None, max_iter=steps, keep_path=keep_path, shuffle=False).fit(X, y)
    return np.c_[model.coef_path_.reshape(-1, 3), model.intercept_path_][1:]


@pytest.mark.parametrize("by_columns", [False, True])
def test_coordinate_descent(by_columns, monkeypatch):
    w, moves = np.zeros(4), []
    for _ in range(5):
        for j in range(4):
            rest = Y - A @ w + A[:, j] * w[j]
            w[j] = soft(A[:, j] @ rest / N, ALPHA * PENALIZED[j]) / (A[:, j] @ A[:, j] / N)
            moves.append(w.copy())
    if by_columns:
        monkeypatch.setattr(cd, "hessian_work", lambda *_: np.inf)
    assert_allclose(path_of(Lasso(ALPHA, optimizer="cd"), Y, 5, "update"), moves, atol=1e-12)
    assert_allclose(path_of(Lasso(ALPHA, optimizer="cd"), Y, 5), moves[3::4], atol=1e-12)


def test_newton():
    w, expected = np.zeros(4), []
    for _ in range(4):
        p = expit(A @ w)
        H = A.T * (p * (1 - p)) @ A + np.diag(PENALIZED)
        w = w - np.linalg.solve(H, A.T @ (p - LABELS) + PENALIZED * w)
        expected.append(w)
    assert_allclose(path_of(LogisticRegression(optimizer="newton"), LABELS, 4), expected, 1e-10)


@pytest.mark.parametrize("rate", ["auto", 0.05])
@pytest.mark.parametrize("name", ["ista", "fista"])
def test_proximal_gradient(name, rate):
    a = 1 / np.linalg.eigvalsh(A.T @ A / N)[-1] if rate == "auto" else rate
    w, v, t, expected = np.zeros(4), np.zeros(4), 1.0, []
    for _ in range(60):
        w, before = soft(v - a * A.T @ (A @ v - Y) / N, a * ALPHA * PENALIZED), w
        t, t_before = (1 + np.sqrt(1 + 4 * t**2)) / 2, t
        v = w + (name == "fista") * (t_before - 1) / t * (w - before)
        expected.append(w)
    found = path_of(Lasso(ALPHA, optimizer=name, learning_rate=rate), Y, 60)
    assert_allclose(found, expected, atol=1e-12)


def test_saga():
    w, table, expected = np.zeros(4), -Y[:, None] * A, []
    for _ in range(3):
        for n in range(N):
            g = (A[n] @ w - Y[n]) * A[n]
            w = soft(w - 0.02 * (g - table[n] + table.mean(axis=0)), 0.02 * ALPHA * PENALIZED)
            table[n] = g
        expected.append(w)
    found = path_of(Lasso(ALPHA, optimizer="saga", learning_rate=0.02), Y, 3)
    assert_allclose(found, expected, atol=1e-12)


def test_a_rule_that_is_given_the_weights():
    w, M, S, expected = np.zeros(4), 0, 0, []
    for t, rows in enumerate(np.tile(np.arange(N), 2).reshape(-1, 8), 1):
        g = A[rows].T @ (expit(A[rows] @ w) - LABELS[rows]) / 8
        M, S = 0.9 * M + 0.1 * g, 0.999 * S + 0.001 * g**2
        w = w * (1 - 0.1 * 0.3) - 0.1 * M / (1 - 0.9**t) / (np.sqrt(S / (1 - 0.999**t)) + 1e-8)
        expected.append(w)
    model = LogisticRegression(0, optimizer=AdamW(0.3), learning_rate=0.1, batch_size=8)
    assert_allclose(path_of(model, LABELS, 2, "update"), expected, atol=1e-12)
