"""Random hard problems, each from one seed."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.special import expit

from sklearn_linear_edu import (
    ElasticNet,
    GeneralizedClassifier,
    GeneralizedRegressor,
    LogisticRegression,
    losses,
)
from sklearn_linear_edu.penalties import GroupLasso

from ..oracles.conic import LOG_LINK, NON_SMOOTH, GeneralCost
from ..oracles.smooth import Cost, cost_of
from . import homework

#: For each size, its share of the problems and its shapes. The large ones reach the fast paths.
SIZES = {
    "small": (0.91, [(60, 1), (40, 5), (200, 8), (120, 20), (15, 40)]),
    "medium": (0.075, [(3000, 10), (1500, 40), (10_000, 5), (80, 150)]),
    "large": (0.015, [(90_000, 24), (150, 1500), (6000, 3000)]),
}
CODES = [9999.0, 999_999_999.0, 9_999_999_999.0, 1e20, 9.969209968386869e36]


@dataclass(frozen=True)
class Case:
    model: Any
    X: Any
    y: np.ndarray
    cost: Cost
    size: str
    #: The scores that made y.
    truth: np.ndarray


def hard_columns(rng: np.random.Generator, base: np.ndarray, digits: float) -> np.ndarray:
    """X from well-behaved columns. Collinearity and offsets take up to so many of its digits."""
    X, d = base.copy(), base.shape[1]
    kind = rng.choice(["plain", "scales", "offsets", "collinear"])
    if kind == "collinear":
        turn = np.linalg.qr(rng.normal(size=(d, d)))[0]
        X = (X * np.geomspace(1, 10 ** -rng.uniform(digits / 6, digits), d)) @ turn
    if kind == "offsets":
        X += 10 ** rng.uniform(0, digits * 2 / 3, d) * (rng.random(d) < 0.5)
    if kind in ("scales", "offsets"):
        X *= 10 ** (rng.uniform(-6, 6, d) * rng.choice([0.3, 1.0]))
    if d > 2 and rng.random() < 0.25:
        X[:, -1] = X[:, 0] * rng.choice([1, -1, 4])
    if d > 2 and rng.random() < 0.25:
        X[:, -2] = rng.choice([0.0, 0.1, 2020.0])
    return X


def with_outliers(rng: np.random.Generator, X: Any) -> tuple[Any, tuple[int, ...]]:
    """X with outlying cells or rows, and the rows that hold them."""
    (n, d), kind = X.shape, rng.choice(["cell", "cells", "codes", "row", "scaled row"])
    X, size = X.tolil() if sp.issparse(X) else X, 10 ** rng.uniform(3, 22)
    count = {"cells": 3, "codes": max(2, min(n // 20, 100))}.get(kind, 1)
    rows, column, code = rng.choice(n, count, replace=False), rng.integers(d), rng.choice(CODES)
    for row in rows:
        if kind == "scaled row":
            X[[row]] = size * X[[row]]
        elif kind == "row":
            X[row, :] = rng.choice([size, code])
        elif kind == "codes":
            X[row, column] = code
        else:
            X[row, rng.integers(d)] = rng.choice([size, -size, code])
    return X.tocsr() if sp.issparse(X) else X, tuple(rows.tolist())


def hard_weights(rng: np.random.Generator, n: int) -> np.ndarray:
    kinds = np.ones(n), rng.integers(0, 4, n) * 1.0, 10 ** rng.uniform(-6, 6, n)
    s = kinds[rng.choice(3, p=[0.6, 0.2, 0.2])]
    s[:3] = np.where(s[:3] > 0, s[:3], 1.0)  # these rows hold one of each class
    return s


def hard_case(seed: int, size: str | None = None) -> Case:
    rng = np.random.default_rng(seed)
    drawn = str(rng.choice(list(SIZES), p=[share for share, _ in SIZES.values()]))
    size = size or drawn
    (n, d), single, outlying = rng.choice(SIZES[size][1]), rng.random() < 0.15, rng.random() < 0.25
    if n * d > 1e7:  # as text is
        base = X = sp.random_array((n, d), density=4e-3, format="csr", random_state=rng)
    else:
        base = rng.normal(size=(n, d)) * (rng.random((n, d)) < rng.choice([1.0, 1.0, 0.5, 0.1]))
        X = hard_columns(rng, base, digits=3 if single or outlying else 12)
    loss = rng.choice(["squared", "squared", "logistic", "softmax"])
    K = 3 if loss == "softmax" or rng.random() < 0.2 else 1
    Z, s = base @ rng.normal(size=(d, K)) / np.sqrt(d if base is not X else 4), hard_weights(rng, n)
    X, far = with_outliers(rng, X) if outlying else (X, ())
    X = X.astype(np.float32 if single else np.float64)

    # With thousands of columns, the oracle can follow only a penalty that is not too weak.
    weakest, unpenalized = (-3.5, 0.0) if d > 1000 else (-8, 0.3)
    alpha = rng.choice([0.0, 10 ** rng.uniform(weakest, 0)], p=[unpenalized, 1 - unpenalized])
    ratio, factor = rng.choice([0, 0, 0.5, 1]), np.ones(d)
    if rng.random() < 0.2:
        factor = rng.choice([0.0, 1.0, 5.0], d, p=[min(0.1, 4 / d), 0.7 - min(0.1, 4 / d), 0.3])
    shared = {"l1_ratio": ratio, "penalty_factor": factor, "fit_intercept": rng.random() < 0.85}
    positive = loss == "squared" and rng.random() < 0.15
    if loss == "squared":
        unit = 10 ** rng.choice([0.0, rng.uniform(-7, 7)])
        Y = unit * (Z + rng.choice([0, 1e-3, 1]) * rng.normal(size=Z.shape) + rng.choice([0, 1e3]))
        alpha *= unit if ratio == 1 else 1.0
        y, model = Y[:, 0] if K == 1 else Y, ElasticNet(alpha, positive=positive, **shared)
    else:
        Z = np.hstack([0 * Z, Z]) if K == 1 else Z
        Z[:, -1] -= rng.choice([0, 4])  # a rare class
        y = (Z + rng.gumbel(size=Z.shape)).argmax(axis=1)
        y[: Z.shape[1]] = np.arange(Z.shape[1])
        scheme = "multinomial" if loss == "softmax" else "ovr"
        model = LogisticRegression(alpha, alpha_scale="mean", multi_class=scheme, **shared)
    cost = cost_of(model, X, y, s, far)
    return Case(model, sp.csr_array(X) if rng.random() < 0.3 else X, y, cost, size, Z)


def general_case(seed: int, size: str | None = None) -> Case:
    """The same X and weights, under any loss or penalty: built in, or as a user writes it."""
    case, rng = hard_case(seed, size), np.random.default_rng([seed, 1])
    cost, y, d = case.cost, case.y, case.X.shape[1]
    params = case.model.get_params()
    shared = {"alpha", "l1_ratio", "penalty_factor", "fit_intercept", "positive", "multi_class"}
    params = {"penalty": "elasticnet", **{name: params[name] for name in shared & params.keys()}}
    regression, large = cost.loss == "squared", case.size == "large"
    names = ["huber", "quantile", "poisson", "proportion"] if regression else ["hinge"] * 2
    names += [cost.loss] if regression else [cost.loss, "squared_hinge", "squared_hinge"]
    name, constant = str(rng.choice([n for n in names if not (large and n in NON_SMOOTH)])), 1.0
    if name == "huber":
        constant = y.std() * 10 ** rng.uniform(-3, 1)
    elif name == "quantile":
        constant = rng.choice([0.5, rng.uniform(0.02, 0.98)])
    elif name in ("poisson", "proportion"):
        z, trials = case.truth.clip(-8, 8).reshape(y.shape), rng.choice([1, 5, 1000])
        counts = rng.poisson(np.exp(z + rng.choice([-2, 0, 2, 8])))
        y = counts if name == "poisson" else rng.binomial(trials, expit(z)) / trials
        y[0] = 1 if name == "poisson" else 0.5
        params["alpha"] = params["alpha"] and 10 ** rng.uniform(-3.5 if d > 1000 else -8, 0)

    built_in = {"huber": losses.Huber(constant), "quantile": losses.Quantile(constant)}
    built_in |= {"proportion": "logistic", "softmax": "logistic"}
    own = {"huber": homework.MyHuber(constant), "poisson": homework.MyPoisson()}
    own |= {"logistic": homework.MyLogistic(), "hinge": homework.MyHinge()}
    params["loss"] = (own if name in own and rng.random() < 0.3 else built_in).get(name, name)
    groups, luck = None, rng.random()
    if luck < 0.25 and not large:
        groups = rng.integers(max(d // rng.choice([1, 3]), 1), size=d)
        params["penalty"] = (homework.MyGroups if luck < 0.07 else GroupLasso)(groups)
    elif luck < 0.35 or name == cost.loss:
        params["penalty"] = homework.MyL1()
    ratio = params["l1_ratio"] if params["penalty"] == "elasticnet" else 1.0
    strength = params["alpha"] * params["penalty_factor"]
    Y = y.reshape(len(y), -1).astype(float) if regression else cost.Y
    cost = replace(cost, Y=Y, loss=name, l1=ratio * strength, l2=(1 - ratio) * strength)
    fields = {field: getattr(cost, field) for field in cost.__dataclass_fields__}
    model = (GeneralizedRegressor if regression else GeneralizedClassifier)(**params)
    cost = GeneralCost(**fields, constant=constant, groups=groups)
    return replace(case, model=model, y=y, cost=cost)


def log_link_case(seed: int, size: str | None = None) -> Case:
    """The same X and weights, under a loss with a log link. Half of these have an offset."""
    case, rng = hard_case(seed, size), np.random.default_rng([seed, 2])
    (n, d), name, given = case.X.shape, str(rng.choice(LOG_LINK)), case.model.get_params()
    # The offset is a column of X, and so has X's precision.
    offset = (rng.normal(size=(n, 1)) * rng.choice([0, 0, 0.5, 2])).astype(case.X.dtype)
    mean = np.exp(case.truth[:, -1:].clip(-8, 8) + offset + rng.choice([-2, 0, 2, 8]))
    constant = rng.uniform(1.01, 1.99) if name == "tweedie" else 10 ** rng.uniform(-1, 3)
    shape, unit = 10 ** rng.uniform(-0.7, 2), 10 ** rng.choice([0, rng.uniform(-7, 7)])
    amounts, counts = rng.gamma(shape, mean / shape), 1.0 * rng.poisson(mean)
    Y, loss = {
        "poisson": (counts, losses.Poisson()),
        "gamma": (unit * amounts, losses.Gamma()),
        "tweedie": (unit * amounts * (counts > 0), losses.Tweedie(constant)),
        "negative_binomial": (1.0 * rng.poisson(amounts), losses.NegativeBinomial(constant)),
    }[name]
    Y[0] = Y[0] or Y.max() or 1.0
    alpha = given["alpha"] and 10 ** rng.uniform(-3.5 if d > 1000 else -8, 0)
    ratio, X, factor = given["l1_ratio"], case.X, given["penalty_factor"]
    model = GeneralizedRegressor(alpha, loss=loss, penalty="elasticnet", penalty_factor=factor)
    model.set_params(l1_ratio=ratio, fit_intercept=given["fit_intercept"])
    if offset.any():
        X = sp.hstack([X, offset], "csr") if sp.issparse(X) else np.hstack([X, offset])
        model.set_params(offset=-1, penalty_factor=[*factor, 1.0])
    fields = {field: getattr(case.cost, field) for field in case.cost.__dataclass_fields__}
    fields |= {"Y": Y, "loss": name, "positive": False}
    fields |= {"l1": ratio * alpha * factor, "l2": (1 - ratio) * alpha * factor}
    cost = GeneralCost(**fields, constant=constant, offset=offset.astype(float))
    return replace(case, model=model, X=X, y=Y[:, 0], cost=cost)


#: The kinds of problem, by the option that asks for them.
KINDS = {"hard": hard_case, "general": general_case, "log-link": log_link_case}
