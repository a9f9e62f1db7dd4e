"""The softmax, or cross-entropy, loss."""

from functools import cached_property

import numpy as np
from scipy.special import entr, log_softmax

from .._typing import Array
from .facts import Baseline, Likelihood, RowHessians
from .families import SelfConcordant, binomial_log_normalizer


def softmax(z: Array) -> Array:
    """Return each row's class probabilities.

    The derivatives call this function and not ``predict``, so that a subclass can change its
    predictions without changing the fit.
    """
    # p_k = e^z_k / sum_l e^z_l. Subtracting the largest score keeps e^z at most 1.
    e = np.exp(z - z.max(axis=1, keepdims=True))
    return e / e.sum(axis=1, keepdims=True)


def _log_normalizer(y: Array, trials: Array) -> Array:
    # All of a row's trials have its one class, and there is one way for that to happen.
    return binomial_log_normalizer(y[:, :1], trials)


class Softmax(SelfConcordant):
    """loss = logsumexp(z) - z_y, from a categorical likelihood.

    z has a column for each class, and y is one-hot. It is the only loss that couples a row's
    scores, so ``value`` gives one column.

    Examples
    --------
    >>> Softmax().predict(np.array([[1.0, 1.0, 2.0, 0.0]])).round(3)
    array([[0.197, 0.197, 0.534, 0.072]])
    """

    def predict(self, z: Array) -> Array:
        return softmax(z)

    def value(self, z: Array, y: Array) -> Array:
        # log sum_l e^z_l - z_y. We write the sum as 1 + a remainder and use log1p, which keeps a
        # small loss accurate.
        z = z - z.max(axis=1, keepdims=True)
        own, others = (z * y).sum(axis=1), (np.exp(z) * (1 - y)).sum(axis=1)
        return (np.log1p(np.expm1(own) + others) - own)[:, None]

    def derivative(self, z: Array, y: Array) -> Array:
        # p - y. For the true class, p - 1 would cancel digits as p nears 1, so we use minus the
        # total probability of the other classes.
        others = softmax(z) * (1 - y)
        return others - y * others.sum(axis=1, keepdims=True)

    def hessian(self, z: Array, y: Array) -> RowHessians:
        return SoftmaxHessians(softmax(z))

    def curvature(self, z: Array, y: Array) -> Array:
        return self.hessian(z, y).diagonal

    def check_targets(self, y: Array) -> None:
        one_hot = ((y == 0) | (y == 1)).all() and (y.sum(axis=1) <= 1).all()
        if y.shape[1] < 2 or not one_hot:
            raise ValueError("The Softmax loss needs classes. Use it in GeneralizedClassifier.")

    # Shortcuts

    curvature_bounds = 0.0, 0.5
    largest_slope = 1.0
    likelihood = Likelihood(_log_normalizer, exponential="odds")

    def all_terms(self, z: Array, y: Array) -> tuple[Array, Array, Array]:
        # ``value``, ``derivative`` and the probabilities, from one exponential of each score.
        z = z - z.max(axis=1, keepdims=True)
        e = np.exp(z)
        others = e * (1 - y)
        own, of_others = (z * y).sum(axis=1, keepdims=True), others.sum(axis=1, keepdims=True)
        rest = np.expm1(own) + of_others  # sum(e) - 1
        inverse = 1 / (1 + rest)
        return np.log1p(rest) - own, (others - y * of_others) * inverse, e * inverse

    def hessian_from(self, curvatures: Array) -> RowHessians:
        return SoftmaxHessians(curvatures)

    def n_outputs(self, n_classes: int) -> int:
        return n_classes

    def blocks(self, n_outputs: int) -> Array:
        return np.arange(n_outputs)[None]

    def null_directions(self, n_outputs: int) -> Array:
        # Adding the same number to all of a row's scores leaves its probabilities unchanged.
        return np.full((1, n_outputs), n_outputs**-0.5)

    def least(self, y: Array) -> Array:
        return np.zeros((len(y), 1))

    def margins(self, z: Array, y: Array) -> Array:
        # The margins are the true class's score minus each class's score.
        return (z * y).sum(axis=1, keepdims=True) - z

    def baseline(self, y_mean: Array, y_variance: Array) -> Baseline:
        z, cost = np.log(np.maximum(y_mean, 1e-15)), float(entr(y_mean.clip(0, 1)).sum())
        return Baseline(z - z.mean(), cost, np.log(len(z)), 1.0, 0.5, True, True)

    def fall(self, z: Array, u: Array) -> Array:
        # dp_k = p_k (u_k - p'u), so p_k falls by the fraction p'u - u_k.
        return (softmax(z) * u).sum(axis=1, keepdims=True) - u

    def boundary(self) -> float:
        return 0.0

    def log_probabilities(self, z: Array) -> Array:
        return log_softmax(z, axis=1)


class SoftmaxHessians(RowHessians):
    """Each row's Hessian of the softmax loss, H = diag(p) - p p', stored as the probabilities p."""

    coupling: Array

    def __init__(self, p: Array) -> None:
        self.coupling = p

    @cached_property
    def diagonal(self) -> Array:  # type: ignore[override]
        # p_k (1 - p_k). Where p_k is near 1, we take 1 - p_k as the sum of the other probabilities,
        # which does not cancel digits.
        p, likely = self.coupling, self.coupling > 0.75
        return p * np.where(likely, (p * ~likely).sum(axis=1, keepdims=True), 1 - p)

    def of_outputs(self, outputs: Array) -> RowHessians:
        return self

    def with_floor(self, slopes: Array, fraction: float) -> RowHessians:
        # The slopes are p - y, so this moves p that fraction of the way to y. A row that gave a
        # wrong class the probability 1 then has the curvature fraction * (1 - fraction).
        return SoftmaxHessians((self.coupling - fraction * slopes).clip(0))

    def mean(self, weight: Array) -> Array:
        p = self.coupling
        return np.diag(weight @ p) - (p.T * weight) @ p

    def times(self, u: Array) -> Array:
        # (H u)_k = p_k (u_k - p'u)
        return self.coupling * (u - (self.coupling * u).sum(axis=1, keepdims=True))

    def along(self, u: Array) -> Array:
        # u'H u = sum_k p_k (u_k - p'u)^2
        p = self.coupling
        return (p * (u - (p * u).sum(axis=1, keepdims=True)) ** 2).sum(axis=1)

    def root(self, rows: slice) -> Array:
        # C = diag(sqrt p) (I - 1 p')
        p = self.coupling[rows]
        return np.sqrt(p)[:, :, None] * (np.eye(p.shape[1]) - p[:, None, :])
