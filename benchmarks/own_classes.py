"""What a class of your own costs in time, beside the built-in class that it copies."""

import argparse
import inspect
from time import perf_counter
from typing import Any

import numpy as np

from sklearn_linear_edu import GeneralizedClassifier, LogisticRegression
from sklearn_linear_edu.losses import Logistic, Loss, logistic
from sklearn_linear_edu.optimizers import Adam

from .cases.datasets import correlated


class OwnAdam(Adam):
    """Like any rule that is not built in, a subclass runs the NumPy loop."""


class FourMethods(Loss):
    """The logistic loss with none of its shortcuts."""

    value, derivative = Logistic.value, Logistic.derivative
    curvature, predict = Logistic.curvature, Logistic.predict


def whole_copy() -> Loss:
    """The source of ``Logistic``, as if it had been pasted into this file."""
    names = {**vars(logistic), "__name__": __name__}
    exec(inspect.getsource(Logistic), names)
    return names["Logistic"]()


def data(n_rows: int, n_columns: int) -> tuple[np.ndarray, np.ndarray]:
    X = correlated(n_rows, n_columns, 0.5)
    return X, X[:, 0] - X[:, 2] + np.random.default_rng(7).logistic(size=n_rows) > 0


def median_seconds(models: list[Any], X: np.ndarray, y: np.ndarray, repeats: int) -> np.ndarray:
    """The models take turns."""

    def seconds(model: Any) -> float:
        began = perf_counter()
        model.fit(X, y)
        return perf_counter() - began

    return np.median([[seconds(model) for model in models] for _ in range(repeats)], axis=0)


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=20_000)
    parser.add_argument("--repeats", type=int, default=3, help="Newton's fits get ten times this")
    args = parser.parse_args(argv)
    print("| Adam's batch size | built in, s | your own, s | ratio |\n" + "|---" * 4 + "|")
    for size in (1, 32):
        steps = {"batch_size": size, "max_iter": 2, "tol": None, "random_state": 0}
        models = [LogisticRegression(optimizer=rule, **steps) for rule in (Adam(), OwnAdam())]
        ours, own = median_seconds(models, *data(args.rows, 50), args.repeats)
        print(f"| {size} | {ours:.3f} | {own:.3f} | {own / ours:.0f} |")
    print("\n| X | Logistic, ms | a whole copy | four methods |\n" + "|---" * 4 + "|")
    for shape in (args.rows // 100, 10), (args.rows // 10, 30), (args.rows * 5, 20):
        models = [GeneralizedClassifier(loss=f) for f in (Logistic(), whole_copy(), FourMethods())]
        ours, whole, four = median_seconds(models, *data(*shape), 10 * args.repeats)
        ratios = f"{whole / ours:.2f} | {four / ours:.2f}"
        print(f"| {shape[0]:,} x {shape[1]} | {1e3 * ours:.1f} | {ratios} |")


if __name__ == "__main__":
    main()
