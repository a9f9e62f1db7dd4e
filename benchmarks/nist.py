"""NIST's certified least-squares problems, and the digits that each library gets right on them.

Download the eleven .dat files of the Statistical Reference Datasets for linear regression, and
name their folder in the environment variable NIST_DIR.
"""

import os
import re
import warnings
from dataclasses import dataclass
from pathlib import Path

import mpmath
import numpy as np
import sklearn.linear_model

import sklearn_linear_edu

NAMES = ["Norris", "Pontius", "Longley", "Filip", *(f"Wampler{i}" for i in range(1, 6))]
NAMES += ["NoInt1", "NoInt2"]


@dataclass(frozen=True)
class Certified:
    """``coef`` and ``std_error`` have the intercept first, where there is one."""

    X: np.ndarray
    y: np.ndarray
    fit_intercept: bool
    coef: np.ndarray
    std_error: np.ndarray


def available() -> bool:
    return "NIST_DIR" in os.environ and Path(os.environ["NIST_DIR"]).is_dir()


def load(name: str) -> Certified:
    text = (Path(os.environ["NIST_DIR"]) / f"{name}.dat").read_text()
    certified = np.array(re.findall(r"^\s+B(\d+) +(\S+) +(\S+)\s*$", text, re.MULTILINE), float)
    table = np.loadtxt(text.splitlines()[60:])
    X, y = table[:, 1:], table[:, 0]
    if X.shape[1] == 1:
        X = X ** np.arange(1, certified[-1, 0] + 1)
    return Certified(X, y, bool(certified[0, 0] == 0), certified[:, 1], certified[:, 2])


def digits(problem: Certified, weights: np.ndarray) -> float:
    """The correct digits in the worst coefficient, of the 15 that are certified."""
    return float(-np.log10(max(np.abs(weights / problem.coef - 1).max(), 1e-15)))


def fitted_digits(problem: Certified, estimator: type) -> float:
    model = estimator(fit_intercept=problem.fit_intercept).fit(problem.X, problem.y)
    return digits(problem, np.append([model.intercept_] * problem.fit_intercept, model.coef_))


def limit(problem: Certified) -> float:
    """The digits that exact arithmetic gets from the same float64 inputs."""
    ones = np.ones((len(problem.y), int(problem.fit_intercept)))
    with mpmath.workdps(100):
        A, y = mpmath.matrix(np.hstack([ones, problem.X]).tolist()), mpmath.matrix(list(problem.y))
        return digits(problem, np.array([float(w) for w in mpmath.lu_solve(A.T * A, A.T * y)]))


def main() -> None:
    warnings.simplefilter("error")
    print(f"| set | ours | scikit-learn {sklearn.__version__} | limit |\n|---|---|---|---|")
    for name in NAMES:
        problem = load(name)
        ours = fitted_digits(problem, sklearn_linear_edu.LinearRegression)
        theirs = max(fitted_digits(problem, sklearn.linear_model.LinearRegression), 0.0) + 0.0
        print(f"| {name} | {ours:.1f} | {theirs:.1f} | {limit(problem):.1f} |")


if __name__ == "__main__":
    main()
