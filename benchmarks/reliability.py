"""Fit random hard problems with every optimizer, and hold each result against an oracle.

A fit may reach the minimum or warn. To do neither is a silent miss, and "auto" may not even warn,
unless the classes are separable.
"""

import argparse
import warnings
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp
from joblib import Parallel, delayed
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from sklearn_linear_edu import ElasticNet, LogisticRegression
from sklearn_linear_edu.exceptions import SeparationWarning

from .oracle import Cost

RULES = ["gd", "sgd", "momentum", "nesterov", "adagrad", "rmsprop", "adam"]
SOLVERS = ["closed_form", "newton", "lbfgs", "ista", "fista", "cd", "lars", "saga"]
OUTCOMES = ["minimum", "separable", "warned", "silent miss", "crash"]


@dataclass(frozen=True)
class Case:
    model: Any
    X: Any
    y: np.ndarray
    cost: Cost


def hard_columns(rng: np.random.Generator, n: int, d: int) -> tuple[np.ndarray, np.ndarray]:
    """X, and the well-behaved columns that it was made from."""
    base = rng.normal(size=(n, d)) * (rng.random((n, d)) < rng.choice([1.0, 1.0, 0.5, 0.1]))
    X, kind = base.copy(), rng.choice(["plain", "scales", "offsets", "collinear"])
    if kind == "collinear":
        turn = np.linalg.qr(rng.normal(size=(d, d)))[0]
        X = (X * np.geomspace(1, 10 ** -rng.uniform(2, 12), d)) @ turn
    if kind == "offsets":
        X += 10 ** rng.uniform(0, 8, d) * (rng.random(d) < 0.5)
    if kind in ("scales", "offsets"):
        X *= 10 ** (rng.uniform(-6, 6, d) * rng.choice([0.3, 1.0]))
    if d > 2 and rng.random() < 0.25:
        X[:, -1] = X[:, 0] * rng.choice([1, -1, 4])
    if d > 2 and rng.random() < 0.25:
        X[:, -2] = rng.choice([0.0, 0.1, 2020.0])
    return X, base


def hard_case(seed: int) -> Case:
    rng = np.random.default_rng(seed)
    n, d = [(60, 1), (40, 5), (200, 8), (120, 20), (15, 40)][rng.integers(5)]
    X, base = hard_columns(rng, n, d)
    loss = rng.choice(["squared", "squared", "logistic", "softmax"])
    K = 3 if loss == "softmax" or rng.random() < 0.2 else 1
    Z = base @ rng.normal(size=(d, K)) / np.sqrt(d)
    s = [np.ones(n), rng.integers(0, 4, n) * 1.0, 10 ** rng.uniform(-6, 6, n)][
        rng.choice(3, p=[0.6, 0.2, 0.2])
    ]
    s[:3] = np.where(s[:3] > 0, s[:3], 1.0)
    alpha, ratio = (
        rng.choice([0.0, 10 ** rng.uniform(-8, 0)], p=[0.3, 0.7]),
        rng.choice([0, 0, 0.5, 1]),
    )
    factor = rng.choice([0.0, 1.0, 5.0], d, p=[0.1, 0.6, 0.3]) if rng.random() < 0.2 else np.ones(d)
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
        Y = np.eye(Z.shape[1])[y][:, -K:]
        scheme = "multinomial" if loss == "softmax" else "ovr"
        model = LogisticRegression(alpha, alpha_scale="mean", multi_class=scheme, **shared)
    strength = alpha * factor
    cost = Cost(
        X, Y, s, loss, strength * ratio, strength * (1 - ratio), model.fit_intercept, positive
    )
    return Case(model, sp.csr_array(X) if rng.random() < 0.3 else X, y, cost)


def outcome(case: Case, optimizer: str, minima: list[float]) -> str | None:
    """How the fit went, or None if the optimizer does not take this cost. ``minima`` is a cache."""
    slow = optimizer in (*RULES, "ista", "fista", "saga")
    model = clone(case.model).set_params(
        optimizer=optimizer, random_state=0, max_iter=200 if slow else None
    )
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("error")
        warnings.simplefilter("always", ConvergenceWarning)
        try:
            model.fit(case.X, case.y, sample_weight=case.cost.s)
        except Exception as error:
            return None if "These would work" in str(error) else "crash"
    W, b = model.coef_, model.intercept_
    if not (np.isfinite(W).all() and np.isfinite(b).all()):
        return "crash"
    separable = case.cost.separable
    if caught:
        return "separable" if separable and caught[0].category is SeparationWarning else "warned"
    if not minima:
        minima.append(case.cost.minimum(W, b))
    cost, tol = case.cost.at(W, b), 1e-3 if optimizer in RULES else 1e-6
    minima[0] = min(minima[0], cost)
    # Even the best float64 weights carry their own rounding into the scores.
    rounding = (np.finfo(float).eps * (np.abs(case.cost.X) @ np.abs(W).T + np.abs(b)).max()) ** 2
    allowed = tol * max(minima[0], 1e-10 * case.cost.null()) + rounding
    return "minimum" if cost - minima[0] <= allowed and not separable else "silent miss"


def outcomes(seed: int, optimizers: list[str]) -> dict[str, str | None]:
    case, minima = hard_case(seed), []
    return {name: outcome(case, name, minima) for name in optimizers}


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("optimizers", nargs="*", default=["auto", *SOLVERS, *RULES])
    parser.add_argument("--problems", type=int, default=1000)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=-1)
    args = parser.parse_args(argv)
    seeds = range(args.first_seed, args.first_seed + args.problems)
    results = Parallel(args.jobs)(delayed(outcomes)(seed, args.optimizers) for seed in seeds)
    print("| optimizer | " + " | ".join(OUTCOMES) + " |\n" + "|---" * (len(OUTCOMES) + 1) + "|")
    for name in args.optimizers:
        counts = Counter(result[name] for result in results)
        print(f"| {name} | " + " | ".join(str(counts[kind]) for kind in OUTCOMES) + " |")
    failures = [
        f"seed {seed}: {name}: {kind}"
        for seed, result in zip(seeds, results, strict=True)
        for name, kind in result.items()
        if kind in ("silent miss", "crash") or (name, kind) == ("auto", "warned")
    ]
    print(*failures, sep="\n")
    return len(failures)


if __name__ == "__main__":
    raise SystemExit(main() > 0)
