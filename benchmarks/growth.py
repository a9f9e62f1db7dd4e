"""By how much a fit's time grows with ten times the rows, columns, classes or targets."""

import argparse
from functools import partial
from timeit import repeat
from typing import Any

import numpy as np

from sklearn_linear_edu import Lasso, LinearRegression, LogisticRegression, Ridge

from .cases.datasets import Data, correlated
from .cases.generated import one_hot
from .cases.workloads import Task, Workload
from .peers.sweep import GAP, sweep, timed_peers
from .speed import race

#: Each model, and the outputs that it starts with. A classifier's 2 stay as they are.
MODELS = {
    "least squares": (LinearRegression(), 3),
    "ridge": (Ridge(), 3),
    "lasso": (Lasso(0.01), 3),
    "logistic": (LogisticRegression(), 2),
    "L1 logistic": (LogisticRegression(l1_ratio=1), 2),
    "softmax": (LogisticRegression(), 3),
    "L1 softmax": (LogisticRegression(l1_ratio=1), 3),
}
#: The dense L1 classifiers that grow by more than ten: a factor on the columns, and the classes.
STEEP = {
    "L1 logistic, dense, columns": (10, 2),
    "L1 softmax, dense, columns": (10, 3),
    "L1 softmax, dense, classes": (1, 30),
}
SHAPES = {"dense": (3000, 30), "sparse": (5000, 1500)}


def data(storage: str, n: int, d: int, k: int, classes: bool, seed: int) -> Data:
    """A sparse row has ten entries, however many columns there are."""
    rng = np.random.default_rng(seed)
    X = correlated(n, d, 0.5, seed) if storage == "dense" else one_hot(rng, n, d, 10)
    Z = X @ rng.normal(size=(d, k))
    Z = (Z - Z.mean(axis=0)) / Z.std()
    return X, (Z + rng.gumbel(size=Z.shape)).argmax(1) if classes else Z + rng.normal(size=Z.shape)


def seconds(model: Any, X: Any, y: Any) -> float:
    fit = partial(model.fit, X, y)
    return min(repeat(fit, number=1, repeat=2))


def against_peers(size: float, seed: int) -> None:
    """Race the larger fit of each steep case, to tell what the job itself needs."""
    tasks, (n, d) = {}, (int(size * each) for each in SHAPES["dense"])
    for title, (factor, k) in STEEP.items():
        given = data("dense", n, factor * d, k, True, seed)
        tasks[title] = Task(
            Workload(title, lambda _, given=given: given, "l1_logistic", 1, None), 1.0
        )
    peers = {title: sweep(task, patience=20) for title, task in tasks.items()}
    print("| 10 times as many | fastest peer | ours, ms | speed-up |\n|---|---|---|---|")
    for (title, task), (peer, tol) in zip(tasks.items(), peers.values(), strict=True):
        r = race(task, timed_peers(task)[peer], tol, 1.0)
        name = peer + ", unfinished" * (r["peer_gap"] > 2 * GAP)
        print(f"| {title} | {name} | {1e3 * r['ours']:.0f} | {r['peer'] / r['ours']:.2f} |")


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=list(MODELS))
    parser.add_argument("--size", type=float, default=1.0, help="a factor on rows and columns")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--peers", action="store_true", help="race the steepest cases instead")
    args = parser.parse_args(argv)
    if args.peers:
        against_peers(args.size, args.seed)
        return
    print("| fit | ms | 10 x rows | 10 x columns | 10 x outputs |\n|---|---|---|---|---|")
    for storage, shape in SHAPES.items():
        for name in args.models:
            (model, k), (n, d) = MODELS[name], (int(args.size * each) for each in shape)
            sizes = [(n, d, k), (10 * n, d, k), (n, 10 * d, k), *[(n, d, 10 * k)] * (k > 2)]
            classes = isinstance(model, LogisticRegression)
            first, *more = (seconds(model, *data(storage, *s, classes, args.seed)) for s in sizes)
            cells = [f"{each / first:.1f}" for each in more] + [""] * (k == 2)
            print(f"| {name}, {storage} | {1e3 * first:.0f} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
