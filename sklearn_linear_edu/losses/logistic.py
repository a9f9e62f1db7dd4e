"""The logistic loss."""

from math import log

import numpy as np
from scipy.special import entr, expit, log_expit, log_softmax, logit, logsumexp

from .._typing import Array
from .base import Loss
from .facts import Baseline, Likelihood
from .families import SelfConcordant, binomial_log_normalizer, require
from .softmax import Softmax


class Logistic(SelfConcordant):
    """loss = log(1 + e^z) - y z, from a Bernoulli likelihood. A regressor's y is a proportion.

    Examples
    --------
    >>> Logistic().derivative(np.zeros(2), np.array([0.0, 1.0]))
    array([ 0.5, -0.5])
    """

    def predict(self, z: Array) -> Array:
        # p = 1 / (1 + e^-z)
        return expit(z)

    def value(self, z: Array, y: Array) -> Array:
        # log(1 + e^z) - y z, with log(1 + e^z) as max(z, 0) + log(1 + e^-|z|): it cannot overflow.
        return (np.maximum(z, 0) - y * z) + np.log1p(np.exp(-np.abs(z)))

    def derivative(self, z: Array, y: Array) -> Array:
        # p - y = 1 / (1 + e^-z) - y
        # For y = 1 that equals -1 / (1 + e^z), which keeps its digits as p nears 1.
        near = np.rint(y)
        sign = 2 * near - 1
        return (near - y) - sign / (1 + np.exp(np.minimum(sign * z, 700)))

    def curvature(self, z: Array, y: Array) -> Array:
        # p (1 - p)
        e = np.exp(-np.abs(z))
        return e / (1 + e) ** 2

    def check_targets(self, y: Array) -> None:
        require(self, y, ~((y < 0) | (y > 1)), "from 0 to 1")

    # Shortcuts. They repeat the formulas above, so to change those, write a subclass.

    curvature_bounds = 0.0, 0.25
    largest_slope = 1.0
    likelihood = Likelihood(binomial_log_normalizer, exponential="odds")

    def for_classes(self, n_classes: int, multi_class: str) -> Loss:
        if n_classes == 2 or multi_class != "multinomial":
            return self
        return SoftmaxThenPredict(self) if self.overrides_predict() else Softmax()

    def all_terms(self, z: Array, y: Array) -> tuple[Array, Array, Array]:
        # The three formulas above, from one exponential. The more likely label, 0 or 1, differs
        # from y by ``miss``, and the less likely one has the probability q.
        e = np.exp(-np.abs(z))
        miss, q = ~np.signbit(z) - y, e / (1 + e)
        return miss * z + np.log1p(e), miss - np.copysign(q, z), q * (1 - q)

    def best_scores(self, y: Array) -> Array:
        return logit(np.maximum(np.minimum(y, 1 - 1e-15), 1e-15))

    def least(self, y: Array) -> Array:
        # The loss is least at p = y, where it is the entropy -y log y - (1 - y) log(1 - y).
        return entr(y) + entr(1 - y)

    def recession_direction(self, y: Array) -> Array:
        return np.trunc(2 * y - 1)

    def baseline(self, y_mean: Array, y_variance: Array) -> Baseline | None:
        # The best constant predicts the mean p of y. If every y is 0 or 1, the variance of y is p
        # (1 - p), and the mean loss of that constant is the entropy of p.
        p = np.maximum(np.minimum(y_mean, 1), 0)
        pairs = zip(p.tolist(), y_variance.tolist(), strict=True)
        if any(variance < q * (1 - q) * (1 - 1e-9) - 1e-15 for q, variance in pairs):
            return None  # some y is neither 0 nor 1
        cost, at_zero = sum(self.least(p).tolist()), len(p) * log(2)
        return Baseline(self.best_scores(p), cost, at_zero, 1.0, 0.25, True, True)

    def fall(self, z: Array, u: Array) -> Array:
        # dp = p (1 - p) u. So u > 0 lowers 1 - p by the fraction p u, and u < 0 lowers p by the
        # fraction (1 - p) |u|.
        return np.abs(u) * expit(np.sign(u) * z)

    def log_probabilities(self, z: Array) -> Array:
        if z.shape[1] == 1:
            return log_expit(np.hstack([-z, z]))
        # One-vs-rest divides each class's own probability by their sum, which is a softmax of logs.
        return log_softmax(log_expit(z), axis=1)


class SoftmaxThenPredict(Softmax):
    """The softmax loss, for a subclass of ``Logistic`` that has a ``predict`` of its own.

    That method takes log-odds, so it is given those of each class against all the others. With the
    sigmoid in its place, the result would be the softmax itself.
    """

    def __init__(self, logistic: Logistic) -> None:
        self.logistic = logistic

    def predict(self, z: Array) -> Array:
        others = [logsumexp(np.delete(z, k, axis=1), axis=1) for k in range(z.shape[1])]
        return self.logistic.predict(z - np.column_stack(others))

    def overrides_predict(self) -> bool:
        return True
