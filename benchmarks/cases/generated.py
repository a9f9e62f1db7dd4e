"""Everyday fits of the same kinds as the suite's, each made from one seed."""

from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from .datasets import Data, correlated
from .workloads import Workload, of_top, summed


def _between(rng: np.random.Generator, low: float, high: float) -> Any:
    return np.exp(rng.uniform(np.log(low), np.log(high)))


def one_hot(rng: np.random.Generator, n: int, d: int, per_row: int) -> Any:
    """Each row draws some of d words or levels, a few of which are common."""
    chance = 1 / (np.arange(d) + 3.0)
    drawn = rng.choice(d, n * per_row, p=chance / chance.sum())
    return sp.csr_matrix((np.ones(len(drawn)), (np.arange(len(drawn)) // per_row, drawn)), (n, d))


def _features(rng: np.random.Generator, shape: str) -> Any:
    sizes = {"small": (100, 2000, 4, 40), "tall": (2000, 60_000, 10, 150)}
    sizes |= {"wide": (60, 400, 400, 4000), "sparse": (1000, 20_000, 1000, 30_000)}
    n, d = (int(_between(rng, *sizes[shape][i : i + 2])) for i in (0, 2))
    if shape == "sparse":
        return one_hot(rng, n, d, rng.integers(5, 30))
    X = correlated(n, d, rng.choice([0.0, 0.5, 0.9]), rng.integers(2**31))
    if shape != "wide" and rng.random() < 0.5:
        X[:, d // 2 :] = one_hot(rng, n, d - d // 2, 1).toarray()
    return X


def _data(rng: np.random.Generator, shape: str, n_classes: int) -> Data:
    X = _features(rng, shape)
    (n, d), K = X.shape, n_classes if n_classes > 2 else 1
    W = rng.normal(size=(d, K)) * ((rng.random((d, K)) < 0.3) | (np.arange(d) < 3)[:, None])
    Z = X @ W
    Z = (Z - Z.mean(axis=0)) * _between(rng, 0.7, 4) / Z.std()
    if n_classes:
        Z = np.hstack([0 * Z, Z - rng.choice([0, 3])]) if K == 1 else Z
        y = (Z + rng.gumbel(size=Z.shape)).argmax(axis=1)
        y[:n_classes] = np.arange(n_classes)
    else:
        y = Z[:, 0] + rng.normal(size=n)
    if shape != "sparse" and rng.random() < 0.3:
        X = pd.DataFrame(X, columns=[f"x{j}" for j in range(d)])
    return X, y


def generated(seed: int) -> Workload:
    rng = np.random.default_rng(seed)
    shape = ["small", "tall", "wide", "sparse"][seed % 4]
    kind = ["ridge", "lasso", "logistic", "softmax", "l1_logistic"][seed % 5]
    n_classes = int(_between(rng, 3, 16)) if kind == "softmax" else 2 * ("logistic" in kind)
    has_l1 = kind in ("lasso", "l1_logistic")
    alpha = of_top(_between(rng, 0.005, 0.2)) if has_l1 else summed(_between(rng, 0.1, 100))
    return Workload(
        f"seed {seed}: {shape} {kind.replace('l1_', 'L1 ')}",
        lambda size: _data(np.random.default_rng([seed, 1]), shape, n_classes),
        "logistic" if kind == "softmax" else kind,
        0.8,
        alpha,
    )
