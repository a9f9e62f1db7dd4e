"""The minimum of a small problem, found without the package and in extended precision."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import linprog, minimize

LONG = np.longdouble


@dataclass(frozen=True)
class Cost:
    """The mean loss under weights s, plus l1 |w| + l2 w^2 / 2 for each feature."""

    X: np.ndarray
    #: N x K: targets, 0/1 for a logistic output, or one-hot for softmax.
    Y: np.ndarray
    s: np.ndarray
    loss: str
    l1: np.ndarray
    l2: np.ndarray
    intercept: bool = True
    positive: bool = False

    def loss_at(self, Z: np.ndarray) -> tuple[float, np.ndarray]:
        """The mean loss, and its derivative with respect to the scores."""
        if self.loss == "squared":
            each, p = (Z - self.Y) ** 2 / 2, Z
        elif self.loss == "logistic":
            each, p = np.logaddexp(0, (1 - 2 * self.Y) * Z), np.exp(-np.logaddexp(0, -Z))
        else:
            Z = Z - Z.max(axis=1, keepdims=True)
            log_p = Z - np.logaddexp.reduce(Z, axis=1, keepdims=True)
            each, p = -self.Y * log_p, np.exp(log_p)
        share = (self.s / self.s.sum())[:, None]
        return (share * each).sum(), share * (p - self.Y)

    def at(self, coef: np.ndarray, intercept: np.ndarray) -> float:
        W = np.atleast_2d(coef).astype(LONG)
        penalty = (self.l1 * np.abs(W) + self.l2 * W**2 / 2).sum()
        return float(self.loss_at(self.X.astype(LONG) @ W.T + intercept)[0] + penalty)

    def null(self) -> float:
        p = np.average(self.Y, axis=0, weights=self.s)
        with np.errstate(divide="ignore"):
            z = p if self.loss == "squared" else np.log(p / (1 - p * (self.loss == "logistic")))
        return float(self.loss_at(np.tile(z.clip(-1e300, 1e300), (len(self.Y), 1)))[0])

    def _design(self) -> np.ndarray:
        return np.hstack([np.ones((len(self.X), int(self.intercept))), self.X]).astype(LONG)

    def minimum(self, coef: np.ndarray, intercept: np.ndarray) -> float:
        """The lowest cost found. The weights given are one of the starting points."""
        if self.l1.any() or self.positive:
            starts = (coef, intercept), (0 * coef, 0 * intercept)
            return min(self._bounded_minimum(*start) for start in starts)
        return self._smooth_minimum()

    def _smooth_minimum(self) -> float:
        # In an orthonormal basis of [sqrt(s) A; sqrt(l2)], no conditioning is left to matter.
        root, N = np.sqrt(self.s / self.s.sum())[:, None], len(self.X)
        ridge = np.diag(np.sqrt(np.append([0.0] * self.intercept, self.l2)))
        Q = orthonormal(np.vstack([root * self._design(), ridge]))
        A, B = (Q[:N] / np.where(root > 0, root, 1)).astype(float), Q[N:].astype(float)
        shape = A.shape[1], self.Y.shape[1]

        def cost(u: np.ndarray) -> tuple[float, np.ndarray]:
            U = u.reshape(shape)
            value, R = self.loss_at(A @ U)
            return value + ((B @ U) ** 2).sum() / 2, (A.T @ R + B.T @ B @ U).ravel()

        if self.loss == "squared":
            return cost((Q[:N].T @ (root * self.Y)).astype(float))[0]
        return minimize(
            cost,
            np.zeros(shape).ravel(),
            jac=True,
            method="BFGS",
            tol=1e-13,
            options={"maxiter": 500},
        ).fun

    def _bounded_minimum(self, coef: np.ndarray, intercept: np.ndarray) -> float:
        # w = plus - minus, both at least 0, makes the L1 term smooth.
        mean = np.average(self.X, axis=0, weights=self.s) * self.intercept
        sd = np.sqrt(np.average((self.X - mean) ** 2, axis=0, weights=self.s) + self.l2)
        sd = np.where(sd > 1e-14 * np.abs(mean), sd, np.inf)
        A, K, D = (self.X - mean) / sd, self.Y.shape[1], len(sd)
        unit = np.sqrt(self.null()) or 1.0 if self.loss == "squared" else 1.0
        l1, l2 = self.l1 / sd, self.l2 / sd**2

        def split(u: np.ndarray) -> tuple[np.ndarray, ...]:
            return *(unit * u[:-K].reshape(2, K, D)), unit * u[-K:] * self.intercept

        def cost(u: np.ndarray) -> tuple[float, np.ndarray]:
            plus, minus, b = split(u)
            W = plus - minus
            value, R = self.loss_at(A @ W.T + b)
            G = R.T @ A + l2 * W
            value += (l1 * (plus + minus) + l2 * W**2 / 2).sum()
            return value / unit**2, np.append([l1 + G, l1 - G], R.sum(0) * self.intercept) / unit

        W = np.atleast_2d(coef).astype(float)
        V = W * np.where(sd < np.inf, sd, 0)
        start = np.append([V.clip(0), (-V).clip(0)], intercept + W @ mean) / unit
        bounds = [(0, None)] * (K * D) + [(0, 0 if self.positive else None)] * (K * D)
        options = {"maxiter": 300, "ftol": 1e-16, "gtol": 1e-13}
        found = minimize(
            cost,
            start,
            jac=True,
            method="L-BFGS-B",
            bounds=bounds + [(None, None)] * K,
            options=options,
        )
        plus, minus, b = split(found.x)
        W = ((plus - minus) / sd).astype(LONG)
        return self.at(W, b - W @ mean)

    @cached_property
    def separable(self) -> bool:
        """Whether a direction in the unpenalised weights raises a margin and lowers none."""
        free = np.append(np.ones(int(self.intercept), bool), (self.l1 == 0) & (self.l2 == 0))
        if self.loss == "squared" or not free.any():
            return False
        A, Y = orthonormal(self._design()[self.s > 0][:, free]).astype(float), self.Y[self.s > 0]
        units = np.eye(Y.shape[1])
        contrasts = [(2 * Y - 1) * e if self.loss == "logistic" else Y - e for e in units]
        M = np.vstack([(c[:, :, None] * A[:, None]).reshape(len(A), -1) for c in contrasts])
        return bool(M.size and -linprog(-M.sum(0), -M, np.zeros(len(M)), bounds=(-1, 1)).fun > 1e-5)


def orthonormal(A: np.ndarray) -> np.ndarray:
    """A basis of A's columns, by Gram-Schmidt twice over, without those that are only rounding."""
    Q = A[:, :0]
    for column in A.T:
        rest = column - Q @ (Q.T @ column)
        rest = rest - Q @ (Q.T @ rest)
        if np.sqrt(rest @ rest) > 1e-14 * np.sqrt(column @ column):
            Q = np.column_stack([Q, rest / np.sqrt(rest @ rest)])
    return Q
