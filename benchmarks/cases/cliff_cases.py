"""Every built-in loss and penalty, on five shapes of data and at two sizes."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import OneHotEncoder

from sklearn_linear_edu import GeneralizedClassifier, GeneralizedRegressor
from sklearn_linear_edu.analysis.grid import alpha_grid
from sklearn_linear_edu.estimators.problem import problem_of
from sklearn_linear_edu.losses import Huber, NegativeBinomial, Quantile, Tweedie
from sklearn_linear_edu.penalties import GroupLasso

from .datasets import correlated
from .generated import one_hot

CLASSIFIERS = "logistic", "softmax", "hinge", "squared_hinge"
LOG_LINK = "poisson", "gamma", "tweedie", "negative_binomial"
LOSSES = "squared", "huber", "quantile", *LOG_LINK, *CLASSIFIERS
PENALTIES = "l2", "l1", "elasticnet", "group"
#: Each shape's rows and columns, at the usual size and with ten times as many entries.
SHAPES = {
    "small": [(500, 10), (5000, 10)],
    "tall": [(20_000, 20), (200_000, 20)],
    "wide": [(100, 2000), (320, 6250)],
    "text": [(600, 2000), (6000, 20_000)],
    "one-hot": [(5000, 200), (50_000, 2000)],
}
#: The columns in a group, the classes of a softmax, and the losses' constants.
GROUP, N_CLASSES, QUANTILE, DELTA, POWER, THETA = 5, 4, 0.8, 1.0, 1.5, 2.0
#: A penalty that makes zeros gets this fraction of the strength at which all weights are 0.
FRACTION_OF_TOP = 0.05


@cache
def features(shape: str, n: int, d: int, seed: int) -> Any:
    rng = np.random.default_rng([seed, 0])
    if shape == "text":  # tf-idf with 40 words a row
        return TfidfTransformer().fit_transform(one_hot(rng, n, d, 40))
    if shape == "one-hot":  # five categories, some of whose levels are far more common than others
        levels = [one_hot(rng, n, d // 5, 1).indices for _ in range(5)]
        return OneHotEncoder(categories=[range(d // 5)] * 5).fit_transform(np.transpose(levels))
    return correlated(n, d, 0.5, seed)


def targets(X: Any, loss: str, seed: int, n_outputs: int = N_CLASSES) -> np.ndarray:
    """A y that follows the model, with one group of columns in five in use."""
    rng, d = np.random.default_rng([seed, 1]), X.shape[1]
    used = np.arange(d) // GROUP % 5 == 0
    Z = X @ (rng.normal(size=(d, n_outputs)) * used[:, None])
    Z = (Z - Z.mean(axis=0)) / Z.std(axis=0)
    if loss in CLASSIFIERS:
        K = n_outputs if loss == "softmax" else 2
        return (2 * Z + rng.gumbel(size=Z.shape))[:, :K].argmax(axis=1)
    if loss == "multi-task":
        return 2 * Z + rng.normal(size=Z.shape)
    if loss in LOG_LINK:
        mean = np.exp(0.5 + Z[:, 0].clip(-4, 4) / 2)
        counts, amounts = 1.0 * rng.poisson(mean), rng.gamma(THETA, mean / THETA)
        others = {"gamma": amounts, "negative_binomial": 1.0 * rng.poisson(amounts)}
        return rng.gamma(counts) if loss == "tweedie" else others.get(loss, counts)
    return 2 * Z[:, 0] + rng.standard_t(3, size=len(Z))


@dataclass(frozen=True)
class Cell:
    loss: str
    penalty: str
    shape: str
    n_rows: int
    n_columns: int
    seed: int
    #: The classes of a softmax, or the targets of a multi-task fit.
    n_outputs: int = N_CLASSES

    @property
    def title(self) -> str:
        return f"{self.loss}, {self.penalty}, {self.shape} {self.n_rows} x {self.n_columns}"

    @cached_property
    def X(self) -> Any:
        return features(self.shape, self.n_rows, self.n_columns, self.seed)

    @cached_property
    def y(self) -> np.ndarray:
        return targets(self.X, self.loss, self.seed, self.n_outputs)

    @property
    def l1_ratio(self) -> float:
        return {"l2": 0.0, "elasticnet": 0.5}.get(self.penalty, 1.0)

    @cached_property
    def alpha(self) -> float:
        """The strength on the mean loss. That of L2 is scikit-learn's default, C = 1."""
        if self.penalty in ("l2", "none"):
            return (self.penalty == "l2") / self.n_rows
        J = problem_of(self._model(1.0), self.X, self.y).J
        return FRACTION_OF_TOP * float(alpha_grid(J, 2)[0])

    def ours(self) -> Any:
        return self._model(self.alpha)

    def _model(self, alpha: float) -> Any:
        named = {"huber": Huber(DELTA), "quantile": Quantile(QUANTILE), "softmax": "logistic"}
        named |= {"tweedie": Tweedie(POWER), "negative_binomial": NegativeBinomial(THETA)}
        named["multi-task"] = "squared"
        groups = GroupLasso(
            np.arange(self.n_columns) // (1 if self.loss == "multi-task" else GROUP)
        )
        penalty = {"group": groups, "none": "l2"}.get(self.penalty, self.penalty)
        estimator = GeneralizedClassifier if self.loss in CLASSIFIERS else GeneralizedRegressor
        return estimator(alpha, loss=named.get(self.loss, self.loss), penalty=penalty, l1_ratio=0.5)

    @cached_property
    def X_with_ones(self) -> Any:
        ones = np.ones((self.n_rows, 1))
        return (
            sp.hstack([self.X, ones], "csr") if sp.issparse(self.X) else np.hstack([self.X, ones])
        )


def cells(seed: int, size: int) -> list[Cell]:
    """All the cells at the usual size, 0, or at ten times that, 1."""
    pairs = [(loss, penalty) for loss in LOSSES for penalty in PENALTIES]
    pairs += [("multi-task", "group"), ("quantile", "none")]
    return [
        Cell(loss, penalty, shape, *sizes[size], seed)
        for shape, sizes in SHAPES.items()
        for loss, penalty in pairs
        if penalty != "none" or shape in ("small", "tall")
    ]
