"""Pickle models for later releases to load: ``python tests/pickles/record.py``.

One file has every estimator with every optimizer. A second has the loss and penalty objects, and
searches. Run this when the format number rises. It never replaces a file, because the files of
earlier formats must keep loading.
"""

import gzip
import pickle
from pathlib import Path

import numpy as np

import sklearn_linear_edu as edu
from sklearn_linear_edu import losses, penalties
from sklearn_linear_edu.basis import GaussianBasis, SigmoidBasis
from sklearn_linear_edu.estimators.resume import FORMAT
from sklearn_linear_edu.model_selection import PathSearchCV
from sklearn_linear_edu.optimizers.registry import by_name


def entries():
    X = np.random.default_rng(0).normal(size=(40, 2))
    y = np.digitize(X[:, 0] - X[:, 1], [-0.5, 0.5])
    for basis in (GaussianBasis(3), SigmoidBasis(3)):
        yield {"model": basis.fit(X), "X": X, "transform": basis.transform(X)}
    for name in edu.__all__:
        for optimizer in ["auto", "adam", *(cls() for cls in by_name().values())]:
            settings = {"max_iter": 2, "tol": None, "keep_path": "epoch", "random_state": 0}
            model = getattr(edu, name)(optimizer=optimizer, **settings)
            target = y + 1 if name == "GammaRegressor" else y
            try:
                model.fit(X, target)
            except ValueError:  # an impossible pair
                continue
            entry = {
                "model": model,
                "X": X,
                "y": target,
                "predict": model.predict(X),
                "names": set(vars(model)),
            }
            if hasattr(model, "partial_fit"):
                copy = pickle.loads(pickle.dumps(model))
                entry["carried_on"] = copy.partial_fit(X, target).coef_
            yield entry
    for model, target in [
        (edu.Ridge([1, 9], optimizer="closed_form"), np.c_[y, -y]),
        (edu.LogisticRegression(penalty="l1", solver="saga", positive=[True, False]), y > 0),
    ]:
        model.fit(X, target)
        yield {"model": model, "X": X, "predict": model.predict(X), "names": set(vars(model))}


def models_with_objects(X):
    """Unfitted models with every built-in loss and penalty, each with a y that it takes."""
    signal = X[:, 0] - X[:, 1] + np.sin(7 * X[:, 2])
    prices, counts, classes = 50 * signal, np.floor(np.exp(signal)), np.digitize(signal, [-1, 1])
    for loss, y in [
        (losses.Squared(), prices),
        ("huber", prices),
        (losses.Huber(), prices),
        (losses.Huber(delta=20.0), prices),
        ("quantile", prices),
        (losses.Quantile(0.9), prices),
        (losses.Poisson(), counts),
        (losses.Gamma(), np.exp(signal)),
        (losses.Tweedie(1.3), counts),
        (losses.NegativeBinomial(), counts),
    ]:
        for penalty in ("l2", "elasticnet", penalties.L1(), penalties.GroupLasso(["a", "a", "b"])):
            yield edu.GeneralizedRegressor(loss=loss, penalty=penalty), y
    for loss in (losses.Logistic(), losses.Softmax(), losses.Hinge(), losses.SquaredHinge()):
        yield edu.GeneralizedClassifier(0.01, loss=loss), classes
    yield edu.TweedieRegressor(0.01, power=1.5, offset=0), counts
    yield edu.GeneralizedClassifier(offset=0), signal > 0
    steps = {"optimizer": "sgd", "warm_start": True, "max_iter": 2, "tol": None}
    yield (
        edu.GeneralizedRegressor(loss="huber", schedule=np.log1p, learning_rate=0.01, **steps),
        prices,
    )


def entries_with_objects():
    X = np.random.default_rng(0).normal(size=(40, 3))
    for model, y in models_with_objects(X):
        model.set_params(random_state=0).fit(X, y)
        entry = {"model": model, "X": X, "y": y, "names": set(vars(model))}
        entry |= {"predict": model.predict(X), "cost": model.cost(X, y)}
        entry["carried_on"] = pickle.loads(pickle.dumps(model)).partial_fit(X, y).coef_
        if model.warm_start:
            entry["warm_started"] = pickle.loads(pickle.dumps(model)).fit(X, y).coef_
        yield entry
    y = 50 * (X[:, 0] + np.sin(7 * X[:, 2]))
    for search in (
        PathSearchCV(edu.Lasso(), cv=3),
        PathSearchCV(edu.GeneralizedRegressor(loss="huber"), {"alpha": [0.01, 1.0]}, cv=3),
    ):
        search.fit(X, y)
        results = {"best_params": search.best_params_, "best_score": search.best_score_}
        entry = {"model": search, "X": X, "names": set(vars(search)), **results}
        yield entry | {"predict": search.predict(X)}


if __name__ == "__main__":
    for suffix, make in (("", entries), ("_objects", entries_with_objects)):
        path = Path(__file__).with_name(f"format_{FORMAT}{suffix}.pkl.gz")
        if not path.exists():
            path.write_bytes(gzip.compress(pickle.dumps(list(make()), protocol=5), mtime=0))
