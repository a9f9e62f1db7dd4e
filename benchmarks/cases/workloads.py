"""The speed benchmark's rows: a data set, a cost, and the speed-up that is required."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.special import logsumexp

import sklearn_linear_edu as edu
from sklearn_linear_edu.analysis import regularization_path

from . import datasets as d

#: Weights and intercepts, with one row for each class, or for each alpha of a path.
Weights = tuple[np.ndarray, np.ndarray]
L1_RATIOS = {"lasso": 1.0, "path": 1.0, "l1_logistic": 1.0, "elastic_net": 0.5}


@dataclass(frozen=True)
class Workload:
    title: str
    load: Callable[[float], d.Data]
    #: "ridge", "lasso", "elastic_net", "path", "logistic", "l1_logistic", "sgd" or "adam".
    kind: str
    floor: float
    #: On the mean loss, or a function of the task that gives it. None is 1 on the summed loss.
    alpha: Any = None
    steps: dict[str, Any] = field(default_factory=dict)


def summed(alpha: float) -> Callable[[Task], float]:
    """This alpha on the summed loss, which is 1 / C."""
    return lambda task: alpha / len(task.y)


def of_top(share: Any) -> Callable[[Task], Any]:
    """This share of the least L1 strength that zeroes all weights."""
    return lambda task: share * np.abs(task.array.T @ (task.y - task.y.mean())).max() / len(task.y)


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
        "softmax, WordNet verbs", lambda size: d.wordnet(size, "verb"), "logistic", 1.2
    ),
    "l1_text": Workload("L1 logistic, all WordNet", _people, "l1_logistic", 1.5),
    "least_squares": Workload("least squares, 400000 x 100", _numbers, "ridge", 1.5, 0.0),
    "tall_lasso": Workload("lasso, 400000 x 100", _numbers, "lasso", 2, 0.01),
    "wide_lasso": Workload("lasso, 1000 x 10000", d.wide, "lasso", 1.2, of_top(1 / 50)),
    "path": Workload(
        "lasso path, 1000 x 10000", d.wide, "path", 1.5, of_top(np.geomspace(1, 0.01, 100))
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
    "small": Workload("logistic, breast cancer", d.breast_cancer, "logistic", 1),
}


class Task:
    """A workload with its data loaded."""

    def __init__(self, workload: Workload, size: float) -> None:
        self.kind, self.steps = workload.kind, workload.steps
        self.X, self.y = workload.load(size)
        self.classifies = self.kind not in ("ridge", "lasso", "elastic_net", "path")
        self.l1_ratio = L1_RATIOS.get(self.kind, 0.0)
        self.alpha = summed(1) if workload.alpha is None else workload.alpha
        self.alpha = self.alpha(self) if callable(self.alpha) else self.alpha

    @cached_property
    def array(self) -> Any:
        """X in float64, and out of its DataFrame."""
        return self.X if sp.issparse(self.X) else np.asarray(self.X, np.float64)

    @cached_property
    def labels(self) -> np.ndarray:
        return np.unique(self.y, return_inverse=True)[1]

    @property
    def summed_alpha(self) -> float:
        return self.alpha * len(self.y)

    def ours(self, **options: Any) -> Weights:
        if self.kind == "path":
            path = regularization_path(edu.Lasso(**options), self.X, self.y, alphas=self.alpha)
            return path.coefs, path.intercepts
        if self.steps:
            options = {"optimizer": self.kind, "tol": None, "random_state": 0, **self.steps}
            model = edu.LogisticRegression(self.alpha, alpha_scale="mean", **options)
        elif self.classifies:
            model = edu.LogisticRegression(self.summed_alpha, l1_ratio=self.l1_ratio, **options)
        elif self.l1_ratio:
            model = edu.ElasticNet(self.alpha, l1_ratio=self.l1_ratio, **options)
        elif self.alpha:
            model = edu.Ridge(self.summed_alpha, **options)
        else:
            model = edu.LinearRegression(**options)
        return self.fit(model)

    def fit(self, model: Any) -> Weights:
        """Fit our model or a peer's to the data."""
        model.fit(self.X, self.y)
        if hasattr(model, "coefs_"):  # MLPClassifier
            return model.coefs_[0].T, model.intercepts_[0]
        return model.coef_, model.intercept_

    @cached_property
    def minimum(self) -> np.ndarray:
        """The best known cost. A peer that finds a lower one replaces it."""
        return self.cost(self.ours(tol=1e-9))

    def cost(self, weights: Weights) -> np.ndarray:
        """The cost, or that at each alpha of a path, computed without the package."""
        W = np.atleast_2d(weights[0]).astype(np.float64)
        Z = self.array @ W.T + weights[1]
        penalty = self.l1_ratio * np.abs(W).sum(axis=1) + (1 - self.l1_ratio) * (W**2).sum(1) / 2
        if not self.classifies:
            each = ((Z - self.y.reshape(len(Z), -1)) ** 2).mean(axis=0) / 2 + self.alpha * penalty
            return each if self.kind == "path" else each.sum(keepdims=True)
        Z = np.hstack([0 * Z, Z]) if len(W) == 1 else Z
        own = Z[np.arange(len(Z)), self.labels]
        return np.array([(logsumexp(Z, axis=1) - own).mean() + self.alpha * penalty.sum()])
