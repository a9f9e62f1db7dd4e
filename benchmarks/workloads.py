"""The speed benchmark's rows: a data set, a cost, and the speed-up that is required."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy.special import logsumexp

import sklearn_linear_edu as edu
from sklearn_linear_edu.analysis import regularization_path

from . import datasets as d

#: Weights and intercepts, with one row for each class, or for each alpha of a path.
Weights = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Workload:
    title: str
    load: Callable[[float], d.Data]
    #: "logistic", "l1_logistic", "least_squares", "lasso", "path", "sgd" or "adam".
    kind: str
    floor: float
    #: On the mean loss. A function gets the alpha that zeroes a lasso; None is 1 on the summed
    #: loss.
    alpha: Any = None
    steps: dict[str, Any] = field(default_factory=dict)


def _shirts(size: float) -> d.Data:
    return d.against_the_rest(d.fashion(size), 6)


def _people(size: float) -> d.Data:
    return d.against_the_rest(d.wordnet(size), 18)


_labels, _numbers = partial(d.tall, classes=True), partial(d.tall, classes=False)
WORKLOADS = {
    "logistic": Workload("logistic, 400000 x 100", _labels, "logistic", 4),
    "shirts": Workload("logistic, Fashion-MNIST shirts", _shirts, "logistic", 5),
    "softmax": Workload(
        "softmax, 10000 of Fashion-MNIST",
        lambda size: d.fashion(max(size / 6, 0.005)),
        "logistic",
        2,
    ),
    "verbs": Workload(
        "softmax, WordNet verbs", lambda size: d.wordnet(size, "verb"), "logistic", 1
    ),
    "l1_text": Workload("L1 logistic, all WordNet", _people, "l1_logistic", 1.2),
    "least_squares": Workload("least squares, 400000 x 100", _numbers, "least_squares", 1.5, 0.0),
    "tall_lasso": Workload("lasso, 400000 x 100", _numbers, "lasso", 2, 0.01),
    "wide_lasso": Workload("lasso, 1000 x 10000", d.wide, "lasso", 1.2, lambda top: top / 50),
    "path": Workload(
        "lasso path, 1000 x 10000",
        d.wide,
        "path",
        1.2,
        lambda top: np.geomspace(top, top / 100, 100),
    ),
    "sgd": Workload(
        "SGD, 400000 x 100", _labels, "sgd", 1.5, 1e-4, {"learning_rate": 0.001, "max_iter": 5}
    ),
    "sgd_text": Workload(
        "SGD, all WordNet", _people, "sgd", 1.2, 1e-5, {"learning_rate": 0.03, "max_iter": 10}
    ),
    "adam": Workload(
        "Adam, softmax on Fashion-MNIST",
        d.fashion,
        "adam",
        1.5,
        0.0,
        {"learning_rate": 0.001, "max_iter": 2},
    ),
    "small": Workload("logistic, breast cancer", d.breast_cancer, "logistic", 2),
}


class Task:
    """A workload with its data loaded."""

    def __init__(self, workload: Workload, size: float) -> None:
        self.kind, self.steps = workload.kind, workload.steps
        self.X, self.y = workload.load(size)
        self.alpha = 1 / len(self.y) if workload.alpha is None else workload.alpha
        if callable(self.alpha):
            self.alpha = self.alpha(np.abs((self.y - self.y.mean()) @ self.X).max() / len(self.y))

    def ours(self, **options: Any) -> Weights:
        if self.kind == "path":
            path = regularization_path(edu.Lasso(**options), self.X, self.y, alphas=self.alpha)
            return path.coefs, path.intercepts
        if self.steps:
            options = {"optimizer": self.kind, "tol": None, "random_state": 0, **self.steps}
            model = edu.LogisticRegression(self.alpha, alpha_scale="mean", **options)
        elif self.kind == "least_squares":
            model = edu.LinearRegression(**options)
        elif self.kind == "lasso":
            model = edu.Lasso(self.alpha, **options)
        else:
            model = edu.LogisticRegression(l1_ratio=float(self.kind == "l1_logistic"), **options)
        model.fit(self.X, self.y)
        return model.coef_, model.intercept_

    @cached_property
    def minimum(self) -> np.ndarray:
        """The best known cost. A peer that finds a lower one replaces it."""
        return self.cost(self.ours(tol=1e-9))

    def cost(self, weights: Weights) -> np.ndarray:
        """The cost, or that at each alpha of a path, computed without the package."""
        W = np.atleast_2d(weights[0])
        Z = self.X @ W.T + weights[1]
        if self.kind in ("least_squares", "lasso", "path"):
            return ((Z - self.y[:, None]) ** 2).mean(axis=0) / 2 + self.alpha * np.abs(W).sum(
                axis=1
            )
        Z = np.hstack([0 * Z, Z]) if len(W) == 1 else Z
        own = Z[np.arange(len(Z)), np.unique(self.y, return_inverse=True)[1]]
        penalty = np.abs(W).sum() if self.kind == "l1_logistic" else (W**2).sum() / 2
        return np.array([(logsumexp(Z, axis=1) - own).mean() + self.alpha * penalty])
