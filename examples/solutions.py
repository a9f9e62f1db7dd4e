"""Solutions to the lessons' exercises. Running this file checks them all.

Each solution needs only what its own lesson imports, so it can be pasted into that notebook.
"""

import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from sklearn_linear_edu import Lasso, LinearRegression, LogisticRegression, PoissonRegressor, Ridge
from sklearn_linear_edu.analysis import trace
from sklearn_linear_edu.exercises import check
from sklearn_linear_edu.losses import Loss
from sklearn_linear_edu.model_selection import PathSearchCV
from sklearn_linear_edu.optimizers import UpdateRule
from sklearn_linear_edu.penalties import Penalty

# Lesson 1


def line_cost(x, y, w, b):
    return np.mean((w * x + b - y) ** 2) / 2


def line_step(x, y, w, b, rate):
    residuals = w * x + b - y
    return w - rate * np.mean(residuals * x), b - rate * np.mean(residuals)


def fastest_rate(X, y, rates, n_steps):
    costs = []
    for rate in rates:
        model = LinearRegression(optimizer="gd", learning_rate=rate, max_iter=n_steps, tol=None)
        costs.append(model.fit(X, y).history_["cost"][-1])
    return rates[np.argmin(costs)]


# Lesson 2


def mse_gradient(A, y, w):
    return A.T @ (A @ w - y) / len(y)


def normal_equations(A, y):
    return np.linalg.solve(A.T @ A, A.T @ y)


def numerical_gradient(f, w, h):
    return np.array([(f(w + move) - f(w - move)) / (2 * h) for move in h * np.eye(len(w))])


def predicted_change(X, y, j, change):
    return LinearRegression().fit(X, y).coef_[j] * change


# Lesson 3


def standardize(X_train, X_new):
    return (X_new - X_train.mean(axis=0)) / X_train.std(axis=0)


def best_rate(A):
    curvatures = np.linalg.eigvalsh(A.T @ A / len(A))
    return 2 / (curvatures.min() + curvatures.max())


def steps_needed(X, y):
    raw = LinearRegression(optimizer="gd").fit(X, y)
    scaled = LinearRegression(optimizer="gd").fit(StandardScaler().fit_transform(X), y)
    return raw.n_iter_, scaled.n_iter_


# Lesson 4


def sgd_epoch(A, y, w, rate, batch_size):
    for start in range(0, len(y), batch_size):
        rows = slice(start, start + batch_size)
        residuals = A[rows] @ w - y[rows]
        w = w - rate * A[rows].T @ residuals / len(residuals)
    return w


def robbins_monro(power):
    return 0.5 < power <= 1


# Lesson 5


def momentum_step(w, M, g, rate, beta):
    M = beta * M + (1 - beta) * g
    return w - rate * M, M


def momentum_after(X, y, n):
    model = LinearRegression(optimizer="momentum", learning_rate=0.1, batch_size=None)
    return trace(model, X, y, n_updates=n)[-1].state["M"]


# Lesson 6


def adam_step(w, M, S, g, t, rate):
    M, S = 0.9 * M + 0.1 * g, 0.999 * S + 0.001 * g**2
    M_hat, S_hat = M / (1 - 0.9**t), S / (1 - 0.999**t)
    return w - rate * M_hat / (np.sqrt(S_hat) + 1e-8), M, S


class LargestSoFar(UpdateRule):
    state = ("U",)

    def step(self, g, state, t):
        U = np.maximum(0.9 * state[0], np.abs(g))
        return g, 1 / (U + 1e-8), (U,)


# Lesson 7


def gaussian_features(x, centers, width):
    return np.exp(-((x[:, None] - centers) ** 2) / width**2)


def best_degree(X, y, X_val, y_val, degrees):
    errors = []
    for degree in degrees:
        model = make_pipeline(PolynomialFeatures(degree), LinearRegression()).fit(X, y)
        errors.append(np.mean((model.predict(X_val) - y_val) ** 2))
    return degrees[np.argmin(errors)]


# Lesson 8


def bias2_and_variance(fits, truth):
    mean_fit = fits.mean(axis=0)
    return np.mean((mean_fit - truth) ** 2), np.mean((fits - mean_fit) ** 2)


def best_shrinkage(mu, variance):
    return mu**2 / (mu**2 + variance)


# Lesson 9


def ridge_weights(X, y, alpha):
    return np.linalg.solve(X.T @ X + alpha * np.eye(X.shape[1]), X.T @ y)


def ridge_step(X, y, w, b, rate, strength):
    residuals = X @ w + b - y
    return w - rate * (X.T @ residuals / len(y) + strength * w), b - rate * residuals.mean()


def surviving_features(X, y, alpha):
    return np.flatnonzero(Lasso(alpha).fit(StandardScaler().fit_transform(X), y).coef_)


# Lesson 10


def gaussian_log_likelihood(residuals, sigma):
    return np.sum(-(residuals**2) / (2 * sigma**2) - np.log(sigma * np.sqrt(2 * np.pi)))


def map_weights(X, y, sigma, tau):
    return Ridge(alpha=sigma**2 / tau**2).fit(X, y).coef_


# Lesson 11


def log_loss(z, y):
    return np.mean(np.logaddexp(0, z) - y * z)


def boundary(w, b, p):
    return (np.log(p / (1 - p)) - b) / w


def odds_ratio(X, y, change):
    return np.exp(LogisticRegression(alpha=0).fit(X, y).coef_[0, 0] * change)


# Lesson 12


def softmax(Z):
    E = np.exp(Z - Z.max(axis=1, keepdims=True))
    return E / E.sum(axis=1, keepdims=True)


def softmax_gradient(A, Y, W):
    E = np.exp(A @ W.T)
    return (E / E.sum(axis=1, keepdims=True) - Y).T @ A / len(A)


def ovr_probabilities(Z):
    P = 1 / (1 + np.exp(-Z))
    return P / P.sum(axis=1, keepdims=True)


# Lesson 13


def precision_and_recall(y, probability, threshold):
    flagged = probability >= threshold
    return y[flagged].mean(), flagged[y == 1].mean()


def auc(y, score):
    lead = score[y == 1][:, None] - score[y == 0]
    return np.mean(lead > 0) + np.mean(lead == 0) / 2


# Lesson 14


def soft_threshold(w, t):
    return np.sign(w) * np.maximum(np.abs(w) - t, 0)


def coordinate_sweep(X, y, w, alpha):
    w = w.copy()
    for j, column in enumerate(X.T):
        rho = np.mean(column * (y - X @ w + column * w[j]))
        w[j] = np.sign(rho) * max(abs(rho) - alpha, 0) / np.mean(column**2)
    return w


def least_alpha_for_zero(X, y):
    return np.abs(X.T @ (y - y.mean())).max() / len(y)


# Lesson 15


def newton_step(A, y, w):
    p = 1 / (1 + np.exp(-A @ w))
    return w - np.linalg.solve(A.T * (p * (1 - p)) @ A, A.T @ (p - y))


def ridge_gap_bound(X, y, w, strength):
    g = X.T @ (X @ w - y) / len(y) + strength * w
    return g @ g / (2 * strength)


# Lesson 16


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


# Lesson 17


def poisson_gradient(A, y, w, exposure):
    return A.T @ (exposure * np.exp(A @ w) - y) / len(y)


def rate_ratio(x, counts, exposure):
    X = np.column_stack([x, np.log(exposure)])
    return np.exp(PoissonRegressor(alpha=0, offset=1).fit(X, counts).coef_[0])


# Lesson 18


def tuned_ridge(X, y, X_test, y_test, alphas):
    model = make_pipeline(StandardScaler(), Ridge())
    search = PathSearchCV(model, {"ridge__alpha": alphas}, cv=5, scoring="neg_mean_squared_error")
    errors = search.fit(X, y).predict(X_test) - y_test
    return search.best_params_["ridge__alpha"], np.sqrt(np.mean(errors**2))


if __name__ == "__main__":
    for answer in [each for each in globals().values() if callable(each)]:
        if getattr(answer, "__module__", None) == __name__:
            check(answer)
