"""Time the fits for which another library has a specialised solver, beside that solver.

In the first table both sides do the same work, and we aim to take at most twice the peer's time.
In the second we do more, such as proving that there is no minimum, and aim at ten times.
"""

import argparse
import re
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
import sklearn.linear_model as lm
from sklearn.base import clone

import sklearn_linear_edu as edu
from sklearn_linear_edu.inference import summary

from . import cliffs, tuning
from .cases.cliff_cases import Cell, features, targets
from .cases.homework import MyGamma
from .cases.tables import categories, table
from .everyday import CAP, mean_speed_up

#: The least seconds for which each side is run again and again.
LEAST_SECONDS = 1.0
#: The most seconds that one fit gets.
PATIENCE = 20.0


class Race(NamedTuple):
    seconds: float
    peer: str
    peer_seconds: float


def _timed(ours: Callable[[], Any], peer: str, theirs: Callable[[], Any]) -> Race:
    return Race(tuning.seconds(ours, LEAST_SECONDS), peer, tuning.seconds(theirs, LEAST_SECONDS))


def _fits(ours: Any, peer: str, theirs: Any, X: Any, y: np.ndarray) -> Race:
    return _timed(lambda: clone(ours).fit(X, y), peer, lambda: clone(theirs).fit(X, y))


def _cell(loss: str, penalty: str, shape: str, n: int, d: int, seed: int, **more: int) -> Race:
    """Race the fastest of the peers that take this cost, each to the same cost gap."""
    result = cliffs.race(Cell(loss, penalty, shape, n, d, seed, **more), PATIENCE, lead=CAP)
    # A peer that was stopped would have taken at least this long.
    peer_seconds = min(result.peer_seconds, CAP * result.seconds)
    return Race(result.seconds, result.peer, peer_seconds)


def _search(kind: str, name: str, target: str, seed: int) -> Race:
    """Race ``cv.glmnet`` over 100 alphas. The seed chooses the folds."""
    X, y = table(name, target)
    kept = np.array([np.count_nonzero(y == label) >= 5 for label in y])  # one row for each fold
    search = tuning.Search(tuning.Row(name, lambda: (X[kept], y[kept]), kind, 100))
    search.cv.random_state = seed
    ours = tuning.seconds(search.ours, LEAST_SECONDS)
    return Race(ours, "cv.glmnet", search.glmnet_seconds(LEAST_SECONDS))


def _many_targets(seed: int) -> Race:
    X = features("tall", 2000, 200, seed)
    Y, alphas = targets(X, "multi-task", seed, 200), np.geomspace(0.1, 1000, 200)
    return _fits(edu.Ridge(alphas), "Ridge", lm.Ridge(alphas), X, Y)


def _own_gamma(seed: int) -> Race:
    X = features("tall", 20_000, 15, seed)
    ours = edu.GeneralizedRegressor(1e-4, loss=MyGamma(), penalty="l2")
    theirs = lm.GammaRegressor(alpha=1e-4, solver="newton-cholesky")
    return _fits(ours, "GammaRegressor", theirs, X, targets(X, "gamma", seed))


def _separable_text(seed: int) -> Race:
    X = features("text", 2000, 2000, seed)
    ours, theirs = edu.LogisticRegression(C=np.inf), lm.LogisticRegression(C=np.inf)
    return _fits(ours, "LogisticRegression", theirs, X, targets(X, "logistic", seed))


def _least_norm(seed: int) -> Race:
    rng = np.random.default_rng(seed)
    X = sp.random_array((1500, 1500), density=5 / 1500, format="csr", random_state=rng)
    y = rng.normal(size=1500)
    return _fits(edu.LinearRegression(), "LinearRegression", lm.LinearRegression(), X, y)


def _grouped_errors(seed: int) -> Race:
    """Race the sandwich formula, written out without any check. The data has no seed."""
    X, y = categories("lme4/InstEval", "y", "d")
    student = categories("lme4/InstEval", "s", "d")[1]
    model = edu.LinearRegression(fit_intercept=False).fit(X, y)

    def by_hand() -> np.ndarray:
        bread, residuals = np.linalg.inv((X.T @ X).toarray()), y - model.predict(X)
        sums = (sp.csr_array((residuals, (student, np.arange(len(y))))) @ X).toarray()
        return np.sqrt(np.diag(bread @ (sums.T @ sums) @ bread))

    return _timed(lambda: summary(model, X, y, groups=student), "the formula alone", by_hand)


SAME_WORK: dict[str, Callable[[int], Race]] = {
    "hinge, text 600 x 2,000": partial(_cell, "hinge", "l2", "text", 600, 2000),
    "hinge, text 5,000 x 30,000": partial(_cell, "hinge", "l2", "text", 5000, 30_000),
    "hinge, 100 x 2,000": partial(_cell, "hinge", "l2", "wide", 100, 2000),
    "squared hinge, 100 x 2,000": partial(_cell, "squared_hinge", "l2", "wide", 100, 2000),
    "quantile, 100 x 2,000": partial(_cell, "quantile", "l2", "wide", 100, 2000),
    "hinge, 50,000 x 50": partial(_cell, "hinge", "l2", "tall", 50_000, 50),
    "quantile, no penalty, 200,000 x 10": partial(_cell, "quantile", "none", "tall", 200_000, 10),
    "multi-task lasso, 100 x 1,000, 20 targets": partial(
        _cell, "multi-task", "group", "wide", 100, 1000, n_outputs=20
    ),
    "group lasso, 100 x 2,000": partial(_cell, "squared", "group", "wide", 100, 2000),
    "search, elastic-net softmax, NCI60": partial(
        _search, "elastic-net logistic", "ISLR/NCI60", "labs"
    ),
    "search, L1 softmax, tissues": partial(
        _search, "L1 logistic", "dslabs/tissue_gene_expression", "y"
    ),
    "ridge, 2,000 x 200, an alpha for each of 200 targets": _many_targets,
    "your own gamma loss, 20,000 x 15": _own_gamma,
}
MORE_WORK: dict[str, Callable[[int], Race]] = {
    "proving separation, text 2,000 x 2,000": _separable_text,
    "the least norm, sparse 1,500 x 1,500": _least_norm,
    "a whole summary with grouped errors, InstEval": _grouped_errors,
}


def print_table(races: dict[str, Callable[[int], Race]], seed: int, only: str) -> list[float]:
    """Print a row for each race whose title matches, and return the speed-ups."""
    print("| fit | ours, ms | peer | its ms | speed-up |\n" + "|---" * 5 + "|")
    speed_ups = []
    for title in filter(partial(re.search, only), races):
        with warnings.catch_warnings(action="ignore"):
            ours, peer, theirs = races[title](seed)
        speed_ups.append(theirs / ours)
        times = f"{1e3 * ours:,.1f} | {peer} | {1e3 * theirs:,.1f}"
        print(f"| {title} | {times} | {speed_ups[-1]:.2f} |", flush=True)
    return speed_ups


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="a regular expression for the rows' titles")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args(argv)
    if speed_ups := print_table(SAME_WORK, args.seed, args.only):
        print(f"\nGeometric mean {mean_speed_up(speed_ups):.2f}.\n")
    print_table(MORE_WORK, args.seed, args.only)


if __name__ == "__main__":
    main()
