"""The losses, as functions of the raw scores z and the targets y, both N x K.

Each is a negative log-likelihood, and each has the derivative p - y, where p is the prediction.
Nothing here overflows at a finite score, and small losses keep their relative accuracy.
"""

from abc import ABC, abstractmethod

import numpy as np
from scipy.special import expit, logit

from .._typing import Array


class Loss(ABC):
    name: str
    #: The largest second derivative at any score.
    max_curvature: float
    #: Whether the cost is a quadratic in the weights.
    quadratic = False
    #: Whether one output's derivative depends on the others' scores.
    coupled = False

    @abstractmethod
    def predict(self, z: Array) -> Array:
        """The prediction p."""

    @abstractmethod
    def link(self, p: Array) -> Array:
        """The scores that predict p."""

    @abstractmethod
    def value(self, z: Array, y: Array) -> Array:
        """Each row's loss."""

    @abstractmethod
    def derivative(self, z: Array, y: Array) -> Array:
        """d loss / dz."""

    @abstractmethod
    def curvature(self, z: Array) -> Array:
        """d^2 loss / dz_k^2: the diagonal of each row's K x K Hessian."""

    def total(self, z: Array, y: Array, weight: Array) -> float:
        """The weighted sum of the rows' losses, in pieces that stay in the processor's cache."""
        size = max(2**13 // z.shape[1], 2048)
        if len(z) <= size:
            return float(weight @ self.value(z, y))
        pieces = (slice(n, n + size) for n in range(0, len(z), size))
        return sum(self.total(z[r], y[r], weight[r]) for r in pieces)

    def hessian_times(self, z: Array, u: Array) -> Array:
        """Each row's Hessian times its row of u."""
        return self.curvature(z) * u

    def hessian_root(self, z: Array) -> Array:
        """For each row, a K x K matrix C with C'C its Hessian."""
        return np.sqrt(self.curvature(z))[:, :, None] * np.eye(z.shape[1])

    def fall(self, z: Array, u: Array) -> Array:
        """The share of itself that each probability loses, to first order, as z moves by u."""
        return np.zeros_like(u)

    def margins(self, z: Array, y: Array) -> Array:
        """By how much the true class's score exceeds each rival's. For classifiers."""
        return (2 * y - 1) * z


class Squared(Loss):
    """loss = (y - z)^2 / 2, from a Gaussian likelihood."""

    name, max_curvature, quadratic = "squared", 1.0, True

    def predict(self, z: Array) -> Array:
        return z

    def link(self, p: Array) -> Array:
        return p

    def value(self, z: Array, y: Array) -> Array:
        return ((y - z) ** 2).sum(axis=1) / 2

    def derivative(self, z: Array, y: Array) -> Array:
        return z - y

    def curvature(self, z: Array) -> Array:
        return np.ones_like(z)


class Logistic(Loss):
    """loss = log(1 + e^z) - y z, from a Bernoulli likelihood. Several outputs are one-vs-rest."""

    name, max_curvature = "logistic", 0.25

    def predict(self, z: Array) -> Array:
        # p = 1 / (1 + e^-z)
        return expit(z)

    def link(self, p: Array) -> Array:
        return logit(np.clip(p, 1e-15, 1 - 1e-15))

    def value(self, z: Array, y: Array) -> Array:
        # log(1 + e^m) with m = z if y = 0 and -z if y = 1, as max(m, 0) + log(1 + e^-|m|)
        m = (1 - 2 * y) * z
        return (np.maximum(m, 0) + np.log1p(np.exp(-np.abs(m)))).sum(axis=1)

    def derivative(self, z: Array, y: Array) -> Array:
        # p - y. For y = 1 that is -sigmoid(-z), which does not cancel as p nears 1.
        sign = 1 - 2 * y
        return sign * expit(sign * z)

    def curvature(self, z: Array) -> Array:
        # p (1 - p)
        e = np.exp(-np.abs(z))
        return e / (1 + e) ** 2

    def fall(self, z: Array, u: Array) -> Array:
        return np.abs(u) * expit(np.sign(u) * z)


class Softmax(Loss):
    """loss = logsumexp(z) - z_y, from a categorical likelihood. y is one-hot."""

    name, max_curvature, coupled = "softmax", 0.5, True

    def predict(self, z: Array) -> Array:
        # p_k = e^z_k / sum_l e^z_l
        e = np.exp(z - z.max(axis=1, keepdims=True))
        return e / e.sum(axis=1, keepdims=True)

    def link(self, p: Array) -> Array:
        z = np.log(np.maximum(p, 1e-15))
        return z - z.mean(axis=1, keepdims=True)

    def value(self, z: Array, y: Array) -> Array:
        # Subtracting the largest score changes nothing, and keeps e^z at most 1.
        z = z - z.max(axis=1, keepdims=True)
        own, rivals = (z * y).sum(axis=1), (np.exp(z) * (1 - y)).sum(axis=1)
        return np.log1p(np.expm1(own) + rivals) - own

    def derivative(self, z: Array, y: Array) -> Array:
        # p - y. For the true class that is minus the rivals' total, which does not cancel.
        rivals = self.predict(z) * (1 - y)
        return rivals - y * rivals.sum(axis=1, keepdims=True)

    def curvature(self, z: Array) -> Array:
        # p_k (1 - p_k). For the likeliest class, 1 - p is again the others' total.
        p = self.predict(z)
        likely = p > 0.75
        return p * np.where(likely, (p * ~likely).sum(axis=1, keepdims=True), 1 - p)

    def hessian_times(self, z: Array, u: Array) -> Array:
        # (diag(p) - p p') u
        p = self.predict(z)
        return p * (u - (p * u).sum(axis=1, keepdims=True))

    def hessian_root(self, z: Array) -> Array:
        # C = diag(sqrt p) (I - 1 p')
        p = self.predict(z)
        return np.sqrt(p)[:, :, None] * (np.eye(z.shape[1]) - p[:, None, :])

    def fall(self, z: Array, u: Array) -> Array:
        return (self.predict(z) * u).sum(axis=1, keepdims=True) - u

    def margins(self, z: Array, y: Array) -> Array:
        return (z * y).sum(axis=1, keepdims=True) - z
