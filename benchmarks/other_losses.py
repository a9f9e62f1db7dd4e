"""The other losses and the group lasso, against the library that each is usually fitted with."""

import argparse
import warnings
from collections.abc import Callable
from time import perf_counter
from typing import Any

import numpy as np
from sklearn import linear_model, svm

from sklearn_linear_edu import GeneralizedClassifier, GeneralizedRegressor
from sklearn_linear_edu.losses import Huber
from sklearn_linear_edu.penalties import GroupLasso

ALPHA, GROUP = 0.01, 5
SMOOTH = ["poisson", "squared_hinge", "huber", "group_lasso"]
NON_SMOOTH = ["quantile", "hinge"]


def problem(name: str, n: int, d: int, seed: int) -> tuple[Any, np.ndarray, np.ndarray]:
    """Our model, X with neighbouring columns correlated, and y."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, d))
    X[:, 1:] += 0.7 * X[:, :-1]
    z = X @ (rng.normal(size=d) * (np.arange(d) < d / 2)) / np.sqrt(d) + 0.5
    if "hinge" in name:  # LinearSVC penalises an intercept, so there is none
        model = GeneralizedClassifier(ALPHA, loss=name, fit_intercept=name == "hinge")
        return model, X, z + rng.logistic(size=n) > 0
    y = rng.poisson(np.exp(z)) * 1.0 if name == "poisson" else z + rng.standard_t(3, size=n)
    if name == "group_lasso":
        return GeneralizedRegressor(ALPHA, penalty=GroupLasso(np.arange(d) // GROUP)), X, y
    loss = Huber(delta=1.0) if name == "huber" else name  # the peer does not estimate delta
    return GeneralizedRegressor(ALPHA, loss=loss, penalty="l2" if name == "poisson" else "l1"), X, y


def peer(name: str, n: int, d: int, tol: float, solver: str = "lbfgs") -> Any:
    """Another library's estimator of the same cost."""
    match name:
        case "poisson":
            return linear_model.PoissonRegressor(alpha=ALPHA, tol=tol, solver=solver, max_iter=1000)
        case "quantile":
            return linear_model.QuantileRegressor(alpha=ALPHA)
        case "hinge":
            return svm.SVC(kernel="linear", C=1 / (n * ALPHA), tol=tol)
        case "squared_hinge":
            return svm.LinearSVC(C=1 / (n * ALPHA), tol=tol, fit_intercept=False, dual=False)
    import skglm

    if name == "group_lasso":
        return skglm.GroupLasso(GROUP, ALPHA, np.full(d // GROUP, GROUP**0.5), tol=tol)
    return skglm.GeneralizedLinearEstimator(
        skglm.datafits.Huber(1.0), skglm.penalties.L1(ALPHA), skglm.solvers.AndersonCD(tol=tol)
    )


def excess(ours: Any, theirs: Any, X: np.ndarray, y: np.ndarray) -> float:
    """By what share the peer's cost is above ours."""
    given = {"coef": theirs.coef_, "intercept": theirs.intercept_ if ours.fit_intercept else None}
    return ours.cost(X, y, **given) / ours.cost(X, y) - 1


def seconds(fit: Callable[[], Any]) -> float:
    began = perf_counter()
    fit()
    return perf_counter() - began


def race(name: str, n: int, d: int, seed: int, repeats: int, solver: str) -> str:
    """The peer gets the loosest tolerance at which it comes within 1e-6 of the minimum."""
    ours, X, y = problem(name, n, d, seed)
    ours.fit(X, y)
    for tol in 10.0 ** -np.arange(1, 11):
        if excess(ours, theirs := peer(name, n, d, tol, solver).fit(X, y), X, y) <= 1e-6:
            break
    pairs = [[seconds(lambda m=m: m.fit(X, y)) for m in (ours, theirs)] for _ in range(repeats)]
    own, other = np.median(pairs, axis=0)
    library = f"{type(theirs).__module__.split('.')[0]} {type(theirs).__name__}"
    return f"| {name} | {n:,} x {d} | {own:.3f} | {library} | {other:.3f} | {other / own:.1f} |"


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[*SMOOTH, *NON_SMOOTH])
    parser.add_argument("--rows", type=int, default=100_000, help="non-smooth losses get 1/20")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--repeats", type=int, default=7)
    parser.add_argument("--poisson-solver", default="lbfgs", help="or newton-cholesky")
    args = parser.parse_args(argv)
    print("| cost | X | ours (s) | peer | peer (s) | speed-up |\n" + "|---" * 6 + "|")
    for name in args.names:
        n = args.rows // (20 if name in NON_SMOOTH else 1)
        with warnings.catch_warnings(action="ignore"):
            print(race(name, n, 50, args.seed, args.repeats, args.poisson_solver), flush=True)


if __name__ == "__main__":
    main()
