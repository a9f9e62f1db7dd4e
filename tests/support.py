"""Data and checks that the tests of the fitting core share."""

import sys
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import numpy as np
import scipy.sparse as sp
from numpy.testing import assert_allclose
from sklearn.preprocessing import OneHotEncoder

from benchmarks.cases.datasets import correlated
from benchmarks.oracles.smooth import cost_of
from benchmarks.reliability import FOR_TWO_LINES
from sklearn_linear_edu import ElasticNet, GeneralizedRegressor, Lasso, LogisticRegression, Ridge
from sklearn_linear_edu.estimators.problem import problem_of
from sklearn_linear_edu.optimizers import Newton
from sklearn_linear_edu.optimizers.registry import by_name

#: The names of the optimizers that take a smooth loss.
FOR_SMOOTH_LOSSES = [name for name in by_name() if name not in FOR_TWO_LINES]


def classes(z, count):
    return np.digitize(z, np.quantile(z, np.arange(1, count) / count))


def one_hot(n, levels, seed=0):
    rng = np.random.default_rng(seed)
    X = OneHotEncoder().fit_transform(rng.integers(levels, size=(n, len(levels))))
    return sp.csr_array(X), X @ rng.normal(size=X.shape[1]) + rng.normal(size=n)


def text(n=300, d=2000, seed=0):
    """Counts, with many columns that one row uses, or none."""
    rng = np.random.default_rng(seed)
    words = (rng.zipf(1.3, size=(n, 12)) - 1) % d
    X = sp.csr_array((np.ones(words.size), (np.arange(words.size) // 12, words.ravel())), (n, d))
    return X, X @ rng.normal(size=d) + rng.normal(size=n)


def hard_and_wide(count):
    """Columns of very different sizes, some unpenalised, and rows of weight 0."""
    rng = np.random.default_rng(3)
    X, factor = correlated(40, 400, 0.5), rng.choice([1.0, 5.0], 400)
    factor[[7, 100]], z = 0, X[:, 0] + rng.normal(size=40)
    X = (X + 2) * 10 ** rng.uniform(-4, 5, 400)
    model = (LogisticRegression if count else Ridge)(penalty_factor=factor)
    return model, X, classes(z, count) if count else z, np.arange(40) % 5


SMALL_MODELS = {
    "logistic": (LogisticRegression(), 2),
    "softmax": (LogisticRegression(), 4),
    "one against the rest": (LogisticRegression(multi_class="ovr"), 3),
    "Poisson": (GeneralizedRegressor(loss="poisson", penalty="elasticnet", alpha=0.01), 5),
}


def small_data(n, n_classes, d=6):
    X, rng = correlated(n, d, 0.7), np.random.default_rng(1)
    z = X[:, 0] - X[:, 2] + rng.logistic(size=n)
    y = np.digitize(z, np.quantile(z, np.arange(1, n_classes) / n_classes))
    return X + 3, y, rng.integers(3, size=n)


UNSCALED_MODELS = {
    "ridge": (Ridge(), 0),
    "lasso": (Lasso(0.05), 0),
    "positive elastic net": (ElasticNet(0.05, positive=True), 0),
    "logistic": (LogisticRegression(), 2),
    "L1 logistic": (LogisticRegression(5, l1_ratio=1), 2),
    "softmax": (LogisticRegression(l1_ratio=0.5), 4),
    "one against the rest": (LogisticRegression(multi_class="ovr"), 3),
    "Poisson": (GeneralizedRegressor(loss="poisson", penalty="l1", alpha=0.02), 5),
}


def unscaled_data(n_classes):
    """Uncentred and unscaled, with a constant column and absent rows."""
    X, rng = correlated(300, 7, 0.7), np.random.default_rng(1)
    y = X[:, 0] - X[:, 2] + rng.logistic(size=300) + 2
    if n_classes:
        y = np.digitize(y, np.quantile(y, np.arange(1, n_classes) / n_classes))
    X[:, 4] = 0.0
    return (X + 1) * np.geomspace(0.3, 5, 7), y, rng.integers(3, size=300)


@cache
def large(form):
    rng = np.random.default_rng(0)
    if form == "text":
        X = sp.random_array((6000, 3000), density=4e-3, format="csr", random_state=rng) / 2
    else:
        X = correlated(150, 1500, 0.5) if form == "wide" else correlated(90_000, 24, 0.7)
    z = X @ rng.normal(size=X.shape[1])
    z = 2 * z / z.std() + rng.logistic(size=len(z))
    if form == "rare":
        X[:, :8] = rng.random((len(z), 8)) < 1e-4
        X[:, 8] = 1e3 * X[:, 8] + 1e9
    return {"fortran": np.asfortranarray, "float32": np.float32}.get(form, lambda X: X)(X), z


def large_problem(form, n_classes, l1_ratio):
    X, z = large(form)
    y = np.digitize(z, np.quantile(z, [0.6, 0.9, 0.995][: n_classes - 1])) if n_classes else z
    cls, alpha = LogisticRegression if n_classes else ElasticNet, (3 if l1_ratio else 1) / len(z)
    return cls(alpha, alpha_scale="mean", l1_ratio=l1_ratio), X, y


def at_a_point(model, X, y):
    J = problem_of(model, X, y, np.random.default_rng(0).integers(3, size=len(y))).J.standardized
    V, theta = np.random.default_rng(1).normal(size=(2, *J.shape))
    return J, J.at(0.1 * theta), V


def true_gap(model, cost, lowest):
    return cost.at(model.coef_, model.intercept_) / lowest - 1


def assert_at_minimum(model, X, y, weight=None):
    cost = cost_of(model, X, y, weight)
    lowest = cost.polished(model.coef_, model.intercept_)
    assert model.converged_
    assert cost.at(model.coef_, model.intercept_) / lowest - 1 <= model.gap_ + 1e-10 <= 1e-6


def assert_history_is_true(model, X, y, weight, norm_rtol=1e-7):
    """The recorded costs and gradient norms are those of the recorded weights."""
    for i, (coef, b) in enumerate(zip(model.coef_path_, model.intercept_path_, strict=True)):
        at = {"coef": coef, "intercept": b}
        norm = np.linalg.norm(np.append(*model.gradient(X, y, weight, **at)))
        assert_allclose(model.history_["cost"][i], model.cost(X, y, weight, **at))
        assert_allclose(model.history_["grad_norm"][i], norm, rtol=norm_rtol, atol=1e-12)


class Trace:
    """The Python functions that were called, and the classes that took Newton's steps."""

    def __init__(self):
        #: Pairs such as ("optimizers/newton.py", "Newton.iterate").
        self.functions = set()
        #: The class names of the step controls and of the inner solvers, in order of first use.
        self.controls, self.solvers = [], []

    def __call__(self, frame, event, _):
        if event != "call":
            return
        code = frame.f_code
        self.functions.add(("/".join(Path(code.co_filename).parts[-2:]), code.co_qualname))
        if frame.f_back and frame.f_back.f_code is Newton.iterate.__code__:
            names = {"begin": self.controls, "minimize": self.solvers}.get(code.co_name)
            if names is not None and (name := type(frame.f_locals["self"]).__name__) not in names:
                names.append(name)


@contextmanager
def traced():
    trace, before = Trace(), sys.getprofile()
    sys.setprofile(trace)
    try:
        yield trace
    finally:
        sys.setprofile(before)
