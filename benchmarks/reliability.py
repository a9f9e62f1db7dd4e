"""Fit random hard problems with every optimizer, and hold each result against an oracle.

A fit may reach the minimum or warn. To do neither is a silent miss. "auto" may not even warn,
unless the classes are separable or an outlier puts the minimum beyond float64's reach.
"""

import argparse
import warnings
from collections import Counter
from itertools import islice
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from sklearn_linear_edu.exceptions import SeparationWarning

from .cases.problems import KINDS, SIZES, Case
from .oracles.conic import NON_SMOOTH

RULES = ["gd", "sgd", "momentum", "nesterov", "adagrad", "rmsprop", "adam"]
SOLVERS = ["closed_form", "newton", "lbfgs", "ista", "fista", "cd", "lars", "saga"]
#: These take only losses that are made of two lines.
FOR_TWO_LINES = ["dual_cd", "interior_point"]
#: Those that have a fast path of their own, and no matrix as large as all the weights squared.
ON_LARGE = {"auto", "lbfgs", "cd", "saga", "sgd", "adam"}
#: The iterations that a first-order method gets.
ITERATIONS = {"small": 200, "medium": 30, "large": 5}
FAULTS = ["false separation", "silent miss", "crash"]
OUTCOMES = ["minimum", "separable", "outlier named", "warned", "warned, yet right", *FAULTS]


def outcome(case: Case, optimizer: str, minima: list[float]) -> str | None:
    """How the fit went, or None if the optimizer does not take this cost. ``minima`` is a cache."""
    if case.size == "large" and optimizer not in ON_LARGE:
        return None
    slow = optimizer in (*RULES, "ista", "fista", "saga")
    model = clone(case.model).set_params(
        optimizer=optimizer, random_state=0, max_iter=ITERATIONS[case.size] if slow else None
    )
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("error")
        warnings.simplefilter("always", ConvergenceWarning)
        try:
            model.fit(case.X, case.y, sample_weight=case.cost.s)
        except Exception as error:
            return None if "These would work" in str(error) else "crash"
    if not (np.isfinite(model.coef_).all() and np.isfinite(model.intercept_).all()):
        return "crash"
    if caught and caught[0].category is SeparationWarning:
        return "separable" if case.cost.separable_to_rounding else "false separation"
    right = not case.cost.separable and at_minimum(case, model, minima)
    if not caught:
        return "minimum" if right else "silent miss"
    if right:
        return "warned, yet right"
    named = any(f"Row {row} holds" in str(caught[0].message) for row in case.cost.far)
    return "outlier named" if named else "warned"


def at_minimum(case: Case, model: Any, minima: list[float]) -> bool:
    """Whether the fit keeps the promise that its default ``tol`` makes."""
    W, b, cost = np.atleast_2d(model.coef_), model.intercept_, case.cost
    W = W[:, : cost.X.shape[1]]  # the oracle holds any offset apart from X
    if not minima:
        minima.append(cost.minimum(W, b))
    with np.errstate(over="ignore", invalid="ignore"):
        value, tol = cost.at(W, b), 1e-3 if model.optimizer in RULES else 1e-6
    minima[0] = min(minima[0], value)
    # Even the best float64 weights carry their own rounding into the scores.
    terms = (abs(cost.X) @ np.abs(W).T + np.abs(b))[cost.ordinary]
    rounding = (np.finfo(float).eps * terms.max()) ** (1 if cost.loss in NON_SMOOTH else 2)
    to_float32 = 1e-6 * cost.null() * (W.dtype == np.float32)
    allowed = tol * max(minima[0], 1e-10 * cost.null()) + rounding + to_float32
    return bool(value - minima[0] <= allowed)


def outcomes(
    seed: int, optimizers: list[str], size: str | None, others: int | None, kind: str = "hard"
) -> dict[str, str]:
    """The outcomes of the first optimizer, and of so many ``others``, drawn at random, or all."""
    case, minima = KINDS[kind](seed, size), []
    order = [optimizers[0], *np.random.default_rng(seed).permutation(optimizers[1:]).tolist()]
    fits = ((name, found) for name in order if (found := outcome(case, name, minima)))
    return {**dict(islice(fits, None if others is None else 1 + others)), "size": case.size}


def table(title: str, columns: dict[str, list[str | None]]) -> str:
    lines = [f"| {title} | " + " | ".join(OUTCOMES) + " |", "|---" * (len(OUTCOMES) + 1) + "|"]
    for name, counts in ((name, Counter(kinds)) for name, kinds in columns.items()):
        lines.append(f"| {name} | " + " | ".join(str(counts[kind]) for kind in OUTCOMES) + " |")
    return "\n".join(lines) + "\n"


def main(argv: list[str] | None = None) -> int:
    """Print the tables, and return the number of faults."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("optimizers", nargs="*", default=["auto", *SOLVERS, *FOR_TWO_LINES, *RULES])
    parser.add_argument("--problems", type=int, default=3000)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--size", choices=list(SIZES), help="default: a mix of all")
    parser.add_argument(
        "--others", type=int, help="optimizers to try after the first; default: all"
    )
    kinds = parser.add_mutually_exclusive_group()
    for kind, text in (
        ("general", "the other losses and penalties"),
        ("log-link", "the losses with a log link, and offsets"),
    ):
        kinds.add_argument(f"--{kind}", dest="kind", action="store_const", const=kind, help=text)
    parser.add_argument("--jobs", type=int, default=-1)
    parser.set_defaults(kind="hard")
    args = parser.parse_args(argv)
    seeds, first = range(args.first_seed, args.first_seed + args.problems), args.optimizers[0]
    runs = Parallel(args.jobs, return_as="generator")(
        delayed(outcomes)(seed, args.optimizers, args.size, args.others, args.kind)
        for seed in seeds
    )
    results = []
    for seed, result in zip(seeds, runs, strict=True):
        results.append(result)
        for name, kind in result.items():
            if kind in FAULTS or (name == "auto" and kind not in ("minimum", "separable")):
                print(f"seed {seed} ({result['size']}): {name}: {kind}", flush=True)
    print(table("optimizer", {name: [r.get(name) for r in results] for name in args.optimizers}))
    print(
        table(first, {size: [r.get(first) for r in results if r["size"] == size] for size in SIZES})
    )
    return sum(kind in FAULTS for result in results for kind in result.values())


if __name__ == "__main__":
    raise SystemExit(main() > 0)
