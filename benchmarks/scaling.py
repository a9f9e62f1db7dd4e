"""Memory, growth with the number of rows, and parallel searches."""

import tempfile
from functools import partial
from timeit import repeat

import numpy as np
from sklearn.model_selection import GridSearchCV

from sklearn_linear_edu import Lasso, LinearRegression, LogisticRegression, Ridge

from .cases.datasets import tall
from .speed import peak_megabytes

MODELS = {
    "LinearRegression": LinearRegression(),
    "Lasso": Lasso(0.01),
    "logistic": LogisticRegression(),
    "L1 logistic": LogisticRegression(100, l1_ratio=1),
    "SGD, 2 epochs": Ridge(optimizer="sgd", max_iter=2, tol=None),
}


def memory_and_growth(size: float) -> None:
    print(
        "| fit | peak memory / X: C, Fortran, float32 C, float32 Fortran | 10 x rows: time x "
        "|\n|---|---|---|"
    )
    (X, y), (X_large, y_large) = tall(size * 0.75, classes=True), tall(size * 2.5, classes=True)
    for name, model in MODELS.items():
        shares = []
        for dtype, order in [("d", "C"), ("d", "F"), ("f", "C"), ("f", "F")]:
            fit = partial(model.fit, form := np.asarray(X, dtype, order), y)
            fit()
            shares.append(f"{peak_megabytes(fit) * 1e6 / form.nbytes:.2f}")
        small, large = (
            np.median(repeat(partial(model.fit, X_large[:n], y_large[:n]), number=1, repeat=3))
            for n in (len(y_large) // 10, len(y_large))
        )
        print(f"| {name} | {', '.join(shares)} | {large / small:.1f} |")


def memory_map(size: float) -> None:
    X, y = tall(2.5 * size, classes=True)
    with tempfile.TemporaryDirectory() as folder:
        np.save(path := f"{folder}/X.npy", X)
        for name in ("LinearRegression", "logistic"):
            peak = peak_megabytes(partial(MODELS[name].fit, np.load(path, mmap_mode="r"), y))
            print(f"{name} on a memory map of {X.nbytes / 1e6:.0f} MB: peak {peak:.0f} MB")


def parallel_search(size: float) -> None:
    X, y = tall(size / 4, classes=True)
    grid = {"alpha": np.geomspace(0.01, 100, max(2, int(14 * size)))}
    for n_jobs in (1, 2):
        fit = partial(GridSearchCV(LogisticRegression(), grid, n_jobs=n_jobs).fit, X, y)
        print(f"GridSearchCV(n_jobs={n_jobs}): {repeat(fit, number=1, repeat=1)[0]:.1f} s")


if __name__ == "__main__":
    memory_and_growth(1.0)
    memory_map(1.0)
    parallel_search(1.0)
