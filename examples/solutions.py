"""Solutions to the lessons' exercises. Running this file checks them all."""

import numpy as np
from scipy.special import expit

from sklearn_linear_edu.exercises import check
from sklearn_linear_edu.losses import Loss
from sklearn_linear_edu.optimizers import UpdateRule
from sklearn_linear_edu.penalties import Penalty

# Lesson 1


def mse_gradient(A, y, w):
    return A.T @ (A @ w - y) / len(y)


def normal_equations(A, y):
    return np.linalg.solve(A.T @ A, A.T @ y)


def best_rate(A):
    curvatures = np.linalg.eigvalsh(A.T @ A / len(A))
    return 2 / (curvatures.min() + curvatures.max())


# Lesson 2


def sgd_epoch(A, y, w, rate, batch_size):
    for start in range(0, len(y), batch_size):
        batch = slice(start, start + batch_size)
        w = w - rate * mse_gradient(A[batch], y[batch], w)
    return w


def robbins_monro(power):
    return 0.5 < power <= 1


# Lesson 3


def momentum_step(w, M, g, rate, beta):
    M = beta * M + (1 - beta) * g
    return w - rate * M, M


def adam_step(w, M, S, g, t, rate):
    M, S = 0.9 * M + 0.1 * g, 0.999 * S + 0.001 * g**2
    M_hat, S_hat = M / (1 - 0.9**t), S / (1 - 0.999**t)
    return w - rate * M_hat / (np.sqrt(S_hat) + 1e-8), M, S


# Lesson 4


def gaussian_features(x, centers, width):
    return np.exp(-((x[:, None] - centers) ** 2) / width**2)


def bias2_and_variance(fits, truth):
    mean_fit = fits.mean(axis=0)
    return np.mean((mean_fit - truth) ** 2), np.mean((fits - mean_fit) ** 2)


# Lesson 5


def ridge_weights(X, y, alpha):
    return np.linalg.solve(X.T @ X + alpha * np.eye(X.shape[1]), X.T @ y)


def least_alpha_for_zero(X, y):
    return np.abs(X.T @ (y - y.mean())).max() / len(y)


# Lesson 6


def log_loss(z, y):
    return np.mean(np.logaddexp(0, z) - y * z)


def boundary(w, b, p):
    return (np.log(p / (1 - p)) - b) / w


# Lesson 7


def softmax(Z):
    E = np.exp(Z - Z.max(axis=1, keepdims=True))
    return E / E.sum(axis=1, keepdims=True)


def ovr_probabilities(Z):
    P = expit(Z)
    return P / P.sum(axis=1, keepdims=True)


# Lesson 8


def precision_and_recall(y, probability, threshold):
    flagged = probability >= threshold
    return y[flagged].mean(), flagged[y == 1].mean()


def auc(y, score):
    lead = score[y == 1][:, None] - score[y == 0]
    return np.mean(lead > 0) + np.mean(lead == 0) / 2


# Lesson 9


def numerical_gradient(f, w, h):
    return np.array([(f(w + nudge) - f(w - nudge)) / (2 * h) for nudge in h * np.eye(len(w))])


class LargestSoFar(UpdateRule):
    state = ("U",)

    def step(self, g, state, t):
        U = np.maximum(0.9 * state[0], np.abs(g))
        return g, 1 / (U + 1e-8), (U,)


# Lesson 10


def ridge_step(X, y, w, b, rate, alpha):
    error = X @ w + b - y
    return w - rate * (X.T @ error / len(y) + alpha * w), b - rate * error.mean()


def softmax_gradient(A, Y, W):
    return (softmax(A @ W.T) - Y).T @ A / len(A)


# Lesson 11


def soft_threshold(w, t):
    return np.sign(w) * np.maximum(np.abs(w) - t, 0)


def coordinate_sweep(X, y, w, alpha):
    w = w.copy()
    for j, column in enumerate(X.T):
        rest = y - X @ w + column * w[j]
        w[j] = soft_threshold(np.mean(column * rest), alpha) / np.mean(column**2)
    return w


def newton_step(A, y, w):
    p = expit(A @ w)
    return w - np.linalg.solve(A.T * (p * (1 - p)) @ A, A.T @ (p - y))


# Lesson 12


class Expectile(Loss):
    def value(self, z, y):
        return np.where(z < y, 0.9, 0.1) * (z - y) ** 2 / 2

    def derivative(self, z, y):
        return np.where(z < y, 0.9, 0.1) * (z - y)


class Lopsided(Penalty):
    def value(self, w):
        return np.maximum(w, -3 * w)

    def prox(self, w, step):
        return np.maximum(w - step, 0) + np.minimum(w + 3 * step, 0)


if __name__ == "__main__":
    for answer in [each for each in globals().values() if callable(each)]:
        if getattr(answer, "__module__", None) == __name__:
            check(answer)
