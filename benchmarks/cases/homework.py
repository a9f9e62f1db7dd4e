"""Losses, penalties and a rule as a user writes them: with none of the built-in ones' shortcuts."""

import numpy as np
from scipy.special import expit

from sklearn_linear_edu.losses import Loss
from sklearn_linear_edu.optimizers import UpdateRule
from sklearn_linear_edu.penalties import Penalty


class MyHuber(Loss):
    def __init__(self, delta=1.0):
        self.delta = delta

    def value(self, z, y):
        m = np.minimum(np.abs(z - y), self.delta)
        return m * (np.abs(z - y) - m / 2)

    def derivative(self, z, y):
        return np.minimum(np.maximum(z - y, -self.delta), self.delta)


class MyPoisson(Loss):
    def value(self, z, y):
        return np.exp(z) - y * z

    def derivative(self, z, y):
        return np.exp(z) - y


class MyGamma(Loss):
    def value(self, z, y):
        return y * np.exp(-z) + z

    def derivative(self, z, y):
        return 1 - y * np.exp(-z)


class MyLogistic(Loss):
    def value(self, z, y):
        return np.logaddexp(0, z) - y * z

    def derivative(self, z, y):
        return expit(z) - y


class MyHinge(Loss):
    def value(self, z, y):
        return np.maximum(0, 1 - (2 * y - 1) * z)

    def derivative(self, z, y):
        return np.where((2 * y - 1) * z < 1, 1 - 2 * y, 0.0)


class MyL1(Penalty):
    def value(self, w):
        return np.abs(w)

    def prox(self, w, step):
        return np.sign(w) * np.maximum(np.abs(w) - step, 0)


class MyGroups(Penalty):
    elementwise = False

    def __init__(self, groups):
        self.groups = groups

    def value(self, w):
        blocks = (w[:, np.equal(self.groups, g)] for g in np.unique(self.groups))
        return sum(np.sqrt(block.shape[1]) * np.linalg.norm(block) for block in blocks)

    def prox(self, w, step):
        same = np.equal.outer(self.groups, self.groups)
        norm, length = np.sqrt(same @ (w**2).sum(axis=0)), step * np.sqrt(same.sum(axis=1))
        return w * (1 - length / np.maximum(norm, length + 1e-300))


class AdamW(UpdateRule):
    state = ("M", "S")

    def __init__(self, decay=0.01):
        self.decay = decay

    def step(self, g, state, t, w):
        M = 0.9 * state[0] + 0.1 * g
        S = 0.999 * state[1] + 0.001 * g * g
        adam = M / (1 - 0.9**t) / (np.sqrt(S / (1 - 0.999**t)) + 1e-8)
        return adam + self.decay * w, 1.0, (M, S)
