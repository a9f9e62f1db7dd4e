"""Three playgrounds. Running this file saves them in output/, to open in a browser."""

from pathlib import Path

import numpy as np
from sklearn.pipeline import Pipeline

from sklearn_linear_edu import GeneralizedRegressor, LinearRegression, Ridge
from sklearn_linear_edu.basis import GaussianBasis
from sklearn_linear_edu.plotting import explore


def ravine():
    rng = np.random.default_rng(0)
    X = rng.normal(0, 4, (60, 1))  # a wide feature makes the cost steep along its weight
    y = X[:, 0] + 5 + rng.normal(0, 1.5, 60)
    model = LinearRegression(optimizer="momentum", batch_size=None, max_iter=80, tol=None)
    return explore(
        model,
        X,
        y,
        title="Rates and momentum in a ravine",
        description="Set beta to 0, and raise the learning rate until the run diverges. "
        "Then raise beta until the run is stable again.",
        coef_init=[-1.5],
        learning_rate=[0.01, 0.02, 0.05, 0.1, 0.13, 0.2, 0.3, 0.5, 0.8, 1.5],
        optimizer__beta=[0, 0.3, 0.5, 0.7, 0.8, 0.9],
    )


def penalties():
    rng = np.random.default_rng(0)
    X = rng.multivariate_normal([0, 0], [[1, 0.4], [0.4, 1]], 100)
    y = X @ [2.0, 0.7] + rng.normal(0, 0.5, 100)
    model = GeneralizedRegressor(fit_intercept=False, optimizer="ista", max_iter=30, tol=None)
    return explore(
        model,
        X,
        y,
        title="The L1 and L2 penalties",
        description="Under L1, raise alpha until a weight is exactly 0. "
        "Pin that run, and switch to L2. Is the weight still 0?",
        coef_init=[-0.5, 1.8],
        learning_rate=0.25,
        alpha=[0, 0.1, 0.2, 0.4, 0.6, 0.8, 1, 1.3, 1.6, 2, 2.5, 3],
        penalty=["l1", "l2", "elasticnet"],
    )


def bases():
    rng = np.random.default_rng(0)
    X, X_val = np.linspace(0, 1, 25)[:, None], rng.uniform(0, 1, (500, 1))
    y, y_val = (np.sin(2 * np.pi * x[:, 0]) + rng.normal(0, 0.3, len(x)) for x in (X, X_val))
    model = Pipeline([("basis", GaussianBasis()), ("ridge", Ridge())])
    return explore(
        model,
        X,
        y,
        title="Bases against overfitting",
        description="With the smallest alpha, add bases until the validation loss rises. "
        "Then raise alpha until it falls again.",
        X_val=X_val,
        y_val=y_val,
        basis__n_bases=[2, 3, 4, 5, 7, 9, 12, 15, 19, 23],
        alpha=[1e-9, 1e-6, 1e-4, 0.01, 0.3, 10],
    )


PLAYGROUNDS = ravine, penalties, bases

if __name__ == "__main__":
    Path("output").mkdir(exist_ok=True)
    for build in PLAYGROUNDS:
        build().save(path := f"output/{build.__name__}.html")
        print(f"Saved {path}")
